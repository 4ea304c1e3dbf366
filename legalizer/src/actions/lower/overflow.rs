//! Arithmetic that reports overflow, or that saturates.

use legato_mir::Opcode::{self, *};
use legato_mir::{Extension, Inst, IntPredicate, Reg, Regs};

use super::integer::full_product;
use crate::Editor;
use crate::types::I64;

pub(super) fn sum(editor: &mut Editor, inst: Inst) {
    let (opcode, uses) = (editor.func[inst].opcode, Regs::from_slice(editor.func.uses(inst)));
    let (left, right, carry) = (uses[0], uses[1], uses.get(2).copied());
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
    } else {
        let (less, greater) = if operation == Add { (result, left) } else { (left, right) };
        let mut wraps = editor.icmp(IntPredicate::Ult, less, greater);
        if let Some(carry) = carry {
            let is_equal = editor.icmp(IntPredicate::Eq, less, greater);
            let tips = editor.and(is_equal, carry);
            wraps = editor.or(wraps, tips);
        }
        wraps
    };
    editor.finish(&[result, flag]);
}

pub(super) fn product(editor: &mut Editor, opcode: Opcode) {
    let [left, right] = editor.operands();
    let (ty, is_signed) = (editor.ty(left), opcode == Smulo);
    let (low, high) = if ty == I64 {
        (editor.mul(left, right), editor.op(if is_signed { Smulh } else { Umulh }, &[left, right]))
    } else {
        let product =
            full_product(editor, if is_signed { Extension::Sign } else { Extension::Zero });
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
    let (sign, largest) = (editor.sign(value), editor.ones(ty, 0, ty.element_bits() - 1));
    editor.xor(sign, largest)
}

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
