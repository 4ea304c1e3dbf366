//! Conversions between floats and integers that no instruction or library does. Each rounds once.

use legato_mir::Opcode::{self, *};
use legato_mir::{FloatPredicate, IntPredicate, Reg, Type};

use super::formats::{format_of, low_field, magnitude, power_of_two};
use crate::Editor;
use crate::types::{BF16, F32, F64, F80, F128, I32, I64, whole_words};

pub(super) fn to_integer(editor: &mut Editor, opcode: Opcode, ty: Type) -> Reg {
    let [value] = editor.operands();
    if ty == I64 {
        return to_unsigned_word(editor, value);
    }
    let format = format_of(editor.ty(value));
    let (bits, stored) = (magnitude(editor, value), format.stored_bits());
    let bits_type = editor.ty(bits);
    let fraction = low_field(editor, bits, stored);
    let leading_one = editor.ones(bits_type, stored, stored + 1);
    let (significand, exponent) =
        (editor.or(fraction, leading_one), editor.shift(Lshr, bits, stored));
    // At this exponent, the significand is the value.
    let (exponent, whole) =
        (editor.low_bits(exponent, I32), editor.constant(I32, (format.bias() + stored).into()));
    let (down, up) =
        (editor.op(UsubSat, &[whole, exponent]), editor.op(UsubSat, &[exponent, whole]));
    let down = editor.op_constant(Umin, down, format.precision().into());
    let truncated = editor.lshr(significand, down);
    let truncated = editor.zext(truncated, ty);
    let absolute = editor.shl(truncated, up);
    if opcode == Fptoui {
        return absolute;
    }
    let bits = editor.to_int(value);
    let (is_negative, negative) =
        (editor.icmp_constant(IntPredicate::Slt, bits, 0), editor.neg(absolute));
    editor.select(is_negative, negative, absolute)
}

/// The upper half of the unsigned range is moved down into the signed one, which is exact.
fn to_unsigned_word(editor: &mut Editor, value: Reg) -> Reg {
    let ty = editor.ty(value);
    let half = editor.bits(ty, power_of_two(format_of(ty), 63));
    let (is_small, moved) =
        (editor.fcmp(FloatPredicate::Olt, value, half), editor.op(Fsub, &[value, half]));
    let [small, moved] = [value, moved].map(|value| editor.cast(Fptosi, I64, value));
    let large = editor.op_constant(Xor, moved, i64::MIN);
    editor.select(is_small, small, large)
}

pub(super) fn saturate(editor: &mut Editor, opcode: Opcode, ty: Type) -> Reg {
    let [value] = editor.operands();
    let (float, bits, is_signed) = (editor.ty(value), ty.element_bits(), opcode == FptosiSat);
    let (format, digits) = (format_of(float), bits - u32::from(is_signed));
    let limit = power_of_two(format, digits.into());
    let lower_limit = if is_signed { limit | 1 << (format.bits() - 1) } else { 0 };
    let mut result = editor.cast(if is_signed { Fptosi } else { Fptoui }, ty, value);
    for (predicate, limit, (start, end)) in [
        (FloatPredicate::Oge, limit, (0, digits)),
        (FloatPredicate::Ole, lower_limit, (digits, bits)),
    ] {
        let (limit, extreme) = (editor.bits(float, limit), editor.ones(ty, start, end));
        let is_beyond = editor.fcmp(predicate, value, limit);
        result = editor.select(is_beyond, extreme, result);
    }
    let (is_nan, zero) = (editor.fcmp(FloatPredicate::Uno, value, value), editor.constant(ty, 0));
    editor.select(is_nan, zero, result)
}

pub(super) fn to_float(editor: &mut Editor, opcode: Opcode, ty: Type) -> Reg {
    let [value] = editor.operands();
    // A format to convert to first, and the most digits that it then rounds at most once.
    let (via, digits) = match ty {
        BF16 => (F32, 24),
        F80 => (F128, 113),
        F128 => (F128, 127),
        _ => (ty, 63),
    };
    let result = match (opcode, editor.ty(value)) {
        (_, from) if from.bits() <= digits => editor.cast(opcode, via, value),
        (Uitofp, I64) if matches!(ty, F32 | F64) => from_unsigned_word(editor, value, ty),
        (Uitofp, _) => from_leading_digits(editor, value, via, digits),
        _ => {
            let absolute = editor.op(Abs, &[value]);
            let positive = from_leading_digits(editor, absolute, via, digits);
            let (is_negative, negative) =
                (editor.icmp_constant(IntPredicate::Slt, value, 0), editor.op(Fneg, &[positive]));
            editor.select(is_negative, negative, positive)
        }
    };
    editor.convert_float(result, ty)
}

/// The upper half of the range is halved, keeping the lost bit for rounding, and doubled again.
fn from_unsigned_word(editor: &mut Editor, value: Reg, ty: Type) -> Reg {
    let (half, lost) = (editor.shift(Lshr, value, 1), editor.op_constant(And, value, 1));
    let half = editor.or(half, lost);
    let [small, half] = [value, half].map(|value| editor.cast(Sitofp, ty, value));
    let (is_large, large) =
        (editor.icmp_constant(IntPredicate::Slt, value, 0), editor.op(Fadd, &[half, half]));
    editor.select(is_large, large, small)
}

/// Converts the leading `digits` bits of an unsigned value, the last of them set if any further one
/// is, and scales the result. Scaling is exact, or overflows to infinity as it should.
fn from_leading_digits(editor: &mut Editor, value: Reg, ty: Type, digits: u32) -> Reg {
    let (format, leading_type) = (format_of(ty), whole_words(Type::int(digits)));
    let [leading_zeros, trailing_zeros] = [Ctlz, Cttz].map(|count| {
        let count = editor.op(count, &[value]);
        editor.zext(count, I32)
    });
    let excess = editor.ty(value).bits() - digits;
    let excess = editor.constant(I32, excess.into());
    let dropped = editor.op(UsubSat, &[excess, leading_zeros]);
    let (leading, is_inexact) =
        (editor.lshr(value, dropped), editor.icmp(IntPredicate::Ult, trailing_zeros, dropped));
    let [leading, sticky] = [leading, is_inexact].map(|value| editor.zext(value, leading_type));
    let leading = editor.or(leading, sticky);
    let exponent = editor.op_constant(Add, dropped, format.bias().into());
    let exponent = editor.op_constant(Umin, exponent, (1 << format.exponent_bits()) - 1);
    let exponent = editor.zext(exponent, ty.as_int());
    let scale = editor.shift(Shl, exponent, format.stored_bits());
    let (leading, scale) = (editor.cast(Sitofp, ty, leading), editor.bitcast(scale, ty));
    editor.op(Fmul, &[leading, scale])
}
