//! Branches, and choices between two values.

use iced_x86::Code::Jmp_rm64;
use legato_isel::Bank;
use legato_mir::{self as mir, Opcode};
use smallvec::{SmallVec, smallvec};

use super::build::*;
use super::condition::{self, Flags};
use super::float;
use crate::Selector;
use crate::inst::{Inst, Memory, Operand};
use crate::op::{Alu, Condition, Op, Size};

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
    s.emit(Inst::TableJump { target });
}

pub fn jump_to_address(s: &mut Selector, inst: mir::Inst) {
    let target = operand(s, s.func.uses(inst)[0]);
    effect(s, Op::new(Jmp_rm64, Size::Qword), target);
}

/// Selects a `G_SELECT`, and those just before it that have the same condition.
pub fn choose(s: &mut Selector, inst: mir::Inst) {
    let func = s.func;
    let [result, flag, yes, no] = func.regs(inst);
    if func.ty(result).is_float()
        && let Some(value) = float::choose(s, flag, [yes, no])
    {
        return define(s, result, value);
    }
    let is_alike = |other: mir::Inst| {
        func[other].opcode == Opcode::Select
            && func.uses(other)[0] == flag
            && Bank::of(func.ty(func.defs(other)[0])) == Bank::Integer
    };
    let mut choices: SmallVec<[mir::Inst; 4]> = smallvec![inst];
    while choices.len() < choices.inline_size()
        && let Some(other) = s.absorb_previous_if(is_alike)
    {
        choices.push(other);
    }
    let condition = condition::test(s, flag).to_condition(s);
    choices.into_iter().rev().for_each(|choice| move_if(s, condition, choice));
}

fn move_if(s: &mut Selector, condition: Condition, choice: mir::Inst) {
    let [result, _, yes, no] = s.func.regs(choice);
    // The register of `no` becomes the result's, so that should be the value that is not kept.
    let is_swapped = match (s.func.constant(yes), s.func.constant(no)) {
        (Some(_), None) => s.func.def_if(no, Opcode::Phi).is_none() || s.is_needed(no),
        (None, None) => s.dies_here(yes) && !s.dies_here(no),
        _ => false,
    };
    let (condition, values) =
        if is_swapped { (condition.inverse(), [no, yes]) } else { (condition, [yes, no]) };
    let (ty, [yes, no]) = (s.func.ty(result), values.map(|reg| s.input(reg)));
    let value = match Bank::of(ty) {
        Bank::Integer => {
            modify(s, Op::move_if(condition, Size::whole(ty)), no, Operand::Anywhere(yes))
        }
        Bank::Vector => s.compute(Bank::Vector, |to| Inst::MoveIf { condition, to, no, yes }),
    };
    define(s, result, value);
}
