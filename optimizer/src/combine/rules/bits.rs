//! Masks, shifts and extensions, by known, sign and demanded bits.

use legato_mir::Opcode::*;
use legato_mir::{Cast, Extension, Imm, Inst, Reg, Regs};

use crate::combine::{Rewrite, low_mask};

/// x & y -> x, where y has every bit that x may have
#[inline]
pub fn redundant_mask(mir: &mut Rewrite) -> Option<Reg> {
    let [value, mask] = mir.operands();
    let cleared = mir.known(value).max_value(mir.width()?) & !mir.known(mask).ones;
    (cleared == 0).then_some(value)
}

/// An operand that was changed only in bits that are not read -> the unchanged one
#[inline]
pub fn demanded_bits(mir: &mut Rewrite) -> Option<Reg> {
    let Rewrite { opcode, ty, .. } = *mir;
    let imm = mir.imm();
    let demanded = match opcode {
        Trunc => low_mask(mir.width()?),
        SextInreg => low_mask(imm.int() as u32),
        And => mir.operand_and_number()?.1,
        Shl => low_mask(mir.width()? - mir.operand_and_number()?.1 as u32),
        _ => return None,
    };
    let uses = mir.func.uses(mir.replaced());
    let simpler = mir.simplify_demanded_bits(uses[0], demanded)?;
    let mut uses = Regs::from_slice(uses);
    uses[0] = simpler;
    Some(mir.value(opcode, ty, &uses, imm))
}

/// The same for a store, which reads only the bits that fit in memory. Gives the new store.
#[inline]
pub fn store_demanded_bits(mir: &mut Rewrite) -> Option<Inst> {
    let [value, address] = mir.operands();
    let simpler = mir.simplify_demanded_bits(value, low_mask(mir.ty.element_bits()))?;
    let mem = mir.imm().mem();
    Some(mir.store(simpler, address, mem))
}

/// (x << a) << b -> x << (a + b)
pub fn join_shifts(mir: &mut Rewrite) -> Option<Reg> {
    let opcode = mir.opcode;
    let (inner, second) = mir.operand_and_number()?;
    let (value, first) = mir.match_with_number(inner, opcode)?;
    let longest = u64::from(mir.width()? - 1);
    if first + second > longest && opcode != Ashr {
        return None;
    }
    Some(mir.op_number(opcode, value, longest.min(first + second)))
}

/// (x << n) >> n -> the low field of x, extended
pub fn shift_pair(mir: &mut Rewrite) -> Option<Reg> {
    let ty = mir.ty;
    let (inner, down) = mir.operand_and_number()?;
    let (value, up) = mir.match_with_number(inner, Shl)?;
    if up != down || ty.is_vector() {
        return None;
    }
    let kept = mir.width()? - down as u32;
    Some(match mir.opcode {
        Lshr => mir.op_number(And, value, low_mask(kept)),
        _ => mir.value(SextInreg, ty, &[value], Imm::Int(kept.into())),
    })
}

/// (x >> n) << n -> x without its low bits, where the mask fits in an immediate
pub fn shift_back(mir: &mut Rewrite) -> Option<Reg> {
    let (inner, up) = mir.operand_and_number()?;
    if !mir.has_one_use(inner) || up >= 32 {
        return None;
    }
    let (value, down) =
        mir.match_with_number(inner, Lshr).or_else(|| mir.match_with_number(inner, Ashr))?;
    if down != up {
        return None;
    }
    Some(mir.op_number(And, value, u64::MAX << up))
}

/// trunc(x >> a) >> b -> trunc(x >> (a + b)), where the truncation drops only zeros
pub fn shift_before_truncating(mir: &mut Rewrite) -> Option<Reg> {
    let (narrow, second) = mir.operand_and_number()?;
    let [wide] = mir.match_one_use(narrow, Trunc)?;
    let (value, first) = mir.match_with_number(wide, Lshr)?;
    let wide_bits = mir.width_of(wide)?;
    let drops_zeros = mir.known(wide).max_value(wide_bits) <= low_mask(mir.width()?);
    if !drops_zeros || first + second >= wide_bits.into() || !mir.has_one_use(wide) {
        return None;
    }
    let shifted = mir.op_number(Lshr, value, first + second);
    Some(mir.cast_to_result(Trunc, shifted))
}

/// sext(x) << n -> anyext(x) << n, where the new bits are all shifted out
pub fn shift_an_extension(mir: &mut Rewrite) -> Option<Reg> {
    let (extended, amount) = mir.operand_and_number()?;
    let [source] =
        mir.match_one_use(extended, Sext).or_else(|| mir.match_one_use(extended, Zext))?;
    if mir.ty.is_vector() || amount as u32 + mir.ty(source).bits() < mir.ty.bits() {
        return None;
    }
    let extended = mir.cast_to_result(Anyext, source);
    Some(mir.op_number(Shl, extended, amount))
}

/// x << n | x >> (width - n) -> a rotation
pub fn rotate(mir: &mut Rewrite) -> Option<Reg> {
    let [first, second] = mir.operands();
    let shifts =
        |left, right| mir.match_with_number(left, Shl).zip(mir.match_with_number(right, Lshr));
    let ((value, up), (other, down)) = shifts(first, second).or_else(|| shifts(second, first))?;
    if value != other || up + down != mir.width()?.into() {
        return None;
    }
    Some(mir.op_number(Rotl, value, up))
}

/// A signed operation on what is not negative -> the unsigned one
pub fn without_sign(mir: &mut Rewrite) -> Option<Reg> {
    let uses = mir.func.uses(mir.replaced());
    let (unsigned_opcode, signed_uses) = match mir.opcode {
        Sext => (Zext, uses),
        Ashr => (Lshr, &uses[..1]),
        Sdiv => (Udiv, uses),
        Srem => (Urem, uses),
        _ => return None,
    };
    for &value in signed_uses {
        if !mir.known(value).is_non_negative(mir.width_of(value)?) {
            return None;
        }
    }
    let uses = Regs::from_slice(uses);
    let ty = mir.ty;
    Some(mir.value(unsigned_opcode, ty, &uses, Imm::None))
}

/// Extending the sign of what has that many sign bits already -> the operand
pub fn redundant_sign_extension(mir: &mut Rewrite) -> Option<Reg> {
    let [value] = mir.operands();
    let filled = mir.width()? - mir.imm().int() as u32;
    (mir.known(value).sign_copies >= filled).then_some(value)
}

/// Two casts in a row -> one, or none
pub fn join_casts(mir: &mut Rewrite) -> Option<Reg> {
    let outer = Cast::of(mir.func, mir.replaced())?;
    let Cast { source, ty, extension } = outer.absorb_source(mir.func)?;
    // Truncating an extension that stays anyway costs nothing, but a second extension would.
    let adds_work = mir.opcode == Trunc
        && extension != Extension::Any
        && ty.bits() > mir.ty(source).bits()
        && !mir.has_one_use(outer.source);
    if adds_work {
        return None;
    }
    Some(mir.extend_or_truncate(source, ty, extension))
}

/// ext(trunc x) -> x, where the truncation dropped only what the extension puts back
pub fn restore_truncated(mir: &mut Rewrite) -> Option<Reg> {
    let [narrow] = mir.operands();
    let [wide] = mir.match_op(narrow, Trunc)?;
    let kept = mir.ty(narrow).element_bits();
    let bits = mir.width_of(wide)?;
    let known = mir.known(wide);
    let extension = match mir.opcode {
        Zext if known.max_value(bits) <= low_mask(kept) => Extension::Zero,
        Sext if known.sign_copies >= bits - kept => Extension::Sign,
        _ => return None,
    };
    let ty = mir.ty;
    Some(mir.extend_or_truncate(wide, ty, extension))
}
