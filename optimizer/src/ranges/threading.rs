//! Jump threading: where the branch of a small block is decided on one edge into it, that edge gets a
//! copy of the block that jumps straight on.
//!
//! Inlining leaves many such blocks: the callee returns true on one path and false on another, and the
//! caller tests the result.

use legato_mir::cfg::Cfg;
use legato_mir::debug::rename;
use legato_mir::{Block, Builder, Cursor, Function, Inst, Opcode, Regs};

use super::facts::{Facts, width};
use super::only_target;
use crate::Context;
use crate::clean_cfg::is_loop_header;
use crate::edges::{has_small_phis, phi_value, redirect, redirectable_branch};
use crate::ssa::{Region, SsaRepair, ValueMap, is_duplicable};

/// How many instructions a block may have to be copied, apart from constants and phis.
const MAX_COST: usize = 10;
/// The same with those.
const MAX_LENGTH: usize = 48;

/// Control that comes from `source` to `block` goes on to `target`.
#[derive(Clone, Copy)]
pub(super) struct Thread {
    source: Block,
    block: Block,
    target: Block,
    /// Of `block`, in reverse postorder.
    rank: u32,
}

/// Tries the successors of `source`, at whose end the `facts` hold.
pub(super) fn find(
    func: &Function,
    facts: &mut Facts,
    cfg: &Cfg,
    source: Block,
    threads: &mut Vec<Thread>,
) {
    if func.returns_twice || redirectable_branch(func, source).is_none() {
        return;
    }
    for (index, &block) in cfg.successors(source).iter().enumerate() {
        // A path past a header would enter its loop from the side.
        let is_candidate = cfg.predecessors(block).len() > 1
            && cfg.successors(block).len() > 1
            && is_cheap_to_copy(func, block)
            && !is_loop_header(cfg, block)
            && !cfg.successors(source)[..index].contains(&block);
        if is_candidate && let Some(target) = target_from(func, facts, source, block) {
            threads.push(Thread { source, block, target, rank: !cfg.postorder_number(block) });
        }
    }
}

fn is_cheap_to_copy(func: &Function, block: Block) -> bool {
    const MAX_CASES: usize = 256;
    let mut cost = 0;
    for (index, inst) in func.insts(block).enumerate() {
        let opcode = func[inst].opcode;
        cost += match opcode {
            Opcode::Phi | Opcode::Icmp | Opcode::LifetimeStart | Opcode::LifetimeEnd => 0,
            _ if opcode.is_rematerializable() || opcode.is_terminator() => 0,
            Opcode::Call => func.uses(inst).len() + 3,
            _ => 1,
        };
        let is_wide = func.uses(inst).len() > MAX_CASES;
        if cost > MAX_COST || index >= MAX_LENGTH || is_wide || !is_duplicable(func, inst) {
            return false;
        }
    }
    has_small_phis(func, block)
}

/// Where `block` goes if it is entered from `source`.
fn target_from(func: &Function, facts: &mut Facts, source: Block, block: Block) -> Option<Block> {
    let mark = facts.mark();
    facts.assume_edge(func, source, block);
    for inst in func.insts(block) {
        let Some(&result) = func.defs(inst).first() else { continue };
        if func[inst].opcode != Opcode::Phi {
            if let Some(range) = facts.evaluate(func, inst) {
                facts.suppose(result, range);
            }
        } else if width(func.ty(result)).is_some() {
            let value = phi_value(func, inst, source);
            let range = match func.def_if(value, Opcode::Icmp) {
                Some(test) => facts.evaluate(func, test),
                None => None,
            };
            facts.suppose(result, range.unwrap_or(facts.range(func, value)));
            facts.bindings.push((result, value));
        }
    }
    let target = only_target(func, facts, block);
    facts.bindings.clear();
    facts.undo(mark);
    target
}

/// Earlier blocks go first, so that the copy of a block finds the phis of its target as they were.
pub(super) fn apply(func: &mut Function, cx: &mut Context, mut threads: Vec<Thread>) {
    if threads.is_empty() {
        return;
    }
    threads.sort_by_key(|thread| (thread.rank, thread.target));
    let mut repair = SsaRepair::default();
    for group in
        threads.chunk_by(|first, second| first.rank == second.rank && first.target == second.target)
    {
        let Thread { block, target, .. } = group[0];
        let branch = func.last_inst(block).expect("a block has a terminator");
        if func.successors(block).contains(&target) && has_small_phis(func, target) {
            let sources: Vec<Block> = group.iter().map(|thread| thread.source).collect();
            bypass(func, &mut repair, &sources, block, target);
            cx.steps.note(func, branch, "ranges (some edges are threaded past it)");
        }
    }
    repair.finish(func, cx);
}

fn bypass(
    func: &mut Function,
    repair: &mut SsaRepair,
    sources: &[Block],
    block: Block,
    target: Block,
) {
    let copy = func.add_block_after(block);
    let end = Cursor::End(copy);
    let mut map = ValueMap::default();
    let body: Vec<Inst> =
        func.insts(block).filter(|&inst| !func[inst].opcode.is_terminator()).collect();
    for inst in body {
        if func[inst].opcode == Opcode::Phi {
            let values: Regs =
                sources.iter().map(|&source| phi_value(func, inst, source)).collect();
            let original = func.defs(inst)[0];
            let result = func.add_reg(func.ty(original));
            let mut builder = Builder { cursor: end, ..Builder::before(func, inst) };
            builder.with_blocks(Opcode::Phi, &[result], &values, sources);
            func.retain_phi_entries(inst, |source| !sources.contains(&source));
            map.0.insert(original, result);
        } else {
            map.duplicate(func, inst, end);
        }
        for &original in func.defs(inst) {
            repair.add(func, original, copy, map.get(original));
        }
    }
    let branch = func.last_inst(block).expect("a block has a terminator");
    let jump = Builder { cursor: end, ..Builder::before(func, branch) }.br(target);
    rename(func, [jump], |reg| Some(map.get(reg)));
    Region::new(func, &[block]).confine(func);
    func.edit_phis(target, |func, phi| {
        let mut entries: Vec<_> = func.phi_entries(phi).collect();
        entries.push((copy, map.get(phi_value(func, phi, block))));
        func.set_phi_entries(phi, &entries);
    });
    for &source in sources {
        let branch = func.last_inst(source).expect("a block has a terminator");
        redirect(func, branch, block, copy);
    }
}
