//! A slot whose address does not escape is live only on the paths from one access to the next.
//!
//! A *kill* makes the old contents matter no more: it is a `G_LIFETIME_START`, or a write of the
//! whole slot. The search goes back from every other access, and stops at any access or kill, and at
//! blocks that none of them leads to.
//!
//! ```text
//! loop: memset a, all       a is live from here
//!       load a[i]           to here
//!       store b[i]          b has no kill, so it is live in the whole loop
//!       br loop
//! ```

use legato_mir::debug::Anchor;
use legato_mir::{Block, Function, IdVec, Inst, Opcode, Passing, Reg, Slot};

use super::{Claim, Interval, Search};

#[derive(Clone, Copy)]
struct Access {
    slot: Slot,
    inst: Inst,
    number: u32,
    block: Block,
    is_kill: bool,
    /// A marker kills, but needs no memory.
    is_marker: bool,
}

/// The intervals of the slots whose addresses do not escape, in order of the slots.
pub(super) fn intervals(search: &mut Search) -> Vec<(Interval, Slot)> {
    let accesses = find_accesses(search);
    let earliest = earliest_reachable(search);
    let mut intervals = Vec::new();
    for accesses in accesses.chunk_by(|first, second| first.slot == second.slot) {
        if let Some(interval) = interval(search, accesses, &earliest) {
            intervals.push((interval, accesses[0].slot));
        }
    }
    let func = search.func;
    if func.debug.has_values() {
        for access in accesses.iter().filter(|access| !access.is_marker) {
            let taken = Anchor::before(func, access.inst);
            let filled = if access.is_kill { Anchor::after(func, access.inst) } else { taken };
            search.claims.push(Claim { slot: access.slot, number: access.number, taken, filled });
        }
    }
    intervals
}

/// Where the slot of these accesses may be live. `None` past the budget.
fn interval(
    search: &mut Search,
    accesses: &[Access],
    earliest: &IdVec<Block, u32>,
) -> Option<Interval> {
    let first = accesses.iter().find(|access| !access.is_marker).unwrap_or(&accesses[0]);
    let last = accesses.iter().rfind(|access| !access.is_marker).unwrap_or(first);
    let slot = first.slot;
    let earliest = earliest[first.block];
    let mut interval = Interval { first: first.number, last: last.number };
    // The blocks that need what the slot holds when they are entered.
    let mut worklist: Vec<Block> = accesses
        .chunk_by(|first, second| first.block == second.block)
        .filter(|in_block| !in_block[0].is_kill)
        .map(|in_block| in_block[0].block)
        .collect();
    while let Some(block) = worklist.pop() {
        for &source in search.cfg.predecessors(block) {
            search.budget = search.budget.checked_sub(1)?;
            let extent = search.extents[source];
            if extent.first < earliest {
                continue;
            }
            interval.first = interval.first.min(search.extents[block].first);
            interval.last = interval.last.max(extent.last);
            let next = accesses.partition_point(|access| access.number < extent.first);
            let has_access = accesses.get(next).is_some_and(|access| access.block == source);
            if !has_access && search.visited_for[source].replace(slot) != Some(slot) {
                worklist.push(source);
            }
        }
    }
    Some(interval)
}

/// For each block, a number below which no path from it, or from a later block, leads.
fn earliest_reachable(search: &Search) -> IdVec<Block, u32> {
    let Search { func, cfg, extents, .. } = search;
    let order = cfg.reverse_postorder();
    // The earliest block that one edge leads to, from each block or a later one.
    let mut targets = IdVec::filled(func.block_count(), order[0]);
    let mut target = order[order.len() - 1];
    for &block in order.iter().rev() {
        for &candidate in func.successors(block).iter().chain([&block]) {
            if extents[candidate] < extents[target] {
                target = candidate;
            }
        }
        targets[block] = target;
    }
    let mut earliest = IdVec::filled(func.block_count(), u32::MAX);
    for &block in order {
        earliest[block] = earliest[targets[block]].min(extents[block].first);
    }
    earliest
}

/// The accesses of the slots whose addresses do not escape, in order of slots and numbers.
fn find_accesses(search: &Search) -> Vec<Access> {
    let func = search.func;
    let mut points_into: IdVec<Reg, Option<Slot>> = IdVec::filled(func.reg_count(), None);
    // For each slot, the uses of its addresses that are not yet known to be harmless.
    let mut open_uses = IdVec::filled(func.slots.len(), 0);
    let mut accesses = Vec::new();
    for &block in search.cfg.reverse_postorder() {
        for (inst, number) in func.insts(block).zip(search.extents[block].first..) {
            let mut derived_from = None;
            match func[inst].opcode {
                Opcode::FrameIndex => derived_from = Some(func[inst].imm.slot()),
                Opcode::LifetimeStart => {
                    let slot = func[inst].imm.slot();
                    accesses.push(Access {
                        slot,
                        inst,
                        number,
                        block,
                        is_kill: true,
                        is_marker: true,
                    });
                }
                _ => {}
            }
            for (index, &reg) in func.uses(inst).iter().enumerate() {
                let Some(slot) = points_into[reg] else { continue };
                if matches!(func[inst].opcode, Opcode::PtrAdd | Opcode::Copy) {
                    derived_from = Some(slot);
                } else if only_accesses(func, inst, index) {
                    let is_kill = overwrites(func, inst, index, slot);
                    accesses.push(Access { slot, inst, number, block, is_kill, is_marker: false });
                } else {
                    continue;
                }
                open_uses[slot] -= 1;
            }
            if let Some(slot) = derived_from {
                let address = func.defs(inst)[0];
                points_into[address] = Some(slot);
                open_uses[slot] += func.use_count(address);
            }
        }
    }
    accesses.retain(|access| open_uses[access.slot] == 0 && func.slots[access.slot].size > 0);
    // A copy within one slot reads before it kills.
    accesses.sort_unstable_by_key(|access| (access.slot, access.number, access.is_kill));
    accesses
}

/// Whether `inst` keeps no trace of the address that is its use `index`.
fn only_accesses(func: &Function, inst: Inst, index: usize) -> bool {
    use Opcode::*;
    match func[inst].opcode {
        Load | SextLoad | ZextLoad | Prefetch => true,
        Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => true,
        Store => index == 1,
        Call | Invoke => {
            let call = func.call(inst);
            func.abis(call.args).get(index).is_some_and(|abi| {
                matches!(abi.passing, Passing::ByValue(_)) || !call.effects.may_capture(index)
            })
        }
        _ => false,
    }
}

/// Whether `inst` writes all of `slot` through its use `index`.
fn overwrites(func: &Function, inst: Inst, index: usize, slot: Slot) -> bool {
    use Opcode::*;
    let uses = func.uses(inst);
    let bytes = match (func[inst].opcode, index) {
        (Store, _) => Some(func[inst].imm.mem().ty.bytes().into()),
        (Memcpy | MemcpyInline | Memmove | Memset | MemsetInline, 0) => {
            func.unsigned_constant(uses[2])
        }
        _ => None,
    };
    func.def_if(uses[index], FrameIndex).is_some() && bytes >= Some(func.slots[slot].size.into())
}
