//! Ops that name physical registers or clobber them: calls, above all.
//!
//! One parallel move before the op brings the fixed inputs into their registers, and the values that
//! outlive the op out of its way. A value for which no register is left is evicted.

use legato_mir::machine::{Register, RegisterSet};
use smallvec::SmallVec;

use super::Scan;
use crate::{Clobbers, Constraint, Op, OpKind, Operand};

impl Scan<'_> {
    pub(super) fn allocate_constrained(&mut self, op: &Op) {
        let operands = (op.operands.range().start..).zip(self.func.operands_of(op));
        // What the op destroys, with its fixed outputs.
        let mut clobbers = *self.func.clobbers_of(op);
        // The registers of the fixed inputs, and those among them that now hold something else.
        let mut pinned = RegisterSet::EMPTY;
        let mut overwritten = RegisterSet::EMPTY;
        for (index, &Operand { value, constraint, fixed, .. }) in operands.clone() {
            if constraint == Constraint::ReadFrom {
                let source = self.register_of(value).unwrap_or(value);
                self.out.places[index] = fixed;
                pinned = pinned.with(fixed);
                if source != fixed {
                    self.records.moves.add(fixed, source, self.func.size(value));
                    overwritten = overwritten.with(fixed);
                }
            } else if constraint == Constraint::WriteTo {
                clobbers.destroyed = clobbers.destroyed.with(fixed);
            }
        }

        let sources = self.occupied;
        self.release_last_fixed_uses(op);
        let endangered = (overwritten | self.lost_to(&clobbers)) & self.occupied;
        if !endangered.is_empty() {
            self.vacate(op, endangered, self.allocatable - pinned, &clobbers);
        }
        self.emit_parallel_move(sources | pinned);
        self.paid_for = self.paid_for | pinned;

        self.allocate_operands(op, pinned, clobbers.destroyed | clobbers.truncated);
        let mut results = RegisterSet::EMPTY;
        for (index, &Operand { value, constraint, fixed, .. }) in operands {
            if constraint == Constraint::WriteTo {
                if op.kind == OpKind::Entry {
                    self.out.places[index] = fixed;
                } else {
                    self.write(index, fixed);
                }
                self.define(value, fixed);
                results = results.with(fixed);
            }
        }
        if self.has_next_op() {
            self.move_results_to_safety(results & self.occupied);
        }
    }

    /// The registers whose present values would not survive `clobbers`.
    #[inline]
    fn lost_to(&self, clobbers: &Clobbers) -> RegisterSet {
        let mut lost = clobbers.destroyed;
        for register in (clobbers.truncated & self.occupied).iter() {
            if self.func.size(self.occupant(register)) > clobbers.kept_bytes {
                lost = lost.with(register);
            }
        }
        lost
    }

    /// Frees the registers of the values that only the parallel move still reads.
    fn release_last_fixed_uses(&mut self, op: &Op) {
        for operand in self.func.operands_of(op) {
            if operand.constraint == Constraint::ReadFrom
                && let Some(register) = self.register_of(operand.value)
                && !self.stays_live(operand.value)
                && !self.is_free_input_of(op, operand.value)
            {
                self.release(register);
            }
        }
    }

    fn is_free_input_of(&self, op: &Op, value: Register) -> bool {
        let reads =
            |operand: &Operand| operand.value == value && operand.constraint.is_free_input();
        self.func.operands_of(op).iter().any(reads)
    }

    /// Moves the values in `endangered` to those of `allowed` in which they survive `clobbers`, the
    /// heaviest first. The rest are evicted.
    fn vacate(
        &mut self,
        op: &Op,
        endangered: RegisterSet,
        mut allowed: RegisterSet,
        clobbers: &Clobbers,
    ) {
        let weigh = |register| (self.spill_weight(self.occupant(register)), register);
        let mut leaving: SmallVec<[(f32, Register); 16]> = endangered.iter().map(weigh).collect();
        leaving.sort_unstable_by(|first, second| second.0.total_cmp(&first.0));
        // A wide value may be leaving a register in which a narrow one would survive.
        allowed = allowed - endangered;
        for (weight, register) in leaving {
            let value = self.occupant(register);
            let bytes = self.func.size(value);
            let weight = if self.is_free_input_of(op, value) { f32::INFINITY } else { weight };
            let safe = (allowed - clobbers.for_size(bytes)).in_bank(value.bank());
            if let Some(destination) = self.find_other_register(value, weight, safe) {
                self.records.moves.add(destination, register, bytes);
                self.reassign(register, destination);
                allowed = allowed.without(destination);
            } else {
                self.evict(register);
            }
        }
    }

    /// Frees one of `allowed` for `value` to move to, unless it had better be evicted.
    fn find_other_register(
        &mut self,
        value: Register,
        weight: f32,
        allowed: RegisterSet,
    ) -> Option<Register> {
        if self.liveness[value].is_constant {
            return None;
        }
        if let Some(register) = self.take_planned(value, allowed) {
            return Some(register);
        }
        let mut allowed = allowed;
        // An input of the current op needs a register, whatever is planned for that.
        if weight.is_finite() {
            let end = self.liveness.segment_end(value, self.position);
            allowed = allowed - self.plan.reserved_ahead(self.position, end) - self.deferred;
        }
        let free = allowed - self.occupied;
        if free.is_empty() {
            self.evict_lighter(weight, allowed)
        } else {
            Some(self.best_free(value, free))
        }
    }

    /// Right after a prologue, moves the values that have waited for it to their planned registers.
    pub(super) fn move_to_saved_registers(&mut self) {
        for register in (self.occupied & self.caller_saved).iter() {
            let value = self.occupant(register);
            let is_ready = |&it: &Register| !(self.occupied | self.caller_saved).contains(it);
            if let Some(planned) = self.planned(value).filter(is_ready) {
                self.copy(value, planned);
                self.reassign(register, planned);
            }
        }
    }

    /// Moves the fixed outputs that must survive later calls to registers in which they will. One move
    /// here serves all paths to those calls.
    fn move_results_to_safety(&mut self, results: RegisterSet) {
        self.op += 1;
        for register in results.iter() {
            let value = self.occupant(register);
            let is_planned = self.plan.register_of(value) == Some(register);
            if is_planned
                || !self.crosses_calls(value)
                || self.is_expected_by_loop(value, register.into())
            {
                continue;
            }
            let safe = self.safe_for_life(value);
            if !safe.contains(register)
                && let Some(destination) =
                    self.find_other_register(value, self.spill_weight(value), safe - results)
            {
                self.copy(value, destination);
                self.reassign(register, destination);
            }
        }
    }
}
