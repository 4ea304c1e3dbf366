//! Does an operation with wider elements, and truncates the result.

use legato_mir::opcode::Operand;
use legato_mir::{Extension, Inst, Opcode, Reg, Type};

use super::piecewise::{Conversion, piecewise_as};
use crate::Editor;

/// Replaces `inst` by the same operation with `element` in its type `index`.
pub(super) fn widen(editor: &mut Editor, inst: Inst, index: usize, element: Type) {
    use Opcode::*;
    let opcode = editor.func[inst].opcode;
    if matches!(opcode, Ctlz | CtlzZeroUndef | Cttz | CttzZeroUndef | Bswap | Bitreverse) {
        let result = widen_count_or_reversal(editor, opcode, element);
        editor.finish(&[result]);
        return;
    }
    let (opcode, conversion) = if element.is_float() {
        (opcode, Conversion::Format(element))
    } else {
        let (opcode, extension) = wide_operation(editor, opcode, index);
        (opcode, Conversion::Resize(element, extension))
    };
    piecewise_as(editor, inst, opcode, |operand, _| match (operand, index) {
        (Operand::T0 | Operand::Element0, 0) | (Operand::T1, 1) => Some(conversion),
        _ => None,
    });
}

/// The opcode to use once the integer type `index` is wider, and how to extend operands for it.
fn wide_operation(editor: &Editor, opcode: Opcode, index: usize) -> (Opcode, Extension) {
    use Opcode::*;
    match opcode {
        Icmp if editor.imm().int_predicate().is_signed() => (opcode, Extension::Sign),
        Icmp | Fcmp => (opcode, Extension::Zero),
        Shl | Lshr | Ashr if index == 1 => (opcode, Extension::Zero),
        // A wider signed integer holds every unsigned value, and targets convert those best.
        Fptosi | Fptoui => (Fptosi, Extension::Any),
        Sitofp => (Sitofp, Extension::Sign),
        Uitofp => (Sitofp, Extension::Zero),
        _ => (opcode, opcode.widening().expect("the rules widen only what can be")),
    }
}

/// Counts of zeros and reversals depend on the width, so their wide results need a correction.
fn widen_count_or_reversal(editor: &mut Editor, opcode: Opcode, element: Type) -> Reg {
    let [value] = editor.operands();
    let ty = editor.ty(value);
    let wide = ty.with_element(element);
    let bits = ty.element_bits();
    let added = element.bits() - bits;
    let result = match opcode {
        Opcode::Ctlz | Opcode::CtlzZeroUndef => {
            let extended = editor.zext(value, wide);
            let count = editor.op(opcode, &[extended]);
            editor.op_constant(Opcode::Sub, count, added.into())
        }
        Opcode::Cttz | Opcode::CttzZeroUndef => {
            // The added bits are set, so that the count stops at the original width.
            let extended = editor.low_bits(value, wide);
            let added_bits = editor.ones(wide, bits, element.bits());
            let nonzero = editor.or(extended, added_bits);
            editor.op(Opcode::CttzZeroUndef, &[nonzero])
        }
        _ => {
            let extended = editor.low_bits(value, wide);
            let reversed = editor.op(opcode, &[extended]);
            editor.shift(Opcode::Lshr, reversed, added)
        }
    };
    editor.low_bits(result, ty)
}
