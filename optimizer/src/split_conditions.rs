//! Turns a branch on `a & b` or `a | b` into a branch on each, so that no flag needs a register.
//! A target that can chain comparisons does better without this.

use legato_mir::{Block, Builder, Cursor, Function, Inst, Opcode, Reg};

use crate::edges::{branch_targets, has_small_phis};

pub fn split_conditions(func: &mut Function) {
    let mut worklist: Vec<Block> = func.layout().collect();
    while let Some(block) = worklist.pop() {
        if let Some(branch) = func.terminator_if(block, Opcode::BrCond)
            && let Some(logic) = splittable_condition(func, branch)
        {
            let second_block = split(func, block, branch, logic);
            worklist.extend([block, second_block]);
        }
    }
}

/// The `G_AND` or `G_OR` that `branch` tests, if splitting saves a flag.
fn splittable_condition(func: &Function, branch: Inst) -> Option<Inst> {
    let single_use_def = |reg: Reg| {
        func.def(reg).filter(|&def| func.use_count(reg) == 1 && func[def].opcode != Opcode::Phi)
    };
    let logic = single_use_def(func.uses(branch)[0])?;
    let [yes, no] = branch_targets(func, branch);
    let applies = matches!(func[logic].opcode, Opcode::And | Opcode::Or)
        && yes != no
        && has_small_phis(func, yes)
        && has_small_phis(func, no)
        && func.uses(logic).iter().any(|&flag| single_use_def(flag).is_some());
    applies.then_some(logic)
}

/// Makes `block` test the first operand of `logic`, and gives the new block that tests the second.
fn split(func: &mut Function, block: Block, branch: Inst, logic: Inst) -> Block {
    let [_, first, second] = func.regs(logic);
    // The first test alone can decide for this successor.
    let shortcut_index = if func[logic].opcode == Opcode::And { 1 } else { 0 };
    let shortcut = branch_targets(func, branch)[shortcut_index];
    let second_block = func.split_block(branch);
    func.edit_phis(shortcut, |func, phi| {
        let mut entries: Vec<_> = func.phi_entries(phi).collect();
        let entry = entries.iter().find(|&&(source, _)| source == second_block);
        let &(_, value) = entry.expect("a phi has an entry for each predecessor");
        entries.push((block, value));
        func.set_phi_entries(phi, &entries);
    });

    let mut targets = [second_block; 2];
    targets[shortcut_index] = shortcut;
    let mut builder = Builder::before(func, branch);
    builder.cursor = Cursor::End(block);
    let first_branch = builder.br_cond(first, targets[0], targets[1]);
    if func.is_unlikely(second_block, shortcut_index) {
        func.mark_unlikely(first_branch, shortcut_index);
    }
    func.set_use(branch, 0, second);
    func.erase(logic);
    second_block
}
