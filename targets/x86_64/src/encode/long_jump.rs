//! `__builtin_setjmp` and `__builtin_longjmp`, whose buffer is in `rax`.
//!
//! The buffer holds the frame pointer, the address to go on at, and the stack pointer. The front end
//! stores the first and the last.

use iced_x86::Code::Jmp_rm64;
use legato_isel::Address;
use legato_mir::Type;

use super::{Branch, put};
use crate::Emitter;
use crate::inst::Operand;
use crate::op::{Alu, Op, Size};
use crate::registers::{RAX, RBP, RCX, RSP};

const FRAME_POINTER: i32 = 0;
const DESTINATION: i32 = 8;
const STACK_POINTER: i32 = 16;

fn field(offset: i32) -> Operand {
    Address::from(RAX).plus(offset).into()
}

pub fn set(emitter: &mut Emitter) {
    let second_return = emitter.buffer.label();
    let end = emitter.buffer.label();
    // There, the front end has stored the frame's base instead.
    if emitter.target.system.is_windows() {
        put(emitter, Op::store(Type::P0), &[field(FRAME_POINTER), RBP.into()]);
    }
    emitter.buffer.branch(Branch::Address(RCX), second_return);
    put(emitter, Op::store(Type::P0), &[field(DESTINATION), RCX.into()]);
    put(emitter, Op::alu(Alu::Xor, Size::Dword), &[RAX.into(), RAX.into()]);
    emitter.buffer.branch(Branch::Always, end);
    emitter.buffer.bind(second_return);
    put(emitter, Op::unsigned_constant(1), &[RAX.into()]);
    emitter.buffer.bind(end);
}

pub fn jump(emitter: &mut Emitter) {
    put(emitter, Op::load(Type::P0), &[RBP.into(), field(FRAME_POINTER)]);
    put(emitter, Op::load(Type::P0), &[RSP.into(), field(STACK_POINTER)]);
    put(emitter, Op::new(Jmp_rm64, Size::Qword), &[field(DESTINATION)]);
}
