//! Takes a function's parameters from their places, the unnamed ones too.

use legato_abi::{Assignment, Convention, Location, VaField, VaPlace, VaStart};
use legato_mir::{Align, Attribute, Function, Inst, Passing, Slot, StackSlot, Type};

use super::{Pins, assign_params, at};
use crate::machine::Kind;
use crate::{Address, Bank, Base, Role, Selector, Target};

/// Where a variadic function keeps its unnamed arguments.
pub(crate) struct Variadic {
    start: VaStart,
    save_area: Slot,
}

impl Variadic {
    /// Adds the slot that argument registers are saved in.
    pub fn new(func: &mut Function, convention: &Convention) -> Variadic {
        let mut named = assign_params(func, convention);
        if func.attributes.has(Attribute::NoVectorRegisters) {
            named.registers.vector = convention.arguments.vector.len() as u32;
        }
        let start = (convention.va_list.start)(convention, &named);
        let slot = StackSlot::new(start.save_area_bytes, Align::STACK);
        Variadic { start, save_area: func.slots.push(slot) }
    }

    fn address(&self, place: VaPlace) -> Address {
        match place {
            VaPlace::SaveArea(offset) => at(Base::Slot(self.save_area), offset),
            VaPlace::Incoming(offset) => Address { base: Base::Incoming, offset },
        }
    }
}

impl<T: Target> Selector<'_, T> {
    pub(in crate::select) fn select_entry(&mut self, assignment: &Assignment) {
        let func = self.func;
        self.refuse_reserved(self.convention, assignment);
        let mut pins = Pins::new();
        let params = func.params.iter().zip(&func.signature.params).zip(&assignment.locations);
        for ((&reg, param), &location) in params {
            let Some(to) = self.state.registers[reg] else { continue };
            match (location, param.abi.passing) {
                (Location::Register(register) | Location::Mirrored { register, .. }, _) => {
                    pins.push((to, Role::WriteTo(register)));
                }
                (Location::Bits(register), _) => {
                    let bits = self.temporary(Bank::Integer);
                    pins.push((bits, Role::WriteTo(register)));
                    T::change_bank(self, to, bits, param.ty);
                }
                (Location::Stack(offset), Passing::ByValue(_)) => {
                    T::address(self, to, at(Base::Incoming, offset));
                }
                (Location::Stack(offset), _) => {
                    let ty = self.convention.type_on_stack(*param);
                    T::load(self, to, ty, at(Base::Incoming, offset));
                }
                (Location::FloatStack, _) => unreachable!("only results go there"),
            }
        }
        if let Some(variadic) = self.variadic {
            let frame = &mut self.machine.frame;
            frame.top_padding = frame.top_padding.max(variadic.start.top_bytes);
            for &(register, ty, place) in &variadic.start.saves {
                let value = self.register_for(ty);
                pins.push((value, Role::WriteTo(register)));
                T::store(self, value, ty, variadic.address(place));
            }
        }
        self.push_pinned(Kind::Entry, &pins);
        // The entry goes before the loads and stores above.
        self.pending().rotate_right(1);
    }

    pub(in crate::select) fn select_va_start(&mut self, inst: Inst) {
        let variadic = self.variadic.expect("only a variadic function has a G_VASTART");
        let list = self.address(self.func.uses(inst)[0]);
        for &(offset, field) in &variadic.start.fields {
            let value = self.temporary(Bank::Integer);
            let ty = match field {
                VaField::Int32(number) => {
                    T::integer(self, value, Type::I32, number.into());
                    Type::I32
                }
                VaField::Address(place) => {
                    T::address(self, value, variadic.address(place));
                    Type::P0
                }
            };
            T::store(self, value, ty, list.plus(offset));
        }
    }
}
