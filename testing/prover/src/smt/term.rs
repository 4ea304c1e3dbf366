//! Terms: an acyclic graph of operations on bits and floats. A truth value is one bit.

use std::collections::HashSet;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use legato_mir::Float;
use legato_mir::semantics::BitVector;
use num_bigint::{BigInt, BigUint};

use crate::memo::Digest;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    Bits(u32),
    /// A number of SMT-LIB's theory of floats, which has one NaN.
    Float(Float),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Variable {
    /// The bits of a parameter from an offset on.
    Parameter { index: usize, offset: u32 },
    /// The address of a stack slot.
    Slot(usize),
    /// Arbitrary bits of the replacement, which must be right whatever they are.
    Given(usize),
    /// Arbitrary bits of the original, which may be chosen to suit the replacement.
    Chosen(usize),
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Op {
    Constant(BigUint),
    Variable(Variable),
    /// What memory holds at an address after so many fences, unless the function has written there.
    Byte(u32),
    /// The operands side by side, lowest first.
    Concat,
    /// The bits from this offset on.
    Extract(u32),
    /// One bit in every place.
    Repeat,
    Not,
    And,
    Or,
    Xor,
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Lshr,
    Ashr,
    Equal,
    Below,
    Select,
    /// A function of the theory of floats as SMT-LIB spells it, with its rounding mode if it has one.
    Float(String),
    /// The same for a predicate.
    FloatTest(&'static str),
    /// The bits of a float that is no NaN, in IEEE 754's layout.
    FloatBits,
    /// The first operand. It is known to encode the second, a float, and the third says whether it
    /// comes from a signalling NaN.
    Encoding,
}

struct Node {
    op: Op,
    sort: Sort,
    operands: Vec<Term>,
    digest: u128,
}

/// Terms of the same structure are equal, as a hash of 128 bits tells.
#[derive(Clone)]
pub struct Term(Rc<Node>);

impl PartialEq for Term {
    fn eq(&self, other: &Term) -> bool {
        self.0.digest == other.0.digest
    }
}

impl Eq for Term {}

impl Hash for Term {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u128(self.0.digest);
    }
}

impl Term {
    /// The operation as it is, with no simplification.
    pub fn new(op: Op, sort: Sort, operands: Vec<Term>) -> Term {
        let mut hasher = Digest::default();
        op.hash(&mut hasher);
        match sort {
            Sort::Bits(width) => (0, width).hash(&mut hasher),
            Sort::Float(format) => (1, format as u32).hash(&mut hasher),
        }
        operands.hash(&mut hasher);
        Term(Rc::new(Node { op, sort, operands, digest: hasher.digest() }))
    }

    /// `value` in two's complement, wrapped to `width` bits.
    pub fn number(value: impl Into<BigInt>, width: u32) -> Term {
        let bits = value.into() & BigInt::from(all_ones(width));
        Term::new(Op::Constant(bits.into_parts().1), Sort::Bits(width), Vec::new())
    }

    pub fn truth(holds: bool) -> Term {
        Term::number(u8::from(holds), 1)
    }

    pub fn variable(variable: Variable, width: u32) -> Term {
        Term::new(Op::Variable(variable), Sort::Bits(width), Vec::new())
    }

    pub fn op(&self) -> &Op {
        &self.0.op
    }

    pub fn sort(&self) -> Sort {
        self.0.sort
    }

    pub fn operands(&self) -> &[Term] {
        &self.0.operands
    }

    pub fn as_constant(&self) -> Option<&BigUint> {
        if let Op::Constant(bits) = self.op() { Some(bits) } else { None }
    }

    pub fn as_variable(&self) -> Option<Variable> {
        if let Op::Variable(variable) = self.op() { Some(*variable) } else { None }
    }

    pub fn is_zero(&self) -> bool {
        self.as_constant() == Some(&BigUint::ZERO)
    }

    pub fn is_all_ones(&self) -> bool {
        self.as_constant().is_some_and(|bits| bits.count_ones() == u64::from(self.width()))
    }

    pub fn implies(&self, conclusion: &Term) -> Term {
        self.not().or(conclusion)
    }

    pub fn all(conditions: impl IntoIterator<Item = Term>) -> Term {
        conditions.into_iter().fold(Term::truth(true), |all, next| all.and(&next))
    }

    pub fn any(conditions: impl IntoIterator<Item = Term>) -> Term {
        conditions.into_iter().fold(Term::truth(false), |any, next| any.or(&next))
    }

    /// The terms that this one's value depends on and then itself, each once and after its operands.
    pub fn post_order(&self) -> Vec<Term> {
        self.post_order_within(|_| true)
    }

    /// The same without looking into a term for which `enters` is false.
    pub fn post_order_within(&self, enters: impl Fn(&Term) -> bool) -> Vec<Term> {
        let mut order = Vec::new();
        let mut seen = HashSet::new();
        let mut stack = vec![(self, false)];
        while let Some((term, is_ready)) = stack.pop() {
            if is_ready {
                order.push(term.clone());
            } else if seen.insert(term.0.digest) {
                stack.push((term, true));
                let operands = match term.op() {
                    _ if !enters(term) => &[],
                    Op::Encoding => &term.operands()[..1],
                    _ => term.operands(),
                };
                stack.extend(operands.iter().rev().map(|operand| (operand, false)));
            }
        }
        order
    }

    pub fn variables(&self) -> impl Iterator<Item = Term> + use<> {
        self.post_order().into_iter().filter(|term| term.as_variable().is_some())
    }
}

pub(super) fn all_ones(width: u32) -> BigUint {
    (BigUint::from(1u8) << width) - 1u8
}
