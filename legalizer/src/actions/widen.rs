//! Does an operation with wider elements, and truncates the result.

use legato_mir::opcode::Operand;
use legato_mir::{Extension, Inst, Opcode, Reg, Type};

use super::piecewise::{Conversion, piecewise_as};
use crate::Editor;

pub(super) fn widen(editor: &mut Editor, inst: Inst, index: usize, element: Type) {
    use Opcode::*;
    let opcode = editor.func[inst].opcode;
    let (opcode, extension) = match opcode {
        _ if element.is_float() => (opcode, Extension::Any),
        Ctlz | CtlzZeroUndef | Cttz | CttzZeroUndef | Bswap | Bitreverse => {
            let result = widen_positions(editor, opcode, element);
            return editor.finish(&[result]);
        }
        Icmp if editor.func[inst].imm.int_predicate().is_signed() => (opcode, Extension::Sign),
        Icmp | Fcmp => (opcode, Extension::Zero),
        Shl | Lshr | Ashr if index == 1 => (opcode, Extension::Zero),
        // A wider signed integer holds every unsigned value, and targets convert those best.
        Fptosi | Fptoui => (Fptosi, Extension::Any),
        Sitofp => (Sitofp, Extension::Sign),
        Uitofp => (Sitofp, Extension::Zero),
        _ => (opcode, opcode.widening().expect("the rules widen only what can be")),
    };
    let conversion = if element.is_float() {
        Conversion::Format(element)
    } else {
        Conversion::Resize(element, extension)
    };
    piecewise_as(editor, inst, opcode, |operand, _| match (operand, index) {
        (Operand::T0 | Operand::Element0, 0) | (Operand::T1, 1) => Some(conversion),
        _ => None,
    });
}

/// The operations whose result depends on where the value's ends lie.
fn widen_positions(editor: &mut Editor, opcode: Opcode, element: Type) -> Reg {
    let [value] = editor.operands();
    let ty = editor.ty(value);
    let (wide, bits) = (ty.with_element(element), ty.element_bits());
    let added = element.bits() - bits;
    let result = match opcode {
        Opcode::Ctlz | Opcode::CtlzZeroUndef => {
            let extended = editor.zext(value, wide);
            let count = editor.op(opcode, &[extended]);
            editor.op_constant(Opcode::Sub, count, added.into())
        }
        Opcode::Cttz | Opcode::CttzZeroUndef => {
            let (extended, stop) =
                (editor.low_bits(value, wide), editor.ones(wide, bits, element.bits()));
            let stopped = editor.or(extended, stop);
            editor.op(Opcode::CttzZeroUndef, &[stopped])
        }
        _ => {
            let extended = editor.low_bits(value, wide);
            let reversed = editor.op(opcode, &[extended]);
            editor.shift(Opcode::Lshr, reversed, added)
        }
    };
    editor.low_bits(result, ty)
}
