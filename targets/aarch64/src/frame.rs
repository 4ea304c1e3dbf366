//! Prologues and epilogues, with unwind information that is exact at every instruction.
//!
//! Registers are saved two to sixteen bytes, with the frame record at the top. A small frame is
//! made by one subtraction. In any other, the lowest pair's store makes room for all pairs, and
//! the rest of the frame follows. Padding for tail calls is made before all that.

use legato_emit::Unwind;
use legato_isel::{Bank, Exit, Frame, Register};
use legato_legalizer::types::V16I8;
use legato_mir::{Attribute, Type};
use smallvec::SmallVec;

use crate::encode::{
    self, Access, Arithmetic, Branch, Bytes, Condition, Direction, Emitter, Extend, Indexing, Jump,
    Logical, System, add_offset, copy, jump_to, put,
};
use crate::inst::{ABSENT, FP, LR, SCRATCH, SECOND_SCRATCH, SP, ZR, x};
use crate::protector;

/// Never allocated, but volatile on Linux unless it is reserved.
const PLATFORM_REGISTER: Register = x(18);
const PAIR: i32 = 16;
/// The largest frame whose pairs are all within reach of the stack pointer.
const SMALL_FRAME: i32 = 512;
/// The stack never grows by more than this without being touched, so that no guard is skipped.
const PAGE: i32 = 4096;
/// A caller leaves at most so many bytes untouched above the stack pointer, as with gcc and LLVM.
const UNTOUCHED: i32 = 1024;

type Pair = (Register, Option<Register>);

/// The saved registers, from the lowest address up.
fn pairs(frame: &Frame) -> SmallVec<[Pair; 10]> {
    let mut saved = frame.saved;
    if frame.has_pointer {
        saved = saved.with(FP);
    }
    if frame.has_pointer || frame.has_calls {
        saved = saved.with(LR);
    }
    let mut pairs = SmallVec::new();
    for registers in [Bank::Vector, Bank::Integer].map(|bank| saved.in_bank(bank)) {
        let mut rest = registers.iter();
        if registers.len() % 2 == 1 {
            pairs.extend(rest.next().map(|single| (single, None)));
        }
        while let Some(first) = rest.next() {
            pairs.push((first, rest.next()));
        }
    }
    pairs
}

pub(crate) fn saved_bytes(frame: &Frame) -> u32 {
    frame.top_padding + (pairs(frame).len() as i32 * PAIR) as u32
}

/// Each number is a depth: a distance below the top of the frame.
struct Shape {
    pairs: SmallVec<[Pair; 10]>,
    /// Where the saved registers start, and where they end.
    padding: i32,
    saved: i32,
    /// Where the stack pointer is while registers are saved and restored.
    depth: i32,
    size: i32,
}

impl Shape {
    fn of(frame: &Frame) -> Shape {
        let pairs = pairs(frame);
        let padding = frame.top_padding as i32;
        let saved = padding + pairs.len() as i32 * PAIR;
        let size = frame.size as i32;
        let depth = if size <= SMALL_FRAME && !frame.is_dynamic() { size } else { saved };
        Shape { pairs, padding, saved, depth, size }
    }

    /// Each pair, with its depth.
    fn places(&self) -> impl DoubleEndedIterator<Item = (Pair, i32)> {
        let place = |(index, &pair)| (pair, self.saved - index as i32 * PAIR);
        self.pairs.iter().enumerate().map(place)
    }
}

fn transfer(e: &mut Emitter, direction: Direction, pair: Pair, indexing: Indexing, offset: i32) {
    let ty = if pair.0.bank() == Bank::Integer { Type::I64 } else { Type::F64 };
    let access = Access::new(direction, ty);
    let word = match pair.1 {
        Some(second) => access.pair(indexing, offset, second),
        None => access.immediate(indexing, offset),
    };
    put(e, word.expect("saved registers are within reach").registers(pair.0, [SP]));
}

pub(crate) fn signs_return(frame: &Frame) -> bool {
    let saves_return = frame.has_pointer || frame.has_calls;
    frame.attributes.has(Attribute::SignAlways)
        || saves_return && frame.attributes.has(Attribute::SignReturn)
}

/// Signs the return address or checks its signature, and tells the unwinder.
fn toggle_signature(e: &mut Emitter, step: System, event: Unwind) {
    if signs_return(e.frame) {
        put(e, step.word());
        e.buffer.unwind(event);
    }
}

pub(crate) fn prologue(e: &mut Emitter) {
    toggle_signature(e, System::Paciasp, Unwind::SignReturn);
    build_frame(e);
    e.buffer.unwind(Unwind::EndPrologue);
    align_stack(e);
    if let Some(base) = e.frame.base.filter(|&base| base != SP) {
        add_offset(e, base, SP, 0);
    }
    for (register, ty, address) in e.frame.whole_saves() {
        encode::transfer(e, Access::new(Direction::Store, ty), register, address);
    }
    if e.frame.has_protector() {
        protector::store(e);
    }
}

/// Rounds the stack pointer down, if the frame asks for that.
fn align_stack(e: &mut Emitter) {
    let Some(align) = e.frame.align else { return };
    let mask = Logical::And.immediate(Type::I64, !(align.bytes() - 1));
    touch_stack(e);
    add_offset(e, SCRATCH, SP, 0);
    put(e, mask.expect("the mask is a run of ones").registers(SP, [SCRATCH]));
    touch_stack(e);
}

fn build_frame(e: &mut Emitter) {
    let shape = Shape::of(e.frame);
    grow(e, 0, shape.padding);
    if shape.depth > shape.saved {
        add_offset(e, SP, SP, shape.padding - shape.depth);
        e.buffer.unwind(Unwind::MoveStack { depth: shape.depth });
    }
    for (pair, depth) in shape.places() {
        if depth == shape.depth {
            transfer(e, Direction::Store, pair, Indexing::Before, shape.padding - depth);
            e.buffer.unwind(Unwind::MoveStack { depth });
        } else {
            transfer(e, Direction::Store, pair, Indexing::None, shape.depth - depth);
        }
        e.buffer.unwind(Unwind::Save { register: pair.0, depth });
        if let Some(register) = pair.1 {
            e.buffer.unwind(Unwind::Save { register, depth: depth - PAIR / 2 });
        }
    }
    if e.frame.has_pointer {
        let depth = e.frame.pointer_depth();
        add_offset(e, FP, SP, shape.depth - depth);
        e.buffer.unwind(Unwind::SetFramePointer { register: FP, depth });
    }
    if shape.pairs.is_empty() && shape.size > PAGE - UNTOUCHED {
        touch_stack(e);
    }
    grow(e, shape.depth, shape.size);
}

/// Takes the stack pointer from `depth` to `size` bytes below the top.
fn grow(e: &mut Emitter, mut depth: i32, size: i32) {
    let pages = (size - depth) / PAGE;
    if pages > 0 {
        depth += pages * PAGE;
        add_offset(e, SCRATCH, SP, -pages * PAGE);
        e.buffer.unwind(Unwind::BeginProbes { goal: SCRATCH, depth });
        let again = e.buffer.label();
        e.buffer.bind(again);
        add_offset(e, SP, SP, -PAGE);
        touch_stack(e);
        compare_stack(e);
        e.buffer.branch(Branch::If(Condition::Ne.branch()), again);
        e.buffer.unwind(Unwind::MoveStack { depth });
    }
    if size > depth {
        add_offset(e, SP, SP, depth - size);
        e.buffer.unwind(Unwind::MoveStack { depth: size });
    }
    if size - depth > UNTOUCHED && e.frame.has_calls {
        touch_stack(e);
    }
}

fn touch_stack(e: &mut Emitter) {
    put(e, Access::new(Direction::Load, Type::I64).at_base().registers(ZR, [SP]));
}

fn compare_stack(e: &mut Emitter) {
    put(e, Arithmetic::Subs.extended(Type::I64, Extend::Uxtx, 0).registers(ZR, [SP, SCRATCH]));
}

/// Lowers the stack pointer by `size`, rounded up to 16, a page at a time.
pub(crate) fn allocate(e: &mut Emitter, size: Register) {
    let align = Logical::And.immediate(Type::I64, !15).expect("the mask is a run of ones");
    put(e, Arithmetic::Sub.extended(Type::I64, Extend::Uxtx, 0).registers(SCRATCH, [SP, size]));
    put(e, align.registers(SCRATCH, [SCRATCH]));
    let again = e.buffer.label();
    e.buffer.bind(again);
    touch_stack(e);
    add_offset(e, SP, SP, -PAGE);
    compare_stack(e);
    e.buffer.branch(Branch::If(Condition::Hi.branch()), again);
    add_offset(e, SP, SCRATCH, 0);
    touch_stack(e);
    align_stack(e);
}

pub(crate) fn epilogue(e: &mut Emitter, exit: Exit) {
    let smashed = e.frame.has_protector().then(|| protector::check(e));
    for (register, ty, address) in e.frame.whole_saves() {
        encode::transfer(e, Access::new(Direction::Load, ty), register, address);
    }
    tear_down_frame(e, exit);
    if let Some(smashed) = smashed {
        protector::fail(e, smashed);
    }
}

/// Checks the return address, and takes the stack pointer from below the padding to `popped` above
/// the top. The signature depends on where the top is.
fn remove_arguments(e: &mut Emitter, popped: i32) {
    let padding = e.frame.top_padding as i32;
    if popped < 0 {
        // The callee's arguments reach below the top, so the stack pointer cannot go there.
        if signs_return(e.frame) {
            add_offset(e, SCRATCH, SP, padding);
            copy(e, SECOND_SCRATCH, LR);
            put(e, System::Autia1716.word());
            copy(e, LR, SECOND_SCRATCH);
            e.buffer.unwind(Unwind::AuthenticateReturn);
        }
        add_offset(e, SP, SP, padding + popped);
        e.buffer.unwind(Unwind::MoveStack { depth: -popped });
        return;
    }
    if padding > 0 {
        add_offset(e, SP, SP, padding);
        e.buffer.unwind(Unwind::MoveStack { depth: 0 });
    }
    toggle_signature(e, System::Autiasp, Unwind::AuthenticateReturn);
    add_offset(e, SP, SP, popped);
}

fn leave(e: &mut Emitter, exit: Exit) {
    remove_arguments(e, exit.popped);
    if let Some(callee) = exit.callee {
        jump_to(e, callee);
        return;
    }
    let mut cleared = e.registers_to_clear();
    if e.frame.attributes.has(Attribute::ZeroIntegers) {
        cleared = cleared.with(SCRATCH).with(SECOND_SCRATCH);
        if !e.frame.reserved.contains(PLATFORM_REGISTER) {
            cleared = cleared.with(PLATFORM_REGISTER);
        }
    }
    for register in cleared.iter() {
        match register.bank() {
            Bank::Integer => copy(e, register, ZR),
            Bank::Vector => put(e, Bytes::Eor.on(V16I8).registers(register, [register; 2])),
        }
    }
    put(e, Jump::Ret.word().registers(ABSENT, [LR]));
}

fn tear_down_frame(e: &mut Emitter, exit: Exit) {
    let shape = Shape::of(e.frame);
    if shape.size == 0 && !signs_return(e.frame) {
        leave(e, exit);
        return;
    }
    e.buffer.unwind(Unwind::BeginEpilogue);
    if shape.size > shape.depth || e.frame.is_dynamic() {
        shrink(e, &shape);
    }
    if e.frame.has_pointer {
        e.buffer.unwind(Unwind::ReleaseFramePointer { depth: shape.depth });
    }
    // Vector registers that are saved whole are back already. A load of their low halves would
    // clear the high ones.
    let has_whole_saves = e.frame.whole_saves().next().is_some();
    let is_restored = |pair: Pair| has_whole_saves && pair.0.bank() == Bank::Vector;
    let mut is_released = shape.depth == shape.padding;
    for (pair, depth) in shape.places().rev() {
        if !is_restored(pair) {
            is_released = depth == shape.depth;
            if is_released {
                transfer(e, Direction::Load, pair, Indexing::After, depth - shape.padding);
            } else {
                transfer(e, Direction::Load, pair, Indexing::None, shape.depth - depth);
            }
        }
        e.buffer.unwind(Unwind::Restore { register: pair.0 });
        if let Some(register) = pair.1 {
            e.buffer.unwind(Unwind::Restore { register });
        }
    }
    if !is_released {
        add_offset(e, SP, SP, shape.depth - shape.padding);
    }
    e.buffer.unwind(Unwind::MoveStack { depth: shape.padding });
    leave(e, exit);
    e.buffer.unwind(Unwind::EndEpilogue);
}

/// Takes the stack pointer back to the saved registers.
fn shrink(e: &mut Emitter, shape: &Shape) {
    if e.frame.has_pointer {
        add_offset(e, SP, FP, e.frame.pointer_depth() - shape.depth);
        return;
    }
    let rest = (shape.size - shape.depth) % PAGE;
    let mut depth = shape.size;
    // Each of these steps moves the stack pointer in one instruction.
    for next in [shape.depth + rest, shape.depth] {
        add_offset(e, SP, SP, depth - next);
        e.buffer.unwind(Unwind::MoveStack { depth: next });
        depth = next;
    }
}
