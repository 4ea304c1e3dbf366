//! Gives registers to the operands of one op that are not fixed.

use legato_mir::machine::{Register, RegisterSet};

use super::{Origin, Scan};
use crate::{Constraint, Home, Op, Operand};

impl Scan<'_> {
    /// A constant that cannot go where it is wanted is left out here, and rematerialized there.
    #[inline]
    pub(super) fn allocate_constant(&mut self, op: &Op) {
        let index = op.operands.range().start;
        let value = self.func.operands[index].value;
        self.out.homes[value.index()] = Home::Definition(self.op);
        self.value_mut(value).origin = Origin::Constant;
        let free = self.allocatable - self.occupied;
        let register = match self.hinted_register(value) {
            Some(hinted) if free.contains(hinted) => hinted,
            Some(_) => {
                self.out.places[index] = value;
                return;
            }
            None => self.take_register(value, self.allocatable),
        };
        self.write(index, value, register);
    }

    /// Goes through the operands in their order. The op's fixed inputs lie in `inputs`, and
    /// no output may get one of `reserved`, nor any value that is loaded.
    #[inline(always)]
    pub(super) fn allocate_operands(
        &mut self,
        op: &Op,
        mut inputs: RegisterSet,
        reserved: RegisterSet,
    ) {
        let mut dying = RegisterSet::EMPTY;
        let mut outputs = RegisterSet::EMPTY;
        for (index, operand) in (op.operands.range().start..).zip(self.func.operands_of(op)) {
            let Operand { value, constraint, .. } = *operand;
            if constraint == Constraint::Write {
                self.occupied = self.occupied - (dying - outputs);
                let register = self.take_register(value, self.allocatable - outputs - reserved);
                outputs = outputs.with(register);
                self.write(index, value, register);
            } else if constraint.is_free_input() {
                let state = &mut self.values[value.index()];
                state.next_use = self.next_uses[index];
                let is_last_use = state.end <= self.op;
                let source = state.register;
                if constraint == Constraint::Tied {
                    let taken = outputs | reserved;
                    let register = match source {
                        Some(source) if is_last_use && !taken.contains(source) => source,
                        _ => self.copy_tied(operand, self.allocatable - inputs - taken),
                    };
                    outputs = outputs.with(register);
                    self.occupied = self.occupied.without(register);
                    self.out.places[index] = register;
                    self.write(index + 1, operand.fixed, register);
                } else {
                    let allowed = self.allocatable - inputs - outputs - reserved;
                    let Some(register) = source.or_else(|| self.reload(index, allowed)) else {
                        continue;
                    };
                    self.out.places[index] = register;
                    inputs = inputs.with(register);
                    dying = if is_last_use { dying.with(register) } else { dying };
                }
            } else if constraint == Constraint::WriteEarly {
                let allowed = self.allocatable - inputs - outputs - reserved;
                outputs = outputs.with(self.write_early(index, value, allowed));
            }
        }
        self.occupied = self.occupied - (dying - outputs);
    }

    /// Loads the input at `index` into one of `allowed`, unless the op can read it from its slot.
    #[inline(never)]
    pub(super) fn reload(&mut self, index: usize, allowed: RegisterSet) -> Option<Register> {
        let Operand { value, constraint, .. } = self.func.operands[index];
        self.require_home(value);
        if constraint == Constraint::ReadAnywhere && self.value(value).origin == Origin::Slot {
            self.out.places[index] = value;
            self.read_from_slots.push(value);
            return None;
        }
        let register = self.take_register(value, allowed);
        self.copy(value, register, value);
        self.assign(value, register);
        Some(register)
    }

    /// Brings a tied `input` that cannot be overwritten where it is into one of `allowed`.
    #[inline(never)]
    fn copy_tied(&mut self, input: &Operand, allowed: RegisterSet) -> Register {
        let source = self.source(input.value);
        let register = self.take_register(input.fixed, allowed);
        // The input itself may have been evicted to make room.
        if register != source {
            self.copy(input.value, register, source);
        }
        register
    }

    #[inline(never)]
    fn write_early(&mut self, index: usize, value: Register, allowed: RegisterSet) -> Register {
        let register = self.take_register(value, allowed);
        self.write(index, value, register);
        register
    }

    /// Has the op write `value`, its operand at `index`, to `register`.
    #[inline(always)]
    pub(super) fn write(&mut self, index: usize, value: Register, register: Register) {
        self.out.written = self.out.written.with(register);
        self.define(index, value, register);
    }

    /// Notes that the op leaves `value`, its operand at `index`, in `register`.
    #[inline(always)]
    pub(super) fn define(&mut self, index: usize, value: Register, register: Register) {
        self.out.places[index] = register;
        let state = &mut self.values[value.index()];
        if state.end > self.op {
            state.next_use = self.next_uses[index];
            state.first_register = Some(register);
            self.assign(value, register);
        }
    }
}
