//! Arithmetic that reports overflow. Neighbours that pass a carry on keep it in the flags.

use iced_x86::Code::{Bt_rm32_imm8, Imul_r16_rm16};
use legato_mir::Opcode::*;
use legato_mir::{self as mir, Reg};
use smallvec::{SmallVec, smallvec};

use super::build::*;
use super::{arithmetic, condition};
use crate::Selector;
use crate::inst::Operand;
use crate::op::{Alu, Condition, Op, Size};

pub fn select(s: &mut Selector, inst: mir::Inst) {
    let (condition, flag) = (chain(s, inst), s.func.defs(inst)[1]);
    if s.is_needed(flag) {
        let value = compute(s, Op::set(condition), Operand::None);
        define(s, flag, value);
    }
}

/// Selects `last` and the links that lead up to it, and gives the condition that is its flag.
pub fn chain(s: &mut Selector, last: mir::Inst) -> Condition {
    let func = s.func;
    if matches!(func[last].opcode, Umulo | Smulo) {
        multiply(s, last);
        return Condition::Overflow;
    }
    let is_carry = |flag: Reg| {
        func.def(flag).is_some_and(|def| matches!(func[def].opcode, Uaddo | Usubo | Uadde | Usube))
    };
    let mut links: SmallVec<[mir::Inst; 4]> = smallvec![last];
    while let [_, _, carry] = *func.uses(links[links.len() - 1]) {
        match is_carry(carry).then(|| s.absorb_previous(carry)).flatten() {
            Some(previous) => links.push(previous),
            None => {
                let carry = s.input(carry);
                effect(s, Op::from(Bt_rm32_imm8).with_byte(0), carry);
                break;
            }
        }
    }
    links.into_iter().rev().for_each(|inst| link(s, inst));
    match func[last].opcode {
        Uaddo | Usubo | Uadde | Usube => Condition::Below,
        _ => Condition::Overflow,
    }
}

fn link(s: &mut Selector, inst: mir::Inst) {
    let func = s.func;
    let (result, uses) = (func.defs(inst)[0], func.uses(inst));
    let (size, operands) = (Size::of(func.ty(result)), [uses[0], uses[1]]);
    let (alu, [left, right]) = match func[inst].opcode {
        Uaddo | Saddo => (Alu::Add, commute(s, operands)),
        Uadde | Sadde => (Alu::Adc, commute(s, operands)),
        Usubo | Ssubo if func.use_count(result) == 0 => return condition::subtract(s, operands),
        Usubo | Ssubo => (Alu::Sub, operands),
        _ => (Alu::Sbb, operands),
    };
    let left = s.input(left);
    let (op, right) = match immediate(func, right) {
        Some(value) => (Op::alu_immediate(alu, size, value), Operand::None),
        None => (Op::alu(alu, size), operand(s, right)),
    };
    let value = modify(s, op, left, right);
    define(s, result, value);
}

fn multiply(s: &mut Selector, inst: mir::Inst) {
    let [result, _, left, right] = s.func.regs(inst);
    let (size, [left, right]) = (Size::of(s.func.ty(result)), commute(s, [left, right]));
    let product = if s.func[inst].opcode == Umulo {
        arithmetic::full_product(s, false, [left, right])[0]
    } else if let Some(factor) = immediate(s.func, right) {
        let left = operand(s, left);
        compute(s, Op::multiply_immediate(size, factor), left)
    } else {
        let (left, right) = (s.input(left), operand(s, right));
        modify(s, Op::unary(Imul_r16_rm16, size), left, right)
    };
    define(s, result, product);
}
