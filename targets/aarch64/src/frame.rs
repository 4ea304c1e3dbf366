//! Prologues and epilogues, with unwind information that is exact at every instruction.
//!
//! Registers are saved two to sixteen bytes, with the frame record at the top. A small frame is
//! made by one subtraction. In any other, the lowest pair's store makes room for all pairs, and
//! the rest of the frame follows. Padding for tail calls is made before all that.

use legato_emit::{Label, Unwind};
use legato_isel::{Address, Bank, Exit, Frame, LimitPlace, Register};
use legato_legalizer::types::V16I8;
use legato_mir::{Align, Attribute, Type};
use smallvec::SmallVec;

use crate::encode::{
    self, Access, Arithmetic, Branch, Bytes, Condition, Direction, Emitter, Extend, Indexing, Jump,
    Logical, System, add_offset, copy, jump_to, put,
};
use crate::inst::{ABSENT, FP, Inst, LR, SCRATCH, SECOND_SCRATCH, SP, ZR, x};
use crate::protector;

/// Never allocated, but volatile on Linux unless it is reserved. macOS keeps it for itself.
const PLATFORM_REGISTER: Register = x(18);
/// The size of a pair of saved registers.
const PAIR: i32 = 16;
/// The largest frame whose pairs are all within reach of the stack pointer.
const SMALL_FRAME: i32 = 512;
/// The stack never grows by more than this without being touched, so that no guard is skipped.
const PAGE: i32 = 4096;
/// A caller leaves at most so many bytes untouched above the stack pointer, as with gcc and LLVM.
const UNTOUCHED: i32 = 1024;

/// Registers that one instruction saves. One that is left over takes as much room as two.
#[derive(Clone, Copy)]
struct Pair {
    first: Register,
    second: Option<Register>,
}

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
    for bank in [Bank::Vector, Bank::Integer] {
        let registers = saved.in_bank(bank);
        let mut rest = registers.iter();
        if registers.len() % 2 == 1
            && let Some(first) = rest.next()
        {
            pairs.push(Pair { first, second: None });
        }
        while let Some(first) = rest.next() {
            pairs.push(Pair { first, second: rest.next() });
        }
    }
    pairs
}

/// The size of the top of the frame, down to the last saved register.
pub(crate) fn saved_bytes(frame: &Frame) -> u32 {
    frame.top_padding + (pairs(frame).len() as i32 * PAIR) as u32
}

/// Where the parts of a frame lie. Each number is a depth: a distance below the top of the frame.
struct Layout {
    pairs: SmallVec<[Pair; 10]>,
    /// Where the saved registers start, and where they end.
    padding: i32,
    saved: i32,
    /// Where the stack pointer is while registers are saved and restored.
    depth: i32,
    /// Where the frame ends.
    size: i32,
}

impl Layout {
    fn of(frame: &Frame) -> Layout {
        let pairs = pairs(frame);
        let padding = frame.top_padding as i32;
        let saved = padding + pairs.len() as i32 * PAIR;
        let size = frame.size as i32;
        let depth = if size <= SMALL_FRAME && !frame.is_dynamic() { size } else { saved };
        Layout { pairs, padding, saved, depth, size }
    }

    /// Each pair, with its depth.
    fn places(&self) -> impl DoubleEndedIterator<Item = (Pair, i32)> {
        let place = |(index, &pair)| (pair, self.saved - index as i32 * PAIR);
        self.pairs.iter().enumerate().map(place)
    }
}

/// Stores or loads `pair` at `offset` from the stack pointer.
fn transfer_pair(
    emitter: &mut Emitter,
    direction: Direction,
    pair: Pair,
    indexing: Indexing,
    offset: i32,
) {
    let ty = if pair.first.bank() == Bank::Integer { Type::I64 } else { Type::F64 };
    let access = Access::new(direction, ty);
    let word = match pair.second {
        Some(second) => access.pair(indexing, offset, second),
        None => access.immediate(indexing, offset),
    };
    put(emitter, word.expect("saved registers are within reach").registers(pair.first, [SP]));
}

/// Whether the prologue signs the return address.
pub(crate) fn signs_return(frame: &Frame) -> bool {
    let saves_return = frame.has_pointer || frame.has_calls;
    frame.attributes.has(Attribute::SignAlways)
        || saves_return && frame.attributes.has(Attribute::SignReturn)
}

/// Signs the return address or checks its signature, and tells the unwinder.
fn toggle_signature(emitter: &mut Emitter, step: System, event: Unwind) {
    if signs_return(emitter.frame) {
        put(emitter, step.word());
        emitter.buffer.unwind(event);
    }
}

/// See [`legato_isel::Target::check_stack`].
pub(crate) fn check_stack(emitter: &mut Emitter, limit: LimitPlace, bytes: i32, fits: Label) {
    let place = match limit {
        LimitPlace::Register(base, offset) => Address::from(base).plus(offset),
        LimitPlace::Global(symbol, offset) => {
            encode::encode(emitter, &Inst::Symbol { to: SECOND_SCRATCH, symbol, offset: 0 });
            Address::from(SECOND_SCRATCH).plus(offset)
        }
    };
    let too_deep = emitter.buffer.label();
    encode::transfer(emitter, Access::new(Direction::Load, Type::I64), SECOND_SCRATCH, place);
    encode::encode(emitter, &Inst::Constant { to: SCRATCH, bits: bytes as u64 });
    put(emitter, Arithmetic::Adds.on(Type::I64).registers(SCRATCH, [SCRATCH, SECOND_SCRATCH]));
    emitter.buffer.branch(Branch::If(Condition::Hs.branch()), too_deep);
    compare_stack(emitter);
    emitter.buffer.branch(Branch::If(Condition::Hs.branch()), fits);
    emitter.buffer.bind(too_deep);
}

pub(crate) fn prologue(emitter: &mut Emitter) {
    toggle_signature(emitter, System::Paciasp, Unwind::SignReturn);
    build_frame(emitter);
    emitter.buffer.unwind(Unwind::EndPrologue);
    align_stack(emitter);
    if let Some(base) = emitter.frame.base.filter(|&base| base != SP) {
        add_offset(emitter, base, SP, 0);
    }
    for (register, ty, address) in emitter.frame.whole_saves() {
        encode::transfer(emitter, Access::new(Direction::Store, ty), register, address);
    }
    if emitter.frame.has_protector() {
        protector::store(emitter);
    }
}

/// Rounds the stack pointer down, if the frame asks for that.
fn align_stack(emitter: &mut Emitter) {
    let Some(align) = emitter.frame.align else { return };
    let mask = Logical::And.immediate(Type::I64, !(align.bytes() - 1));
    touch_stack(emitter);
    add_offset(emitter, SCRATCH, SP, 0);
    put(emitter, mask.expect("the mask is a run of ones").registers(SP, [SCRATCH]));
    touch_stack(emitter);
}

/// Lowers the stack pointer, saves registers and sets the frame pointer.
fn build_frame(emitter: &mut Emitter) {
    let layout = Layout::of(emitter.frame);
    grow_stack(emitter, 0, layout.padding);
    if layout.depth > layout.saved {
        add_offset(emitter, SP, SP, layout.padding - layout.depth);
        emitter.buffer.unwind(Unwind::MoveStack { depth: layout.depth });
    }
    for (pair, depth) in layout.places() {
        if depth == layout.depth {
            transfer_pair(
                emitter,
                Direction::Store,
                pair,
                Indexing::Before,
                layout.padding - depth,
            );
            emitter.buffer.unwind(Unwind::MoveStack { depth });
        } else {
            transfer_pair(emitter, Direction::Store, pair, Indexing::None, layout.depth - depth);
        }
        emitter.buffer.unwind(Unwind::Save { register: pair.first, depth });
        if let Some(register) = pair.second {
            emitter.buffer.unwind(Unwind::Save { register, depth: depth - PAIR / 2 });
        }
    }
    if emitter.frame.has_pointer {
        let depth = emitter.frame.pointer_depth();
        add_offset(emitter, FP, SP, layout.depth - depth);
        emitter.buffer.unwind(Unwind::SetFramePointer { register: FP, depth });
    }
    if layout.pairs.is_empty() && layout.size > PAGE - UNTOUCHED {
        touch_stack(emitter);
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
        let again = emitter.buffer.label();
        emitter.buffer.bind(again);
        add_offset(emitter, SP, SP, -PAGE);
        touch_stack(emitter);
        compare_stack(emitter);
        emitter.buffer.branch(Branch::If(Condition::Ne.branch()), again);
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

/// A stack probe: reads the word at the stack pointer, which faults in a guard page.
fn touch_stack(emitter: &mut Emitter) {
    put(emitter, Access::new(Direction::Load, Type::I64).at_base().registers(ZR, [SP]));
}

/// Compares the stack pointer with [`SCRATCH`].
fn compare_stack(emitter: &mut Emitter) {
    put(
        emitter,
        Arithmetic::Subs.extended(Type::I64, Extend::Uxtx, 0).registers(ZR, [SP, SCRATCH]),
    );
}

/// Lowers the stack pointer by `size`, rounded up to 16, a page at a time.
pub(crate) fn allocate(emitter: &mut Emitter, size: Register) {
    let mask = !(Align::STACK.bytes() - 1);
    let align = Logical::And.immediate(Type::I64, mask).expect("the mask is a run of ones");
    put(
        emitter,
        Arithmetic::Sub.extended(Type::I64, Extend::Uxtx, 0).registers(SCRATCH, [SP, size]),
    );
    put(emitter, align.registers(SCRATCH, [SCRATCH]));
    let again = emitter.buffer.label();
    emitter.buffer.bind(again);
    touch_stack(emitter);
    add_offset(emitter, SP, SP, -PAGE);
    compare_stack(emitter);
    emitter.buffer.branch(Branch::If(Condition::Hi.branch()), again);
    add_offset(emitter, SP, SCRATCH, 0);
    touch_stack(emitter);
    align_stack(emitter);
}

pub(crate) fn epilogue(emitter: &mut Emitter, exit: Exit) {
    let smashed =
        if emitter.frame.has_protector() { Some(protector::check(emitter)) } else { None };
    for (register, ty, address) in emitter.frame.whole_saves() {
        encode::transfer(emitter, Access::new(Direction::Load, ty), register, address);
    }
    tear_down_frame(emitter, exit);
    if let Some(smashed) = smashed {
        protector::fail(emitter, smashed);
    }
}

/// Checks the return address, and takes the stack pointer from below the padding to `popped` above
/// the top. The signature depends on where the top is.
fn remove_arguments(emitter: &mut Emitter, popped: i32) {
    let padding = emitter.frame.top_padding as i32;
    if popped < 0 {
        // The callee's arguments reach below the top, so the stack pointer cannot go there.
        if signs_return(emitter.frame) {
            add_offset(emitter, SCRATCH, SP, padding);
            copy(emitter, SECOND_SCRATCH, LR);
            put(emitter, System::Autia1716.word());
            copy(emitter, LR, SECOND_SCRATCH);
            emitter.buffer.unwind(Unwind::AuthenticateReturn);
        }
        add_offset(emitter, SP, SP, padding + popped);
        emitter.buffer.unwind(Unwind::MoveStack { depth: -popped });
        return;
    }
    if padding > 0 {
        add_offset(emitter, SP, SP, padding);
        emitter.buffer.unwind(Unwind::MoveStack { depth: 0 });
    }
    toggle_signature(emitter, System::Autiasp, Unwind::AuthenticateReturn);
    add_offset(emitter, SP, SP, popped);
}

/// Returns or jumps to the callee of a tail call, once the frame is gone but for its padding.
fn leave(emitter: &mut Emitter, exit: Exit) {
    remove_arguments(emitter, exit.popped);
    if let Some(callee) = exit.callee {
        jump_to(emitter, callee);
        return;
    }
    let mut cleared = emitter.registers_to_clear();
    if emitter.frame.attributes.has(Attribute::ZeroIntegers) {
        cleared = cleared.with(SCRATCH).with(SECOND_SCRATCH);
        if !emitter.frame.reserved.contains(PLATFORM_REGISTER) && !emitter.target.is_on_macos() {
            cleared = cleared.with(PLATFORM_REGISTER);
        }
    }
    for register in cleared.iter() {
        match register.bank() {
            Bank::Integer => copy(emitter, register, ZR),
            Bank::Vector => put(emitter, Bytes::Eor.on(V16I8).registers(register, [register; 2])),
        }
    }
    put(emitter, Jump::Ret.word().registers(ABSENT, [LR]));
}

/// Undoes [`build_frame`], and leaves.
fn tear_down_frame(emitter: &mut Emitter, exit: Exit) {
    let layout = Layout::of(emitter.frame);
    if layout.size == 0 && !signs_return(emitter.frame) {
        leave(emitter, exit);
        return;
    }
    emitter.buffer.unwind(Unwind::BeginEpilogue);
    if layout.size > layout.depth || emitter.frame.is_dynamic() {
        release_locals(emitter, &layout);
    }
    if emitter.frame.has_pointer {
        emitter.buffer.unwind(Unwind::ReleaseFramePointer { depth: layout.depth });
    }
    // Vector registers that are saved whole are back already. A load of their low halves would
    // clear the high ones.
    let has_whole_saves = emitter.frame.whole_saves().next().is_some();
    let is_restored = |pair: Pair| has_whole_saves && pair.first.bank() == Bank::Vector;
    let mut is_released = layout.depth == layout.padding;
    for (pair, depth) in layout.places().rev() {
        if !is_restored(pair) {
            is_released = depth == layout.depth;
            if is_released {
                transfer_pair(
                    emitter,
                    Direction::Load,
                    pair,
                    Indexing::After,
                    depth - layout.padding,
                );
            } else {
                transfer_pair(emitter, Direction::Load, pair, Indexing::None, layout.depth - depth);
            }
        }
        emitter.buffer.unwind(Unwind::Restore { register: pair.first });
        if let Some(register) = pair.second {
            emitter.buffer.unwind(Unwind::Restore { register });
        }
    }
    if !is_released {
        add_offset(emitter, SP, SP, layout.depth - layout.padding);
    }
    emitter.buffer.unwind(Unwind::MoveStack { depth: layout.padding });
    leave(emitter, exit);
    emitter.buffer.unwind(Unwind::EndEpilogue);
}

/// Takes the stack pointer back to the saved registers.
fn release_locals(emitter: &mut Emitter, layout: &Layout) {
    if emitter.frame.has_pointer {
        add_offset(emitter, SP, FP, emitter.frame.pointer_depth() - layout.depth);
        return;
    }
    let rest = (layout.size - layout.depth) % PAGE;
    let mut depth = layout.size;
    // Each of these steps moves the stack pointer in one instruction.
    for next in [layout.depth + rest, layout.depth] {
        add_offset(emitter, SP, SP, depth - next);
        emitter.buffer.unwind(Unwind::MoveStack { depth: next });
        depth = next;
    }
}
