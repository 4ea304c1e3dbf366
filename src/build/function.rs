//! A function under construction: its values, and what becomes of a misuse.

use std::collections::HashSet;

use legato_mir::debug::{Location, Scope};
use legato_mir::{
    self as mir, Align, Definition, Function, IdVec, LocationId, Position, Reg, Regs,
};

use super::blocks::BlockState;
use super::sandbox::StackLimit;
use super::signature::Transfers;
use super::strict::VariableUses;
use super::types::Kind;
use super::{Buffers, ModuleBuilder, Outcome, Owner, Signature, Symbol, Type};
use crate::Error;

/// The result of an operation. It never changes, and can be used wherever that operation is sure
/// to have run; what differs from path to path goes in a [`Variable`](crate::Variable).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub(super) owner: Owner,
    /// For a large struct or array, the address of a copy that nothing writes.
    pub(super) reg: Reg,
    /// For a small one, the index of its registers in [`FunctionBuilder::leaves`].
    pub(super) leaves: Option<u32>,
    pub(super) ty: Type,
}

impl Value {
    pub(super) const NONE: Value =
        Value { owner: Owner::NOBODY, reg: Reg::FIRST, leaves: None, ty: Type(Kind::Invalid) };

    /// Its type. That of every pointer but a reference is [`Type::PTR`].
    pub fn ty(self) -> Type {
        self.ty
    }
}

/// Builds the body of one function. [`ModuleBuilder::define`] makes it.
///
/// Each call appends to the current block. What follows a branch or a return is dropped, until
/// [`enter`](Self::enter) names another block. A misuse does not panic: the first one is kept, and
/// [`finish`](Self::finish) gives it as an error.
///
/// ```
/// use legato::{BinaryOp, Comparison, ModuleBuilder, Options, Signature, Target, Type};
///
/// let mut module = ModuleBuilder::new(Target::host()?);
/// let gcd = module.declare("gcd", &Signature::new(&[Type::U64, Type::U64], Some(Type::U64)));
/// let mut f = module.define(gcd);
/// let a = f.parameter(0, "a");
/// let b = f.parameter(1, "b");
/// let test = f.block();
/// let body = f.block();
/// let done = f.block();
/// f.jump(test);
///
/// f.enter(test);
/// let x = f.get(a);
/// let y = f.get(b);
/// let zero = f.int(Type::U64, 0);
/// let is_done = f.compare(Comparison::Eq, y, zero);
/// f.branch(is_done, done, body);
///
/// f.enter(body);
/// let rest = f.binary(BinaryOp::Rem, x, y);
/// f.set(a, y);
/// f.set(b, rest);
/// f.jump(test);
///
/// f.enter(done);
/// f.ret(Some(x));
/// f.finish()?;
///
/// let jit = module.finish()?.jit(&Options::default(), &[])?;
/// // SAFETY: this is the function's signature, and `jit` outlives the call.
/// let gcd: extern "C" fn(u64, u64) -> u64 = unsafe { jit.function("gcd")? };
/// assert_eq!(gcd(1071, 462), 21);
/// # Ok::<(), legato::Error>(())
/// ```
#[must_use = "a function is defined only when `finish` is called"]
pub struct FunctionBuilder<'a> {
    pub(super) module: &'a mut ModuleBuilder,
    pub(super) owner: Owner,
    pub(super) symbol: mir::Symbol,
    pub(super) signature: Signature,
    pub(super) func: Function,
    pub(super) current: mir::Block,
    pub(super) blocks: IdVec<mir::Block, BlockState>,
    /// How many blocks the front end has made.
    pub(super) block_count: u32,
    pub(super) block_names: Vec<(mir::Block, String)>,
    pub(super) arguments: Vec<Value>,
    /// The registers of each small struct or array.
    pub(super) leaves: Vec<Regs>,
    /// The registers that hold a [`Type::REF`].
    pub(super) references: Vec<Reg>,
    pub(super) stack_limit: Option<StackLimit>,
    /// How each result leaves.
    pub(super) results: Transfers,
    /// The `va_list` of a variadic function.
    pub(super) va_list: Option<Reg>,
    /// What new instructions get.
    pub(super) location: Option<LocationId>,
    /// The source location of the function that is being built around this one, if there is any.
    outer_location: Option<Location>,
    /// The scope to go back to for each that has been entered.
    pub(super) outer_scopes: Vec<Option<Scope>>,
    pub(super) variable_names: HashSet<String>,
    /// Whether the module was strict when the function was begun.
    pub(super) is_strict: bool,
    pub(super) variable_uses: VariableUses,
    inlining: mir::Inlining,
    /// The first misuse. It becomes the module's, unless the function is abandoned.
    error: Option<Error>,
    /// Whether it was this builder that marked the symbol as defined.
    has_symbol: bool,
    is_finished: bool,
}

impl<'a> FunctionBuilder<'a> {
    pub(super) fn new(module: &'a mut ModuleBuilder, function: Symbol) -> Self {
        // Growing the arenas is much of a lone function's cost. In a large module, spare room is worse.
        const FIRST_CAPACITY: usize = 64;
        let is_first = module.program.bodies.is_empty();
        let mut func = Function::with_capacity(if is_first { FIRST_CAPACITY } else { 0 });
        let mut builder = FunctionBuilder {
            is_strict: module.is_strict,
            variable_uses: VariableUses::default(),
            outer_location: module.location.take(),
            module,
            owner: Owner::new(),
            symbol: function.1,
            signature: Signature::new(&[], None),
            current: func.add_block(),
            func,
            blocks: IdVec::filled(1, BlockState::ENTRY),
            block_count: 0,
            block_names: Vec::new(),
            arguments: Vec::new(),
            leaves: Vec::new(),
            references: Vec::new(),
            stack_limit: None,
            results: Transfers::new(),
            va_list: None,
            location: None,
            outer_scopes: Vec::new(),
            variable_names: HashSet::new(),
            inlining: mir::Inlining::Auto,
            error: None,
            has_symbol: false,
            is_finished: false,
        };
        builder.start(function);
        builder
    }

    fn start(&mut self, function: Symbol) {
        if self.module.error.is_some() {
            return;
        }
        let symbol = self.module.symbol(function);
        match symbol.and_then(|symbol| self.module.mark_defined(symbol)) {
            Ok(()) => self.has_symbol = true,
            Err(problem) => self.error = Some(self.module.new_error(&problem)),
        }
        self.attempt("define", (), Self::receive_arguments);
    }

    /// The module, to declare or define more in it meanwhile.
    pub fn module(&mut self) -> &mut ModuleBuilder {
        self.module
    }

    /// Has `-O2` replace calls of this function by its body wherever it can, whatever that costs.
    pub fn always_inline(&mut self) {
        self.inlining = mir::Inlining::Always;
    }

    /// Keeps each call of this function a call. Of this and [`always_inline`](Self::always_inline),
    /// the last one counts.
    pub fn never_inline(&mut self) {
        self.inlining = mir::Inlining::Never;
    }

    /// Checks the function and adds it to the module, or gives the first misuse. After a misuse,
    /// [`ModuleBuilder::finish`] fails too.
    pub fn finish(mut self) -> Result<(), Error> {
        self.complete()
    }

    /// As [`finish`](Self::finish), but a function that has failed is [abandoned](Self::abandon).
    ///
    /// ```
    /// # use legato::{ModuleBuilder, Signature, Target, Type};
    /// let mut module = ModuleBuilder::new(Target::X86_64);
    /// let answer = module.declare("answer", &Signature::new(&[], Some(Type::I32)));
    /// let mut f = module.define(answer);
    /// f.ret(None);
    /// let error = f.finish_or_abandon().unwrap_err();
    /// assert_eq!(error.function(), Some("answer"));
    ///
    /// let mut f = module.define(answer);
    /// let result = f.int(Type::I32, 42);
    /// f.ret(Some(result));
    /// f.finish_or_abandon()?;
    /// module.finish()?;
    /// # Ok::<(), legato::Error>(())
    /// ```
    pub fn finish_or_abandon(mut self) -> Result<(), Error> {
        self.complete().inspect_err(|_| self.abandon())
    }

    /// Drops the function and its misuses. It can be defined again, and until then nothing else in
    /// the module may use it, unless it is [imported](crate::Attribute::Imported).
    ///
    /// What was done through [`module`](Self::module) stays, and so does a misuse there.
    pub fn abandon(mut self) {
        self.error = None;
        self.is_finished = true;
        if self.has_symbol {
            self.module.abandon(self.symbol);
        }
        for &(label, _) in &self.func.labels {
            self.module.abandon(label);
        }
    }

    fn verify(&mut self) -> Outcome<()> {
        let ModuleBuilder { buffers, program, .. } = &mut *self.module;
        let Buffers { verifier, analyses } = &mut **buffers;
        let verified =
            verifier.verify_with(&program.module, &self.func, mir::Stage::Generic, analyses);
        verified.map_err(|refusal| self.explain(&refusal))
    }

    fn complete(&mut self) -> Result<(), Error> {
        self.attempt("finish", (), |f| {
            f.close_blocks()?;
            f.verify()?;
            f.check_variables()
        });
        if let Some(error) = self.error.as_ref().or(self.module.error.as_ref()) {
            return Err(error.clone());
        }
        self.is_finished = true;
        self.root_references();
        if let Some(limit) = self.stack_limit {
            limit.apply(&mut self.func);
        }
        let program = &mut self.module.program;
        let definition = Definition::new(self.symbol, Align::ONE, Position::NONE);
        program.module.functions.push(Definition { inlining: self.inlining, ..definition });
        program.bodies.push(std::mem::take(&mut self.func));
        Ok(())
    }

    /// Runs `work`, unless something has failed. The result of a failure is `fallback`.
    pub(super) fn attempt<T>(
        &mut self,
        method: &str,
        fallback: T,
        work: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> T {
        if self.has_failed() {
            return fallback;
        }
        work(self).unwrap_or_else(|problem| {
            self.fail(&format!("{method}: {problem}"));
            fallback
        })
    }

    fn has_failed(&self) -> bool {
        self.error.is_some() || self.module.error.is_some()
    }

    /// Keeps a misuse, if it is the first.
    #[cold]
    pub(super) fn fail(&mut self, problem: &str) {
        if !self.has_failed() {
            let function = self.module.name(self.symbol).to_owned();
            let error = self.module.new_error(&format!("in {function:?}: {problem}"));
            self.error = Some(error.in_function(&function));
        }
    }

    /// Makes a value with `work`.
    pub(super) fn make(
        &mut self,
        method: &str,
        work: impl FnOnce(&mut Self) -> Outcome<Value>,
    ) -> Value {
        self.attempt(method, Value::NONE, work)
    }

    /// Every value is born here.
    pub(super) fn value(&mut self, ty: Type, reg: Reg) -> Value {
        match ty.0 {
            Kind::Reference => self.references.push(reg),
            Kind::Aggregate(..) => self.note_references(ty, &[]),
            _ => {}
        }
        Value { owner: self.owner, reg, leaves: None, ty: ty.erased() }
    }

    /// The register of an address: a pointer or a reference.
    pub(super) fn pointer(&self, value: Value) -> Outcome<Reg> {
        self.typed(value, if value.ty == Type::REF { Type::REF } else { Type::PTR })
    }

    /// The register of a value that must have this type.
    pub(super) fn typed(&self, value: Value, ty: Type) -> Outcome<Reg> {
        self.owner.check(value.owner, "value")?;
        let name = |ty| self.module.types.name(ty);
        if value.ty == ty.erased() {
            Ok(value.reg)
        } else {
            Err(format!("expected {}, found {}", name(ty), name(value.ty)))
        }
    }

    /// The register of a value whose MIR type must pass `test`, and that type.
    pub(super) fn such_that(
        &self,
        value: Value,
        noun: &str,
        test: fn(mir::Type) -> bool,
    ) -> Outcome<(Reg, mir::Type)> {
        self.owner.check(value.owner, "value")?;
        match value.ty.in_register() {
            Some(ty) if test(ty) => Ok((value.reg, ty)),
            _ => Err(format!("expected {noun}, found {}", self.module.types.name(value.ty))),
        }
    }

    /// The same for any value but a struct or an array.
    pub(super) fn in_register(&self, value: Value) -> Outcome<(Reg, mir::Type)> {
        self.such_that(value, "a number, pointer or vector", |_| true)
    }

    pub(super) fn integer(&self, value: Value) -> Outcome<Reg> {
        Ok(self.such_that(value, "an integer", mir::Type::is_scalar_int)?.0)
    }
}

impl Drop for FunctionBuilder<'_> {
    fn drop(&mut self) {
        if !self.is_finished {
            self.fail("drop: the function was never finished");
        }
        // A misuse of the module can only have come later.
        if let Some(error) = self.error.take() {
            self.module.error = Some(error);
        }
        self.module.location = self.outer_location;
    }
}
