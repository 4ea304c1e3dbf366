//! What is known of the bits of an integer of at most a word. For a vector it holds in every lane.

/// Both masks are clear above the width, which the methods take as `bits`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KnownBits {
    pub zeros: u64,
    pub ones: u64,
    /// How many bits under the sign are copies of it.
    pub sign_copies: u32,
}

/// The low `bits` bits.
#[inline]
pub fn low_mask(bits: u32) -> u64 {
    !u64::MAX.unbounded_shl(bits)
}

#[inline]
pub fn sign_extend(value: u64, bits: u32) -> i64 {
    (value as i64) << (64 - bits) >> (64 - bits)
}

impl KnownBits {
    pub const UNKNOWN: KnownBits = KnownBits { zeros: 0, ones: 0, sign_copies: 0 };

    #[inline]
    pub fn exactly(value: u64, bits: u32) -> KnownBits {
        KnownBits { zeros: !value & low_mask(bits), ones: value & low_mask(bits), sign_copies: 0 }
    }

    #[inline]
    pub fn at_most(limit: u64, bits: u32) -> KnownBits {
        let zeros = low_mask(bits) & !low_mask(64 - limit.leading_zeros());
        KnownBits { zeros, ..KnownBits::UNKNOWN }
    }

    /// The value, if every bit is known.
    #[inline]
    pub fn constant(self, bits: u32) -> Option<u64> {
        (self.zeros | self.ones == low_mask(bits)).then_some(self.ones)
    }

    /// The largest unsigned value, which is also the bits that may be set.
    #[inline]
    pub fn max_value(self, bits: u32) -> u64 {
        !self.zeros & low_mask(bits)
    }

    #[inline]
    pub fn is_non_negative(self, bits: u32) -> bool {
        self.zeros >> (bits - 1) == 1
    }

    /// What is known of a value that is one of the two.
    #[inline]
    pub fn meet(self, other: KnownBits) -> KnownBits {
        KnownBits {
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            sign_copies: self.sign_copies.min(other.sign_copies),
        }
    }

    /// The low `from` bits, extended by their sign to `bits`.
    #[inline]
    pub fn sign_extended(self, from: u32, bits: u32) -> KnownBits {
        let extend = |known| sign_extend(known, from) as u64 & low_mask(bits);
        KnownBits { zeros: extend(self.zeros), ones: extend(self.ones), sign_copies: bits - from }
    }

    #[inline]
    pub fn with_sign_copies(self, copies: u32) -> KnownBits {
        KnownBits { sign_copies: self.sign_copies.max(copies), ..self }
    }

    /// The same with the sign bit flipped, which turns the signed order into the unsigned one.
    #[inline]
    pub fn flip_sign(self, bits: u32) -> KnownBits {
        let change = (self.zeros ^ self.ones) & 1 << (bits - 1);
        KnownBits { zeros: self.zeros ^ change, ones: self.ones ^ change, sign_copies: 0 }
    }
}
