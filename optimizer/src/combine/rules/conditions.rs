//! Comparisons and selects.

use legato_mir::Opcode::*;
use legato_mir::{Extension, Imm, IntPredicate, Reg, Type};

use crate::combine::editor::Editor;
use crate::combine::facts::{mask, width};

/// c < x -> x > c
#[inline]
pub fn swap_comparison(e: &mut Editor) -> Option<Reg> {
    let ([left, right], ty) = (e.operands(), e.ty);
    let swapped = Imm::IntPredicate(e.imm().int_predicate().swapped());
    (e.number(left).is_some() && e.number(right).is_none())
        .then(|| e.value(Icmp, ty, &[right, left], swapped))
}

/// !(x < y) -> x >= y
pub fn invert_comparison(e: &mut Editor) -> Option<Reg> {
    let ([flag, ones], ty) = (e.operands(), e.ty);
    let def =
        e.func.def(flag).filter(|_| e.signed(ones) == Some(-1) && e.func.use_count(flag) == 1)?;
    let inverse = match e.func[def].imm {
        Imm::IntPredicate(predicate) => Imm::IntPredicate(predicate.inverse()),
        Imm::FloatPredicate(predicate) => Imm::FloatPredicate(predicate.inverse()),
        _ => return None,
    };
    let (opcode, [_, left, right]) = (e.func[def].opcode, e.func.regs(def));
    Some(e.value(opcode, ty, &[left, right], inverse))
}

/// zext(flag) != 0 -> flag
pub fn test_of_flag(e: &mut Editor) -> Option<Reg> {
    let ([left, right], predicate) = (e.operands(), e.imm().int_predicate());
    let [flag] = e.parts(left, Zext).or_else(|| e.parts(left, Sext))?;
    let applies = predicate.is_equality() && e.func.ty(flag) == Type::I1 && e.number(right)? == 0;
    applies.then(|| if predicate == IntPredicate::Ne { flag } else { e.not(flag) })
}

/// zext(x) < c -> x < c, where x is an `i32` and c fits
pub fn compare_unextended(e: &mut Editor) -> Option<Reg> {
    let ([left, right], predicate) = (e.operands(), e.imm().int_predicate());
    let [source] = e
        .only_parts(left, Zext)
        .filter(|&[source]| e.func.ty(source) == Type::I32 && !predicate.is_signed())?;
    let number = e.number(right).filter(|&number| number <= mask(32))?;
    Some(e.icmp_constant(predicate, source, number as i64))
}

/// A select whose condition is constant, or whose arms are one -> that arm
#[inline]
pub fn known_choice(e: &mut Editor) -> Option<Reg> {
    let [condition, yes, no] = e.operands();
    if yes == no {
        Some(yes)
    } else {
        e.number(condition).map(|holds| if holds == 1 { yes } else { no })
    }
}

/// !c ? x : y -> c ? y : x
pub fn select_of_inverse(e: &mut Editor) -> Option<Reg> {
    let [condition, yes, no] = e.operands();
    let (flag, _) = e.with_number(condition, Xor).filter(|&(_, number)| number == 1)?;
    Some(e.select(flag, no, yes))
}

/// c ? 1 : 0 -> zext c, and on flags, c ? x : 0 -> c & x and its kin
pub fn select_as_logic(e: &mut Editor) -> Option<Reg> {
    let ([condition, yes, no], ty) = (e.operands(), e.ty);
    let bits = width(ty).filter(|_| ty.is_int() && e.func.ty(condition).same_shape(ty))?;
    let (opcode, inverts, other) = match (e.number(yes), e.number(no)) {
        (Some(1), Some(0)) => return Some(e.extend_or_truncate(condition, ty, Extension::Zero)),
        (Some(ones), Some(0)) if ones == mask(bits) => {
            return Some(e.extend_or_truncate(condition, ty, Extension::Sign));
        }
        _ if bits > 1 => return None,
        (Some(number), _) => (if number == 1 { Or } else { And }, number == 0, no),
        (_, Some(number)) => (if number == 1 { Or } else { And }, number == 1, yes),
        _ => return None,
    };
    let condition = if inverts { e.not(condition) } else { condition };
    Some(e.op(opcode, &[condition, other]))
}

/// c ? n + 1 : n -> n + zext c, and c ? n - 1 : n -> n - zext c
pub fn select_as_sum(e: &mut Editor) -> Option<Reg> {
    let ([condition, yes, no], ty) =
        (e.operands(), Some(e.ty).filter(|ty| ty.is_scalar_int() && ty.bits() >= 32)?);
    let flag = match e.signed(yes)?.checked_sub(e.signed(no)?)? {
        1 => condition,
        -1 if e.func.use_count(condition) == 1 => e.not(condition),
        _ => return None,
    };
    let step = e.cast(Zext, ty, flag);
    Some(e.add(step, if flag == condition { no } else { yes }))
}

/// ctpop(x) < 2 and ctpop(x) == 1 -> tests of x against x - 1
pub fn single_bit(e: &mut Editor) -> Option<Reg> {
    use IntPredicate::*;
    let [count, limit] = e.operands();
    let [value] = e.only_parts(count, Ctpop).filter(|_| e.ty == Type::I1)?;
    let (opcode, test) = match (e.imm().int_predicate(), e.number(limit)?) {
        (Ult, 2) => (And, Eq),
        (Ugt, 1) => (And, Ne),
        (Eq, 1) => (Xor, Ugt),
        (Ne, 1) => (Xor, Ule),
        _ => return None,
    };
    let below = e.op_constant(Add, value, -1);
    let combined = e.op(opcode, &[value, below]);
    Some(if opcode == And {
        e.icmp_constant(test, combined, 0)
    } else {
        e.icmp(test, combined, below)
    })
}
