//! The bits of each instruction, and the sequences that an [`Inst`] stands for.
//!
//! No sequence changes the flags, except those of dynamic allocations, atomics and calls.

mod access;
mod atomic;
mod branch;
mod float;
mod immediate;
mod integer;
#[cfg(test)]
mod tests;
mod thread_local;
mod vector;
mod word;

use legato_emit::{Field, Fixup, Referent, Route};
use legato_isel::{Address, Register};
use legato_mir::{Attribute, Callee, Symbol, Type};

pub(crate) use access::{Access, Direction, Indexing, prefetch};
pub(crate) use atomic::Atomic;
pub(crate) use branch::{Branch, Jump, branch_on_bit, branch_on_zero};
pub(crate) use float::{Across, ByLane, Crossing, Packed, Scalar, choose_float, convert_float};
pub(crate) use immediate::{float_immediate, moves, vector_immediate};
pub(crate) use integer::{
    Arithmetic, Bitfield, Choice, Extend, Logical, Plain, Shift, System, extract_from_pair,
    reverse_bytes,
};
pub(crate) use vector::{Bytes, Element, Lanes, ShiftLeft, ShiftRight, copy_lane, extract_bytes};
pub(crate) use word::{Condition, Guard, Word, is_wide, register_bits};

use crate::inst::{ABSENT, Inst, LR, Place, SCRATCH, SECOND_SCRATCH};
use crate::{Aarch64, frame};

pub(crate) type Emitter<'a> = legato_isel::Emitter<'a, Aarch64>;

/// The part of an offset that `add` takes unshifted.
const LOW_BITS: i32 = 0xFFF;
/// The offset in the load of a pointer.
const POINTER_OFFSET: Field = Field::Offset12 { scale: 3 };

#[inline]
pub(crate) fn put(e: &mut Emitter, word: Word) {
    e.buffer.put(&word.bytes());
}

#[inline]
pub(crate) fn encode(e: &mut Emitter, inst: &Inst) {
    match *inst {
        Inst::Compute { word, to, from } => compute(e, word, to, from),
        Inst::Update { word, to, from, .. } => compute(e, word, to, from),
        Inst::Constant { to, bits } => constant(e, to, bits),
        Inst::Address { to, address } => {
            let (base, offset) = e.locate(address);
            add_offset(e, to, base, offset);
        }
        Inst::Step { to, step, .. } => add_offset(e, to, to, step),
        Inst::Transfer { access, value, place } => transfer_at(e, access, value, place),
        Inst::Pair { access, values: [first, second], base, indexing, offset } => {
            let word = access.pair(indexing, offset, second).expect("the pair is within reach");
            put(e, word.registers(first, [base]));
        }
        Inst::Pooled { to, constant } => {
            let ty = Type::I8.vector(constant.size());
            transfer_near(e, Access::new(Direction::Load, ty), to, Referent::Constant(constant), 0);
        }
        Inst::Symbol { to, symbol, offset } => symbol_address(e, to, symbol, offset),
        Inst::BlockAddress { to, block } => {
            let label = e.label(block);
            e.buffer.branch(Branch::Address(to), label);
        }
        Inst::Allocate { size } => frame::allocate(e, size),
        Inst::StripSignature { to, from } => strip_signature(e, to, from),
        Inst::Barrier(word) => put(e, word),
        Inst::Prefetch { word, address } => put(e, word.with(address.number().into(), 5)),
        Inst::Atomic { atomic, old, address, value, expected } => {
            atomic.encode(e, [old, address, value, expected]);
        }
        Inst::ThreadLocal { to, symbol } => thread_local::address(e, to, symbol),
        Inst::Assembly(Some(number)) => e.assembly(number),
        Inst::Assembly(None) => {}
        Inst::Call(callee, address) => {
            call_or_jump(e, callee, address, [Jump::Bl, Jump::Blr], Field::Call26)
        }
        Inst::Branch { word, tested } => branch(e, word.registers(tested, [])),
        Inst::JumpTable { index } => jump_table(e, index),
    }
}

#[inline]
fn compute<const N: usize>(e: &mut Emitter, word: Word, to: Register, from: [Register; N]) {
    put(e, word.registers(to, from));
}

pub(crate) fn copy(e: &mut Emitter, to: Register, from: Register) {
    encode(e, &Inst::copy(to, from));
}

#[inline]
fn constant(e: &mut Emitter, to: Register, bits: u64) {
    if bits <= 0xFFFF {
        compute(e, integer::Move::Movz.quarter(Type::I32, bits, 0), to, []);
        return;
    }
    for word in moves(bits) {
        compute(e, word, to, []);
    }
}

/// `to = base + offset`. Either register may be the stack pointer.
pub(crate) fn add_offset(e: &mut Emitter, to: Register, base: Register, offset: i32) {
    let add = |offset: i32| Arithmetic::Add.immediate(Type::I64, offset.into());
    let low = offset % (LOW_BITS + 1);
    if to == base && offset == 0 {
        return;
    }
    if let Some(word) = add(offset) {
        compute(e, word, to, [base]);
    } else if let (Some(high), Some(low)) = (add(offset - low), add(low)) {
        put(e, high.registers(to, [base]));
        put(e, low.registers(to, [to]));
    } else {
        constant(e, SECOND_SCRATCH, i64::from(offset) as u64);
        let add = Arithmetic::Add.extended(Type::I64, Extend::Uxtx, 0);
        put(e, add.registers(to, [base, SECOND_SCRATCH]));
    }
}

#[inline]
fn transfer_at(e: &mut Emitter, access: Access, value: Register, place: Place) {
    match place {
        Place::Offset(address) => transfer(e, access, value, address),
        Place::Indexed { base, index, extend, is_scaled } => {
            put(e, access.indexed(extend, is_scaled).registers(value, [base, index]));
        }
        Place::WriteBack { base, indexing, offset } => {
            let word = access.immediate(indexing, offset).expect("the step is within reach");
            put(e, word.registers(value, [base]));
        }
        Place::Global { symbol, offset } => {
            transfer_near(e, access, value, Referent::Symbol(symbol), offset);
        }
        Place::Lane { base, lane } => put(e, access.lane(lane.into()).registers(value, [base])),
        Place::AllLanes(base) => put(e, access.all_lanes().registers(value, [base])),
        Place::Ordered(base) => put(e, access.ordered().registers(value, [base])),
    }
}

#[inline]
pub(crate) fn transfer(e: &mut Emitter, access: Access, value: Register, address: Address) {
    let (base, offset) = e.locate(address);
    match access.immediate(Indexing::None, offset) {
        Some(word) => put(e, word.registers(value, [base])),
        None => transfer_far(e, access, value, base, offset),
    }
}

/// An access whose offset is too large for one instruction.
fn transfer_far(e: &mut Emitter, access: Access, value: Register, base: Register, offset: i32) {
    let high = Arithmetic::Add.immediate(Type::I64, (offset & !LOW_BITS).into());
    if let (Some(high), Some(low)) = (high, access.immediate(Indexing::None, offset & LOW_BITS)) {
        put(e, high.registers(SCRATCH, [base]));
        put(e, low.registers(value, [SCRATCH]));
    } else {
        constant(e, SCRATCH, i64::from(offset) as u64);
        put(e, access.indexed(Extend::Uxtx, false).registers(value, [base, SCRATCH]));
    }
}

fn put_relocated(e: &mut Emitter, word: Word, fixup: Fixup, to: Referent, offset: i32) {
    put(e, word);
    e.buffer.reloc(4, fixup, to, offset.into());
}

fn page(e: &mut Emitter, to: Register, referent: Referent, offset: i32) {
    put_relocated(e, branch::ADRP.registers(to, []), Field::Page21.direct(), referent, offset);
}

fn transfer_near(e: &mut Emitter, access: Access, value: Register, at: Referent, offset: i32) {
    page(e, SCRATCH, at, offset);
    let word = access.at_base().registers(value, [SCRATCH]);
    put_relocated(e, word, access.low_bits().direct(), at, offset);
}

fn symbol_address(e: &mut Emitter, to: Register, symbol: Symbol, offset: i32) {
    let referent = Referent::Symbol(symbol);
    if e.module.symbols[symbol].is_near() {
        let add = Arithmetic::Add.immediate(Type::I64, 0).expect("zero fits").registers(to, [to]);
        page(e, to, referent, offset);
        put_relocated(e, add, Field::Low12.direct(), referent, offset);
    } else {
        load_from_got(e, to, referent);
    }
}

pub(crate) fn load_from_got(e: &mut Emitter, to: Register, referent: Referent) {
    let load = Access::new(Direction::Load, Type::P0).at_base().registers(to, [to]);
    put_relocated(e, branch::ADRP.registers(to, []), Field::Page21.via(Route::Got), referent, 0);
    put_relocated(e, load, POINTER_OFFSET.via(Route::Got), referent, 0);
}

/// The form that every processor has works on the link register alone.
fn strip_signature(e: &mut Emitter, to: Register, from: Register) {
    copy(e, SCRATCH, LR);
    copy(e, LR, from);
    put(e, System::Xpaclri.word());
    copy(e, to, LR);
    copy(e, LR, SCRATCH);
}

pub(crate) fn jump_to(e: &mut Emitter, callee: Callee) {
    let address = e.convention().callee;
    // A function's entry accepts a jump only through one of the scratch registers.
    if callee == Callee::Indirect && e.frame.attributes.has(Attribute::MarkBlocks) {
        copy(e, SCRATCH, address);
        put(e, Jump::Br.word().registers(ABSENT, [SCRATCH]));
    } else {
        call_or_jump(e, callee, address, [Jump::B, Jump::Br], Field::Jump26);
    }
}

fn call_or_jump(
    e: &mut Emitter,
    callee: Callee,
    address: Register,
    [direct, indirect]: [Jump; 2],
    field: Field,
) {
    let referent = match callee {
        Callee::Symbol(symbol) => Referent::Symbol(symbol),
        Callee::Library(name) => Referent::Library(crate::linking::library_name(name)),
        Callee::Indirect => {
            put(e, indirect.word().registers(ABSENT, [address]));
            return;
        }
    };
    put_relocated(e, direct.word(), field.via(Route::Call), referent, 0);
}

fn branch(e: &mut Emitter, word: Word) {
    let ways = e.two_way();
    e.buffer.branch(Branch::If(if ways.inverted { word.inverse() } else { word }), ways.taken);
    e.jump(ways.otherwise);
}

/// Each entry is the distance from the table to a block.
fn jump_table(e: &mut Emitter, index: Register) {
    let table = e.jump_table();
    let entry = Access::new(Direction::LoadSigned64, Type::I32);
    e.buffer.branch(Branch::Address(SCRATCH), table);
    put(e, entry.indexed(Extend::Uxtx, true).registers(SECOND_SCRATCH, [SCRATCH, index]));
    put(e, Arithmetic::Add.on(Type::I64).registers(SCRATCH, [SCRATCH, SECOND_SCRATCH]));
    put(e, Jump::Br.word().registers(ABSENT, [SCRATCH]));
}
