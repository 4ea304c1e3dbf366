//! Prologues and epilogues. The unwind rules are right at every instruction.
//!
//! On Windows, `windows_frame` builds the frame and takes it down.

use iced_x86::Code::{Lea_r64_m, Leaveq, Pop_r64, Push_r64, Push_rm64, Retnq};
use legato_emit::{Label, Unwind};
use legato_isel::{Address, Bank, Exit, Frame, LimitPlace, Register};
use legato_mir::{Attribute, Type};
use smallvec::SmallVec;

use crate::encode::{Branch, copy, encode, jump_to, put};
use crate::op::{Alu, Condition, Op, Size};
use crate::registers::{RBP, RSI, RSP};
use crate::select::constant;
use crate::{Emitter, moves, protector, windows_frame};

pub const WORD: i32 = 8;
/// How much of a vector register Windows preserves.
pub const VECTOR: u32 = 16;
/// The least size of the guard below a stack.
pub const PAGE: i32 = 4096;
/// The bytes below the stack pointer that no signal handler touches.
const RED_ZONE: i32 = 128;

/// The size of the top of the frame, down to the last saved register.
pub fn saved_bytes(frame: &Frame) -> u32 {
    // The return address, and then the frame pointer.
    let linkage_words = if frame.has_pointer { 2 } else { 1 };
    let vectors = frame.saved.in_bank(Bank::Vector).len();
    let pushed = frame.top_padding + WORD as u32 * (linkage_words + frame.saved.len() - vectors);
    if vectors == 0 {
        return pushed;
    }
    // Only Windows has them saved here, below the others.
    pushed.next_multiple_of(VECTOR) + vectors * VECTOR
}

/// The bytes of the frame that lie below the stack pointer: all of a small leaf's locals.
#[inline(always)]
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

pub fn push(emitter: &mut Emitter, register: Register) {
    put(emitter, Op::new(Push_r64, Size::Qword), &[register.into()]);
}

pub fn pop(emitter: &mut Emitter, register: Register) {
    put(emitter, Op::new(Pop_r64, Size::Qword), &[register.into()]);
}

pub fn adjust_stack(emitter: &mut Emitter, alu: Alu, bytes: i32) {
    put(emitter, Op::alu_immediate(alu, Size::Qword, bytes), &[RSP.into()]);
}

pub fn lea(emitter: &mut Emitter, to: Register, base: Register, offset: i32) {
    let address = Address::from(base).plus(offset);
    put(emitter, Op::new(Lea_r64_m, Size::Qword), &[to.into(), address.into()]);
}

/// See [`legato_isel::Target::check_stack`].
pub fn check_stack(emitter: &mut Emitter, limit: LimitPlace, bytes: i32, fits: Label) {
    let scratch = emitter.convention().scratch;
    let place = match limit {
        LimitPlace::Register(base, offset) => Address::from(base).plus(offset),
        LimitPlace::Global(symbol, offset) => {
            encode(emitter, &constant::symbol(scratch, symbol, emitter.module));
            Address::from(scratch).plus(offset)
        }
    };
    let too_deep = emitter.buffer.label();
    put(emitter, Op::load(Type::I64), &[scratch.into(), place.into()]);
    put(emitter, Op::alu_immediate(Alu::Add, Size::Qword, bytes), &[scratch.into()]);
    emitter.buffer.branch(Branch::If(Condition::Below), too_deep);
    put(emitter, Op::alu(Alu::Cmp, Size::Qword), &[RSP.into(), scratch.into()]);
    emitter.buffer.branch(Branch::If(Condition::Below.inverse()), fits);
    emitter.buffer.bind(too_deep);
}

pub fn prologue(emitter: &mut Emitter) {
    if emitter.target.system.is_windows() {
        windows_frame::build(emitter);
    } else {
        build_frame(emitter);
    }
    emitter.buffer.unwind(Unwind::EndPrologue);
    if emitter.frame.align.is_some() {
        touch_stack(emitter);
        align_stack(emitter);
    }
    if let Some(base) = emitter.frame.base.filter(|&base| base != RSP) {
        copy(emitter, base, RSP);
    }
    for (register, ty, address) in emitter.frame.whole_saves() {
        encode(emitter, &moves::store(emitter.target.features, register, ty, address.into()));
    }
    if emitter.frame.has_protector() {
        protector::store(emitter);
    }
}

/// Rounds the stack pointer down, if the frame asks for that.
pub fn align_stack(emitter: &mut Emitter) {
    if let Some(align) = emitter.frame.align {
        adjust_stack(emitter, Alu::And, -(align.bytes() as i32));
    }
}

/// Where the stack pointer points. Encoding takes the red zone off each address that is based on it.
fn stack_top(emitter: &Emitter) -> Address {
    Address::from(RSP).plus(red_zone(emitter.frame))
}

/// A stack probe: reads the word at the stack pointer, which faults in a guard page.
fn touch_stack(emitter: &mut Emitter) {
    put(emitter, Op::test(Size::Dword), &[stack_top(emitter).into(), RSP.into()]);
}

/// Lowers the stack pointer, saves registers and sets the frame pointer.
fn build_frame(emitter: &mut Emitter) {
    let frame = emitter.frame;
    let padding = frame.top_padding as i32;
    let mut depth = WORD + padding;
    if padding > 0 {
        allocate(emitter, WORD, padding - WORD);
        let return_address = stack_top(emitter).plus(padding - WORD);
        put(emitter, Op::new(Push_rm64, Size::Qword), &[return_address.into()]);
        emitter.buffer.unwind(Unwind::MoveStack { depth });
    }
    if frame.has_pointer {
        push(emitter, RBP);
        depth += WORD;
        emitter.buffer.unwind(Unwind::Push { register: RBP, depth });
        copy(emitter, RBP, RSP);
        emitter.buffer.unwind(Unwind::SetFramePointer { register: RBP, depth });
    }
    for register in frame.saved.iter() {
        push(emitter, register);
        depth += WORD;
        emitter.buffer.unwind(Unwind::Push { register, depth });
    }
    allocate(emitter, depth, allocated(frame));
}

/// Lowers the stack pointer from `depth` by `bytes`.
fn allocate(emitter: &mut Emitter, depth: i32, bytes: i32) {
    let goal_depth = depth + bytes;
    match bytes {
        0 => return,
        // A push is shorter than a subtraction.
        WORD => push(emitter, RSI),
        ..PAGE => adjust_stack(emitter, Alu::Sub, bytes),
        _ => {
            let goal = emitter.convention().callee;
            lea(emitter, goal, RSP, -bytes);
            emitter.buffer.unwind(Unwind::BeginProbes { goal, depth: goal_depth });
            grow_stack(emitter, goal);
        }
    }
    emitter.buffer.unwind(Unwind::MoveStack { depth: goal_depth });
}

/// Lowers the stack pointer to `bottom`, and reads each page on the way so as not to skip a guard.
pub fn grow_stack(emitter: &mut Emitter, bottom: Register) {
    let again = emitter.buffer.label();
    emitter.buffer.bind(again);
    touch_stack(emitter);
    adjust_stack(emitter, Alu::Sub, PAGE);
    put(emitter, Op::alu(Alu::Cmp, Size::Qword), &[RSP.into(), bottom.into()]);
    emitter.buffer.branch(Branch::If(Condition::Above), again);
    copy(emitter, RSP, bottom);
    touch_stack(emitter);
}

pub fn epilogue(emitter: &mut Emitter, exit: Exit) {
    let smashed =
        if emitter.frame.has_protector() { Some(protector::check(emitter)) } else { None };
    for (register, ty, address) in emitter.frame.whole_saves() {
        encode(emitter, &moves::load(emitter.target.features, register, ty, address.into()));
    }
    if emitter.target.system.is_windows() {
        windows_frame::tear_down(emitter, exit);
    } else {
        tear_down_frame(emitter, exit);
    }
    if let Some(smashed) = smashed {
        protector::fail(emitter, smashed);
    }
}

/// Moves the return address, and the stack pointer with it, up by `bytes`.
fn raise_return_address(emitter: &mut Emitter, bytes: i32) {
    if bytes == 0 {
        return;
    }
    let scratch = emitter.convention().scratch;
    let old_place = stack_top(emitter);
    put(emitter, Op::load(Type::I64), &[scratch.into(), old_place.into()]);
    put(emitter, Op::store(Type::I64), &[old_place.plus(bytes).into(), scratch.into()]);
    adjust_stack(emitter, Alu::Add, bytes);
}

/// Returns or jumps to the callee of a tail call. The stack pointer is at the return address.
pub fn leave(emitter: &mut Emitter, exit: Exit) {
    /// The opcode of `ret imm16`.
    const RET_POPPING: u8 = 0xc2;
    let above_return = emitter.frame.top_padding as i32 + exit.popped;
    let popped_by_return = match exit.callee {
        Some(_) => None,
        None => u16::try_from(above_return).ok(),
    };
    if popped_by_return.is_none() {
        raise_return_address(emitter, above_return);
        if emitter.frame.top_padding > 0 {
            emitter.buffer.unwind(Unwind::MoveStack { depth: WORD });
        }
    }
    if let Some(callee) = exit.callee {
        jump_to(emitter, callee);
        return;
    }
    for register in emitter.registers_to_clear().iter() {
        encode(emitter, &moves::zero(emitter.target.features, register));
    }
    match popped_by_return {
        None | Some(0) => put(emitter, Retnq, &[]),
        Some(bytes) => {
            emitter.buffer.put(&[RET_POPPING]);
            emitter.buffer.put(&bytes.to_le_bytes());
        }
    }
}

/// Undoes [`build_frame`], and leaves.
fn tear_down_frame(emitter: &mut Emitter, exit: Exit) {
    let frame = emitter.frame;
    let saved: SmallVec<[Register; 6]> = frame.saved.iter().collect();
    let mut depth = saved_bytes(frame) as i32;
    if depth == WORD && allocated(frame) == 0 {
        leave(emitter, exit);
        return;
    }
    emitter.buffer.unwind(Unwind::BeginEpilogue);
    if frame.has_pointer && saved.is_empty() {
        put(emitter, Op::new(Leaveq, Size::Qword), &[]);
    } else {
        release_locals(emitter, depth, exit);
        for &register in saved.iter().rev() {
            pop(emitter, register);
            depth -= WORD;
            emitter.buffer.unwind(Unwind::Pop { register, depth });
        }
        if frame.has_pointer {
            pop(emitter, RBP);
        }
    }
    if frame.has_pointer {
        let depth = frame.top_padding as i32 + WORD;
        emitter.buffer.unwind(Unwind::ReleaseFramePointer { depth });
    }
    leave(emitter, exit);
    emitter.buffer.unwind(Unwind::EndEpilogue);
}

/// Raises the stack pointer to the saved registers, which reach `depth` below the top.
fn release_locals(emitter: &mut Emitter, depth: i32, exit: Exit) {
    // A register that holds no result, or no argument of a tail call.
    let spare = if exit.callee.is_some() { emitter.convention().scratch } else { RSI };
    match allocated(emitter.frame) {
        _ if emitter.frame.is_dynamic() => {
            lea(emitter, RSP, RBP, emitter.frame.pointer_depth() - depth)
        }
        0 => return,
        WORD if !(emitter.frame.callee_saved - emitter.frame.saved).contains(spare) => {
            pop(emitter, spare)
        }
        bytes => adjust_stack(emitter, Alu::Add, bytes),
    }
    emitter.buffer.unwind(Unwind::MoveStack { depth });
}
