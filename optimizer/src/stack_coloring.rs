//! Stack colouring: lets stack slots whose lifetimes do not overlap share their memory.
//!
//! A slot is live from each `G_LIFETIME_START` on, along every path, up to a `G_LIFETIME_END`. The
//! instructions are numbered in reverse postorder, and each slot gets one interval that covers all
//! of that. A linear scan over the intervals then assigns the memory. The markers are removed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use legato_mir::cfg::Analyses;
use legato_mir::{Block, Function, Id, IdVec, Imm, Inst, Opcode, Slot, StackSlot};

/// So many blocks are visited for each instruction of the function. Further slots stay apart.
const VISITS_PER_INSTRUCTION: usize = 8;

/// The numbers of two instructions, and all between them.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Interval {
    first: u32,
    last: u32,
}

#[derive(Clone, Copy)]
struct Marker {
    slot: Slot,
    number: u32,
    block: Block,
    inst: Inst,
}

pub fn color_stack_slots(func: &mut Function, analyses: &mut Analyses) {
    if func.slots.is_empty() {
        return;
    }
    let mut markers = Vec::new();
    let mut extents = IdVec::filled(func.block_count(), Interval::default());
    let mut number = 0;
    for &block in analyses.cfg(func).reverse_postorder() {
        let first = number + 1;
        for inst in func.insts(block) {
            number += 1;
            if matches!(func[inst].opcode, Opcode::LifetimeStart | Opcode::LifetimeEnd) {
                markers.push(Marker { slot: func[inst].imm.slot(), number, block, inst });
            }
        }
        extents[block] = Interval { first, last: number };
    }
    markers.sort_unstable_by_key(|marker| (marker.slot, marker.number));

    let mut liveness = Liveness {
        func,
        extents,
        visited_for: IdVec::filled(func.block_count(), None),
        budget: VISITS_PER_INSTRUCTION * number as usize,
    };
    let mut intervals = Vec::new();
    for markers in markers.chunk_by(|first, second| first.slot == second.slot) {
        let slot = markers[0].slot;
        if func.slots[slot].size > 0
            && let Some(interval) = liveness.interval(markers)
        {
            intervals.push((interval, slot));
        }
    }
    for marker in &markers {
        func.erase(marker.inst);
    }
    // A debugger is told where each variable lies, and `longjmp` takes paths that are not seen here.
    if intervals.len() > 1 && func.debug.variables.is_empty() && !func.returns_twice {
        intervals.sort_unstable();
        share_memory(func, &intervals);
    }
}

struct Liveness<'a> {
    func: &'a Function,
    extents: IdVec<Block, Interval>,
    /// The last slot whose search has reached each block.
    visited_for: IdVec<Block, Option<Slot>>,
    budget: usize,
}

impl Liveness<'_> {
    /// Where the slot of these markers may be live. `None` if it never starts, or past the budget.
    fn interval(&mut self, markers: &[Marker]) -> Option<Interval> {
        let slot = markers[0].slot;
        // Each item is a block, and the number from which on the slot is live in it.
        let mut worklist: Vec<(Block, u32)> = markers
            .iter()
            .filter(|marker| self.func[marker.inst].opcode == Opcode::LifetimeStart)
            .map(|marker| (marker.block, marker.number + 1))
            .collect();
        let &(_, after_first_start) = worklist.first()?;
        let mut interval = Interval { first: after_first_start - 1, last: 0 };
        while let Some((block, from)) = worklist.pop() {
            self.budget = self.budget.checked_sub(1)?;
            interval.first = interval.first.min(from);
            let next_marker = markers.get(markers.partition_point(|marker| marker.number < from));
            if let Some(marker) = next_marker.filter(|marker| marker.block == block) {
                interval.last = interval.last.max(marker.number);
                continue;
            }
            interval.last = interval.last.max(self.extents[block].last);
            for &target in self.func.successors(block) {
                if self.visited_for[target].replace(slot) != Some(slot) {
                    worklist.push((target, self.extents[target].first));
                }
            }
        }
        Some(interval)
    }
}

/// Gives each slot, in order of their starts, the largest earlier one that is free by then.
fn share_memory(func: &mut Function, intervals: &[(Interval, Slot)]) {
    let mut colors: IdVec<Slot, Option<Slot>> = IdVec::filled(func.slots.len(), None);
    let mut busy_until: BinaryHeap<Reverse<(u32, Slot)>> = BinaryHeap::new();
    let mut free_by_size: BinaryHeap<(u32, Slot)> = BinaryHeap::new();
    for &(interval, slot) in intervals {
        while let Some(&Reverse((last, color))) = busy_until.peek()
            && last < interval.first
        {
            busy_until.pop();
            free_by_size.push((func.slots[color].size, color));
        }
        let color = free_by_size.pop().map_or(slot, |(_, color)| color);
        let needed = std::mem::replace(&mut func.slots[slot], StackSlot::EMPTY);
        let shared = &mut func.slots[color];
        shared.size = shared.size.max(needed.size);
        shared.align = shared.align.max(needed.align);
        colors[slot] = Some(color);
        busy_until.push(Reverse((interval.last, color)));
    }
    for inst in (0..func.inst_count()).map(Inst::new) {
        if let Imm::Slot(slot) = func[inst].imm
            && let Some(color) = colors[slot]
        {
            func.set_imm(inst, Imm::Slot(color));
        }
    }
}
