//! Roots: the stack slots that hold a garbage collector's references.
//!
//! A *safepoint* is a call during which a collector may run: see [`crate::Call::is_safepoint`]. Its
//! meaning is that it may read and change every root. A reference that is needed after a safepoint
//! is therefore stored in a root before, and loaded again after. Optimizers need to know no more, and
//! the roots of an inlined function simply become the caller's.
//!
//! Which roots a collector is told of is decided last, from the loads and stores that are left. A root
//! is *live* where a path leads to a load of it, and to no store of the whole before that.
//!
//! ```text
//! G_STORE %a, slot.0
//! G_CALL @f()             slot.0 is live
//! %b = G_LOAD slot.0
//! G_CALL @g(%b)           nothing is live
//! ```
//!
//! So a root that is live at one safepoint has been live at all since it was stored, and is never
//! stale. One that is live at the entry is cleared there. A root is taken to be live everywhere if its
//! address is used for anything but loads and stores, or if the search for it exceeds the budget.

use std::ops::Range;

use crate::cfg::Cfg;
use crate::{Block, Function, IdVec, Inst, Opcode, Reg, Slot};

/// So many edges are followed for each instruction of the function.
const EDGES_PER_INSTRUCTION: usize = 64;

#[inline]
pub fn has_roots(func: &Function) -> bool {
    func.slots.iter().any(|slot| slot.is_root)
}

/// Where a function's roots are live.
#[derive(Default)]
pub struct Liveness {
    /// In reverse postorder.
    pub safepoints: Vec<Inst>,
    /// Each root with safepoints at which it is live. No range is empty, and those of one root are
    /// disjoint.
    pub ranges: Vec<(Slot, Range<usize>)>,
    pub live_at_entry: Vec<Slot>,
}

/// A load from a root, or a store of the whole.
#[derive(Clone, Copy)]
struct Access {
    slot: Slot,
    block: Block,
    /// How many safepoints come before it.
    position: usize,
    is_store: bool,
}

/// What the search for one root has seen of a block. A field that names another root is out of date.
#[derive(Clone, Default)]
struct BlockState {
    safepoints: Range<usize>,
    last_access: Option<Access>,
    live_at_end: Option<Slot>,
}

struct Search<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    blocks: IdVec<Block, BlockState>,
    /// For each root, how many uses of its addresses are not known to be accesses.
    open_uses: IdVec<Slot, u32>,
    budget: usize,
    found: Liveness,
}

impl Liveness {
    pub fn compute(func: &Function, cfg: &Cfg) -> Liveness {
        let mut search = Search {
            func,
            cfg,
            blocks: IdVec::filled(func.block_count(), BlockState::default()),
            open_uses: IdVec::filled(func.slots.len(), 0),
            budget: EDGES_PER_INSTRUCTION * func.inst_count(),
            found: Liveness::default(),
        };
        let mut accesses = search.find_accesses();
        accesses.sort_by_key(|access| access.slot);
        let mut rest = &accesses[..];
        for (slot, _) in func.slots.enumerate().filter(|(_, slot)| slot.is_root) {
            let count = rest.partition_point(|access| access.slot == slot);
            search.add_root(slot, &rest[..count]);
            rest = &rest[count..];
        }
        search.found
    }

    /// The roots that are live at some safepoint. One may come more than once.
    pub fn needed_roots(&self) -> impl Iterator<Item = Slot> {
        self.ranges.iter().map(|&(slot, _)| slot)
    }
}

impl Search<'_> {
    /// Also numbers the safepoints, and counts the open uses.
    fn find_accesses(&mut self) -> Vec<Access> {
        let func = self.func;
        let mut points_into: IdVec<Reg, Option<Slot>> = IdVec::filled(func.reg_count(), None);
        let mut accesses = Vec::new();
        for &block in self.cfg.reverse_postorder() {
            let first_safepoint = self.found.safepoints.len();
            for inst in func.insts(block) {
                let position = self.found.safepoints.len();
                let uses = func.uses(inst);
                match func[inst].opcode {
                    Opcode::Call | Opcode::Invoke if func.call(inst).is_safepoint() => {
                        self.found.safepoints.push(inst);
                    }
                    Opcode::FrameIndex if func.slots[func[inst].imm.slot()].is_root => {
                        let slot = func[inst].imm.slot();
                        let address = func.defs(inst)[0];
                        points_into[address] = Some(slot);
                        self.open_uses[slot] += func.use_count(address);
                    }
                    Opcode::PtrAdd | Opcode::Copy if let Some(slot) = points_into[uses[0]] => {
                        let address = func.defs(inst)[0];
                        points_into[address] = Some(slot);
                        self.open_uses[slot] += func.use_count(address);
                        self.open_uses[slot] -= 1;
                    }
                    Opcode::Store if let Some(slot) = points_into[uses[1]] => {
                        self.open_uses[slot] -= 1;
                        if func[inst].imm.mem().ty.bytes() >= func.slots[slot].size {
                            accesses.push(Access { slot, block, position, is_store: true });
                        }
                    }
                    opcode if opcode.is_load() => {
                        if let Some(slot) = points_into[uses[0]] {
                            self.open_uses[slot] -= 1;
                            accesses.push(Access { slot, block, position, is_store: false });
                        }
                    }
                    _ => {}
                }
            }
            self.blocks[block].safepoints = first_safepoint..self.found.safepoints.len();
        }
        accesses
    }

    fn add_root(&mut self, slot: Slot, accesses: &[Access]) {
        let first_range = self.found.ranges.len();
        // `longjmp` takes paths that are not seen here.
        let is_traceable = self.open_uses[slot] == 0 && !self.func.returns_twice;
        let traced = if is_traceable { self.trace(slot, accesses) } else { None };
        if traced.is_none() {
            self.found.ranges.truncate(first_range);
            self.add_range(slot, 0..self.found.safepoints.len());
        }
        let is_live_at_entry = traced.unwrap_or(true);
        if is_live_at_entry && self.found.ranges.len() > first_range {
            self.found.live_at_entry.push(slot);
        }
    }

    /// Goes back from each load to the accesses before it, and says whether that reaches the entry.
    /// `None` past the budget.
    fn trace(&mut self, slot: Slot, accesses: &[Access]) -> Option<bool> {
        // The blocks that need what the root holds when they are entered.
        let mut worklist = Vec::new();
        for &access in accesses {
            let earlier = self.last_access(slot, access.block);
            self.blocks[access.block].last_access = Some(access);
            if !access.is_store {
                let start = earlier.unwrap_or(self.blocks[access.block].safepoints.start);
                self.add_range(slot, start..access.position);
                if earlier.is_none() {
                    worklist.push(access.block);
                }
            }
        }
        let mut reaches_entry = false;
        while let Some(block) = worklist.pop() {
            reaches_entry |= block == self.func.entry();
            for &source in self.cfg.predecessors(block) {
                self.budget = self.budget.checked_sub(1)?;
                if self.blocks[source].live_at_end.replace(slot) == Some(slot) {
                    continue;
                }
                let Range { start, end } = self.blocks[source].safepoints;
                let last_access = self.last_access(slot, source);
                self.add_range(slot, last_access.unwrap_or(start)..end);
                if last_access.is_none() {
                    worklist.push(source);
                }
            }
        }
        Some(reaches_entry)
    }

    /// The position of the last access to `slot` that has been seen in `block`.
    fn last_access(&self, slot: Slot, block: Block) -> Option<usize> {
        let access = self.blocks[block].last_access?;
        (access.slot == slot).then_some(access.position)
    }

    fn add_range(&mut self, slot: Slot, safepoints: Range<usize>) {
        if !safepoints.is_empty() {
            self.found.ranges.push((slot, safepoints));
        }
    }
}
