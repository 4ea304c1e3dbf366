//! Comparisons and selects.

use legato_mir::Opcode::*;
use legato_mir::{Extension, Imm, IntPredicate, Reg, Type};

use crate::combine::{Rewrite, low_mask};

/// c < x -> x > c
#[inline]
pub fn swap_comparison(mir: &mut Rewrite) -> Option<Reg> {
    let [left, right] = mir.operands();
    if mir.number(left).is_none() || mir.number(right).is_some() {
        return None;
    }
    let swapped = Imm::IntPredicate(mir.imm().int_predicate().swapped());
    let ty = mir.ty;
    Some(mir.value(Icmp, ty, &[right, left], swapped))
}

/// !(x < y) -> x >= y
pub fn invert_comparison(mir: &mut Rewrite) -> Option<Reg> {
    let [flag, ones] = mir.operands();
    if mir.signed_number(ones)? != -1 || !mir.has_one_use(flag) {
        return None;
    }
    let comparison = mir.func.def(flag)?;
    let (opcode, inverse) = match mir.func[comparison].imm {
        Imm::IntPredicate(predicate) => (Icmp, Imm::IntPredicate(predicate.inverse())),
        Imm::FloatPredicate(predicate) => (Fcmp, Imm::FloatPredicate(predicate.inverse())),
        _ => return None,
    };
    let [_, left, right] = mir.func.regs(comparison);
    let ty = mir.ty;
    Some(mir.value(opcode, ty, &[left, right], inverse))
}

/// zext(flag) != 0 -> flag
pub fn test_of_flag(mir: &mut Rewrite) -> Option<Reg> {
    let [left, right] = mir.operands();
    let [flag] = mir.match_op(left, Zext).or_else(|| mir.match_op(left, Sext))?;
    if mir.ty(flag) != Type::I1 || mir.number(right)? != 0 {
        return None;
    }
    match mir.imm().int_predicate() {
        IntPredicate::Ne => Some(flag),
        IntPredicate::Eq => Some(mir.not(flag)),
        _ => None,
    }
}

/// zext(x) < c -> x < c, where x is an `i32` and c fits
pub fn compare_unextended(mir: &mut Rewrite) -> Option<Reg> {
    let [left, right] = mir.operands();
    let [source] = mir.match_one_use(left, Zext)?;
    let predicate = mir.imm().int_predicate();
    let number = mir.number(right)?;
    if mir.ty(source) != Type::I32 || predicate.is_signed() || number > low_mask(32) {
        return None;
    }
    Some(mir.icmp_constant(predicate, source, number as i64))
}

/// A select whose condition is constant, or whose arms are the same -> that arm
#[inline]
pub fn known_choice(mir: &mut Rewrite) -> Option<Reg> {
    let [condition, yes, no] = mir.operands();
    if yes == no || mir.number(condition)? == 1 { Some(yes) } else { Some(no) }
}

/// !c ? x : y -> c ? y : x
pub fn select_of_inverse(mir: &mut Rewrite) -> Option<Reg> {
    let [condition, yes, no] = mir.operands();
    let (flag, 1) = mir.match_with_number(condition, Xor)? else { return None };
    Some(mir.select(flag, no, yes))
}

/// c ? 1 : 0 -> zext c, and on flags, c ? x : 0 -> c & x and the like
pub fn select_as_logic(mir: &mut Rewrite) -> Option<Reg> {
    let [condition, yes, no] = mir.operands();
    let ty = mir.ty;
    let bits = mir.width()?;
    if !ty.is_int() || !mir.ty(condition).same_shape(ty) {
        return None;
    }
    Some(match (mir.number(yes), mir.number(no)) {
        (Some(1), Some(0)) => mir.extend_or_truncate(condition, ty, Extension::Zero),
        (Some(ones), Some(0)) if ones == low_mask(bits) => {
            mir.extend_or_truncate(condition, ty, Extension::Sign)
        }
        _ if bits > 1 => return None,
        (Some(1), _) => mir.or(condition, no),
        (Some(_), _) => {
            let inverse = mir.not(condition);
            mir.and(inverse, no)
        }
        (None, Some(0)) => mir.and(condition, yes),
        (None, Some(_)) => {
            let inverse = mir.not(condition);
            mir.or(inverse, yes)
        }
        (None, None) => return None,
    })
}

/// c ? n + 1 : n -> n + zext c, and c ? n : n + 1 -> n + zext !c
pub fn select_as_sum(mir: &mut Rewrite) -> Option<Reg> {
    let [condition, yes, no] = mir.operands();
    if !mir.ty.is_scalar_int() || mir.ty.bits() < 32 {
        return None;
    }
    let (flag, lesser) = match mir.signed_number(yes)?.checked_sub(mir.signed_number(no)?)? {
        1 => (condition, no),
        -1 if mir.has_one_use(condition) => (mir.not(condition), yes),
        _ => return None,
    };
    let step = mir.cast_to_result(Zext, flag);
    Some(mir.add(step, lesser))
}

/// ctpop(x) < 2 -> x & (x - 1) == 0, and ctpop(x) == 1 -> x ^ (x - 1) > x - 1
pub fn single_bit(mir: &mut Rewrite) -> Option<Reg> {
    use IntPredicate::*;
    let [count, limit] = mir.operands();
    let [value] = mir.match_one_use(count, Ctpop)?;
    if mir.ty != Type::I1 {
        return None;
    }
    let (opcode, test) = match (mir.imm().int_predicate(), mir.number(limit)?) {
        (Ult, 2) => (And, Eq),
        (Ugt, 1) => (And, Ne),
        (Eq, 1) => (Xor, Ugt),
        (Ne, 1) => (Xor, Ule),
        _ => return None,
    };
    let below = mir.op_constant(Add, value, -1);
    let combined = mir.op(opcode, &[value, below]);
    Some(match opcode {
        And => mir.icmp_constant(test, combined, 0),
        _ => mir.icmp(test, combined, below),
    })
}
