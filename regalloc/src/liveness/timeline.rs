//! How many ops and calls are expected to run between two positions, and what those calls clobber.

use legato_mir::machine::RegisterSet;

use crate::order::Order;
use crate::{Clobbers, Function, OpKind};

/// Calls that run this many times less often than others nearby have no say in which registers are safe.
const MINORITY: u64 = 8;

/// The summed frequencies of all that lies before a position.
#[derive(Clone, Copy, Default)]
struct Totals {
    ops: u64,
    calls: u64,
}

/// The calls that have the same clobbers.
#[derive(Default)]
struct CallGroup {
    clobbers: Clobbers,
    /// The position of each, and the summed frequency up to and including it.
    sites: Vec<(u32, u64)>,
}

impl CallGroup {
    fn frequency_before(&self, position: u32) -> u64 {
        let earlier = self.sites.partition_point(|&(site, _)| site < position);
        self.sites[..earlier].last().map_or(0, |&(_, total)| total)
    }

    fn frequency(&self, start: u32, end: u32) -> u64 {
        self.frequency_before(end).saturating_sub(self.frequency_before(start))
    }
}

#[derive(Default)]
pub(crate) struct Timeline {
    /// By position, with one more for the end.
    totals: Vec<Totals>,
    /// The clobbers of all calls, unless they differ.
    common_clobbers: Option<Clobbers>,
    /// Only if they differ. These have the indices of the function's table of clobbers.
    groups: Vec<CallGroup>,
}

impl Timeline {
    pub(super) fn compute(&mut self, func: &Function, order: &Order) {
        self.totals.clear();
        let mut totals = Totals::default();
        let mut first_clobbers = None;
        let mut is_mixed = false;
        for block in &order.blocks {
            let frequency = u64::from(block.frequency);
            self.totals.push(totals);
            self.totals.extend(func.ops[func.ops_of(block.id)].iter().map(|op| {
                let before = totals;
                totals.ops += frequency;
                if op.kind == OpKind::Call {
                    totals.calls += frequency;
                    is_mixed |= *first_clobbers.get_or_insert(op.clobbers) != op.clobbers;
                }
                before
            }));
        }
        self.totals.push(totals);
        if is_mixed {
            self.common_clobbers = None;
            self.group_calls(func, order);
        } else {
            self.common_clobbers = Some(func.clobbers[usize::from(first_clobbers.unwrap_or(0))]);
        }
    }

    fn group_calls(&mut self, func: &Function, order: &Order) {
        self.groups.clear();
        let empty_group = |&clobbers| CallGroup { clobbers, sites: Vec::new() };
        self.groups.extend(func.clobbers.iter().map(empty_group));
        for block in &order.blocks {
            for (position, op) in (block.start + 1..).zip(&func.ops[func.ops_of(block.id)]) {
                if op.kind == OpKind::Call {
                    let sites = &mut self.groups[usize::from(op.clobbers)].sites;
                    let before = sites.last().map_or(0, |&(_, total)| total);
                    sites.push((position, before + u64::from(block.frequency)));
                }
            }
        }
    }

    /// How many ops run from `start` up to `end`.
    #[inline]
    pub fn duration(&self, start: u32, end: u32) -> f32 {
        // A signed number is converted faster.
        (self.totals[end as usize].ops - self.totals[start as usize].ops) as i64 as f32
    }

    /// How many calls run from `start` up to `end`.
    #[inline]
    pub fn calls(&self, start: u32, end: u32) -> u64 {
        self.totals[end as usize].calls.saturating_sub(self.totals[start as usize].calls)
    }

    /// The registers in which a value of this size should not wait for the calls from `start` up to
    /// `end`. This is advice: it may name more or fewer than those calls clobber.
    #[inline]
    pub fn clobbered(&self, bytes: u8, start: u32, end: u32) -> RegisterSet {
        match &self.common_clobbers {
            Some(clobbers) => clobbers.for_size(bytes),
            None => self.clobbered_by_groups(bytes, start, end),
        }
    }

    #[inline(never)]
    fn clobbered_by_groups(&self, bytes: u8, start: u32, end: u32) -> RegisterSet {
        let frequencies = self.groups.iter().map(|group| group.frequency(start, end));
        let highest = frequencies.clone().max().unwrap_or(0);
        let mut clobbered = RegisterSet::EMPTY;
        for (group, frequency) in self.groups.iter().zip(frequencies) {
            if frequency * MINORITY > highest {
                clobbered = clobbered | group.clobbers.for_size(bytes);
            }
        }
        clobbered
    }
}
