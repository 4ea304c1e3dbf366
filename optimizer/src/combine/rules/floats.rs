//! Floats, where the result stays exactly the same.

use legato_mir::Opcode::*;
use legato_mir::{Float, Reg};

use crate::combine::{Rewrite, low_mask};

/// The bits and the format of a scalar float constant of at most a word.
fn float_constant(mir: &Rewrite, value: Reg) -> Option<(u64, Float)> {
    let format = mir.ty(value).float_format().filter(|format| format.bits() <= u64::BITS)?;
    let constant = mir.func.def_if(value, Fconstant)?;
    Some((mir.func.constant_word(constant, 0) & low_mask(format.bits()), format))
}

/// -c -> a constant
pub fn negate_constant(mir: &mut Rewrite) -> Option<Reg> {
    let [value] = mir.operands();
    let (bits, format) = float_constant(mir, value)?;
    let sign = 1 << (format.bits() - 1);
    Some(mir.constant_result(bits ^ sign))
}

/// A constant integer that `f64` holds exactly -> the float nearest to it
pub fn convert_constant(mir: &mut Rewrite) -> Option<Reg> {
    let [source] = mir.operands();
    let number = match mir.opcode {
        Sitofp => mir.signed_number(source)?,
        _ => mir.number(source)?.try_into().ok()?,
    };
    if number.unsigned_abs() >> Float::F64.precision() != 0 {
        return None;
    }
    let ty = mir.ty;
    Some(mir.bits(ty, ty.float_format()?.nearest(number as f64)))
}

/// x / 2^n -> x * 2^-n, where both are normal numbers
pub fn multiply_by_reciprocal(mir: &mut Rewrite) -> Option<Reg> {
    let [value, divisor] = mir.operands();
    let (bits, format) = float_constant(mir, divisor)?;
    let exponent = bits >> format.stored_bits();
    let is_power_of_two = exponent << format.stored_bits() == bits;
    // The biased exponents of a number and of its reciprocal add up to this.
    let sum = 2 * u64::from(format.bias());
    if !is_power_of_two || !(1..sum).contains(&exponent) {
        return None;
    }
    let reciprocal = mir.constant_result((sum - exponent) << format.stored_bits());
    Some(mir.op(Fmul, &[value, reciprocal]))
}

/// x * 2.0 -> x + x
pub fn double_by_adding(mir: &mut Rewrite) -> Option<Reg> {
    let [value, factor] = mir.operands();
    let (bits, format) = float_constant(mir, factor)?;
    if u128::from(bits) != format.nearest(2.0) {
        return None;
    }
    Some(mir.op(Fadd, &[value, value]))
}
