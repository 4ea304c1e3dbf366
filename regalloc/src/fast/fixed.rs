//! Ops that name physical registers or clobber them: calls, above all.
//!
//! One parallel move before the op brings the fixed inputs into their registers, and the values that
//! outlive the op into free ones that it leaves alone. The other values in its way are evicted.

use legato_mir::machine::RegisterSet;

use super::{NextCall, Origin, Scan};
use crate::{Clobbers, Constraint, Op, OpKind, Operand};

impl<'a> Scan<'a> {
    #[inline(never)]
    pub(super) fn allocate_constrained(&mut self, op: &Op) {
        let operands = op.operands.range().zip(self.func.operands_of(op));
        if self.next_call.op <= self.op {
            self.next_call = self.call_after(self.op);
        }
        // What the op destroys, with its fixed outputs.
        let mut clobbers = *self.func.clobbers_of(op);
        // The registers of the fixed inputs, and those among them that now hold something else.
        let mut pinned = RegisterSet::EMPTY;
        let mut overwritten = RegisterSet::EMPTY;
        // The registers whose values only the parallel move still reads.
        let mut dying = RegisterSet::EMPTY;
        let mut free_inputs = RegisterSet::EMPTY;
        let mut has_free_operands = false;
        for (index, &Operand { value, constraint, fixed, .. }) in operands.clone() {
            match constraint {
                Constraint::ReadFrom => {
                    let source = self.source(value);
                    self.value_mut(value).next_use = self.next_uses[index];
                    self.out.places[index] = fixed;
                    pinned = pinned.with(fixed);
                    if source != fixed {
                        self.moves.add(fixed, source, self.func.size(value));
                        overwritten = overwritten.with(fixed);
                    }
                    if !source.is_virtual() && self.value(value).end <= self.op {
                        dying = dying.with(source);
                    }
                }
                Constraint::WriteTo => clobbers.destroyed = clobbers.destroyed.with(fixed),
                _ => {
                    has_free_operands = true;
                    if let Some(register) = self.value(value).register {
                        free_inputs = free_inputs.with(register);
                    }
                }
            }
        }

        let sources = self.occupied;
        self.occupied = self.occupied - (dying - free_inputs);
        let endangered = (overwritten | clobbers.destroyed | clobbers.truncated) & self.occupied;
        if !endangered.is_empty() {
            self.vacate(endangered, overwritten, pinned, &clobbers);
        }
        self.emit_parallel_move(sources | self.occupied | pinned);
        if has_free_operands {
            self.allocate_free_operands(op, pinned, clobbers.destroyed | clobbers.truncated);
        }

        let mut results = RegisterSet::EMPTY;
        for (index, &Operand { value, constraint, fixed, .. }) in operands {
            if constraint == Constraint::WriteTo {
                self.define(index, value, fixed);
                results = results.with(fixed);
            }
        }
        if op.kind == OpKind::Entry {
            self.move_parameters_to_safety();
        } else {
            self.out.written = self.out.written | results;
        }
    }

    /// The late inputs get their registers first, so that no output takes one.
    #[inline(never)]
    fn allocate_free_operands(&mut self, op: &Op, pinned: RegisterSet, clobbered: RegisterSet) {
        let mut reserved = clobbered;
        for (index, operand) in op.operands.range().zip(self.func.operands_of(op)) {
            if operand.constraint == Constraint::ReadLate {
                let allowed = self.allocatable - pinned - reserved;
                let register =
                    self.value(operand.value).register.or_else(|| self.reload(index, allowed));
                reserved = reserved.with(register.expect("a late input is read from a register"));
            }
        }
        self.allocate_operands(op, pinned, reserved);
    }

    fn call_after(&self, op: u32) -> NextCall<'a> {
        let mut number = self.next_call.number;
        while self.calls[number] <= op {
            number += 1;
        }
        NextCall::numbered(self.func, self.calls, number)
    }

    /// Moves or evicts the values in `endangered` that would not survive where they are.
    fn vacate(
        &mut self,
        endangered: RegisterSet,
        overwritten: RegisterSet,
        pinned: RegisterSet,
        clobbers: &Clobbers,
    ) {
        for register in endangered.iter() {
            let value = self.occupant(register);
            let bytes = self.func.size(value);
            if !(overwritten | clobbers.for_size(bytes)).contains(register) {
                continue;
            }
            let free = self.surviving(value, clobbers) - self.occupied - pinned - endangered;
            self.evict(register);
            if !free.is_empty() && self.value(value).origin != Origin::Constant {
                let destination = self.take_register(value, free);
                self.moves.add(destination, register, bytes);
                self.assign(value, destination);
            }
        }
    }

    /// Moves the parameters that cross a call to registers that it keeps. One move here serves all
    /// paths to calls.
    fn move_parameters_to_safety(&mut self) {
        self.op += 1;
        let arriving = self.occupied;
        for register in arriving.iter() {
            let value = self.occupant(register);
            let safe = self.surviving(value, self.next_call.clobbers);
            if self.value(value).end > self.next_call.op
                && !safe.contains(register)
                && let Some(destination) = (safe - self.occupied - arriving).first()
            {
                self.copy(value, destination, register);
                self.evict(register);
                self.assign(value, destination);
            }
        }
    }
}
