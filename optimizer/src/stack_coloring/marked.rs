//! A slot is live from each `G_LIFETIME_START` on, along every path, up to a `G_LIFETIME_END`.

use legato_mir::{Block, Opcode};

use super::{Interval, Marker, Search};

/// Where the slot of these markers may be live. `None` if it never starts, or past the budget.
pub(super) fn interval(search: &mut Search, markers: &[Marker]) -> Option<Interval> {
    let slot = markers[0].slot;
    // Each item is a block, and the number from which on the slot is live in it.
    let mut worklist: Vec<(Block, u32)> = markers
        .iter()
        .filter(|marker| search.func[marker.inst].opcode == Opcode::LifetimeStart)
        .map(|marker| (marker.block, marker.number + 1))
        .collect();
    let &(_, after_first_start) = worklist.first()?;
    let mut interval = Interval { first: after_first_start - 1, last: 0 };
    while let Some((block, from)) = worklist.pop() {
        search.budget = search.budget.checked_sub(1)?;
        interval.first = interval.first.min(from);
        let next_marker = markers.get(markers.partition_point(|marker| marker.number < from));
        if let Some(marker) = next_marker.filter(|marker| marker.block == block) {
            interval.last = interval.last.max(marker.number);
            continue;
        }
        interval.last = interval.last.max(search.extents[block].last);
        for &target in search.func.successors(block) {
            if search.visited_for[target].replace(slot) != Some(slot) {
                worklist.push((target, search.extents[target].first));
            }
        }
    }
    Some(interval)
}
