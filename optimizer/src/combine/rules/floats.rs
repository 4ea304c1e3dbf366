//! Floats, where the result stays exactly the same.

use legato_mir::Opcode::*;
use legato_mir::{Float, Inst, Reg, Regs, Type};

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

/// The value of an `f32` or `f64` constant that is no NaN.
fn float_value(mir: &Rewrite, value: Reg) -> Option<f64> {
    let number = match float_constant(mir, value)? {
        (bits, Float::F32) => f32::from_bits(bits as u32).into(),
        (bits, Float::F64) => f64::from_bits(bits),
        _ => return None,
    };
    (!number.is_nan()).then_some(number)
}

/// Arithmetic on constants -> a constant. An `f64` has so many more bits than an `f32` that rounding
/// to the one and then to the other changes no result of these operations.
pub fn fold_floats(mir: &mut Rewrite) -> Option<Reg> {
    let format =
        mir.ty.float_format().filter(|format| matches!(format, Float::F32 | Float::F64))?;
    let uses = mir.func.uses(mir.replaced());
    let left = float_value(mir, uses[0])?;
    let right = float_value(mir, uses[uses.len() - 1])?;
    let result = match mir.opcode {
        Fadd => left + right,
        Fsub => left - right,
        Fmul => left * right,
        Fdiv => left / right,
        Fsqrt => left.sqrt(),
        Fabs => left.abs(),
        _ => left,
    };
    // A program may look at the exception flags that an infinity or a NaN raises.
    let bits =
        if format == Float::F32 { (result as f32).to_bits().into() } else { result.to_bits() };
    let is_finite =
        if format == Float::F32 { (result as f32).is_finite() } else { result.is_finite() };
    is_finite.then(|| mir.constant_result(bits))
}

/// A comparison of constants -> its outcome
pub fn compare_floats(mir: &mut Rewrite) -> Option<Reg> {
    let [left, right] = mir.operands();
    let order = float_value(mir, left)?.partial_cmp(&float_value(mir, right)?);
    let holds = mir.imm().float_predicate().holds(order);
    Some(mir.constant_result(holds.into()))
}

/// x * 1.0 -> x, and x * -1.0 -> -x
pub fn multiply_by_one(mir: &mut Rewrite) -> Option<Reg> {
    let [left, right] = mir.operands();
    let (value, factor) = match float_value(mir, right) {
        Some(factor) => (left, factor),
        None => (right, float_value(mir, left)?),
    };
    if factor.abs() != 1.0 {
        return None;
    }
    Some(if factor < 0.0 { mir.op(Fneg, &[value]) } else { value })
}

/// x + -y -> x - y, and x - -y -> x + y
pub fn add_negated_float(mir: &mut Rewrite) -> Option<Reg> {
    let [left, right] = mir.operands();
    let [negated] = mir.match_op(right, Fneg)?;
    let opposite = if mir.opcode == Fadd { Fsub } else { Fadd };
    Some(mir.op(opposite, &[left, negated]))
}

/// An `f64` that is sure to hold an `f32`.
enum Single {
    Extended(Reg),
    /// The absolute value of an extended one.
    Magnitude(Reg),
    Constant(f32),
}

impl Single {
    fn of(mir: &Rewrite, value: Reg) -> Option<Single> {
        if mir.ty(value) != Type::F64 {
            return None;
        }
        let unextended = |wide| mir.match_op(wide, Fpext).filter(|&[it]| mir.ty(it) == Type::F32);
        if let Some([source]) = unextended(value) {
            return Some(Single::Extended(source));
        }
        if let Some([wide]) = mir.match_one_use(value, Fabs) {
            return unextended(wide).map(|[source]| Single::Magnitude(source));
        }
        let number = float_value(mir, value)?;
        (f64::from(number as f32) == number).then_some(Single::Constant(number as f32))
    }

    /// Builds the operands of `inst` as `f32`s, if all are.
    fn operands(mir: &mut Rewrite, inst: Inst) -> Option<Regs> {
        let singles = mir.func.uses(inst).iter().map(|&operand| Single::of(mir, operand));
        let singles: Vec<Single> = singles.collect::<Option<_>>()?;
        Some(singles.into_iter().map(|single| single.build(mir)).collect())
    }

    fn build(self, mir: &mut Rewrite) -> Reg {
        match self {
            Single::Extended(source) => source,
            Single::Magnitude(source) => mir.op(Fabs, &[source]),
            Single::Constant(number) => mir.bits(Type::F32, number.to_bits().into()),
        }
    }
}

/// fptrunc(fpext(x) + fpext(y)) -> x + y, and likewise where rounding twice changes nothing
pub fn truncate_promoted(mir: &mut Rewrite) -> Option<Reg> {
    let [wide] = mir.operands();
    let def = mir.func.def(wide).filter(|_| mir.ty == Type::F32)?;
    match mir.func[def].opcode {
        Fpext => Some(mir.func.uses(def)[0]).filter(|&source| mir.ty(source) == Type::F32),
        Fabs => Some(Single::of(mir, wide)?.build(mir)),
        opcode @ (Fadd | Fsub | Fmul | Fdiv | Fsqrt) if mir.has_one_use(wide) => {
            let operands = Single::operands(mir, def)?;
            Some(mir.op(opcode, &operands))
        }
        _ => None,
    }
}

/// -fpext(x) -> fpext(-x), and fpext(x) < fpext(y) -> x < y
///
/// An absolute value stays where it is, since an extension after it could set the sign of a NaN.
pub fn operate_unpromoted(mir: &mut Rewrite) -> Option<Reg> {
    let Rewrite { opcode, ty, .. } = *mir;
    let imm = mir.imm();
    let inst = mir.replaced();
    // The new extension may give any NaN, so nothing must have seen or fixed the sign of the old one.
    if opcode == Fneg {
        mir.match_one_use::<1>(mir.func.uses(inst)[0], Fpext)?;
    }
    let operands = Single::operands(mir, inst)?;
    if opcode == Fcmp {
        return Some(mir.value(Fcmp, ty, &operands, imm));
    }
    let narrow = mir.op(opcode, &operands);
    Some(mir.cast_to_result(Fpext, narrow))
}
