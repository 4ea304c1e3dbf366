//! Runs the [`semantics`] of integers and pointers on scalar values: in words where they fit, and
//! else in big integers.

use num_bigint::{BigInt, BigUint};

use super::Outcome;
use super::value::{Noise, Value};
use crate::semantics::{self, BitVector, Word};
use crate::{Extension, Imm, Opcode, Type};

/// Result `index` of the operation, which is a `ty`. Result 1 is the overflow flag.
pub(super) fn evaluate(
    opcode: Opcode,
    imm: Imm,
    index: usize,
    ty: Type,
    args: &[Value],
    noise: &mut Noise,
) -> Outcome<Value> {
    if opcode == Opcode::Anyext {
        return Ok(args[0].resize(ty, Extension::Any, noise));
    }
    let fits = |ty: Type| ty.bits() <= Word::MAX_WIDTH;
    let bits = if fits(ty) && args.iter().all(|arg| fits(arg.ty())) {
        result::<Word>(opcode, imm, index, ty.bits(), args)?
    } else {
        result::<Big>(opcode, imm, index, ty.bits(), args)?
    };
    Ok(bits.map_or_else(|| noise.value(ty), |bits| Value::new(ty, bits)))
}

/// `None` if it is arbitrary.
fn result<B: Concrete>(
    opcode: Opcode,
    imm: Imm,
    index: usize,
    width: u32,
    args: &[Value],
) -> Outcome<Option<BigInt>> {
    let args: Vec<B> = args.iter().map(B::from_value).collect();
    for (condition, fault) in semantics::undefined_if(opcode, &args) {
        ensure!(condition.is_zero(), "{fault}");
    }
    if semantics::arbitrary_if(opcode, &args).is_some_and(|condition| !condition.is_zero()) {
        return Ok(None);
    }
    let result = match index {
        0 => semantics::value(opcode, imm, width, &args).expect("it is an operation on integers"),
        _ => semantics::overflow(opcode, &args),
    };
    Ok(Some(result.into_integer()))
}

/// A bit vector whose bits can be read.
trait Concrete: BitVector {
    fn from_value(value: &Value) -> Self;
    fn is_zero(&self) -> bool;
    fn into_integer(self) -> BigInt;
}

impl Concrete for Word {
    fn from_value(value: &Value) -> Word {
        Word::new(value.to_u64(), value.ty().bits())
    }

    fn is_zero(&self) -> bool {
        !self.holds()
    }

    fn into_integer(self) -> BigInt {
        self.to_u64().into()
    }
}

/// A bit vector of any width.
#[derive(Clone)]
struct Big {
    /// Zero above the width.
    bits: BigUint,
    width: u32,
}

impl Big {
    fn wrap(mut bits: BigUint, width: u32) -> Big {
        if bits.bits() > width.into() {
            bits &= (BigUint::from(1u8) << width) - 1u8;
        }
        Big { bits, width }
    }

    fn with_bits(&self, bits: impl Into<BigUint>) -> Big {
        Big::wrap(bits.into(), self.width)
    }

    /// As an amount to shift by. No shift needs more than the width.
    fn to_amount(&self) -> u32 {
        u32::try_from(&self.bits).map_or(self.width, |amount| amount.min(self.width))
    }

    /// The bytes in the opposite order, each passed through `map`.
    fn reversed_bytes(&self, map: fn(u8) -> u8) -> BigUint {
        let mut bytes: Vec<u8> = self.bits.to_bytes_le().into_iter().map(map).collect();
        bytes.resize(self.width.div_ceil(8) as usize, 0);
        BigUint::from_bytes_be(&bytes)
    }
}

impl Concrete for Big {
    fn from_value(value: &Value) -> Big {
        Big { bits: value.unsigned().into_parts().1, width: value.ty().bits() }
    }

    fn is_zero(&self) -> bool {
        self.bits == BigUint::ZERO
    }

    fn into_integer(self) -> BigInt {
        self.bits.into()
    }
}

impl BitVector for Big {
    fn width(&self) -> u32 {
        self.width
    }

    fn constant(&self, value: i64) -> Big {
        let magnitude = self.with_bits(value.unsigned_abs());
        if value < 0 { self.with_bits(0u8).sub(&magnitude) } else { magnitude }
    }

    fn resize(&self, width: u32) -> Big {
        Big::wrap(self.bits.clone(), width)
    }

    fn add(&self, other: &Big) -> Big {
        self.with_bits(&self.bits + &other.bits)
    }

    fn sub(&self, other: &Big) -> Big {
        self.with_bits((BigUint::from(1u8) << self.width) + &self.bits - &other.bits)
    }

    fn mul(&self, other: &Big) -> Big {
        self.with_bits(&self.bits * &other.bits)
    }

    fn div(&self, other: &Big) -> Big {
        if other.is_zero() { other.clone() } else { self.with_bits(&self.bits / &other.bits) }
    }

    fn rem(&self, other: &Big) -> Big {
        if other.is_zero() { other.clone() } else { self.with_bits(&self.bits % &other.bits) }
    }

    fn and(&self, other: &Big) -> Big {
        self.with_bits(&self.bits & &other.bits)
    }

    fn or(&self, other: &Big) -> Big {
        self.with_bits(&self.bits | &other.bits)
    }

    fn xor(&self, other: &Big) -> Big {
        self.with_bits(&self.bits ^ &other.bits)
    }

    fn shl(&self, amount: &Big) -> Big {
        self.with_bits(&self.bits << amount.to_amount())
    }

    fn lshr(&self, amount: &Big) -> Big {
        self.with_bits(&self.bits >> amount.to_amount())
    }

    fn count_ones(&self) -> Big {
        self.with_bits(self.bits.count_ones())
    }

    fn leading_zeros(&self) -> Big {
        self.with_bits(u64::from(self.width) - self.bits.bits())
    }

    fn reverse_bits(&self) -> Big {
        let padding = self.width.next_multiple_of(8) - self.width;
        self.with_bits(self.reversed_bytes(u8::reverse_bits) >> padding)
    }

    fn swap_bytes(&self) -> Big {
        self.with_bits(self.reversed_bytes(|byte| byte))
    }

    fn equals(&self, other: &Big) -> Big {
        Big::wrap((self.bits == other.bits).into(), 1)
    }

    fn is_below(&self, other: &Big) -> Big {
        Big::wrap((self.bits < other.bits).into(), 1)
    }

    fn select(&self, yes: &Big, no: &Big) -> Big {
        if self.is_zero() { no.clone() } else { yes.clone() }
    }
}

#[cfg(test)]
mod tests {
    use legato_testing::{Rng, seed};

    use super::*;
    use crate::IntPredicate;

    /// The two kinds of bit vector share no code, so each checks the other.
    #[test]
    fn words_and_big_integers_agree() {
        let mut rng = Rng::with_seed(seed());
        let mut compared = 0;
        for &opcode in &Opcode::ALL.repeat(300) {
            let bytes = rng.u32(1..=8);
            let width = if opcode == Opcode::Bswap { 8 * bytes } else { rng.u32(1..=64) };
            let imm = match opcode {
                Opcode::Icmp => Imm::IntPredicate(*rng.choice(IntPredicate::ALL).unwrap()),
                _ => Imm::Int(rng.u32(1..=width).into()),
            };
            let operand = |_| Value::new(Type::int(width), rng.i64(..) >> rng.u32(..64));
            let operands = [0, 1, 2].map(operand);
            for args in [&operands[..1], &operands[..2], &operands] {
                let words: Vec<Word> = args.iter().map(Word::from_value).collect();
                if semantics::value(opcode, imm, width, &words).is_some() {
                    let word = result::<Word>(opcode, imm, 0, width, args).ok();
                    let big = result::<Big>(opcode, imm, 0, width, args).ok();
                    assert_eq!(word, big, "{opcode:?} of {args:?}");
                    compared += 1;
                }
            }
        }
        assert!(compared > 10_000);
    }
}
