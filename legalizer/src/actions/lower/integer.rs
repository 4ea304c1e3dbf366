//! Extensions, pointer arithmetic and the integer operations that are a short formula.

use legato_mir::{Extension, Imm, IntPredicate, Opcode, Reg, Type};

use crate::Editor;
use crate::types::{I64, P0};

/// `G_SEXT` or `G_ZEXT` to `ty`: an extension with arbitrary bits, which are then set right.
pub(super) fn extend(editor: &mut Editor, opcode: Opcode, ty: Type) -> Reg {
    let [value] = editor.operands();
    let from = editor.ty(value);
    let bits = from.element_bits();
    // Vector instructions double the width of their lanes.
    if ty.is_vector()
        && editor.registers().has_lanes_of(ty)
        && editor.registers().has_lanes_of(from)
        && ty.element_bits() > 2 * bits
    {
        let half = editor.cast(opcode, ty.with_int(ty.element_bits() / 2), value);
        return editor.cast(opcode, ty, half);
    }
    let extended = editor.low_bits(value, ty);
    if opcode == Opcode::Sext {
        return editor.value(Opcode::SextInreg, ty, &[extended], Imm::Int(bits.into()));
    }
    let mask = editor.ones(ty, 0, bits);
    editor.and(extended, mask)
}

/// `G_SEXT_INREG` of the low `bits`: a shift up and an arithmetic shift down.
pub(super) fn sign_extend_in_register(editor: &mut Editor, bits: u32) -> Reg {
    let [value] = editor.operands();
    let ty = editor.ty(value);
    if bits == 1 && !(ty.is_vector() && editor.is_native(Opcode::Ashr, ty)) {
        let bit = editor.op_constant(Opcode::And, value, 1);
        return editor.neg(bit);
    }
    let spare = ty.element_bits() - bits;
    let raised = editor.shift(Opcode::Shl, value, spare);
    editor.shift(Opcode::Ashr, raised, spare)
}

/// Casts of pointers and arithmetic on them, done on their addresses as integers.
pub(super) fn pointer(editor: &mut Editor, opcode: Opcode, ty: Type) -> Reg {
    let address = match opcode {
        Opcode::PtrToInt => {
            let [pointer] = editor.operands();
            let address = address_of(editor, pointer);
            return editor.zext(address, ty);
        }
        Opcode::IntToPtr => {
            let [value] = editor.operands();
            editor.zext(value, ty.as_int())
        }
        _ => {
            let [pointer, operand] = editor.operands();
            let operation = if opcode == Opcode::PtrAdd { Opcode::Add } else { Opcode::And };
            let address = address_of(editor, pointer);
            editor.op(operation, &[address, operand])
        }
    };
    if ty == P0 { editor.cast(Opcode::IntToPtr, P0, address) } else { editor.bitcast(address, ty) }
}

/// A pointer, or a vector of them, as integers.
fn address_of(editor: &mut Editor, pointer: Reg) -> Reg {
    if editor.ty(pointer) == P0 {
        editor.cast(Opcode::PtrToInt, I64, pointer)
    } else {
        editor.to_int(pointer)
    }
}

/// `a % b` is `a - a / b * b`.
pub(super) fn remainder(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [dividend, divisor] = editor.operands();
    let division = if opcode == Opcode::Srem { Opcode::Sdiv } else { Opcode::Udiv };
    let quotient = editor.op(division, &[dividend, divisor]);
    let multiple = editor.mul(quotient, divisor);
    editor.sub(dividend, multiple)
}

/// The product of the two operands at twice their width.
pub(super) fn full_product(editor: &mut Editor, extension: Extension) -> Reg {
    let [left, right] = editor.operands();
    let ty = editor.ty(left);
    let wide = ty.with_int(2 * ty.element_bits());
    let left = editor.resize(left, wide, extension);
    let right = editor.resize(right, wide, extension);
    editor.mul(left, right)
}

/// `G_SMULH` or `G_UMULH`: the high half of the full product.
pub(super) fn multiply_high(editor: &mut Editor, opcode: Opcode, ty: Type) -> Reg {
    let extension = if opcode == Opcode::Smulh { Extension::Sign } else { Extension::Zero };
    let product = full_product(editor, extension);
    let high = editor.shift(Opcode::Lshr, product, ty.element_bits());
    editor.low_bits(high, ty)
}

/// A minimum or a maximum, as a comparison and a select.
pub(super) fn min_max(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [left, right] = editor.operands();
    let predicate = match opcode {
        Opcode::Smin => IntPredicate::Slt,
        Opcode::Smax => IntPredicate::Sgt,
        Opcode::Umin => IntPredicate::Ult,
        _ => IntPredicate::Ugt,
    };
    let is_left = editor.icmp(predicate, left, right);
    editor.select(is_left, left, right)
}

/// `G_ABS` is `(x ^ sign) - sign`.
pub(super) fn absolute(editor: &mut Editor) -> Reg {
    let [value] = editor.operands();
    let sign = editor.sign(value);
    let flipped = editor.xor(value, sign);
    editor.sub(flipped, sign)
}

/// `G_SCMP` or `G_UCMP` is `(a > b) - (a < b)`.
pub(super) fn three_way_compare(editor: &mut Editor, opcode: Opcode, ty: Type) -> Reg {
    let [left, right] = editor.operands();
    let greater_than = if opcode == Opcode::Scmp { IntPredicate::Sgt } else { IntPredicate::Ugt };
    let is_greater = editor.icmp(greater_than, left, right);
    let is_greater = editor.zext(is_greater, ty);
    let is_less = editor.icmp(greater_than.swapped(), left, right);
    let is_less = editor.zext(is_less, ty);
    editor.sub(is_greater, is_less)
}
