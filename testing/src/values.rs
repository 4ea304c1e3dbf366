//! Random values that lean toward the edges, where rules go wrong.

use fastrand::Rng;
use legato_mir::interpret::{BigInt, Value};
use legato_mir::{Float, Type};

/// Small numbers stay under `small`, so that they make sense as shift amounts and lane indices.
pub fn random(rng: &mut Rng, ty: Type, small: u32) -> Value {
    let element = ty.element();
    let lane = |_| match element.float_format() {
        Some(format) => Value::new(element, float(rng, format)),
        None => Value::new(element, integer(rng, element.bits(), small)),
    };
    Value::join(ty, (0..ty.lanes()).map(lane))
}

fn integer(rng: &mut Rng, bits: u32, small: u32) -> BigInt {
    let bit = |rng: &mut Rng| BigInt::from(1) << rng.u32(..bits);
    let mut noise = BigInt::ZERO;
    for _ in 0..bits.div_ceil(u64::BITS) {
        noise = noise << u64::BITS | BigInt::from(rng.u64(..));
    }
    let value = match rng.u32(..12) {
        0 => BigInt::from(rng.i32(-2..=2)),
        1 => (BigInt::from(1) << (bits - 1)) + rng.i32(-1..=1),
        2 => bit(rng) + rng.i32(-1..=1),
        3 => bit(rng) - bit(rng),
        // Ties, and near ties, in conversions to floats.
        4 => bit(rng) + bit(rng) + rng.i32(0..=1),
        5 | 6 => noise % bit(rng),
        7..=9 => return rng.u32(..small).into(),
        _ => noise,
    };
    if rng.u32(..4) == 0 { -value } else { value }
}

/// The bits of a float, often near a limit of its own format or of another. A NaN is quiet, since a
/// signalling one may or may not stay so.
fn float(rng: &mut Rng, format: Float) -> u128 {
    let largest = (1 << format.exponent_bits()) - 1;
    let digits = format.precision() - 1;
    let other = rng.choice(Float::ALL).unwrap();
    let edge = other.bias() as i32;
    let unbiased = match rng.u32(..10) {
        0 => i32::MIN / 2,
        1 => i32::MAX / 2,
        2 => edge + rng.i32(-1..=1),
        3 => 1 - edge - rng.i32(0..other.precision() as i32 + 2),
        4 => (1 << rng.u32(3..9)) + rng.i32(-2..=0),
        5 => rng.i32(0..200),
        6 => rng.i32(-edge..edge),
        _ => rng.i32(-3..12),
    };
    let exponent = (unbiased + format.bias() as i32).clamp(0, largest) as u128;
    let mut fraction = match rng.u32(..6) {
        0 | 1 => 0,
        2 => u128::MAX << rng.u32(..digits),
        3 => rng.u128(..) << rng.u32(..digits) | u128::from(rng.bool()),
        4 => rng.u128(..) << digits.saturating_sub(other.precision()),
        _ => rng.u128(..),
    };
    fraction &= (1 << digits) - 1;
    if exponent == largest as u128 && fraction != 0 {
        fraction |= 1 << (digits - 1);
    }
    let leading_one = u128::from(format == Float::F80 && exponent != 0) << digits;
    u128::from(rng.bool()) << (format.bits() - 1)
        | exponent << format.stored_bits()
        | leading_one
        | fraction
}

pub fn is_nan(value: &Value) -> bool {
    let Some(format) = value.ty().float_format() else { return false };
    let largest_exponent = (1 << format.exponent_bits()) - 1;
    let bits = value.to_u128();
    let exponent = (bits >> format.stored_bits()) & largest_exponent;
    let fraction = bits & ((1 << (format.precision() - 1)) - 1);
    exponent == largest_exponent && fraction != 0
}
