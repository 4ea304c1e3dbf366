//! Which register a value gets, and which value is evicted. Nothing here affects correctness.
//!
//! A value's spill weight is its use density: the uses that a register would serve, divided by the
//! time for which it would be held. Both are weighted by frequency, and time is counted in ops, so a
//! use beyond a loop is far away.

use legato_mir::machine::{Bank, Register, RegisterSet};

use super::Scan;

/// How many values of a chain of coalescing hints have a say in the register of the first.
const HINT_CHAIN: usize = 4;
/// Calls that run this many times less often than the current block are not worth avoiding.
const RARE_CALLS: u64 = 8;
/// A second use within this many ops makes it pay to load an operand that could stay in memory.
const NEAR_USE: u32 = 12;
/// How many times heavier a value must be to take the register of another that it could do without.
const EVICTION_MARGIN: f32 = 2.0;
/// How many times heavier a value is in its planned register, where the next join expects it.
const PLANNED_WEIGHT: f32 = 12.0;

/// The register that a value last had, or that an argument of a phi has.
#[derive(Clone, Copy, Default)]
pub(super) struct Hint {
    pub register: Option<Register>,
    /// The end of the loop whose header has the value in that register. Up to there, the hint
    /// outranks all else and is not replaced.
    pub binding_until: u32,
}

impl Scan<'_> {
    #[inline]
    pub(super) fn hint(&mut self, value: Register, register: Register) {
        let position = self.position;
        let hint = &mut self.state_mut(value).hint;
        if hint.binding_until <= position {
            hint.register = Some(register);
        }
    }

    /// Hints at `register`, unless a later use has a wish of its own.
    pub(super) fn hint_if_indifferent(&mut self, value: Register, register: Register) {
        let range = &self.liveness[value];
        if range.coalesce_with.is_none() && range.fixed_use.is_none() {
            self.hint(value, register);
        }
    }

    /// The registers of its bank in which `value` survives the calls from `start` up to `end`.
    #[inline]
    pub(super) fn safe_between(&self, value: Register, start: u32, end: u32) -> RegisterSet {
        let clobbered = self.liveness.timeline.clobbered(self.func.size(value), start, end);
        (self.allocatable - clobbered).in_bank(value.bank())
    }

    /// The same for the rest of its life.
    #[inline]
    pub(super) fn safe_for_life(&self, value: Register) -> RegisterSet {
        self.safe_between(value, self.position + 1, self.liveness[value].bounds.end)
    }

    /// Whether `value` has yet to survive calls that run often enough to matter.
    #[inline]
    pub(super) fn crosses_calls(&self, value: Register) -> bool {
        let range = &self.liveness[value];
        self.liveness.timeline.calls(self.position + 1, range.bounds.end) > 0
            && !range.is_constant
            && self.liveness.calls_crossed(value, self.position) * RARE_CALLS
                >= self.block.frequency.into()
    }

    /// Frees one of `allowed` for `value`.
    #[inline(always)]
    pub(super) fn take_register(&mut self, value: Register, allowed: RegisterSet) -> Register {
        if let Some(register) = self.take_planned(value, allowed) {
            return register;
        }
        let free = (allowed - self.occupied).in_bank(value.bank());
        if free.is_empty() {
            let victim = self.victim(allowed, value.bank());
            self.evict(victim);
            return victim;
        }
        self.best_free(value, free)
    }

    /// The same for an output. One that crosses calls may take a register that survives them from a
    /// much lighter value, even though others are free.
    #[inline(always)]
    pub(super) fn take_for_result(&mut self, value: Register, allowed: RegisterSet) -> Register {
        if let Some(register) = self.take_planned(value, allowed) {
            return register;
        }
        let safe = self.safe_for_life(value) & (allowed - self.deferred);
        if (safe - self.occupied).is_empty()
            && self.crosses_calls(value)
            && !self.is_expected_by_loop(value, allowed - self.occupied)
            && let Some(register) = self.evict_lighter(self.spill_weight(value), safe)
        {
            return register;
        }
        self.take_register(value, allowed)
    }

    /// The register that a loop's header expects `value` in, or else its planned one.
    #[inline]
    pub(super) fn planned(&self, value: Register) -> Option<Register> {
        let planned = self.plan.register_of(value).filter(|&it| !self.deferred.contains(it))?;
        let mut hints = self.hint_chain(value).map(|member| self.state(member).hint);
        hints
            .find(|hint| hint.binding_until > self.position)
            .map_or(Some(planned), |it| it.register)
    }

    /// Frees the planned register of `value`, if it is among `allowed` and that costs little.
    #[inline(always)]
    pub(super) fn take_planned(
        &mut self,
        value: Register,
        allowed: RegisterSet,
    ) -> Option<Register> {
        let register = self.planned(value).filter(|&register| allowed.contains(register))?;
        if self.occupied.contains(register) {
            let intruder = self.occupant(register);
            if self.planned(intruder) == Some(register)
                || self.eviction_cost(register) >= self.urgency(value)
            {
                return None;
            }
            self.evict(register);
        }
        Some(register)
    }

    /// Frees one of `allowed`, which are all occupied, if its value weighs much less than `weight`.
    pub(super) fn evict_lighter(&mut self, weight: f32, allowed: RegisterSet) -> Option<Register> {
        let weigh = |register| self.spill_weight(self.occupant(register)) * self.tenure(register);
        let (least, register) = cheapest(allowed, weigh)?;
        if least * EVICTION_MARGIN >= weight {
            return None;
        }
        self.evict(register);
        Some(register)
    }

    /// The best register for `value` among `free`, which is not empty and of the right bank.
    ///
    /// In order of importance, that is one that a loop or the plan expects it in, that survives the calls
    /// that it crosses, that nothing else is planned for, that it is hinted at, that a fixed use wants,
    /// and that is cheap and in nobody's way.
    #[inline]
    pub(super) fn best_free(&self, value: Register, mut free: RegisterSet) -> Register {
        if let Some(planned) = self.planned(value).filter(|&planned| free.contains(planned)) {
            return planned;
        }
        free = free.narrowed(free - self.deferred);
        let mut hinted = None;
        let mut fixed = None;
        let mut crossing = None;
        for member in self.hint_chain(value) {
            let hint = self.state(member).hint;
            if let Some(register) = hint.register.filter(|&register| free.contains(register)) {
                if hint.binding_until > self.position {
                    return register;
                }
                hinted = hinted.or(Some(register));
            }
            hinted = hinted.or(self.plan.register_of(member).filter(|&it| free.contains(it)));
            if crossing.is_none() && self.crosses_calls(member) {
                crossing = Some(member);
            }
            let fixed_use = self.liveness[member].fixed_use;
            fixed = fixed.or(fixed_use.filter(|&register| free.contains(register)));
        }
        if let Some(member) = crossing {
            free = free.narrowed(self.safe_for_life(member));
        }
        let end = self.liveness.segment_end(value, self.position);
        let mut in_the_way = self.plan.fixed_ahead(self.position, end);
        in_the_way = fixed.map_or(in_the_way, |own| in_the_way.without(own));
        free = free.narrowed(free - in_the_way);
        free = free.narrowed(free - self.plan.reserved_ahead(self.position, end));
        let is_free = |register: &Register| free.contains(*register);
        if let Some(wish) = hinted.filter(is_free).or(fixed.filter(is_free)) {
            return wish;
        }
        free = free.narrowed(self.paid_for);
        free = free.narrowed(free - self.loop_registers);
        free = free.narrowed(self.caller_saved);
        free.first().expect("a register is free")
    }

    /// Whether `register` is better for `value` than `other` is.
    pub(super) fn prefers(&self, value: Register, register: Register, other: Register) -> bool {
        self.best_free(value, RegisterSet::of(&[register, other])) == register
    }

    /// `value`, the value that it should be coalesced with, and so on.
    #[inline]
    fn hint_chain(&self, value: Register) -> impl Iterator<Item = Register> {
        std::iter::successors(Some(value), |&member| self.liveness[member].coalesce_with)
            .take(HINT_CHAIN)
    }

    /// Whether a loop's header expects `value`, or a phi that it becomes, in one of `registers`.
    pub(super) fn is_expected_by_loop(&self, value: Register, registers: RegisterSet) -> bool {
        self.hint_chain(value).any(|member| {
            let hint = self.state(member).hint;
            hint.register.is_some_and(|register| registers.contains(register))
                && hint.binding_until > self.position
        })
    }

    /// The one of `allowed`, which are all occupied, that is cheapest to evict.
    pub(super) fn victim(&self, allowed: RegisterSet, bank: Bank) -> Register {
        let victim = cheapest(allowed.in_bank(bank), |register| self.eviction_cost(register));
        victim.expect("an op has fewer operands than there are registers").1
    }

    pub(super) fn eviction_cost(&self, register: Register) -> f32 {
        let value = self.occupant(register);
        let needs_store = self.dirty.contains(register) && self.state(value).store_frequency == 0;
        self.urgency(value) * self.tenure(register) * if needs_store { 2.0 } else { 1.0 }
    }

    /// What the weight of the value in `register` is multiplied by for being there.
    #[inline]
    fn tenure(&self, register: Register) -> f32 {
        let is_planned = self.plan.register_of(self.occupant(register)) == Some(register);
        if is_planned { PLANNED_WEIGHT } else { 1.0 }
    }

    /// The spill weight of `value`, or its weight up to the next use alone if that is higher.
    pub(super) fn urgency(&self, value: Register) -> f32 {
        let weight = self.spill_weight(value);
        let Some(next) = self.liveness.uses_from(value, self.position + 1).first() else {
            return weight;
        };
        let frequency = self.order.blocks[next.rank as usize].frequency.min(self.block.frequency);
        let wait = self.liveness.timeline.duration(self.position, next.position + 1);
        weight.max(frequency as f32 / wait * self.reload_cost(value))
    }

    /// The use density of `value` over the current loop if it comes from outside, and otherwise over
    /// the rest of its life.
    pub(super) fn spill_weight(&self, value: Register) -> f32 {
        let liveness = self.liveness;
        let bounds = liveness[value].bounds;
        let current_loop = self.order.loop_of(&self.block);
        let (start, end) = if bounds.start < current_loop.start {
            (current_loop.start, current_loop.end)
        } else {
            (self.position + 1, bounds.end.max(self.position + 1))
        };
        let all_uses = liveness.weight_from(value, start);
        let later_uses = liveness.weight_from(value, end + 1);
        // A value that is used only after the loop still outweighs a dead one.
        let uses = if all_uses > later_uses { all_uses - later_uses } else { later_uses.min(1.0) };
        let time = liveness.timeline.duration(start, end) + self.block.frequency as f32;
        uses * self.reload_cost(value) / time
    }

    #[inline]
    pub(super) fn reload_cost(&self, value: Register) -> f32 {
        if self.liveness[value].is_constant { 0.5 } else { 1.0 }
    }

    /// Whether to load an input that the op could read from its spill slot. A constant has none.
    pub(super) fn is_worth_reloading(&self, value: Register) -> bool {
        if self.liveness[value].is_constant {
            return true;
        }
        let next = self.liveness.uses_from(value, self.position + 1).first();
        let is_used_soon = next.is_some_and(|next| {
            next.position < self.position + NEAR_USE
                && self.liveness.timeline.calls(self.position, next.position) == 0
        });
        is_used_soon && !self.free_registers(value.bank()).is_empty()
    }
}

/// The first of `registers` that has the lowest cost, with that cost.
#[inline]
fn cheapest(registers: RegisterSet, cost: impl Fn(Register) -> f32) -> Option<(f32, Register)> {
    let costs = registers.iter().map(|register| (cost(register), register));
    costs.min_by(|first, second| first.0.total_cmp(&second.0))
}
