//! Floating-point arithmetic and conversions, on scalars and on vectors.

use legato_isel::{Bank, Register};
use legato_legalizer::types::F16;
use legato_mir::{FloatPredicate, Inst, Opcode, Reg, Type};

use super::build::{Build, constant_bits, either};
use super::{Selector, lanes, shuffle, target_op};
use crate::encode::{Across, ByLane, Bytes, Crossing, Packed, Scalar, convert_float};

pub(super) fn select(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let opcode = selector.func[inst].opcode;
    let word = || {
        let word = if ty.is_vector() {
            Packed::of(opcode).map(|form| form.on(ty))
        } else {
            Scalar::of(opcode).map(|form| form.on(ty))
        };
        word.expect("the opcode is legal for floats")
    };
    match (opcode, selector.func.uses(inst)) {
        (Opcode::Fma, &[left, right, addend]) => {
            multiply_add(selector, to, ty, [left, right, addend])
        }
        (Opcode::Fcopysign, &[magnitude, sign]) => {
            let half: u128 = match ty.element_bits() {
                16 => 0x7fff_7fff_7fff_7fff,
                32 => 0x7fff_ffff_7fff_ffff,
                _ => 0x7fff_ffff_ffff_ffff,
            };
            let kept = selector.input_bytes(&(half << 64 | half).to_le_bytes());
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
            selector.op(Packed::Fabd.on(ty), to, (left, right));
        }
        (_, &[left, right]) => selector.op(word(), to, (left, right)),
        (_, uses) => selector.op(word(), to, uses[0]),
    }
}

/// The instruction of an intrinsic. If it reads its destination, that is the first of `uses`.
pub(super) fn packed(selector: &mut Selector, to: Register, form: Packed, ty: Type, uses: &[Reg]) {
    // Which NaN comes out depends on the order of the factors.
    if let (Packed::Fmulx, &[left, right]) = (form, uses)
        && ty.lanes() > 1
        && ty.element_bits() > 16
        && let Some((source, lane)) = lanes::repeated_lane(selector, right, ty.element())
    {
        selector.op(ByLane::Fmulx.on(ty, lane), to, (left, source));
        return;
    }
    if form == Packed::Fcvtl
        && let Some(whole) = shuffle::upper_half_of(selector, uses[0])
    {
        selector.op(form.on(ty.vector(4)), to, whole);
        return;
    }
    let updates = matches!(form, Packed::Fmla | Packed::Fmls);
    target_op::compute(selector, form.on(ty), to, updates, uses);
}

/// Two factors as one of them, and the lane that the other is or repeats.
fn by_lane(selector: &Selector, ty: Type, factors: [Reg; 2]) -> Option<(u32, (Reg, Reg))> {
    if ty == F16 {
        return None;
    }
    either(factors, |vector, other| {
        let (source, lane) = if ty.is_vector() {
            lanes::repeated_lane(selector, other, ty.element())?
        } else {
            lanes::lane_of(selector, other).filter(|&(_, lane)| lane != 0)?
        };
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
    let vector = selector.func.uses(inst)[0];
    selector.op(form.on(selector.func.ty(vector)), to, vector);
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
        Opcode::Bitcast if ty.is_float() => {
            let moved = lanes::in_vector(selector, value);
            selector.alias(to, moved);
            return;
        }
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
    let with_zero = match predicate {
        Oeq => Some(Packed::FcmeqZero),
        Ogt => Some(Packed::FcmgtZero),
        Oge => Some(Packed::FcmgeZero),
        Olt => Some(Packed::FcmltZero),
        Ole => Some(Packed::FcmleZero),
        _ => None,
    };
    if let Some(form) = with_zero.filter(|_| constant_bits(selector, right) == Some(0)) {
        selector.op(form.on(ty), to, left);
        return;
    }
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
