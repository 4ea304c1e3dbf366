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

pub fn select(selector: &mut Selector, inst: mir::Inst) {
    let condition = chain(selector, inst);
    let flag = selector.func.defs(inst)[1];
    if selector.is_needed(flag) {
        let value = compute(selector, Op::set(condition), Operand::None);
        define(selector, flag, value);
    }
}

/// Selects `last` and the links that lead up to it, and gives the condition that is its flag.
pub fn chain(selector: &mut Selector, last: mir::Inst) -> Condition {
    let func = selector.func;
    if matches!(func[last].opcode, Umulo | Smulo) {
        multiply(selector, last);
        return Condition::Overflow;
    }
    let is_carry = |flag: Reg| {
        func.def(flag).is_some_and(|def| matches!(func[def].opcode, Uaddo | Usubo | Uadde | Usube))
    };
    let mut links: SmallVec<[mir::Inst; 4]> = smallvec![last];
    while let [_, _, carry] = *func.uses(links[links.len() - 1]) {
        if is_carry(carry)
            && let Some(previous) = selector.absorb_previous(carry)
        {
            links.push(previous);
        } else {
            // The first carry comes from a register.
            let carry = selector.input(carry);
            effect(selector, Op::from(Bt_rm32_imm8).with_byte(0), carry);
            break;
        }
    }
    for &inst in links[1..].iter().rev() {
        link(selector, inst);
    }
    if let Some(operands) = signed_operands(selector, last) {
        operate(selector, Alu::Sbb, operands);
        return Condition::Less;
    }
    link(selector, last);
    match func[last].opcode {
        Uaddo | Usubo | Uadde | Usube => Condition::Below,
        _ => Condition::Overflow,
    }
}

/// The top words of a wide comparison, if their sign bits are flipped to make it a signed one.
fn signed_operands(selector: &Selector, link: mir::Inst) -> Option<[Reg; 2]> {
    let func = selector.func;
    let unflipped = |at: usize| match func.with_constant(func.uses(link)[at], Xor)? {
        (word, i64::MIN) => Some(word),
        _ => None,
    };
    let is_comparison = func[link].opcode == Usube && func.use_count(func.defs(link)[0]) == 0;
    if is_comparison { Some([unflipped(0)?, unflipped(1)?]) } else { None }
}

/// Selects one instruction of a chain. Its carry comes from the flags, and goes there.
fn link(selector: &mut Selector, inst: mir::Inst) {
    let func = selector.func;
    let result = func.defs(inst)[0];
    let operands = [0, 1].map(|at| func.uses(inst)[at]);
    let value = match func[inst].opcode {
        Uaddo | Saddo => operate(selector, Alu::Add, commute(selector, operands)),
        Uadde | Sadde => operate(selector, Alu::Adc, commute(selector, operands)),
        Usubo | Ssubo if func.use_count(result) == 0 => {
            condition::subtract(selector, operands);
            return;
        }
        Usubo | Ssubo => operate(selector, Alu::Sub, operands),
        _ => operate(selector, Alu::Sbb, operands),
    };
    define(selector, result, value);
}

fn operate(selector: &mut Selector, alu: Alu, [left, right]: [Reg; 2]) -> Register {
    let left = selector.input(left);
    let (op, right) = alu_operand(selector, alu, right);
    modify(selector, op, left, right)
}

fn multiply(selector: &mut Selector, inst: mir::Inst) {
    let [result, _, left, right] = selector.func.regs(inst);
    let size = Size::of(selector.func.ty(result));
    let [left, right] = commute(selector, [left, right]);
    let product = if selector.func[inst].opcode == Umulo {
        arithmetic::full_product(selector, false, [left, right])[0]
    } else if let Some(factor) = immediate(selector.func, right) {
        let left = operand(selector, left);
        compute(selector, Op::multiply_immediate(size, factor), left)
    } else {
        let left = selector.input(left);
        let right = operand(selector, right);
        modify(selector, Op::sized(&family::IMUL, size), left, right)
    };
    define(selector, result, product);
}
