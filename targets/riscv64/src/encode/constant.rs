//! The instructions that make a number.

use legato_isel::Register;
use smallvec::SmallVec;

use super::instruction::{Instruction, fits_signed};
use crate::op::Op;
use crate::registers::ZERO;

/// Each works on the result of the one before it.
pub(crate) type Steps = SmallVec<[(Op, i32); 8]>;

/// `value` as a multiple of 4,096 and a rest that has 12 bits with its sign. The first is in units of 4,096.
#[inline]
pub(crate) fn split(value: i64) -> (i64, i32) {
    let low = value << 52 >> 52;
    (value.wrapping_sub(low) >> 12, low as i32)
}

/// The shorter of two ways: from the top down, or shifted right into its place.
pub(crate) fn steps(value: i64) -> Steps {
    let mut best = from_the_top(value);
    if best.len() > 2 && value > 0 {
        let zeros = value.leading_zeros();
        for filling in [(1 << zeros) - 1, 0] {
            let mut other = from_the_top(value << zeros | filling);
            other.push((Op::Srli, zeros as i32));
            if other.len() < best.len() {
                best = other;
            }
        }
    }
    best
}

/// Makes the top 32 bits, and then shifts in 12 or more at a time.
fn from_the_top(mut value: i64) -> Steps {
    let mut steps = Steps::new();
    while !fits_signed(value, 32) {
        let (high, low) = split(value);
        if low != 0 {
            steps.push((Op::Addi, low));
        }
        let mut zeros = high.trailing_zeros();
        // `lui` brings 12 zeros for nothing.
        if !fits_signed(high >> zeros, 12) && fits_signed(high >> zeros, 20) {
            zeros = zeros.wrapping_sub(12);
        }
        let shift = zeros.wrapping_add(12);
        steps.push((Op::Slli, shift as i32));
        value = high << 12 >> shift;
    }
    match split(value) {
        (0, low) => steps.push((Op::Addi, low)),
        (high, low) => {
            if low != 0 {
                steps.push((Op::Addiw, low));
            }
            // Just below 2^31 this wraps, and the addition on 32 bits wraps back.
            steps.push((Op::Lui, (high as i32) << 12 >> 12));
        }
    }
    steps.reverse();
    steps
}

/// The instructions that put `value` in `to`.
pub(super) fn instructions(to: Register, value: i64) -> impl Iterator<Item = Instruction> {
    steps(value).into_iter().enumerate().map(move |(index, (op, number))| {
        op.immediate(to, if index == 0 { ZERO } else { to }, number)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(steps: &Steps) -> i64 {
        steps.iter().fold(0, |value, &(op, number)| match op {
            Op::Lui => i64::from(number << 12),
            Op::Addi => value.wrapping_add(number.into()),
            Op::Addiw => i64::from((value as i32).wrapping_add(number)),
            Op::Slli => value << number,
            Op::Srli => (value as u64 >> number) as i64,
            _ => unreachable!(),
        })
    }

    #[test]
    fn the_steps_make_the_number() {
        let mut random = fastrand::Rng::with_seed(1);
        let near_powers =
            (0..64).flat_map(|bit| (-2050..2050).map(move |it| (1i64 << bit).wrapping_add(it)));
        let runs = (0..100_000).map(|_| random.i64(..) >> random.u32(..64) << random.u32(..64));
        for value in near_powers.chain(runs).flat_map(|value| [value, !value]) {
            assert_eq!(run(&steps(value)), value, "{value:#x}");
        }
    }

    #[test]
    fn masks_take_two_steps() {
        assert_eq!(steps(0xffff_ffff)[..], [(Op::Addi, -1), (Op::Srli, 32)]);
        assert_eq!(steps(i64::MIN)[..], [(Op::Addi, -1), (Op::Slli, 63)]);
    }
}
