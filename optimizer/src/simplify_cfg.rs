//! Turns branches that can go only one way into jumps, and drops inversions of their conditions.

use legato_mir::cfg::{Analyses, remove_unreachable_blocks};
use legato_mir::{Block, Builder, Function, Inst, Opcode};

use crate::edges::{branch_targets, decided_targets, has_small_phis};

pub fn simplify_cfg(func: &mut Function, analyses: &mut Analyses) {
    let mut has_folded = false;
    for &block in analyses.cfg(func).reverse_postorder() {
        let Some(branch) = func.terminator_if(block, Opcode::BrCond) else { continue };
        let [condition] = func.regs(branch);
        if let Some((inverse, -1)) = func.with_constant(condition, Opcode::Xor) {
            func.set_use(branch, 0, inverse);
            func.swap_successors(branch);
        } else {
            has_folded |= fold_branch(func, block, branch);
        }
    }
    if has_folded {
        remove_unreachable_blocks(func, analyses);
    }
}

/// Says whether `branch` has become a jump.
fn fold_branch(func: &mut Function, block: Block, branch: Inst) -> bool {
    let [yes, no] = branch_targets(func, branch);
    let [taken, dropped] = match decided_targets(func, branch) {
        Some(targets) => targets,
        None if yes == no => [yes, no],
        None => return false,
    };
    if !has_small_phis(func, dropped) {
        return false;
    }
    if dropped != taken {
        func.edit_phis(dropped, |func, phi| func.retain_phi_entries(phi, |source| source != block));
    }
    Builder::before(func, branch).br(taken);
    func.erase(branch);
    true
}
