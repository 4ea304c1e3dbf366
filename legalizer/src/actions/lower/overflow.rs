//! Arithmetic that reports overflow, or that saturates.

use legato_mir::Opcode::{self, *};
use legato_mir::{Extension, Inst, IntPredicate, Reg};

use super::integer::full_product;
use crate::Editor;
use crate::types::I64;

/// Replaces a sum or a difference that gives a carry or an overflow flag, and may take a carry.
pub(super) fn sum(editor: &mut Editor, inst: Inst) {
    let opcode = editor.func[inst].opcode;
    let uses = editor.func.uses(inst);
    let left = uses[0];
    let right = uses[1];
    let carry = uses.get(2).copied();
    let operation = if matches!(opcode, Uaddo | Saddo | Uadde | Sadde) { Add } else { Sub };
    let mut result = editor.op(operation, &[left, right]);
    if let Some(carry) = carry {
        let ty = editor.ty(left);
        let carry = editor.zext(carry, ty);
        result = editor.op(operation, &[result, carry]);
    }
    let flag = if matches!(opcode, Saddo | Ssubo | Sadde | Ssube) {
        // The result's sign differs from the one that both terms have.
        let changed = editor.xor(result, left);
        let other = editor.xor(right, if operation == Add { result } else { left });
        let both = editor.and(changed, other);
        editor.icmp_constant(IntPredicate::Slt, both, 0)
    } else if operation == Add {
        borrows(editor, result, left, carry)
    } else {
        borrows(editor, left, right, carry)
    };
    editor.finish(&[result, flag]);
}

/// Whether `left - right - carry` is negative, of unsigned values.
fn borrows(editor: &mut Editor, left: Reg, right: Reg, carry: Option<Reg>) -> Reg {
    let is_less = editor.icmp(IntPredicate::Ult, left, right);
    let Some(carry) = carry else { return is_less };
    let is_equal = editor.icmp(IntPredicate::Eq, left, right);
    let borrows_by_carry = editor.and(is_equal, carry);
    editor.or(is_less, borrows_by_carry)
}

/// Replaces a `G_SMULO` or `G_UMULO`. It overflows unless the high half of the full product only
/// extends the low half.
pub(super) fn product(editor: &mut Editor, opcode: Opcode) {
    let [left, right] = editor.operands();
    let ty = editor.ty(left);
    let is_signed = opcode == Smulo;
    let (low, high) = if ty == I64 {
        let multiply_high = if is_signed { Smulh } else { Umulh };
        (editor.mul(left, right), editor.op(multiply_high, &[left, right]))
    } else {
        let extension = if is_signed { Extension::Sign } else { Extension::Zero };
        let product = full_product(editor, extension);
        let high = editor.shift(Lshr, product, ty.element_bits());
        (editor.low_bits(product, ty), editor.low_bits(high, ty))
    };
    let expected = if is_signed { editor.sign(low) } else { editor.constant(ty, 0) };
    let overflows = editor.icmp(IntPredicate::Ne, high, expected);
    editor.finish(&[low, overflows]);
}

/// The limit of the signed range on the side of `value`.
fn signed_limit(editor: &mut Editor, value: Reg) -> Reg {
    let ty = editor.ty(value);
    let sign = editor.sign(value);
    let largest = editor.ones(ty, 0, ty.element_bits() - 1);
    editor.xor(sign, largest)
}

/// A sum or a difference that gives the limit of its range where it overflows.
pub(super) fn saturating_sum(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [left, right] = editor.operands();
    let ty = editor.ty(left);
    let (checked, limit) = match opcode {
        UaddSat => (Uaddo, editor.constant(ty, -1)),
        UsubSat => (Usubo, editor.constant(ty, 0)),
        SaddSat => (Saddo, signed_limit(editor, left)),
        _ => (Ssubo, signed_limit(editor, left)),
    };
    let [result, overflows] = editor.with_flag(checked, &[left, right]);
    editor.select(overflows, limit, result)
}

/// A left shift that gives the limit of its range where shifting back does not restore the value.
pub(super) fn saturating_shift(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [value, amount] = editor.operands();
    let ty = editor.ty(value);
    let (back, limit) = match opcode {
        SshlSat => (Ashr, signed_limit(editor, value)),
        _ => (Lshr, editor.constant(ty, -1)),
    };
    let shifted = editor.shl(value, amount);
    let restored = editor.op(back, &[shifted, amount]);
    let is_exact = editor.icmp(IntPredicate::Eq, restored, value);
    editor.select(is_exact, shifted, limit)
}
