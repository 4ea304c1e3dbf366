//! Builds terms in a simple form, and gives them the operations that MIR's semantics is written in.
//!
//! Constants are folded. Whatever only moves bits, as masks and shifts by constants do, becomes a
//! row of slices. Most steps only move bits, so their two sides come out as the same term.

use legato_mir::semantics::BitVector;
use num_bigint::{BigInt, BigUint};

use super::ring;
use super::term::{Op, Sort, Term};

impl Term {
    /// `pieces` side by side, lowest first.
    pub fn concat(pieces: impl IntoIterator<Item = Term>) -> Term {
        let mut row: Vec<Term> = Vec::new();
        for piece in pieces {
            for next in piece.pieces() {
                match row.last().and_then(|last| joined(last, next)) {
                    Some(joined) => *row.last_mut().expect("there is a last one") = joined,
                    None => row.push(next.clone()),
                }
            }
        }
        if let [only] = &row[..] {
            return only.clone();
        }
        Term::new(Op::Concat, Sort::Bits(row.iter().map(Term::width).sum()), row)
    }

    /// What a concatenation consists of. Any other term is its own only piece.
    pub fn pieces(&self) -> &[Term] {
        if *self.op() == Op::Concat { self.operands() } else { std::slice::from_ref(self) }
    }

    /// The `width` bits from `offset` on, which lie within this term.
    pub fn extract(&self, offset: u32, width: u32) -> Term {
        assert!(width > 0 && offset + width <= self.width());
        if width == self.width() {
            return self.clone();
        }
        match (self.op(), self.operands()) {
            (Op::Constant(bits), _) => Term::number(bits >> offset, width),
            (Op::Extract(start), [whole]) => whole.extract(start + offset, width),
            (Op::Repeat, [bit]) => bit.repeat(width),
            (Op::Not, [inverse]) => inverse.extract(offset, width).not(),
            (Op::Xor, [left, right]) if width == 1 && offset + 1 == self.width() => {
                left.is_negative().xor(&right.is_negative())
            }
            (Op::Concat, pieces) => extract_from_row(pieces, offset, width),
            // The low bits of these depend on the low bits of their operands alone.
            (op @ (Op::Add | Op::Sub | Op::Mul), [left, right]) if offset == 0 => {
                arithmetic(op.clone(), &left.extract(0, width), &right.extract(0, width))
            }
            _ => Term::new(Op::Extract(offset), Sort::Bits(width), vec![self.clone()]),
        }
    }

    /// This term cut into pieces of `width` bits.
    pub fn chunks(&self, width: u32) -> Vec<Term> {
        let chunk = |offset: u32| self.extract(offset, width.min(self.width() - offset));
        (0..self.width()).step_by(width as usize).map(chunk).collect()
    }

    /// This term with `part` at `offset`.
    pub fn insert(&self, part: &Term, offset: u32) -> Term {
        let end = offset + part.width();
        let below = (offset > 0).then(|| self.extract(0, offset));
        let above = (end < self.width()).then(|| self.extract(end, self.width() - end));
        Term::concat(below.into_iter().chain([part.clone()]).chain(above))
    }

    /// Whether the two are equal. Where they compute, that may be seen by multiplying them out.
    pub fn agrees_with(&self, other: &Term) -> Term {
        let computes =
            matches!(self.op(), Op::Add | Op::Sub | Op::Mul) || matches!(other.op(), Op::Sub);
        if self != other && computes && ring::are_equal(self, other) {
            return Term::truth(true);
        }
        self.equals(other)
    }

    /// This one bit, `width` times.
    fn repeat(&self, width: u32) -> Term {
        match self.as_constant() {
            Some(bit) => Term::number(-BigInt::from(bit.clone()), width),
            None if width == 1 => self.clone(),
            None => Term::new(Op::Repeat, Sort::Bits(width), vec![self.clone()]),
        }
    }

    /// As an amount to shift a term of the same width by, if it is a constant.
    fn as_amount(&self) -> Option<u32> {
        Some(u32::try_from(self.as_constant()?).unwrap_or(u32::MAX).min(self.width()))
    }

    fn bits(&self) -> impl DoubleEndedIterator<Item = Term> + use<> {
        self.chunks(1).into_iter()
    }
}

/// Two neighbouring pieces as one, if they can be.
fn joined(low: &Term, high: &Term) -> Option<Term> {
    let width = low.width() + high.width();
    match (low.op(), high.op()) {
        (Op::Constant(low_bits), Op::Constant(high_bits)) => {
            Some(Term::number(high_bits << low.width() | low_bits, width))
        }
        (Op::Extract(start), Op::Extract(next))
            if low.operands() == high.operands() && start + low.width() == *next =>
        {
            Some(low.operands()[0].extract(*start, width))
        }
        (_, Op::Repeat) if *low == high.operands()[0].repeat(low.width()) => {
            Some(high.operands()[0].repeat(width))
        }
        // The low bits of a sum have become a narrower sum, which its high bits continue.
        (_, Op::Extract(next))
            if *next == low.width() && high.operands()[0].extract(0, *next) == *low =>
        {
            Some(high.operands()[0].extract(0, width))
        }
        _ => None,
    }
}

fn extract_from_row(pieces: &[Term], offset: u32, width: u32) -> Term {
    let mut parts = Vec::new();
    let mut piece_start = 0;
    for piece in pieces {
        let start = offset.max(piece_start);
        let end = (offset + width).min(piece_start + piece.width());
        if start < end {
            parts.push(piece.extract(start - piece_start, end - start));
        }
        piece_start += piece.width();
    }
    Term::concat(parts)
}

fn binary(op: Op, left: &Term, right: &Term) -> Term {
    assert_eq!(left.sort(), right.sort());
    let sort = if matches!(op, Op::Equal | Op::Below) { Sort::Bits(1) } else { left.sort() };
    Term::new(op, sort, vec![left.clone(), right.clone()])
}

fn constants<'a>(left: &'a Term, right: &'a Term) -> Option<(&'a BigUint, &'a BigUint)> {
    left.as_constant().zip(right.as_constant())
}

/// A sum, a difference or a product. A constant goes to the right, and joins one that is there.
fn arithmetic(op: Op, left: &Term, right: &Term) -> Term {
    let width = left.width();
    match (&op, left.as_constant(), right.as_constant()) {
        (Op::Sub, _, Some(step)) => left.add(&Term::number(-BigInt::from(step.clone()), width)),
        (Op::Add, Some(first), Some(second)) => Term::number(first + second, width),
        (Op::Mul, Some(first), Some(second)) => Term::number(first * second, width),
        (Op::Add | Op::Mul, Some(_), None) => arithmetic(op, right, left),
        (Op::Add, ..) if right.is_zero() => left.clone(),
        (Op::Mul, ..) if right.is_zero() => right.clone(),
        (Op::Mul, _, Some(factor)) if factor.count_ones() == 1 => {
            left.shl(&Term::number(factor.bits() - 1, width))
        }
        (Op::Add, _, Some(_)) => match (left.op(), left.operands()) {
            (Op::Add, [base, step]) if step.as_constant().is_some() => base.add(&step.add(right)),
            _ => binary(op, left, right),
        },
        _ => binary(op, left, right),
    }
}

/// A quotient or a remainder, in no more bits than the operands need.
fn divide(op: Op, left: &Term, right: &Term) -> Term {
    let needed = |term: &Term| {
        let top = term.pieces().last().expect("a term has a piece");
        let zeros = top.as_constant().map_or(0, |bits| top.width() - bits.bits() as u32);
        term.width() - zeros
    };
    let width = needed(left).max(needed(right)).max(1);
    binary(op, &left.resize(width), &right.resize(width)).resize(left.width())
}

/// `And`, `Or` or `Xor`. Where an operand has constant bits, it is done piece by piece.
fn bitwise(op: Op, left: &Term, right: &Term) -> Term {
    if left == right {
        return if op == Op::Xor { left.constant(0) } else { left.clone() };
    }
    for (value, mask) in [(left, right), (right, left)] {
        match op {
            Op::And if mask.is_zero() => return mask.clone(),
            Op::Or if mask.is_all_ones() => return mask.clone(),
            Op::And if mask.is_all_ones() => return value.clone(),
            Op::Or | Op::Xor if mask.is_zero() => return value.clone(),
            Op::Xor if mask.is_all_ones() => return value.not(),
            _ => {}
        }
    }
    let mut cuts = vec![0, left.width()];
    cuts.extend(constant_boundaries(left));
    cuts.extend(constant_boundaries(right));
    cuts.sort_unstable();
    cuts.dedup();
    if cuts.len() == 2 {
        return binary(op, left, right);
    }
    Term::concat(cuts.array_windows().map(|&[start, end]| {
        bitwise(op.clone(), &left.extract(start, end - start), &right.extract(start, end - start))
    }))
}

/// Where each run of constant zeros or ones starts and ends.
fn constant_boundaries(term: &Term) -> Vec<u32> {
    let mut boundaries = Vec::new();
    let mut start = 0;
    for piece in term.pieces() {
        if let Some(bits) = piece.as_constant() {
            let changes = |&at: &u32| bits.bit(at.into()) != bits.bit((at - 1).into());
            boundaries.extend([start, start + piece.width()]);
            boundaries.extend((1..piece.width()).filter(changes).map(|at| start + at));
        }
        start += piece.width();
    }
    boundaries
}

/// The bits that a count of up to `width` takes.
fn count_width(width: u32) -> u32 {
    width.ilog2() + 1
}

impl BitVector for Term {
    fn width(&self) -> u32 {
        match self.sort() {
            Sort::Bits(width) => width,
            Sort::Float(_) => unreachable!("a float has no bits until it is encoded"),
        }
    }

    fn constant(&self, value: i64) -> Term {
        Term::number(value, self.width())
    }

    fn resize(&self, width: u32) -> Term {
        if width <= self.width() {
            return self.extract(0, width);
        }
        Term::concat([self.clone(), Term::number(0, width - self.width())])
    }

    fn add(&self, other: &Term) -> Term {
        arithmetic(Op::Add, self, other)
    }

    fn sub(&self, other: &Term) -> Term {
        arithmetic(Op::Sub, self, other)
    }

    fn mul(&self, other: &Term) -> Term {
        arithmetic(Op::Mul, self, other)
    }

    fn div(&self, other: &Term) -> Term {
        match constants(self, other) {
            Some((left, right)) if !other.is_zero() => Term::number(left / right, self.width()),
            _ => divide(Op::Div, self, other),
        }
    }

    fn rem(&self, other: &Term) -> Term {
        match (self.as_constant(), other.as_constant()) {
            (Some(left), Some(right)) if !other.is_zero() => {
                Term::number(left % right, self.width())
            }
            (_, Some(divisor)) if divisor.count_ones() == 1 => {
                self.and(&other.sub(&self.constant(1)))
            }
            _ => divide(Op::Rem, self, other),
        }
    }

    fn and(&self, other: &Term) -> Term {
        bitwise(Op::And, self, other)
    }

    fn or(&self, other: &Term) -> Term {
        bitwise(Op::Or, self, other)
    }

    fn xor(&self, other: &Term) -> Term {
        bitwise(Op::Xor, self, other)
    }

    fn not(&self) -> Term {
        match self.op() {
            Op::Constant(bits) => Term::number(!BigInt::from(bits.clone()), self.width()),
            Op::Not => self.operands()[0].clone(),
            Op::Concat => Term::concat(self.operands().iter().map(Term::not)),
            _ => Term::new(Op::Not, self.sort(), vec![self.clone()]),
        }
    }

    fn shl(&self, amount: &Term) -> Term {
        match amount.as_amount() {
            None => binary(Op::Shl, self, amount),
            Some(0) => self.clone(),
            Some(amount) => {
                Term::concat([Term::number(0, amount), self.clone()]).extract(0, self.width())
            }
        }
    }

    fn lshr(&self, amount: &Term) -> Term {
        match amount.as_amount() {
            None => binary(Op::Lshr, self, amount),
            Some(amount) => self.resize(self.width() + amount).extract(amount, self.width()),
        }
    }

    fn ashr(&self, amount: &Term) -> Term {
        match amount.as_amount() {
            None => binary(Op::Ashr, self, amount),
            Some(amount) => self.sign_extend(self.width() + amount).extract(amount, self.width()),
        }
    }

    fn bits_from(&self, offset: u32, width: u32) -> Term {
        self.resize(self.width().max(offset + width)).extract(offset, width)
    }

    fn sign_extend(&self, width: u32) -> Term {
        if width == self.width() {
            return self.clone();
        }
        Term::concat([self.clone(), self.is_negative().repeat(width - self.width())])
    }

    /// That of an extended number is taken before the extension.
    fn magnitude(&self) -> Term {
        let width = self.width();
        let top = self.pieces().last().expect("a term has a piece").width();
        if top < width && self.resize(width - top).sign_extend(width) == *self {
            return self.resize(width - top).magnitude().resize(width);
        }
        self.negate_if(&self.is_negative())
    }

    /// Adds the counts of the two halves, with the cut at a power of two.
    fn count_ones(&self) -> Term {
        let width = self.width();
        if width == 1 {
            return self.clone();
        }
        let halves = self.chunks(width.next_power_of_two() / 2);
        let [low, high] = [0, 1].map(|half| halves[half].count_ones().resize(count_width(width)));
        low.add(&high).resize(width)
    }

    fn leading_zeros(&self) -> Term {
        let width = self.width();
        let count = |zeros: u32| Term::number(zeros, count_width(width));
        let mut zeros = count(width);
        for (index, bit) in (0..).zip(self.bits()) {
            zeros = bit.select(&count(width - 1 - index), &zeros);
        }
        zeros.resize(width)
    }

    fn reverse_bits(&self) -> Term {
        Term::concat(self.bits().rev())
    }

    fn swap_bytes(&self) -> Term {
        Term::concat(self.chunks(u8::BITS).into_iter().rev())
    }

    fn equals(&self, other: &Term) -> Term {
        if self == other || constants(self, other).is_some() {
            return Term::truth(self == other);
        }
        for (row, whole) in [(self, other), (other, self)] {
            let low = &row.pieces()[0];
            let rest = |term: &Term| term.extract(low.width(), term.width() - low.width());
            if low != row && whole.resize(low.width()) == *low {
                return rest(row).equals(&rest(whole));
            }
        }
        binary(Op::Equal, self, other)
    }

    fn is_below(&self, other: &Term) -> Term {
        match constants(self, other) {
            Some((left, right)) => Term::truth(left < right),
            None => binary(Op::Below, self, other),
        }
    }

    fn select(&self, yes: &Term, no: &Term) -> Term {
        if yes == no || self.is_all_ones() {
            yes.clone()
        } else if self.is_zero() {
            no.clone()
        } else {
            assert_eq!(yes.sort(), no.sort());
            Term::new(Op::Select, yes.sort(), vec![self.clone(), yes.clone(), no.clone()])
        }
    }
}
