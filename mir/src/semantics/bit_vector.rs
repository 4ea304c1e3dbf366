//! The few operations that the meaning of every integer opcode is written in.

/// Bits of a fixed width, as in SMT-LIB's theory of bit vectors. A truth value is one bit.
///
/// The operands of an operation have one width, which its result has too unless it says otherwise.
/// Every operation is total, and wraps.
pub trait BitVector: Clone {
    fn width(&self) -> u32;
    /// `value`, truncated or sign-extended to the width of `self`.
    fn constant(&self, value: i64) -> Self;
    /// Truncates or zero-extends.
    fn resize(&self, width: u32) -> Self;

    fn add(&self, other: &Self) -> Self;
    fn sub(&self, other: &Self) -> Self;
    fn mul(&self, other: &Self) -> Self;
    /// The unsigned quotient. Division by zero may give anything.
    fn div(&self, other: &Self) -> Self;
    /// The unsigned remainder. Division by zero may give anything.
    fn rem(&self, other: &Self) -> Self;
    fn and(&self, other: &Self) -> Self;
    fn or(&self, other: &Self) -> Self;
    fn xor(&self, other: &Self) -> Self;
    /// A shift by the width or more gives zero.
    fn shl(&self, amount: &Self) -> Self;
    /// A shift by the width or more gives zero.
    fn lshr(&self, amount: &Self) -> Self;

    fn count_ones(&self) -> Self;
    fn leading_zeros(&self) -> Self;
    fn reverse_bits(&self) -> Self;
    /// The width is a whole number of bytes.
    fn swap_bytes(&self) -> Self;

    /// Gives a truth value.
    fn equals(&self, other: &Self) -> Self;
    /// The unsigned order. Gives a truth value.
    fn is_below(&self, other: &Self) -> Self;
    /// `self` is a truth value.
    fn select(&self, yes: &Self, no: &Self) -> Self;

    fn not(&self) -> Self {
        self.xor(&self.constant(-1))
    }

    fn equals_constant(&self, value: i64) -> Self {
        self.equals(&self.constant(value))
    }

    /// The `width` bits from bit `offset` on.
    fn bits_from(&self, offset: u32, width: u32) -> Self {
        self.lshr(&self.constant(offset.into())).resize(width)
    }

    /// The most negative number of this width.
    fn signed_min(&self) -> Self {
        self.constant(1).shl(&self.constant((self.width() - 1).into()))
    }

    fn is_negative(&self) -> Self {
        self.bits_from(self.width() - 1, 1)
    }

    /// A shift by the width or more leaves only copies of the sign.
    fn ashr(&self, amount: &Self) -> Self {
        self.is_negative().select(&self.not().lshr(amount).not(), &self.lshr(amount))
    }

    /// The signed order.
    fn is_less(&self, other: &Self) -> Self {
        let sign = self.signed_min();
        self.xor(&sign).is_below(&other.xor(&sign))
    }

    fn negate_if(&self, condition: &Self) -> Self {
        condition.select(&self.constant(0).sub(self), self)
    }

    /// The absolute value, as an unsigned number.
    fn magnitude(&self) -> Self {
        self.negate_if(&self.is_negative())
    }

    /// `width` is at least that of `self`.
    fn sign_extend(&self, width: u32) -> Self {
        let sign = self.signed_min().resize(width);
        self.resize(width).xor(&sign).sub(&sign)
    }

    fn extend(&self, width: u32, is_signed: bool) -> Self {
        if is_signed { self.sign_extend(width) } else { self.resize(width) }
    }
}
