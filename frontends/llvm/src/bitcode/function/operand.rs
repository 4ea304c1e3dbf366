//! Operands and blocks.
//!
//! An instruction names a value by its distance back from the instruction's own number. Where the
//! operand's type does not follow from the rest, one that is defined later comes with its type.

use legato_mir::{Block, Diagnostic, Reg, Type};

use super::BodyReader;
use crate::bitcode::container::Operands;
use crate::bitcode::damaged;
use crate::bitcode::values::Slot;
use crate::lower::function::Value;
use crate::lower::types::Ty;
use crate::{Result, error, unsupported};

/// A value that has been named, but has no register yet if it is a constant.
#[derive(Clone, Copy)]
pub struct Operand {
    pub id: u32,
    /// The number of its type, if it is defined later.
    ty: u32,
}

impl Operand {
    /// One that is named by its own number, and must be defined.
    #[inline(always)]
    pub fn absolute(id: u64) -> Operand {
        Operand { id: id.try_into().unwrap_or(u32::MAX), ty: u32::MAX }
    }
}

impl BodyReader<'_, '_> {
    /// Takes an operand whose type is known from the rest.
    #[inline(always)]
    pub(super) fn take_untyped(&self, record: &mut Operands) -> Result<Operand> {
        let id = (self.tables.values.len() as u32).wrapping_sub(record.take()? as u32);
        Ok(Operand { id, ty: u32::MAX })
    }

    #[inline(always)]
    pub(super) fn take_typed(&self, record: &mut Operands) -> Result<Operand> {
        let mut operand = self.take_untyped(record)?;
        if operand.id as usize >= self.tables.values.len() {
            operand.ty = record.take()? as u32;
        }
        Ok(operand)
    }

    #[inline(always)]
    pub(super) fn slot(&self, operand: Operand) -> Option<Slot> {
        self.tables.values.get(operand.id as usize).copied()
    }

    /// An operand of any type.
    #[inline(always)]
    pub(super) fn value(&mut self, operand: Operand) -> Result<Value> {
        match self.slot(operand) {
            Some(Slot::Reg(reg)) => Ok(Value::Reg(reg)),
            Some(Slot::Integer(ty, value)) => Ok(Value::Reg(self.lower.integer(ty, value))),
            _ => self.rare_value(operand, None),
        }
    }

    /// An operand that must have the type `ty`.
    #[inline(always)]
    pub(super) fn value_as(&mut self, operand: Operand, ty: Ty) -> Result<Value> {
        match ty {
            Ty::Value(ty) => self.reg_as(operand, ty).map(Value::Reg),
            _ => self.rare_value(operand, Some(ty)),
        }
    }

    /// A scalar or a vector.
    #[inline(always)]
    pub(super) fn reg(&mut self, operand: Operand) -> Result<Reg> {
        match self.slot(operand) {
            Some(Slot::Reg(reg)) => Ok(reg),
            _ => self.rare_reg(operand, None),
        }
    }

    /// The same, which must have the type `ty`.
    #[inline(always)]
    pub(super) fn reg_as(&mut self, operand: Operand, ty: Type) -> Result<Reg> {
        match self.slot(operand) {
            Some(Slot::Reg(reg)) if self.lower.reg_type(reg) == ty => Ok(reg),
            Some(Slot::Integer(own, value)) if own == ty => Ok(self.lower.integer(ty, value)),
            _ => self.rare_reg(operand, Some(Ty::Value(ty))),
        }
    }

    /// An integer, or a vector of such.
    #[inline]
    pub(super) fn integer(&mut self, operand: Operand) -> Result<Reg> {
        let reg = self.reg(operand)?;
        let ty = self.lower.reg_type(reg);
        if ty.is_int() { Ok(reg) } else { Err(self.wrong_type("an integer", Ty::Value(ty))) }
    }

    #[inline(never)]
    fn rare_reg(&mut self, operand: Operand, expected: Option<Ty>) -> Result<Reg> {
        match self.rare_value(operand, expected)? {
            Value::Reg(reg) => Ok(reg),
            other => Err(self.wrong_type("a scalar or a vector", self.lower.type_of(other))),
        }
    }

    #[inline(never)]
    fn rare_value(&mut self, operand: Operand, expected: Option<Ty>) -> Result<Value> {
        let value = match self.slot(operand) {
            Some(Slot::Reg(reg)) => Value::Reg(reg),
            Some(Slot::Aggregate(id, regs)) => Value::Aggregate(id, regs),
            Some(Slot::Integer(ty, value)) => Value::Reg(self.lower.integer(ty, value)),
            Some(Slot::Global(symbol)) => Value::Reg(self.lower.global_address(symbol)),
            Some(Slot::Constant { ty, record }) => self.constant(operand, ty, record)?,
            Some(Slot::Intrinsic(_) | Slot::Special) => {
                let construct = "the address of a global whose name starts with `llvm.`";
                return Err(unsupported(self.at, construct));
            }
            None => self.placeholder(operand, expected)?,
        };
        if let Some(expected) = expected {
            self.lower.types().expect(expected, self.lower.type_of(value), self.at)?;
        }
        Ok(value)
    }

    fn placeholder(&mut self, operand: Operand, expected: Option<Ty>) -> Result<Value> {
        if let Some(&known) = self.tables.placeholders.get(&operand.id) {
            return Ok(known);
        }
        let ty = match expected {
            Some(ty) => ty,
            None => self.source.types.sized(operand.ty.into(), self.at)?,
        };
        let placeholder = self.lower.placeholder(ty, self.at)?;
        self.tables.placeholders.insert(operand.id, placeholder);
        Ok(placeholder)
    }

    /// Gives the next number to a result, unless that is `void`.
    #[inline(always)]
    pub(super) fn define(&mut self, value: Value) -> Result<()> {
        let slot = match value {
            Value::Void => return Ok(()),
            Value::Reg(reg) => Slot::Reg(reg),
            Value::Aggregate(id, regs) => Slot::Aggregate(id, regs),
        };
        if !self.tables.placeholders.is_empty() {
            self.resolve_placeholder(value)?;
        }
        self.tables.values.push(slot);
        Ok(())
    }

    #[inline(never)]
    fn resolve_placeholder(&mut self, value: Value) -> Result<()> {
        let id = self.tables.values.len() as u32;
        if let Some(placeholder) = self.tables.placeholders.remove(&id) {
            let expected = self.lower.type_of(placeholder);
            self.lower.types().expect(expected, self.lower.type_of(value), self.at)?;
            self.lower.resolve_placeholder(placeholder, value);
        }
        Ok(())
    }

    /// The block with this number.
    #[inline(always)]
    pub(super) fn block(&mut self, number: u64) -> Result<Block> {
        match self.tables.blocks.get_mut(number as usize) {
            Some(known) => Ok(*known.get_or_insert_with(|| self.lower.reserve_block())),
            None => Err(damaged(self.at, "a block is not defined")),
        }
    }

    #[cold]
    pub(super) fn wrong_type(&self, expected: &str, found: Ty) -> Diagnostic {
        error(self.at, format!("expected {expected}, found `{}`", self.lower.types().show(found)))
    }
}
