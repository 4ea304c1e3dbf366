//! Rewrites of branches and of the edges between blocks.

use legato_mir::cfg::Cfg;
use legato_mir::{Block, Builder, Cursor, Function, Inst, Opcode, Reg, Regs, Type};

/// An edge is moved or added only where its target's phis have at most so many entries, which keeps
/// the work linear.
const FEW_PREDECESSORS: usize = 64;

fn terminator(func: &Function, block: Block, opcode: Opcode) -> Option<Inst> {
    func.last_inst(block).filter(|&last| func[last].opcode == opcode)
}

fn is_small(func: &Function, block: Block) -> bool {
    func.phis(block).next().is_none_or(|phi| func.uses(phi).len() <= FEW_PREDECESSORS)
}

/// Lets `edit` change the entries of each phi of `block`.
fn edit_phis(func: &mut Function, block: Block, mut edit: impl FnMut(&mut Vec<(Block, Reg)>)) {
    for phi in func.phis(block).collect::<Vec<_>>() {
        let mut entries =
            func.blocks_of(phi).iter().copied().zip(func.uses(phi).iter().copied()).collect();
        edit(&mut entries);
        let blocks = func.add_blocks(entries.iter().map(|&(block, _)| block));
        func.set_imm(phi, blocks);
        func.set_uses(phi, &entries.iter().map(|&(_, value)| value).collect::<Regs>());
    }
}

/// Turns each branch on a constant into a jump, and drops inversions of conditions. Says whether
/// any edge went.
pub(crate) fn fold(func: &mut Function, blocks: &[Block]) -> bool {
    let mut has_changed = false;
    for &block in blocks {
        let Some(branch) = terminator(func, block, Opcode::BrCond) else { continue };
        let ([condition], [yes, no]) =
            (func.regs(branch), [0, 1].map(|index| func.blocks_of(branch)[index]));
        if let Some(not) = func
            .def_if(condition, Opcode::Xor)
            .filter(|&xor| func.constant(func.uses(xor)[1]) == Some(-1))
        {
            func.set_use(branch, 0, func.uses(not)[0]);
            func.swap_successors(branch);
        } else if let Some(holds) = func.constant(condition).or((yes == no).then_some(0)) {
            let (taken, dropped) = if holds == 0 { (no, yes) } else { (yes, no) };
            if is_small(func, dropped) {
                edit_phis(func, dropped, |entries| {
                    entries.retain(|&(from, _)| from != block || yes == no)
                });
                Builder::before(func, branch).br(taken);
                func.erase(branch);
                has_changed = true;
            }
        }
    }
    has_changed
}

/// A branch on `a & b` or `a | b` becomes one on each, so that no flag needs a register.
pub(crate) fn split_conditions(func: &mut Function, blocks: &[Block]) {
    let mut work = blocks.to_vec();
    while let Some(block) = work.pop() {
        let Some(branch) = terminator(func, block, Opcode::BrCond) else { continue };
        let is_local = |reg: Reg| {
            func.def(reg).filter(|&def| func.use_count(reg) == 1 && func[def].opcode != Opcode::Phi)
        };
        let Some(logic) = is_local(func.uses(branch)[0])
            .filter(|&def| matches!(func[def].opcode, Opcode::And | Opcode::Or))
        else {
            continue;
        };
        let ([_, first, second], [yes, no]) =
            (func.regs(logic), [0, 1].map(|index| func.blocks_of(branch)[index]));
        if yes == no
            || !is_small(func, yes)
            || !is_small(func, no)
            || is_local(first).or(is_local(second)).is_none()
        {
            continue;
        }
        // The first test alone can lead to successor `decided`.
        let decided = usize::from(func[logic].opcode == Opcode::And);
        let (rest, position, shortcut) =
            (func.split_block(branch), func[branch].position, [yes, no][decided]);
        edit_phis(func, shortcut, |entries| {
            entries.extend(
                entries.iter().find(|entry| entry.0 == rest).map(|&(_, value)| (block, value)),
            )
        });
        let targets = if decided == 1 { [rest, shortcut] } else { [shortcut, rest] };
        let test = Builder { func, cursor: Cursor::End(block), position }
            .br_cond(first, targets[0], targets[1]);
        if func.is_unlikely(rest, decided) {
            func.mark_unlikely(test, decided);
        }
        func.set_use(branch, 0, second);
        func.erase(logic);
        work.extend([block, rest]);
    }
}

/// Edges that give a block's phis the same values, a constant among them, go through one new block
/// that makes the constant.
pub(crate) fn share_edges(func: &mut Function, cfg: &Cfg) {
    for &block in cfg.reverse_postorder() {
        let (Some(first), 3..) = (func.phis(block).next(), cfg.predecessors(block).len()) else {
            continue;
        };
        let is_movable = |source: Block| {
            [Opcode::Br, Opcode::BrCond]
                .iter()
                .any(|&opcode| terminator(func, source, opcode).is_some())
        };
        let mut edges: Vec<(Regs, Block)> =
            cfg.predecessors(block).iter().map(|&source| (Regs::new(), source)).collect();
        edges.sort_unstable_by_key(|&(_, source)| source);
        for phi in func.phis(block) {
            for (source, &value) in func.blocks_of(phi).iter().zip(func.uses(phi)) {
                let index = edges.binary_search_by_key(source, |&(_, source)| source);
                edges[index.expect("a phi has an entry for each predecessor")].0.push(value);
            }
        }
        let is_made = |&value: &Reg| {
            func.def(value).is_some_and(|def| crate::rewrite::is_placeless(func[def].opcode))
        };
        edges.retain(|(values, source)| is_movable(*source) && values.iter().any(is_made));
        edges.sort_unstable();
        let (mut moved, mut shared) = (Vec::new(), Vec::new());
        for group in edges
            .chunk_by(|first, second| first.0 == second.0)
            .filter(|group| (2..cfg.predecessors(block).len()).contains(&group.len()))
        {
            let (edge, position) =
                (func.add_block_after(group[group.len() - 1].1), func[first].position);
            Builder { func, cursor: Cursor::End(edge), position }.br(block);
            for &(_, source) in group {
                let branch = func.last_inst(source).expect("a block has a terminator");
                func.blocks_of_mut(branch)
                    .iter_mut()
                    .filter(|target| **target == block)
                    .for_each(|target| *target = edge);
                moved.push(source);
            }
            shared.push((edge, &group[0].0));
        }
        moved.sort_unstable();
        let mut index = 0;
        if !moved.is_empty() {
            edit_phis(func, block, |entries| {
                entries.retain(|(source, _)| moved.binary_search(source).is_err());
                entries.extend(shared.iter().map(|(edge, values)| (*edge, values[index])));
                index += 1;
            });
        }
    }
}

/// A jump to a block that only tests a phi of flags goes straight on, if its flag is constant.
pub(crate) fn thread_flags(func: &mut Function, blocks: &[Block]) -> bool {
    let mut has_changed = false;
    for &block in blocks {
        let (Some(phi), Some(branch)) =
            (func.phis(block).next(), terminator(func, block, Opcode::BrCond))
        else {
            continue;
        };
        let (flag, targets) =
            (func.defs(phi)[0], [0, 1].map(|index| func.blocks_of(branch)[index]));
        let is_plain = |target: Block| target != block && func.phis(target).next().is_none();
        if func.next_inst(phi) != Some(branch)
            || func.uses(branch) != [flag]
            || func.use_count(flag) != 1
            || !targets.into_iter().all(is_plain)
        {
            continue;
        }
        debug_assert_eq!(func.ty(flag), Type::I1);
        let entries: Vec<(Block, Reg)> =
            func.blocks_of(phi).iter().copied().zip(func.uses(phi).iter().copied()).collect();
        let stays = |&(source, value): &(Block, Reg)| {
            let jump =
                terminator(func, source, Opcode::Br).or(terminator(func, source, Opcode::BrCond));
            let (Some(jump), Some(holds)) = (jump, func.constant(value)) else { return true };
            func.blocks_of_mut(jump)
                .iter_mut()
                .filter(|target| **target == block)
                .for_each(|target| *target = targets[usize::from(holds == 0)]);
            false
        };
        let kept: Vec<_> = entries.iter().copied().filter(stays).collect();
        has_changed |= kept.len() < entries.len();
        edit_phis(func, block, |entries| entries.clone_from(&kept));
    }
    has_changed
}
