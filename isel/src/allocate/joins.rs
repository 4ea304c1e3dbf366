//! What the registers hold where a block begins.
//!
//! A block with one predecessor goes on from there. A join starts from its busiest predecessor and
//! keeps what most of them have. A loop's header gives the registers to what the loop uses most.
//! The edges are made to agree afterwards.

use legato_mir::List;
use regalloc2::Block;

use super::choose::Hint;
use super::order::Loop;
use super::walk::Walk;
use crate::machine::Kind;
use crate::{Register, RegisterSet, Target};

/// Loops nested deeper than this are searched only in part for the values that they use.
const SHALLOW: u32 = 4;
const SEARCHED_USES: usize = 256;
/// The registers that even a loop's busiest values leave to those that it makes itself.
const ELBOW_ROOM: u32 = 2;

#[derive(Clone, Copy)]
pub(super) struct Resident {
    pub value: Register,
    pub register: Register,
    pub is_dirty: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Boundary {
    /// Only a join has these.
    pub entry: List<Resident>,
    pub exit: List<Resident>,
    claimed: RegisterSet,
}

/// A value that may get a register at a loop's header.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    value: Register,
    /// Where it comes from.
    register: Option<Register>,
    is_dirty: bool,
    weight: f32,
}

impl<T: Target> Walk<'_, T> {
    /// Sets up the registers for the block of this rank, and gives their list if it is a join.
    pub(super) fn enter(&mut self, rank: usize) -> List<Resident> {
        let (machine, order, block) = (self.machine, self.order, self.stop.block);
        let nest = &order.loops[self.stop.nest as usize];
        let header = self.trail.boundaries.get(nest.header as usize).filter(|_| nest.depth > 0);
        self.claimed = header.map_or(RegisterSet::EMPTY, |header| header.claimed);
        if !machine.is_join(block) {
            if let [source] = *machine.predecessors(block) {
                self.resume(order.rank(source), rank);
                self.release_dead();
            }
            return List::EMPTY;
        }
        let earlier = machine.predecessors(block).iter().filter(|&&from| order.rank(from) < rank);
        let main = *earlier
            .max_by_key(|&&source| self.vote(source))
            .expect("a block comes after one of its predecessors");
        self.resume(order.rank(main), rank);
        if nest.header as usize == rank {
            self.enter_loop(main, nest);
        } else {
            self.enter_join(main);
        }
        for &phi in machine.params(block) {
            self.state(phi).birth = self.register_of(phi).map(|at| (at, self.op as u32));
        }
        self.snapshot()
    }

    pub(super) fn leave(&mut self, entry: List<Resident>) {
        let (machine, block) = (self.machine, self.stop.block);
        if let Kind::Jump = machine.terminator(block) {
            for (argument, phi) in machine.phi_moves(block) {
                let register = self.register_of(argument);
                let hint = &mut self.state(phi).hint;
                hint.register = hint.register.or(register);
            }
        }
        let goes_on = !machine.successors(block).is_empty();
        let exit = if goes_on { self.snapshot() } else { List::EMPTY };
        self.trail.boundaries.push(Boundary { entry, exit, claimed: self.claimed });
    }

    fn snapshot(&mut self) -> List<Resident> {
        let start = self.trail.residents.len();
        for register in self.occupied.iter() {
            let (value, is_dirty) = (self.holder(register), self.dirty.contains(register));
            self.trail.residents.push(Resident { value, register, is_dirty });
        }
        List::since(&self.trail.residents, start)
    }

    #[inline]
    fn resume(&mut self, source: usize, rank: usize) {
        if source + 1 != rank {
            self.restore(source);
        }
    }

    /// Takes on the registers that the block of this rank ended with.
    pub(super) fn restore(&mut self, rank: usize) {
        self.occupied.iter().for_each(|register| self.release(register));
        for index in self.trail.boundaries[rank].exit.range() {
            let Resident { value, register, is_dirty } = self.trail.residents[index];
            self.assign(value, register, is_dirty);
        }
    }

    fn release_dead(&mut self) {
        for register in self.occupied.iter() {
            if !self.lives.enters(self.holder(register), self.position) {
                self.release(register);
            }
        }
    }

    fn enter_join(&mut self, main: Block) {
        let machine = self.machine;
        for (argument, phi) in machine.phi_moves(main) {
            if let Some(register) = self.register_of(argument) {
                self.suggest(phi, register);
            }
        }
        self.release_dead();
        self.keep_common(main);
        // Phis that can stay where their argument is go first.
        for stays in [true, false] {
            for (index, &phi) in machine.params(self.stop.block).iter().enumerate() {
                let hint = self.state(phi).hint.register;
                if self.register_of(phi).is_none()
                    && (!stays || hint.is_some_and(|register| !self.occupied.contains(register)))
                    && self.lives.outlives(phi, self.position)
                    && self.arrives_in_registers(index)
                {
                    self.admit(phi);
                }
            }
        }
    }

    /// How much an edge counts: by the time and by the room that moves on it take.
    #[inline]
    fn vote(&self, source: Block) -> u64 {
        let stop = self.order.stop(source);
        let vote = u64::from(stop.frequency) + u64::from(self.stop.frequency / 16);
        // A block that holds only a jump is left out, unless it gets moves.
        if stop.end - stop.start == 2 { vote + vote / 2 } else { vote }
    }

    /// Drops the values that too many predecessors would have to load.
    fn keep_common(&mut self, main: Block) {
        let mut votes = [0; Register::PHYSICAL_COUNT];
        let (mut others, mut everywhere) = (0, self.occupied);
        for &source in self.machine.predecessors(self.stop.block).iter().filter(|&&at| at != main) {
            let (vote, mut present) = (self.vote(source), RegisterSet::EMPTY);
            others += vote;
            let exit = self.trail.boundaries[self.order.rank(source)].exit;
            for resident in &self.trail.residents[exit.range()] {
                if let Some(register) = self.register_of(resident.value) {
                    votes[register.ordinal()] += vote;
                    present = present.with(register);
                    if resident.is_dirty {
                        self.dirty = self.dirty.with(register);
                    }
                }
            }
            everywhere = everywhere & present;
        }
        let total = others + self.vote(main);
        for register in (self.occupied - everywhere).iter() {
            let missing = (others - votes[register.ordinal()]) as f32 / total as f32;
            if missing > self.chance_of_use(register) {
                self.suggest(self.holder(register), register);
                self.release(register);
            }
        }
    }

    /// How likely it is that the value in `register` is read before it is lost.
    fn chance_of_use(&self, register: Register) -> f32 {
        let (value, here) = (self.holder(register), self.stop.frequency as f32);
        let nest = &self.order.loops[self.stop.nest as usize];
        let next = self.lives.uses_from(value, self.position).first();
        let (position, frequency) = match next.filter(|next| next.position < nest.end) {
            Some(next) => (next.position, self.order.stops[next.rank as usize].frequency as f32),
            None => (nest.end, 0.0),
        };
        let frequency = if self.is_promised(value, register.into()) { here } else { frequency };
        let calls = self.lives.calls(self.position, position) as f32;
        let survival = if self.safe().contains(register) { 1.0 } else { 1.0 - calls / here };
        0.6 * survival * (frequency / here).min(1.0)
    }

    /// Whether the phi at `index` would be loaded on fewer edges than it would be stored on.
    fn arrives_in_registers(&self, index: usize) -> bool {
        let mut balance = 0;
        for &source in self.machine.predecessors(self.stop.block) {
            let argument = self.machine.arguments(source)[index];
            let exit =
                &self.trail.residents[self.trail.boundaries[self.order.rank(source)].exit.range()];
            let is_at_hand = self.lives[argument].is_constant
                || exit.iter().any(|resident| resident.value == argument);
            balance += self.vote(source) as i64 * if is_at_hand { 1 } else { -1 };
        }
        balance >= 0
    }

    fn admit(&mut self, phi: Register) {
        let free = (self.usable - self.occupied).in_bank(phi.bank());
        let register = if free.is_empty() {
            let victim = self.victim(self.usable, phi);
            if self.eviction_cost(victim) >= self.urgency(phi) {
                return;
            }
            self.release(victim);
            victim
        } else {
            self.prefer(phi, free)
        };
        self.assign(phi, register, true);
    }

    fn enter_loop(&mut self, main: Block, nest: &Loop) {
        let mut candidates = std::mem::take(&mut self.trail.candidates);
        self.gather(main, nest, &mut candidates);
        let growth = self.lives.growth[self.stop.nest as usize];
        let here = self.stop.frequency as f32;
        let mut sources = self.occupied;
        self.occupied.iter().for_each(|register| self.release(register));
        for Candidate { value, register: source, is_dirty, weight } in candidates.drain(..) {
            let free = (self.usable - self.occupied).in_bank(value.bank());
            let growth = growth[value.bank() as usize];
            let reserve = if weight >= here / 2.0 { growth.min(ELBOW_ROOM) } else { growth };
            if free.len() <= reserve || self.register_of(value).is_some() {
                continue;
            }
            let calls = match self.lives[value].hull.start == self.position {
                true => self.lives.calls_crossed(value, self.position),
                false => u64::MAX,
            };
            let calls = calls.min(self.lives.calls(nest.start, nest.end)) as f32;
            let fits = match calls {
                0.0 => free,
                _ if weight > calls => free.narrowed(self.safe()),
                _ => free & self.safe(),
            };
            let register = match source.filter(|&source| fits.contains(source)) {
                Some(source) => source,
                None if fits.is_empty() || weight == 0.0 => continue,
                None => self.prefer(value, fits.narrowed(fits - sources)),
            };
            sources = source.map_or(sources, |source| sources.without(source));
            self.assign(value, register, is_dirty);
            self.state(value).hint = Hint { register: Some(register), firm_until: nest.end };
        }
        self.claimed = self.occupied;
    }

    /// Lists the loop's phis, what the registers hold and what the loop reads, the busiest first.
    fn gather(&mut self, main: Block, nest: &Loop, candidates: &mut Vec<Candidate>) {
        let lives = self.lives;
        let weight =
            |value| lives.weight_from(value, nest.start) - lives.weight_from(value, nest.end);
        for (argument, value) in self.machine.phi_moves(main) {
            if lives.outlives(value, nest.start) {
                // A phi in memory is stored as well as loaded.
                let (register, weight) = (self.register_of(argument), 2.0 * weight(value) + 1.0);
                candidates.push(Candidate { value, register, is_dirty: true, weight });
            }
        }
        for register in self.occupied.iter() {
            let (value, is_dirty) = (self.holder(register), self.dirty.contains(register));
            if lives.enters(value, nest.start) {
                let weight = weight(value) * self.reload_cost(value);
                candidates.push(Candidate { value, register: Some(register), is_dirty, weight });
            }
        }
        let first = lives.sequence.partition_point(|(_, at)| at.position < nest.start);
        let limit = if nest.depth <= SHALLOW { usize::MAX } else { SEARCHED_USES };
        let uses = lives.sequence[first..].iter().take_while(|(_, at)| at.position < nest.end);
        for &(value, at) in uses.take(limit) {
            if lives[value].hull.start < nest.start
                && self.register_of(value).is_none()
                && lives.uses_from(value, nest.start)[0].position == at.position
            {
                let weight = weight(value) * self.reload_cost(value);
                candidates.push(Candidate { value, register: None, is_dirty: false, weight });
            }
        }
        candidates.sort_by(|first, second| second.weight.total_cmp(&first.weight));
    }
}
