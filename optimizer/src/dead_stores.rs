//! Dead store elimination: removes a store, a copy or a fill whose bytes nothing reads.
//!
//! That is so if it goes to a slot that is never read. It is also so if every path from it comes to
//! another write of those bytes, or to the end of their lifetime, before anything may read them.

use std::ops::Range;

use legato_mir::cfg::Cfg;
use legato_mir::debug::Anchor;
use legato_mir::{Block, Function, IdVec, Inst, Opcode, Slot, Type};

use crate::Context;
use crate::accesses::{Accesses, Census};
use crate::alias::{Aliases, Location, Object};
use crate::loops::is_large;
use crate::stale_memory::StaleMemory;

/// How many accesses and edges the search from one store may look at.
const BUDGET: usize = 96;

pub fn remove_dead_stores(func: &mut Function, cx: &mut Context) {
    // Nearly all dead stores go to slots, so a large function without any is spared the search.
    let has_slots = func.slots.iter().any(|slot| slot.size > 0);
    if func.returns_twice || !has_slots && is_large(func) {
        return;
    }
    let aliases = &Aliases::compute(func, cx.globals, cx.analyses);
    let cfg = cx.analyses.cfg(func);
    let accesses = &Accesses::find(func, aliases, cfg.reverse_postorder());
    let mut census = Census::new(accesses);
    for location in accesses.all.iter().filter_map(|access| access.location.as_ref()) {
        census.add(location);
    }
    let is_read = slots_that_are_read(func, aliases, accesses);
    let visits = IdVec::filled(func.block_count(), None);
    let mut search = Search { aliases, cfg, accesses, visits, worklist: Vec::new() };
    let mut stale = StaleMemory::default();
    // Later ones go first, since a dead copy is the only reader of what it copies.
    for &block in cfg.reverse_postorder().iter().rev() {
        for index in accesses.of(block).rev() {
            let inst = accesses.all[index].inst;
            let Some(location) = &accesses.all[index].location else { continue };
            let is_unread = matches!(location.object, Some(Object::Slot(slot)) if !is_read[slot])
                && aliases.is_private(location);
            let may_die =
                location.object.is_some_and(Object::is_on_stack) || census.count(location) > 1;
            if is_unread
                || does_nothing(func, inst)
                || may_die && search.is_dead(func, block, index)
            {
                cx.steps.note(func, inst, "dead store");
                if func.debug.has_values() && !does_nothing(func, inst) {
                    stale.hide_location(func, Anchor::after(func, inst), location);
                }
                func.erase(inst);
            }
        }
    }
    stale.apply_with_writes(func, cx.analyses);
}

fn does_nothing(func: &Function, write: Inst) -> bool {
    match (func[write].opcode, func.uses(write)) {
        (Opcode::Store, &[value, _]) => func.is_dont_care(value),
        (_, &[to, from, length]) => to == from || func.constant(length) == Some(0),
        _ => false,
    }
}

fn slots_that_are_read(
    func: &Function,
    aliases: &Aliases,
    accesses: &Accesses,
) -> IdVec<Slot, bool> {
    let mut is_read = IdVec::filled(func.slots.len(), false);
    for access in &accesses.all {
        let uses = func.uses(access.inst);
        let read = match func[access.inst].opcode {
            Opcode::Store | Opcode::Memset => &[],
            Opcode::Memcpy | Opcode::Memmove => &uses[1..],
            _ => uses,
        };
        for &pointer in read.iter().filter(|&&reg| func.ty(reg) == Type::P0) {
            if let Some(Object::Slot(slot)) = aliases.object(func, pointer) {
                is_read[slot] = true;
            }
        }
    }
    is_read
}

struct Search<'a> {
    aliases: &'a Aliases<'a>,
    cfg: &'a Cfg,
    accesses: &'a Accesses,
    /// The last store whose search came to each block.
    visits: IdVec<Block, Option<Inst>>,
    /// Blocks, each with those of its accesses that are still to be looked at.
    worklist: Vec<(Block, Range<usize>)>,
}

impl Search<'_> {
    fn is_dead(&mut self, func: &Function, block: Block, index: usize) -> bool {
        let store = &self.accesses.all[index];
        let location = store.location.as_ref().expect("it is a write");
        // Otherwise the address may change in a loop, or another thread may be meant to see the store.
        let may_cross_loops =
            self.aliases.is_private(location) && self.aliases.is_dereferenceable(func, location);
        let mut budget = BUDGET;
        self.worklist.clear();
        self.worklist.push((block, index + 1..self.accesses.of(block).end));
        'paths: while let Some((block, indices)) = self.worklist.pop() {
            for other in indices {
                let access = &self.accesses.all[other];
                if budget == 0 {
                    return false;
                }
                budget -= 1;
                if func.block_of(access.inst).is_none() {
                    continue;
                }
                if self.aliases.may_read(func, access.inst, location) {
                    return false;
                }
                let overwrites = access.location.as_ref().and_then(|it| it.offset_of(location));
                if overwrites.is_some() || ends_lifetime(func, access.inst, location) {
                    continue 'paths;
                }
            }
            for &target in self.cfg.successors(block) {
                if budget == 0 || self.cfg.is_retreating(block, target) && !may_cross_loops {
                    return false;
                }
                budget -= 1;
                if self.visits[target].replace(store.inst) != Some(store.inst) {
                    self.worklist.push((target, self.accesses.of(target)));
                }
            }
        }
        true
    }
}

fn ends_lifetime(func: &Function, inst: Inst, location: &Location) -> bool {
    func[inst].opcode == Opcode::LifetimeEnd
        && location.object == Some(Object::Slot(func[inst].imm.slot()))
}
