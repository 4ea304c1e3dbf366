//! The walk through the ops, which keeps track of the value in each register.
//!
//! A live value lies in at most one register. Unless that register is dirty, the value can also be
//! had from its home: its spill slot or, for a constant, its definition.

use legato_mir::List;

use super::choose::Hint;
use super::joins::{Boundary, Candidate, Resident};
use super::lives::Lives;
use super::order::{Order, Stop};
use super::shuffle::Shuffle;
use super::{Allocation, Edit, Home};
use crate::machine::{Constraint, Effect, Kind, MachineFunction, Operand};
use crate::{Register, RegisterSet, Target};

/// What the walk leaves for later steps, and the memory that it reuses.
#[derive(Default)]
pub(super) struct Trail {
    pub values: Vec<ValueState>,
    /// By rank.
    pub boundaries: Vec<Boundary>,
    pub residents: Vec<Resident>,
    /// The values that an op reads from their spill slots.
    pub read_in_place: Vec<Register>,
    pub shuffle: Shuffle,
    pub candidates: Vec<Candidate>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ValueState {
    pub register: Option<Register>,
    pub hint: Hint,
    /// The register that its definition writes and the op after that, if it can be stored there.
    pub birth: Option<(Register, u32)>,
    /// The frequency of all the stores that evictions ask for.
    pub stores: u32,
}

pub(super) struct Walk<'a, T: Target> {
    pub machine: &'a MachineFunction<T>,
    pub order: &'a Order,
    pub lives: &'a Lives,
    pub trail: &'a mut Trail,
    pub out: &'a mut Allocation,
    pub usable: RegisterSet,
    pub occupied: RegisterSet,
    pub dirty: RegisterSet,
    /// What the innermost loop holds at its header, and so wants back.
    pub claimed: RegisterSet,
    pub holders: [Register; Register::PHYSICAL_COUNT],
    pub stop: Stop,
    pub position: u32,
    /// The op that edits go before.
    pub op: usize,
}

impl<T: Target> Walk<'_, T> {
    pub fn run(&mut self) {
        let (machine, order) = (self.machine, self.order);
        self.trail.values.clear();
        self.trail.values.resize(machine.registers.len(), ValueState::default());
        self.trail.boundaries.clear();
        self.trail.residents.clear();
        self.trail.read_in_place.clear();
        for (rank, &stop) in order.stops.iter().enumerate() {
            let ops = machine.ops_of(stop.block);
            (self.stop, self.position, self.op) = (stop, stop.start, ops.start);
            let entry = self.enter(rank);
            for op in ops {
                (self.op, self.position) = (op, self.position + 1);
                let effect = &machine.effects[op];
                match effect.is_plain {
                    true if effect.is_constant => self.constant(effect),
                    true => self.plain(effect.operands, RegisterSet::EMPTY, RegisterSet::EMPTY),
                    false => self.constrained(effect),
                }
            }
            self.leave(entry);
        }
    }

    #[inline]
    pub fn state(&mut self, value: Register) -> &mut ValueState {
        &mut self.trail.values[value.index()]
    }

    #[inline]
    pub fn register_of(&self, value: Register) -> Option<Register> {
        self.trail.values[value.index()].register
    }

    #[inline]
    pub fn holder(&self, register: Register) -> Register {
        self.holders[register.ordinal()]
    }

    #[inline]
    pub fn assign(&mut self, value: Register, register: Register, is_dirty: bool) {
        self.state(value).register = Some(register);
        self.holders[register.ordinal()] = value;
        self.occupied = self.occupied.with(register);
        self.dirty =
            if is_dirty { self.dirty.with(register) } else { self.dirty.without(register) };
        self.out.written = self.out.written.with(register);
    }

    #[inline]
    pub fn release(&mut self, register: Register) {
        self.state(self.holder(register)).register = None;
        self.occupied = self.occupied.without(register);
    }

    /// Notes that the value in `from` is now in the free register `to`.
    #[inline]
    pub fn relocate(&mut self, from: Register, to: Register) {
        let (value, is_dirty) = (self.holder(from), self.dirty.contains(from));
        self.release(from);
        self.assign(value, to, is_dirty);
    }

    pub fn evict(&mut self, register: Register) {
        let value = self.holder(register);
        if self.dirty.contains(register) {
            self.store(value, register);
        }
        self.release(register);
        self.suggest(value, register);
    }

    pub fn store(&mut self, value: Register, from: Register) {
        let frequency = self.stop.frequency;
        let state = self.state(value);
        state.stores = state.stores.saturating_add(frequency);
        self.out.edits.push(Edit { is_eviction: true, ..Edit::new(self.op, value, from) });
    }

    #[inline]
    pub fn copy(&mut self, to: Register, from: Register) {
        self.out.edits.push(Edit::new(self.op, to, from));
    }

    /// A constant that is first wanted in a given register is made only there.
    #[inline]
    fn constant(&mut self, effect: &Effect) {
        let index = effect.operands.range().start;
        let value = self.machine.operands[index].value;
        self.out.homes[value.index()] = Home::Definition(self.op as u32);
        let life = &self.lives[value];
        let is_for_phi = life.hull.end + 1 == self.stop.end
            && matches!(self.machine.terminator(self.stop.block), Kind::Jump);
        let is_awaited = (life.pin.is_some() || is_for_phi)
            && self.lives.uses_from(value, self.position).len() == 1
            && life.hull.end < self.stop.end;
        self.out.places[index] = value;
        if !is_awaited {
            let register = self.choose(value, self.usable);
            self.out.places[index] = register;
            if self.lives.outlives(value, self.position) {
                self.assign(value, register, false);
            }
            self.out.written = self.out.written.with(register);
        }
    }

    /// Places the operands that are not fixed. Fixed inputs lie in `pinned`, and `destroyed` holds
    /// nothing that outlives the op.
    #[inline(always)]
    pub fn plain(&mut self, list: List<Operand>, pinned: RegisterSet, destroyed: RegisterSet) {
        let (first, operands) = (list.range().start, &self.machine.operands[list.range()]);
        let (mut inputs, mut is_ready) = (pinned, true);
        for (index, operand) in (first..).zip(operands) {
            if operand.constraint.is_free_input() {
                match self.register_of(operand.value) {
                    Some(register) => {
                        self.out.places[index] = register;
                        inputs = inputs.with(register);
                    }
                    None => is_ready = false,
                }
            }
        }
        if !is_ready {
            inputs = self.reload_inputs(list, inputs, destroyed);
        }
        let mut taken = destroyed;
        for (index, operand) in (first..).zip(operands) {
            match operand.constraint {
                Constraint::Tied => self.tie(index, &mut inputs, &mut taken),
                Constraint::ReadLate => taken = taken.with(self.out.places[index]),
                Constraint::WriteEarly => {
                    let register = self.choose(operand.value, self.usable - inputs - taken);
                    self.out.places[index] = register;
                    taken = taken.with(register);
                }
                _ => {}
            }
        }
        for register in (inputs & self.occupied).iter() {
            if !self.lives.outlives(self.holder(register), self.position) {
                self.release(register);
            }
        }
        for (index, operand) in (first..).zip(operands) {
            let register = match operand.constraint {
                Constraint::Write => self.choose_for_result(operand.value, self.usable - taken),
                Constraint::WriteEarly | Constraint::Overwrite => self.out.places[index],
                _ => continue,
            };
            taken = taken.with(register);
            self.define(index, register);
        }
    }

    #[inline(always)]
    pub fn define(&mut self, index: usize, register: Register) {
        let value = self.machine.operands[index].value;
        self.out.places[index] = register;
        self.out.written = self.out.written.with(register);
        if self.lives[value].hull.end > self.position {
            self.assign(value, register, true);
            let has_next = self.position + 1 < self.stop.end;
            self.state(value).birth = has_next.then_some((register, self.op as u32 + 1));
        }
    }

    fn reload_inputs(
        &mut self,
        list: List<Operand>,
        mut inputs: RegisterSet,
        destroyed: RegisterSet,
    ) -> RegisterSet {
        for index in list.range() {
            let Operand { value, constraint, .. } = self.machine.operands[index];
            if !constraint.is_free_input() || constraint == Constraint::Tied {
                continue;
            }
            if let Some(register) = self.register_of(value) {
                self.out.places[index] = register;
            } else if constraint == Constraint::Anywhere && !self.deserves_register(value) {
                self.out.places[index] = value;
                self.trail.read_in_place.push(value);
            } else {
                let register = self.choose(value, self.usable - inputs - destroyed);
                self.copy(register, value);
                self.assign(value, register, false);
                self.out.places[index] = register;
                inputs = inputs.with(register);
            }
        }
        inputs
    }

    /// Brings the input at `index` into a register that the next operand may overwrite.
    #[inline]
    fn tie(&mut self, index: usize, inputs: &mut RegisterSet, taken: &mut RegisterSet) {
        let [input, output] = [index, index + 1].map(|index| self.machine.operands[index].value);
        let source = self.register_of(input);
        let register = match source.filter(|&register| !taken.contains(register)) {
            Some(register)
                if !self.lives.outlives(input, self.position) && !self.is_read_late(input) =>
            {
                register
            }
            _ => self.copy_for_tie(input, output, *inputs, *taken),
        };
        self.out.places[index..index + 2].fill(register);
        (*inputs, *taken) = (inputs.with(register), taken.with(register));
    }

    fn copy_for_tie(
        &mut self,
        input: Register,
        output: Register,
        inputs: RegisterSet,
        taken: RegisterSet,
    ) -> Register {
        let allowed = self.usable - inputs - taken;
        let Some(source) = self.register_of(input) else {
            let register = self.choose(output, allowed);
            self.copy(register, input);
            return register;
        };
        let may_overwrite = !taken.contains(source) && !self.is_read_late(input);
        let free = (allowed - self.occupied).in_bank(input.bank());
        if may_overwrite && free.is_empty() && self.victim(allowed.with(source), input) == source {
            self.evict(source);
            return source;
        }
        if may_overwrite && !free.is_empty() && self.prefer(output, free.with(source)) == source {
            let refuge = self.prefer(input, free);
            if self.is_promised(output, source.into()) || T::REGISTERS.preserved.contains(refuge) {
                self.copy(refuge, source);
                self.relocate(source, refuge);
                return source;
            }
        }
        let register = self.choose(output, allowed);
        self.copy(register, source);
        register
    }

    #[inline]
    pub fn is_read_late(&self, value: Register) -> bool {
        let effect = &self.machine.effects[self.op];
        let is_late = |operand: &Operand| {
            operand.value == value && operand.constraint == Constraint::ReadLate
        };
        !effect.is_plain && self.machine.operands[effect.operands.range()].iter().any(is_late)
    }
}
