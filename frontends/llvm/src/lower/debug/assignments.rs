//! Gathers what the debug records of one function say, and makes states of that at its end.
//!
//! A `#dbg_declare` of a slot gives a variable a *home*, which holds throughout unless other records say
//! more. So does the `#dbg_assign` that belongs to an `alloca`. Any other `#dbg_assign` names a store. If
//! LLVM has removed that, the home is out of date from there on. If it has moved it, the home is wrong
//! between the two.

use std::ops::Range;

use foldhash::HashMap;
use legato_mir::cfg::Cfg;
use legato_mir::debug::{Anchor, Change, Content, Piece, ValueId, Variable, assign_variables};
use legato_mir::{Block, Function, IdVec};

use crate::lower::metadata::NodeId;

/// A record is matched with at most so many instructions.
const MAX_STORES: usize = 8;

/// An instruction that has a `!DIAssignID`.
#[derive(Clone, Copy)]
pub struct Store {
    pub block: Block,
    pub after: Anchor,
    pub is_alloca: bool,
}

/// A `#dbg_assign` whose variable is in memory.
struct Assignment {
    /// Its index among the changes.
    change: usize,
    block: Block,
    id: NodeId,
    /// Whether its store has come before it in its block, and no other copy of that.
    is_stored: bool,
    /// How many stores with its `id` come before it in the input.
    earlier_stores: usize,
}

#[derive(Default)]
pub struct Assignments {
    changes: Vec<Change<Variable>>,
    homes: Vec<Piece>,
    stores: HashMap<NodeId, Vec<Store>>,
    assignments: Vec<Assignment>,
    /// The copies of an unrolled store share an ID. This has how many of them earlier records have
    /// seen, by variable and first byte.
    matched: HashMap<(NodeId, Variable, u32), usize>,
}

impl Assignments {
    pub fn add_home(&mut self, variable: Variable, bytes: Range<u32>, value: ValueId) {
        self.homes.push(Piece { variable, start: bytes.start, end: bytes.end, value });
    }

    /// `value` comes with the number of its bytes.
    pub fn add_value(
        &mut self,
        at: Anchor,
        variable: Variable,
        bytes: Range<u32>,
        value: Option<(ValueId, u32)>,
    ) {
        let origin = bytes.start;
        let content =
            value.map(|(value, size)| Content { value, origin, end: origin.saturating_add(size) });
        self.changes.push(Change { at, object: variable, bytes, content });
    }

    pub fn add_store(&mut self, id: NodeId, store: Store) {
        self.stores.entry(id).or_default().push(store);
    }

    pub fn is_alloca(&self, id: NodeId) -> bool {
        self.stores.get(&id).is_some_and(|stores| stores[0].is_alloca)
    }

    /// Notes a `#dbg_assign` at the end of `block`, whose store writes the home of `variable`.
    pub fn add_assignment(
        &mut self,
        func: &Function,
        block: Block,
        variable: Variable,
        bytes: Range<u32>,
        id: NodeId,
    ) {
        let at = Anchor::end(func, block);
        let stores = self.stores.get(&id).map_or(&[][..], Vec::as_slice);
        let earlier_stores = stores.len();
        let matched = self.matched.insert((id, variable, bytes.start), earlier_stores);
        let unmatched = &stores[matched.unwrap_or(0)..];
        for hoisted in unmatched.iter().take(MAX_STORES).filter(|store| store.after != at) {
            self.changes.push(Change::unknown(hoisted.after, variable, bytes.clone()));
        }
        let is_stored = matches!(unmatched, [store] if store.block == block);
        let change = self.changes.len();
        self.assignments.push(Assignment { change, block, id, is_stored, earlier_stores });
        self.changes.push(Change::unknown(at, variable, bytes));
    }

    pub fn finish(mut self, func: &mut Function) {
        self.homes.sort_by_key(|home| (home.variable, home.start));
        self.homes.dedup_by(|later, earlier| {
            later.variable == earlier.variable && later.start < earlier.end
        });
        let leaves_home = self.variables_that_leave_home(func);
        if !leaves_home.contains(&true) {
            func.debug.homes = self.homes;
            return;
        }
        let mut cfg = Cfg::default();
        cfg.compute(func);
        let after_later_stores = self.match_stores(&cfg);
        let at = Anchor::start(func.entry());
        let initial = self.homes.extract_if(.., |home| leaves_home[home.variable]).map(|home| {
            let content = Some(content_of(home));
            Change { at, object: home.variable, bytes: home.start..home.end, content }
        });
        let mut changes = self.changes;
        changes.retain(|change| leaves_home[change.object]);
        changes.splice(..0, initial.chain(after_later_stores));
        func.debug.homes = self.homes;
        assign_variables(func, &cfg, &changes);
    }

    /// For each variable, whether it has any change but a store to its home.
    fn variables_that_leave_home(&self, func: &Function) -> IdVec<Variable, bool> {
        let mut leaves_home = IdVec::filled(func.debug.variables.len(), false);
        let mut stored = self.assignments.iter().filter(|it| it.is_stored).peekable();
        for (index, change) in self.changes.iter().enumerate() {
            leaves_home[change.object] |= stored.next_if(|it| it.change == index).is_none();
        }
        leaves_home
    }

    /// Makes each assignment that is stored show its home. For any other, it gives a change at each store
    /// with its ID that comes later in the input. One that has only sunk shows the home again.
    fn match_stores(&mut self, cfg: &Cfg) -> Vec<Change<Variable>> {
        let only_ids = self.only_unstored_ids();
        let mut after_stores = Vec::new();
        for &Assignment { change, block, id, is_stored, earlier_stores } in &self.assignments {
            let change = &mut self.changes[change];
            let home = home_of(&self.homes, change).map(content_of);
            if is_stored {
                change.content = home;
                continue;
            }
            // Where it is not alone, its store may have sunk past another assignment.
            let is_alone = only_ids[&(change.object, change.bytes.start)].is_some();
            let stores = self.stores.get(&id).map_or(&[][..], |stores| &stores[earlier_stores..]);
            for store in stores.iter().take(MAX_STORES) {
                let content = home.filter(|_| is_alone && is_no_earlier(cfg, store.block, block));
                after_stores.push(Change { at: store.after, content, ..change.clone() });
            }
        }
        after_stores
    }

    /// By variable and first byte, the ID of the assignments that are not stored. `None` if they have several.
    fn only_unstored_ids(&self) -> HashMap<(Variable, u32), Option<NodeId>> {
        let mut ids = HashMap::default();
        for assignment in self.assignments.iter().filter(|it| !it.is_stored) {
            let change = &self.changes[assignment.change];
            let only =
                ids.entry((change.object, change.bytes.start)).or_insert(Some(assignment.id));
            only.take_if(|&mut id| id != assignment.id);
        }
        ids
    }
}

/// Whether `block` does not come before `other` in reverse postorder.
fn is_no_earlier(cfg: &Cfg, block: Block, other: Block) -> bool {
    cfg.is_reachable(block)
        && cfg.is_reachable(other)
        && cfg.postorder_number(block) <= cfg.postorder_number(other)
}

/// The home that has all bytes of `change`.
fn home_of(homes: &[Piece], change: &Change<Variable>) -> Option<Piece> {
    let after =
        homes.partition_point(|it| (it.variable, it.start) <= (change.object, change.bytes.start));
    let home = *homes[..after].last()?;
    (home.variable == change.object && change.bytes.end <= home.end).then_some(home)
}

fn content_of(home: Piece) -> Content {
    Content { value: home.value, origin: home.start, end: home.end }
}
