//! Branches, jumps, traps and selects.

use legato_isel::Register;
use legato_mir::{Inst, Opcode};

use super::build::Build;
use super::condition;
use super::constant::in_register;
use crate::inst::Source;
use crate::op::Op;
use crate::registers::ZERO;
use crate::{Selector, inst};

pub(super) fn leave(selector: &mut Selector, inst: Inst) {
    let made = match (selector.func[inst].opcode, selector.func.uses(inst)) {
        (Opcode::BrCond, &[flag]) => inst::Inst::Branch(condition::test(selector, flag)),
        (Opcode::BrJumpTable, &[index]) => inst::Inst::JumpTable { index: selector.input(index) },
        (_, &[address]) => inst::Inst::Effect(Op::Jalr.unary(ZERO, selector.input(address))),
        (Opcode::DebugTrap, _) => inst::Inst::Effect(Op::Ebreak.bare()),
        _ => inst::Inst::Effect(Op::Unimp.bare()),
    };
    selector.emit(made);
}

/// The result starts as one operand, and a branch skips the move of the other.
pub(super) fn choose(selector: &mut Selector, inst: Inst, to: Register) {
    let [_, flag, yes, no] = selector.func.regs(inst);
    let test = condition::test(selector, flag);
    // A number takes no register, and a value that dies here needs no copy to be overwritten.
    let is_number = |reg| selector.small_constant(reg).is_some();
    let keeps_yes =
        !is_number(yes) && (is_number(no) || selector.dies_here(yes) && !selector.dies_here(no));
    let (test, kept, moved) = if keeps_yes { (test.inverse(), yes, no) } else { (test, no, yes) };
    let from = match selector.small_constant(moved) {
        Some(number) => {
            Source::Immediate(in_register(selector.func.ty(moved), number.into()) as i16)
        }
        None => Source::Register(selector.input(moved)),
    };
    let old = selector.input(kept);
    selector.emit(inst::Inst::MoveIf { test, to, old, from });
}
