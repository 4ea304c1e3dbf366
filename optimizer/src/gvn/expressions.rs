//! The table of the pure instructions that the walk has seen.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use legato_mir::cfg::Dominators;
use legato_mir::{Block, Function, Id, Imm, Inst, Opcode, Reach};

/// The latest instruction with each hash. Once the walk has left the blocks that an instruction
/// dominates it never comes back, so a later one may take its place.
pub(super) struct Expressions(std::collections::HashMap<u64, Inst, FixedState>);

impl Expressions {
    pub fn new(func: &Function) -> Self {
        let capacity = func.inst_count() / 2;
        Expressions(std::collections::HashMap::with_capacity_and_hasher(
            capacity,
            FixedState::default(),
        ))
    }

    /// An instruction that dominates `inst` and has the same results. If there is none, `inst` is
    /// remembered.
    #[inline]
    pub fn find(
        &mut self,
        func: &Function,
        dominators: &Dominators,
        block: Block,
        inst: Inst,
    ) -> Option<Inst> {
        if !is_numbered(func, inst) {
            return None;
        }
        match self.0.entry(hash(func, block, inst)) {
            Entry::Vacant(entry) => _ = entry.insert(inst),
            Entry::Occupied(mut entry) => {
                let other = *entry.get();
                let home = func.block_of(other).expect("only later instructions are erased");
                let is_in_reach = match func[inst].opcode {
                    Opcode::Phi => home == block,
                    _ => dominators.dominates(home, block),
                };
                if is_in_reach && are_equal(func, inst, other) {
                    return Some(other);
                }
                entry.insert(inst);
            }
        }
        None
    }
}

/// Whether the results of `inst` depend on nothing but its operands.
#[inline]
fn is_numbered(func: &Function, inst: Inst) -> bool {
    match func[inst].opcode {
        Opcode::Copy | Opcode::ImplicitDef => false,
        Opcode::Call => {
            let call = func.call(inst);
            let effects = call.effects;
            let touches_memory = effects.reads.max(effects.writes) > Reach::Nothing
                || func.abis(call.args).iter().any(|abi| abi.passing != Default::default());
            !touches_memory && !effects.allocates && call.tail.is_none()
        }
        opcode => !opcode.is_load() && !opcode.has_side_effects(),
    }
}

#[inline]
fn hash(func: &Function, block: Block, inst: Inst) -> u64 {
    let opcode = func[inst].opcode;
    let immediate = match func[inst].imm {
        Imm::Int(number) => number as usize,
        Imm::IntPredicate(predicate) => predicate as usize,
        Imm::FloatPredicate(predicate) => predicate as usize,
        Imm::Symbol(symbol) => symbol.index(),
        Imm::Slot(slot) => slot.index(),
        Imm::TargetOp(site) => site.index(),
        Imm::Wide(_) => func.constant_word(inst, 0) as usize,
        Imm::Blocks(_) if opcode == Opcode::Phi => block.index(),
        _ => 0,
    };
    let ty = func.defs(inst).first().map_or(0, |&result| func.ty(result).code());
    let operands = match *func.uses(inst) {
        [left, right] if opcode.commutes() => [left.min(right), left.max(right)].map(Id::index),
        ref uses => uses.iter().fold([0, 0], |[sum, weighted]: [usize; 2], reg| {
            [sum.wrapping_add(reg.index()), weighted.wrapping_add(sum)]
        }),
    };
    FixedState::default().hash_one((opcode as usize | ty << 8, immediate, operands[0], operands[1]))
}

fn are_equal(func: &Function, inst: Inst, other: Inst) -> bool {
    let opcode = func[inst].opcode;
    let types = |inst| func.defs(inst).iter().map(|&result| func.ty(result));
    let uses = func.uses(inst);
    let other_uses = func.uses(other);
    opcode == func[other].opcode
        && (uses == other_uses || opcode.commutes() && uses.iter().eq(other_uses.iter().rev()))
        && types(inst).eq(types(other))
        && have_same_immediate(func, inst, other)
}

fn have_same_immediate(func: &Function, inst: Inst, other: Inst) -> bool {
    match (func[inst].imm, func[other].imm) {
        (Imm::Blocks(_), Imm::Blocks(_)) => func.blocks_of(inst) == func.blocks_of(other),
        (Imm::Mask(_), Imm::Mask(_)) => func.mask(inst) == func.mask(other),
        (Imm::Wide(words), Imm::Wide(other_words)) => {
            let is_same =
                |index| func.constant_word(inst, index) == func.constant_word(other, index);
            words.len() == other_words.len() && (0..words.len() as u32).all(is_same)
        }
        (Imm::Call(_), Imm::Call(_)) => func.call(inst).callee == func.call(other).callee,
        (imm, other_imm) => imm == other_imm,
    }
}
