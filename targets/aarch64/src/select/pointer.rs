//! Addressing modes, and the pointer arithmetic that they leave.

use std::iter::successors;

use legato_isel::{Address, Register};
use legato_mir::{Inst, Mem, Opcode, Ordering, Reg, Symbol, Type};

use super::operand::{self, Shifted};
use super::{Selector, arithmetic, target_op};
use crate::encode::{Access, Arithmetic, Extend, Shift};
use crate::inst::{self, Place};

/// How far apart an access and a step of its pointer may be.
const REACH: usize = 8;

/// Larger offsets stay out of relocations, where they might lead out of `adrp`'s reach.
const SYMBOL_OFFSETS: std::ops::Range<i32> = 0..1 << 20;

/// The symbol at `base`, if an instruction can name the place `offset` bytes into it.
fn near_symbol(selector: &Selector, base: Reg, offset: i32) -> Option<Symbol> {
    let symbol = selector.func[selector.func.def_if(base, Opcode::GlobalValue)?].imm.symbol();
    (selector.module.symbols[symbol].is_near() && SYMBOL_OFFSETS.contains(&offset))
        .then_some(symbol)
}

#[inline]
pub(super) fn place(selector: &mut Selector, pointer: Reg, access: Access, mem: Mem) -> Place {
    if mem.atomic.is_some_and(|ordering| ordering != Ordering::Relaxed) {
        return Place::Ordered(selector.input(pointer));
    }
    let (base, offset) = selector.split_offset(pointer);
    if let Some(symbol) = near_symbol(selector, base, offset)
        && selector.module.symbols[symbol].align.at_offset(offset as u64).bytes()
            >= access.bytes() as u64
    {
        return Place::Global { symbol, offset };
    }
    let indexed = if offset == 0 { indexed(selector, base, access) } else { None };
    indexed.unwrap_or_else(|| Place::Offset(Address { base: selector.base(base), offset }))
}

fn indexed(selector: &mut Selector, pointer: Reg, access: Access) -> Option<Place> {
    let sum = selector.func.def_if(pointer, Opcode::PtrAdd)?;
    let [_, base, step] = selector.func.regs(sum);
    if !selector.dies_here(pointer) {
        return None;
    }
    let (index, is_scaled) = match operand::shifted(selector, step) {
        Some(Shifted { value, shift: Shift::Lsl, amount }) if amount == access.scale() => {
            (value, true)
        }
        // The addition does this shift for nothing.
        Some(_) if operand::is_sole_use(selector, step) => return None,
        _ => (step, false),
    };
    let (index, extend) = match operand::extended(selector, index) {
        Some(extended @ (_, Extend::Uxtw | Extend::Sxtw)) => extended,
        _ => (index, Extend::Uxtx),
    };
    Some(Place::Indexed {
        base: selector.input(base),
        index: selector.input(index),
        extend,
        is_scaled,
    })
}

pub(super) fn add(selector: &mut Selector, inst: Inst, to: Register) {
    let [result, pointer, step] = selector.func.regs(inst);
    let (base, offset) = selector.split_offset(result);
    if base == result {
        arithmetic::sum(selector, Arithmetic::Add, to, Type::I64, [pointer, step]);
        return;
    }
    // A step from a pointer that has a register anyway keeps its base from living longer.
    let (base, offset) = match selector.func.constant(step) {
        Some(step) if selector.is_needed(pointer) && step.unsigned_abs() < 0x1000 => {
            (pointer, step as i32)
        }
        _ => (base, offset),
    };
    let is_access = |earlier| accessed(selector, earlier) == Some(base);
    let inst = match near_symbol(selector, base, offset) {
        Some(symbol) => inst::Inst::Symbol { to, symbol, offset },
        None if can_step(selector, base, offset) && before(selector, inst).any(is_access) => {
            inst::Inst::Step { to, old: selector.input(base), step: offset }
        }
        None => inst::Inst::Address { to, address: Address { base: selector.base(base), offset } },
    };
    selector.emit(inst);
}

fn before<'a>(selector: &Selector<'a>, inst: Inst) -> impl Iterator<Item = Inst> + use<'a> {
    let func = selector.func;
    successors(func.prev_inst(inst), move |&inst| func.prev_inst(inst)).take(REACH)
}

/// The pointer of a load or a store.
#[inline]
fn accessed(selector: &Selector, inst: Inst) -> Option<Reg> {
    let is_access = match selector.func[inst].opcode {
        Opcode::TargetEffect => target_op::accesses_structures(selector, inst),
        opcode => opcode.is_load() || opcode == Opcode::Store,
    };
    selector.func.uses(inst).last().copied().filter(|_| is_access)
}

/// Whether an indexed access could move `base` by `step`, because nothing needs it afterwards.
#[inline]
fn can_step(selector: &Selector, base: Reg, step: i32) -> bool {
    let is_fixed =
        |def: Inst| matches!(selector.func[def].opcode, Opcode::FrameIndex | Opcode::GlobalValue);
    selector.settings.optimize
        && (-256..256).contains(&step)
        && !selector.is_needed(base)
        && !selector.func.def(base).is_some_and(is_fixed)
}

/// The step of the pointer of `access` that was made before it, if that can wait until after it.
/// The two may then become one access with a pre- or post-index.
#[inline]
pub(super) fn deferred_step(selector: &mut Selector, access: Inst) -> Option<inst::Inst> {
    let (base, offset) = selector.split_offset(accessed(selector, access)?);
    if !can_step(selector, base, offset) || selector.func.use_count(base) < 2 && offset == 0 {
        return None;
    }
    let mut sums =
        before(selector, access).filter(|&inst| selector.func[inst].opcode == Opcode::PtrAdd);
    let (stepped, step) = sums.find_map(|sum| {
        let stepped = selector.func.defs(sum)[0];
        let (from, step) = selector.split_offset(stepped);
        let is_indexing =
            from == base && (offset == 0 || offset == step) && can_step(selector, base, step);
        (is_indexing && selector.is_needed(stepped)).then_some((stepped, step))
    })?;
    Some(inst::Inst::Step { to: selector.sink(stepped)?, old: selector.input(base), step })
}
