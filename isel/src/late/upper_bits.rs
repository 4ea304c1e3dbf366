//! Clears the upper bits of wide vector registers before control goes to other code.
//!
//! Code for the narrow registers is slow while those bits are in use. So each call and each return
//! that a use of them may reach gets the target's instruction for that, unless it passes a wide value.

use legato_mir::{IdVec, List};

use crate::machine::{Kind, MachineBlock, MachineFunction, Op};
use crate::{Bank, Target, UpperBits};

/// `may_clear_on_return` is false for a function that must preserve those bits.
pub(crate) fn clear_upper_bits<T: Target>(
    machine: &mut MachineFunction<T>,
    upper_bits: &UpperBits<T::Inst>,
    may_clear_on_return: bool,
) {
    let rules = Rules { upper_bits, may_clear_on_return };
    let starts_dirty = find_dirty_starts(machine, &rules);
    for block in machine.blocks.ids() {
        let start = machine.code.len();
        let mut is_dirty = starts_dirty[block];
        for index in machine.blocks[block].code.range() {
            let id = machine.code[index];
            let op = machine.ops[id];
            if is_dirty && rules.wants_clean(machine, &op) {
                let kind = Kind::Target(upper_bits.clear);
                let clear = machine.ops.push(Op { kind, constraints: None, location: op.location });
                machine.code.push(clear);
            }
            is_dirty = rules.is_dirty_after(machine, &op, is_dirty);
            machine.code.push(id);
        }
        machine.blocks[block].code = List::since(&machine.code, start);
    }
}

/// The blocks at whose start the upper bits may be in use.
fn find_dirty_starts<T: Target>(
    machine: &MachineFunction<T>,
    rules: &Rules<T>,
) -> IdVec<MachineBlock, bool> {
    let mut starts_dirty = IdVec::default();
    starts_dirty.reset(machine.blocks.len(), false);
    let mut pending: Vec<MachineBlock> = machine.blocks.ids().collect();
    while let Some(block) = pending.pop() {
        let mut is_dirty = starts_dirty[block];
        for &op in machine.code_of(block) {
            is_dirty = rules.is_dirty_after(machine, &machine.ops[op], is_dirty);
        }
        for &target in machine.targets_of(block) {
            if is_dirty && !starts_dirty[target] {
                starts_dirty[target] = true;
                pending.push(target);
            }
        }
    }
    starts_dirty
}

struct Rules<'a, T: Target> {
    upper_bits: &'a UpperBits<T::Inst>,
    may_clear_on_return: bool,
}

impl<T: Target> Rules<'_, T> {
    /// Whether `op` leads to other code, and no upper bits matter to that or afterwards.
    fn wants_clean(&self, machine: &MachineFunction<T>, op: &Op<T::Inst>) -> bool {
        let Some(constraints) = op.constraints.map(|id| &machine.constraints[id]) else {
            return false;
        };
        let loses_upper_bits = match op.kind {
            Kind::Call(_) | Kind::Invoke(_) => {
                let lost = constraints.clobbers.for_size(T::REGISTERS.vector_bytes + 1);
                (T::REGISTERS.allocatable.in_bank(Bank::Vector) - lost).is_empty()
            }
            Kind::Return(_) => self.may_clear_on_return,
            _ => false,
        };
        loses_upper_bits && !constraints.reads_wide
    }

    fn is_dirty_after(
        &self,
        machine: &MachineFunction<T>,
        op: &Op<T::Inst>,
        was_dirty: bool,
    ) -> bool {
        if op.constraints.is_some_and(|id| machine.constraints[id].writes_wide) {
            return true;
        }
        match &op.kind {
            Kind::Target(inst) | Kind::Constant(inst) => {
                was_dirty || (self.upper_bits.are_used)(inst)
            }
            _ => was_dirty && !self.wants_clean(machine, op),
        }
    }
}
