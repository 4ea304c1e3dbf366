//! Frames in the shape that Windows' unwinder knows.
//!
//! Its tables describe only the prologue, and it recognizes an epilogue by its instructions:
//!
//! ```text
//! push rbp                        movups xmm6, [rbp - 32]
//! push rsi                        lea rsp, [rbp - 8]
//! sub rsp, 56                     pop rsi
//! lea rbp, [rsp + 64]             pop rbp
//! movups [rsp + 32], xmm6         ret
//! ```
//!
//! It knows a frame by its *base*: where the stack pointer is when the frame pointer is set, or else
//! after the prologue. Every saved register must lie above the base, and the frame pointer at most 240
//! bytes above it. As elsewhere, the frame pointer points at its own saved value. So a larger frame
//! is made in two steps, and its base is right below the saved registers.

use iced_x86::Code::{Nopd, Push_rm64};
use legato_emit::Unwind;
use legato_isel::{Address, Bank, Exit, Frame, Register};
use legato_mir::Type;

use crate::encode::{Branch, encode, put};
use crate::frame::{PAGE, VECTOR, WORD, adjust_stack, lea, leave, pop, push, saved_bytes};
use crate::inst::Memory;
use crate::op::{Alu, Condition, Op, Size};
use crate::registers::{RBP, RSP};
use crate::{Emitter, moves};

const MOST_ABOVE_BASE: i32 = 240;
const SAVED_VECTOR: Type = Type::I64.vector(2);

/// The registers that the prologue pushes, in that order.
fn pushed(frame: &Frame) -> Vec<Register> {
    let pointer = frame.has_pointer.then_some(RBP);
    pointer.into_iter().chain(frame.saved.in_bank(Bank::Integer).iter()).collect()
}

/// The saved vector registers, each with its depth.
fn vectors(frame: &Frame) -> impl Iterator<Item = (Register, i32)> + use<> {
    let lowest = saved_bytes(frame) as i32;
    let depths = (0..).map(move |index| lowest - index * VECTOR as i32);
    frame.saved.in_bank(Bank::Vector).iter().zip(depths)
}

/// The depth of the frame's base.
fn base_depth(frame: &Frame) -> i32 {
    if frame.has_pointer && frame.size as i32 - frame.pointer_depth() > MOST_ABOVE_BASE {
        return saved_bytes(frame).next_multiple_of(VECTOR) as i32;
    }
    frame.size as i32
}

/// The place at `depth`, while the frame stands.
fn address_at(frame: &Frame, depth: i32) -> Address {
    if frame.is_dynamic() {
        Address::from(RBP).plus(frame.pointer_depth() - depth)
    } else {
        Address::from(RSP).plus(frame.size as i32 - depth)
    }
}

/// Puts the frame's base in `to`.
pub fn load_base(emitter: &mut Emitter, to: Register) {
    let base = address_at(emitter.frame, base_depth(emitter.frame));
    let (register, offset) = emitter.locate(base);
    lea(emitter, to, register, offset);
}

pub fn build(emitter: &mut Emitter) {
    let frame = emitter.frame;
    let mut depth = WORD;
    if frame.top_padding > 0 {
        let padding = frame.top_padding as i32;
        probe(emitter, padding);
        lower_stack(emitter, &mut depth, padding);
        let return_address = Address::from(RSP).plus(padding - WORD);
        put(emitter, Op::new(Push_rm64, Size::Qword), &[return_address.into()]);
        depth += WORD;
        emitter.buffer.unwind(Unwind::MoveStack { depth });
    }
    for register in pushed(frame) {
        push(emitter, register);
        depth += WORD;
        emitter.buffer.unwind(Unwind::Push { register, depth });
    }
    probe(emitter, frame.size as i32 - depth);
    lower_stack(emitter, &mut depth, base_depth(frame));
    if frame.has_pointer {
        lea(emitter, RBP, RSP, depth - frame.pointer_depth());
        let depth = frame.pointer_depth();
        emitter.buffer.unwind(Unwind::SetFramePointer { register: RBP, depth });
    }
    lower_stack(emitter, &mut depth, frame.size as i32);
    for (register, saved_at) in vectors(frame) {
        let place = Address::from(RSP).plus(depth - saved_at);
        encode(
            emitter,
            &moves::store(emitter.target.features, register, SAVED_VECTOR, place.into()),
        );
        emitter.buffer.unwind(Unwind::Save { register, depth: saved_at });
    }
}

/// Takes the stack pointer from `depth` to `goal`.
fn lower_stack(emitter: &mut Emitter, depth: &mut i32, goal: i32) {
    if goal > *depth {
        adjust_stack(emitter, Alu::Sub, goal - *depth);
        emitter.buffer.unwind(Unwind::MoveStack { depth: goal });
        *depth = goal;
    }
}

/// Reads each page of the `bytes` below the stack pointer, from the top down, since the stack grows
/// only through its guard page. The tables could not describe a loop that moves the stack pointer.
fn probe(emitter: &mut Emitter, bytes: i32) {
    if bytes < PAGE {
        return;
    }
    let offset = emitter.convention().callee;
    let again = emitter.buffer.label();
    let page = Memory::Indexed { address: RSP.into(), index: offset, shift: 0 };
    put(emitter, Op::constant(Size::Qword, -PAGE), &[offset.into()]);
    emitter.buffer.bind(again);
    put(emitter, Op::test(Size::Dword), &[page.into(), RSP.into()]);
    put(emitter, Op::alu_immediate(Alu::Sub, Size::Qword, PAGE), &[offset.into()]);
    put(emitter, Op::alu_immediate(Alu::Cmp, Size::Qword, -bytes), &[offset.into()]);
    emitter.buffer.branch(Branch::If(Condition::Less.inverse()), again);
}

/// Undoes [`build`], and leaves. The unwinder needs no events for this.
pub fn tear_down(emitter: &mut Emitter, exit: Exit) {
    let frame = emitter.frame;
    for (register, depth) in vectors(frame) {
        let place = address_at(frame, depth);
        encode(
            emitter,
            &moves::load(emitter.target.features, register, SAVED_VECTOR, place.into()),
        );
    }
    // The unwinder asks no personality about a call that returns right into an epilogue.
    if emitter.has_personality() && vectors(frame).next().is_none() {
        put(emitter, Nopd, &[]);
    }
    let pushed = pushed(frame);
    let depth = frame.top_padding as i32 + WORD * (1 + pushed.len() as i32);
    if frame.is_dynamic() {
        restore_stack_pointer(emitter, frame.pointer_depth() - depth);
    } else if (frame.size as i32) > depth {
        adjust_stack(emitter, Alu::Add, frame.size as i32 - depth);
    }
    for &register in pushed.iter().rev() {
        pop(emitter, register);
    }
    leave(emitter, exit);
}

/// `lea rsp, [rbp + offset]`. The unwinder wants to see an offset, even if it is zero.
fn restore_stack_pointer(emitter: &mut Emitter, offset: i32) {
    let offset = i8::try_from(offset).expect("there are only 16 registers to push");
    emitter.buffer.put(&[0x48, 0x8d, 0x65, offset as u8]);
}
