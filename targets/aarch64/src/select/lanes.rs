//! Vectors from scalars and scalars from vectors, and the constants of the vector bank.

use legato_emit::Constant;
use legato_isel::{Bank, Register};
use legato_legalizer::types::{F32, F64, I32, I64};
use legato_mir::{Inst, Opcode, Reg, Type};

use super::build::{Build, OrZero};
use super::field::Extension;
use super::{Selector, memory, shuffle};
use crate::encode::{
    Crossing, Element, Lanes, Word, copy_lane, float_immediate, moves, vector_immediate,
};
use crate::inst::{self, ABSENT};

pub(crate) fn vector_constant(s: &mut Selector, to: Register, ty: Type, bits: u128) {
    let size = ty.bytes().next_power_of_two();
    let (low, high) = (bits as u64, (bits >> 64) as u64);
    // The bits above the type are free, so they may repeat it.
    let half = match size {
        2 => Some(low * 0x1_0001_0001_0001),
        4 => Some(low * 0x1_0000_0001),
        8 => Some(low),
        _ => (low == high).then_some(low),
    };
    if let Some(word) = float_immediate(ty, low).or_else(|| vector_immediate(half?)) {
        return s.op(word, to, ABSENT);
    }
    let (lane, lane_bits) = match half {
        Some(half) if half.rotate_left(32) == half => (I32, half >> 32),
        _ => (I64, low),
    };
    if half.is_none() || lane == I64 && moves(low).len() > 1 {
        return s.emit(inst::Inst::Pooled { to, constant: Constant::new(bits, size as u8) });
    }
    let scalar = s.compute(Bank::Integer, |to| inst::Inst::Constant { to, bits: lane_bits });
    let word = match size <= lane.bytes() {
        true => from_integer(lane),
        false => Element::DupInteger.on(ty, lane, 0),
    };
    s.op(word, to, scalar);
}

/// The `fmov` that puts an integer in the lowest lane.
fn from_integer(ty: Type) -> Word {
    Crossing::FmovToFloat.between(ty, if ty == I64 { F64 } else { F32 })
}

fn lane_index(s: &Selector, index: Reg) -> u32 {
    s.func.unsigned_constant(index).expect("a legal lane is constant") as u32
}

/// The vector and the index that `scalar` is a lane of.
pub(super) fn lane_of(s: &Selector, scalar: Reg) -> Option<(Reg, u32)> {
    s.parts(scalar, Opcode::ExtractLane).map(|[vector, index]| (vector, lane_index(s, index)))
}

/// As [`lane_of`], where a float is lane 0 of its own register.
fn in_vector_bank(s: &Selector, scalar: Reg) -> Option<(Reg, u32)> {
    lane_of(s, scalar).or(s.func.ty(scalar).is_float().then_some((scalar, 0)))
}

fn set_lane(s: &mut Selector, to: Register, old: Register, ty: Type, index: u32, scalar: Reg) {
    match in_vector_bank(s, scalar) {
        Some((vector, from)) => s.update(copy_lane(ty, index, from), to, old, vector),
        None => s.update(Element::InsInteger.on(ty, ty, index), to, old, OrZero(scalar)),
    }
}

pub(super) fn insert(s: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let [_, vector, scalar, index] = s.func.regs(inst);
    let index = lane_index(s, index);
    if index == 0 && s.func.is_dont_care(vector) {
        let first = in_first_lane(s, scalar);
        return s.alias(to, first);
    }
    let old = s.input(vector);
    set_lane(s, to, old, ty, index, scalar);
}

/// A vector register that starts with `scalar`.
fn in_first_lane(s: &mut Selector, scalar: Reg) -> Register {
    let ty = s.func.ty(scalar);
    match in_vector_bank(s, scalar) {
        Some((source, 0)) => s.input(source),
        Some((source, from)) => s.vector(Element::DupScalar.on(ty, ty, from), source),
        None => s.vector(from_integer(ty), scalar),
    }
}

/// Fills all lanes with `scalar`.
fn repeat(s: &mut Selector, to: Register, ty: Type, scalar: Reg) {
    if memory::load_repeated(s, to, scalar).is_none() {
        match in_vector_bank(s, scalar) {
            Some((source, from)) => s.op(Element::DupLane.on(ty, ty, from), to, source),
            None => s.op(Element::DupInteger.on(ty, ty, 0), to, scalar),
        }
    }
}

/// The scalar that has just been put in this lane of `vector`, whose lanes are those of `ty`.
fn inserted(s: &Selector, vector: Reg, ty: Type, lane: u32) -> Option<Reg> {
    let [_, scalar, index] = s.fold(vector, Opcode::InsertLane)?;
    (lane_index(s, index) == lane && s.func.ty(scalar).bits() == ty.element_bits())
        .then_some(scalar)
}

pub(super) fn repeat_lane(s: &mut Selector, to: Register, ty: Type, vector: Reg, lane: u32) {
    match inserted(s, vector, ty, lane) {
        Some(scalar) => repeat(s, to, ty, scalar),
        None => s.op(Element::DupLane.on(ty, ty, lane), to, vector),
    }
}

/// The register and the index of the lane that fills `reg`, a vector of floats.
pub(super) fn repeated_float(s: &Selector, reg: Reg) -> Option<(Reg, u32)> {
    s.func
        .splat(reg)
        .and_then(|scalar| in_vector_bank(s, scalar))
        .or_else(|| shuffle::repeated_lane(s, reg))
}

/// Starts from the constant lanes, a scalar that repeats or the first lane, and inserts the rest.
pub(super) fn build(s: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let func = s.func;
    let defined = |&(_, lane): &(u32, Reg)| !func.is_dont_care(lane);
    let mut lanes: Vec<_> = (0..).zip(func.uses(inst).iter().copied()).filter(defined).collect();
    let count = |scalar| lanes.iter().filter(|&&(_, lane)| lane == scalar).count();
    let (index, common) =
        *lanes.iter().rev().max_by_key(|lane| count(lane.1)).expect("a lane varies");
    let constant =
        |&(index, lane): &(u32, Reg)| Some(s.constant_bits(lane)? << (index * ty.element_bits()));
    let (constants, bits) = lanes
        .iter()
        .filter_map(constant)
        .fold((0, 0), |(count, all), bits| (count + 1, all | bits));

    let (repeats, mut vector) = (count(common), s.temporary(Bank::Vector));
    if constants > repeats {
        vector_constant(s, vector, ty, bits);
        lanes.retain(|&(_, lane)| s.constant_bits(lane).is_none());
    } else {
        match (index, repeats) {
            (0, 1) => vector = in_first_lane(s, common),
            _ => repeat(s, vector, ty, common),
        }
        lanes.retain(|&(_, lane)| lane != common);
    }
    for (index, scalar) in lanes {
        let next = s.temporary(Bank::Vector);
        set_lane(s, next, vector, ty, index, scalar);
        vector = next;
    }
    s.alias(to, vector);
}

pub(super) fn extract(s: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let [_, vector, index] = s.func.regs(inst);
    match lane_index(s, index) {
        index if ty.is_int() => s.op(Element::Umov.on(ty, ty, index), to, vector),
        0 => {
            let vector = s.input(vector);
            s.alias(to, vector);
        }
        index => s.op(Element::DupScalar.on(ty, ty, index), to, vector),
    }
}

/// Extends the sign of a lane as it is extracted.
pub(super) fn signed_lane(s: &mut Selector, to: Register, ty: Type, of: Extension) -> Option<()> {
    let ((vector, index), lane) = (lane_of(s, of.source)?, s.func.ty(of.source));
    (of.is_signed && of.bits == lane.bits())
        .then(|| s.op(Element::Smov.on(ty, lane, index), to, vector))
}

pub(super) fn reduce(s: &mut Selector, inst: Inst, to: Register) {
    let vector = s.func.uses(inst)[0];
    let (ty, (across, pairwise)) = (
        s.func.ty(vector),
        match s.func[inst].opcode {
            Opcode::ReduceAdd => (Lanes::Addv, Lanes::Addp),
            Opcode::ReduceSmin => (Lanes::Sminv, Lanes::Sminp),
            Opcode::ReduceSmax => (Lanes::Smaxv, Lanes::Smaxp),
            Opcode::ReduceUmin => (Lanes::Uminv, Lanes::Uminp),
            _ => (Lanes::Umaxv, Lanes::Umaxp),
        },
    );
    let total = match ty.lanes() {
        2 => s.vector(pairwise.on(ty), (vector, vector)),
        _ => s.vector(across.on(ty), vector),
    };
    s.op(Element::Umov.on(ty.element(), ty, 0), to, total);
}
