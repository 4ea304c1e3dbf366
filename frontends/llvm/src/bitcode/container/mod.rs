//! LLVM's bitstream: nested blocks of records, each a code and a list of numbers.
//!
//! A block states its length, so [`Stream::read`] decodes one block and passes over those within
//! it. Nothing here recurses, and any thread can start at any block.
//!
//! No count is trusted. Every element of an array takes at least a bit, and an abbreviation has few
//! operands that take none, so time and memory stay in proportion to the block.

mod abbreviation;
mod bits;
mod decoder;
mod records;

use legato_mir::Position;

pub use bits::{Bits, Field};
pub use records::{Operands, Record, Records, bytes_of, signed, text_of};

use super::damaged;
use crate::{Result, unsupported};
use abbreviation::Abbreviation;
use decoder::Decoder;

/// What starts each entry of a block. Higher numbers choose an abbreviation.
const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
const FIRST_ABBREVIATION: usize = 4;

const TOP_LEVEL_ENTRY: Field = Field::fixed(2);
const MAX_OPERANDS: usize = 1 << 31;
/// The blocks from this number on are none that a module is read from.
const KNOWN_BLOCKS: usize = 32;
/// The record that says which kind of block the next shared abbreviations are for.
const SET_BLOCK_ID: u32 = 1;

/// Where a block lies.
#[derive(Clone, Copy)]
pub struct Block {
    pub id: u32,
    /// How many bits start each entry.
    entry_width: u32,
    /// In bytes.
    start: usize,
    end: usize,
}

impl Block {
    pub fn position(self) -> Position {
        Position::at(self.start)
    }

    /// In bytes.
    pub fn size(self) -> usize {
        self.end - self.start
    }

    pub fn contains(self, position: Position) -> bool {
        position.offset().is_some_and(|offset| (self.start..self.end).contains(&offset))
    }
}

pub struct Stream<'a> {
    bytes: &'a [u8],
    /// The abbreviations that all blocks of a kind start with.
    shared: [Vec<Abbreviation>; KNOWN_BLOCKS],
}

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Stream { bytes, shared: Default::default() }
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// The blocks that follow the magic number. Zeros may pad the end.
    pub fn top_level(&self) -> Result<Vec<Block>> {
        let used = self.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        let mut bits = Bits::at_byte(self.bytes, 4);
        let mut blocks = Vec::new();
        while bits.offset() / 8 < used {
            let at = Position::at(bits.offset() / 8);
            if bits.read(TOP_LEVEL_ENTRY) != ENTER_BLOCK {
                return Err(damaged(at, "expected a block"));
            }
            let block = enter_block(bits, self.bytes.len(), at)?;
            bits.seek_byte(block.end);
            blocks.push(block);
        }
        Ok(blocks)
    }

    /// Takes in the block that defines abbreviations for other blocks.
    pub fn read_block_info(&mut self, block: Block) -> Result<()> {
        let mut records = self.records(Some(block))?;
        let mut subject = None;
        let mut seen = 0;
        for abbreviation in std::mem::take(&mut records.abbreviations) {
            for &record in &records.list[seen..abbreviation.records_before] {
                if record.code == SET_BLOCK_ID {
                    subject = Some(records.operands(record).take()?);
                }
            }
            seen = abbreviation.records_before;
            let id = subject.ok_or_else(|| damaged(block.position(), "a stray abbreviation"))?;
            if let Some(list) = self.shared.get_mut(id as usize) {
                list.push(abbreviation);
            }
        }
        Ok(())
    }

    /// The contents of a block, which are none if it is absent.
    pub fn records(&self, block: Option<Block>) -> Result<Records> {
        let mut records = Records::default();
        self.read(block, &mut records)?;
        Ok(records)
    }

    /// The same in place of what `records` held.
    pub fn read(&self, block: Option<Block>, records: &mut Records) -> Result<()> {
        records.clear();
        block.map_or(Ok(()), |block| self.decode(block, usize::MAX, records))
    }

    /// The first `count` records of a block, and the blocks that come before the last of them.
    pub fn first_records(&self, block: Block, count: usize) -> Result<Records> {
        let mut records = Records::default();
        self.decode(block, count, &mut records)?;
        Ok(records)
    }

    /// The bytes that two operands stand for.
    pub fn blob(&self, operands: &mut Operands) -> Result<&'a [u8]> {
        let [start, end] = operands.take_array()?;
        let bytes = self.bytes.get(start as usize..end as usize);
        bytes.ok_or_else(|| damaged(operands.at, "expected a blob"))
    }

    fn decode(&self, block: Block, limit: usize, records: &mut Records) -> Result<()> {
        let Records { list, blocks, operands, abbreviations } = records;
        let shared = self.shared.get(block.id as usize).map_or(&[][..], Vec::as_slice);
        let entry_field = Field::fixed(block.entry_width);
        let bits = Bits::at_byte(self.bytes, block.start);
        let mut decoder = Decoder { bits, end: 8 * block.end, operands, used: 0 };
        while list.len() < limit {
            let at = Position::at((decoder.bits.offset() / 8) as u32 as usize);
            let start = decoder.used;
            let mut window = decoder.bits.window();
            let entry = window.take(entry_field);
            let code = if let Some(index) = (entry as usize).checked_sub(FIRST_ABBREVIATION) {
                let found = shared.get(index).or_else(|| abbreviations.get(index - shared.len()));
                let undefined = || damaged(at, "an abbreviation is not defined");
                decoder.abbreviated(found.ok_or_else(undefined)?, entry_field, window)
            } else if entry == UNABBREVIATED {
                decoder.unabbreviated(entry_field, window)
            } else {
                decoder.bits.pass(window);
                match structure(entry, decoder.bits, block, at, list.len(), blocks, abbreviations)?
                {
                    Some(rest) => decoder.bits = rest,
                    None => break,
                }
                continue;
            };
            let Some(code) = code.filter(|_| decoder.bits.offset() <= decoder.end) else {
                return Err(overrun(at));
            };
            if decoder.used > MAX_OPERANDS {
                return Err(unsupported(at, "a block with more than 2^31 operands"));
            }
            list.push(Record { code, at, start: start as u32, end: decoder.used as u32 });
        }
        Ok(())
    }
}

/// Acts on an entry that is no record, and gives the cursor after it. `None` at the block's end.
#[inline(never)]
fn structure<'a>(
    entry: u64,
    mut bits: Bits<'a>,
    block: Block,
    at: Position,
    records_before: usize,
    blocks: &mut Vec<Block>,
    abbreviations: &mut Vec<Abbreviation>,
) -> Result<Option<Bits<'a>>> {
    match entry {
        DEFINE_ABBREVIATION => {
            abbreviations.push(Abbreviation::define(&mut bits, records_before, at)?);
        }
        ENTER_BLOCK => {
            let inner = enter_block(bits, block.end, at)?;
            bits.seek_byte(inner.end);
            blocks.push(inner);
        }
        END_BLOCK if bits.align() == block.end => return Ok(None),
        _ => return Err(damaged(at, "a block has another length than it states")),
    }
    Ok(Some(bits))
}

#[cold]
fn overrun(at: Position) -> legato_mir::Diagnostic {
    damaged(at, "a record runs past the end of its block")
}

/// Reads the head of a block, which must end by the byte `limit`.
fn enter_block(mut bits: Bits, limit: usize, at: Position) -> Result<Block> {
    let id = bits.read(Field::variable(8));
    let entry_width = bits.read(Field::variable(4));
    bits.align();
    let words = bits.read(Field::fixed(32));
    let start = bits.align();
    let end = start + 4 * words as usize;
    if end > limit {
        return Err(damaged(at, "a block is cut short"));
    }
    if !(2..=Field::MAX_WIDTH.into()).contains(&entry_width) {
        return Err(damaged(at, "the head of a block is malformed"));
    }
    let id = u32::try_from(id).unwrap_or(u32::MAX);
    Ok(Block { id, entry_width: entry_width as u32, start, end })
}
