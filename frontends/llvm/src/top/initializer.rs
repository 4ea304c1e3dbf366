//! The initializers of globals, written straight into their bytes and relocations.

use legato_mir::{DataReloc, Imm, Origin, Symbol, Type};

use super::Top;
use crate::lexer::unescape;
use crate::types::{Shape, Ty};
use crate::{Result, attributes, deeper, error, literal, unsupported};

/// How far into a global its last byte other than zero may lie.
const MAX_IMAGE: u64 = 1 << 31;

/// The contents of a global so far. It grows only when something other than zero is written.
pub struct Image {
    symbol: Symbol,
    pub bytes: Vec<u8>,
    pub relocs: Vec<DataReloc>,
}

/// The value of a constant expression: the address of one symbol, less that of another, and an
/// offset.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub plus: Option<Symbol>,
    minus: Option<Symbol>,
    pub offset: i64,
}

impl Sum {
    fn add(self, other: Sum) -> Option<Sum> {
        let one = |left: Option<Symbol>, right| left.zip(right).is_none().then(|| left.or(right));
        let (plus, minus) = (one(self.plus, other.plus)?, one(self.minus, other.minus)?);
        let (plus, minus) = if plus == minus { (None, None) } else { (plus, minus) };
        Some(Sum { plus, minus, offset: self.offset.wrapping_add(other.offset) })
    }

    fn negated(self) -> Sum {
        Sum { plus: self.minus, minus: self.plus, offset: self.offset.wrapping_neg() }
    }

    fn number(self) -> Option<i64> {
        self.plus.or(self.minus).is_none().then_some(self.offset)
    }
}

/// A place in an [`Image`]. Lanes of a vector need not start at a byte.
#[derive(Clone, Copy)]
struct Place {
    offset: u64,
    bit: u32,
}

impl Image {
    pub fn new(symbol: Symbol) -> Image {
        Image { symbol, bytes: Vec::new(), relocs: Vec::new() }
    }

    fn extend_to(&mut self, length: u64, at: usize) -> Result<()> {
        if length > MAX_IMAGE {
            return Err(unsupported(at, "a global with more than 2 GiB of initialized data"));
        }
        self.bytes.resize(self.bytes.len().max(length as usize), 0);
        Ok(())
    }

    fn write(&mut self, place: Place, bits: u32, words: &[u64], at: usize) -> Result<()> {
        for (done, &word) in (0..bits).step_by(64).zip(words) {
            let word = word & u64::MAX >> 64u32.saturating_sub(bits - done);
            let shifted = u128::from(word) << (place.bit % 8);
            let start = place.offset + u64::from((place.bit + done) / 8);
            if let Some(highest) = shifted.checked_ilog2() {
                self.extend_to(start + u64::from(highest / 8 + 1), at)?;
                let bytes = self.bytes[start as usize..].iter_mut();
                bytes.zip(shifted.to_le_bytes()).for_each(|(byte, new)| *byte |= new);
            }
        }
        Ok(())
    }

    fn write_sum(&mut self, place: Place, bits: u32, sum: Sum, at: usize) -> Result<()> {
        let offset = place.offset + u64::from(place.bit / 8);
        let (symbol, addend, origin) = match (sum.plus, sum.minus, bits) {
            (None, None, _) => return self.write(place, bits, &[sum.offset as u64], at),
            (Some(symbol), None, 64) => (symbol, sum.offset, Origin::Zero),
            (Some(symbol), Some(base), 32) if base == self.symbol => {
                (symbol, sum.offset.wrapping_add(offset as i64), Origin::Itself)
            }
            (Some(symbol), Some(base), 8 | 16 | 32 | 64)
                if base != self.symbol && place.bit.is_multiple_of(8) =>
            {
                (symbol, sum.offset, Origin::Label(base, Type::int(bits)))
            }
            _ => {
                let message = "data can hold a 64-bit address, a 32-bit distance from its own \
                    global or a distance between blocks, but no other expression of addresses";
                return Err(error(at, message));
            }
        };
        self.relocs.push(DataReloc { offset, symbol, addend, origin });
        Ok(())
    }
}

impl Top<'_> {
    pub(super) fn initializer(
        &mut self,
        image: &mut Image,
        ty: Ty,
        offset: u64,
        depth: u32,
    ) -> Result<()> {
        let (at, place) = (self.lexer.at(), Place { offset, bit: 0 });
        let depth = deeper(depth, at)?;
        match ty {
            Ty::Value(ty) if !ty.is_vector() => self.scalar(image, ty, place),
            _ if self.eat_zero() => Ok(()),
            Ty::Value(ty) => self.vector(image, ty, offset),
            _ if self.lexer.eat_word("c") => self.characters(image, ty, offset),
            _ => {
                let mut members = self.types.open_aggregate(&mut self.lexer, ty)?;
                while let Some(member) = members.next(&mut self.lexer, &mut self.types)? {
                    self.initializer(image, member.ty, offset + member.offset, depth)?;
                }
                Ok(())
            }
        }
    }

    fn eat_zero(&mut self) -> bool {
        ["zeroinitializer", "undef", "poison"].iter().any(|word| self.lexer.eat_word(word))
    }

    fn characters(&mut self, image: &mut Image, ty: Ty, offset: u64) -> Result<()> {
        let at = self.lexer.at();
        image.extend_to(offset, at)?;
        unescape(self.lexer.string()?, &mut image.bytes);
        let length = image.bytes.len() as u64 - offset;
        if self.types.shape(ty) != Some(&Shape::Array { element: Ty::Value(Type::I8), length }) {
            return Err(self.types.string_mismatch(ty, length, at));
        }
        let used = image.bytes[offset as usize..].iter().rposition(|&byte| byte != 0);
        image.bytes.truncate(offset as usize + used.map_or(0, |last| last + 1));
        Ok(())
    }

    fn vector(&mut self, image: &mut Image, ty: Type, offset: u64) -> Result<()> {
        let is_splat = self.lexer.eat_word("splat");
        let (open, close) = if is_splat { (b'(', b')') } else { (b'<', b'>') };
        self.lexer.expect(open)?;
        let first = self.lexer.at();
        for lane in 0..ty.lanes() {
            if is_splat {
                self.lexer.seek(first);
            } else if lane > 0 {
                self.lexer.expect(b',')?;
            }
            self.types.expect(&mut self.lexer, Ty::Value(ty.element()))?;
            self.scalar(image, ty.element(), Place { offset, bit: lane * ty.element_bits() })?;
        }
        self.lexer.expect(close)
    }

    fn scalar(&mut self, image: &mut Image, ty: Type, place: Place) -> Result<()> {
        let at = self.lexer.at();
        if !ty.is_float() && ty.bits() <= 64 {
            let sum = self.expression(ty, 0)?;
            image.write_sum(place, ty.bits(), sum, at)
        } else if self.eat_zero() {
            Ok(())
        } else {
            image.write(place, ty.bits(), &literal::scalar(&mut self.lexer, ty)?, at)
        }
    }

    /// A constant pointer, or an integer of at most 64 bits.
    pub(super) fn expression(&mut self, ty: Type, depth: u32) -> Result<Sum> {
        let at = self.lexer.at();
        let number = |value| Sum { offset: Imm::constant(ty, value).int(), ..Sum::default() };
        if ty.is_int()
            && let Some(value) = literal::small_integer(&mut self.lexer)
        {
            return Ok(number(value));
        }
        if ty.is_pointer() && self.lexer.peek() == b'@' {
            return Ok(Sum { plus: Some(self.reference()?), ..Sum::default() });
        }
        let depth = deeper(depth, at)?;
        let (found, sum) = match self.lexer.word() {
            "zeroinitializer" | "undef" | "poison" => return Ok(number(0)),
            "dso_local_equivalent" | "no_cfi" => return self.expression(ty, depth),
            word @ ("getelementptr" | "blockaddress" | "ptrtoint" | "ptrtoaddr" | "inttoptr"
            | "bitcast" | "trunc" | "add" | "sub" | "mul" | "xor") => {
                attributes::skip_flags(&mut self.lexer)?;
                self.lexer.expect(b'(')?;
                let result = self.operation(word, at, depth)?;
                self.lexer.expect(b')')?;
                result
            }
            word if self.lexer.peek() == b'(' => {
                return Err(unsupported(at, format_args!("`{word}` in an initializer")));
            }
            _ => {
                self.lexer.seek(at);
                return Ok(number(literal::scalar(&mut self.lexer, ty)?[0] as i64));
            }
        };
        if found != ty {
            return Err(self.types.mismatch(Ty::Value(ty), Ty::Value(found), at));
        }
        Ok(sum.number().map_or(sum, number))
    }

    fn typed_expression(&mut self, depth: u32) -> Result<(Type, Sum)> {
        let at = self.lexer.at();
        let ty = self.types.parse_value(&mut self.lexer)?;
        if ty.is_vector() || ty.is_float() || ty.bits() > 64 {
            let ty = self.types.show(Ty::Value(ty));
            return Err(unsupported(at, format_args!("an expression of `{ty}` in an initializer")));
        }
        Ok((ty, self.expression(ty, depth)?))
    }

    /// What stands between the parentheses of the expression `name`.
    fn operation(&mut self, name: &str, at: usize, depth: u32) -> Result<(Type, Sum)> {
        let inexpressible = || unsupported(at, format!("this `{name}` of addresses in data"));
        match name {
            "getelementptr" => self.element_address(depth),
            "blockaddress" => {
                let function = self.reference()?;
                self.lexer.expect(b',')?;
                let block = self.lexer.name(b'%')?;
                Ok((
                    Type::P0,
                    Sum { plus: Some(self.label(function, block, at)), ..Sum::default() },
                ))
            }
            "add" | "sub" | "mul" | "xor" => {
                let (ty, left) = self.typed_expression(depth)?;
                self.lexer.expect(b',')?;
                self.types.expect(&mut self.lexer, Ty::Value(ty))?;
                let right = self.expression(ty, depth)?;
                let numbers = left.number().zip(right.number());
                let sum = match name {
                    "add" => left.add(right),
                    "sub" => left.add(right.negated()),
                    "mul" => numbers.map(|(a, b)| Sum { offset: a.wrapping_mul(b), ..left }),
                    _ => numbers.map(|(a, b)| Sum { offset: a ^ b, ..left }),
                };
                Ok((ty, sum.ok_or_else(inexpressible)?))
            }
            _ => {
                let (from, mut sum) = self.typed_expression(depth)?;
                self.lexer.expect_word("to")?;
                let to = self.types.parse_value(&mut self.lexer)?;
                if from.bits() < to.bits().min(64) {
                    sum.offset = sum.number().ok_or_else(inexpressible)? & !(-1 << from.bits());
                }
                Ok((to, sum))
            }
        }
    }

    fn element_address(&mut self, depth: u32) -> Result<(Type, Sum)> {
        let mut ty = self.types.parse_sized(&mut self.lexer)?;
        self.lexer.expect(b',')?;
        self.types.expect(&mut self.lexer, Ty::Value(Type::P0))?;
        let mut sum = self.expression(Type::P0, depth)?;
        let mut is_first = true;
        while self.lexer.eat(b',') {
            attributes::skip_flags(&mut self.lexer)?;
            let at = self.lexer.at();
            let index = self.typed_expression(depth)?.1.number();
            let index = index.ok_or_else(|| unsupported(at, "an address as an index in data"))?;
            let offset;
            (ty, offset) = self.types.step(ty, index, std::mem::take(&mut is_first), at)?;
            sum.offset = sum.offset.wrapping_add(offset);
        }
        Ok((Type::P0, sum))
    }
}
