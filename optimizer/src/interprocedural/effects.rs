//! Works out from a body what a call of it may do.
//!
//! Each pointer gets the set of its [`Origins`], as far as `G_PTR_ADD`, phis and selects show them.
//! An access then reaches nothing that the caller can see, or the objects of the arguments, or anything.
//! The calls in the body say what they do themselves, in [`legato_mir::Call::effects`].

use legato_mir::cfg::Cfg;
use legato_mir::{Effects, FrameStyle, Function, IdVec, Inst, Opcode, Passing, Reach, Reg, Type};

use crate::Context;
use crate::alias::sources;

/// If the origins have not settled after so many rounds, nothing is known.
const MAX_ROUNDS: usize = 8;

/// A bit for each of the first parameters, and the two below. The function's own frame has none.
type Origins = u32;
const LATER_PARAMETER: Origins = 1 << u16::BITS;
const ELSEWHERE: Origins = LATER_PARAMETER << 1;

pub fn infer_effects(func: &Function, cx: &mut Context) -> Effects {
    let module = cx.globals.module;
    // Another object's function may have been built with other checks than this copy of it.
    let is_copy = !module.symbols[cx.symbol].defined;
    if is_copy || func.frame == Some(FrameStyle::Naked) || func.returns_twice {
        return Effects::UNKNOWN;
    }
    let cfg = cx.analyses.cfg(func);
    let Some(origins) = origins(func, cfg) else { return Effects::UNKNOWN };
    let effects = Effects {
        reads: Reach::Nothing,
        writes: Reach::Nothing,
        always_returns: true,
        never_returns: true,
        never_unwinds: true,
        allocates: false,
        uncaptured: u16::MAX,
    };
    let mut inference = Inference { func, origins, effects };
    let mut has_loop = false;
    for &block in cfg.reverse_postorder() {
        has_loop |= cfg.successors(block).iter().any(|&next| cfg.is_retreating(block, next));
        for inst in func.insts(block) {
            inference.visit(inst);
        }
    }
    let mut effects = inference.effects;
    effects.always_returns &= !has_loop && !effects.never_returns;
    // It may be waiting for another thread, which then reads and writes as if on its behalf.
    if has_loop && effects.reads != Reach::Nothing && !module.is_race_free {
        effects.reads = Reach::Anything;
        effects.writes = Reach::Anything;
    }
    // Bits that say nothing would only clutter the text.
    let mut pointers = 0;
    for (index, &param) in func.params.iter().enumerate() {
        pointers |= u16::from(func.ty(param) == Type::P0).unbounded_shl(index as u32);
    }
    effects.uncaptured &= pointers;
    effects
}

fn origins(func: &Function, cfg: &Cfg) -> Option<IdVec<Reg, Origins>> {
    let mut origins = IdVec::filled(func.reg_count(), ELSEWHERE);
    for (index, (&reg, param)) in func.params.iter().zip(&func.signature.params).enumerate() {
        if param.ty == Type::P0 {
            let is_copy = matches!(param.abi.passing, Passing::ByValue(_));
            origins[reg] = if is_copy { 0 } else { 1 << index.min(u16::BITS as usize) };
        }
    }
    let mut derived = Vec::new();
    for inst in cfg.reverse_postorder().iter().flat_map(|&block| func.insts(block)) {
        let &[result] = func.defs(inst) else { continue };
        if matches!(func[inst].opcode, Opcode::FrameIndex | Opcode::DynStackAlloc) {
            origins[result] = 0;
        } else if func.ty(result) == Type::P0 && !sources(func, inst).is_empty() {
            origins[result] = 0;
            derived.push(inst);
        }
    }
    for _ in 0..MAX_ROUNDS {
        let mut has_settled = true;
        for &inst in &derived {
            let union = sources(func, inst).iter().fold(0, |union, &it| union | origins[it]);
            has_settled &= std::mem::replace(&mut origins[func.defs(inst)[0]], union) == union;
        }
        if has_settled {
            return Some(origins);
        }
    }
    None
}

struct Inference<'a> {
    func: &'a Function,
    origins: IdVec<Reg, Origins>,
    /// Those of the instructions so far.
    effects: Effects,
}

impl Inference<'_> {
    fn visit(&mut self, inst: Inst) {
        use Opcode::*;
        let func = self.func;
        let uses = func.uses(inst);
        match func[inst].opcode {
            PtrAdd | Phi | Select | Copy | Freeze if func.ty(func.defs(inst)[0]) == Type::P0 => {}
            Load | SextLoad | ZextLoad if func[inst].imm.mem().is_plain() => self.read(uses[0]),
            Store if func[inst].imm.mem().is_plain() => {
                self.capture(&uses[..1]);
                self.write(uses[1]);
            }
            Memcpy | Memmove => {
                self.write(uses[0]);
                self.read(uses[1]);
            }
            Memset => self.write(uses[0]),
            Call | Invoke => self.visit_call(inst),
            Ret => {
                self.effects.never_returns = false;
                self.capture(uses);
            }
            Icmp | Prefetch | LifetimeStart | LifetimeEnd | LandingPad | DynStackAlloc => {}
            ReadPinned => self.effects.reads = Reach::Anything,
            Br | BrCond | Switch | BrJumpTable | BrIndirect | Unreachable => {}
            opcode => {
                self.capture(uses);
                if func.has_side_effects(inst) {
                    self.effects.reads = Reach::Anything;
                    self.effects.writes = Reach::Anything;
                    self.effects.always_returns = false;
                }
                // Assembly may leave the function by itself, or call another.
                if matches!(opcode, InlineAsm | TargetEffect) {
                    self.effects.never_returns = false;
                    self.effects.never_unwinds = false;
                }
            }
        }
    }

    fn visit_call(&mut self, inst: Inst) {
        let func = self.func;
        let call = func.call(inst);
        let callee = call.effects;
        self.effects.always_returns &= callee.always_returns;
        self.effects.never_unwinds &= !callee.may_unwind();
        if callee.reads == Reach::Anything {
            self.effects.reads = Reach::Anything;
        }
        // Two calls of a function that allocates do not give the same result.
        if callee.writes == Reach::Anything || callee.allocates {
            self.effects.writes = Reach::Anything;
        }
        for (index, &argument) in func.uses(inst).iter().enumerate() {
            if func.ty(argument) != Type::P0 {
                continue;
            }
            let abi = func.abis(call.args).get(index);
            if abi.is_some_and(|abi| matches!(abi.passing, Passing::ByValue(_))) {
                self.read(argument);
                continue;
            }
            if callee.reads == Reach::Arguments {
                self.read(argument);
            }
            if callee.writes == Reach::Arguments {
                self.write(argument);
            }
            if callee.may_capture(index) {
                self.capture(&[argument]);
            }
        }
    }

    fn reach(&self, pointer: Reg) -> Reach {
        match self.origins[pointer] {
            0 => Reach::Nothing,
            ELSEWHERE.. => Reach::Anything,
            _ => Reach::Arguments,
        }
    }

    fn read(&mut self, pointer: Reg) {
        self.effects.reads = self.effects.reads.max(self.reach(pointer));
    }

    fn write(&mut self, pointer: Reg) {
        self.effects.writes = self.effects.writes.max(self.reach(pointer));
    }

    fn capture(&mut self, values: &[Reg]) {
        for &value in values {
            self.effects.uncaptured &= !(self.origins[value] as u16);
        }
    }
}
