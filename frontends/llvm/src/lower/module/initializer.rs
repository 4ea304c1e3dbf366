//! The contents of globals: their bytes and relocations, and the expressions that give those.

use legato_mir::{DataReloc, Imm, Opcode, Origin, Position, Symbol, Type};

use crate::lower::types::{Ty, TypeTable};
use crate::{Result, error, unsupported};

/// How far into a global its last byte other than zero may lie.
const MAX_IMAGE: u64 = 1 << 31;

/// The value of a constant expression: the address of one symbol, less that of another, and an
/// offset. An operation on it gives `None` if the result has no such form.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub plus: Option<Symbol>,
    minus: Option<Symbol>,
    pub offset: i64,
}

impl Sum {
    /// Whether it can stand for a value of this type.
    #[inline]
    pub fn holds(ty: Type) -> bool {
        !ty.is_vector() && !ty.is_float() && ty.bits() <= 64
    }

    /// An integer or a pointer of at most 64 bits.
    #[inline]
    pub fn number(ty: Type, value: i64) -> Sum {
        Sum { offset: Imm::constant(ty, value).int(), ..Sum::default() }
    }

    pub fn address(symbol: Symbol) -> Sum {
        Sum { plus: Some(symbol), ..Sum::default() }
    }

    /// Its value, unless it depends on an address.
    pub fn as_number(self) -> Option<i64> {
        match self {
            Sum { plus: None, minus: None, offset } => Some(offset),
            _ => None,
        }
    }

    /// The symbol whose very address it is.
    pub fn as_symbol(self) -> Option<Symbol> {
        self.plus.filter(|_| self.minus.is_none() && self.offset == 0)
    }

    /// Where an index of `getelementptr` leads from this address of a `ty`: a type, and its address.
    pub fn indexed(
        self,
        types: &TypeTable,
        ty: Ty,
        index: Sum,
        is_first: bool,
        at: Position,
    ) -> Result<(Ty, Sum)> {
        let index =
            index.as_number().ok_or_else(|| unsupported(at, "an address as an index in data"))?;
        let (member, bytes) = types.step(ty, index, is_first, at)?;
        Ok((member, Sum { offset: self.offset.wrapping_add(bytes), ..self }))
    }

    /// An operation on two values of the type `ty`.
    pub fn binary(self, opcode: Opcode, ty: Type, other: Sum) -> Option<Sum> {
        let sum = match opcode {
            Opcode::Add => self.add(other)?,
            Opcode::Sub => self.add(other.negated())?,
            Opcode::Mul => Sum::number(ty, self.as_number()?.wrapping_mul(other.as_number()?)),
            Opcode::Xor => Sum::number(ty, self.as_number()? ^ other.as_number()?),
            _ => return None,
        };
        Some(sum.wrapped(ty))
    }

    /// A truncation, or a cast between pointers and integers, which extends with zeros.
    pub fn cast(self, from: Type, to: Type) -> Option<Sum> {
        if from.bits() < to.bits().min(64) {
            return Some(Sum::number(to, self.as_number()? & !(-1 << from.bits())));
        }
        Some(self.wrapped(to))
    }

    fn wrapped(self, ty: Type) -> Sum {
        self.as_number().map_or(self, |value| Sum::number(ty, value))
    }

    fn add(self, other: Sum) -> Option<Sum> {
        let has_two_alike = self.plus.is_some() && other.plus.is_some()
            || self.minus.is_some() && other.minus.is_some();
        if has_two_alike {
            return None;
        }
        let plus = self.plus.or(other.plus);
        let minus = self.minus.or(other.minus);
        let offset = self.offset.wrapping_add(other.offset);
        Some(if plus == minus {
            Sum { offset, ..Sum::default() }
        } else {
            Sum { plus, minus, offset }
        })
    }

    fn negated(self) -> Sum {
        Sum { plus: self.minus, minus: self.plus, offset: self.offset.wrapping_neg() }
    }
}

/// A place in an [`Image`]: `bit` bits past a byte, since a lane of a vector need not start at one.
#[derive(Clone, Copy)]
pub struct Place {
    pub offset: u64,
    pub bit: u32,
}

/// The contents of a global so far, which are written in order. It grows only when something other
/// than zero is written.
pub struct Image {
    pub(super) symbol: Symbol,
    pub(super) bytes: Vec<u8>,
    pub(super) relocs: Vec<DataReloc>,
}

impl Image {
    pub fn new(symbol: Symbol) -> Image {
        Image { symbol, bytes: Vec::new(), relocs: Vec::new() }
    }

    fn extend_to(&mut self, length: u64, at: Position) -> Result<()> {
        if length > MAX_IMAGE {
            return Err(unsupported(at, "a global with more than 2 GiB of initialized data"));
        }
        self.bytes.resize(self.bytes.len().max(length as usize), 0);
        Ok(())
    }

    pub fn write_bytes(&mut self, offset: u64, bytes: &[u8], at: Position) -> Result<()> {
        let used = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        self.extend_to(offset, at)?;
        self.bytes.extend_from_slice(&bytes[..used]);
        Ok(())
    }

    /// Writes the lowest `bits` bits of `words`.
    pub fn write_bits(
        &mut self,
        place: Place,
        bits: u32,
        words: &[u64],
        at: Position,
    ) -> Result<()> {
        // Most are a word or less, and come right after what has been written.
        if let (0, 1..=64, &[word, ..]) = (place.bit, bits, words)
            && place.offset == self.bytes.len() as u64
            && place.offset < MAX_IMAGE - 8
        {
            let word = word & u64::MAX >> (64 - bits);
            self.bytes.extend_from_slice(&word.to_le_bytes());
            self.bytes.truncate(self.bytes.len() - word.leading_zeros() as usize / 8);
            return Ok(());
        }
        for (done, &word) in (0..bits).step_by(64).zip(words) {
            let spare_bits = 64u32.saturating_sub(bits - done);
            let shifted = u128::from(word & u64::MAX >> spare_bits) << (place.bit % 8);
            let Some(highest_bit) = shifted.checked_ilog2() else { continue };
            let start = place.offset + u64::from((place.bit + done) / 8);
            self.extend_to(start + u64::from(highest_bit / 8 + 1), at)?;
            for (byte, new) in self.bytes[start as usize..].iter_mut().zip(shifted.to_le_bytes()) {
                *byte |= new;
            }
        }
        Ok(())
    }

    pub fn write_sum(&mut self, place: Place, bits: u32, sum: Sum, at: Position) -> Result<()> {
        let offset = place.offset + u64::from(place.bit / 8);
        let reloc = |symbol, addend, origin| DataReloc { offset, symbol, addend, origin };
        let reloc = match (sum.plus, sum.minus, bits) {
            (None, None, _) => return self.write_bits(place, bits, &[sum.offset as u64], at),
            (Some(symbol), None, 64) => reloc(symbol, sum.offset, Origin::Zero),
            (Some(symbol), Some(base), 32 | 64) if base == self.symbol => {
                let origin = Origin::Itself(Type::int(bits));
                reloc(symbol, sum.offset.wrapping_add(offset as i64), origin)
            }
            (Some(symbol), Some(base), 8 | 16 | 32 | 64)
                if base != self.symbol && place.bit.is_multiple_of(8) =>
            {
                reloc(symbol, sum.offset, Origin::Label(base, Type::int(bits)))
            }
            _ => {
                let message = "data can hold a 64-bit address, a distance of 32 or 64 bits from its \
                    own global or a distance between blocks, but no other expression of addresses";
                return Err(error(at, message));
            }
        };
        self.relocs.push(reloc);
        Ok(())
    }
}
