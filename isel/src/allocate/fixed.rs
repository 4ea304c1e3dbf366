//! Ops that name physical registers or destroy them: calls, above all.

use smallvec::SmallVec;

use super::walk::Walk;
use crate::machine::{Constraint, Effect, Operand};
use crate::{Register, RegisterSet, Target};

impl<T: Target> Walk<'_, T> {
    pub(super) fn constrained(&mut self, effect: &Effect) {
        let (first, machine) = (effect.operands.range().start, self.machine);
        let operands = &machine.operands[effect.operands.range()];
        let (mut pinned, mut destroyed) = (RegisterSet::EMPTY, effect.clobbers);
        // The registers that already hold the input that they should.
        let mut settled = RegisterSet::EMPTY;
        for (index, &Operand { value, constraint, fixed }) in (first..).zip(operands) {
            match constraint {
                Constraint::ReadFrom => {
                    let source = self.register_of(value).unwrap_or(value);
                    self.trail.shuffle.add(fixed, source);
                    self.out.places[index] = fixed;
                    pinned = pinned.with(fixed);
                    settled = if source == fixed { settled.with(fixed) } else { settled };
                }
                Constraint::WriteTo => destroyed = destroyed.with(fixed),
                _ => {}
            }
        }
        let held = self.occupied;
        self.vacate(operands, (pinned - settled) | destroyed, pinned | destroyed);
        let spare = self.usable & (T::REGISTERS.volatile | self.out.written);
        self.trail.shuffle.emit(self.op, spare - held - self.occupied - pinned, self.out);
        self.out.written = self.out.written | pinned;
        if !effect.is_call {
            self.out.written = self.out.written | destroyed;
        }
        self.plain(effect.operands, pinned, destroyed);
        for (index, operand) in (first..).zip(operands) {
            if operand.constraint == Constraint::WriteTo {
                self.define(index, operand.fixed);
            }
        }
        if self.position + 1 < self.stop.end {
            self.shelter(destroyed & self.occupied);
        }
    }

    /// Moves what must last out of `doomed`, and not into `barred`.
    fn vacate(&mut self, operands: &[Operand], doomed: RegisterSet, barred: RegisterSet) {
        let is_read = |value| {
            let reads = |operand: &Operand| operand.constraint.is_free_input();
            operands.iter().any(|operand| operand.value == value && reads(operand))
        };
        for operand in operands.iter().filter(|operand| operand.constraint == Constraint::ReadFrom)
        {
            if let Some(register) = self.register_of(operand.value)
                && !self.lives.outlives(operand.value, self.position)
                && !is_read(operand.value)
            {
                self.release(register);
            }
        }
        let mut leaving: SmallVec<[(f32, Register); 16]> =
            (doomed & self.occupied).iter().map(|at| (self.worth(self.holder(at)), at)).collect();
        leaving.sort_unstable_by(|first, second| second.0.total_cmp(&first.0));
        let mut allowed = self.usable - barred;
        for (worth, register) in leaving {
            let value = self.holder(register);
            let worth = if is_read(value) { f32::INFINITY } else { worth };
            match self.refuge(value, worth, allowed.in_bank(value.bank())) {
                Some(refuge) => {
                    self.trail.shuffle.add(refuge, register);
                    self.relocate(register, refuge);
                    allowed = allowed.without(refuge);
                }
                None => self.evict(register),
            }
        }
    }

    fn refuge(&mut self, value: Register, worth: f32, allowed: RegisterSet) -> Option<Register> {
        if self.lives[value].is_constant {
            return None;
        }
        if !(allowed - self.occupied).is_empty() {
            return Some(self.prefer(value, allowed - self.occupied));
        }
        self.displace(worth, allowed)
    }

    /// Moves fixed results to where they will be safe from later calls, while all paths share that.
    fn shelter(&mut self, results: RegisterSet) {
        self.op += 1;
        for register in results.iter() {
            let value = self.holder(register);
            let safe = (self.safe() - results).in_bank(value.bank());
            if self.fears_calls(value, self.position)
                && !self.is_promised(value, register.into())
                && let Some(shelter) = self.refuge(value, self.worth(value), safe)
            {
                self.copy(shelter, register);
                self.relocate(register, shelter);
            }
        }
    }
}
