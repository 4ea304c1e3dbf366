//! The operations that take aggregates, register by register.

use std::ops::Range;

use legato_mir::Regs;

use super::{Body, Value};
use crate::Result;
use crate::types::Ty;

impl Body<'_, '_> {
    /// A type, and an operand of that type.
    pub(super) fn typed_operands(&mut self) -> Result<(Ty, Regs)> {
        let (ty, mut regs) = (self.types.parse_sized(&mut self.lexer)?, Regs::new());
        self.operands(ty, &mut regs)?;
        Ok((ty, regs))
    }

    pub(super) fn select(&mut self) -> Result<Value> {
        let condition = self.typed()?;
        self.lexer.expect(b',')?;
        let (ty, mut regs) = self.typed_operands()?;
        self.lexer.expect(b',')?;
        self.types.expect(&mut self.lexer, ty)?;
        let mut others = Regs::new();
        self.operands(ty, &mut others)?;
        for (reg, other) in regs.iter_mut().zip(others) {
            *reg = self.mir.select(condition, *reg, other);
        }
        Ok(self.locals.pack(ty, &regs))
    }

    /// A register has one value, so there is nothing to freeze.
    pub(super) fn freeze(&mut self) -> Result<Value> {
        let (ty, regs) = self.typed_operands()?;
        Ok(self.locals.pack(ty, &regs))
    }

    pub(super) fn extract_member(&mut self) -> Result<Value> {
        let (whole, regs) = self.typed_operands()?;
        let (ty, range) = self.member_path(whole)?;
        Ok(self.locals.pack(ty, &regs[range]))
    }

    pub(super) fn insert_member(&mut self) -> Result<Value> {
        let (whole, mut regs) = self.typed_operands()?;
        self.lexer.expect(b',')?;
        let at = self.lexer.at();
        let (found, member) = self.typed_operands()?;
        let (ty, range) = self.member_path(whole)?;
        if found != ty {
            return Err(self.types.mismatch(ty, found, at));
        }
        regs[range].copy_from_slice(&member);
        Ok(self.locals.pack(whole, &regs))
    }

    /// The type and the registers of the member that a list of indices selects.
    fn member_path(&mut self, mut ty: Ty) -> Result<(Ty, Range<usize>)> {
        let mut first = 0;
        self.lexer.expect(b',')?;
        loop {
            let (at, index) = (self.lexer.at(), self.lexer.number()?);
            let member =
                self.types.member(ty, index).ok_or_else(|| self.types.no_member(ty, index, at))?;
            (ty, first) = (member.ty, first + member.first_leaf as usize);
            if !self.lexer.eat_operand_comma() {
                return Ok((ty, first..first + self.types.measures(ty).leaves as usize));
            }
        }
    }
}
