//! Floating-point arithmetic and conversions, on scalars and on vectors.

use legato_isel::{Bank, Register};
use legato_legalizer::types::{F32, V16I8};
use legato_mir::{FloatPredicate, Inst, Opcode, Reg, Type};

use super::build::{Build, either};
use super::{Selector, lanes, shuffle};
use crate::encode::{Across, ByLane, Bytes, Crossing, Packed, Scalar, convert_float};

fn forms(opcode: Opcode) -> (Scalar, Packed) {
    match opcode {
        Opcode::Fadd => (Scalar::Fadd, Packed::Fadd),
        Opcode::Fsub => (Scalar::Fsub, Packed::Fsub),
        Opcode::Fmul => (Scalar::Fmul, Packed::Fmul),
        Opcode::Fdiv => (Scalar::Fdiv, Packed::Fdiv),
        Opcode::Fsqrt => (Scalar::Fsqrt, Packed::Fsqrt),
        Opcode::Fneg => (Scalar::Fneg, Packed::Fneg),
        Opcode::Fabs => (Scalar::Fabs, Packed::Fabs),
        Opcode::Ffloor => (Scalar::Frintm, Packed::Frintm),
        Opcode::Fceil => (Scalar::Frintp, Packed::Frintp),
        Opcode::Ftrunc => (Scalar::Frintz, Packed::Frintz),
        Opcode::Fround => (Scalar::Frinta, Packed::Frinta),
        Opcode::FroundEven => (Scalar::Frintn, Packed::Frintn),
        Opcode::Frint => (Scalar::Frintx, Packed::Frintx),
        Opcode::Fnearbyint => (Scalar::Frinti, Packed::Frinti),
        Opcode::Fminnum => (Scalar::Fminnm, Packed::Fminnm),
        Opcode::Fmaxnum => (Scalar::Fmaxnm, Packed::Fmaxnm),
        Opcode::Fminimum => (Scalar::Fmin, Packed::Fmin),
        Opcode::Fmaximum => (Scalar::Fmax, Packed::Fmax),
        _ => unreachable!("{} is not legal for floats", opcode.name()),
    }
}

pub(super) fn select(s: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let opcode = s.func[inst].opcode;
    let word = || {
        let (scalar, packed) = forms(opcode);
        if ty.is_vector() { packed.on(ty) } else { scalar.on(ty) }
    };
    match (opcode, s.func.uses(inst)) {
        (Opcode::Fma, &[left, right, addend]) => multiply_add(s, to, ty, [left, right, addend]),
        (Opcode::Fcopysign, &[magnitude, sign]) => {
            let (kept, signs) =
                (s.temporary(Bank::Vector), if ty.element() == F32 { 1 << 31 } else { 0 });
            lanes::vector_constant(
                s,
                kept,
                V16I8,
                u128::from(u64::MAX >> 1 & !signs) * (1 << 64 | 1),
            );
            s.update(Bytes::Bif.on(ty), to, magnitude, (sign, kept));
        }
        (Opcode::Fmul, &[left, right])
            if let Some((lane, sources)) = by_lane(s, ty, [left, right]) =>
        {
            s.op(ByLane::Fmul.on(ty, lane), to, sources);
        }
        (Opcode::Fmul, &[left, right])
            if !ty.is_vector()
                && let Some(factors) = either([left, right], |left, right| {
                    Some((left, s.fold::<1>(right, Opcode::Fneg)?[0]))
                }) =>
        {
            s.op(Scalar::Fnmul.on(ty), to, factors);
        }
        (Opcode::Fabs, &[value]) if let Some([left, right]) = s.fold(value, Opcode::Fsub) => {
            let word = if ty.is_vector() { Packed::Fabd.on(ty) } else { Scalar::Fabd.on(ty) };
            s.op(word, to, (left, right));
        }
        (_, &[left, right]) => s.op(word(), to, (left, right)),
        (_, uses) => s.op(word(), to, uses[0]),
    }
}

/// Two vectors as one of them, and a lane that the other repeats.
fn by_lane(s: &Selector, ty: Type, factors: [Reg; 2]) -> Option<(u32, (Reg, Reg))> {
    either(factors, |vector, other| {
        let (source, lane) = ty.is_vector().then(|| lanes::repeated_float(s, other))??;
        Some((lane, (vector, source)))
    })
}

fn multiply_add(s: &mut Selector, to: Register, ty: Type, uses: [Reg; 3]) {
    let [(left, flips_left), (right, flips_right), (addend, subtracts)] = uses
        .map(|reg| s.parts(reg, Opcode::Fneg).map_or((reg, false), |[positive]| (positive, true)));
    let negates = flips_left != flips_right;
    if ty.is_vector() {
        let (whole, partial) =
            if negates { (Packed::Fmls, ByLane::Fmls) } else { (Packed::Fmla, ByLane::Fmla) };
        return match by_lane(s, ty, [left, right]) {
            Some((lane, factors)) => s.update(partial.on(ty, lane), to, uses[2], factors),
            None => s.update(whole.on(ty), to, uses[2], (left, right)),
        };
    }
    let form = match (negates, subtracts) {
        (false, false) => Scalar::Fmadd,
        (true, false) => Scalar::Fmsub,
        (false, true) => Scalar::Fnmsub,
        (true, true) => Scalar::Fnmadd,
    };
    s.op(form.on(ty), to, (left, right, addend));
}

pub(super) fn reduce(s: &mut Selector, inst: Inst, to: Register) {
    let form = match s.func[inst].opcode {
        Opcode::ReduceFmin => Across::Fminnmv,
        Opcode::ReduceFmax => Across::Fmaxnmv,
        Opcode::ReduceFminimum => Across::Fminv,
        _ => Across::Fmaxv,
    };
    s.op(form.word(), to, s.func.uses(inst)[0]);
}

/// The signed and the unsigned conversion to an integer that do the rounding in `reg` as well.
fn rounding(s: &Selector, reg: Reg) -> Option<([Crossing; 2], Reg)> {
    let def = s.func.def(reg).filter(|_| !s.func.ty(reg).is_vector())?;
    let forms = match s.func[def].opcode {
        Opcode::Ffloor => [Crossing::Fcvtms, Crossing::Fcvtmu],
        Opcode::Fceil => [Crossing::Fcvtps, Crossing::Fcvtpu],
        Opcode::Fround => [Crossing::Fcvtas, Crossing::Fcvtau],
        Opcode::FroundEven => [Crossing::Fcvtns, Crossing::Fcvtnu],
        _ => return None,
    };
    Some((forms, s.func.uses(def)[0]))
}

/// Conversions to integers always saturate.
pub(super) fn convert(s: &mut Selector, inst: Inst, to: Register) {
    let ([ty, from], value) = (s.func.types(inst), s.func.uses(inst)[0]);
    let (integer, float) = if ty.is_float() { (from, ty) } else { (ty, from) };
    let crossing = |scalar: Crossing, packed: Packed| {
        if ty.is_vector() { packed.on(float) } else { scalar.between(integer, float) }
    };
    let ([signed, unsigned], unrounded) =
        rounding(s, value).unwrap_or(([Crossing::Fcvtzs, Crossing::Fcvtzu], value));
    let word = match s.func[inst].opcode {
        Opcode::Fptosi | Opcode::FptosiSat => {
            return s.op(crossing(signed, Packed::Fcvtzs), to, unrounded);
        }
        Opcode::Fptoui | Opcode::FptouiSat => {
            return s.op(crossing(unsigned, Packed::Fcvtzu), to, unrounded);
        }
        Opcode::Sitofp => crossing(Crossing::Scvtf, Packed::Scvtf),
        Opcode::Uitofp => crossing(Crossing::Ucvtf, Packed::Ucvtf),
        Opcode::Bitcast if ty.is_float() => Crossing::FmovToFloat.between(integer, float),
        Opcode::Bitcast => Crossing::FmovToInteger.between(integer, float),
        Opcode::Fpext
            if ty.is_vector()
                && let Some(whole) = shuffle::upper_half_of(s, value) =>
        {
            return s.op(Packed::Fcvtl.on(ty), to, whole);
        }
        Opcode::Fpext if ty.is_vector() => Packed::Fcvtl.on(ty.element()),
        Opcode::Fptrunc if ty.is_vector() => Packed::Fcvtn.on(from.element()),
        _ => convert_float(ty, from),
    };
    s.op(word, to, value);
}

pub(super) fn compare_lanes(s: &mut Selector, inst: Inst, to: Register) {
    let ([_, left, right], predicate) = (s.func.regs(inst), s.func[inst].imm.float_predicate());
    let ty = s.func.ty(left);
    if predicate.holds(None) {
        let opposite = s.temporary(Bank::Vector);
        compare_ordered(s, predicate.inverse(), opposite, ty, [left, right]);
        s.op(Bytes::Mvn.on(ty), to, opposite);
    } else {
        compare_ordered(s, predicate, to, ty, [left, right]);
    }
}

fn compare_ordered(
    s: &mut Selector,
    predicate: FloatPredicate,
    to: Register,
    ty: Type,
    uses: [Reg; 2],
) {
    use FloatPredicate::*;
    let [left, right] = uses;
    let form = match predicate {
        Oeq => Packed::Fcmeq,
        Ogt | Olt | One => Packed::Fcmgt,
        Oge | Ole | Ord => Packed::Fcmge,
        _ => return lanes::vector_constant(s, to, ty, 0),
    };
    match predicate {
        Olt | Ole => s.op(form.on(ty), to, (right, left)),
        One | Ord => {
            let sides =
                (s.vector(form.on(ty), (left, right)), s.vector(form.on(ty), (right, left)));
            s.op(Bytes::Orr.on(ty), to, sides);
        }
        _ => s.op(form.on(ty), to, (left, right)),
    }
}
