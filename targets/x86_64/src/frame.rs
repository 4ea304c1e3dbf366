//! Prologues and epilogues. The unwind rules are right at every instruction.

use iced_x86::Code::{
    Lea_r64_m, Leaveq, Pop_r64, Push_r64, Push_rm64, Retnq, VEX_Vmovups_ymm_ymmm256,
    VEX_Vmovups_ymmm256_ymm, Xorps_xmm_xmmm128,
};
use legato_emit::Unwind;
use legato_isel::{Address, Bank, Exit, Frame, Register};
use legato_mir::{Attribute, Type};
use smallvec::SmallVec;

use crate::encode::{Branch, copy, jump_to, put, put_ymm};
use crate::op::{Alu, Condition, Op, Size};
use crate::registers::{RBP, RSI, RSP};
use crate::{Emitter, protector};

const WORD: i32 = 8;
const YMM_BYTES: u32 = 32;
/// The least size of the guard below a stack.
const PAGE: i32 = 4096;
/// The bytes below the stack pointer that no signal handler touches.
const RED_ZONE: i32 = 128;

pub fn saved_bytes(frame: &Frame) -> u32 {
    frame.top_padding + WORD as u32 * (1 + u32::from(frame.has_pointer) + frame.saved.len())
}

/// The bytes of the frame that lie below the stack pointer: all of a small leaf's locals.
#[inline]
pub fn red_zone(frame: &Frame) -> i32 {
    if frame.has_calls || frame.is_dynamic() || frame.attributes.has(Attribute::NoRedZone) {
        return 0;
    }
    let locals = (frame.size - saved_bytes(frame)) as i32;
    if locals <= RED_ZONE { locals } else { 0 }
}

/// How far the stack pointer lies below the saved registers.
fn allocated(frame: &Frame) -> i32 {
    (frame.size - saved_bytes(frame)) as i32 - red_zone(frame)
}

fn push(e: &mut Emitter, register: Register) {
    put(e, Op::new(Push_r64, Size::Qword), &[register.into()]);
}

fn pop(e: &mut Emitter, register: Register) {
    put(e, Op::new(Pop_r64, Size::Qword), &[register.into()]);
}

fn adjust_stack(e: &mut Emitter, alu: Alu, bytes: i32) {
    put(e, Op::alu_immediate(alu, Size::Qword, bytes), &[RSP.into()]);
}

fn point(e: &mut Emitter, to: Register, base: Register, offset: i32) {
    let address = Address::from(base).plus(offset);
    put(e, Op::new(Lea_r64_m, Size::Qword), &[to.into(), address.into()]);
}

pub fn prologue(e: &mut Emitter) {
    build_frame(e);
    e.buffer.unwind(Unwind::EndPrologue);
    if e.frame.align.is_some() {
        touch_stack(e);
        align_stack(e);
    }
    if let Some(base) = e.frame.base.filter(|&base| base != RSP) {
        copy(e, base, RSP);
    }
    for (register, ty, address) in e.frame.whole_saves() {
        let operands = [address.into(), register.into()];
        if ty.bytes() == YMM_BYTES {
            put_ymm(e, VEX_Vmovups_ymmm256_ymm, operands);
        } else {
            put(e, Op::store(ty), &operands);
        }
    }
    if e.frame.has_protector() {
        protector::store(e);
    }
}

/// Rounds the stack pointer down, if the frame asks for that.
pub fn align_stack(e: &mut Emitter) {
    if let Some(align) = e.frame.align {
        adjust_stack(e, Alu::And, -(align.bytes() as i32));
    }
}

/// Where the stack pointer points. Encoding takes the red zone off each address that is based on it.
fn stack_top(e: &Emitter) -> Address {
    Address::from(RSP).plus(red_zone(e.frame))
}

fn touch_stack(e: &mut Emitter) {
    put(e, Op::test(Size::Dword), &[stack_top(e).into(), RSP.into()]);
}

fn build_frame(e: &mut Emitter) {
    let frame = e.frame;
    let padding = frame.top_padding as i32;
    let mut depth = WORD + padding;
    if padding > 0 {
        allocate(e, WORD, padding - WORD);
        let return_address = stack_top(e).plus(padding - WORD);
        put(e, Op::new(Push_rm64, Size::Qword), &[return_address.into()]);
        e.buffer.unwind(Unwind::MoveStack { depth });
    }
    if frame.has_pointer {
        push(e, RBP);
        depth += WORD;
        e.buffer.unwind(Unwind::Push { register: RBP, depth });
        copy(e, RBP, RSP);
        e.buffer.unwind(Unwind::SetFramePointer { register: RBP, depth });
    }
    for register in frame.saved.iter() {
        push(e, register);
        depth += WORD;
        e.buffer.unwind(Unwind::Push { register, depth });
    }
    allocate(e, depth, allocated(frame));
}

/// Lowers the stack pointer from `depth` by `bytes`.
fn allocate(e: &mut Emitter, depth: i32, bytes: i32) {
    let goal_depth = depth + bytes;
    match bytes {
        0 => return,
        // A push is shorter than a subtraction.
        WORD => push(e, RSI),
        ..PAGE => adjust_stack(e, Alu::Sub, bytes),
        _ => {
            let goal = e.convention().callee;
            point(e, goal, RSP, -bytes);
            e.buffer.unwind(Unwind::BeginProbes { goal, depth: goal_depth });
            grow_stack(e, goal);
        }
    }
    e.buffer.unwind(Unwind::MoveStack { depth: goal_depth });
}

/// Lowers the stack pointer to `bottom`, and reads each page on the way so as not to skip a guard.
pub fn grow_stack(e: &mut Emitter, bottom: Register) {
    let again = e.buffer.label();
    e.buffer.bind(again);
    touch_stack(e);
    adjust_stack(e, Alu::Sub, PAGE);
    put(e, Op::alu(Alu::Cmp, Size::Qword), &[RSP.into(), bottom.into()]);
    e.buffer.branch(Branch::If(Condition::Above), again);
    copy(e, RSP, bottom);
    touch_stack(e);
}

pub fn epilogue(e: &mut Emitter, exit: Exit) {
    let smashed = e.frame.has_protector().then(|| protector::check(e));
    for (register, ty, address) in e.frame.whole_saves() {
        let operands = [register.into(), address.into()];
        if ty.bytes() == YMM_BYTES {
            put_ymm(e, VEX_Vmovups_ymm_ymmm256, operands);
        } else {
            put(e, Op::load(ty), &operands);
        }
    }
    tear_down_frame(e, exit);
    if let Some(smashed) = smashed {
        protector::fail(e, smashed);
    }
}

/// Moves the return address, and the stack pointer with it, up by `bytes`.
fn raise_return_address(e: &mut Emitter, bytes: i32) {
    if bytes == 0 {
        return;
    }
    let scratch = e.convention().scratch;
    let old_place = stack_top(e);
    put(e, Op::load(Type::I64), &[scratch.into(), old_place.into()]);
    put(e, Op::store(Type::I64), &[old_place.plus(bytes).into(), scratch.into()]);
    adjust_stack(e, Alu::Add, bytes);
}

/// The stack pointer is at the return address.
fn leave(e: &mut Emitter, exit: Exit) {
    const RET_POPPING: u8 = 0xc2;
    let above_return = e.frame.top_padding as i32 + exit.popped;
    let popped_by_return = u16::try_from(above_return).ok().filter(|_| exit.callee.is_none());
    if popped_by_return.is_none() {
        raise_return_address(e, above_return);
        if e.frame.top_padding > 0 {
            e.buffer.unwind(Unwind::MoveStack { depth: WORD });
        }
    }
    if let Some(callee) = exit.callee {
        jump_to(e, callee);
        return;
    }
    for register in e.registers_to_clear().iter() {
        let xor = match register.bank() {
            Bank::Integer => Op::alu(Alu::Xor, Size::Dword),
            Bank::Vector => Xorps_xmm_xmmm128.into(),
        };
        put(e, xor, &[register.into(), register.into()]);
    }
    match popped_by_return {
        None | Some(0) => put(e, Retnq, &[]),
        Some(bytes) => {
            e.buffer.put(&[RET_POPPING]);
            e.buffer.put(&bytes.to_le_bytes());
        }
    }
}

fn tear_down_frame(e: &mut Emitter, exit: Exit) {
    let frame = e.frame;
    let saved: SmallVec<[Register; 6]> = frame.saved.iter().collect();
    let mut depth = saved_bytes(frame) as i32;
    if depth == WORD && allocated(frame) == 0 {
        leave(e, exit);
        return;
    }
    e.buffer.unwind(Unwind::BeginEpilogue);
    if frame.has_pointer && saved.is_empty() {
        put(e, Op::new(Leaveq, Size::Qword), &[]);
    } else {
        release_locals(e, depth, exit);
        for &register in saved.iter().rev() {
            pop(e, register);
            depth -= WORD;
            e.buffer.unwind(Unwind::Pop { register, depth });
        }
        if frame.has_pointer {
            pop(e, RBP);
        }
    }
    if frame.has_pointer {
        let depth = frame.top_padding as i32 + WORD;
        e.buffer.unwind(Unwind::ReleaseFramePointer { depth });
    }
    leave(e, exit);
    e.buffer.unwind(Unwind::EndEpilogue);
}

/// Raises the stack pointer to the saved registers, which reach `depth` below the top.
fn release_locals(e: &mut Emitter, depth: i32, exit: Exit) {
    // A register that holds no result, or no argument of a tail call.
    let spare = if exit.callee.is_some() { e.convention().scratch } else { RSI };
    match allocated(e.frame) {
        _ if e.frame.is_dynamic() => point(e, RSP, RBP, e.frame.pointer_depth() - depth),
        0 => return,
        WORD if !(e.frame.callee_saved - e.frame.saved).contains(spare) => pop(e, spare),
        bytes => adjust_stack(e, Alu::Add, bytes),
    }
    e.buffer.unwind(Unwind::MoveStack { depth });
}
