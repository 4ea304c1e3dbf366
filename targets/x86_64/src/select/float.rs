//! Floats and vectors of them, in SSE.

use iced_x86::Code::{self, *};
use legato_isel::{Bank, Register};
use legato_mir::Opcode::{self, Fabs, Fsqrt, *};
use legato_mir::{self as mir, FloatPredicate, Reg, Type};

use super::build::*;
use super::{constant, convert, vector, x87};
use crate::Selector;
use crate::inst::{Inst, Operand};
use crate::op::Op;

/// An operation on `f32`, on `f64`, and on vectors of each.
type Codes = [Code; 4];

const ADD: Codes = [Addss_xmm_xmmm32, Addsd_xmm_xmmm64, Addps_xmm_xmmm128, Addpd_xmm_xmmm128];
const SUB: Codes = [Subss_xmm_xmmm32, Subsd_xmm_xmmm64, Subps_xmm_xmmm128, Subpd_xmm_xmmm128];
const MUL: Codes = [Mulss_xmm_xmmm32, Mulsd_xmm_xmmm64, Mulps_xmm_xmmm128, Mulpd_xmm_xmmm128];
const DIV: Codes = [Divss_xmm_xmmm32, Divsd_xmm_xmmm64, Divps_xmm_xmmm128, Divpd_xmm_xmmm128];
const MIN: Codes = [Minss_xmm_xmmm32, Minsd_xmm_xmmm64, Minps_xmm_xmmm128, Minpd_xmm_xmmm128];
const MAX: Codes = [Maxss_xmm_xmmm32, Maxsd_xmm_xmmm64, Maxps_xmm_xmmm128, Maxpd_xmm_xmmm128];
const SQRT: Codes = [Sqrtss_xmm_xmmm32, Sqrtsd_xmm_xmmm64, Sqrtps_xmm_xmmm128, Sqrtpd_xmm_xmmm128];
const COMPARE: Codes =
    [Cmpss_xmm_xmmm32_imm8, Cmpsd_xmm_xmmm64_imm8, Cmpps_xmm_xmmm128_imm8, Cmppd_xmm_xmmm128_imm8];
const ROUND: Codes = [
    Roundss_xmm_xmmm32_imm8,
    Roundsd_xmm_xmmm64_imm8,
    Roundps_xmm_xmmm128_imm8,
    Roundpd_xmm_xmmm128_imm8,
];
const MULTIPLY_ADD: Codes = [
    VEX_Vfmadd231ss_xmm_xmm_xmmm32,
    VEX_Vfmadd231sd_xmm_xmm_xmmm64,
    VEX_Vfmadd231ps_xmm_xmm_xmmm128,
    VEX_Vfmadd231pd_xmm_xmm_xmmm128,
];

fn for_type([single, double, singles, doubles]: Codes, ty: Type) -> Op {
    Op::from(match (ty.is_vector(), ty.element()) {
        (false, Type::F64) => double,
        (false, _) => single,
        (true, Type::F64) => doubles,
        (true, _) => singles,
    })
}

/// `reg` as the operand of an arithmetic instruction for its type.
pub fn float_operand(selector: &mut Selector, reg: Reg) -> Operand {
    let ty = selector.func.ty(reg);
    match constant_bits(selector, reg) {
        _ if ty.is_vector() => packed_operand(selector, reg),
        Some(bits @ 1..) => constant::pooled(selector, bits, ty.bytes() as usize).into(),
        _ => operand(selector, reg),
    }
}

pub fn select(selector: &mut Selector, inst: mir::Inst) -> Register {
    let func = selector.func;
    let opcode = func[inst].opcode;
    let [ty, from] = func.types(inst);
    let uses = func.uses(inst);
    match opcode {
        Fneg | Fabs | Fcopysign => change_sign(selector, inst),
        _ if ty == Type::F80 || from == Type::F80 => x87::select(selector, inst),
        Fadd => binary(selector, ADD, commute(selector, [uses[0], uses[1]])),
        Fmul => binary(selector, MUL, commute(selector, [uses[0], uses[1]])),
        Fsub => binary(selector, SUB, [uses[0], uses[1]]),
        Fdiv => binary(selector, DIV, [uses[0], uses[1]]),
        Fsqrt => unary(selector, for_type(SQRT, ty), uses[0]),
        Fma => {
            let left = selector.input(uses[0]);
            let right = selector.input(uses[1]);
            let addend = selector.input(uses[2]);
            let op = for_type(MULTIPLY_ADD, ty);
            selector.compute(Bank::Vector, |to| Inst::Accumulate { op, to, addend, left, right })
        }
        Fminnum => extreme_number(selector, MIN, [uses[0], uses[1]]),
        Fmaxnum => extreme_number(selector, MAX, [uses[0], uses[1]]),
        Fcmp => mask(selector, inst),
        Fpext | Fptrunc | Sitofp | Uitofp | Fptosi | Fptoui => {
            convert::select(selector, opcode, ty, uses[0])
        }
        _ => unary(selector, for_type(ROUND, ty).with_byte(rounding_mode(opcode)), uses[0]),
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

fn binary(selector: &mut Selector, codes: Codes, [left, right]: [Reg; 2]) -> Register {
    let op = for_type(codes, selector.func.ty(left));
    let left = selector.input(left);
    let right = float_operand(selector, right);
    modify(selector, op, left, right)
}

/// A scalar instruction keeps the rest of its destination. Making that the source avoids a false
/// dependency.
pub fn unary(selector: &mut Selector, op: Op, value: Reg) -> Register {
    let is_vector = selector.func.ty(value).is_vector();
    let value = selector.input(value);
    if is_vector { compute_vector(selector, op, value) } else { modify(selector, op, value, value) }
}

fn change_sign(selector: &mut Selector, inst: mir::Inst) -> Register {
    let uses = selector.func.uses(inst);
    let [ty, _] = selector.func.types(inst);
    let signs = (1..=ty.lanes()).fold(0, |signs, end| signs | 1 << (end * ty.element_bits() - 1));
    let value = selector.input(uses[0]);
    if selector.func[inst].opcode == Fneg {
        return modify_with_constant(selector, Xorps_xmm_xmmm128, value, signs);
    }
    let magnitude = modify_with_constant(selector, Andps_xmm_xmmm128, value, !signs);
    let Some(&signed) = uses.get(1) else { return magnitude };
    let signed = selector.input(signed);
    let sign = modify_with_constant(selector, Andps_xmm_xmmm128, signed, signs);
    modify(selector, Orps_xmm_xmmm128, magnitude, sign)
}

/// The instruction gives its second operand if either is a NaN.
fn extreme_number(selector: &mut Selector, codes: Codes, operands: [Reg; 2]) -> Register {
    let ty = selector.func.ty(operands[0]);
    let [left, right] = operands.map(|reg| selector.input(reg));
    let extreme = modify(selector, for_type(codes, ty), left, right);
    let is_nan = compare(selector, FloatPredicate::Uno, ty, [right, right]);
    vector::blend(selector, is_nan, [left, extreme])
}

/// All ones in each lane for which a `G_FCMP` holds.
fn mask(selector: &mut Selector, inst: mir::Inst) -> Register {
    let [_, left, right] = selector.func.regs(inst);
    let operands = [left, right].map(|reg| selector.input(reg));
    compare(selector, selector.func[inst].imm.float_predicate(), selector.func.ty(left), operands)
}

fn compare(
    selector: &mut Selector,
    predicate: FloatPredicate,
    ty: Type,
    [left, right]: [Register; 2],
) -> Register {
    use FloatPredicate::*;
    const NATIVE: [FloatPredicate; 8] = [Oeq, Olt, Ole, Uno, Une, Uge, Ugt, Ord];
    if let Some(number) = NATIVE.iter().position(|&native| native == predicate) {
        return modify(selector, for_type(COMPARE, ty).with_byte(number as u8), left, right);
    }
    let (code, parts) = match predicate {
        False => return zero(selector, Bank::Vector),
        True => return vector::ones(selector),
        One => (Andps_xmm_xmmm128, [Ord, Une]),
        Ueq => (Orps_xmm_xmmm128, [Uno, Oeq]),
        _ => return compare(selector, predicate.swapped(), ty, [right, left]),
    };
    let [first, second] = parts.map(|part| compare(selector, part, ty, [left, right]));
    modify(selector, code, first, second)
}

/// Chooses without a branch, if `flag` compares scalars of the type that is chosen.
pub fn choose(selector: &mut Selector, flag: Reg, [yes, no]: [Reg; 2]) -> Option<Register> {
    use FloatPredicate::*;
    let func = selector.func;
    let ty = selector.func.ty(yes);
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
    let predicate = match func[comparison].imm.float_predicate() {
        predicate if is_same(left, yes) && is_same(right, no) => Some(predicate),
        predicate if is_same(left, no) && is_same(right, yes) => Some(predicate.swapped()),
        _ => None,
    };
    let (codes, operands) = match predicate {
        Some(Olt) => (MIN, [yes, no]),
        Some(Ogt) => (MAX, [yes, no]),
        Some(Ule) => (MIN, [no, yes]),
        Some(Uge) => (MAX, [no, yes]),
        _ => {
            let mask = mask(selector, comparison);
            let values = [yes, no].map(|reg| selector.input(reg));
            return Some(vector::blend(selector, mask, values));
        }
    };
    Some(binary(selector, codes, operands))
}
