//! Division by constants, after Granlund and Montgomery: a product with a scaled reciprocal.

use std::iter::successors;

use legato_mir::Opcode::*;
use legato_mir::{Imm, Inst, IntPredicate, Reg, Type, inverse};

use crate::combine::known_bits::sign_extend;
use crate::combine::{Rewrite, low_mask};

/// How many instructions away a partner is looked for.
const NEARBY: usize = 6;

/// `x * multiplier >> shift` stands for `x / divisor`.
#[derive(Clone, Copy)]
struct Reciprocal {
    multiplier: u128,
    shift: u32,
}

impl Reciprocal {
    /// The one with the least shift, from `bits` on, that is exact for every `x` up to `limit`. The
    /// divisor is less than 2^63.
    fn of(divisor: u64, limit: u64, bits: u32) -> Reciprocal {
        for shift in bits..128 {
            let multiplier = (1u128 << shift).div_ceil(divisor.into());
            let excess = multiplier * u128::from(divisor) - (1 << shift);
            if excess * u128::from(limit) < 1 << shift {
                return Reciprocal { multiplier, shift };
            }
        }
        unreachable!("the width plus the divisor's is always enough")
    }

    /// `value * multiplier >> shift`, without overflow, and with the division's signedness.
    fn apply(self, mir: &mut Rewrite, value: Reg) -> Reg {
        let is_signed = matches!(mir.opcode, Sdiv | Srem);
        let [extend, multiply_high, shift_right] =
            if is_signed { [Sext, Smulh, Ashr] } else { [Zext, Umulh, Lshr] };
        let bits = mir.ty.element_bits();
        if !mir.ty.is_vector() && bits <= 32 {
            let wide = mir.cast(extend, Type::I64, value);
            let product = mir.op_number(Mul, wide, self.multiplier as u64);
            let shifted = mir.op_number(shift_right, product, self.shift.into());
            return mir.cast_to_result(Trunc, shifted);
        }
        let mut high = mir.op_number(multiply_high, value, self.multiplier as u64);
        // A signed multiplication takes a multiplier with the top bit set for a negative one.
        if is_signed && self.multiplier >> (bits - 1) == 1 {
            high = mir.add(high, value);
        }
        mir.op_number(shift_right, high, (self.shift - bits).into())
    }
}

/// x / c and x % c -> shifts, masks and multiplications
pub fn divide_unsigned(mir: &mut Rewrite) -> Option<Reg> {
    let (value, divisor @ 1..) = mir.operand_and_number()? else { return None };
    let bits = mir.width()?;
    let quotient = if divisor.is_power_of_two() {
        if mir.opcode == Urem {
            return Some(mir.op_number(And, value, divisor - 1));
        }
        mir.op_number(Lshr, value, divisor.ilog2().into())
    } else if divisor >> (bits - 1) == 1 {
        let fits_once = mir.icmp_constant(IntPredicate::Uge, value, divisor as i64);
        mir.cast_to_result(Zext, fits_once)
    } else {
        let limit = mir.known(value).max_value(bits);
        unsigned_quotient(mir, value, divisor, limit, bits)
    };
    Some(quotient_or_remainder(mir, value, quotient, divisor))
}

/// `value` is at most `limit`.
fn unsigned_quotient(mir: &mut Rewrite, value: Reg, divisor: u64, limit: u64, bits: u32) -> Reg {
    let reciprocal = Reciprocal::of(divisor, limit, bits);
    if reciprocal.multiplier >> bits == 0 {
        return reciprocal.apply(mir, value);
    }
    let twos = divisor.trailing_zeros();
    if twos > 0 {
        let reduced = mir.op_number(Lshr, value, twos.into());
        return unsigned_quotient(mir, reduced, divisor >> twos, limit >> twos, bits);
    }
    // The multiplier has one bit too many. That bit adds the value, which is halved first to fit.
    let low_part = Reciprocal { multiplier: reciprocal.multiplier - (1 << bits), shift: bits };
    let high = low_part.apply(mir, value);
    let rest = mir.sub(value, high);
    let half = mir.op_number(Lshr, rest, 1);
    let sum = mir.add(half, high);
    mir.op_number(Lshr, sum, (reciprocal.shift - bits - 1).into())
}

/// The same for signed numbers, whose quotients round toward zero.
pub fn divide_signed(mir: &mut Rewrite) -> Option<Reg> {
    let (value, divisor @ 1..) = mir.operand_and_number()? else { return None };
    let bits = mir.width()?;
    let divisor = sign_extend(divisor, bits);
    let magnitude = divisor.unsigned_abs();
    let quotient = if magnitude == 1 {
        value
    } else if magnitude.is_power_of_two() {
        signed_shift_toward_zero(mir, value, magnitude.ilog2(), bits)
    } else {
        let floor = Reciprocal::of(magnitude, 1 << (bits - 1), bits).apply(mir, value);
        let is_negative = mir.op_number(Lshr, value, (bits - 1).into());
        mir.add(floor, is_negative)
    };
    if mir.opcode == Sdiv && divisor < 0 {
        return Some(mir.neg(quotient));
    }
    Some(quotient_or_remainder(mir, value, quotient, magnitude))
}

/// A shift rounds down, so a negative value first gets `2^amount - 1` added.
fn signed_shift_toward_zero(mir: &mut Rewrite, value: Reg, amount: u32, bits: u32) -> Reg {
    let biased = if mir.ty.is_vector() || amount == 1 {
        // The top `amount` bits of this are copies of the sign.
        let signs = if amount == 1 { value } else { mir.sign(value) };
        let bias = mir.op_number(Lshr, signs, (bits - amount).into());
        mir.add(value, bias)
    } else {
        let is_negative = mir.icmp_constant(IntPredicate::Slt, value, 0);
        let raised = mir.op_number(Add, value, low_mask(amount));
        mir.select(is_negative, raised, value)
    };
    mir.op_number(Ashr, biased, amount.into())
}

fn quotient_or_remainder(mir: &mut Rewrite, value: Reg, quotient: Reg, divisor: u64) -> Reg {
    if matches!(mir.opcode, Udiv | Sdiv) {
        return quotient;
    }
    let whole = mir.op_number(Mul, quotient, divisor);
    mir.sub(value, whole)
}

/// A division of words that fit in 32 bits -> the faster one of 32 bits
pub fn narrow_division(mir: &mut Rewrite) -> Option<Reg> {
    let operands: [Reg; 2] = mir.operands();
    let fits = |&value: &Reg| mir.known(value).max_value(64) <= low_mask(32);
    if mir.ty != Type::I64 || !operands.iter().all(fits) {
        return None;
    }
    let opcode = mir.opcode;
    let narrow = operands.map(|value| mir.cast(Trunc, Type::I32, value));
    let result = mir.op(opcode, &narrow);
    Some(mir.cast_to_result(Zext, result))
}

fn following(mir: &Rewrite) -> impl Iterator<Item = Inst> {
    successors(Some(mir.replaced()), |&inst| mir.func.next_inst(inst)).skip(1).take(NEARBY)
}

fn preceding(mir: &Rewrite) -> impl Iterator<Item = Inst> {
    successors(Some(mir.replaced()), |&inst| mir.func.prev_inst(inst)).skip(1).take(NEARBY)
}

/// Whether the one user of the result is near, and only asks whether it is zero.
fn is_only_tested_for_zero(mir: &Rewrite) -> bool {
    let result = mir.result();
    let is_test = |inst: Inst| match (mir.func[inst].imm, mir.func.uses(inst)) {
        (Imm::IntPredicate(predicate), &[left, right]) => {
            predicate.is_equality() && left == result && mir.func.constant(right) == Some(0)
        }
        _ => false,
    };
    mir.has_one_use(result) && following(mir).any(is_test)
}

/// x % c, only compared with zero -> whether x times the inverse of c is out of the multiples' range
pub fn divisibility(mir: &mut Rewrite) -> Option<Reg> {
    let (value, divisor) = mir.operand_and_number()?;
    let bits = mir.width()?;
    let is_positive = divisor > 0 && divisor >> (bits - 1) == 0;
    if !matches!(mir.opcode, Urem | Srem) || !is_positive || !is_only_tested_for_zero(mir) {
        return None;
    }
    if divisor.is_power_of_two() {
        return Some(mir.op_number(And, value, divisor - 1));
    }
    // The products of the multiples lie side by side around zero. The bias lifts the negative ones.
    let twos = divisor.trailing_zeros();
    let (bias, limit) = if mir.opcode == Urem {
        (0, low_mask(bits) / divisor)
    } else {
        let positive_multiples = low_mask(bits - 1) / divisor;
        (positive_multiples << twos, 2 * positive_multiples)
    };
    let product = mir.op_number(Mul, value, inverse(divisor >> twos));
    let biased = mir.op_number(Add, product, bias);
    let rotated = if twos == 0 { biased } else { mir.op_number(Rotr, biased, twos.into()) };
    let is_outside = mir.icmp_constant(IntPredicate::Ugt, rotated, limit as i64);
    Some(mir.cast_to_result(Zext, is_outside))
}

/// x % y beside x / y -> x - x / y * y, which shares the division
pub fn remainder_from_quotient(mir: &mut Rewrite) -> Option<Reg> {
    let division = match mir.opcode {
        Urem => Udiv,
        Srem => Sdiv,
        _ => return None,
    };
    let [value, divisor] = mir.operands();
    let is_partner =
        |inst: Inst| mir.func[inst].opcode == division && mir.func.uses(inst) == [value, divisor];
    if mir.number(divisor).is_some() || !preceding(mir).chain(following(mir)).any(is_partner) {
        return None;
    }
    let quotient = mir.op(division, &[value, divisor]);
    let whole = mir.mul(quotient, divisor);
    Some(mir.sub(value, whole))
}
