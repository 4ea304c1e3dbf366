//! What passes know of the module's data.

use legato_mir::{Data, IdVec, Linkage, Module, Symbol};

use crate::Usage;

pub struct Globals<'a> {
    pub module: &'a Module,
    definitions: IdVec<Symbol, Option<&'a Data>>,
    usage: Option<&'a Usage>,
}

impl<'a> Globals<'a> {
    pub fn new(module: &'a Module) -> Self {
        let mut definitions = IdVec::filled(module.symbols.len(), None);
        for data in &module.data {
            if is_final(module, data.symbol) {
                definitions[data.symbol] = Some(data);
            }
        }
        Globals { module, definitions, usage: None }
    }

    /// The same once all bodies have been seen.
    pub fn with_usage(module: &'a Module, usage: &'a Usage) -> Self {
        Globals { usage: Some(usage), ..Globals::new(module) }
    }

    /// The data that `symbol` is sure to stand for.
    pub(crate) fn data(&self, symbol: Symbol) -> Option<&'a Data> {
        self.definitions[symbol]
    }

    /// The same if it never changes.
    pub(crate) fn constant(&self, symbol: Symbol) -> Option<&'a Data> {
        let is_local = self.module.symbols[symbol].linkage.is_local();
        let is_never_written = is_local && self.usage.is_some_and(|it| it.is_only_read(symbol));
        self.data(symbol).filter(|data| !data.mutable || is_never_written)
    }
}

/// Whether this module's definition of `symbol` is the one that the program uses, or means the same.
/// Neither the linker nor the loader may then put a different one in its place.
pub fn is_final(module: &Module, symbol: Symbol) -> bool {
    let data = &module.symbols[symbol];
    let may_lose = matches!(data.linkage, Linkage::Weak | Linkage::Common);
    let may_be_interposed = !data.is_near() && !module.has_no_interposition;
    data.is_odr || data.defined && !may_lose && !may_be_interposed
}
