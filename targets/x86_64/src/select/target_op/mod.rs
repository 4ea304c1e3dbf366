//! The instructions for the rows of [`crate::intrinsics`].

mod vector;

use iced_x86::Code::{self, Fnstcw_m2byte};
use legato_isel::{Bank, Register, Role};
use legato_mir::{self as mir, Attribute, Reg, Type};
use smallvec::{SmallVec, smallvec};

pub use vector::set_flags;

use super::build::*;
use super::memory;
use crate::Selector;
use crate::inst::{Inst, Operand};
use crate::intrinsics::{Encoding, OPERATIONS};
use crate::op::{Alu, Condition, Op, Shift, Size};
use crate::registers::{RAX, RBP, RCX, RDX, REGISTERS};

type Results = SmallVec<[Register; 2]>;

pub fn select(selector: &mut Selector, inst: mir::Inst) {
    let func = selector.func;
    let values = results(selector, inst, OPERATIONS[func.target_op_row(inst)].encoding);
    for (&result, value) in func.defs(inst).iter().zip(values) {
        define(selector, result, value);
    }
}

fn results(selector: &mut Selector, inst: mir::Inst, encoding: Encoding) -> Results {
    let func = selector.func;
    let uses = func.uses(inst);
    let size_of = |reg| Size::of(func.ty(reg));
    match encoding {
        Encoding::Checksum(code) => {
            let sizes = [size_of(uses[0]), size_of(uses[1])];
            let sum = selector.input(uses[0]);
            let data = operand(selector, uses[1]);
            return smallvec![modify(selector, Op { sizes, ..code.into() }, sum, data)];
        }
        Encoding::ThreeIntegers(codes) => {
            let op = Op::either(codes, size_of(uses[0]));
            let [left, right] = [uses[0], uses[1]].map(|reg| selector.input(reg));
            return smallvec![selector.compute(Bank::Integer, |to| Inst::Combine {
                op,
                to,
                left,
                right
            })];
        }
        Encoding::ReadRegister(code) => return read_register(selector, code, func.defs(inst)),
        Encoding::ReadPair(code) => return read_pair(selector, code, inst),
        Encoding::ThreadPointer => {
            return smallvec![selector.compute(Bank::Integer, |to| Inst::ThreadPointer { to })];
        }
        Encoding::FrameBase => {
            return smallvec![selector.compute(Bank::Integer, |to| Inst::FrameBase { to })];
        }
        Encoding::RoundingMode => return smallvec![rounding_mode(selector)],
        Encoding::SetJump => return smallvec![set_jump(selector, uses[0])],
        Encoding::WithCarry(alu) => with_carry(selector, alu, inst),
        Encoding::Bare(code) => effect(selector, code, Operand::None),
        Encoding::ClearVectors(code) => clear_vectors(selector, code),
        Encoding::OnMemory(code) => {
            let first = memory::place(selector, uses[0]).into();
            let pin = |(&reg, register)| (selector.input(reg), Role::ReadFrom(register));
            let pins: Vec<_> = uses[1..].iter().zip([RDX, RAX]).map(pin).collect();
            selector.emit_pinned(Inst::Effect { op: code.into(), first, second: None }, &pins);
        }
        Encoding::WriteRegister(code) => {
            let value = selector.input(uses[0]);
            effect(selector, Op::new(code, size_of(uses[0])), value);
        }
        Encoding::LongJump => {
            let buffer = selector.input(uses[0]);
            selector.emit_pinned(Inst::LongJump, &[(buffer, Role::ReadFrom(RAX))]);
        }
        _ => return vector::select(selector, inst, encoding).into_iter().collect(),
    }
    Results::new()
}

fn bare(code: Code) -> Inst {
    Inst::Effect { op: code.into(), first: Operand::None, second: None }
}

fn clear_vectors(selector: &mut Selector, code: Code) {
    let vectors = REGISTERS.allocatable.in_bank(Bank::Vector);
    let pin = |register| (selector.temporary(Bank::Vector), Role::WriteTo(register));
    let pins: Vec<_> = vectors.iter().map(pin).collect();
    selector.emit_pinned(bare(code), &pins);
}

fn read_register(selector: &mut Selector, code: Code, results: &[Reg]) -> Results {
    let size =
        if code == Code::Rdpid_r64 { Size::Qword } else { Size::of(selector.func.ty(results[0])) };
    let mut values = smallvec![compute(selector, Op::new(code, size), Operand::None)];
    if results.len() > 1 {
        let carry = compute(selector, Op::set(Condition::Below), Operand::None);
        Results::push(&mut values, compute(selector, Op::zero_extend(Size::Byte), carry));
    }
    values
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

fn read_pair(selector: &mut Selector, code: Code, inst: mir::Inst) -> Results {
    let func = selector.func;
    let [low, high, extra] = [(); 3].map(|()| selector.temporary(Bank::Integer));
    let mut pins = Vec::from_iter(
        func.uses(inst).iter().map(|&reg| (selector.input(reg), Role::ReadFrom(RCX))),
    );
    pins.extend([(low, Role::WriteTo(RAX)), (high, Role::WriteTo(RDX))]);
    if func.defs(inst).len() > 1 {
        pins.push((extra, Role::WriteTo(RCX)));
    }
    selector.emit_pinned(bare(code), &pins);
    let high = update(selector, Op::shift(Shift::Shl, Size::Qword, 32), high);
    smallvec![modify(selector, Op::alu(Alu::Or, Size::Qword), low, high), extra]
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
