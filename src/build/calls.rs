//! Calls and tail calls.

use legato_abi::Transfer;
use legato_mir::{self as mir, Effects, Id, Regs, Tail};
use smallvec::SmallVec;

use super::parameters::promoted;
use super::signature::{Lowered, count_places};
use super::{Block, FunctionBuilder, Outcome, Owner, Signature, Symbol, Type, Value};

/// Whether `-O2` replaces a call by the callee's body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Inlining {
    /// The cost model decides.
    #[default]
    Auto,
    /// The cost model decides, and allows more.
    Preferred,
    /// Wherever that is possible, whatever it costs.
    Always,
    /// The call stays.
    Never,
}

impl Inlining {
    pub(super) fn in_mir(self, is_cold: bool) -> mir::Inlining {
        match self {
            Inlining::Auto if is_cold => mir::Inlining::Avoided,
            Inlining::Auto => mir::Inlining::Auto,
            Inlining::Preferred => mir::Inlining::Preferred,
            Inlining::Always => mir::Inlining::Always,
            Inlining::Never => mir::Inlining::Never,
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Callee<'a> {
    Direct(Symbol),
    Indirect(Value, &'a Signature),
    /// A function of libc or libgcc, which needs no symbol.
    Library(&'static str, &'a Signature),
}

/// Whom a call goes to, and how. [`FunctionBuilder::call_with`] and
/// [`FunctionBuilder::tail_call`] take it.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Call<'a> {
    callee: Callee<'a>,
    unwind: Option<Block>,
    inlining: Inlining,
    is_cold: bool,
    returns_twice: bool,
}

impl<'a> Call<'a> {
    /// A call of a declared function.
    pub fn direct(function: Symbol) -> Call<'a> {
        Call::new(Callee::Direct(function))
    }

    /// A call of the function at `address`.
    pub fn indirect(address: Value, signature: &'a Signature) -> Call<'a> {
        Call::new(Callee::Indirect(address, signature))
    }

    pub(super) fn library(name: &'static str, signature: &'a Signature) -> Call<'a> {
        Call::new(Callee::Library(name, signature))
    }

    fn new(callee: Callee<'a>) -> Call<'a> {
        Call {
            callee,
            unwind: None,
            inlining: Inlining::Auto,
            is_cold: false,
            returns_twice: false,
        }
    }

    /// Leads an exception to a block that starts with a
    /// [`landing_pad`](FunctionBuilder::landing_pad). With `None`, it leaves the function.
    pub fn unwinding_to(self, block: impl Into<Option<Block>>) -> Call<'a> {
        Call { unwind: block.into(), ..self }
    }

    /// A hint for this call, which overrides that of the callee.
    pub fn inlining(self, inlining: Inlining) -> Call<'a> {
        Call { inlining, ..self }
    }

    /// Hints that the call, and so its block, hardly ever runs.
    pub fn cold(self) -> Call<'a> {
        Call { is_cold: true, ..self }
    }

    /// Says that the callee may return twice, as `setjmp` does.
    pub fn returns_twice(self) -> Call<'a> {
        Call { returns_twice: true, ..self }
    }
}

type Values = SmallVec<[Value; 1]>;

/// A call whose arguments are in their registers.
struct Prepared {
    signature: Signature,
    lowered: Lowered,
    call: mir::Call,
    defs: Regs,
    /// All but the places for results in memory.
    uses: Regs,
}

impl FunctionBuilder<'_> {
    /// Calls a declared function, and gives its result if it has one.
    ///
    /// The unnamed arguments of a variadic function are promoted as in C. After a second return from
    /// `setjmp`, `sigsetjmp`, `vfork` or `getcontext`, each variable has the value that was set last.
    ///
    /// ```
    /// # use legato::{ModuleBuilder, Options, Signature, Target, Type};
    /// let mut module = ModuleBuilder::new(Target::host()?);
    /// let printf = Signature::new(&[Type::PTR], Some(Type::I32)).variadic();
    /// let printf = module.declare("printf", &printf);
    /// let main = module.declare("main", &Signature::new(&[], Some(Type::I32)));
    /// let mut f = module.define(main);
    /// let arguments = [f.string("%d %.1f"), f.int(Type::I8, -3), f.float(Type::F32, 0.5)];
    /// let length = f.call(printf, &arguments);
    /// f.ret(length);
    /// f.finish()?;
    ///
    /// let mut output = Vec::new();
    /// assert_eq!(module.finish()?.interpret(&["demo"], &mut output)?, 6);
    /// assert_eq!(output, b"-3 0.5");
    /// # Ok::<(), legato::Error>(())
    /// ```
    pub fn call(&mut self, function: Symbol, arguments: &[Value]) -> Option<Value> {
        self.attempt("call", Some(Value::NONE), |f| f.call_one(Call::direct(function), arguments))
    }

    /// Calls the function at `address`.
    pub fn call_indirect(
        &mut self,
        address: Value,
        signature: &Signature,
        arguments: &[Value],
    ) -> Option<Value> {
        self.attempt("call_indirect", Some(Value::NONE), |f| {
            f.call_one(Call::indirect(address, signature), arguments)
        })
    }

    /// Makes any call, and gives all its results. The block goes on after it.
    ///
    /// ```
    /// # use legato::{BinaryOp, Call, Inlining, ModuleBuilder, Signature, Target, Type};
    /// let mut module = ModuleBuilder::new(Target::host()?);
    /// let pair = [Type::I32, Type::I32];
    /// let divide = module.declare("divide", &Signature::new(&pair, None).with_results(&pair));
    /// let mut f = module.define(divide);
    /// let [a, b] = [f.argument(0), f.argument(1)];
    /// let results = [f.binary(BinaryOp::Div, a, b), f.binary(BinaryOp::Rem, a, b)];
    /// f.ret_values(&results);
    /// f.finish()?;
    ///
    /// let main = module.declare("main", &Signature::new(&[], Some(Type::I32)));
    /// let mut f = module.define(main);
    /// let arguments = [f.int(Type::I32, 47), f.int(Type::I32, 10)];
    /// let results = f.call_with(Call::direct(divide).inlining(Inlining::Never), &arguments);
    /// f.ret(Some(results[1]));
    /// f.finish()?;
    /// assert_eq!(module.finish()?.interpret(&["demo"], Vec::new())?, 7);
    /// # Ok::<(), legato::Error>(())
    /// ```
    pub fn call_with(&mut self, call: Call, arguments: &[Value]) -> Vec<Value> {
        match self.attempt("call_with", None, |f| f.make_call(call, arguments).map(Some)) {
            Some(results) => results.into_vec(),
            None => vec![Value::NONE; self.expected_results(call)],
        }
    }

    /// Ends the block with a jump to a function that returns in this one's place. The two have the
    /// same results and the same convention. This function's variables are gone by then.
    ///
    /// Under [`Convention::Tail`](crate::Convention::Tail), the parameters may be any. Under the
    /// others it is an error if the arguments need more of the stack than this function's own.
    ///
    /// ```
    /// # use legato::{Call, Convention, ModuleBuilder, Signature, Target, Type};
    /// let mut module = ModuleBuilder::new(Target::host()?);
    /// let tail = |params| Signature::new(params, Some(Type::I64)).with_convention(Convention::Tail);
    /// let many = module.declare("many", &tail(&[Type::I64; 20]));
    /// let one = module.declare("one", &tail(&[Type::I64]));
    /// let mut f = module.define(one);
    /// let x = f.argument(0);
    /// f.tail_call(Call::direct(many), &[x; 20]);
    /// f.finish()?;
    /// # Ok::<(), legato::Error>(())
    /// ```
    pub fn tail_call(&mut self, call: Call, arguments: &[Value]) {
        self.attempt("tail_call", (), |f| {
            if call.unwind.is_some() || call.returns_twice {
                return Err("a tail call leaves no frame to unwind or to return to".into());
            }
            let Prepared { signature, lowered, call, defs, mut uses } =
                f.prepare(call, arguments)?;
            f.check_tail_call(&signature, &lowered)?;
            uses.insert_from_slice(0, &f.func.params[..count_places(&lowered.results)]);
            let mut builder = f.emit();
            builder.call(mir::Call { tail: Some(Tail::Required), ..call }, &defs, &uses);
            builder.ret(&defs);
            Ok(())
        });
    }

    fn check_tail_call(&mut self, callee: &Signature, lowered: &Lowered) -> Outcome<()> {
        let own = &self.signature;
        let erased = |ty: &Type| ty.erased();
        if !callee.results.iter().map(erased).eq(own.results.iter().map(erased)) {
            return Err("the callee has other results than this function".into());
        }
        let problem = if callee.convention != own.convention {
            let [callee, own] = [callee.convention, own.convention];
            format!("the callee's convention is {callee:?}, and this function's {own:?}")
        } else if own.is_variadic {
            "this function is variadic".into()
        } else if let Some(index) = lowered.params.iter().position(|it| *it == Transfer::Address) {
            format!("argument {index} travels as the address of a copy in this function's frame")
        } else {
            return Ok(());
        };
        self.module.unsupported(format!("it cannot be a jump: {problem}"))
    }

    /// How many results the front end expects of a call that has failed. It may well index them.
    fn expected_results(&self, call: Call) -> usize {
        match call.callee {
            Callee::Indirect(_, signature) | Callee::Library(_, signature) => {
                signature.results.len()
            }
            Callee::Direct(Symbol(Owner::NOBODY, count)) => count.index(),
            Callee::Direct(function) => {
                let symbol = self.module.symbol(function);
                let signature = symbol.and_then(|symbol| self.module.signature(symbol));
                signature.map_or(1, |signature| signature.results.len())
            }
        }
    }

    /// C compilers know by its name that a function such as `setjmp` may return twice.
    pub(super) fn note_returns_twice(&mut self, callee: mir::Symbol) {
        const NAMES: [&str; 6] =
            ["setjmp", "sigsetjmp", "savectx", "vfork", "getcontext", "swapcontext"];
        self.func.returns_twice |=
            NAMES.contains(&self.module.name(callee).trim_start_matches('_'));
    }

    pub(super) fn call_one(&mut self, call: Call, arguments: &[Value]) -> Outcome<Option<Value>> {
        match self.make_call(call, arguments)?[..] {
            [] => Ok(None),
            [result] => Ok(Some(result)),
            _ => Err("the function has several results, which only `call_with` gives".into()),
        }
    }

    fn make_call(&mut self, options: Call, arguments: &[Value]) -> Outcome<Values> {
        let Prepared { signature, lowered, call, defs, mut uses } =
            self.prepare(options, arguments)?;
        // The places for results are made last, so that they can reuse what was only copied.
        let mut places = Regs::new();
        for (&ty, transfer) in signature.results.iter().zip(&lowered.results) {
            if *transfer == Transfer::Address {
                places.push(self.temporary(ty)?);
            }
        }
        uses.insert_from_slice(0, &places);
        match options.unwind {
            Some(pad) => self.invoke(call, &defs, &uses, pad)?,
            None => _ = self.emit().call(call, &defs, &uses),
        }
        let mut places = &places[..];
        let mut defs = &defs[..];
        let mut results = Values::new();
        for (&ty, transfer) in signature.results.iter().zip(&lowered.results) {
            let regs = if *transfer == Transfer::Address { &mut places } else { &mut defs };
            results.push(self.receive(ty, transfer, regs)?);
        }
        Ok(results)
    }

    fn prepare(&mut self, options: Call, arguments: &[Value]) -> Outcome<Prepared> {
        let mut address = None;
        let (callee, signature) = match options.callee {
            Callee::Direct(function) => {
                let symbol = self.module.symbol(function)?;
                self.note_returns_twice(symbol);
                (mir::Callee::Symbol(symbol), self.module.signature(symbol)?)
            }
            Callee::Indirect(value, signature) => {
                address = Some(self.typed(value, Type::PTR)?);
                (mir::Callee::Indirect, signature.clone())
            }
            Callee::Library(name, signature) => {
                (mir::Callee::Library(mir::libcall(name)), signature.clone())
            }
        };
        let (lowered, mut uses, effects) = self.pass_arguments(&signature, arguments)?;
        uses.extend(address);
        let mut named_args = None;
        if signature.is_variadic {
            named_args = Some(self.module.lower(&signature, &[])?.signature.params.len() as u32);
        }
        let mir::Signature { params, results, conv, .. } = &lowered.signature;
        let defs = results.iter().map(|result| self.func.add_reg(result.ty)).collect();
        let args = self.func.add_abis(params.iter().map(|param| param.abi));
        let results = self.func.add_abis(results.iter().map(|result| result.abi));
        let call = mir::Call {
            named_args,
            effects,
            conv: *conv,
            inlining: options.inlining.in_mir(options.is_cold),
            ..mir::Call::new(callee, args, results)
        };
        self.func.returns_twice |= options.returns_twice;
        if options.is_cold {
            self.mark_current_cold();
        }
        Ok(Prepared { signature, lowered, call, defs, uses })
    }

    /// Checks the arguments, and gives their registers with what that tells of the call's effects.
    fn pass_arguments(
        &mut self,
        signature: &Signature,
        arguments: &[Value],
    ) -> Outcome<(Lowered, Regs, Effects)> {
        let named = signature.params.len();
        let given = arguments.len();
        if given < named || given > named && !signature.is_variadic {
            return Err(format!("the argument count is {given}, but the function takes {named}"));
        }
        let unnamed: Vec<Type> =
            arguments[named..].iter().map(|value| promoted(value.ty)).collect();
        let lowered = self.module.lower(signature, &unnamed)?;
        let places = count_places(&lowered.results) as u32;
        let mut uses = Regs::new();
        // The callee's hold on the places for results and on copies of arguments ends with the call.
        let mut uncaptured = !u16::MAX.unbounded_shl(places);
        for (index, (&argument, transfer)) in arguments.iter().zip(&lowered.params).enumerate() {
            let passed = match signature.params.get(index) {
                Some(&ty) => self.typed(argument, ty).map(|_| argument),
                None => self.converted(argument, unnamed[index - named]),
            };
            let passed = passed.map_err(|problem| format!("argument {index}: {problem}"))?;
            if *transfer == Transfer::Address {
                uncaptured |= 1u16.unbounded_shl(uses.len() as u32 + places);
            }
            uses.extend(self.send(passed, transfer)?);
        }
        Ok((lowered, uses, Effects { uncaptured, ..Effects::UNKNOWN }))
    }
}
