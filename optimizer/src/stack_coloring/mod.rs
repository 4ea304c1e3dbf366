//! Stack colouring: lets stack slots whose lifetimes do not overlap share their memory.
//!
//! The instructions are numbered in reverse postorder, and each slot gets one interval that covers
//! every place where it may be live. A linear scan over the intervals then assigns the memory. The
//! lifetime markers are removed.
//!
//! There are two ways to know where a slot is live. [`marked`] follows the markers, and so suits a
//! slot whose address escapes. [`inferred`] follows the accesses of a slot whose address does not.

mod inferred;
mod marked;
mod variables;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use legato_mir::cfg::{Analyses, Cfg};
use legato_mir::debug::Anchor;
use legato_mir::{Block, Function, Id, IdVec, Imm, Inst, Opcode, Slot, StackSlot};

use variables::Claim;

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

/// What the searches for the intervals share.
struct Search<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    extents: IdVec<Block, Interval>,
    /// The last slot whose search has reached each block.
    visited_for: IdVec<Block, Option<Slot>>,
    budget: usize,
    /// Empty unless the function is compiled for debugging.
    claims: Vec<Claim>,
}

struct Lifetimes {
    intervals: Vec<(Interval, Slot)>,
    claims: Vec<Claim>,
}

/// Colours the slots that have lifetime markers.
pub fn color_stack_slots(func: &mut Function, analyses: &mut Analyses) {
    if !func.slots.is_empty() {
        let lifetimes = take_lifetimes(func, analyses, false);
        share_memory(func, analyses, lifetimes);
    }
}

/// Also colours the slots whose addresses do not escape, with or without markers.
///
/// With `keeps_variables`, each slot that a debugger knows stays apart.
pub fn color_all_stack_slots(func: &mut Function, analyses: &mut Analyses, keeps_variables: bool) {
    let mut slots = func.slots.iter();
    if !slots.any(|slot| slot.size > 0) {
        return;
    }
    let mut lifetimes = take_lifetimes(func, analyses, true);
    if keeps_variables {
        let mut is_variable = IdVec::filled(func.slots.len(), false);
        for slot in func.debug.home_slots() {
            is_variable[slot] = true;
        }
        lifetimes.intervals.retain(|&(_, slot)| !is_variable[slot]);
    }
    share_memory(func, analyses, lifetimes);
}

/// Finds the slots' intervals, and erases the markers.
fn take_lifetimes(func: &mut Function, analyses: &mut Analyses, infers: bool) -> Lifetimes {
    let cfg = analyses.cfg(func);
    let mut markers = Vec::new();
    let mut extents = IdVec::filled(func.block_count(), Interval::default());
    let mut number = 0;
    for &block in cfg.reverse_postorder() {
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

    let mut search = Search {
        func,
        cfg,
        extents,
        visited_for: IdVec::filled(func.block_count(), None),
        budget: VISITS_PER_INSTRUCTION * number as usize,
        claims: Vec::new(),
    };
    let has_several = func.slots.iter().filter(|slot| slot.size > 0).nth(1).is_some();
    let mut intervals =
        if infers && has_several { inferred::intervals(&mut search) } else { Vec::new() };
    let inferred_count = intervals.len();
    for markers in markers.chunk_by(|first, second| first.slot == second.slot) {
        let slot = markers[0].slot;
        let inferred = intervals[..inferred_count].binary_search_by_key(&slot, |&(_, slot)| slot);
        if func.slots[slot].size > 0
            && inferred.is_err()
            && let Some(interval) = marked::interval(&mut search, markers)
        {
            intervals.push((interval, slot));
            if func.debug.has_values() {
                let starts =
                    markers.iter().filter(|it| func[it.inst].opcode == Opcode::LifetimeStart);
                for &Marker { number, inst, .. } in starts {
                    let at = Anchor::after(func, inst);
                    search.claims.push(Claim { slot, number, taken: at, filled: at });
                }
            }
        }
    }
    let mut claims = search.claims;
    claims.sort_by_key(|claim| claim.number);
    for marker in &markers {
        func.erase(marker.inst);
    }
    Lifetimes { intervals, claims }
}

/// A collector takes all that a root holds for a reference, so roots share only with each other.
fn share_memory(func: &mut Function, analyses: &mut Analyses, lifetimes: Lifetimes) {
    let Lifetimes { mut intervals, claims } = lifetimes;
    let of_roots = intervals.extract_if(.., |&mut (_, slot)| func.slots[slot].is_root).collect();
    share_among(func, analyses, of_roots, &claims);
    share_among(func, analyses, intervals, &claims);
}

/// Gives each slot, in order of their starts, the largest earlier one that is free by then.
fn share_among(
    func: &mut Function,
    analyses: &mut Analyses,
    mut intervals: Vec<(Interval, Slot)>,
    claims: &[Claim],
) {
    // `longjmp` takes paths that are not seen here.
    if intervals.len() < 2 || func.returns_twice {
        return;
    }
    intervals.sort_unstable();
    let mut colors: IdVec<Slot, Option<Slot>> = IdVec::filled(func.slots.len(), None);
    let mut busy_until: BinaryHeap<Reverse<(u32, Slot)>> = BinaryHeap::new();
    let mut free_by_size: BinaryHeap<(u32, Slot)> = BinaryHeap::new();
    for (interval, slot) in intervals {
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
        shared.is_root = needed.is_root;
        colors[slot] = Some(color);
        busy_until.push(Reverse((interval.last, color)));
    }
    if func.debug.has_values() {
        variables::share_memory(func, analyses, &colors, claims);
    }
    for inst in (0..func.inst_count()).map(Inst::new) {
        if let Imm::Slot(slot) = func[inst].imm
            && let Some(color) = colors[slot]
        {
            func.set_imm(inst, Imm::Slot(color));
        }
    }
}
