//! Hands out ranges of addresses, by best fit. It never touches the memory, which may be read-only.

use std::alloc::Layout;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// The free ranges, of which no two touch.
#[derive(Default)]
pub(super) struct FreeList {
    /// The end of each, by its start.
    by_start: BTreeMap<usize, usize>,
    /// The size and the start of each.
    by_size: BTreeSet<(usize, usize)>,
}

impl FreeList {
    pub fn new(all: Range<usize>) -> FreeList {
        let mut list = FreeList::default();
        list.insert(all);
        list
    }

    pub fn allocate(&mut self, layout: Layout) -> Option<Range<usize>> {
        let smallest = |size| self.by_size.range((size, 0)..).next();
        let place = |&(size, start): &(usize, usize)| {
            let aligned = start.next_multiple_of(layout.align());
            (aligned + layout.size() <= start + size).then_some((start..start + size, aligned))
        };
        // The smallest range may be misaligned. Then one is taken that fits however it lies.
        let (free, start) = place(smallest(layout.size())?)
            .or_else(|| place(smallest(layout.size() + layout.align() - 1)?))?;
        let end = start + layout.size();
        self.remove(free.clone());
        self.insert(free.start..start);
        self.insert(end..free.end);
        Some(start..end)
    }

    pub fn free(&mut self, mut range: Range<usize>) {
        if let Some((&start, &end)) = self.by_start.range(..range.start).next_back()
            && end == range.start
        {
            self.remove(start..end);
            range.start = start;
        }
        if let Some(&end) = self.by_start.get(&range.end) {
            self.remove(range.end..end);
            range.end = end;
        }
        self.insert(range);
    }

    /// The free range that holds `address`.
    pub fn range_around(&self, address: usize) -> Option<Range<usize>> {
        let (&start, &end) = self.by_start.range(..=address).next_back()?;
        (address < end).then_some(start..end)
    }

    fn insert(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.by_start.insert(range.start, range.end);
            self.by_size.insert((range.len(), range.start));
        }
    }

    fn remove(&mut self, range: Range<usize>) {
        self.by_start.remove(&range.start);
        self.by_size.remove(&(range.len(), range.start));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_apart_and_all_come_back() {
        let all = 4096..1 << 20;
        let mut list = FreeList::new(all.clone());
        let mut random = fastrand::Rng::with_seed(1);
        let mut blocks: Vec<Range<usize>> = Vec::new();
        for _ in 0..5000 {
            if !blocks.is_empty() && random.usize(..5) < 2 {
                list.free(blocks.swap_remove(random.usize(..blocks.len())));
                continue;
            }
            let layout =
                Layout::from_size_align(random.usize(1..300), 1 << random.u32(..8)).unwrap();
            let new = list.allocate(layout).unwrap();
            assert_eq!((new.len(), new.start % layout.align()), (layout.size(), 0));
            assert!(blocks.iter().all(|old| old.end <= new.start || new.end <= old.start));
            blocks.push(new);
        }
        for block in blocks {
            list.free(block);
        }
        assert_eq!(list.range_around(all.start), Some(all));
        assert_eq!(list.by_size.len(), 1);
    }
}
