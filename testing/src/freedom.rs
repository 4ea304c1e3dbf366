//! Which outputs are right for a kernel that has arbitrary bits.
//!
//! The interpreter chooses those bits from a seed, so runs under many seeds show what is allowed.

use std::collections::{HashMap, HashSet};

use legato_mir::interpret::Stop;

/// A bit that is the same under so many seeds is not arbitrary.
const SEEDS_FOR_A_BIT: u64 = 32;
/// So many seeds show each of [`FEW_OUTPUTS`] outputs, and tell unrelated bits apart.
const SEEDS_FOR_RELATIONS: u64 = 256;
const FEW_OUTPUTS: usize = 12;

/// How much of a kernel's output is left open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Freedom {
    /// Each input has one output.
    None,
    /// Some bits are arbitrary, each by itself, as in the result of one instruction.
    IndependentBits,
    /// Outputs are computed from arbitrary bits. A register has one value, so an output that is
    /// written twice is the same twice, and a remainder by ten is below ten.
    RelatedBits,
}

impl Freedom {
    /// Whether `found` is as right as `expected`. `under_seed` gives further right outputs.
    pub fn allows(
        self,
        expected: &[u8],
        found: &[u8],
        under_seed: impl Fn(u64) -> Result<Vec<u8>, Stop>,
    ) -> Result<bool, Stop> {
        if expected == found {
            return Ok(true);
        }
        let mut unexplained = difference(expected, found);
        match self {
            Freedom::None => Ok(false),
            Freedom::IndependentBits => {
                for seed in 1..=SEEDS_FOR_A_BIT {
                    let arbitrary = difference(expected, &under_seed(seed)?);
                    for (unexplained, arbitrary) in unexplained.iter_mut().zip(arbitrary) {
                        *unexplained &= !arbitrary;
                    }
                    if unexplained.iter().all(|&bits| bits == 0) {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            Freedom::RelatedBits => {
                let mut others = Vec::new();
                for seed in 1..=SEEDS_FOR_RELATIONS {
                    others.push(difference(expected, &under_seed(seed)?));
                }
                Ok(is_like(&unexplained, &others))
            }
        }
    }
}

/// The bits in which two outputs differ.
fn difference(first: &[u8], second: &[u8]) -> Vec<u8> {
    first.iter().zip(second).map(|(first, second)| first ^ second).collect()
}

/// Whether `found` keeps what all `others` have in common. Each is a difference from one output.
fn is_like(found: &[u8], others: &[Vec<u8>]) -> bool {
    let distinct: HashSet<&[u8]> = others.iter().map(Vec::as_slice).collect();
    if distinct.len() <= FEW_OUTPUTS {
        return distinct.contains(found);
    }
    // Bits that always flip together must do so here, and those that never flip must not.
    let bit = |bytes: &[u8], index: usize| bytes[index / 8] >> (index % 8) & 1 == 1;
    let mut flips = HashMap::from([(vec![false; others.len()], false)]);
    (0..8 * found.len()).all(|index| {
        let history = others.iter().map(|other| bit(other, index)).collect();
        *flips.entry(history).or_insert(bit(found, index)) == bit(found, index)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Judges `found` against a kernel that makes its output of one arbitrary byte.
    fn allows(freedom: Freedom, kernel: fn(u8) -> [u8; 2], found: [u8; 2]) -> bool {
        let run = |seed| kernel(fastrand::Rng::with_seed(seed).u8(..)).to_vec();
        freedom.allows(&run(0), &found, |seed| Ok(run(seed))).unwrap()
    }

    #[test]
    fn only_arbitrary_bits_may_differ() {
        for freedom in [Freedom::IndependentBits, Freedom::RelatedBits] {
            assert!(allows(freedom, |noise| [noise, 7], [0xab, 7]));
            assert!(!allows(freedom, |noise| [noise, 7], [0xab, 6]));
        }
    }

    #[test]
    fn a_value_is_the_same_at_each_use() {
        assert!(allows(Freedom::RelatedBits, |noise| [noise, !noise], [0x0f, 0xf0]));
        assert!(!allows(Freedom::RelatedBits, |noise| [noise, !noise], [0x0f, 0xf1]));
    }

    #[test]
    fn a_remainder_is_below_its_divisor() {
        assert!(allows(Freedom::RelatedBits, |noise| [noise % 10, 0], [9, 0]));
        assert!(!allows(Freedom::RelatedBits, |noise| [noise % 10, 0], [10, 0]));
    }
}
