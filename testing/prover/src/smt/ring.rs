//! Shows that two terms are equal by multiplying them out.
//!
//! A term is a polynomial over *atoms*, which stand for variables, for quotients by powers of two,
//! and for whatever else is no arithmetic. A sum `s` that wraps at 64 bits is `s - 2^64 * q`, and its
//! carry is the same atom `q`. So the carries of a schoolbook product cancel, at any width. Solvers
//! take minutes to find that for three words.

use std::collections::{BTreeMap, HashMap};

use legato_mir::semantics::BitVector;
use num_bigint::BigInt;
use num_integer::Integer;

use super::term::{Op, Term};

/// A product of more monomials than this becomes an atom.
const MOST_MONOMIALS: usize = 2000;

/// Whether `left` and `right` are sure to be equal.
pub(super) fn are_equal(left: &Term, right: &Term) -> bool {
    let mut ring = Ring::default();
    let difference = ring.number(left).value.plus(&ring.number(right).value, -1);
    // Both lie below the modulus, so they are equal if they are congruent.
    let modulus = power(left.width());
    difference.0.values().all(|coefficient| coefficient.is_multiple_of(&modulus))
}

fn power(exponent: u32) -> BigInt {
    BigInt::from(1) << exponent
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Atom {
    index: usize,
    /// A bit is its own square.
    is_bit: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Meaning {
    Term(Term),
    /// A polynomial divided by two to some power, and rounded down.
    Floor(Polynomial, u32),
}

/// The coefficient of each sorted list of atoms. None is zero.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Polynomial(BTreeMap<Vec<Atom>, BigInt>);

impl Polynomial {
    fn constant(value: impl Into<BigInt>) -> Polynomial {
        Polynomial::of([(Vec::new(), value.into())])
    }

    fn of(monomials: impl IntoIterator<Item = (Vec<Atom>, BigInt)>) -> Polynomial {
        let mut sum: BTreeMap<Vec<Atom>, BigInt> = BTreeMap::new();
        for (atoms, coefficient) in monomials {
            *sum.entry(atoms).or_default() += coefficient;
        }
        sum.retain(|_, coefficient| *coefficient != BigInt::ZERO);
        Polynomial(sum)
    }

    /// This plus `other` times `factor`.
    fn plus(&self, other: &Polynomial, factor: impl Into<BigInt>) -> Polynomial {
        let factor = factor.into();
        let scaled = other.0.iter().map(|(atoms, it)| (atoms.clone(), it * &factor));
        Polynomial::of(self.0.clone().into_iter().chain(scaled))
    }

    fn times(&self, other: &Polynomial) -> Option<Polynomial> {
        if self.0.len() * other.0.len() > MOST_MONOMIALS {
            return None;
        }
        let pairs = self.0.iter().flat_map(|left| other.0.iter().map(move |right| (left, right)));
        Some(Polynomial::of(pairs.map(|(left, right)| {
            let mut atoms = [&left.0[..], right.0].concat();
            atoms.sort_unstable();
            atoms.dedup_by(|next, atom| next == atom && atom.is_bit);
            (atoms, left.1 * right.1)
        })))
    }

    /// The multiples of `divisor`, divided by it, and the other monomials.
    fn split(&self, divisor: &BigInt) -> (Polynomial, Polynomial) {
        let (multiples, rest): (Vec<_>, _) =
            self.0.clone().into_iter().partition(|it| it.1.is_multiple_of(divisor));
        (
            Polynomial::of(multiples.into_iter().map(|(atoms, it)| (atoms, it / divisor))),
            Polynomial::of(rest),
        )
    }
}

/// A polynomial, and bounds on its value.
#[derive(Clone)]
struct Number {
    value: Polynomial,
    min: BigInt,
    max: BigInt,
}

impl Number {
    fn up_to(value: Polynomial, max: BigInt) -> Number {
        Number { value, min: BigInt::ZERO, max }
    }
}

#[derive(Default)]
struct Ring {
    atoms: HashMap<Meaning, usize>,
    numbers: HashMap<Term, Number>,
}

impl Ring {
    fn atom(&mut self, meaning: Meaning) -> Polynomial {
        let is_bit = matches!(&meaning, Meaning::Term(term) if term.width() == 1);
        let count = self.atoms.len();
        let index = *self.atoms.entry(meaning).or_insert(count);
        Polynomial::of([(vec![Atom { index, is_bit }], 1.into())])
    }

    /// The value of `term` as an unsigned number.
    fn number(&mut self, term: &Term) -> Number {
        if let Some(number) = self.numbers.get(term) {
            return number.clone();
        }
        let number = self.expand(term).unwrap_or_else(|| {
            Number::up_to(self.atom(Meaning::Term(term.clone())), power(term.width()) - 1)
        });
        self.numbers.insert(term.clone(), number.clone());
        number
    }

    /// `None` if `term` is an atom.
    fn expand(&mut self, term: &Term) -> Option<Number> {
        let width = term.width();
        let ones = power(width) - 1u8;
        let any = |value| Number::up_to(value, ones.clone());
        Some(match (term.op(), term.operands()) {
            (Op::Constant(bits), _) => {
                Number::up_to(Polynomial::constant(bits.clone()), bits.clone().into())
            }
            (Op::Concat, pieces) => {
                let mut sum = Number::up_to(Polynomial::default(), BigInt::ZERO);
                let mut offset = 0;
                for piece in pieces {
                    let Number { value, max, .. } = self.number(piece);
                    sum = Number::up_to(
                        sum.value.plus(&value, power(offset)),
                        sum.max + (max << offset),
                    );
                    offset += piece.width();
                }
                sum
            }
            (&Op::Extract(offset), [whole]) if width > 1 => {
                let whole = self.number(whole);
                let shifted = self.floor(&whole, offset);
                self.wrap(shifted, width)
            }
            (Op::Repeat, [bit]) => {
                any(Polynomial::default().plus(&self.number(bit).value, ones.clone()))
            }
            (Op::Not, [inverse]) => {
                any(Polynomial::constant(ones.clone()).plus(&self.number(inverse).value, -1))
            }
            (Op::Select, [condition, yes, no]) => {
                let no = self.number(no).value;
                let change = self.number(yes).value.plus(&no, -1);
                any(no.plus(&self.number(condition).value.times(&change)?, 1))
            }
            (Op::And, [value, mask] | [mask, value]) if *mask.op() == Op::Repeat => {
                any(self.number(value).value.times(&self.number(&mask.operands()[0]).value)?)
            }
            (Op::Xor, [left, right]) if width == 1 => {
                let [left, right] = [left, right].map(|bit| self.number(bit).value);
                any(left.plus(&right, 1).plus(&left.times(&right)?, -2))
            }
            (Op::Equal, [value, zero] | [zero, value]) if zero.is_zero() => {
                any(Polynomial::constant(1).plus(&as_flag(&self.number(value))?, -1))
            }
            (Op::Rem, [dividend, divisor]) => {
                let quotient = Term::new(Op::Div, term.sort(), term.operands().to_vec());
                let whole = self.number(&quotient).value.times(&self.number(divisor).value)?;
                any(self.number(dividend).value.plus(&whole, -1))
            }
            (Op::Mul, [left, right]) => {
                let [left, right] = [left, right].map(|factor| self.number(factor));
                self.wrap(
                    Number::up_to(left.value.times(&right.value)?, left.max * right.max),
                    width,
                )
            }
            (Op::Add | Op::Sub, _) => {
                let sum = self.sum(term);
                self.wrap(sum, width)
            }
            _ => return None,
        })
    }

    /// A chain of sums and differences before it wraps, which it needs to do only once.
    fn sum(&mut self, term: &Term) -> Number {
        let (Op::Add | Op::Sub, [left, right]) = (term.op(), term.operands()) else {
            return self.number(term);
        };
        let left = self.sum(left);
        let right = self.number(right);
        match term.op() {
            Op::Add => Number {
                value: left.value.plus(&right.value, 1),
                min: left.min,
                max: left.max + right.max,
            },
            _ => Number {
                value: left.value.plus(&right.value, -1),
                min: left.min - right.max,
                max: left.max,
            },
        }
    }

    /// `number` divided by two to the `exponent`, and rounded down.
    fn floor(&mut self, number: &Number, exponent: u32) -> Number {
        let (min, max) = (&number.min >> exponent, &number.max >> exponent);
        if min == max {
            return Number { value: Polynomial::constant(min.clone()), min, max };
        }
        // Past the bits that the number needs, each quotient is just its sign.
        let needed = number.max.bits().max((-&number.min - 1u8).max(BigInt::ZERO).bits());
        let exponent = exponent.min(needed as u32);
        let (mut value, rest) = number.value.split(&power(exponent));
        if rest != Polynomial::default() {
            value = value.plus(&self.atom(Meaning::Floor(rest, exponent)), 1);
        }
        Number { value, min, max }
    }

    /// The low `width` bits of `number`.
    fn wrap(&mut self, number: Number, width: u32) -> Number {
        let excess = self.floor(&number, width).value;
        if excess == Polynomial::default()
            && number.max < power(width)
            && number.min >= BigInt::ZERO
        {
            return number;
        }
        Number::up_to(number.value.plus(&excess, -power(width)), power(width) - 1)
    }
}

/// One if `number` is not zero, and else zero, if it has just one other value.
fn as_flag(number: &Number) -> Option<Polynomial> {
    let Some(unit) = number.value.0.values().cloned().reduce(|unit, next| unit.gcd(&next)) else {
        return Some(Polynomial::default());
    };
    let unit = BigInt::from(unit.into_parts().1);
    (number.max < &unit * 2).then(|| number.value.split(&unit).0)
}

/// The value of the polynomial of `term`, where `value_of` gives that of any term.
#[cfg(test)]
pub(super) fn evaluate(term: &Term, value_of: &dyn Fn(&Term) -> u64) -> BigInt {
    let mut ring = Ring::default();
    let number = ring.number(term);
    let mut meanings: Vec<_> = ring.atoms.into_iter().collect();
    meanings.sort_by_key(|&(_, index)| index);
    let sum = |polynomial: &Polynomial, values: &[BigInt]| -> BigInt {
        let product = |atoms: &[Atom]| atoms.iter().map(|it| &values[it.index]).product::<BigInt>();
        polynomial.0.iter().map(|(atoms, coefficient)| coefficient * product(atoms)).sum()
    };
    let mut values = Vec::new();
    for (meaning, _) in meanings {
        values.push(match meaning {
            Meaning::Term(term) => value_of(&term).into(),
            Meaning::Floor(polynomial, exponent) => sum(&polynomial, &values) >> exponent,
        });
    }
    sum(&number.value, &values)
}
