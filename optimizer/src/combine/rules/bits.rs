//! Masks, shifts and extensions, by known, sign and demanded bits.

use legato_mir::Opcode::*;
use legato_mir::{Cast, Extension, Imm, Reg};

use crate::combine::editor::Editor;
use crate::combine::facts::{mask, width};

/// x & y -> x, where y has every bit that x may have
#[inline]
pub fn redundant_mask(e: &mut Editor) -> Option<Reg> {
    let [value, mask] = e.operands();
    (e.known(value).most(e.bits()?) & !e.known(mask).ones == 0).then_some(value)
}

/// An operand that was changed only in bits that are not read -> the unchanged one
#[inline]
pub fn unread_bits(e: &mut Editor) -> Option<Reg> {
    let (opcode, ty, imm, uses) = (e.opcode, e.ty, e.imm(), e.func.uses(e.replaced()));
    let (simpler, other) =
        (e.undemanding(uses[0], super::demanded(e, opcode)?)?, uses.get(1).copied());
    let uses = [simpler, other.unwrap_or(simpler)];
    Some(e.value(opcode, ty, &uses[..1 + usize::from(other.is_some())], imm))
}

/// (x << a) << b -> x << (a + b)
pub fn join_shifts(e: &mut Editor) -> Option<Reg> {
    let (opcode, (inner, second)) = (e.opcode, e.own_number()?);
    let ((value, first), last) = (e.with_number(inner, opcode)?, u64::from(e.bits()? - 1));
    (first + second <= last || opcode == Ashr)
        .then(|| e.op_number(opcode, value, last.min(first + second)))
}

/// (x << n) >> n -> the low field of x, extended
pub fn shift_pair(e: &mut Editor) -> Option<Reg> {
    let (inner, amount) = e.own_number()?;
    let (value, _) =
        e.with_number(inner, Shl).filter(|&(_, first)| first == amount && !e.ty.is_vector())?;
    let (kept, ty) = (e.bits()? - amount as u32, e.ty);
    Some(if e.opcode == Lshr {
        e.op_number(And, value, mask(kept))
    } else {
        e.value(SextInreg, ty, &[value], Imm::Int(kept.into()))
    })
}

/// (x >> n) << n -> x without its low bits
pub fn shift_back(e: &mut Editor) -> Option<Reg> {
    let (inner, amount) =
        e.own_number().filter(|&(inner, amount)| e.func.use_count(inner) == 1 && amount < 32)?;
    let (value, first) = e.with_number(inner, Lshr).or_else(|| e.with_number(inner, Ashr))?;
    (first == amount).then(|| e.op_number(And, value, u64::MAX << amount))
}

/// trunc(x >> a) >> b -> trunc(x >> (a + b)), where the truncation drops only zeros
pub fn shift_before_truncating(e: &mut Editor) -> Option<Reg> {
    let ((narrow, second), ty) = (e.own_number()?, e.ty);
    let [wide] = e.only_parts(narrow, Trunc)?;
    let ((value, first), bits) = (e.with_number(wide, Lshr)?, width(e.func.ty(wide))?);
    (e.known(wide).most(bits) <= mask(e.bits()?)
        && first + second < bits.into()
        && e.func.use_count(wide) == 1)
        .then(|| {
            let shifted = e.op_number(Lshr, value, first + second);
            e.cast(Trunc, ty, shifted)
        })
}

/// sext(x) << n -> anyext(x) << n, where the new bits are all shifted out
pub fn shift_an_extension(e: &mut Editor) -> Option<Reg> {
    let ((extended, amount), ty) = (e.own_number()?, e.ty);
    let [source] = e.only_parts(extended, Sext).or_else(|| e.only_parts(extended, Zext))?;
    (!ty.is_vector() && amount as u32 + e.func.ty(source).bits() >= ty.bits()).then(|| {
        let extended = e.cast(Anyext, ty, source);
        e.op_number(Shl, extended, amount)
    })
}

/// x << n | x >> (width - n) -> a rotation
pub fn rotate(e: &mut Editor) -> Option<Reg> {
    let ([first, second], bits) = (e.operands(), e.bits()?);
    let halves = |left, right| e.with_number(left, Shl).zip(e.with_number(right, Lshr));
    let ((value, up), (other, down)) = halves(first, second).or_else(|| halves(second, first))?;
    (value == other && up + down == bits.into()).then(|| e.op_number(Rotl, value, up))
}

/// A signed operation on what is not negative -> the unsigned one
pub fn without_sign(e: &mut Editor) -> Option<Reg> {
    let uses = e.func.uses(e.replaced());
    let is_natural =
        |&value: &Reg| width(e.func.ty(value)).is_some_and(|bits| e.known(value).is_natural(bits));
    let (opcode, signed) = match e.opcode {
        Sext => (Zext, 1),
        Ashr => (Lshr, 1),
        Sdiv => (Udiv, 2),
        _ => (Urem, 2),
    };
    let (copy, count, ty) = ([uses[0], uses[uses.len() - 1]], uses.len(), e.ty);
    uses[..signed].iter().all(is_natural).then(|| e.value(opcode, ty, &copy[..count], Imm::None))
}

/// Extending the sign of what has that many sign bits already -> the operand
pub fn redundant_sign_extension(e: &mut Editor) -> Option<Reg> {
    let [value] = e.operands();
    (e.known(value).sign_copies >= e.bits()? - e.imm().int() as u32).then_some(value)
}

/// Two casts in a row -> one, or none
pub fn join_casts(e: &mut Editor) -> Option<Reg> {
    let [inner] = e.operands();
    let Cast { source, ty, extension } = Cast::of(e.func, e.replaced())?.absorb_source(e.func)?;
    // The narrow form of an extension that stays anyway costs nothing.
    let adds_work = e.opcode == Trunc
        && extension != Extension::Any
        && ty.bits() > e.func.ty(source).bits()
        && e.func.use_count(inner) > 1;
    (!adds_work).then(|| e.extend_or_truncate(source, ty, extension))
}

/// ext(trunc x) -> x, where the truncation dropped only what the extension puts back
pub fn restore_truncated(e: &mut Editor) -> Option<Reg> {
    let ([narrow], ty, opcode) = (e.operands(), e.ty, e.opcode);
    let [wide] = e.parts(narrow, Trunc)?;
    let (kept, bits, known) =
        (e.func.ty(narrow).element_bits(), width(e.func.ty(wide))?, e.known(wide));
    let is_whole = if opcode == Zext {
        known.most(bits) <= mask(kept)
    } else {
        known.sign_copies >= bits - kept
    };
    let extension = if opcode == Zext { Extension::Zero } else { Extension::Sign };
    is_whole.then(|| e.extend_or_truncate(wide, ty, extension))
}
