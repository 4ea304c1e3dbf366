//! What a front end writes the long way, and a middle end would have shortened.

use legato_mir::Opcode::*;
use legato_mir::semantics::{Word, fold};
use legato_mir::{Imm, IntPredicate, Reg, Type};

use crate::combine::{Rewrite, low_mask};

/// x - c -> x + -c, so that other rules and analyses look for one form
pub fn subtract_as_add(mir: &mut Rewrite) -> Option<Reg> {
    let (value, number) = mir.operand_and_number()?;
    Some(mir.op_number(Add, value, number.wrapping_neg()))
}

/// (x + a) + b -> x + (a + b), even if the inner sum stays
pub fn join_steps(mir: &mut Rewrite) -> Option<Reg> {
    let opcode = mir.opcode;
    let [inner, step] = mir.operands();
    let (value, first) = mir.match_with_number(inner, opcode)?;
    let second = mir.number(step)?;
    let ty = mir.ty.as_int();
    let sum = mir.constant(ty, first.wrapping_add(second) as i64);
    Some(mir.op(opcode, &[value, sum]))
}

/// (x + c) + y -> (x + y) + c, and likewise for differences, so that constants meet
pub fn constant_outward(mir: &mut Rewrite) -> Option<Reg> {
    let opcode = mir.opcode;
    let [left, right] = mir.operands();
    if mir.number(right).is_some() {
        return None;
    }
    let as_sum = |value| mir.match_with_number(value, Add).filter(|_| mir.has_one_use(value));
    let (operands, number) = match (as_sum(left), as_sum(right)) {
        (Some((value, number)), _) => ([value, right], number),
        (_, Some((value, number))) if opcode == Add => ([left, value], number),
        (_, Some((value, number))) => ([left, value], number.wrapping_neg()),
        _ => return None,
    };
    let inner = mir.op(opcode, &operands);
    Some(mir.op_number(Add, inner, number))
}

/// p + ((i + c) << n) -> (p + (i << n)) + (c << n), where an addressing mode takes the constant
pub fn displacement_outward(mir: &mut Rewrite) -> Option<Reg> {
    let [base, step] = mir.operands();
    if mir.ty != Type::P0 || !matches!(mir.func.def_opcode(step), Some(Add | Shl | Mul)) {
        return None;
    }
    let scaled = |opcode| Some((opcode, mir.match_with_number(step, opcode)?));
    let (opcode, (sum, scale)) = scaled(Shl).or_else(|| scaled(Mul)).unwrap_or((Shl, (step, 0)));
    let (index, number) = mir.match_with_number(sum, Add)?;
    let displacement = if opcode == Shl { number << scale } else { number.wrapping_mul(scale) };
    // A sum that is needed anyway would keep both itself and its operand alive.
    if i16::try_from(displacement as i64).is_err() || !mir.has_one_use(sum) {
        return None;
    }
    let step = mir.op_number(opcode, index, scale);
    let element = mir.ptr_add(base, step);
    Some(mir.offset(element, displacement as i64))
}

/// (x + y) - x -> y, x - (x - y) -> y, and (p + n) - p -> n
pub fn cancel_in_difference(mir: &mut Rewrite) -> Option<Reg> {
    let [left, right] = mir.operands();
    if let Some([first, second]) = mir.match_op(left, Add)
        && (first == right || second == right)
    {
        return Some(if first == right { second } else { first });
    }
    if let Some([first, second]) = mir.match_op(right, Sub)
        && first == left
    {
        return Some(second);
    }
    let [end] = mir.match_op(left, PtrToInt)?;
    let [start] = mir.match_op(right, PtrToInt)?;
    let [base, distance] = mir.match_op(end, PtrAdd)?;
    (base == start && mir.ty(distance) == mir.ty).then_some(distance)
}

/// (x - y) + y -> x
pub fn cancel_in_sum(mir: &mut Rewrite) -> Option<Reg> {
    let [left, right] = mir.operands();
    let restored = |difference, added| {
        let [value, subtracted] = mir.match_op(difference, Sub)?;
        (subtracted == added).then_some(value)
    };
    restored(left, right).or_else(|| restored(right, left))
}

/// x * -1 -> 0 - x
pub fn multiply_by_negating(mir: &mut Rewrite) -> Option<Reg> {
    let [value, factor] = mir.operands();
    (mir.signed_number(factor)? == -1).then(|| mir.neg(value))
}

/// x - y == 0 -> x == y, and x + a == b -> x == b - a
pub fn compare_operands(mir: &mut Rewrite) -> Option<Reg> {
    let predicate = mir.imm().int_predicate();
    let [left, right] = mir.operands();
    let number = mir.number(right)?;
    if !predicate.is_equality() || !mir.has_one_use(left) {
        return None;
    }
    let operands = if let Some((value, step)) = mir.match_with_number(left, Add) {
        let ty = mir.ty(value);
        [value, mir.constant(ty, number.wrapping_sub(step) as i64)]
    } else {
        mir.match_op(left, Sub).or_else(|| mir.match_op(left, Xor)).filter(|_| number == 0)?
    };
    // The lanes of the result may be of any width.
    let ty = mir.ty;
    Some(mir.value(Icmp, ty, &operands, Imm::IntPredicate(predicate)))
}

/// A comparison of what is one of two constants, as an extended flag is -> that flag or its inverse
pub fn compare_choice(mir: &mut Rewrite) -> Option<Reg> {
    let [left, right] = mir.operands();
    let bits = mir.width_of(left)?;
    let limit = Word::new(mir.number(right)?, bits);
    let def = mir.func.def(left)?;
    let (flag, choices) = match (mir.func[def].opcode, mir.func.uses(def)) {
        (Select, &[flag, yes, no]) => (flag, [mir.number(yes)?, mir.number(no)?]),
        (Zext, &[flag]) => (flag, [1, 0]),
        (Sext, &[flag]) => (flag, [low_mask(bits), 0]),
        _ => return None,
    };
    if mir.ty(flag) != Type::I1 || mir.ty != Type::I1 {
        return None;
    }
    let imm = mir.imm();
    Some(match choices.map(|choice| fold(Icmp, imm, 1, &[Word::new(choice, bits), limit])) {
        [Some(1), Some(0)] => flag,
        [Some(0), Some(1)] => mir.not(flag),
        [outcome, _] => mir.constant_result(outcome?),
    })
}

/// zext(a) & zext(b) -> zext(a & b), and zext(a) ^ 1 -> zext(!a), on flags
pub fn logic_on_flags(mir: &mut Rewrite) -> Option<Reg> {
    let opcode = mir.opcode;
    let [left, right] = mir.operands();
    let as_flag = |value| {
        let [flag] = mir.match_one_use(value, Zext)?;
        (mir.ty(flag) == Type::I1).then_some(flag)
    };
    let first = as_flag(left)?;
    let flag = match as_flag(right) {
        Some(second) => mir.op(opcode, &[first, second]),
        None if opcode == Xor && mir.number(right)? == 1 => mir.not(first),
        None => return None,
    };
    Some(mir.cast_to_result(Zext, flag))
}

/// c ? zext(a) : 0 -> zext(c ? a : 0), and likewise for any extended flags, 0 and 1
pub fn select_of_flags(mir: &mut Rewrite) -> Option<Reg> {
    let [condition, yes, no] = mir.operands();
    let is_flag = |value| mir.match_op(value, Zext).is_some_and(|[flag]| mir.ty(flag) == Type::I1);
    let is_bit = |value| is_flag(value) || mir.number(value).is_some_and(|number| number <= 1);
    if !(is_flag(yes) && is_bit(no) || is_bit(yes) && is_flag(no)) {
        return None;
    }
    let [yes, no] = [yes, no].map(|value| mir.low_bits(value, Type::I1));
    let flag = mir.select(condition, yes, no);
    Some(mir.cast_to_result(Zext, flag))
}

/// x >= a & x <= b -> x - a <= b - a without a sign, and likewise x < a | x > b
pub fn join_bounds(mir: &mut Rewrite) -> Option<Reg> {
    use IntPredicate::*;
    let tests: [Reg; 2] = mir.operands();
    // The value, whether it has a sign, and the least and the greatest one that `test` leaves inside.
    let bounds = |test: Reg| {
        let [value, limit] = mir.match_one_use(test, Icmp)?;
        let predicate = mir.func[mir.func.def(test)?].imm.int_predicate();
        let predicate = if mir.opcode == And { predicate } else { predicate.inverse() };
        let limit: i128 = if predicate.is_signed() {
            mir.signed_number(limit)?.into()
        } else {
            mir.number(limit)?.into()
        };
        let range = match predicate {
            Sge | Uge => [Some(limit), None],
            Sgt | Ugt => [Some(limit + 1), None],
            Sle | Ule => [None, Some(limit)],
            Slt | Ult => [None, Some(limit - 1)],
            Eq | Ne => return None,
        };
        Some(((value, predicate.is_signed()), range))
    };
    let (first, [first_low, first_high]) = bounds(tests[0])?;
    let (second, [second_low, second_high]) = bounds(tests[1])?;
    let low = first_low.or(second_low)?;
    let high = first_high.or(second_high)?;
    let (value, _) = first;
    if first != second || low > high || !mir.ty(value).is_scalar_int() || mir.ty != Type::I1 {
        return None;
    }
    let predicate = if mir.opcode == And { Ule } else { Ugt };
    let distance = mir.op_constant(Sub, value, low as i64);
    Some(mir.icmp_constant(predicate, distance, (high - low) as i64))
}

/// x < y ? x : y -> min(x, y), and likewise for the maximum
pub fn select_as_extreme(mir: &mut Rewrite) -> Option<Reg> {
    use IntPredicate::*;
    let [condition, yes, no] = mir.operands();
    let test = mir.func.def_if(condition, Icmp)?;
    let [_, left, right] = mir.func.regs(test);
    let predicate = match mir.func[test].imm.int_predicate() {
        _ if !mir.ty.is_int() => return None,
        predicate if [left, right] == [yes, no] => predicate,
        predicate if [left, right] == [no, yes] => predicate.swapped(),
        _ => return None,
    };
    let opcode = match predicate {
        Eq => return Some(no),
        Ne => return Some(yes),
        Ult | Ule => Umin,
        Ugt | Uge => Umax,
        Slt | Sle => Smin,
        Sgt | Sge => Smax,
    };
    Some(mir.op(opcode, &[yes, no]))
}

/// x < 0 ? 0 - x : x -> abs(x)
pub fn select_as_abs(mir: &mut Rewrite) -> Option<Reg> {
    use IntPredicate::*;
    let [condition, yes, no] = mir.operands();
    let test = mir.func.def_if(condition, Icmp)?;
    let [_, value, limit] = mir.func.regs(test);
    let (negated, kept) = match (mir.func[test].imm.int_predicate(), mir.signed_number(limit)?) {
        (Slt | Sle, 0) => (yes, no),
        (Sgt | Sge, 0) | (Sgt, -1) => (no, yes),
        _ => return None,
    };
    let [zero, operand] = mir.match_op(negated, Sub)?;
    (kept == value && operand == value && mir.number(zero)? == 0).then(|| mir.op(Abs, &[value]))
}

/// x << n | x >> (width - n) -> a rotation, also with the amounts masked
pub fn rotate_by_variable(mir: &mut Rewrite) -> Option<Reg> {
    let bits = u64::from(mir.width().filter(|bits| bits.is_power_of_two())?);
    let [first, second] = mir.operands();
    let shifts = |left, right| mir.match_one_use(left, Shl).zip(mir.match_one_use(right, Lshr));
    let ([value, up], [other, down]) = shifts(first, second).or_else(|| shifts(second, first))?;
    let unmasked = |amount: Reg| match mir.match_with_number(amount, And) {
        Some((amount, mask)) if mask == bits - 1 => amount,
        _ => amount,
    };
    let is_complement = |amount: Reg, of: Reg| {
        mir.match_op(unmasked(amount), Sub).is_some_and(|[total, part]| {
            unmasked(part) == unmasked(of)
                && mir.number(total).is_some_and(|total| total % bits == 0)
        })
    };
    if value != other || mir.ty(up) != mir.ty || mir.ty(down) != mir.ty {
        return None;
    }
    let (opcode, amount) = if is_complement(down, up) {
        (Rotl, unmasked(up))
    } else if is_complement(up, down) {
        (Rotr, unmasked(down))
    } else {
        return None;
    };
    Some(mir.op(opcode, &[value, amount]))
}

/// x / 2^n -> x >> n, and x % 2^n -> x & (2^n - 1), without a sign
pub fn divide_by_shifting(mir: &mut Rewrite) -> Option<Reg> {
    let (value, divisor) = mir.operand_and_number().filter(|it| it.1.is_power_of_two())?;
    Some(match mir.opcode {
        Udiv => mir.op_number(Lshr, value, divisor.ilog2().into()),
        _ => mir.op_number(And, value, divisor - 1),
    })
}
