//! Decides whether inlining a call is worth the code that it adds.
//!
//! Sizes are in machine instructions, roughly. A callee is inlined if it is smaller than a limit that
//! depends on how often the call runs. What counts is its size after simplification: a walk through
//! its blocks folds what constant arguments decide, skips the blocks that are then never reached, and
//! leaves out the accesses to the caller's slots, which SROA is likely to remove.

use legato_mir::semantics::{self, Word};
use legato_mir::{
    Block, Callee, Function, IdVec, Inlining, Inst, IntPredicate, Opcode, Passing, Reg,
};

use super::{Candidate, Decision, Site, Unpacked, is_call};
use crate::Callees;
use crate::interprocedural::callees::Body;

/// The size up to which an ordinary call is inlined.
const LIMIT: u32 = 35;
const LIMIT_IN_LOOP: u32 = 80;
/// For a call outside loops that most runs of the caller pass by.
const LIMIT_IF_RARE: u32 = 10;
const LIMIT_IF_COLD: u32 = 3;
/// A callee with more calls than this gets a limit that is lower in proportion: at a call outside loops,
/// and at one in a loop.
const MANY_CALLS: u32 = 4;
const MANY_CALLS_IN_LOOP: u32 = 10;
/// For the only call of a function that then disappears.
const LIMIT_OF_LAST_CALL: u32 = 1500;
/// The same outside loops and with no known argument, where little but the call itself is saved.
const LIMIT_OF_PLAIN_LAST_CALL: u32 = 120;
/// For a function that calls itself more than once.
const LIMIT_OF_RECURSION: u32 = 30;
/// The frequency from which on a call counts as in a loop, and those below which as rare and as cold.
const LOOP_FREQUENCY: f32 = 2.0;
const RARE_FREQUENCY: f32 = 0.45;
const COLD_FREQUENCY: f32 = 0.002;
/// The size of a call without its arguments, with the spills that it causes.
const CALL_SIZE: u32 = 4;
/// An operation on a value of this many bits takes several instructions on any machine.
const HUGE_BITS: u32 = 1024;

/// A callee with more instructions than this, free ones included, counts as too large unseen.
const MAX_SIMPLIFIED_INSTRUCTIONS: usize = 600;
/// A caller that has this many instructions takes only the callees that are no larger than their calls.
const MAX_CALLER_INSTRUCTIONS: usize = 20_000;
/// The same for the callees that ask to be inlined.
const MAX_FORCED_INSTRUCTIONS: usize = 100_000;
/// Even such a callee stays if it has more instructions than this.
const MAX_FORCED_CALLEE: usize = 10_000;
/// Through how many levels large bodies are inlined: by choice, and if they ask for it.
const MAX_DEPTH: u32 = 8;
const MAX_FORCED_DEPTH: u32 = 32;

/// The most bytes in the slots of one callee, and of all that one caller takes.
const FRAME_LIMITS: [u64; 2] = [4096, 65_536];
/// The same for a caller that may have many frames on the stack at once.
const RECURSIVE_FRAME_LIMITS: [u64; 2] = [256, 2048];
const FORCED_FRAME_LIMITS: [u64; 2] = [1 << 20, 1 << 24];

/// What is known of a value of the callee at one call.
#[derive(Clone, Copy, PartialEq)]
enum Known {
    Nothing,
    Constant(Word),
    /// The address of a symbol.
    Symbol,
    /// A fixed place in one of the caller's slots.
    Slot,
}

#[derive(Default)]
pub(super) struct Model {
    pub depth: u32,
    /// The bytes of the slots that the caller has taken over.
    frame: u64,
    values: IdVec<Reg, Known>,
    /// For each block, `None` until the walk has passed it, and then whether it is reached.
    was_reached: IdVec<Block, Option<bool>>,
    is_targeted: IdVec<Block, bool>,
}

impl Model {
    pub fn begin(&mut self) {
        self.depth = 0;
        self.frame = 0;
    }

    pub fn decide(
        &mut self,
        func: &Function,
        callees: &Callees,
        candidate: &Candidate,
        unpacked: &mut Unpacked,
    ) -> Decision {
        let summary = &candidate.body.summary;
        let is_forced = candidate.hint == Inlining::Always && candidate.caller != candidate.callee;
        let [each, all] = match may_recurse(func, callees, candidate.caller) {
            _ if is_forced => FORCED_FRAME_LIMITS,
            true => RECURSIVE_FRAME_LIMITS,
            false => FRAME_LIMITS,
        };
        let frame = summary.frame + copied_bytes(func, candidate.site.inst);
        if frame > each || self.frame + frame > all {
            return Err("stays: the caller's frame would grow too much");
        }
        let reason = if is_forced {
            self.force(func, candidate)?
        } else {
            self.weigh(func, callees, candidate, unpacked)?
        };
        self.frame += frame;
        self.depth = self.depth.max(summary.depth + u32::from(summary.size > LIMIT_IN_LOOP));
        Ok(reason)
    }

    fn force(&self, func: &Function, candidate: &Candidate) -> Decision {
        let Body { packed: inner, summary, is_optimized, .. } = candidate.body;
        let is_small = summary.size <= LIMIT && inner.inst_count() <= MAX_SIMPLIFIED_INSTRUCTIONS;
        let has_room = func.inst_count() + inner.inst_count() <= MAX_FORCED_INSTRUCTIONS
            && inner.inst_count() <= MAX_FORCED_CALLEE
            && summary.depth < MAX_FORCED_DEPTH;
        if !(has_room || is_small && *is_optimized) {
            return Err("stays: the caller has grown too large");
        }
        Ok("inlined: it is always to be")
    }

    fn weigh(
        &mut self,
        func: &Function,
        callees: &Callees,
        candidate: &Candidate,
        unpacked: &mut Unpacked,
    ) -> Decision {
        let Candidate { site, body, .. } = *candidate;
        let size = body.summary.size;
        if candidate.caller == candidate.callee {
            return weigh_recursion(func, candidate, unpacked.of(candidate));
        }
        let call_size = instruction_size(func, site.inst);
        let is_bounded = body.packed.inst_count() <= MAX_SIMPLIFIED_INSTRUCTIONS;
        if size <= call_size && is_bounded {
            return Ok("inlined: the callee is no larger than the call");
        }
        if func.inst_count() > MAX_CALLER_INSTRUCTIONS {
            return Err("stays: the caller has grown too large");
        }
        let limit = limit(callees, candidate) + call_size;
        if size <= limit && is_bounded {
            return Ok("inlined: the callee is small");
        }
        if size <= limit_of_last_call(func, site) && is_last_call(func, callees, candidate) {
            return Ok("inlined: it is the only call of a function that nothing else needs");
        }
        if is_bounded && self.is_small_when_simplified(func, candidate, limit, unpacked) {
            return Ok("inlined: the callee is small, given these arguments");
        }
        if site.frequency < COLD_FREQUENCY {
            return Err("stays: it seldom runs");
        }
        Err("stays: the callee is too large")
    }

    fn is_small_when_simplified(
        &mut self,
        func: &Function,
        candidate: &Candidate,
        limit: u32,
        unpacked: &mut Unpacked,
    ) -> bool {
        let call = candidate.site.inst;
        let arguments = func.uses(call).iter().zip(func.call_arguments(call));
        let arguments = arguments.map(|(&reg, param)| match param.abi.passing {
            Passing::ByValue(_) => Known::Slot,
            _ => known_argument(func, reg),
        });
        let arguments: Vec<Known> = arguments.collect();
        // Only a constant can leave out most of a function.
        let is_near = candidate.body.summary.size <= 2 * limit;
        let may_help = |known: &Known| {
            matches!(known, Known::Constant(_)) || *known != Known::Nothing && is_near
        };
        if !arguments.iter().any(may_help) {
            return false;
        }
        let inner = unpacked.of(candidate);
        self.values.reset(inner.reg_count(), Known::Nothing);
        for (&param, known) in inner.params.iter().zip(arguments) {
            self.values[param] = known;
        }
        self.was_reached.reset(inner.block_count(), None);
        self.is_targeted.reset(inner.block_count(), false);
        self.is_targeted[inner.entry()] = true;
        let mut size = 0;
        for &block in &candidate.body.summary.order {
            if self.is_targeted[block] {
                let own = inner.insts(block).map(|inst| self.simplified_size(inner, inst)).sum();
                size += block_size(inner, block, own);
            }
            if size > limit {
                return false;
            }
            self.was_reached[block] = Some(self.is_targeted[block]);
        }
        true
    }

    fn simplified_size(&mut self, func: &Function, inst: Inst) -> u32 {
        let opcode = func[inst].opcode;
        let uses = func.uses(inst);
        if opcode.is_terminator() {
            let taken = self.taken_successor(func, inst);
            for &target in taken.as_ref().map_or(func.blocks_of(inst), std::slice::from_ref) {
                self.is_targeted[target] = true;
            }
            return if taken.is_some() { 0 } else { instruction_size(func, inst) };
        }
        if let &[result] = func.defs(inst) {
            self.values[result] = self.fold(func, inst, result);
            if self.values[result] != Known::Nothing {
                return 0;
            }
        }
        let is_free = match opcode {
            Opcode::Load => self.values[uses[0]] == Known::Slot,
            Opcode::Store => self.values[uses[1]] == Known::Slot,
            Opcode::Select => matches!(self.values[uses[0]], Known::Constant(_)),
            _ => false,
        };
        if is_free { 0 } else { instruction_size(func, inst) }
    }

    fn taken_successor(&self, func: &Function, branch: Inst) -> Option<Block> {
        let uses = func.uses(branch);
        let Known::Constant(value) = self.values[*uses.first()?] else { return None };
        let index = match func[branch].opcode {
            Opcode::BrCond => usize::from(!value.holds()),
            Opcode::Switch => {
                let is_equal = |&case: &Reg| self.values[case] == Known::Constant(value);
                uses[1..].iter().position(is_equal).map_or(0, |index| index + 1)
            }
            _ => return None,
        };
        Some(func.blocks_of(branch)[index])
    }

    fn fold(&self, func: &Function, inst: Inst, result: Reg) -> Known {
        use Known::{Constant, Slot, Symbol};
        let data = &func[inst];
        let operand = |index: usize| func.uses(inst).get(index).map(|&reg| self.values[reg]);
        match (data.opcode, operand(0), operand(1)) {
            (Opcode::Constant, ..) => known_argument(func, result),
            (Opcode::Phi, ..) => {
                let entries = func.phi_entries(inst);
                let live = entries.filter(|&(source, _)| self.was_reached[source] != Some(false));
                let values = live.map(|(_, value)| self.values[value]);
                let agreed = |first, second| if first == second { first } else { Known::Nothing };
                values.reduce(agreed).filter(|&it| it != Slot).unwrap_or(Known::Nothing)
            }
            (Opcode::PtrAdd, Some(Slot), Some(Constant(_))) => Slot,
            (Opcode::Icmp, Some(Slot | Symbol), Some(Constant(null)))
                if !null.holds() && data.imm.int_predicate().is_equality() =>
            {
                Constant(Word::new((data.imm.int_predicate() == IntPredicate::Ne).into(), 1))
            }
            (opcode, Some(Constant(first)), second) if func.uses(inst).len() <= 2 => {
                let ty = func.ty(result);
                let operands = match second {
                    None => &[first][..],
                    Some(Constant(second)) => &[first, second],
                    Some(_) => return Known::Nothing,
                };
                if !ty.is_scalar_int() || ty.bits() > Word::MAX_WIDTH {
                    return Known::Nothing;
                }
                semantics::value(opcode, data.imm, ty.bits(), operands)
                    .map_or(Known::Nothing, Constant)
            }
            _ => Known::Nothing,
        }
    }
}

fn known_argument(func: &Function, reg: Reg) -> Known {
    let reg = func.through_copies(reg);
    let bits = func.ty(reg).bits();
    if let Some(value) = func.constant(reg).filter(|_| bits <= Word::MAX_WIDTH) {
        return Known::Constant(Word::new(value as u64, bits));
    }
    let base = func.with_constant(reg, Opcode::PtrAdd).map_or(reg, |(base, _)| base);
    match func.def_opcode(base) {
        Some(Opcode::FrameIndex) => Known::Slot,
        Some(Opcode::GlobalValue) => Known::Symbol,
        _ => Known::Nothing,
    }
}

/// The size up to which the callee is worth inlining here.
fn limit(callees: &Callees, candidate: &Candidate) -> u32 {
    let Site { frequency, is_in_loop, .. } = candidate.site;
    if frequency < COLD_FREQUENCY || candidate.hint == Inlining::Avoided {
        return LIMIT_IF_COLD;
    }
    let calls = callees.usage.calls(callees.module.functions[candidate.callee].symbol);
    let shared = |limit: u32, many: u32| limit * many / calls.max(many);
    let limit = if frequency >= LOOP_FREQUENCY {
        LIMIT.max(shared(LIMIT_IN_LOOP, MANY_CALLS_IN_LOOP))
    } else if is_in_loop {
        LIMIT
    } else if frequency < RARE_FREQUENCY {
        LIMIT_IF_RARE
    } else {
        LIMIT_IF_RARE.max(shared(LIMIT, MANY_CALLS))
    };
    // Straight code mixes best with the caller's.
    let is_favoured = candidate.hint == Inlining::Preferred || candidate.body.summary.is_straight;
    let limit = if is_favoured { limit * 3 / 2 } else { limit };
    // The calls in such a body may be inlined in turn.
    if candidate.body.is_optimized { limit } else { limit >> (1 + candidate.site.nesting) }
}

fn limit_of_last_call(func: &Function, site: Site) -> u32 {
    let is_known = |&argument: &Reg| known_argument(func, argument) != Known::Nothing;
    if site.is_in_loop || func.uses(site.inst).iter().any(is_known) {
        LIMIT_OF_LAST_CALL
    } else {
        LIMIT_OF_PLAIN_LAST_CALL
    }
}

/// A function that calls itself twice makes fewer calls with one copy of itself inside. But a call that
/// can become a loop is better left to that.
fn weigh_recursion(func: &Function, candidate: &Candidate, inner: &Function) -> Decision {
    let Candidate { site, body, .. } = *candidate;
    let is_small =
        body.summary.size <= LIMIT_OF_RECURSION && func.inst_count() < 4 * inner.inst_count();
    if !is_small || site.nesting > 0 || ends_within(func, site.inst, 1) {
        return Err("stays: it is recursive");
    }
    let own = func.call(site.inst).callee;
    let insts = inner.layout().flat_map(|block| inner.insts(block));
    let calls: Vec<Inst> =
        insts.filter(|&it| is_call(inner, it) && inner.call(it).callee == own).collect();
    if calls.len() < 2 || calls.iter().any(|&call| ends_within(inner, call, 0)) {
        return Err("stays: it is recursive");
    }
    Ok("inlined: one level of a small recursive function")
}

/// Whether at most `count` instructions lie between `call` and a return or a jump.
fn ends_within(func: &Function, call: Inst, count: usize) -> bool {
    let later = std::iter::successors(func.next_inst(call), |&inst| func.next_inst(inst));
    let opcodes = later.map(|inst| func[inst].opcode).filter(|&it| it != Opcode::LifetimeEnd);
    opcodes.take(count + 1).any(|opcode| matches!(opcode, Opcode::Ret | Opcode::Br))
}

fn is_last_call(func: &Function, callees: &Callees, candidate: &Candidate) -> bool {
    let Candidate { site, caller, callee, body, .. } = *candidate;
    let module = callees.module;
    let symbol = module.functions[callee].symbol;
    let is_last = module.symbols[symbol].linkage.is_local()
        && callees.usage.is_only_called(symbol)
        && callees.usage.calls(symbol) == 1
        && callees.graph.nodes[callee].caller == Some(caller)
        && site.nesting == 0;
    // A small function that seldom needs its large helper should stay small enough to be inlined.
    let is_guard = func.inst_count() <= 3 * LIMIT as usize
        && site.frequency < 0.9
        && callees.usage.calls(module.functions[caller].symbol) > 1;
    let is_cold = site.frequency < COLD_FREQUENCY || candidate.hint == Inlining::Avoided;
    is_last && body.is_optimized && body.summary.depth < MAX_DEPTH && !is_guard && !is_cold
}

/// Whether `caller` lies on a cycle of direct calls, or may be called through a pointer by what it calls
/// through a pointer.
fn may_recurse(func: &Function, callees: &Callees, caller: usize) -> bool {
    /// Only the first calls are looked at, which keeps the time for each site constant.
    const MAX_CALLS: usize = 256;
    let mut calls = func.calls.iter().take(MAX_CALLS);
    callees.graph.nodes[caller].is_recursive
        || !callees.usage.is_only_called(callees.module.functions[caller].symbol)
            && calls.any(|call| call.callee == Callee::Indirect)
}

/// The bytes that `call` passes by value.
fn copied_bytes(func: &Function, call: Inst) -> u64 {
    let size = |passing| if let Passing::ByValue(size) = passing { u64::from(size) } else { 0 };
    func.call_arguments(call).map(|param| size(param.abi.passing)).sum()
}

/// A block that stops the program counts for little: it lies apart, and needs no registers kept.
pub(super) fn block_size(func: &Function, block: Block, sum: u32) -> u32 {
    if func.terminator_if(block, Opcode::Unreachable).is_some() { sum.div_ceil(4) } else { sum }
}

pub(super) fn instruction_size(func: &Function, inst: Inst) -> u32 {
    use Opcode::*;
    let uses = func.uses(inst);
    match func[inst].opcode {
        Phi | Br | Ret | Unreachable | LifetimeStart | LifetimeEnd => 0,
        PtrToInt | IntToPtr | Freeze => 0,
        PtrAdd if func.constant(uses[1]).is_some() => 0,
        opcode if opcode.is_rematerializable() || opcode.is_artifact() => 0,
        Call | Invoke => CALL_SIZE + uses.len() as u32,
        Memcpy | Memmove | Memset => CALL_SIZE,
        Switch => 1 + uses.len() as u32,
        InlineAsm => {
            1 + func.assemblies[func[inst].imm.assembly()].template.split(['\n', ';']).count()
                as u32
        }
        _ => 1 + func.operands(inst).first().map_or(0, |&reg| func.ty(reg).bits() / HUGE_BITS),
    }
}
