//! Writes a module as a relocatable ELF object.

mod assembly;
mod link_order;
mod machines;
mod reservation;
mod sections;
pub(crate) mod source;
mod symbol_file;
mod symbols;

use foldhash::HashMap;
use legato_mir::{Data, Definition, Diagnostic, Libcall, Module, Symbol, SymbolKind};
use object::elf::RelocationType;
use object::write::{self, Relocation, SectionId, SymbolId};
use object::{BinaryFormat, RelocationEncoding, RelocationFlags, RelocationKind, SectionKind};

pub use machines::fixup_of_relocation;
pub use reservation::reservation;
pub use symbol_file::SymbolFile;
pub(crate) use symbols::symbol_type;

use crate::assembler::assemble;
use crate::dwarf::{ExceptionTable, Handlers, UnwindTable};
use crate::sections::SectionKey;
use crate::writer::{
    DwarfField, DwarfTarget, Flavor, Place, Result, RuntimeTable, Writer, refusal,
};
use crate::{Code, Field, InstructionSet, ObjectOptions};
use machines::Machine;

/// The object of `module`, given the code of each of its functions.
pub(crate) fn write(
    module: &Module,
    isa: &InstructionSet,
    options: ObjectOptions,
    mut functions: Vec<Code>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<u8>, Diagnostic> {
    let assembled = assemble(module, isa, options, &mut functions, warnings)?;
    let machine = Machine::of(isa.architecture);
    let elf = Elf {
        machine,
        sections: Default::default(),
        libraries: HashMap::default(),
        pointers: HashMap::default(),
        import: None,
        links: 0,
        unwind: UnwindTable::new(isa),
    };
    let mut writer = Writer::new(module, isa, options, machine.thread_locals(), elf);
    writer.object.flags = machine.file_flags(object::elf::ELFOSABI_NONE);
    if let Some(assembled) = &assembled {
        writer.import(assembled).map_err(refusal)?;
    }
    writer.add_functions(functions).map_err(refusal)?;
    writer.finish().map_err(refusal)
}

type ObjectWriter<'a> = Writer<'a, Elf<'a>>;

struct Elf<'a> {
    machine: &'static Machine,
    sections: sections::Sections<'a>,
    libraries: HashMap<Libcall, SymbolId>,
    /// For a symbol, the place that holds its address.
    pointers: HashMap<Symbol, Symbol>,
    import: Option<assembly::Import<'a>>,
    /// How many sections are linked to another.
    links: usize,
    unwind: UnwindTable<'a>,
}

impl<'a> Flavor<'a> for Elf<'a> {
    const FORMAT: BinaryFormat = BinaryFormat::Elf;
    const NEEDS_CONTENTS: bool = false;

    fn code_section(writer: &mut ObjectWriter<'a>, function: &'a Definition) -> Result<SectionId> {
        let key = SectionKey::of_function(writer.module, function, writer.options);
        Ok(writer.keyed_section(key, SectionKind::Text))
    }

    fn data_section(writer: &mut ObjectWriter<'a>, data: &'a Data) -> Result<SectionId> {
        Ok(writer.data_section(data))
    }

    /// A section for each size needs no padding.
    fn constant_section(writer: &mut ObjectWriter<'a>, size: usize) -> SectionId {
        let key = SectionKey::plain(format!(".rodata.{size}"));
        writer.keyed_section(key, SectionKind::ReadOnlyData)
    }

    fn table_section(
        writer: &mut ObjectWriter<'a>,
        table: RuntimeTable,
        function: Symbol,
        code: SectionId,
    ) -> Result<SectionId> {
        let comdat = writer.module.symbols[function].comdat.as_deref();
        Ok(writer.table_of(table.name(), code, comdat))
    }

    fn debug_section(writer: &mut ObjectWriter<'a>, name: &'static str) -> SectionId {
        writer.section(name, SectionKind::Debug)
    }

    fn outline_place(writer: &ObjectWriter<'a>, code: &Code) -> Option<Place> {
        writer.format.import.as_ref()?.outline_place(code)
    }

    fn add_unwinding(
        writer: &mut ObjectWriter<'a>,
        function: Symbol,
        code: &Code,
        _: Place,
    ) -> Result<()> {
        if !code.has_frame_directives {
            let handlers = writer.add_handlers(code);
            writer.format.unwind.add(function, code, handlers);
        }
        Ok(())
    }

    fn add_common(writer: &mut ObjectWriter<'a>, data: &'a Data) -> Result<()> {
        writer.add_common(data.symbol, data.size, data.align);
        Ok(())
    }

    #[inline]
    fn relocate_dwarf(writer: &mut ObjectWriter<'a>, field: DwarfField) -> Result<()> {
        let target = match field.target {
            DwarfTarget::Variable(variable) => {
                return Ok(writer.relocate_to_variable(field.from, variable, field.addend)?);
            }
            DwarfTarget::Own(symbol) => match writer.place_of(symbol) {
                Some(place) => place,
                None => return Ok(()),
            },
            DwarfTarget::Section(section) => Place { section, offset: 0 },
        };
        let is_relative = field.encoding.is_some();
        let kind = if is_relative { RelocationKind::Relative } else { RelocationKind::Absolute };
        let encoding = RelocationEncoding::Generic;
        let relocation = Relocation {
            offset: field.from.offset,
            symbol: writer.object.section_symbol(target.section),
            addend: field.addend + target.offset as i64,
            flags: RelocationFlags::Generic { kind, encoding, size: 8 * field.size },
        };
        Ok(writer.object.add_relocation(field.from.section, relocation)?)
    }

    fn mark_code(writer: &mut ObjectWriter<'a>, place: Place) {
        writer.map_code(place);
    }

    fn mark_data(writer: &mut ObjectWriter<'a>, place: Place) {
        writer.map_data(place);
    }
}

impl<'a> ObjectWriter<'a> {
    /// Adds the module's data, and gives the file. Every function has been added.
    fn finish(mut self) -> Result<Vec<u8>> {
        self.add_data_where(|_| true)?;
        self.place_aliases();
        if self.module.symbols.iter().any(|data| matches!(data.kind, SymbolKind::Ifunc { .. })) {
            self.use_gnu_extensions();
        }
        let mut import = self.format.import.take();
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
        self.add_unwind_table()?;
        self.add_debug_information()?;
        self.add_protection_note();
        self.add_attributes();
        // Without this note, the linker would make the stack executable.
        self.section(".note.GNU-stack", SectionKind::Other);
        let mut bytes = self.object.write()?;
        link_order::write_links(&mut bytes, self.format.links)?;
        Ok(bytes)
    }

    /// Adds the note that says which protections all of the object's code is fit for.
    fn add_protection_note(&mut self) {
        let bits = self.format.machine.protections_of(self.module);
        if bits != 0 {
            self.object.add_elf_gnu_property_u32(self.format.machine.protection_property, bits);
        }
    }

    /// Says which instructions the code may use, unless the assembler has.
    fn add_attributes(&mut self) {
        let Some((name, sh_type, contents)) = self.format.machine.attributes else { return };
        let section = self.section(name, SectionKind::Other);
        let section = self.object.section_mut(section);
        if section.data().is_empty() {
            section.flags = object::SectionFlags::Elf { sh_type, sh_flags: Default::default() };
            section.append_data(contents, 1);
        }
    }

    /// Adds the table of a function's landing pads, if it has any.
    fn add_handlers(&mut self, code: &Code) -> Option<Handlers> {
        let table = ExceptionTable::of(code)?;
        // GNU ld ignores addends when it merges unwind tables, so it takes two personalities for one
        // if their pointers share a section.
        let own_section = format!(".data.rel.ro.personality.{}", self.format.pointers.len());
        let personality = self.pointer_to(table.personality, own_section);
        let section = self.section(".gcc_except_table", SectionKind::ReadOnlyData);
        let start = self.append(section, &table.bytes, ExceptionTable::ALIGN);
        for (offset, ty) in table.types {
            let pointer = self.pointer_to(ty, ".data.rel.ro".into());
            self.refer(start.plus(offset), Field::Distance32.direct(), pointer, 0);
        }
        Some(Handlers { personality, table: self.name_place(start) })
    }

    /// A place that holds the address of `symbol`, for tables that the dynamic loader leaves alone.
    fn pointer_to(&mut self, symbol: Symbol, section: String) -> Symbol {
        if let Some(&pointer) = self.format.pointers.get(&symbol) {
            return pointer;
        }
        let section = self.keyed_section(SectionKey::plain(section), SectionKind::Data);
        let from = self.append(section, &[0; 8], 8);
        self.refer(from, Field::Address64.direct(), symbol, 0);
        let pointer = self.name_place(from);
        self.format.pointers.insert(symbol, pointer);
        pointer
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
                self.format.machine.relocation(reference.fixup),
                symbol,
                addend,
            )?;
            if let Some((offset, r_type)) =
                self.format.machine.second_relocation(reference.fixup.field)
            {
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

    fn add_unwind_table(&mut self) -> Result<()> {
        if !self.module.functions.is_empty() {
            let section = self.section(".eh_frame", SectionKind::ReadOnlyData);
            let table = std::mem::replace(&mut self.format.unwind, UnwindTable::new(self.isa));
            self.add_dwarf_section(section, &table.finish(), 8)?;
        }
        Ok(())
    }

    fn relocate_to_variable(
        &mut self,
        from: Place,
        variable: Symbol,
        addend: i64,
    ) -> Result<(), write::Error> {
        let r_type = match self.format.machine.debug_tls_offset {
            Some((r_type, _)) if self.module.symbols[variable].thread_local.is_some() => r_type,
            _ => self.format.machine.relocation(Field::Address64.direct()),
        };
        // gdb 13 reports an internal error for a described variable that has no symbol.
        let symbol = self.symbol_entry(variable);
        self.relocate(from, r_type, symbol, addend)
    }
}
