//! The intrinsics that only rearrange lanes. The verifier checks the masks that they become.

use legato_mir::{Reg, Regs, Type};
use smallvec::smallvec;

use super::Lowering;

#[derive(Clone, Copy)]
pub enum Shuffle {
    Reverse,
    Extract,
    Insert,
    Splice,
    Interleave,
    Deinterleave,
}

impl Shuffle {
    pub fn from_name(name: &str) -> Option<Shuffle> {
        Some(match name.strip_prefix("experimental.").unwrap_or(name).strip_prefix("vector.")? {
            "reverse" => Self::Reverse,
            "extract" => Self::Extract,
            "insert" => Self::Insert,
            "splice" => Self::Splice,
            "interleave2" => Self::Interleave,
            "deinterleave2" => Self::Deinterleave,
            _ => return None,
        })
    }
}

impl Lowering<'_> {
    /// The results; `None` if the intrinsic takes other arguments or gives other results.
    pub(super) fn rearrange(
        &mut self,
        shuffle: Shuffle,
        args: &[Reg],
        results: &[Type],
    ) -> Option<Regs> {
        let lanes = results.first().filter(|ty| ty.is_vector())?.lanes() as i32;
        let result = match (shuffle, args) {
            (Shuffle::Reverse, &[all]) => self.pick([all; 2], lanes, |lane| lanes - 1 - lane),
            (Shuffle::Extract, &[whole, start]) => {
                let start = self.lane_number(start)?;
                self.pick([whole; 2], lanes, |lane| start + lane)
            }
            (Shuffle::Insert, &[whole, part, start]) => {
                let start = self.lane_number(start)?;
                let replaced = start..start + self.mir.ty(part).lanes() as i32;
                let is_new = |lane| replaced.contains(&lane);
                let moved = self
                    .pick([part; 2], lanes, |lane| if is_new(lane) { lane - start } else { -1 });
                self.pick(
                    [whole, moved],
                    lanes,
                    |lane| if is_new(lane) { lanes + lane } else { lane },
                )
            }
            (Shuffle::Splice, &[first, second, start]) => {
                let start = self.lane_number(start)?;
                let start = if start < 0 { lanes + start } else { start };
                self.pick([first, second], lanes, |lane| start + lane)
            }
            (Shuffle::Interleave, &[even, odd]) => {
                self.pick([even, odd], lanes, |lane| lane / 2 + lane % 2 * (lanes / 2))
            }
            (Shuffle::Deinterleave, &[all]) => {
                let half = |first| self.pick([all; 2], lanes, |lane| first + 2 * lane);
                return Some((0..2).map(half).collect());
            }
            _ => return None,
        };
        Some(smallvec![result])
    }

    /// A vector of `lanes` lanes, each from the place in the two operands that `source` gives.
    fn pick(&mut self, [first, second]: [Reg; 2], lanes: i32, source: impl Fn(i32) -> i32) -> Reg {
        self.mir.shuffle(first, second, &Vec::from_iter((0..lanes).map(source)))
    }

    fn lane_number(&self, constant: Reg) -> Option<i32> {
        i16::try_from(self.mir.func.constant(constant)?).ok().map(i32::from)
    }
}
