//! The pieces of values that SROA and GVN have taken apart or put together.

use legato_mir::Opcode::*;
use legato_mir::{Imm, Reg, Type};

use crate::combine::{Rewrite, low_mask};

/// How many inserts a piece is looked for in.
const MAX_STEPS: usize = 24;

/// The `ty` at bit `offset` of `value`, which is that or more.
fn extract(mir: &mut Rewrite, value: Reg, offset: u32, ty: Type) -> Reg {
    if mir.ty(value).bits() == ty.bits() {
        return mir.bitcast(value, ty);
    }
    mir.value(Extract, ty, &[value], Imm::Int(offset.into()))
}

/// A piece of what was put together from others -> the piece's source
pub fn follow_piece(mir: &mut Rewrite) -> Option<Reg> {
    let ty = mir.ty;
    let [whole] = mir.operands();
    let mut offset = if mir.opcode == Extract { mir.imm().int() as u32 } else { 0 };
    if mir.opcode == Trunc && ty.is_vector() {
        return None;
    }
    let mut value = whole;
    let mut has_skipped = false;
    for _ in 0..MAX_STEPS {
        let Some(def) = mir.func.def(value) else { break };
        let uses = mir.func.uses(def);
        let end = offset + ty.bits();
        match mir.func[def].opcode {
            Insert => {
                let start = mir.func[def].imm.int() as u32;
                let inserted = start..start + mir.ty(uses[1]).bits();
                if inserted.start <= offset && end <= inserted.end {
                    value = uses[1];
                    offset -= start;
                } else if end <= inserted.start || inserted.end <= offset {
                    value = uses[0];
                } else {
                    break;
                }
                has_skipped = true;
            }
            BuildVector => {
                let lane_bits = mir.ty(uses[0]).bits();
                if offset / lane_bits != (end - 1) / lane_bits {
                    break;
                }
                value = uses[(offset / lane_bits) as usize];
                offset %= lane_bits;
                has_skipped = true;
            }
            Extract => {
                offset += mir.func[def].imm.int() as u32;
                value = uses[0];
                has_skipped = true;
            }
            Bitcast => value = uses[0],
            _ => break,
        }
    }
    has_skipped.then(|| extract(mir, value, offset, ty))
}

/// A piece of a scalar or a lane of a vector -> the usual way to get at it, which other rules know
pub fn plain_piece(mir: &mut Rewrite) -> Option<Reg> {
    let ty = mir.ty;
    let [whole] = mir.operands();
    let whole_ty = mir.ty(whole);
    let offset = mir.imm().int() as u32;
    if whole_ty.is_vector()
        && ty.bits() == whole_ty.element_bits()
        && offset.is_multiple_of(ty.bits())
    {
        let index = mir.constant(Type::I64, (offset / ty.bits()).into());
        let lane = mir.value(ExtractLane, whole_ty.element(), &[whole, index], Imm::None);
        return Some(mir.bitcast(lane, ty));
    }
    // Inlining, or splitting a join, may yet show how these were put together.
    let may_be_packed = mir
        .func
        .def(whole)
        .is_none_or(|def| matches!(mir.func[def].opcode, Call | Invoke | Phi | Select));
    if may_be_packed
        || !whole_ty.is_scalar_int()
        || mir.width_of(whole).is_none()
        || ty.bits() == whole_ty.bits()
    {
        return None;
    }
    let shifted = mir.shift(Lshr, whole, offset);
    let bits = mir.cast(Trunc, Type::int(ty.bits()), shifted);
    Some(mir.bitcast(bits, ty))
}

/// The bits of a scalar constant of at most a word.
fn constant_bits(mir: &Rewrite, value: Reg) -> Option<u64> {
    let ty = mir.ty(value);
    match mir.func.def_if(value, Fconstant) {
        _ if ty.is_vector() || ty.bits() > u64::BITS => None,
        Some(constant) => Some(mir.func.constant_word(constant, 0) & low_mask(ty.bits())),
        None => mir.number(value),
    }
}

/// A constant put into another, or into arbitrary bits -> a constant
pub fn insert_constant(mir: &mut Rewrite) -> Option<Reg> {
    let [whole, piece] = mir.operands();
    if mir.ty.is_vector() || mir.ty.bits() > u64::BITS {
        return None;
    }
    let bits =
        |value| if mir.func.is_dont_care(value) { Some(0) } else { constant_bits(mir, value) };
    let offset = mir.imm().int();
    let replaced = low_mask(mir.ty(piece).bits()) << offset;
    let number = bits(whole)? & !replaced | bits(piece)? << offset;
    Some(mir.constant_result(number))
}

/// Arbitrary bits put into a value -> that value
pub fn idle_insert(mir: &mut Rewrite) -> Option<Reg> {
    let [whole, piece] = mir.operands();
    mir.func.is_dont_care(piece).then_some(whole)
}

/// A piece of a value, put into that value or into arbitrary bits where it was -> that value
pub fn restore_piece(mir: &mut Rewrite) -> Option<Reg> {
    let [rest, piece] = mir.operands();
    let def = mir.func.def_if(piece, Extract)?;
    let [_, whole] = mir.func.regs(def);
    let is_in_place = mir.ty(whole) == mir.ty && mir.func[def].imm.int() == mir.imm().int();
    (is_in_place && (rest == whole || mir.func.is_dont_care(rest))).then_some(whole)
}

/// A bitcast of a constant -> a constant, and one between an integer and a pointer -> the usual cast
pub fn plain_bitcast(mir: &mut Rewrite) -> Option<Reg> {
    let [source] = mir.operands();
    let ty = mir.ty;
    let from = mir.ty(source);
    if ty == from {
        Some(source)
    } else if let Some(bits) = constant_bits(mir, source).filter(|_| !ty.is_vector()) {
        Some(mir.constant_result(bits))
    } else if ty == Type::P0 && from.is_scalar_int() {
        Some(mir.cast_to_result(IntToPtr, source))
    } else if from == Type::P0 && ty.is_scalar_int() {
        Some(mir.cast_to_result(PtrToInt, source))
    } else {
        let [original] = mir.match_op(source, Bitcast)?;
        Some(mir.bitcast(original, ty))
    }
}
