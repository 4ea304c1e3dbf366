//! Operations on scalar integers and pointers. Each is computed exactly, and then wrapped.

use num_bigint::BigInt;

use super::Outcome;
use super::value::{Noise, Value, power_of_two};
use crate::Opcode::{self, *};
use crate::{Extension, Imm, IntPredicate, Type};

/// Whether the opcode reads its operands, and limits its result, as signed numbers.
fn is_signed(opcode: Opcode) -> bool {
    matches!(opcode, Sext | Sdiv | Srem | Smulh | Smin | Smax | Abs | Ashr | Scmp | SshlSat)
        || matches!(opcode, Saddo | Ssubo | Smulo | Sadde | Ssube | SaddSat | SsubSat)
}

pub(super) fn number(value: &Value, signed: bool) -> BigInt {
    if signed { value.signed() } else { value.unsigned() }
}

/// The number closest to `exact` that `ty` can hold.
pub(super) fn saturate(exact: BigInt, ty: Type, signed: bool) -> BigInt {
    let limit = power_of_two(ty.bits() - u32::from(signed));
    exact.clamp(if signed { -&limit } else { BigInt::ZERO }, limit - 1)
}

pub(super) fn fits(exact: &BigInt, ty: Type, signed: bool) -> bool {
    number(&Value::new(ty, exact.clone()), signed) == *exact
}

/// Result `index` of the operation, which is a `ty`. Result 1 is the overflow flag.
pub(super) fn evaluate(
    opcode: Opcode,
    imm: Imm,
    (index, ty): (usize, Type),
    args: &[Value],
    noise: &mut Noise,
) -> Outcome<Value> {
    if opcode == Anyext {
        return Ok(args[0].resize(ty, Extension::Any, noise));
    }
    Ok(match exact(opcode, imm, args)? {
        Some(exact) if index == 1 => Value::new(ty, !fits(&exact, args[0].ty(), is_signed(opcode))),
        Some(exact) => Value::new(ty, exact),
        None => noise.value(ty),
    })
}

/// The result before it is wrapped; `None` if it is arbitrary.
fn exact(opcode: Opcode, imm: Imm, args: &[Value]) -> Outcome<Option<BigInt>> {
    let (ty, signed) = (args[0].ty(), is_signed(opcode));
    let width = ty.bits();
    let a = number(&args[0], signed);
    let b = || number(&args[1], signed);
    let carry = || args.get(2).map_or(0, Value::to_u64);
    Ok(Some(match opcode {
        Sext | Zext | Trunc | PtrToInt | IntToPtr => a,
        Add | PtrAdd | Uaddo | Saddo | Uadde | Sadde => a + b() + carry(),
        Sub | Usubo | Ssubo | Usube | Ssube => a - b() - carry(),
        Mul | Umulo | Smulo => a * b(),
        Smulh | Umulh => (a * b()) >> width,
        UaddSat | SaddSat => saturate(a + b(), ty, signed),
        UsubSat | SsubSat => saturate(a - b(), ty, signed),
        Sdiv | Udiv | Srem | Urem => {
            ensure!(b() != BigInt::ZERO, "division by zero");
            let quotient = &a / b();
            ensure!(fits(&quotient, ty, signed), "signed division overflows");
            if matches!(opcode, Sdiv | Udiv) { quotient } else { a % b() }
        }
        And | PtrMask => a & b(),
        Or => a | b(),
        Xor => a ^ b(),
        Smin | Umin => a.min(b()),
        Smax | Umax => a.max(b()),
        Abs => a.magnitude().clone().into(),
        SextInreg => Value::new(Type::int(imm.int() as u32), a).signed(),
        Shl | Lshr | Ashr | SshlSat | UshlSat => {
            return Ok(args[1].below(width).map(|amount| match opcode {
                Shl => a << amount,
                Lshr | Ashr => a >> amount,
                _ => saturate(a << amount, ty, signed),
            }));
        }
        Rotl | Rotr => funnel_shift(opcode == Rotl, &args[0], &args[0], &args[1]),
        Fshl | Fshr => funnel_shift(opcode == Fshl, &args[0], &args[1], &args[2]),
        Icmp => -BigInt::from(compare(imm.int_predicate(), &args[0], &args[1])),
        Scmp | Ucmp => (a.cmp(&b()) as i8).into(),
        _ => return Ok(rearrange_or_count(opcode, &args[0])),
    }))
}

fn rearrange_or_count(opcode: Opcode, value: &Value) -> Option<BigInt> {
    let (ty, bits) = (value.ty(), value.unsigned());
    let width = u64::from(ty.bits());
    let reverse = |each: fn(u8) -> u8| {
        let bytes: Vec<_> = value.to_bytes().into_iter().map(each).collect();
        BigInt::from_bytes_be(num_bigint::Sign::Plus, &bytes)
    };
    Some(match opcode {
        CtlzZeroUndef | CttzZeroUndef if bits == BigInt::ZERO => return None,
        Ctlz | CtlzZeroUndef => (width - bits.bits()).into(),
        Cttz | CttzZeroUndef => bits.trailing_zeros().unwrap_or(width).into(),
        Ctpop => bits.magnitude().count_ones().into(),
        Bswap => reverse(|byte| byte),
        Bitreverse => reverse(u8::reverse_bits) >> (8 * ty.bytes() - ty.bits()),
        _ => unreachable!("{} is no operation on integers", opcode.name()),
    })
}

fn funnel_shift(is_left: bool, high: &Value, low: &Value, amount: &Value) -> BigInt {
    let width = high.ty().bits();
    let amount = Value::new(Type::I32, amount.unsigned() % width).to_u64() as u32;
    (high.unsigned() << width | low.unsigned()) >> if is_left { width - amount } else { amount }
}

fn compare(predicate: IntPredicate, left: &Value, right: &Value) -> bool {
    use IntPredicate::*;
    let order = number(left, predicate.is_signed()).cmp(&number(right, predicate.is_signed()));
    match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Ult | Slt => order.is_lt(),
        Ule | Sle => order.is_le(),
        Ugt | Sgt => order.is_gt(),
        Uge | Sge => order.is_ge(),
    }
}
