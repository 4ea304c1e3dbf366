//! Which register a value gets, and which value loses its own. Nothing here affects correctness.
//!
//! A register is worth as much to a value as the uses that it serves in a unit of time. Time counts
//! the ops that are expected to run, so a use beyond a loop is far away.

use super::walk::Walk;
use crate::{Register, RegisterSet, Target};

/// How many heirs of a value are asked for their wishes.
const GENERATIONS: usize = 4;
/// Calls that run this many times less often than a definition are not worth avoiding.
const RARE: u64 = 8;
/// How many ops ahead a second use makes it pay to load an operand that could stay in memory.
const SOON: u32 = 12;
/// How many times more a value must be worth than the one that it takes a register from.
const MARGIN: f32 = 2.0;

/// The register that a value had, or that others on its way to a phi have.
#[derive(Clone, Copy, Default)]
pub(super) struct Hint {
    pub register: Option<Register>,
    /// The end of the loop whose header has the value in that register.
    pub firm_until: u32,
}

impl<T: Target> Walk<'_, T> {
    /// The registers that calls leave alone.
    #[inline]
    pub(super) fn safe(&self) -> RegisterSet {
        self.usable - self.machine.call_clobbers
    }

    #[inline]
    pub(super) fn suggest(&mut self, value: Register, register: Register) {
        let position = self.position;
        let hint = &mut self.state(value).hint;
        if hint.firm_until <= position {
            hint.register = Some(register);
        }
    }

    /// Frees one of `allowed` for `value`.
    #[inline(always)]
    pub(super) fn choose(&mut self, value: Register, allowed: RegisterSet) -> Register {
        let free = (allowed - self.occupied).in_bank(value.bank());
        if free.is_empty() {
            let victim = self.victim(allowed, value);
            self.evict(victim);
            return victim;
        }
        self.prefer(value, free)
    }

    /// The same for a result. One that calls would destroy may take a safe register from a value that
    /// is worth much less.
    #[inline(always)]
    pub(super) fn choose_for_result(&mut self, value: Register, allowed: RegisterSet) -> Register {
        let safe = (self.safe() & allowed).in_bank(value.bank());
        if (safe - self.occupied).is_empty()
            && self.fears_calls(value, self.position)
            && !self.is_promised(value, allowed - self.occupied)
            && let Some(register) = self.displace(self.worth(value), safe)
        {
            return register;
        }
        self.choose(value, allowed)
    }

    /// Frees one of `allowed`, which are all in use, if its holder is worth much less than `worth`.
    pub(super) fn displace(&mut self, worth: f32, allowed: RegisterSet) -> Option<Register> {
        let worths = allowed.iter().map(|register| (self.worth(self.holder(register)), register));
        let (least, register) = worths.min_by(|first, second| first.0.total_cmp(&second.0))?;
        (least * MARGIN < worth).then(|| {
            self.evict(register);
            register
        })
    }

    /// The best of `free`, which is not empty and of the right bank.
    #[inline]
    pub(super) fn prefer(&self, value: Register, mut free: RegisterSet) -> Register {
        let (mut wishes, mut fears_calls) = ([None; 2], false);
        let (mut next, mut generation) = (Some(value), 0);
        while let Some(member) = next.filter(|_| generation < GENERATIONS) {
            let (life, hint) = (&self.lives[member], self.trail.values[member.index()].hint);
            let hinted = hint.register.filter(|&register| free.contains(register));
            if let Some(register) = hinted.filter(|_| hint.firm_until > self.position) {
                return register;
            }
            fears_calls = fears_calls || self.fears_calls(member, self.position);
            wishes[0] = wishes[0].or(hinted);
            wishes[1] = wishes[1].or(life.pin.filter(|&register| free.contains(register)));
            (next, generation) = (life.heir, generation + 1);
        }
        if fears_calls {
            free = free.narrowed(self.safe());
        }
        if let Some(wish) = wishes.into_iter().flatten().find(|&wish| free.contains(wish)) {
            return wish;
        }
        let cheap = free.narrowed(T::REGISTERS.volatile | self.out.written);
        let best = cheap.narrowed(cheap - self.claimed).narrowed(T::REGISTERS.volatile);
        best.narrowed(best - self.lives.contested).first().expect("a register is free")
    }

    /// Whether a loop's header expects `value`, or its heir, in one of `registers`.
    pub(super) fn is_promised(&self, value: Register, registers: RegisterSet) -> bool {
        let line = std::iter::successors(Some(value), |&member| self.lives[member].heir);
        let mut hints = line.take(GENERATIONS).map(|member| self.trail.values[member.index()].hint);
        hints.any(|hint| {
            hint.register.is_some_and(|at| registers.contains(at))
                && hint.firm_until > self.position
        })
    }

    #[inline]
    pub(super) fn fears_calls(&self, value: Register, position: u32) -> bool {
        let life = &self.lives[value];
        self.lives.calls(position + 1, life.hull.end) > 0
            && !life.is_constant
            && self.lives.calls_crossed(value, position) * RARE >= self.stop.frequency.into()
    }

    /// The one of `allowed`, in the bank of `value`, whose holder will be missed least.
    pub(super) fn victim(&self, allowed: RegisterSet, value: Register) -> Register {
        let costs = allowed.in_bank(value.bank()).iter().map(|at| (self.eviction_cost(at), at));
        let cheapest = costs.min_by(|first, second| first.0.total_cmp(&second.0));
        cheapest.expect("an op has fewer operands than there are registers").1
    }

    pub(super) fn eviction_cost(&self, register: Register) -> f32 {
        let value = self.holder(register);
        let needs_store =
            self.dirty.contains(register) && self.trail.values[value.index()].stores == 0;
        self.urgency(value) * if needs_store { 2.0 } else { 1.0 }
    }

    /// The worth of a register to `value`, up to its next use or in the long run.
    pub(super) fn urgency(&self, value: Register) -> f32 {
        let next = self.lives.uses_from(value, self.position + 1).first().map_or(0.0, |next| {
            let frequency = self.order.stops[next.rank as usize].frequency.min(self.stop.frequency);
            frequency as f32 / self.lives.time(self.position, next.position + 1)
        });
        self.worth(value).max(next * self.reload_cost(value))
    }

    /// The worth of a register to `value` over the rest of its life, or over the current loop.
    pub(super) fn worth(&self, value: Register) -> f32 {
        let (lives, hull) = (self.lives, self.lives[value].hull);
        let nest = &self.order.loops[self.stop.nest as usize];
        let (start, end) = match hull.start < nest.start {
            true => (nest.start, nest.end),
            false => (self.position + 1, hull.end.max(self.position + 1)),
        };
        let (all, beyond) = (lives.weight_from(value, start), lives.weight_from(value, end + 1));
        let uses = if all > beyond { all - beyond } else { beyond.min(1.0) };
        uses * self.reload_cost(value) / (lives.time(start, end) + self.stop.frequency as f32)
    }

    #[inline]
    pub(super) fn reload_cost(&self, value: Register) -> f32 {
        if self.lives[value].is_constant { 0.5 } else { 1.0 }
    }

    /// Whether to load an input that the op could read from its spill slot.
    pub(super) fn deserves_register(&self, value: Register) -> bool {
        let next = self.lives.uses_from(value, self.position + 1).first();
        let is_soon = next.is_some_and(|next| {
            next.position < self.position + SOON
                && self.lives.calls(self.position, next.position) == 0
        });
        let has_room = !(self.usable - self.occupied).in_bank(value.bank()).is_empty();
        self.lives[value].is_constant || is_soon && has_room
    }
}
