//! Floats and vectors of them, in SSE and AVX.

use std::convert::Into;

use iced_x86::Mnemonic::{self, *};
use legato_isel::Register;
use legato_mir::Opcode::{self, Fabs, Fadd, Fdiv, Fmul, Fsqrt, Fsub, *};
use legato_mir::{self as mir, FloatPredicate, Reg, Type};

use super::build::*;
use super::constant::Bytes;
use super::simd::{Destination, Simd, Source};
use super::{convert, masks, x87};
use crate::op::Size;
use crate::op::form::Width;
use crate::op::vector::{MaskRegister, VectorOp};
use crate::{Feature, Selector};

/// An operation on `f32`, on `f64`, and on vectors of each.
type Family = [Mnemonic; 4];

const ADD: Family = [Vaddss, Vaddsd, Vaddps, Vaddpd];
const SUB: Family = [Vsubss, Vsubsd, Vsubps, Vsubpd];
const MUL: Family = [Vmulss, Vmulsd, Vmulps, Vmulpd];
const DIV: Family = [Vdivss, Vdivsd, Vdivps, Vdivpd];
const MIN: Family = [Vminss, Vminsd, Vminps, Vminpd];
const MAX: Family = [Vmaxss, Vmaxsd, Vmaxps, Vmaxpd];
const SQRT: Family = [Vsqrtss, Vsqrtsd, Vsqrtps, Vsqrtpd];
const COMPARE: Family = [Vcmpss, Vcmpsd, Vcmpps, Vcmppd];
const ROUND: Family = [Vroundss, Vroundsd, Vroundps, Vroundpd];

/// The fused operations, by whether the product is negated and whether the addend is. Each is there
/// once to replace its addend, and once to replace a factor.
const FUSED: [[[Family; 2]; 2]; 2] = [
    [
        [
            [Vfmadd231ss, Vfmadd231sd, Vfmadd231ps, Vfmadd231pd],
            [Vfmadd213ss, Vfmadd213sd, Vfmadd213ps, Vfmadd213pd],
        ],
        [
            [Vfmsub231ss, Vfmsub231sd, Vfmsub231ps, Vfmsub231pd],
            [Vfmsub213ss, Vfmsub213sd, Vfmsub213ps, Vfmsub213pd],
        ],
    ],
    [
        [
            [Vfnmadd231ss, Vfnmadd231sd, Vfnmadd231ps, Vfnmadd231pd],
            [Vfnmadd213ss, Vfnmadd213sd, Vfnmadd213ps, Vfnmadd213pd],
        ],
        [
            [Vfnmsub231ss, Vfnmsub231sd, Vfnmsub231ps, Vfnmsub231pd],
            [Vfnmsub213ss, Vfnmsub213sd, Vfnmsub213ps, Vfnmsub213pd],
        ],
    ],
];

/// In the order of their numbers in `cmpps`. SSE has the first eight.
const PREDICATES: [FloatPredicate; 16] = {
    use FloatPredicate::*;
    [Oeq, Olt, Ole, Uno, Une, Uge, Ugt, Ord, Ueq, Ult, Ule, False, One, Oge, Ogt, True]
};
const SSE_PREDICATES: u8 = 8;

fn for_type([single, double, singles, doubles]: Family, ty: Type) -> Mnemonic {
    match (ty.is_vector(), ty.element()) {
        (false, Type::F64) => double,
        (false, _) => single,
        (true, Type::F64) => doubles,
        (true, _) => singles,
    }
}

pub fn select(selector: &mut Selector, inst: mir::Inst) -> Register {
    let func = selector.func;
    let opcode = func[inst].opcode;
    let [ty, from] = func.types(inst);
    let uses = func.uses(inst);
    let simd = &mut Simd::new(selector, Width::of(ty).max(Width::of(from)));
    match opcode {
        Fneg | Fabs | Fcopysign => change_sign(simd, inst),
        _ if ty == Type::F80 || from == Type::F80 => x87::select(simd, inst),
        Fadd => binary(simd, ADD, commute(simd, [uses[0], uses[1]])),
        Fmul => binary(simd, MUL, commute(simd, [uses[0], uses[1]])),
        Fsub => binary(simd, SUB, [uses[0], uses[1]]),
        Fdiv => binary(simd, DIV, [uses[0], uses[1]]),
        Fsqrt => unary(simd, for_type(SQRT, ty), uses[0]),
        Fma => multiply_add(simd, [uses[0], uses[1]], uses[2]),
        Fminnum => extreme_number(simd, MIN, [uses[0], uses[1]]),
        Fmaxnum => extreme_number(simd, MAX, [uses[0], uses[1]]),
        Fcmp if simd.width == Width::Zmm => {
            masks::compare(simd, MaskRegister::FIRST, inst);
            masks::to_lanes(simd, MaskRegister::FIRST, Size::of(ty))
        }
        Fcmp => {
            let predicate = func[inst].imm.float_predicate();
            compare(simd, predicate, from, [uses[0].into(), uses[1].into()])
        }
        Fpext | Fptrunc | Sitofp | Uitofp | Fptosi | Fptoui => {
            convert::select(simd, opcode, ty, uses[0])
        }
        _ => unary(simd, (for_type(ROUND, ty), rounding_mode(opcode)), uses[0]),
    }
}

/// Bit 2 asks for the current mode, and bit 3 keeps an inexact result quiet.
fn rounding_mode(opcode: Opcode) -> u8 {
    match opcode {
        FroundEven => 8,
        Ffloor => 9,
        Fceil => 10,
        Ftrunc => 11,
        Frint => 4,
        Fnearbyint => 12,
        _ => unreachable!("{} is not legal", opcode.name()),
    }
}

fn binary(simd: &mut Simd, family: Family, [left, right]: [Reg; 2]) -> Register {
    simd.binary(for_type(family, simd.func.ty(left)), left, right)
}

/// A scalar instruction takes the rest of its result from another operand. Making that the source
/// avoids a false dependency.
pub fn unary(simd: &mut Simd, op: impl Into<VectorOp>, value: Reg) -> Register {
    if simd.func.ty(value).is_vector() {
        return simd.unary(op, value);
    }
    let value = simd.input(value);
    simd.binary(op, value, value)
}

/// What `reg` is the negation of, or else itself; and whether it is one.
fn without_negation(simd: &Simd, reg: Reg) -> (Reg, bool) {
    match simd.func.def_if(reg, Fneg) {
        Some(negation) => (simd.func.uses(negation)[0], true),
        None => (reg, false),
    }
}

/// The result replaces an operand that is not needed afterwards, if there is one.
fn multiply_add(simd: &mut Simd, factors: [Reg; 2], addend: Reg) -> Register {
    let ty = simd.func.ty(addend);
    let is_direct =
        |simd: &Simd, reg| !without_negation(simd, reg).1 || simd.foldable(reg, Fneg).is_some();
    let may_fold = factors.into_iter().chain([addend]).all(|reg| is_direct(simd, reg));
    let [(left, negates_left), (right, negates_right)] =
        factors.map(|reg| without_negation(simd, reg));
    let (addend, subtracts) = without_negation(simd, addend);
    let [over_addend, over_factor] =
        FUSED[usize::from(negates_left != negates_right)][usize::from(subtracts)];
    let [left, right] = commute(simd, [left, right]);
    let is_spare = |reg| simd.dies_here(reg) && !simd.is_constant(reg);
    let is_load = |reg| simd.foldable_source(reg, ty.bytes() as usize).is_some();
    let replaces_factor =
        is_spare(left) && !is_load(right) && (!is_spare(addend) || is_load(addend));
    let (family, old, middle, last) = if replaces_factor {
        (over_factor, left, right, addend)
    } else {
        (over_addend, addend, left, right)
    };
    // A negation that stays for other users reads its operand from a register too.
    let last = if may_fold { Source::Value(last) } else { simd.input(last).into() };
    simd.accumulate(for_type(family, ty), old, middle, last)
}

fn change_sign(simd: &mut Simd, inst: mir::Inst) -> Register {
    let uses = simd.func.uses(inst);
    let [ty, _] = simd.func.types(inst);
    let lane_bytes = ty.element().bytes() as usize;
    let signs = Bytes::from_fn(|at| if at % lane_bytes == lane_bytes - 1 { 0x80 } else { 0 });
    if simd.func[inst].opcode == Fneg {
        return simd.binary(Vxorps, uses[0], signs);
    }
    let magnitude = simd.binary(Vandps, uses[0], Bytes(signs.0.map(|byte| !byte)));
    let Some(&signed) = uses.get(1) else { return magnitude };
    let sign = simd.binary(Vandps, signed, signs);
    simd.binary(Vorps, magnitude, sign)
}

/// The instruction gives its second operand if either is a NaN.
fn extreme_number(simd: &mut Simd, family: Family, operands: [Reg; 2]) -> Register {
    let ty = simd.func.ty(operands[0]);
    let [left, right] = operands.map(|reg| simd.input(reg));
    let extreme = simd.binary(for_type(family, ty), left, right);
    if simd.width == Width::Zmm {
        let is_nan = MaskRegister::FIRST;
        simd.set_mask(avx_comparison(FloatPredicate::Uno, ty), is_nan, &[right.into(); 2]);
        return super::vector::blend_by_mask(
            simd,
            is_nan,
            Size::of(ty),
            [left.into(), extreme.into()],
        );
    }
    let is_nan = compare(simd, FloatPredicate::Uno, ty, [right.into(); 2]);
    blend(simd, is_nan, ty, [left, extreme])
}

/// The lanes of `yes` where `mask` is all ones, and those of `no` where it is zero.
fn blend(simd: &mut Simd, mask: Register, ty: Type, [yes, no]: [Register; 2]) -> Register {
    if simd.has(Feature::Avx) {
        let mnemonic = if ty.element() == Type::F64 { Vblendvpd } else { Vblendvps };
        return simd.compute(mnemonic, Destination::Vector, &[no.into(), yes.into(), mask.into()]);
    }
    let kept = simd.binary(Vandps, yes, mask);
    let others = simd.binary(Vandnps, mask, no);
    simd.binary(Vorps, others, kept)
}

pub fn avx_comparison(predicate: FloatPredicate, ty: Type) -> (Mnemonic, u8) {
    let number = PREDICATES.iter().position(|&it| it == predicate).expect("AVX has them all");
    (for_type(COMPARE, ty), number as u8)
}

/// All ones in each lane for which `predicate` holds.
fn compare(
    simd: &mut Simd,
    predicate: FloatPredicate,
    ty: Type,
    [left, right]: [Source; 2],
) -> Register {
    use FloatPredicate::*;
    let op @ (_, number) = avx_comparison(predicate, ty);
    if number < SSE_PREDICATES || simd.has(Feature::Avx) {
        return simd.binary(op, left, right);
    }
    let (mnemonic, parts) = match predicate {
        False => return simd.zero(),
        True => return simd.ones(),
        One => (Vandps, [Ord, Une]),
        Ueq => (Vorps, [Uno, Oeq]),
        _ => return compare(simd, predicate.swapped(), ty, [right, left]),
    };
    let operands = [left, right].map(|source| simd.in_register(source).into());
    let [first, second] = parts.map(|part| compare(simd, part, ty, operands));
    simd.binary(mnemonic, first, second)
}

/// Chooses without a branch, if `flag` compares scalars of the type that is chosen.
pub fn choose(selector: &mut Selector, flag: Reg, [yes, no]: [Reg; 2]) -> Option<Register> {
    use FloatPredicate::*;
    let func = selector.func;
    let ty = func.ty(yes);
    let comparison = func.def_if(flag, Fcmp).filter(|_| matches!(ty, Type::F32 | Type::F64))?;
    let [_, left, right] = func.regs(comparison);
    if func.ty(left) != ty {
        return None;
    }
    let is_same = |first, second| {
        first == second
            || constant_bits(selector, first)
                .is_some_and(|bits| constant_bits(selector, second) == Some(bits))
    };
    let predicate = func[comparison].imm.float_predicate();
    let order = if is_same(left, yes) && is_same(right, no) {
        Some(predicate)
    } else if is_same(left, no) && is_same(right, yes) {
        Some(predicate.swapped())
    } else {
        None
    };
    let simd = &mut Simd::xmm(selector);
    let (family, operands) = match order {
        Some(Olt) => (MIN, [yes, no]),
        Some(Ogt) => (MAX, [yes, no]),
        Some(Ule) => (MIN, [no, yes]),
        Some(Uge) => (MAX, [no, yes]),
        _ => {
            let compared = [left, right].map(|reg| simd.input(reg).into());
            let mask = compare(simd, predicate, ty, compared);
            let values = [yes, no].map(|reg| simd.input(reg));
            return Some(blend(simd, mask, ty, values));
        }
    };
    Some(binary(simd, family, operands))
}
