//! Moves scalars into and out of vector registers.

use iced_x86::Mnemonic::{self, *};
use legato_isel::{Bank, Register};
use legato_mir::{self as mir, Reg, Type};
use smallvec::SmallVec;

use super::build::*;
use super::memory;
use super::shuffle::{self, Mask, UNPACK_LOW};
use super::simd::{Simd, Source};
use crate::op::form::{Class, Width};
use crate::op::{Alu, Op, Shift, Size};
use crate::{Feature, Selector};

pub const BROADCAST: [Mnemonic; 4] = [Vpbroadcastb, Vpbroadcastw, Vpbroadcastd, Vpbroadcastq];
const INSERT: [Mnemonic; 4] = [Vpinsrb, Vpinsrw, Vpinsrd, Vpinsrq];
const EXTRACT: [Mnemonic; 4] = [Vpextrb, Vpextrw, Vpextrd, Vpextrq];

fn bank_change(size: Size) -> Mnemonic {
    if size == Size::Qword { Vmovq } else { Vmovd }
}

/// An integer of this size in the first lane, and zeros beyond the first 32 or 64 bits.
pub fn to_vector(selector: &mut Selector, value: Register, size: Size) -> Register {
    Simd::xmm(selector).unary(bank_change(size), Source::Integer(value, size))
}

pub fn to_integer(selector: &mut Selector, vector: Register, size: Size) -> Register {
    Simd::xmm(selector).integer(bank_change(size), size, vector)
}

/// A vector register with the scalar `reg` in its first lane. Zeros follow an `i32` or an `i64`.
pub fn in_first_lane(selector: &mut Selector, reg: Reg) -> Register {
    let ty = selector.func.ty(reg);
    if ty.is_float() {
        return selector.input(reg);
    }
    if let Some(pointer) = loaded_from(selector, reg).filter(|_| ty.bits() >= 32) {
        let from = memory::place(selector, pointer);
        let float = if ty.bits() == 32 { Type::F32 } else { Type::F64 };
        return memory::load_from(selector, float, from);
    }
    let value = selector.input(reg);
    to_vector(selector, value, Size::of(ty))
}

pub fn change_bank(selector: &mut Selector, inst: mir::Inst) -> Register {
    let [result, value] = selector.func.regs(inst);
    if selector.func.ty(result).is_float() {
        return in_first_lane(selector, value);
    }
    let value = selector.input(value);
    to_integer(selector, value, Size::of(selector.func.ty(result)))
}

pub fn build(selector: &mut Selector, inst: mir::Inst) -> Register {
    let func = selector.func;
    let result = func.defs(inst)[0];
    let mut simd = Simd::new(selector, Width::of(func.ty(result)));
    match func.splat(result) {
        Some(scalar) => broadcast(&mut simd, scalar, func.ty(result)),
        None => {
            join(&mut simd, func.uses(inst)).expect("a vector with no known lane is a constant")
        }
    }
}

/// A `ty` that has `scalar` in each lane.
fn broadcast(simd: &mut Simd, scalar: Reg, ty: Type) -> Register {
    let size = Size::of(ty);
    let mnemonic = match size {
        Size::Dword => Vbroadcastss,
        Size::Qword if simd.width == Width::Xmm => Vmovddup,
        Size::Qword => Vbroadcastsd,
        _ => size.pick(BROADCAST),
    };
    if simd.offers_for(mnemonic, &[Class::Vector, Class::Memory])
        && let Some(place) = simd.loaded_place(scalar, size.bytes(), false)
    {
        return simd.unary(mnemonic, place);
    }
    let class = if size == Size::Qword { Class::Qword } else { Class::Dword };
    if ty.is_int() && simd.offers_for(size.pick(BROADCAST), &[Class::Vector, class]) {
        return simd.unary(size.pick(BROADCAST), scalar);
    }
    let first = in_first_lane(simd, scalar);
    let mask = Mask::of(simd.width, size, |lane| (lane < ty.lanes() as usize).then_some(0));
    shuffle::of_registers(simd, [first; 2], mask, ty)
}

/// A vector of these scalars, or `None` if none of them matters.
fn join(simd: &mut Simd, lanes: &[Reg]) -> Option<Register> {
    let func = simd.func;
    let ty = func.ty(lanes[0]);
    let size = Size::of(ty);
    let is_zero = |&lane: &Reg| func.constant(lane) == Some(0);
    if size >= Size::Dword && ty.is_int() && lanes[1..].iter().all(is_zero) {
        return Some(in_first_lane(simd, lanes[0]));
    }
    if let Some(half) = simd.width.half() {
        let (low, high) = lanes.split_at(lanes.len() / 2);
        let low = join(&mut simd.at(half), low);
        let Some(high) = join(&mut simd.at(half), high) else { return low };
        let count = lanes.len();
        let mask = Mask::of(simd.width, size, |lane| Some(lane + lane / (count / 2) * (count / 2)));
        return Some(shuffle::of_registers(simd, [low.unwrap_or(high), high], mask, ty));
    }
    if ty.is_int() && simd.has(Feature::Sse41) {
        return join_by_inserting(simd, lanes);
    }
    // Interleaves neighbours, then pairs of them, and so on.
    let is_known = |lane: Reg| !func.is_dont_care(lane);
    let mut parts: SmallVec<[Option<Register>; 16]> =
        lanes.iter().map(|&lane| is_known(lane).then(|| in_first_lane(simd, lane))).collect();
    for &unpack in UNPACK_LOW[size as usize..].iter().take(lanes.len().ilog2() as usize) {
        let interleave = |pair: &[Option<Register>]| match pair[1] {
            Some(high) => Some(simd.binary(unpack, pair[0].unwrap_or(high), high)),
            None => pair[0],
        };
        parts = parts.chunks(2).map(interleave).collect();
    }
    parts[0]
}

fn join_by_inserting(simd: &mut Simd, lanes: &[Reg]) -> Option<Register> {
    let func = simd.func;
    let insert = Size::of(func.ty(lanes[0])).pick(INSERT);
    let mut vector = None;
    for (index, &lane) in (0..).zip(lanes).filter(|&(_, &lane)| !func.is_dont_care(lane)) {
        vector = Some(if index == 0 {
            in_first_lane(simd, lane)
        } else {
            let earlier = vector.unwrap_or_else(|| simd.zero());
            simd.binary((insert, index), earlier, lane)
        });
    }
    vector
}

/// The 128 bits of a vector that a constant lane lies in, and its place among those.
fn locate_lane(selector: &Selector, vector: Reg, index: Reg) -> (usize, u8) {
    let lane = selector.func.constant(index).expect("only a constant lane is legal") as usize;
    let lanes_per_block = Width::Xmm.bytes() / Size::of(selector.func.ty(vector)).bytes();
    (lane / lanes_per_block, (lane % lanes_per_block) as u8)
}

/// The bits of `vector` from `128 * block` on.
fn extract_block(selector: &mut Selector, vector: Reg, block: usize) -> Register {
    let whole = selector.input(vector);
    if block == 0 {
        return whole;
    }
    let ty = selector.func.ty(vector);
    let mut simd = Simd::new(selector, Width::of(ty));
    let mask = Mask::of(simd.width, Size::Qword, |lane| (lane < 2).then_some(2 * block + lane));
    shuffle::of_registers(&mut simd, [whole; 2], mask, ty)
}

pub fn extract(selector: &mut Selector, inst: mir::Inst) -> Register {
    let [result, vector, index] = selector.func.regs(inst);
    let ty = selector.func.ty(result);
    let (block, lane) = locate_lane(selector, vector, index);
    let mut vector = extract_block(selector, vector, block);
    let simd = &mut Simd::xmm(selector);
    let size = Size::of(ty);
    match size {
        _ if lane == 0 => {}
        _ if ty.is_int() && (size == Size::Word || simd.has(Feature::Sse41)) => {
            return simd.integer((size.pick(EXTRACT), lane), size, vector);
        }
        Size::Byte => {
            let word = simd.integer((Vpextrw, lane / 2), Size::Dword, vector);
            if lane.is_multiple_of(2) {
                return word;
            }
            return update(simd, Op::shift(Shift::Shr, Size::Dword, 8), word);
        }
        Size::Word | Size::Dword => vector = shuffle::pick_dwords(simd, vector, [lane; 4]),
        Size::Qword => vector = shuffle::pick_dwords(simd, vector, [2, 3, 2, 3]),
    }
    if Bank::of(ty) == Bank::Vector { vector } else { to_integer(simd, vector, size) }
}

pub fn insert(selector: &mut Selector, inst: mir::Inst) -> Register {
    let func = selector.func;
    let [_, vector, scalar, index] = func.regs(inst);
    let ty = func.ty(scalar);
    let (block, lane) = locate_lane(selector, vector, index);
    let is_cleared = Size::of(ty) >= Size::Dword
        && ty.is_int()
        && func.splat(vector).is_some_and(|lane| func.constant(lane) == Some(0));
    if (block, lane) == (0, 0) && (is_cleared || func.is_dont_care(vector)) {
        return in_first_lane(selector, scalar);
    }
    let old_block = extract_block(selector, vector, block);
    let new_block = insert_in_block(&mut Simd::xmm(selector), old_block, scalar, lane);
    let width = Width::of(func.ty(vector));
    if width == Width::Xmm {
        return new_block;
    }
    let whole = selector.input(vector);
    let count = width.bytes() / Size::Qword.bytes();
    let source = |lane| Some(if lane / 2 == block { count + lane % 2 } else { lane });
    let mask = Mask::of(width, Size::Qword, source);
    shuffle::of_registers(selector, [whole, new_block], mask, ty)
}

fn insert_in_block(simd: &mut Simd, vector: Register, scalar: Reg, lane: u8) -> Register {
    let ty = simd.func.ty(scalar);
    let size = Size::of(ty);
    match (size, simd.has(Feature::Sse41)) {
        (Size::Word, _) | (_, true) if ty.is_int() => {
            simd.binary((size.pick(INSERT), lane), vector, scalar)
        }
        (Size::Byte, _) => insert_byte(simd, vector, scalar, lane),
        (Size::Dword, true) => simd.binary((Vinsertps, lane << 4), vector, scalar),
        _ => {
            let first = in_first_lane(simd, scalar);
            let count = Width::Xmm.bytes() / size.bytes();
            let source = |at| Some(if at == lane.into() { count } else { at });
            shuffle::of_registers(simd, [vector, first], Mask::of(Width::Xmm, size, source), ty)
        }
    }
}

/// Joins the byte to its neighbour, and inserts the two as a word.
fn insert_byte(simd: &mut Simd, vector: Register, byte: Reg, lane: u8) -> Register {
    let old = simd.integer((Vpextrw, lane / 2), Size::Dword, vector);
    let mut new = super::extend::zero_extend(simd, byte);
    let shift = 8 * (lane % 2);
    if shift > 0 {
        new = update(simd, Op::shift(Shift::Shl, Size::Dword, shift), new);
    }
    let kept = update(simd, Op::alu_immediate(Alu::And, Size::Dword, 0xff00 >> shift), old);
    let word = modify(simd, Op::alu(Alu::Or, Size::Dword), kept, new);
    simd.binary((Vpinsrw, lane / 2), vector, Source::Integer(word, Size::Word))
}
