//! Shifts and rotations of lanes.

use std::convert::Into;

use iced_x86::Mnemonic::{self, *};
use legato_isel::Register;
use legato_mir::Opcode::{self, Ashr, Fshl, Lshr, Rotl, Shl};
use legato_mir::{self as mir, Reg, Type};

use super::splat_constant;
use crate::Feature;
use crate::op::Size::{self, Byte, Dword, Qword};
use crate::select::constant::Bytes;
use crate::select::shuffle::{self, Mask, UNPACK_HIGH, UNPACK_LOW, pick_dwords, pick_pairs};
use crate::select::simd::{Simd, Source};
use crate::select::{extend, lanes};

/// The instruction that shifts all lanes by an immediate, or by the low 64 bits of a register.
fn uniform(opcode: Opcode, size: Size) -> Mnemonic {
    size.pick(match opcode {
        Shl => [Vpsllw, Vpsllw, Vpslld, Vpsllq],
        Lshr => [Vpsrlw, Vpsrlw, Vpsrld, Vpsrlq],
        _ => [Vpsraw, Vpsraw, Vpsrad, Vpsraq],
    })
}

/// The one that shifts each lane by its own amount.
fn by_lane(opcode: Opcode, size: Size) -> Mnemonic {
    size.pick(match opcode {
        Shl => [INVALID, Vpsllvw, Vpsllvd, Vpsllvq],
        Lshr => [INVALID, Vpsrlvw, Vpsrlvd, Vpsrlvq],
        _ => [INVALID, Vpsravw, Vpsravd, Vpsravq],
    })
}

/// Bytes are shifted as words, and the bits that cross between them are cleared.
pub fn shift_by(
    simd: &mut Simd,
    opcode: Opcode,
    size: Size,
    value: impl Into<Source>,
    by: u8,
) -> Register {
    let op = (uniform(opcode, size), by);
    if opcode == Ashr && size == Qword && !simd.offers(op, 2) {
        let value = simd.in_register(value.into());
        return shift_qwords_in_sign(simd, value, by);
    }
    let shifted = simd.unary(op, value);
    if size != Byte {
        return shifted;
    }
    let kept = if opcode == Shl { u8::MAX << by } else { u8::MAX >> by };
    simd.binary(Vpand, shifted, Bytes::repeated(Byte, kept.into()))
}

/// Each half of a lane comes from a shift that the processor has.
fn shift_qwords_in_sign(simd: &mut Simd, value: Register, by: u8) -> Register {
    let high = simd.unary((Vpsrad, by.min(31)), value);
    let (low, low_half) = match by {
        ..32 => (simd.unary((Vpsrlq, by), value), 0),
        32 => (value, 1),
        63 => (high, 1),
        _ => (simd.unary((Vpsrad, by - 32), value), 1),
    };
    let count = simd.width.bytes() / Dword.bytes();
    let source =
        |lane: usize| Some(if lane.is_multiple_of(2) { lane + low_half } else { count + lane });
    let mask = Mask::of(simd.width, Dword, source);
    shuffle::of_registers(simd, [low, high], mask, Type::I32)
}

pub fn select(simd: &mut Simd, opcode: Opcode, size: Size, [value, amount]: [Reg; 2]) -> Register {
    if let Some(amount) = splat_constant(simd, amount) {
        let by = amount as u8 % size.bits() as u8;
        if opcode == Shl && by == 1 {
            let value = simd.input(value);
            return simd.binary(super::mnemonic_for(Opcode::Add, size), value, value);
        }
        return shift_by(simd, opcode, size, value, by);
    }
    let mnemonic = uniform(opcode, size);
    if let Some(scalar) = simd.func.splat(amount) {
        let count =
            if size >= Dword { simd.input(scalar) } else { extend::zero_extend(simd, scalar) };
        let count = lanes::to_vector(simd, count, Dword);
        return simd.binary(mnemonic, value, count);
    }
    if simd.has(Feature::Avx2) {
        return simd.binary(by_lane(opcode, size), value, amount);
    }

    // The whole vector is shifted by the amount of each lane, and that lane is kept.
    let value = simd.input(value);
    let by_each_half = |simd: &mut Simd, counts: Register| {
        let upper = pick_dwords(simd, counts, [2, 3, 2, 3]);
        [counts, upper].map(|count| simd.binary(mnemonic, value, count))
    };
    let amount = simd.input(amount);
    if size == Qword {
        let shifted = by_each_half(simd, amount);
        return pick_pairs(simd, shifted, [0, 1, 2, 3]);
    }
    let empty = simd.zero();
    let halves = [(UNPACK_LOW, 0), (UNPACK_HIGH, 2)].map(|(unpack, lane)| {
        let counts = simd.binary(Dword.pick(unpack), amount, empty);
        let shifted = by_each_half(simd, counts);
        pick_pairs(simd, shifted, [lane, lane, lane + 1, lane + 1])
    });
    pick_pairs(simd, halves, [0, 2, 0, 2])
}

/// Before AVX-512, the amount is a constant number of whole bytes.
pub fn rotate(simd: &mut Simd, opcode: Opcode, size: Size, [value, amount]: [Reg; 2]) -> Register {
    let Some(amount) = splat_constant(simd, amount) else {
        let mnemonics = if opcode == Rotl { [Vprolvd, Vprolvq] } else { [Vprorvd, Vprorvq] };
        return simd.binary(mnemonics[usize::from(size == Qword)], value, amount);
    };
    let leftward = if opcode == Rotl { amount } else { amount.wrapping_neg() };
    let leftward = leftward.rem_euclid(size.bits().into()) as u8;
    let native = (size.pick([INVALID, INVALID, Vprold, Vprolq]), leftward);
    if simd.offers(native, 2) {
        return simd.unary(native, value);
    }
    let bytes = size.bytes();
    let step = usize::from(leftward / 8);
    let source = |at: usize| Some(at - at % bytes + (at + bytes - step) % bytes);
    let mask = Mask::of(simd.width, Byte, source);
    let value = simd.input(value);
    shuffle::of_registers(simd, [value; 2], mask, Type::I8)
}

/// AVX-512's VBMI2 has these.
pub fn funnel(simd: &mut Simd, inst: mir::Inst) -> Register {
    let [_, high, low, amount] = simd.func.regs(inst);
    let size = Size::of(simd.func.ty(high));
    let (by_constant, by_lane, kept, entering) = if simd.func[inst].opcode == Fshl {
        ([INVALID, Vpshldw, Vpshldd, Vpshldq], [INVALID, Vpshldvw, Vpshldvd, Vpshldvq], high, low)
    } else {
        ([INVALID, Vpshrdw, Vpshrdd, Vpshrdq], [INVALID, Vpshrdvw, Vpshrdvd, Vpshrdvq], low, high)
    };
    match splat_constant(simd, amount) {
        Some(amount) => simd.binary((size.pick(by_constant), amount as u8), kept, entering),
        None => simd.accumulate(size.pick(by_lane), kept, entering, amount),
    }
}
