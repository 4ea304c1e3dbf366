//! Gives registers to the operands of one op that are not fixed.

use legato_mir::machine::{Register, RegisterSet};

use super::{Definition, Scan};
use crate::{Constraint, Home, Op, OpKind, Operand};

impl Scan<'_> {
    /// A constant whose one use wants it in a certain register is left out here, and rematerialized
    /// straight into that register.
    #[inline]
    pub(super) fn allocate_constant(&mut self, op: &Op) {
        let index = op.operands.range().start;
        let value = self.func.operands[index].value;
        self.out.homes[value.index()] = Home::Definition(self.op as u32);
        let range = &self.liveness[value];
        let is_phi_argument = range.bounds.end + 1 == self.block.end
            && self.func.terminator(self.block.id) == OpKind::Jump;
        let is_deferred = (range.fixed_use.is_some() || is_phi_argument)
            && self.liveness.uses_from(value, self.position).len() == 1
            && range.bounds.end < self.block.end;
        if is_deferred {
            self.out.places[index] = value;
            return;
        }
        let register = self.take_register(value, self.allocatable);
        self.write(index, register);
        if self.stays_live(value) {
            self.assign(value, register, false);
        }
    }

    /// The op's fixed inputs lie in `pinned`, and `clobbered` must get no value that outlives it.
    #[inline(always)]
    pub(super) fn allocate_operands(
        &mut self,
        op: &Op,
        pinned: RegisterSet,
        clobbered: RegisterSet,
    ) {
        let operands = (op.operands.range().start..).zip(self.func.operands_of(op));

        let mut inputs = pinned;
        let mut needs_reloads = false;
        for (index, operand) in operands.clone() {
            if operand.constraint.is_free_input() {
                if let Some(register) = self.register_of(operand.value) {
                    self.out.places[index] = register;
                    inputs = inputs.with(register);
                } else {
                    needs_reloads = true;
                }
            }
        }
        if needs_reloads {
            inputs = self.reload_inputs(op, inputs, clobbered);
        }

        // The registers that no further output may get.
        let mut taken = clobbered;
        for (index, operand) in operands.clone() {
            match operand.constraint {
                Constraint::Tied => {
                    let register = self.allocate_tied(index, inputs, taken);
                    inputs = inputs.with(register);
                    taken = taken.with(register);
                }
                Constraint::ReadLate => taken = taken.with(self.out.places[index]),
                Constraint::WriteEarly => {
                    let allowed = self.allocatable - inputs - taken;
                    let register = self.take_register(operand.value, allowed);
                    self.out.places[index] = register;
                    taken = taken.with(register);
                }
                _ => {}
            }
        }

        for register in (inputs & self.occupied).iter() {
            if !self.stays_live(self.occupant(register)) {
                self.release(register);
            }
        }

        for (index, operand) in operands {
            let register = match operand.constraint {
                Constraint::Write => {
                    if let Some(vacated) =
                        ((inputs & self.shorter_in_place) - self.occupied).first()
                    {
                        self.hint_if_indifferent(operand.value, vacated);
                    }
                    self.take_for_result(operand.value, self.allocatable - taken)
                }
                Constraint::WriteEarly | Constraint::Overwrite => self.out.places[index],
                _ => continue,
            };
            taken = taken.with(register);
            self.write(index, register);
            self.define(operand.value, register);
        }
    }

    /// Has the op write the operand at `index` to `register`.
    #[inline(always)]
    pub(super) fn write(&mut self, index: usize, register: Register) {
        self.out.places[index] = register;
        self.out.written = self.out.written.with(register);
        self.paid_for = self.paid_for.with(register);
    }

    /// Notes that the current op leaves the new `value` in `register`.
    #[inline(always)]
    pub(super) fn define(&mut self, value: Register, register: Register) {
        if self.liveness[value].bounds.end > self.position {
            self.assign(value, register, true);
            let definition = Definition { register, next_op: self.op as u32 + 1 };
            self.state_mut(value).definition = self.has_next_op().then_some(definition);
        }
    }

    /// Gives `inputs` together with the registers that it has loaded. Tied inputs are left for later.
    fn reload_inputs(
        &mut self,
        op: &Op,
        mut inputs: RegisterSet,
        clobbered: RegisterSet,
    ) -> RegisterSet {
        for index in op.operands.range() {
            let Operand { value, constraint, .. } = self.func.operands[index];
            if !constraint.is_free_input() || constraint == Constraint::Tied {
                continue;
            }
            if let Some(register) = self.register_of(value) {
                self.out.places[index] = register;
            } else if constraint == Constraint::ReadAnywhere && !self.is_worth_reloading(value) {
                self.out.places[index] = value;
                self.records.read_from_slots.push(value);
            } else {
                let register = self.take_register(value, self.allocatable - inputs - clobbered);
                self.copy(value, register);
                self.assign(value, register, false);
                self.out.places[index] = register;
                inputs = inputs.with(register);
            }
        }
        inputs
    }

    /// Brings the input at `index` into a register that the next operand may overwrite.
    #[inline]
    fn allocate_tied(&mut self, index: usize, inputs: RegisterSet, taken: RegisterSet) -> Register {
        let input = self.func.operands[index].value;
        let output = self.func.operands[index + 1].value;
        if self.func.operands[index + 1].commutes
            && let Some(register) = self.commute(index, taken)
        {
            self.out.places[index + 1] = register;
            return register;
        }
        let register = match self.register_of(input) {
            Some(register) if !self.stays_live(input) && self.may_overwrite(register, taken) => {
                register
            }
            _ => self.copy_tied(input, output, inputs, taken),
        };
        self.out.places[index] = register;
        self.out.places[index + 1] = register;
        register
    }

    /// The register of the input that commutes with the tied one at `index`, if that is the better one
    /// to overwrite. The tied input is then read from wherever it is.
    fn commute(&mut self, index: usize, taken: RegisterSet) -> Option<Register> {
        let [input, output, other] = [0, 1, 2].map(|next| self.func.operands[index + next].value);
        let register = self.register_of(other).filter(|_| other != input)?;
        if self.stays_live(other) || !self.may_overwrite(register, taken) {
            return None;
        }
        match self.register_of(input) {
            Some(own) if !self.stays_live(input) && !self.prefers(output, register, own) => {
                return None;
            }
            Some(own) => self.out.places[index] = own,
            None if self.liveness[input].is_constant => return None,
            None => {
                self.out.places[index] = input;
                self.records.read_from_slots.push(input);
            }
        }
        Some(register)
    }

    /// The register for a tied pair whose input is in none, or is still needed afterwards.
    fn copy_tied(
        &mut self,
        input: Register,
        output: Register,
        inputs: RegisterSet,
        taken: RegisterSet,
    ) -> Register {
        let allowed = self.allocatable - inputs - taken;
        if let Some(source) = self.register_of(input)
            && self.may_overwrite(source, taken)
            && self.make_way_for_output(source, output, allowed)
        {
            return source;
        }
        let register = self.take_register(output, allowed);
        self.copy(input, register);
        register
    }

    /// Evicts the tied input in `source`, or moves it to one of `allowed`, if that is better than to
    /// compute `output` in a copy. Says whether it did.
    fn make_way_for_output(
        &mut self,
        source: Register,
        output: Register,
        allowed: RegisterSet,
    ) -> bool {
        let input = self.occupant(source);
        let free = (allowed - self.occupied).in_bank(input.bank());
        if free.is_empty() {
            let is_victim = self.victim(allowed.with(source), input.bank()) == source;
            if is_victim {
                self.evict(source);
            }
            return is_victim;
        }
        if self.best_free(output, free.with(source)) != source {
            return false;
        }
        let destination = self.best_free(input, free);
        let moves = self.is_expected_by_loop(output, source.into())
            || !self.caller_saved.contains(destination);
        if moves {
            self.copy(input, destination);
            self.reassign(source, destination);
        }
        moves
    }

    /// Whether the op may write a tied output over the input in `register`.
    #[inline]
    fn may_overwrite(&self, register: Register, taken: RegisterSet) -> bool {
        let op = &self.func.ops[self.op];
        let is_read_late = |operand: &Operand| {
            operand.constraint == Constraint::ReadLate && operand.value == self.occupant(register)
        };
        !taken.contains(register)
            && (op.is_simple || !self.func.operands_of(op).iter().any(is_read_late))
    }
}
