//! The instructions for the rows of [`crate::intrinsics`].

use iced_x86::Code::{self, Fnstcw_m2byte};
use legato_isel::{Bank, Register, Role};
use legato_mir::{self as mir, Attribute, Reg, Type};

use super::build::*;
use super::{lanes, memory};
use crate::Selector;
use crate::inst::{Inst, Operand};
use crate::intrinsics::{Encoding, OPERATIONS};
use crate::op::{Alu, Condition, Op, Shift, Size};
use crate::registers::{RAX, RBP, RCX, RDX, REGISTERS};

pub fn select(selector: &mut Selector, inst: mir::Inst) {
    let func = selector.func;
    let uses = func.uses(inst);
    match OPERATIONS[func.target_op_row(inst)].encoding {
        Encoding::WithCarry(alu) => with_carry(selector, alu, inst),
        Encoding::Bare(code) => effect(selector, code, Operand::None),
        Encoding::OnMemory(code) => {
            let place = memory::place(selector, uses[0]);
            effect(selector, code, place);
        }
        Encoding::LongJump => {
            let buffer = selector.input(uses[0]);
            selector.emit_pinned(Inst::LongJump, &[(buffer, Role::ReadFrom(RAX))]);
        }
        encoding => {
            let value = result_of(selector, inst, encoding);
            define(selector, func.defs(inst)[0], value);
        }
    }
}

/// Computes the result of an operation that has exactly one.
fn result_of(selector: &mut Selector, inst: mir::Inst, encoding: Encoding) -> Register {
    let func = selector.func;
    let uses = func.uses(inst);
    let results = func.defs(inst);
    match encoding {
        Encoding::Unary(code) => {
            let source = packed_operand(selector, uses[0]);
            compute_vector(selector, code, source)
        }
        Encoding::Binary(code) => binary(selector, code, uses),
        Encoding::ThreeAddress(code) => {
            let op = Op::from(code).with_byte(byte(selector, uses[2]));
            let left = selector.input(uses[0]);
            let right = selector.input(uses[1]);
            selector.compute(Bank::Vector, |to| Inst::Combine { op, to, left, right })
        }
        Encoding::ToInteger(code) => {
            let source = selector.input(uses[0]);
            compute(selector, Op::new(code, Size::of(func.ty(results[0]))), source)
        }
        Encoding::Shift(by_byte, by_vector) => {
            shift(selector, by_byte, by_vector, uses[0], uses[1])
        }
        Encoding::Checksum(code) => {
            let sizes = [Size::of(func.ty(uses[0])), Size::of(func.ty(uses[1]))];
            let sum = selector.input(uses[0]);
            let data = operand(selector, uses[1]);
            modify(selector, Op { sizes, ..code.into() }, sum, data)
        }
        Encoding::ReadPair(code) => read_pair(selector, code, uses.first().copied()),
        Encoding::ThreadPointer => selector.compute(Bank::Integer, |to| Inst::ThreadPointer { to }),
        Encoding::RoundingMode => rounding_mode(selector),
        Encoding::SetJump => set_jump(selector, uses[0]),
        Encoding::WithCarry(_) | Encoding::Bare(_) | Encoding::OnMemory(_) | Encoding::LongJump => {
            unreachable!("these do not have one result")
        }
    }
}

fn byte(selector: &Selector, immediate: Reg) -> u8 {
    selector.func.constant(selector.func.through_copies(immediate)).expect("binding has checked it")
        as u8
}

fn binary(selector: &mut Selector, code: Code, uses: &[Reg]) -> Register {
    let op = match uses.get(2) {
        Some(&immediate) => Op::from(code).with_byte(byte(selector, immediate)),
        None => Op::from(code),
    };
    let left = selector.input(uses[0]);
    let right = packed_operand(selector, uses[1]);
    modify(selector, op, left, right)
}

fn shift(
    selector: &mut Selector,
    by_byte: Code,
    by_vector: Code,
    value: Reg,
    count: Reg,
) -> Register {
    let value = selector.input(value);
    match selector.func.unsigned_constant(count) {
        // All counts from the width of a lane on have the same result.
        Some(count) => update(selector, Op::from(by_byte).with_byte(count.min(255) as u8), value),
        None => {
            let count = selector.input(count);
            let count = lanes::to_vector(selector, count, Size::Dword);
            modify(selector, by_vector, value, count)
        }
    }
}

fn with_carry(selector: &mut Selector, alu: Alu, inst: mir::Inst) {
    let [carry_out, result, carry_in, left, right] = selector.func.regs(inst);
    let carry_in = selector.input(carry_in);
    let left = selector.input(left);
    let (op, right) = alu_operand(selector, alu, right);
    // Adding all ones carries unless the byte is zero.
    update(selector, Op::alu_immediate(Alu::Add, Size::Byte, -1), carry_in);
    let value = modify(selector, op, left, right);
    define(selector, result, value);
    if selector.is_needed(carry_out) {
        let flag = compute(selector, Op::set(Condition::Below), Operand::None);
        define(selector, carry_out, flag);
    }
}

fn read_pair(selector: &mut Selector, code: Code, operand: Option<Reg>) -> Register {
    let low = selector.temporary(Bank::Integer);
    let high = selector.temporary(Bank::Integer);
    let mut pins = Vec::from_iter(operand.map(|reg| (selector.input(reg), Role::ReadFrom(RCX))));
    pins.extend([(low, Role::WriteTo(RAX)), (high, Role::WriteTo(RDX))]);
    selector
        .emit_pinned(Inst::Effect { op: code.into(), first: Operand::None, second: None }, &pins);
    let high = update(selector, Op::shift(Shift::Shl, Size::Qword, 32), high);
    modify(selector, Op::alu(Alu::Or, Size::Qword), low, high)
}

/// Bits 10 and 11 of the x87 unit's control word choose among four fields of a constant.
fn rounding_mode(selector: &mut Selector) -> Register {
    /// C's numbers for toward zero, upward, downward and to nearest.
    const MODES: u32 = 0b00_10_11_01;
    let scratch = selector.scratch(2);
    effect(selector, Fnstcw_m2byte, scratch);
    let control = memory::load_from(selector, Type::I16, scratch.into());
    let shifted = update(selector, Op::shift(Shift::Shr, Size::Dword, 9), control);
    let count = update(selector, Op::alu_immediate(Alu::And, Size::Dword, 0b110), shifted);
    let value = compute(selector, Op::unsigned_constant(MODES), Operand::None);
    let op = Op::shift_by_cl(Shift::Shr, Size::Dword);
    let field =
        selector.compute(Bank::Integer, |to| Inst::Shift { op, to, value, fill: None, count });
    update(selector, Op::alu_immediate(Alu::And, Size::Dword, 0b11), field)
}

/// After the second return, only the frame and the stack pointer have their values.
fn set_jump(selector: &mut Selector, buffer: Reg) -> Register {
    let result = selector.temporary(Bank::Integer);
    let mut pins =
        vec![(selector.input(buffer), Role::ReadFrom(RAX)), (result, Role::WriteTo(RAX))];
    let mut destroyed = REGISTERS.allocatable.without(RAX).without(RBP);
    if selector.func.attributes.has(Attribute::NoVectorRegisters) {
        destroyed = destroyed.in_bank(Bank::Integer);
    }
    for register in destroyed.iter() {
        pins.push((selector.temporary(register.bank()), Role::WriteTo(register)));
    }
    selector.emit_pinned(Inst::SetJump, &pins);
    result
}
