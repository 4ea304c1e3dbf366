//! Operations on scalar floats, in software and rounded once.
//!
//! A NaN that an operation produces is always the same quiet one, whatever went in.

use std::cmp::Ordering;

use num_bigint::{BigInt, BigUint, Sign};
use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Category, Float as SoftFloat, FloatConvert, Round};

use super::value::{Noise, Value, power_of_two};
use crate::Opcode::{self, *};
use crate::float::with_soft_float;
use crate::{Float, Imm, Type};

fn format_of(ty: Type) -> Float {
    ty.float_format().expect("the opcode's form asks for a float")
}

fn encode<F: SoftFloat>(ty: Type, value: F) -> Value {
    Value::new(ty, if value.is_nan() { F::NAN } else { value }.to_bits())
}

/// The same number in the format that can hold those of all others.
pub(super) fn widen(value: &Value) -> Quad {
    with_soft_float!(format_of(value.ty()), Soft => {
        Soft::from_bits(value.to_u128()).convert(&mut false).value
    })
}

pub(super) fn convert(value: &Value, ty: Type) -> Value {
    with_soft_float!(format_of(ty), Soft => {
        encode::<Soft>(ty, widen(value).convert(&mut false).value)
    })
}

pub(super) fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    widen(left).partial_cmp(&widen(right))
}

/// The magnitude of a finite number, as an integer and the power of two to multiply it by.
pub(super) fn decompose(value: Quad) -> (BigUint, i32) {
    let exponent = if value.is_zero() { 0 } else { value.ilogb() + 1 - Quad::PRECISION as i32 };
    (value.abs().scalbn(-exponent).to_u128(128).value.into(), exponent)
}

/// Rounds `integer` times two to the `exponent`, which must not be subnormal.
fn compose<F: SoftFloat>(integer: &BigUint, exponent: i32) -> F {
    // Two more bits than the format has decide the rounding, if the last stands for all below it.
    let dropped = integer.bits().saturating_sub(F::PRECISION as u64 + 2);
    let is_inexact = integer.trailing_zeros().is_some_and(|zeros| zeros < dropped);
    let kept = Value::new(Type::I128, integer >> dropped).to_u128() | u128::from(is_inexact);
    F::from_u128(kept).value.scalbn(exponent + dropped as i32)
}

/// The operation's result, which is a `ty`.
pub(super) fn evaluate(
    opcode: Opcode,
    imm: Imm,
    ty: Type,
    args: &[Value],
    noise: &mut Noise,
) -> Value {
    let first = &args[0];
    let sign_bit = first.ty().bits() - 1;
    let with_sign = |negative: bool| first.insert(&Value::new(Type::I1, negative), sign_bit);
    match opcode {
        Fneg => with_sign(!first.bit(sign_bit)),
        Fabs => with_sign(false),
        Fcopysign => with_sign(args[1].bit(sign_bit)),
        Fcmp => Value::new(ty, -i8::from(imm.float_predicate().holds(compare(first, &args[1])))),
        IsFpclass => with_soft_float!(format_of(first.ty()), Soft => {
            Value::new(ty, imm.int() >> class(Soft::from_bits(first.to_u128())))
        }),
        Fpext | Fptrunc => convert(first, ty),
        Fptosi | Fptoui => {
            let integer =
                truncate(widen(first), ty).filter(|exact| fits(exact, ty, opcode == Fptosi));
            integer.map_or_else(|| noise.value(ty), |integer| Value::new(ty, integer))
        }
        FptosiSat | FptouiSat => {
            let integer = truncate(widen(first), ty).unwrap_or_default();
            Value::new(ty, saturate(integer, ty, opcode == FptosiSat))
        }
        Sitofp | Uitofp => with_soft_float!(format_of(ty), Soft => {
            let integer = first.number(opcode == Sitofp);
            let magnitude: Soft = compose(integer.magnitude(), 0);
            encode(ty, if integer.sign() == Sign::Minus { -magnitude } else { magnitude })
        }),
        _ => with_soft_float!(format_of(ty), Soft => {
            encode(ty, arithmetic::<Soft>(opcode, args, noise))
        }),
    }
}

fn arithmetic<F: SoftFloat>(opcode: Opcode, args: &[Value], noise: &mut Noise) -> F {
    let arg = |index: usize| F::from_bits(args[index].to_u128());
    let a = arg(0);
    match opcode {
        Fadd => (a + arg(1)).value,
        Fsub => (a - arg(1)).value,
        Fmul => (a * arg(1)).value,
        Fdiv => (a / arg(1)).value,
        Frem => a.c_fmod(arg(1)).value,
        Fma => a.mul_add(arg(1), arg(2)).value,
        Fsqrt if a.is_negative() && !a.is_zero() => F::NAN,
        Fsqrt if a.is_finite_non_zero() => square_root(widen(&args[0])),
        Fsqrt => a,
        Ffloor => a.round_to_integral(Round::TowardNegative).value,
        Fceil => a.round_to_integral(Round::TowardPositive).value,
        Ftrunc => a.round_to_integral(Round::TowardZero).value,
        Fround => a.round_to_integral(Round::NearestTiesToAway).value,
        FroundEven | Frint | Fnearbyint => a.round_to_integral(Round::NearestTiesToEven).value,
        Fminimum => a.minimum(arg(1)),
        Fmaximum => a.maximum(arg(1)),
        Fminnum => prefer_number(a, arg(1), Ordering::Less, noise),
        Fmaxnum => prefer_number(a, arg(1), Ordering::Greater, noise),
        _ => unreachable!("{} is no operation on floats", opcode.name()),
    }
}

fn square_root<F: SoftFloat>(value: Quad) -> F {
    // The scale makes the exponent even, and the root longer than any format's precision.
    let (integer, exponent) = decompose(value);
    let scale = 128 + exponent.rem_euclid(2);
    let square = integer << scale;
    let root = square.sqrt();
    let is_inexact = &root * &root != square;
    compose(&(root | BigUint::from(is_inexact)), (exponent - scale) / 2)
}

/// `a` if it compares to `b` as `wanted`. Where the choice is open, it is arbitrary.
fn prefer_number<F: SoftFloat>(a: F, b: F, wanted: Ordering, noise: &mut Noise) -> F {
    let takes_first = match a.partial_cmp(&b) {
        Some(Ordering::Equal) => noise.flip(),
        Some(order) => order == wanted,
        None if a.is_signaling() || b.is_signaling() => noise.flip(),
        None => b.is_nan(),
    };
    if takes_first { a } else { b }
}

/// Rounds toward zero. An infinity gives a number that `ty` cannot hold, and NaN gives none.
fn truncate(value: Quad, ty: Type) -> Option<BigInt> {
    let magnitude = match value.category() {
        Category::NaN => return None,
        Category::Infinity => power_of_two(ty.bits()),
        _ => match decompose(value) {
            (integer, exponent @ 0..) => (integer << exponent).into(),
            (integer, exponent) => (integer >> -exponent).into(),
        },
    };
    Some(if value.is_negative() { -magnitude } else { magnitude })
}

/// The number closest to `exact` that `ty` can hold.
fn saturate(exact: BigInt, ty: Type, is_signed: bool) -> BigInt {
    let limit = power_of_two(ty.bits() - u32::from(is_signed));
    exact.clamp(if is_signed { -&limit } else { BigInt::ZERO }, limit - 1)
}

fn fits(exact: &BigInt, ty: Type, is_signed: bool) -> bool {
    Value::new(ty, exact.clone()).number(is_signed) == *exact
}

/// The bit of `G_IS_FPCLASS`'s mask that stands for `value`.
fn class(value: impl SoftFloat) -> u32 {
    let distance_from_zero = match value.category() {
        Category::NaN => return u32::from(!value.is_signaling()),
        Category::Zero => 0,
        Category::Normal if value.is_denormal() => 1,
        Category::Normal => 2,
        Category::Infinity => 3,
    };
    if value.is_negative() { 5 - distance_from_zero } else { 6 + distance_from_zero }
}
