//! What the passes that rewrite edges have in common.

use legato_mir::{Block, Function, Inst, Opcode};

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
