//! Loads, stores, atomic operations and stack space.

use legato_mir::{AliasTag, Ordering, Reg, Type};

use super::BodyReader;
use super::operand::Operand;
use crate::bitcode::codes::ATOMIC_OPERATIONS;
use crate::bitcode::container::Operands;
use crate::bitcode::values::Slot;
use crate::bitcode::{damaged, stated_alignment, unknown_record};
use crate::lower::function::{Access, Lowering, Value};
use crate::lower::types::check_address_space;
use crate::{Result, unsupported};

impl BodyReader<'_, '_> {
    #[inline(always)]
    pub(super) fn load(&mut self, mut record: Operands, is_atomic: bool) -> Result<Value> {
        let address = self.take_typed(&mut record)?;
        let ty = self.source.types.sized(record.take()?, self.at)?;
        let access = self.access(address, record, is_atomic)?;
        self.lower.load(ty, access, self.at)
    }

    #[inline(always)]
    pub(super) fn store(&mut self, mut record: Operands, is_atomic: bool) -> Result<Value> {
        let address = self.take_typed(&mut record)?;
        let value = self.take_typed(&mut record)?;
        let value = self.value(value)?;
        let access = self.access(address, record, is_atomic)?;
        self.lower.store(value, access, self.at)?;
        Ok(Value::Void)
    }

    /// The end of a load or a store.
    #[inline(always)]
    fn access(
        &mut self,
        address: Operand,
        mut record: Operands,
        is_atomic: bool,
    ) -> Result<Access> {
        let [align, volatile] = record.take_array()?;
        Ok(Access {
            address: self.reg_as(address, Type::P0)?,
            align: stated_alignment(align, self.at)?,
            volatile: volatile != 0,
            ordering: if is_atomic { Some(self.ordering(record.take()?)?) } else { None },
            tag: self.attached().and_then(|attached| self.access_tag(attached.access?)),
        })
    }

    #[inline(never)]
    fn access_tag(&self, node: u32) -> Option<AliasTag> {
        self.source.access_tags.get(&self.source.nodes.id(self.owner, node.into())).copied()
    }

    fn ordering(&self, code: u64) -> Result<Ordering> {
        Ok(match code {
            1 | 2 => Ordering::Relaxed,
            3 => Ordering::Acquire,
            4 => Ordering::Release,
            5 => Ordering::AcquireRelease,
            6 => Ordering::Sequential,
            _ => return Err(damaged(self.at, "an atomic operation has no memory order")),
        })
    }

    fn atomic_access(
        &self,
        address: Reg,
        align: u64,
        volatile: u64,
        ordering: u64,
    ) -> Result<Access> {
        Ok(Access {
            address,
            align: stated_alignment(align, self.at)?,
            volatile: volatile != 0,
            ordering: Some(self.ordering(ordering)?),
            tag: None,
        })
    }

    pub(super) fn atomic_rmw(&mut self, mut record: Operands) -> Result<Reg> {
        let address = self.take_typed(&mut record)?;
        let value = self.take_typed(&mut record)?;
        let [operation, volatile, ordering, _scope, align] = record.take_array()?;
        let unknown = || unknown_record("an atomic operation", operation as u32, self.at);
        let name = ATOMIC_OPERATIONS.get(operation as usize).ok_or_else(unknown)?;
        let opcode = Lowering::atomic_opcode(name, self.at)?;
        let address = self.reg_as(address, Type::P0)?;
        let value = self.reg(value)?;
        let access = self.atomic_access(address, align, volatile, ordering)?;
        Ok(self.lower.atomic_rmw(opcode, value, access))
    }

    pub(super) fn cmpxchg(&mut self, mut record: Operands) -> Result<Value> {
        let address = self.take_typed(&mut record)?;
        let expected = self.take_typed(&mut record)?;
        let new = self.take_untyped(&mut record)?;
        let [volatile, on_success, _scope, on_failure, _is_weak, align] = record.take_array()?;
        let address = self.reg_as(address, Type::P0)?;
        let expected = self.reg(expected)?;
        let new = self.reg_as(new, self.lower.reg_type(expected))?;
        let access = self.atomic_access(address, align, volatile, on_success)?;
        self.lower.cmpxchg(expected, new, access, self.ordering(on_failure)?, self.at)
    }

    pub(super) fn fence(&mut self, mut record: Operands) -> Result<Value> {
        self.lower.fence(self.ordering(record.take()?)?);
        Ok(Value::Void)
    }

    pub(super) fn va_arg(&mut self, mut record: Operands) -> Result<Reg> {
        let _list_type = record.take()?;
        let list = self.take_untyped(&mut record)?;
        let ty = self.source.types.value(record.take()?, self.at)?;
        let list = self.reg_as(list, Type::P0)?;
        Ok(self.lower.va_arg(list, ty))
    }

    #[inline(never)]
    pub(super) fn alloca(&mut self, mut record: Operands) -> Result<Reg> {
        const REFUSED: [(u64, &str); 2] = [(1 << 5, "inalloca"), (1 << 7, "swifterror")];
        let at = self.at;
        let [ty, count_type, count, flags] = record.take_array()?;
        check_address_space(record.get(0), at)?;
        if let Some((_, word)) = REFUSED.iter().find(|&&(flag, _)| flags & flag != 0) {
            return Err(unsupported(at, format_args!("an `alloca` that is `{word}`")));
        }
        // The flags lie between the low five bits of the alignment and its high three.
        let align = stated_alignment(flags & 0x1f | (flags >> 8 & 7) << 5, at)?;
        let ty = self.source.types.sized(ty, at)?;
        let count = Operand::absolute(count);
        if let Some(Slot::Integer(Type::I32, 1)) = self.slot(count) {
            return self.lower.alloca(ty, None, align, at);
        }
        let count_type = self.integer_type(count_type)?;
        let count = self.reg_as(count, count_type)?;
        self.lower.alloca(ty, Some(count), align, at)
    }
}
