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
fn binary(s: &mut Selector, alu: Alu, size: Size, [left, right]: [Reg; 2]) -> Register {
    let left = s.input(left);
    match immediate(s.func, right) {
        Some(value) => update(s, Op::alu_immediate(alu, size, value), left),
        None => {
            let right = whole_operand(s, right);
            modify(s, Op::alu(alu, size), left, right)
        }
    }
}

/// Whether a result is best put in the register of `reg`. Parameters and the results of calls
/// arrive in registers that their users seldom want.
fn is_spent(s: &Selector, reg: Reg) -> bool {
    s.dies_here(reg) && s.func.def(reg).is_some_and(|def| s.func[def].opcode != Call)
}

pub fn add_to_pointer(s: &mut Selector, inst: mir::Inst) -> Register {
    let func = s.func;
    let [pointer, base, step] = func.regs(inst);
    let is_symbolic = |def: mir::Inst| matches!(func[def].opcode, FrameIndex | GlobalValue);
    let terms = match s.split_offset(pointer) {
        (root, _) if root == pointer && loaded_from(s, step).is_some() => {
            return binary(s, Alu::Add, Size::Qword, [base, step]);
        }
        (root, _) if root == pointer => match record_index(s, step) {
            Some((index, shift)) => Memory::Indexed { address: s.address(base), index, shift },
            None => memory::indexed(s, inst),
        },
        (root, _) if func.def(root).is_some_and(is_symbolic) || !s.is_needed(base) => {
            memory::place(s, pointer)
        }
        _ => return add_terms(s, Size::Qword, [base, step]),
    };
    sum(s, Size::Qword, terms)
}

/// An offset such as `24 * x`, as a small multiple of `x` and a scale.
fn record_index(s: &mut Selector, offset: Reg) -> Option<(Register, u8)> {
    let (value, factor) = s.foldable(offset, Mul).and(with_constant(s.func, offset, Mul))?;
    let shift = factor.trailing_zeros().min(3);
    let odd @ (3 | 5 | 9) = factor >> shift else { return None };
    let terms = times(s.input(value), odd as u32);
    Some((sum(s, Size::Qword, terms), shift as u8))
}

pub fn add(s: &mut Selector, inst: mir::Inst) -> Register {
    let [result, left, right] = s.func.regs(inst);
    let size = Size::whole(s.func.ty(result));
    if let Some(sum) = add_carry(s, size, inst) {
        return sum;
    }
    if s.func[inst].opcode == Add {
        return add_terms(s, size, commute(s, [left, right]));
    }
    match immediate(s.func, right).and_then(i32::checked_neg) {
        Some(step) => add_constant(s, size, left, step),
        None if s.func.constant(left) == Some(0) => {
            let right = s.input(right);
            update(s, Op::negate(size), right)
        }
        None => binary(s, Alu::Sub, size, [left, right]),
    }
}

/// Adds or subtracts the outcome of a comparison that the carry flag holds.
fn add_carry(s: &mut Selector, size: Size, inst: mir::Inst) -> Option<Register> {
    let ([_, left, right], is_add) = (s.func.regs(inst), s.func[inst].opcode == Add);
    let borrow = |reg| condition::borrow(s, s.func.uses(s.foldable(reg, Zext)?)[0]);
    let (value, operands) = match borrow(right) {
        Some(operands) => (left, operands),
        None => (right, borrow(left).filter(|_| is_add)?),
    };
    condition::subtract(s, operands);
    let value = s.input(value);
    Some(update(s, Op::alu_immediate(if is_add { Alu::Adc } else { Alu::Sbb }, size, 0), value))
}

fn add_terms(s: &mut Selector, size: Size, [left, right]: [Reg; 2]) -> Register {
    if let Some(step) = immediate(s.func, right) {
        return add_constant(s, size, left, step);
    }
    let is_scaled = |reg| scaled_term(s, reg).is_some();
    let is_in_place = is_spent(s, left) || loaded_from(s, right).is_some();
    if is_in_place && !is_scaled(left) && !is_scaled(right) {
        return binary(s, Alu::Add, size, [left, right]);
    }
    let terms = two_terms(s, [left, right]);
    sum(s, size, terms)
}

fn add_constant(s: &mut Selector, size: Size, value: Reg, step: i32) -> Register {
    let is_in_registers = |s: &Selector, add| {
        let is_plain =
            |&term: &Reg| s.func.constant(term).is_none() && loaded_from(s, term).is_none();
        s.func.uses(add).iter().all(is_plain)
    };
    let terms = if let Some(add) = s.foldable(value, Add).filter(|&add| is_in_registers(s, add)) {
        let [_, left, right] = s.func.regs(add);
        two_terms(s, [left, right])
    } else if let Some(terms) = s.foldable(value, Mul).and_then(|mul| small_multiple(s, mul)) {
        terms
    } else if let Some((index, shift)) =
        scaled_term(s, value).filter(|_| s.func.use_count(value) == 1)
    {
        let index = s.input(index);
        if shift == 1 { times(index, 2) } else { Memory::Scaled { index, shift, offset: 0 } }
    } else if is_spent(s, value) {
        let value = s.input(value);
        return update(s, Op::increase(size, step), value);
    } else {
        Address::from(s.input(value)).into()
    };
    sum(s, size, terms.plus(step))
}

fn scaled_term(s: &Selector, reg: Reg) -> Option<(Reg, u8)> {
    memory::scaled(s.func, reg).filter(|_| !s.is_needed(reg))
}

fn two_terms(s: &mut Selector, [left, right]: [Reg; 2]) -> Memory {
    let (base, (index, shift)) = match (scaled_term(s, left), scaled_term(s, right)) {
        (Some(scaled), None) => (right, scaled),
        (_, scaled) => (left, scaled.unwrap_or((right, 0))),
    };
    Memory::Indexed { address: s.input(base).into(), index: s.input(index), shift }
}

/// The sum that is `value` times 2, 3, 5 or 9.
fn times(value: Register, factor: u32) -> Memory {
    Memory::Indexed { address: value.into(), index: value, shift: (factor - 1).ilog2() as u8 }
}

/// A product that is a register plus a multiple of it.
fn small_multiple(s: &mut Selector, product: mir::Inst) -> Option<Memory> {
    let [_, value, factor] = s.func.regs(product);
    let factor = s.func.constant(factor).filter(|factor| matches!(factor, 2 | 3 | 5 | 9))?;
    Some(times(s.input(value), factor as u32))
}

pub fn logic(s: &mut Selector, inst: mir::Inst) -> Register {
    let func = s.func;
    let [result, left, right] = func.regs(inst);
    let (ty, [left, right]) = (func.ty(result), commute(s, [left, right]));
    let (size, opcode) = (Size::whole(ty), func[inst].opcode);
    let alu = Alu::of(opcode);
    let op = match (opcode, func.unsigned_constant(right)) {
        (And, Some(0xff)) => return extend::low_part(s, left, Size::Byte),
        (And, Some(0xffff)) => return extend::low_part(s, left, Size::Word),
        (And, Some(0xffff_ffff)) => return extend::low_part(s, left, Size::Dword),
        (And, Some(mask @ ..=0xffff_ffff)) if size == Size::Qword => {
            Op::alu_immediate(alu, Size::Dword, mask as i32)
        }
        (_, Some(bit)) if ty == Type::I1 => Op::alu_immediate(alu, size, bit as i32),
        // The bits that a shift has cleared take the constant as they would from a sum.
        (Or, Some(low))
            if memory::scaled(func, left).is_some_and(|(_, shift)| low >> shift == 0) =>
        {
            return add_constant(s, size, left, low as i32);
        }
        (Xor, _) if func.constant(right) == Some(-1) => Op::not(size),
        _ if let Some(result) = bits::special_logic(s, opcode, [left, right]) => return result,
        _ => return binary(s, alu, size, [left, right]),
    };
    let left = s.input(left);
    update(s, op, left)
}

pub fn multiply(s: &mut Selector, inst: mir::Inst) -> Register {
    let [result, left, right] = s.func.regs(inst);
    let (size, [left, right]) = (Size::whole(s.func.ty(result)), commute(s, [left, right]));
    if size == Size::Qword && partner(s, inst).is_some() {
        return double(s, inst);
    }
    let Some(factor) = immediate(s.func, right) else {
        let (left, right) = (s.input(left), whole_operand(s, right));
        return modify(s, Op::sized(&family::IMUL, size), left, right);
    };
    let shift = factor.trailing_zeros();
    let odd = match factor.checked_shr(shift) {
        Some(1) if shift > 0 => s.input(left),
        Some(odd @ (3 | 5 | 9)) => {
            let terms = times(s.input(left), odd as u32);
            sum(s, size, terms)
        }
        _ => {
            let left = whole_operand(s, left);
            return compute(s, Op::multiply_immediate(size, factor), left);
        }
    };
    if shift == 0 { odd } else { update(s, Op::shift(Shift::Shl, size, shift as u8), odd) }
}

/// The two halves of a product.
pub fn full_product(s: &mut Selector, is_signed: bool, [left, right]: [Reg; 2]) -> [Register; 2] {
    let size = Size::of(s.func.ty(left));
    let op = Op::sized(if is_signed { &family::IMUL_DOUBLE } else { &family::MUL }, size);
    let results = [(); 2].map(|()| s.temporary(Bank::Integer));
    // A constant is made anew, so it is the one to overwrite.
    let operands = if s.func.constant(right).is_some() { [right, left] } else { [left, right] };
    let [left, right] = operands.map(|reg| s.input(reg));
    s.emit(Inst::Double { op, results, left, above: None, right });
    results
}

/// The quotient and the remainder.
fn divide(s: &mut Selector, is_signed: bool, operands: [Reg; 2]) -> [Register; 2] {
    let size = Size::of(s.func.ty(operands[0]));
    let [left, right] = operands.map(|reg| s.input(reg));
    let above = Some(if is_signed {
        let op = Op::either([Cdq, Cqo], size);
        s.compute(Bank::Integer, |to| Inst::SpreadSign { op, to, from: left })
    } else {
        zero(s, Bank::Integer)
    });
    let op = Op::sized(if is_signed { &family::IDIV } else { &family::DIV }, size);
    let results = [(); 2].map(|()| s.temporary(Bank::Integer));
    s.emit(Inst::Double { op, results, left, above, right });
    results
}

/// One of the two results of a multiplication or a division. If a nearby instruction wants the
/// other, the earlier of the two computes both.
pub fn double(s: &mut Selector, inst: mir::Inst) -> Register {
    let func = s.func;
    let ([result, left, right], mut opcode) = (func.regs(inst), func[inst].opcode);
    let (partner, own) = (partner(s, inst), usize::from(is_second_result(opcode)));
    if let Some(Partner { inst: other, is_earlier }) = partner {
        if is_earlier {
            s.output(func.defs(other)[0]);
            return s.output(result);
        }
        opcode = if opcode == Mul { func[other].opcode } else { opcode };
    }
    let results = match opcode {
        Smulh | Umulh => full_product(s, opcode == Smulh, [left, right]),
        _ => divide(s, matches!(opcode, Sdiv | Srem), [left, right]),
    };
    if let Some(Partner { inst: other, .. }) = partner {
        define(s, func.defs(other)[0], results[1 - own]);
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

/// The instruction that wants the other result of the same machine instruction, if each of the two
/// is the other's first choice.
fn partner(s: &Selector, inst: mir::Inst) -> Option<Partner> {
    const REACH: usize = 8;
    let func = s.func;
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
    if !s.settings.optimize || !func.uses(inst).iter().all(is_shared) {
        return None;
    }
    nearest(inst).filter(|other| nearest(other.inst).is_some_and(|back| back.inst == inst))
}

pub fn absolute(s: &mut Selector, inst: mir::Inst) -> Register {
    let [_, value] = s.func.regs(inst);
    let (size, value) = (Size::of(s.func.ty(value)), s.input(value));
    let negated = update(s, Op::negate(size), value);
    modify(s, Op::move_if(Condition::Sign, size), negated, value)
}
