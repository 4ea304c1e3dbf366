//! Writes a module as a Mach-O object for macOS.
//!
//! The object allows the linker to cut its sections at each symbol, into *atoms* that it moves, drops
//! and merges one by one. So each [piece](Flavor::start_piece) starts with a symbol, any other symbol
//! in it is marked as no place to cut, and every relocation of code or data names a symbol of the atom
//! that it means. Only what no linker copies, debug information above all, goes by addresses.

mod machines;
mod sections;
mod symbols;
mod unwind;

use foldhash::HashMap;
use legato_mir::{
    Data, Definition, Diagnostic, Linkage, Module, Position, Symbol, SymbolData, SymbolKind,
};
use object::write::{MachOBuildVersion, Mangling, Relocation, SectionId};
use object::{BinaryFormat, SectionKind, macho};

use crate::assembler::Assembled;
use crate::dwarf::{ThreadLocals, UnwindTable};
use crate::writer::import::{Import, assemble};
use crate::writer::{
    DwarfField, DwarfTarget, Flavor, Place, Result, Routines, RuntimeTable, Settled, Writer,
    refusal,
};
use crate::{Code, Field, InstructionSet, ObjectOptions, Route};
use machines::Machine;

/// The first version of macOS for both architectures.
const OLDEST_SYSTEM: [u16; 3] = [11, 0, 0];
/// Older versions of Apple's tools read no later one.
const DWARF_VERSION: u16 = 4;

/// Only a weak definition can be replaced at run time, and any other symbol may be a library's.
pub(crate) fn prepare(module: &mut Module) {
    module.symbol_prefix = "_";
    module.has_no_interposition = true;
    module.debug.version.get_or_insert(DWARF_VERSION);
    for data in module.symbols.iter_mut() {
        data.dso_local = data.defined && !symbols::is_weak(data) && data.linkage != Linkage::Common;
    }
}

/// The object of `module`, given the code of each of its functions.
pub(crate) fn write(
    module: &Module,
    isa: &InstructionSet,
    options: ObjectOptions,
    mut functions: Vec<Code>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<u8>, Diagnostic> {
    refuse_shared_names(module).map_err(refusal)?;
    if !module.linker_options.is_empty() {
        let options = module.linker_options.join(" ");
        let message = format!("the object does not hold `{options}`: pass that to the linker");
        warnings.push(Diagnostic::new(Position::NONE, message));
    }
    let assembled = assemble(module, isa, options, &mut functions, warnings)?;
    let mach_o = MachO {
        machine: Machine::of(isa.architecture),
        sections: Default::default(),
        import: None,
        unwind: UnwindTable::with_wide_distances(isa),
        addresses: Vec::new(),
    };
    let writer = Writer::new(module, isa, options, ThreadLocals::ByOffset, mach_o);
    writer.write(assembled.as_ref(), functions).map_err(refusal)
}

/// A verbatim name may equal another one with its prefix. The linker sees them as one symbol, but not
/// if one is local.
fn refuse_shared_names(module: &Module) -> Result<()> {
    let verbatim = module.symbols.iter().filter(|data| data.is_verbatim);
    let stems: HashMap<&str, &SymbolData> =
        verbatim.filter_map(|data| Some((data.name.strip_prefix('_')?, data))).collect();
    for data in module.symbols.iter().filter(|data| !data.is_verbatim) {
        if let Some(other) = stems.get(&*data.name)
            && (data.linkage.is_local()
                || other.linkage.is_local()
                || data.defined && other.defined)
        {
            return Err(format!(
                "@{}: in the object, @{} has this name too",
                other.name, data.name
            )
            .into());
        }
    }
    Ok(())
}

type ObjectWriter<'a> = Writer<'a, MachO<'a>>;

struct MachO<'a> {
    machine: &'static Machine,
    sections: sections::Sections,
    import: Option<Import<'a>>,
    unwind: UnwindTable<'a>,
    /// The fields that hold the address, within this object, of so many bytes past a symbol.
    addresses: Vec<(Place, Symbol, i64)>,
}

impl<'a> Flavor<'a> for MachO<'a> {
    const FORMAT: BinaryFormat = BinaryFormat::MachO;
    const NEEDS_CONTENTS: bool = true;

    fn code_section(writer: &mut ObjectWriter<'a>, function: &'a Definition) -> Result<SectionId> {
        writer.code_section(function)
    }

    fn data_section(writer: &mut ObjectWriter<'a>, data: &'a Data) -> Result<SectionId> {
        writer.data_section(data)
    }

    fn constant_section(writer: &mut ObjectWriter<'a>, size: usize) -> SectionId {
        writer.constant_section(size)
    }

    fn table_section(
        writer: &mut ObjectWriter<'a>,
        table: RuntimeTable,
        function: Symbol,
        _: SectionId,
    ) -> Result<SectionId> {
        writer.table_section(table, function)
    }

    fn debug_section(writer: &mut ObjectWriter<'a>, name: &'static str) -> SectionId {
        writer.debug_section(name)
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
        writer.add_unwinding(function, code);
        Ok(())
    }

    fn add_common(writer: &mut ObjectWriter<'a>, data: &'a Data) -> Result<()> {
        writer.add_common(data)
    }

    fn relocate_dwarf(writer: &mut ObjectWriter<'a>, field: DwarfField) -> Result<()> {
        match (field.target, field.encoding) {
            // The linker leaves debug information in the objects, so these offsets stay right.
            (DwarfTarget::Section(_), _) => {
                writer.overwrite(field.from, &field.addend.to_le_bytes()[..field.size.into()]);
            }
            (DwarfTarget::Variable(symbol) | DwarfTarget::Own(symbol), None) => {
                writer.format.addresses.push((field.from, symbol, field.addend));
            }
            (DwarfTarget::Variable(symbol) | DwarfTarget::Own(symbol), Some(encoding)) => {
                let fixup = match encoding.is_indirect() {
                    true => Field::Distance32.via(Route::Got),
                    false => Field::Distance64.direct(),
                };
                writer.refer(field.from, fixup, symbol, field.addend);
            }
        }
        Ok(())
    }

    fn start_piece(writer: &mut ObjectWriter<'a>, start: Place, align: u64) {
        writer.format.sections.add_atom(start, align);
    }
}

impl<'a> ObjectWriter<'a> {
    fn write(mut self, assembled: Option<&'a Assembled>, functions: Vec<Code>) -> Result<Vec<u8>> {
        self.refuse_ifuncs("Mach-O")?;
        self.object.set_mangling(Mangling::None);
        self.object.set_subsections_via_symbols();
        self.object.set_macho_build_version(build_version(self.module));
        // Tools take the first section for the code.
        self.text_section();
        if let Some(assembled) = assembled {
            let import = self.import_sections(assembled, &functions, Self::assembly_section)?;
            self.format.import = Some(import);
        }
        self.add_functions(functions)?;
        self.add_data_where(|data| Routines::of(data).is_none())?;
        self.add_routines()?;
        self.add_descriptors();
        self.check_aliases()?;
        self.place_aliases();
        if let Some(import) = self.format.import.take() {
            self.import_references(&import)?;
        }
        self.add_unwind_table()?;
        let references = self.settle_references()?;
        self.add_debug_information()?;
        self.define_symbols();
        for reference in references {
            self.add_relocation(reference)?;
        }
        self.add_addresses()?;
        Ok(self.object.write()?)
    }

    /// The linker knows no priorities, so they order only the entries of one object.
    fn add_routines(&mut self) -> Result<()> {
        let listed = self.module.data.iter().filter_map(|data| Some((Routines::of(data)?, data)));
        let mut entries: Vec<(Routines, &Data)> = listed.collect();
        entries.sort_by_key(|&(routines, _)| routines);
        entries.into_iter().try_for_each(|(_, data)| self.add_data(data))
    }

    /// The symbol of a thread-local variable names its descriptor: the function that finds it, a word
    /// for the loader, and its initial value.
    fn add_descriptors(&mut self) {
        const WORD: u64 = 8;
        let mut finder = None;
        for data in &self.module.data {
            if self.module.symbols[data.symbol].thread_local.is_none() {
                continue;
            }
            let finder = *finder
                .get_or_insert_with(|| self.add_named("__tlv_bootstrap", Linkage::External, None));
            let name = format!("{}$tlv$init", self.name(data.symbol));
            let value = self.add_named(&name, Linkage::Internal, self.place_of(data.symbol));
            let section = self.descriptor_section();
            let descriptor = self.append_piece(section, &[0; 3 * WORD as usize], WORD);
            self.refer(descriptor, Field::Address64.direct(), finder, 0);
            self.refer(descriptor.plus(2 * WORD), Field::Address64.direct(), value, 0);
            // No alias can lead into it.
            self.places[data.symbol] = Some((descriptor, 0));
        }
    }

    /// An alias outside its target would belong to another atom.
    fn check_aliases(&self) -> Result<()> {
        for data in self.module.symbols.iter() {
            let SymbolKind::Alias { target, offset } = data.kind else { continue };
            if offset != 0 && self.places[target].is_some_and(|(_, size)| offset as u64 >= size) {
                let problem = "an alias cannot lead out of its target, or into a thread-local";
                return Err(format!("@{}: in Mach-O, {problem}", data.name).into());
            }
        }
        Ok(())
    }

    fn add_relocation(&mut self, reference: Settled) -> Result<()> {
        let Settled { from, fixup, .. } = reference;
        let (symbol, offset) = self.resolve(reference.symbol);
        let mut addend = reference.addend.wrapping_add(offset);
        let contents = self.object.section(from.section).data();
        let is_code = self.format.sections.kind(from.section) == SectionKind::Text;
        let code_before = is_code.then(|| &contents[..from.offset as usize]);
        let found = (self.format.machine.relocation)(fixup, code_before, addend);
        let form = found.ok_or("the module needs a relocation that Mach-O lacks")?;
        let mut subtractor = None;
        if form.is_difference {
            let (atom, offset) = self.resolve_place(from);
            subtractor = Some(atom);
            addend = addend.wrapping_sub(offset);
        }
        let relocation = Relocation { offset: from.offset, symbol, addend, flags: form.flags };
        Ok(self.object.add_relocation_with_subtractor(from.section, relocation, subtractor)?)
    }

    /// Fills in [`MachO::addresses`]. Every section is complete.
    fn add_addresses(&mut self) -> Result<()> {
        let starts = self.section_addresses();
        let flags = self.format.machine.address();
        for (from, target, addend) in std::mem::take(&mut self.format.addresses) {
            let (symbol, address) = match (self.place_of(target), self.symbols[target]) {
                (Some(place), _) => {
                    let address = starts[&place.section] + place.offset;
                    (self.object.section_symbol(place.section), address as i64)
                }
                // Common data has a symbol, but no place yet.
                (None, Some(symbol)) => (symbol, 0),
                (None, None) => continue,
            };
            let addend = addend + address;
            let relocation = Relocation { offset: from.offset, symbol, addend, flags };
            self.object.add_relocation(from.section, relocation)?;
        }
        Ok(())
    }
}

/// The oldest system that the object is for is that of a triple such as `arm64-apple-macosx14.0.0`.
fn build_version(module: &Module) -> MachOBuildVersion {
    let stated = module.triple.as_deref().and_then(|triple| {
        let system = triple.split('-').find_map(|part| part.strip_prefix("macos"))?;
        let mut numbers = system.trim_start_matches('x').split('.').map(str::parse);
        let major = numbers.next()?.ok()?;
        Some([major, numbers.next().unwrap_or(Ok(0)).ok()?, numbers.next().unwrap_or(Ok(0)).ok()?])
    });
    let [major, minor, patch] = stated.unwrap_or(OLDEST_SYSTEM);
    let mut version = MachOBuildVersion::default();
    version.platform = macho::PLATFORM_MACOS;
    version.minos = macho::Version::new(major, minor as u8, patch as u8);
    version
}
