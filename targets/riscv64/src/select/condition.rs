//! Comparisons: as the test of a branch, or as zero or one in a register.

use legato_isel::{Bank, Register};
use legato_mir::{FloatPredicate, Inst, IntPredicate, Opcode, Reg, Type};

use super::build::{Build, sized};
use super::extension::{Extended, is_extended, whole};
use crate::Selector;
use crate::encode::is_immediate;
use crate::inst::Test;
use crate::op::Op;
use crate::registers::ZERO;

/// How many casts and inversions a test looks through.
const HORIZON: usize = 8;

/// What holds if the lowest bit of `flag` is set.
pub(super) fn test(selector: &mut Selector, flag: Reg) -> Test {
    let (flag, is_inverted) = bare_flag(selector, flag);
    let func = selector.func;
    // A comparison from another block would keep two registers live in the place of one.
    let is_foldable = |def: &Inst| {
        selector.local_def(flag).is_some() || func.constant(func.uses(*def)[1]) == Some(0)
    };
    let test = if let Some(compare) = func.def_if(flag, Opcode::Icmp).filter(is_foldable) {
        test_integers(selector, compare)
    } else if let Some(compare) = selector.foldable(flag, Opcode::Fcmp)
        && is_unordered(func[compare].imm.float_predicate())
    {
        let opposite = selector.temporary(Bank::Integer);
        compare_ordered(selector, compare, func[compare].imm.float_predicate().inverse(), opposite);
        is_nonzero(opposite).inverse()
    } else {
        let register = selector.input(flag);
        let is_clean = is_extended(selector, flag, Extended::FLAG);
        is_nonzero(if is_clean { register } else { selector.immediate(Op::Andi, register, 1) })
    };
    if is_inverted { test.inverse() } else { test }
}

fn is_nonzero(register: Register) -> Test {
    Test { op: Op::Bne, left: register, right: ZERO }
}

/// An earlier value whose lowest bit is that of `flag`, or its inverse.
fn bare_flag(selector: &Selector, mut flag: Reg) -> (Reg, bool) {
    let func = selector.func;
    let mut is_inverted = false;
    for _ in 0..HORIZON {
        let Some(def) = selector.local_def(flag) else { break };
        let is_odd = || func.constant(func.uses(def)[1]).is_some_and(|it| it & 1 == 1);
        match func[def].opcode {
            Opcode::Trunc | Opcode::Anyext | Opcode::Zext | Opcode::Sext | Opcode::Freeze => {}
            Opcode::Xor if is_odd() => is_inverted = !is_inverted,
            _ => break,
        }
        flag = func.uses(def)[0];
    }
    (flag, is_inverted)
}

/// The predicate and the operands of a `G_ICMP`, with any constant on the right.
fn comparison(selector: &Selector, compare: Inst) -> (IntPredicate, Reg, Reg) {
    let [_, left, right] = selector.func.regs(compare);
    let predicate = selector.func[compare].imm.int_predicate();
    match selector.func.constant(left) {
        Some(_) => (predicate.swapped(), right, left),
        None => (predicate, left, right),
    }
}

fn test_integers(selector: &mut Selector, compare: Inst) -> Test {
    use IntPredicate::*;
    let (predicate, left, right) = comparison(selector, compare);
    let with_zero = match (predicate, selector.func.constant(right)) {
        (Slt, Some(1)) => Some(Sle),
        (Sge, Some(1)) => Some(Sgt),
        (Sgt, Some(-1)) => Some(Sge),
        (Sle, Some(-1)) => Some(Slt),
        (Ult, Some(1)) | (Ule, Some(0)) => Some(Eq),
        (Uge, Some(1)) | (Ugt, Some(0)) => Some(Ne),
        (_, Some(0)) => Some(predicate),
        _ => None,
    };
    if let Some(predicate @ (Eq | Ne)) = with_zero
        && let Some(test) = test_mask(selector, left)
    {
        return if predicate == Ne { test } else { test.inverse() };
    }
    let left = whole(selector, left);
    let right = if with_zero.is_some() { ZERO } else { whole(selector, right) };
    let (op, left, right) = match with_zero.unwrap_or(predicate) {
        Eq => (Op::Beq, left, right),
        Ne => (Op::Bne, left, right),
        Slt => (Op::Blt, left, right),
        Sge => (Op::Bge, left, right),
        Ult => (Op::Bltu, left, right),
        Uge => (Op::Bgeu, left, right),
        Sgt => (Op::Blt, right, left),
        Sle => (Op::Bge, right, left),
        Ugt => (Op::Bltu, right, left),
        Ule => (Op::Bgeu, right, left),
    };
    Test { op, left, right }
}

/// Whether `masked` is not zero, if it is one bit or the low bits of a value, and `andi` cannot take
/// them. One shift puts them at the top.
fn test_mask(selector: &mut Selector, masked: Reg) -> Option<Test> {
    let (value, mask) = selector.fold_with_constant(masked, Opcode::And)?;
    let is_low_bits = mask.trailing_ones() == mask.count_ones();
    if is_immediate(mask) || mask < 0 || !(is_low_bits || mask.count_ones() == 1) {
        return None;
    }
    let from = selector.input(value);
    let at_top = selector.immediate(Op::Slli, from, mask.leading_zeros() as i32);
    let op = if mask.count_ones() == 1 { Op::Blt } else { Op::Bne };
    Some(Test { op, left: at_top, right: ZERO })
}

pub(super) fn compare_integers(selector: &mut Selector, compare: Inst, to: Register) {
    use IntPredicate::*;
    let (predicate, left, right) = comparison(selector, compare);
    if predicate.is_equality() {
        let difference = difference(selector, left, right);
        let is_zero = Op::Sltiu.immediate(to, difference, 1);
        return selector.put(if predicate == Eq {
            is_zero
        } else {
            Op::Sltu.binary(to, ZERO, difference)
        });
    }
    let [with_register, with_number] =
        if predicate.is_signed() { [Op::Slt, Op::Slti] } else { [Op::Sltu, Op::Sltiu] };
    let is_strict = matches!(predicate, Slt | Ult | Sgt | Ugt);
    let is_at_most = matches!(predicate, Slt | Ult | Sle | Ule);
    // x <= n is x < n + 1, unless that wraps.
    let bound = selector.small_constant(right).and_then(|number| match predicate {
        Slt | Ult | Sge | Uge => Some(number),
        Ule | Ugt if number == -1 => None,
        Sgt | Ugt if number == 0 => None,
        _ => Some(number + 1).filter(|&next| is_immediate(next.into())),
    });
    let is_inverted = if bound.is_some() { !is_at_most } else { !is_strict };
    let less = if is_inverted { selector.temporary(Bank::Integer) } else { to };
    let left = whole(selector, left);
    let instruction = match bound {
        Some(bound) => with_number.immediate(less, left, bound),
        None if is_strict == is_at_most => with_register.binary(less, left, whole(selector, right)),
        None => with_register.binary(less, whole(selector, right), left),
    };
    selector.put(instruction);
    if is_inverted {
        selector.put(Op::Xori.immediate(to, less, 1));
    }
}

/// A register that is zero just if the two are equal.
fn difference(selector: &mut Selector, left: Reg, right: Reg) -> Register {
    let ty = selector.func.ty(left);
    let negated =
        selector.func.constant(right).map(i64::wrapping_neg).filter(|&it| is_immediate(it));
    if negated == Some(0) {
        return whole(selector, left);
    }
    let left = selector.input(left);
    if let Some(negated) = negated {
        return selector.immediate(sized(ty, [Op::Addiw, Op::Addi]), left, negated as i32);
    }
    let right = selector.input(right);
    selector.binary(sized(ty, [Op::Subw, Op::Sub]), left, right)
}

fn is_unordered(predicate: FloatPredicate) -> bool {
    predicate.holds(None)
}

pub(super) fn compare_floats(selector: &mut Selector, compare: Inst, to: Register) {
    let predicate = selector.func[compare].imm.float_predicate();
    if !is_unordered(predicate) {
        return compare_ordered(selector, compare, predicate, to);
    }
    let opposite = selector.temporary(Bank::Integer);
    compare_ordered(selector, compare, predicate.inverse(), opposite);
    selector.put(Op::Xori.immediate(to, opposite, 1));
}

/// Compares the operands of `compare` by a predicate that no NaN satisfies.
fn compare_ordered(
    selector: &mut Selector,
    compare: Inst,
    predicate: FloatPredicate,
    to: Register,
) {
    use FloatPredicate::*;
    let [_, left, right] = selector.func.regs(compare);
    let [equal, less, at_most] = match selector.func.ty(left) {
        Type::F32 => [Op::FeqS, Op::FltS, Op::FleS],
        _ => [Op::FeqD, Op::FltD, Op::FleD],
    };
    let left = selector.input(left);
    let right = selector.input(right);
    let instruction = match predicate {
        Oeq => equal.binary(to, left, right),
        Olt => less.binary(to, left, right),
        Ole => at_most.binary(to, left, right),
        Ogt => less.binary(to, right, left),
        Oge => at_most.binary(to, right, left),
        One => Op::Or.binary(
            to,
            selector.binary(less, left, right),
            selector.binary(less, right, left),
        ),
        Ord if left == right => equal.binary(to, left, left),
        Ord => Op::And.binary(
            to,
            selector.binary(equal, left, left),
            selector.binary(equal, right, right),
        ),
        _ => Op::Addi.unary(to, ZERO),
    };
    selector.put(instruction);
}
