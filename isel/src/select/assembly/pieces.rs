//! Operands that take several registers, or a register of another bank than their type has.

use legato_mir::{Reg, Type};
use smallvec::SmallVec;

use super::Selector;
use crate::{Address, Bank, Register, Target};

/// A value in the registers of its pieces, from the lowest up.
pub(super) type Pieces = SmallVec<[(Register, Type); 2]>;

/// A type that fills the narrowest register of `bank` with room for `bytes`.
pub(super) fn whole_register<T: Target>(bank: Bank, bytes: u32) -> Type {
    match bank {
        Bank::Integer => Type::I64,
        Bank::Vector => {
            Type::I8.vector(bytes.next_power_of_two().max(T::REGISTERS.vector_bytes.into()))
        }
    }
}

impl<T: Target> Selector<'_, T> {
    pub(super) fn pieces(&mut self, values: &[Reg]) -> Pieces {
        values.iter().map(|&reg| (self.input(reg), self.func.ty(reg))).collect()
    }

    /// The same bits in pieces of other types, by way of memory if the registers differ.
    pub(super) fn reshape(&mut self, value: &[(Register, Type)], types: &[Type]) -> Pieces {
        let banks = value.iter().map(|(register, _)| register.bank());
        if banks.eq(types.iter().map(|&ty| Bank::of(ty))) {
            return value.iter().zip(types).map(|(&(register, _), &ty)| (register, ty)).collect();
        }
        let stored: u32 = value.iter().map(|(_, ty)| ty.bytes()).sum();
        let loaded: u32 = types.iter().map(|ty| ty.bytes()).sum();
        let scratch = self.scratch(stored.max(loaded));
        self.store_pieces(value, scratch);
        self.load_pieces(types, scratch)
    }

    pub(super) fn store_pieces(&mut self, value: &[(Register, Type)], mut address: Address) {
        for &(register, ty) in value {
            T::store(self, register, ty, address);
            address = address.plus(ty.bytes() as i32);
        }
    }

    pub(super) fn load_pieces(&mut self, types: &[Type], mut address: Address) -> Pieces {
        let load = |&ty: &Type| {
            let register = self.register_for(whole_register::<T>(Bank::of(ty), ty.bytes()));
            T::load(self, register, ty, address);
            address = address.plus(ty.bytes() as i32);
            (register, ty)
        };
        types.iter().map(load).collect()
    }
}
