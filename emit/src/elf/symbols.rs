//! The symbol table. A private symbol is left out of it, and reached from its section's start.

use legato_mir::{Align, Id, Libcall, Linkage, Module, Symbol, SymbolKind, Visibility, library};
use object::write::{self, SymbolId, SymbolSection};
use object::{SectionFlags, SymbolFlags, SymbolScope, elf};

use super::{ObjectWriter, Place, Result};
use crate::Referent;
use crate::library::{global_named, library_name};
use crate::writer::undefined;

impl ObjectWriter<'_> {
    pub(super) fn add_common(&mut self, symbol: Symbol, size: u64, align: Align) {
        self.add_symbol(symbol, SymbolSection::Common, align.bytes(), size);
    }

    /// Adds the definitions that the assembler's object has not brought along.
    pub(super) fn define_symbols(&mut self) {
        for (symbol, data) in self.module.symbols.enumerate() {
            let Some((place, size)) = self.places[symbol] else { continue };
            if self.symbols[symbol].is_some() {
                continue;
            }
            // The linker must know which of these a relocation means, and not just where it lies.
            let is_special = data.thread_local.is_some()
                || matches!(data.kind, SymbolKind::Ifunc { .. })
                || self.format.sections.strings == Some(place.section);
            let is_named = data.linkage != Linkage::Private && data.kind != SymbolKind::Label;
            if is_special || is_named {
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
        if let Some(mark) = self.format.machine.code_mark
            && self.format.sections.ending_in_code.insert(place.section)
        {
            self.object.add_symbol(local(mark, place));
        }
    }

    /// Says that data starts at `place`, if its section holds code.
    pub(super) fn map_data(&mut self, place: Place) {
        if self.format.machine.code_mark.is_none() {
            return;
        }
        let flags = self.object.section_flags(self.object.section(place.section));
        if matches!(flags, SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(elf::SHF_EXECINSTR))
        {
            self.format.sections.ending_in_code.remove(&place.section);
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
        let id = self.object.add_symbol(entry);
        self.symbols[symbol] = Some(id);
        id
    }

    /// A symbol of the object, and how far past it `referent` lies.
    pub(super) fn resolve(&mut self, referent: Referent) -> (SymbolId, u64) {
        let place = match referent {
            Referent::Symbol(symbol) => match (self.symbols[symbol], self.places[symbol]) {
                (Some(id), _) => return (id, 0),
                (None, Some((place, _))) => place,
                (None, None) => return (self.symbol_entry(symbol), 0),
            },
            Referent::Library(name) => return (self.format.libraries[&name], 0),
            Referent::Constant(constant) => self.constant(constant),
        };
        (self.object.section_symbol(place.section), place.offset)
    }

    /// Gives each library function that code calls its symbol.
    pub(super) fn add_libraries(&mut self) -> Result<()> {
        for index in 0..self.references.len() {
            if let Referent::Library(name) = self.references[index].referent
                && !self.format.libraries.contains_key(&name)
            {
                let id = self.library(name)?;
                self.format.libraries.insert(name, id);
            }
        }
        Ok(())
    }

    fn library(&mut self, name: Libcall) -> Result<SymbolId> {
        let called = library_name(self.module, name, library::substitute)?;
        if let Some(symbol) = global_named(self.module, &name).filter(|_| called == name) {
            return Ok(self.symbol_entry(symbol));
        }
        let st_info = elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_NOTYPE);
        let flags = SymbolFlags::Elf { st_info, st_other: elf::STV_DEFAULT.into() };
        Ok(self.object.add_symbol(write::Symbol { flags, ..undefined(&called) }))
    }

    /// The place to measure a distance to, if that must not go by the symbol of `referent`.
    ///
    /// In a shared library, the linker takes any symbol of default visibility for one that another
    /// module may replace, and refuses a distance to it. `dso_local` promises that none does.
    pub(super) fn local_place(&self, referent: Referent) -> Option<Place> {
        let Referent::Symbol(symbol) = referent else { return None };
        let data = self.module.symbols.get(symbol.index())?;
        let is_candidate = data.dso_local && !self.module.is_executable && data.comdat.is_none();
        let entry = self.object.symbol(self.symbols[symbol].filter(|_| is_candidate)?);
        // Assembly may have changed what the module says.
        let SymbolFlags::Elf { st_info, st_other } = entry.flags else { return None };
        let is_plain = st_info.st_bind() == elf::STB_GLOBAL
            && st_other.visibility() == elf::STV_DEFAULT
            && [elf::STT_FUNC, elf::STT_OBJECT].contains(&st_info.st_type());
        self.places[symbol].map(|(place, _)| place).filter(|_| is_plain)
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
