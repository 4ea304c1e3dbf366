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

pub(super) fn select(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let opcode = selector.func[inst].opcode;
    let word = || {
        let (scalar, packed) = forms(opcode);
        if ty.is_vector() { packed.on(ty) } else { scalar.on(ty) }
    };
    match (opcode, selector.func.uses(inst)) {
        (Opcode::Fma, &[left, right, addend]) => {
            multiply_add(selector, to, ty, [left, right, addend])
        }
        (Opcode::Fcopysign, &[magnitude, sign]) => {
            let half: u128 =
                if ty.element() == F32 { 0x7fff_ffff_7fff_ffff } else { 0x7fff_ffff_ffff_ffff };
            let kept = selector.temporary(Bank::Vector);
            lanes::vector_constant(selector, kept, V16I8, half << 64 | half);
            selector.update(Bytes::Bif.on(ty), to, magnitude, (sign, kept));
        }
        (Opcode::Fmul, &[left, right])
            if let Some((lane, sources)) = by_lane(selector, ty, [left, right]) =>
        {
            selector.op(ByLane::Fmul.on(ty, lane), to, sources);
        }
        (Opcode::Fmul, &[left, right])
            if !ty.is_vector()
                && let Some(factors) = either([left, right], |left, right| {
                    Some((left, selector.fold::<1>(right, Opcode::Fneg)?[0]))
                }) =>
        {
            selector.op(Scalar::Fnmul.on(ty), to, factors);
        }
        (Opcode::Fabs, &[value])
            if let Some([left, right]) = selector.fold(value, Opcode::Fsub) =>
        {
            let word = if ty.is_vector() { Packed::Fabd.on(ty) } else { Scalar::Fabd.on(ty) };
            selector.op(word, to, (left, right));
        }
        (_, &[left, right]) => selector.op(word(), to, (left, right)),
        (_, uses) => selector.op(word(), to, uses[0]),
    }
}

/// Two vectors as one of them, and a lane that the other repeats.
fn by_lane(selector: &Selector, ty: Type, factors: [Reg; 2]) -> Option<(u32, (Reg, Reg))> {
    if !ty.is_vector() {
        return None;
    }
    either(factors, |vector, other| {
        let (source, lane) = lanes::repeated_float(selector, other)?;
        Some((lane, (vector, source)))
    })
}

fn multiply_add(selector: &mut Selector, to: Register, ty: Type, uses: [Reg; 3]) {
    let [(left, flips_left), (right, flips_right), (addend, subtracts)] = uses.map(|reg| {
        selector.parts(reg, Opcode::Fneg).map_or((reg, false), |[positive]| (positive, true))
    });
    let negates = flips_left != flips_right;
    if ty.is_vector() {
        let (whole, partial) =
            if negates { (Packed::Fmls, ByLane::Fmls) } else { (Packed::Fmla, ByLane::Fmla) };
        return match by_lane(selector, ty, [left, right]) {
            Some((lane, factors)) => selector.update(partial.on(ty, lane), to, uses[2], factors),
            None => selector.update(whole.on(ty), to, uses[2], (left, right)),
        };
    }
    let form = match (negates, subtracts) {
        (false, false) => Scalar::Fmadd,
        (true, false) => Scalar::Fmsub,
        (false, true) => Scalar::Fnmsub,
        (true, true) => Scalar::Fnmadd,
    };
    selector.op(form.on(ty), to, (left, right, addend));
}

pub(super) fn reduce(selector: &mut Selector, inst: Inst, to: Register) {
    let form = match selector.func[inst].opcode {
        Opcode::ReduceFmin => Across::Fminnmv,
        Opcode::ReduceFmax => Across::Fmaxnmv,
        Opcode::ReduceFminimum => Across::Fminv,
        _ => Across::Fmaxv,
    };
    selector.op(form.word(), to, selector.func.uses(inst)[0]);
}

/// The signed and the unsigned conversion to an integer that do the rounding in `reg` as well.
fn rounding(selector: &Selector, reg: Reg) -> Option<([Crossing; 2], Reg)> {
    let def = selector.func.def(reg).filter(|_| !selector.func.ty(reg).is_vector())?;
    let forms = match selector.func[def].opcode {
        Opcode::Ffloor => [Crossing::Fcvtms, Crossing::Fcvtmu],
        Opcode::Fceil => [Crossing::Fcvtps, Crossing::Fcvtpu],
        Opcode::Fround => [Crossing::Fcvtas, Crossing::Fcvtau],
        Opcode::FroundEven => [Crossing::Fcvtns, Crossing::Fcvtnu],
        _ => return None,
    };
    Some((forms, selector.func.uses(def)[0]))
}

/// Conversions to integers always saturate.
pub(super) fn convert(selector: &mut Selector, inst: Inst, to: Register) {
    let [ty, from] = selector.func.types(inst);
    let value = selector.func.uses(inst)[0];
    let (integer, float) = if ty.is_float() { (from, ty) } else { (ty, from) };
    let crossing = |scalar: Crossing, packed: Packed| {
        if ty.is_vector() { packed.on(float) } else { scalar.between(integer, float) }
    };
    let ([signed, unsigned], unrounded) =
        rounding(selector, value).unwrap_or(([Crossing::Fcvtzs, Crossing::Fcvtzu], value));
    let word = match selector.func[inst].opcode {
        Opcode::Fptosi | Opcode::FptosiSat => {
            selector.op(crossing(signed, Packed::Fcvtzs), to, unrounded);
            return;
        }
        Opcode::Fptoui | Opcode::FptouiSat => {
            selector.op(crossing(unsigned, Packed::Fcvtzu), to, unrounded);
            return;
        }
        Opcode::Sitofp => crossing(Crossing::Scvtf, Packed::Scvtf),
        Opcode::Uitofp => crossing(Crossing::Ucvtf, Packed::Ucvtf),
        Opcode::Bitcast if ty.is_float() => Crossing::FmovToFloat.between(integer, float),
        Opcode::Bitcast => Crossing::FmovToInteger.between(integer, float),
        Opcode::Fpext
            if ty.is_vector()
                && let Some(whole) = shuffle::upper_half_of(selector, value) =>
        {
            selector.op(Packed::Fcvtl.on(ty), to, whole);
            return;
        }
        Opcode::Fpext if ty.is_vector() => Packed::Fcvtl.on(ty.element()),
        Opcode::Fptrunc if ty.is_vector() => Packed::Fcvtn.on(from.element()),
        _ => convert_float(ty, from),
    };
    selector.op(word, to, value);
}

pub(super) fn compare_lanes(selector: &mut Selector, inst: Inst, to: Register) {
    let [_, left, right] = selector.func.regs(inst);
    let predicate = selector.func[inst].imm.float_predicate();
    let ty = selector.func.ty(left);
    if predicate.holds(None) {
        let opposite = selector.temporary(Bank::Vector);
        compare_ordered(selector, predicate.inverse(), opposite, ty, [left, right]);
        selector.op(Bytes::Mvn.on(ty), to, opposite);
    } else {
        compare_ordered(selector, predicate, to, ty, [left, right]);
    }
}

fn compare_ordered(
    selector: &mut Selector,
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
        _ => {
            lanes::vector_constant(selector, to, ty, 0);
            return;
        }
    };
    match predicate {
        Olt | Ole => selector.op(form.on(ty), to, (right, left)),
        One | Ord => {
            let sides = (
                selector.vector(form.on(ty), (left, right)),
                selector.vector(form.on(ty), (right, left)),
            );
            selector.op(Bytes::Orr.on(ty), to, sides);
        }
        _ => selector.op(form.on(ty), to, (left, right)),
    }
}
