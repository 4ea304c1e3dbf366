//! Keeps a place in memory in a register while a loop runs.
//!
//! The place is loaded once before the loop, and the loop's loads take the latest value. Its stores
//! sink to the exits if nothing else reads the place, and every way out has passed one of them.
//! Otherwise they stay.

use std::collections::BTreeMap;

use foldhash::HashSet;
use legato_mir::{Block, Builder, Function, Inst, Mem, Opcode, Reg};

use super::canonical::{has_movable_edges, join_edges};
use super::memory::LoopMemory;
use super::nest::{Loop, terminator};
use crate::Steps;
use crate::alias::Location;
use crate::edges::has_small_phis;
use crate::ssa::Variable;

/// A loop of up to this size has few temporaries.
const SMALL_SIZE: usize = 64;
/// How many values can live through a larger loop, and leave registers for its temporaries.
const MAX_LIVE_THROUGH: usize = 10;

/// How many cells are worth promoting. One that is spilled costs more than it did in its own place.
pub(super) fn spare_registers(func: &Function, lp: &Loop) -> usize {
    if lp.size(func) <= SMALL_SIZE {
        return usize::MAX;
    }
    let carried = func.phis(lp.header).map(|phi| func.defs(phi)[0]);
    let users = lp.insts(func).filter(|&inst| func[inst].opcode != Opcode::Phi);
    let used = users.flat_map(|inst| func.uses(inst)).copied();
    let from_outside = used.filter(|&reg| !lp.defines(func, reg) && !func.is_rematerializable(reg));
    // Integer registers are the ones that run out.
    let live: HashSet<Reg> =
        carried.chain(from_outside).filter(|&it| !func.ty(it).is_float()).collect();
    MAX_LIVE_THROUGH.saturating_sub(live.len())
}

/// A place with an invariant address, which the loop changes only by storing all of it.
pub(super) struct Cell {
    address: Reg,
    mem: Mem,
    location: Location,
    accesses: Vec<Inst>,
    /// Whether other instructions may read it.
    is_shared: bool,
}

impl Cell {
    /// The cell that `access`, a load or a store, touches.
    pub fn find(func: &Function, lp: &Loop, memory: &LoopMemory, access: Inst) -> Option<Cell> {
        let aliases = memory.aliases;
        let [_, address] = func.regs(access);
        let mut mem = func[access].imm.mem();
        let mut location = aliases.accessed(func, access);
        let is_access = |&inst: &Inst| {
            matches!(func[inst].opcode, Opcode::Load | Opcode::Store)
                && func[inst].imm.mem().is_plain()
                && func.types(inst) == [mem.ty; 2]
                && aliases.accessed(func, inst).address == location.address
        };
        let is_other_writer = |inst| !is_access(&inst);
        // Storing what was loaded would clear the spare bits of the last byte.
        let has_spare_bits = !mem.ty.bits().is_multiple_of(u8::BITS);
        if has_spare_bits
            || !is_access(&access)
            || memory.writers(func, &location)?.any(is_other_writer)
        {
            return None;
        }
        let (accesses, others): (Vec<Inst>, Vec<Inst>) = lp.insts(func).partition(is_access);
        if accesses.iter().any(|&inst| func[inst].imm.mem().tag != mem.tag) {
            mem.tag = None;
            location.tag = None;
            if memory.writers(func, &location)?.any(|inst| !accesses.contains(&inst)) {
                return None;
            }
        }
        if accesses.iter().any(|&inst| memory.is_poll(inst)) {
            return None;
        }
        mem.align = accesses.iter().map(|&inst| func[inst].imm.mem().align).min()?;
        let is_shared = others.iter().any(|&inst| aliases.may_read(func, inst, &location));
        let has_loads = accesses.iter().any(|&inst| func[inst].opcode == Opcode::Load);
        (has_loads || !is_shared).then_some(Cell { address, mem, location, accesses, is_shared })
    }

    pub fn has(&self, access: Inst) -> bool {
        self.accesses.contains(&access)
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    /// Says whether the stores have sunk.
    ///
    /// `entry` is the jump that enters the loop. The exits of the `decided` blocks are never taken.
    pub fn promote(
        &self,
        func: &mut Function,
        lp: &Loop,
        memory: &LoopMemory,
        entry: Inst,
        decided: &[Block],
        steps: &mut Steps,
    ) -> bool {
        let leaves = |block: &&Block| lp.may_leave_from(func, **block) && !decided.contains(block);
        let exiting: Vec<Block> = lp.blocks.iter().filter(leaves).copied().collect();
        let sinks = self.may_sink(func, lp, memory, &exiting);
        let variable = Variable::new(func, self.mem.ty);
        let builder = &mut Builder::before(func, entry);
        let initial = builder.load(self.address, self.mem);
        variable.set(builder, initial);
        for &access in &self.accesses {
            let [value, _] = func.regs(access);
            let is_load = func[access].opcode == Opcode::Load;
            let builder = &mut Builder::before(func, access);
            if is_load {
                let held = variable.get(builder);
                builder.copy(value, held);
            } else {
                variable.set(builder, value);
            }
            if is_load || sinks {
                steps.note(func, access, "keep in a register while the loop runs");
                func.erase(access);
            }
        }
        if sinks {
            self.store_on_exits(func, lp, &exiting, variable);
        }
        sinks
    }

    fn may_sink(&self, func: &Function, lp: &Loop, memory: &LoopMemory, exiting: &[Block]) -> bool {
        /// More exits would take too many stores.
        const MAX_EXITS: usize = 8;
        let stores = self.accesses.iter().filter(|&&inst| func[inst].opcode == Opcode::Store);
        let follows_store = |&block: &Block| {
            let mut homes = stores.clone().filter_map(|&store| func.block_of(store));
            homes.any(|home| lp.profile.dominators.dominates(home, block))
        };
        !self.is_shared
            && (1..=MAX_EXITS).contains(&exiting.len())
            && exiting.iter().all(|&block| has_movable_edges(func, block))
            && exiting.iter().all(follows_store)
            && exiting
                .iter()
                .flat_map(|&it| func.successors(it))
                .all(|&it| has_small_phis(func, it))
            && (!memory.may_be_watched || memory.aliases.is_private(&self.location))
    }

    fn store_on_exits(&self, func: &mut Function, lp: &Loop, exiting: &[Block], value: Variable) {
        let mut sources = BTreeMap::<Block, Vec<Block>>::new();
        for &block in exiting {
            for &target in func.successors(block).iter().filter(|&&it| !lp.contains(it)) {
                sources.entry(target).or_default().push(block);
            }
        }
        for (target, mut sources) in sources {
            sources.dedup();
            let edge = join_edges(func, sources, target);
            let builder = &mut Builder::before(func, terminator(func, edge));
            let last = value.get(builder);
            builder.store(last, self.address, self.mem);
        }
    }
}
