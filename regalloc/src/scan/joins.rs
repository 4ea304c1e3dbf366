//! What the registers hold where a block begins.
//!
//! A block with one predecessor goes on from the end of that. A join starts from its heaviest
//! predecessor, drops the values that too many others would have to load, and finds registers for its
//! phis. Nothing is moved or stored here: `edges` later makes each edge agree with the outcome.

use legato_mir::List;
use legato_mir::machine::{Register, RegisterSet};
use smallvec::SmallVec;

use super::{Assignment, Boundary, Definition, Scan};
use crate::{Block, OpKind};

/// A value that is sure to be used is dropped if more than this share of the edges would load it.
const LOAD_TOLERANCE: f32 = 0.6;
/// Code on an edge takes room however seldom it runs. That counts as one run in this many of the join.
const CODE_SIZE_SHARE: u32 = 16;

impl Scan<'_> {
    /// Sets up the registers for the block of this rank, and lists them if it is a join.
    pub(super) fn enter_block(&mut self, rank: usize) -> List<Assignment> {
        let func = self.func;
        let order = self.order;
        let block = self.block.id;
        let current_loop = order.loop_of(&self.block);
        self.loop_registers = match self.records.boundaries.get(current_loop.header as usize) {
            Some(header) if current_loop.depth > 0 => header.loop_registers,
            _ => RegisterSet::EMPTY,
        };
        if !func.is_join(block) {
            if let [source] = *func.predecessors(block) {
                self.restore_exit(order.rank(source));
                self.release_dead();
            }
            return List::EMPTY;
        }
        let scanned = func.predecessors(block).iter().filter(|&&source| order.rank(source) < rank);
        let heaviest = *scanned
            .max_by_key(|&&source| self.edge_weight(source))
            .expect("a block comes after one of its predecessors");
        self.restore_exit(order.rank(heaviest));
        if current_loop.header as usize == rank {
            self.enter_loop(heaviest, current_loop);
        } else {
            self.enter_join(heaviest);
        }
        let next_op = self.op as u32;
        for &phi in func.params(block) {
            let state = self.state_mut(phi);
            state.definition = state.register.map(|register| Definition { register, next_op });
        }
        self.snapshot()
    }

    /// Passes over a block that holds only the jump of a split edge, and says whether this is one. It
    /// shares the exit of its predecessor, dead values included.
    pub(super) fn skip_edge(&mut self) -> bool {
        let func = self.func;
        let block = self.block.id;
        if self.block.end - self.block.start != 2 || func.terminator(block) != OpKind::Jump {
            return false;
        }
        let &[source] = func.predecessors(block) else { return false };
        if !func.params(block).is_empty() || func.blocks[source].is_frameless {
            return false;
        }
        for (argument, phi) in func.phi_moves(block) {
            let passed = self.exit_of(source).iter().find(|it| it.value == argument);
            let register = passed.map(|it| it.register);
            let hint = &mut self.state_mut(phi).hint;
            hint.register = hint.register.or(register);
        }
        let boundary = self.records.boundaries[self.order.rank(source)];
        self.records.boundaries.push(Boundary { entry: List::EMPTY, ..boundary });
        true
    }

    pub(super) fn leave_block(&mut self, entry: List<Assignment>) {
        for (argument, phi) in self.func.phi_moves(self.block.id) {
            let register = self.register_of(argument);
            let hint = &mut self.state_mut(phi).hint;
            hint.register = hint.register.or(register);
        }
        let is_exit = self.func.successors(self.block.id).is_empty();
        let exit = if is_exit { List::EMPTY } else { self.snapshot() };
        self.latest_exit = (!is_exit).then_some(exit);
        self.records.boundaries.push(Boundary { entry, exit, loop_registers: self.loop_registers });
    }

    fn snapshot(&mut self) -> List<Assignment> {
        let start = self.records.assignments.len();
        for register in self.occupied.iter() {
            let value = self.occupant(register);
            let is_dirty = self.dirty.contains(register);
            self.records.assignments.push(Assignment { value, register, is_dirty });
        }
        List::since(&self.records.assignments, start)
    }

    /// Takes on the registers that the block of this rank ended with.
    pub(super) fn restore_exit(&mut self, rank: usize) {
        let exit = self.records.boundaries[rank].exit.range();
        if self.latest_exit.take().is_some_and(|latest| latest.range() == exit) {
            return;
        }
        self.release_all();
        for index in exit {
            let Assignment { value, register, is_dirty } = self.records.assignments[index];
            self.assign(value, register, is_dirty);
        }
    }

    fn exit_of(&self, block: Block) -> &[Assignment] {
        &self.records.assignments[self.records.boundaries[self.order.rank(block)].exit.range()]
    }

    fn release_dead(&mut self) {
        for register in self.occupied.iter() {
            if !self.liveness.is_live_in(self.occupant(register), self.position) {
                self.release(register);
            }
        }
    }

    /// Enters a join whose predecessors have all been scanned, from the end of `heaviest`.
    fn enter_join(&mut self, heaviest: Block) {
        for (argument, phi) in self.func.phi_moves(heaviest) {
            if let Some(register) = self.register_of(argument) {
                self.hint(phi, register);
            }
        }
        self.release_dead();
        let agreed = self.drop_uncommon(heaviest);
        self.follow_plan(agreed);
        // The phis that can stay where their argument is choose first.
        let phis = self.func.params(self.block.id);
        for (index, &phi) in phis.iter().enumerate() {
            let hinted = self.state(phi).hint.register;
            if self.register_of(phi).is_none()
                && hinted.is_some_and(|register| !self.occupied.contains(register))
            {
                self.allocate_phi(index, phi);
            }
        }
        for (index, &phi) in phis.iter().enumerate() {
            if self.register_of(phi).is_none() {
                self.allocate_phi(index, phi);
            }
        }
    }

    /// Expects values and phis in their planned registers, but for those that all edges have in `agreed`.
    fn follow_plan(&mut self, agreed: RegisterSet) {
        let mut displaced: SmallVec<[Assignment; 16]> = SmallVec::new();
        for register in (self.occupied - agreed).iter() {
            let value = self.occupant(register);
            if self.planned(value) != Some(register) {
                displaced.push(Assignment {
                    value,
                    register,
                    is_dirty: self.dirty.contains(register),
                });
                self.release(register);
            }
        }
        for (index, &phi) in self.func.params(self.block.id).iter().enumerate() {
            if self.stays_live(phi) && self.arrives_in_registers(index) {
                self.assign_planned(phi, true);
            }
        }
        displaced.retain(|it| !self.assign_planned(it.value, it.is_dirty));
        for Assignment { value, register, is_dirty } in displaced {
            let free = self.free_registers(value.bank());
            if free.contains(register) {
                self.assign(value, register, is_dirty);
            } else if !free.is_empty() && is_dirty {
                self.assign(value, self.best_free(value, free), is_dirty);
            }
        }
    }

    /// Says whether `value` has a planned register, and has got it.
    fn assign_planned(&mut self, value: Register, is_dirty: bool) -> bool {
        let Some(register) = self.planned(value) else { return false };
        if self.occupied.contains(register) {
            let intruder = self.occupant(register);
            if self.planned(intruder) == Some(register) || self.dirty.contains(register) {
                return false;
            }
            self.release(register);
        }
        self.assign(value, register, is_dirty);
        true
    }

    /// What it costs to put a move on the edge from `source` to the current block.
    #[inline]
    fn edge_weight(&self, source: Block) -> u64 {
        let source = &self.order[source];
        let weight =
            u64::from(source.frequency) + u64::from(self.block.frequency / CODE_SIZE_SHARE);
        // A block that holds only a jump disappears, unless it gets moves.
        let is_only_a_jump = source.end - source.start == 2;
        if is_only_a_jump { weight + weight / 2 } else { weight }
    }

    /// Frees the registers of the values that too many predecessors would have to load. A value that
    /// stays is dirty if it is so on any edge. Gives the registers that hold the same on all edges.
    fn drop_uncommon(&mut self, heaviest: Block) -> RegisterSet {
        // For each register, the weight of the other edges that have its value in some register.
        let mut support = [0; Register::PHYSICAL_COUNT];
        let mut other_edges = 0;
        let mut on_all_edges = self.occupied;
        let mut agreed = self.occupied;
        let mut dirty = self.dirty;
        for &source in self.func.predecessors(self.block.id) {
            if source == heaviest {
                continue;
            }
            let weight = self.edge_weight(source);
            other_edges += weight;
            let mut present = RegisterSet::EMPTY;
            let mut in_place = RegisterSet::EMPTY;
            for assignment in self.exit_of(source) {
                if let Some(register) = self.register_of(assignment.value) {
                    support[register.ordinal()] += weight;
                    present = present.with(register);
                    if register == assignment.register {
                        in_place = in_place.with(register);
                    }
                    if assignment.is_dirty {
                        dirty = dirty.with(register);
                    }
                }
            }
            on_all_edges = on_all_edges & present;
            agreed = agreed & in_place;
        }
        self.dirty = dirty;
        let all_edges = other_edges + self.edge_weight(heaviest);
        for register in (self.occupied - on_all_edges).iter() {
            let loading = (other_edges - support[register.ordinal()]) as f32 / all_edges as f32;
            if loading > self.tolerated_loads(register) {
                self.hint(self.occupant(register), register);
                self.release(register);
            }
        }
        agreed
    }

    /// The share of the edges that may load the value in `register`. It grows with the chance that the
    /// value is read before a call clobbers it.
    fn tolerated_loads(&self, register: Register) -> f32 {
        let value = self.occupant(register);
        let is_expected = self.is_expected_by_loop(value, register.into());
        if self.plan.register_of(value).is_none() && !is_expected {
            return 0.0;
        }
        let frequency = self.block.frequency as f32;
        let loop_end = self.order.loop_of(&self.block).end;
        let next_use = self.liveness.uses_from(value, self.position).first();
        let next_use = next_use.filter(|next| next.position < loop_end);
        let use_frequency = if is_expected {
            frequency
        } else {
            next_use.map_or(0.0, |next| self.order.blocks[next.rank as usize].frequency as f32)
        };
        let end = next_use.map_or(loop_end, |next| next.position);
        let survival = if self.safe_between(value, self.position, end).contains(register) {
            1.0
        } else {
            1.0 - self.liveness.timeline.calls(self.position, end) as f32 / frequency
        };
        LOAD_TOLERANCE * survival * (use_frequency / frequency).min(1.0)
    }

    /// Gives the phi at `index` a register, unless it is better off in memory.
    fn allocate_phi(&mut self, index: usize, phi: Register) {
        if !self.stays_live(phi) || !self.arrives_in_registers(index) {
            return;
        }
        // One that is only passed on shares its slot with the next phi, and takes no code there.
        let first_use = self.liveness.uses_from(phi, self.position).first();
        if self.plan.register_of(phi).is_none()
            && first_use.is_none_or(|it| it.position + 1 >= self.block.end)
        {
            return;
        }
        let free = self.free_registers(phi.bank());
        let register = if free.is_empty() {
            let victim = self.victim(self.allocatable, phi.bank());
            if self.eviction_cost(victim) >= self.urgency(phi) {
                return;
            }
            self.release(victim);
            victim
        } else {
            self.best_free(phi, free)
        };
        self.assign(phi, register, true);
    }

    /// Whether the edges that would store the phi at `index` outweigh those that would load it.
    fn arrives_in_registers(&self, index: usize) -> bool {
        let mut storing = 0;
        let mut loading = 0;
        for &source in self.func.predecessors(self.block.id) {
            let argument = self.func.arguments(source)[index];
            let needs_no_load = self.liveness[argument].is_constant
                || self.exit_of(source).iter().any(|assignment| assignment.value == argument);
            if needs_no_load {
                storing += self.edge_weight(source);
            } else {
                loading += self.edge_weight(source);
            }
        }
        storing >= loading
    }
}
