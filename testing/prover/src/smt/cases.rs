//! Takes a wide shift by a variable amount apart, into a case for each amount.
//!
//! A solver takes seconds for a shift of many words. A shift by a constant only moves bits, and so
//! simplifies to nothing.

use std::collections::HashMap;

use legato_mir::semantics::BitVector;

use super::term::{Op, Term};

/// Solvers are quick enough up to this width.
const WIDEST_WHOLE_SHIFT: u32 = 128;

/// A variable that is the amount of a shift, and the width of that shift.
pub(super) struct Amount {
    variable: Term,
    width: u32,
}

impl Amount {
    pub fn find(formula: &Term) -> Option<Amount> {
        formula.post_order().into_iter().find_map(|term| {
            let is_wide_shift = matches!(term.op(), Op::Shl | Op::Lshr | Op::Ashr)
                && term.width() > WIDEST_WHOLE_SHIFT;
            let variable = term.operands().get(1).filter(|_| is_wide_shift)?.pieces()[0].clone();
            variable.as_variable().map(|_| Amount { variable, width: term.width() })
        })
    }

    /// `formula` for each amount below the width, and then for all others. It can hold only if one
    /// of these can.
    pub fn cases(&self, formula: &Term) -> impl Iterator<Item = Term> {
        let bits = self.variable.width();
        let count = self.width.min(1 << bits.min(u32::BITS - 1));
        let order = formula.post_order();
        let small = (0..count)
            .map(move |amount| substitute(&order, &self.variable, Term::number(amount, bits)));
        let is_small = self
            .variable
            .resize(bits.max(u32::BITS))
            .is_below(&Term::number(count, bits.max(u32::BITS)));
        small.chain([formula.and(&is_small.not())])
    }
}

/// The last of the terms in `order`, with `value` in place of `variable`.
pub(super) fn substitute(order: &[Term], variable: &Term, value: Term) -> Term {
    let mut changed = HashMap::from([(variable, value)]);
    for term in order {
        // What is known of an encoding is not in the order, and is dropped.
        let operands =
            if *term.op() == Op::Encoding { &term.operands()[..1] } else { term.operands() };
        if operands.iter().any(|operand| changed.contains_key(operand)) {
            let operands = operands.iter().map(|it| changed.get(it).unwrap_or(it).clone());
            changed.insert(term, with_operands(term, operands.collect()));
        }
    }
    let last = &order[order.len() - 1];
    changed.remove(last).unwrap_or_else(|| last.clone())
}

fn with_operands(term: &Term, operands: Vec<Term>) -> Term {
    match (term.op(), &operands[..]) {
        (Op::Concat, _) => Term::concat(operands),
        (&Op::Extract(offset), [whole]) => whole.extract(offset, term.width()),
        (Op::Repeat, [bit]) => bit.sign_extend(term.width()),
        (Op::Not, [inverse]) => inverse.not(),
        (Op::Encoding, [bits]) => bits.clone(),
        (Op::And, [left, right]) => left.and(right),
        (Op::Or, [left, right]) => left.or(right),
        (Op::Xor, [left, right]) => left.xor(right),
        (Op::Add, [left, right]) => left.add(right),
        (Op::Sub, [left, right]) => left.sub(right),
        (Op::Mul, [left, right]) => left.mul(right),
        (Op::Div, [left, right]) => left.div(right),
        (Op::Rem, [left, right]) => left.rem(right),
        (Op::Shl, [left, right]) => left.shl(right),
        (Op::Lshr, [left, right]) => left.lshr(right),
        (Op::Ashr, [left, right]) => left.ashr(right),
        (Op::Equal, [left, right]) => left.equals(right),
        (Op::Below, [left, right]) => left.is_below(right),
        (Op::Select, [condition, yes, no]) => condition.select(yes, no),
        (op, _) => Term::new(op.clone(), term.sort(), operands),
    }
}
