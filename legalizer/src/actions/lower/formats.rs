//! Converts between float formats with integer operations, without branches or library calls.

use legato_mir::Opcode::*;
use legato_mir::{Float, IntPredicate, Reg, Type};

use crate::Editor;
use crate::types::{BF16, F16, F32, F80, F128, I32};

/// The format of a float type, or of its lanes.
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

/// The bits of positive infinity.
pub(super) fn infinity(format: Float) -> u128 {
    power_of_two(format, i32::MAX.into())
}

/// The bits of a float without its sign.
pub(super) fn magnitude(editor: &mut Editor, value: Reg) -> Reg {
    let bits = editor.to_int(value);
    low_field(editor, bits, editor.ty(bits).element_bits() - 1)
}

/// The low `width` bits of `bits`, with zeros above them.
pub(super) fn low_field(editor: &mut Editor, bits: Reg, width: u32) -> Reg {
    let bits_type = editor.ty(bits);
    let mask = editor.ones(bits_type, 0, width);
    editor.and(bits, mask)
}

/// The float of type `ty` with the bits of `magnitude` and the sign of the float `sign_source`.
fn with_sign(editor: &mut Editor, magnitude: Reg, sign_source: Reg, ty: Type) -> Reg {
    let source_bits = editor.to_int(sign_source);
    let sign_position = editor.ty(sign_source).element_bits() - 1;
    let sign = editor.shift(Lshr, source_bits, sign_position);
    let sign = editor.low_bits(sign, ty.as_int());
    let magnitude = editor.low_bits(magnitude, ty.as_int());
    let sign = editor.shift(Shl, sign, ty.element_bits() - 1);
    let bits = editor.or(magnitude, sign);
    editor.bitcast(bits, ty)
}

/// `G_FPEXT` to `ty`.
pub(super) fn extend(editor: &mut Editor, ty: Type) -> Reg {
    let [value] = editor.operands();
    match (editor.ty(value).element(), ty.element()) {
        (F16, F32) => from_f16(editor, value, ty),
        (BF16, F32) => {
            // A bf16 is the high half of an f32.
            let bits = editor.to_int(value);
            let bits = editor.low_bits(bits, ty.as_int());
            let bits = editor.shift(Shl, bits, F32.bits() - BF16.bits());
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

/// Extends f16 to f32, which has the same fields, only wider.
fn from_f16(editor: &mut Editor, value: Reg, ty: Type) -> Reg {
    let half = Float::F16;
    let single = Float::F32;
    let bits = editor.to_int(value);
    let bits = editor.low_bits(bits, ty.with_element(I32));
    let bits = low_field(editor, bits, half.bits() - 1);
    let rebias = i64::from(single.bias() - half.bias()) << single.stored_bits();
    let moved = editor.shift(Shl, bits, single.stored_bits() - half.stored_bits());
    let normal = editor.op_constant(Add, moved, rebias);
    let not_finite = editor.op_constant(Or, moved, infinity(single) as i64);
    // A subnormal number counts units of the smallest one.
    let unit = power_of_two(single, 1 - i64::from(half.bias() + half.stored_bits()));
    let units = editor.cast(Sitofp, ty, bits);
    let unit = editor.bits(ty, unit);
    let subnormal = editor.op(Fmul, &[units, unit]);
    let subnormal = editor.to_int(subnormal);
    let is_finite = editor.icmp_constant(IntPredicate::Slt, bits, infinity(half) as i64);
    let is_subnormal = editor.icmp_constant(IntPredicate::Slt, bits, 1 << half.stored_bits());
    let large = editor.select(is_finite, normal, not_finite);
    let magnitude = editor.select(is_subnormal, subnormal, large);
    with_sign(editor, magnitude, value, ty)
}

/// Extends f80 to f128, which has the same sign and exponent, and does not store the leading one.
fn from_f80(editor: &mut Editor, value: Reg) -> Reg {
    let from = Float::F80;
    let to = Float::F128;
    let bits = editor.to_int(value);
    let bits = editor.low_bits(bits, F128.as_int());
    let fraction = low_field(editor, bits, from.precision() - 1);
    let fraction = editor.shift(Shl, fraction, to.precision() - from.precision());
    let top = editor.shift(Lshr, bits, from.stored_bits());
    let top = editor.shift(Shl, top, to.stored_bits());
    let bits = editor.or(top, fraction);
    editor.bitcast(bits, F128)
}

/// `G_FPTRUNC` to `ty`, which rounds to nearest, with ties to even.
pub(super) fn truncate(editor: &mut Editor, ty: Type) -> Reg {
    let [value] = editor.operands();
    if editor.ty(value).element() == F80 {
        return through(editor, value, F128, ty);
    }
    let from = format_of(editor.ty(value));
    let to = format_of(ty);
    let bits = magnitude(editor, value);
    let fraction_bits = to.precision() - 1;
    let int = editor.ty(bits);
    let rounded = round(editor, bits, from, to);
    let infinite_bits = ((1 << to.exponent_bits()) - 1) << fraction_bits;
    let quiet_bit = 1 << (fraction_bits - 1);
    let infinite = editor.bits(int, infinite_bits);
    let nan = editor.bits(int, infinite_bits | quiet_bit);
    let rounded = editor.op(Smin, &[rounded, infinite]);
    let source_infinity = editor.bits(int, infinity(from));
    let is_nan = editor.icmp(IntPredicate::Sgt, bits, source_infinity);
    let mut magnitude = editor.select(is_nan, nan, rounded);
    if to == Float::F80 {
        // f80 stores its leading one, which is set unless the exponent is zero.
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
    let new_exponent = editor.op(UsubSat, &[exponent, rebias]);
    // A subnormal result drops as many more bits as its exponent is too small.
    let underflow = editor.op(UsubSat, &[rebias, exponent]);
    let dropped = editor.op_constant(Add, underflow, (from.precision() - to.precision()).into());
    let dropped = editor.op_constant(Smin, dropped, (from.precision() + 1).into());
    // Ties go to even: add just under half a unit, and one more if what is kept is odd.
    let unit = editor.shl(one, dropped);
    let kept = editor.lshr(significand, dropped);
    let half = editor.shift(Lshr, unit, 1);
    let odd = editor.and(kept, one);
    let under_half = editor.sub(half, one);
    let biased = editor.add(significand, odd);
    let biased = editor.add(biased, under_half);
    let rounded = editor.lshr(biased, dropped);
    let field = editor.shift(Shl, new_exponent, to.precision() - 1);
    editor.add(field, rounded)
}
