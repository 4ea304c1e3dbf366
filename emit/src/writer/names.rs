//! The symbols of an object, for the formats whose writers know them all as [`Symbol`]s: the module's,
//! the library's, the assembly's and their own.

use std::borrow::Cow;

use foldhash::HashMap;
use legato_mir::{Id, Libcall, Linkage, Symbol, SymbolData, SymbolKind};
use object::write::{self, SymbolId, SymbolSection};
use object::{SymbolFlags, SymbolScope};

use super::{Flavor, Place, Result, Writer};
use crate::{Fixup, Referent};

/// A [`Reference`](super::Reference) to a symbol.
pub(crate) struct Settled {
    pub from: Place,
    pub fixup: Fixup,
    pub symbol: Symbol,
    pub addend: i64,
}

pub(crate) fn undefined(name: &str) -> write::Symbol {
    write::Symbol {
        name: name.into(),
        value: 0,
        size: 0,
        kind: object::SymbolKind::Unknown,
        scope: SymbolScope::Dynamic,
        weak: false,
        section: SymbolSection::Undefined,
        flags: SymbolFlags::None,
    }
}

impl<'a, F: Flavor<'a>> Writer<'a, F> {
    /// `None` for a symbol from [`Writer::name_place`].
    pub fn description(&self, symbol: Symbol) -> Option<&SymbolData> {
        self.described.get(&symbol).or_else(|| self.module.symbols.get(symbol.index()))
    }

    /// The name in the object of a symbol that has a description.
    pub fn name(&self, symbol: Symbol) -> Cow<'_, str> {
        if symbol.index() < self.module.symbols.len() {
            return self.module.object_name(symbol);
        }
        Cow::Borrowed(&self.described[&symbol].name)
    }

    /// A new symbol that has just this name in the object.
    pub fn add_named(&mut self, name: &str, linkage: Linkage, place: Option<Place>) -> Symbol {
        self.symbols.push(None);
        let symbol = self.places.push(place.map(|place| (place, 0)));
        let plain = SymbolData::external(name, SymbolKind::Data);
        self.described.insert(symbol, SymbolData { linkage, defined: place.is_some(), ..plain });
        symbol
    }

    /// Adds the entry of `symbol` to the symbol table.
    pub fn enter(&mut self, symbol: Symbol, entry: write::Symbol) -> SymbolId {
        let is_global = !entry.is_local();
        let id = self.object.add_symbol(entry);
        if is_global {
            self.globals.insert(self.name(symbol).into_owned(), id);
        }
        self.symbols[symbol] = Some(id);
        id
    }

    /// The same for a symbol without a place, unless its name has an entry. A function of the library
    /// may be one that the module declares or defines.
    pub fn enter_undefined(&mut self, symbol: Symbol, entry: write::Symbol) -> SymbolId {
        let Some(&id) = self.globals.get(&*self.name(symbol)) else {
            return self.enter(symbol, entry);
        };
        self.symbols[symbol] = Some(id);
        id
    }

    /// Whether `symbol` is a function or another name for one.
    pub fn is_function(&self, symbol: Symbol) -> bool {
        match self.description(symbol).map(|data| &data.kind) {
            Some(&SymbolKind::Alias { target, .. }) => self.is_function(target),
            kind => matches!(kind, Some(SymbolKind::Function(_))),
        }
    }

    /// Takes the references so far. Each constant gets its place, and each library function a symbol.
    pub fn settle_references(&mut self) -> Result<Vec<Settled>> {
        let mut libraries = HashMap::default();
        let mut settled = Vec::with_capacity(self.references.len());
        for reference in std::mem::take(&mut self.references) {
            let symbol = match reference.referent {
                Referent::Symbol(symbol) => symbol,
                Referent::Library(name) => match libraries.get(&name) {
                    Some(&symbol) => symbol,
                    None => *libraries.entry(name).or_insert(self.library_symbol(name)?),
                },
                Referent::Constant(constant) => {
                    let place = self.constant(constant);
                    self.name_place(place)
                }
            };
            let (from, fixup, addend) = (reference.from, reference.fixup, reference.addend);
            settled.push(Settled { from, fixup, symbol, addend });
        }
        Ok(settled)
    }

    fn library_symbol(&mut self, name: Libcall) -> Result<Symbol> {
        // Only glibc has second names for the functions of libm.
        let substitute = |name: &str| (name == "memcpy").then(|| legato_mir::libcall("memmove"));
        let called = crate::library::library_name(self.module, name, substitute)?;
        let name = [self.module.symbol_prefix, &called].concat();
        Ok(self.add_named(&name, Linkage::External, None))
    }

    /// Refuses the ifuncs, which only ELF has.
    pub fn refuse_ifuncs(&self, format: &str) -> Result<()> {
        match self.module.symbols.iter().find(|it| matches!(it.kind, SymbolKind::Ifunc { .. })) {
            Some(ifunc) => {
                Err(format!("@{}: an ifunc is not supported in {format}", ifunc.name).into())
            }
            None => Ok(()),
        }
    }
}
