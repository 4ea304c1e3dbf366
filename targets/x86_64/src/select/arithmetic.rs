//! Sums, logic, products and quotients of scalar integers.
//!
//! Types below 32 bits are worked on in 32, and each result fills its register.

use iced_x86::Code::*;
use legato_isel::{Address, Bank, Register};
use legato_mir::Opcode::{self, *};
use legato_mir::{self as mir, Reg, Type};

use super::build::*;
use super::{bits, condition, extend, memory};
use crate::Selector;
use crate::inst::{Inst, Memory};
use crate::op::{Alu, Condition, Op, Shift, Size, family};

/// `left op right`, with a constant or a load as the right operand.
fn binary(selector: &mut Selector, alu: Alu, size: Size, [left, right]: [Reg; 2]) -> Register {
    let left = selector.input(left);
    match immediate(selector.func, right) {
        Some(value) => update(selector, Op::alu_immediate(alu, size, value), left),
        None => {
            let right = whole_operand(selector, right);
            let op = Op::alu(alu, size);
            match alu {
                Alu::Sub => modify(selector, op, left, right),
                _ => modify_either(selector, [op; 2], left, right),
            }
        }
    }
}

/// Whether a result is best put in the register of `reg`. Parameters and the results of calls
/// arrive in registers that their users seldom want, and a cast may share that of a source that lives on.
fn is_overwritable(selector: &Selector, reg: Reg) -> bool {
    let func = selector.func;
    let has_own_register = |def: mir::Inst| match func[def].opcode {
        Call => false,
        Trunc | Zext => func.use_count(func.uses(def)[0]) == 1,
        _ => true,
    };
    selector.dies_here(reg) && func.def(reg).is_some_and(has_own_register)
}

pub fn add_to_pointer(selector: &mut Selector, inst: mir::Inst) -> Register {
    let func = selector.func;
    let [pointer, base, step] = func.regs(inst);
    let is_symbolic = |def: mir::Inst| matches!(func[def].opcode, FrameIndex | GlobalValue);
    let terms = match selector.split_offset(pointer) {
        (root, _) if root == pointer && loaded_from(selector, step).is_some() => {
            return binary(selector, Alu::Add, Size::Qword, [base, step]);
        }
        (root, _) if root == pointer => match record_index(selector, step) {
            Some((index, shift)) => {
                Memory::Indexed { address: selector.address(base), index, shift }
            }
            None => memory::indexed(selector, inst),
        },
        (root, _) if func.def(root).is_some_and(is_symbolic) || !selector.is_needed(base) => {
            memory::place(selector, pointer)
        }
        _ => return add_terms(selector, Size::Qword, [base, step]),
    };
    sum(selector, Size::Qword, terms)
}

/// An offset such as `24 * x`, as a small multiple of `x` and a scale.
fn record_index(selector: &mut Selector, offset: Reg) -> Option<(Register, u8)> {
    let (value, factor) =
        selector.foldable(offset, Mul).and(selector.func.with_constant(offset, Mul))?;
    let shift = factor.trailing_zeros().min(3);
    let odd @ (3 | 5 | 9) = factor >> shift else { return None };
    let terms = times(selector.input(value), odd as u32);
    Some((sum(selector, Size::Qword, terms), shift as u8))
}

pub fn add(selector: &mut Selector, inst: mir::Inst) -> Register {
    let [result, left, right] = selector.func.regs(inst);
    let size = Size::whole(selector.func.ty(result));
    if let Some(sum) = add_carry(selector, size, inst) {
        return sum;
    }
    if selector.func[inst].opcode == Add {
        return add_terms(selector, size, commute(selector, [left, right]));
    }
    match immediate(selector.func, right).and_then(i32::checked_neg) {
        Some(step) => add_constant(selector, size, left, step),
        None if selector.func.constant(left) == Some(0) => {
            let right = selector.input(right);
            update(selector, Op::negate(size), right)
        }
        None => binary(selector, Alu::Sub, size, [left, right]),
    }
}

/// Adds or subtracts the outcome of a comparison that the carry flag holds.
fn add_carry(selector: &mut Selector, size: Size, inst: mir::Inst) -> Option<Register> {
    let [_, left, right] = selector.func.regs(inst);
    let is_add = selector.func[inst].opcode == Add;
    let borrow =
        |reg| condition::borrow(selector, selector.func.uses(selector.foldable(reg, Zext)?)[0]);
    let (value, operands) = match borrow(right) {
        Some(operands) => (left, operands),
        None => (right, borrow(left).filter(|_| is_add)?),
    };
    condition::subtract(selector, operands);
    let value = selector.input(value);
    let alu = if is_add { Alu::Adc } else { Alu::Sbb };
    Some(update(selector, Op::alu_immediate(alu, size, 0), value))
}

fn add_terms(selector: &mut Selector, size: Size, [left, right]: [Reg; 2]) -> Register {
    if let Some(step) = immediate(selector.func, right) {
        return add_constant(selector, size, left, step);
    }
    let is_scaled = |reg| scaled_term(selector, reg).is_some();
    let is_in_place = is_overwritable(selector, left) || loaded_from(selector, right).is_some();
    if is_in_place && !is_scaled(left) && !is_scaled(right) {
        return binary(selector, Alu::Add, size, [left, right]);
    }
    let terms = two_terms(selector, [left, right]);
    sum(selector, size, terms)
}

fn add_constant(selector: &mut Selector, size: Size, value: Reg, step: i32) -> Register {
    let is_in_registers = |selector: &Selector, add| {
        let is_plain = |&term: &Reg| {
            selector.func.constant(term).is_none() && loaded_from(selector, term).is_none()
        };
        selector.func.uses(add).iter().all(is_plain)
    };
    let terms = if let Some(add) =
        selector.foldable(value, Add).filter(|&add| is_in_registers(selector, add))
    {
        let [_, left, right] = selector.func.regs(add);
        two_terms(selector, [left, right])
    } else if let Some(terms) =
        selector.foldable(value, Mul).and_then(|mul| small_multiple(selector, mul))
    {
        terms
    } else if let Some((index, shift)) =
        scaled_term(selector, value).filter(|_| selector.func.use_count(value) == 1)
    {
        let index = selector.input(index);
        if shift == 1 { times(index, 2) } else { Memory::Scaled { index, shift, offset: 0 } }
    } else if is_overwritable(selector, value) {
        let value = selector.input(value);
        return update(selector, Op::increase(size, step), value);
    } else {
        Address::from(selector.input(value)).into()
    };
    sum(selector, size, terms.plus(step))
}

/// `reg` as an index and a scale, unless its own register is needed anyway.
fn scaled_term(selector: &Selector, reg: Reg) -> Option<(Reg, u8)> {
    memory::scaled(selector.func, reg).filter(|_| !selector.is_needed(reg))
}

/// The sum of two values as an addressing mode, in which one of them may be scaled.
fn two_terms(selector: &mut Selector, [left, right]: [Reg; 2]) -> Memory {
    let (base, (index, shift)) = match (scaled_term(selector, left), scaled_term(selector, right)) {
        (Some(scaled), None) => (right, scaled),
        (_, scaled) => (left, scaled.unwrap_or((right, 0))),
    };
    Memory::Indexed { address: selector.input(base).into(), index: selector.input(index), shift }
}

/// The sum that is `value` times 2, 3, 5 or 9.
fn times(value: Register, factor: u32) -> Memory {
    Memory::Indexed { address: value.into(), index: value, shift: (factor - 1).ilog2() as u8 }
}

/// A product that is a register plus a multiple of it.
fn small_multiple(selector: &mut Selector, product: mir::Inst) -> Option<Memory> {
    let [_, value, factor] = selector.func.regs(product);
    let factor = selector.func.constant(factor).filter(|factor| matches!(factor, 2 | 3 | 5 | 9))?;
    Some(times(selector.input(value), factor as u32))
}

pub fn logic(selector: &mut Selector, inst: mir::Inst) -> Register {
    let func = selector.func;
    let [result, left, right] = func.regs(inst);
    let ty = func.ty(result);
    let [left, right] = commute(selector, [left, right]);
    let size = Size::whole(ty);
    let opcode = func[inst].opcode;
    let alu = Alu::of(opcode);
    let op = match (opcode, func.unsigned_constant(right)) {
        (And, Some(0xff)) => return extend::low_part(selector, left, Size::Byte),
        (And, Some(0xffff)) => return extend::low_part(selector, left, Size::Word),
        (And, Some(0xffff_ffff)) => return extend::low_part(selector, left, Size::Dword),
        (And, Some(mask @ ..=0xffff_ffff)) if size == Size::Qword => {
            Op::alu_immediate(alu, Size::Dword, mask as i32)
        }
        (_, Some(bit)) if ty == Type::I1 => Op::alu_immediate(alu, size, bit as i32),
        // The bits that a shift has cleared take the constant as they would from a sum.
        (Or, Some(low))
            if memory::scaled(func, left).is_some_and(|(_, shift)| low >> shift == 0) =>
        {
            return add_constant(selector, size, left, low as i32);
        }
        (Xor, _) if func.constant(right) == Some(-1) => Op::not(size),
        _ if let Some(result) = bits::special_logic(selector, opcode, [left, right]) => {
            return result;
        }
        _ => return binary(selector, alu, size, [left, right]),
    };
    let left = selector.input(left);
    update(selector, op, left)
}

pub fn multiply(selector: &mut Selector, inst: mir::Inst) -> Register {
    let [result, left, right] = selector.func.regs(inst);
    let size = Size::whole(selector.func.ty(result));
    let [left, right] = commute(selector, [left, right]);
    if size == Size::Qword && partner(selector, inst).is_some() {
        return double(selector, inst);
    }
    let Some(factor) = immediate(selector.func, right) else {
        let left = selector.input(left);
        let right = whole_operand(selector, right);
        return modify_either(selector, [Op::sized(&family::IMUL, size); 2], left, right);
    };
    let shift = factor.trailing_zeros();
    let odd = match factor.checked_shr(shift) {
        Some(1) if shift > 0 => selector.input(left),
        Some(odd @ (3 | 5 | 9)) => {
            let terms = times(selector.input(left), odd as u32);
            sum(selector, size, terms)
        }
        _ => {
            let left = whole_operand(selector, left);
            return compute(selector, Op::multiply_immediate(size, factor), left);
        }
    };
    if shift == 0 { odd } else { update(selector, Op::shift(Shift::Shl, size, shift as u8), odd) }
}

/// The two halves of a product.
pub fn full_product(
    selector: &mut Selector,
    is_signed: bool,
    [left, right]: [Reg; 2],
) -> [Register; 2] {
    let size = Size::of(selector.func.ty(left));
    let op = Op::sized(if is_signed { &family::IMUL_DOUBLE } else { &family::MUL }, size);
    let results = [selector.temporary(Bank::Integer), selector.temporary(Bank::Integer)];
    // A constant is made anew, so it is the one to overwrite.
    let operands =
        if selector.func.constant(right).is_some() { [right, left] } else { [left, right] };
    let [left, right] = operands.map(|reg| selector.input(reg));
    selector.emit(Inst::Double { op, results, left, above: None, right });
    results
}

/// The quotient and the remainder.
fn divide(selector: &mut Selector, is_signed: bool, operands: [Reg; 2]) -> [Register; 2] {
    let size = Size::of(selector.func.ty(operands[0]));
    let [left, right] = operands.map(|reg| selector.input(reg));
    let above = Some(if is_signed {
        let op = Op::either([Cdq, Cqo], size);
        selector.compute(Bank::Integer, |to| Inst::SpreadSign { op, to, from: left })
    } else {
        zero(selector)
    });
    let op = Op::sized(if is_signed { &family::IDIV } else { &family::DIV }, size);
    let results = [selector.temporary(Bank::Integer), selector.temporary(Bank::Integer)];
    selector.emit(Inst::Double { op, results, left, above, right });
    results
}

/// One of the two results of a multiplication or a division. If a nearby instruction wants the
/// other, the earlier of the two computes both.
pub fn double(selector: &mut Selector, inst: mir::Inst) -> Register {
    let func = selector.func;
    let [result, left, right] = func.regs(inst);
    let mut opcode = func[inst].opcode;
    let partner = partner(selector, inst);
    let own = usize::from(is_second_result(opcode));
    if let Some(Partner { inst: other, is_earlier }) = partner {
        if is_earlier {
            selector.output(func.defs(other)[0]);
            return selector.output(result);
        }
        opcode = if opcode == Mul { func[other].opcode } else { opcode };
    }
    let results = match opcode {
        Smulh | Umulh => full_product(selector, opcode == Smulh, [left, right]),
        _ => divide(selector, matches!(opcode, Sdiv | Srem), [left, right]),
    };
    if let Some(Partner { inst: other, .. }) = partner {
        define(selector, func.defs(other)[0], results[1 - own]);
    }
    results[own]
}

fn is_second_result(opcode: Opcode) -> bool {
    matches!(opcode, Smulh | Umulh | Srem | Urem)
}

#[derive(Clone, Copy)]
struct Partner {
    inst: mir::Inst,
    is_earlier: bool,
}

/// The instruction that wants the other result of the same machine instruction, such as the
/// remainder beside a quotient. Each of the two must be the nearest such instruction to the other.
fn partner(selector: &Selector, inst: mir::Inst) -> Option<Partner> {
    const REACH: usize = 8;
    let func = selector.func;
    let is_same = |(&first, &second): (&Reg, &Reg)| {
        first == second
            || func.constant(first).is_some_and(|value| func.constant(second) == Some(value))
    };
    let nearest = |inst: mir::Inst| {
        let fits = |&other: &mir::Inst| {
            let mut pair = [func[inst].opcode, func[other].opcode];
            pair.sort_unstable();
            matches!(pair, [Mul, Smulh | Umulh] | [Sdiv, Srem] | [Udiv, Urem])
                && func.uses(inst).iter().zip(func.uses(other)).all(is_same)
        };
        [true, false].into_iter().find_map(|is_earlier| {
            let step = |&at: &_| if is_earlier { func.prev_inst(at) } else { func.next_inst(at) };
            let inst = std::iter::successors(step(&inst), step).take(REACH).find(fits)?;
            Some(Partner { inst, is_earlier })
        })
    };
    let is_shared = |&reg: &Reg| func.use_count(reg) > 1 || func.constant(reg).is_some();
    if !func.uses(inst).iter().all(is_shared) {
        return None;
    }
    nearest(inst).filter(|other| nearest(other.inst).is_some_and(|back| back.inst == inst))
}

pub fn absolute(selector: &mut Selector, inst: mir::Inst) -> Register {
    let [_, value] = selector.func.regs(inst);
    let size = Size::of(selector.func.ty(value));
    let value = selector.input(value);
    let negated = update(selector, Op::negate(size), value);
    modify(selector, Op::move_if(Condition::Sign, size), negated, value)
}
