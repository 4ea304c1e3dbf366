//! The sequences that an [`Inst`] stands for. Each instruction is compressed if it can be, unless a
//! linker or a fixed distance depends on its size.

mod atomic;
mod branch;
mod compressed;
mod constant;
mod instruction;
mod symbol;

use legato_emit::{Field, Referent};
use legato_isel::{Bank, Register};

pub(crate) use atomic::ordering_bits;
pub(crate) use branch::{Branch, HALF, PAIR, WORD};
pub(crate) use constant::steps;
pub(crate) use instruction::{Instruction, is_immediate};
pub(crate) use symbol::{call, load_from_got};

use crate::inst::{Inst, Place, Source, Test};
use crate::op::Op;
use crate::registers::{RA, SCRATCH, SECOND_SCRATCH, ZERO};
use crate::{Emitter, frame};

#[inline]
pub(crate) fn put(emitter: &mut Emitter, instruction: Instruction) {
    match instruction.compressed() {
        Some(half) => emitter.buffer.put(&half.to_le_bytes()),
        None => put_whole(emitter, instruction),
    }
}

#[inline]
fn put_whole(emitter: &mut Emitter, instruction: Instruction) {
    emitter.buffer.put(&instruction.word().to_le_bytes());
}

#[inline]
pub(crate) fn encode(emitter: &mut Emitter, inst: &Inst) {
    match *inst {
        Inst::Compute(instruction) | Inst::Effect(instruction) => put(emitter, instruction),
        Inst::Load { op, to, place } => {
            let base = if to.bank() == Bank::Integer { to } else { SCRATCH };
            access(emitter, op.unary(to, base), place, Field::Split32);
        }
        Inst::Store { op, from, place } => {
            access(emitter, op.without_result(SCRATCH, from, 0), place, Field::SplitStore32);
        }
        Inst::Constant { to, value } => load_constant(emitter, to, value),
        Inst::FloatConstant { op, to, bits: 0 } => put(emitter, op.unary(to, ZERO)),
        Inst::FloatConstant { op, to, bits } => {
            load_constant(emitter, SCRATCH, bits);
            put(emitter, op.unary(to, SCRATCH));
        }
        Inst::Address { to, address } => {
            let (base, offset) = emitter.locate(address);
            add_offset(emitter, to, base, offset);
        }
        Inst::Symbol { to, symbol, offset } => symbol::address(emitter, to, symbol, offset),
        Inst::BlockAddress { to, block } => {
            let label = emitter.label(block);
            emitter.buffer.branch(Branch::Address(to), label);
        }
        Inst::MoveIf { test, to, from, .. } => move_if(emitter, test, to, from),
        Inst::Allocate { size } => frame::allocate(emitter, size),
        Inst::CompareExchange(exchange) => atomic::compare_exchange(emitter, exchange),
        Inst::ThreadLocal { to, symbol } => symbol::thread_local(emitter, to, symbol),
        Inst::Assembly(Some(number)) => emitter.assembly(number),
        Inst::Assembly(None) => {}
        Inst::Call(callee, address) => call(emitter, callee, address, RA),
        Inst::Branch(test) => branch(emitter, test),
        Inst::JumpTable { index } => jump_table(emitter, index),
    }
}

#[inline]
pub(crate) fn load_constant(emitter: &mut Emitter, to: Register, value: i64) {
    if is_immediate(value) {
        put(emitter, Op::Addi.immediate(to, ZERO, value as i32));
        return;
    }
    for instruction in constant::instructions(to, value) {
        put(emitter, instruction);
    }
}

/// `to = base + offset`. Only the last instruction writes `to`, so it may be the stack pointer.
pub(crate) fn add_offset(emitter: &mut Emitter, to: Register, base: Register, offset: i32) {
    if !is_immediate(offset.into()) {
        load_constant(emitter, SECOND_SCRATCH, offset.into());
        put(emitter, Op::Add.binary(to, base, SECOND_SCRATCH));
    } else if to != base || offset != 0 {
        put(emitter, Op::Addi.immediate(to, base, offset));
    }
}

/// Puts a load or a store. Its base register is one that it may destroy, should `place` need that.
#[inline]
fn access(emitter: &mut Emitter, instruction: Instruction, place: Place, field: Field) {
    let (referent, offset) = match place {
        Place::Global { symbol, offset } => (Referent::Symbol(symbol), offset),
        Place::Pooled(constant) => (Referent::Constant(constant), 0),
        Place::Offset(address) => {
            let (mut base, mut offset) = emitter.locate(address);
            if !is_immediate(offset.into()) {
                let (high, low) = constant::split(offset.into());
                put(emitter, Op::Lui.immediate(SCRATCH, ZERO, high as i32));
                put(emitter, Op::Add.binary(SCRATCH, SCRATCH, base));
                base = SCRATCH;
                offset = low;
            }
            return put(emitter, Instruction { rs1: base, imm: offset, ..instruction });
        }
    };
    symbol::put_pair(emitter, instruction, field.direct(), referent, offset);
}

/// The opposite branch skips the move.
fn move_if(emitter: &mut Emitter, test: Test, to: Register, from: Source) {
    let taken = match from {
        Source::Register(from) => Instruction::copy(to, from),
        Source::Immediate(number) => Op::Addi.immediate(to, ZERO, number.into()),
    };
    let distance = test.shortest_size() + taken.size();
    put(emitter, test.inverse().branch(distance as i32));
    put(emitter, taken);
}

fn branch(emitter: &mut Emitter, test: Test) {
    let ways = emitter.two_way();
    let test = if ways.inverted { test.inverse() } else { test };
    emitter.buffer.branch(Branch::If(test), ways.taken);
    emitter.jump(ways.otherwise);
}

/// Each entry is the distance from the table to a block.
fn jump_table(emitter: &mut Emitter, index: Register) {
    let table = emitter.jump_table();
    emitter.buffer.branch(Branch::Address(SCRATCH), table);
    put(emitter, Op::Slli.immediate(SECOND_SCRATCH, index, 2));
    put(emitter, Op::Add.binary(SECOND_SCRATCH, SECOND_SCRATCH, SCRATCH));
    put(emitter, Op::Lw.unary(SECOND_SCRATCH, SECOND_SCRATCH));
    put(emitter, Op::Add.binary(SCRATCH, SCRATCH, SECOND_SCRATCH));
    put(emitter, Op::Jalr.unary(ZERO, SCRATCH));
}
