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

    /// The op's fixed inputs lie in `pinned`, and `clobbered` must get no value that outlives it.
    #[inline(always)]
    pub(super) fn allocate_operands(
        &mut self,
        op: &Op,
        pinned: RegisterSet,
        clobbered: RegisterSet,
    ) {
        let indices = op.operands.range();
        let mut inputs = pinned;
        // The inputs that may be overwritten, and the registers that no further output may get.
        let mut dying = RegisterSet::EMPTY;
        let mut taken = clobbered;
        let mut first_other = indices.end;
        for (index, operand) in indices.clone().zip(self.func.operands_of(op)) {
            if !operand.constraint.is_free_input() {
                first_other = first_other.min(index);
                continue;
            }
            let state = &mut self.values[operand.value.index()];
            state.next_use = self.next_uses[index];
            let mut is_dying = state.end <= self.op;
            let register = match state.register {
                Some(register) => register,
                None => {
                    let allowed = self.allocatable - inputs - clobbered;
                    let Some(register) = self.reload(index, operand, allowed) else { continue };
                    is_dying |= operand.constraint == Constraint::Tied;
                    register
                }
            };
            self.out.places[index] = register;
            inputs = inputs.with(register);
            dying = if is_dying { dying.with(register) } else { dying };
            if operand.constraint == Constraint::ReadLate {
                taken = taken.with(register);
            }
        }
        self.occupied = self.occupied - dying;

        for index in first_other..indices.end {
            let Operand { value, constraint, .. } = self.func.operands[index];
            let register = match constraint {
                Constraint::Write => self.take_register(value, self.allocatable - taken),
                Constraint::Overwrite if (dying - taken).contains(self.out.places[index - 1]) => {
                    self.out.places[index - 1]
                }
                Constraint::Overwrite | Constraint::WriteEarly => {
                    self.allocate_apart(index, self.allocatable - inputs - taken)
                }
                _ => continue,
            };
            taken = taken.with(register);
            self.write(index, value, register);
        }
    }

    /// Loads the input at `index` into one of `allowed`, unless the op can read it from its slot. A
    /// tied input is about to be overwritten, so its register is not noted.
    #[inline(never)]
    fn reload(
        &mut self,
        index: usize,
        operand: &Operand,
        allowed: RegisterSet,
    ) -> Option<Register> {
        let value = operand.value;
        self.require_home(value);
        if operand.constraint == Constraint::ReadAnywhere
            && self.value(value).origin == Origin::Slot
        {
            self.out.places[index] = value;
            self.read_from_slots.push(value);
            return None;
        }
        let is_tied = operand.constraint == Constraint::Tied;
        let register = self.take_register(if is_tied { operand.fixed } else { value }, allowed);
        self.copy(value, register, value);
        if !is_tied {
            self.assign(value, register);
        }
        Some(register)
    }

    /// Frees one of `allowed` for the output at `index`, which can share none with an input. If it is
    /// tied to one, that is copied there.
    #[inline(never)]
    fn allocate_apart(&mut self, index: usize, allowed: RegisterSet) -> Register {
        let output = self.func.operands[index];
        let register = self.take_register(output.value, allowed);
        if output.constraint == Constraint::Overwrite {
            let input = self.func.operands[index - 1].value;
            let source = std::mem::replace(&mut self.out.places[index - 1], register);
            self.copy(input, register, source);
        }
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
