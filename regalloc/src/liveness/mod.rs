//! Where each value is live, and how much it is used there.
//!
//! A value is live after a position if a segment of its live range holds that position. It starts
//! with one segment, from its definition to its last use, or to the end of the outermost loop that
//! repeats that use and not the definition. That needs no data-flow analysis, since definitions come
//! before their uses and each loop is in one piece. `holes` then cuts out the blocks
//! that do not need the value.

mod holes;
mod timeline;

use std::ops::Index;
use std::slice;

use legato_mir::List;
use legato_mir::machine::Register;

use crate::order::{Order, OrderedBlock};
use crate::{Constraint, Function, OpKind};
use timeline::Timeline;

/// [`Liveness::calls_crossed`] looks at about this many segments at most.
const SAMPLED_SEGMENTS: usize = 32;
/// Being passed to a phi often takes no instruction, so it weighs this much of another use.
const PHI_USE_WEIGHT: f32 = 0.25;

/// The positions from `start` up to `end`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Segment {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct LiveRange {
    /// From the definition to the end of the last segment.
    pub bounds: Segment,
    /// The rank of the block that defines the value.
    pub rank: u32,
    pub is_constant: bool,
    /// The coalescing hint: a phi or a two-address result that had best get the same register.
    pub coalesce_with: Option<Register>,
    /// The physical register that the first fixed use wants the value in.
    pub fixed_use: Option<Register>,
    /// Empty if the range has no holes.
    segments: List<Segment>,
    first_use: u32,
    use_count: u32,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Use {
    pub position: u32,
    /// The rank of its block.
    pub rank: u32,
    /// The frequency of this use and of all later ones of the same value.
    remaining_weight: f32,
}

/// A use as the scan of the code finds it.
#[derive(Clone, Copy)]
pub(crate) struct Read {
    pub value: Register,
    pub position: u32,
    rank: u32,
    weight: f32,
}

/// An operand that is tied or fixed.
#[derive(Clone, Copy)]
pub(crate) struct Constrained {
    pub index: u32,
    pub position: u32,
    pub frequency: u32,
}

#[derive(Default)]
pub(crate) struct Liveness {
    /// The uses of all values, by position.
    pub reads: Vec<Read>,
    pub timeline: Timeline,
    /// The operands that are tied or fixed, by position.
    pub constrained: Vec<Constrained>,
    ranges: Vec<LiveRange>,
    segments: Vec<Segment>,
    /// By value, then by position.
    uses: Vec<Use>,
    /// The loops around the block that is being scanned, from the outermost.
    open_loops: Vec<Segment>,
    search: holes::Search,
}

impl Index<Register> for Liveness {
    type Output = LiveRange;

    #[inline]
    fn index(&self, value: Register) -> &LiveRange {
        &self.ranges[value.index()]
    }
}

impl Liveness {
    pub fn compute(&mut self, func: &Function, order: &Order) {
        self.ranges.clear();
        self.ranges.resize(func.value_count(), LiveRange::default());
        self.reads.clear();
        self.constrained.clear();
        self.segments.clear();
        self.open_loops.clear();
        self.timeline.compute(func, order);
        for (rank, block) in (0..).zip(&order.blocks) {
            let innermost = order.loop_of(block);
            self.open_loops.truncate(innermost.depth as usize);
            if innermost.header == rank && rank > 0 {
                self.open_loops.truncate(innermost.depth as usize - 1);
                self.open_loops.push(Segment { start: innermost.start, end: innermost.end });
            }
            self.scan_block(func, block, rank);
        }
        self.group_uses();
        self.cut_holes(func, order);
    }

    fn scan_block(&mut self, func: &Function, block: &OrderedBlock, rank: u32) {
        let weight = block.frequency as f32;
        let mut position = block.start;
        for &phi in func.params(block.id) {
            self.define(phi, position, rank, false);
        }
        for op in &func.ops[func.ops_of(block.id)] {
            position += 1;
            let operands = func.operands_of(op);
            for (index, operand) in operands.iter().enumerate() {
                let value = operand.value;
                if operand.constraint == Constraint::Tied || operand.fixed_register().is_some() {
                    let index = (op.operands.range().start + index) as u32;
                    self.constrained.push(Constrained {
                        index,
                        position,
                        frequency: block.frequency,
                    });
                }
                if operand.constraint.is_output() {
                    self.define(value, position, rank, op.kind == OpKind::Constant);
                    continue;
                }
                self.read(Read { value, position, rank, weight });
                let range = &mut self.ranges[value.index()];
                if operand.constraint == Constraint::Tied {
                    range.coalesce_with.get_or_insert(operands[index + 1].value);
                } else if operand.constraint == Constraint::ReadFrom {
                    range.fixed_use.get_or_insert(operand.fixed);
                }
            }
        }
        for (value, phi) in func.phi_moves(block.id) {
            self.read(Read { value, position, rank, weight: weight * PHI_USE_WEIGHT });
            self.ranges[value.index()].coalesce_with = Some(phi);
        }
    }

    #[inline]
    fn define(&mut self, value: Register, position: u32, rank: u32, is_constant: bool) {
        let range = &mut self.ranges[value.index()];
        range.bounds = Segment { start: position, end: position };
        range.rank = rank;
        range.is_constant = is_constant;
    }

    #[inline(always)]
    fn read(&mut self, read: Read) {
        let range = &mut self.ranges[read.value.index()];
        range.use_count += 1;
        self.reads.push(read);
        if range.bounds.end < read.position {
            let holds_definition = |open: &Segment| open.start <= range.bounds.start;
            range.bounds.end = if self.open_loops.last().is_none_or(holds_definition) {
                read.position
            } else {
                self.open_loops[self.open_loops.partition_point(holds_definition)].end
            };
        }
    }

    /// Sorts the reads by value, by counting, and sums the weights of each value's from the last.
    fn group_uses(&mut self) {
        let mut end = 0;
        for range in &mut self.ranges {
            end += range.use_count;
            range.first_use = end;
            range.use_count = 0;
        }
        self.uses.resize(end as usize, Use::default());
        for &Read { value, position, rank, weight } in self.reads.iter().rev() {
            let range = &mut self.ranges[value.index()];
            let mut remaining_weight = weight;
            if range.use_count > 0 {
                remaining_weight += self.uses[range.first_use as usize].remaining_weight;
            }
            range.first_use -= 1;
            range.use_count += 1;
            self.uses[range.first_use as usize] = Use { position, rank, remaining_weight };
        }
    }

    #[inline]
    pub fn segments(&self, value: Register) -> &[Segment] {
        let range = &self[value];
        if range.segments.is_empty() {
            slice::from_ref(&range.bounds)
        } else {
            &self.segments[range.segments.range()]
        }
    }

    #[inline]
    fn segments_after(&self, value: Register, position: u32) -> &[Segment] {
        let segments = self.segments(value);
        &segments[segments.partition_point(|segment| segment.end <= position)..]
    }

    /// The end of the first segment of `value` that reaches past `position`, if there is one.
    #[inline]
    pub fn segment_end(&self, value: Register, position: u32) -> u32 {
        self.segments_after(value, position).first().map_or(position, |segment| segment.end)
    }

    /// Whether `value`, which is defined by then, is needed after `position`.
    #[inline]
    pub fn is_live_after(&self, value: Register, position: u32) -> bool {
        let range = &self[value];
        position < range.bounds.end
            && (range.segments.is_empty()
                || self.segments_after(value, position)[0].start <= position)
    }

    /// Whether the block that starts at `position` needs `value` from its predecessors.
    #[inline]
    pub fn is_live_in(&self, value: Register, position: u32) -> bool {
        self[value].bounds.start < position && self.is_live_after(value, position)
    }

    #[inline]
    fn uses(&self, value: Register) -> &[Use] {
        let range = &self[value];
        &self.uses[range.first_use as usize..][..range.use_count as usize]
    }

    /// The uses of `value` at `position` and later.
    #[inline]
    pub fn uses_from(&self, value: Register, position: u32) -> &[Use] {
        let uses = self.uses(value);
        &uses[uses.partition_point(|found| found.position < position)..]
    }

    /// How often `value` is used, and by how many ops.
    #[inline]
    pub fn usage(&self, value: Register) -> (f32, usize) {
        let uses = self.uses(value);
        (uses.first().map_or(0.0, |first| first.remaining_weight), uses.len())
    }

    /// How often `value` is used at `position` or later.
    #[inline]
    pub fn weight_from(&self, value: Register, position: u32) -> f32 {
        self.uses_from(value, position).first().map_or(0.0, |next| next.remaining_weight)
    }

    /// How often `value` is expected to have to survive a call after `position`.
    #[inline]
    pub fn calls_crossed(&self, value: Register, position: u32) -> u64 {
        let calls =
            |segment: &Segment| self.timeline.calls(segment.start.max(position) + 1, segment.end);
        let segments = self.segments_after(value, position);
        let stride = 1 + segments.len() / SAMPLED_SEGMENTS;
        segments.iter().step_by(stride).map(calls).sum::<u64>() * stride as u64
    }
}
