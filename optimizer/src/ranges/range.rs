//! The values that an integer or a pointer of at most a word may have, and what operations make of them.

use legato_mir::{IntPredicate, Opcode};

use crate::combine::{low_mask, sign_extend};

/// The two ways to read bits as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Unsigned,
    Signed,
}

impl Order {
    pub const BOTH: [Order; 2] = [Order::Unsigned, Order::Signed];

    pub fn of(predicate: IntPredicate) -> Order {
        if predicate.is_signed() { Order::Signed } else { Order::Unsigned }
    }

    /// All numbers of this width.
    #[inline]
    pub fn limits(self, bits: u32) -> Interval {
        let min = match self {
            Order::Unsigned => 0,
            Order::Signed => -(1 << (bits - 1)),
        };
        Interval { min, max: min + i128::from(low_mask(bits)) }
    }
}

/// Whole numbers that do not wrap, with both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub min: i128,
    pub max: i128,
}

impl Interval {
    pub fn contains(self, other: Interval) -> bool {
        self.min <= other.min && other.max <= self.max
    }

    pub fn shifted(self, distance: i128) -> Interval {
        Interval { min: self.min + distance, max: self.max + distance }
    }

    /// The exact results of an addition, a subtraction or a multiplication.
    pub fn apply(self, opcode: Opcode, other: Interval) -> Option<Interval> {
        Some(match opcode {
            Opcode::Add => Interval { min: self.min + other.min, max: self.max + other.max },
            Opcode::Sub => Interval { min: self.min - other.max, max: self.max - other.min },
            _ => {
                let corners = [
                    self.min.checked_mul(other.min)?,
                    self.min.checked_mul(other.max)?,
                    self.max.checked_mul(other.min)?,
                    self.max.checked_mul(other.max)?,
                ];
                Interval { min: *corners.iter().min()?, max: *corners.iter().max()? }
            }
        })
    }
}

/// A value lies in both an unsigned and a signed interval. Neither is ever empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    unsigned: [u64; 2],
    signed: [i64; 2],
    pub bits: u32,
}

impl Range {
    #[inline]
    pub fn full(bits: u32) -> Range {
        let signed_max = low_mask(bits - 1) as i64;
        Range { unsigned: [0, low_mask(bits)], signed: [!signed_max, signed_max], bits }
    }

    #[inline]
    pub fn exactly(value: u64, bits: u32) -> Range {
        Range { unsigned: [value & low_mask(bits); 2], signed: [sign_extend(value, bits); 2], bits }
    }

    /// The low `bits` bits of the numbers in `interval`.
    pub fn wrapping(interval: Interval, bits: u32) -> Range {
        let mut range = Range::full(bits);
        let Interval { min, max } = interval;
        if min >> bits == max >> bits {
            range.unsigned = [min, max].map(|end| end as u64 & low_mask(bits));
        }
        // Signed numbers wrap half a period later.
        let signed_period = |end: i128| ((end >> (bits - 1)) + 1) >> 1;
        if signed_period(min) == signed_period(max) {
            range.signed = [min, max].map(|end| sign_extend(end as u64, bits));
        }
        range
    }

    #[inline]
    pub fn interval(self, order: Order) -> Interval {
        match order {
            Order::Unsigned => {
                Interval { min: self.unsigned[0].into(), max: self.unsigned[1].into() }
            }
            Order::Signed => Interval { min: self.signed[0].into(), max: self.signed[1].into() },
        }
    }

    /// Sign-extended, as MIR's constants are.
    #[inline]
    pub fn constant(self) -> Option<i64> {
        (self.signed[0] == self.signed[1]).then_some(self.signed[0])
    }

    pub fn is_non_negative(self) -> bool {
        self.signed[0] >= 0
    }

    pub fn union(self, other: Range) -> Range {
        Range {
            unsigned: [
                self.unsigned[0].min(other.unsigned[0]),
                self.unsigned[1].max(other.unsigned[1]),
            ],
            signed: [self.signed[0].min(other.signed[0]), self.signed[1].max(other.signed[1])],
            bits: self.bits,
        }
    }

    /// `None` if no value lies in both.
    #[inline]
    pub fn intersection(self, other: Range) -> Option<Range> {
        let range = self.overlap(other)?;
        // An interval that lies within one half of all values says as much in the other order.
        let [low, high] = range.unsigned.map(|end| sign_extend(end, self.bits));
        let signed = if (low < 0) == (high < 0) { [low, high] } else { range.signed };
        let [low, high] = range.signed;
        let unsigned = range.signed.map(|end| end as u64 & low_mask(self.bits));
        let unsigned = if (low < 0) == (high < 0) { unsigned } else { range.unsigned };
        range.overlap(Range { unsigned, signed, bits: self.bits })
    }

    #[inline]
    fn overlap(self, other: Range) -> Option<Range> {
        let unsigned =
            [self.unsigned[0].max(other.unsigned[0]), self.unsigned[1].min(other.unsigned[1])];
        let signed = [self.signed[0].max(other.signed[0]), self.signed[1].min(other.signed[1])];
        let is_empty = unsigned[0] > unsigned[1] || signed[0] > signed[1];
        (!is_empty).then_some(Range { unsigned, signed, bits: self.bits })
    }

    /// The outcome of comparing any of its values with any of `other`, if that is always the same.
    #[inline]
    pub fn compare(self, predicate: IntPredicate, other: Range) -> Option<bool> {
        use IntPredicate::*;
        let order = Order::of(predicate);
        let is_less = |left: Range, right: Range| {
            let left = left.interval(order);
            let right = right.interval(order);
            (left.max < right.min || left.min >= right.max).then_some(left.max < right.min)
        };
        match predicate {
            Eq | Ne if self.overlap(other).is_none() => Some(predicate == Ne),
            Eq | Ne => self.constant().and(other.constant()).map(|_| predicate == Eq),
            Ult | Slt => is_less(self, other),
            Ugt | Sgt => is_less(other, self),
            Uge | Sge => is_less(self, other).map(|holds| !holds),
            Ule | Sle => is_less(other, self).map(|holds| !holds),
        }
    }

    /// Those of its values that stand in this relation to some value of `other`, or a few more.
    pub fn where_true(self, predicate: IntPredicate, other: Range) -> Option<Range> {
        use IntPredicate::*;
        let order = Order::of(predicate);
        let Interval { mut min, mut max } = self.interval(order);
        let bound = other.interval(order);
        match predicate {
            Eq => return self.intersection(other),
            Ne => return other.constant().map_or(Some(self), |_| self.without(other)),
            Ult | Slt => max = max.min(bound.max - 1),
            Ule | Sle => max = max.min(bound.max),
            Ugt | Sgt => min = min.max(bound.min + 1),
            Uge | Sge => min = min.max(bound.min),
        }
        self.narrowed(Interval { min, max })
    }

    /// An interval can lose only its ends.
    fn without(mut self, constant: Range) -> Option<Range> {
        for order in Order::BOTH {
            let Interval { min, max } = self.interval(order);
            let excluded = constant.interval(order).min;
            if min == excluded {
                self = self.narrowed(Interval { min: min + 1, max })?;
            } else if max == excluded {
                self = self.narrowed(Interval { min, max: max - 1 })?;
            }
        }
        Some(self)
    }

    fn narrowed(self, interval: Interval) -> Option<Range> {
        if interval.min > interval.max {
            return None;
        }
        self.intersection(Range::wrapping(interval, self.bits))
    }

    /// The results of an operation with one operand, which have `bits` bits.
    pub fn unary(self, opcode: Opcode, bits: u32) -> Option<Range> {
        use Opcode::*;
        let unsigned = Range::wrapping(self.interval(Order::Unsigned), bits);
        let signed = self.interval(Order::Signed);
        match opcode {
            Zext | PtrToInt | IntToPtr => Some(unsigned),
            Sext => Some(Range::wrapping(signed, bits)),
            Trunc | Copy | Freeze => unsigned.intersection(Range::wrapping(signed, bits)),
            Ctpop | Ctlz | Cttz => {
                Some(Range::wrapping(Interval { min: 0, max: bits.into() }, bits))
            }
            Abs => {
                Some(Range::wrapping(Interval { min: 0, max: signed.max.max(-signed.min) }, bits))
            }
            _ => None,
        }
    }

    /// The results of an operation with two operands.
    pub fn binary(self, opcode: Opcode, other: Range) -> Option<Range> {
        use Opcode::*;
        let bits = self.bits;
        let order = match opcode {
            Add | Sub | Mul => {
                let [unsigned, signed] = Order::BOTH.map(|order| {
                    let exact = self.interval(order).apply(opcode, other.interval(order));
                    exact.map_or(Range::full(bits), |exact| Range::wrapping(exact, bits))
                });
                return unsigned.intersection(signed);
            }
            Shl => {
                let amount =
                    other.constant().map(|_| other.unsigned[0]).filter(|&it| it < bits.into())?;
                return self.binary(Mul, Range::exactly(1 << amount, bits));
            }
            Ashr | Sdiv | Srem | Smin | Smax => Order::Signed,
            _ => Order::Unsigned,
        };
        let left = self.interval(order);
        let right = other.interval(order);
        let is_short_shift = other.unsigned[1] < bits.into();
        let [shortest, longest] = other.unsigned;
        let (min, max) = match opcode {
            And => (0, left.max.min(right.max)),
            Or => (left.min.max(right.min), fill_below(left.max | right.max)),
            Xor => (0, fill_below(left.max | right.max)),
            Lshr | Ashr if is_short_shift => (
                (left.min >> shortest).min(left.min >> longest),
                (left.max >> shortest).max(left.max >> longest),
            ),
            // A division by zero is left to trap.
            Udiv | Urem if right.max == 0 => return None,
            Udiv => (left.min / right.max, left.max / right.min.max(1)),
            Urem => (0, left.max.min(right.max - 1)),
            Sdiv if right.min > 0 => (
                (left.min / right.min).min(left.min / right.max),
                (left.max / right.min).max(left.max / right.max),
            ),
            Srem if right.min > 0 => {
                (left.min.clamp(1 - right.max, 0), left.max.clamp(0, right.max - 1))
            }
            Umin | Smin => (left.min.min(right.min), left.max.min(right.max)),
            Umax | Smax => (left.min.max(right.min), left.max.max(right.max)),
            _ => return None,
        };
        Some(Range::wrapping(Interval { min, max }, bits))
    }
}

/// `value` with all bits under its highest one set.
fn fill_below(value: i128) -> i128 {
    low_mask(i128::BITS - value.leading_zeros()).into()
}

#[cfg(test)]
mod tests {
    use legato_mir::Imm;
    use legato_mir::semantics::{Word, fold};
    use legato_testing::{Rng, seed};

    use super::*;

    /// A value, and a range that holds it.
    fn operand(rng: &mut Rng, bits: u32) -> (u64, Range) {
        let mut number = || (rng.i64(..) >> rng.u32(..64)) as u64 & low_mask(bits);
        let value = number();
        let range = Range::exactly(value, bits).union(Range::exactly(number(), bits));
        (value, if rng.u8(..4) == 0 { Range::exactly(value, bits) } else { range })
    }

    fn holds(range: Range, value: u64) -> bool {
        range.overlap(Range::exactly(value, range.bits)).is_some()
    }

    #[test]
    fn transfer_functions_agree_with_the_semantics() {
        use Opcode::*;
        let mut rng = Rng::with_seed(seed());
        for _ in 0..50_000 {
            let bits = rng.u32(1..=64);
            let (a, left) = operand(&mut rng, bits);
            let (b, right) = operand(&mut rng, bits);
            let words = [a, b].map(|value| Word::new(value, bits));
            for &opcode in Opcode::ALL {
                let width = match opcode {
                    Zext | Sext => rng.u32(bits..=64),
                    Trunc | PtrToInt | IntToPtr => rng.u32(1..=bits),
                    _ => bits,
                };
                for (range, arity) in
                    [(left.unary(opcode, width), 1), (left.binary(opcode, right), 2)]
                {
                    let Some(range) = range else { continue };
                    let Some(value) = fold(opcode, Imm::None, width, &words[..arity]) else {
                        continue;
                    };
                    assert!(
                        holds(range, value),
                        "{opcode:?} of {left:?} and {right:?} is {range:?}"
                    );
                }
            }
            for &predicate in IntPredicate::ALL {
                let is_true = fold(Icmp, Imm::IntPredicate(predicate), 1, &words) == Some(1);
                assert_ne!(left.compare(predicate, right), Some(!is_true));
                if is_true {
                    let narrowed = left.where_true(predicate, right);
                    assert!(
                        narrowed.is_some_and(|it| holds(it, a)),
                        "{left:?} {predicate:?} {right:?}"
                    );
                }
            }
        }
    }
}
