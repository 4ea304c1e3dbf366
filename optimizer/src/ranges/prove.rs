//! Decides a comparison from the facts.
//!
//! Ranges settle what they can. For the rest, a short search looks for a chain such as
//! `i < n <= length`. Its links are the comparisons that are known to hold, and what the definition of
//! a value shows: `x % n < n`, or `x - 1 < x` where that does not wrap.

use legato_mir::{Function, IntPredicate, Opcode, Reg};

use super::facts::{Comparison, Facts};
use super::range::{Interval, Order};

/// How many links one search may try.
const BUDGET: u32 = 24;

impl Facts<'_> {
    pub fn decide(&self, func: &Function, comparison: Comparison) -> Option<bool> {
        let left = self.current_range(func, comparison.left);
        let right = self.current_range(func, comparison.right);
        if let Some(holds) = left.compare(comparison.predicate, right) {
            return Some(holds);
        }
        let left = self.bound(comparison.left);
        let right = self.bound(comparison.right);
        let comparison = Comparison { left, right, ..comparison };
        if self.holds(func, comparison) {
            Some(true)
        } else if self.holds(func, comparison.inverse()) {
            Some(false)
        } else {
            None
        }
    }

    fn bound(&self, reg: Reg) -> Reg {
        self.bindings.iter().find(|&&(phi, _)| phi == reg).map_or(reg, |&(_, value)| value)
    }

    /// Whether a search could get anywhere from `reg`.
    fn has_links(&self, func: &Function, reg: Reg) -> bool {
        use Opcode::*;
        let is_opaque =
            |def| matches!(func[def].opcode, Load | SextLoad | ZextLoad | Call | Phi | PtrAdd);
        self.comparisons_of(reg).next().is_some() || !func.def(reg).is_none_or(is_opaque)
    }

    pub fn holds(&self, func: &Function, claim: Comparison) -> bool {
        use IntPredicate::*;
        let Comparison { left, predicate, right } = claim;
        let is_same = |known: Comparison| known.predicate == predicate && known.right == right;
        if self.comparisons_of(left).take(BUDGET as usize).any(is_same) {
            return true;
        }
        if func.constant(right).is_some()
            || left != right && !self.has_links(func, left) && !self.has_links(func, right)
        {
            return false;
        }
        let is_at_most = |order, left, right, margin| {
            Search { facts: self, func, order, budget: BUDGET }.is_at_most(left, right, margin)
        };
        let order = Order::of(predicate);
        match predicate {
            Eq => left == right,
            Ne => Order::BOTH.into_iter().any(|order| {
                is_at_most(order, left, right, 1) || is_at_most(order, right, left, 1)
            }),
            Ult | Slt => is_at_most(order, left, right, 1),
            Ule | Sle => is_at_most(order, left, right, 0),
            Ugt | Sgt => is_at_most(order, right, left, 1),
            Uge | Sge => is_at_most(order, right, left, 0),
        }
    }
}

struct Search<'a> {
    facts: &'a Facts<'a>,
    func: &'a Function,
    order: Order,
    budget: u32,
}

impl Search<'_> {
    /// Whether `left + margin <= right`, without wrapping.
    fn is_at_most(&mut self, left: Reg, right: Reg, margin: i128) -> bool {
        if left == right {
            return margin <= 0;
        }
        if self.interval(left).max + margin <= self.interval(right).min {
            return true;
        }
        if self.budget == 0 {
            return false;
        }
        self.budget -= 1;
        self.by_comparisons(left, right, margin)
            || self.by_left_definition(left, right, margin)
            || self.by_right_definition(left, right, margin)
    }

    fn interval(&self, reg: Reg) -> Interval {
        self.facts.range(self.func, reg).interval(self.order)
    }

    fn is_non_negative(&self, reg: Reg) -> bool {
        self.facts.range(self.func, reg).is_non_negative()
    }

    /// Whether an unsigned bound is one in the order of the search too.
    fn bounds_unsigned(&self, bound: Reg) -> bool {
        self.order == Order::Unsigned || self.is_non_negative(bound)
    }

    fn by_comparisons(&mut self, left: Reg, right: Reg, margin: i128) -> bool {
        use IntPredicate::*;
        for known in self.facts.comparisons_of(left).take(self.budget as usize) {
            let middle = known.right;
            let applies = match known.predicate {
                Ult | Ule => self.bounds_unsigned(middle),
                Slt | Sle => self.order == Order::Signed || self.is_non_negative(left),
                Eq => true,
                Ne => middle == right && margin == 1,
                Ugt | Uge | Sgt | Sge => false,
            };
            let gap = i128::from(matches!(known.predicate, Ult | Slt | Ne));
            let from = if known.predicate == Ne { left } else { middle };
            if applies && self.is_at_most(from, right, margin - gap) {
                return true;
            }
        }
        false
    }

    fn by_left_definition(&mut self, left: Reg, right: Reg, margin: i128) -> bool {
        use Opcode::*;
        if let Some((operand, step)) = self.as_step(left) {
            return self.is_at_most(operand, right, margin + step);
        }
        let func = self.func;
        let Some(def) = func.def(left) else { return false };
        let mut is_under = |bound: Reg, gap: i128| {
            self.bounds_unsigned(bound) && self.is_at_most(bound, right, margin - gap)
        };
        match (func[def].opcode, func.uses(def)) {
            (And | Umin, &[first, second]) => is_under(first, 0) || is_under(second, 0),
            (Udiv, &[dividend, _]) => is_under(dividend, 0),
            (Urem, &[_, divisor]) => is_under(divisor, 1),
            (Lshr, &[value, amount]) => {
                let is_short = |amount: u64| amount < func.ty(value).bits().into();
                func.unsigned_constant(amount).is_some_and(is_short) && is_under(value, 0)
            }
            (Smin, &[first, second]) if self.order == Order::Signed => {
                self.is_at_most(first, right, margin) || self.is_at_most(second, right, margin)
            }
            (opcode @ (Zext | Sext), &[source]) => self.by_sources(opcode, source, right, margin),
            _ => false,
        }
    }

    fn by_right_definition(&mut self, left: Reg, right: Reg, margin: i128) -> bool {
        self.as_step(right)
            .is_some_and(|(operand, step)| self.is_at_most(left, operand, margin - step))
    }

    /// Extended values compare as their sources do.
    fn by_sources(&mut self, extension: Opcode, left: Reg, right: Reg, margin: i128) -> bool {
        let func = self.func;
        let Some(def) = func.def(right) else { return false };
        let (other_extension @ (Opcode::Zext | Opcode::Sext), &[right]) =
            (func[def].opcode, func.uses(def))
        else {
            return false;
        };
        if func.ty(left) != func.ty(right) {
            return false;
        }
        let are_all = |wanted: Opcode| {
            [(extension, left), (other_extension, right)]
                .into_iter()
                .all(|(opcode, source)| opcode == wanted || self.is_non_negative(source))
        };
        let order = if are_all(Opcode::Zext) {
            Order::Unsigned
        } else if are_all(Opcode::Sext) && self.order == Order::Signed {
            Order::Signed
        } else {
            return false;
        };
        let outer = std::mem::replace(&mut self.order, order);
        let holds = self.is_at_most(left, right, margin);
        self.order = outer;
        holds
    }

    /// `value` as another plus a constant, if that does not wrap.
    fn as_step(&self, value: Reg) -> Option<(Reg, i128)> {
        let (operand, step) = self.func.with_constant(value, Opcode::Add)?;
        let limits = self.order.limits(self.func.ty(value).bits());
        limits
            .contains(self.interval(operand).shifted(step.into()))
            .then_some((operand, step.into()))
    }
}
