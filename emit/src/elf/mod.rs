//! Writes a module as a relocatable ELF object.

mod assembly;
mod link_order;
mod notes;
mod sections;
mod symbols;

use foldhash::HashMap;
use gimli::write::RelocationTarget;
use legato_mir::{Data, Definition, Id, IdVec, Libcall, Linkage, Module, Origin, Symbol};
use object::write::{self, Object, Relocation, SectionId, SymbolId};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationEncoding, RelocationFlags, RelocationKind,
    SectionKind,
};

pub use sections::check_size;
pub(crate) use sections::{function_key, section_of};
pub(crate) use symbols::symbol_type;

use crate::dwarf::DebugWriter;
use crate::section::Section;
use crate::unwind::{Handlers, UnwindTable};
use crate::{
    Assembler, Code, Constant, DwarfRegister, Referent, RelocationType, Unwind, exceptions,
};

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// What object files need to know of a target.
pub struct Format {
    pub architecture: Architecture,
    /// The relocation of a 64-bit address in data.
    pub absolute: RelocationType,
    /// The relocation of a 32-bit distance from the field itself.
    pub relative: RelocationType,
    /// The relocations by which code and data reach a symbol that lies at a fixed distance.
    pub distances: &'static [RelocationType],
    /// Every instruction's size is a multiple of this.
    pub code_unit: u8,
    /// The least alignment of a function.
    pub function_align: u64,
    /// The byte that fills the gaps between functions. It stops a program that runs into it.
    pub filler: u8,
    pub return_address: DwarfRegister,
    /// How to find the caller's frame before a function's first instruction.
    pub frame_at_entry: &'static [Unwind],
    /// Whether the symbols `$x` and `$d` tell instructions from data within a section.
    pub has_mapping_symbols: bool,
    pub assembler: Assembler,
}

#[derive(Clone, Copy, Default)]
pub struct ObjectOptions {
    pub debug: bool,
    /// Whether each function, or each global, gets a section that the linker can drop.
    pub function_sections: bool,
    pub data_sections: bool,
    /// Whether the object goes to [`crate::loader`], and not to a linker.
    pub is_for_loader: bool,
}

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
    options: ObjectOptions,
    sections: sections::Sections<'a>,
    /// The place and size of each symbol that has been defined.
    places: IdVec<Symbol, Option<(Place, u64)>>,
    symbols: IdVec<Symbol, Option<SymbolId>>,
    libraries: HashMap<Libcall, SymbolId>,
    constants: HashMap<Constant, Place>,
    pointers: HashMap<Symbol, Symbol>,
    import: Option<assembly::Import<'a>>,
    /// How many sections are linked to another.
    links: usize,
    references: Vec<Reference>,
    unwind: UnwindTable,
    debug: Option<DebugWriter<'a>>,
}

impl<'a> ObjectWriter<'a> {
    pub fn new(module: &'a Module, format: &'a Format, options: ObjectOptions) -> Self {
        ObjectWriter {
            module,
            format,
            object: Object::new(BinaryFormat::Elf, format.architecture, Endianness::Little),
            options,
            sections: Default::default(),
            pointers: HashMap::default(),
            import: None,
            links: 0,
            places: IdVec::filled(module.symbols.len(), None),
            symbols: IdVec::filled(module.symbols.len(), None),
            libraries: HashMap::default(),
            constants: HashMap::default(),
            references: Vec::new(),
            unwind: UnwindTable::new(format),
            debug: options.debug.then(|| DebugWriter::new(module)).flatten(),
        }
    }

    pub fn add_function(&mut self, definition: &'a Definition, code: &Code) {
        let start = self.fill_outline(code).unwrap_or_else(|| self.append_code(definition, code));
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
        if !code.has_frame_directives {
            let handlers = self.add_handlers(code);
            self.unwind.add(definition.symbol, code, handlers);
        }
        if let Some(debug) = &mut self.debug {
            debug.add_function(definition.symbol, code);
        }
    }

    fn append_code(&mut self, definition: &'a Definition, code: &Code) -> Place {
        let key = function_key(self.module, self.options, definition);
        let section = self.keyed_section(key, SectionKind::Text);
        let align = definition.align.bytes().max(self.format.function_align);
        let end = self.object.section(section).data().len();
        let padding = end.next_multiple_of(align as usize) - end;
        self.append(section, &vec![self.format.filler; padding], 1);
        if !definition.prefix.is_empty() {
            let prefix = self.append(section, &padded_prefix(definition, align, self.format), 1);
            self.map_data(prefix);
        }
        let start = self.append(section, &code.bytes, align);
        self.map_code(start);
        if let Some(&table) = code.tables.first() {
            self.map_data(start.plus(table.into()));
        }
        start
    }

    /// Adds the module's data, and gives the file. Every function has been added.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        // Writable data goes first, so that it decides the flags of a section that has both kinds.
        for writable in [true, false] {
            let data = self.module.data.iter();
            data.filter(|data| sections::is_writable(data) == writable)
                .try_for_each(|data| self.add_data(data))?;
        }
        self.place_aliases();
        let mut import = self.import.take();
        if let Some(import) = &mut import {
            self.import_symbols(import)?;
        }
        self.define_symbols();
        if let Some(import) = &import {
            self.import_relocations(import)?;
        }
        self.add_groups();
        self.add_libraries()?;
        for reference in std::mem::take(&mut self.references) {
            let (symbol, offset) = match self.local_place(reference.referent) {
                Some(place) if self.format.distances.contains(&reference.kind) => {
                    (self.object.section_symbol(place.section), place.offset)
                }
                _ => self.resolve(reference.referent),
            };
            let addend = reference.addend.wrapping_add(offset as i64);
            self.relocate(reference.from, reference.kind, symbol, addend)?;
        }
        self.add_dwarf()?;
        self.add_protection_note();
        // Without this note, the linker would make the stack executable.
        self.section(".note.GNU-stack", SectionKind::Other);
        let mut bytes = self.object.write()?;
        link_order::write_links(&mut bytes, self.links)?;
        Ok(bytes)
    }

    fn append(&mut self, section: SectionId, bytes: &[u8], align: u64) -> Place {
        Place { section, offset: self.object.append_section_data(section, bytes, align) }
    }

    fn add_data(&mut self, data: &'a Data) -> Result<()> {
        if self.module.symbols[data.symbol].linkage == Linkage::Common {
            self.add_common(data.symbol, data.size, data.align);
            return Ok(());
        }
        let section = self.data_section(data);
        let start = if self.object.section(section).is_bss() {
            let offset = self.object.append_section_bss(section, data.size, data.align.bytes());
            Place { section, offset }
        } else {
            let start = self.append(section, &data.bytes, data.align.bytes());
            self.map_data(start);
            self.append(section, &vec![0; data.size as usize - data.bytes.len()], 1);
            start
        };
        self.places[data.symbol] = Some((start, data.size));
        for reloc in &data.relocs {
            let (from, addend) = (start.plus(reloc.offset), reloc.addend);
            let kind = match reloc.origin {
                Origin::Zero => self.format.absolute,
                Origin::Itself => self.format.relative,
                Origin::Label(base, ty) => {
                    let distance = self.distance(base, reloc.symbol)?.wrapping_add_signed(addend);
                    let field =
                        &mut self.object.section_mut(section).data_mut()[from.offset as usize..];
                    field[..ty.bytes() as usize]
                        .copy_from_slice(&distance.to_le_bytes()[..ty.bytes() as usize]);
                    continue;
                }
            };
            self.references.push(Reference {
                from,
                kind,
                referent: Referent::Symbol(reloc.symbol),
                addend,
            });
        }
        Ok(())
    }

    fn distance(&self, from: Symbol, to: Symbol) -> Result<u64> {
        match (self.places[from], self.places[to]) {
            (Some((from, _)), Some((to, _))) if from.section == to.section => {
                Ok(to.offset.wrapping_sub(from.offset))
            }
            _ => Err("data holds the distance between the labels of two functions".into()),
        }
    }

    /// Adds the table of a function's landing pads, if it has any.
    fn add_handlers(&mut self, code: &Code) -> Option<Handlers> {
        let personality =
            self.pointer_to(code.exceptions.personality.filter(|_| !code.landings.is_empty())?);
        let (bytes, end_of_types) = exceptions::table(code).expect("a vector takes any bytes");
        let section = self.section(".gcc_except_table", SectionKind::ReadOnlyData);
        // GNU ld works out the distance to a table before it compacts `.eh_frame`, and takes zero
        // for no table. The field is at an odd address, so it never meets an aligned table.
        let start = self.append(section, &bytes, 4);
        for (number, &ty) in (1..).zip(&code.exceptions.types) {
            let Some(ty) = ty else { continue };
            let from = start.plus((end_of_types - number * exceptions::TYPE_BYTES) as u64);
            let (kind, referent) = (self.format.relative, Referent::Symbol(self.pointer_to(ty)));
            self.references.push(Reference { from, kind, referent, addend: 0 });
        }
        Some(Handlers { personality, table: self.name_place(start) })
    }

    /// A place that holds the address of `symbol`, for tables that the loader does not write to.
    fn pointer_to(&mut self, symbol: Symbol) -> Symbol {
        if let Some(&pointer) = self.pointers.get(&symbol) {
            return pointer;
        }
        let section = self.section(".data.rel.ro", SectionKind::Data);
        let (from, referent) = (self.append(section, &[0; 8], 8), Referent::Symbol(symbol));
        self.references.push(Reference { from, kind: self.format.absolute, referent, addend: 0 });
        let pointer = self.name_place(from);
        self.pointers.insert(symbol, pointer);
        pointer
    }

    /// A symbol that the module does not have.
    fn name_place(&mut self, place: Place) -> Symbol {
        self.symbols.push(None);
        self.places.push(Some((place, 0)))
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

/// The bytes before a function's entry, after as much filler as keeps the entry aligned.
pub(crate) fn padded_prefix(definition: &Definition, align: u64, format: &Format) -> Vec<u8> {
    let length = definition.prefix.len();
    let mut bytes = vec![format.filler; length.next_multiple_of(align as usize) - length];
    bytes.extend(&definition.prefix);
    bytes
}
