//! LLVM's bitstream: nested blocks of records, each a code and a list of numbers.
//!
//! A block states its length, so [`Stream::read`] decodes one block and passes over those within
//! it. Nothing here recurses, and any thread can start at any block.
//!
//! No count is trusted. Every element of an array takes at least a bit, and an abbreviation has few
//! operands that take none, so time and memory stay in proportion to the block.

mod bits;
mod records;

use legato_mir::Position;

pub use bits::{Bits, Field};
pub use records::{Operands, Record, Records, bytes_of, signed, text_of};

use super::damaged;
use crate::{Result, unsupported};

/// What starts each entry of a block. Higher numbers choose an abbreviation.
const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;

const TOP_LEVEL_ENTRY: Field = Field::fixed(2);
/// Codes, counts and the operands of records that have no abbreviation.
const NUMBER: Field = Field::variable(6);
/// LLVM's own have at most a dozen.
const MAX_FIELDS: u64 = 64;
/// The blocks from this number on are none that a module is read from.
const KNOWN_BLOCKS: usize = 32;
/// The record that says which kind of block the next shared abbreviations are for.
const SET_BLOCK_ID: u32 = 1;
const SIX_BIT_ALPHABET: &[u8; 64] =
    b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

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

/// How some records are written.
struct Abbreviation {
    code: Field,
    fields: Box<[Field]>,
    tail: Tail,
    /// How many records of the block come before its definition.
    records_before: usize,
}

/// What may follow the single operands.
#[derive(Clone, Copy)]
enum Tail {
    Nothing,
    Array(Field),
    SixBitText,
    /// Bytes. They become two operands, which [`Stream::blob`] takes.
    Blob,
}

/// An item in the definition of an abbreviation.
#[derive(Clone, Copy)]
enum Encoding {
    Number(Field),
    Array,
    SixBitCharacter,
    Blob,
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
        let end = 8 * block.end;
        let mut bits = Bits::at_byte(self.bytes, block.start);
        while list.len() < limit {
            let at = Position::at(bits.offset() / 8);
            let start = operands.len();
            let code = match bits.read(entry_field) {
                entry @ FIRST_ABBREVIATION.. => {
                    let index = (entry - FIRST_ABBREVIATION) as usize;
                    let found =
                        shared.get(index).or_else(|| abbreviations.get(index - shared.len()));
                    let abbreviation =
                        found.ok_or_else(|| damaged(at, "an abbreviation is not defined"))?;
                    abbreviation.read(&mut bits, end, operands, at)?
                }
                UNABBREVIATED => {
                    let code = bits.read(NUMBER);
                    read_array(&mut bits, NUMBER, end, operands, at)?;
                    code
                }
                DEFINE_ABBREVIATION => {
                    let (abbreviation, rest) = Abbreviation::define(bits, list.len(), at)?;
                    abbreviations.push(abbreviation);
                    bits = rest;
                    continue;
                }
                ENTER_BLOCK => {
                    let inner = enter_block(bits, block.end, at)?;
                    bits.seek_byte(inner.end);
                    blocks.push(inner);
                    continue;
                }
                END_BLOCK if bits.align() == block.end => break,
                END_BLOCK => return Err(damaged(at, "a block has another length than it states")),
            };
            if bits.offset() > end {
                return Err(overrun(at));
            }
            let code = u32::try_from(code).unwrap_or(u32::MAX);
            list.push(Record { code, at, start: start as u32, end: operands.len() as u32 });
        }
        if u32::try_from(operands.len()).is_err() {
            return Err(unsupported(block.position(), "a block with 2^32 operands"));
        }
        Ok(())
    }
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

/// Reads a length and as many elements, which must fit before the bit `end`.
#[inline(always)]
fn read_array(
    bits: &mut Bits,
    element: Field,
    end: usize,
    operands: &mut Vec<u64>,
    at: Position,
) -> Result<()> {
    let length = bits.read(NUMBER) as usize;
    if length.saturating_mul(element.width()).saturating_add(bits.offset()) > end {
        return Err(overrun(at));
    }
    operands.extend((0..length).map(|_| bits.read(element)));
    Ok(())
}

impl Abbreviation {
    /// Reads a definition, and gives the cursor after it too.
    #[inline(never)]
    fn define(mut bits: Bits, records_before: usize, at: Position) -> Result<(Self, Bits)> {
        let malformed = || damaged(at, "an abbreviation is malformed");
        let count = bits.read(Field::variable(5));
        if count > MAX_FIELDS {
            return Err(malformed());
        }
        let encodings: Option<Vec<_>> = (0..count).map(|_| Encoding::read(&mut bits)).collect();
        let encodings = encodings.ok_or_else(malformed)?;
        let (singles, tail) = match &encodings[..] {
            [singles @ .., Encoding::Array, Encoding::SixBitCharacter] => {
                (singles, Tail::SixBitText)
            }
            [singles @ .., Encoding::Array, Encoding::Number(element)] if element.width() > 0 => {
                (singles, Tail::Array(*element))
            }
            [singles @ .., Encoding::Blob] => (singles, Tail::Blob),
            singles => (singles, Tail::Nothing),
        };
        let mut fields = singles.iter().map(|&encoding| match encoding {
            Encoding::Number(field) => Ok(field),
            _ => Err(malformed()),
        });
        let code = fields.next().ok_or_else(malformed)??;
        let fields = fields.collect::<Result<_>>()?;
        Ok((Abbreviation { code, fields, tail, records_before }, bits))
    }

    /// Adds the operands of a record, and gives its code.
    #[inline(always)]
    fn read(
        &self,
        bits: &mut Bits,
        end: usize,
        operands: &mut Vec<u64>,
        at: Position,
    ) -> Result<u64> {
        let code = bits.read(self.code);
        operands.extend(self.fields.iter().map(|&field| bits.read(field)));
        match self.tail {
            Tail::Nothing => {}
            Tail::Array(element) => read_array(bits, element, end, operands, at)?,
            Tail::SixBitText => {
                let start = operands.len();
                read_array(bits, Field::fixed(6), end, operands, at)?;
                for character in &mut operands[start..] {
                    *character = SIX_BIT_ALPHABET[*character as usize].into();
                }
            }
            Tail::Blob => {
                let length = bits.read(NUMBER).min(end as u64);
                let start = bits.align() as u64;
                operands.extend([start, start + length]);
                bits.seek_byte((start + length) as usize);
                bits.align();
            }
        }
        Ok(code)
    }
}

impl Encoding {
    fn read(bits: &mut Bits) -> Option<Encoding> {
        let is_literal = bits.read(Field::fixed(1)) == 1;
        if is_literal {
            return Some(Encoding::Number(Field::literal(bits.read(Field::variable(8)))));
        }
        let kind = bits.read(Field::fixed(3));
        match kind {
            1 | 2 => {}
            3 => return Some(Encoding::Array),
            4 => return Some(Encoding::SixBitCharacter),
            5 => return Some(Encoding::Blob),
            _ => return None,
        }
        let width = u32::try_from(bits.read(Field::variable(5))).ok()?;
        match (kind, width) {
            (_, 0) => Some(Encoding::Number(Field::literal(0))),
            (1, ..=Field::MAX_WIDTH) => Some(Encoding::Number(Field::fixed(width))),
            (2, 2..=Field::MAX_WIDTH) => Some(Encoding::Number(Field::variable(width))),
            _ => None,
        }
    }
}
