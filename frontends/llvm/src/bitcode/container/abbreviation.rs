//! Abbreviations, with which a file says how its commonest records are written.

use legato_mir::Position;

use super::{Bits, Field};
use crate::Result;
use crate::bitcode::damaged;

/// Codes, counts and the operands of records that have no abbreviation.
pub const NUMBER: Field = Field::variable(6);
/// LLVM's own have at most a dozen.
pub const MAX_FIELDS: usize = 64;

/// How some records are written.
pub struct Abbreviation {
    pub code: Field,
    pub fields: Box<[Field]>,
    pub tail: Tail,
    /// How many records of the block come before its definition.
    pub records_before: usize,
}

/// What may follow the single operands.
#[derive(Clone, Copy)]
pub enum Tail {
    Nothing,
    /// The commonest array: that of [`NUMBER`]s.
    Numbers,
    Array(Field),
    SixBitText,
    /// Bytes. They become two operands, which [`Stream::blob`](super::Stream::blob) takes.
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

impl Abbreviation {
    pub fn define(bits: &mut Bits, records_before: usize, at: Position) -> Result<Self> {
        let malformed = || damaged(at, "an abbreviation is malformed");
        let count = bits.read(Field::variable(5));
        if count > MAX_FIELDS as u64 {
            return Err(malformed());
        }
        let encodings: Option<Vec<_>> = (0..count).map(|_| Encoding::read(bits)).collect();
        let encodings = encodings.ok_or_else(malformed)?;
        let (singles, tail) = match &encodings[..] {
            [singles @ .., Encoding::Array, Encoding::Number(NUMBER)] => (singles, Tail::Numbers),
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
        Ok(Abbreviation { code, fields, tail, records_before })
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
