//! Makes each jump leave the registers and spill slots as the join that it leads to expects them.

use legato_mir::machine::RegisterSet;

use super::{Assignment, Scan};
use crate::spill_slots::SpillSlots;

impl Scan<'_> {
    pub fn resolve_edges(&mut self, slots: &SpillSlots) {
        for (rank, &block) in self.order.blocks.iter().enumerate() {
            if let [target] = *self.func.successors(block.id)
                && self.func.is_join(target)
            {
                self.block = block;
                self.op = self.func.ops_of(block.id).end - 1;
                self.restore_exit(rank);
                let target_rank = self.order.rank(target);
                let expected = self.pass_live_values(target_rank, slots);
                self.pass_phi_arguments(target_rank, slots);
                // What the target does not expect in a register is dead or in its slot by now.
                let scratch =
                    (self.allocatable & self.paid_for) - expected - self.records.moves.sources();
                self.records.moves.emit(self.op, scratch, &mut self.out.edits);
            }
        }
    }

    /// Passes on the values that live through the edge. Gives all registers that the target expects
    /// something in.
    fn pass_live_values(&mut self, target_rank: usize, slots: &SpillSlots) -> RegisterSet {
        let target_start = self.order.blocks[target_rank].start;
        // The dirty registers whose values the target expects to find in their slots.
        let mut unsaved = self.occupied & self.dirty;
        let mut expected = RegisterSet::EMPTY;
        for index in self.records.boundaries[target_rank].entry.range() {
            let Assignment { value, register, is_dirty } = self.records.assignments[index];
            expected = expected.with(register);
            let is_phi = self.liveness[value].bounds.start == target_start;
            if is_phi {
                continue;
            }
            let source = self.register_of(value);
            let from = source.unwrap_or(slots.leader(value));
            self.records.moves.add(register, from, self.func.size(value));
            if is_dirty && let Some(source) = source {
                unsaved = unsaved.without(source);
            }
        }
        for register in unsaved.iter() {
            let value = self.occupant(register);
            if self.liveness.is_live_in(value, target_start) {
                self.spill(value, register);
            }
        }
        expected
    }

    fn pass_phi_arguments(&mut self, target_rank: usize, slots: &SpillSlots) {
        let target_start = self.order.blocks[target_rank].start;
        for (argument, phi) in self.func.phi_moves(self.block.id) {
            let to = match self.state(phi).definition {
                Some(definition) => definition.register,
                None if self.liveness.is_live_after(phi, target_start) => slots.leader(phi),
                None => continue,
            };
            let source = self.register_of(argument);
            let shares_slot = to == slots.leader(argument);
            if !shares_slot {
                let bytes = self.func.size(argument).min(self.func.size(phi));
                self.records.moves.add(to, source.unwrap_or(slots.leader(argument)), bytes);
            } else if let Some(source) = source
                && self.dirty.contains(source)
            {
                self.spill(argument, source);
            }
        }
    }
}
