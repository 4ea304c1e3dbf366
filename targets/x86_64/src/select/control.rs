//! Branches, and choices between two values.

use iced_x86::Code::Jmp_rm64;
use legato_isel::Bank;
use legato_mir::{self as mir, Opcode};
use smallvec::{SmallVec, smallvec};

use super::build::*;
use super::condition::{self, Flags};
use super::float;
use crate::inst::{Inst, Memory, Operand};
use crate::op::form::Width;
use crate::op::{Alu, Condition, Op, Size};
use crate::{Selector, moves};

#[inline(never)]
pub fn branch(selector: &mut Selector, inst: mir::Inst) {
    let branch = match condition::test(selector, selector.func.uses(inst)[0]) {
        Flags::Single(condition) => Inst::Branch(condition),
        Flags::Equality { if_equal } => Inst::BranchOnEquality { if_equal },
    };
    selector.emit(branch);
}

pub fn jump_through_table(selector: &mut Selector, inst: mir::Inst) {
    let index = selector.input(selector.func.uses(inst)[0]);
    let table = selector.compute(Bank::Integer, |to| Inst::TableAddress { to });
    let entry = Memory::Indexed { address: table.into(), index, shift: 2 };
    let distance = compute(selector, Op::sign_extend(Size::Dword, Size::Qword), entry);
    let target = modify(selector, Op::alu(Alu::Add, Size::Qword), distance, table);
    selector.emit(Inst::TableJump { target });
}

pub fn jump_to_address(selector: &mut Selector, inst: mir::Inst) {
    let target = operand(selector, selector.func.uses(inst)[0]);
    effect(selector, Op::new(Jmp_rm64, Size::Qword), target);
}

/// Selects a `G_SELECT`, and those just before it that have the same condition.
pub fn choose(selector: &mut Selector, inst: mir::Inst) {
    let func = selector.func;
    let [result, flag, yes, no] = func.regs(inst);
    if func.ty(result).is_float()
        && let Some(value) = float::choose(selector, flag, [yes, no])
    {
        define(selector, result, value);
        return;
    }
    let is_alike = |other: mir::Inst| {
        func[other].opcode == Opcode::Select
            && func.uses(other)[0] == flag
            && Bank::of(func.ty(func.defs(other)[0])) == Bank::Integer
    };
    let mut choices: SmallVec<[mir::Inst; 4]> = smallvec![inst];
    while choices.len() < choices.inline_size()
        && let Some(other) = selector.absorb_previous_if(is_alike)
    {
        choices.push(other);
    }
    let condition = condition::test(selector, flag).to_condition(selector);
    for choice in choices.into_iter().rev() {
        move_if(selector, condition, choice);
    }
}

fn move_if(selector: &mut Selector, condition: Condition, choice: mir::Inst) {
    let [result, _, yes, no] = selector.func.regs(choice);
    // The register of `no` becomes the result's, so that should be the value that is not kept.
    let is_swapped = match (selector.func.constant(yes), selector.func.constant(no)) {
        (Some(_), None) => {
            selector.func.def_if(no, Opcode::Phi).is_none() || selector.is_needed(no)
        }
        (None, None) => selector.dies_here(yes) && !selector.dies_here(no),
        _ => false,
    };
    let (condition, values) =
        if is_swapped { (condition.inverse(), [no, yes]) } else { (condition, [yes, no]) };
    let ty = selector.func.ty(result);
    let [yes, no] = values.map(|reg| selector.input(reg));
    let value = match Bank::of(ty) {
        Bank::Integer => {
            let ops = [condition, condition.inverse()].map(|it| Op::move_if(it, Size::whole(ty)));
            modify_either(selector, ops, no, Operand::Anywhere(yes))
        }
        Bank::Vector => {
            let copy = moves::vector_copy(selector.target.features, Width::of(ty));
            let to = selector.register_for(ty);
            selector.emit(Inst::MoveIf { condition, copy, to, no, yes });
            to
        }
    };
    define(selector, result, value);
}
