//! Sums, products, logic and counts on integer registers.

use legato_isel::Register;
use legato_legalizer::types::{F32, F64, I32, I64, V8I8};
use legato_mir::{Inst, Opcode, Reg, Type};

use super::build::{Build, OrZero, Source, either};
use super::{Selector, condition, field, operand};
use crate::encode::{
    Arithmetic, Bitfield, Choice, Condition, Crossing, Lanes, Logical, Plain, Shift, reverse_bytes,
};
use crate::inst::ZR;

pub(super) fn select(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    use Opcode::*;
    let opcode = selector.func[inst].opcode;
    let uses = selector.func.uses(inst);
    let &[left, right] = uses else {
        unary(selector, opcode, to, ty, uses[0]);
        return;
    };
    let uses = [left, right];
    match opcode {
        Add => sum(selector, Arithmetic::Add, to, ty, selector.constant_last(uses)),
        Sub => sum(selector, Arithmetic::Sub, to, ty, uses),
        Mul => product(selector, inst, to, ty),
        And if field::mask(selector, inst, to, ty).is_some() => {}
        And => operand::logical(selector, Logical::And, ty, to, uses),
        Or if field::join(selector, to, ty, uses).is_some() => {}
        Or => operand::logical(selector, Logical::Orr, ty, to, uses),
        Xor => operand::logical(selector, Logical::Eor, ty, to, uses),
        Sdiv => selector.op(Plain::Sdiv.on(ty), to, (left, right)),
        Udiv => selector.op(Plain::Udiv.on(ty), to, (left, right)),
        Smulh => selector.op(Plain::Smulh.on(ty), to, (left, right)),
        Umulh => selector.op(Plain::Umulh.on(ty), to, (left, right)),
        _ => unreachable!("{} is not legal for {ty}", opcode.name()),
    }
}

fn unary(selector: &mut Selector, opcode: Opcode, to: Register, ty: Type, value: Reg) {
    match opcode {
        Opcode::Ctlz => selector.op(Plain::Clz.on(ty), to, value),
        Opcode::Bitreverse => selector.op(Plain::Rbit.on(ty), to, value),
        Opcode::Bswap => selector.op(reverse_bytes(ty), to, value),
        Opcode::Abs => {
            let value = selector.input(value);
            condition::compare_with_zero(selector, ty, value);
            selector.op(Choice::Csneg.when(ty, Condition::Pl), to, (value, value));
        }
        Opcode::Ctpop => {
            let bits = selector.vector(
                Crossing::FmovToFloat.between(ty, if ty == I64 { F64 } else { F32 }),
                value,
            );
            let counts = selector.vector(Lanes::Cnt.on(V8I8), bits);
            let total = selector.vector(Lanes::Addv.on(V8I8), counts);
            selector.op(Crossing::FmovToInteger.between(I32, F32), to, total);
        }
        _ => unreachable!("{} is not legal for {ty}", opcode.name()),
    }
}

pub(super) fn sum(
    selector: &mut Selector,
    operation: Arithmetic,
    to: Register,
    ty: Type,
    uses: [Reg; 2],
) {
    let commutes = operation == Arithmetic::Add;
    let mut fused = |left, right| {
        accumulate(selector, operation, to, ty, [left, right])
            .or_else(|| count_if(selector, operation, to, ty, [left, right]))
    };
    let done = if commutes { either(uses, &mut fused) } else { fused(uses[0], uses[1]) };
    if done.or_else(|| add_in_two_steps(selector, operation, to, ty, uses)).is_none() {
        operand::arithmetic(selector, operation, ty, to, uses, commutes);
    }
}

/// Adds a constant of up to 24 bits, where making it would take two instructions.
fn add_in_two_steps(
    selector: &mut Selector,
    operation: Arithmetic,
    to: Register,
    ty: Type,
    [left, right]: [Reg; 2],
) -> Option<()> {
    let value = selector.func.constant(right).filter(|value| value.unsigned_abs() > 0xFFFF)?;
    let low = Some(value % 0x1000).filter(|&low| low != 0)?;
    let partial = selector.integer(operation.immediate(ty, value - low)?, left);
    selector.op(operation.immediate(ty, low)?, to, partial);
    Some(())
}

/// Adds a condition as a number.
fn count_if(
    selector: &mut Selector,
    operation: Arithmetic,
    to: Register,
    ty: Type,
    [count, step]: [Reg; 2],
) -> Option<()> {
    let extend = if operation == Arithmetic::Add { Opcode::Zext } else { Opcode::Sext };
    let [flag] = selector.fold(step, extend)?;
    selector.foldable(flag, Opcode::Icmp)?;
    let condition = condition::flags(selector, flag);
    let count = OrZero(count);
    selector.op(Choice::Csinc.when(ty, condition.inverse()), to, (count, count));
    Some(())
}

/// Adds or subtracts a product, unless that is better done by shifts.
fn accumulate(
    selector: &mut Selector,
    operation: Arithmetic,
    to: Register,
    ty: Type,
    [total, product]: [Reg; 2],
) -> Option<()> {
    let factors = selector.constant_last(selector.fold(product, Opcode::Mul)?);
    let is_cheap =
        |factor: u64| factor.is_power_of_two() || factor.wrapping_sub(1).is_power_of_two();
    if selector.func.constant(total).is_some_and(|total| total != 0)
        || selector.func.unsigned_constant(factors[1]).is_some_and(is_cheap)
    {
        return None;
    }
    let total = OrZero(total).register(selector);
    multiply_add(selector, operation, to, ty, factors, total);
    Some(())
}

fn multiply_add(
    selector: &mut Selector,
    operation: Arithmetic,
    to: Register,
    ty: Type,
    factors: [Reg; 2],
    total: Register,
) {
    let long = |is_signed, forms| {
        let [left, right] = factors.map(|factor| low_half(selector, factor, is_signed));
        Some((forms, [left?, right?])).filter(|_| ty == I64)
    };
    let ([add, subtract], [left, right]) = long(false, [Plain::Umaddl, Plain::Umsubl])
        .or_else(|| long(true, [Plain::Smaddl, Plain::Smsubl]))
        .unwrap_or(([Plain::Madd, Plain::Msub], factors));
    let form = if operation == Arithmetic::Add { add } else { subtract };
    selector.op(form.on(ty), to, (left, right, total));
}

/// A value whose low 32 bits extend to the `i64` in `reg`.
fn low_half(selector: &Selector, reg: Reg, is_signed: bool) -> Option<Reg> {
    let fits = match (selector.func.constant(reg), field::extension(selector, reg)) {
        (Some(value), _) if is_signed => i32::try_from(value).is_ok(),
        (Some(value), _) => u32::try_from(value).is_ok(),
        (_, Some(inner)) if inner.bits == 32 && inner.is_signed == is_signed => {
            return Some(inner.source);
        }
        (_, Some(inner)) if inner.is_signed => is_signed && inner.bits < 32,
        _ => field::significant_bits(selector, reg) + u32::from(is_signed) <= 32,
    };
    fits.then_some(reg)
}

fn product(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let [result, left, right] = selector.func.regs(inst);
    if let Some(shifted) = operand::shifted(selector, result) {
        field::shift_by_constant(selector, to, ty, shifted);
        return;
    }
    let factors @ [value, factor] = selector.constant_last([left, right]);
    let power = |of: fn(i64) -> i64| {
        let power = super::unsigned(ty, of(selector.func.constant(factor)?));
        power.is_power_of_two().then(|| power.ilog2())
    };
    let shifted = |operation: Arithmetic, amount| operation.shifted(ty, Shift::Lsl, amount);
    if let Some(amount) = power(|factor| factor.wrapping_sub(1)) {
        selector.op(shifted(Arithmetic::Add, amount), to, (value, value));
    } else if let Some(amount) = power(i64::wrapping_neg) {
        selector.op(shifted(Arithmetic::Sub, amount), to, (ZR, value));
    } else if let Some(amount) = power(|factor| 1i64.wrapping_sub(factor)) {
        selector.op(shifted(Arithmetic::Sub, amount), to, (value, value));
    } else if let Some(amount) = power(|factor| factor.wrapping_add(1)) {
        let raised = selector.integer(Bitfield::Ubfm.insert(ty, amount, ty.bits() - amount), value);
        selector.op(Arithmetic::Sub.on(ty), to, (raised, value));
    } else {
        multiply_add(selector, Arithmetic::Add, to, ty, factors, ZR);
    }
}
