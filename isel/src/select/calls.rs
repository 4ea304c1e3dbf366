//! Calls, parameters and returns: moves each value to or from the place that the convention gives.

use legato_mir::{
    Align, Callee, Function, Inst, Libcall, List, Param, Passing, Reg, StackSlot, Type,
};
use smallvec::SmallVec;

use super::Selector;
use crate::convention::{Assignment, Location};
use crate::machine::{Kind, Pin};
use crate::{Address, Bank, Base, Register, Role, Target, Variadic};

type Pins = SmallVec<[Pin; 12]>;

/// A larger `byval` argument is copied by `memcpy`.
const INLINE_COPY: u32 = 128;

/// Gives a variadic function the slot that its argument registers are saved in.
pub(super) fn reserve_variadic<T: Target>(
    func: &mut Function,
    named: &Assignment,
) -> Option<Variadic> {
    func.signature.variadic.then(|| {
        let bytes = |bank: Bank| {
            T::CONVENTION.arguments[bank as usize].len() as u32 * bank.widest().bytes()
        };
        let size = Bank::ALL.map(bytes).iter().sum();
        let slot = func.slots.push(StackSlot { size, align: Align::STACK });
        Variadic {
            registers: Base::Slot(slot).into(),
            named: named.registers,
            stack: at(Base::Incoming, named.stack_bytes),
        }
    })
}

fn at(base: Base, offset: u32) -> Address {
    Address { base, offset: offset as i32 }
}

impl<T: Target> Selector<'_, T> {
    fn push_pinned(&mut self, kind: Kind<T::Inst>, pins: Pins) {
        let pins = List::new(&mut self.state.pins, pins);
        self.push(kind, pins);
    }

    pub(super) fn select_entry(&mut self, assignment: &Assignment) {
        let func = self.func;
        let mut pins = Pins::new();
        let params = func.params.iter().zip(&func.signature.params).zip(&assignment.locations);
        for ((&reg, param), &location) in params {
            let Some(to) = self.state.registers[reg] else { continue };
            match (location, param.abi.passing) {
                (Location::Register(register), _) => pins.push((to, Role::WriteTo(register))),
                (Location::Stack(offset), Passing::ByValue(_)) => {
                    T::address(self, to, at(Base::Incoming, offset));
                }
                (Location::Stack(offset), _) => {
                    T::load(self, to, param.ty, at(Base::Incoming, offset))
                }
                (Location::Coprocessor, _) => unreachable!("only results go there"),
            }
        }
        if let Some(variadic) = self.variadic {
            self.save_unnamed_registers(variadic, &mut pins);
        }
        self.push_pinned(Kind::Entry, pins);
        self.state.pending.rotate_right(1);
    }

    fn save_unnamed_registers(&mut self, variadic: Variadic, pins: &mut Pins) {
        let mut place = variadic.registers;
        for bank in Bank::ALL {
            for (index, &register) in (0..).zip(T::CONVENTION.arguments[bank as usize]) {
                if index >= variadic.named[bank as usize] {
                    let value = self.temporary(bank);
                    pins.push((value, Role::WriteTo(register)));
                    T::store(self, value, bank.widest(), place);
                }
                place = place.plus(bank.widest().bytes() as i32);
            }
        }
    }

    pub(super) fn select_return(&mut self, inst: Inst) {
        let values = self.func.uses(inst);
        let assignment = T::CONVENTION.assign_results(values.iter().map(|&reg| self.func.ty(reg)));
        let mut pins = Pins::new();
        for (&reg, &location) in values.iter().zip(&assignment.locations).rev() {
            let value = self.input(reg);
            match location {
                Location::Register(register) => pins.push((value, Role::ReadFrom(register))),
                _ => T::push_result(self, value),
            }
        }
        self.push_pinned(Kind::Return, pins);
    }

    pub(super) fn select_call(&mut self, inst: Inst) {
        let func = self.func;
        let (call, uses) = (func.call(inst), func.uses(inst));
        let param = |(&reg, &abi)| Param { ty: func.ty(reg), abi };
        let params: SmallVec<[Param; 8]> =
            uses.iter().zip(func.abis(call.args)).map(param).collect();
        let assignment = T::CONVENTION.assign_arguments(&params);
        self.machine.frame.outgoing = self.machine.frame.outgoing.max(assignment.stack_bytes);
        for ((&reg, param), &location) in uses.iter().zip(&params).zip(&assignment.locations) {
            if let Location::Stack(offset) = location {
                self.store_argument(reg, *param, at(Base::Outgoing, offset));
            }
        }
        let mut pins = Pins::new();
        for (&reg, &location) in uses.iter().zip(&assignment.locations) {
            if let Location::Register(register) = location {
                pins.push((self.input(reg), Role::ReadFrom(register)));
            }
        }
        if call.callee == Callee::Indirect {
            pins.push((self.input(uses[params.len()]), Role::ReadFrom(T::CONVENTION.callee)));
        }
        if let Some(register) = T::CONVENTION.vector_count.filter(|_| call.variadic) {
            let count = self.word(assignment.registers[Bank::Vector as usize]);
            pins.push((count, Role::ReadFrom(register)));
        }
        self.finish_call(call.callee, pins, func.defs(inst));
    }

    fn finish_call(&mut self, callee: Callee, mut pins: Pins, results: &[Reg]) {
        let assignment = T::CONVENTION.assign_results(results.iter().map(|&reg| self.func.ty(reg)));
        for (&reg, &location) in results.iter().zip(&assignment.locations) {
            if let (Some(to), Location::Register(register)) = (self.state.registers[reg], location)
            {
                pins.push((to, Role::WriteTo(register)));
            }
        }
        self.machine.frame.has_calls = true;
        self.push_pinned(Kind::Call(T::call(callee)), pins);
        for (&reg, &location) in results.iter().zip(&assignment.locations) {
            if location == Location::Coprocessor {
                let to = self.output(reg);
                T::pop_result(self, to);
            }
        }
    }

    fn store_argument(&mut self, reg: Reg, param: Param, place: Address) {
        if let Passing::ByValue(size) = param.abi.passing {
            let source = self.address(reg);
            self.copy_bytes(place, source, size);
        } else {
            let value = self.input(reg);
            T::store(self, value, param.ty, place);
        }
        self.settle();
    }

    /// `memcpy` has no arguments on the stack, so it may fill those of another call.
    fn copy_bytes(&mut self, to: Address, from: Address, size: u32) {
        if size > INLINE_COPY {
            let arguments = [self.pointer(to), self.pointer(from), self.word(size)];
            let registers = T::CONVENTION.arguments[Bank::Integer as usize].iter();
            let pins =
                arguments.into_iter().zip(registers.map(|&register| Role::ReadFrom(register)));
            let name = Libcall::from("memcpy").expect("the name is short");
            return self.finish_call(Callee::Library(name), pins.collect(), &[]);
        }
        let mut offset = 0;
        for ty in [Bank::Vector.widest(), Type::I64, Type::I32, Type::I16, Type::I8] {
            while size - offset >= ty.bytes() {
                let piece = self.temporary(Bank::of(ty));
                T::load(self, piece, ty, from.plus(offset as i32));
                T::store(self, piece, ty, to.plus(offset as i32));
                offset += ty.bytes();
            }
        }
    }

    fn pointer(&mut self, address: Address) -> Register {
        let pointer = self.temporary(Bank::Integer);
        T::address(self, pointer, address);
        pointer
    }

    fn word(&mut self, value: u32) -> Register {
        let word = self.temporary(Bank::Integer);
        T::integer(self, word, Type::I64, value.into());
        word
    }
}
