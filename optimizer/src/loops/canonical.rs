//! Brings loops into the canonical form that the [parent module](super) describes.

use std::collections::BTreeMap;
use std::ops::Range;

use legato_mir::cfg::{Analyses, Cfg, Loops, Profile};
use legato_mir::debug::rename;
use legato_mir::{Block, Builder, Cursor, Function, IdVec, Inst, Opcode, Reg};

use super::nest::{Loop, Owners, add_phi, terminator};
use crate::edges::{has_small_phis, redirect};
use crate::ssa::Variable;

/// A loop with more back edges dispatches, as an interpreter's does. A shared latch would slow it.
const MAX_LATCHES: usize = 8;
/// A branch with more targets is not searched for the edge to a loop.
const MAX_TARGETS: usize = 512;
/// A limit on a loop's exit edges times the uses of its values outside, which bounds the phis.
const MAX_CLOSING_WORK: usize = 4096;

/// For each header, how many levels of loops lie inside its own.
fn heights(func: &Function, cfg: &Cfg, loops: &Loops) -> IdVec<Block, u32> {
    let mut heights = IdVec::filled(func.block_count(), 0);
    for &block in cfg.reverse_postorder().iter().rev() {
        if loops.header(block) == Some(block)
            && let Some(outer) = loops.outer(block)
        {
            heights[outer] = u32::max(heights[outer], heights[block] + 1);
        }
    }
    heights
}

/// Says of each block whether it lies in a loop that holds no other.
pub(crate) fn innermost_blocks(func: &Function, analyses: &mut Analyses) -> IdVec<Block, bool> {
    let (cfg, loops) = analyses.loops(func);
    let heights = heights(func, cfg, loops);
    let mut is_innermost = IdVec::filled(func.block_count(), false);
    for &block in cfg.reverse_postorder() {
        is_innermost[block] = loops.header(block).is_some_and(|header| heights[header] == 0);
    }
    is_innermost
}

/// Finds the reducible loops of this height.
pub(super) fn find_owners(func: &Function, profile: &Profile, height: u32) -> Owners {
    let Profile { cfg, loops, dominators, .. } = profile;
    let heights = heights(func, cfg, loops);
    let mut owners = Owners::filled(func.block_count(), None);
    let mut irreducible = Vec::new();
    for &block in cfg.reverse_postorder() {
        let is_wanted = loops.header(block) == Some(block) && heights[block] == height;
        owners[block] = match loops.enclosing(block) {
            _ if is_wanted => Some(block),
            enclosing => enclosing.and_then(|header| owners[header]),
        };
        irreducible.extend(owners[block].filter(|&header| !dominators.dominates(header, block)));
    }
    irreducible.sort_unstable();
    for owner in owners.iter_mut() {
        owner.take_if(|header| irreducible.binary_search(header).is_ok());
    }
    owners
}

/// The preheader and the latch, if the loop of `header` has just one of each.
fn preheader_and_latch(func: &Function, cfg: &Cfg, header: Block) -> Option<[Block; 2]> {
    let &[first, second] = cfg.predecessors(header) else { return None };
    let [preheader, latch] =
        if cfg.is_retreating(first, header) { [second, first] } else { [first, second] };
    let is_preheader = !cfg.is_retreating(preheader, header)
        && func.terminator_if(preheader, Opcode::Br).is_some();
    is_preheader.then_some([preheader, latch])
}

/// For the loops whose height lies in `wanted`.
pub(super) fn add_preheaders_and_latches(
    func: &mut Function,
    analyses: &mut Analyses,
    wanted: Range<u32>,
) {
    let (cfg, loops) = analyses.loops(func);
    let heights = heights(func, cfg, loops);
    let is_lacking = |&header: &Block| {
        loops.header(header) == Some(header)
            && wanted.contains(&heights[header])
            && preheader_and_latch(func, cfg, header).is_none()
    };
    let headers: Vec<Block> = cfg.reverse_postorder().iter().copied().filter(is_lacking).collect();
    let (cfg, dominators) = analyses.dominators(func);
    for header in headers {
        let sources = cfg.predecessors(header).iter();
        let (latches, entries): (Vec<Block>, Vec<Block>) =
            sources.partition(|&&source| cfg.is_retreating(source, header));
        if latches.len() > MAX_LATCHES
            || !latches.iter().all(|&latch| dominators.dominates(header, latch))
            || !entries.iter().chain(&latches).all(|&source| has_movable_edges(func, source))
        {
            continue;
        }
        if !matches!(entries[..], [only] if func.terminator_if(only, Opcode::Br).is_some()) {
            join_edges(func, entries, header);
        }
        if latches.len() > 1 {
            join_edges(func, latches, header);
        }
    }
}

pub(super) fn has_movable_edges(func: &Function, block: Block) -> bool {
    use Opcode::*;
    let branch = terminator(func, block);
    matches!(func[branch].opcode, Br | BrCond | Switch | BrJumpTable)
        && func.blocks_of(branch).len() <= MAX_TARGETS
}

/// Leads the edges from `sources` to `target` through a new block.
pub(super) fn join_edges(func: &mut Function, mut sources: Vec<Block>, target: Block) -> Block {
    let last = sources[sources.len() - 1];
    let joint = func.add_block_after(last);
    let mut builder = Builder::before(func, terminator(func, last));
    builder.cursor = Cursor::End(joint);
    builder.br(target);
    for &source in &sources {
        redirect(func, terminator(func, source), target, joint);
    }
    sources.sort_unstable();
    func.edit_phis(target, |func, phi| {
        let (moved, mut kept): (Vec<_>, Vec<_>) =
            func.phi_entries(phi).partition(|(source, _)| sources.binary_search(source).is_ok());
        let mut value = moved[0].1;
        if moved.iter().any(|&(_, other)| other != value) {
            value = func.add_reg(func.ty(value));
            add_phi(func, joint, value, &moved);
        }
        kept.push((joint, value));
        func.set_phi_entries(phi, &kept);
    });
    joint
}

/// The loops that have a preheader and one latch, in reverse postorder.
pub(super) fn collect<'a>(
    func: &Function,
    profile: &'a Profile,
    owners: &'a Owners,
) -> Vec<Loop<'a>> {
    let mut loops = Vec::new();
    let mut indices = IdVec::<Block, Option<u32>>::filled(func.block_count(), None);
    for &block in profile.cfg.reverse_postorder() {
        let Some(header) = owners[block] else { continue };
        if header == block
            && let Some([preheader, latch]) = preheader_and_latch(func, &profile.cfg, header)
        {
            indices[header] = Some(loops.len() as u32);
            loops.push(Loop {
                header,
                preheader,
                latch,
                blocks: Vec::new(),
                is_closed: false,
                profile,
                owners,
            });
        }
        if let Some(index) = indices[header] {
            loops[index as usize].blocks.push(block);
        }
    }
    loops
}

/// A use of a loop's value outside that loop.
struct Escape {
    header: Block,
    value: Reg,
    user: Inst,
    index: usize,
    /// Where the value is read: for a phi, at the end of a predecessor.
    block: Block,
}

/// Closes the loops that are marked as closed, but for the slots that mem2reg has yet to promote. One for
/// which that is impossible or too much work loses its mark.
pub(super) fn close(func: &mut Function, loops: &mut [Loop]) {
    let escapes = find_escapes(func, loops);
    for lp in loops.iter_mut().filter(|lp| lp.is_closed) {
        let start = escapes.partition_point(|escape| escape.header < lp.header);
        let end = escapes.partition_point(|escape| escape.header <= lp.header);
        let exits = lp.exit_blocks(func);
        let edges: usize = exits.iter().map(|&it| lp.profile.cfg.predecessors(it).len()).sum();
        if edges * (end - start) > MAX_CLOSING_WORK
            || !exits.iter().all(|&exit| has_small_phis(func, exit))
            || leaves_by_returning_call(func, lp)
        {
            lp.is_closed = false;
            continue;
        }
        for uses in escapes[start..end].chunk_by(|first, second| first.value == second.value) {
            close_value(func, lp, &exits, uses);
        }
        if func.debug.has_values() {
            for &exit in &exits {
                close_variables(func, lp, exit);
            }
        }
    }
}

/// Has the variables behind `exit` read its phis in place of the loop's values.
fn close_variables(func: &mut Function, lp: &Loop, exit: Block) {
    /// Further on, a variable that the loop has set is not shown.
    const MAX_INSTRUCTIONS: usize = 4096;
    let Profile { cfg, dominators, .. } = lp.profile;
    let mut closed = BTreeMap::new();
    if cfg.predecessors(exit).iter().all(|&source| lp.contains(source)) {
        for phi in func.phis(exit) {
            let value = func.uses(phi)[0];
            if lp.defines(func, value) && func.uses(phi).iter().all(|&other| other == value) {
                closed.insert(value, func.defs(phi)[0]);
            }
        }
    }
    if closed.is_empty() {
        return;
    }
    let subtree = dominators.subtree(exit);
    let blocks = &dominators.preorder()[subtree.start as usize..subtree.end as usize];
    let insts: Vec<Inst> =
        blocks.iter().flat_map(|&it| func.insts(it)).take(MAX_INSTRUCTIONS).collect();
    rename(func, insts, |reg| Some(closed.get(&reg).copied().unwrap_or(reg)));
}

/// The block that a `G_INVOKE` returns to can have no phi.
fn leaves_by_returning_call(func: &Function, lp: &Loop) -> bool {
    let mut calls = lp.blocks.iter().filter_map(|&block| func.terminator_if(block, Opcode::Invoke));
    calls.any(|call| !lp.contains(func.blocks_of(call)[0]))
}

/// Constants cost nothing wherever they stand. Outside the loop, they need no phi and no copy.
pub(super) fn hoist_constants(func: &mut Function, lp: &Loop) {
    for &block in &lp.blocks {
        let mut next = func.first_inst(block);
        while let Some(inst) = next {
            next = func.next_inst(inst);
            if func[inst].opcode.is_rematerializable() {
                func.move_inst(inst, func.end_of(lp.preheader));
            }
        }
    }
}

/// In order of loops and values.
fn find_escapes(func: &Function, loops: &[Loop]) -> Vec<Escape> {
    let mut escapes = Vec::new();
    let Some(&Loop { profile, owners, .. }) = loops.iter().find(|lp| lp.is_closed) else {
        return escapes;
    };
    let mut homes = IdVec::<Reg, Option<Block>>::filled(func.reg_count(), None);
    for lp in loops.iter().filter(|lp| lp.is_closed) {
        for &reg in lp.insts(func).flat_map(|inst| func.defs(inst)) {
            homes[reg] = Some(lp.header);
        }
    }
    for &home in profile.cfg.reverse_postorder() {
        for user in func.insts(home) {
            for (index, &value) in func.uses(user).iter().enumerate() {
                let Some(header) = homes[value] else { continue };
                let is_phi = func[user].opcode == Opcode::Phi;
                let block = if is_phi { func.blocks_of(user)[index] } else { home };
                if owners[block] != Some(header) {
                    escapes.push(Escape { header, value, user, index, block });
                }
            }
        }
    }
    escapes.sort_by_key(|escape| (escape.header, escape.value));
    escapes
}

/// A use that lies behind one exit reads a phi there. One that several exits lead to reads a slot
/// that each of them fills, from which mem2reg makes the phis on the way.
fn close_value(func: &mut Function, lp: &Loop, exits: &[Block], uses: &[Escape]) {
    let Profile { cfg, dominators, .. } = lp.profile;
    let value = uses[0].value;
    let ty = func.ty(value);
    let mut variable = None;
    let mut reload = |func: &mut Function, cursor: Cursor| {
        let variable = *variable.get_or_insert_with(|| Variable::new(func, ty));
        variable.get(&mut Builder::new(func, cursor))
    };

    let mut phis = BTreeMap::new();
    let mut needs_slot = false;
    for &Escape { user, index, block, .. } in uses {
        let is_only_way = |&&exit: &&Block| {
            dominators.dominates(exit, block)
                && cfg.predecessors(exit).iter().all(|&source| lp.contains(source))
        };
        let closed = match exits.iter().find(is_only_way) {
            Some(&exit) => *phis.entry(exit).or_insert_with(|| func.add_reg(ty)),
            None => {
                needs_slot = true;
                let is_phi = func[user].opcode == Opcode::Phi;
                reload(func, if is_phi { func.end_of(block) } else { Cursor::Before(user) })
            }
        };
        func.set_use(user, index, closed);
    }
    if needs_slot {
        let def = func.def(value).expect("the loop defines it");
        let home = match func[def].opcode {
            Opcode::Invoke => func.blocks_of(def)[0],
            _ => func.block_of(def).expect("the loop holds it"),
        };
        for &exit in exits.iter().filter(|&&exit| dominators.dominates(home, exit)) {
            phis.entry(exit).or_insert_with(|| func.add_reg(ty));
        }
    }
    for (&exit, &result) in &phis {
        let mut entries = Vec::new();
        for &source in cfg.predecessors(exit) {
            let held = if lp.contains(source) { value } else { reload(func, func.end_of(source)) };
            entries.push((source, held));
        }
        add_phi(func, exit, result, &entries);
    }
    let Some(variable) = variable else { return };
    for (exit, result) in phis {
        variable.set(&mut Builder::new(func, func.start_of(exit)), result);
    }
}
