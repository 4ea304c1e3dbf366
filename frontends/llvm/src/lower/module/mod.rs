//! The top level of a module.
//!
//! A symbol is made where its name first appears, and filled in by its declaration or definition.
//! Attribute groups, flags and the target's triple may come after what they apply to, so they take
//! effect in [`ModuleLowering::finish`].

mod entries;
mod finish;
mod flags;
mod globals;
mod initializer;
mod order;
mod special;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use legato_mir::llvm::LlvmTarget;
use legato_mir::{
    Attributes, FrameStyle, IdVec, Linkage, Module, Position, Selection, Symbol, SymbolData,
    SymbolKind,
};
use smallvec::SmallVec;

pub use entries::addresses_in_code;
pub use globals::{FunctionType, Header, check_code_model};
pub use initializer::{Image, Place, Sum};
pub use special::{RoutineList, SpecialGlobal};

use super::attributes::{AttributeGroup, CallAttributes, FunctionAttributes, Hooks};
use super::builtins::Builtin;
use super::metadata::NodeId;
use super::types::{Ty, TypeTable};
use super::{VERBATIM, symbol_name};
use crate::Result;

/// The attributes that a function or a global has, as they are stated.
#[derive(Default)]
pub struct StatedAttributes {
    pub own: Option<Box<FunctionAttributes>>,
    pub groups: SmallVec<[AttributeGroup; 1]>,
}

impl StatedAttributes {
    /// What they ask for together. As a rule, that is one group.
    fn merged<'g>(
        &self,
        groups: &'g HashMap<AttributeGroup, FunctionAttributes>,
    ) -> Cow<'g, FunctionAttributes> {
        if let (None, [only]) = (&self.own, &self.groups[..])
            && let Some(group) = groups.get(only)
        {
            return Cow::Borrowed(group);
        }
        let mut all = self.own.as_deref().cloned().unwrap_or_default();
        for group in self.groups.iter().filter_map(|group| groups.get(group)) {
            all.merge(group);
        }
        Cow::Owned(all)
    }
}

#[derive(Default)]
struct SymbolState {
    at: Position,
    /// Whether it is one of the input's globals, and no label or entry that the lowering adds.
    is_declared: bool,
    attributes: StatedAttributes,
}

/// What the lowering of a body needs to know of its function, beyond the MIR module.
pub(super) struct FunctionHeader {
    pub result: Ty,
    pub personality: Option<Symbol>,
    pub subprogram: Option<NodeId>,
    pub frame: Option<FrameStyle>,
    pub attributes: Attributes,
    pub hooks: Hooks,
    pub no_builtins: bool,
    /// Whether its calls of the C library are taken as they are.
    pub limits_builtins: bool,
    /// The indices of the registers of its `noalias` parameters.
    pub no_alias: Vec<usize>,
}

/// A module while its top level is being read.
#[derive(Default)]
pub struct ModuleLowering {
    /// A reader sets the triple, and adds to the assembly and the warnings, by itself.
    pub module: Module,
    /// Whether to pass on what only `-O2` has a use for.
    pub reads_hints: bool,
    pub types: TypeTable,
    pub attribute_groups: HashMap<AttributeGroup, FunctionAttributes>,
    symbols: IdVec<Symbol, SymbolState>,
    /// One for each of `module.functions`.
    functions: Vec<FunctionHeader>,
    flags: flags::Flags,
    /// The comdats whose copies the linker must all keep.
    unshared_comdats: HashSet<String>,
    /// Those of which it may not keep just any copy.
    selections: HashMap<String, Selection>,
    /// The entry of each constructor that is for one global, and that global.
    keyed_entries: Vec<(Symbol, Symbol)>,
    described_globals: Vec<(Symbol, NodeId)>,
    /// The symbols in `@llvm.used` and `@llvm.compiler.used`.
    listed: Vec<Symbol>,
    /// How many symbols the lowering has added by itself.
    added_symbols: usize,
    /// Where an intrinsic is declared whose jump bypasses control-flow protection.
    unprotected_jump: Option<Position>,
}

/// A module whose top level is complete. Its bodies can now be lowered, on any thread.
pub struct LoweredModule {
    pub module: Module,
    pub reads_hints: bool,
    /// Empty unless hints are read.
    pub(super) builtins: HashMap<Symbol, Builtin>,
    pub(super) target: &'static LlvmTarget,
    pub types: Arc<TypeTable>,
    /// One for each of `module.functions`.
    pub(super) functions: Vec<FunctionHeader>,
    /// The few functions, and groups of attributes, that matter to a call.
    pub(super) callees: HashMap<Symbol, CallAttributes>,
    call_groups: HashMap<AttributeGroup, CallAttributes>,
    /// The variables that have a `!dbg` node.
    pub(super) described_globals: Vec<(Symbol, NodeId)>,
    listed: Vec<Symbol>,
    marks_only_taken_entries: bool,
    by_name: OnceLock<HashMap<String, Symbol>>,
}

impl ModuleLowering {
    /// Makes room for so many symbols, and for so many functions that have a body.
    pub fn reserve(&mut self, symbols: usize, functions: usize) {
        self.symbols.reserve(symbols);
        self.module.symbols.reserve(symbols);
        self.functions.reserve(functions);
        self.module.functions.reserve(functions);
    }

    /// A symbol that can be referred to at once. It is a private label until it is declared.
    pub fn add_symbol(&mut self, name: String, at: Position) -> Symbol {
        self.symbols.push(SymbolState { at, ..SymbolState::default() });
        let label = SymbolData::external(name, SymbolKind::Label);
        self.module.symbols.push(SymbolData { linkage: Linkage::Private, defined: true, ..label })
    }

    /// The same for a global that has this name in the input.
    pub fn add_named_symbol(&mut self, name: &[u8], at: Position) -> Result<Symbol> {
        let symbol = self.add_symbol(symbol_name(name, at)?, at);
        self.module.symbols[symbol].is_verbatim = name.starts_with(&[VERBATIM]);
        Ok(symbol)
    }

    /// A symbol for a `blockaddress` in data. The body that has the block must give it this label.
    pub fn add_block_label(&mut self, at: Position) -> Symbol {
        self.add_numbered_symbol("blockaddress", at)
    }

    fn add_numbered_symbol(&mut self, stem: &str, at: Position) -> Symbol {
        self.added_symbols += 1;
        self.add_symbol(format!("{stem}.{}", self.added_symbols), at)
    }

    /// `kind` is LLVM's word for which copies of the comdat the linker keeps.
    pub fn add_comdat(&mut self, name: &str, kind: &str) {
        match Selection::from_name(kind) {
            None if kind == "nodeduplicate" => _ = self.unshared_comdats.insert(name.to_owned()),
            None | Some(Selection::Any) => {}
            Some(selection) => _ = self.selections.insert(name.to_owned(), selection),
        }
    }

    /// One argument in `!llvm.linker.options`.
    pub fn add_linker_option(&mut self, option: &[u8]) {
        self.module.linker_options.push(String::from_utf8_lossy(option).into_owned());
    }
}

impl LoweredModule {
    /// What a group asks of a call that has it, if anything.
    #[inline]
    pub fn call_group(&self, group: AttributeGroup) -> Option<&CallAttributes> {
        self.call_groups.get(&group)
    }

    pub(super) fn symbol_named(&self, name: &str) -> Option<Symbol> {
        let index = || {
            let symbols = self.module.symbols.enumerate();
            symbols.map(|(symbol, data)| (data.name.clone(), symbol)).collect()
        };
        self.by_name.get_or_init(index).get(name).copied()
    }
}
