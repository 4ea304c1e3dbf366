//! Bitwise operations on vectors, and the selections, insertions and rotations that are made of them.

use legato_isel::Register;
use legato_mir::{Opcode, Reg, Type};

use super::Selector;
use super::build::{Build, constant_bits, either};
use super::width::shifted_by;
use crate::Feature;
use crate::encode::{Bytes, Lanes, ShiftLeft, ShiftRight, Ternary, XOR_AND_ROTATE};

/// Any constant comes last in `uses`.
pub(super) fn select(
    selector: &mut Selector,
    opcode: Opcode,
    to: Register,
    ty: Type,
    uses: [Reg; 2],
) {
    let [left, right] = uses;
    let (plain, inverting) = match opcode {
        Opcode::And => (Bytes::And, Bytes::Bic),
        Opcode::Or => {
            let done = join_shifts(selector, to, ty, uses)
                .or_else(|| insert_shifted(selector, to, ty, uses))
                .or_else(|| blend_by_or(selector, to, ty, uses));
            if done.is_some() {
                return;
            }
            (Bytes::Orr, Bytes::Orn)
        }
        _ => return exclusive_or(selector, to, ty, uses),
    };
    match either(uses, |kept, other| Some((kept, selector.inverted(other)?))) {
        Some(sources) => selector.op(inverting.on(ty), to, sources),
        None => selector.op(plain.on(ty), to, (left, right)),
    }
}

fn has_sha3(selector: &Selector, ty: Type) -> bool {
    ty.bits() == 128 && selector.target.features.has(Feature::Sha3)
}

fn exclusive_or(selector: &mut Selector, to: Register, ty: Type, uses: [Reg; 2]) {
    let [left, right] = uses;
    if selector.known(right) == Some(-1) {
        selector.op(Bytes::Mvn.on(ty), to, left);
        return;
    }
    if blend_by_xor(selector, to, ty, uses).is_some() {
        return;
    }
    match ternary(selector, ty, uses) {
        Some((form, sources)) => selector.op(form.word(), to, sources),
        None => selector.op(Bytes::Eor.on(ty), to, (left, right)),
    }
}

/// `a ^ (b & ~c)` or `a ^ b ^ c`.
fn ternary(selector: &Selector, ty: Type, uses: [Reg; 2]) -> Option<(Ternary, (Reg, Reg, Reg))> {
    if !has_sha3(selector, ty) {
        return None;
    }
    let cleared = either(uses, |first, rest| {
        either(selector.fold(rest, Opcode::And)?, |second, other| {
            Some((Ternary::Bcax, (first, second, selector.inverted(other)?)))
        })
    });
    cleared.or_else(|| {
        either(uses, |first, rest| {
            let [second, third] = selector.fold(rest, Opcode::Xor)?;
            Some((Ternary::Eor3, (first, second, third)))
        })
    })
}

/// `high << n | low >> (width - n)`, which may be a rotation.
fn join_shifts(selector: &mut Selector, to: Register, ty: Type, uses: [Reg; 2]) -> Option<()> {
    let bits = ty.element_bits();
    let (raised, high, low, amount) = either(uses, |raised, lowered| {
        let (high, up) = shifted_by(selector, raised, Opcode::Shl)?;
        let (low, down) = shifted_by(selector, lowered, Opcode::Lshr)?;
        (up + down == bits).then_some((raised, high, low, down))
    })?;
    // The two shifts are the only users of what is rotated.
    let terms = selector.parts(low, Opcode::Xor).filter(|_| selector.func.use_count(low) == 2);
    if high == low && 2 * amount == bits && amount >= 8 {
        let halves = Type::int(amount).vector(2 * ty.lanes());
        selector.op(Lanes::reversing(bits).on(halves), to, low);
    } else if high == low
        && bits == 64
        && has_sha3(selector, ty)
        && let Some([left, right]) = terms
    {
        selector.op(XOR_AND_ROTATE.with(amount, 10), to, (left, right));
    } else {
        selector.update(ShiftRight::Sri.by(ty, amount), to, raised, low);
    }
    Some(())
}

/// A shifted value, with the bits of another in all the places that the shift has left empty.
fn insert_shifted(selector: &mut Selector, to: Register, ty: Type, uses: [Reg; 2]) -> Option<()> {
    let all = u64::MAX >> (64 - ty.element_bits());
    let (word, kept, value) = either(uses, |masked, shifted| {
        let [kept, mask] = selector.constant_last(selector.fold(masked, Opcode::And)?);
        let inserted = !selector.known(mask)? as u64 & all;
        if let Some((value, amount)) = shifted_by(selector, shifted, Opcode::Shl) {
            return (inserted == all << amount & all)
                .then(|| (ShiftLeft::Sli.by(ty, amount), kept, value));
        }
        let (value, amount) = shifted_by(selector, shifted, Opcode::Lshr)?;
        (inserted == all >> amount).then(|| (ShiftRight::Sri.by(ty, amount), kept, value))
    })?;
    selector.update(word, to, kept, value);
    Some(())
}

/// Whether each bit of the two, which are of type `ty`, differs.
fn are_complements(selector: &Selector, ty: Type, mask: Reg, other: Reg) -> bool {
    if let Some(terms) = selector.parts(selector.uncast(other), Opcode::Xor) {
        let [value, ones] = selector.constant_last(terms);
        return selector.known(ones) == Some(-1)
            && selector.func.ty(value).bits() == ty.bits()
            && selector.uncast(value) == selector.uncast(mask);
    }
    // An arbitrary lane of a constant is zero for all its readers.
    let bits = constant_bits(selector, mask).zip(constant_bits(selector, other));
    bits.is_some_and(|(mask, other)| mask ^ other == u128::MAX >> (128 - ty.bits()))
}

/// `(yes & mask) | (no & ~mask)`.
fn blend_by_or(selector: &mut Selector, to: Register, ty: Type, uses: [Reg; 2]) -> Option<()> {
    let (mask, yes, no) = either(uses, |taken, left| {
        let others = selector.fold(left, Opcode::And)?;
        either(selector.fold(taken, Opcode::And)?, |yes, mask| {
            either(others, |no, other| {
                are_complements(selector, ty, mask, other).then_some((mask, yes, no))
            })
        })
    })?;
    blend(selector, to, ty, mask, yes, no);
    Some(())
}

/// `no ^ ((yes ^ no) & mask)`.
fn blend_by_xor(selector: &mut Selector, to: Register, ty: Type, uses: [Reg; 2]) -> Option<()> {
    let (mask, yes, no) = either(uses, |no, changes| {
        either(selector.fold(changes, Opcode::And)?, |differences, mask| {
            let is_no = |other| selector.uncast(other) == selector.uncast(no);
            either(selector.fold(differences, Opcode::Xor)?, |yes, other| {
                is_no(other).then_some((mask, yes, no))
            })
        })
    })?;
    blend(selector, to, ty, mask, yes, no);
    Some(())
}

/// The three instructions differ in which operand they overwrite. One that is not needed later saves a copy.
fn blend(selector: &mut Selector, to: Register, ty: Type, mask: Reg, yes: Reg, no: Reg) {
    let is_spare = |selector: &Selector, reg: Reg| {
        let source = selector.uncast(reg);
        !selector.is_constant(source) && !selector.is_needed(reg) && selector.dies_here(source)
    };
    if selector.known(no) == Some(0) {
        selector.op(Bytes::And.on(ty), to, (yes, mask));
    } else if selector.known(yes) == Some(0) {
        selector.op(Bytes::Bic.on(ty), to, (no, mask));
    } else if selector.known(yes) == Some(-1) {
        selector.op(Bytes::Orr.on(ty), to, (no, mask));
    } else if is_spare(selector, mask) {
        selector.update(Bytes::Bsl.on(ty), to, mask, (yes, no));
    } else if is_spare(selector, yes) {
        selector.update(Bytes::Bif.on(ty), to, yes, (no, mask));
    } else {
        selector.update(Bytes::Bit.on(ty), to, no, (yes, mask));
    }
}
