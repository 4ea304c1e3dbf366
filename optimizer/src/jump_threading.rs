//! Jump threading: an edge to a block that only tests a phi goes straight on to where that block
//! would branch, if the edge gives the phi a constant. C's `&&` and `||` leave such blocks.

use legato_mir::cfg::{Analyses, remove_unreachable_blocks};
use legato_mir::{Block, Function, Inst, Opcode};

use crate::edges::{branch_targets, direct_branch, redirect};
use crate::ssa::Region;

pub fn thread_jumps(func: &mut Function, analyses: &mut Analyses) {
    let mut has_threaded = false;
    for &block in analyses.cfg(func).reverse_postorder() {
        if let Some((phi, targets)) = as_test_of_phi(func, block) {
            has_threaded |= thread_through(func, block, phi, targets);
        }
    }
    if has_threaded {
        remove_unreachable_blocks(func, analyses);
    }
}

/// The phi and the two targets of a block that has nothing but a phi and a branch on it.
fn as_test_of_phi(func: &Function, block: Block) -> Option<(Inst, [Block; 2])> {
    let phi = func.phis(block).next()?;
    let branch = func.terminator_if(block, Opcode::BrCond)?;
    let flag = func.defs(phi)[0];
    let targets = branch_targets(func, branch);
    let takes_new_edges = |target: Block| target != block && func.phis(target).next().is_none();
    let applies = func.next_inst(phi) == Some(branch)
        && func.uses(branch) == [flag]
        && func.use_count(flag) == 1
        && targets.into_iter().all(takes_new_edges);
    applies.then_some((phi, targets))
}

/// Says whether any edge has moved.
fn thread_through(func: &mut Function, block: Block, phi: Inst, [yes, no]: [Block; 2]) -> bool {
    let entries: Vec<_> = func.phi_entries(phi).collect();
    let mut kept = Vec::new();
    for &(source, value) in &entries {
        match (direct_branch(func, source), func.constant(value)) {
            (Some(branch), Some(0)) => redirect(func, branch, block, no),
            (Some(branch), Some(_)) => redirect(func, branch, block, yes),
            _ => kept.push((source, value)),
        }
    }
    let has_threaded = kept.len() < entries.len();
    if has_threaded {
        func.set_phi_entries(phi, &kept);
        Region::new(func, &[block]).confine(func);
    }
    has_threaded
}
