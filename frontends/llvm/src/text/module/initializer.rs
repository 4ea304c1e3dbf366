//! The initializers of globals, written straight into their images.

use legato_mir::{Opcode, Position, Type};

use super::ModuleReader;
use crate::lower::module::{Image, Place, Sum};
use crate::lower::types::Ty;
use crate::text::attributes::skip_flags;
use crate::text::lexer::unescape;
use crate::text::{Label, literal};
use crate::{Result, deeper, unsupported};

impl ModuleReader<'_> {
    /// A constant of type `ty`, which lies `offset` bytes into the image.
    pub(super) fn initializer(
        &mut self,
        image: &mut Image,
        ty: Ty,
        offset: u64,
        depth: u32,
    ) -> Result<()> {
        let depth = deeper(depth, self.lexer.position())?;
        match ty {
            Ty::Value(ty) if !ty.is_vector() => self.scalar(image, ty, Place { offset, bit: 0 }),
            _ if self.eat_zero() => Ok(()),
            Ty::Value(ty) => self.vector(image, ty, offset),
            _ if self.lexer.eat_word("c") => {
                let at = self.lexer.position();
                let bytes = unescape(self.lexer.string()?);
                self.lower.types.expect_string(ty, bytes.len(), at)?;
                image.write_bytes(offset, &bytes, at)
            }
            _ => {
                let mut members = self.parser().open_aggregate(ty)?;
                while let Some(member) = self.parser().next_member(&mut members)? {
                    self.initializer(image, member.ty, offset + member.offset, depth)?;
                }
                Ok(())
            }
        }
    }

    /// Takes a constant for which zeros will do.
    fn eat_zero(&mut self) -> bool {
        ["zeroinitializer", "undef", "poison"].iter().any(|word| self.lexer.eat_word(word))
    }

    fn vector(&mut self, image: &mut Image, ty: Type, offset: u64) -> Result<()> {
        let is_splat = self.lexer.eat_word("splat");
        let [open, close] = if is_splat { *b"()" } else { *b"<>" };
        self.lexer.expect(open)?;
        let first_lane = self.lexer;
        for lane in 0..ty.lanes() {
            if is_splat {
                self.lexer = first_lane;
            } else if lane > 0 {
                self.lexer.expect(b',')?;
            }
            self.parser().expect_type(Ty::Value(ty.element()))?;
            self.scalar(image, ty.element(), Place { offset, bit: lane * ty.element_bits() })?;
        }
        self.lexer.expect(close)
    }

    fn scalar(&mut self, image: &mut Image, ty: Type, place: Place) -> Result<()> {
        let at = self.lexer.position();
        if Sum::holds(ty) {
            let sum = self.expression(ty, 0)?;
            image.write_sum(place, ty.bits(), sum, at)
        } else if self.eat_zero() {
            Ok(())
        } else {
            image.write_bits(place, ty.bits(), &literal::scalar(&mut self.lexer, ty)?, at)
        }
    }

    /// A constant pointer, or an integer of at most 64 bits.
    pub(super) fn expression(&mut self, ty: Type, depth: u32) -> Result<Sum> {
        if ty.is_int()
            && let Some(value) = literal::small_integer(&mut self.lexer)
        {
            return Ok(Sum::number(ty, value));
        }
        if ty.is_pointer() && self.lexer.peek() == b'@' {
            return self.reference().map(Sum::address);
        }
        let before = self.lexer;
        let at = self.lexer.position();
        let depth = deeper(depth, at)?;
        match self.lexer.word() {
            "zeroinitializer" | "undef" | "poison" => Ok(Sum::default()),
            "dso_local_equivalent" | "no_cfi" => self.expression(ty, depth),
            name @ ("getelementptr" | "blockaddress" | "ptrtoint" | "ptrtoaddr" | "inttoptr"
            | "bitcast" | "trunc" | "add" | "sub" | "mul" | "xor") => {
                skip_flags(&mut self.lexer)?;
                self.lexer.expect(b'(')?;
                let (found, sum) = self.operation(name, at, depth)?;
                self.lexer.expect(b')')?;
                self.lower.types.expect(Ty::Value(ty), Ty::Value(found), at)?;
                sum.ok_or_else(|| unsupported(at, format!("this `{name}` of addresses in data")))
            }
            name if self.lexer.peek() == b'(' => {
                Err(unsupported(at, format_args!("`{name}` in an initializer")))
            }
            _ => {
                self.lexer = before;
                Ok(Sum::number(ty, literal::scalar(&mut self.lexer, ty)?[0] as i64))
            }
        }
    }

    fn typed_expression(&mut self, depth: u32) -> Result<(Type, Sum)> {
        let at = self.lexer.position();
        let ty = self.parser().value_type()?;
        if !Sum::holds(ty) {
            let ty = self.lower.types.show(Ty::Value(ty));
            return Err(unsupported(at, format_args!("an expression of `{ty}` in an initializer")));
        }
        Ok((ty, self.expression(ty, depth)?))
    }

    /// What stands between the parentheses of the expression `name`: its type, and its value if data
    /// can hold that.
    fn operation(&mut self, name: &str, at: Position, depth: u32) -> Result<(Type, Option<Sum>)> {
        match name {
            "getelementptr" => Ok((Type::P0, Some(self.element_address(depth)?))),
            "blockaddress" => Ok((Type::P0, Some(self.block_address(at)?))),
            "add" => self.binary(Opcode::Add, depth),
            "sub" => self.binary(Opcode::Sub, depth),
            "mul" => self.binary(Opcode::Mul, depth),
            "xor" => self.binary(Opcode::Xor, depth),
            _ => {
                let (from, sum) = self.typed_expression(depth)?;
                self.lexer.expect_word("to")?;
                let to = self.parser().value_type()?;
                Ok((to, sum.cast(from, to)))
            }
        }
    }

    fn binary(&mut self, opcode: Opcode, depth: u32) -> Result<(Type, Option<Sum>)> {
        let (ty, left) = self.typed_expression(depth)?;
        self.lexer.expect(b',')?;
        self.parser().expect_type(Ty::Value(ty))?;
        let right = self.expression(ty, depth)?;
        Ok((ty, left.binary(opcode, ty, right)))
    }

    fn block_address(&mut self, at: Position) -> Result<Sum> {
        let function = self.reference()?;
        self.lexer.expect(b',')?;
        let block = self.lexer.name(b'%')?;
        let symbol = self.lower.add_block_label(at);
        self.labels.entry(function).or_default().push(Label { symbol, block, at });
        Ok(Sum::address(symbol))
    }

    fn element_address(&mut self, depth: u32) -> Result<Sum> {
        let mut ty = self.parser().sized_type()?;
        self.lexer.expect(b',')?;
        self.parser().expect_type(Ty::Value(Type::P0))?;
        let mut address = self.expression(Type::P0, depth)?;
        let mut is_first = true;
        while self.lexer.eat(b',') {
            skip_flags(&mut self.lexer)?;
            let at = self.lexer.position();
            let (_, index) = self.typed_expression(depth)?;
            (ty, address) = address.indexed(&self.lower.types, ty, index, is_first, at)?;
            is_first = false;
        }
        Ok(address)
    }
}
