//! Prologues and epilogues, with unwind information that is exact at every instruction.
//!
//! The return address is saved at the top, then the frame pointer, then the other registers. The frame
//! pointer points just above them. A small frame is made by one subtraction. In any other, the first
//! makes room for the saved registers, so that compressed stores reach them.

use legato_emit::{Label, Unwind};
use legato_isel::{Address, Bank, Exit, Frame, LimitPlace, Register, RegisterSet};
use legato_mir::{Align, Attribute};

use crate::encode::{
    Branch, Instruction, add_offset, call, encode, is_immediate, load_constant, put,
};
use crate::inst::{Inst, Place, Test};
use crate::op::Op;
use crate::registers::{FP, RA, SCRATCH, SECOND_SCRATCH, SP, T0, ZERO};
use crate::{Emitter, protector};

const WORD: i32 = 8;
/// The largest frame that compressed instructions make and release.
const SMALL_FRAME: i32 = 496;
/// The stack never grows by more than this without being touched, so that no guard is skipped.
const PAGE: i32 = 4096;
/// A caller leaves at most so many bytes untouched above the stack pointer, as with gcc.
const UNTOUCHED: i32 = 1024;

/// Where the parts of a frame lie. Each number is a depth: a distance below the top of the frame.
struct Layout {
    /// The saved registers, which start below `padding`.
    saved: RegisterSet,
    padding: i32,
    /// Where the stack pointer is while registers are saved and restored.
    depth: i32,
    /// Where the frame ends.
    size: i32,
}

fn saved_registers(frame: &Frame) -> RegisterSet {
    let mut saved = frame.saved;
    if frame.has_pointer {
        saved = saved.with(FP);
    }
    if frame.has_pointer || frame.has_calls {
        saved = saved.with(RA);
    }
    // It is never allocated, but a callee or assembly may change it.
    let preserves_t0 = frame.callee_saved.contains(T0) || frame.attributes.has(Attribute::SaveAll);
    if preserves_t0 && frame.has_calls {
        saved = saved.with(T0);
    }
    saved
}

/// The size of the top of the frame, down to the last saved register. The stack pointer may stop there.
pub(crate) fn saved_bytes(frame: &Frame) -> u32 {
    let registers = saved_registers(frame).len() * WORD as u32;
    frame.top_padding + Align::STACK.round_up(registers.into()) as u32
}

impl Layout {
    fn of(frame: &Frame) -> Layout {
        let size = frame.size as i32;
        let is_small = size <= SMALL_FRAME && !frame.is_dynamic();
        let depth = if is_small { size } else { saved_bytes(frame) as i32 };
        Layout { saved: saved_registers(frame), padding: frame.top_padding as i32, depth, size }
    }

    /// Each saved register, with its depth.
    fn places(&self) -> impl Iterator<Item = (Register, i32)> + use<> {
        let record = self.saved & RegisterSet::of(&[RA, FP]);
        let registers = record.iter().chain((self.saved - record).iter());
        registers.zip((self.padding + WORD..).step_by(WORD as usize))
    }
}

/// See [`legato_isel::Target::check_stack`].
pub(crate) fn check_stack(emitter: &mut Emitter, limit: LimitPlace, bytes: i32, fits: Label) {
    let address = match limit {
        LimitPlace::Register(base, offset) => Address::from(base).plus(offset),
        LimitPlace::Global(symbol, offset) => {
            encode(emitter, &Inst::Symbol { to: SECOND_SCRATCH, symbol, offset: 0 });
            Address::from(SECOND_SCRATCH).plus(offset)
        }
    };
    let too_deep = emitter.buffer.label();
    encode(emitter, &Inst::Load { op: Op::Ld, to: SECOND_SCRATCH, place: Place::Offset(address) });
    load_constant(emitter, SCRATCH, bytes.into());
    put(emitter, Op::Add.binary(SCRATCH, SCRATCH, SECOND_SCRATCH));
    let has_wrapped = Test { op: Op::Bltu, left: SCRATCH, right: SECOND_SCRATCH };
    emitter.buffer.branch(Branch::If(has_wrapped), too_deep);
    emitter.buffer.branch(Branch::If(Test { op: Op::Bgeu, left: SP, right: SCRATCH }), fits);
    emitter.buffer.bind(too_deep);
}

pub(crate) fn prologue(emitter: &mut Emitter) {
    build_frame(emitter);
    emitter.buffer.unwind(Unwind::EndPrologue);
    align_stack(emitter);
    if let Some(base) = emitter.frame.base {
        add_offset(emitter, base, SP, 0);
    }
    if emitter.frame.has_protector() {
        protector::store(emitter);
    }
}

/// Rounds the stack pointer down, if the frame asks for that.
fn align_stack(emitter: &mut Emitter) {
    let Some(align) = emitter.frame.align else { return };
    let mask = -(align.bytes() as i32);
    touch_stack(emitter);
    if is_immediate(mask.into()) {
        put(emitter, Op::Andi.immediate(SP, SP, mask));
    } else {
        load_constant(emitter, SCRATCH, mask.into());
        put(emitter, Op::And.binary(SP, SP, SCRATCH));
    }
    touch_stack(emitter);
}

/// Lowers the stack pointer, saves registers and sets the frame pointer.
fn build_frame(emitter: &mut Emitter) {
    let layout = Layout::of(emitter.frame);
    if layout.saved.is_empty() && layout.size > PAGE - UNTOUCHED {
        touch_stack(emitter);
    }
    grow_stack(emitter, 0, layout.depth);
    for (register, depth) in layout.places() {
        let op = if register.bank() == Bank::Integer { Op::Sd } else { Op::Fsd };
        put(emitter, op.without_result(SP, register, layout.depth - depth));
        emitter.buffer.unwind(Unwind::Save { register, depth });
    }
    if emitter.frame.has_pointer {
        let depth = emitter.frame.pointer_depth();
        add_offset(emitter, FP, SP, layout.depth - depth);
        emitter.buffer.unwind(Unwind::SetFramePointer { register: FP, depth });
    }
    grow_stack(emitter, layout.depth, layout.size);
}

/// Takes the stack pointer from `depth` to `size` bytes below the top, and probes each page on the way.
fn grow_stack(emitter: &mut Emitter, mut depth: i32, size: i32) {
    let pages = (size - depth) / PAGE;
    if pages > 0 {
        depth += pages * PAGE;
        add_offset(emitter, SCRATCH, SP, -pages * PAGE);
        emitter.buffer.unwind(Unwind::BeginProbes { goal: SCRATCH, depth });
        load_constant(emitter, SECOND_SCRATCH, PAGE.into());
        put(emitter, Op::Sub.binary(SP, SP, SECOND_SCRATCH));
        touch_stack(emitter);
        repeat_two(emitter, Test { op: Op::Bne, left: SP, right: SCRATCH });
        emitter.buffer.unwind(Unwind::MoveStack { depth });
    }
    if size > depth {
        add_offset(emitter, SP, SP, depth - size);
        emitter.buffer.unwind(Unwind::MoveStack { depth: size });
    }
    if size - depth > UNTOUCHED && emitter.frame.has_calls {
        touch_stack(emitter);
    }
}

/// Goes back over a probe and a step while `test` holds. Neither has a compressed form. A branch to a
/// label would not do, since its longest form destroys [`SCRATCH`].
fn repeat_two(emitter: &mut Emitter, test: Test) {
    put(emitter, test.branch(-2 * crate::encode::WORD as i32));
}

/// A stack probe: reads the word at the stack pointer, which faults in a guard page.
fn touch_stack(emitter: &mut Emitter) {
    put(emitter, Op::Ld.unary(ZERO, SP));
}

/// Lowers the stack pointer by `size`, rounded up to 16, a page at a time.
pub(crate) fn allocate(emitter: &mut Emitter, size: Register) {
    put(emitter, Op::Sub.binary(SCRATCH, SP, size));
    put(emitter, Op::Andi.immediate(SCRATCH, SCRATCH, -(Align::STACK.bytes() as i32)));
    load_constant(emitter, SECOND_SCRATCH, PAGE.into());
    touch_stack(emitter);
    put(emitter, Op::Sub.binary(SP, SP, SECOND_SCRATCH));
    repeat_two(emitter, Test { op: Op::Bltu, left: SCRATCH, right: SP });
    put(emitter, Instruction::copy(SP, SCRATCH));
    touch_stack(emitter);
    align_stack(emitter);
}

pub(crate) fn epilogue(emitter: &mut Emitter, exit: Exit) {
    let smashed =
        if emitter.frame.has_protector() { Some(protector::check(emitter)) } else { None };
    let layout = Layout::of(emitter.frame);
    if layout.size == 0 {
        add_offset(emitter, SP, SP, exit.popped);
        leave(emitter, exit);
    } else {
        emitter.buffer.unwind(Unwind::BeginEpilogue);
        tear_down_frame(emitter, &layout, exit.popped);
        leave(emitter, exit);
        emitter.buffer.unwind(Unwind::EndEpilogue);
    }
    if let Some(smashed) = smashed {
        protector::fail(emitter, smashed);
    }
}

/// Undoes [`build_frame`], and leaves the stack pointer `popped` bytes above the top.
fn tear_down_frame(emitter: &mut Emitter, layout: &Layout, popped: i32) {
    if emitter.frame.is_dynamic() {
        add_offset(emitter, SP, FP, emitter.frame.pointer_depth() - layout.depth);
    } else {
        add_offset(emitter, SP, SP, layout.size - layout.depth);
    }
    if emitter.frame.has_pointer {
        emitter.buffer.unwind(Unwind::ReleaseFramePointer { depth: layout.depth });
    } else {
        emitter.buffer.unwind(Unwind::MoveStack { depth: layout.depth });
    }
    for (register, depth) in layout.places() {
        let op = if register.bank() == Bank::Integer { Op::Ld } else { Op::Fld };
        put(emitter, op.immediate(register, SP, layout.depth - depth));
        emitter.buffer.unwind(Unwind::Restore { register });
    }
    add_offset(emitter, SP, SP, layout.depth + popped);
    emitter.buffer.unwind(Unwind::MoveStack { depth: (-popped).max(0) });
}

/// Returns, or jumps to the callee of a tail call.
fn leave(emitter: &mut Emitter, exit: Exit) {
    if let Some(callee) = exit.callee {
        call(emitter, callee, emitter.convention().callee, ZERO);
        return;
    }
    let mut cleared = emitter.registers_to_clear();
    if emitter.frame.attributes.has(Attribute::ZeroIntegers) {
        let unallocated = RegisterSet::of(&[T0, SCRATCH, SECOND_SCRATCH]);
        cleared = cleared | (unallocated - emitter.frame.callee_saved);
    }
    for register in cleared.iter() {
        let op = if register.bank() == Bank::Integer { Op::Addi } else { Op::FmvDX };
        put(emitter, op.unary(register, ZERO));
    }
    put(emitter, Op::Jalr.unary(ZERO, RA));
}
