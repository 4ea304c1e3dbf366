//! Conversions to, from and between the floats of SSE.

use iced_x86::Code::*;
use legato_isel::{Bank, Register};
use legato_mir::Opcode::{self, *};
use legato_mir::{Reg, Type};

use super::build::*;
use super::{constant, float, lanes, shuffle, vector};
use crate::Selector;
use crate::op::{Alu, Op, Shift, Size};

pub fn select(selector: &mut Selector, opcode: Opcode, ty: Type, value: Reg) -> Register {
    let from = selector.func.ty(value);
    let is_double = ty.element() == Type::F64 || from.element() == Type::F64;
    let code = match (opcode, ty.is_vector(), is_double) {
        (Fptoui, ..) => return to_unsigned(selector, value),
        (Uitofp, ..) => return from_unsigned(selector, value),
        (Sitofp, false, _) => return from_integer(selector, ty, value),
        (Fptosi, false, _) => {
            let op = truncation(from, Size::of(ty));
            let value = operand(selector, value);
            return compute(selector, op, value);
        }
        (Sitofp, true, false) => Cvtdq2ps_xmm_xmmm128,
        (Sitofp, true, true) => Cvtdq2pd_xmm_xmmm64,
        (Fptosi, true, false) => Cvttps2dq_xmm_xmmm128,
        (Fptosi, true, true) => Cvttpd2dq_xmm_xmmm128,
        (Fpext, false, _) => Cvtss2sd_xmm_xmmm32,
        (Fpext, true, _) => Cvtps2pd_xmm_xmmm64,
        (_, false, _) => Cvtsd2ss_xmm_xmmm64,
        (_, true, _) => Cvtpd2ps_xmm_xmmm128,
    };
    float::unary(selector, code.into(), value)
}

/// The destination is cleared first, which avoids a false dependency on its old value.
fn from_integer(selector: &mut Selector, ty: Type, value: Reg) -> Register {
    let codes = match ty {
        Type::F32 => [Cvtsi2ss_xmm_rm32, Cvtsi2ss_xmm_rm64],
        _ => [Cvtsi2sd_xmm_rm32, Cvtsi2sd_xmm_rm64],
    };
    let op = Op::either(codes, Size::of(selector.func.ty(value)));
    let value = operand(selector, value);
    let empty = zero(selector, Bank::Vector);
    modify(selector, op, empty, value)
}

/// Each half of an `i64` becomes the fraction of an `f64` whose last digit has the right weight.
/// Taking off their leading ones is exact, so only the sum rounds.
fn from_unsigned(selector: &mut Selector, value: Reg) -> Register {
    let [low, high] = [52, 84].map(|exponent| (1023 + exponent) << 20);
    let value = lanes::in_first_lane(selector, value);
    let raised = modify_with_constant(selector, Punpckldq_xmm_xmmm128, value, high << 32 | low);
    let halves = modify_with_constant(selector, Subpd_xmm_xmmm128, raised, high << 96 | low << 32);
    let upper = shuffle::pick_dwords(selector, halves, [2, 3, 2, 3]);
    modify(selector, Addsd_xmm_xmmm64, halves, upper)
}

fn truncation(from: Type, size: Size) -> Op {
    match from {
        Type::F32 => Op::either([Cvttss2si_r32_xmmm32, Cvttss2si_r64_xmmm32], size),
        _ => Op::either([Cvttsd2si_r32_xmmm64, Cvttsd2si_r64_xmmm64], size),
    }
}

/// A value beyond the signed range converts to just the sign bit. That bit then lets in the others,
/// from the value moved down into the range.
fn to_unsigned(selector: &mut Selector, value: Reg) -> Register {
    let ty = selector.func.ty(value);
    let value = selector.input(value);
    let limit = match ty {
        Type::F32 => constant::repeated(Size::Dword, 2f32.powi(63).to_bits().into()),
        Type::F64 => constant::repeated(Size::Qword, 2f64.powi(63).to_bits()),
        _ => constant::repeated(Size::Dword, 2f32.powi(31).to_bits().into()),
    };
    if ty.is_vector() {
        let small = compute_vector(selector, Cvttps2dq_xmm_xmmm128, value);
        let moved = modify_with_constant(selector, Subps_xmm_xmmm128, value, limit);
        let large = compute_vector(selector, Cvttps2dq_xmm_xmmm128, moved);
        let is_large = vector::shift_by(selector, Ashr, Size::Dword, small, 31);
        let rest = modify(selector, Pand_xmm_xmmm128, large, is_large);
        return modify(selector, Por_xmm_xmmm128, rest, small);
    }
    let small = compute(selector, truncation(ty, Size::Qword), value);
    let moved = modify_with_constant(
        selector,
        if ty == Type::F32 { Subss_xmm_xmmm32 } else { Subsd_xmm_xmmm64 },
        value,
        limit,
    );
    let large = compute(selector, truncation(ty, Size::Qword), moved);
    let is_large = update(selector, Op::shift(Shift::Sar, Size::Qword, 63), small);
    let rest = modify(selector, Op::alu(Alu::And, Size::Qword), large, is_large);
    modify(selector, Op::alu(Alu::Or, Size::Qword), rest, small)
}
