//! Calls, parameters and returns: moves each value to or from the place that its convention gives.

mod arguments;
mod entry;
mod results;
mod stack_pointer;
mod tail_calls;

use legato_abi::{Assignment, Convention, Params};
use legato_mir::{Callee, Function, Inst, Libcall, Module, Opcode, Symbol, Type};
use smallvec::SmallVec;

pub(super) use entry::Variadic;
pub(crate) use stack_pointer::restore_after_calls;
pub(crate) use tail_calls::choose_tail_calls;
pub(super) use tail_calls::is_jump;

use super::Selector;
use crate::machine::{Kind, Pin};
use crate::{Address, Bank, Base, Clobbers, Exit, Register, RegisterSet, Role, Target};

pub(super) type Pins = SmallVec<[Pin; 12]>;

/// Where the function's own parameters lie.
pub(crate) fn assign_params(func: &Function, convention: &Convention) -> Assignment {
    let params = &func.signature.params;
    convention.assign_arguments(params, func.signature.variadic.then_some(params.len() as u32))
}

/// Whether a call goes through [`Convention::callee`]. That keeps the dynamic linker from binding a
/// symbol lazily.
#[inline]
fn needs_address(module: &Module, convention: &Convention, callee: Callee) -> bool {
    match callee {
        Callee::Symbol(symbol) => {
            !convention.allows_lazy_binding && !module.symbols[symbol].is_near()
        }
        Callee::Library(_) => false,
        Callee::Indirect => true,
    }
}

fn at(base: Base, offset: u32) -> Address {
    Address { base, offset: offset as i32 }
}

impl<T: Target> Selector<'_, T> {
    /// What a call destroys, if it leaves `preserved` as they are up to `vector_bytes`.
    #[inline]
    fn clobbers(&self, preserved: RegisterSet, vector_bytes: u32) -> Clobbers {
        let destroyed = T::REGISTERS.allocatable - preserved;
        if vector_bytes >= self.widest_register() {
            return Clobbers::of(destroyed);
        }
        let truncated = preserved.in_bank(Bank::Vector);
        Clobbers { destroyed, truncated, kept_bytes: vector_bytes as u8 }
    }

    #[inline(never)]
    pub(super) fn select_call(&mut self, inst: Inst) {
        let func = self.func;
        let call = func.call(inst);
        let convention = self.target.platform().convention(call.conv);
        let params: Params = func.call_arguments(inst).collect();
        let assignment = convention.assign_arguments(&params, call.named_args);
        let popped = convention.popped(&assignment);
        let is_jump = is_jump(func, inst);
        self.refuse_reserved(convention, &assignment);

        let stack = if is_jump {
            Address { base: Base::Incoming, offset: self.shift_of_jump(popped) }
        } else {
            self.machine.frame.make_room_for(&assignment, popped);
            Base::Outgoing.into()
        };
        let mut pins = self.pass_arguments(inst, convention, &params, &assignment, stack);
        let callee = self.pin_callee(inst, convention, &mut pins);
        if let Some(register) = convention.vector_count
            && call.named_args.is_some()
        {
            let count = self.word(assignment.registers.vector);
            pins.push((count, Role::ReadFrom(register)));
        }
        if is_jump {
            let exit = Exit { callee: Some(callee), popped: stack.offset };
            self.push_pinned(Kind::Return(exit), &pins);
            return;
        }

        let preserved = self.pin_results(inst, convention, &mut pins);
        let transfer = T::call(callee, convention.callee);
        if func[inst].opcode == Opcode::Invoke {
            self.pin_exception(inst, &mut pins);
            // An unwinder restores no more than C preserves.
            let c = self.target.platform().c;
            let vector_bytes = convention.preserved_vector_bytes.min(c.preserved_vector_bytes);
            let clobbers = self.clobbers(preserved & c.preserved, vector_bytes);
            self.emit_call(Kind::Invoke(transfer), &pins, clobbers);
            self.note_safepoint(inst);
        } else {
            let clobbers = self.clobbers(preserved, convention.preserved_vector_bytes);
            self.emit_call(Kind::Call(transfer), &pins, clobbers);
            self.note_safepoint(inst);
            self.pop_results(inst);
        }
    }

    /// How far above this function's arguments those of a tail call go, whose callee removes
    /// `popped` bytes. The two must end at the same place.
    fn shift_of_jump(&mut self, popped: u32) -> i32 {
        let frame = &mut self.machine.frame;
        frame.top_padding = frame.top_padding.max(popped.saturating_sub(frame.popped));
        frame.popped as i32 - popped as i32
    }

    /// Whom the call's instruction goes to.
    fn pin_callee(&mut self, inst: Inst, convention: &Convention, pins: &mut Pins) -> Callee {
        let callee = self.func.call(inst).callee;
        let address = match callee {
            Callee::Library(name) => return Callee::Library(self.library_name(name)),
            Callee::Indirect => self.input(*self.func.uses(inst).last().expect("it has a callee")),
            Callee::Symbol(symbol) => {
                self.diagnose_call(symbol);
                if !needs_address(self.module, convention, callee) {
                    return callee;
                }
                let address = self.temporary(Bank::Integer);
                T::symbol_address(self, address, symbol);
                address
            }
        };
        pins.push((address, Role::ReadFrom(convention.callee)));
        Callee::Indirect
    }

    /// What the system calls a function of the library. It is an error if it has none.
    #[inline]
    fn library_name(&mut self, name: Libcall) -> Libcall {
        let Some(library_name) = self.target.platform().library_name else { return name };
        library_name(name).unwrap_or_else(|| {
            let message = format!("this needs `{name}`, which the target's libraries lack");
            self.error = Some(self.func.diagnostic(self.location, message).unsupported());
            name
        })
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
            self.state.warnings.push(diagnostic.about(legato_mir::Topic::ForbiddenCall));
        }
    }

    #[inline]
    fn refuse_reserved(&mut self, convention: &Convention, arguments: &Assignment) {
        let reserved = self.machine.frame.reserved;
        if reserved.is_empty() {
            return;
        }
        let needed = arguments.register_set().with(convention.callee);
        if let Some(register) = (needed & reserved).first() {
            let number = register.number();
            let message = format!("register {number} is reserved, but the convention needs it");
            self.error = Some(self.func.diagnostic(self.location, message).unsupported());
        }
    }

    /// Emits a call of the C convention whose operands are all in `pins`.
    fn emit_c_call(&mut self, call: T::Inst, pins: &[Pin]) {
        let c = self.target.platform().c;
        let clobbers = self.clobbers(c.preserved, c.preserved_vector_bytes);
        self.emit_call(Kind::Call(call), pins, clobbers);
    }

    pub(super) fn select_thread_local(&mut self, inst: Inst) {
        let to = self.output(self.func.defs(inst)[0]);
        let symbol = self.func[inst].imm.symbol();
        let model = self.module.symbols[symbol].thread_local.expect("the verifier has checked it");
        if self.target.platform().system.calls_for_thread_local(model) {
            let result = self.target.platform().c.results.integer[0];
            self.emit_c_call(T::thread_local(result, symbol), &[(to, Role::WriteTo(result))]);
        } else {
            self.emit(T::thread_local(to, symbol));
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
