//! Turns machine instructions, whose registers are all physical, into bytes.

mod assembler;
mod branch;
mod direct;
mod long_jump;
mod thread_local;
mod vector;

use iced_x86::Code::{Call_rm64, Cmpxchg16b_m128, Jmp_rm64, Lea_r32_m, Lea_r64_m};
use legato_emit::{Field, Referent, Route};
use legato_isel::{Register, TwoWay};
use legato_mir::{Attribute, Callee};

use assembler::put_pair;
pub use assembler::{Assembler, above_red_zone, put};
pub use branch::Branch;

use crate::inst::{Inst, Memory, Operand};
use crate::op::{Alu, Condition, Op, Size, family};
use crate::registers::RCX;
use crate::{Emitter, frame, moves, windows_frame};

const CALL: u8 = 0xe8;
const JUMP: u8 = 0xe9;
const LOCK: u8 = 0xf0;
/// Lets an indirect branch land where there is no `endbr64`.
const NO_TRACK: u8 = 0x3e;

/// Most instructions are of the first few kinds, which are told apart without a jump table.
#[inline]
pub fn encode(emitter: &mut Emitter, inst: &Inst) {
    match inst {
        Inst::Compute { op, to, from: right } | Inst::Modify { op, to, right, .. } => {
            put_pair(emitter, op, [&(*to).into(), right]);
        }
        Inst::Effect { op, first, second } => {
            put_pair(emitter, op, [first, &second.map_or(Operand::None, Operand::from)]);
        }
        _ => encode_other(emitter, inst),
    }
}

#[inline(never)]
fn encode_other(emitter: &mut Emitter, inst: &Inst) {
    match *inst {
        Inst::Compute { .. } | Inst::Modify { .. } | Inst::Effect { .. } => {
            unreachable!("`encode` has dealt with it")
        }
        Inst::Compare { op, left, right } => put(emitter, op, &[left.into(), right]),
        Inst::Commute { .. } => unreachable!("allocation has chosen an order"),
        Inst::Idiom { op, to } => put(emitter, op, &[to.into(), to.into()]),
        Inst::Combine { op, to, left, right } => {
            put(emitter, op, &[to.into(), left.into(), right.into()]);
        }
        Inst::Vector(inst) => vector::put(emitter, inst.op, inst.operands()),
        Inst::VectorIdiom { op, to } => vector::put(emitter, op, std::iter::repeat(to.into())),
        Inst::Gather { op, to, mask, place, .. } => {
            let mask = mask.map(|[spent, _]| spent.into());
            vector::put(emitter, op, [to.into(), place.into()].into_iter().chain(mask));
        }
        Inst::Sum { size, to, terms } => {
            put(emitter, Op::either([Lea_r32_m, Lea_r64_m], size), &[to.into(), terms.into()]);
        }
        Inst::Test { size, value: value @ Operand::Register(_), .. } => {
            put(emitter, Op::test(size), &[value, value]);
        }
        Inst::Test { size, value, .. } => {
            put(emitter, Op::alu_immediate(Alu::Cmp, size, 0), &[value])
        }
        Inst::WideConstant { to, value } => {
            assembler::put_wide(emitter, to, u64::from_le_bytes(value))
        }
        Inst::Shift { op, to, fill, .. } => assembler::put_shift(emitter, op, to, fill, RCX),
        Inst::SpreadSign { op, .. } => put(emitter, op, &[]),
        Inst::Double { op, right, .. } => put(emitter, op, &[right.into()]),
        Inst::MoveIf { condition, copy, to, yes, .. } => {
            let end = emitter.buffer.label();
            emitter.buffer.branch(Branch::If(condition.inverse()), end);
            vector::put(emitter, copy, [to.into(), yes.into()].into_iter());
            emitter.buffer.bind(end);
        }
        Inst::Stack { code, places } => assembler::put_x87(emitter, code, places),
        Inst::BlockAddress { to, block } => {
            emitter.buffer.branch(Branch::Address(to), emitter.label(block))
        }
        Inst::TableAddress { to } => {
            let table = emitter.jump_table();
            emitter.buffer.branch(Branch::Address(to), table);
        }
        Inst::TableJump { target } => {
            if emitter.frame.attributes.has(Attribute::MarkBlocks) {
                emitter.buffer.put(&[NO_TRACK]);
            }
            put(emitter, Op::new(Jmp_rm64, Size::Qword), &[target.into()]);
        }
        Inst::GrowStack { bottom } => {
            frame::grow_stack(emitter, bottom);
            frame::align_stack(emitter);
        }
        Inst::Atomic { op, value, place, .. } => locked(emitter, op, place, value),
        Inst::CompareExchange { size, new, place, .. } => {
            locked(emitter, Op::sized(&family::CMPXCHG, size), place, new);
        }
        Inst::CompareExchangePair { address, .. } => {
            emitter.buffer.put(&[LOCK]);
            put(emitter, Cmpxchg16b_m128, &[address.into()]);
        }
        Inst::ThreadLocal { to, symbol } => thread_local::address(emitter, to, symbol),
        Inst::ThreadPointer { to } => thread_local::thread_pointer(emitter, to),
        Inst::FrameBase { to } => windows_frame::load_base(emitter, to),
        Inst::SetJump => long_jump::set(emitter),
        Inst::LongJump => long_jump::jump(emitter),
        Inst::Assembly(Some(number)) => emitter.assembly(number),
        Inst::Assembly(None) => {}
        Inst::Call(callee, address) => call_or_jump(emitter, callee, address, CALL, Call_rm64),
        Inst::Branch(condition) => {
            let TwoWay { inverted, taken, otherwise } = emitter.two_way();
            let condition = if inverted { condition.inverse() } else { condition };
            emitter.buffer.branch(Branch::If(condition), taken);
            emitter.jump(otherwise);
        }
        Inst::BranchOnEquality { if_equal } => branch_on_equality(emitter, if_equal),
    }
}

pub fn copy(emitter: &mut Emitter, to: Register, from: Register) {
    encode(emitter, &moves::copy_integer(to, from));
}

fn locked(emitter: &mut Emitter, op: Op, place: Memory, value: Register) {
    emitter.buffer.put(&[LOCK]);
    put(emitter, op, &[place.into(), value.into()]);
}

pub fn jump_to(emitter: &mut Emitter, callee: Callee) {
    let address = emitter.convention().callee;
    if callee == Callee::Indirect && emitter.target.system.is_windows() {
        // The needless `REX.W` tells the unwinder that this jump ends an epilogue.
        let high = address.number() >> 3;
        let low = address.number() & 7;
        emitter.buffer.put(&[0x48 | high, 0xff, 0xe0 | low]);
    } else {
        call_or_jump(emitter, callee, address, JUMP, Jmp_rm64);
    }
}

fn call_or_jump(
    emitter: &mut Emitter,
    callee: Callee,
    address: Register,
    direct: u8,
    indirect: iced_x86::Code,
) {
    let referent = match callee {
        Callee::Symbol(symbol) => Referent::Symbol(symbol),
        Callee::Library(name) => Referent::Library(name),
        Callee::Indirect => {
            put(emitter, Op::new(indirect, Size::Qword), &[address.into()]);
            return;
        }
    };
    emitter.buffer.put(&[direct, 0, 0, 0, 0]);
    emitter.buffer.reloc(4, Field::Distance32.via(Route::Call), referent, -4);
}

/// Unordered operands set the zero flag as equal ones do, and the parity flag too.
fn branch_on_equality(emitter: &mut Emitter, if_equal: bool) {
    let TwoWay { inverted, taken, otherwise } = emitter.two_way();
    if if_equal == inverted {
        emitter.buffer.branch(Branch::If(Condition::NotEqual), taken);
        emitter.buffer.branch(Branch::If(Condition::Parity), taken);
    } else {
        emitter.buffer.branch(Branch::If(Condition::NotEqual), otherwise);
        emitter.buffer.branch(Branch::If(Condition::NoParity), taken);
    }
    emitter.jump(otherwise);
}
