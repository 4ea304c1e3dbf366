//! The object's sections, and the groups that comdats make of them.

use foldhash::{HashMap, HashSet};
use legato_mir::{Data, Linkage};
use object::write::{Comdat, SectionId};
use object::{ComdatKind, SectionFlags, SectionKind, elf};

use super::symbols::local;
use super::{ObjectWriter, Place};
use crate::sections::{SectionKey, is_mergeable_string, is_within};

/// The sections whose names give them a type, with what an assembler calls that.
const TYPES_BY_NAME: [(&str, elf::SectionType, &str); 4] = [
    (".init_array", elf::SHT_INIT_ARRAY, "init_array"),
    (".fini_array", elf::SHT_FINI_ARRAY, "fini_array"),
    (".preinit_array", elf::SHT_PREINIT_ARRAY, "preinit_array"),
    (".note", elf::SHT_NOTE, "note"),
];

pub(super) fn special_type(section: &str) -> Option<(elf::SectionType, &'static str)> {
    let row = TYPES_BY_NAME.iter().find(|(stem, ..)| is_within(section, stem));
    row.map(|&(_, section_type, name)| (section_type, name))
}

#[derive(Default)]
pub(super) struct Sections<'a> {
    by_key: HashMap<SectionKey<'a>, SectionId>,
    /// The assembler's sections, which take more of the same kind of contents.
    imported: HashMap<SectionKey<'a>, (SectionId, SectionKind)>,
    /// The sections whose last mapping symbol is for code.
    pub ending_in_code: HashSet<SectionId>,
    /// Each section that belongs to a comdat.
    grouped: Vec<(&'a str, SectionId)>,
    /// By its name and a section of code, each table that describes that code.
    tables: HashMap<(&'static str, SectionId), SectionId>,
    /// The section whose strings the linker merges.
    pub strings: Option<SectionId>,
}

impl<'a> ObjectWriter<'a> {
    pub(super) fn section(&mut self, name: &'a str, kind: SectionKind) -> SectionId {
        self.keyed_section(SectionKey::plain(name), kind)
    }

    pub(super) fn data_section(&mut self, data: &'a Data) -> SectionId {
        let symbol = &self.module.symbols[data.symbol];
        if is_mergeable_string(data, symbol) {
            let section = self.section(".rodata.str1.1", SectionKind::ReadOnlyString);
            self.format.sections.strings = Some(section);
            return section;
        }
        let (key, kind) = SectionKey::of_data(self.module, data, self.options);
        self.keyed_section(key, kind)
    }

    /// Takes in one of the assembler's sections. More of its `kind` may be appended, if it has one.
    pub(super) fn adopt_section(
        &mut self,
        key: SectionKey<'a>,
        section: SectionId,
        kind: Option<SectionKind>,
    ) {
        self.note_section(&key, section);
        if let Some(kind) = kind {
            self.format.sections.imported.entry(key).or_insert((section, kind));
        }
    }

    pub(super) fn keyed_section(&mut self, key: SectionKey<'a>, kind: SectionKind) -> SectionId {
        if let Some(&section) = self.format.sections.by_key.get(&key) {
            return section;
        }
        if let Some(&(section, imported_kind)) = self.format.sections.imported.get(&key)
            && imported_kind == kind
        {
            self.format.sections.by_key.insert(key, section);
            return section;
        }
        let section = self.object.add_section(Vec::new(), key.name.as_bytes().into(), kind);
        if let SectionFlags::Elf { sh_type, sh_flags } = self.object.section_flags_mut(section) {
            if let Some((special, _)) = special_type(&key.name)
                && kind != SectionKind::Other
            {
                *sh_type = special;
            }
            if key.comdat.is_some() {
                *sh_flags |= elf::SHF_GROUP;
            }
            if key.is_retained {
                *sh_flags |= elf::SHF_GNU_RETAIN;
            }
        }
        self.note_section(&key, section);
        self.format.sections.by_key.insert(key, section);
        section
    }

    /// The read-only section `name` that the linker keeps or drops with `code`, a member of `comdat`.
    pub(super) fn table_of(
        &mut self,
        name: &'static str,
        code: SectionId,
        comdat: Option<&'a str>,
    ) -> SectionId {
        if let Some(&table) = self.format.sections.tables.get(&(name, code)) {
            return table;
        }
        let table = self.object.add_section(Vec::new(), name.into(), SectionKind::ReadOnlyData);
        if let SectionFlags::Elf { sh_flags, .. } = self.object.section_flags_mut(table) {
            *sh_flags |= elf::SHF_LINK_ORDER;
            if let Some(comdat) = comdat {
                *sh_flags |= elf::SHF_GROUP;
                self.format.sections.grouped.push((comdat, table));
            }
        }
        self.link_section(table, code);
        self.format.sections.tables.insert((name, code), table);
        table
    }

    /// Records what a new section means for the rest of the object.
    fn note_section(&mut self, key: &SectionKey<'a>, section: SectionId) {
        if key.is_retained {
            self.use_gnu_extensions();
        }
        if let Some(comdat) = key.comdat {
            self.format.sections.grouped.push((comdat, section));
        }
    }

    pub(super) fn use_gnu_extensions(&mut self) {
        self.object.flags = self.format.machine.file_flags(elf::ELFOSABI_GNU);
    }

    /// A symbol gives a group its name: one that the group defines, or else a local one.
    pub(super) fn add_groups(&mut self) {
        let mut grouped = std::mem::take(&mut self.format.sections.grouped);
        grouped.sort_by_key(|&(name, _)| name);
        let namesakes = self.module.symbols.enumerate().filter(|(_, data)| {
            data.comdat.as_ref() == Some(&data.name) && data.linkage != Linkage::Private
        });
        let namesakes: HashMap<&str, _> = namesakes.map(|(id, data)| (&*data.name, id)).collect();
        for group in grouped.chunk_by(|first, second| first.0 == second.0) {
            let (name, first) = group[0];
            let symbol =
                namesakes.get(name).and_then(|&id| self.symbols[id]).unwrap_or_else(|| {
                    self.object.add_symbol(local(name, Place { section: first, offset: 0 }))
                });
            let sections = group.iter().map(|&(_, section)| section).collect();
            self.object.add_comdat(Comdat { kind: ComdatKind::Any, symbol, sections });
        }
    }
}
