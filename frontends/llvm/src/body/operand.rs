//! Operands. All but a `%name` and a small integer become instructions right before their user.

use legato_mir::{Imm, Opcode, Reg, Regs, Symbol, Type};

use super::arithmetic::Operation;
use super::{Body, Value};
use crate::lexer::unescape;
use crate::types::{Shape, Ty};
use crate::{Result, deeper, error, literal, unsupported};

impl Body<'_, '_> {
    /// A scalar or vector operand, whose type has been read.
    #[inline(never)]
    pub(super) fn operand(&mut self, ty: Type) -> Result<Reg> {
        if self.lexer.peek() != b'%' {
            return self.constant(ty);
        }
        if let Some((number, digits)) = self.lexer.peek_digits(1)
            && let Some(reg) = self.locals.numbered(number)
            && self.mir.ty(reg) == ty
        {
            self.lexer.advance(1 + digits);
            return Ok(reg);
        }
        self.any_local(ty)
    }

    #[inline(never)]
    fn any_local(&mut self, ty: Type) -> Result<Reg> {
        self.local(Ty::Value(ty)).map(Value::register)
    }

    /// A type, and a scalar or vector operand.
    pub(super) fn typed(&mut self) -> Result<Reg> {
        let ty = self.types.parse_value(&mut self.lexer)?;
        self.operand(ty)
    }

    /// A type, which must be `ty`, and an operand.
    pub(super) fn typed_as(&mut self, ty: Type) -> Result<Reg> {
        self.types.expect(&mut self.lexer, Ty::Value(ty))?;
        self.operand(ty)
    }

    /// A type and an operand, which must be integers.
    pub(super) fn typed_integer(&mut self) -> Result<Reg> {
        let ty = self.integer_type()?;
        self.operand(ty)
    }

    #[inline]
    pub(super) fn integer_type(&mut self) -> Result<Type> {
        let at = self.lexer.at();
        match self.types.parse(&mut self.lexer)? {
            Ty::Value(ty) if ty.is_int() => Ok(ty),
            ty => Err(error(at, format!("expected an integer, found `{}`", self.types.show(ty)))),
        }
    }

    /// Appends the registers of an operand of any type.
    #[inline]
    pub(super) fn operands(&mut self, ty: Ty, regs: &mut Regs) -> Result<()> {
        match ty {
            Ty::Value(ty) => self.operand(ty).map(|reg| regs.push(reg)),
            _ => self.nested(|body| body.aggregate(ty, regs)),
        }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth = deeper(self.depth, self.lexer.at())?;
        let result = read(self);
        self.depth -= 1;
        result
    }

    #[inline(never)]
    fn constant(&mut self, ty: Type) -> Result<Reg> {
        if ty.is_scalar_int()
            && let Some(value) = literal::small_integer(&mut self.lexer)
        {
            return Ok(self.integer(ty, value));
        }
        match self.lexer.peek() {
            b'@' if ty == Type::P0 => self.global().map(|symbol| self.address_of(symbol)),
            b'<' if ty.is_vector() => self.nested(|body| body.vector(ty)),
            _ => self.nested(|body| body.keyword_constant(ty)),
        }
    }

    #[inline]
    pub(super) fn address_of(&mut self, symbol: Symbol) -> Reg {
        let is_shared = self.source.module.symbols[symbol].thread_local.is_none();
        let opcode = if is_shared { Opcode::GlobalValue } else { Opcode::ThreadLocal };
        self.mir.value(opcode, Type::P0, &[], Imm::Symbol(symbol))
    }

    #[inline(never)]
    fn keyword_constant(&mut self, ty: Type) -> Result<Reg> {
        let at = self.lexer.at();
        match self.lexer.word() {
            "null" if ty == Type::P0 => Ok(self.integer(ty, 0)),
            "zeroinitializer" => Ok(self.mir.constant(ty, 0)),
            "undef" | "poison" => Ok(self.mir.undef(ty)),
            "splat" if ty.is_vector() => {
                self.lexer.expect(b'(')?;
                let lane = self.typed_as(ty.element())?;
                self.lexer.expect(b')').map(|()| self.mir.splat(ty, lane))
            }
            "blockaddress" if ty == Type::P0 => self.block_address(at),
            "dso_local_equivalent" | "no_cfi" => self.constant(ty),
            word => match Operation::from_name(word) {
                Some(operation) => {
                    let value = self.operation(operation, true)?;
                    match self.type_of(value) {
                        found if found == Ty::Value(ty) => Ok(value.register()),
                        found => Err(self.types.mismatch(Ty::Value(ty), found, at)),
                    }
                }
                None => {
                    self.lexer.seek(at);
                    if ty.is_vector() {
                        return Err(literal::expected_value(&self.lexer, ty));
                    }
                    let words = literal::scalar(&mut self.lexer, ty)?;
                    Ok(self.mir.wide_constant(ty, |_, index| words[index as usize]))
                }
            },
        }
    }

    fn vector(&mut self, ty: Type) -> Result<Reg> {
        let (at, mut lanes) = (self.lexer.at(), Regs::new());
        self.lexer.advance(1);
        while self.lexer.has_item(lanes.is_empty(), b'>')? {
            lanes.push(self.typed_as(ty.element())?);
        }
        if lanes.len() != ty.lanes() as usize {
            return Err(error(at, format!("expected {} lanes, found {}", ty.lanes(), lanes.len())));
        }
        Ok(self.mir.build_vector(&lanes))
    }

    fn block_address(&mut self, at: usize) -> Result<Reg> {
        self.lexer.expect(b'(')?;
        if self.global()? != self.symbol {
            return Err(unsupported(at, "the address of another function's block in code"));
        }
        self.lexer.expect(b',')?;
        let block = self.block_reference()?;
        self.lexer.expect(b')')?;
        let blocks = self.mir.func.add_blocks([block]);
        Ok(self.mir.value(Opcode::BlockAddr, Type::P0, &[], blocks))
    }

    fn aggregate(&mut self, ty: Ty, regs: &mut Regs) -> Result<()> {
        let at = self.lexer.at();
        let leaves = self.types.leaves(ty, at)?;
        if self.lexer.peek() == b'%' {
            let value = self.local(ty)?;
            regs.extend(self.unpack(value));
        } else if self.lexer.eat_word("undef") || self.lexer.eat_word("poison") {
            regs.extend(leaves.iter().map(|leaf| self.mir.undef(leaf.0)));
        } else if self.lexer.eat_word("zeroinitializer") {
            regs.extend(leaves.iter().map(|leaf| self.mir.constant(leaf.0, 0)));
        } else if self.lexer.eat_word("c") {
            let mut bytes = Vec::new();
            unescape(self.lexer.string()?, &mut bytes);
            let (element, length) = (Ty::Value(Type::I8), bytes.len() as u64);
            if self.types.shape(ty) != Some(&Shape::Array { element, length }) {
                return Err(self.types.string_mismatch(ty, length, at));
            }
            regs.extend(bytes.iter().map(|&byte| self.mir.constant(Type::I8, byte.into())));
        } else {
            let mut members = self.types.open_aggregate(&mut self.lexer, ty)?;
            while let Some(member) = members.next(&mut self.lexer, self.types)? {
                self.operands(member.ty, regs)?;
            }
        }
        Ok(())
    }
}
