//! What the passes that rewrite edges have in common.

use legato_mir::IdVec;
use legato_mir::cfg::{Cfg, Dominators};
use legato_mir::{Block, Function, Inst, Opcode, Reg};

/// An edge is added or removed only where its target's phis have at most so many entries, which
/// keeps the work linear.
const MAX_PHI_ENTRIES: usize = 64;

pub(crate) fn has_small_phis(func: &Function, block: Block) -> bool {
    func.phis(block).next().is_none_or(|phi| func.uses(phi).len() <= MAX_PHI_ENTRIES)
}

/// Where a `G_BRCOND` goes if its condition holds, and where if not.
pub(crate) fn branch_targets(func: &Function, branch: Inst) -> [Block; 2] {
    func.blocks_of(branch).try_into().expect("a conditional branch has two targets")
}

/// The targets of a `G_BRCOND` whose condition is a constant: the one taken, and the other.
#[inline]
pub(crate) fn decided_targets(func: &Function, branch: Inst) -> Option<[Block; 2]> {
    let condition = func.constant(func.uses(branch)[0])?;
    let [yes, no] = branch_targets(func, branch);
    Some(if condition == 0 { [no, yes] } else { [yes, no] })
}

/// The terminator of `block`, if its edges may be led elsewhere.
pub(crate) fn direct_branch(func: &Function, block: Block) -> Option<Inst> {
    func.last_inst(block).filter(|&last| matches!(func[last].opcode, Opcode::Br | Opcode::BrCond))
}

/// Makes the edges of `branch` to `old` lead to `new`. The caller sees to the phis.
pub(crate) fn redirect(func: &mut Function, branch: Inst, old: Block, new: Block) {
    for target in func.blocks_of_mut(branch) {
        if *target == old {
            *target = new;
        }
    }
}

/// The same as [`direct_branch`], or a switch that is small enough to be searched for each edge.
pub(crate) fn redirectable_branch(func: &Function, block: Block) -> Option<Inst> {
    const MAX_TARGETS: usize = 64;
    let is_small = |&switch: &Inst| func.blocks_of(switch).len() <= MAX_TARGETS;
    direct_branch(func, block)
        .or_else(|| func.terminator_if(block, Opcode::Switch).filter(is_small))
}

/// The value that `phi` gets from its predecessor `source`.
pub(crate) fn phi_value(func: &Function, phi: Inst, source: Block) -> Reg {
    let entry = func.phi_entries(phi).find(|&(block, _)| block == source);
    entry.expect("a phi has an entry for each predecessor").1
}

/// A preorder of the dominator tree in which siblings are in reverse postorder. Each block is followed
/// by those that it dominates, and comes after its predecessors but for the back edges of loops.
pub(crate) fn dominator_order(func: &Function, cfg: &Cfg, dominators: &Dominators) -> Vec<Block> {
    let mut order = cfg.reverse_postorder().to_vec();
    let mut next_child = IdVec::filled(func.block_count(), 0);
    for &block in cfg.reverse_postorder() {
        let mut place = 0;
        if let Some(parent) = dominators.immediate(block) {
            place = next_child[parent];
            next_child[parent] += dominators.subtree(block).len();
        }
        order[place] = block;
        next_child[block] = place + 1;
    }
    order
}
