//! Shows a debugger the variables of a shared slot only while the memory is theirs.

use legato_mir::cfg::Analyses;
use legato_mir::debug::{Anchor, Value};
use legato_mir::{Function, IdVec, Slot};

use crate::stale_memory::{AreaBytes, StaleMemory};

/// Past so many pairs of a claim and a slot that shares its memory, that memory is not shown at all.
const MAX_PAIRS: usize = 1 << 16;

/// A place where `slot` needs its memory.
pub(super) struct Claim {
    pub slot: Slot,
    /// That of its instruction.
    pub number: u32,
    /// Where others may lose it.
    pub taken: Anchor,
    /// Where it has the slot's own bytes.
    pub filled: Anchor,
}

/// The slots that share one memory, and their claims.
#[derive(Clone, Default)]
struct Group<'a> {
    slots: Vec<Slot>,
    claims: Vec<&'a Claim>,
}

/// The `claims` are in order of their numbers. `colors` has the slot whose memory each one gets. The
/// instructions still name the old slots.
pub(super) fn share_memory(
    func: &mut Function,
    analyses: &mut Analyses,
    colors: &IdVec<Slot, Option<Slot>>,
    claims: &[Claim],
) {
    let mut groups = IdVec::filled(colors.len(), Group::default());
    for slot in colors.ids() {
        if let Some(color) = colors[slot] {
            groups[color].slots.push(slot);
        }
    }
    for claim in claims {
        if let Some(color) = colors[claim.slot] {
            groups[color].claims.push(claim);
        }
    }
    let mut stale = StaleMemory::default();
    for Group { slots, claims } in groups.iter().filter(|group| group.slots.len() > 1) {
        for &slot in slots {
            stale.hide(Anchor::start(func.entry()), AreaBytes::slot(slot));
        }
        if slots.len() * claims.len() > MAX_PAIRS {
            continue;
        }
        for claim in claims {
            for &other in slots.iter().filter(|&&other| other != claim.slot) {
                stale.hide(claim.taken, AreaBytes::slot(other));
            }
            stale.show(claim.filled, AreaBytes::slot(claim.slot));
        }
    }
    stale.apply(func, analyses);
    for slot in colors.ids() {
        if let Some(color) = colors[slot].filter(|&color| color != slot) {
            func.debug.values.move_slot(slot, |values| Value::Same(values.add(Value::Slot(color))));
        }
    }
}
