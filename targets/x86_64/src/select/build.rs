//! Emits instructions into new registers, and finds the operands that they can take.

use legato_isel::{Bank, Register};
use legato_mir::{Align, Function, Opcode, Reg, Type};

use super::memory;
use crate::inst::{Inst, Memory, Operand};
use crate::op::{Alu, Op, Size};
use crate::{Feature, Selector, moves};

/// Makes `value` the register of `reg`.
#[inline]
pub fn define(selector: &mut Selector, reg: Reg, value: Register) {
    let to = selector.output(reg);
    selector.alias(to, value);
}

#[inline]
pub fn compute(selector: &mut Selector, op: impl Into<Op>, from: impl Into<Operand>) -> Register {
    selector.compute(Bank::Integer, |to| Inst::Compute { op: op.into(), to, from: from.into() })
}

/// A two-address operation.
#[inline]
pub fn modify(
    selector: &mut Selector,
    op: impl Into<Op>,
    left: Register,
    right: impl Into<Operand>,
) -> Register {
    selector.compute(Bank::Integer, |to| Inst::Modify {
        op: op.into(),
        to,
        left,
        right: right.into(),
    })
}

/// The same if `swapped` does what `op` does with the operands the other way round.
#[inline]
pub fn modify_either(
    selector: &mut Selector,
    [op, swapped]: [Op; 2],
    left: Register,
    right: Operand,
) -> Register {
    match right {
        Operand::Anywhere(right) if selector.settings.optimize => {
            let swapped = swapped.code;
            selector.compute(Bank::Integer, |to| Inst::Commute { op, swapped, to, left, right })
        }
        _ => modify(selector, op, left, right),
    }
}

/// An operation that changes its only register.
#[inline]
pub fn update(selector: &mut Selector, op: impl Into<Op>, value: Register) -> Register {
    modify(selector, op, value, Operand::None)
}

#[inline]
pub fn effect(selector: &mut Selector, op: impl Into<Op>, first: impl Into<Operand>) {
    selector.emit(Inst::Effect { op: op.into(), first: first.into(), second: None });
}

#[inline]
pub fn effect_with(selector: &mut Selector, op: Op, first: impl Into<Operand>, second: Register) {
    selector.emit(Inst::Effect { op, first: first.into(), second: Some(second) });
}

#[inline]
pub fn sum(selector: &mut Selector, size: Size, terms: Memory) -> Register {
    selector.compute(Bank::Integer, |to| Inst::Sum { size, to, terms })
}

/// A new register that is all zeros. It costs the flags.
pub fn zero(selector: &mut Selector) -> Register {
    selector.compute(Bank::Integer, moves::zero_integer)
}

/// The value of `reg`, if it is a constant that an instruction can hold.
#[inline]
pub fn immediate(func: &Function, reg: Reg) -> Option<i32> {
    func.constant(reg)?.try_into().ok()
}

/// The bits of a constant of at most 128.
#[inline]
pub fn constant_bits(selector: &Selector, reg: Reg) -> Option<u128> {
    selector.constant_bytes(reg).map(u128::from_le_bytes)
}

/// The pointer that `reg` is loaded from, if the load can become an operand.
#[inline]
pub fn loaded_from(selector: &Selector, reg: Reg) -> Option<Reg> {
    let load = selector.foldable_load(reg, Opcode::Load)?;
    (selector.func[load].imm.mem().ty == selector.func.ty(reg)).then(|| selector.func.uses(load)[0])
}

/// The scalar `reg` as an operand that is read at no more than its own size.
#[inline]
pub fn operand(selector: &mut Selector, reg: Reg) -> Operand {
    match loaded_from(selector, reg) {
        Some(pointer) => memory::place(selector, pointer).into(),
        None => Operand::Anywhere(selector.input(reg)),
    }
}

/// The integer `reg` as an operand that is read at [`Size::whole`].
#[inline]
pub fn whole_operand(selector: &mut Selector, reg: Reg) -> Operand {
    if selector.func.ty(reg).bits() < 32 {
        Operand::Anywhere(selector.input(reg))
    } else {
        operand(selector, reg)
    }
}

/// `alu` at exactly the size of `right`, and what is left of that as an operand.
pub fn alu_operand(selector: &mut Selector, alu: Alu, right: Reg) -> (Op, Operand) {
    let size = Size::of(selector.func.ty(right));
    match immediate(selector.func, right) {
        Some(value) => (Op::alu_immediate(alu, size, value), Operand::None),
        None => (Op::alu(alu, size), operand(selector, right)),
    }
}

/// Whether `reg` is a load that a vector instruction can take in. SSE needs it aligned.
fn is_vector_in_memory(selector: &Selector, reg: Reg) -> bool {
    let func = selector.func;
    let source = selector.foldable(reg, Opcode::Bitcast).map_or(reg, |cast| func.uses(cast)[0]);
    let Some(load) = selector.foldable_load(source, Opcode::Load) else { return false };
    let is_aligned = func[load].imm.mem().align >= Align::STACK;
    func.ty(reg).bits() >= 128 && (is_aligned || selector.target.features.has(Feature::Avx))
}

/// Orders the operands of a commutative operation: first the one to overwrite, and last the one
/// that needs no register.
#[inline]
pub fn commute(selector: &Selector, [left, right]: [Reg; 2]) -> [Reg; 2] {
    let is_narrow = |ty: Type| ty.is_vector() || ty.bits() < 32;
    let is_in_vector = |reg| Bank::of(selector.func.ty(reg)) == Bank::Vector;
    // The higher its rank, the better a value is to overwrite.
    let rank = |reg| match selector.func.def(reg).map(|def| selector.func[def].opcode) {
        Some(Opcode::Constant | Opcode::Fconstant) => 0,
        Some(Opcode::BuildVector) if selector.is_constant(reg) => 0,
        Some(Opcode::Load)
            if !is_narrow(selector.func.ty(reg)) && loaded_from(selector, reg).is_some() =>
        {
            1
        }
        Some(Opcode::Load | Opcode::Bitcast) if is_vector_in_memory(selector, reg) => 1,
        _ if !selector.dies_here(reg) => 2,
        // The result is likely to be the phi's next value.
        Some(Opcode::Phi) => 4,
        // The first float or vector that a function takes lies where it returns one.
        None if selector.func.params.first() == Some(&reg) && is_in_vector(reg) => 4,
        _ => 3,
    };
    if rank(left) < rank(right) { [right, left] } else { [left, right] }
}
