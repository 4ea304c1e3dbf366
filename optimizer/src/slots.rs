//! Lets stack slots whose lifetimes do not overlap share their memory.
//!
//! A slot is live from each `G_LIFETIME_START` on, along every path, up to a `G_LIFETIME_END`. Along
//! one order of the blocks, each slot gets the stretch that covers all of that.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use legato_mir::{Align, Block, Function, Id, IdVec, Imm, Inst, Opcode, Slot, StackSlot};

/// So many blocks are visited for each instruction of the function. Further slots stay apart.
const EFFORT: usize = 8;

#[derive(Clone, Copy)]
struct Marker {
    slot: Slot,
    place: u32,
    block: Block,
    inst: Inst,
}

/// Removes the markers, after making what use of them it can. `order` has the reachable blocks.
pub(crate) fn share(func: &mut Function, order: &[Block]) {
    let (mut markers, mut extents, mut place) =
        (Vec::new(), IdVec::filled(func.block_count(), (0, 0)), 0);
    for &block in order {
        let start = place;
        for inst in func.insts(block) {
            place += 1;
            if matches!(func[inst].opcode, Opcode::LifetimeStart | Opcode::LifetimeEnd) {
                markers.push(Marker { slot: func[inst].imm.slot(), place, block, inst });
            }
        }
        extents[block] = (start + 1, place);
    }
    markers.sort_unstable_by_key(|marker| (marker.slot, marker.place));
    let mut search = Search {
        func,
        extents,
        seen: IdVec::filled(func.block_count(), None),
        effort: EFFORT * place as usize,
    };
    let lives = markers
        .chunk_by(|first, second| first.slot == second.slot)
        .filter(|own| func.slots[own[0].slot].size > 0);
    let mut stretches: Vec<_> =
        lives.filter_map(|own| Some((search.stretch(own)?, own[0].slot))).collect();
    markers.iter().for_each(|marker| func.erase(marker.inst));
    // A debugger is told where each variable lies, and `longjmp` takes paths that are not seen here.
    if stretches.len() > 1 && func.debug.variables.is_empty() && !func.returns_twice {
        stretches.sort_unstable();
        merge(func, &stretches);
    }
}

struct Search<'a> {
    func: &'a Function,
    /// The places of each block's first and last instructions.
    extents: IdVec<Block, (u32, u32)>,
    seen: IdVec<Block, Option<Slot>>,
    effort: usize,
}

impl Search<'_> {
    /// The first and the last place where the slot of these markers may be live.
    fn stretch(&mut self, markers: &[Marker]) -> Option<(u32, u32)> {
        let is_start = |marker: &&Marker| self.func[marker.inst].opcode == Opcode::LifetimeStart;
        let mut work: Vec<(Block, u32)> = markers
            .iter()
            .filter(is_start)
            .map(|marker| (marker.block, marker.place + 1))
            .collect();
        let (slot, mut stretch) = (markers[0].slot, (work.first()?.1 - 1, 0));
        while let Some((block, from)) = work.pop() {
            self.effort = self.effort.checked_sub(1)?;
            let next = markers
                .get(markers.partition_point(|marker| marker.place < from))
                .filter(|marker| marker.block == block);
            stretch = (
                stretch.0.min(from),
                stretch.1.max(next.map_or(self.extents[block].1, |marker| marker.place)),
            );
            let unseen =
                self.func.successors(block).iter().filter(|&&target| {
                    next.is_none() && self.seen[target].replace(slot) != Some(slot)
                });
            work.extend(unseen.map(|&target| (target, self.extents[target].0)));
        }
        Some(stretch)
    }
}

/// Gives each slot, in order of their starts, the largest earlier one that is free by then.
fn merge(func: &mut Function, stretches: &[((u32, u32), Slot)]) {
    let mut hosts: IdVec<Slot, Option<Slot>> = IdVec::filled(func.slots.len(), None);
    let (mut busy, mut free) = (BinaryHeap::<Reverse<(u32, Slot)>>::new(), BinaryHeap::new());
    for &((start, end), slot) in stretches {
        while let Some(&Reverse((_, host))) =
            busy.peek().filter(|Reverse((until, _))| *until < start)
        {
            busy.pop();
            free.push((func.slots[host].size, host));
        }
        let host = free.pop().map_or(slot, |(_, host)| host);
        let own =
            std::mem::replace(&mut func.slots[slot], StackSlot { size: 0, align: Align::ONE });
        func.slots[host] = StackSlot {
            size: func.slots[host].size.max(own.size),
            align: func.slots[host].align.max(own.align),
        };
        hosts[slot] = Some(host);
        busy.push(Reverse((end, host)));
    }
    for inst in (0..func.inst_count()).map(Inst::new) {
        if let Imm::Slot(slot) = func[inst].imm {
            func.set_imm(inst, Imm::Slot(hosts[slot].unwrap_or(slot)));
        }
    }
}
