//! Which section each definition goes to, and the groups that comdats make of sections.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use legato_mir::{
    Align, Data, Definition, Diagnostic, Linkage, Module, Origin, Position, SymbolData,
};
use object::write::{Comdat, SectionId};
use object::{ComdatKind, FileFlags, SectionFlags, SectionKind, elf};

use super::symbols::local;
use super::{ObjectOptions, ObjectWriter, Place};

/// Constants that are all zero and larger than this take no room in the file, and so are writable.
const LARGE_ZEROS: u64 = 1 << 24;

/// Sections of one name stay apart if the linker must treat them apart.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Key<'a> {
    pub name: Cow<'a, str>,
    pub comdat: Option<&'a str>,
    pub is_retained: bool,
}

impl<'a> Key<'a> {
    /// The section of a definition. One that the source has not named may become `name.symbol`.
    fn new(symbol: &'a SymbolData, name: &'a str, may_rename: bool, is_apart: bool) -> Self {
        let (comdat, is_retained) = (symbol.comdat.as_deref(), symbol.retained);
        let name = match may_rename && (is_apart || is_retained || comdat.is_some()) {
            true => format!("{name}.{}", symbol.name).into(),
            false => name.into(),
        };
        Key { name, comdat, is_retained }
    }
}

pub(crate) fn function_key<'a>(
    module: &'a Module,
    options: ObjectOptions,
    definition: &'a Definition,
) -> Key<'a> {
    let named = definition.section.as_deref();
    let symbol = &module.symbols[definition.symbol];
    Key::new(symbol, named.unwrap_or(".text"), named.is_none(), options.function_sections)
}

#[derive(Default)]
pub(super) struct Sections<'a> {
    by_key: HashMap<Key<'a>, SectionId>,
    /// The assembler's sections, which take more of the same kind of contents.
    imported: HashMap<Key<'a>, (SectionId, SectionKind)>,
    /// The sections whose last mapping symbol is for code.
    pub ending_in_code: HashSet<SectionId>,
    /// Each section that belongs to a comdat.
    grouped: Vec<(&'a str, SectionId)>,
    /// The section whose strings the linker merges.
    pub strings: Option<SectionId>,
}

impl<'a> ObjectWriter<'a> {
    pub(super) fn section(&mut self, name: &'a str, kind: SectionKind) -> SectionId {
        self.keyed_section(Key { name: name.into(), comdat: None, is_retained: false }, kind)
    }

    pub(super) fn data_section(&mut self, data: &'a Data) -> SectionId {
        let symbol = &self.module.symbols[data.symbol];
        if is_mergeable_string(data, symbol) {
            let section = self.section(".rodata.str1.1", SectionKind::ReadOnlyString);
            return *self.sections.strings.insert(section);
        }
        let (name, kind) = section_of(data, symbol);
        let key = Key::new(symbol, name, data.section.is_none(), self.options.data_sections);
        self.keyed_section(key, kind)
    }

    /// Takes in one of the assembler's sections. More of its `kind` may be appended, if it has one.
    pub(super) fn adopt_section(
        &mut self,
        key: Key<'a>,
        section: SectionId,
        kind: Option<SectionKind>,
    ) {
        if key.is_retained {
            self.use_gnu_extensions();
        }
        self.sections.grouped.extend(key.comdat.map(|comdat| (comdat, section)));
        if let Some(kind) = kind {
            self.sections.imported.entry(key).or_insert((section, kind));
        }
    }

    pub(super) fn keyed_section(&mut self, key: Key<'a>, kind: SectionKind) -> SectionId {
        if let Some(&section) = self.sections.by_key.get(&key) {
            return section;
        }
        if let Some(&(section, _)) = self.sections.imported.get(&key).filter(|it| it.1 == kind) {
            self.sections.by_key.insert(key, section);
            return section;
        }
        let section = self.object.add_section(Vec::new(), key.name.as_bytes().into(), kind);
        if let SectionFlags::Elf { sh_type, sh_flags } = self.object.section_flags_mut(section) {
            let types = [
                (".init_array", elf::SHT_INIT_ARRAY),
                (".fini_array", elf::SHT_FINI_ARRAY),
                (".preinit_array", elf::SHT_PREINIT_ARRAY),
                (".note", elf::SHT_NOTE),
            ];
            let special = types.iter().find(|(stem, _)| is_within(&key.name, stem));
            *sh_type = special.filter(|_| kind != SectionKind::Other).map_or(*sh_type, |it| it.1);
            for (flag, is_set) in
                [(elf::SHF_GROUP, key.comdat.is_some()), (elf::SHF_GNU_RETAIN, key.is_retained)]
            {
                if is_set {
                    *sh_flags |= flag;
                }
            }
        }
        if key.is_retained {
            self.use_gnu_extensions();
        }
        self.sections.grouped.extend(key.comdat.map(|comdat| (comdat, section)));
        self.sections.by_key.insert(key, section);
        section
    }

    pub(super) fn use_gnu_extensions(&mut self) {
        self.object.flags = FileFlags::Elf {
            os_abi: elf::ELFOSABI_GNU,
            abi_version: 0,
            e_flags: Default::default(),
        };
    }

    /// A symbol gives a group its name: one that the group defines, or else a local one.
    pub(super) fn add_groups(&mut self) {
        let mut grouped = std::mem::take(&mut self.sections.grouped);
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

/// Whether `name` is `stem`, or that and a suffix.
fn is_within(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The dynamic loader writes addresses, so data that holds any is writable at first.
pub(super) fn is_writable(data: &Data) -> bool {
    data.mutable || data.relocs.iter().any(|reloc| reloc.origin == Origin::Zero)
}

fn is_mergeable_string(data: &Data, symbol: &SymbolData) -> bool {
    let is_plain = symbol.comdat.is_none() && symbol.thread_local.is_none() && !symbol.retained;
    let length = || data.bytes.iter().take_while(|&&byte| byte != 0).count() as u64;
    symbol.mergeable
        && symbol.linkage == Linkage::Private
        && is_plain
        && !data.mutable
        && data.align == Align::ONE
        && data.section.is_none()
        && data.relocs.is_empty()
        && length() + 1 == data.size
}

/// Refuses a module whose data and padding would not fit in an object of a sane size.
pub fn check_size(module: &Module) -> Result<(), Diagnostic> {
    const LIMIT: u64 = 1 << 30;
    let is_stored = |data: &&Data| !section_of(data, &module.symbols[data.symbol]).1.is_bss();
    let data = module
        .data
        .iter()
        .filter(is_stored)
        .map(|data| (data.symbol, data.size + data.align.bytes()));
    let functions =
        module.functions.iter().map(|function| (function.symbol, function.align.bytes()));
    let mut total = 0;
    let excess = data.chain(functions).find(|&(_, bytes)| {
        total += bytes;
        total > LIMIT
    });
    excess.map_or(Ok(()), |(symbol, _)| {
        let name = &module.symbols[symbol].name;
        Err(Diagnostic::new(
            Position::NONE,
            format!("@{name}: the object's initialized data would exceed 1 GiB"),
        ))
    })
}

pub(crate) fn section_of<'a>(data: &'a Data, symbol: &SymbolData) -> (&'a str, SectionKind) {
    use SectionKind::*;
    let is_zero = data.relocs.is_empty() && data.bytes.iter().all(|&byte| byte == 0);
    match data.section.as_deref() {
        None if symbol.thread_local.is_some() && is_zero => (".tbss", UninitializedTls),
        name if symbol.thread_local.is_some() => (name.unwrap_or(".tdata"), Tls),
        Some(name) if is_zero && name.starts_with(".bss") => (name, UninitializedData),
        Some(name) if is_within(name, ".text") => (name, Text),
        Some(name) if is_writable(data) || is_within(name, ".data") => (name, Data),
        Some(name) => (name, ReadOnlyData),
        None if is_zero && (data.mutable || data.size > LARGE_ZEROS) => (".bss", UninitializedData),
        None if data.mutable => (".data", Data),
        None if is_writable(data) => (".data.rel.ro", Data),
        None => (".rodata", ReadOnlyData),
    }
}
