//! Arithmetic that reports overflow. Neighbours that pass a carry on keep it in the flags.

use iced_x86::Code::Bt_rm32_imm8;
use legato_isel::Register;
use legato_mir::Opcode::*;
use legato_mir::{self as mir, Reg};
use smallvec::{SmallVec, smallvec};

use super::build::*;
use super::{arithmetic, condition};
use crate::Selector;
use crate::inst::Operand;
use crate::op::{Alu, Condition, Op, Size, family};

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
    links[1..].iter().rev().for_each(|&inst| link(s, inst));
    if let Some(operands) = signed_operands(s, last) {
        operate(s, Alu::Sbb, operands);
        return Condition::Less;
    }
    link(s, last);
    match func[last].opcode {
        Uaddo | Usubo | Uadde | Usube => Condition::Below,
        _ => Condition::Overflow,
    }
}

/// The top words of a wide comparison, if their sign bits are flipped to make it a signed one.
fn signed_operands(s: &Selector, link: mir::Inst) -> Option<[Reg; 2]> {
    let func = s.func;
    let unflipped = |at: usize| match with_constant(func, func.uses(link)[at], Xor)? {
        (word, i64::MIN) => Some(word),
        _ => None,
    };
    let is_comparison = func[link].opcode == Usube && func.use_count(func.defs(link)[0]) == 0;
    is_comparison.then(|| Some([unflipped(0)?, unflipped(1)?]))?
}

fn link(s: &mut Selector, inst: mir::Inst) {
    let func = s.func;
    let (result, operands) = (func.defs(inst)[0], [0, 1].map(|at| func.uses(inst)[at]));
    let value = match func[inst].opcode {
        Uaddo | Saddo => operate(s, Alu::Add, commute(s, operands)),
        Uadde | Sadde => operate(s, Alu::Adc, commute(s, operands)),
        Usubo | Ssubo if func.use_count(result) == 0 => return condition::subtract(s, operands),
        Usubo | Ssubo => operate(s, Alu::Sub, operands),
        _ => operate(s, Alu::Sbb, operands),
    };
    define(s, result, value);
}

fn operate(s: &mut Selector, alu: Alu, [left, right]: [Reg; 2]) -> Register {
    let (left, (op, right)) = (s.input(left), alu_operand(s, alu, right));
    modify(s, op, left, right)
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
        modify(s, Op::sized(&family::IMUL, size), left, right)
    };
    define(s, result, product);
}
