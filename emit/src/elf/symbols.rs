//! The symbol table. A private symbol is left out of it, and reached from its section's start.

use legato_mir::{Align, Libcall, Linkage, Module, Symbol, SymbolKind, Visibility};
use object::write::{self, SymbolId, SymbolSection};
use object::{SectionFlags, SymbolFlags, SymbolScope, elf};

use super::{ObjectWriter, Place};
use crate::Referent;

impl ObjectWriter<'_> {
    pub(super) fn add_common(&mut self, symbol: Symbol, size: u64, align: Align) {
        self.add_symbol(symbol, SymbolSection::Common, align.bytes(), size);
    }

    pub(super) fn place_aliases(&mut self) {
        for (symbol, data) in self.module.symbols.enumerate() {
            match data.kind {
                SymbolKind::Alias { target, offset } => {
                    self.places[symbol] = self.places[target].map(|(place, size)| {
                        (place.plus(offset as u64), size.saturating_sub(offset as u64))
                    });
                }
                SymbolKind::Ifunc { resolver } => {
                    self.places[symbol] = self.places[resolver];
                    self.use_gnu_extensions();
                }
                _ => {}
            }
        }
    }

    /// Adds the definitions that the assembler's object has not brought along.
    pub(super) fn define_symbols(&mut self) {
        for (symbol, data) in self.module.symbols.enumerate() {
            let (Some((place, size)), None) = (self.places[symbol], self.symbols[symbol]) else {
                continue;
            };
            // The linker must know which of these a relocation means, and not just where it lies.
            let is_special = data.thread_local.is_some()
                || matches!(data.kind, SymbolKind::Ifunc { .. })
                || self.sections.strings == Some(place.section);
            if is_special || data.linkage != Linkage::Private && data.kind != SymbolKind::Label {
                self.add_symbol(symbol, SymbolSection::Section(place.section), place.offset, size);
            }
        }
    }

    /// The entry of `symbol` in the table, which is added even if it is private.
    pub(super) fn symbol_entry(&mut self, symbol: Symbol) -> SymbolId {
        match (self.symbols[symbol], self.places[symbol]) {
            (Some(id), _) => id,
            (None, Some((place, size))) => {
                self.add_symbol(symbol, SymbolSection::Section(place.section), place.offset, size)
            }
            (None, None) => self.add_symbol(symbol, SymbolSection::Undefined, 0, 0),
        }
    }

    /// Says that instructions start at `place`, the end of its section's contents so far.
    pub(super) fn map_code(&mut self, place: Place) {
        if self.format.has_mapping_symbols && self.sections.ending_in_code.insert(place.section) {
            self.object.add_symbol(local("$x", place));
        }
    }

    /// Says that data starts at `place`, if its section holds code.
    pub(super) fn map_data(&mut self, place: Place) {
        if !self.format.has_mapping_symbols {
            return;
        }
        let flags = self.object.section_flags(self.object.section(place.section));
        if matches!(flags, SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(elf::SHF_EXECINSTR))
        {
            self.sections.ending_in_code.remove(&place.section);
            self.object.add_symbol(local("$d", place));
        }
    }

    fn add_symbol(
        &mut self,
        symbol: Symbol,
        section: SymbolSection,
        value: u64,
        size: u64,
    ) -> SymbolId {
        let data = &self.module.symbols[symbol];
        let kind = match symbol_type(self.module, symbol) {
            kind if kind != elf::STT_TLS && section == SymbolSection::Undefined => elf::STT_NOTYPE,
            kind => kind,
        };
        let (scope, binding) = match data.linkage {
            Linkage::Internal | Linkage::Private => (SymbolScope::Compilation, elf::STB_LOCAL),
            Linkage::Weak => (SymbolScope::Dynamic, elf::STB_WEAK),
            Linkage::External | Linkage::Common => (SymbolScope::Dynamic, elf::STB_GLOBAL),
        };
        let visibility = match data.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        let st_info = elf::SymbolInfo::new(binding, kind);
        let flags = SymbolFlags::Elf { st_info, st_other: visibility.into() };
        let mut entry =
            write::Symbol { value, size, scope, section, flags, ..undefined(&data.name) };
        if data.linkage == Linkage::Private {
            entry.name.splice(..0, *b".L");
        }
        *self.symbols[symbol].insert(self.object.add_symbol(entry))
    }

    /// A symbol of the object, and how far past it `referent` lies.
    pub(super) fn resolve(&mut self, referent: Referent) -> (SymbolId, u64) {
        let place = match referent {
            Referent::Symbol(symbol) => match (self.symbols[symbol], self.places[symbol]) {
                (Some(id), _) => return (id, 0),
                (None, Some((place, _))) => place,
                (None, None) => {
                    return (self.add_symbol(symbol, SymbolSection::Undefined, 0, 0), 0);
                }
            },
            Referent::Library(name) => return self.library(name),
            Referent::Constant(constant) => self.constant(constant),
        };
        (self.object.section_symbol(place.section), place.offset)
    }

    /// A function that the module exports or declares under the name comes before the library's.
    fn library(&mut self, name: Libcall) -> (SymbolId, u64) {
        if let Some(&id) = self.libraries.get(&name) {
            return (id, 0);
        }
        let is_global = |&symbol: &Symbol| {
            !matches!(self.module.symbols[symbol].linkage, Linkage::Internal | Linkage::Private)
        };
        let id = match self.module.find(&name).filter(is_global) {
            Some(symbol) => self.resolve(Referent::Symbol(symbol)).0,
            None => self.object.add_symbol(undefined(&name)),
        };
        self.libraries.insert(name, id);
        (id, 0)
    }
}

pub(super) fn undefined(name: &str) -> write::Symbol {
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

/// A name for `place` that only this object knows.
pub(super) fn local(name: &str, place: Place) -> write::Symbol {
    write::Symbol {
        value: place.offset,
        kind: object::SymbolKind::Label,
        scope: SymbolScope::Compilation,
        section: SymbolSection::Section(place.section),
        ..undefined(name)
    }
}

/// The type of a definition of `symbol`.
pub(crate) fn symbol_type(module: &Module, symbol: Symbol) -> elf::SymbolType {
    let data = &module.symbols[symbol];
    let named = match data.kind {
        SymbolKind::Alias { target, .. } => &module.symbols[target].kind,
        ref kind => kind,
    };
    match named {
        _ if data.thread_local.is_some() => elf::STT_TLS,
        SymbolKind::Ifunc { .. } => elf::STT_GNU_IFUNC,
        SymbolKind::Function(_) => elf::STT_FUNC,
        _ => elf::STT_OBJECT,
    }
}
