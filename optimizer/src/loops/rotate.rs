//! Rotation: a loop that tests at its top becomes one that tests at its bottom, behind a copy of the
//! test.
//!
//! ```text
//! while i < n { body }    ->    if i < n { do { body } while i < n }
//! ```
//!
//! An iteration then has one branch, and the preheader runs only if the body does, so that loads
//! may be hoisted to it.

use foldhash::HashMap;
use legato_mir::debug::rename;
use legato_mir::{Builder, Cursor, Function, Imm, Inst, Opcode, Reg};

use super::copy::Copier;
use super::nest::{
    self, Exit, Loop, LoopPass, aborts, add_phi, add_predecessor, size_of, terminator,
};
use super::range::constant_outcome;
use crate::ssa::is_duplicable;
use crate::{Context, Steps};

/// A larger header is not worth a copy.
const MAX_HEADER_SIZE: usize = 16;

pub fn rotate_loops(func: &mut Function, cx: &mut Context) {
    nest::inside_out(func, cx, &Rotation);
}

struct Rotation;

impl LoopPass for Rotation {
    fn needs_closing(&self, func: &Function, lp: &Loop) -> bool {
        test_at_top(func, lp).is_some()
    }

    fn run(&self, func: &mut Function, lp: &Loop, steps: &mut Steps) -> bool {
        let Some(exit) = test_at_top(func, lp).filter(|_| lp.is_closed) else { return false };
        rotate(func, lp, exit, steps);
        true
    }
}

fn test_at_top(func: &Function, lp: &Loop) -> Option<Exit> {
    let exit = lp.exit(func, lp.header)?;
    let is_rotated = lp.exit(func, lp.latch).is_some_and(|last| !aborts(func, last.outside));
    let size: usize = func.insts(lp.header).map(|inst| size_of(func, inst)).sum();
    let applies = !is_rotated
        && lp.header != lp.latch
        && !(aborts(func, exit.outside) && lp.may_leave_from(func, lp.latch))
        && size <= MAX_HEADER_SIZE
        && lp.profile.cfg.predecessors(exit.inside) == [lp.header]
        && func.insts(lp.header).all(|inst| is_duplicable(func, inst));
    applies.then_some(exit)
}

fn rotate(func: &mut Function, lp: &Loop, exit: Exit, steps: &mut Steps) {
    steps.note(func, exit.branch, "rotate the loop");
    let mut first = Copier::first_iteration(func, lp);
    let insts: Vec<Inst> = func.insts(lp.header).collect();
    func.erase(terminator(func, lp.preheader));
    for &inst in &insts {
        if func[inst].opcode != Opcode::Phi {
            first.copy_inst(func, inst, Cursor::End(lp.preheader));
        }
    }
    if let Some(holds) = constant_outcome(func, first.value(exit.condition)) {
        nest::decide(func, terminator(func, lp.preheader), holds);
    }
    for target in [exit.inside, exit.outside] {
        add_predecessor(func, target, lp.preheader, lp.header, |_, reg| first.value(reg));
    }
    func.edit_phis(lp.header, |func, phi| func.retain_phi_entries(phi, |from| from == lp.latch));
    join_header_values(func, lp, exit, &first);
    append_header_to_latch(func, lp);
}

/// What the old header defines now comes from it or from its copy, and so needs a phi in the new one.
fn join_header_values(func: &mut Function, lp: &Loop, exit: Exit, first: &Copier) {
    let mut users: Vec<Inst> = lp.insts(func).collect();
    users.extend(lp.exit_blocks(func).into_iter().flat_map(|block| func.phis(block)));
    let mut joined = HashMap::<Reg, Reg>::default();
    for user in users {
        for index in 0..func.uses(user).len() {
            let value = func.uses(user)[index];
            let place = match func[user].opcode {
                Opcode::Phi => func.blocks_of(user)[index],
                _ => func.block_of(user).expect("the loop holds it"),
            };
            if place == lp.header || !lp.contains(place) || !first.has(value) {
                continue;
            }
            let result = *joined.entry(value).or_insert_with(|| {
                let result = func.add_reg(func.ty(value));
                let entries = [(lp.preheader, first.value(value)), (lp.header, value)];
                add_phi(func, exit.inside, result, &entries);
                result
            });
            func.set_use(user, index, result);
        }
    }
    if func.debug.has_values() {
        let body = lp.blocks.iter().filter(|&&block| block != lp.header);
        let body: Vec<Inst> = body.flat_map(|&block| func.insts(block)).collect();
        rename(
            func,
            body,
            |reg| if first.has(reg) { joined.get(&reg).copied() } else { Some(reg) },
        );
    }
}

fn append_header_to_latch(func: &mut Function, lp: &Loop) {
    let Some(jump) = func.terminator_if(lp.latch, Opcode::Br) else { return };
    func.erase(jump);
    for target in func.successors(lp.header).to_vec() {
        func.rename_predecessor(target, lp.header, lp.latch);
    }
    while let Some(inst) = func.first_inst(lp.header) {
        if func[inst].opcode == Opcode::Phi {
            let [result, value] = func.regs(inst);
            func.erase(inst);
            Builder::new(func, Cursor::End(lp.latch)).copy(result, value);
        } else {
            func.move_inst(inst, Cursor::End(lp.latch));
        }
    }
    // It is unreachable now, and goes with the other such blocks.
    Builder::new(func, Cursor::End(lp.header)).inst(Opcode::Unreachable, &[], &[], Imm::None);
}
