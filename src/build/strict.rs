//! Finds the variables that may be read before they are set, for a strict module.
//!
//! Taking a variable's address counts as setting it, since anything may be stored there.

use legato_mir::cfg::{Cfg, Dominators};
use legato_mir::debug::Location;
use legato_mir::{Block, IdVec, Slot};

use super::{FunctionBuilder, Outcome};

#[derive(Clone, Copy)]
struct Use {
    slot: Slot,
    block: Block,
    is_read: bool,
    location: Option<Location>,
}

/// What a function does with its variables. Those in one block are in their order there.
#[derive(Default)]
pub(super) struct VariableUses {
    names: Vec<(Slot, String)>,
    uses: Vec<Use>,
}

/// Marks blocks with the slot of the variable that is being checked, so no mark is ever cleared.
struct Search<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    sets: IdVec<Block, Option<Slot>>,
    /// The blocks at whose start the variable is known to be set, unless the search fails.
    visited: IdVec<Block, Option<Slot>>,
}

impl Search<'_> {
    /// The first of `uses`, which are those of one variable, that may find it unset.
    fn unset_read(&mut self, uses: &[Use]) -> Option<Use> {
        let slot = Some(uses[0].slot);
        let mut exposed = Vec::new();
        for &it in uses {
            if !it.is_read {
                self.sets[it.block] = slot;
            } else if self.sets[it.block] != slot && self.cfg.is_reachable(it.block) {
                exposed.push(it);
            }
        }
        // Most variables are set where they are declared, and need no search.
        let first_set = uses.iter().find(|it| !it.is_read).map(|it| it.block);
        if let Some(first) = first_set.filter(|&first| self.cfg.is_reachable(first)) {
            exposed.retain(|it| it.block == first || !self.dominators.dominates(first, it.block));
        }
        exposed.into_iter().find(|read| self.reaches_entry(read.block, slot))
    }

    /// Whether a path from the entry to the start of `block` sets the variable nowhere.
    fn reaches_entry(&mut self, block: Block, slot: Option<Slot>) -> bool {
        let mut pending = vec![block];
        while let Some(block) = pending.pop() {
            if block == Block::FIRST {
                return true;
            }
            if std::mem::replace(&mut self.visited[block], slot) != slot {
                let predecessors = self.cfg.predecessors(block).iter();
                pending.extend(predecessors.filter(|&&source| self.sets[source] != slot));
            }
        }
        false
    }
}

impl FunctionBuilder<'_> {
    pub(super) fn note_variable(&mut self, slot: Slot, name: &str) {
        if self.is_strict {
            self.variable_uses.names.push((slot, name.into()));
        }
    }

    /// Notes a use of a variable in the current block.
    pub(super) fn note_use(&mut self, slot: Slot, is_read: bool) {
        if self.is_strict {
            let location = self.module.location;
            self.variable_uses.uses.push(Use { slot, block: self.current, is_read, location });
        }
    }

    pub(super) fn check_variables(&mut self) -> Outcome<()> {
        let VariableUses { names, uses } = &mut self.variable_uses;
        if uses.is_empty() {
            return Ok(());
        }
        let (cfg, dominators) = self.module.buffers.analyses.dominators(&self.func);
        let unmarked = IdVec::filled(self.func.block_count(), None);
        let mut search = Search { cfg, dominators, sets: unmarked.clone(), visited: unmarked };
        uses.sort_by_key(|it| it.slot);
        let mut variables = uses.chunk_by(|first, second| first.slot == second.slot);
        let Some(read) = variables.find_map(|uses| search.unset_read(uses)) else { return Ok(()) };

        let index = names.partition_point(|&(slot, _)| slot < read.slot);
        let variable = match names[index].1.as_str() {
            "" => format!("variable {}", index + 1),
            name => format!("the variable {name:?}"),
        };
        self.module.location = read.location;
        Err(format!("{variable} may be read in {} before it is set", self.block_name(read.block)))
    }
}
