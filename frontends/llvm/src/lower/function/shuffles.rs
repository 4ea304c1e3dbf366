//! The intrinsics that rearrange lanes. The verifier checks the masks that they become.

use legato_mir::{Reg, Regs, Type};
use smallvec::smallvec;

use super::Lowering;

#[derive(Clone, Copy)]
pub enum Shuffle {
    Reverse,
    Extract,
    Insert,
    /// It starts at a lane of the first vector, which counts from the end if it is negative.
    Splice,
    /// It ends so many lanes before the end of the second.
    SpliceRight,
    Interleave,
    Deinterleave,
    PartialSum,
}

impl Shuffle {
    pub fn from_name(name: &str) -> Option<Shuffle> {
        Some(match name.strip_prefix("experimental.").unwrap_or(name).strip_prefix("vector.")? {
            "reverse" => Self::Reverse,
            "extract" => Self::Extract,
            "insert" => Self::Insert,
            "splice" | "splice.left" => Self::Splice,
            "splice.right" => Self::SpliceRight,
            "interleave2" => Self::Interleave,
            "deinterleave2" => Self::Deinterleave,
            "partial.reduce.add" => Self::PartialSum,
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
            (Shuffle::SpliceRight, &[first, second, count]) => {
                let start = lanes - self.lane_number(count)?;
                self.pick([first, second], lanes, |lane| start + lane)
            }
            (Shuffle::Interleave, &[even, odd]) => {
                self.pick([even, odd], lanes, |lane| lane / 2 + lane % 2 * (lanes / 2))
            }
            (Shuffle::Deinterleave, &[all]) => {
                let half = |first| self.pick([all; 2], lanes, |lane| first + 2 * lane);
                return Some((0..2).map(half).collect());
            }
            (Shuffle::PartialSum, &[total, terms]) => self.partial_sum(total, terms)?,
            _ => return None,
        };
        Some(smallvec![result])
    }

    /// Adds each lane of `terms` to some lane of `total`. Neighbours go to the same one, as in the
    /// dot products that processors have.
    fn partial_sum(&mut self, mut total: Reg, mut terms: Reg) -> Option<Reg> {
        let lanes = self.mir.ty(total).lanes() as i32;
        let mut count = self.mir.ty(terms).lanes() as i32;
        if count % lanes != 0 {
            return None;
        }
        while count % (2 * lanes) == 0 {
            count /= 2;
            let [even, odd] = [0, 1].map(|first| self.pick([terms; 2], count, |it| first + 2 * it));
            terms = self.mir.add(even, odd);
        }
        if count == lanes {
            return Some(self.mir.add(total, terms));
        }
        for start in (0..count).step_by(lanes as usize) {
            let part = self.pick([terms; 2], lanes, |lane| start + lane);
            total = self.mir.add(total, part);
        }
        Some(total)
    }

    /// A vector of `lanes` lanes, each from the place in the two operands that `source` gives.
    fn pick(&mut self, [first, second]: [Reg; 2], lanes: i32, source: impl Fn(i32) -> i32) -> Reg {
        self.mir.shuffle(first, second, &Vec::from_iter((0..lanes).map(source)))
    }

    fn lane_number(&self, constant: Reg) -> Option<i32> {
        i16::try_from(self.mir.func.constant(constant)?).ok().map(i32::from)
    }
}
