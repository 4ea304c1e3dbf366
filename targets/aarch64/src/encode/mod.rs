//! The bits of each instruction, and the sequences that an [`Inst`] stands for.
//!
//! No sequence changes the flags, except those of dynamic allocations, atomics and calls.

mod access;
mod atomic;
mod branch;
mod float;
mod immediate;
mod integer;
mod structure;
#[cfg(test)]
mod tests;
mod thread_local;
mod vector;
mod word;

use legato_emit::{Field, Fixup, Referent, Route};
use legato_isel::{Address, Register};
use legato_mir::{Attribute, Callee, Symbol, Type, library};

pub(crate) use access::{Access, Direction, Indexing, prefetch};
pub(crate) use atomic::{Atomic, Exclusive};
pub(crate) use branch::{Branch, Jump, branch_on_bit, branch_on_zero};
pub(crate) use float::{Across, ByLane, Crossing, Packed, Scalar, choose_float, convert_float};
pub(crate) use immediate::{float_immediate, moves, vector_immediate};
pub(crate) use integer::{
    Arithmetic, Bitfield, Choice, Extend, Logical, Plain, Shift, System, extract_from_pair,
    reverse_bytes,
};
pub(crate) use structure::Structure;
pub(crate) use vector::{
    Bytes, Element, Lanes, ShiftLeft, ShiftRight, Ternary, XOR_AND_ROTATE, copy_lane, extract_bytes,
};
pub(crate) use word::{Condition, Guard, Word, is_wide, register_bits};

use crate::inst::{ABSENT, Inst, LR, Place, SCRATCH, SECOND_SCRATCH};
use crate::{Aarch64, frame};

pub(crate) type Emitter<'a> = legato_isel::Emitter<'a, Aarch64>;

/// The part of an offset that `add` takes unshifted.
const LOW_BITS: i32 = 0xFFF;
/// The offset in the load of a pointer.
const POINTER_OFFSET: Field = Field::Offset12 { scale: 3 };

#[inline]
pub(crate) fn put(emitter: &mut Emitter, word: Word) {
    emitter.buffer.put(&word.bytes());
}

#[inline]
pub(crate) fn encode(emitter: &mut Emitter, inst: &Inst) {
    match *inst {
        Inst::Compute { word, to, from } => compute(emitter, word, to, from),
        Inst::Update { word, to, from, .. } | Inst::Opaque { word, to, from, .. } => {
            compute(emitter, word, to, from)
        }
        Inst::Structure { word, first, base, .. } => compute(emitter, word, first, [base]),
        Inst::Constant { to, bits } => constant(emitter, to, bits),
        Inst::Address { to, address } => {
            let (base, offset) = emitter.locate(address);
            add_offset(emitter, to, base, offset);
        }
        Inst::Step { to, step, .. } => add_offset(emitter, to, to, step),
        Inst::Transfer { access, value, place } => transfer_at(emitter, access, value, place),
        Inst::Pair { access, values: [first, second], base, indexing, offset } => {
            let word = access.pair(indexing, offset, second).expect("the pair is within reach");
            put(emitter, word.registers(first, [base]));
        }
        Inst::Pooled { to, constant } => {
            let ty = Type::I8.vector(constant.size());
            transfer_near(
                emitter,
                Access::new(Direction::Load, ty),
                to,
                Referent::Constant(constant),
                0,
            );
        }
        Inst::Symbol { to, symbol, offset } => symbol_address(emitter, to, symbol, offset),
        Inst::BlockAddress { to, block } => {
            let label = emitter.label(block);
            emitter.buffer.branch(Branch::Address(to), label);
        }
        Inst::Allocate { size } => frame::allocate(emitter, size),
        Inst::StripSignature { to, from } => strip_signature(emitter, to, from),
        Inst::Barrier(word) => put(emitter, word),
        Inst::Prefetch { word, address } => put(emitter, word.with(address.number().into(), 5)),
        Inst::Atomic { atomic, old, address, value, expected } => {
            atomic.encode(emitter, [old, address, value, expected]);
        }
        Inst::ThreadLocal { to, symbol } => thread_local::address(emitter, to, symbol),
        Inst::Assembly(Some(number)) => emitter.assembly(number),
        Inst::Assembly(None) => {}
        Inst::Call(callee, address) => {
            call_or_jump(emitter, callee, address, [Jump::Bl, Jump::Blr], Field::Call26)
        }
        Inst::Branch { word, tested } => branch(emitter, word.registers(tested, [])),
        Inst::JumpTable { index } => jump_table(emitter, index),
    }
}

#[inline]
fn compute<const N: usize>(emitter: &mut Emitter, word: Word, to: Register, from: [Register; N]) {
    put(emitter, word.registers(to, from));
}

pub(crate) fn copy(emitter: &mut Emitter, to: Register, from: Register) {
    encode(emitter, &Inst::copy(to, from));
}

#[inline]
fn constant(emitter: &mut Emitter, to: Register, bits: u64) {
    if bits <= 0xFFFF {
        compute(emitter, integer::Move::Movz.quarter(Type::I32, bits, 0), to, []);
        return;
    }
    for word in moves(bits) {
        compute(emitter, word, to, []);
    }
}

/// `to = base + offset`. Either register may be the stack pointer.
pub(crate) fn add_offset(emitter: &mut Emitter, to: Register, base: Register, offset: i32) {
    let add = |offset: i32| Arithmetic::Add.immediate(Type::I64, offset.into());
    let low = offset % (LOW_BITS + 1);
    if to == base && offset == 0 {
        return;
    }
    if let Some(word) = add(offset) {
        compute(emitter, word, to, [base]);
    } else if let (Some(high), Some(low)) = (add(offset - low), add(low)) {
        put(emitter, high.registers(to, [base]));
        put(emitter, low.registers(to, [to]));
    } else {
        constant(emitter, SECOND_SCRATCH, i64::from(offset) as u64);
        let add = Arithmetic::Add.extended(Type::I64, Extend::Uxtx, 0);
        put(emitter, add.registers(to, [base, SECOND_SCRATCH]));
    }
}

#[inline]
fn transfer_at(emitter: &mut Emitter, access: Access, value: Register, place: Place) {
    match place {
        Place::Offset(address) => transfer(emitter, access, value, address),
        Place::Indexed { base, index, extend, is_scaled } => {
            put(emitter, access.indexed(extend, is_scaled).registers(value, [base, index]));
        }
        Place::WriteBack { base, indexing, offset } => {
            let word = access.immediate(indexing, offset).expect("the step is within reach");
            put(emitter, word.registers(value, [base]));
        }
        Place::Global { symbol, offset } => {
            transfer_near(emitter, access, value, Referent::Symbol(symbol), offset);
        }
        Place::Lane { base, lane } => {
            put(emitter, access.lane(lane.into()).registers(value, [base]))
        }
        Place::AllLanes(base) => put(emitter, access.all_lanes().registers(value, [base])),
        Place::Ordered(base) => put(emitter, access.ordered().registers(value, [base])),
    }
}

#[inline]
pub(crate) fn transfer(emitter: &mut Emitter, access: Access, value: Register, address: Address) {
    let (base, offset) = emitter.locate(address);
    match access.immediate(Indexing::None, offset) {
        Some(word) => put(emitter, word.registers(value, [base])),
        None => transfer_far(emitter, access, value, base, offset),
    }
}

/// An access whose offset is too large for one instruction.
fn transfer_far(
    emitter: &mut Emitter,
    access: Access,
    value: Register,
    base: Register,
    offset: i32,
) {
    let high = Arithmetic::Add.immediate(Type::I64, (offset & !LOW_BITS).into());
    if let (Some(high), Some(low)) = (high, access.immediate(Indexing::None, offset & LOW_BITS)) {
        put(emitter, high.registers(SCRATCH, [base]));
        put(emitter, low.registers(value, [SCRATCH]));
    } else {
        constant(emitter, SCRATCH, i64::from(offset) as u64);
        put(emitter, access.indexed(Extend::Uxtx, false).registers(value, [base, SCRATCH]));
    }
}

fn put_relocated(emitter: &mut Emitter, word: Word, fixup: Fixup, to: Referent, offset: i32) {
    put(emitter, word);
    emitter.buffer.reloc(4, fixup, to, offset.into());
}

fn page(emitter: &mut Emitter, to: Register, referent: Referent, offset: i32) {
    put_relocated(
        emitter,
        branch::ADRP.registers(to, []),
        Field::Page21.direct(),
        referent,
        offset,
    );
}

fn transfer_near(
    emitter: &mut Emitter,
    access: Access,
    value: Register,
    at: Referent,
    offset: i32,
) {
    page(emitter, SCRATCH, at, offset);
    let word = access.at_base().registers(value, [SCRATCH]);
    put_relocated(emitter, word, access.low_bits().direct(), at, offset);
}

fn symbol_address(emitter: &mut Emitter, to: Register, symbol: Symbol, offset: i32) {
    let referent = Referent::Symbol(symbol);
    if emitter.module.symbols[symbol].is_near() {
        let add = Arithmetic::Add.immediate(Type::I64, 0).expect("zero fits").registers(to, [to]);
        page(emitter, to, referent, offset);
        put_relocated(emitter, add, Field::Low12.direct(), referent, offset);
    } else {
        load_from_got(emitter, to, referent);
    }
}

pub(crate) fn load_from_got(emitter: &mut Emitter, to: Register, referent: Referent) {
    let load = Access::new(Direction::Load, Type::P0).at_base().registers(to, [to]);
    put_relocated(
        emitter,
        branch::ADRP.registers(to, []),
        Field::Page21.via(Route::Got),
        referent,
        0,
    );
    put_relocated(emitter, load, POINTER_OFFSET.via(Route::Got), referent, 0);
}

/// The form that every processor has works on the link register alone.
fn strip_signature(emitter: &mut Emitter, to: Register, from: Register) {
    copy(emitter, SCRATCH, LR);
    copy(emitter, LR, from);
    put(emitter, System::Xpaclri.word());
    copy(emitter, to, LR);
    copy(emitter, LR, SCRATCH);
}

pub(crate) fn jump_to(emitter: &mut Emitter, callee: Callee) {
    let address = emitter.convention().callee;
    // A function's entry accepts a jump only through one of the scratch registers.
    if callee == Callee::Indirect && emitter.frame.attributes.has(Attribute::MarkBlocks) {
        copy(emitter, SCRATCH, address);
        put(emitter, Jump::Br.word().registers(ABSENT, [SCRATCH]));
    } else {
        call_or_jump(emitter, callee, address, [Jump::B, Jump::Br], Field::Jump26);
    }
}

fn call_or_jump(
    emitter: &mut Emitter,
    callee: Callee,
    address: Register,
    [direct, indirect]: [Jump; 2],
    field: Field,
) {
    let referent = match callee {
        Callee::Symbol(symbol) => Referent::Symbol(symbol),
        Callee::Library(name) => Referent::Library(library::with_long_double(name)),
        Callee::Indirect => {
            put(emitter, indirect.word().registers(ABSENT, [address]));
            return;
        }
    };
    put_relocated(emitter, direct.word(), field.via(Route::Call), referent, 0);
}

fn branch(emitter: &mut Emitter, word: Word) {
    let ways = emitter.two_way();
    emitter
        .buffer
        .branch(Branch::If(if ways.inverted { word.inverse() } else { word }), ways.taken);
    emitter.jump(ways.otherwise);
}

/// Each entry is the distance from the table to a block.
fn jump_table(emitter: &mut Emitter, index: Register) {
    let table = emitter.jump_table();
    let entry = Access::new(Direction::LoadSigned64, Type::I32);
    emitter.buffer.branch(Branch::Address(SCRATCH), table);
    put(emitter, entry.indexed(Extend::Uxtx, true).registers(SECOND_SCRATCH, [SCRATCH, index]));
    put(emitter, Arithmetic::Add.on(Type::I64).registers(SCRATCH, [SCRATCH, SECOND_SCRATCH]));
    put(emitter, Jump::Br.word().registers(ABSENT, [SCRATCH]));
}
