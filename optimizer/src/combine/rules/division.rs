//! Division by constants, after Granlund and Montgomery: a product with a scaled reciprocal.

use std::iter::successors;

use legato_mir::Opcode::{self, *};
use legato_mir::{Imm, Inst, IntPredicate, Reg, Type, inverse};

use crate::combine::editor::Editor;
use crate::combine::facts::{mask, sign_extend};

const NEARBY: usize = 6;

/// The least shift from `least` on, with its multiplier, for which `x * multiplier >> shift` is
/// `x / divisor` for every `x` up to `limit`. The divisor is less than 2^63.
fn reciprocal(divisor: u64, limit: u64, least: u32) -> (u128, u32) {
    let candidate = |shift: u32| {
        let multiplier = (1u128 << shift).div_ceil(divisor.into());
        let excess = multiplier * u128::from(divisor) - (1 << shift);
        (excess * u128::from(limit) < 1 << shift).then_some((multiplier, shift))
    };
    (least..128).find_map(candidate).expect("the width plus the divisor's is always enough")
}

/// x / c and x % c -> shifts, masks and multiplications
pub fn divide_unsigned(e: &mut Editor) -> Option<Reg> {
    let ((value, divisor), bits, ty) =
        (e.own_number().filter(|&(_, divisor)| divisor != 0)?, e.bits()?, e.ty);
    let quotient = match divisor.is_power_of_two() {
        true if e.opcode == Urem => return Some(e.op_number(And, value, divisor - 1)),
        true => e.op_number(Lshr, value, divisor.ilog2().into()),
        false if divisor >> (bits - 1) == 1 => {
            let fits = e.icmp_constant(IntPredicate::Uge, value, divisor as i64);
            e.cast(Zext, ty, fits)
        }
        false => unsigned_quotient(e, value, divisor, e.known(value).most(bits), bits),
    };
    Some(finish(e, value, quotient, divisor))
}

fn unsigned_quotient(e: &mut Editor, value: Reg, divisor: u64, limit: u64, bits: u32) -> Reg {
    let (multiplier, shift) = reciprocal(divisor, limit, bits);
    if multiplier >> bits == 0 {
        return scale(e, value, [Zext, Umulh, Lshr], multiplier as i128, shift);
    }
    if let even @ 1.. = divisor.trailing_zeros() {
        let reduced = e.op_number(Lshr, value, even.into());
        return unsigned_quotient(e, reduced, divisor >> even, limit >> even, bits);
    }
    // The multiplier has one bit too many. That bit adds the value, which is halved first to fit.
    let high = scale(e, value, [Zext, Umulh, Lshr], (multiplier - (1 << bits)) as i128, bits);
    let rest = e.sub(value, high);
    let half = e.op_number(Lshr, rest, 1);
    let sum = e.add(half, high);
    e.op_number(Lshr, sum, (shift - bits - 1).into())
}

/// `value * multiplier >> shift`, without overflow. The shift is at least the width.
fn scale(
    e: &mut Editor,
    value: Reg,
    [extend, multiply, lower]: [Opcode; 3],
    multiplier: i128,
    shift: u32,
) -> Reg {
    let (ty, bits) = (e.ty, e.ty.element_bits());
    if !ty.is_vector() && bits <= 32 {
        let wide = e.cast(extend, Type::I64, value);
        let product = e.op_number(Mul, wide, multiplier as u64);
        let shifted = e.op_number(lower, product, shift.into());
        return e.cast(Trunc, ty, shifted);
    }
    let mut high = e.op_number(multiply, value, multiplier as u64);
    // A signed multiplication takes a multiplier with the top bit set for a negative one.
    if multiply == Smulh && multiplier >> (bits - 1) == 1 {
        high = e.add(high, value);
    }
    e.op_number(lower, high, (shift - bits).into())
}

/// The same for signed numbers, whose quotients round toward zero.
pub fn divide_signed(e: &mut Editor) -> Option<Reg> {
    let ((value, divisor), bits) =
        (e.own_number().filter(|&(_, divisor)| divisor != 0)?, e.bits()?);
    let signed = sign_extend(divisor, bits);
    let (magnitude, top) = (signed.unsigned_abs(), u64::from(bits - 1));
    let positive = if magnitude == 1 {
        value
    } else if magnitude.is_power_of_two() {
        let (is_negative, raised) =
            (e.icmp_constant(IntPredicate::Slt, value, 0), e.op_number(Add, value, magnitude - 1));
        let biased = if e.ty.is_vector() || magnitude == 2 {
            let sign = e.op_number(Ashr, value, if magnitude == 2 { 0 } else { top });
            let bias = e.op_number(Lshr, sign, (bits - magnitude.ilog2()).into());
            e.add(value, bias)
        } else {
            e.select(is_negative, raised, value)
        };
        e.op_number(Ashr, biased, magnitude.ilog2().into())
    } else {
        let (multiplier, shift) = reciprocal(magnitude, 1 << top, bits);
        let (floor, is_negative) = (
            scale(e, value, [Sext, Smulh, Ashr], multiplier as i128, shift),
            e.op_number(Lshr, value, top),
        );
        e.add(floor, is_negative)
    };
    Some(if e.opcode == Sdiv && signed < 0 {
        e.neg(positive)
    } else {
        finish(e, value, positive, magnitude)
    })
}

fn finish(e: &mut Editor, value: Reg, quotient: Reg, divisor: u64) -> Reg {
    if matches!(e.opcode, Udiv | Sdiv) {
        return quotient;
    }
    let whole = e.op_number(Mul, quotient, divisor);
    e.sub(value, whole)
}

/// A division of words that fit in 32 bits -> the faster one of 32 bits
pub fn narrow_division(e: &mut Editor) -> Option<Reg> {
    let (operands, opcode): ([Reg; 2], _) = (e.operands(), e.opcode);
    (e.ty == Type::I64 && operands.iter().all(|&value| e.known(value).most(64) <= mask(32))).then(
        || {
            let narrow = operands.map(|value| e.cast(Trunc, Type::I32, value));
            let result = e.op(opcode, &narrow);
            e.cast(Zext, Type::I64, result)
        },
    )
}

/// The few instructions after this one, in which a partner is looked for.
fn following<'a>(e: &'a Editor) -> impl Iterator<Item = Inst> + 'a {
    successors(e.func.next_inst(e.replaced()), |&inst| e.func.next_inst(inst)).take(NEARBY)
}

/// x % c, only compared with zero -> whether x times the inverse of c is out of the multiples' range
pub fn divisibility(e: &mut Editor) -> Option<Reg> {
    let (result, bits, ty) = (e.func.defs(e.replaced())[0], e.bits()?, e.ty);
    let (value, divisor) = e.own_number().filter(|&(_, divisor)| {
        matches!(e.opcode, Urem | Srem) && divisor > 0 && divisor >> (bits - 1) == 0
    })?;
    let user = following(e)
        .find(|&inst| e.func.uses(inst).first() == Some(&result))
        .filter(|_| e.func.use_count(result) == 1)?;
    let is_equality =
        matches!(e.func[user].imm, Imm::IntPredicate(predicate) if predicate.is_equality());
    if !is_equality || e.func.constant(e.func.uses(user)[1]) != Some(0) {
        return None;
    }
    if divisor.is_power_of_two() {
        return Some(e.op_number(And, value, divisor - 1));
    }
    // The products of the multiples lie side by side around zero. The bias lifts the negative ones.
    let (twos, signed_multiples) = (divisor.trailing_zeros(), mask(bits - 1) / divisor);
    let (bias, limit) = if e.opcode == Urem {
        (0, mask(bits) / divisor)
    } else {
        (signed_multiples << twos, 2 * signed_multiples)
    };
    let product = e.op_number(Mul, value, inverse(divisor >> twos));
    let biased = e.op_number(Add, product, bias);
    let rotated = if twos == 0 { biased } else { e.op_number(Rotr, biased, twos.into()) };
    let is_outside = e.icmp_constant(IntPredicate::Ugt, rotated, limit as i64);
    Some(e.cast(Zext, ty, is_outside))
}

/// x % y beside x / y -> x - x / y * y, which shares the division
pub fn remainder_from_quotient(e: &mut Editor) -> Option<Reg> {
    let (operands, division): ([Reg; 2], _) =
        (e.operands(), [(Urem, Udiv), (Srem, Sdiv)].into_iter().find(|pair| pair.0 == e.opcode)?.1);
    let earlier =
        successors(e.func.prev_inst(e.replaced()), |&inst| e.func.prev_inst(inst)).take(NEARBY);
    let has_partner = earlier
        .chain(following(e))
        .any(|inst| e.func[inst].opcode == division && e.func.uses(inst) == operands);
    (has_partner && e.number(operands[1]).is_none()).then(|| {
        let quotient = e.op(division, &operands);
        let whole = e.mul(quotient, operands[1]);
        e.sub(operands[0], whole)
    })
}
