//! Common subexpression elimination, with a table that forgets on a collision.

use std::hash::BuildHasher;

use legato_mir::cfg::Dominators;
use legato_mir::{Block, Function, Id, Imm, Inst, Opcode, Reg};

use super::epochs::Epochs;

/// The table has at most this many entries, and so stays in the cache.
const MAX_ENTRIES: usize = 1 << 16;

#[derive(Clone, Copy)]
struct Entry {
    inst: Inst,
    /// More bits of the hash, which spare a large function the cache misses of a vain comparison.
    tag: u32,
}

/// The latest instruction with each hash.
#[derive(Default)]
pub(crate) struct Cse(Vec<Option<Entry>>);

impl Cse {
    pub fn reset(&mut self, func: &Function) {
        self.0.clear();
        self.0.resize(func.inst_count().next_power_of_two().min(MAX_ENTRIES), None);
    }

    /// An earlier value that equals the result of `inst`. If there is none, `inst` is remembered.
    #[inline]
    pub fn find_or_insert(
        &mut self,
        func: &Function,
        dominators: &Dominators,
        epochs: &Epochs,
        block: Block,
        inst: Inst,
    ) -> Option<Reg> {
        let opcode = func[inst].opcode;
        // A comparison is selected together with its user, so sharing one would cost a register.
        if matches!(opcode, Opcode::Phi | Opcode::ImplicitDef | Opcode::Icmp | Opcode::Fcmp) {
            return None;
        }
        let hash = hash(func, inst);
        let index = hash as usize & (self.0.len() - 1);
        let tag = (hash >> 32) as u32;
        let is_in_reach =
            |home| home == block || !is_cheap(opcode) && dominators.dominates(home, block);
        if let Some(Entry { inst: other, tag: other_tag }) = self.0[index]
            && other_tag == tag
            && other != inst
            && are_alike(func, inst, other)
            && epochs.of(inst) == epochs.of(other)
            && func.block_of(other).is_some_and(is_in_reach)
        {
            return Some(func.defs(other)[0]);
        }
        self.0[index] = Some(Entry { inst, tag });
        None
    }
}

#[inline]
fn hash(func: &Function, inst: Inst) -> u64 {
    let immediate = match func[inst].imm {
        Imm::Int(number) => number as usize,
        Imm::Symbol(symbol) => symbol.index(),
        Imm::Slot(slot) => slot.index(),
        Imm::TargetOp(site) => site.index(),
        _ => 0,
    };
    let operation = func[inst].opcode as usize ^ func.ty(func.defs(inst)[0]).code() << 8;
    let uses = func.uses(inst);
    foldhash::fast::FixedState::default().hash_one((
        operation,
        immediate,
        uses.first(),
        uses.last(),
    ))
}

#[inline]
fn are_alike(func: &Function, inst: Inst, other: Inst) -> bool {
    func[inst].opcode == func[other].opcode
        && func[inst].imm == func[other].imm
        && func.uses(inst) == func.uses(other)
        && func.ty(func.defs(inst)[0]) == func.ty(func.defs(other)[0])
}

/// Addresses and casts fold into their users, or cost less than a register does. So they are shared
/// only within a block.
#[inline]
fn is_cheap(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, PtrAdd | Shl | Add | And | PtrToInt | IntToPtr)
        || matches!(opcode, Sext | Zext | Trunc | Anyext | SextInreg)
}
