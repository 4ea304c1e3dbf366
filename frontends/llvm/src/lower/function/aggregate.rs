//! The operations that take aggregates, register by register.

use std::ops::Range;

use legato_mir::{Position, Reg, Regs};

use super::{Lowering, Value};
use crate::Result;
use crate::lower::types::Ty;

impl Lowering<'_> {
    pub fn select(&mut self, condition: Reg, yes: Value, no: Value) -> Value {
        if let (Value::Reg(yes), Value::Reg(no)) = (yes, no) {
            return Value::Reg(self.mir.select(condition, yes, no));
        }
        let pairs = self.unpack(yes).into_iter().zip(self.unpack(no));
        let regs: Regs = pairs.map(|(yes, no)| self.mir.select(condition, yes, no)).collect();
        self.pack(self.type_of(yes), &regs)
    }

    /// A register has one value, so there is nothing to freeze.
    pub fn freeze(&mut self, value: Value) -> Value {
        value
    }

    /// Each index of the `path` comes with its position.
    pub fn extract_value(&mut self, whole: Value, path: &[(u64, Position)]) -> Result<Value> {
        let (ty, range) = self.member_at(self.type_of(whole), path)?;
        let regs = Regs::from_slice(&self.regs(&whole)[range]);
        Ok(self.pack(ty, &regs))
    }

    /// `at` is where the `member` stands.
    pub fn insert_value(
        &mut self,
        whole: Value,
        member: Value,
        at: Position,
        path: &[(u64, Position)],
    ) -> Result<Value> {
        let (expected, range) = self.member_at(self.type_of(whole), path)?;
        self.types().expect(expected, self.type_of(member), at)?;
        let mut regs = self.unpack(whole);
        regs[range].copy_from_slice(self.regs(&member));
        Ok(self.pack(self.type_of(whole), &regs))
    }

    /// The type of a member, and which of the aggregate's registers are its own.
    fn member_at(&self, mut ty: Ty, path: &[(u64, Position)]) -> Result<(Ty, Range<usize>)> {
        let types = self.types();
        let mut first = 0;
        for &(index, at) in path {
            let member = types.member(ty, index).ok_or_else(|| types.no_member(ty, index, at))?;
            ty = member.ty;
            first += member.first_leaf as usize;
        }
        Ok((ty, first..first + types.measures(ty).leaves as usize))
    }
}
