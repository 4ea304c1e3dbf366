//! What passes know of the module's data.

use legato_mir::{Data, IdVec, Linkage, Module, Symbol};

pub struct Globals<'a> {
    pub module: &'a Module,
    definitions: IdVec<Symbol, Option<&'a Data>>,
}

impl<'a> Globals<'a> {
    pub fn new(module: &'a Module) -> Self {
        let mut definitions = IdVec::filled(module.symbols.len(), None);
        for data in &module.data {
            if is_final(module, data.symbol) {
                definitions[data.symbol] = Some(data);
            }
        }
        Globals { module, definitions }
    }

    /// The data that `symbol` is sure to stand for.
    pub(crate) fn data(&self, symbol: Symbol) -> Option<&'a Data> {
        self.definitions[symbol]
    }

    /// The same if it never changes.
    pub(crate) fn constant(&self, symbol: Symbol) -> Option<&'a Data> {
        self.data(symbol).filter(|data| !data.mutable)
    }
}

/// Whether this module's definition of `symbol` is the one that the program uses, or means the same.
/// Neither the linker nor the loader may then put a different one in its place.
pub fn is_final(module: &Module, symbol: Symbol) -> bool {
    let data = &module.symbols[symbol];
    data.defined && !matches!(data.linkage, Linkage::Weak | Linkage::Common) && data.is_near()
}
