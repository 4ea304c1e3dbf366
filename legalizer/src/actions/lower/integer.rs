//! Extensions, pointer arithmetic and the integer operations that are a short formula.

use legato_mir::{Extension, Imm, IntPredicate, Opcode, Reg, Type};

use crate::Editor;
use crate::types::{I64, P0};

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

pub(super) fn extend_sign(editor: &mut Editor, bits: u32) -> Reg {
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

pub(super) fn pointer(editor: &mut Editor, opcode: Opcode, ty: Type) -> Reg {
    let to_int = |editor: &mut Editor, pointer| match editor.ty(pointer) {
        P0 => editor.cast(Opcode::PtrToInt, I64, pointer),
        _ => editor.to_int(pointer),
    };
    let address = match opcode {
        Opcode::PtrToInt => {
            let [address] = editor.operands().map(|pointer| to_int(editor, pointer));
            return editor.zext(address, ty);
        }
        Opcode::IntToPtr => {
            let [value] = editor.operands();
            editor.zext(value, ty.as_int())
        }
        _ => {
            let [pointer, operand] = editor.operands();
            let address = to_int(editor, pointer);
            editor.op(
                if opcode == Opcode::PtrAdd { Opcode::Add } else { Opcode::And },
                &[address, operand],
            )
        }
    };
    if ty == P0 { editor.cast(Opcode::IntToPtr, P0, address) } else { editor.bitcast(address, ty) }
}

pub(super) fn remainder(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [dividend, divisor] = editor.operands();
    let quotient = editor
        .op(if opcode == Opcode::Srem { Opcode::Sdiv } else { Opcode::Udiv }, &[dividend, divisor]);
    let whole = editor.mul(quotient, divisor);
    editor.sub(dividend, whole)
}

/// The product of the two operands at twice their width.
pub(super) fn full_product(editor: &mut Editor, extension: Extension) -> Reg {
    let operands: [Reg; 2] = editor.operands();
    let ty = editor.ty(operands[0]);
    let [left, right] =
        operands.map(|value| editor.resize(value, ty.with_int(2 * ty.element_bits()), extension));
    editor.mul(left, right)
}

pub(super) fn multiply_high(editor: &mut Editor, opcode: Opcode) -> Reg {
    let ty = editor.ty(editor.operands::<2>()[0]);
    let product = full_product(
        editor,
        if opcode == Opcode::Smulh { Extension::Sign } else { Extension::Zero },
    );
    let high = editor.shift(Opcode::Lshr, product, ty.element_bits());
    editor.low_bits(high, ty)
}

pub(super) fn extreme(editor: &mut Editor, opcode: Opcode) -> Reg {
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

pub(super) fn absolute(editor: &mut Editor) -> Reg {
    let [value] = editor.operands();
    let sign = editor.sign(value);
    let flipped = editor.xor(value, sign);
    editor.sub(flipped, sign)
}

pub(super) fn three_way(editor: &mut Editor, opcode: Opcode, ty: Type) -> Reg {
    let [left, right] = editor.operands();
    let greater = if opcode == Opcode::Scmp { IntPredicate::Sgt } else { IntPredicate::Ugt };
    let [greater, less] = [greater, greater.swapped()].map(|predicate| {
        let holds = editor.icmp(predicate, left, right);
        editor.zext(holds, ty)
    });
    editor.sub(greater, less)
}
