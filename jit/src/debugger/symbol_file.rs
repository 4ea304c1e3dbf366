//! The objects that tell a debugger of code in memory.

use legato_emit::dwarf::{DebugWriter, RelocationTarget, ThreadLocals};
use legato_emit::{InstructionSet, SymbolFile};
use legato_mir::{Id, Symbol};
use object::SectionKind;

use crate::error::{Error, Result};
use crate::image::Image;
use crate::memory::Segment;
use crate::plan::{Destination, Kind, Place, UNWIND_TABLE};
use crate::unit::Unit;

/// All sections and symbols of `image`, with DWARF if `debug` is set.
pub(crate) fn of_image(image: &Image, debug: bool) -> Result<Vec<u8>> {
    let plan = image.plan;
    let mut file = SymbolFile::new(plan.isa);
    for (index, section) in plan.sections.all.iter().enumerate() {
        let address = image.address(Place { section: index, offset: 0 }) as u64;
        let kind = match section.segment {
            Segment::Code => SectionKind::Text,
            Segment::Constants => SectionKind::ReadOnlyData,
            Segment::Variables => SectionKind::Data,
        };
        if plan.unwind_table == Some(index) {
            let table = image.unwind_table().to_vec();
            file.add_copy(section.name, SectionKind::ReadOnlyData, address, table);
        } else {
            file.add_loaded(section.name, kind, address, section.size);
        }
    }
    for export in &plan.exports {
        if let Destination::Inside(Place { section, offset }) = export.body {
            let is_function = export.kind == Kind::Function;
            file.add_symbol(export.name, section, offset, export.size, is_function);
        }
    }
    if debug {
        add_debug_information(image, &mut file);
    }
    file.finish().map_err(Error::unsupported)
}

fn add_debug_information(image: &Image, file: &mut SymbolFile) {
    let plan = image.plan;
    // A debugger asks the dynamic loader for thread-local storage, which knows nothing of the JIT's.
    let Some(mut writer) = DebugWriter::new(plan.module, plan.isa, ThreadLocals::Hidden) else {
        return;
    };
    for (definition, code) in plan.module.functions.iter().zip(plan.functions) {
        writer.add_function(definition.symbol, code);
    }
    for (name, section) in writer.finish() {
        let mut bytes = section.bytes().to_vec();
        for field in &section.relocations {
            let place = match field.target {
                RelocationTarget::Symbol(index) => plan.places[Symbol::new(index)],
                RelocationTarget::Section(_) => None,
            };
            let base = place.map_or(0, |place| image.address(place) as u64);
            let value = base.wrapping_add_signed(field.addend).to_le_bytes();
            let size = usize::from(field.size);
            bytes[field.offset..][..size].copy_from_slice(&value[..size]);
        }
        file.add_copy(name, SectionKind::Debug, 0, bytes);
    }
}

/// The functions and the unwind table of a module that was loaded before the debugger came.
pub(crate) fn of_unit(unit: &Unit, isa: &InstructionSet) -> Result<Vec<u8>> {
    let start = unit.address();
    let (code_size, table) = unit.unwind_table();
    let mut file = SymbolFile::new(isa);
    file.add_loaded(".text", SectionKind::Text, start as u64, code_size as u64);
    file.add_copy(
        UNWIND_TABLE,
        SectionKind::ReadOnlyData,
        (start + code_size) as u64,
        table.to_vec(),
    );
    for function in &unit.functions {
        let range = function.range();
        file.add_symbol(&function.name, 0, (range.start - start) as u64, range.len() as u64, true);
    }
    file.finish().map_err(Error::unsupported)
}
