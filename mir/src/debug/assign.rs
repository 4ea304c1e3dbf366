//! Gives each instruction the state that follows from changes of variables or of slots.

use foldhash::HashMap;

use super::flow::Flow;
use super::{Change, FunctionInfo, Piece, Scope, State, Value, ValueId, Values, Variable};
use crate::cfg::Cfg;
use crate::{Function, Id, IdVec, Slot};

/// Gives values to variables that have none yet.
pub fn assign_variables(func: &mut Function, cfg: &Cfg, changes: &[Change<Variable>]) {
    if changes.is_empty() {
        return;
    }
    let scope_ends = scope_ends(func, cfg);
    let mut last_ranks = IdVec::default();
    last_ranks.extend(func.debug.variables.iter().map(|variable| scope_ends[variable.scope]));
    let mut is_assigned = IdVec::filled(last_ranks.len(), false);
    for change in changes {
        is_assigned[change.object] |= change.content.is_some();
    }
    let assigned = last_ranks.ids().filter(|&variable| is_assigned[variable]);
    let visible = Visible::new(&func.debug, assigned.map(|variable| (variable, variable)));
    let flow = Flow::new(func, cfg, changes, &last_ranks);
    restate(func, cfg, flow, &visible, |values, flow, variables, old, pieces| {
        pieces.extend(old);
        for &variable in variables {
            flow.visit(variable, 0..Piece::END, |bytes, content| {
                let value = values.part(content.value, bytes.start - content.origin);
                pieces.push(Piece { variable, start: bytes.start, end: bytes.end, value });
            });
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
    let reads = SlotReads::find(func, &is_changed);
    let scope_ends = scope_ends(func, cfg);
    let mut last_ranks = IdVec::filled(func.slots.len(), 0);
    let mut is_affected = IdVec::filled(func.debug.variables.len(), false);
    for piece in func.debug.homes.iter().chain(&func.debug.pieces) {
        let end = scope_ends[func.debug.variables[piece.variable].scope];
        for &slot in reads.slots_of(piece.value) {
            last_ranks[slot] = last_ranks[slot].max(end);
            is_affected[piece.variable] = true;
        }
    }
    if !is_affected.contains(&true) {
        return;
    }
    let homes: Vec<Piece> =
        func.debug.homes.extract_if(.., |it| is_affected[it.variable]).collect();
    let visible = Visible::new(&func.debug, homes.into_iter().map(|home| (home.variable, home)));
    let flow = Flow::new(func, cfg, changes, &last_ranks);
    restate(func, cfg, flow, &visible, |values, flow, homes, old, pieces| {
        for &piece in old.iter().chain(homes) {
            reads.substitute(values, flow, piece, pieces);
        }
    });
}

/// Which expressions read the slots that change.
struct SlotReads {
    /// Where each such [`Value::Load`] reads.
    loads: HashMap<ValueId, (Slot, u32)>,
    /// For each value of a piece, the slots that it reads; `None` for all other values.
    slots: IdVec<ValueId, Option<Box<[Slot]>>>,
}

impl SlotReads {
    fn find(func: &mut Function, is_changed: &IdVec<Slot, bool>) -> SlotReads {
        let mut values = std::mem::take(&mut func.debug.values);
        let mut reads =
            SlotReads { loads: HashMap::default(), slots: IdVec::filled(values.len(), None) };
        for piece in func.debug.homes.iter().chain(&func.debug.pieces) {
            if reads.slots[piece.value].is_some() {
                continue;
            }
            let mut slots = Vec::new();
            values.rewrite(piece.value, &mut |values, value| {
                let Value::Load(address) = values[value] else { return None };
                let place = values.slot_address(func, address).filter(|it| is_changed[it.0])?;
                reads.loads.insert(value, place);
                slots.push(place.0);
                Some(value)
            });
            reads.slots[piece.value] = Some(slots.into());
        }
        func.debug.values = values;
        reads
    }

    #[inline]
    fn slots_of(&self, value: ValueId) -> &[Slot] {
        self.slots[value].as_deref().unwrap_or_default()
    }

    /// Adds what is known of `piece` to `out`.
    #[inline]
    fn substitute(
        &self,
        values: &mut Values,
        flow: &Flow<Slot>,
        piece: Piece,
        out: &mut Vec<Piece>,
    ) {
        if self.slots_of(piece.value).is_empty() {
            out.push(piece);
        } else if let Some(&(slot, offset)) = self.loads.get(&piece.value) {
            let end = offset.saturating_add(piece.end - piece.start);
            flow.visit(slot, offset..end, |bytes, content| {
                let value = values.part(content.value, bytes.start - content.origin);
                let [start, end] = [bytes.start, bytes.end].map(|at| at - offset + piece.start);
                out.push(Piece { start, end, value, ..piece });
            });
        } else {
            // The slot holds an address, or another operand of a word.
            let value = values.rewrite(piece.value, &mut |values, load| {
                let &(slot, offset) = self.loads.get(&load)?;
                let word = offset..offset.saturating_add(Values::WORD);
                let mut found = None;
                flow.visit(slot, word.clone(), |bytes, content| {
                    found = (bytes == word)
                        .then(|| values.part(content.value, offset - content.origin));
                });
                Some(found.unwrap_or_else(|| values.add(Value::Unknown)))
            });
            out.extend(value.map(|value| Piece { value, ..piece }));
        }
    }
}

/// For each scope, the place in reverse postorder of the last block with code from it.
fn scope_ends(func: &Function, cfg: &Cfg) -> IdVec<Scope, u32> {
    let mut ends = IdVec::filled(func.debug.scopes.len(), 0);
    for (&block, rank) in cfg.reverse_postorder().iter().zip(0..) {
        for source in func.insts(block).filter_map(|inst| func.location_of(inst).source) {
            ends[source.scope] = rank;
        }
    }
    for (scope, info) in func.debug.scopes.enumerate().rev() {
        if let Some(parent) = info.parent() {
            ends[parent] = ends[parent].max(ends[scope]);
        }
    }
    ends
}

/// Items that belong to variables, and so are visible in some scopes.
struct Visible<T> {
    /// Each scope's own.
    items: IdVec<Scope, Vec<T>>,
    /// The innermost scope at or around each that has any.
    nearest: IdVec<Scope, Option<Scope>>,
    /// The same without itself.
    outer: IdVec<Scope, Option<Scope>>,
}

impl<T: Copy> Visible<T> {
    fn new(info: &FunctionInfo, all: impl Iterator<Item = (Variable, T)>) -> Self {
        let mut items = IdVec::filled(info.scopes.len(), Vec::new());
        for (variable, item) in all {
            items[info.variables[variable].scope].push(item);
        }
        let mut visible = Visible { items, nearest: IdVec::default(), outer: IdVec::default() };
        for (scope, info) in info.scopes.enumerate() {
            let outer = info.parent().and_then(|parent| visible.nearest[parent]);
            visible.outer.push(outer);
            visible.nearest.push(if visible.items[scope].is_empty() { outer } else { Some(scope) });
        }
        visible
    }

    /// Lists those of `scope` and of all around it, from the outermost on.
    fn list(&self, scope: Option<Scope>, out: &mut Vec<T>) {
        out.clear();
        for scope in std::iter::successors(scope, |&scope| self.outer[scope]) {
            out.extend(self.items[scope].iter().rev());
        }
        out.reverse();
    }
}

/// Gives each instruction the state that `build` makes of the visible items and of its old state.
fn restate<Object: Id + Ord, T: Copy>(
    func: &mut Function,
    cfg: &Cfg,
    mut flow: Flow<Object>,
    visible: &Visible<T>,
    mut build: impl FnMut(&mut Values, &Flow<Object>, &[T], &[Piece], &mut Vec<Piece>),
) {
    let mut values = std::mem::take(&mut func.debug.values);
    // Instructions may share a location. The first changes it, and the others may need their own.
    let mut old_states = IdVec::filled(func.locations.len(), None);
    let mut budget = 4 * FunctionInfo::MAX_PIECES;
    let mut items = Vec::new();
    let mut pieces = Vec::new();
    let mut listed = None;
    let mut state = State::EMPTY;
    for (rank, &block) in cfg.reverse_postorder().iter().enumerate() {
        flow.enter(rank);
        let mut built_for = None;
        let mut next = func.first_inst(block);
        while let Some(inst) = next {
            next = func.next_inst(inst);
            if let Some(id) = func[inst].location
                && let Some(source) = func.locations[id].source
            {
                let is_shared = old_states[id].is_some();
                let old = *old_states[id].get_or_insert(func.debug.state(id));
                let scope = visible.nearest[source.scope];
                if built_for.replace((scope, old)) != Some((scope, old)) {
                    pieces.clear();
                    if budget > 0 {
                        if std::mem::replace(&mut listed, scope) != scope {
                            visible.list(scope, &mut items);
                        }
                        build(&mut values, &flow, &items, func.debug.pieces(old), &mut pieces);
                        pieces.sort_unstable_by_key(|piece| (piece.variable, piece.start));
                        budget = budget.saturating_sub(items.len() + old.len() + pieces.len());
                    }
                    let likely = if func.debug.pieces(old) == pieces { old } else { state };
                    state = func.debug.add_state(&pieces, likely);
                }
                if !is_shared {
                    func.debug.set_state(id, state);
                } else if func.debug.state(id) != state {
                    let own = func.add_location(func.locations[id], state);
                    func.set_location(inst, Some(own));
                }
            }
            if flow.step() {
                built_for = None;
            }
        }
    }
    func.debug.values = values;
}
