//! Addressing modes, and the pointer arithmetic that they leave.

use std::iter::successors;

use legato_isel::{Address, Register};
use legato_mir::{Inst, Mem, Opcode, Ordering, Reg, Symbol, Type};

use super::operand::{self, Shifted};
use super::{Selector, arithmetic};
use crate::encode::{Access, Arithmetic, Extend, Shift};
use crate::inst::{self, Place};

/// How far apart an access and a step of its pointer may be.
const REACH: usize = 8;

/// Larger offsets stay out of relocations, where they might lead out of `adrp`'s reach.
const SYMBOL_OFFSETS: std::ops::Range<i32> = 0..1 << 20;

/// The symbol at `base`, if an instruction can name the place `offset` bytes into it.
fn near_symbol(s: &Selector, base: Reg, offset: i32) -> Option<Symbol> {
    let symbol = s.func[s.func.def_if(base, Opcode::GlobalValue)?].imm.symbol();
    (s.module.symbols[symbol].is_near() && SYMBOL_OFFSETS.contains(&offset)).then_some(symbol)
}

#[inline]
pub(super) fn place(s: &mut Selector, pointer: Reg, access: Access, mem: Mem) -> Place {
    if mem.atomic.is_some_and(|ordering| ordering != Ordering::Relaxed) {
        return Place::Ordered(s.input(pointer));
    }
    let (base, offset) = s.split_offset(pointer);
    if let Some(symbol) = near_symbol(s, base, offset)
        && s.module.symbols[symbol].align.at_offset(offset as u64).bytes() >= access.bytes() as u64
    {
        return Place::Global { symbol, offset };
    }
    let indexed = if offset == 0 { indexed(s, base, access) } else { None };
    indexed.unwrap_or_else(|| Place::Offset(Address { base: s.base(base), offset }))
}

fn indexed(s: &mut Selector, pointer: Reg, access: Access) -> Option<Place> {
    let sum = s.func.def_if(pointer, Opcode::PtrAdd)?;
    let [_, base, step] = s.func.regs(sum);
    if !s.dies_here(pointer) {
        return None;
    }
    let (index, is_scaled) = match operand::shifted(s, step) {
        Some(Shifted { value, shift: Shift::Lsl, amount }) if amount == access.scale() => {
            (value, true)
        }
        // The addition does this shift for nothing.
        Some(_) if operand::is_sole_use(s, step) => return None,
        _ => (step, false),
    };
    let (index, extend) = match operand::extended(s, index) {
        Some(extended @ (_, Extend::Uxtw | Extend::Sxtw)) => extended,
        _ => (index, Extend::Uxtx),
    };
    Some(Place::Indexed { base: s.input(base), index: s.input(index), extend, is_scaled })
}

pub(super) fn add(s: &mut Selector, inst: Inst, to: Register) {
    let [result, pointer, step] = s.func.regs(inst);
    let (base, offset) = s.split_offset(result);
    if base == result {
        return arithmetic::sum(s, Arithmetic::Add, to, Type::I64, [pointer, step]);
    }
    // A step from a pointer that has a register anyway keeps its base from living longer.
    let (base, offset) = match s.func.constant(step) {
        Some(step) if s.is_needed(pointer) && step.unsigned_abs() < 0x1000 => {
            (pointer, step as i32)
        }
        _ => (base, offset),
    };
    let is_access = |earlier| accessed(s, earlier) == Some(base);
    let inst = match near_symbol(s, base, offset) {
        Some(symbol) => inst::Inst::Symbol { to, symbol, offset },
        None if can_step(s, base, offset) && before(s, inst).any(is_access) => {
            inst::Inst::Step { to, old: s.input(base), step: offset }
        }
        None => inst::Inst::Address { to, address: Address { base: s.base(base), offset } },
    };
    s.emit(inst);
}

fn before<'a>(s: &Selector<'a>, inst: Inst) -> impl Iterator<Item = Inst> + use<'a> {
    let func = s.func;
    successors(func.prev_inst(inst), move |&inst| func.prev_inst(inst)).take(REACH)
}

/// The pointer of a load or a store.
fn accessed(s: &Selector, inst: Inst) -> Option<Reg> {
    let opcode = s.func[inst].opcode;
    s.func.uses(inst).last().copied().filter(|_| opcode.is_load() || opcode == Opcode::Store)
}

/// Whether an indexed access could move `base` by `step`, because nothing needs it afterwards.
#[inline]
fn can_step(s: &Selector, base: Reg, step: i32) -> bool {
    let is_fixed =
        |def: Inst| matches!(s.func[def].opcode, Opcode::FrameIndex | Opcode::GlobalValue);
    s.settings.optimize
        && (-256..256).contains(&step)
        && !s.is_needed(base)
        && !s.func.def(base).is_some_and(is_fixed)
}

/// The step of the pointer of `access` that was made before it, and can be put off until after it.
#[inline]
pub(super) fn put_off_step(s: &mut Selector, access: Inst) -> Option<inst::Inst> {
    let (base, offset) = s.split_offset(accessed(s, access)?);
    if !can_step(s, base, offset) || s.func.use_count(base) < 2 && offset == 0 {
        return None;
    }
    let mut sums = before(s, access).filter(|&inst| s.func[inst].opcode == Opcode::PtrAdd);
    let (stepped, step) = sums.find_map(|sum| {
        let stepped = s.func.defs(sum)[0];
        let (from, step) = s.split_offset(stepped);
        let is_indexing =
            from == base && (offset == 0 || offset == step) && can_step(s, base, step);
        (is_indexing && s.is_needed(stepped)).then_some((stepped, step))
    })?;
    Some(inst::Inst::Step { to: s.sink(stepped)?, old: s.input(base), step })
}
