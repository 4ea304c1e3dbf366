//! Constants and identities.

use legato_mir::Opcode::*;
use legato_mir::Reg;

use crate::combine::Rewrite;

/// A result whose bits are all known, as they are when the operands are constants -> a constant
#[inline]
pub fn known_result(mir: &mut Rewrite) -> Option<Reg> {
    let number = mir.number(mir.result())?;
    Some(mir.constant_result(number))
}

/// c + x -> x + c, so that other rules look in one place
#[inline]
pub fn constant_to_the_right(mir: &mut Rewrite) -> Option<Reg> {
    let [left, right] = mir.operands();
    if mir.number(left).is_none() || mir.number(right).is_some() {
        return None;
    }
    let opcode = mir.opcode;
    Some(mir.op(opcode, &[right, left]))
}

/// x + 0, x << 0, x * 1 and the like -> x
#[inline]
pub fn identity(mir: &mut Rewrite) -> Option<Reg> {
    let [left, right] = mir.operands();
    let neutral = if mir.opcode == Mul { 1 } else { 0 };
    (mir.number(right)? == neutral).then_some(left)
}

/// x & x -> x, and x - x -> 0
#[inline]
pub fn same_operands(mir: &mut Rewrite) -> Option<Reg> {
    let [left, right] = mir.operands();
    match mir.opcode {
        _ if left != right => None,
        And | Or => Some(left),
        _ => Some(mir.constant_result(0)),
    }
}

/// (x + a) + b -> x + (a + b), and likewise for other associative operations
#[inline]
pub fn join_constants(mir: &mut Rewrite) -> Option<Reg> {
    let opcode = mir.opcode;
    let [inner, second] = mir.operands();
    let [value, first] = mir.match_one_use(inner, opcode)?;
    if mir.number(first).is_none() || mir.number(second).is_none() {
        return None;
    }
    let joined = mir.op(if opcode == PtrAdd { Add } else { opcode }, &[first, second]);
    Some(mir.op(opcode, &[value, joined]))
}

/// x + (0 - y) -> x - y, and x - (0 - y) -> x + y
pub fn add_negation(mir: &mut Rewrite) -> Option<Reg> {
    let [left, right] = mir.operands();
    let [zero, negated] = mir.match_one_use(right, Sub)?;
    if mir.number(zero)? != 0 {
        return None;
    }
    let opposite = if mir.opcode == Add { Sub } else { Add };
    Some(mir.op(opposite, &[left, negated]))
}

/// x * 2^n -> x << n
pub fn multiply_by_shifting(mir: &mut Rewrite) -> Option<Reg> {
    let (value, factor) = mir.operand_and_number()?;
    if !factor.is_power_of_two() {
        return None;
    }
    Some(mir.op_number(Shl, value, factor.ilog2().into()))
}

/// v * (2^n + 1) -> (v << n) + v, and likewise one less, since wide lanes multiply slowly
pub fn multiply_lanes_by_adding(mir: &mut Rewrite) -> Option<Reg> {
    let bits = mir.ty.element_bits();
    if !mir.ty.is_vector() || bits < 32 {
        return None;
    }
    let (value, factor) = mir.operand_and_number()?;
    for (opcode, power) in [(Add, factor.wrapping_sub(1)), (Sub, factor.wrapping_add(1))] {
        if power.is_power_of_two() && power.ilog2() < bits {
            let shifted = mir.op_number(Shl, value, power.ilog2().into());
            return Some(mir.op(opcode, &[shifted, value]));
        }
    }
    None
}

/// A cast that undoes another, of the same size -> the original
pub fn round_trip(mir: &mut Rewrite) -> Option<Reg> {
    let [cast] = mir.operands();
    let inverse = match mir.opcode {
        PtrToInt => IntToPtr,
        IntToPtr => PtrToInt,
        _ => Bitcast,
    };
    let [original] = mir.match_op(cast, inverse)?;
    (mir.ty(original) == mir.ty && mir.ty(cast).bits() == mir.ty.bits()).then_some(original)
}

/// A freeze, or a phi of one value and perhaps of itself -> that value
pub fn single_value(mir: &mut Rewrite) -> Option<Reg> {
    let result = mir.result();
    let mut values = mir.func.uses(mir.replaced()).iter().copied().filter(|&value| value != result);
    let first = values.next()?;
    values.all(|value| value == first).then_some(first)
}
