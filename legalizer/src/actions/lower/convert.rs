//! Conversions between floats and integers that no instruction or library does. Each rounds once.

use legato_mir::Opcode::{self, *};
use legato_mir::{Float, FloatPredicate, IntPredicate, Reg, Type};

use super::formats::{format_of, low_field, magnitude, power_of_two};
use crate::Editor;
use crate::types::{BF16, F32, F64, F80, F128, I32, I64, whole_words};

/// `G_FPTOSI` or `G_FPTOUI`: shifts the significand as the exponent says. Of the conversions to a
/// word, only the unsigned ones are lowered.
pub(super) fn to_integer(editor: &mut Editor, opcode: Opcode, ty: Type) -> Reg {
    let [value] = editor.operands();
    if ty == I64 {
        return to_unsigned_word(editor, value);
    }
    let format = format_of(editor.ty(value));
    let stored = format.stored_bits();
    let bits = magnitude(editor, value);
    let bits_type = editor.ty(bits);
    let fraction = low_field(editor, bits, stored);
    let leading_one = editor.ones(bits_type, stored, stored + 1);
    let significand = editor.or(fraction, leading_one);
    let exponent = editor.shift(Lshr, bits, stored);
    let exponent = editor.low_bits(exponent, I32);

    // At this exponent, the significand is the value. At most one of the shifts is not zero.
    let unshifted_exponent = editor.constant(I32, (format.bias() + stored).into());
    let right_shift = editor.op(UsubSat, &[unshifted_exponent, exponent]);
    let left_shift = editor.op(UsubSat, &[exponent, unshifted_exponent]);
    let right_shift = editor.op_constant(Umin, right_shift, format.precision().into());
    let truncated = editor.lshr(significand, right_shift);
    let truncated = editor.zext(truncated, ty);
    let absolute = editor.shl(truncated, left_shift);
    if opcode == Fptoui {
        return absolute;
    }
    let bits = editor.to_int(value);
    let is_negative = editor.icmp_constant(IntPredicate::Slt, bits, 0);
    let negative = editor.neg(absolute);
    editor.select(is_negative, negative, absolute)
}

/// The upper half of the unsigned range is moved down into the signed one, which is exact.
fn to_unsigned_word(editor: &mut Editor, value: Reg) -> Reg {
    let ty = editor.ty(value);
    let half = editor.power_of_two(ty, i64::BITS - 1);
    let is_small = editor.fcmp(FloatPredicate::Olt, value, half);
    let moved = editor.op(Fsub, &[value, half]);
    let small = editor.cast(Fptosi, I64, value);
    let moved = editor.cast(Fptosi, I64, moved);
    let large = editor.op_constant(Xor, moved, i64::MIN);
    editor.select(is_small, small, large)
}

/// `G_FPTOSI_SAT` or `G_FPTOUI_SAT`: converts, and then replaces the result if the value is too
/// large, too small or a NaN.
pub(super) fn to_integer_saturating(editor: &mut Editor, opcode: Opcode, ty: Type) -> Reg {
    let [value] = editor.operands();
    let float = editor.ty(value);
    let format = format_of(float);
    let is_signed = opcode == FptosiSat;
    let bits = ty.element_bits();
    let magnitude_bits = if is_signed { bits - 1 } else { bits };
    let upper_bound = power_of_two(format, magnitude_bits.into());
    let sign_bit = 1 << (format.bits() - 1);
    let lower_bound = if is_signed { upper_bound | sign_bit } else { 0 };
    let result = editor.cast(if is_signed { Fptosi } else { Fptoui }, ty, value);

    let upper_bound = editor.bits(float, upper_bound);
    let largest = editor.ones(ty, 0, magnitude_bits);
    let is_too_large = editor.fcmp(FloatPredicate::Oge, value, upper_bound);
    let result = editor.select(is_too_large, largest, result);

    let lower_bound = editor.bits(float, lower_bound);
    let smallest = editor.ones(ty, magnitude_bits, bits);
    let is_too_small = editor.fcmp(FloatPredicate::Ole, value, lower_bound);
    let result = editor.select(is_too_small, smallest, result);

    let is_nan = editor.fcmp(FloatPredicate::Uno, value, value);
    let zero = editor.constant(ty, 0);
    editor.select(is_nan, zero, result)
}

/// `G_SITOFP` or `G_UITOFP`, by way of a signed conversion of few enough digits.
pub(super) fn to_float(editor: &mut Editor, opcode: Opcode, ty: Type) -> Reg {
    let [value] = editor.operands();
    let from = editor.ty(value);
    // A format to convert to first, and the most digits that are then rounded only once: as many
    // as it holds exactly if it is not the result's, or else as a signed conversion takes.
    let (via, digits) = match ty {
        BF16 => (F32, Float::F32.precision()),
        F80 => (F128, Float::F128.precision()),
        F128 => (F128, i128::BITS - 1),
        _ => (ty, i64::BITS - 1),
    };
    let result = if from.bits() <= digits {
        editor.cast(opcode, via, value)
    } else if opcode == Sitofp {
        let absolute = editor.op(Abs, &[value]);
        let positive = from_leading_digits(editor, absolute, via, digits);
        let is_negative = editor.icmp_constant(IntPredicate::Slt, value, 0);
        let negative = editor.op(Fneg, &[positive]);
        editor.select(is_negative, negative, positive)
    } else if from == I64 && matches!(ty, F32 | F64) {
        from_unsigned_word(editor, value, ty)
    } else {
        from_leading_digits(editor, value, via, digits)
    };
    editor.convert_float(result, ty)
}

/// The upper half of the range is halved, keeping the lost bit for rounding, and doubled again.
fn from_unsigned_word(editor: &mut Editor, value: Reg, ty: Type) -> Reg {
    let half = editor.shift(Lshr, value, 1);
    let lost = editor.op_constant(And, value, 1);
    let half = editor.or(half, lost);
    let small = editor.cast(Sitofp, ty, value);
    let half = editor.cast(Sitofp, ty, half);
    let is_large = editor.icmp_constant(IntPredicate::Slt, value, 0);
    let large = editor.op(Fadd, &[half, half]);
    editor.select(is_large, large, small)
}

/// Converts the leading `digits` bits of an unsigned value, the last of them set if any further one
/// is, and scales the result. Scaling is exact, or overflows to infinity as it should.
fn from_leading_digits(editor: &mut Editor, value: Reg, ty: Type, digits: u32) -> Reg {
    let format = format_of(ty);
    let leading_type = whole_words(Type::int(digits));
    let leading_zeros = editor.op(Ctlz, &[value]);
    let leading_zeros = editor.zext(leading_zeros, I32);
    let trailing_zeros = editor.op(Cttz, &[value]);
    let trailing_zeros = editor.zext(trailing_zeros, I32);

    // The digits to convert, with a sticky bit for those that are dropped.
    let excess = editor.ty(value).bits() - digits;
    let excess = editor.constant(I32, excess.into());
    let dropped = editor.op(UsubSat, &[excess, leading_zeros]);
    let leading = editor.lshr(value, dropped);
    let is_inexact = editor.icmp(IntPredicate::Ult, trailing_zeros, dropped);
    let leading = editor.zext(leading, leading_type);
    let sticky = editor.zext(is_inexact, leading_type);
    let leading = editor.or(leading, sticky);

    // The scale is two to the power `dropped`, or infinity.
    let exponent = editor.op_constant(Add, dropped, format.bias().into());
    let exponent = editor.op_constant(Umin, exponent, (1 << format.exponent_bits()) - 1);
    let exponent = editor.zext(exponent, ty.as_int());
    let scale = editor.shift(Shl, exponent, format.stored_bits());
    let leading = editor.cast(Sitofp, ty, leading);
    let scale = editor.bitcast(scale, ty);
    editor.op(Fmul, &[leading, scale])
}
