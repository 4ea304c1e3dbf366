//! The contents of one block, decoded.

use legato_mir::Position;

use super::{Abbreviation, Block};
use crate::Result;
use crate::bitcode::damaged;

#[derive(Clone, Copy)]
pub struct Record {
    pub code: u32,
    /// The byte in which it starts.
    pub at: Position,
    /// Its part of [`Records::operands`].
    pub(super) start: u32,
    pub(super) end: u32,
}

/// Reading another block into it reuses its memory.
#[derive(Default)]
pub struct Records {
    pub list: Vec<Record>,
    /// The blocks within this one, which have been passed over.
    pub blocks: Vec<Block>,
    /// It only grows, so what lies past the last record is stale.
    pub(super) operands: Vec<u64>,
    /// Those that the block defines.
    pub(super) abbreviations: Vec<Abbreviation>,
}

impl Records {
    pub fn clear(&mut self) {
        self.list.clear();
        self.blocks.clear();
        self.abbreviations.clear();
    }

    #[inline(always)]
    pub fn operands(&self, record: Record) -> Operands<'_> {
        Operands { rest: &self.operands[record.start as usize..record.end as usize], at: record.at }
    }

    /// The code and the operands of each record.
    pub fn iter(&self) -> impl Iterator<Item = (u32, Operands<'_>)> {
        self.list.iter().map(|&record| (record.code, self.operands(record)))
    }

    /// The block of a kind that may come only once.
    pub fn block(&self, id: u32) -> Result<Option<Block>> {
        let mut found = self.blocks.iter().filter(|block| block.id == id);
        match (found.next(), found.next()) {
            (_, Some(second)) => Err(damaged(second.position(), "a block comes twice")),
            (first, None) => Ok(first.copied()),
        }
    }
}

/// The operands of a record that are still to be taken.
#[derive(Clone, Copy)]
pub struct Operands<'r> {
    pub rest: &'r [u64],
    /// Where errors point.
    pub at: Position,
}

impl<'r> Operands<'r> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline(always)]
    pub fn take(&mut self) -> Result<u64> {
        let (&first, rest) = self.rest.split_first().ok_or_else(|| too_short(self.at))?;
        self.rest = rest;
        Ok(first)
    }

    #[inline(always)]
    pub fn take_array<const N: usize>(&mut self) -> Result<[u64; N]> {
        let (&first, rest) = self.rest.split_first_chunk().ok_or_else(|| too_short(self.at))?;
        self.rest = rest;
        Ok(first)
    }

    pub fn take_slice(&mut self, length: u64) -> Result<&'r [u64]> {
        let split = usize::try_from(length).ok().and_then(|it| self.rest.split_at_checked(it));
        let (first, rest) = split.ok_or_else(|| too_short(self.at))?;
        self.rest = rest;
        Ok(first)
    }

    /// A length, and then as many operands.
    pub fn take_counted(&mut self) -> Result<&'r [u64]> {
        let length = self.take()?;
        self.take_slice(length)
    }

    /// The operands up to a zero, which is taken too.
    pub fn take_terminated(&mut self) -> Result<&'r [u64]> {
        let length = self.rest.iter().take_while(|&&operand| operand != 0).count();
        let characters = self.take_slice(length as u64)?;
        self.take()?;
        Ok(characters)
    }

    /// Passes over the two ends of a range of integers that have this many bits.
    pub fn skip_range(&mut self, bits: u64) -> Result<()> {
        let words = if bits > 64 {
            let lengths = self.take()?;
            (lengths >> 32) + (lengths & 0xffff_ffff)
        } else {
            2
        };
        self.take_slice(words).map(drop)
    }

    /// An operand by its index. Writers leave out those at the end that are zero, and older ones
    /// do not know of them.
    #[inline]
    pub fn get(&self, index: usize) -> u64 {
        self.rest.get(index).copied().unwrap_or(0)
    }
}

#[cold]
fn too_short(at: Position) -> legato_mir::Diagnostic {
    damaged(at, "a record has too few operands")
}

/// The string that has an operand for each byte.
pub fn bytes_of(characters: &[u64]) -> Vec<u8> {
    characters.iter().map(|&character| character as u8).collect()
}

/// The same as text.
pub fn text_of(characters: &[u64], at: Position) -> Result<String> {
    String::from_utf8(bytes_of(characters)).map_err(|_| crate::error(at, "a string is not UTF-8"))
}

/// A number whose lowest bit is its sign. A negative zero stands for the least number.
#[inline]
pub fn signed(operand: u64) -> i64 {
    let magnitude = (operand >> 1) as i64;
    match operand {
        1 => i64::MIN,
        _ if operand & 1 == 1 => -magnitude,
        _ => magnitude,
    }
}
