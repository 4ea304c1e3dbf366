//! Bit vectors that need no allocation.

use super::BitVector;

/// An operand or a result of at most [`Word::MAX_WIDTH`] bits. There is room for twice as many, which
/// products and overflow checks pass through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word {
    /// Zero above the width.
    bits: u128,
    width: u32,
}

impl Word {
    pub const MAX_WIDTH: u32 = 64;

    /// The low `width` bits of `bits`.
    #[inline]
    pub fn new(bits: u64, width: u32) -> Word {
        debug_assert!(width <= Word::MAX_WIDTH);
        Word::wrap(bits.into(), width)
    }

    #[inline]
    pub fn to_u64(self) -> u64 {
        self.bits as u64
    }

    /// Reads a truth value.
    #[inline]
    pub fn holds(self) -> bool {
        self.bits != 0
    }

    #[inline]
    fn wrap(bits: u128, width: u32) -> Word {
        Word { bits: bits & u128::MAX >> (u128::BITS - width), width }
    }

    #[inline]
    fn with_bits(self, bits: u128) -> Word {
        Word::wrap(bits, self.width)
    }

    #[inline]
    fn spare_bits(self) -> u32 {
        u128::BITS - self.width
    }

    #[inline]
    fn to_amount(self) -> u32 {
        self.bits.try_into().unwrap_or(u32::MAX)
    }
}

impl BitVector for Word {
    fn width(&self) -> u32 {
        self.width
    }

    fn constant(&self, value: i64) -> Word {
        self.with_bits(i128::from(value) as u128)
    }

    fn resize(&self, width: u32) -> Word {
        Word::wrap(self.bits, width)
    }

    fn add(&self, other: &Word) -> Word {
        self.with_bits(self.bits.wrapping_add(other.bits))
    }

    fn sub(&self, other: &Word) -> Word {
        self.with_bits(self.bits.wrapping_sub(other.bits))
    }

    fn mul(&self, other: &Word) -> Word {
        self.with_bits(self.bits.wrapping_mul(other.bits))
    }

    fn div(&self, other: &Word) -> Word {
        self.with_bits(self.bits.checked_div(other.bits).unwrap_or(0))
    }

    fn rem(&self, other: &Word) -> Word {
        self.with_bits(self.bits.checked_rem(other.bits).unwrap_or(0))
    }

    fn and(&self, other: &Word) -> Word {
        self.with_bits(self.bits & other.bits)
    }

    fn or(&self, other: &Word) -> Word {
        self.with_bits(self.bits | other.bits)
    }

    fn xor(&self, other: &Word) -> Word {
        self.with_bits(self.bits ^ other.bits)
    }

    fn shl(&self, amount: &Word) -> Word {
        self.with_bits(self.bits.unbounded_shl(amount.to_amount()))
    }

    fn lshr(&self, amount: &Word) -> Word {
        self.with_bits(self.bits.unbounded_shr(amount.to_amount()))
    }

    fn count_ones(&self) -> Word {
        self.with_bits(self.bits.count_ones().into())
    }

    fn leading_zeros(&self) -> Word {
        self.with_bits((self.bits.leading_zeros() - self.spare_bits()).into())
    }

    fn reverse_bits(&self) -> Word {
        self.with_bits(self.bits.reverse_bits() >> self.spare_bits())
    }

    fn swap_bytes(&self) -> Word {
        self.with_bits(self.bits.swap_bytes() >> self.spare_bits())
    }

    fn equals(&self, other: &Word) -> Word {
        Word::wrap((self.bits == other.bits).into(), 1)
    }

    fn is_below(&self, other: &Word) -> Word {
        Word::wrap((self.bits < other.bits).into(), 1)
    }

    fn select(&self, yes: &Word, no: &Word) -> Word {
        if self.holds() { *yes } else { *no }
    }
}
