//! Vectors from scalars and scalars from vectors, and the constants of the vector bank.

use legato_isel::{Bank, Register};
use legato_legalizer::types::{F32, F64, I16, I32, I64};
use legato_mir::{Inst, Opcode, Reg, Type};

use super::build::{Build, OrZero, constant_bits};
use super::field::Extension;
use super::{Selector, memory, shuffle, target_op};
use crate::encode::{
    Crossing, Element, Lanes, Word, copy_lane, float_immediate, moves, vector_immediate,
};
use crate::inst::{self, ABSENT};

pub(crate) fn vector_constant(selector: &mut Selector, to: Register, ty: Type, bits: u128) {
    let size = ty.bytes().next_power_of_two();
    let low = bits as u64;
    let high = (bits >> 64) as u64;
    // The bits above the type are free, so they may repeat it.
    let half = match size {
        2 => Some(low * 0x1_0001_0001_0001),
        4 => Some(low * 0x1_0000_0001),
        8 => Some(low),
        _ => (low == high).then_some(low),
    };
    if let Some(word) = float_immediate(ty, low).or_else(|| vector_immediate(half?)) {
        selector.op(word, to, ABSENT);
        return;
    }
    let (lane, lane_bits) = match half {
        Some(half) if half.rotate_left(16) == half && ty.is_vector() => (I16, half >> 48),
        Some(half) if half.rotate_left(32) == half => (I32, half >> 32),
        _ => (I64, low),
    };
    if half.is_none() || lane == I64 && moves(low).len() > 1 {
        let constant = selector.pool(&bits.to_le_bytes()[..size as usize]);
        selector.emit(inst::Inst::Pooled { to, constant });
        return;
    }
    let scalar = selector.compute(Bank::Integer, |to| inst::Inst::Constant { to, bits: lane_bits });
    let word =
        if size <= lane.bytes() { from_integer(lane) } else { Element::DupInteger.on(ty, lane, 0) };
    selector.op(word, to, scalar);
}

/// The `fmov` that puts an integer in the lowest lane.
fn from_integer(ty: Type) -> Word {
    Crossing::FmovToFloat.between(ty, if ty == I64 { F64 } else { F32 })
}

fn lane_index(selector: &Selector, index: Reg) -> u32 {
    selector.func.unsigned_constant(index).expect("a legal lane is constant") as u32
}

/// The vector and the index that `scalar` is a lane of.
pub(super) fn lane_of(selector: &Selector, scalar: Reg) -> Option<(Reg, u32)> {
    selector
        .parts(scalar, Opcode::ExtractLane)
        .map(|[vector, index]| (vector, lane_index(selector, index)))
}

/// As [`lane_of`], where a float is lane 0 of its own register.
fn in_vector_bank(selector: &Selector, scalar: Reg) -> Option<(Reg, u32)> {
    lane_of(selector, scalar).or(selector.func.ty(scalar).is_float().then_some((scalar, 0)))
}

fn set_lane(
    selector: &mut Selector,
    to: Register,
    old: Register,
    ty: Type,
    index: u32,
    scalar: Reg,
) {
    match in_vector_bank(selector, scalar) {
        Some((vector, from)) => selector.update(copy_lane(ty, index, from), to, old, vector),
        None if memory::load_lane(selector, to, old, index, scalar).is_some() => {}
        None => selector.update(Element::InsInteger.on(ty, ty, index), to, old, OrZero(scalar)),
    }
}

pub(super) fn insert(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let [_, vector, scalar, index] = selector.func.regs(inst);
    let index = lane_index(selector, index);
    if index == 0 && selector.func.is_dont_care(vector) {
        let first = in_first_lane(selector, scalar);
        selector.alias(to, first);
        return;
    }
    let old = selector.input(vector);
    set_lane(selector, to, old, ty, index, scalar);
}

/// A vector register that starts with `scalar`.
fn in_first_lane(selector: &mut Selector, scalar: Reg) -> Register {
    let ty = selector.func.ty(scalar);
    match in_vector_bank(selector, scalar) {
        Some((source, 0)) => selector.input(source),
        Some((source, from)) => selector.vector(Element::DupScalar.on(ty, ty, from), source),
        None if let Some(bits) = constant_bits(selector, scalar) => {
            selector.input_bytes(&bits.to_le_bytes()[..ty.bytes().max(4) as usize])
        }
        None => target_op::fold_into_vector(selector, scalar)
            .or_else(|| memory::load_into_vector(selector, scalar))
            .unwrap_or_else(|| selector.vector(from_integer(ty), scalar)),
    }
}

/// A vector register that starts with `value`, which may be of any type.
pub(super) fn in_vector(selector: &mut Selector, value: Reg) -> Register {
    match Bank::of(selector.func.ty(value)) {
        Bank::Integer => in_first_lane(selector, value),
        Bank::Vector => selector.input(value),
    }
}

/// Moves the integer of the type `ty` that starts `vector` to an integer register.
pub(super) fn to_integer(selector: &mut Selector, to: Register, ty: Type, vector: Register) {
    selector.op(Element::Umov.on(ty, ty, 0), to, vector);
}

/// Fills all lanes with `scalar`, which the instruction that is being selected has so many `uses` of.
fn repeat(selector: &mut Selector, to: Register, ty: Type, scalar: Reg, uses: usize) {
    if memory::load_repeated(selector, to, scalar, uses).is_none() {
        match in_vector_bank(selector, scalar) {
            Some((source, from)) => selector.op(Element::DupLane.on(ty, ty, from), to, source),
            None => selector.op(Element::DupInteger.on(ty, ty, 0), to, scalar),
        }
    }
}

/// The scalar that has just been put in this lane of `vector`, whose lanes are those of `ty`.
fn inserted(selector: &Selector, vector: Reg, ty: Type, lane: u32) -> Option<Reg> {
    let [_, scalar, index] = selector.fold(vector, Opcode::InsertLane)?;
    (lane_index(selector, index) == lane && selector.func.ty(scalar).bits() == ty.element_bits())
        .then_some(scalar)
}

pub(super) fn repeat_lane(selector: &mut Selector, to: Register, ty: Type, vector: Reg, lane: u32) {
    match inserted(selector, vector, ty, lane) {
        Some(scalar) => repeat(selector, to, ty, scalar, 1),
        None => selector.op(Element::DupLane.on(ty, ty, lane), to, vector),
    }
}

/// The register and the index of the `lane` that fills the vector `reg`.
pub(super) fn repeated_lane(selector: &Selector, reg: Reg, lane: Type) -> Option<(Reg, u32)> {
    let scalar = selector.func.splat(selector.uncast(reg)).filter(|&scalar| {
        let cast = selector.func.ty(selector.uncast(reg));
        selector.func.ty(scalar).bits() == lane.bits()
            && cast.bits() >= selector.func.ty(reg).bits()
    });
    scalar
        .and_then(|scalar| in_vector_bank(selector, scalar))
        .or_else(|| shuffle::repeated_lane(selector, reg, lane))
}

/// Starts from the constant lanes, a scalar that repeats or the first lane, and inserts the rest.
pub(super) fn build(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let func = selector.func;
    let defined = |&(_, lane): &(u32, Reg)| !func.is_dont_care(lane);
    let mut lanes: Vec<_> = (0..).zip(func.uses(inst).iter().copied()).filter(defined).collect();
    let count = |scalar| lanes.iter().filter(|&&(_, lane)| lane == scalar).count();
    let (index, common) =
        *lanes.iter().rev().max_by_key(|lane| count(lane.1)).expect("a lane varies");
    let constant = |&(index, lane): &(u32, Reg)| {
        Some(constant_bits(selector, lane)? << (index * ty.element_bits()))
    };
    let constants = lanes.iter().filter_map(constant).count();
    let bits = lanes.iter().filter_map(constant).fold(0, |all, bits| all | bits);

    let repeats = count(common);
    let mut vector = selector.temporary(Bank::Vector);
    if constants > repeats || selector.is_constant(common) {
        vector_constant(selector, vector, ty, bits);
        lanes.retain(|&(_, lane)| !selector.is_constant(lane));
    } else {
        match (index, repeats) {
            (0, 1) => vector = in_first_lane(selector, common),
            _ => repeat(selector, vector, ty, common, repeats),
        }
        lanes.retain(|&(_, lane)| lane != common);
    }
    for (index, scalar) in lanes {
        let next = selector.temporary(Bank::Vector);
        set_lane(selector, next, vector, ty, index, scalar);
        vector = next;
    }
    selector.alias(to, vector);
}

pub(super) fn extract(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let [_, vector, index] = selector.func.regs(inst);
    match lane_index(selector, index) {
        index if ty.is_int() => selector.op(Element::Umov.on(ty, ty, index), to, vector),
        0 => {
            let vector = selector.input(vector);
            selector.alias(to, vector);
        }
        index => selector.op(Element::DupScalar.on(ty, ty, index), to, vector),
    }
}

/// Extends the sign of a lane as it is extracted.
pub(super) fn signed_lane(
    selector: &mut Selector,
    to: Register,
    ty: Type,
    of: Extension,
) -> Option<()> {
    let (vector, index) = lane_of(selector, of.source)?;
    let lane = selector.func.ty(of.source);
    if !of.is_signed || of.bits != lane.bits() {
        return None;
    }
    selector.op(Element::Smov.on(ty, lane, index), to, vector);
    Some(())
}

pub(super) fn reduce(selector: &mut Selector, inst: Inst, to: Register) {
    let vector = selector.func.uses(inst)[0];
    let ty = selector.func.ty(vector);
    let (across, pairwise) = match selector.func[inst].opcode {
        Opcode::ReduceAdd => (Lanes::Addv, Lanes::Addp),
        Opcode::ReduceSmin => (Lanes::Sminv, Lanes::Sminp),
        Opcode::ReduceSmax => (Lanes::Smaxv, Lanes::Smaxp),
        Opcode::ReduceUmin => (Lanes::Uminv, Lanes::Uminp),
        _ => (Lanes::Umaxv, Lanes::Umaxp),
    };
    let total = match ty.lanes() {
        2 => selector.vector(pairwise.on(ty), (vector, vector)),
        _ => selector.vector(across.on(ty), vector),
    };
    to_integer(selector, to, ty.element(), total);
}
