//! Takes over the sections, symbols and relocations of the system assembler's object.
//!
//! Its sections come first, since they hold the functions that have inline assembly. Its symbols
//! come when all of the module has its place, since they may be other names for that.

use foldhash::HashMap;
use legato_mir::{Symbol, Visibility};
use object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64};
use object::write::{self, SectionId, SymbolId, SymbolSection};
use object::{
    LittleEndian, Object, ObjectComdat, ObjectSection, ObjectSymbol, Relocation, RelocationFlags,
    RelocationTarget, SectionFlags, SectionKind, SymbolFlags, SymbolScope, elf,
};

use super::symbols::local;
use super::{ObjectWriter, Place, Result};
use crate::assembler::{Assembled, REFERENCES, SectionRole, is_mark};
use crate::sections::SectionKey;
use crate::writer::undefined;
use crate::{Code, Fixup, Referent, assembler_name};

type File<'a> = ElfFile64<'a, LittleEndian>;

/// The assembler's object, and what has become of its parts.
pub(super) struct Import<'a> {
    file: File<'a>,
    references: &'a [Referent],
    /// By the index of the section.
    sections: Vec<Option<Anchor>>,
    /// By the index of the symbol.
    symbols: Vec<Option<Anchor>>,
}

/// What something in the assembler's object stands for.
#[derive(Clone, Copy)]
enum Anchor {
    /// The start of a section.
    Section(SectionId),
    /// The place of one of the module's symbols.
    Placeholder(Symbol),
    Symbol(SymbolId),
}

impl<'a> ObjectWriter<'a> {
    /// Adds the sections of what the assembler gave. This comes before any function.
    pub(super) fn import(&mut self, assembled: &'a Assembled) -> Result<()> {
        let file = File::parse(&*assembled.object)?;
        let mut sections = vec![None; file.elf_section_table().len()];
        let mut groups = vec![None; sections.len()];
        for comdat in file.comdats() {
            let signature = file.symbol_by_index(comdat.symbol())?;
            let name = match signature.section_index() {
                Some(index) if signature.elf_symbol().st_type() == elf::STT_SECTION => {
                    file.section_by_index(index)?.name()?
                }
                _ => signature.name()?,
            };
            for member in comdat.sections() {
                *groups.get_mut(member.0).ok_or("a group has no such section")? = Some(name);
            }
        }
        for section in file.sections() {
            let index = section.index().0;
            sections[index] = self.import_section(&section, groups[index])?;
        }
        let symbols = vec![None; file.elf_symbol_table().len()];
        self.format.import =
            Some(Import { file, references: &assembled.references, sections, symbols });
        Ok(())
    }

    /// It gives nothing for a section that only describes the object.
    fn import_section(
        &mut self,
        section: &ElfSection64<'a, '_, LittleEndian>,
        comdat: Option<&'a str>,
    ) -> Result<Option<Anchor>> {
        let name = section.name()?;
        let kind = section.kind();
        match SectionRole::of(name, self.module) {
            SectionRole::Placeholder(symbol) => return Ok(Some(Anchor::Placeholder(symbol))),
            SectionRole::References => return Ok(None),
            SectionRole::Contents => {}
        }
        let SectionFlags::Elf { sh_type, sh_flags } = section.flags() else { return Ok(None) };
        // Properties would speak for all of the object's code.
        if kind == SectionKind::Metadata || name == ".note.gnu.property" {
            return Ok(None);
        }
        // Equal entries are not merged.
        let mut flags = sh_flags.0 & !(elf::SHF_MERGE | elf::SHF_STRINGS | elf::SHF_GROUP).0;
        if comdat.is_some() {
            flags |= elf::SHF_GROUP.0;
        }
        let storage = if kind.is_bss() { kind } else { SectionKind::Other };
        let id = self.object.add_section(Vec::new(), name.into(), storage);
        let copy = self.object.section_mut(id);
        copy.flags = SectionFlags::Elf { sh_type, sh_flags: elf::SectionFlags(flags) };
        let align = section.align().max(1);
        if copy.is_bss() {
            copy.append_bss(section.size(), align);
        } else {
            copy.append_data(section.data()?, align);
        }
        let is_retained = sh_flags.contains(elf::SHF_GNU_RETAIN);
        let is_extensible = !sh_flags.contains(elf::SHF_LINK_ORDER);
        let is_attributes = self.format.machine.attributes.is_some_and(|(own, ..)| own == name);
        let kind =
            if name == ".note.GNU-stack" || is_attributes { SectionKind::Other } else { kind };
        let key = SectionKey { name: name.into(), comdat, is_retained };
        self.adopt_section(key, id, is_extensible.then_some(kind));
        Ok(Some(Anchor::Section(id)))
    }

    /// Adds the assembler's symbols. They take the place of the module's of the same names.
    pub(super) fn import_symbols(&mut self, import: &mut Import<'a>) -> Result<()> {
        let module = self.module;
        let name = |symbol| assembler_name(module, symbol).trim_matches('"').to_owned();
        let own: HashMap<String, Symbol> = module.symbols.ids().map(|it| (name(it), it)).collect();
        for symbol in import.file.symbols() {
            let section = symbol.section_index().map(|index| import.sections[index.0]);
            let name = symbol.name()?;
            import.symbols[symbol.index().0] = match (symbol.elf_symbol().st_type(), section) {
                (elf::STT_SECTION, Some(section)) => section,
                (elf::STT_FILE, _) | (_, Some(None)) => None,
                _ if is_mark(name) => None,
                (_, section) => {
                    let id =
                        self.import_symbol(&symbol, section.flatten(), own.get(name).copied())?;
                    Some(Anchor::Symbol(id))
                }
            };
        }
        self.follow_references(import)
    }

    fn import_symbol(
        &mut self,
        symbol: &ElfSymbol64<LittleEndian>,
        section: Option<Anchor>,
        own: Option<Symbol>,
    ) -> Result<SymbolId> {
        let module = self.module;
        let entry = symbol.elf_symbol();
        let name = own.map_or(symbol.name(), |own| Ok(&module.symbols[own].name))?;
        if let Some(own) = own.filter(|_| symbol.is_undefined()) {
            let id = self.symbol_entry(own);
            self.restrict(id, symbol.is_weak(), entry.st_other);
            return Ok(id);
        }
        let mut size = symbol.size();
        let (section, value) = match section {
            Some(anchor) => {
                let place = self.anchor_place(anchor)?.plus(symbol.address());
                // Another name for one of the module's symbols has its size.
                if let (Anchor::Placeholder(original), 0) = (anchor, size) {
                    let whole = self.places[original].map_or(0, |(_, size)| size);
                    size = whole.saturating_sub(symbol.address());
                }
                (SymbolSection::Section(place.section), place.offset)
            }
            None if symbol.is_undefined() => (SymbolSection::Undefined, 0),
            None if symbol.is_common() => (SymbolSection::Common, entry.st_value.get(LittleEndian)),
            None => (SymbolSection::Absolute, symbol.address()),
        };
        if let Some(own) = own.filter(|&own| self.module.symbols[own].defined) {
            match self.places[own] {
                Some((place, whole))
                    if section == SymbolSection::Section(place.section)
                        && value == place.offset =>
                {
                    size = whole;
                }
                _ => return Err(format!("both the module and its assembly define `{name}`").into()),
            }
        }
        if entry.st_type() == elf::STT_GNU_IFUNC || entry.st_bind() == elf::STB_GNU_UNIQUE {
            self.use_gnu_extensions();
        }
        let flags = SymbolFlags::Elf { st_info: entry.st_info, st_other: entry.st_other };
        let scope = if symbol.is_local() { SymbolScope::Compilation } else { SymbolScope::Dynamic };
        let imported = write::Symbol { value, size, scope, section, flags, ..undefined(name) };
        let id = self.object.add_symbol(imported);
        if let Some(own) = own {
            self.symbols[own] = Some(id);
            match self.module.symbols[own].visibility {
                Visibility::Default => {}
                Visibility::Hidden => self.restrict(id, false, elf::STV_HIDDEN.into()),
                Visibility::Protected => self.restrict(id, false, elf::STV_PROTECTED.into()),
            }
        }
        Ok(id)
    }

    /// Makes a symbol weak if asked, and gives it the visibility and flags of `other` that it lacks.
    fn restrict(&mut self, id: SymbolId, is_weak: bool, other: elf::SymbolOther) {
        let symbol = self.object.symbol_mut(id);
        let SymbolFlags::Elf { st_info, st_other } = &mut symbol.flags else { return };
        if is_weak && st_info.st_bind() == elf::STB_GLOBAL {
            *st_info = elf::SymbolInfo::new(elf::STB_WEAK, st_info.st_type());
        }
        if st_other.visibility() == elf::STV_DEFAULT {
            st_other.0 |= other.0;
        }
    }

    fn anchor_place(&self, anchor: Anchor) -> Result<Place> {
        let place = match anchor {
            Anchor::Section(section) => Some(Place { section, offset: 0 }),
            Anchor::Placeholder(symbol) => self.place_of(symbol),
            Anchor::Symbol(_) => None,
        };
        Ok(place.ok_or("the assembly refers to no place")?)
    }

    /// Redirects the module's uses of names that `.symver`, `.set` or `.weakref` gave to others.
    fn follow_references(&mut self, import: &Import) -> Result<()> {
        let table = import.file.section_by_name(REFERENCES).ok_or("the assembly ends early")?;
        for (offset, relocation) in table.relocations() {
            let Some(&referent) = import.references.get(offset as usize / 8) else { continue };
            let name = match &referent {
                &Referent::Symbol(symbol) if self.symbols[symbol].is_none() => {
                    self.module.symbols[symbol].name.as_str()
                }
                Referent::Library(name) => name.as_str(),
                _ => continue,
            };
            let id = match (import.target(&relocation), relocation.addend()) {
                (Some(Anchor::Symbol(id)), 0) => id,
                (None | Some(Anchor::Symbol(_)), _) => {
                    return Err(format!("the assembly gives `{name}` no address of its own").into());
                }
                (Some(anchor), addend) => {
                    let place = self.anchor_place(anchor)?.plus(addend as u64);
                    self.object.add_symbol(local(name, place))
                }
            };
            match referent {
                Referent::Symbol(symbol) => self.symbols[symbol] = Some(id),
                Referent::Library(name) => {
                    self.format.libraries.insert(name, id);
                }
                Referent::Constant(_) => {}
            }
        }
        Ok(())
    }

    pub(super) fn import_relocations(&mut self, import: &Import) -> Result<()> {
        // What a relocation without a symbol refers to.
        let mut zero = None;
        let placed = |own| Some((self.symbols[own]?, self.local_place(Referent::Symbol(own))?));
        let local_places: HashMap<SymbolId, Place> =
            self.module.symbols.ids().filter_map(placed).collect();
        for section in import.file.sections() {
            let Some(Anchor::Section(id)) = import.sections[section.index().0] else { continue };
            let header = section.elf_section_header();
            if header.sh_flags.get(LittleEndian).contains(elf::SHF_LINK_ORDER) {
                let linked = import.sections.get(header.sh_link.get(LittleEndian) as usize);
                if let Some(&Some(anchor)) = linked {
                    let linked = self.anchor_place(anchor)?.section;
                    self.link_section(id, linked);
                }
            }
            for (offset, relocation) in section.relocations() {
                let RelocationFlags::Elf { r_type } = relocation.flags() else { continue };
                let (symbol, past) = match import.target(&relocation) {
                    Some(Anchor::Symbol(id)) => match local_places.get(&id) {
                        Some(place)
                            if self
                                .format
                                .machine
                                .fixup(r_type)
                                .is_some_and(Fixup::is_position_relative) =>
                        {
                            (self.object.section_symbol(place.section), place.offset)
                        }
                        _ => (id, 0),
                    },
                    Some(Anchor::Section(section)) => (self.object.section_symbol(section), 0),
                    Some(Anchor::Placeholder(own)) => self.resolve(Referent::Symbol(own)),
                    None if relocation.target() == RelocationTarget::Absolute => {
                        let section = SymbolSection::Absolute;
                        let symbol = write::Symbol {
                            section,
                            ..local(".Lzero", Place { section: id, offset: 0 })
                        };
                        (*zero.get_or_insert_with(|| self.object.add_symbol(symbol)), 0)
                    }
                    None => return Err("the assembly refers to no place".into()),
                };
                let addend = relocation.addend().wrapping_add(past as i64);
                self.relocate(Place { section: id, offset }, r_type, symbol, addend)?;
            }
        }
        Ok(())
    }
}

impl Import<'_> {
    /// Where the outline of a function lies, if it has one.
    pub(super) fn outline_place(&self, code: &Code) -> Option<Place> {
        let (index, offset) = code.assembled_at?;
        let Some(Anchor::Section(section)) = self.sections[index.0] else {
            unreachable!("a function's section is imported");
        };
        Some(Place { section, offset })
    }

    fn target(&self, relocation: &Relocation) -> Option<Anchor> {
        match relocation.target() {
            RelocationTarget::Symbol(index) => *self.symbols.get(index.0)?,
            _ => None,
        }
    }
}
