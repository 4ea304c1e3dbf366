//! What the analyses ask of a control-flow graph, and MIR's answers.

use crate::{Block, Function, Id, Inst, IntPredicate, Opcode, Type};

/// What is known or guessed of a branch, by the indices of successors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BranchHint {
    /// It is known to be hardly ever taken.
    pub unlikely: Option<u8>,
    /// It is guessed to be taken somewhat less often than the other.
    pub seldom: Option<u8>,
}

/// Blocks and edges, of MIR or of any other code. Block 0 is the entry, and has no predecessors.
pub trait Graph {
    /// One more than the highest block number.
    fn block_count(&self) -> usize;

    /// The blocks that are in use.
    fn blocks(&self) -> impl Iterator<Item = Block> {
        (0..self.block_count()).map(Block::new)
    }

    /// A block can appear more than once.
    fn successors(&self, block: Block) -> &[Block];

    /// Whether `block`, which has no successors, stops the program rather than returning.
    fn aborts(&self, _block: Block) -> bool {
        false
    }

    /// A hint for `block`, which has several successors.
    fn branch_hint(&self, _block: Block) -> BranchHint {
        BranchHint::default()
    }
}

/// The successors of each block, by its number.
impl Graph for Vec<Vec<Block>> {
    fn block_count(&self) -> usize {
        self.len()
    }

    fn successors(&self, block: Block) -> &[Block] {
        &self[block.index()]
    }
}

impl Graph for Function {
    #[inline]
    fn block_count(&self) -> usize {
        self.block_count()
    }

    #[inline]
    fn blocks(&self) -> impl Iterator<Item = Block> {
        self.layout()
    }

    #[inline]
    fn successors(&self, block: Block) -> &[Block] {
        self.successors(block)
    }

    fn aborts(&self, block: Block) -> bool {
        self.terminator_if(block, Opcode::Unreachable)
            .is_some_and(|end| !follows_tail_call(self, end))
    }

    fn branch_hint(&self, block: Block) -> BranchHint {
        let Some(branch) = self.terminator_if(block, Opcode::BrCond) else {
            return BranchHint::default();
        };
        let seldom = usual_outcome(self, branch).map(|holds| if holds { 1 } else { 0 });
        BranchHint { unlikely: self[branch].unlikely, seldom }
    }
}

/// Whether `inst` comes after a call that is a jump, which is as good as a return.
fn follows_tail_call(func: &Function, inst: Inst) -> bool {
    func.prev_inst(inst)
        .is_some_and(|call| func[call].opcode == Opcode::Call && func.call(call).is_jump)
}

/// Pointers are seldom equal or null, and numbers seldom zero or negative.
fn usual_outcome(func: &Function, branch: Inst) -> Option<bool> {
    let test = func.def_if(func.uses(branch)[0], Opcode::Icmp)?;
    let [_, left, right] = func.regs(test);
    let is_special = func.ty(left) == Type::P0 || matches!(func.constant(right), Some(0 | -1));
    let tests_bits = func.def_if(left, Opcode::And).is_some();
    if !is_special || tests_bits {
        return None;
    }
    match func[test].imm.int_predicate() {
        IntPredicate::Ne | IntPredicate::Sgt => Some(true),
        IntPredicate::Eq | IntPredicate::Slt => Some(false),
        _ => None,
    }
}
