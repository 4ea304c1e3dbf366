//! Puts the arguments of a call in their places.

use legato_abi::{Assignment, Convention, Location};
use legato_mir::{Attribute, Callee, Inst, Param, Passing, Reg, libcall};

use super::{Pins, is_jump};
use crate::{Address, Bank, Role, Selector, Target};

/// A larger `byval` argument is copied by `memcpy`.
const INLINE_COPY_BYTES: u32 = 128;
/// The largest one that [`Settings::copies_words`](crate::Settings::copies_words) is about.
const WORD_COPY_BYTES: u32 = 96;

impl<T: Target> Selector<'_, T> {
    /// Stores the arguments that go on the stack, from `stack` on, and pins the others.
    #[inline]
    pub(super) fn pass_arguments(
        &mut self,
        call: Inst,
        convention: &Convention,
        params: &[Param],
        assignment: &Assignment,
        stack: Address,
    ) -> Pins {
        let values = self.func.uses(call);
        if assignment.stack_bytes > 0 {
            for ((&reg, &param), &location) in values.iter().zip(params).zip(&assignment.locations)
            {
                // A jump's `byval` argument is this function's own and in its place, or in a slot.
                let is_copy = matches!(param.abi.passing, Passing::ByValue(_));
                let is_in_place =
                    is_copy && is_jump(self.func, call) && self.func.def(reg).is_none();
                if let Location::Stack(offset) = location
                    && !is_in_place
                {
                    self.store_argument(convention, reg, param, stack.plus(offset as i32));
                }
            }
        }
        let mut pins = Pins::new();
        for (&reg, &location) in values.iter().zip(&assignment.locations) {
            match location {
                Location::Register(register) => {
                    pins.push((self.passed_on(reg), Role::ReadFrom(register)));
                }
                Location::Mirrored { register, mirror, home } => {
                    let ty = self.func.ty(reg);
                    let float = self.input(reg);
                    let bits = self.temporary(Bank::Integer);
                    T::store(self, float, ty, stack.plus(home as i32));
                    T::load(self, bits, ty.as_int(), stack.plus(home as i32));
                    pins.push((float, Role::ReadFrom(register)));
                    pins.push((bits, Role::ReadFrom(mirror)));
                }
                Location::Bits(register) => {
                    let float = self.input(reg);
                    let bits = self.temporary(Bank::Integer);
                    T::change_bank(self, bits, float, self.func.ty(reg));
                    pins.push((bits, Role::ReadFrom(register)));
                }
                Location::Stack(_) | Location::FloatStack => {}
            }
        }
        pins
    }

    fn store_argument(&mut self, convention: &Convention, reg: Reg, param: Param, place: Address) {
        if let Passing::ByValue(size) = param.abi.passing {
            let source = self.address(reg);
            if size > INLINE_COPY_BYTES {
                self.call_memcpy(convention, place, source, size);
            } else {
                self.copy_bytes(place, source, size);
            }
        } else {
            let value = self.input(reg);
            T::store(self, value, convention.type_on_stack(param), place);
        }
        self.settle();
    }

    /// `memcpy` has no arguments on the stack, so it may fill those of a call of `convention`. But C may
    /// give every callee some of the stack, and that call must then leave as much free.
    fn call_memcpy(&mut self, convention: &Convention, to: Address, from: Address, size: u32) {
        let c = self.target.platform().c;
        let free_bytes =
            |convention: &Convention| convention.assign_arguments(&[], None).stack_bytes;
        if free_bytes(convention) < free_bytes(c) {
            let message = format!(
                "on this target, a `byval` argument of this calling convention cannot have more \
                 than {INLINE_COPY_BYTES} bytes"
            );
            self.error = Some(self.func.diagnostic(self.location, message).unsupported());
        }
        let arguments = [self.pointer(to), self.pointer(from), self.word(size)];
        let roles = c.arguments.integer.iter().map(|&register| Role::ReadFrom(register));
        let pins: Pins = arguments.into_iter().zip(roles).collect();
        self.emit_c_call(T::call(Callee::Library(libcall("memcpy")), c.callee), &pins);
    }

    fn copy_bytes(&mut self, to: Address, from: Address, size: u32) {
        let by_words = self.settings.copies_words && size <= WORD_COPY_BYTES;
        let may_use_vectors = !by_words && !self.func.attributes.has(Attribute::NoImplicitFloat);
        let mut offset = 0;
        for ty in self.target.rules().registers().copy_types(may_use_vectors) {
            while size - offset >= ty.bytes() {
                let piece = self.register_for(ty);
                T::load(self, piece, ty, from.plus(offset as i32));
                T::store(self, piece, ty, to.plus(offset as i32));
                offset += ty.bytes();
            }
        }
    }
}
