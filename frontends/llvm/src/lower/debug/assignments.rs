//! Gathers what the debug records of one function say, and makes states of that at its end.
//!
//! A `#dbg_declare` of a slot gives a variable a *home*, which holds throughout unless other records say
//! more. So does the `#dbg_assign` that belongs to an `alloca`. Any other `#dbg_assign` names a store. If
//! LLVM has removed that, the home is out of date from there on.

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
    id: NodeId,
    /// Whether its store has come just before.
    is_stored: bool,
}

#[derive(Default)]
pub struct Assignments {
    changes: Vec<Change<Variable>>,
    homes: Vec<Piece>,
    stores: HashMap<NodeId, Vec<Store>>,
    assignments: Vec<Assignment>,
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
        let latest = self.stores.get(&id).and_then(|stores| stores.last());
        let is_stored = latest.is_some_and(|store| store.block == block);
        self.assignments.push(Assignment { change: self.changes.len(), id, is_stored });
        self.changes.push(Change::unknown(Anchor::end(func, block), variable, bytes));
    }

    pub fn finish(mut self, func: &mut Function) {
        self.homes.sort_by_key(|home| (home.variable, home.start));
        self.homes.dedup_by(|later, earlier| {
            later.variable == earlier.variable && later.start < earlier.end
        });
        // How many changes of each variable are no plain stores to its home.
        let mut irregular = IdVec::filled(func.debug.variables.len(), 0);
        for change in &self.changes {
            irregular[change.object] += 1;
        }
        let mut changes = Vec::new();
        for &Assignment { change, id, is_stored } in &self.assignments {
            let change = &mut self.changes[change];
            let content = home_of(&self.homes, change).map(content_of);
            if is_stored {
                change.content = content;
                irregular[change.object] -= 1;
            } else {
                // The store has sunk, if there still is one.
                for store in self.stores.get(&id).into_iter().flatten().take(MAX_STORES) {
                    changes.push(Change { at: store.after, content, ..change.clone() });
                }
            }
        }
        let at = Anchor::start(func.entry());
        let initial =
            self.homes.extract_if(.., |home| irregular[home.variable] > 0).map(|home| Change {
                at,
                object: home.variable,
                bytes: home.start..home.end,
                content: Some(content_of(home)),
            });
        changes.splice(..0, initial);
        changes.extend(self.changes.into_iter().filter(|change| irregular[change.object] > 0));
        func.debug.homes = self.homes;
        if !changes.is_empty() {
            let mut cfg = Cfg::default();
            cfg.compute(func);
            assign_variables(func, &cfg, &changes);
        }
    }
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
