//! Cleans up control flow: folds branches that can go only one way, removes phis that have one value,
//! joins blocks that follow each other, and leads edges past blocks that do nothing.

use legato_mir::cfg::{Cfg, remove_unreachable_blocks};
use legato_mir::{Block, Builder, Cursor, Function, Id, IdVec, Inst, IntPredicate, Opcode, Reg};

use crate::edges::{
    branch_targets, decided_targets, has_small_phis, phi_value, redirect, redirectable_branch,
};
use crate::ssa::Region;
use crate::{Context, Steps};

pub fn clean_cfg(func: &mut Function, cx: &mut Context) {
    let is_addressed = addressed_blocks(func);
    fold_terminators(func, cx);
    merge_blocks(func, cx, &is_addressed);
    if forward_empty_blocks(func, cx, &is_addressed) {
        fold_terminators(func, cx);
        merge_blocks(func, cx, &is_addressed);
    }
}

/// Says of each block whether its address is taken.
fn addressed_blocks(func: &Function) -> IdVec<Block, bool> {
    let mut is_addressed = IdVec::filled(func.block_count(), false);
    for &(_, block) in &func.labels {
        is_addressed[block] = true;
    }
    for inst in func.find_all(Opcode::BlockAddr) {
        is_addressed[func.blocks_of(inst)[0]] = true;
    }
    is_addressed
}

fn fold_terminators(func: &mut Function, cx: &mut Context) {
    let mut folded = Vec::new();
    for block in (0..func.block_count()).map(Block::new) {
        let Some(branch) = func.last_inst(block) else { continue };
        let only_target = match func[branch].opcode {
            Opcode::BrCond => fold_conditional(func, branch),
            Opcode::Switch => fold_switch(func, &mut cx.steps, branch),
            _ => None,
        };
        if let Some(target) = only_target {
            folded.extend(func.blocks_of(branch).iter().filter(|&&dropped| dropped != target));
            let first_made = func.inst_count();
            Builder::before(func, branch).br(target);
            cx.steps.replaced(func, branch, "it goes only one way", first_made);
            func.erase_recursively(branch, |def| def.opcode != Opcode::Phi);
        }
    }
    // Each phi is trimmed once, however many of its edges have gone.
    folded.sort_unstable();
    folded.dedup();
    if !folded.is_empty() {
        let cfg = cx.analyses.cfg(func);
        let mut leads_to = IdVec::filled(func.block_count(), None);
        for block in folded {
            for &source in cfg.predecessors(block) {
                leads_to[source] = Some(block);
            }
            func.edit_phis(block, |func, phi| {
                func.retain_phi_entries(phi, |source| leads_to[source] == Some(block));
            });
        }
    }
    remove_unreachable_blocks(func, cx.analyses);
}

/// The one block that `branch` can go to, if there is just one.
fn fold_conditional(func: &mut Function, branch: Inst) -> Option<Block> {
    if let Some((inverse, -1)) = func.with_constant(func.uses(branch)[0], Opcode::Xor) {
        func.set_use(branch, 0, inverse);
        func.swap_successors(branch);
    }
    let [yes, no] = branch_targets(func, branch);
    match decided_targets(func, branch) {
        Some([taken, _]) => Some(taken),
        None if yes == no || is_never_entered(func, no) => Some(yes),
        None if is_never_entered(func, yes) => Some(no),
        None => None,
    }
}

fn is_never_entered(func: &Function, block: Block) -> bool {
    func.first_inst(block).is_some_and(|first| func[first].opcode == Opcode::Unreachable)
}

/// The same for a switch. One with a single case becomes a conditional branch.
fn fold_switch(func: &mut Function, steps: &mut Steps, switch: Inst) -> Option<Block> {
    let targets = func.blocks_of(switch);
    let default = targets[0];
    if targets.iter().all(|&target| target == default) {
        return Some(default);
    }
    if let Some(value) = func.constant(func.uses(switch)[0]) {
        return Some(switch_target(func, switch, value));
    }
    if let (&[value, case], &[_, target]) = (func.uses(switch), targets) {
        let first_made = func.inst_count();
        let mut builder = Builder::before(func, switch);
        let is_equal = builder.icmp(IntPredicate::Eq, value, case);
        builder.br_cond(is_equal, target, default);
        steps.replaced(func, switch, "it has one case", first_made);
        func.erase(switch);
    }
    None
}

/// Where `switch` goes for `value`, which is sign-extended as constants are.
pub(crate) fn switch_target(func: &Function, switch: Inst, value: i64) -> Block {
    let cases = &func.uses(switch)[1..];
    let case = cases.iter().position(|&case| func.constant(case) == Some(value));
    func.blocks_of(switch)[case.map_or(0, |index| index + 1)]
}

/// Later blocks go first, so that a chain of empty blocks is skipped as a whole. Says whether that has
/// left a branch with one target.
fn forward_empty_blocks(
    func: &mut Function,
    cx: &mut Context,
    is_addressed: &IdVec<Block, bool>,
) -> bool {
    let cfg = cx.analyses.cfg(func);
    let mut has_emptied = false;
    let mut has_joined_edges = false;
    for &block in cfg.reverse_postorder()[1..].iter().rev() {
        let Some(jump) = func.terminator_if(block, Opcode::Br) else { continue };
        let target = func.blocks_of(jump)[0];
        // Loops keep their headers apart, and have few edges into them.
        let changes_loop = is_loop_header(cfg, block)
            || cfg.predecessors(block).len() > 1 && is_loop_header(cfg, target);
        if func.start_of(block) == Cursor::Before(jump)
            && !is_addressed[block]
            && func.landing_pad(block).is_none()
            && !changes_loop
            && has_small_phis(func, block)
            && has_small_phis(func, target)
            && are_phis_only_passed_on(func, block, target)
        {
            let mut is_bypassed = true;
            for &source in cfg.predecessors(block) {
                let is_joining = redirectable_branch(func, source).is_some()
                    && func.successors(source).contains(&target);
                let has_moved = forward(func, source, block, target, is_joining);
                has_joined_edges |= has_moved && is_joining;
                is_bypassed &= has_moved;
            }
            if is_bypassed {
                func.edit_phis(target, |func, phi| func.retain_phi_entries(phi, |it| it != block));
                while let Some(inst) = func.last_inst(block) {
                    func.erase(inst);
                }
                has_emptied = true;
            }
        }
    }
    if has_emptied {
        func.drop_empty_blocks();
    }
    has_joined_edges
}

pub(crate) fn is_loop_header(cfg: &Cfg, block: Block) -> bool {
    /// A block with more predecessors counts as a header unseen.
    const MAX_PREDECESSORS: usize = 256;
    let sources = cfg.predecessors(block);
    sources.len() > MAX_PREDECESSORS || sources.iter().any(|&it| cfg.is_retreating(it, block))
}

/// Whether the phis of `block` are used by nothing but the phis of `target`, on the edge between them.
fn are_phis_only_passed_on(func: &Function, block: Block, target: Block) -> bool {
    let uses: u32 = func.phis(block).map(|phi| func.use_count(func.defs(phi)[0])).sum();
    let is_passed_on = |&phi: &Inst| own_phi(func, block, phi_value(func, phi, block)).is_some();
    uses == 0 || func.phis(target).filter(is_passed_on).count() == uses as usize
}

fn own_phi(func: &Function, block: Block, value: Reg) -> Option<Inst> {
    func.def_if(value, Opcode::Phi).filter(|&phi| func.block_of(phi) == Some(block))
}

/// Makes `source` go straight to the `target` of the empty `block`, and says whether it could. The edge
/// `is_joining` if `source` has one to `target` already.
fn forward(
    func: &mut Function,
    source: Block,
    block: Block,
    target: Block,
    is_joining: bool,
) -> bool {
    let Some(branch) = redirectable_branch(func, source) else { return false };
    let value_from_source = |func: &Function, phi: Inst| {
        let value = phi_value(func, phi, block);
        own_phi(func, block, value).map_or(value, |own| phi_value(func, own, source))
    };
    if is_joining {
        let agrees = |phi| phi_value(func, phi, source) == value_from_source(func, phi);
        if !func.phis(target).all(agrees) {
            return false;
        }
    } else if has_small_phis(func, target) {
        func.edit_phis(target, |func, phi| {
            let mut entries: Vec<_> = func.phi_entries(phi).collect();
            entries.push((source, value_from_source(func, phi)));
            func.set_phi_entries(phi, &entries);
        });
    } else {
        return false;
    }
    redirect(func, branch, block, target);
    func.edit_phis(block, |func, phi| func.retain_phi_entries(phi, |other| other != source));
    Region::new(func, &[block]).confine(func);
    true
}

/// Removes trivial phis, and appends each block to its only predecessor if that jumps to it.
fn merge_blocks(func: &mut Function, cx: &mut Context, is_addressed: &IdVec<Block, bool>) {
    let cfg = cx.analyses.cfg(func);
    let mut copies = Vec::new();
    for &block in cfg.reverse_postorder() {
        func.edit_phis(block, |func, phi| {
            if let Some(value) = only_value(func, phi) {
                let result = func.defs(phi)[0];
                let copy = Builder::before(func, phi).copy(result, value);
                cx.steps.replaced(func, phi, "it has one value", copy.index());
                func.erase(phi);
                copies.push(copy);
            }
        });
    }
    func.forward_copies(&copies);
    let mut has_merged = false;
    for &block in cfg.reverse_postorder() {
        while let Some(jump) = func.terminator_if(block, Opcode::Br)
            && let next = func.blocks_of(jump)[0]
            && cfg.predecessors(next).len() == 1
            && !is_addressed[next]
        {
            func.erase(jump);
            append(func, block, next);
            has_merged = true;
        }
    }
    if has_merged {
        func.drop_empty_blocks();
    }
}

/// The value that `phi` always has, apart from its own.
fn only_value(func: &Function, phi: Inst) -> Option<Reg> {
    let result = func.defs(phi)[0];
    let values = func.uses(phi).iter().map(|&value| func.through_copies(value));
    let mut others = values.filter(|&value| value != result);
    let first = others.next()?;
    others.all(|value| value == first).then_some(first)
}

fn append(func: &mut Function, block: Block, next: Block) {
    while let Some(inst) = func.first_inst(next) {
        func.move_inst(inst, Cursor::End(block));
    }
    for index in 0..func.successors(block).len() {
        let target = func.successors(block)[index];
        func.rename_predecessor(target, next, block);
    }
}
