//! `getelementptr`, an index at a time. All constant parts are added last, where an addressing mode
//! can take them.

use legato_mir::{Extension, Imm, Opcode, Position, Reg, Type};

use super::Lowering;
use crate::lower::types::Ty;
use crate::{Result, error};

/// A `getelementptr` with the indices so far.
pub struct ElementAddress {
    address: Reg,
    /// The bytes that are still to be added.
    offset: i64,
    /// What the address points to.
    ty: Ty,
    has_index: bool,
}

impl Lowering<'_> {
    /// `at` is where the `base` stands.
    #[inline]
    pub fn start_element_address(&self, ty: Ty, base: Reg, at: Position) -> Result<ElementAddress> {
        let found = self.mir.ty(base);
        if !found.is_pointer() {
            return Err(self.types().mismatch(Ty::Value(Type::P0), Ty::Value(found), at));
        }
        Ok(ElementAddress { address: base, offset: 0, ty, has_index: false })
    }

    /// An index that is a literal of the scalar type `ty`, and so needs no register.
    #[inline]
    pub fn add_literal_index(
        &self,
        element: &mut ElementAddress,
        ty: Type,
        index: i64,
        at: Position,
    ) -> Result<()> {
        self.step(element, Imm::constant(ty, index).int(), at)
    }

    pub fn add_index(
        &mut self,
        element: &mut ElementAddress,
        index: Reg,
        at: Position,
    ) -> Result<()> {
        let func = &*self.mir.func;
        let constant = func.splat(index).and_then(|lane| func.constant(lane));
        let [address, index] = self.broadcast(element.address, index, at)?;
        element.address = address;
        if let Some(index) = constant {
            return self.step(element, index, at);
        }
        let Some(counted) = self.types().counted(element.ty, !element.has_index) else {
            return Err(self.types().no_member(element.ty, "at a variable index", at));
        };
        let index = self.with_width(index, 64, Extension::Sign);
        let offset = self.scale(index, self.types().measures(counted).size);
        element.address = self.binary(Opcode::PtrAdd, address, offset);
        element.ty = counted;
        element.has_index = true;
        Ok(())
    }

    #[inline]
    pub fn finish_element_address(&mut self, element: ElementAddress) -> Reg {
        let ElementAddress { address, offset, .. } = element;
        if offset == 0 {
            return address;
        }
        if self.mir.ty(address).is_vector() {
            return self.mir.offset(address, offset);
        }
        let offset = self.integer(Type::I64, offset);
        self.emit_value(Opcode::PtrAdd, Type::P0, [address, offset], Imm::None)
    }

    #[inline]
    fn step(&self, element: &mut ElementAddress, index: i64, at: Position) -> Result<()> {
        let (ty, offset) = self.types().step(element.ty, index, !element.has_index, at)?;
        element.ty = ty;
        element.offset = element.offset.wrapping_add(offset);
        element.has_index = true;
        Ok(())
    }

    /// Gives an address and an index the same number of lanes.
    #[inline]
    fn broadcast(&mut self, address: Reg, index: Reg, at: Position) -> Result<[Reg; 2]> {
        let addresses = self.mir.ty(address);
        let indices = self.mir.ty(index);
        if addresses.same_shape(indices) {
            Ok([address, index])
        } else if !addresses.is_vector() {
            Ok([self.mir.splat(indices, address), index])
        } else if !indices.is_vector() {
            Ok([address, self.mir.splat(addresses, index)])
        } else {
            Err(error(at, format!("expected an index of {} lanes", addresses.lanes())))
        }
    }

    /// `count` times `size`.
    pub(super) fn scale(&mut self, count: Reg, size: u64) -> Reg {
        match size {
            1 => count,
            _ if size.is_power_of_two() => {
                self.mir.op_constant(Opcode::Shl, count, size.ilog2().into())
            }
            _ => self.mir.op_constant(Opcode::Mul, count, size as i64),
        }
    }
}
