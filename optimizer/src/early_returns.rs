//! Gives the paths that return before any call or loop a return of their own. They then join no
//! path that needs a stack frame, so shrink-wrapping can leave them without one.

use legato_mir::cfg::{Analyses, Cfg};
use legato_mir::debug::rename;
use legato_mir::{Block, Builder, Cursor, Function, IdVec, Inst, Opcode, Reg, Regs};

use crate::edges::{has_small_phis, redirect, redirectable_branch};
use crate::sink::movable_result;

/// How many instructions may be copied along with a return.
const MAX_COPIED: usize = 2;
/// And how many phis.
const MAX_PHIS: usize = 8;

pub fn split_early_returns(func: &mut Function, analyses: &mut Analyses) {
    let cfg = analyses.cfg(func);
    if cfg.reverse_postorder().len() < 3 || has_call(func, func.entry()) {
        return;
    }
    let is_early = find_early_blocks(func, cfg);
    for &block in cfg.reverse_postorder() {
        let Some(exit) = func.terminator_if(block, Opcode::Ret) else { continue };
        let is_small = func.phis(block).nth(MAX_PHIS).is_none() && has_small_phis(func, block);
        if is_early[block] || !only_returns(func, exit) || !is_small {
            continue;
        }
        let movable = |&source: &Block| {
            Some((source, redirectable_branch(func, source).filter(|_| is_early[source])?))
        };
        let mut edges: Vec<_> = cfg.predecessors(block).iter().filter_map(movable).collect();
        edges.sort_unstable();
        if !edges.is_empty() {
            copy_return(func, block, &edges);
        }
    }
}

/// Whether little lies between the phis of a block and its `exit`, and nothing that has an effect.
fn only_returns(func: &Function, exit: Inst) -> bool {
    let earlier = std::iter::successors(func.prev_inst(exit), |&inst| func.prev_inst(inst));
    let mut body = earlier.take_while(|&inst| func[inst].opcode != Opcode::Phi).enumerate();
    body.all(|(count, inst)| count < MAX_COPIED && movable_result(func, inst).is_some())
}

/// A tail call is as good as a return.
fn has_call(func: &Function, block: Block) -> bool {
    func.insts(block).any(|inst| match func[inst].opcode {
        Opcode::Call if func.call(inst).tail.is_some() => {
            func.next_inst(inst).is_none_or(|next| func[next].opcode != Opcode::Ret)
        }
        opcode => matches!(opcode, Opcode::Call | Opcode::Invoke),
    })
}

/// The blocks that have no call, and that none or no loop comes before.
fn find_early_blocks(func: &Function, cfg: &Cfg) -> IdVec<Block, bool> {
    let mut is_early = IdVec::filled(func.block_count(), false);
    for &block in cfg.reverse_postorder() {
        is_early[block] =
            cfg.predecessors(block).iter().all(|&it| is_early[it]) && !has_call(func, block);
    }
    is_early
}

/// Leads `edges`, each a source with its branch, to a copy of `block`.
fn copy_return(func: &mut Function, block: Block, edges: &[(Block, Inst)]) {
    let is_moved = |source| edges.binary_search_by_key(&source, |edge| edge.0).is_ok();
    let copy = func.add_block_after(block);
    // Each value of `block`, with what stands for it in the copy.
    let mut copies: Vec<(Reg, Reg)> = Vec::new();
    let insts: Vec<Inst> = func.insts(block).collect();
    for inst in insts {
        let mut builder = Builder::before(func, inst);
        builder.cursor = Cursor::End(copy);
        let originals = Regs::from_slice(builder.func.defs(inst));
        let results: Regs =
            originals.iter().map(|&it| builder.func.add_reg(builder.ty(it))).collect();
        let data = builder.func[inst];
        if data.opcode == Opcode::Phi {
            let moved = builder.func.phi_entries(inst).filter(|&(source, _)| is_moved(source));
            let (sources, values): (Vec<Block>, Vec<Reg>) = moved.unzip();
            builder.with_blocks(Opcode::Phi, &results, &values, &sources);
            func.retain_phi_entries(inst, |source| !is_moved(source));
        } else {
            let uses: Regs =
                builder.func.uses(inst).iter().map(|&reg| copy_of(&copies, reg)).collect();
            builder.inst(data.opcode, &results, &uses, data.imm);
        }
        copies.extend(originals.into_iter().zip(results));
    }
    if func.debug.has_values() {
        let made: Vec<Inst> = func.insts(copy).collect();
        rename(func, made, |reg| Some(copy_of(&copies, reg)));
    }
    for &(_, branch) in edges {
        redirect(func, branch, block, copy);
    }
}

fn copy_of(copies: &[(Reg, Reg)], reg: Reg) -> Reg {
    copies.iter().find(|&&(original, _)| original == reg).map_or(reg, |&(_, copy)| copy)
}
