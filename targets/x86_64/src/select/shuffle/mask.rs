//! What a shuffle does, byte by byte.

use legato_mir::{Function, Inst};

use crate::op::Size;
use crate::op::form::Width;

/// Most instructions move bytes only within each *block* of so many.
pub const BLOCK: usize = Width::Xmm.bytes();
const MAX_BYTES: usize = Width::Zmm.bytes();

/// Where a byte or a lane of the result comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    Any,
    Zero,
    /// Source 0 or 1, and the index of the byte or the lane in that.
    From(u8, u8),
}

impl Pick {
    pub fn from(source: usize, index: usize) -> Pick {
        Pick::From(source as u8, index as u8)
    }

    pub fn place(self) -> Option<(usize, usize)> {
        match self {
            Pick::From(source, index) => Some((source.into(), index.into())),
            Pick::Any | Pick::Zero => None,
        }
    }
}

/// A pick for each of some lanes.
#[derive(Clone, Copy)]
pub struct Lanes {
    picks: [Pick; MAX_BYTES],
    count: usize,
}

impl std::ops::Deref for Lanes {
    type Target = [Pick];

    fn deref(&self) -> &[Pick] {
        &self.picks[..self.count]
    }
}

/// A pick for each byte. The sources are as wide as the result.
#[derive(Clone, Copy, Debug)]
pub struct Mask {
    picks: [Pick; MAX_BYTES],
    pub width: Width,
}

impl Mask {
    /// The shuffle that fills each lane of `bytes` as `pick` says.
    pub fn of_lanes(width: Width, bytes: usize, pick: impl Fn(usize) -> Pick) -> Mask {
        let mut picks = [Pick::Any; MAX_BYTES];
        for (lane, places) in picks[..width.bytes()].chunks_mut(bytes).enumerate() {
            let pick = pick(lane);
            for (offset, place) in places.iter_mut().enumerate() {
                *place = match pick.place() {
                    Some((source, index)) => Pick::from(source, index * bytes + offset),
                    None => pick,
                };
            }
        }
        Mask { picks, width }
    }

    /// The same, where the lanes of the second source are numbered after those of the first.
    pub fn of(width: Width, size: Size, source: impl Fn(usize) -> Option<usize>) -> Mask {
        let count = width.bytes() / size.bytes();
        let pick =
            |lane| source(lane).map_or(Pick::Any, |from| Pick::from(from / count, from % count));
        Mask::of_lanes(width, size.bytes(), pick)
    }

    /// That of a `G_SHUFFLE_VECTOR`.
    pub fn of_shuffle(func: &Function, inst: Inst) -> Mask {
        let ty = func.ty(func.defs(inst)[0]);
        let lanes = func.mask(inst);
        Mask::of(Width::of(ty), Size::of(ty), |lane| lanes[lane].try_into().ok())
    }

    pub fn bytes(&self) -> &[Pick] {
        &self.picks[..self.width.bytes()]
    }

    /// Each byte that comes from a source: its place, the source, and the place there.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, usize)> + Clone {
        let entry =
            |(at, pick): (usize, &Pick)| pick.place().map(|(source, from)| (at, source, from));
        self.bytes().iter().enumerate().filter_map(entry)
    }

    /// Changes each of the [entries](Mask::entries).
    pub fn map(&self, change: impl Fn(usize, usize, usize) -> Pick) -> Mask {
        let mut changed = *self;
        for (at, source, from) in self.entries() {
            changed.picks[at] = change(at, source, from);
        }
        changed
    }

    pub fn set(&mut self, at: usize, pick: Pick) {
        self.picks[at] = pick;
    }

    /// With `pick` in place of each zero.
    pub fn replace_zeros(&self, pick: impl Fn(usize) -> Pick) -> Mask {
        let replaced = |at| if self.picks[at] == Pick::Zero { pick(at) } else { self.picks[at] };
        Mask::of_lanes(self.width, 1, replaced)
    }

    pub fn reads(&self, source: usize) -> bool {
        self.entries().any(|(_, other, _)| other == source)
    }

    pub fn has_zeros(&self) -> bool {
        self.bytes().contains(&Pick::Zero)
    }

    /// Whether no byte changes its place.
    pub fn is_in_place(&self) -> bool {
        self.entries().all(|(at, _, from)| at == from)
    }

    pub fn crosses_blocks(&self) -> bool {
        self.entries().any(|(at, _, from)| at / BLOCK != from / BLOCK)
    }

    /// The same at the least width that has all bytes that matter.
    pub fn narrowed(mut self) -> Mask {
        while let Some(half) = self.width.half()
            && self.bytes()[half.bytes()..].iter().all(|&pick| pick == Pick::Any)
            && self.entries().all(|(_, _, from)| from < half.bytes())
        {
            self.width = half;
        }
        self
    }

    /// The pick of each lane of so many bytes, if only whole ones move.
    pub fn lanes(&self, bytes: usize) -> Option<Lanes> {
        let mut lanes = Lanes { picks: [Pick::Any; MAX_BYTES], count: self.width.bytes() / bytes };
        let shift = bytes.ilog2();
        for (at, &pick) in self.bytes().iter().enumerate() {
            let whole = match pick.place() {
                _ if pick == Pick::Any => continue,
                Some((_, from)) if (from ^ at) & (bytes - 1) != 0 => return None,
                Some((source, from)) => Pick::from(source, from >> shift),
                None => pick,
            };
            let lane = &mut lanes.picks[at >> shift];
            if *lane != Pick::Any && *lane != whole {
                return None;
            }
            *lane = whole;
        }
        (lanes.count > 0).then_some(lanes)
    }

    /// The mask for one block that does in each what this does, if there is one.
    pub fn repeated_block(&self) -> Option<Mask> {
        if self.crosses_blocks() {
            return None;
        }
        let mut block = Mask { picks: [Pick::Any; MAX_BYTES], width: Width::Xmm };
        let within = self.map(|_, source, from| Pick::from(source, from % BLOCK));
        for (at, &pick) in within.bytes().iter().enumerate().filter(|&(_, &pick)| pick != Pick::Any)
        {
            let place = &mut block.picks[at % BLOCK];
            if *place != Pick::Any && *place != pick {
                return None;
            }
            *place = pick;
        }
        Some(block)
    }
}
