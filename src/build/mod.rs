//! Builds a module in memory.
//!
//! No call fails on its own: the first misuse is kept, and `finish` gives it as an error.

mod aggregates;
mod arithmetic;
mod calls;
mod data;
mod function;
mod layout;
mod memory;
mod pieces;
mod types;
mod values;
mod variables;

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use legato_abi::{Lowered, Platform};
use legato_mir::cfg::Analyses;
use legato_mir::{
    self as mir, IdVec, Linkage, Program, SymbolData, SymbolKind, Verifier, debug, verify_module,
};

pub use arithmetic::{BinaryOp, Comparison, UnaryOp};
pub use data::Data;
pub use function::{Block, FunctionBuilder, Value};
pub use types::{Signature, Type};
pub use variables::Variable;

use crate::{Error, ErrorKind, Module, Target};
use layout::Types;
use types::Kind;

/// A result, or what was wrong with the call.
type Outcome<T> = Result<T, String>;

/// Tells the handles of one builder from those of all others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Owner(u32);

impl Owner {
    /// Whose handles a failed call gives.
    const NOBODY: Owner = Owner(0);

    fn new() -> Owner {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        Owner(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    fn check(self, handle: Owner, noun: &str) -> Outcome<()> {
        if handle == self { Ok(()) } else { Err(format!("a {noun} belongs to another builder")) }
    }
}

/// A function or a global of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(Owner, mir::Symbol);

/// A source file that locations refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct File(Owner, debug::File);

/// Builds a [`Module`] from types, functions and data. The [crate's page](crate) has an example.
///
/// A misuse does not panic. It is kept, and [`finish`](Self::finish) gives it as an error.
pub struct ModuleBuilder {
    owner: Owner,
    target: Target,
    platform: &'static Platform,
    program: Program,
    types: Types,
    names: HashMap<String, mir::Symbol>,
    signatures: IdVec<mir::Symbol, Option<Signature>>,
    /// The constant that holds each string so far.
    strings: HashMap<Vec<u8>, mir::Symbol>,
    verifier: Verifier,
    analyses: Analyses,
    /// The latest source location, while a function is being built.
    location: Option<debug::Location>,
    error: Option<Error>,
}

impl ModuleBuilder {
    /// An empty module. The target decides how structs are passed.
    pub fn new(target: Target) -> ModuleBuilder {
        let owner = Owner::new();
        let mut program = Program::default();
        program.module.triple = Some(target.to_string());
        ModuleBuilder {
            owner,
            target,
            platform: target.platform(),
            program,
            types: Types::new(owner),
            names: HashMap::new(),
            signatures: IdVec::default(),
            strings: HashMap::new(),
            verifier: Verifier::default(),
            analyses: Analyses::default(),
            location: None,
            error: None,
        }
    }

    /// A struct with these fields in this order, laid out as C does. Each name is defined once.
    ///
    /// ```
    /// # use legato::{ModuleBuilder, Target, Type};
    /// let mut module = ModuleBuilder::new(Target::X86_64);
    /// let node = module.forward_struct("Node");
    /// let link = module.pointer_type(node);
    /// module.struct_type("Node", &[("tag", Type::U8), ("next", link)]);
    /// assert_eq!((module.size_of(node), module.align_of(node)), (16, 8));
    /// ```
    pub fn struct_type(&mut self, name: &str, fields: &[(&str, Type)]) -> Type {
        self.attempt(Type(Kind::Invalid), |module| module.types.define_struct(name, fields))
    }

    /// The struct of this name, which can be pointed to before its fields are given.
    pub fn forward_struct(&mut self, name: &str) -> Type {
        self.types.named_struct(name)
    }

    /// An array of less than 1 GiB.
    pub fn array_type(&mut self, element: Type, length: u64) -> Type {
        self.attempt(Type(Kind::Invalid), |module| module.types.array(element, length))
    }

    /// The same as [`Type::PTR`], but a debugger knows what it points to.
    pub fn pointer_type(&mut self, target: Type) -> Type {
        self.attempt(Type(Kind::Invalid), |module| module.types.pointer(target))
    }

    /// C's `sizeof`.
    pub fn size_of(&mut self, ty: Type) -> u64 {
        self.attempt(0, |module| Ok(module.types.layout(ty)?.size.into()))
    }

    /// C's `alignof`.
    pub fn align_of(&mut self, ty: Type) -> u64 {
        self.attempt(1, |module| Ok(module.types.layout(ty)?.align.bytes()))
    }

    /// A source file, for [`FunctionBuilder::set_location`]. The first one names the module.
    pub fn file(&mut self, path: impl AsRef<Path>) -> File {
        let path = path.as_ref().to_string_lossy().into();
        File(self.owner, self.program.module.debug.files.push(path))
    }

    /// A function. Unless [`define`](Self::define) gives it a body, it comes from elsewhere.
    ///
    /// Declaring it again with the same signature gives the same symbol.
    ///
    /// Any name will do: an operation never calls a function that the module defines, even one named
    /// `floor` or `memcpy`. But a linker knows only one symbol of each name. So an object cannot export
    /// `memset`, `memmove` or a function of libgcc that its own code needs, which is an error; and
    /// there a `floor` that is only declared is the C library's.
    pub fn declare(&mut self, name: &str, signature: &Signature) -> Symbol {
        self.attempt(Symbol::NONE, |module| {
            let kind = SymbolKind::Function(module.lower(signature, &[])?.signature);
            module.declare_symbol(name, kind, Some(signature))
        })
    }

    /// A global. Unless [`define_data`](Self::define_data) fills it, it comes from elsewhere.
    pub fn declare_data(&mut self, name: &str) -> Symbol {
        self.attempt(Symbol::NONE, |module| module.declare_symbol(name, SymbolKind::Data, None))
    }

    /// Keeps other objects from seeing a symbol that this module defines, as C's `static` does.
    pub fn make_local(&mut self, symbol: Symbol) {
        self.attempt((), |module| {
            let symbol = module.symbol(symbol)?;
            module.program.module.symbols[symbol].linkage = Linkage::Internal;
            Ok(())
        })
    }

    /// Starts the body of a declared function, in its entry block.
    pub fn define(&mut self, function: Symbol) -> FunctionBuilder<'_> {
        FunctionBuilder::new(self, function)
    }

    /// The module, or the first misuse of this builder or of a function's.
    pub fn finish(mut self) -> Result<Module, Error> {
        if let Some(error) = self.error {
            return Err(error);
        }
        verify_module(&self.program.module)
            .map_err(|error| Error::new(ErrorKind::Misuse, error.message()))?;
        self.program.module.debug.types = self.types.descriptions;
        Ok(Module::built(self.program, self.target))
    }

    /// Runs `work`, unless something has failed. The result of a failure is `fallback`.
    fn attempt<T>(&mut self, fallback: T, work: impl FnOnce(&mut Self) -> Outcome<T>) -> T {
        if self.error.is_some() {
            return fallback;
        }
        work(self).unwrap_or_else(|message| {
            self.fail(&message);
            fallback
        })
    }

    fn fail(&mut self, message: &str) {
        let place = self.location.map(|at| self.program.module.debug.place(at) + ": ");
        self.error = Some(Error::new(ErrorKind::Misuse, place.unwrap_or_default() + message));
    }

    fn symbol(&self, Symbol(owner, symbol): Symbol) -> Outcome<mir::Symbol> {
        self.owner.check(owner, "symbol")?;
        Ok(symbol)
    }

    fn name(&self, symbol: mir::Symbol) -> &str {
        &self.program.module.symbols[symbol].name
    }

    fn signature(&self, symbol: mir::Symbol) -> Outcome<Signature> {
        self.signatures[symbol]
            .clone()
            .ok_or_else(|| format!("{:?} is no function", self.name(symbol)))
    }

    /// A signature in MIR's terms, with `unnamed` arguments after its own.
    fn lower(&self, signature: &Signature, unnamed: &[Type]) -> Outcome<Lowered> {
        let params = signature.params.iter().chain(unnamed).map(|&ty| self.types.in_signature(ty));
        let result = signature.result.map(|ty| self.types.in_signature(ty)).transpose()?;
        let mut lowered =
            self.platform.lower(params.collect::<Outcome<Vec<_>>>()?.into_iter(), result);
        lowered.signature.variadic = signature.is_variadic;
        Ok(lowered)
    }

    fn declare_symbol(
        &mut self,
        name: &str,
        kind: SymbolKind,
        signature: Option<&Signature>,
    ) -> Outcome<Symbol> {
        if let Some(&symbol) = self.names.get(name) {
            if self.signatures[symbol].as_ref() != signature {
                return Err(format!("{name:?} is declared in two ways"));
            }
            return Ok(Symbol(self.owner, symbol));
        }
        let no_builtin = mir::library::is_reserved(name);
        let data = SymbolData { no_builtin, ..SymbolData::external(name, kind) };
        let symbol = self.program.module.symbols.push(data);
        self.signatures.push(signature.cloned());
        self.names.insert(name.into(), symbol);
        Ok(Symbol(self.owner, symbol))
    }

    fn mark_defined(&mut self, symbol: mir::Symbol) -> Outcome<()> {
        let data = &mut self.program.module.symbols[symbol];
        if data.defined {
            return Err(format!("{:?} is defined twice", data.name));
        }
        data.defined = true;
        Ok(())
    }
}

impl Symbol {
    const NONE: Symbol = Symbol(Owner::NOBODY, mir::Symbol::FIRST);
}
