//! Removes the moves and reloads whose register holds the value already.
//!
//! The scan knows a value in one register only. It forgets that an argument which has moved to a
//! callee-saved register is also still where it arrived, and moves it back for the first call. This walk
//! remembers the latest copies, from each block into those that have no other predecessor.

use std::ops::Range;

use legato_mir::IdVec;
use legato_mir::machine::{Bank, Register, RegisterSet};

use crate::spill_slots::SpillSlots;
use crate::{Allocation, Block, Edit, Function, OpKind};

/// How many copies are remembered at a time.
const REMEMBERED: usize = 6;

/// A register that holds the same `bytes` as `other`, which is a register or stands for a home.
#[derive(Clone, Copy)]
struct Pair {
    register: Register,
    other: Register,
    bytes: u8,
}

#[derive(Clone, Copy)]
struct Copies {
    /// From the oldest.
    pairs: [Pair; REMEMBERED],
    count: usize,
    /// At least the physical registers of those.
    involved: RegisterSet,
}

impl Copies {
    const NONE: Copies = {
        let register = Register::physical(Bank::Integer, 0);
        let pairs = [Pair { register, other: register, bytes: 0 }; _];
        Copies { pairs, count: 0, involved: RegisterSet::EMPTY }
    };

    fn has(&self, Pair { register, other, bytes }: Pair) -> bool {
        self.pairs[..self.count].iter().any(|known| {
            let places = (known.register, known.other);
            known.bytes >= bytes && (places == (register, other) || places == (other, register))
        })
    }

    fn add(&mut self, pair: Pair) {
        if self.count == REMEMBERED {
            self.pairs.copy_within(1.., 0);
            self.count -= 1;
        }
        self.pairs[self.count] = pair;
        self.count += 1;
        self.involved = self.involved.with(pair.register);
        if !pair.other.is_virtual() {
            self.involved = self.involved.with(pair.other);
        }
    }

    fn forget(&mut self, is_changed: impl Fn(Register) -> bool) {
        let count = std::mem::take(&mut self.count);
        self.involved = RegisterSet::EMPTY;
        for index in 0..count {
            let pair = self.pairs[index];
            if !is_changed(pair.register) && !is_changed(pair.other) {
                self.add(pair);
            }
        }
    }

    #[inline]
    fn overwrite(&mut self, written: RegisterSet) {
        if !(written & self.involved).is_empty() {
            self.forget(|place| !place.is_virtual() && written.contains(place));
        }
    }

    /// Notes what the ops with these indices write.
    #[inline]
    fn pass(&mut self, func: &Function, ops: Range<usize>, out: &Allocation) {
        for index in ops {
            if self.count == 0 {
                return;
            }
            self.overwrite(written_by(func, index, out));
        }
    }

    /// Notes what `edit` does, and says whether that is anything.
    fn apply(&mut self, edit: &Edit, slots: &SpillSlots, allocatable: RegisterSet) -> bool {
        let &Edit { to, from, bytes, .. } = edit;
        let pair = if to.is_virtual() {
            // Other values share its slot only while they are dead.
            let web = slots.leader(to);
            self.forget(|place| place.is_virtual() && slots.leader(place) == web);
            Pair { register: from, other: to, bytes }
        } else {
            let pair = Pair { register: to, other: from, bytes };
            if self.has(pair) {
                return false;
            }
            self.overwrite(to.into());
            pair
        };
        // The target may use any other register as scratch.
        let is_kept = |place: Register| place.is_virtual() || allocatable.contains(place);
        if is_kept(to) && is_kept(from) {
            self.add(pair);
        }
        true
    }
}

#[derive(Default)]
pub(crate) struct Redundancy {
    /// What holds at the end of each block that has been walked.
    exits: IdVec<Block, Copies>,
}

impl Redundancy {
    /// The blocks of `func` are in the order of its edits.
    pub fn run(
        &mut self,
        func: &Function,
        slots: &SpillSlots,
        allocatable: RegisterSet,
        out: &mut Allocation,
    ) {
        self.exits.clear();
        let mut next = 0;
        let mut kept = 0;
        for block in func.blocks.ids() {
            let mut copies = match *func.predecessors(block) {
                [source] if source < block => self.exits[source],
                _ => Copies::NONE,
            };
            let mut ops = func.ops_of(block);
            while let Some(&edit) = out.edits.get(next).filter(|edit| (edit.op as usize) < ops.end)
            {
                copies.pass(func, ops.start..edit.op as usize, out);
                ops.start = edit.op as usize;
                next += 1;
                if copies.apply(&edit, slots, allocatable) {
                    out.edits[kept] = edit;
                    kept += 1;
                }
            }
            // A jump mostly leads to a join, which starts with nothing.
            if func.terminator(block) == OpKind::Branch {
                copies.pass(func, ops, out);
            } else {
                copies.count = 0;
            }
            self.exits.push(copies);
        }
        out.edits.truncate(kept);
    }
}

#[inline]
fn written_by(func: &Function, index: usize, out: &Allocation) -> RegisterSet {
    let op = &func.ops[index];
    let clobbers = func.clobbers_of(op);
    let mut written = clobbers.destroyed | clobbers.truncated;
    for (operand, &place) in func.operands_of(op).iter().zip(&out.places[op.operands.range()]) {
        if operand.constraint.is_output() && !place.is_virtual() {
            written = written.with(place);
        }
    }
    written
}
