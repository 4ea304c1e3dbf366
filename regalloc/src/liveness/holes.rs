//! Makes live ranges exact, by data-flow analysis over the blocks that their bounds span.
//!
//! Values go in *batches*, so that a set of them is one word. Short ranges and long ones have batches of
//! their own, since a batch spans what any member does. That can still take values times blocks, so it
//! has a budget. The values past it keep their one segment.

use legato_mir::List;
use legato_mir::machine::Register;

use super::{Liveness, Segment};
use crate::Function;
use crate::order::Order;

/// How many blocks the analysis may visit, for each position of the function.
const BUDGET: usize = 32;
/// How many of those visits a segment counts as.
const SEGMENT_COST: usize = 4;
/// A range of more positions than this is long.
const SHORT_RANGE: u32 = 512;
const BATCH: usize = u64::BITS as usize;

/// The sets of one block, with a bit for each member of the batch.
#[derive(Clone, Copy, Default)]
struct Sets {
    defined: u64,
    /// Those that it uses, or that are live at its end.
    needed: u64,
    live_in: u64,
    live_out: u64,
}

#[derive(Default)]
pub(super) struct Search {
    /// The values that wait for their batch to fill: the short ones, and the long ones.
    batches: [Vec<Register>; 2],
    /// By rank. They are empty between batches.
    sets: Vec<Sets>,
    /// For each member of the batch, the segments that have been found.
    found: Vec<Vec<Segment>>,
    budget: usize,
}

impl Liveness {
    pub(super) fn cut_holes(&mut self, func: &Function, order: &Order) {
        let mut search = std::mem::take(&mut self.search);
        search.sets.resize(order.blocks.len(), Sets::default());
        search.found.resize(BATCH, Vec::new());
        search.budget = BUDGET * (order.position_count() + 1);
        for value in func.values() {
            let range = &self[value];
            let Segment { start, end } = range.bounds;
            if end > order.blocks[range.rank as usize].end {
                let kind = usize::from(end - start > SHORT_RANGE);
                search.batches[kind].push(value);
                if search.batches[kind].len() == BATCH {
                    search.run(func, order, self, kind);
                }
            }
        }
        for kind in 0..search.batches.len() {
            search.run(func, order, self, kind);
        }
        self.search = search;
    }

    /// Makes `segments` the live range of `value`.
    #[inline]
    fn set_segments(&mut self, value: Register, segments: &[Segment]) {
        let range = &mut self.ranges[value.index()];
        range.bounds.end = segments.last().expect("the value is live somewhere").end;
        if segments.len() > 1 {
            range.segments = List::new(&mut self.segments, segments.iter().copied());
        }
    }
}

impl Search {
    /// Cuts the holes of the batch of this `kind`, and empties it.
    fn run(&mut self, func: &Function, order: &Order, liveness: &mut Liveness, kind: usize) {
        let mut batch = std::mem::take(&mut self.batches[kind]);
        if !batch.is_empty() && self.budget > 0 {
            let ranks = self.mark(order, liveness, &batch);
            if self.propagate(func, order, ranks.clone()) {
                self.find_segments(order, liveness, &batch, ranks.clone());
                for (&value, segments) in batch.iter().zip(&mut self.found) {
                    liveness.set_segments(value, segments);
                    self.budget = self.budget.saturating_sub(SEGMENT_COST * segments.len());
                    segments.clear();
                }
            }
            self.sets[ranks].fill(Sets::default());
        }
        batch.clear();
        self.batches[kind] = batch;
    }

    /// Notes the definitions and the uses, and gives the ranks that the batch spans.
    fn mark(&mut self, order: &Order, liveness: &Liveness, batch: &[Register]) -> Ranks {
        let mut first = usize::MAX;
        let mut end = 0;
        for (bit, &value) in batch.iter().enumerate() {
            let range = &liveness[value];
            first = first.min(range.rank as usize);
            end = end.max(range.bounds.end);
            self.sets[range.rank as usize].defined |= 1 << bit;
            for found in liveness.uses(value) {
                self.sets[found.rank as usize].needed |= 1 << bit;
            }
        }
        first..order.blocks.partition_point(|block| block.start < end)
    }

    /// Says whether the sets have reached their fixed point within the budget.
    fn propagate(&mut self, func: &Function, order: &Order, ranks: Ranks) -> bool {
        let mut pending = ranks.end;
        while pending > ranks.start {
            let round = ranks.start..std::mem::take(&mut pending);
            self.budget = self.budget.saturating_sub(round.len());
            if self.budget == 0 {
                return false;
            }
            for rank in round.rev() {
                let sets = &mut self.sets[rank];
                let live = sets.needed & !sets.defined;
                if live == std::mem::replace(&mut sets.live_in, live) {
                    continue;
                }
                for &source in func.predecessors(order.blocks[rank].id) {
                    let source = order.rank(source);
                    let sets = &mut self.sets[source];
                    if source >= rank && live & !sets.needed != 0 {
                        pending = pending.max(source + 1);
                    }
                    sets.live_out |= live;
                    sets.needed |= live;
                }
            }
        }
        true
    }

    fn find_segments(
        &mut self,
        order: &Order,
        liveness: &Liveness,
        batch: &[Register],
        ranks: Ranks,
    ) {
        // Those that are live at the end of the block before.
        let mut open = 0;
        let mut starts = [0; BATCH];
        let mut end = 0;
        for (sets, block) in self.sets[ranks.clone()].iter().zip(&order.blocks[ranks]) {
            for bit in bits(open & !sets.live_in) {
                self.found[bit].push(Segment { start: starts[bit], end });
            }
            for bit in bits(sets.live_in & !open) {
                starts[bit] = block.start;
            }
            for bit in bits(sets.defined) {
                starts[bit] = liveness[batch[bit]].bounds.start;
            }
            for bit in bits(sets.needed & !sets.live_out) {
                let uses = liveness.uses(batch[bit]);
                let last = uses[uses.partition_point(|found| found.position < block.end) - 1];
                self.found[bit].push(Segment { start: starts[bit], end: last.position });
            }
            open = sets.live_out;
            end = block.end;
        }
        for bit in bits(open) {
            self.found[bit].push(Segment { start: starts[bit], end });
        }
    }
}

type Ranks = std::ops::Range<usize>;

/// The indices of the bits that are set.
#[inline]
fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize % BATCH)?;
        word &= word - 1;
        Some(bit)
    })
}
