//! Calls, parameters and returns: moves each value to or from the place that the convention gives.

use legato_mir::{
    Align, Attribute, Callee, Function, Inst, Opcode, Param, Passing, Reg, StackSlot, Symbol,
    TlsModel, Type, libcall,
};
use smallvec::SmallVec;

use super::{Selector, tail_calls};
use crate::convention::{Assignment, Location};
use crate::machine::{Kind, Pin};
use crate::{Address, Bank, Base, Clobbers, Register, Role, Target, Variadic};

pub(super) type Pins = SmallVec<[Pin; 12]>;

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
        let mut taken = named.registers;
        if func.attributes.has(Attribute::NoVectorRegisters) {
            let vectors = Bank::Vector as usize;
            taken[vectors] = T::CONVENTION.arguments[vectors].len() as u32;
        }
        Variadic {
            registers: Base::Slot(slot).into(),
            named: taken,
            stack: at(Base::Incoming, named.stack_bytes),
        }
    })
}

/// The types and the attributes of a call's arguments.
#[inline]
pub(super) fn arguments(func: &Function, call: Inst) -> SmallVec<[Param; 8]> {
    let param = |(&reg, &abi)| Param { ty: func.ty(reg), abi };
    func.uses(call).iter().zip(func.abis(func.call(call).args)).map(param).collect()
}

pub(super) fn is_on_coprocessor<T: Target>(func: &Function, result: Reg) -> bool {
    T::CONVENTION.coprocessor == Some(func.ty(result))
}

fn at(base: Base, offset: u32) -> Address {
    Address { base, offset: offset as i32 }
}

impl<T: Target> Selector<'_, T> {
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
        self.push_pinned(Kind::Entry, &pins);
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
            let value = self.passed_on(reg);
            match location {
                Location::Register(register) => pins.push((value, Role::ReadFrom(register))),
                _ => T::push_result(self, value),
            }
        }
        self.push_pinned(Kind::Return(None), &pins);
    }

    pub(super) fn select_call(&mut self, inst: Inst) {
        let func = self.func;
        let (call, uses) = (func.call(inst), func.uses(inst));
        let (params, is_jump) = (arguments(func, inst), tail_calls::is_jump(func, inst));
        let assignment = T::CONVENTION.assign_arguments(&params);
        if !is_jump {
            self.machine.frame.outgoing = self.machine.frame.outgoing.max(assignment.stack_bytes);
            if assignment.stack_align > Align::STACK {
                self.machine.frame.align_to(assignment.stack_align);
            }
        }
        if let Callee::Symbol(symbol) = call.callee {
            self.diagnose_call(symbol);
        }
        for ((&reg, param), &location) in uses.iter().zip(&params).zip(&assignment.locations) {
            match (location, param.abi.passing) {
                // It is this function's own, and in its place.
                (_, Passing::ByValue(_)) if is_jump => {}
                (Location::Stack(offset), _) => {
                    let base = if is_jump { Base::Incoming } else { Base::Outgoing };
                    self.store_argument(reg, *param, at(base, offset));
                }
                _ => {}
            }
        }
        let mut pins = Pins::new();
        for (&reg, &location) in uses.iter().zip(&assignment.locations) {
            if let Location::Register(register) = location {
                pins.push((self.passed_on(reg), Role::ReadFrom(register)));
            }
        }
        if call.callee == Callee::Indirect {
            pins.push((self.input(uses[params.len()]), Role::ReadFrom(T::CONVENTION.callee)));
        }
        if let Some(register) = T::CONVENTION.vector_count.filter(|_| call.named_args.is_some()) {
            let count = self.word(assignment.registers[Bank::Vector as usize]);
            pins.push((count, Role::ReadFrom(register)));
        }
        if is_jump {
            return self.push_pinned(Kind::Return(Some(call.callee)), &pins);
        }
        self.pin_results(inst, &mut pins);
        if func[inst].opcode == Opcode::Invoke {
            self.pin_exception(inst, &mut pins);
            return self.push_call(Kind::Invoke(T::call(call.callee)), &pins);
        }
        self.push_call(Kind::Call(T::call(call.callee)), &pins);
        self.pop_results(inst);
    }

    #[inline]
    fn diagnose_call(&mut self, callee: Symbol) {
        let symbol = &self.module.symbols[callee];
        let Some(on_call) = &symbol.on_call else { return };
        let message = format!("{:?} must not be called: {}", symbol.name, on_call.message);
        let diagnostic = self.func.diagnostic(self.location, message);
        if on_call.is_error {
            self.error = Some(diagnostic);
        } else {
            self.state.warnings.push(diagnostic);
        }
    }

    fn push_call(&mut self, kind: Kind<T::Inst>, pins: &[Pin]) {
        let truncated = T::REGISTERS.clobbered & T::REGISTERS.preserved;
        let destroyed = T::REGISTERS.clobbered - truncated;
        self.emit_call(kind, pins, Clobbers { destroyed, truncated, kept_bytes: 8 });
    }

    fn pin_results(&mut self, call: Inst, pins: &mut Pins) {
        let results = self.func.defs(call);
        let assignment = T::CONVENTION.assign_results(results.iter().map(|&reg| self.func.ty(reg)));
        for (&reg, &location) in results.iter().zip(&assignment.locations) {
            if let (Some(to), Location::Register(register)) = (self.state.registers[reg], location)
            {
                pins.push((to, Role::WriteTo(register)));
            }
        }
    }

    /// A result and a value of the landing pad that arrive in one register are one virtual register.
    fn pin_exception(&mut self, invoke: Inst, pins: &mut Pins) {
        let func = self.func;
        let pad = func.landing_pad(func.blocks_of(invoke)[1]).expect("an invoke has a landing pad");
        for (&reg, register) in func.defs(pad).iter().zip(T::CONVENTION.exception) {
            let (Some(to), role) = (self.state.registers[reg], Role::WriteTo(register)) else {
                continue;
            };
            match pins.iter().find(|pin| pin.1 == role) {
                Some(&(result, _)) => self.alias(to, result),
                None => pins.push((to, role)),
            }
        }
    }

    fn pop_results(&mut self, call: Inst) {
        let func = self.func;
        for &reg in func.defs(call).iter().filter(|&&reg| is_on_coprocessor::<T>(func, reg)) {
            let to = self.output(reg);
            T::pop_result(self, to);
        }
    }

    pub(super) fn find_late_results(&mut self) {
        let func = self.func;
        self.state.late_results.clear();
        if func.exceptions.personality.is_some() {
            let is_late =
                |&last: &Inst| func.defs(last).iter().any(|&reg| is_on_coprocessor::<T>(func, reg));
            let invokes = func.layout().filter_map(|block| func.last_inst(block)).filter(is_late);
            self.state.late_results.extend(invokes.map(|inst| (func.blocks_of(inst)[0], inst)));
            self.state.late_results.sort_unstable();
        }
    }

    /// Starts the block with what an invoke cannot do after its call.
    pub(super) fn take_late_results(&mut self) {
        let late = &self.state.late_results;
        if let Ok(index) = late.binary_search_by_key(&self.block, |&(block, _)| block) {
            self.pop_results(late[index].1);
            self.flush();
        }
    }

    pub(super) fn select_thread_local(&mut self, inst: Inst) {
        let (to, symbol) = (self.output(self.func.defs(inst)[0]), self.func[inst].imm.symbol());
        if self.module.symbols[symbol].thread_local != Some(TlsModel::Dynamic) {
            return self.emit(T::thread_local(to, symbol));
        }
        let result = T::CONVENTION.results[Bank::Integer as usize][0];
        let pins = Pins::from_slice(&[(to, Role::WriteTo(result))]);
        self.push_call(Kind::Call(T::thread_local(result, symbol)), &pins);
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
            let roles = registers.map(|&register| Role::ReadFrom(register));
            let pins: Pins = arguments.into_iter().zip(roles).collect();
            let name = libcall("memcpy");
            return self.push_call(Kind::Call(T::call(Callee::Library(name))), &pins);
        }
        let mut offset = 0;
        let types = [Bank::Vector.widest(), Type::I64, Type::I32, Type::I16, Type::I8];
        let spares_vectors = self.func.attributes.has(Attribute::NoImplicitFloat);
        for ty in types.into_iter().filter(|ty| !(ty.is_vector() && spares_vectors)) {
            while size - offset >= ty.bytes() {
                let piece = self.temporary(Bank::of(ty));
                T::load(self, piece, ty, from.plus(offset as i32));
                T::store(self, piece, ty, to.plus(offset as i32));
                offset += ty.bytes();
            }
        }
    }

    pub(super) fn pointer(&mut self, address: Address) -> Register {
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
