//! Branches, and choices between two values.

use iced_x86::Code::Jmp_rm64;
use legato_isel::{Bank, Register};
use legato_mir as mir;

use super::build::*;
use super::condition::{self, Flags};
use super::float;
use crate::Selector;
use crate::inst::{Inst, Memory};
use crate::op::{Alu, Op, Size};

pub fn branch(s: &mut Selector, inst: mir::Inst) {
    let branch = match condition::test(s, s.func.uses(inst)[0]) {
        Flags::Single(condition) => Inst::Branch(condition),
        Flags::Equality { if_equal } => Inst::BranchOnEquality { if_equal },
    };
    s.emit(branch);
}

pub fn jump_through_table(s: &mut Selector, inst: mir::Inst) {
    let index = s.input(s.func.uses(inst)[0]);
    let table = s.compute(Bank::Integer, |to| Inst::TableAddress { to });
    let entry = Memory::Indexed { address: table.into(), index, shift: 2 };
    let distance = compute(s, Op::sign_extend(Size::Dword, Size::Qword), entry);
    let target = modify(s, Op::alu(Alu::Add, Size::Qword), distance, table);
    effect(s, Op::new(Jmp_rm64, Size::Qword), target);
}

pub fn jump_to_address(s: &mut Selector, inst: mir::Inst) {
    let target = operand(s, s.func.uses(inst)[0]);
    effect(s, Op::new(Jmp_rm64, Size::Qword), target);
}

pub fn choose(s: &mut Selector, inst: mir::Inst) -> Register {
    let [result, flag, yes, no] = s.func.regs(inst);
    let ty = s.func.ty(result);
    if let Some(result) = ty.is_float().then(|| float::choose(s, flag, [yes, no])).flatten() {
        return result;
    }
    // The register of `no` becomes the result's, so that should be the value that is not kept.
    let is_spare = |reg| s.func.constant(reg).is_some() || s.dies_here(reg);
    let is_swapped = is_spare(yes) && !is_spare(no);
    let mut condition = condition::test(s, flag).to_condition(s);
    let [mut yes, mut no] = [yes, no].map(|reg| s.input(reg));
    if is_swapped {
        (condition, yes, no) = (condition.inverse(), no, yes);
    }
    match Bank::of(ty) {
        Bank::Integer => modify(s, Op::move_if(condition, Size::whole(ty)), no, yes),
        Bank::Vector => s.compute(Bank::Vector, |to| Inst::MoveIf { condition, to, no, yes }),
    }
}
