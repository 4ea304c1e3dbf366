//! Conversions to, from and between the floats of SSE.

use iced_x86::Mnemonic::{self, *};
use legato_isel::Register;
use legato_mir::Opcode::{self, Ashr, Fpext, Fptosi, Fptoui, Fptrunc, Sitofp, Uitofp};
use legato_mir::{Reg, Type};

use super::build::*;
use super::constant::Bytes;
use super::simd::Simd;
use super::{float, lanes, shuffle, vector};
use crate::Feature;
use crate::op::{Alu, Op, Shift, Size};

/// The immediate of `vcvtps2ph` that asks for the current rounding mode.
const CURRENT_MODE: u8 = 4;

pub fn select(simd: &mut Simd, opcode: Opcode, ty: Type, value: Reg) -> Register {
    let from = simd.func.ty(value);
    match opcode {
        _ if ty.is_vector() => convert_lanes(simd, opcode, ty, value),
        Fpext if from == Type::F16 => {
            let half = simd.input(value);
            simd.unary(Vcvtph2ps, half)
        }
        Fptrunc if ty == Type::F16 => simd.unary((Vcvtps2ph, CURRENT_MODE), value),
        Fpext => float::unary(simd, Vcvtss2sd, value),
        Fptrunc => float::unary(simd, Vcvtsd2ss, value),
        Sitofp => from_integer(simd, by_precision(ty, [Vcvtsi2ss, Vcvtsi2sd]), value),
        Uitofp if simd.has(Feature::Avx512f) => {
            from_integer(simd, by_precision(ty, [Vcvtusi2ss, Vcvtusi2sd]), value)
        }
        Uitofp => from_unsigned(simd, value),
        Fptosi => simd.integer(truncation(from), Size::of(ty), value),
        _ if simd.has(Feature::Avx512f) => {
            simd.integer(by_precision(from, [Vcvttss2usi, Vcvttsd2usi]), Size::of(ty), value)
        }
        _ => to_unsigned(simd, value),
    }
}

/// The choice for lanes of 32 or of 64 bits.
fn by_precision<T: Copy>(ty: Type, [single, double]: [T; 2]) -> T {
    if Size::of(ty) == Size::Qword { double } else { single }
}

fn convert_lanes(simd: &mut Simd, opcode: Opcode, ty: Type, value: Reg) -> Register {
    let by_source = match opcode {
        Fpext => return simd.unary(Vcvtps2pd, value),
        Fptrunc => return simd.unary(Vcvtpd2ps, value),
        Sitofp => [[Vcvtdq2ps, Vcvtdq2pd], [Vcvtqq2ps, Vcvtqq2pd]],
        Uitofp => [[Vcvtudq2ps, Vcvtudq2pd], [Vcvtuqq2ps, Vcvtuqq2pd]],
        Fptosi => [[Vcvttps2dq, Vcvttps2qq], [Vcvttpd2dq, Vcvttpd2qq]],
        _ => [[Vcvttps2udq, Vcvttps2uqq], [Vcvttpd2udq, Vcvttpd2uqq]],
    };
    let mnemonic = by_precision(ty, by_precision(simd.func.ty(value), by_source));
    if opcode == Fptoui && !simd.offers(mnemonic, 2) {
        return lanes_to_unsigned(simd, value);
    }
    simd.unary(mnemonic, value)
}

/// The destination is cleared first, which avoids a false dependency on its old value.
fn from_integer(simd: &mut Simd, mnemonic: Mnemonic, value: Reg) -> Register {
    let empty = simd.zero();
    simd.binary(mnemonic, empty, value)
}

/// Each half of an `i64` becomes the fraction of an `f64` whose last digit has the right weight.
/// Taking off their leading ones is exact, so only the sum rounds.
fn from_unsigned(simd: &mut Simd, value: Reg) -> Register {
    let [low, high] = [52, 84].map(|exponent| (1023 + exponent) << 20);
    let value = lanes::in_first_lane(simd, value);
    let raised = simd.binary(Vpunpckldq, value, Bytes::from_bits(high << 32 | low));
    let halves = simd.binary(Vsubpd, raised, Bytes::from_bits(high << 96 | low << 32));
    let upper = shuffle::pick_dwords(simd, halves, [2, 3, 2, 3]);
    simd.binary(Vaddsd, halves, upper)
}

fn truncation(from: Type) -> Mnemonic {
    by_precision(from, [Vcvttss2si, Vcvttsd2si])
}

/// A value beyond the signed range converts to just the sign bit. That bit then lets in the others,
/// from the value moved down into the range.
fn to_unsigned(simd: &mut Simd, value: Reg) -> Register {
    let ty = simd.func.ty(value);
    let value = simd.input(value);
    let limit = by_precision(ty, [2f32.powi(63).to_bits().into(), 2f64.powi(63).to_bits()]);
    let small = simd.integer(truncation(ty), Size::Qword, value);
    let moved =
        simd.binary(by_precision(ty, [Vsubss, Vsubsd]), value, Bytes::from_bits(limit.into()));
    let large = simd.integer(truncation(ty), Size::Qword, moved);
    let is_large = update(simd, Op::shift(Shift::Sar, Size::Qword, 63), small);
    let rest = modify(simd, Op::alu(Alu::And, Size::Qword), large, is_large);
    modify(simd, Op::alu(Alu::Or, Size::Qword), rest, small)
}

/// The same from lanes of `f32` to those of `i32`.
fn lanes_to_unsigned(simd: &mut Simd, value: Reg) -> Register {
    let value = simd.input(value);
    let limit = Bytes::repeated(Size::Dword, 2f32.powi(31).to_bits().into());
    let small = simd.unary(Vcvttps2dq, value);
    let moved = simd.binary(Vsubps, value, limit);
    let large = simd.unary(Vcvttps2dq, moved);
    let is_large = vector::shift_by(simd, Ashr, Size::Dword, small, 31);
    let rest = simd.binary(Vpand, large, is_large);
    simd.binary(Vpor, rest, small)
}
