//! Moves scalars into and out of vector registers.

use iced_x86::Code::*;
use legato_isel::{Bank, Register};
use legato_mir::{self as mir, Reg, Type};
use smallvec::SmallVec;

use super::build::*;
use super::memory;
use super::shuffle::{self, Mask, UNPACK_LOW, pick_dwords};
use crate::op::{Alu, Op, Shift, Size};
use crate::{Feature, Selector};

/// An integer of this size in the first lane, and zeros beyond the first 32 or 64 bits.
pub fn to_vector(s: &mut Selector, value: Register, size: Size) -> Register {
    compute_vector(s, Op::either([Movd_xmm_rm32, Movq_xmm_rm64], size), value)
}

pub fn to_integer(s: &mut Selector, vector: Register, size: Size) -> Register {
    compute(s, Op::either([Movd_rm32_xmm, Movq_rm64_xmm], size), vector)
}

/// A vector register with the scalar `reg` in its first lane. Zeros follow an `i32` or an `i64`.
pub fn in_first_lane(s: &mut Selector, reg: Reg) -> Register {
    let ty = s.func.ty(reg);
    if ty.is_float() {
        return s.input(reg);
    }
    if let Some(pointer) = loaded_from(s, reg).filter(|_| ty.bits() >= 32) {
        let from = memory::place(s, pointer);
        return memory::load_from(s, if ty.bits() == 32 { Type::F32 } else { Type::F64 }, from);
    }
    let value = s.input(reg);
    to_vector(s, value, Size::of(ty))
}

pub fn change_bank(s: &mut Selector, inst: mir::Inst) -> Register {
    let [result, value] = s.func.regs(inst);
    if s.func.ty(result).is_float() {
        return in_first_lane(s, value);
    }
    let value = s.input(value);
    to_integer(s, value, Size::of(s.func.ty(result)))
}

/// Interleaves neighbours, then pairs of them, and so on.
pub fn build(s: &mut Selector, inst: mir::Inst) -> Register {
    let func = s.func;
    let (lanes, size) = (func.uses(inst), Size::of(func.types(inst)[0]));
    if let Some(scalar) = func.splat(func.defs(inst)[0]) {
        let first = in_first_lane(s, scalar);
        let mask = Mask::of(size, |lane| (lane < lanes.len()).then_some(0));
        return shuffle::permute(s, first, mask);
    }
    let is_zero = |&lane: &Reg| func.constant(lane) == Some(0);
    if size >= Size::Dword && lanes[1..].iter().all(is_zero) {
        return in_first_lane(s, lanes[0]);
    }
    let is_known = |lane: Reg| !func.is_dont_care(lane);
    let mut parts: SmallVec<[Option<Register>; 16]> =
        lanes.iter().map(|&lane| is_known(lane).then(|| in_first_lane(s, lane))).collect();
    for unpack in UNPACK_LOW[size as usize..].iter().take(lanes.len().ilog2() as usize) {
        let join = |pair: &[Option<Register>]| match pair[1] {
            Some(high) => Some(modify(s, *unpack, pair[0].unwrap_or(high), high)),
            None => pair[0],
        };
        parts = parts.chunks(2).map(join).collect();
    }
    parts[0].expect("a vector with no known lane is a constant")
}

fn lane_number(s: &Selector, index: Reg) -> u8 {
    s.func.constant(index).expect("only a constant lane is legal") as u8
}

fn extract_word(s: &mut Selector, vector: Register, lane: u8) -> Register {
    compute(s, Op::from(Pextrw_r32_xmm_imm8).with_byte(lane), vector)
}

pub fn extract(s: &mut Selector, inst: mir::Inst) -> Register {
    let [result, vector, index] = s.func.regs(inst);
    let (ty, lane, mut vector) = (s.func.ty(result), lane_number(s, index), s.input(vector));
    let size = Size::of(ty);
    match size {
        _ if lane == 0 => {}
        Size::Word => return extract_word(s, vector, lane),
        _ if s.target.features.has(Feature::Sse41) && !ty.is_float() => {
            let op = match size {
                Size::Byte => Pextrb_r32m8_xmm_imm8.into(),
                _ => Op::either([Pextrd_rm32_xmm_imm8, Pextrq_rm64_xmm_imm8], size),
            };
            return compute(s, op.with_byte(lane), vector);
        }
        Size::Byte if lane % 2 == 0 => return extract_word(s, vector, lane / 2),
        Size::Byte => {
            let word = extract_word(s, vector, lane / 2);
            return update(s, Op::shift(Shift::Shr, Size::Dword, 8), word);
        }
        Size::Dword => vector = pick_dwords(s, vector, [lane; 4]),
        Size::Qword => vector = pick_dwords(s, vector, [2, 3, 2, 3]),
    }
    if Bank::of(ty) == Bank::Vector { vector } else { to_integer(s, vector, size) }
}

pub fn insert(s: &mut Selector, inst: mir::Inst) -> Register {
    let [_, vector, scalar, index] = s.func.regs(inst);
    let (ty, lane) = (s.func.ty(scalar), lane_number(s, index));
    let size = Size::of(ty);
    let is_cleared = size >= Size::Dword && ty.is_int() && s.constant_bits(vector) == Some(0);
    if lane == 0 && (is_cleared || s.func.is_dont_care(vector)) {
        return in_first_lane(s, scalar);
    }
    let vector = s.input(vector);
    let op = match (size, s.target.features.has(Feature::Sse41) && !ty.is_float()) {
        (Size::Word, _) => Pinsrw_xmm_r32m16_imm8.into(),
        (Size::Byte, true) => Pinsrb_xmm_r32m8_imm8.into(),
        (Size::Byte, false) => return insert_byte(s, vector, scalar, lane),
        (_, true) => Op::either([Pinsrd_xmm_rm32_imm8, Pinsrq_xmm_rm64_imm8], size),
        (_, false) => {
            let (first, count) = (in_first_lane(s, scalar), 128 / size.bits() as usize);
            let mask = Mask::of(size, |at| Some(if at == lane.into() { count } else { at }));
            return shuffle::shuffle(s, [vector, first], mask);
        }
    };
    let scalar = operand(s, scalar);
    modify(s, op.with_byte(lane), vector, scalar)
}

/// Joins the byte to its neighbour, and inserts the two as a word.
fn insert_byte(s: &mut Selector, vector: Register, byte: Reg, lane: u8) -> Register {
    let (old, mut new) = (extract_word(s, vector, lane / 2), super::extend::zero_extend(s, byte));
    let shift = 8 * (lane % 2);
    if shift > 0 {
        new = update(s, Op::shift(Shift::Shl, Size::Dword, shift), new);
    }
    let kept = update(s, Op::alu_immediate(Alu::And, Size::Dword, 0xff00 >> shift), old);
    let word = modify(s, Op::alu(Alu::Or, Size::Dword), kept, new);
    modify(s, Op::from(Pinsrw_xmm_r32m16_imm8).with_byte(lane / 2), vector, word)
}

pub fn sign_bits(s: &mut Selector, inst: mir::Inst) -> Register {
    let [_, vector] = s.func.regs(inst);
    let lanes = s.input(vector);
    match s.func.ty(vector).element_bits() {
        8 => compute(s, Pmovmskb_r32_xmm, lanes),
        16 => {
            let empty = zero(s, Bank::Vector);
            let bytes = modify(s, Packsswb_xmm_xmmm128, lanes, empty);
            compute(s, Pmovmskb_r32_xmm, bytes)
        }
        32 => compute(s, Movmskps_r32_xmm, lanes),
        _ => compute(s, Movmskpd_r32_xmm, lanes),
    }
}
