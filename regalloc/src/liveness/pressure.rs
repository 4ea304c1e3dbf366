//! The register pressure of loops: how many registers each needs for the values that it makes.

use legato_mir::machine::Bank;

use super::Liveness;
use crate::Function;
use crate::order::Order;

/// A block that runs this many times less often than its loop's header does not count.
const RARE_BLOCK: u32 = 4;

/// A number of values for each bank.
type Counts = [i32; Bank::ALL.len()];

#[derive(Default)]
pub(crate) struct Pressure {
    /// For each position, the values that are live after it.
    live: Vec<Counts>,
    /// For each loop, the most values that are live at once in it or in the loops within it.
    peaks: Vec<Counts>,
}

impl Pressure {
    pub(super) fn compute(&mut self, func: &Function, order: &Order, liveness: &Liveness) {
        self.count_live_values(func, order, liveness);
        self.peaks.clear();
        self.peaks.resize(order.loops.len(), Counts::default());
        for block in order.blocks.iter().filter(|block| block.innermost_loop > 0) {
            let header = &order.blocks[order.loop_of(block).header as usize];
            if block.frequency >= header.frequency / RARE_BLOCK {
                let peak = &mut self.peaks[block.innermost_loop as usize];
                for &live in &self.live[block.start as usize..block.end as usize] {
                    raise(peak, live);
                }
            }
        }
        for (index, inner) in order.loops.iter().enumerate().skip(1).rev() {
            let peak = self.peaks[index];
            raise(&mut self.peaks[inner.parent as usize], peak);
        }
    }

    fn count_live_values(&mut self, func: &Function, order: &Order, liveness: &Liveness) {
        self.live.clear();
        self.live.resize(order.position_count() + 1, Counts::default());
        for value in func.values() {
            for segment in liveness.segments(value) {
                self.live[segment.start as usize][value.bank() as usize] += 1;
                self.live[segment.end as usize][value.bank() as usize] -= 1;
            }
        }
        let mut sums = Counts::default();
        for changes in &mut self.live {
            for (sum, change) in sums.iter_mut().zip(*changes) {
                *sum += change;
            }
            *changes = sums;
        }
    }

    /// How many more values of `bank` are live at the peak of this loop than at its entry.
    pub fn growth(&self, order: &Order, loop_index: u32, bank: Bank) -> u32 {
        let start = order.loops[loop_index as usize].start;
        let peak = self.peaks[loop_index as usize][bank as usize];
        (peak - self.live[start as usize][bank as usize]).max(0) as u32
    }
}

#[inline]
fn raise(peak: &mut Counts, counts: Counts) {
    for (peak, count) in peak.iter_mut().zip(counts) {
        *peak = count.max(*peak);
    }
}
