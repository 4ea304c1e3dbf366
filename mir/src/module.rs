//! What the functions of one object share: symbols and data.

use std::borrow::Cow;

use crate::debug::ModuleInfo;
use crate::immediate::keywords;
use crate::{
    AliasTypes, Align, CallConv, CallDiagnostic, Diagnostic, Effects, Function, IdVec, Inlining,
    Position, Protection, Signature, Symbol, Type,
};

keywords! {
    /// Who may see a symbol, and what happens when two objects define it.
    Linkage {
        External = "external",
        /// Local to the object.
        Internal = "internal",
        /// Local to the object, and left out of its symbol table.
        Private = "private",
        /// A definition that another may replace, or a declaration that may stay null.
        Weak = "weak",
        /// Zero-filled data that the linker merges with its namesakes.
        Common = "common",
    }
}

impl Linkage {
    /// Whether no other object can name the symbol.
    #[inline]
    pub fn is_local(self) -> bool {
        matches!(self, Linkage::Internal | Linkage::Private)
    }
}

keywords! {
    /// Whether a symbol is seen, and can be replaced, outside its executable or shared library.
    Visibility { Default = "default", Hidden = "hidden", Protected = "protected", }
}

keywords! {
    /// How a symbol crosses the border of a DLL. Systems other than Windows need not be told.
    DllStorage { Import = "dllimport", Export = "dllexport", }
}

keywords! {
    /// Which copy of a comdat the linker keeps. Only COFF has a choice.
    Selection {
        Any = "any",
        Largest = "largest",
        /// Any, but copies of different sizes are an error.
        SameSize = "samesize",
        /// Any, but copies with different contents are an error.
        ExactMatch = "exactmatch",
    }
}

keywords! {
    /// What is known of where a thread-local variable lies.
    TlsModel {
        /// Nothing: it may be in a library that is opened later.
        Dynamic = "dynamic",
        /// It is in the executable, or in a library that is loaded with it.
        InitialExec = "initial_exec",
        /// It is in the executable, and so is this module.
        LocalExec = "local_exec",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum SymbolKind {
    Function(Signature),
    Data,
    /// The address of a block, for use in data. [`Function::labels`] says which block.
    Label,
    /// Another name for a place `offset` bytes into a defined function or global.
    Alias {
        target: Symbol,
        offset: i64,
    },
    /// The function whose address `resolver` returns when the program is loaded.
    Ifunc {
        resolver: Symbol,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct SymbolData {
    pub name: String,
    /// Whether the object has just this name, without [`Module::symbol_prefix`].
    pub is_verbatim: bool,
    pub kind: SymbolKind,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dll_storage: Option<DllStorage>,
    /// Whether this module defines it.
    pub defined: bool,
    /// A promise that it ends up in the same executable or shared library as this module.
    pub dso_local: bool,
    /// A promise about its address, which lets code fold more of it into a load or a store.
    pub align: Align,
    pub thread_local: Option<TlsModel>,
    /// The name of a group of definitions, of which the linker keeps one object's copy.
    pub comdat: Option<String>,
    pub selection: Selection,
    /// Whether the linker keeps it even if nothing refers to it.
    pub retained: bool,
    /// Whether it may share its address with an equal constant.
    pub mergeable: bool,
    /// Whether it only shares the name of a library function, so that no [`crate::Libcall`] means it.
    pub no_builtin: bool,
    /// A hint: any definition that takes the place of this one means the same, as in C++.
    pub is_odr: bool,
    /// A hint: an object that does not refer to the definition may leave it out, as it may a local one.
    pub is_discardable: bool,
    /// Whether it is used in a way that the module does not show, so that `-O2` has to keep it as it is.
    pub is_used: bool,
    /// What is said of a call of it.
    pub on_call: Option<Box<CallDiagnostic>>,
    /// What the input promises of a call of it.
    pub effects: Effects,
}

impl SymbolData {
    /// A symbol that is only declared, and of which nothing is promised.
    pub fn external(name: impl Into<String>, kind: SymbolKind) -> SymbolData {
        let linkage = Linkage::External;
        let visibility = Visibility::Default;
        SymbolData {
            name: name.into(),
            is_verbatim: false,
            kind,
            linkage,
            visibility,
            dll_storage: None,
            defined: false,
            dso_local: false,
            align: Align::ONE,
            thread_local: None,
            comdat: None,
            selection: Selection::Any,
            retained: false,
            mergeable: false,
            no_builtin: false,
            is_odr: false,
            is_discardable: false,
            is_used: false,
            on_call: None,
            effects: Effects::UNKNOWN,
        }
    }

    /// What is left of a symbol that nothing refers to any more. Only such a symbol has no name.
    pub fn removed() -> SymbolData {
        SymbolData::external("", SymbolKind::Data)
    }

    /// Whether it stands for the start of the executable or the DLL, as it does on Windows.
    pub fn is_image_base(&self) -> bool {
        self.name == "__ImageBase" && !self.defined
    }

    /// Whether code may reach the symbol by a fixed distance, and not through the GOT.
    pub fn is_near(&self) -> bool {
        let may_be_null = self.linkage == Linkage::Weak && !self.defined;
        let is_local = self.linkage.is_local();
        let is_resolved_late = matches!(self.kind, SymbolKind::Ifunc { .. });
        // clang says `dso_local` of any function that it may call through a stub. Lazy binding there
        // spares only the registers that C's convention needs.
        let has_other_convention =
            matches!(&self.kind, SymbolKind::Function(signature) if signature.conv != CallConv::C);
        let is_promised = self.dso_local && (self.defined || !has_other_convention);
        !may_be_null
            && !is_resolved_late
            && (is_local || is_promised || self.visibility != Visibility::Default)
    }
}

/// A piece of data that holds the address of `symbol`, plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DataReloc {
    pub offset: u64,
    pub symbol: Symbol,
    pub addend: i64,
    pub origin: Origin,
}

/// What the address in a [`DataReloc`] is measured from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// Eight bytes hold the address.
    Zero,
    /// An `i32` or an `i64` holds the signed distance from itself, as in the look-up tables of
    /// position-independent code.
    Itself(Type),
    /// An integer of this type holds the distance between two labels of one function. Or an `i32` holds
    /// that from the [image's base](SymbolData::is_image_base).
    Label(Symbol, Type),
}

impl DataReloc {
    /// The type of what it fills.
    pub fn ty(&self) -> Type {
        match self.origin {
            Origin::Zero => Type::P0,
            Origin::Itself(ty) | Origin::Label(_, ty) => ty,
        }
    }
}

/// A global variable or constant.
#[derive(Clone, Debug, PartialEq)]
pub struct Data {
    pub symbol: Symbol,
    pub size: u64,
    pub align: Align,
    pub mutable: bool,
    pub section: Option<String>,
    /// The first bytes; the rest are zero and take no memory here.
    pub bytes: Vec<u8>,
    /// In order of offset. The bytes under them are zero.
    pub relocs: Vec<DataReloc>,
}

/// A function that the module defines. Its body comes from [`Bodies`].
///
/// At `-O2`, the symbol may also be one that is only declared. The body is then a copy of another
/// object's, which serves for inlining and is never compiled.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub symbol: Symbol,
    pub align: Align,
    pub section: Option<String>,
    /// What the processor has or lacks wherever this runs, such as `+popcnt,-fma`. It may be empty.
    pub features: String,
    /// Bytes that lie right before the entry.
    pub prefix: Vec<u8>,
    pub inlining: Inlining,
    pub position: Position,
}

impl Definition {
    pub fn new(symbol: Symbol, align: Align, position: Position) -> Definition {
        Definition {
            symbol,
            align,
            section: None,
            features: String::new(),
            prefix: Vec::new(),
            inlining: Inlining::Auto,
            position,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    /// The target triple that the source names.
    pub triple: Option<String>,
    /// A promise that it is linked into an executable, and not into a shared library.
    pub is_executable: bool,
    /// A promise that no other thread or signal handler changes what a plain load reads. Without
    /// it, a loop may poll a flag with a plain load.
    pub is_race_free: bool,
    /// A promise that the loader puts no other definition in the place of one that is not weak.
    pub has_no_interposition: bool,
    pub alias_types: AliasTypes,
    pub symbols: IdVec<Symbol, SymbolData>,
    pub data: Vec<Data>,
    pub functions: Vec<Definition>,
    /// Text for the target's assembler, which may define and use symbols.
    pub assembly: String,
    /// Arguments that the object hands to the linker, in a format that has a place for them.
    pub linker_options: Vec<String>,
    /// What the object format puts before each name. It is set once the target is known.
    pub symbol_prefix: &'static str,
    pub protections: Vec<Protection>,
    pub debug: ModuleInfo,
    /// What the reader accepted, but has doubts about.
    pub warnings: Vec<Diagnostic>,
}

impl Module {
    /// What the object and assembly call `symbol`.
    pub fn object_name(&self, symbol: Symbol) -> Cow<'_, str> {
        let data = &self.symbols[symbol];
        if self.symbol_prefix.is_empty() || data.is_verbatim || data.name.is_empty() {
            return Cow::Borrowed(&data.name);
        }
        Cow::Owned([self.symbol_prefix, &data.name].concat())
    }

    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.symbols.ids().find(|&symbol| self.symbols[symbol].name == name)
    }
}

/// A module whose function bodies are made on demand, in any order and on any thread.
///
/// The compiler thus holds one body per thread, never the whole program.
pub trait Bodies: Sync {
    /// Memory that one thread reuses from body to body.
    type Scratch: Default + Send;

    fn module(&self) -> &Module;

    /// Roughly how many instructions the bodies have.
    fn size(&self) -> usize;

    /// Replaces the contents of `function` by the body of `module().functions[index]`.
    fn load(
        &self,
        index: usize,
        function: &mut Function,
        scratch: &mut Self::Scratch,
    ) -> Result<(), Diagnostic>;
}

/// A module with all its bodies in memory.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub module: Module,
    /// One for each of `module.functions`.
    pub bodies: Vec<Function>,
}

impl Program {
    /// Loads every body of `source`.
    pub fn collect<B: Bodies>(source: &B) -> Result<Program, Diagnostic> {
        let module = source.module().clone();
        let mut bodies = vec![Function::default(); module.functions.len()];
        let mut scratch = B::Scratch::default();
        for (index, body) in bodies.iter_mut().enumerate() {
            source.load(index, body, &mut scratch)?;
        }
        Ok(Program { module, bodies })
    }
}

impl Bodies for Program {
    type Scratch = ();

    fn module(&self) -> &Module {
        &self.module
    }

    fn size(&self) -> usize {
        self.bodies.iter().map(Function::inst_count).sum()
    }

    fn load(&self, index: usize, function: &mut Function, (): &mut ()) -> Result<(), Diagnostic> {
        function.clone_from(&self.bodies[index]);
        Ok(())
    }
}
