//! Writes a module as a relocatable ELF object.
//!
//! Functions and data are appended to their sections first, and their references are only noted.
//! When everything has its place, the symbol table is made, and the references become relocations.

mod assembly;
mod link_order;
mod machines;
mod reservation;
mod runtime_tables;
mod sections;
pub(crate) mod source;
mod symbol_file;
mod symbols;

use std::error::Error;

use foldhash::HashMap;
use legato_mir::{
    Data, Definition, Diagnostic, Id, IdVec, Libcall, Linkage, Module, Origin, Position, Symbol,
    SymbolKind,
};
use object::elf::RelocationType;
use object::write::{self, Object, Relocation, SectionId, SymbolId};
use object::{
    BinaryFormat, Endianness, RelocationEncoding, RelocationFlags, RelocationKind, SectionKind,
};

pub use machines::fixup_of_relocation;
pub use reservation::reservation;
pub use symbol_file::SymbolFile;
pub(crate) use symbols::symbol_type;

use crate::assembler::assemble;
use crate::dwarf::{DebugWriter, ExceptionTable, Handlers, RelocationTarget, Section, UnwindTable};
use crate::sections::{SectionKey, is_writable};
use crate::{Code, Constant, ConstantPool, Field, Fixup, InstructionSet, ObjectOptions, Referent};
use machines::Machine;

type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

/// The object of `module`, given the code of each of its functions.
pub(crate) fn write(
    module: &Module,
    isa: &InstructionSet,
    options: ObjectOptions,
    mut functions: Vec<Code>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<u8>, Diagnostic> {
    let failure =
        |error: Box<dyn Error>| Diagnostic::new(Position::NONE, error.to_string()).unsupported();
    let assembled = assemble(module, isa, options, &mut functions, warnings)?;
    let mut writer = ObjectWriter::new(module, isa, options);
    writer.references.reserve(functions.iter().map(|code| code.relocs.len()).sum());
    if let Some(assembled) = &assembled {
        writer.import(assembled).map_err(failure)?;
    }
    for (definition, code) in module.functions.iter().zip(functions) {
        writer.add_function(definition, &code);
    }
    writer.finish().map_err(failure)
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
    fixup: Fixup,
    referent: Referent,
    addend: i64,
}

struct ObjectWriter<'a> {
    module: &'a Module,
    isa: &'a InstructionSet,
    machine: &'static Machine,
    object: Object<'a>,
    options: ObjectOptions<'a>,
    sections: sections::Sections<'a>,
    /// The place and size of each symbol that has been defined.
    places: IdVec<Symbol, Option<(Place, u64)>>,
    /// The entry of each symbol that has one in the symbol table.
    symbols: IdVec<Symbol, Option<SymbolId>>,
    libraries: HashMap<Libcall, SymbolId>,
    /// The constants of all functions so far, and the place of each that has one.
    pool: ConstantPool,
    constants: HashMap<Vec<u8>, Place>,
    /// For a symbol, the place that holds its address.
    pointers: HashMap<Symbol, Symbol>,
    import: Option<assembly::Import<'a>>,
    /// How many sections are linked to another.
    links: usize,
    references: Vec<Reference>,
    unwind: UnwindTable<'a>,
    debug: Option<DebugWriter<'a>>,
}

impl<'a> ObjectWriter<'a> {
    fn new(module: &'a Module, isa: &'a InstructionSet, options: ObjectOptions<'a>) -> Self {
        let machine = Machine::of(isa.architecture);
        let debug = options.debug.then(|| DebugWriter::new(module, isa, machine.thread_locals()));
        let mut object = Object::new(BinaryFormat::Elf, isa.architecture, Endianness::Little);
        object.flags = machine.file_flags(object::elf::ELFOSABI_NONE);
        ObjectWriter {
            module,
            isa,
            machine,
            object,
            options,
            sections: Default::default(),
            pointers: HashMap::default(),
            import: None,
            links: 0,
            places: IdVec::filled(module.symbols.len(), None),
            symbols: IdVec::filled(module.symbols.len(), None),
            libraries: HashMap::default(),
            pool: ConstantPool::default(),
            constants: HashMap::default(),
            references: Vec::new(),
            unwind: UnwindTable::new(isa),
            debug: debug.flatten(),
        }
    }

    fn add_function(&mut self, definition: &'a Definition, code: &Code) {
        let start = self.fill_outline(code).unwrap_or_else(|| self.append_code(definition, code));
        self.places[definition.symbol] = Some((start, code.bytes.len() as u64));
        for &(label, offset) in &code.labels {
            self.places[label] = Some((start.plus(offset.into()), 0));
        }
        for reloc in &code.relocs {
            let referent = match reloc.referent {
                Referent::Constant(constant) => {
                    Referent::Constant(self.pool.add(code.constants.bytes(constant)))
                }
                other => other,
            };
            let from = start.plus(reloc.offset.into());
            self.references.push(Reference {
                from,
                fixup: reloc.fixup,
                referent,
                addend: reloc.addend,
            });
        }
        self.add_runtime_tables(definition, code, start);
        if !code.has_frame_directives {
            let handlers = self.add_handlers(code);
            self.unwind.add(definition.symbol, code, handlers);
        }
        if let Some(debug) = &mut self.debug {
            debug.add_function(definition.symbol, code);
        }
    }

    fn append_code(&mut self, definition: &'a Definition, code: &Code) -> Place {
        let key = SectionKey::of_function(self.module, definition, self.options);
        let section = self.keyed_section(key, SectionKind::Text);
        let align = self.isa.align_of(definition);
        let end = self.object.section(section).data().len() as u64;
        self.append(section, &self.isa.lead_in(definition, end), 1);
        if !definition.prefix.is_empty() {
            self.map_data(Place { section, offset: end.next_multiple_of(align) });
        }
        let start = self.append(section, &code.bytes, align);
        self.map_code(start);
        if let Some(&table) = code.tables.first() {
            self.map_data(start.plus(table.into()));
        }
        start
    }

    /// Adds the module's data, and gives the file. Every function has been added.
    fn finish(mut self) -> Result<Vec<u8>> {
        // Writable data goes first, so that it decides the flags of a section that has both kinds.
        for writable in [true, false] {
            for data in &self.module.data {
                if is_writable(data) == writable {
                    self.add_data(data)?;
                }
            }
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
        self.add_relocations()?;
        self.add_dwarf()?;
        self.add_protection_note();
        self.add_attributes();
        // Without this note, the linker would make the stack executable.
        self.section(".note.GNU-stack", SectionKind::Other);
        let mut bytes = self.object.write()?;
        link_order::write_links(&mut bytes, self.links)?;
        Ok(bytes)
    }

    /// Adds the note that says which protections all of the object's code is fit for.
    fn add_protection_note(&mut self) {
        let bits = self.machine.protections_of(self.module);
        if bits != 0 {
            self.object.add_elf_gnu_property_u32(self.machine.protection_property, bits);
        }
    }

    /// Says which instructions the code may use, unless the assembler has.
    fn add_attributes(&mut self) {
        let Some((name, sh_type, contents)) = self.machine.attributes else { return };
        let section = self.section(name, SectionKind::Other);
        let section = self.object.section_mut(section);
        if section.data().is_empty() {
            section.flags = object::SectionFlags::Elf { sh_type, sh_flags: Default::default() };
            section.append_data(contents, 1);
        }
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
            let from = start.plus(reloc.offset);
            match reloc.origin {
                Origin::Zero => self.refer(from, Field::Address64, reloc.symbol, reloc.addend),
                Origin::Itself(ty) => {
                    self.refer(from, Field::distance(ty), reloc.symbol, reloc.addend)
                }
                Origin::Label(base, ty) => {
                    let distance = self.distance(base, reloc.symbol)?;
                    let value = distance.wrapping_add_signed(reloc.addend).to_le_bytes();
                    let size = ty.bytes() as usize;
                    let contents = self.object.section_mut(section).data_mut();
                    contents[from.offset as usize..][..size].copy_from_slice(&value[..size]);
                }
            }
        }
        Ok(())
    }

    /// Notes that a field of data refers to the place `addend` bytes past `symbol`.
    fn refer(&mut self, from: Place, field: Field, symbol: Symbol, addend: i64) {
        let referent = Referent::Symbol(symbol);
        self.references.push(Reference { from, fixup: field.direct(), referent, addend });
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
        let table = ExceptionTable::of(code)?;
        // GNU ld ignores addends when it merges unwind tables, so it takes two personalities for one
        // if their pointers share a section.
        let own_section = format!(".data.rel.ro.personality.{}", self.pointers.len());
        let personality = self.pointer_to(table.personality, own_section);
        let section = self.section(".gcc_except_table", SectionKind::ReadOnlyData);
        let start = self.append(section, &table.bytes, ExceptionTable::ALIGN);
        for (offset, ty) in table.types {
            let pointer = self.pointer_to(ty, ".data.rel.ro".into());
            self.refer(start.plus(offset), Field::Distance32, pointer, 0);
        }
        Some(Handlers { personality, table: self.name_place(start) })
    }

    /// A place that holds the address of `symbol`, for tables that the dynamic loader leaves alone.
    fn pointer_to(&mut self, symbol: Symbol, section: String) -> Symbol {
        if let Some(&pointer) = self.pointers.get(&symbol) {
            return pointer;
        }
        let section = self.keyed_section(SectionKey::plain(section), SectionKind::Data);
        let from = self.append(section, &[0; 8], 8);
        self.refer(from, Field::Address64, symbol, 0);
        let pointer = self.name_place(from);
        self.pointers.insert(symbol, pointer);
        pointer
    }

    /// A new symbol for `place`, by which the unwind table can refer to it.
    fn name_place(&mut self, place: Place) -> Symbol {
        self.symbols.push(None);
        self.places.push(Some((place, 0)))
    }

    /// The place of an entry of `pool`, which all equal ones share.
    fn constant(&mut self, constant: Constant) -> Place {
        if let Some(&place) = self.constants.get(self.pool.bytes(constant)) {
            return place;
        }
        let bytes = self.pool.bytes(constant).to_vec();
        // A section for each size needs no padding.
        let key = SectionKey::plain(format!(".rodata.{}", bytes.len()));
        let section = self.keyed_section(key, SectionKind::ReadOnlyData);
        let place = self.append(section, &bytes, bytes.len() as u64);
        self.constants.insert(bytes, place);
        place
    }

    fn add_relocations(&mut self) -> Result<(), write::Error> {
        for reference in std::mem::take(&mut self.references) {
            let (symbol, offset) = match self.local_place(reference.referent) {
                Some(place) if reference.fixup.is_position_relative() => {
                    (self.object.section_symbol(place.section), place.offset)
                }
                _ => self.resolve(reference.referent),
            };
            let addend = reference.addend.wrapping_add(offset as i64);
            self.relocate(
                reference.from,
                self.machine.relocation(reference.fixup),
                symbol,
                addend,
            )?;
            if let Some((offset, r_type)) = self.machine.second_relocation(reference.fixup.field) {
                // Disassemblers and linkers leave out the symbols of this name.
                let field = self.object.add_symbol(symbols::local(".L0 ", reference.from));
                self.relocate(reference.from.plus(offset), r_type, field, 0)?;
            }
        }
        Ok(())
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
        if !self.module.functions.is_empty() {
            let section = self.section(".eh_frame", SectionKind::ReadOnlyData);
            let table = std::mem::replace(&mut self.unwind, UnwindTable::new(self.isa));
            self.add_dwarf_section(section, &table.finish(), 8)?;
        }
        for (name, contents) in self.debug.take().map_or_else(Vec::new, DebugWriter::finish) {
            let section = self.section(name, SectionKind::Debug);
            self.add_dwarf_section(section, &contents, 1)?;
        }
        Ok(())
    }

    fn add_dwarf_section(
        &mut self,
        section: SectionId,
        contents: &Section,
        align: u64,
    ) -> Result<(), write::Error> {
        let start = self.append(section, contents.bytes(), align);
        // Many fields in a row name the same section.
        let mut latest = None;
        for field in &contents.relocations {
            let from = start.plus(field.offset as u64);
            let target = match field.target {
                RelocationTarget::Symbol(index) if self.is_variable(Symbol::new(index)) => {
                    self.relocate_to_variable(from, Symbol::new(index), field.addend)?;
                    continue;
                }
                // An entry describes this code even if another object's namesake replaces it.
                RelocationTarget::Symbol(index) => match self.places[Symbol::new(index)] {
                    Some((place, _)) => place,
                    None => continue,
                },
                RelocationTarget::Section(id) => {
                    let section = match latest {
                        Some((known, section)) if known == id => section,
                        _ => self.section(id.name(), SectionKind::Debug),
                    };
                    latest = Some((id, section));
                    Place { section, offset: 0 }
                }
            };
            let kind = if field.eh_pe.is_some() {
                RelocationKind::Relative
            } else {
                RelocationKind::Absolute
            };
            let relocation = Relocation {
                offset: from.offset,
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

    fn is_variable(&self, symbol: Symbol) -> bool {
        self.module.symbols.get(symbol.index()).is_some_and(|data| data.kind == SymbolKind::Data)
    }

    /// Debug information names a variable by its symbol, and so finds the copy that the linker keeps.
    fn relocate_to_variable(
        &mut self,
        from: Place,
        variable: Symbol,
        addend: i64,
    ) -> Result<(), write::Error> {
        let r_type = match self.machine.debug_tls_offset {
            Some((r_type, _)) if self.module.symbols[variable].thread_local.is_some() => r_type,
            _ => self.machine.relocation(Field::Address64.direct()),
        };
        // gdb 13 reports an internal error for a described variable that has no symbol.
        let symbol = self.symbol_entry(variable);
        self.relocate(from, r_type, symbol, addend)
    }
}
