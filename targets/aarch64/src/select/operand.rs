//! The second operand of arithmetic and logic, which can be shifted or extended on its way.

use legato_isel::Register;
use legato_mir::{Opcode, Reg, Type};

use super::Selector;
use super::build::{Build, OrZero, either};
use super::field::{self, Extension};
use crate::encode::{Arithmetic, Extend, Logical, Shift, register_bits};
use crate::inst::ZR;

#[derive(Clone, Copy)]
pub(super) struct Shifted {
    pub value: Reg,
    pub shift: Shift,
    pub amount: u32,
}

/// `reg` as a shift by a constant. A product with a power of two is one too.
#[inline]
pub(super) fn shifted(selector: &Selector, reg: Reg) -> Option<Shifted> {
    let def = selector.func.def(reg)?;
    let shift = match selector.func[def].opcode {
        Opcode::Shl | Opcode::Mul => Shift::Lsl,
        Opcode::Lshr => Shift::Lsr,
        Opcode::Ashr => Shift::Asr,
        Opcode::Rotr => Shift::Ror,
        _ => return None,
    };
    let [_, value, by] = selector.func.regs(def);
    let mut amount = selector.func.unsigned_constant(by)?;
    if selector.func[def].opcode == Opcode::Mul {
        if !amount.is_power_of_two() {
            return None;
        }
        amount = amount.ilog2().into();
    }
    Some(Shifted { value, shift, amount: amount as u32 % register_bits(selector.func.ty(reg)) })
}

/// Whether the definition of `reg` disappears if the current instruction does its work.
#[inline]
pub(super) fn is_sole_use(selector: &Selector, reg: Reg) -> bool {
    selector.func.use_count(reg) == 1 && selector.local_def(reg).is_some()
}

#[inline]
pub(super) fn foldable_shift(selector: &Selector, reg: Reg) -> Option<Shifted> {
    shifted(selector, reg).filter(|_| is_sole_use(selector, reg))
}

/// `reg` as an extension that an operand can do, and that would otherwise cost an instruction.
pub(super) fn extended(selector: &Selector, reg: Reg) -> Option<(Reg, Extend)> {
    let extension @ Extension { source, bits, is_signed } = field::extension(selector, reg)?;
    let is_worth_it = selector.local_def(reg).is_some() && !extension.is_free(selector);
    Some((source, Extend::new(bits, is_signed).filter(|_| is_worth_it)?))
}

/// Emits `left` plus or minus a `right` that is a constant, a shift or an extension.
fn with_folded_operand(
    selector: &mut Selector,
    operation: Arithmetic,
    ty: Type,
    to: Register,
    [left, right]: [Reg; 2],
) -> Option<()> {
    if let Some(value) = selector.func.constant(right) {
        selector.op(operation.immediate(ty, value)?, to, left);
        return Some(());
    }
    let shift = foldable_shift(selector, right).filter(|shifted| shifted.shift != Shift::Ror);
    let (scaled, amount) = match shift {
        Some(Shifted {
            value,
            shift: Shift::Lsl,
            amount: amount @ ..=Arithmetic::MAX_EXTENDED_SHIFT,
        }) => (value, amount),
        _ => (right, 0),
    };
    // The extended form has no zero register to start from.
    if let Some((source, extend)) =
        extended(selector, scaled).filter(|_| selector.func.constant(left) != Some(0))
    {
        selector.op(operation.extended(ty, extend, amount), to, (left, source));
    } else {
        let Shifted { value, shift, amount } = shift?;
        selector.op(operation.shifted(ty, shift, amount), to, (OrZero(left), value));
    }
    Some(())
}

/// Emits a sum or a difference. Says whether the operands were exchanged, which `commutes` allows.
pub(super) fn arithmetic(
    selector: &mut Selector,
    operation: Arithmetic,
    ty: Type,
    to: Register,
    [left, right]: [Reg; 2],
    commutes: bool,
) -> bool {
    if with_folded_operand(selector, operation, ty, to, [left, right]).is_some() {
        return false;
    }
    if commutes && with_folded_operand(selector, operation, ty, to, [right, left]).is_some() {
        return true;
    }
    selector.op(operation.on(ty), to, (OrZero(left), right));
    false
}

pub(super) fn logical(
    selector: &mut Selector,
    operation: Logical,
    ty: Type,
    to: Register,
    uses: [Reg; 2],
) {
    let [left, right] = selector.constant_last(uses);
    let constant = selector.func.constant(right);
    if let Some(word) = constant.and_then(|value| operation.immediate(ty, value as u64)) {
        selector.op(word, to, left);
        return;
    }
    let unshifted = |value| Shifted { value, shift: Shift::Lsl, amount: 0 };
    let any_shift = |value| foldable_shift(selector, value).unwrap_or(unshifted(value));
    if operation == Logical::Eor && constant == Some(-1) {
        let Shifted { value, shift, amount } = any_shift(left);
        selector.op(Logical::Orr.shifted(ty, true, shift, amount), to, (ZR, value));
        return;
    }
    let folded = either([left, right], |other, operand| match selector.inverted(operand) {
        Some(inverted) => Some((other, true, any_shift(inverted))),
        None => Some((other, false, foldable_shift(selector, operand)?)),
    });
    let (other, inverts, operand) = folded.unwrap_or((left, false, unshifted(right)));
    let word = operation.shifted(ty, inverts, operand.shift, operand.amount);
    selector.op(word, to, (OrZero(other), OrZero(operand.value)));
}
