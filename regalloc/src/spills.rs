//! Chooses where each spilled value is stored: at each of its evictions, or once at its definition.
//!
//! A value never changes, so one store at the definition serves all evictions. That is better unless
//! the evictions lie on paths that run less often.

use crate::allocation::Cause;
use crate::liveness::Liveness;
use crate::order::Order;
use crate::scan::Records;
use crate::{Allocation, Edit};

/// Also puts all edits in the order of the code.
pub(crate) fn place(
    order: &Order,
    liveness: &Liveness,
    records: &mut Records,
    out: &mut Allocation,
) {
    out.edits.retain_mut(|edit| {
        if edit.cause != Cause::Eviction {
            return true;
        }
        let state = &mut records.values[edit.to.index()];
        // An earlier eviction has become the store at the definition.
        if state.store_frequency == 0 {
            return false;
        }
        // One store is also less code, which makes up for running a little more often.
        let frequency = order.blocks[liveness[edit.to].rank as usize].frequency;
        if let Some(definition) = state.definition
            && state.store_frequency >= frequency - frequency / 4
        {
            let op = definition.next_op;
            *edit = Edit { op, from: definition.register, cause: Cause::Definition, ..*edit };
            state.store_frequency = 0;
        }
        true
    });
    out.edits.sort_by_key(|edit| 2 * edit.op + u32::from(edit.cause != Cause::Definition));
}
