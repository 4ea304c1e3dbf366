//! What the registers hold where a block begins, and the moves that bring that about.
//!
//! A block with one predecessor goes on from the end of that. For a join, the first jump to it decides.
//! Each jump, the back edge of a loop too, then gets a parallel move that makes it agree.

use legato_mir::machine::{Register, RegisterSet};
use legato_mir::{Id, List};

use super::{Assignment, NEVER, NextCall, Origin, Scan};
use crate::Block;

/// A join with more edges than this expects nothing in the registers that calls on the way destroy.
const FEW_EDGES: usize = 2;

impl Scan<'_> {
    /// Takes on the entry of `block`, whose first op is `start`.
    #[inline]
    pub(super) fn enter_block(&mut self, block: Block, start: u32) {
        let state = self.blocks[block];
        self.loop_registers =
            state.header.map_or(RegisterSet::EMPTY, |header| self.blocks[header].expected);
        let Some(entry) = state.entry else { return };
        for register in self.occupied.iter() {
            self.value_mut(self.occupant(register)).register = None;
        }
        self.occupied = RegisterSet::EMPTY;
        for index in entry.range() {
            let Assignment { value, register } = self.assignments[index];
            if self.value(value).end >= start {
                self.assign(value, register);
            }
        }
    }

    /// The block that comes next gets no entry if it can go on as this one ends.
    #[inline]
    pub(super) fn leave_block(&mut self, block: Block) {
        let func = self.func;
        match *func.successors(block) {
            [] => {}
            [target] if func.is_join(target) => self.jump_to_join(block, target),
            [target] if target.index() == block.index() + 1 => {}
            ref successors => {
                let entry = self.list_assignments(self.occupied);
                for &successor in successors {
                    if successor.index() != block.index() + 1 {
                        self.blocks[successor].entry = Some(entry);
                    }
                }
            }
        }
    }

    #[inline]
    fn list_assignments(&mut self, registers: RegisterSet) -> List<Assignment> {
        let start = self.assignments.len();
        for register in registers.iter() {
            self.assignments.push(Assignment { value: self.occupant(register), register });
        }
        List::since(self.assignments, start)
    }

    #[inline(never)]
    fn jump_to_join(&mut self, block: Block, target: Block) {
        let func = self.func;
        let start = func.ops_of(target).start as u32;
        let entry = match self.blocks[target].entry {
            Some(entry) => entry,
            None => {
                let entry = self.choose_entry(block, target);
                let is_header = self.blocks[target].loop_end.is_some();
                if !is_header && func.params(target).is_empty() {
                    return;
                }
                entry
            }
        };
        let mut in_use = self.blocks[target].expected;
        let mut add_move = |scan: &mut Self, to: Register, value: Register, bytes: u8| {
            let source = scan.source(value);
            if !source.is_virtual() {
                in_use = in_use.with(source);
            }
            scan.moves.add(to, source, bytes);
        };
        for index in entry.range() {
            let Assignment { value, register } = self.assignments[index];
            let state = self.value(value);
            let is_phi = state.start == start;
            if state.register != Some(register) && !is_phi {
                add_move(self, register, value, func.size(value));
            }
        }
        let arguments = func.blocks[block].arguments.range();
        for (index, (argument, phi)) in arguments.zip(func.phi_moves(block)) {
            self.value_mut(argument).next_use = self.next_uses[func.operands.len() + index];
            let state = &mut self.values[phi.index()];
            if state.end == 0 {
                continue;
            }
            let to = state.first_register.unwrap_or(phi);
            if to.is_virtual() {
                // The jump writes the phi's slot.
                state.start = state.start.min(self.op);
                state.end = state.end.max(self.op);
            }
            add_move(self, to, argument, func.size(argument).min(func.size(phi)));
        }
        self.emit_parallel_move(in_use);
    }

    /// Decides what `target` finds in the registers, at the first jump to it.
    fn choose_entry(&mut self, block: Block, target: Block) -> List<Assignment> {
        let first = self.assignments.len();
        let kept = self.worth_keeping(target);
        let state = self.blocks[target];
        let mut expected = kept;
        if state.loop_end.is_none() && self.func.params(target).is_empty() {
            self.list_assignments(kept);
        } else {
            let call = NextCall::numbered(self.func, self.calls, state.earlier_calls as usize);
            let of_phis = self.place_phis(block, target, kept, call);
            expected = self.place_kept_values(target, kept, of_phis, call);
        }
        let entry = List::since(self.assignments, first);
        self.blocks[target].entry = Some(entry);
        self.blocks[target].expected = expected;
        entry
    }

    /// The occupied registers whose values every edge to `target` should bring along.
    #[inline]
    fn worth_keeping(&self, target: Block) -> RegisterSet {
        let start = self.func.ops_of(target).start as u32;
        let loop_end = self.blocks[target].loop_end;
        let mut candidates = self.occupied;
        if self.next_call.op < start && self.func.predecessors(target).len() > FEW_EDGES {
            candidates = candidates - self.next_call.clobbers.destroyed;
        }
        let mut kept = RegisterSet::EMPTY;
        for register in candidates.iter() {
            let value = self.value(self.occupant(register));
            // A loop has better uses for the register of a value that it does not read.
            if value.end >= start && value.next_use <= loop_end.unwrap_or(NEVER) {
                kept = kept.with(register);
            }
        }
        kept
    }

    /// Gives the phis of `target` registers while those last, and avoids the `kept` ones if it can.
    fn place_phis(
        &mut self,
        block: Block,
        target: Block,
        kept: RegisterSet,
        call: NextCall,
    ) -> RegisterSet {
        let func = self.func;
        let mut taken = RegisterSet::EMPTY;
        let params = func.blocks[target].params.range();
        for (index, (argument, phi)) in params.zip(func.phi_moves(block)) {
            let state = &mut self.values[phi.index()];
            state.next_use = self.next_uses[func.operands.len() + index];
            state.origin = Origin::Slot;
            let end = state.end;
            let mut free = (self.allocatable - taken).in_bank(phi.bank());
            // One register is left for the moves from slot to slot.
            if end == 0 || free.len() <= 1 {
                continue;
            }
            if end > call.op {
                let safe = self.surviving(phi, call.clobbers);
                let is_header = self.blocks[target].loop_end.is_some();
                free = free.narrowed(if is_header { safe } else { safe - kept });
            }
            free = free.narrowed(free - kept);
            let wishes = [self.hinted_register(phi), self.value(argument).register];
            let wish = wishes.into_iter().flatten().find(|&wish| free.contains(wish));
            free = free.narrowed(self.caller_saved);
            free = free.narrowed(free - self.occupied);
            let register = wish.or(free.first()).expect("a register is free");
            taken = taken.with(register);
            self.assignments.push(Assignment { value: phi, register });
            let state = self.value_mut(phi);
            state.origin = Origin::Phi;
            state.first_register = Some(register);
            state.hint = Some(register);
        }
        taken
    }

    /// Leaves the values in `kept` where they are, unless a phi has `taken` that or a loop's calls
    /// destroy it. Gives all registers that `target` then expects something in.
    fn place_kept_values(
        &mut self,
        target: Block,
        kept: RegisterSet,
        mut taken: RegisterSet,
        call: NextCall,
    ) -> RegisterSet {
        let loop_end = self.blocks[target].loop_end;
        for source in kept.iter() {
            let value = self.occupant(source);
            let mut free = (self.allocatable - kept).with(source).in_bank(value.bank()) - taken;
            if loop_end.is_some_and(|end| call.op <= end) {
                free = free.narrowed(self.surviving(value, call.clobbers));
            } else if loop_end.is_none() {
                free = free & source.into();
            }
            let Some(register) = free.narrowed(source.into()).first() else { continue };
            taken = taken.with(register);
            self.assignments.push(Assignment { value, register });
            if loop_end.is_some() {
                self.value_mut(value).hint = Some(register);
            }
        }
        taken
    }
}
