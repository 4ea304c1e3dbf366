//! What the opcodes on integers mean, one lane at a time. This is their only definition.
//!
//! It is written over [`BitVector`], and never branches on an operand's value. The constant folder
//! runs it on a [`Word`], the interpreter on big integers too, and a symbolic term would do as well.
//!
//! An instruction's behaviour is undefined if a condition of [`undefined_if`] holds. Otherwise its
//! result is arbitrary if [`arbitrary_if`] holds, and else [`value`]. A second result is [`overflow`].

mod bit_vector;
mod word;

pub use bit_vector::BitVector;
pub use word::Word;

use crate::Opcode::{self, *};
use crate::{Imm, IntPredicate};

/// The first result, of `width` bits. `None` for an opcode that is no arithmetic on integers.
#[inline]
pub fn value<B: BitVector>(opcode: Opcode, imm: Imm, width: u32, args: &[B]) -> Option<B> {
    match args {
        [a] => unary(opcode, imm, width, a),
        [a, b] => binary(opcode, imm, width, a, b),
        [a, b, c] => ternary(opcode, a, b, c),
        _ => None,
    }
}

/// The second result of an opcode that has one: whether the exact result differs from the first.
pub fn overflow<B: BitVector>(opcode: Opcode, args: &[B]) -> B {
    let width = args[0].width();
    let is_signed = is_signed(opcode);
    let exact = exact(opcode, &args[0], &args[1], args.get(2));
    exact.resize(width).extend(exact.width(), is_signed).equals(&exact).not()
}

/// The condition under which the result is arbitrary, if there is one.
#[inline]
pub fn arbitrary_if<B: BitVector>(opcode: Opcode, args: &[B]) -> Option<B> {
    match opcode {
        Shl | Lshr | Ashr | SshlSat | UshlSat => {
            // The amount's own type may be too narrow to hold the width.
            let amount = args[1].resize(args[1].width().max(u32::BITS));
            Some(amount.is_below(&amount.constant(args[0].width().into())).not())
        }
        CtlzZeroUndef | CttzZeroUndef => Some(args[0].equals_constant(0)),
        _ => None,
    }
}

/// The conditions under which the behaviour is undefined, each with its name.
#[inline]
pub fn undefined_if<B: BitVector>(
    opcode: Opcode,
    args: &[B],
) -> impl Iterator<Item = (B, &'static str)> {
    let mut conditions = [None, None];
    if matches!(opcode, Udiv | Urem | Sdiv | Srem) {
        conditions[0] = Some((args[1].equals_constant(0), "division by zero"));
    }
    if matches!(opcode, Sdiv | Srem) {
        let overflows = args[0].equals(&args[0].signed_min()).and(&args[1].equals_constant(-1));
        conditions[1] = Some((overflows, "signed division overflows"));
    }
    conditions.into_iter().flatten()
}

/// The first result of an operation on constants of at most 64 bits, if that is one certain value.
pub fn fold(opcode: Opcode, imm: Imm, width: u32, args: &[Word]) -> Option<u64> {
    let result = value(opcode, imm, width, args)?;
    let is_open = arbitrary_if(opcode, args).is_some_and(Word::holds)
        || undefined_if(opcode, args).any(|(condition, _)| condition.holds());
    if is_open { None } else { Some(result.to_u64()) }
}

/// Whether the opcode reads its operands, and limits its result, as signed numbers.
fn is_signed(opcode: Opcode) -> bool {
    matches!(opcode, Smulh | Saddo | Ssubo | Smulo | Sadde | Ssube | SaddSat | SsubSat)
}

fn unary<B: BitVector>(opcode: Opcode, imm: Imm, width: u32, a: &B) -> Option<B> {
    Some(match opcode {
        Zext | Trunc | PtrToInt | IntToPtr => a.resize(width),
        Sext => a.sign_extend(width),
        SextInreg => a.resize(imm.int() as u32).sign_extend(width),
        Abs => a.magnitude(),
        Ctlz | CtlzZeroUndef => a.leading_zeros(),
        Cttz | CttzZeroUndef => a.reverse_bits().leading_zeros(),
        Ctpop => a.count_ones(),
        Bswap => a.swap_bytes(),
        Bitreverse => a.reverse_bits(),
        _ => return None,
    })
}

fn binary<B: BitVector>(opcode: Opcode, imm: Imm, width: u32, a: &B, b: &B) -> Option<B> {
    Some(match opcode {
        Add | PtrAdd | Uaddo | Saddo => a.add(b),
        Sub | Usubo | Ssubo => a.sub(b),
        Mul | Umulo | Smulo => a.mul(b),
        And | PtrMask => a.and(b),
        Or => a.or(b),
        Xor => a.xor(b),
        Udiv => a.div(b),
        Urem => a.rem(b),
        Sdiv => a.magnitude().div(&b.magnitude()).negate_if(&a.xor(b).is_negative()),
        Srem => a.magnitude().rem(&b.magnitude()).negate_if(&a.is_negative()),
        Smulh | Umulh => exact(opcode, a, b, None).bits_from(width, width),
        Umin => a.is_below(b).select(a, b),
        Umax => a.is_below(b).select(b, a),
        Smin => a.is_less(b).select(a, b),
        Smax => a.is_less(b).select(b, a),
        UaddSat | SaddSat | UsubSat | SsubSat => saturate(opcode, a, b),
        // An amount that does not fit in the width makes the result arbitrary.
        Shl | Lshr | Ashr | SshlSat | UshlSat => shift(opcode, a, &b.resize(width)),
        Rotl => funnel_shift(Fshl, a, a, b),
        Rotr => funnel_shift(Fshr, a, a, b),
        Icmp => compare(imm.int_predicate(), a, b).sign_extend(width),
        Ucmp => a.is_below(b).sign_extend(width).add(&b.is_below(a).resize(width)),
        Scmp => a.is_less(b).sign_extend(width).add(&b.is_less(a).resize(width)),
        _ => return None,
    })
}

fn ternary<B: BitVector>(opcode: Opcode, a: &B, b: &B, c: &B) -> Option<B> {
    match opcode {
        Uadde | Sadde | Usube | Ssube => Some(exact(opcode, a, b, Some(c)).resize(a.width())),
        Fshl | Fshr => Some(funnel_shift(opcode, a, b, c)),
        _ => None,
    }
}

/// A sum, a difference or a product in twice the width, where it cannot overflow.
fn exact<B: BitVector>(opcode: Opcode, a: &B, b: &B, carry: Option<&B>) -> B {
    let width = 2 * a.width();
    let a = a.extend(width, is_signed(opcode));
    let b = b.extend(width, is_signed(opcode));
    let carry = carry.map_or_else(|| a.constant(0), |carry| carry.resize(width));
    match opcode {
        Uaddo | Saddo | Uadde | Sadde | UaddSat | SaddSat => a.add(&b).add(&carry),
        Usubo | Ssubo | Usube | Ssube | UsubSat | SsubSat => a.sub(&b).sub(&carry),
        Umulo | Smulo | Umulh | Smulh => a.mul(&b),
        _ => unreachable!("{} cannot overflow", opcode.name()),
    }
}

fn saturate<B: BitVector>(opcode: Opcode, a: &B, b: &B) -> B {
    let limit = match opcode {
        UaddSat => a.constant(-1),
        UsubSat => a.constant(0),
        _ => signed_limit_toward(a),
    };
    let wrapped = exact(opcode, a, b, None).resize(a.width());
    overflow(opcode, &[a.clone(), b.clone()]).select(&limit, &wrapped)
}

/// The signed number farthest from zero that has the sign of `a`.
fn signed_limit_toward<B: BitVector>(a: &B) -> B {
    let min = a.signed_min();
    a.is_negative().select(&min, &min.not())
}

fn shift<B: BitVector>(opcode: Opcode, a: &B, amount: &B) -> B {
    let (back, limit) = match opcode {
        Shl => return a.shl(amount),
        Lshr => return a.lshr(amount),
        Ashr => return a.ashr(amount),
        UshlSat => (Lshr, a.constant(-1)),
        _ => (Ashr, signed_limit_toward(a)),
    };
    let shifted = a.shl(amount);
    shift(back, &shifted, amount).equals(a).select(&shifted, &limit)
}

fn funnel_shift<B: BitVector>(opcode: Opcode, high: &B, low: &B, amount: &B) -> B {
    let width = high.width();
    let [high, low, amount] = [high, low, amount].map(|half| half.resize(2 * width));
    let half = amount.constant(width.into());
    let amount = amount.rem(&half);
    let both = high.shl(&half).or(&low);
    match opcode {
        Fshl => both.shl(&amount).bits_from(width, width),
        _ => both.lshr(&amount).resize(width),
    }
}

fn compare<B: BitVector>(predicate: IntPredicate, a: &B, b: &B) -> B {
    use IntPredicate::*;
    match predicate {
        Eq => a.equals(b),
        Ne => a.equals(b).not(),
        Ult => a.is_below(b),
        Uge => a.is_below(b).not(),
        Ugt => b.is_below(a),
        Ule => b.is_below(a).not(),
        Slt => a.is_less(b),
        Sge => a.is_less(b).not(),
        Sgt => b.is_less(a),
        Sle => b.is_less(a).not(),
    }
}
