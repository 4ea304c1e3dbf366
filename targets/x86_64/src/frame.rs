//! Prologues and epilogues. The unwind rules are right at every instruction.

use iced_x86::Code::{Lea_r64_m, Leaveq, Pop_r64, Push_r64, Retnq, Xorps_xmm_xmmm128};
use legato_emit::Unwind;
use legato_isel::{Address, Bank, Frame, Register};
use legato_mir::{Attribute, Callee};
use smallvec::SmallVec;

use crate::abi::{R10, R11, RBP, RSI, RSP};
use crate::encode::{Branch, copy, jump_to, put};
use crate::op::{Alu, Condition, Op, Size};
use crate::{Emitter, protector};

const WORD: i32 = 8;
/// The least size of the guard below a stack.
const PAGE: i32 = 4096;
/// The bytes below the stack pointer that no signal handler touches.
const RED_ZONE: i32 = 128;

pub fn saved_bytes(frame: &Frame) -> u32 {
    WORD as u32 * (1 + u32::from(frame.has_pointer) + frame.saved.len())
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

fn touch_stack(e: &mut Emitter) {
    put(e, Op::test(Size::Dword), &[Address::from(RSP).into(), RSP.into()]);
}

fn build_frame(e: &mut Emitter) {
    let (frame, mut depth) = (e.frame, WORD);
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
    match allocated(frame) {
        0 => return,
        // A push is shorter than a subtraction. No value lies in the register that pops it.
        WORD => push(e, RSI),
        bytes @ ..PAGE => adjust_stack(e, Alu::Sub, bytes),
        bytes => allocate_pages(e, bytes, depth),
    }
    e.buffer.unwind(Unwind::MoveStack { depth: depth + allocated(frame) });
}

fn allocate_pages(e: &mut Emitter, bytes: i32, depth: i32) {
    point(e, R11, RSP, -bytes);
    e.buffer.unwind(Unwind::BeginProbes { goal: R11, depth: depth + bytes });
    grow_stack(e, R11);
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

pub fn epilogue(e: &mut Emitter, callee: Option<Callee>) {
    let smashed = e.frame.has_protector().then(|| protector::check(e));
    tear_down_frame(e, callee);
    if let Some(smashed) = smashed {
        protector::fail(e, smashed);
    }
}

fn leave(e: &mut Emitter, callee: Option<Callee>) {
    if let Some(callee) = callee {
        return jump_to(e, callee);
    }
    for register in e.registers_to_clear().iter() {
        let xor = match register.bank() {
            Bank::Integer => Op::alu(Alu::Xor, Size::Dword),
            Bank::Vector => Xorps_xmm_xmmm128.into(),
        };
        put(e, xor, &[register.into(), register.into()]);
    }
    put(e, Retnq, &[]);
}

fn tear_down_frame(e: &mut Emitter, callee: Option<Callee>) {
    let frame = e.frame;
    let saved: SmallVec<[Register; 6]> = frame.saved.iter().collect();
    let mut depth = saved_bytes(frame) as i32;
    if depth == WORD && allocated(frame) == 0 {
        return leave(e, callee);
    }
    e.buffer.unwind(Unwind::BeginEpilogue);
    if frame.has_pointer && saved.is_empty() {
        put(e, Op::new(Leaveq, Size::Qword), &[]);
    } else {
        release_locals(e, depth, if callee.is_some() { R10 } else { RSI });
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
        e.buffer.unwind(Unwind::ReleaseFramePointer { depth: WORD });
    }
    leave(e, callee);
    e.buffer.unwind(Unwind::EndEpilogue);
}

/// Raises the stack pointer to the saved registers, which reach `depth` below the top.
fn release_locals(e: &mut Emitter, depth: i32, spare: Register) {
    match allocated(e.frame) {
        _ if e.frame.is_dynamic() => point(e, RSP, RBP, 2 * WORD - depth),
        0 => return,
        WORD => pop(e, spare),
        bytes => adjust_stack(e, Alu::Add, bytes),
    }
    e.buffer.unwind(Unwind::MoveStack { depth });
}
