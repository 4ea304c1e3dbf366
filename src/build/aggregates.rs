//! The values of structs and arrays.
//!
//! A *small* aggregate, of a few scalars and vectors, is a list of registers: one for each of those
//! *leaves*, as memory would hold it. Any other, and any with a union, is the address of a copy that nothing writes. Such a
//! temporary's address does not escape, so it shares its memory with others once it is used up.

use legato_mir::{self as mir, Imm, Opcode, Reg, Regs, StackSlot};

use super::layout::Types;
use super::pieces::{Piece, recut};
use super::{Access, FunctionBuilder, Outcome, Type, Value};

/// The most leaves of a small aggregate.
const FEW_LEAVES: usize = 8;

impl Types {
    /// The leaves of `ty`, if it is a small aggregate.
    pub fn small_leaves(&self, ty: Type) -> Outcome<Option<&[Piece]>> {
        let leaves = self.layout(ty)?.leaves;
        let is_small = (1..=FEW_LEAVES).contains(&leaves.len()) && !self.has_union(ty);
        Ok(is_small.then_some(leaves))
    }
}

impl FunctionBuilder<'_> {
    pub(super) fn leaves_of(&self, ty: Type) -> Outcome<Option<Vec<Piece>>> {
        Ok(self.module.types.small_leaves(ty)?.map(<[Piece]>::to_vec))
    }

    pub(super) fn small_aggregate(&mut self, ty: Type, leaves: Regs) -> Value {
        let value = Value { leaves: Some(self.leaves.len() as u32), ..self.value(ty, leaves[0]) };
        self.note_references(ty, &leaves);
        self.leaves.push(leaves);
        value
    }

    /// The registers of `value`, if it is a small aggregate.
    pub(super) fn leaves(&self, value: Value) -> Option<Regs> {
        value.leaves.map(|index| self.leaves[index as usize].clone())
    }

    /// The address of new memory for a `ty`. It has whole words, as pieces in registers do.
    pub(super) fn temporary(&mut self, ty: Type) -> Outcome<Reg> {
        let layout = self.module.types.layout(ty)?;
        let size = layout.size.max(1).next_multiple_of(mir::Type::P0.bytes());
        let slot = self.func.slots.push(StackSlot::new(size, layout.align));
        let mut builder = self.emit();
        builder.inst(Opcode::LifetimeStart, &[], &[], Imm::Slot(slot));
        Ok(builder.frame_index(slot))
    }

    /// The address of a new copy of any value.
    pub(super) fn copy_to_temporary(&mut self, value: Value) -> Outcome<Reg> {
        let address = self.temporary(value.ty)?;
        self.write(address, value)?;
        Ok(address)
    }

    /// The value at `address`, which nothing writes any more.
    pub(super) fn read_final(&mut self, ty: Type, address: Reg) -> Outcome<Value> {
        if ty.in_register().is_some() || self.leaves_of(ty)?.is_some() {
            return self.read(ty, address);
        }
        Ok(self.value(ty, address))
    }

    pub(super) fn aggregate(&mut self, ty: Type, members: &[Value]) -> Outcome<Value> {
        for (index, &member) in members.iter().enumerate() {
            self.typed(member, self.module.types.member(ty, index)?.1)?;
        }
        if self.leaves_of(ty)?.is_some() {
            let mut leaves = Regs::new();
            // A member that is neither of these is empty.
            for &member in members {
                if member.ty.in_register().is_some() {
                    leaves.push(self.as_stored(member)?);
                } else if let Some(inner) = self.leaves(member) {
                    leaves.extend(inner);
                }
            }
            return Ok(self.small_aggregate(ty, leaves));
        }
        let whole = self.temporary(ty)?;
        for (index, &member) in members.iter().enumerate() {
            let (offset, _) = self.module.types.member(ty, index)?;
            let address = self.emit().offset(whole, offset.into());
            self.write(address, member)?;
        }
        Ok(self.value(ty, whole))
    }

    /// A union whose first bytes are those of `members`, which is one value of a field's type.
    pub(super) fn union(&mut self, ty: Type, fields: &[Type], members: &[Value]) -> Outcome<Value> {
        let &[member] = members else {
            return Err(format!("a union is made of one member, not of {}", members.len()));
        };
        self.typed(member, member.ty)?;
        if fields.iter().all(|&field| self.typed(member, field).is_err()) {
            let types = &self.module.types;
            return Err(format!("{} has no field of {}", types.name(ty), types.name(member.ty)));
        }
        let whole = self.temporary(ty)?;
        self.write(whole, member)?;
        Ok(self.value(ty, whole))
    }

    pub(super) fn member_of(&mut self, whole: Value, index: usize) -> Outcome<Value> {
        let (offset, ty) = self.module.types.member(whole.ty, index)?;
        let Some(values) = self.leaves(whole) else {
            let address = self.emit().offset(whole.reg, offset.into());
            return self.read(ty, address);
        };
        let leaves = self.module.types.layout(whole.ty)?.leaves;
        let values = &values[leaves.partition_point(|&(start, _)| start < offset)..];
        if ty.in_register().is_some() {
            return Ok(self.value_of_stored(ty, values[0]));
        }
        match self.leaves_of(ty)? {
            Some(inner) => Ok(self.small_aggregate(ty, values[..inner.len()].into())),
            None => self.temporary(ty).map(|empty| self.value(ty, empty)),
        }
    }

    /// The aggregate that has crossed a call as these `values` of `pieces`.
    pub(super) fn join_pieces(
        &mut self,
        ty: Type,
        pieces: &[Piece],
        values: &[Reg],
    ) -> Outcome<Value> {
        if let Some(leaves) = self.leaves_of(ty)? {
            let leaves = recut(&mut self.emit(), pieces, values, &leaves);
            return Ok(self.small_aggregate(ty, leaves));
        }
        let address = self.temporary(ty)?;
        self.store_pieces(address, pieces, values, Access::new());
        Ok(self.value(ty, address))
    }

    /// The `pieces` in which an aggregate crosses a call.
    pub(super) fn cut_into_pieces(&mut self, value: Value, pieces: &[Piece]) -> Outcome<Regs> {
        Ok(match self.leaves_of(value.ty)?.zip(self.leaves(value)) {
            Some((leaves, values)) => recut(&mut self.emit(), &leaves, &values, pieces),
            None => self.load_pieces(value.reg, pieces, Access::new()),
        })
    }
}
