//! Makes live ranges exact, by a search back from each value's uses to its definition.
//!
//! That can take values times blocks, so it has a budget. The values past it keep their one segment.

use legato_mir::List;
use legato_mir::machine::Register;

use super::{LiveRange, Liveness, Segment, Use};
use crate::Function;
use crate::order::Order;

/// How many edges the searches may follow, for each position of the function.
const BUDGET: usize = 48;

#[derive(Clone, Copy, Default)]
struct Mark {
    /// The last value that was found live in the block.
    value: Option<Register>,
    /// The position up to which it is.
    end: u32,
}

#[derive(Default)]
pub(super) struct Search {
    /// By rank.
    marks: Vec<Mark>,
    /// The ranks of the blocks in which the value is live.
    found: Vec<u32>,
}

impl Liveness {
    pub(super) fn cut_holes(&mut self, func: &Function, order: &Order) {
        self.search.marks.clear();
        self.search.marks.resize(order.blocks.len(), Mark::default());
        let mut budget = BUDGET * (order.position_count() + 1);
        for value in func.values() {
            let LiveRange { bounds, rank, first_use, use_count, .. } = self[value];
            if bounds.end <= order.blocks[rank as usize].end {
                continue;
            }
            let uses = &self.uses[first_use as usize..][..use_count as usize];
            let steps = self.search.run(func, order, value, rank, uses);
            self.record_segments(order, value);
            let Some(rest) = budget.checked_sub(steps) else { return };
            budget = rest;
        }
    }

    /// Makes the blocks that the search has found the live range of `value`.
    fn record_segments(&mut self, order: &Order, value: Register) {
        let range = &mut self.ranges[value.index()];
        let first = self.segments.len();
        for &rank in &self.search.found {
            let start = order.blocks[rank as usize].start.max(range.bounds.start);
            let end = self.search.marks[rank as usize].end;
            match self.segments[first..].last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => self.segments.push(Segment { start, end }),
            }
            range.bounds.end = end;
        }
        if self.segments.len() == first + 1 {
            self.segments.pop();
        }
        range.segments = List::since(&self.segments, first);
    }
}

impl Search {
    /// Finds the blocks in which `value` is live, in order. Gives the number of edges that it followed.
    fn run(
        &mut self,
        func: &Function,
        order: &Order,
        value: Register,
        defining_rank: u32,
        uses: &[Use],
    ) -> usize {
        self.found.clear();
        for found in uses {
            self.mark(value, found.rank, found.position);
        }
        let mut next = 0;
        let mut steps = 0;
        while let Some(&rank) = self.found.get(next) {
            next += 1;
            if rank == defining_rank {
                continue;
            }
            for &source in func.predecessors(order.blocks[rank as usize].id) {
                self.mark(value, order.rank(source) as u32, order[source].end);
                steps += 1;
            }
        }
        self.sort_found(value);
        steps
    }

    fn sort_found(&mut self, value: Register) {
        /// If the value is live in one of so many blocks, to pick those out is faster than a sort.
        const DENSITY: usize = 4;
        let first = self.found.iter().copied().min().unwrap_or(0);
        let last = self.found.iter().copied().max().unwrap_or(0);
        if (last - first) as usize >= DENSITY * self.found.len() {
            return self.found.sort_unstable();
        }
        let is_live = |&rank: &u32| self.marks[rank as usize].value == Some(value);
        self.found.clear();
        self.found.extend((first..last + 1).filter(is_live));
    }

    #[inline]
    fn mark(&mut self, value: Register, rank: u32, end: u32) {
        let mark = &mut self.marks[rank as usize];
        if mark.value != Some(value) {
            self.found.push(rank);
        }
        *mark = Mark { value: Some(value), end };
    }
}
