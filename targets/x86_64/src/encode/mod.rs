//! Turns machine instructions, whose registers are all physical, into bytes.

mod assembler;
mod branch;
mod direct;
mod long_jump;
mod thread_local;

use iced_x86::Code::{Call_rm64, Cmpxchg16b_m128, Jmp_rm64, Lea_r32_m, Lea_r64_m};
use legato_emit::{Field, Referent, Route};
use legato_isel::{Register, TwoWay};
use legato_mir::{Attribute, Callee};

pub use assembler::{Assembler, above_red_zone, put, put_ymm};
pub use branch::Branch;

use crate::inst::{Inst, Memory, Operand};
use crate::op::{Alu, Condition, Op, Size, family};
use crate::registers::RCX;
use crate::{Emitter, frame};

const CALL: u8 = 0xe8;
const JUMP: u8 = 0xe9;
const LOCK: u8 = 0xf0;
/// Lets an indirect branch land where there is no `endbr64`.
const NO_TRACK: u8 = 0x3e;

pub fn encode(e: &mut Emitter, inst: &Inst) {
    match *inst {
        Inst::Compute { op, to, from: right }
        | Inst::Modify { op, to, right, .. }
        | Inst::Compare { op, left: to, right } => put(e, op, &[to.into(), right]),
        Inst::Idiom { op, to } => put(e, op, &[to.into(), to.into()]),
        Inst::Effect { op, first, second } => {
            put(e, op, &[first, second.map_or(Operand::None, Operand::from)]);
        }
        Inst::Combine { op, to, left, right } | Inst::Accumulate { op, to, left, right, .. } => {
            put(e, op, &[to.into(), left.into(), right.into()]);
        }
        Inst::Sum { size, to, terms } => {
            put(e, Op::either([Lea_r32_m, Lea_r64_m], size), &[to.into(), terms.into()]);
        }
        Inst::Test { size, value: value @ Operand::Register(_), .. } => {
            put(e, Op::test(size), &[value, value]);
        }
        Inst::Test { size, value, .. } => put(e, Op::alu_immediate(Alu::Cmp, size, 0), &[value]),
        Inst::WideConstant { to, value } => assembler::put_wide(e, to, u64::from_le_bytes(value)),
        Inst::Shift { op, to, fill, .. } => assembler::put_shift(e, op, to, fill, RCX),
        Inst::SpreadSign { op, .. } => put(e, op, &[]),
        Inst::Double { op, right, .. } => put(e, op, &[right.into()]),
        Inst::MoveIf { condition, to, yes, .. } => {
            let end = e.buffer.label();
            e.buffer.branch(Branch::If(condition.inverse()), end);
            copy(e, to, yes);
            e.buffer.bind(end);
        }
        Inst::Stack { code, places } => assembler::put_x87(e, code, places),
        Inst::BlockAddress { to, block } => e.buffer.branch(Branch::Address(to), e.label(block)),
        Inst::TableAddress { to } => {
            let table = e.jump_table();
            e.buffer.branch(Branch::Address(to), table);
        }
        Inst::TableJump { target } => {
            if e.frame.attributes.has(Attribute::MarkBlocks) {
                e.buffer.put(&[NO_TRACK]);
            }
            put(e, Op::new(Jmp_rm64, Size::Qword), &[target.into()]);
        }
        Inst::GrowStack { bottom } => {
            frame::grow_stack(e, bottom);
            frame::align_stack(e);
        }
        Inst::Atomic { op, value, place, .. } => locked(e, op, place, value),
        Inst::CompareExchange { size, new, place, .. } => {
            locked(e, Op::sized(&family::CMPXCHG, size), place, new);
        }
        Inst::CompareExchangePair { address, .. } => {
            e.buffer.put(&[LOCK]);
            put(e, Cmpxchg16b_m128, &[address.into()]);
        }
        Inst::ThreadLocal { to, symbol } => thread_local::address(e, to, symbol),
        Inst::ThreadPointer { to } => thread_local::thread_pointer(e, to),
        Inst::SetJump => long_jump::set(e),
        Inst::LongJump => long_jump::jump(e),
        Inst::Assembly(Some(number)) => e.assembly(number),
        Inst::Assembly(None) => {}
        Inst::Call(callee, address) => call_or_jump(e, callee, address, CALL, Call_rm64),
        Inst::Branch(condition) => {
            let TwoWay { inverted, taken, otherwise } = e.two_way();
            let condition = if inverted { condition.inverse() } else { condition };
            e.buffer.branch(Branch::If(condition), taken);
            e.jump(otherwise);
        }
        Inst::BranchOnEquality { if_equal } => branch_on_equality(e, if_equal),
    }
}

pub fn copy(e: &mut Emitter, to: Register, from: Register) {
    encode(e, &Inst::copy(to, from));
}

fn locked(e: &mut Emitter, op: Op, place: Memory, value: Register) {
    e.buffer.put(&[LOCK]);
    put(e, op, &[place.into(), value.into()]);
}

pub fn jump_to(e: &mut Emitter, callee: Callee) {
    call_or_jump(e, callee, e.convention().callee, JUMP, Jmp_rm64);
}

fn call_or_jump(
    e: &mut Emitter,
    callee: Callee,
    address: Register,
    direct: u8,
    indirect: iced_x86::Code,
) {
    let referent = match callee {
        Callee::Symbol(symbol) => Referent::Symbol(symbol),
        Callee::Library(name) => Referent::Library(name),
        Callee::Indirect => {
            put(e, Op::new(indirect, Size::Qword), &[address.into()]);
            return;
        }
    };
    e.buffer.put(&[direct, 0, 0, 0, 0]);
    e.buffer.reloc(4, Field::Distance32.via(Route::Call), referent, -4);
}

/// Unordered operands set the zero flag as equal ones do, and the parity flag too.
fn branch_on_equality(e: &mut Emitter, if_equal: bool) {
    let TwoWay { inverted, taken, otherwise } = e.two_way();
    if if_equal == inverted {
        e.buffer.branch(Branch::If(Condition::NotEqual), taken);
        e.buffer.branch(Branch::If(Condition::Parity), taken);
    } else {
        e.buffer.branch(Branch::If(Condition::NotEqual), otherwise);
        e.buffer.branch(Branch::If(Condition::NoParity), taken);
    }
    e.jump(otherwise);
}
