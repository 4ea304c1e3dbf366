//! The forms of loads and stores. Rd is the value, Rn the base and Rm the index.

use legato_emit::Field;
use legato_isel::{Bank, Register};
use legato_mir::Type;

use super::integer::Extend;
use super::word::{Word, fits_signed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Store,
    /// Clears the rest of the register.
    Load,
    LoadSigned64,
    LoadSigned32,
}

/// Whether the offset is also added to the base register, and when.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Indexing {
    After = 1,
    None = 2,
    Before = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub(crate) direction: Direction,
    /// Whether it may be moved, and merged with another.
    pub(crate) is_plain: bool,
    bank: Bank,
    /// The logarithm of its size in bytes.
    scale: u8,
}

impl Access {
    /// A plain access to a type whose size is a power of two.
    #[inline]
    pub(crate) fn new(direction: Direction, ty: Type) -> Access {
        let scale = ty.bytes().trailing_zeros() as u8;
        Access { direction, is_plain: true, bank: Bank::of(ty), scale }
    }

    #[inline]
    pub(crate) fn scale(self) -> u32 {
        self.scale.into()
    }

    #[inline]
    pub(crate) fn bytes(self) -> i32 {
        1 << self.scale
    }

    #[inline]
    fn form(self, bits: u32) -> Word {
        let operation = self.direction as u32 | (self.scale() / 4) << 1;
        Word(bits).with(self.scale() % 4, 30).with(self.bank as u32, 26).with(operation, 22)
    }

    /// `offset` in units of the size, if it is a multiple of that.
    #[inline]
    fn units(self, offset: i32) -> Option<i32> {
        (offset & (self.bytes() - 1) == 0).then_some(offset >> self.scale)
    }

    /// With no offset, or one that a relocation fills in.
    #[inline]
    pub(crate) fn at_base(self) -> Word {
        self.form(0x3900_0000)
    }

    /// The form with this offset, if that is within its reach.
    #[inline]
    pub(crate) fn immediate(self, indexing: Indexing, offset: i32) -> Option<Word> {
        if indexing == Indexing::None
            && let Some(units @ 0..0x1000) = self.units(offset)
        {
            return Some(self.at_base().with(units as u32, 10));
        }
        // The other forms have a short offset in bytes.
        let mode = if indexing == Indexing::None { 0 } else { indexing as u32 };
        let word = self.form(0x3800_0000).with(mode, 10).with_signed(offset, 9, 12);
        fits_signed(offset, 9).then_some(word)
    }

    /// The index is extended from 32 or 64 bits.
    pub(crate) fn indexed(self, extend: Extend, is_scaled: bool) -> Word {
        self.form(0x3820_0800).with(extend as u32, 13).with(is_scaled.into(), 12)
    }

    /// `ldar` or `stlr`.
    pub(crate) fn ordered(self) -> Word {
        Word(0x089F_FC00).with(self.scale(), 30).with(self.direction as u32, 22)
    }

    /// `ld1` or `st1` of one lane.
    pub(crate) fn lane(self, index: u32) -> Word {
        Word(0x0D00_0000).with(self.direction as u32, 22).at_lane(self.scale(), index)
    }

    /// `ld1r`.
    pub(crate) fn all_lanes(self) -> Word {
        Word(0x4D40_C000).with(self.scale(), 10)
    }

    /// This access, and one to `second` directly above it.
    pub(crate) fn pair(self, indexing: Indexing, offset: i32, second: Register) -> Option<Word> {
        let size = match (self.bank, self.direction, self.scale()) {
            (_, _, ..2) => return None,
            (Bank::Vector, _, scale) => scale - 2,
            (_, Direction::LoadSigned64, _) => 1,
            (_, _, scale) => 2 * (scale - 2),
        };
        let units = self.units(offset).filter(|&units| fits_signed(units, 7))?;
        let word = Word(0x2800_0000).with(size, 30).with(self.bank as u32, 26);
        let is_load = self.direction != Direction::Store;
        let word = word.with(indexing as u32, 23).with(is_load.into(), 22);
        Some(word.with_signed(units, 7, 15).with(second.number().into(), 10))
    }

    /// The field for the place of an address within its page.
    pub(super) fn low_bits(self) -> Field {
        Field::Offset12 { scale: self.scale }
    }
}

/// `prfm` for reading: as a stream, or to be kept in the third, the second or the first cache.
pub(crate) fn prefetch(locality: i64) -> Word {
    let operation = match locality {
        0 => 0b001,
        1 => 0b100,
        2 => 0b010,
        _ => 0b000,
    };
    Word(0xF980_0000).with(operation, 0)
}
