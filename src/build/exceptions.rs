//! Landing pads, and throwing and catching. `runtime` has the routines behind them.

use legato_mir::{self as mir, Imm, List, Opcode, RESUME, Reg};

use super::runtime::Routine;
use super::{Block, Call, FunctionBuilder, Outcome, Symbol, Type, Value};

/// A reason for another language's personality routine to stop at a landing pad.
///
/// A type goes by its descriptor, such as C++'s `_ZTIi` for `int`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Clause {
    /// Stops any exception on its way to a handler further out. The selector is zero.
    Cleanup,
    /// Catches this type, or with `None` any. The selector is its
    /// [`type_selector`](FunctionBuilder::type_selector).
    Catch(Option<Symbol>),
    /// Catches all but these types. The selector is negative.
    Filter(Vec<Symbol>),
}

impl FunctionBuilder<'_> {
    /// Starts a block that calls [unwind to](Call::unwinding_to), and gives the exception: a pointer
    /// that must reach one [`catch`](Self::catch) or one [`resume`](Self::resume).
    ///
    /// Every exception stops here, also one from C++ or a panic from Rust. Only unwinding may lead
    /// to the block, and nothing may come before this in it.
    ///
    /// ```
    /// # use legato::{Call, ModuleBuilder, Options, Signature, Target, Type};
    /// let mut module = ModuleBuilder::new(Target::host()?);
    /// let signature = Signature::new(&[Type::I64], Some(Type::I64));
    /// let fail = module.declare("fail", &signature);
    /// let mut f = module.define(fail);
    /// let payload = f.argument(0);
    /// f.throw(payload, None);
    /// f.finish()?;
    ///
    /// let attempt = module.declare("attempt", &signature);
    /// let mut f = module.define(attempt);
    /// let handler = f.block();
    /// let argument = f.argument(0);
    /// let results = f.call_with(Call::direct(fail).unwinding_to(handler), &[argument]);
    /// f.ret_values(&results);
    /// f.enter(handler);
    /// let exception = f.landing_pad();
    /// let payload = f.catch(Type::I64, exception, None);
    /// f.ret(Some(payload));
    /// f.finish()?;
    ///
    /// let jit = module.finish()?.jit(&Options::default(), &[])?;
    /// // SAFETY: this is the function's signature, and `jit` outlives the call.
    /// let attempt: extern "C" fn(i64) -> i64 = unsafe { jit.function("attempt")? };
    /// assert_eq!(attempt(42), 42);
    /// # Ok::<(), legato::Error>(())
    /// ```
    pub fn landing_pad(&mut self) -> Value {
        self.make("landing_pad", |f| {
            let personality = f.module.routine(Routine::Personality)?;
            let [exception, _] = f.land(personality, &[Clause::Cleanup])?;
            Ok(f.value(Type::PTR, exception))
        })
    }

    /// Ends the block by throwing a pointer or a 64-bit integer, to the landing pad `unwind` or else
    /// out of the function. If nothing catches it, the program aborts.
    ///
    /// No stack map lists the payload on its way. Keep a reference in a root of the collector instead.
    pub fn throw(&mut self, payload: Value, unwind: Option<Block>) {
        self.attempt("throw", (), |f| {
            f.such_that(payload, "a pointer or a 64-bit integer", is_payload)?;
            let payload = f.converted(payload, Type::U64)?;
            f.call_routine(Routine::Throw, payload, unwind)?;
            f.unreachable();
            Ok(())
        });
    }

    /// Ends an exception from [`throw`](Self::throw), and gives its payload as a `ty`. Another
    /// language's exception goes on instead, as by [`resume`](Self::resume).
    pub fn catch(&mut self, ty: Type, exception: Value, unwind: Option<Block>) -> Value {
        self.make("catch", |f| {
            if !ty.in_register().is_some_and(is_payload) {
                return Err(format!("{} is no pointer or 64-bit integer", f.module.types.name(ty)));
            }
            f.typed(exception, Type::PTR)?;
            f.use_own_personality()?;
            let payload = f.call_routine(Routine::Catch, exception, unwind)?;
            f.converted(payload.expect("the routine has a result"), ty)
        })
    }

    /// Ends the block by letting an exception go on after a clean-up, to the landing pad `unwind` or
    /// else out of the function.
    pub fn resume(&mut self, exception: Value, unwind: Option<Block>) {
        self.attempt("resume", (), |f| {
            let reg = f.typed(exception, Type::PTR)?;
            let personality = f.func.exceptions.personality;
            if personality.is_some_and(|it| !f.module.runtime.is(Routine::Personality, it)) {
                f.resume_foreign(reg, unwind)?;
            } else {
                f.use_own_personality()?;
                f.call_routine(Routine::Resume, exception, unwind)?;
            }
            f.unreachable();
            Ok(())
        });
    }

    /// Starts a landing pad that another language's `personality` routine leads to, such as C++'s
    /// `__gxx_personality_v0`. It gives the exception and the selector, a [`Type::I32`].
    ///
    /// A function has one personality. The clauses are those of all handlers that enclose the call in
    /// this function. To catch, call that language's runtime.
    pub fn landing_pad_with(&mut self, personality: Symbol, clauses: &[Clause]) -> (Value, Value) {
        self.attempt("landing_pad_with", (Value::NONE, Value::NONE), |f| {
            let personality = f.module.symbol(personality)?;
            f.module.signature(personality)?;
            let [exception, selector] = f.land(personality, clauses)?;
            Ok((f.value(Type::PTR, exception), f.value(Type::I32, selector)))
        })
    }

    /// The selector that [`Clause::Catch`] of this type gives in this function.
    pub fn type_selector(&mut self, descriptor: Option<Symbol>) -> Value {
        self.make("type_selector", |f| {
            let number = f.type_number(descriptor)?;
            f.int_constant(Type::I32, number.into())
        })
    }

    fn type_number(&mut self, descriptor: Option<Symbol>) -> Outcome<u32> {
        let descriptor = descriptor.map(|it| self.module.shared_symbol(it)).transpose()?;
        Ok(self.func.exceptions.type_number(descriptor))
    }

    /// Gives the registers of the exception and its selector.
    fn land(&mut self, personality: mir::Symbol, clauses: &[Clause]) -> Outcome<[Reg; 2]> {
        self.use_personality(personality)?;
        if !self.is_at_start_of_block() {
            return Err("it must come first in a block, and not in the entry".into());
        }
        if clauses.is_empty() {
            return Err("it needs a clause".into());
        }
        let mut lowered = Vec::new();
        for clause in clauses {
            lowered.push(match clause {
                Clause::Cleanup => mir::Clause::Cleanup,
                Clause::Catch(ty) => mir::Clause::Catch(self.type_number(*ty)?),
                Clause::Filter(types) => {
                    let numbers = types.iter().map(|&ty| self.type_number(Some(ty)));
                    mir::Clause::Filter(numbers.collect::<Outcome<_>>()?)
                }
            });
        }
        let clauses = List::new(&mut self.func.exceptions.clauses, lowered);
        let defs = [mir::Type::P0, mir::Type::I32].map(|ty| self.func.add_reg(ty));
        self.emit().inst(Opcode::LandingPad, &defs, &[], Imm::Clauses(clauses));
        Ok(defs)
    }

    fn use_own_personality(&mut self) -> Outcome<()> {
        let personality = self.module.routine(Routine::Personality)?;
        self.use_personality(personality)
    }

    fn use_personality(&mut self, personality: mir::Symbol) -> Outcome<()> {
        if *self.func.exceptions.personality.get_or_insert(personality) != personality {
            return Err("the function has another personality already".into());
        }
        Ok(())
    }

    fn call_routine(
        &mut self,
        routine: Routine,
        argument: Value,
        unwind: Option<Block>,
    ) -> Outcome<Option<Value>> {
        let function = Symbol(self.module.owner, self.module.routine(routine)?);
        self.call_one(Call::direct(function).unwinding_to(unwind), &[argument])
    }

    fn resume_foreign(&mut self, exception: Reg, unwind: Option<Block>) -> Outcome<()> {
        if unwind.is_some() {
            return Err(
                "under another personality, an exception can only leave the function".into()
            );
        }
        // With the selector, the function can be inlined at a call that unwinds to a block.
        let pad = self.func.def_if(exception, Opcode::LandingPad);
        let arguments = pad.map_or(vec![exception], |pad| self.func.defs(pad).to_vec());
        self.emit().libcall(mir::libcall(RESUME), &[], &arguments);
        Ok(())
    }
}

fn is_payload(ty: mir::Type) -> bool {
    ty == mir::Type::P0 || ty == mir::Type::I64
}
