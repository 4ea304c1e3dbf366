//! Gives each instruction the state that follows from changes of variables or of memory.

use foldhash::HashMap;

use super::flow::Flow;
use super::states::{Pieces, Visible, Window, restate, scope_ends};
use super::{Area, Change, FunctionInfo, Piece, PieceId, Spot, Value, ValueId, Values, Variable};
use crate::cfg::Cfg;
use crate::{Function, Id, IdVec};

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

/// Says what areas hold in the eyes of the source, where their memory does not. The bytes of an area in
/// `changes` are unknown wherever none of those reaches. A content may be the area's own memory.
pub fn change_memory(func: &mut Function, cfg: &Cfg, changes: &[Change<Area>]) {
    let Some(last) = changes.iter().map(|change| change.object.index()).max() else { return };
    func.salvage_values();
    let mut is_changed = IdVec::filled(last + 1, false);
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
    let mut last_ranks = IdVec::filled(is_changed.len(), 0);
    let mut is_affected = IdVec::filled(info.variables.len(), false);
    for &(piece, area) in &readers {
        let variable = info.pieces[piece].variable;
        last_ranks[area] = last_ranks[area].max(scope_ends[info.variables[variable].scope]);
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
            Some(&Spot { area, offset: Some(offset) }) => Read::Directly(Window {
                id: id.index() as u32,
                object: area,
                offset,
                variable,
                start,
                end,
                only_atom: flow.only_atom(area),
            }),
            _ => Read::Operands,
        };
    }
    let mut pieces = Pieces::new(&flow);
    let mut old_pieces = Vec::new();
    restate(func, cfg, flow, visible, |info, flow, homes, old, out| {
        merge(info, info.members(old), homes, &mut old_pieces);
        for &piece in &old_pieces {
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
    });
}

/// Replaces the contents of `out` by the pieces of two lists, which are in the order of a state.
fn merge(info: &FunctionInfo, mut pieces: &[PieceId], homes: &[PieceId], out: &mut Vec<PieceId>) {
    let key = |&piece: &PieceId| (info.pieces[piece].variable, info.pieces[piece].start);
    out.clear();
    for home in homes {
        let (earlier, later) = pieces.split_at(pieces.partition_point(|it| key(it) < key(home)));
        out.extend_from_slice(earlier);
        out.push(*home);
        pieces = later;
    }
    out.extend_from_slice(pieces);
}

/// How a piece depends on the areas that change.
#[derive(Clone, Copy)]
enum Read {
    Nothing,
    /// It lies in one.
    Directly(Window<Area>),
    /// One holds its address or another operand, or it lies at an unknown offset in one.
    Operands,
}

/// What each [`Value::Load`] reads.
type Loads = HashMap<ValueId, Spot>;

/// The loads from the areas that change, and each piece that has one with its area.
fn find_loads(
    func: &mut Function,
    is_changed: &IdVec<Area, bool>,
) -> (Loads, Vec<(PieceId, Area)>) {
    let mut values = std::mem::take(&mut func.debug.values);
    let mut loads = Loads::default();
    let mut readers = Vec::new();
    for (id, piece) in func.debug.pieces.enumerate() {
        values.rewrite(piece.value, &mut |values, value| {
            let Value::Load(address) = values[value] else { return None };
            let spot = values.spot_of(func, address)?;
            if is_changed.get(spot.area.index()) != Some(&true) {
                return None;
            }
            loads.insert(value, spot);
            readers.push((id, spot.area));
            Some(value)
        });
    }
    func.debug.values = values;
    (loads, readers)
}

/// `value`, with what the areas hold in the place of each of its `loads`.
fn with_loaded_words(
    values: &mut Values,
    flow: &Flow<Area>,
    loads: &Loads,
    value: ValueId,
) -> Option<ValueId> {
    values.rewrite(value, &mut |values, load| {
        let &Spot { area, offset } = loads.get(&load)?;
        let Some(offset) = offset else {
            // Only an area's own memory is a content without an end.
            let mut is_intact = false;
            flow.visit(area, 0..Piece::END, |run| is_intact = run.bytes == (0..Piece::END));
            return Some(if is_intact { load } else { values.add(Value::Unknown) });
        };
        let word = offset..offset.saturating_add(Values::WORD);
        let mut found = None;
        flow.visit(area, word.clone(), |run| {
            found = (run.bytes == word).then_some(flow.contents[run.content]);
        });
        Some(match found {
            Some(content) => values.part(content.value, offset - content.origin),
            None => values.add(Value::Unknown),
        })
    })
}
