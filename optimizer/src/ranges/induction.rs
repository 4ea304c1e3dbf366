//! The range of a loop's counter, before the loop has been looked at.
//!
//! In `for (i = 0; i < n; i++)`, each back edge adds one to `i`, and is taken only where `i < n` held.
//! So the sum does not wrap, and `i` lies between its start and the largest `n`. Counting down is the
//! mirror image.

use legato_mir::cfg::{Cfg, Dominators};
use legato_mir::{Block, Function, IntPredicate, Opcode, Reg};

use super::facts::{Comparison, Facts, edge_condition};
use super::range::{Interval, Order, Range};

/// How many dominators of a latch are asked for their conditions.
const MAX_DOMINATORS: usize = 24;

/// Comparisons that hold whenever a back edge from one of the `latches` to `header` is taken, each in
/// both directions.
pub(super) fn guards(
    func: &Function,
    cfg: &Cfg,
    dominators: &Dominators,
    header: Block,
    latches: &[Block],
) -> Vec<Comparison> {
    let of_latches =
        latches.iter().map(|&latch| guards_of_edge(func, cfg, dominators, header, latch));
    let common = of_latches.reduce(|mut common, others| {
        common.retain(|guard| others.contains(guard));
        common
    });
    common.unwrap_or_default()
}

fn guards_of_edge(
    func: &Function,
    cfg: &Cfg,
    dominators: &Dominators,
    header: Block,
    latch: Block,
) -> Vec<Comparison> {
    let above_latch = std::iter::successors(Some(latch), |&block| dominators.immediate(block));
    let below_header = cfg.successors(header).iter().copied().take(2);
    let blocks = above_latch
        .take_while(|&block| block != header)
        .take(MAX_DOMINATORS)
        .chain(below_header.filter(|&block| block != header && dominators.dominates(block, latch)));
    let only_edge = |block: Block| match *cfg.predecessors(block) {
        [source] => Some((source, block)),
        _ => None,
    };
    let mut guards = Vec::new();
    for (source, target) in blocks.filter_map(only_edge).chain([(latch, header)]) {
        let Some((flag, holds)) = edge_condition(func, source, target) else { continue };
        let parts = func.operands_of(flag, if holds { Opcode::And } else { Opcode::Or });
        for part in parts.as_ref().map_or(&[flag][..], |parts: &[Reg; 2]| parts) {
            guards.extend(
                Comparison::behind(func, *part, holds).iter().flat_map(|&it| [it, it.swapped()]),
            );
        }
    }
    guards
}

/// A phi of a loop's header.
pub(super) struct Counter<'a> {
    pub dominators: &'a Dominators,
    pub header: Block,
    pub phi: Reg,
    /// The value that it has on entry, if there is only one.
    pub start: Option<Reg>,
    pub initial: Range,
}

impl Counter<'_> {
    /// Adds what the `guards` show of a counter that gets the values `nexts` from its back edges.
    pub fn bound(&self, func: &Function, facts: &mut Facts, nexts: &[Reg], guards: &[Comparison]) {
        let mut changed = nexts.iter().copied().filter(|&next| next != self.phi);
        let Some(next) = changed.next() else { return facts.define(self.phi, self.initial) };
        let Some((operand, step)) = func.with_constant(next, Opcode::Add) else { return };
        let is_alike = |other| func.with_constant(other, Opcode::Add) == Some((operand, step));
        if operand != self.phi || step == 0 || !changed.all(is_alike) {
            return;
        }
        for &guard in guards.iter().filter(|guard| guard.left == self.phi || guard.left == next) {
            for order in Order::BOTH {
                let Some((range, predicate)) =
                    self.bounded_step(func, facts, guard, order, step.into())
                else {
                    continue;
                };
                facts.define(
                    self.phi,
                    facts.range(func, self.phi).intersection(range).unwrap_or(range),
                );
                if let Some(start) = self.start {
                    facts.assume(func, Comparison { left: self.phi, predicate, right: start }, 0);
                }
            }
        }
    }

    /// If `guard` keeps the counter from wrapping, its range and how it compares to its start.
    fn bounded_step(
        &self,
        func: &Function,
        facts: &Facts,
        guard: Comparison,
        order: Order,
        step: i128,
    ) -> Option<(Range, IntPredicate)> {
        use IntPredicate::*;
        // Numbers are negated for counting down, so that the rest sees a counter that goes up.
        let view = |interval: Interval| {
            if step > 0 { interval } else { Interval { min: -interval.max, max: -interval.min } }
        };
        let [strict, loose] = match (order, step > 0) {
            (Order::Unsigned, true) => [Ult, Ule],
            (Order::Unsigned, false) => [Ugt, Uge],
            (Order::Signed, true) => [Slt, Sle],
            (Order::Signed, false) => [Sgt, Sge],
        };
        let tests_next = guard.left != self.phi;
        let limit = view(facts.range(func, guard.right).interval(order));
        let initial = view(self.initial.interval(order));
        let passed = match guard.predicate {
            predicate if predicate == loose => limit.max,
            predicate if predicate == strict => limit.max - 1,
            // Single steps cannot jump over a limit that stays the same and lies ahead.
            Ne if step.abs() == 1 && self.is_fixed(func, guard.right) => {
                let predicate = if tests_next { strict } else { loose };
                let is_ahead = |left| facts.holds(func, Comparison { left, predicate, ..guard });
                let is_ahead = initial.max + i128::from(tests_next) <= limit.min
                    || self.start.is_some_and(is_ahead);
                is_ahead.then_some(limit.max - 1)?
            }
            _ => return None,
        };
        let before_step = if tests_next { passed.max(initial.max) } else { passed };
        if before_step + step.abs() > view(order.limits(self.initial.bits)).max {
            return None;
        }
        let after_step = if tests_next { passed } else { passed + step.abs() };
        let values = view(Interval { min: initial.min, max: initial.max.max(after_step) });
        Some((Range::wrapping(values, self.initial.bits), loose.swapped()))
    }

    /// Whether `limit` has one value throughout the loop.
    fn is_fixed(&self, func: &Function, limit: Reg) -> bool {
        let home = func.def(limit).and_then(|def| func.block_of(def));
        func.constant(limit).is_some()
            || home.is_none_or(|home| !self.dominators.dominates(self.header, home))
    }
}
