//! Writes a module as a relocatable ELF object.

use foldhash::HashMap;
use gimli::write::RelocationTarget;
use legato_mir::{
    Align, Data, Definition, Id, IdVec, Libcall, Linkage, Module, Symbol, SymbolKind, Visibility,
};
use object::write::{self, Object, Relocation, SectionId, SymbolId, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationEncoding, RelocationFlags, RelocationKind,
    SectionKind, SymbolFlags, SymbolScope, elf,
};

use crate::dwarf::DebugWriter;
use crate::section::Section;
use crate::unwind::UnwindTable;
use crate::{Code, Constant, DwarfRegister, Referent, RelocationType, Unwind};

/// What object files need to know of a target.
pub struct Format {
    pub architecture: Architecture,
    /// The relocation of a 64-bit address in data.
    pub absolute: RelocationType,
    /// The relocation of a 32-bit distance from the field itself.
    pub relative: RelocationType,
    /// Every instruction's size is a multiple of this.
    pub code_unit: u8,
    /// The least alignment of a function.
    pub function_align: u64,
    /// The byte that fills the gaps between functions. It stops a program that runs into it.
    pub filler: u8,
    pub return_address: DwarfRegister,
    /// How to find the caller's frame before a function's first instruction.
    pub frame_at_entry: &'static [Unwind],
}

/// Constants that are all zero and larger than this take no room in the file.
const LARGE_ZEROS: u64 = 1 << 16;

#[derive(Clone, Copy)]
struct Place {
    section: SectionId,
    offset: u64,
}

impl Place {
    fn plus(self, bytes: u64) -> Place {
        Place { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

/// A relocation, kept until every symbol has its place.
struct Reference {
    from: Place,
    kind: RelocationType,
    referent: Referent,
    addend: i64,
}

pub struct ObjectWriter<'a> {
    module: &'a Module,
    format: &'a Format,
    object: Object<'a>,
    sections: HashMap<&'a str, SectionId>,
    /// The place and size of each symbol that has been defined.
    places: IdVec<Symbol, Option<(Place, u64)>>,
    symbols: IdVec<Symbol, Option<SymbolId>>,
    libraries: HashMap<Libcall, SymbolId>,
    constants: HashMap<Constant, Place>,
    references: Vec<Reference>,
    unwind: UnwindTable,
    debug: Option<DebugWriter<'a>>,
}

impl<'a> ObjectWriter<'a> {
    pub fn new(module: &'a Module, format: &'a Format, debug: bool) -> Self {
        ObjectWriter {
            module,
            format,
            object: Object::new(BinaryFormat::Elf, format.architecture, Endianness::Little),
            sections: HashMap::default(),
            places: IdVec::filled(module.symbols.len(), None),
            symbols: IdVec::filled(module.symbols.len(), None),
            libraries: HashMap::default(),
            constants: HashMap::default(),
            references: Vec::new(),
            unwind: UnwindTable::new(format),
            debug: debug.then(|| DebugWriter::new(module)).flatten(),
        }
    }

    pub fn add_function(&mut self, definition: &'a Definition, code: &Code) {
        let name = definition.section.as_deref().unwrap_or(".text");
        let section = self.section(name, SectionKind::Text);
        let align = definition.align.bytes().max(self.format.function_align);
        let end = self.object.section(section).data().len();
        let padding = end.next_multiple_of(align as usize) - end;
        self.append(section, &vec![self.format.filler; padding], 1);
        let start = self.append(section, &code.bytes, align);
        self.places[definition.symbol] = Some((start, code.bytes.len() as u64));
        for &(label, offset) in &code.labels {
            self.places[label] = Some((start.plus(offset.into()), 0));
        }
        self.references.extend(code.relocs.iter().map(|reloc| Reference {
            from: start.plus(reloc.offset.into()),
            kind: reloc.kind,
            referent: reloc.referent,
            addend: reloc.addend,
        }));
        self.unwind.add(definition.symbol, code);
        if let Some(debug) = &mut self.debug {
            debug.add_function(definition.symbol, code);
        }
    }

    /// Adds the module's data, and gives the file. Every function has been added.
    pub fn finish(mut self) -> Result<Vec<u8>, write::Error> {
        // Writable data goes first, so that it decides the flags of a section that has both kinds.
        for writable in [true, false] {
            let data = self.module.data.iter();
            data.filter(|data| is_writable(data) == writable).for_each(|data| self.add_data(data));
        }
        self.define_symbols();
        for reference in std::mem::take(&mut self.references) {
            let (symbol, offset) = self.resolve(reference.referent);
            let addend = reference.addend.wrapping_add(offset as i64);
            self.relocate(reference.from, reference.kind, symbol, addend)?;
        }
        self.add_dwarf()?;
        // Without this note, the linker would make the stack executable.
        self.section(".note.GNU-stack", SectionKind::Other);
        self.object.write()
    }

    fn section(&mut self, name: &'a str, kind: SectionKind) -> SectionId {
        let add = || self.object.add_section(Vec::new(), name.into(), kind);
        *self.sections.entry(name).or_insert_with(add)
    }

    fn append(&mut self, section: SectionId, bytes: &[u8], align: u64) -> Place {
        Place { section, offset: self.object.append_section_data(section, bytes, align) }
    }

    fn add_data(&mut self, data: &'a Data) {
        if self.module.symbols[data.symbol].linkage == Linkage::Common {
            return self.add_common(data.symbol, data.size, data.align);
        }
        let (name, kind) = section_of(data);
        let section = self.section(name, kind);
        let start = if self.object.section(section).is_bss() {
            let offset = self.object.append_section_bss(section, data.size, data.align.bytes());
            Place { section, offset }
        } else {
            let start = self.append(section, &data.bytes, data.align.bytes());
            self.append(section, &vec![0; data.size as usize - data.bytes.len()], 1);
            start
        };
        self.places[data.symbol] = Some((start, data.size));
        self.references.extend(data.relocs.iter().map(|reloc| Reference {
            from: start.plus(reloc.offset),
            kind: if reloc.relative { self.format.relative } else { self.format.absolute },
            referent: Referent::Symbol(reloc.symbol),
            addend: reloc.addend,
        }));
    }

    fn add_common(&mut self, symbol: Symbol, size: u64, align: Align) {
        self.add_symbol(symbol, SymbolSection::Common, align.bytes(), size);
    }

    fn define_symbols(&mut self) {
        for (symbol, data) in self.module.symbols.enumerate() {
            if let SymbolKind::Alias { target, offset } = data.kind {
                self.places[symbol] = self.places[target].map(|(place, size)| {
                    (place.plus(offset as u64), size.saturating_sub(offset as u64))
                });
            }
            let is_listed = data.linkage != Linkage::Private && data.kind != SymbolKind::Label;
            if let Some((place, size)) = self.places[symbol].filter(|_| is_listed) {
                self.add_symbol(symbol, SymbolSection::Section(place.section), place.offset, size);
            }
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
        let named = match data.kind {
            SymbolKind::Alias { target, .. } => &self.module.symbols[target].kind,
            ref kind => kind,
        };
        let kind = match named {
            _ if section == SymbolSection::Undefined => elf::STT_NOTYPE,
            SymbolKind::Function(_) => elf::STT_FUNC,
            _ => elf::STT_OBJECT,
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
        let entry = write::Symbol { value, size, scope, section, flags, ..undefined(&data.name) };
        *self.symbols[symbol].insert(self.object.add_symbol(entry))
    }

    /// A symbol of the object, and how far past it `referent` lies.
    fn resolve(&mut self, referent: Referent) -> (SymbolId, u64) {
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

    fn constant(&mut self, constant: Constant) -> Place {
        if let Some(&place) = self.constants.get(&constant) {
            return place;
        }
        let size = constant.bytes().len();
        // A section for each size needs no padding.
        let names = [".rodata.1", ".rodata.2", ".rodata.4", ".rodata.8", ".rodata.16"];
        let section = self.section(names[size.ilog2() as usize], SectionKind::ReadOnlyData);
        let place = self.append(section, constant.bytes(), size as u64);
        self.constants.insert(constant, place);
        place
    }

    fn relocate(
        &mut self,
        from: Place,
        r_type: RelocationType,
        symbol: SymbolId,
        addend: i64,
    ) -> Result<(), write::Error> {
        let flags = RelocationFlags::Elf { r_type };
        let relocation = Relocation { offset: from.offset, symbol, addend, flags };
        self.object.add_relocation(from.section, relocation)
    }

    /// Adds the unwind table and the debug information.
    fn add_dwarf(&mut self) -> Result<(), write::Error> {
        let debug = self.debug.take().map(DebugWriter::finish);
        let unwind = (!self.module.functions.is_empty()).then(|| self.unwind.write());
        if let Some(table) = &unwind {
            let section = self.section(".eh_frame", SectionKind::ReadOnlyData);
            self.add_dwarf_section(section, table, 8)?;
        }
        debug.iter().try_for_each(|sections| {
            sections.for_each(|id, contents| match contents.bytes() {
                [] => Ok(()),
                _ => {
                    let section = self.section(id.name(), SectionKind::Debug);
                    self.add_dwarf_section(section, contents, 1)
                }
            })
        })
    }

    fn add_dwarf_section(
        &mut self,
        section: SectionId,
        contents: &Section,
        align: u64,
    ) -> Result<(), write::Error> {
        let start = self.append(section, contents.bytes(), align);
        for field in &contents.relocations {
            let target = match field.target {
                // An entry describes this code even if another object's namesake replaces it.
                RelocationTarget::Symbol(index) => match self.places[Symbol::new(index)] {
                    Some((place, _)) => place,
                    None => continue,
                },
                RelocationTarget::Section(id) => {
                    Place { section: self.section(id.name(), SectionKind::Debug), offset: 0 }
                }
            };
            let kind = if field.eh_pe.is_some() {
                RelocationKind::Relative
            } else {
                RelocationKind::Absolute
            };
            let relocation = Relocation {
                offset: start.offset + field.offset as u64,
                symbol: self.object.section_symbol(target.section),
                addend: field.addend + target.offset as i64,
                flags: RelocationFlags::Generic {
                    kind,
                    encoding: RelocationEncoding::Generic,
                    size: 8 * field.size,
                },
            };
            self.object.add_relocation(section, relocation)?;
        }
        Ok(())
    }
}

/// The dynamic loader writes addresses, so data that holds any is writable at first.
fn is_writable(data: &Data) -> bool {
    data.mutable || data.relocs.iter().any(|reloc| !reloc.relative)
}

pub(crate) fn section_of(data: &Data) -> (&str, SectionKind) {
    let is_zero = data.relocs.is_empty() && data.bytes.iter().all(|&byte| byte == 0);
    match data.section.as_deref() {
        Some(name) if is_zero && name.starts_with(".bss") => (name, SectionKind::UninitializedData),
        Some(name) if is_writable(data) => (name, SectionKind::Data),
        Some(name) => (name, SectionKind::ReadOnlyData),
        None if is_zero && (data.mutable || data.size > LARGE_ZEROS) => {
            (".bss", SectionKind::UninitializedData)
        }
        None if data.mutable => (".data", SectionKind::Data),
        None if is_writable(data) => (".data.rel.ro", SectionKind::Data),
        None => (".rodata", SectionKind::ReadOnlyData),
    }
}

fn undefined(name: &str) -> write::Symbol {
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
