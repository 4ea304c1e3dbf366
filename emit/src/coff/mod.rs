//! Writes a module as a COFF object for x86-64.
//!
//! COFF has no global offset table. A reference by way of one goes to the import table's entry
//! `__imp_name` for a `dllimport`. For any other symbol it goes to a pointer `.refptr.name`, which
//! MinGW's start-up code can redirect to a DLL.

mod comdats;
mod directives;
mod sections;
mod symbols;
mod unwind;

use foldhash::HashMap;
use legato_mir::machine::System;
use legato_mir::{
    Data, Definition, Diagnostic, DllStorage, Linkage, Module, Symbol, SymbolKind, Visibility,
};
use object::write::{Relocation, SectionId, SymbolId};
use object::{BinaryFormat, RelocationFlags, SectionKind, pe};

use crate::assembler::Assembled;
use crate::dwarf::ThreadLocals;
use crate::writer::import::{Import, assemble};
use crate::writer::{
    DwarfField, DwarfTarget, Flavor, Place, Result, Routines, RuntimeTable, Writer, refusal,
};
use crate::{Code, Field, InstructionSet, ObjectOptions, Route};

/// Nothing replaces a definition at run time, and the linker makes a stub for each function of a DLL.
pub(crate) fn prepare(module: &mut Module) {
    module.has_no_interposition = true;
    for data in module.symbols.iter_mut() {
        if data.dll_storage == Some(DllStorage::Import) && !data.defined {
            data.dso_local = false;
            data.visibility = Visibility::Default;
        } else if data.defined || matches!(data.kind, SymbolKind::Function(_)) {
            data.dso_local = true;
        }
    }
}

/// The object of `module`, given the code of each of its functions.
pub(crate) fn write(
    system: System,
    module: &Module,
    isa: &InstructionSet,
    options: ObjectOptions,
    mut functions: Vec<Code>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<u8>, Diagnostic> {
    let assembled = assemble(module, isa, options, &mut functions, warnings)?;
    let coff = Coff { is_for_mingw: system == System::MinGw, ..Coff::default() };
    let writer = Writer::new(module, isa, options, ThreadLocals::ByOffset, coff);
    writer.write(assembled.as_ref(), functions).map_err(refusal)
}

type ObjectWriter<'a> = Writer<'a, Coff<'a>>;

#[derive(Default)]
struct Coff<'a> {
    is_for_mingw: bool,
    sections: sections::Sections,
    import: Option<Import<'a>>,
    /// By its name, each pointer that stands for an entry of a global offset table.
    pointers: HashMap<String, Symbol>,
    /// The fields that hold the distance from the image's start to so many bytes past a symbol.
    image_offsets: Vec<(Place, Symbol, i64)>,
    /// Arguments for the linker.
    directives: Vec<String>,
}

impl<'a> Flavor<'a> for Coff<'a> {
    const FORMAT: BinaryFormat = BinaryFormat::Coff;
    const NEEDS_CONTENTS: bool = true;

    fn code_section(writer: &mut ObjectWriter<'a>, function: &'a Definition) -> Result<SectionId> {
        Ok(writer.code_section(function))
    }

    fn data_section(writer: &mut ObjectWriter<'a>, data: &'a Data) -> Result<SectionId> {
        writer.data_section(data)
    }

    fn constant_section(writer: &mut ObjectWriter<'a>, _: usize) -> SectionId {
        writer.section(".rdata", SectionKind::ReadOnlyData)
    }

    fn table_section(
        writer: &mut ObjectWriter<'a>,
        table: RuntimeTable,
        _: Symbol,
        code: SectionId,
    ) -> Result<SectionId> {
        Ok(writer.table_section(table, code))
    }

    fn debug_section(writer: &mut ObjectWriter<'a>, name: &'static str) -> SectionId {
        writer.section(name, SectionKind::Debug)
    }

    fn outline_place(writer: &ObjectWriter<'a>, code: &Code) -> Option<Place> {
        writer.format.import.as_ref()?.outline_place(code)
    }

    fn add_unwinding(
        writer: &mut ObjectWriter<'a>,
        _: Symbol,
        code: &Code,
        start: Place,
    ) -> Result<()> {
        writer.add_unwinding(code, start);
        Ok(())
    }

    fn add_common(writer: &mut ObjectWriter<'a>, data: &'a Data) -> Result<()> {
        writer.add_common(data)
    }

    fn add_image_offset(
        writer: &mut ObjectWriter<'a>,
        from: Place,
        symbol: Symbol,
        addend: i64,
    ) -> Result<()> {
        writer.format.image_offsets.push((from, symbol, addend));
        Ok(())
    }

    fn relocate_dwarf(writer: &mut ObjectWriter<'a>, field: DwarfField) -> Result<()> {
        let (kind, (symbol, offset)) = match field.target {
            DwarfTarget::Variable(variable) => {
                let is_offset = writer.module.symbols[variable].thread_local.is_some();
                let kind = if is_offset { SECTION_OFFSET } else { ADDRESS };
                (kind, writer.resolve(variable))
            }
            DwarfTarget::Own(symbol) => match writer.place_of(symbol) {
                Some(place) => (ADDRESS, writer.resolve_place(place)),
                None => return Ok(()),
            },
            DwarfTarget::Section(section) => {
                (SECTION_OFFSET, writer.resolve_place(Place { section, offset: 0 }))
            }
        };
        writer.relocate(field.from, kind, symbol, field.addend + offset)
    }
}

const ADDRESS: pe::RelocationType = pe::IMAGE_REL_AMD64_ADDR64;
const DISTANCE: pe::RelocationType = pe::IMAGE_REL_AMD64_REL32;
const SECTION_OFFSET: pe::RelocationType = pe::IMAGE_REL_AMD64_SECREL;
const IMAGE_OFFSET: pe::RelocationType = pe::IMAGE_REL_AMD64_ADDR32NB;

impl<'a> ObjectWriter<'a> {
    fn write(mut self, assembled: Option<&'a Assembled>, functions: Vec<Code>) -> Result<Vec<u8>> {
        self.refuse_ifuncs("COFF")?;
        if let Some(assembled) = assembled {
            let import = self.import_sections(assembled, &functions, Self::assembly_section)?;
            self.format.import = Some(import);
        }
        self.add_functions(functions)?;
        self.add_data_where(|data| Routines::of(data).is_none())?;
        self.add_routines()?;
        self.place_aliases();
        if let Some(import) = self.format.import.take() {
            self.import_references(&import)?;
        }
        self.add_pointers()?;
        let leaders = self.find_leaders();
        self.define_symbols(&leaders);
        self.add_comdats(&leaders);
        self.add_relocations()?;
        self.add_debug_information()?;
        self.add_directives()?;
        self.check_sections()?;
        Ok(self.object.write()?)
    }

    /// Adds the entries of constructors and destructors, in the order that the start-up code needs.
    fn add_routines(&mut self) -> Result<()> {
        let is_for_mingw = self.format.is_for_mingw;
        let is_reversed = |data: &Data| match Routines::of(data)? {
            Routines::Constructors(_) => Some(is_for_mingw),
            Routines::Destructors(_) => Some(true),
        };
        let all = self.module.data.iter();
        let forward = all.clone().filter(|data| is_reversed(data) == Some(false));
        let backward = all.rev().filter(|data| is_reversed(data) == Some(true));
        forward.chain(backward).try_for_each(|data| self.add_data(data))
    }

    /// Has each reference by way of the global offset table name a pointer instead.
    fn add_pointers(&mut self) -> Result<()> {
        for reference in self.settle_references()? {
            let (fixup, symbol) = match reference.fixup.route {
                Route::Got => (reference.fixup.field.direct(), self.pointer_to(reference.symbol)),
                _ => (reference.fixup, reference.symbol),
            };
            self.refer(reference.from, fixup, symbol, reference.addend);
        }
        Ok(())
    }

    fn pointer_to(&mut self, symbol: Symbol) -> Symbol {
        let global = self.description(symbol).filter(|data| !data.linkage.is_local());
        let Some(data) = global else {
            let section = self.section(".rdata", SectionKind::ReadOnlyData);
            let pointer = self.append_pointer(section, symbol);
            return self.name_place(pointer);
        };
        let is_imported = data.dll_storage == Some(DllStorage::Import) && !data.defined;
        let name = [if is_imported { "__imp_" } else { ".refptr." }, &self.name(symbol)].concat();
        if let Some(&pointer) = self.format.pointers.get(&name) {
            return pointer;
        }
        let pointer = if is_imported {
            self.add_named(&name, Linkage::External, None)
        } else {
            let (pointer, section) = self.add_shared(&name, &format!(".rdata${name}"));
            self.append_pointer(section, symbol);
            pointer
        };
        self.format.pointers.insert(name, pointer);
        pointer
    }

    fn append_pointer(&mut self, section: SectionId, symbol: Symbol) -> Place {
        let place = self.append(section, &[0; 8], 8);
        self.refer(place, Field::Address64.direct(), symbol, 0);
        place
    }

    fn add_relocations(&mut self) -> Result<()> {
        for reference in self.settle_references()? {
            let kind = match (reference.fixup.field, reference.fixup.route) {
                (Field::Distance32, Route::Direct | Route::Call) => DISTANCE,
                (Field::Address64, Route::Direct) => ADDRESS,
                (Field::Signed32, Route::TlsOffset) => SECTION_OFFSET,
                (Field::Distance64, _) => return Err("COFF has no distance of 64 bits".into()),
                _ => return Err("the assembly needs a relocation that COFF lacks".into()),
            };
            let (symbol, offset) = self.resolve(reference.symbol);
            self.relocate(reference.from, kind, symbol, reference.addend.wrapping_add(offset))?;
        }
        for (from, symbol, addend) in std::mem::take(&mut self.format.image_offsets) {
            let (symbol, offset) = self.resolve(symbol);
            self.relocate(from, IMAGE_OFFSET, symbol, addend.wrapping_add(offset))?;
        }
        Ok(())
    }

    fn relocate(
        &mut self,
        from: Place,
        typ: pe::RelocationType,
        symbol: SymbolId,
        addend: i64,
    ) -> Result<()> {
        // The field itself holds the addend. That of a distance grows by the field's size.
        if typ != ADDRESS && i32::try_from(addend.saturating_add(4)).is_err() {
            return Err("an offset from a symbol does not fit in the 32 bits that COFF has".into());
        }
        let flags = RelocationFlags::Coff { typ };
        let relocation = Relocation { offset: from.offset, symbol, addend, flags };
        Ok(self.object.add_relocation(from.section, relocation)?)
    }
}
