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
pub fn to_vector(selector: &mut Selector, value: Register, size: Size) -> Register {
    compute_vector(selector, Op::either([Movd_xmm_rm32, Movq_xmm_rm64], size), value)
}

pub fn to_integer(selector: &mut Selector, vector: Register, size: Size) -> Register {
    compute(selector, Op::either([Movd_rm32_xmm, Movq_rm64_xmm], size), vector)
}

/// A vector register with the scalar `reg` in its first lane. Zeros follow an `i32` or an `i64`.
pub fn in_first_lane(selector: &mut Selector, reg: Reg) -> Register {
    let ty = selector.func.ty(reg);
    if ty.is_float() {
        return selector.input(reg);
    }
    if let Some(pointer) = loaded_from(selector, reg).filter(|_| ty.bits() >= 32) {
        let from = memory::place(selector, pointer);
        return memory::load_from(
            selector,
            if ty.bits() == 32 { Type::F32 } else { Type::F64 },
            from,
        );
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

/// Interleaves neighbours, then pairs of them, and so on.
pub fn build(selector: &mut Selector, inst: mir::Inst) -> Register {
    let func = selector.func;
    let lanes = func.uses(inst);
    let size = Size::of(func.types(inst)[0]);
    if let Some(scalar) = func.splat(func.defs(inst)[0]) {
        let first = in_first_lane(selector, scalar);
        let mask = Mask::of(size, |lane| (lane < lanes.len()).then_some(0));
        return shuffle::permute(selector, first, mask);
    }
    let is_zero = |&lane: &Reg| func.constant(lane) == Some(0);
    if size >= Size::Dword && lanes[1..].iter().all(is_zero) {
        return in_first_lane(selector, lanes[0]);
    }
    let is_known = |lane: Reg| !func.is_dont_care(lane);
    let mut parts: SmallVec<[Option<Register>; 16]> =
        lanes.iter().map(|&lane| is_known(lane).then(|| in_first_lane(selector, lane))).collect();
    for unpack in UNPACK_LOW[size as usize..].iter().take(lanes.len().ilog2() as usize) {
        let join = |pair: &[Option<Register>]| match pair[1] {
            Some(high) => Some(modify(selector, *unpack, pair[0].unwrap_or(high), high)),
            None => pair[0],
        };
        parts = parts.chunks(2).map(join).collect();
    }
    parts[0].expect("a vector with no known lane is a constant")
}

fn lane_number(selector: &Selector, index: Reg) -> u8 {
    selector.func.constant(index).expect("only a constant lane is legal") as u8
}

fn extract_word(selector: &mut Selector, vector: Register, lane: u8) -> Register {
    compute(selector, Op::from(Pextrw_r32_xmm_imm8).with_byte(lane), vector)
}

pub fn extract(selector: &mut Selector, inst: mir::Inst) -> Register {
    let [result, vector, index] = selector.func.regs(inst);
    let ty = selector.func.ty(result);
    let lane = lane_number(selector, index);
    let mut vector = selector.input(vector);
    let size = Size::of(ty);
    match size {
        _ if lane == 0 => {}
        Size::Word => return extract_word(selector, vector, lane),
        _ if selector.target.features.has(Feature::Sse41) && !ty.is_float() => {
            let op = match size {
                Size::Byte => Pextrb_r32m8_xmm_imm8.into(),
                _ => Op::either([Pextrd_rm32_xmm_imm8, Pextrq_rm64_xmm_imm8], size),
            };
            return compute(selector, op.with_byte(lane), vector);
        }
        Size::Byte if lane.is_multiple_of(2) => return extract_word(selector, vector, lane / 2),
        Size::Byte => {
            let word = extract_word(selector, vector, lane / 2);
            return update(selector, Op::shift(Shift::Shr, Size::Dword, 8), word);
        }
        Size::Dword => vector = pick_dwords(selector, vector, [lane; 4]),
        Size::Qword => vector = pick_dwords(selector, vector, [2, 3, 2, 3]),
    }
    if Bank::of(ty) == Bank::Vector { vector } else { to_integer(selector, vector, size) }
}

pub fn insert(selector: &mut Selector, inst: mir::Inst) -> Register {
    let [_, vector, scalar, index] = selector.func.regs(inst);
    let ty = selector.func.ty(scalar);
    let lane = lane_number(selector, index);
    let size = Size::of(ty);
    let is_cleared =
        size >= Size::Dword && ty.is_int() && constant_bits(selector, vector) == Some(0);
    if lane == 0 && (is_cleared || selector.func.is_dont_care(vector)) {
        return in_first_lane(selector, scalar);
    }
    let vector = selector.input(vector);
    let op = match (size, selector.target.features.has(Feature::Sse41) && !ty.is_float()) {
        (Size::Word, _) => Pinsrw_xmm_r32m16_imm8.into(),
        (Size::Byte, true) => Pinsrb_xmm_r32m8_imm8.into(),
        (Size::Byte, false) => return insert_byte(selector, vector, scalar, lane),
        (_, true) => Op::either([Pinsrd_xmm_rm32_imm8, Pinsrq_xmm_rm64_imm8], size),
        (_, false) => {
            let first = in_first_lane(selector, scalar);
            let count = 16 / size.bytes();
            let mask = Mask::of(size, |at| Some(if at == lane.into() { count } else { at }));
            return shuffle::shuffle(selector, [vector, first], mask);
        }
    };
    let scalar = operand(selector, scalar);
    modify(selector, op.with_byte(lane), vector, scalar)
}

/// Joins the byte to its neighbour, and inserts the two as a word.
fn insert_byte(selector: &mut Selector, vector: Register, byte: Reg, lane: u8) -> Register {
    let old = extract_word(selector, vector, lane / 2);
    let mut new = super::extend::zero_extend(selector, byte);
    let shift = 8 * (lane % 2);
    if shift > 0 {
        new = update(selector, Op::shift(Shift::Shl, Size::Dword, shift), new);
    }
    let kept = update(selector, Op::alu_immediate(Alu::And, Size::Dword, 0xff00 >> shift), old);
    let word = modify(selector, Op::alu(Alu::Or, Size::Dword), kept, new);
    modify(selector, Op::from(Pinsrw_xmm_r32m16_imm8).with_byte(lane / 2), vector, word)
}

pub fn sign_bits(selector: &mut Selector, inst: mir::Inst) -> Register {
    let [_, vector] = selector.func.regs(inst);
    let lanes = selector.input(vector);
    match selector.func.ty(vector).element_bits() {
        8 => compute(selector, Pmovmskb_r32_xmm, lanes),
        16 => {
            let empty = zero(selector, Bank::Vector);
            let bytes = modify(selector, Packsswb_xmm_xmmm128, lanes, empty);
            compute(selector, Pmovmskb_r32_xmm, bytes)
        }
        32 => compute(selector, Movmskps_r32_xmm, lanes),
        _ => compute(selector, Movmskpd_r32_xmm, lanes),
    }
}
