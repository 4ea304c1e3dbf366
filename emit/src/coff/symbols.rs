//! The symbol table. A private symbol is left out of it, and reached from its section's start.

use legato_mir::{Data, Linkage, Symbol, SymbolKind};
use object::SymbolScope;
use object::write::{self, SymbolId, SymbolSection};

use super::ObjectWriter;
use super::comdats::Leaders;
use crate::writer::{Place, Result, undefined};

impl ObjectWriter<'_> {
    pub(super) fn define_symbols(&mut self, leaders: &Leaders) {
        for index in 0..self.format.sections.own.len() {
            let (section, _) = self.format.sections.own[index];
            if let Some(&leader) = leaders.get(&section) {
                self.define(leader, leaders);
            }
        }
        for symbol in self.places.ids() {
            let is_named = self.description(symbol).is_some_and(|data| {
                data.linkage != Linkage::Private && data.kind != SymbolKind::Label
            });
            if is_named && self.symbols[symbol].is_none() {
                self.define(symbol, leaders);
            }
        }
    }

    /// Adds the entry of `symbol`, if it has a place.
    fn define(&mut self, symbol: Symbol, leaders: &Leaders) {
        let Some(place) = self.place_of(symbol) else { return };
        let mut entry = self.entry_for(symbol);
        entry.section = SymbolSection::Section(place.section);
        entry.value = place.offset;
        // A comdat gives way to its copies in its own manner.
        entry.weak &= !leaders.contains_key(&place.section);
        self.enter(symbol, entry);
    }

    /// The entry that `symbol` has while it is undefined.
    fn entry_for(&self, symbol: Symbol) -> write::Symbol {
        let linkage = self.description(symbol).expect("it has a name").linkage;
        let is_function = self.is_function(symbol);
        write::Symbol {
            kind: if is_function { object::SymbolKind::Text } else { object::SymbolKind::Data },
            scope: if linkage.is_local() { SymbolScope::Compilation } else { SymbolScope::Linkage },
            weak: linkage == Linkage::Weak,
            ..undefined(&self.name(symbol))
        }
    }

    pub(super) fn add_common(&mut self, data: &Data) -> Result<()> {
        /// Microsoft's linker aligns a common symbol as its size suggests, up to this.
        const MOST_IMPLIED_ALIGN: u64 = 32;
        let name = self.name(data.symbol).into_owned();
        let align = data.align.bytes();
        if self.format.is_for_mingw {
            self.format.directives.push(format!("-aligncomm:\"{name}\",{}", align.ilog2()));
        } else if align > MOST_IMPLIED_ALIGN {
            let problem = format!("cannot be aligned to over {MOST_IMPLIED_ALIGN} bytes");
            return Err(format!("@{name}: for Microsoft's linker, common data {problem}").into());
        }
        let size = data.size.max(align);
        if i32::try_from(size).is_err() {
            return Err(format!("@{name}: in COFF, common data cannot have over 2 GiB").into());
        }
        let entry =
            write::Symbol { size, section: SymbolSection::Common, ..self.entry_for(data.symbol) };
        self.enter(data.symbol, entry);
        Ok(())
    }

    /// An entry of the table, and how far past it `symbol` lies.
    pub(super) fn resolve(&mut self, symbol: Symbol) -> (SymbolId, i64) {
        if let Some(id) = self.symbols[symbol] {
            return (id, 0);
        }
        if let Some(place) = self.place_of(symbol) {
            return self.resolve_place(place);
        }
        (self.enter_undefined(symbol, self.entry_for(symbol)), 0)
    }

    pub(super) fn resolve_place(&mut self, place: Place) -> (SymbolId, i64) {
        (self.object.section_symbol(place.section), place.offset as i64)
    }
}
