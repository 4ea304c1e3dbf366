//! Float operations from their bits, from comparisons, or from a wider format.

use legato_mir::Opcode::{self, *};
use legato_mir::{Float, FloatPredicate, Inst, IntPredicate, Reg, Regs, Type};

use super::formats::{format_of, infinity, magnitude};
use crate::Editor;
use crate::actions::libcall::{call, call_operation};
use crate::types::{F16, F64, F80, F128, I1, I32};

/// `G_FNEG`, `G_FABS` or `G_FCOPYSIGN`, as logic on the bits.
pub(super) fn change_sign(editor: &mut Editor, opcode: Opcode, ty: Type) -> Reg {
    let bits = if opcode == Fcopysign {
        let [value, sign_source] = editor.operands();
        let source_bits = editor.to_int(sign_source);
        let sign_mask = sign_mask(editor, source_bits);
        let magnitude = magnitude(editor, value);
        let sign = editor.and(source_bits, sign_mask);
        editor.or(magnitude, sign)
    } else {
        let [value] = editor.operands();
        let bits = editor.to_int(value);
        let sign_mask = sign_mask(editor, bits);
        if opcode == Fabs { magnitude(editor, value) } else { editor.xor(bits, sign_mask) }
    };
    editor.bitcast(bits, ty)
}

/// The constant of the type of `bits` in which only the sign bits are set.
fn sign_mask(editor: &mut Editor, bits: Reg) -> Reg {
    let ty = editor.ty(bits);
    editor.ones(ty, ty.element_bits() - 1, ty.element_bits())
}

/// `G_FMINNUM` or `G_FMAXNUM`: if one operand is a NaN, the result is the other.
pub(super) fn min_max_number(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [left, right] = editor.operands();
    let predicate = if opcode == Fminnum { FloatPredicate::Olt } else { FloatPredicate::Ogt };
    let left_wins = editor.fcmp(predicate, left, right);
    let winner = editor.select(left_wins, left, right);
    let right_is_nan = editor.fcmp(FloatPredicate::Uno, right, right);
    editor.select(right_is_nan, left, winner)
}

/// `G_FMINIMUM` or `G_FMAXIMUM`: a NaN propagates, and -0 is less than +0.
pub(super) fn minimum_maximum(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [left, right] = editor.operands();
    let ty = editor.ty(left);
    let predicate = if opcode == Fminimum { FloatPredicate::Olt } else { FloatPredicate::Ogt };
    let left_wins = editor.fcmp(predicate, left, right);
    let left_is_nan = editor.fcmp(FloatPredicate::Uno, left, left);
    let takes_left = editor.or(left_wins, left_is_nan);
    let winner = editor.select(takes_left, left, right);

    // Equal numbers differ at most in the sign of zero, which merging their bits settles.
    let merge = if opcode == Fminimum { Or } else { And };
    let left_bits = editor.to_int(left);
    let right_bits = editor.to_int(right);
    let merged = editor.op(merge, &[left_bits, right_bits]);
    let merged = editor.bitcast(merged, ty);
    let is_equal = editor.fcmp(FloatPredicate::Oeq, left, right);
    editor.select(is_equal, merged, winner)
}

/// The bits of the mask of `G_IS_FPCLASS`, which are LLVM's.
mod class {
    pub const SIGNALING_NAN: u32 = 1 << 0;
    pub const QUIET_NAN: u32 = 1 << 1;
    pub const NEGATIVE_INFINITY: u32 = 1 << 2;
    pub const NEGATIVE_NORMAL: u32 = 1 << 3;
    pub const NEGATIVE_SUBNORMAL: u32 = 1 << 4;
    pub const NEGATIVE_ZERO: u32 = 1 << 5;
    pub const POSITIVE_ZERO: u32 = 1 << 6;
    pub const POSITIVE_SUBNORMAL: u32 = 1 << 7;
    pub const POSITIVE_NORMAL: u32 = 1 << 8;
    pub const POSITIVE_INFINITY: u32 = 1 << 9;
}

/// `G_IS_FPCLASS`. Each class is a range of the bits without the sign.
pub(super) fn classify(editor: &mut Editor, classes: u32) -> Reg {
    use class::*;
    let [value] = editor.operands();
    let ty = editor.ty(value).as_int();
    let format = format_of(editor.ty(value));
    let first_normal: u128 = 1 << format.stored_bits();
    let infinite = infinity(format);
    let first_quiet_nan = infinite | 1 << (format.precision() - 2);
    let sign_bit = 1 << (format.bits() - 1);
    let ranges = [
        (0..1, NEGATIVE_ZERO, POSITIVE_ZERO),
        (1..first_normal, NEGATIVE_SUBNORMAL, POSITIVE_SUBNORMAL),
        (first_normal..infinite, NEGATIVE_NORMAL, POSITIVE_NORMAL),
        (infinite..infinite + 1, NEGATIVE_INFINITY, POSITIVE_INFINITY),
        (infinite + 1..first_quiet_nan, SIGNALING_NAN, SIGNALING_NAN),
        (first_quiet_nan..sign_bit, QUIET_NAN, QUIET_NAN),
    ];
    let bits = editor.to_int(value);
    let magnitude = magnitude(editor, value);
    let mut result = None;
    for (range, negative, positive) in ranges {
        let (tested, sign) = match (classes & negative != 0, classes & positive != 0) {
            (false, false) => continue,
            (true, true) => (magnitude, 0),
            (false, true) => (bits, 0),
            (true, false) => (bits, sign_bit),
        };
        let start = editor.bits(ty, sign | range.start);
        let length = editor.bits(ty, range.end - range.start);
        let offset = editor.sub(tested, start);
        let is_within = editor.icmp(IntPredicate::Ult, offset, length);
        result = Some(match result {
            Some(earlier) => editor.or(earlier, is_within),
            None => is_within,
        });
    }
    result.unwrap_or_else(|| editor.constant(ty.with_element(I1), 0))
}

/// `G_FMA` of a 16-bit format. The product is exact in f64. With the few exponents of f16, so is any
/// sum that is near a tie. For bf16 the sum is rounded to odd, so that rounding it again gives what
/// rounding once would.
pub(super) fn half_fma(editor: &mut Editor) -> Reg {
    let operands: [Reg; 3] = editor.operands();
    let ty = editor.ty(operands[0]);
    let wide = ty.with_element(F64);
    let [left, right, addend] = operands.map(|value| editor.convert_float(value, wide));
    let product = editor.op(Fmul, &[left, right]);
    let sum = editor.op(Fadd, &[product, addend]);
    if ty.element() == F16 {
        return editor.convert_float(sum, ty);
    }
    // Knuth's two-sum gives the exact error.
    let kept_addend = editor.op(Fsub, &[sum, product]);
    let kept_product = editor.op(Fsub, &[sum, kept_addend]);
    let lost_product = editor.op(Fsub, &[product, kept_product]);
    let lost_addend = editor.op(Fsub, &[addend, kept_addend]);
    let error = editor.op(Fadd, &[lost_product, lost_addend]);
    let zero = editor.constant(wide, 0);
    let is_inexact = editor.fcmp(FloatPredicate::One, error, zero);
    // An error of the other sign means that the sum was rounded away from zero.
    let bits = editor.to_int(sum);
    let error_bits = editor.to_int(error);
    let signs = editor.xor(bits, error_bits);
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
    for operand in &mut operands {
        *operand = editor.convert_float(*operand, F128);
    }
    let mode = call(editor, format_args!("fegetround"), I32, &[]);
    let [up, down] = editor.rules.platform.directed_roundings.map(|direction| {
        let direction = editor.constant(I32, direction.into());
        call(editor, format_args!("fesetround"), I32, &[direction]);
        // Unlike the opcode, a call is never merged with its twin or moved past `fesetround`.
        call_operation(editor, opcode, [F128, F128], &operands)
    });
    call(editor, format_args!("fesetround"), I32, &[mode]);
    let is_odd = editor.extract(down, I1, 0);
    let odd = editor.select(is_odd, down, up);
    editor.convert_float(odd, F80)
}
