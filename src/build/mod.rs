//! Builds a module in memory.
//!
//! No call fails on its own: the first misuse is kept, and `finish` gives it as an error.

mod access;
mod aggregates;
mod arithmetic;
mod atomics;
mod attributes;
mod blocks;
mod calls;
mod data;
mod describe;
mod exceptions;
mod function;
mod layout;
mod machine;
mod masked;
mod memory;
mod operations;
mod parameters;
mod pieces;
mod references;
mod runtime;
mod sandbox;
mod seh;
mod signature;
mod stack;
mod strict;
mod symbols;
mod table;
mod types;
mod values;
mod variables;
mod wording;

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use legato_abi::Platform;
use legato_mir::cfg::Analyses;
use legato_mir::{
    self as mir, Id, IdVec, Program, SymbolData, SymbolKind, TlsModel, Verifier, debug,
    verify_module,
};

pub use access::Access;
pub use atomics::AtomicOp;
pub use attributes::Attribute;
pub use blocks::Block;
pub use calls::{Call, Inlining};
pub use data::Data;
pub use exceptions::Clause;
pub use function::{FunctionBuilder, Value};
pub use machine::Assembly;
pub use operations::{BinaryOp, Comparison, UnaryOp};
pub use signature::{Convention, Signature};
pub(crate) use table::SharedTypes;
pub use types::Type;
pub use variables::Variable;
pub(crate) use wording::in_builder_words;

use crate::{Error, ErrorKind, Module, Target, recycled};
use layout::Types;
use runtime::Runtime;
use table::Record;
use types::Kind;

/// A result, or what was wrong with the call.
type Outcome<T> = Result<T, String>;

/// The signature of each symbol that is a function.
pub(crate) type Signatures = IdVec<mir::Symbol, Option<Signature>>;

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
    signatures: Signatures,
    /// The constant that holds each string so far.
    strings: HashMap<Vec<u8>, mir::Symbol>,
    attributes: Vec<(mir::Symbol, Attribute)>,
    /// Those that all functions have.
    common_attributes: Vec<Attribute>,
    /// The functions and labels that have lost a definition. Some may have got another.
    abandoned: Vec<mir::Symbol>,
    runtime: Runtime,
    /// Whether an operation has become a call of libm.
    uses_libm: bool,
    is_strict: bool,
    buffers: Box<Buffers>,
    /// The latest source location, while a function is being built.
    location: Option<debug::Location>,
    /// The kind of the next error.
    failure: ErrorKind,
    error: Option<Error>,
}

/// Memory that is reused from function to function, and by the next builder on this thread.
#[derive(Default)]
struct Buffers {
    verifier: Verifier,
    analyses: Analyses,
}

impl ModuleBuilder {
    /// An empty module. The target decides how structs are passed.
    pub fn new(target: Target) -> ModuleBuilder {
        ModuleBuilder::with_types(target, Types::new(None))
    }

    /// An empty module whose types are valid in all builders that share `types`.
    ///
    /// Equal definitions give the same type. A struct's name may get other fields than an earlier
    /// builder gave it, which makes a new type. Until then, `forward_struct` gives the earlier one.
    pub(crate) fn sharing(target: Target, types: SharedTypes) -> ModuleBuilder {
        ModuleBuilder::with_types(target, Types::new(Some(types)))
    }

    /// The target that the module is for.
    pub fn target(&self) -> Target {
        self.target
    }

    fn with_types(target: Target, types: Types) -> ModuleBuilder {
        let mut program = Program::default();
        program.module.triple = Some(target.to_string());
        ModuleBuilder {
            owner: Owner::new(),
            target,
            platform: target.platform(),
            program,
            types,
            names: HashMap::new(),
            signatures: IdVec::default(),
            strings: HashMap::new(),
            attributes: Vec::new(),
            common_attributes: Vec::new(),
            abandoned: Vec::new(),
            runtime: Runtime::default(),
            uses_libm: false,
            is_strict: false,
            buffers: recycled::take().unwrap_or_default(),
            location: None,
            failure: ErrorKind::Misuse,
            error: None,
        }
    }

    /// Makes three things misuses that are otherwise allowed, for the functions that are defined from
    /// here on:
    ///
    /// - a symbol that is neither defined nor marked [`Attribute::Imported`] or [`Attribute::Weak`];
    /// - a variable that some path reads before it is set or its address is taken;
    /// - code after the end of a block.
    pub fn set_strict(&mut self, is_strict: bool) {
        self.is_strict = is_strict;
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
        self.record_type(Record::Struct, name, fields)
    }

    /// A struct with no padding and an alignment of one, as by C's `__attribute__((packed))`.
    pub fn packed_struct_type(&mut self, name: &str, fields: &[(&str, Type)]) -> Type {
        self.record_type(Record::Packed, name, fields)
    }

    /// A C union. It serves wherever a struct does, and shares their names.
    ///
    /// [`compose`](FunctionBuilder::compose) makes one from a single value of any field's type, and
    /// [`member`](FunctionBuilder::member) reads its first bytes as any field.
    ///
    /// ```
    /// # use legato::{ModuleBuilder, Target, Type};
    /// let mut module = ModuleBuilder::new(Target::X86_64);
    /// let text = module.array_type(Type::U8, 9);
    /// let word = module.union_type("Word", &[("number", Type::F64), ("text", text)]);
    /// let packet = module.packed_struct_type("Packet", &[("tag", Type::U8), ("word", word)]);
    /// assert_eq!((module.size_of(word), module.size_of(packet)), (16, 17));
    /// ```
    pub fn union_type(&mut self, name: &str, fields: &[(&str, Type)]) -> Type {
        self.record_type(Record::Union, name, fields)
    }

    fn record_type(&mut self, record: Record, name: &str, fields: &[(&str, Type)]) -> Type {
        self.attempt(Type(Kind::Invalid), |module| module.types.define_record(record, name, fields))
    }

    /// The struct or union of this name, which can be pointed to before its fields are given.
    pub fn forward_struct(&mut self, name: &str) -> Type {
        self.types.named_record(name)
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
        // Even after a failure, a call gives as many results as the front end expects.
        let failed = Symbol(Owner::NOBODY, mir::Symbol::new(signature.results.len()));
        self.attempt(failed, |module| {
            Ok(Symbol(module.owner, module.declare_function(name, signature)?))
        })
    }

    /// A global. Unless [`define_data`](Self::define_data) fills it, it comes from elsewhere.
    pub fn declare_data(&mut self, name: &str) -> Symbol {
        self.declare_global(name, None)
    }

    /// A global of which each thread has its own copy. [`FunctionBuilder::address`] gives that of the
    /// running thread, and [`define_data`](Self::define_data) what each starts with.
    pub fn declare_thread_local(&mut self, name: &str) -> Symbol {
        self.declare_global(name, Some(TlsModel::Dynamic))
    }

    fn declare_global(&mut self, name: &str, model: Option<TlsModel>) -> Symbol {
        self.attempt(Symbol::NONE, |module| {
            let is_new = !module.names.contains_key(name);
            let symbol = module.declare_symbol(name, SymbolKind::Data, None)?;
            let known = &mut module.program.module.symbols[symbol].thread_local;
            if is_new {
                *known = model;
            } else if known.is_some() != model.is_some() {
                return Err(format!("{name:?} is declared in two ways"));
            }
            Ok(Symbol(module.owner, symbol))
        })
    }

    /// Keeps other objects from seeing a symbol that this module defines, as C's `static` does.
    pub fn make_local(&mut self, symbol: Symbol) {
        self.set_attribute(symbol, Attribute::Local);
    }

    /// Starts the body of a declared function, in its entry block.
    pub fn define(&mut self, function: Symbol) -> FunctionBuilder<'_> {
        FunctionBuilder::new(self, function)
    }

    /// The module, or the first misuse of this builder or of a function's.
    pub fn finish(mut self) -> Result<Module, Error> {
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        self.define_runtime()?;
        self.complete().map_err(|problem| self.new_error(&in_builder_words(&problem)))?;
        if !self.program.module.debug.files.is_empty() {
            self.describe_all();
        }
        recycled::keep(self.buffers, mir::Bodies::size(&self.program));
        Ok(Module::built(self.program, self.signatures, self.target))
    }

    fn complete(&mut self) -> Outcome<()> {
        self.check_undefined()?;
        self.apply_attributes()?;
        self.check_relative_addresses()?;
        if self.uses_libm {
            for symbol in self.program.module.symbols.iter_mut() {
                symbol.no_builtin |= mir::library::is_math(&symbol.name);
            }
        }
        verify_module(&self.program.module).map_err(|error| error.message().into())
    }

    /// Runs `work`, unless something has failed. The result of a failure is `fallback`.
    fn attempt<T>(&mut self, fallback: T, work: impl FnOnce(&mut Self) -> Outcome<T>) -> T {
        if self.error.is_some() {
            return fallback;
        }
        work(self).unwrap_or_else(|message| {
            self.error = Some(self.new_error(&message));
            fallback
        })
    }

    #[cold]
    fn new_error(&mut self, message: &str) -> Error {
        let kind = std::mem::replace(&mut self.failure, ErrorKind::Misuse);
        Error::new(kind, message).at_source(&self.program.module.debug, self.location)
    }

    /// Fails with a request that makes sense, but that legato or the target cannot meet.
    fn unsupported<T>(&mut self, problem: String) -> Outcome<T> {
        self.failure = ErrorKind::Unsupported;
        Err(problem)
    }

    fn symbol(&self, Symbol(owner, symbol): Symbol) -> Outcome<mir::Symbol> {
        self.owner.check(owner, "symbol")?;
        Ok(symbol)
    }

    /// A symbol that has one address for all threads.
    fn shared_symbol(&self, symbol: Symbol) -> Outcome<mir::Symbol> {
        let symbol = self.symbol(symbol)?;
        if self.program.module.symbols[symbol].thread_local.is_some() {
            return Err(format!("{:?} has another address in each thread", self.name(symbol)));
        }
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

    /// A name for something that the builder adds: `stem`, and a number from `first` on.
    fn unused_name(&self, stem: &str, first: usize) -> String {
        let mut names = (first..).map(|number| format!("{stem}.{number}"));
        names.find(|name| !self.names.contains_key(name)).expect("some number is free")
    }

    fn declare_function(&mut self, name: &str, signature: &Signature) -> Outcome<mir::Symbol> {
        let kind = SymbolKind::Function(self.lower(signature, &[])?.signature);
        self.declare_symbol(name, kind, Some(signature))
    }

    fn declare_symbol(
        &mut self,
        name: &str,
        kind: SymbolKind,
        signature: Option<&Signature>,
    ) -> Outcome<mir::Symbol> {
        if let Some(&symbol) = self.names.get(name) {
            if self.signatures[symbol].as_ref() != signature {
                return Err(format!("{name:?} is declared in two ways"));
            }
            return Ok(symbol);
        }
        let no_builtin = mir::library::is_reserved(name);
        let data = SymbolData { no_builtin, ..SymbolData::external(name, kind) };
        let symbol = self.program.module.symbols.push(data);
        self.signatures.push(signature.cloned());
        self.names.insert(name.into(), symbol);
        Ok(symbol)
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
    /// What a failed call gives. The index of such a symbol is the number of its results.
    const NONE: Symbol = Symbol(Owner::NOBODY, mir::Symbol::FIRST);
}
