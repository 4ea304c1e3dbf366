//! Searches backward for what a location holds.

use std::ops::Range;

use legato_mir::cfg::Cfg;
use legato_mir::{Block, Function, IdVec, Inst, Opcode, Type};

use crate::accesses::Accesses;
use crate::alias::{Aliases, Location, Object};
use crate::bytes;

/// A `ty` that is wanted from memory.
#[derive(Clone)]
pub(super) struct Query {
    pub location: Location,
    pub ty: Type,
    /// Whether another thread may be meant to change it, so that no loop may be crossed.
    pub may_be_polled: bool,
}

/// A load, a store, a fill or a copy, and how many bytes into it the wanted ones lie.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Source {
    pub inst: Inst,
    pub offset: u64,
}

pub(super) enum Outcome {
    Found(Source),
    /// Something may have changed it, or the budget is spent.
    Unknown,
    /// Nothing touches it.
    Untouched,
}

pub(super) struct Search<'a> {
    pub aliases: &'a Aliases<'a>,
    pub cfg: &'a Cfg,
    pub accesses: Accesses,
    /// How many more accesses and blocks may be looked at.
    pub budget: usize,
    /// The number of the last search that came to each block.
    visits: IdVec<Block, u32>,
    number: u32,
    worklist: Vec<Block>,
}

impl<'a> Search<'a> {
    pub fn new(func: &Function, aliases: &'a Aliases, cfg: &'a Cfg, accesses: Accesses) -> Self {
        let visits = IdVec::filled(func.block_count(), 0);
        Search { aliases, cfg, accesses, budget: 0, visits, number: 0, worklist: Vec::new() }
    }

    /// Looks at these accesses, from the last to the first.
    pub fn scan(&mut self, func: &Function, query: &Query, indices: Range<usize>) -> Outcome {
        for access in self.accesses.all[indices].iter().rev() {
            if self.budget == 0 {
                return Outcome::Unknown;
            }
            self.budget -= 1;
            let inst = access.inst;
            let Some(location) = &access.location else {
                if self.aliases.may_write(func, inst, &query.location) {
                    return Outcome::Unknown;
                }
                continue;
            };
            if let Some(offset) = location.offset_of(&query.location)
                && can_supply(func, inst, location, query.ty)
            {
                return Outcome::Found(Source { inst, offset });
            }
            if !func[inst].opcode.is_load() && self.aliases.may_alias(location, &query.location) {
                return Outcome::Unknown;
            }
        }
        Outcome::Untouched
    }

    /// The sources in which all paths back from the end of `start` end, each with its block.
    pub fn sources_at_end(
        &mut self,
        func: &Function,
        query: &Query,
        start: Block,
    ) -> Option<Vec<(Block, Source)>> {
        let mut sources = Vec::new();
        self.number += 1;
        self.visits[start] = self.number;
        self.worklist.clear();
        self.worklist.push(start);
        while let Some(block) = self.worklist.pop() {
            match self.scan(func, query, self.accesses.of(block)) {
                Outcome::Found(source) => sources.push((block, source)),
                Outcome::Unknown => return None,
                Outcome::Untouched => {
                    if !self.may_leave(func, query, block) || defines_address(func, query, block) {
                        return None;
                    }
                    for &source in self.cfg.predecessors(block) {
                        if std::mem::replace(&mut self.visits[source], self.number) != self.number {
                            self.worklist.push(source);
                        }
                    }
                }
            }
        }
        Some(sources)
    }

    /// Whether the search may go on from the start of `block` to its predecessors.
    pub fn may_leave(&mut self, func: &Function, query: &Query, block: Block) -> bool {
        let sources = self.cfg.predecessors(block);
        let Some(rest) = self.budget.checked_sub(sources.len()) else { return false };
        self.budget = rest;
        let is_loop = || sources.iter().any(|&source| self.cfg.is_retreating(source, block));
        block != func.entry() && !(query.may_be_polled && is_loop())
    }
}

/// If so, the address means something else before `block`, or nothing.
pub(super) fn defines_address(func: &Function, query: &Query, block: Block) -> bool {
    let is_defined_here = |reg| func.def(reg).is_some_and(|def| func.block_of(def) == Some(block));
    query.location.address.registers().any(is_defined_here)
}

/// Whether a `ty` can be had from `inst`, which accesses a `location` that holds it.
fn can_supply(func: &Function, inst: Inst, location: &Location, ty: Type) -> bool {
    match func[inst].opcode {
        Opcode::Memset => bytes::has_whole_bytes(ty) && func.constant(func.uses(inst)[1]).is_some(),
        // Reading the original instead pays only if the copy may then go.
        Opcode::Memcpy | Opcode::Memmove => matches!(location.object, Some(Object::Slot(_))),
        _ => {
            let held = func[inst].imm.mem().ty;
            let are_bytes = bytes::has_whole_bytes(held) && bytes::has_whole_bytes(ty);
            bytes::moves_bits(func, inst) && (held == ty || are_bytes)
        }
    }
}
