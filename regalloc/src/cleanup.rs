//! Removes the moves, reloads and constants whose registers nothing reads.
//!
//! The scan fills the registers that a join expects without knowing what comes after. The liveness of
//! physical registers, which takes one word for each block, shows where that was in vain. It also
//! shows which moves on an edge can go before the branch, where they need no block and no jump.

use std::ops::Range;

use legato_mir::machine::{Register, RegisterSet};
use legato_mir::{Id, IdVec};

use crate::order::Order;
use crate::{Allocation, Block, Edit, Function, OpKind};

/// A function whose liveness has not reached its fixed point after this many rounds is left as it is.
const ROUNDS: usize = 6;
/// The most moves that go before a branch for the sake of its likelier edge, and of its other one.
const HOISTED_FROM_LIKELY: usize = 3;
const HOISTED_FROM_UNLIKELY: usize = 1;

#[derive(Default)]
pub(crate) struct Cleanup {
    live_in: IdVec<Block, RegisterSet>,
    /// For each block that has been scanned, what was live at its end then.
    live_out: IdVec<Block, Option<RegisterSet>>,
    /// Where the edits of each block start, and where those of the last end.
    edit_starts: Vec<usize>,
    /// For each edit.
    is_needed: Vec<bool>,
    /// The indices of the operands that define constants which nothing has read in some round,
    dead_constants: Vec<usize>,
    /// and for each operand of a constant, whether something did in the last.
    is_read: Vec<bool>,
}

impl Cleanup {
    pub fn run(&mut self, func: &Function, order: &Order, out: &mut Allocation) {
        self.live_in.reset(func.blocks.len(), RegisterSet::EMPTY);
        self.live_out.reset(func.blocks.len(), None);
        self.dead_constants.clear();
        self.is_read.resize(func.operands.len(), false);
        self.is_needed.resize(out.edits.len(), false);
        self.edit_starts.clear();
        self.edit_starts.push(0);
        let mut end = 0;
        for block in func.blocks.ids() {
            let next_op = func.ops_of(block).end as u32;
            end += out.edits[end..].iter().take_while(|edit| edit.op < next_op).count();
            self.edit_starts.push(end);
        }
        let has_converged = (0..ROUNDS).any(|_| !self.propagate_liveness(func, order, out));
        if !has_converged {
            return;
        }
        for &index in self.dead_constants.iter().filter(|&&index| !self.is_read[index]) {
            out.places[index] = func.operands[index].value;
        }
        for block in &order.blocks {
            self.hoist_edge_moves(func, order, block.id, out);
        }
        let mut is_needed = self.is_needed.iter();
        out.edits.retain(|_| is_needed.next() == Some(&true));
        out.edits.sort_by_key(|edit| edit.op);
    }

    fn edits_of(&self, block: Block) -> Range<usize> {
        self.edit_starts[block.index()]..self.edit_starts[block.index() + 1]
    }

    /// Goes through all blocks from the last, and says whether a loop has to be looked at again.
    fn propagate_liveness(&mut self, func: &Function, order: &Order, out: &Allocation) -> bool {
        let mut needs_another_round = false;
        for block in order.blocks.iter().rev() {
            let successors = func.successors(block.id).iter();
            let live_out = successors.fold(RegisterSet::EMPTY, |set, &it| set | self.live_in[it]);
            if self.live_out[block.id].replace(live_out) == Some(live_out) {
                continue;
            }
            let live = self.scan_block(func, block.id, live_out, out);
            let is_header = block.innermost_loop > 0 && order.loop_of(block).start == block.start;
            needs_another_round |= is_header && live != self.live_in[block.id];
            self.live_in[block.id] = live;
        }
        needs_another_round
    }

    /// Notes what is needed in `block`, and gives the registers that are live at its entry.
    fn scan_block(
        &mut self,
        func: &Function,
        block: Block,
        mut live: RegisterSet,
        out: &Allocation,
    ) -> RegisterSet {
        let mut edits_end = self.edits_of(block).end;
        for op_index in func.ops_of(block).rev() {
            let op = &func.ops[op_index];
            let mut read = RegisterSet::EMPTY;
            let indices = op.operands.range();
            if op.kind == OpKind::Constant {
                let is_read = !(live & as_set(out.places[indices.start])).is_empty();
                self.is_read[indices.start] = is_read;
                if !is_read && !out.places[indices.start].is_virtual() {
                    self.dead_constants.push(indices.start);
                }
            }
            for (operand, &place) in func.operands_of(op).iter().zip(&out.places[indices]) {
                if operand.constraint.is_output() {
                    live = live - as_set(place);
                } else {
                    read = read | as_set(place);
                }
            }
            live = (live - func.clobbers_of(op).destroyed) | read;
            while let Some(&Edit { op, to, from, .. }) = out.edits[..edits_end].last()
                && op as usize == op_index
            {
                edits_end -= 1;
                let is_needed = to.is_virtual() || live.contains(to);
                self.is_needed[edits_end] = is_needed;
                if is_needed {
                    live = (live - as_set(to)) | as_set(from);
                }
            }
        }
        live
    }

    /// If `block` ends in a two-way branch, tries to empty one of its edges.
    fn hoist_edge_moves(&self, func: &Function, order: &Order, block: Block, out: &mut Allocation) {
        let &[mut likely, mut unlikely] = func.successors(block) else { return };
        if func.terminator(block) != OpKind::Branch {
            return;
        }
        if order[unlikely].frequency > order[likely].frequency {
            std::mem::swap(&mut likely, &mut unlikely);
        }
        let branch = func.ops_of(block).end - 1;
        let attempts =
            [(likely, unlikely, HOISTED_FROM_LIKELY), (unlikely, likely, HOISTED_FROM_UNLIKELY)];
        for (edge, other, limit) in attempts {
            if self.can_hoist(func, branch, edge, other, limit, out) {
                for edit in &mut out.edits[self.edits_of(edge)] {
                    edit.op = branch as u32;
                }
                return;
            }
        }
    }

    /// Whether `edge` holds only a jump and up to `limit` moves, and both the op `branch` and its
    /// `other` successor can do without the registers that those write.
    fn can_hoist(
        &self,
        func: &Function,
        branch: usize,
        edge: Block,
        other: Block,
        limit: usize,
        out: &Allocation,
    ) -> bool {
        let (last, body) = func.ops[func.ops_of(edge)].split_last().expect("a block has an end");
        if last.kind != OpKind::Jump || !body.iter().all(|op| out.omits(op)) {
            return false;
        }
        let branch = &func.ops[branch];
        let clobbers = func.clobbers_of(branch);
        let mut in_use = self.live_in[other] | clobbers.destroyed | clobbers.truncated;
        for &place in &out.places[branch.operands.range()] {
            in_use = in_use | as_set(place);
        }
        let needed = self.edits_of(edge).filter(|&index| self.is_needed[index]);
        let is_harmless = |to: Register| !to.is_virtual() && !in_use.contains(to);
        (1..=limit).contains(&needed.clone().count())
            && needed.map(|index| out.edits[index].to).all(is_harmless)
    }
}

/// The set of `place` if it is a physical register, and else the empty one.
#[inline]
fn as_set(place: Register) -> RegisterSet {
    if place.is_virtual() { RegisterSet::EMPTY } else { place.into() }
}
