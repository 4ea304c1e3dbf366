//! Converts between float formats with integer operations, without branches or library calls.

use legato_mir::Opcode::*;
use legato_mir::{Float, IntPredicate, Reg, Type};

use crate::Editor;
use crate::types::{BF16, F16, F32, F80, F128, I32};

pub(super) fn format_of(ty: Type) -> Float {
    ty.float_format().expect("the type is a float")
}

/// The bits of two to the power `exponent`, which is infinity if it is too large.
pub(super) fn power_of_two(format: Float, exponent: i64) -> u128 {
    let field = (exponent + i64::from(format.bias())).min((1 << format.exponent_bits()) - 1);
    let leading_one = u128::from(format == Float::F80) << (format.precision() - 1);
    (field as u128) << format.stored_bits() | leading_one
}

impl Editor<'_> {
    /// Two to the power `exponent`, in every lane of a float type.
    pub fn power_of_two(&mut self, ty: Type, exponent: u32) -> Reg {
        self.bits(ty, power_of_two(format_of(ty), exponent.into()))
    }
}

pub(super) fn infinity(format: Float) -> u128 {
    power_of_two(format, i32::MAX.into())
}

/// The bits of a float without its sign.
pub(super) fn magnitude(editor: &mut Editor, value: Reg) -> Reg {
    let bits = editor.to_int(value);
    low_field(editor, bits, editor.ty(bits).element_bits() - 1)
}

pub(super) fn low_field(editor: &mut Editor, bits: Reg, width: u32) -> Reg {
    let bits_type = editor.ty(bits);
    let mask = editor.ones(bits_type, 0, width);
    editor.and(bits, mask)
}

/// The float of type `ty` with the bits of `magnitude` and the sign of the float `signed`.
fn with_sign(editor: &mut Editor, magnitude: Reg, signed: Reg, ty: Type) -> Reg {
    let (bits, top) = (editor.to_int(signed), editor.ty(signed).element_bits() - 1);
    let sign = editor.shift(Lshr, bits, top);
    let [sign, magnitude] = [sign, magnitude].map(|value| editor.low_bits(value, ty.as_int()));
    let sign = editor.shift(Shl, sign, ty.element_bits() - 1);
    let bits = editor.or(magnitude, sign);
    editor.bitcast(bits, ty)
}

pub(super) fn extend(editor: &mut Editor, ty: Type) -> Reg {
    let [value] = editor.operands();
    match (editor.ty(value).element(), ty.element()) {
        (F16, F32) => from_f16(editor, value, ty),
        (BF16, F32) => {
            let bits = editor.to_int(value);
            let bits = editor.low_bits(bits, ty.as_int());
            let bits = editor.shift(Shl, bits, 16);
            editor.bitcast(bits, ty)
        }
        (F80, _) => from_f80(editor, value),
        (F16 | BF16, _) => through(editor, value, F32, ty),
        _ => through(editor, value, F128, ty),
    }
}

/// Converts by way of a format that holds `value` exactly.
fn through(editor: &mut Editor, value: Reg, exact: Type, ty: Type) -> Reg {
    let exact = editor.convert_float(value, ty.with_element(exact));
    editor.convert_float(exact, ty)
}

fn from_f16(editor: &mut Editor, value: Reg, ty: Type) -> Reg {
    let (half, single) = (Float::F16, Float::F32);
    let bits = editor.to_int(value);
    let bits = editor.low_bits(bits, ty.with_element(I32));
    let bits = low_field(editor, bits, half.bits() - 1);
    let rebias = i64::from(single.bias() - half.bias()) << single.stored_bits();
    let moved = editor.shift(Shl, bits, single.stored_bits() - half.stored_bits());
    let normal = editor.op_constant(Add, moved, rebias);
    let not_finite = editor.op_constant(Or, moved, infinity(single) as i64);
    // A subnormal number counts units of the smallest one.
    let unit = power_of_two(single, 1 - i64::from(half.bias() + half.stored_bits()));
    let (units, unit) = (editor.cast(Sitofp, ty, bits), editor.bits(ty, unit));
    let subnormal = editor.op(Fmul, &[units, unit]);
    let subnormal = editor.to_int(subnormal);
    let is_finite = editor.icmp_constant(IntPredicate::Slt, bits, infinity(half) as i64);
    let is_subnormal = editor.icmp_constant(IntPredicate::Slt, bits, 1 << half.stored_bits());
    let large = editor.select(is_finite, normal, not_finite);
    let magnitude = editor.select(is_subnormal, subnormal, large);
    with_sign(editor, magnitude, value, ty)
}

/// f128 has the same sign and exponent, and does not store the leading one.
fn from_f80(editor: &mut Editor, value: Reg) -> Reg {
    let (from, to) = (Float::F80, Float::F128);
    let bits = editor.to_int(value);
    let bits = editor.low_bits(bits, F128.as_int());
    let fraction = low_field(editor, bits, from.precision() - 1);
    let fraction = editor.shift(Shl, fraction, to.precision() - from.precision());
    let top = editor.shift(Lshr, bits, from.stored_bits());
    let top = editor.shift(Shl, top, to.stored_bits());
    let bits = editor.or(top, fraction);
    editor.bitcast(bits, F128)
}

pub(super) fn truncate(editor: &mut Editor, ty: Type) -> Reg {
    let [value] = editor.operands();
    if editor.ty(value).element() == F80 {
        return through(editor, value, F128, ty);
    }
    let (from, to) = (format_of(editor.ty(value)), format_of(ty));
    let (bits, fraction_bits) = (magnitude(editor, value), to.precision() - 1);
    let int = editor.ty(bits);
    let rounded = round(editor, bits, from, to);
    let largest = ((1 << to.exponent_bits()) - 1) << fraction_bits;
    let [infinite, nan] =
        [largest, largest | 1 << (fraction_bits - 1)].map(|bits| editor.bits(int, bits));
    let (rounded, was_infinite) =
        (editor.op(Smin, &[rounded, infinite]), editor.bits(int, infinity(from)));
    let is_nan = editor.icmp(IntPredicate::Sgt, bits, was_infinite);
    let mut magnitude = editor.select(is_nan, nan, rounded);
    if to == Float::F80 {
        let exponent = editor.shift(Lshr, magnitude, fraction_bits);
        let leading_one = editor.op_constant(Umin, exponent, 1);
        let raised = editor.add(exponent, leading_one);
        // Adding the field to itself moves it up a place, past the leading one.
        let raised = editor.shift(Shl, raised, fraction_bits);
        magnitude = editor.add(magnitude, raised);
    }
    with_sign(editor, magnitude, value, ty)
}

/// The exponent field and the fraction, in format `to`, that are nearest to the magnitude `bits`.
/// The exponent may overflow its field.
fn round(editor: &mut Editor, bits: Reg, from: Float, to: Float) -> Reg {
    let ty = editor.ty(bits);
    let one = editor.constant(ty, 1);
    // With the exponent less one, the leading one of the significand makes up the difference.
    let exponent = editor.shift(Lshr, bits, from.stored_bits());
    let exponent = editor.op(UsubSat, &[exponent, one]);
    let field = editor.shift(Shl, exponent, from.stored_bits());
    let significand = editor.sub(bits, field);
    let rebias = editor.constant(ty, (from.bias() - to.bias()).into());
    let (exponent, underflow) =
        (editor.op(UsubSat, &[exponent, rebias]), editor.op(UsubSat, &[rebias, exponent]));
    let dropped = editor.op_constant(Add, underflow, (from.precision() - to.precision()).into());
    let dropped = editor.op_constant(Smin, dropped, (from.precision() + 1).into());
    // Just under half a unit, and the rest of it if what is kept is odd.
    let (unit, kept) = (editor.shl(one, dropped), editor.lshr(significand, dropped));
    let (half, odd) = (editor.shift(Lshr, unit, 1), editor.and(kept, one));
    let (under_half, biased) = (editor.sub(half, one), editor.add(significand, odd));
    let biased = editor.add(biased, under_half);
    let (rounded, field) =
        (editor.lshr(biased, dropped), editor.shift(Shl, exponent, to.precision() - 1));
    editor.add(field, rounded)
}
