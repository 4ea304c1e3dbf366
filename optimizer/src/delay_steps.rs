//! Moves the step that gives a variable its next value to below the last use of the old one. The two
//! are then never live together, so they can share a register and the phi takes no move.
//!
//! ```text
//! %next = G_PTR_ADD %p, 1             %byte = G_LOAD %p
//! %byte = G_LOAD %p           ->      %next = G_PTR_ADD %p, 1
//! ```

use legato_mir::cfg::Analyses;
use legato_mir::debug::postpone;
use legato_mir::{Cursor, Function, Inst, Opcode, Reg};

/// How many instructions a step may pass.
const HORIZON: usize = 24;

pub fn delay_steps(func: &mut Function, analyses: &mut Analyses) {
    let mut steps = Vec::new();
    for &block in analyses.cfg(func).reverse_postorder() {
        for phi in func.phis(block) {
            steps.extend(func.uses(phi).iter().filter_map(|&value| as_step(func, value)));
        }
    }
    steps.dedup();
    for step in steps {
        if let Some(reader) = last_reader(func, step)
            && let Some(next) = func.next_inst(reader)
        {
            func.move_inst(step, Cursor::Before(next));
            postpone(func, step, next);
        }
    }
}

/// The definition of `value`, if that changes by a constant what has other users too.
#[inline]
fn as_step(func: &Function, value: Reg) -> Option<Inst> {
    use Opcode::*;
    let def = func.def(value)?;
    let is_step = matches!(func[def].opcode, Add | Sub | PtrAdd | And | Or | Shl | Lshr | Ashr)
        && func.use_count(func.uses(def)[0]) > 1
        && func.constant(func.uses(def)[1]).is_some();
    is_step.then_some(def)
}

/// The last instruction after `step` that needs its operand, up to the first that needs its result.
fn last_reader(func: &Function, step: Inst) -> Option<Inst> {
    let [new, old, _] = func.regs(step);
    // Selection folds an offset into the access, which then reads the base.
    let is_old = |&reg: &Reg| {
        reg == old || func.def_if(reg, Opcode::PtrAdd).is_some_and(|add| func.uses(add)[0] == old)
    };
    let mut reader = None;
    // It also folds a load into the user of that.
    let mut loaded = None;
    for inst in std::iter::successors(func.next_inst(step), |&at| func.next_inst(at)).take(HORIZON)
    {
        let uses = func.uses(inst);
        // Nothing may come between a flag and the instruction that takes it over.
        if uses.contains(&new) || func.defs(inst).len() > 1 || func[inst].opcode == Opcode::Call {
            break;
        }
        if uses.iter().any(is_old) {
            reader = Some(inst);
            loaded = func.defs(inst).first().filter(|_| func[inst].opcode == Opcode::Load);
        } else if loaded.is_some_and(|value| uses.contains(value)) && func.next_inst(inst).is_some()
        {
            reader = Some(inst);
        }
    }
    reader
}
