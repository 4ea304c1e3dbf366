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

pub(super) fn select(s: &mut Selector, inst: Inst, to: Register, ty: Type) {
    use Opcode::*;
    let (opcode, uses) = (s.func[inst].opcode, s.func.uses(inst));
    let &[left, right] = uses else { return unary(s, opcode, to, ty, uses[0]) };
    let uses = [left, right];
    match opcode {
        Add => sum(s, Arithmetic::Add, to, ty, s.constant_last(uses)),
        Sub => sum(s, Arithmetic::Sub, to, ty, uses),
        Mul => product(s, inst, to, ty),
        And if field::mask(s, inst, to, ty).is_some() => {}
        And => operand::logical(s, Logical::And, ty, to, uses),
        Or if field::join(s, to, ty, uses).is_some() => {}
        Or => operand::logical(s, Logical::Orr, ty, to, uses),
        Xor => operand::logical(s, Logical::Eor, ty, to, uses),
        Sdiv => s.op(Plain::Sdiv.on(ty), to, (left, right)),
        Udiv => s.op(Plain::Udiv.on(ty), to, (left, right)),
        Smulh => s.op(Plain::Smulh.on(ty), to, (left, right)),
        Umulh => s.op(Plain::Umulh.on(ty), to, (left, right)),
        _ => unreachable!("{} is not legal for {ty}", opcode.name()),
    }
}

fn unary(s: &mut Selector, opcode: Opcode, to: Register, ty: Type, value: Reg) {
    match opcode {
        Opcode::Ctlz => s.op(Plain::Clz.on(ty), to, value),
        Opcode::Bitreverse => s.op(Plain::Rbit.on(ty), to, value),
        Opcode::Bswap => s.op(reverse_bytes(ty), to, value),
        Opcode::Abs => {
            let value = s.input(value);
            condition::compare_with_zero(s, ty, value);
            s.op(Choice::Csneg.when(ty, Condition::Pl), to, (value, value));
        }
        Opcode::Ctpop => {
            let bits = s.vector(
                Crossing::FmovToFloat.between(ty, if ty == I64 { F64 } else { F32 }),
                value,
            );
            let counts = s.vector(Lanes::Cnt.on(V8I8), bits);
            let total = s.vector(Lanes::Addv.on(V8I8), counts);
            s.op(Crossing::FmovToInteger.between(I32, F32), to, total);
        }
        _ => unreachable!("{} is not legal for {ty}", opcode.name()),
    }
}

pub(super) fn sum(s: &mut Selector, operation: Arithmetic, to: Register, ty: Type, uses: [Reg; 2]) {
    let commutes = operation == Arithmetic::Add;
    let mut fused = |left, right| {
        accumulate(s, operation, to, ty, [left, right])
            .or_else(|| count_if(s, operation, to, ty, [left, right]))
    };
    let done = match commutes {
        true => either(uses, &mut fused),
        false => fused(uses[0], uses[1]),
    };
    if done.or_else(|| add_in_two_steps(s, operation, to, ty, uses)).is_none() {
        operand::arithmetic(s, operation, ty, to, uses, commutes);
    }
}

/// Adds a constant of up to 24 bits, where making it would take two instructions.
fn add_in_two_steps(
    s: &mut Selector,
    operation: Arithmetic,
    to: Register,
    ty: Type,
    [left, right]: [Reg; 2],
) -> Option<()> {
    let value = s.func.constant(right).filter(|value| value.unsigned_abs() > 0xFFFF)?;
    let low = Some(value % 0x1000).filter(|&low| low != 0)?;
    let partial = s.integer(operation.immediate(ty, value - low)?, left);
    s.op(operation.immediate(ty, low)?, to, partial);
    Some(())
}

/// Adds a condition as a number.
fn count_if(
    s: &mut Selector,
    operation: Arithmetic,
    to: Register,
    ty: Type,
    [count, step]: [Reg; 2],
) -> Option<()> {
    let extend = if operation == Arithmetic::Add { Opcode::Zext } else { Opcode::Sext };
    let [flag] = s.fold(step, extend)?;
    s.foldable(flag, Opcode::Icmp)?;
    let (condition, count) = (condition::flags(s, flag), OrZero(count));
    s.op(Choice::Csinc.when(ty, condition.inverse()), to, (count, count));
    Some(())
}

/// Adds or subtracts a product, unless that is better done by shifts.
fn accumulate(
    s: &mut Selector,
    operation: Arithmetic,
    to: Register,
    ty: Type,
    [total, product]: [Reg; 2],
) -> Option<()> {
    let factors = s.constant_last(s.fold(product, Opcode::Mul)?);
    let is_cheap =
        |factor: u64| factor.is_power_of_two() || factor.wrapping_sub(1).is_power_of_two();
    if s.func.constant(total).is_some_and(|total| total != 0)
        || s.func.unsigned_constant(factors[1]).is_some_and(is_cheap)
    {
        return None;
    }
    let total = OrZero(total).register(s);
    multiply_add(s, operation, to, ty, factors, total);
    Some(())
}

fn multiply_add(
    s: &mut Selector,
    operation: Arithmetic,
    to: Register,
    ty: Type,
    factors: [Reg; 2],
    total: Register,
) {
    let long = |is_signed, forms| {
        let [left, right] = factors.map(|factor| low_half(s, factor, is_signed));
        Some((forms, [left?, right?])).filter(|_| ty == I64)
    };
    let ([add, subtract], [left, right]) = long(false, [Plain::Umaddl, Plain::Umsubl])
        .or_else(|| long(true, [Plain::Smaddl, Plain::Smsubl]))
        .unwrap_or(([Plain::Madd, Plain::Msub], factors));
    let form = if operation == Arithmetic::Add { add } else { subtract };
    s.op(form.on(ty), to, (left, right, total));
}

/// A value whose low 32 bits extend to the `i64` in `reg`.
fn low_half(s: &Selector, reg: Reg, is_signed: bool) -> Option<Reg> {
    let fits = match (s.func.constant(reg), field::extension(s, reg)) {
        (Some(value), _) if is_signed => i32::try_from(value).is_ok(),
        (Some(value), _) => u32::try_from(value).is_ok(),
        (_, Some(inner)) if inner.bits == 32 && inner.is_signed == is_signed => {
            return Some(inner.source);
        }
        (_, Some(inner)) if inner.is_signed => is_signed && inner.bits < 32,
        _ => field::clean_bits(s, reg) + u32::from(is_signed) <= 32,
    };
    fits.then_some(reg)
}

fn product(s: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let [result, left, right] = s.func.regs(inst);
    if let Some(shifted) = operand::shifted(s, result) {
        return field::shift_by_constant(s, to, ty, shifted);
    }
    let factors @ [value, factor] = s.constant_last([left, right]);
    let power = |of: fn(i64) -> i64| {
        let power = super::unsigned(ty, of(s.func.constant(factor)?));
        power.is_power_of_two().then(|| power.ilog2())
    };
    let shifted = |operation: Arithmetic, amount| operation.shifted(ty, Shift::Lsl, amount);
    if let Some(amount) = power(|factor| factor.wrapping_sub(1)) {
        s.op(shifted(Arithmetic::Add, amount), to, (value, value));
    } else if let Some(amount) = power(i64::wrapping_neg) {
        s.op(shifted(Arithmetic::Sub, amount), to, (ZR, value));
    } else if let Some(amount) = power(|factor| 1i64.wrapping_sub(factor)) {
        s.op(shifted(Arithmetic::Sub, amount), to, (value, value));
    } else if let Some(amount) = power(|factor| factor.wrapping_add(1)) {
        let raised = s.integer(Bitfield::Ubfm.insert(ty, amount, ty.bits() - amount), value);
        s.op(Arithmetic::Sub.on(ty), to, (raised, value));
    } else {
        multiply_add(s, Arithmetic::Add, to, ty, factors, ZR);
    }
}
