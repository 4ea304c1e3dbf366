//! Operands, and the types before them.
//!
//! Each method first tries what LLVM writes most, such as `i32 %7`, and has the general case out of
//! line.

use legato_mir::{Position, Reg, Regs, Type};

use super::BodyReader;
use super::operation::Operation;
use crate::lower::function::Value;
use crate::lower::types::Ty;
use crate::text::lexer::unescape;
use crate::text::literal;
use crate::text::types::common_type;
use crate::{Result, deeper, error};

impl BodyReader<'_, '_> {
    /// A type that has a size.
    #[inline(always)]
    pub(super) fn sized_type(&mut self) -> Result<Ty> {
        match common_type(&mut self.lexer) {
            Some(ty) => Ok(Ty::Value(ty)),
            None => self.parser().sized_type(),
        }
    }

    /// The type of a scalar or a vector.
    #[inline(always)]
    pub(super) fn value_type(&mut self) -> Result<Type> {
        match common_type(&mut self.lexer) {
            Some(ty) => Ok(ty),
            None => self.parser().value_type(),
        }
    }

    #[inline]
    pub(super) fn integer_type(&mut self) -> Result<Type> {
        let at = self.lexer.position();
        let ty = match common_type(&mut self.lexer) {
            Some(ty) => Ty::Value(ty),
            None => self.parser().ty()?,
        };
        match ty {
            Ty::Value(ty) if ty.is_int() => Ok(ty),
            _ => {
                let found = self.lower.types().show(ty);
                Err(error(at, format!("expected an integer, found `{found}`")))
            }
        }
    }

    /// A scalar or vector operand, whose type has been read.
    #[inline(always)]
    pub(super) fn operand(&mut self, ty: Type) -> Result<Reg> {
        if self.lexer.peek() != b'%' {
            return self.constant(ty);
        }
        match self.numbered_operand(ty) {
            Some(reg) => Ok(reg),
            None => self.any_local(ty),
        }
    }

    /// Takes a `%7` that is defined and has this type. It is a short cut, as a phrase is.
    #[inline(never)]
    fn numbered_operand(&mut self, ty: Type) -> Option<Reg> {
        let (number, length) = self.lexer.peek_numbered_local()?;
        let reg = self.locals.numbered_reg(number)?;
        if self.lower.reg_type(reg) != ty {
            return None;
        }
        self.lexer.step(length);
        Some(reg)
    }

    #[inline(never)]
    fn any_local(&mut self, ty: Type) -> Result<Reg> {
        self.local(Ty::Value(ty)).map(reg_of)
    }

    /// A type, and a scalar or vector operand.
    #[inline]
    pub(super) fn typed(&mut self) -> Result<Reg> {
        let ty = self.value_type()?;
        self.operand(ty)
    }

    /// A type, which must be `ty`, and an operand.
    pub(super) fn typed_as(&mut self, ty: Type) -> Result<Reg> {
        self.parser().expect_type(Ty::Value(ty))?;
        self.operand(ty)
    }

    /// A type and an operand, which must be integers.
    pub(super) fn typed_integer(&mut self) -> Result<Reg> {
        let ty = self.integer_type()?;
        self.operand(ty)
    }

    /// An operand of any type, which has been read.
    #[inline(always)]
    pub(super) fn value(&mut self, ty: Ty) -> Result<Value> {
        match ty {
            Ty::Value(ty) => self.operand(ty).map(Value::Reg),
            _ => self.nested(|reader| reader.aggregate(ty)),
        }
    }

    /// A type, and an operand of any type.
    pub(super) fn typed_value(&mut self) -> Result<Value> {
        let ty = self.sized_type()?;
        self.value(ty)
    }

    /// Reads something that may hold further constants.
    #[inline(never)]
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth = deeper(self.depth, self.lexer.position())?;
        let result = read(self);
        self.depth -= 1;
        result
    }

    #[inline(never)]
    fn constant(&mut self, ty: Type) -> Result<Reg> {
        if ty.is_scalar_int()
            && let Some(value) = literal::small_integer(&mut self.lexer)
        {
            return Ok(self.lower.integer(ty, value));
        }
        match self.lexer.peek() {
            b'n' if ty == Type::P0 && self.lexer.eat_word("null") => Ok(self.lower.integer(ty, 0)),
            b'@' if ty == Type::P0 => self.global().map(|symbol| self.lower.global_address(symbol)),
            b'<' if ty.is_vector() => self.nested(|reader| reader.vector(ty)),
            _ => self.nested(|reader| reader.keyword_constant(ty)),
        }
    }

    fn keyword_constant(&mut self, ty: Type) -> Result<Reg> {
        let before = self.lexer;
        let at = self.lexer.position();
        match self.lexer.word() {
            "zeroinitializer" => self.lower.zero(Ty::Value(ty), at).map(reg_of),
            "undef" | "poison" => self.lower.undefined(Ty::Value(ty), at).map(reg_of),
            "splat" if ty.is_vector() => {
                self.lexer.expect(b'(')?;
                let lane = self.typed_as(ty.element())?;
                self.lexer.expect(b')')?;
                Ok(self.lower.splat(ty, lane))
            }
            "blockaddress" if ty == Type::P0 => self.block_address(at),
            "dso_local_equivalent" | "no_cfi" => self.constant(ty),
            word if let Some(operation) = Operation::from_name(word) => {
                let value = self.operation(operation, true)?;
                self.lower.types().expect(Ty::Value(ty), self.lower.type_of(value), at)?;
                Ok(reg_of(value))
            }
            _ if ty.is_vector() => Err(literal::expected_value(&before, ty)),
            _ => {
                self.lexer = before;
                let words = literal::scalar(&mut self.lexer, ty)?;
                Ok(self.lower.literal(ty, &words))
            }
        }
    }

    fn vector(&mut self, ty: Type) -> Result<Reg> {
        let at = self.lexer.position();
        let mut lanes = Regs::new();
        self.lexer.advance(1);
        while self.lexer.has_item(lanes.is_empty(), b'>')? {
            lanes.push(self.typed_as(ty.element())?);
        }
        if lanes.len() != ty.lanes() as usize {
            return Err(error(at, format!("expected {} lanes, found {}", ty.lanes(), lanes.len())));
        }
        Ok(self.lower.vector(&lanes))
    }

    fn block_address(&mut self, at: Position) -> Result<Reg> {
        self.lexer.expect(b'(')?;
        let function = self.global()?;
        self.lower.check_block_owner(function, at)?;
        self.lexer.expect(b',')?;
        let block = self.block_reference()?;
        self.lexer.expect(b')')?;
        Ok(self.lower.block_address(block))
    }

    fn aggregate(&mut self, ty: Ty) -> Result<Value> {
        let at = self.lexer.position();
        self.lower.types().check_fits_registers(ty, at)?;
        if self.lexer.peek() == b'%' {
            self.local(ty)
        } else if self.lexer.eat_word("undef") || self.lexer.eat_word("poison") {
            self.lower.undefined(ty, at)
        } else if self.lexer.eat_word("zeroinitializer") {
            self.lower.zero(ty, at)
        } else if self.lexer.eat_word("c") {
            let bytes = unescape(self.lexer.string()?);
            self.lower.types().expect_string(ty, bytes.len(), at)?;
            Ok(self.lower.string(ty, &bytes))
        } else {
            let mut members = self.parser().open_aggregate(ty)?;
            let mut values = Vec::new();
            while let Some(member) = self.parser().next_member(&mut members)? {
                values.push(self.value(member.ty)?);
            }
            Ok(self.lower.aggregate(ty, &values))
        }
    }
}

/// The register of a value that is known to be a scalar or a vector.
fn reg_of(value: Value) -> Reg {
    let Value::Reg(reg) = value else { unreachable!("the value's type was checked") };
    reg
}
