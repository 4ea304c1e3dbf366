//! Replaces calls by the bodies of their callees, and tells each call that stays what its callee does.
//!
//! Functions are optimized callees first, so what is inlined has been simplified, and has had its own
//! calls considered. For each call, [`obstacles`] says whether it can be inlined, [`cost`] whether it
//! should be, and [`splice`] does it.
//!
//! On a cycle, some callee comes after its caller. If it is small, its body is inlined as it was
//! before optimization, and the calls in that are considered in turn. So are those that have become
//! direct, because the callee was given the address of a function.
//!
//! # Why growth is linear
//!
//! An ordinary callee has a bounded size, and new calls are followed only [`MAX_NESTING`] deep. A
//! callee of any size is inlined only if it asks for that or the call is its last, and only through a
//! bounded number of levels, so no instruction is copied more often than that along one chain.

mod cost;
mod obstacles;
mod splice;
mod summary;
mod unwinding;

use legato_mir::cfg::remove_unreachable_blocks;
use legato_mir::{
    Builder, Callee, Copier, Cursor, Function, Id, Imm, Inlining, Inst, Opcode, Passing, Reach,
    Regs, Symbol, SymbolKind,
};

pub(crate) use summary::Summary;

use crate::interprocedural::callees::Body;
use crate::{Callees, Context};

/// Through how many inlined bodies a call may have come and still be considered.
const MAX_NESTING: u32 = 4;

/// A call that is to be considered.
#[derive(Clone, Copy)]
struct Site {
    inst: Inst,
    /// How often it runs, for each run of the caller.
    frequency: f32,
    is_in_loop: bool,
    /// How many inlined bodies it has come through.
    nesting: u32,
}

/// A site whose callee is known.
struct Candidate<'a> {
    site: Site,
    /// The indices of the two functions.
    caller: usize,
    callee: usize,
    body: &'a Body,
    /// What the call asks for, or else the callee.
    hint: Inlining,
}

/// Either decision comes with its reason.
type Decision = Result<&'static str, &'static str>;

/// The bodies of the latest callees whose code was needed, each with its index and whether it is the
/// optimized one.
#[derive(Default)]
struct Unpacked(Vec<(Option<(usize, bool)>, Function)>);

impl Unpacked {
    const SMALL_BODIES: usize = 61;
    /// All larger bodies share one place, which bounds the memory.
    const MAX_SMALL_INSTRUCTIONS: usize = 256;

    fn of(&mut self, candidate: &Candidate) -> &Function {
        let Candidate { callee, body, .. } = *candidate;
        let is_small = body.packed.inst_count() <= Self::MAX_SMALL_INSTRUCTIONS;
        let place = if is_small { 1 + callee % Self::SMALL_BODIES } else { 0 };
        if self.0.len() <= place {
            self.0.resize_with(place + 1, Default::default);
        }
        let (held, func) = &mut self.0[place];
        let wanted = (callee, body.is_optimized);
        if held.replace(wanted) != Some(wanted) {
            body.packed.unpack(func);
        }
        func
    }
}

#[derive(Default)]
pub struct Inliner {
    unpacked: Unpacked,
    copier: Copier,
    cost: cost::Model,
    sites: Vec<Site>,
    /// The copies that give the results of inlined calls their values.
    copies: Vec<Inst>,
}

impl Inliner {
    /// Comes before the first run on each function.
    pub fn begin(&mut self) {
        self.cost.begin();
    }

    /// Through how many levels large bodies have been inlined into the function.
    pub fn depth(&self) -> u32 {
        self.cost.depth
    }

    pub fn run(&mut self, func: &mut Function, cx: &mut Context, callees: &Callees) {
        if !func.calls.is_empty() {
            self.find_sites(func, cx);
            self.consider_sites(func, cx, callees);
        }
    }

    /// Considers the indirect calls whose callee other passes have found since the first run.
    pub fn run_on_indirect_calls(
        &mut self,
        func: &mut Function,
        cx: &mut Context,
        callees: &Callees,
    ) {
        let is_known = |inst| is_call(func, inst) && known_address(func, cx, inst).is_some();
        let has_indirect_call = func.calls.iter().any(|call| call.callee == Callee::Indirect);
        if has_indirect_call && (0..func.inst_count()).map(Inst::new).any(is_known) {
            self.find_sites(func, cx);
            self.sites.retain(|site| known_address(func, cx, site.inst).is_some());
            self.consider_sites(func, cx, callees);
        }
    }

    fn consider_sites(&mut self, func: &mut Function, cx: &mut Context, callees: &Callees) {
        let caller = callees.graph.index(cx.symbol).expect("the function has a body");
        // The last call of a block goes first, so that no split moves an instruction a second time.
        while let Some(site) = self.sites.pop() {
            make_direct(func, cx, site.inst);
            if let Some(candidate) = find_callee(func, cx, callees, caller, site) {
                self.consider(func, cx, callees, &candidate);
            }
        }
        func.forward_copies(&self.copies);
        self.copies.clear();
        for inst in (0..func.inst_count()).rev().map(Inst::new) {
            if is_call(func, inst) {
                note_effects(func, cx, callees, caller, inst);
            }
        }
        remove_unreachable_blocks(func, cx.analyses);
    }

    fn find_sites(&mut self, func: &Function, cx: &mut Context) {
        let (cfg, loops, frequencies) = cx.analyses.frequencies(func);
        for &block in cfg.reverse_postorder() {
            let frequency = frequencies.of_block(block);
            let is_in_loop = loops.header(block).is_some();
            let calls = func.insts(block).filter(|&inst| is_call(func, inst));
            self.sites.extend(calls.map(|inst| Site { inst, frequency, is_in_loop, nesting: 0 }));
        }
    }

    fn consider(
        &mut self,
        func: &mut Function,
        cx: &mut Context,
        callees: &Callees,
        candidate: &Candidate,
    ) {
        let Candidate { site, body, .. } = *candidate;
        let module = cx.globals.module;
        let decision = obstacles::check(module, func, candidate)
            .and_then(|()| self.cost.decide(func, callees, candidate, &mut self.unpacked));
        let reason = match decision {
            Ok(reason) => reason,
            Err(reason) => return cx.steps.note(func, site.inst, reason),
        };
        let first_made = func.inst_count();
        let inner = self.unpacked.of(candidate);
        splice::inline_call(
            func,
            site.inst,
            inner,
            &body.summary,
            &mut self.copier,
            &mut self.copies,
        );
        cx.steps.replaced(func, site.inst, reason, first_made);
        if site.nesting == MAX_NESTING {
            return;
        }
        for inst in (first_made..func.inst_count()).map(Inst::new) {
            if is_call(func, inst) && (make_direct(func, cx, inst) || !body.is_optimized) {
                self.sites.push(Site { inst, nesting: site.nesting + 1, ..site });
            }
        }
    }
}

fn is_call(func: &Function, inst: Inst) -> bool {
    matches!(func[inst].opcode, Opcode::Call | Opcode::Invoke) && func.block_of(inst).is_some()
}

/// The function whose address an indirect call goes through, if that is plain.
fn known_address(func: &Function, cx: &Context, call: Inst) -> Option<Symbol> {
    let address = *func.uses(call).last().filter(|_| func.call(call).callee == Callee::Indirect)?;
    let symbol = func[func.def_if(func.through_copies(address), Opcode::GlobalValue)?].imm.symbol();
    let data = &cx.globals.module.symbols[symbol];
    // A function that must not be called may still be passed around.
    (matches!(data.kind, SymbolKind::Function(_)) && data.on_call.is_none()).then_some(symbol)
}

/// Has a call through the address of a function name that function. Says whether it was such a call.
fn make_direct(func: &mut Function, cx: &mut Context, call: Inst) -> bool {
    let Some(symbol) = known_address(func, cx, call) else { return false };
    let arguments = Regs::from_slice(&func.uses(call)[..func.call(call).args.len()]);
    func.set_uses(call, &arguments);
    let site = func[call].imm.call();
    func.calls[site].callee = Callee::Symbol(symbol);
    cx.steps.note(func, call, "the address is that of a known function");
    true
}

fn find_callee<'a>(
    func: &Function,
    cx: &mut Context,
    callees: &'a Callees,
    caller: usize,
    site: Site,
) -> Option<Candidate<'a>> {
    let module = cx.globals.module;
    let call = func.call(site.inst);
    let Callee::Symbol(symbol) = call.callee else { return None };
    let Some(callee) = callees.resolve(symbol) else {
        if module.symbols[symbol].defined {
            cx.steps.note(func, site.inst, "stays: another definition may replace the callee");
        }
        return None;
    };
    let Some(body) = callees.body(caller, callee) else {
        cx.steps.note(func, site.inst, "stays: the callee is large, and lies on a cycle");
        return None;
    };
    let hint = match call.inlining {
        Inlining::Auto => module.functions[callee].inlining,
        own => own,
    };
    Some(Candidate { site, caller, callee, body, hint })
}

/// Gives a call what is known of its callee, and drops the ways on from it that are never taken.
fn note_effects(
    func: &mut Function,
    cx: &mut Context,
    callees: &Callees,
    caller: usize,
    inst: Inst,
) {
    let mut effects = func.call(inst).effects;
    if let Callee::Symbol(symbol) = func.call(inst).callee {
        let data = &cx.globals.module.symbols[symbol];
        effects = effects.and(data.effects);
        // A call that is to be reported must not vanish for doing nothing.
        let callee = callees.resolve(symbol).filter(|_| data.on_call.is_none());
        let body = callee.and_then(|callee| callees.body(caller, callee));
        if let Some(body) =
            body.filter(|body| obstacles::agrees(func, inst, &body.packed.header().signature))
        {
            effects = effects.and(body.effects);
        }
    }
    if func.call_arguments(inst).any(|it| matches!(it.abi.passing, Passing::ByValue(_))) {
        effects.reads = effects.reads.max(Reach::Arguments);
    }
    let site = func[inst].imm.call();
    func.calls[site].effects = effects;

    if func[inst].opcode == Opcode::Invoke {
        if !effects.may_unwind() && unwinding::has_small_pad(func, inst) {
            let first_made = func.inst_count();
            unwinding::drop_unwind_edge(func, inst);
            cx.steps.replaced(func, inst, "the callee does not unwind", first_made);
        }
    } else if effects.never_returns && !func.calls[site].must_jump() {
        end_block_after(func, cx, inst);
    }
}

fn end_block_after(func: &mut Function, cx: &mut Context, call: Inst) {
    let next = func.next_inst(call).expect("a call ends no block");
    if func[next].opcode == Opcode::Unreachable {
        return;
    }
    let block = func.block_of(call).expect("the call is not erased");
    func.split_block(next);
    let location = func[call].location;
    let mut builder = Builder { func, cursor: Cursor::End(block), location };
    builder.inst(Opcode::Unreachable, &[], &[], Imm::None);
    cx.steps.note(func, call, "the callee does not return");
}
