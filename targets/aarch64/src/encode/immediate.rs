//! Which constants instructions can hold, and the shortest way to make any other.

use legato_mir::{Float, Type};
use smallvec::{SmallVec, smallvec};

use super::integer::{Logical, Move};
use super::word::{Word, register_bits};
use crate::inst::{ABSENT, ZR};

/// The fields N, immr and imms for a value that repeats a rotated run of ones.
#[inline]
pub(super) fn bit_mask(value: u64) -> Option<u32> {
    if value == 0 || value == u64::MAX {
        return None;
    }
    // The rotation that puts the start of a run at bit 0.
    let rotation = (value & (value + 1)).trailing_zeros() % 64;
    let upright = value.rotate_right(rotation);
    let ones = upright.trailing_ones();
    let period = ones + upright.leading_zeros();
    if value.rotate_right(period) != value {
        return None;
    }
    let n = period / 64;
    let immr = rotation.wrapping_neg() % period;
    // The high bits of imms give the period, and the low ones the length of the run.
    let imms = ((2 * period).wrapping_neg() | (ones - 1)) % 64;
    Some(n << 12 | immr << 6 | imms)
}

/// The instructions that put `value` in a register, which is the only one that they name.
///
/// The first gets as many 16-bit quarters right as it can, and a `movk` corrects each of the others.
pub(crate) fn moves(value: u64) -> SmallVec<[Word; 4]> {
    let ty = if value >> 32 == 0 { Type::I32 } else { Type::I64 };
    let quarters = 0..register_bits(ty) / 16;
    let differing = |from: u64| {
        quarters.clone().filter(move |index| ((value ^ from) >> (16 * index)) as u16 != 0)
    };
    let finish = |first: Word, rest: &mut dyn Iterator<Item = u32>| {
        let mut words: SmallVec<_> = smallvec![first];
        words.extend(rest.map(|index| Move::Movk.quarter(ty, value, index)));
        words
    };
    let from_zeros = differing(0).count();
    let from_ones = differing(!0).count();
    let needed = from_zeros.min(from_ones);
    if needed > 1 {
        let repeat = |half: u64| u64::from(half as u32) * 0x1_0000_0001;
        for pattern in [value, repeat(value), repeat(value >> 32)] {
            if let Some(mask) = Logical::Orr.immediate(ty, pattern)
                && differing(pattern).count() + 1 < needed
            {
                return finish(mask.registers(ABSENT, [ZR]), &mut differing(pattern));
            }
        }
    }
    let (start, background) =
        if from_ones < from_zeros { (Move::Movn, !0) } else { (Move::Movz, 0) };
    let mut rest = differing(background);
    finish(start.quarter(ty, value, rest.next().unwrap_or(0)), &mut rest)
}

/// The eight bits of a float that has a small exponent and four bits of fraction.
fn small_float(format: Float, bits: u64) -> Option<u32> {
    let dropped = format.stored_bits() - 4;
    let exponent = (bits >> format.stored_bits()) as u32 & ((1 << format.exponent_bits()) - 1);
    let is_small = (format.bias() - 3..=format.bias() + 4).contains(&exponent);
    let sign = (bits >> (format.bits() - 1)) as u32 & 1;
    (is_small && bits.trailing_zeros() >= dropped)
        .then_some(sign << 7 | (bits >> dropped) as u32 & 0x7F)
}

/// `fmov` of an `f32` or an `f64`.
pub(crate) fn float_immediate(ty: Type, bits: u64) -> Option<Word> {
    let format = ty.float_format().filter(|_| ty == Type::F32 || ty == Type::F64)?;
    Some(Word(0x1E20_1000).precision(ty).with(small_float(format, bits)?, 13))
}

/// The `movi`, `mvni` or `fmov` that fills both halves of a vector register with `half`.
pub(crate) fn vector_immediate(half: u64) -> Option<Word> {
    let word = |op: bool, mode: u32, byte: u32| {
        Word(0x4F00_0400).with(op.into(), 29).with(mode, 12).with(byte >> 5, 16).with(byte % 32, 5)
    };
    let bytes = half.to_le_bytes();
    if bytes.iter().all(|&byte| byte == 0 || byte == 0xFF) {
        let mask = bytes.iter().rev().fold(0, |mask, &byte| mask << 1 | u32::from(byte & 1));
        return Some(word(true, 0b1110, mask));
    }
    if half.rotate_left(32) != half {
        return Some(word(true, 0b1111, small_float(Float::F64, half)?));
    }
    if half.rotate_left(8) == half {
        return Some(word(false, 0b1110, bytes[0].into()));
    }
    // For each mode: where its byte goes, what it is multiplied by, and the ones below it.
    const MODES: [(u32, u32, u32, u32); 8] = [
        (0b0000, 0, 1, 0),
        (0b0010, 8, 1, 0),
        (0b0100, 16, 1, 0),
        (0b0110, 24, 1, 0),
        (0b1000, 0, 0x1_0001, 0),
        (0b1010, 8, 0x1_0001, 0),
        (0b1100, 8, 1, 0xFF),
        (0b1101, 16, 1, 0xFFFF),
    ];
    for (inverts, lane) in [(false, half as u32), (true, !half as u32)] {
        for (mode, shift, repeat, ones) in MODES {
            let byte = lane >> shift & 0xFF;
            if ((byte << shift) * repeat) | ones == lane {
                return Some(word(inverts, mode, byte));
            }
        }
    }
    Some(word(false, 0b1111, small_float(Float::F32, half)?))
}
