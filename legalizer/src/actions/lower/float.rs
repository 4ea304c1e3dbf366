//! Float operations from their bits, from comparisons, or from a wider format.

use legato_mir::Opcode::{self, *};
use legato_mir::{Float, FloatPredicate, Inst, IntPredicate, Reg, Regs};

use super::formats::{format_of, infinity, magnitude};
use crate::Editor;
use crate::actions::libcall::call;
use crate::types::{F64, F80, F128, I1, I32};

pub(super) fn change_sign(editor: &mut Editor, opcode: Opcode) -> Reg {
    let sign_bit = |editor: &mut Editor, value| {
        let ty = editor.ty(value).as_int();
        (editor.to_int(value), editor.ones(ty, ty.element_bits() - 1, ty.element_bits()))
    };
    let (value, bits) = if opcode == Fcopysign {
        let [value, signed] = editor.operands();
        let (bits, sign) = sign_bit(editor, signed);
        let (magnitude, sign) = (magnitude(editor, value), editor.and(bits, sign));
        (value, editor.or(magnitude, sign))
    } else {
        let [value] = editor.operands();
        let (bits, sign) = sign_bit(editor, value);
        (value, if opcode == Fabs { magnitude(editor, value) } else { editor.xor(bits, sign) })
    };
    let ty = editor.ty(value);
    editor.bitcast(bits, ty)
}

pub(super) fn extreme_number(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [left, right] = editor.operands();
    let wins = editor.fcmp(
        if opcode == Fminnum { FloatPredicate::Olt } else { FloatPredicate::Ogt },
        left,
        right,
    );
    let (better, is_nan) =
        (editor.select(wins, left, right), editor.fcmp(FloatPredicate::Uno, right, right));
    editor.select(is_nan, left, better)
}

pub(super) fn extreme(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [left, right] = editor.operands();
    let (predicate, merge) =
        if opcode == Fminimum { (FloatPredicate::Olt, Or) } else { (FloatPredicate::Ogt, And) };
    let (wins, is_nan) =
        (editor.fcmp(predicate, left, right), editor.fcmp(FloatPredicate::Uno, left, left));
    let is_left = editor.or(wins, is_nan);
    let better = editor.select(is_left, left, right);
    // Equal numbers differ at most in the sign of zero.
    let (ty, bits) = (editor.ty(left), [left, right].map(|value| editor.to_int(value)));
    let merged = editor.op(merge, &bits);
    let (merged, is_equal) =
        (editor.bitcast(merged, ty), editor.fcmp(FloatPredicate::Oeq, left, right));
    editor.select(is_equal, merged, better)
}

/// Each class is a range of the bits without the sign.
pub(super) fn classify(editor: &mut Editor, classes: u32) -> Reg {
    let [value] = editor.operands();
    let (ty, format) = (editor.ty(value).as_int(), format_of(editor.ty(value)));
    let (normal, infinite) = (1 << format.stored_bits(), infinity(format));
    let (quiet, sign_bit) = (infinite | 1 << (format.precision() - 2), 1 << (format.bits() - 1));
    let ranges: [(u128, u128, [u32; 2]); 6] = [
        (0, 1, [5, 6]),
        (1, normal, [4, 7]),
        (normal, infinite, [3, 8]),
        (infinite, infinite + 1, [2, 9]),
        (infinite + 1, quiet, [0, 0]),
        (quiet, sign_bit, [1, 1]),
    ];
    let (bits, magnitude) = (editor.to_int(value), magnitude(editor, value));
    let mut result = None;
    for (start, end, signs) in ranges {
        let (tested, sign) = match signs.map(|class| classes >> class & 1 == 1) {
            [false, false] => continue,
            [true, true] => (magnitude, 0),
            [false, true] => (bits, 0),
            [true, false] => (bits, sign_bit),
        };
        let (start, length) = (editor.bits(ty, sign | start), editor.bits(ty, end - start));
        let offset = editor.sub(tested, start);
        let is_within = editor.icmp(IntPredicate::Ult, offset, length);
        result = Some(result.map_or(is_within, |other| editor.or(other, is_within)));
    }
    result.unwrap_or_else(|| editor.constant(ty.with_element(I1), 0))
}

/// The product is exact in f64. The sum is rounded to odd there, so that rounding it again to the
/// half format gives what rounding once would.
pub(super) fn half_fma(editor: &mut Editor) -> Reg {
    let operands: [Reg; 3] = editor.operands();
    let ty = editor.ty(operands[0]);
    let wide = ty.with_element(F64);
    let [left, right, addend] = operands.map(|value| editor.convert_float(value, wide));
    let product = editor.op(Fmul, &[left, right]);
    let sum = editor.op(Fadd, &[product, addend]);
    // Knuth's two-sum gives the exact error.
    let kept_addend = editor.op(Fsub, &[sum, product]);
    let kept_product = editor.op(Fsub, &[sum, kept_addend]);
    let lost =
        [[product, kept_product], [addend, kept_addend]].map(|terms| editor.op(Fsub, &terms));
    let (error, zero) = (editor.op(Fadd, &lost), editor.constant(wide, 0));
    let is_inexact = editor.fcmp(FloatPredicate::One, error, zero);
    let [bits, error] = [sum, error].map(|value| editor.to_int(value));
    let signs = editor.xor(bits, error);
    let step_down = editor.sign(signs);
    let truncated = editor.add(bits, step_down);
    let odd = editor.op_constant(Or, truncated, 1);
    let bits = editor.select(is_inexact, odd, bits);
    let sum = editor.bitcast(bits, wide);
    editor.convert_float(sum, ty)
}

/// Arithmetic on f80 where no instruction does it. f128 has too few digits to round twice, so the
/// result is rounded to odd there: of the results rounded up and down, the odd one if they differ.
pub(super) fn emulate_f80(editor: &mut Editor, inst: Inst) -> Reg {
    debug_assert_eq!(format_of(editor.func.types(inst)[0]), Float::F80);
    let opcode = editor.func[inst].opcode;
    let mut operands = Regs::from_slice(editor.func.uses(inst));
    operands.iter_mut().for_each(|value| *value = editor.convert_float(*value, F128));
    let mode = call(editor, format_args!("fegetround"), I32, &[]);
    let [up, down] = editor.rules.platform.directed_roundings.map(|direction| {
        let direction = editor.constant(I32, direction.into());
        call(editor, format_args!("fesetround"), I32, &[direction]);
        editor.op(opcode, &operands)
    });
    call(editor, format_args!("fesetround"), I32, &[mode]);
    let is_odd = editor.extract(down, I1, 0);
    let odd = editor.select(is_odd, down, up);
    editor.convert_float(odd, F80)
}
