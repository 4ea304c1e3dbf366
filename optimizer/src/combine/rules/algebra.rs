//! Constants and identities.

use legato_mir::Opcode::*;
use legato_mir::{Float, Reg};

use crate::combine::editor::Editor;

/// Every bit of the result is known, as it is when all operands are constants.
#[inline]
pub fn known_result(e: &mut Editor) -> Option<Reg> {
    let number = e.number(e.func.defs(e.replaced())[0])?;
    Some(e.result(number))
}

/// c + x -> x + c, so that other rules look in one place.
#[inline]
pub fn constant_to_the_right(e: &mut Editor) -> Option<Reg> {
    let ([left, right], opcode) = (e.operands(), e.opcode);
    (e.number(left).is_some() && e.number(right).is_none()).then(|| e.op(opcode, &[right, left]))
}

/// x + 0, x << 0, x * 1 and their kin -> x
#[inline]
pub fn identity(e: &mut Editor) -> Option<Reg> {
    let [left, right] = e.operands();
    (e.number(right)? == u64::from(e.opcode == Mul)).then_some(left)
}

/// x & x -> x, and x - x -> 0
#[inline]
pub fn same_operands(e: &mut Editor) -> Option<Reg> {
    let [left, right] = e.operands();
    (left == right).then(|| if matches!(e.opcode, And | Or) { left } else { e.result(0) })
}

/// (x + a) + b -> x + (a + b), and likewise for other associative operations.
#[inline]
pub fn join_constants(e: &mut Editor) -> Option<Reg> {
    let ([inner, second], opcode) = (e.operands(), e.opcode);
    let ([value, first], _) = (e.only_parts(inner, opcode)?, e.number(second)?);
    e.number(first)?;
    let joined = e.op(if opcode == PtrAdd { Add } else { opcode }, &[first, second]);
    Some(e.op(opcode, &[value, joined]))
}

/// x + (0 - y) -> x - y, and x - (0 - y) -> x + y
pub fn add_negation(e: &mut Editor) -> Option<Reg> {
    let [left, right] = e.operands();
    let [zero, negated] = e.only_parts(right, Sub)?;
    let opposite = if e.opcode == Add { Sub } else { Add };
    (e.number(zero)? == 0).then(|| e.op(opposite, &[left, negated]))
}

/// x * 2^n -> x << n
pub fn multiply_by_shifting(e: &mut Editor) -> Option<Reg> {
    let (value, factor) = e.own_number().filter(|(_, factor)| factor.is_power_of_two())?;
    Some(e.op_number(Shl, value, factor.ilog2().into()))
}

/// A cast that undoes another, of the same size -> the original
pub fn round_trip(e: &mut Editor) -> Option<Reg> {
    let [cast] = e.operands();
    let inverse = match e.opcode {
        PtrToInt => IntToPtr,
        IntToPtr => PtrToInt,
        _ => Bitcast,
    };
    let [original] = e.parts(cast, inverse)?;
    (e.func.ty(original) == e.ty && e.func.ty(cast).bits() == e.ty.bits()).then_some(original)
}

/// A freeze, or a phi of one value and perhaps of itself -> that value
pub fn single_value(e: &mut Editor) -> Option<Reg> {
    let result = e.func.defs(e.replaced())[0];
    let mut values = e.func.uses(e.replaced()).iter().copied().filter(|&value| value != result);
    let first = values.next()?;
    values.all(|value| value == first).then_some(first)
}

/// The bits of a scalar float constant of at most a word.
fn float_bits(e: &Editor, value: Reg) -> Option<(u64, Float)> {
    let format = e.func.ty(value).float_format().filter(|format| format.bits() <= 64)?;
    Some((
        e.func.constant_word(e.func.def_if(value, Fconstant)?, 0)
            & crate::combine::facts::mask(format.bits()),
        format,
    ))
}

/// -c -> a constant
pub fn negate_constant(e: &mut Editor) -> Option<Reg> {
    let (bits, format) = float_bits(e, e.operands::<1>()[0])?;
    Some(e.result(bits ^ 1 << (format.bits() - 1)))
}

/// A constant integer that `f64` holds exactly -> the float nearest to it
pub fn convert_constant(e: &mut Editor) -> Option<Reg> {
    let ([source], ty) = (e.operands(), e.ty);
    let number =
        if e.opcode == Sitofp { e.signed(source)? } else { e.number(source)?.try_into().ok()? };
    let bits = ty
        .float_format()
        .filter(|_| number.unsigned_abs() >> Float::F64.precision() == 0)?
        .nearest(number as f64);
    Some(e.wide_constant(ty, |_, word| (bits >> (64 * word)) as u64))
}

/// x / 2^n -> x * 2^-n, where both are normal numbers
pub fn multiply_by_reciprocal(e: &mut Editor) -> Option<Reg> {
    let [value, divisor] = e.operands();
    let (bits, format) = float_bits(e, divisor)?;
    let (exponent, limit) = (bits >> format.stored_bits(), 2 * u64::from(format.bias()));
    (exponent << format.stored_bits() == bits && (1..limit).contains(&exponent)).then(|| {
        let reciprocal = e.result((limit - exponent) << format.stored_bits());
        e.op(Fmul, &[value, reciprocal])
    })
}

/// x * 2.0 -> x + x
pub fn double_by_adding(e: &mut Editor) -> Option<Reg> {
    let [value, factor] = e.operands();
    let (bits, format) = float_bits(e, factor)?;
    (u128::from(bits) == format.nearest(2.0)).then(|| e.op(Fadd, &[value, value]))
}

/// v * (2^n + 1) -> (v << n) + v, and likewise one less, since wide lanes multiply slowly
pub fn multiply_lanes_by_adding(e: &mut Editor) -> Option<Reg> {
    let (value, factor) =
        e.own_number().filter(|_| e.ty.is_vector() && e.ty.element_bits() >= 32)?;
    let near = [(Add, factor.wrapping_sub(1)), (Sub, factor.wrapping_add(1))];
    let (opcode, power) = near
        .into_iter()
        .find(|(_, power)| power.is_power_of_two() && power.ilog2() < e.ty.element_bits())?;
    let shifted = e.op_number(Shl, value, power.ilog2().into());
    Some(e.op(opcode, &[shifted, value]))
}
