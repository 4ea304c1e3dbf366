//! Loads and stores of structures, each of whose members has a register of its own. Rd is the first
//! of these, which are consecutive, and Rn the address.

use legato_mir::Type;

use super::word::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Structure {
    /// A structure for each lane.
    Load,
    Store,
    /// One structure, to all lanes.
    LoadRepeated,
    /// One structure, to or from one lane.
    LoadLane,
    StoreLane,
}

impl Structure {
    pub(crate) fn is_load(self) -> bool {
        !matches!(self, Structure::Store | Structure::StoreLane)
    }

    /// For two to four registers of the type `ty`. Only two forms have a `lane`.
    pub(crate) fn of(self, count: u32, ty: Type, lane: u32) -> Word {
        let scale = ty.element().bytes().ilog2();
        let single = |bits: u32| Word(bits).with((count - 1) / 2, 13).with((count - 1) % 2, 21);
        let word = match self {
            Structure::Load | Structure::Store => {
                Word(0x0C00_0000).with(4 - count, 14).length(ty).with(scale, 10)
            }
            Structure::LoadRepeated => single(0x0D00_C000).length(ty).with(scale, 10),
            Structure::LoadLane | Structure::StoreLane => single(0x0D00_0000).at_lane(scale, lane),
        };
        word.with(self.is_load().into(), 22)
    }

    /// How much memory it touches.
    pub(crate) fn bytes(self, count: u32, ty: Type) -> u32 {
        match self {
            Structure::Load | Structure::Store => count * ty.bytes(),
            _ => count * ty.element().bytes(),
        }
    }
}

impl Word {
    /// Chooses the lane of an access to one. `scale` is the logarithm of its bytes.
    pub(super) fn at_lane(self, scale: u32, index: u32) -> Word {
        let place = index << scale | u32::from(scale == 3);
        self.with(place / 8, 30).with(scale.min(2), 14).with(place % 8, 10)
    }

    /// Has an access to structures move its address past them.
    pub(crate) fn stepping(self) -> Word {
        self.with(1, 23).with(31, 16)
    }
}
