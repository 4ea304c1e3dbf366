//! Emits instructions into new registers, and finds the operands that they can take.

use legato_isel::{Bank, Register};
use legato_mir::{Function, Opcode, Reg, Type};

use super::{constant, memory};
use crate::Selector;
use crate::inst::{Inst, Memory, Operand};
use crate::op::{Alu, Op, Size};

/// Makes `value` the register of `reg`.
#[inline]
pub fn define(s: &mut Selector, reg: Reg, value: Register) {
    let to = s.output(reg);
    s.alias(to, value);
}

#[inline]
pub fn compute(s: &mut Selector, op: impl Into<Op>, from: impl Into<Operand>) -> Register {
    s.compute(Bank::Integer, |to| Inst::Compute { op: op.into(), to, from: from.into() })
}

#[inline]
pub fn compute_vector(s: &mut Selector, op: impl Into<Op>, from: impl Into<Operand>) -> Register {
    s.compute(Bank::Vector, |to| Inst::Compute { op: op.into(), to, from: from.into() })
}

/// A two-address operation.
#[inline]
pub fn modify(
    s: &mut Selector,
    op: impl Into<Op>,
    left: Register,
    right: impl Into<Operand>,
) -> Register {
    s.compute(left.bank(), |to| Inst::Modify { op: op.into(), to, left, right: right.into() })
}

/// An operation that changes its only register.
#[inline]
pub fn update(s: &mut Selector, op: impl Into<Op>, value: Register) -> Register {
    modify(s, op, value, Operand::None)
}

#[inline]
pub fn effect(s: &mut Selector, op: impl Into<Op>, first: impl Into<Operand>) {
    s.emit(Inst::Effect { op: op.into(), first: first.into(), second: None });
}

#[inline]
pub fn effect_with(s: &mut Selector, op: Op, first: impl Into<Operand>, second: Register) {
    s.emit(Inst::Effect { op, first: first.into(), second: Some(second) });
}

#[inline]
pub fn sum(s: &mut Selector, size: Size, terms: Memory) -> Register {
    s.compute(Bank::Integer, |to| Inst::Sum { size, to, terms })
}

/// A new register that is all zeros. An integer one costs the flags.
pub fn zero(s: &mut Selector, bank: Bank) -> Register {
    s.compute(bank, constant::zero)
}

/// The value of `reg`, if it is a constant that an instruction can hold.
#[inline]
pub fn immediate(func: &Function, reg: Reg) -> Option<i32> {
    func.constant(reg)?.try_into().ok()
}

/// The operand and the constant of the instruction that defines `reg`, if it has this opcode.
#[inline]
pub fn with_constant(func: &Function, reg: Reg, opcode: Opcode) -> Option<(Reg, i64)> {
    let [_, operand, constant] = func.regs(func.def_if(reg, opcode)?);
    Some((operand, func.constant(constant)?))
}

/// The pointer that `reg` is loaded from, if the load can become an operand.
#[inline]
pub fn loaded_from(s: &Selector, reg: Reg) -> Option<Reg> {
    let load = s.foldable_load(reg, Opcode::Load)?;
    (s.func[load].imm.mem().ty == s.func.ty(reg)).then(|| s.func.uses(load)[0])
}

/// The scalar `reg` as an operand that is read at no more than its own size.
#[inline]
pub fn operand(s: &mut Selector, reg: Reg) -> Operand {
    match loaded_from(s, reg) {
        Some(pointer) => memory::place(s, pointer).into(),
        None => Operand::Anywhere(s.input(reg)),
    }
}

/// The integer `reg` as an operand that is read at [`Size::whole`].
#[inline]
pub fn whole_operand(s: &mut Selector, reg: Reg) -> Operand {
    if s.func.ty(reg).bits() < 32 { Operand::Anywhere(s.input(reg)) } else { operand(s, reg) }
}

/// `alu` at exactly the size of `right`, and what is left of that as an operand.
pub fn alu_operand(s: &mut Selector, alu: Alu, right: Reg) -> (Op, Operand) {
    let size = Size::of(s.func.ty(right));
    match immediate(s.func, right) {
        Some(value) => (Op::alu_immediate(alu, size, value), Operand::None),
        None => (Op::alu(alu, size), operand(s, right)),
    }
}

/// `reg` as an operand of 16 bytes. In memory, that must be aligned.
pub fn packed_operand(s: &mut Selector, reg: Reg) -> Operand {
    match s.constant_bits(reg) {
        Some(bits) if bits != 0 && bits != u128::MAX => constant::pooled(bits).into(),
        _ => match aligned_source(s, reg) {
            Some(pointer) => memory::place(s, pointer).into(),
            None => s.input(reg).into(),
        },
    }
}

/// The pointer that all 16 bytes of `reg` are loaded from, if the load says that it is aligned.
fn aligned_source(s: &Selector, reg: Reg) -> Option<Reg> {
    let is_aligned =
        |load| s.func.ty(reg).bytes() == 16 && s.func[load].imm.mem().align.bytes() >= 16;
    loaded_from(s, reg).filter(|_| s.func.def(reg).is_some_and(is_aligned))
}

/// Orders the operands of a commutative operation: first the one to overwrite, and last the one
/// that needs no register.
#[inline]
pub fn commute(s: &Selector, [left, right]: [Reg; 2]) -> [Reg; 2] {
    let is_narrow = |ty: Type| ty.is_vector() || ty.bits() < 32;
    let rank = |reg| match s.func.def(reg).map(|def| s.func[def].opcode) {
        Some(Opcode::Constant | Opcode::Fconstant) => 0,
        Some(Opcode::BuildVector) if s.constant_bits(reg).is_some() => 0,
        Some(Opcode::Load) if !is_narrow(s.func.ty(reg)) && loaded_from(s, reg).is_some() => 1,
        Some(Opcode::Load) if aligned_source(s, reg).is_some() => 1,
        _ if !s.dies_here(reg) => 2,
        // The result is likely to be the phi's next value.
        Some(Opcode::Phi) => 4,
        _ => 3,
    };
    if rank(left) < rank(right) { [right, left] } else { [left, right] }
}
