//! What a module offers to others, and what each of its definitions needs.

use legato_mir::{Id, Linkage, Module, Symbol, SymbolData, SymbolKind};

use super::{Destination, Import, Plan};
use crate::Mode;
use crate::graph::Node;

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Function,
    Data,
    ThreadLocal,
    /// A label of assembly, which may be that of a function or of data.
    Untyped,
}

impl Kind {
    pub fn of(module: &Module, symbol: Symbol) -> Kind {
        let data = original(module, symbol);
        match data.kind {
            SymbolKind::Function(_) | SymbolKind::Ifunc { .. } => Kind::Function,
            _ if data.thread_local.is_some() => Kind::ThreadLocal,
            _ => Kind::Data,
        }
    }
}

/// What an alias names, or else the symbol itself.
pub(crate) fn original(module: &Module, symbol: Symbol) -> &SymbolData {
    match module.symbols[symbol].kind {
        SymbolKind::Alias { target, .. } => &module.symbols[target],
        _ => &module.symbols[symbol],
    }
}

/// A definition that has a name.
pub(crate) struct Export<'a> {
    pub name: &'a str,
    /// The module's own definition, whatever the name comes to stand for.
    pub body: Destination<'a>,
    pub size: u64,
    /// What the module may assume of its address.
    pub align: u64,
    pub kind: Kind,
    pub linkage: Linkage,
    /// `None` if the assembly defines it.
    pub symbol: Option<Symbol>,
    pub node: Node,
    /// Whether it is a function that another may replace, so that all must call it by an entry.
    pub needs_entry: bool,
    /// Whether it is a function with data before it.
    pub has_prefix: bool,
}

/// What a definition refers to.
#[derive(Clone, Copy)]
pub(crate) enum Need<'a> {
    /// Another definition of the module, for good.
    Node(Node),
    /// Whatever the name of the export with this index stands for.
    Export(usize),
    Import(Import<'a>),
}

pub(super) fn node_of(symbol: Symbol) -> Node {
    symbol.index() as Node
}

impl<'a> Plan<'a> {
    /// Stands for all that has no name and is used all the same: assembly, and what sections hold.
    pub fn module_node(&self) -> Node {
        self.module.symbols.len() as Node
    }

    pub(super) fn export_symbols(&mut self) {
        let module = self.module;
        for (symbol, data) in module.symbols.enumerate() {
            let is_nameless = data.linkage == Linkage::Private || data.kind == SymbolKind::Label;
            if is_nameless || !data.defined {
                continue;
            }
            let index = self.exports.len();
            let kind = Kind::of(module, symbol);
            let is_shared = self.mode != Mode::Single && !data.linkage.is_local();
            let may_be_overridden = data.linkage == Linkage::Weak && !data.is_odr;
            let needs_entry = is_shared
                && kind == Kind::Function
                && (self.mode == Mode::Redefinable || may_be_overridden);
            self.exports.push(Export {
                name: &data.name,
                body: self.destinations[symbol],
                size: self.sizes[symbol],
                align: 1,
                kind,
                linkage: data.linkage,
                symbol: Some(symbol),
                node: node_of(symbol),
                needs_entry,
                has_prefix: false,
            });
            if is_shared {
                self.shared[symbol] = Some(index);
            }
        }
        for definition in &module.functions {
            if let Some(index) = self.shared[definition.symbol] {
                let export = &mut self.exports[index];
                export.align = definition.align.bytes();
                export.has_prefix = !definition.prefix.is_empty();
                // A prefix has to lie before the address that callers know.
                export.needs_entry &= !export.has_prefix;
            }
        }
        for data in &module.data {
            if let Some(index) = self.shared[data.symbol] {
                self.exports[index].align = data.align.bytes();
            }
        }
        // Even a strong definition has the address of a weak namesake, if that came first.
        for (symbol, &index) in self.shared.enumerate() {
            if let Some(index) = index {
                self.destinations[symbol] = Destination::Shared(index);
            }
        }
    }

    /// Where a call of `destination` can go. That is the module's own body, if none can replace it.
    pub(super) fn callee(&self, destination: Destination<'a>) -> Destination<'a> {
        let Destination::Shared(index) = destination else { return destination };
        let export = &self.exports[index];
        let may_lose = match export.symbol {
            Some(symbol) => crate::may_lose(&self.module.symbols[symbol]),
            None => export.linkage == Linkage::Weak,
        };
        if export.needs_entry || may_lose { destination } else { export.body }
    }

    /// What `symbol` stands for in the definition of `user`.
    pub(super) fn follow(&mut self, user: Symbol, symbol: Symbol) -> Destination<'a> {
        let destination = self.destinations[symbol];
        let need = match (self.shared[symbol], destination) {
            (Some(index), _) => Need::Export(index),
            (None, Destination::Import(import)) => Need::Import(import),
            (None, _) => Need::Node(node_of(symbol)),
        };
        self.add_need(node_of(user), need);
        destination
    }

    pub(super) fn add_need(&mut self, user: Node, need: Need<'a>) {
        if self.mode != Mode::Single {
            self.needs.push((user, need));
        }
    }

    /// Keeps the definition of `symbol` in use for as long as the module is loaded.
    pub(super) fn retain(&mut self, symbol: Symbol) {
        self.add_need(self.module_node(), Need::Node(node_of(symbol)));
    }
}
