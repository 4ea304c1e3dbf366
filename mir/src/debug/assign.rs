//! Gives each instruction the state that follows from changes of variables or of slots.

use foldhash::HashMap;

use super::flow::Flow;
use super::states::{Pieces, Visible, Window, restate, scope_ends};
use super::{Change, Piece, PieceId, Value, ValueId, Values, Variable};
use crate::cfg::Cfg;
use crate::{Function, Id, IdVec, Slot};

/// Gives values to variables, in a function that has no states yet.
pub fn assign_variables(func: &mut Function, cfg: &Cfg, changes: &[Change<Variable>]) {
    let scope_ends = scope_ends(func, cfg);
    let mut last_ranks = IdVec::default();
    last_ranks.extend(func.debug.variables.iter().map(|variable| scope_ends[variable.scope]));
    let mut is_assigned = IdVec::filled(last_ranks.len(), false);
    for change in changes {
        is_assigned[change.object] |= change.content.is_some();
    }
    let flow = Flow::new(func, cfg, changes, &last_ranks);
    let assigned = last_ranks.ids().filter(|&variable| is_assigned[variable]);
    let windows = assigned.map(|variable| Window {
        id: variable.index() as u32,
        object: variable,
        offset: 0,
        variable,
        start: 0,
        end: Piece::END,
        only_atom: flow.only_atom(variable),
    });
    let visible = Visible::new(&func.debug, windows.map(|it| (it.variable, it)).collect());
    let mut pieces = Pieces::new(&flow);
    restate(func, cfg, flow, visible, |info, flow, windows, _, out| {
        for window in windows {
            pieces.look_through(info, flow, window, out);
        }
    });
}

/// Says what slots hold in the eyes of the source, where their memory does not. The bytes of a slot in
/// `changes` are unknown wherever none of those reaches. A content may be the slot's own memory.
pub fn change_slots(func: &mut Function, cfg: &Cfg, changes: &[Change<Slot>]) {
    if changes.is_empty() {
        return;
    }
    func.salvage_values();
    let mut is_changed = IdVec::filled(func.slots.len(), false);
    for change in changes {
        is_changed[change.object] = true;
    }
    let first_home = func.debug.pieces.len();
    func.debug.pieces.extend(func.debug.homes.iter().copied());
    let (loads, readers) = find_loads(func, &is_changed);
    if readers.is_empty() {
        return;
    }
    let scope_ends = scope_ends(func, cfg);
    let info = &mut func.debug;
    let mut last_ranks = IdVec::filled(func.slots.len(), 0);
    let mut is_affected = IdVec::filled(info.variables.len(), false);
    for &(piece, slot) in &readers {
        let variable = info.pieces[piece].variable;
        last_ranks[slot] = last_ranks[slot].max(scope_ends[info.variables[variable].scope]);
        is_affected[variable] = true;
    }
    // The states take over all homes of such a variable.
    info.homes.retain(|home| !is_affected[home.variable]);
    let homes = info.pieces.ids().skip(first_home).map(|home| (info.pieces[home].variable, home));
    let visible =
        Visible::new(info, homes.filter(|&(variable, _)| is_affected[variable]).collect());

    let flow = Flow::new(func, cfg, changes, &last_ranks);
    let mut reads = IdVec::filled(func.debug.pieces.len(), Read::Nothing);
    for (id, _) in readers {
        let Piece { variable, start, end, value } = func.debug.pieces[id];
        reads[id] = match loads.get(&value) {
            Some(&(slot, offset)) => Read::Directly(Window {
                id: id.index() as u32,
                object: slot,
                offset,
                variable,
                start,
                end,
                only_atom: flow.only_atom(slot),
            }),
            None => Read::Operands,
        };
    }
    let mut pieces = Pieces::new(&flow);
    restate(func, cfg, flow, visible, |info, flow, homes, old, out| {
        for index in 0..old.len() + homes.len() {
            let piece =
                info.members(old).get(index).copied().unwrap_or_else(|| homes[index - old.len()]);
            match &reads[piece] {
                Read::Nothing => out.push(piece),
                Read::Directly(window) => pieces.look_through(info, flow, window, out),
                Read::Operands => {
                    let piece = info.pieces[piece];
                    let value = with_loaded_words(&mut info.values, flow, &loads, piece.value);
                    out.extend(value.map(|value| pieces.add(info, Piece { value, ..piece })));
                }
            }
        }
        if !homes.is_empty() {
            out.sort_by_key(|&piece| (info.pieces[piece].variable, info.pieces[piece].start));
        }
    });
}

/// How a piece depends on the slots that change.
#[derive(Clone, Copy)]
enum Read {
    Nothing,
    /// It lies in one.
    Directly(Window<Slot>),
    /// One holds its address, or another operand.
    Operands,
}

/// The slot and the offset that each [`Value::Load`] reads.
type Loads = HashMap<ValueId, (Slot, u32)>;

/// The loads from the slots that change, and each piece that has one with its slot.
fn find_loads(
    func: &mut Function,
    is_changed: &IdVec<Slot, bool>,
) -> (Loads, Vec<(PieceId, Slot)>) {
    let mut values = std::mem::take(&mut func.debug.values);
    let mut loads = Loads::default();
    let mut readers = Vec::new();
    for (id, piece) in func.debug.pieces.enumerate() {
        values.rewrite(piece.value, &mut |values, value| {
            let Value::Load(address) = values[value] else { return None };
            let (slot, offset) =
                values.slot_address(func, address).filter(|it| is_changed[it.0])?;
            loads.insert(value, (slot, offset));
            readers.push((id, slot));
            Some(value)
        });
    }
    func.debug.values = values;
    (loads, readers)
}

/// `value`, with what the slots hold in the place of each of its `loads`.
fn with_loaded_words(
    values: &mut Values,
    flow: &Flow<Slot>,
    loads: &Loads,
    value: ValueId,
) -> Option<ValueId> {
    values.rewrite(value, &mut |values, load| {
        let &(slot, offset) = loads.get(&load)?;
        let word = offset..offset.saturating_add(Values::WORD);
        let mut found = None;
        flow.visit(slot, word.clone(), |run| {
            found = (run.bytes == word).then_some(flow.contents[run.content]);
        });
        Some(match found {
            Some(content) => values.part(content.value, offset - content.origin),
            None => values.add(Value::Unknown),
        })
    })
}
