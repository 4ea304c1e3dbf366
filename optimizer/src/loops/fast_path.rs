//! Puts a loop that does several iterations at a time ahead of the original.
//!
//! ```text
//! count = for how many iterations all conditions are sure to hold, rounded down
//! if count == 0 goto original
//! fast loop, for count iterations
//! if the last of them would have left the loop goto exit
//! original, from where the fast loop has stopped
//! ```
//!
//! The conditions are whatever the fast loop takes for granted: that no exit is taken, that no index
//! wraps, that accesses do not overlap. The original is both the fallback and the remainder, so it
//! does not matter why the count ends where it does.

use legato_mir::{Block, Builder, Function, IntPredicate, LocationId, Opcode, Reg, Type};

use super::canonical::join_edges;
use super::expand::{Expander, multiply};
use super::induction::{Affine, Condition, Induction};
use super::nest::{Exit, Loop, add_phi, add_predecessor, incoming, terminator};

/// The iterations that a fast loop may run.
pub(super) struct Iterations {
    /// Each holds in all of them. None is evaluated before those ahead of it have been found to hold.
    pub conditions: Vec<Condition>,
    exit: Exit,
    /// What the latch tests. It holds in all but the last.
    goes_round: Condition,
}

impl Iterations {
    /// Those that take no exit, if each exit tests a counter or an invariant.
    pub fn new(func: &Function, induction: &Induction) -> Option<Self> {
        let lp = induction.lp;
        let mut conditions = Vec::new();
        for &block in &lp.blocks {
            if block != lp.latch && lp.may_leave_from(func, block) {
                let exit = lp.exit(func, block)?;
                let stays = induction.condition(func, exit, &mut conditions)?;
                if !conditions.contains(&stays) {
                    conditions.push(stays);
                }
            }
        }
        let exit = lp.exit(func, lp.latch)?;
        let goes_round = induction.condition(func, exit, &mut conditions)?;
        goes_round.approaches().then_some(Iterations { conditions, exit, goes_round })
    }

    /// False if there are known to be fewer than `count`, or if that cannot be found out.
    pub fn may_number(&self, count: u32) -> bool {
        let may_hold = |condition: &Condition| {
            (condition.predicate != IntPredicate::Eq || condition.step() == 0)
                && [0, count - 1].into_iter().all(|it| condition.outcome(it.into()) != Some(false))
        };
        self.goes_round.max_trip_count().is_none_or(|most| most >= count.into())
            && self.conditions.iter().all(may_hold)
    }

    /// The values that the loop passes on when it leaves from its latch.
    pub fn results(&self, func: &Function, lp: &Loop) -> Vec<Reg> {
        func.phis(self.exit.outside).map(|phi| incoming(func, phi, lp.latch)).collect()
    }
}

/// Builds the code around a fast loop, from the preheader on.
pub(super) struct FastPath<'a> {
    induction: &'a Induction<'a>,
    iterations: &'a Iterations,
    factor: u32,
    /// Whether the last iteration is left to the original loop.
    leaves_last: bool,
    pub expander: Expander<'a>,
    /// The block before the fast loop, and once that is closed, the one after it.
    block: Block,
    /// The one block of the fast loop.
    pub body: Block,
    /// Where the failed tests lead. It has taken the preheader's place.
    pub fallback: Block,
    location: Option<LocationId>,
    /// How many iterations the fast loop stands for, as an `i64`.
    count: Reg,
    /// The first addresses of the fast loop, of which no two differ by a constant.
    bases: Vec<(Affine, Reg)>,
    /// For each step of those, a phi that says how far they have moved.
    offsets: Vec<(i64, Reg)>,
}

impl<'a> FastPath<'a> {
    /// Makes the tests that lead to a loop of `factor` iterations at a time, a power of two.
    pub fn begin(
        func: &mut Function,
        induction: &'a Induction<'a>,
        iterations: &'a Iterations,
        factor: u32,
        leaves_last: bool,
    ) -> Self {
        let lp = induction.lp;
        let fallback = func.split_block(terminator(func, lp.preheader));
        let mut path = FastPath {
            induction,
            iterations,
            factor,
            leaves_last,
            expander: Expander::new(lp),
            block: lp.preheader,
            body: func.add_block_after(lp.preheader),
            fallback,
            location: func[iterations.exit.branch].location,
            count: func.add_reg(Type::I64),
            bases: Vec::new(),
            offsets: Vec::new(),
        };
        path.count = path.test(func);
        path.outside(func).br(path.body);
        path
    }

    /// Gives the count.
    fn test(&mut self, func: &mut Function) -> Reg {
        let Iterations { conditions, goes_round, .. } = self.iterations;
        // A short loop is best turned away first, but a load must wait for the exits that guard it.
        let first = if self.induction.has_invariant_loads { conditions.len() } else { 0 };
        let (earlier, later) = conditions.split_at(first);
        let mut limits = Vec::new();
        for condition in earlier {
            limits.extend(self.require_at_first(func, condition));
        }
        let extra = i64::from(!self.leaves_last);
        let mut count = self.expander.count(&mut self.outside(func), goes_round, extra);
        self.require_enough(func, count);
        // Where the test would have passed one step earlier, it fails only if the count is too small.
        let is_exact = goes_round.step().unsigned_abs() == 1
            && (goes_round.predicate == IntPredicate::Ne
                || goes_round.is_implied(func, self.induction.lp, -1));
        if !is_exact {
            self.require_to_hold(func, goes_round);
        }
        for condition in later {
            limits.extend(self.require_at_first(func, condition));
        }
        for &limit in &limits {
            count = self.outside(func).op(Opcode::Umin, &[count, limit]);
        }
        if !limits.is_empty() {
            self.require_enough(func, count);
        }
        self.outside(func).op_constant(Opcode::And, count, -i64::from(self.factor))
    }

    /// Gives for how many iterations `condition` holds, unless it is invariant.
    fn require_at_first(&mut self, func: &mut Function, condition: &Condition) -> Option<Reg> {
        self.require_to_hold(func, condition);
        (condition.step() != 0).then(|| self.expander.count(&mut self.outside(func), condition, 0))
    }

    fn require_to_hold(&mut self, func: &mut Function, condition: &Condition) {
        if !condition.is_implied(func, self.induction.lp, 0) {
            let holds = self.expander.holds(&mut self.outside(func), condition);
            self.require(func, holds);
        }
    }

    fn require_enough(&mut self, func: &mut Function, count: Reg) {
        let is_enough =
            self.outside(func).icmp_constant(IntPredicate::Uge, count, self.factor.into());
        self.require(func, is_enough);
    }

    fn require(&mut self, func: &mut Function, flag: Reg) {
        let next = func.add_block_after(self.block);
        let branch = self.outside(func).br_cond(flag, next, self.fallback);
        func.mark_unlikely(branch, 1);
        self.block = next;
    }

    /// A builder for what runs before the fast loop, and once that is closed, after it.
    pub fn outside<'f>(&self, func: &'f mut Function) -> Builder<'f> {
        Builder { cursor: func.end_of(self.block), location: self.location, func }
    }

    pub fn inside<'f>(&self, func: &'f mut Function) -> Builder<'f> {
        Builder { cursor: func.end_of(self.body), location: self.location, func }
    }

    /// `displacement` bytes past where `form` is in the first of the iterations that run together.
    pub fn address(&mut self, func: &mut Function, form: &Affine, displacement: i64) -> Reg {
        let form = &form.clone().offset(displacement);
        let known = self.bases.iter().find_map(|(it, base)| Some((*base, it.distance_to(form)?)));
        let (base, distance) = known.unwrap_or_else(|| {
            let base = self.expander.first(&mut self.outside(func), form, Type::P0);
            self.bases.push((form.clone(), base));
            (base, 0)
        });
        let offset = self.offset(func, form.step);
        let builder = &mut self.inside(func);
        let moved = builder.ptr_add(base, offset);
        builder.offset(moved, distance)
    }

    fn offset(&mut self, func: &mut Function, step: i64) -> Reg {
        if let Some(&(_, phi)) = self.offsets.iter().find(|&&(known, _)| known == step) {
            return phi;
        }
        self.offsets.push((step, func.add_reg(Type::I64)));
        self.offsets[self.offsets.len() - 1].1
    }

    /// Ends the body of the fast loop, and gives its preheader.
    pub fn close_loop(&mut self, func: &mut Function) -> Block {
        // One offset ends the loop too. It cannot wrap, since it stays within an object.
        let last_step = self.offsets.first().map_or(1, |&(step, _)| step);
        self.offset(func, last_step);
        self.offsets.sort_by_key(|&(step, _)| step == last_step);
        let builder = &mut self.outside(func);
        let zero = builder.constant(Type::I64, 0);
        let end = multiply(builder, self.count, last_step);
        let preheader = self.block;
        self.block = func.add_block_after(self.body);
        let builder = &mut self.inside(func);
        let advance = |&(step, phi): &(i64, Reg)| {
            builder.op_constant(Opcode::Add, phi, step * i64::from(self.factor))
        };
        let next: Vec<Reg> = self.offsets.iter().map(advance).collect();
        let goes_on = builder.icmp(IntPredicate::Ne, next[next.len() - 1], end);
        builder.br_cond(goes_on, self.body, self.block);
        for (&(_, phi), next) in self.offsets.iter().zip(next) {
            add_phi(func, self.body, phi, &[(preheader, zero), (self.body, next)]);
        }
        preheader
    }

    /// Joins the original loop and its exit. `last_value` gives what a register held in the last
    /// iteration of the fast loop. It is not asked for one that is invariant or has a form.
    pub fn finish(mut self, func: &mut Function, last_value: impl Fn(Reg) -> Reg) {
        let induction = self.induction;
        let lp = induction.lp;
        let Iterations { exit, goes_round, .. } = self.iterations;
        let join = |path: &mut Self, func: &mut Function, target: Block| {
            add_predecessor(func, target, path.block, lp.latch, |func, reg| {
                if induction.is_invariant(func, reg) {
                    return path.expander.invariant(&mut path.outside(func), reg);
                }
                match induction.last_form(func, reg) {
                    Some(form) => path.at_last(func, &form, func.ty(reg)),
                    None => last_value(reg),
                }
            });
        };
        if !self.leaves_last {
            let ty = Type::int(goes_round.bits);
            let left = self.at_last(func, &goes_round.left, ty);
            let right = self.at_last(func, &goes_round.right, ty);
            join(&mut self, func, exit.outside);
            let remainder = func.add_block_after(self.block);
            let builder = &mut self.outside(func);
            let stays = builder.icmp(goes_round.predicate, left, right);
            builder.br_cond(stays, remainder, exit.outside);
            self.block = remainder;
        }
        join(&mut self, func, lp.header);
        self.outside(func).br(lp.header);
        join_edges(func, vec![self.block, self.fallback], lp.header);
    }

    /// The value of `form` in the last iteration of the fast loop.
    fn at_last(&mut self, func: &mut Function, form: &Affine, ty: Type) -> Reg {
        let earlier = form.clone().offset(form.step.wrapping_neg());
        self.expander.at(&mut self.outside(func), &earlier, self.count, ty)
    }
}
