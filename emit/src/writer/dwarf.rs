//! Adds the sections in DWARF's formats, and finds what their fields refer to.

use gimli::DwEhPe;
use legato_mir::{Id, Symbol, SymbolKind};
use object::write::SectionId;

use super::{Flavor, Place, Result, Writer};
use crate::dwarf::{DebugWriter, RelocationTarget, Section};

/// A field of such a section that needs a relocation.
pub(crate) struct DwarfField {
    pub from: Place,
    /// In bytes.
    pub size: u8,
    /// How a pointer of an unwind table is encoded.
    pub encoding: Option<DwEhPe>,
    pub target: DwarfTarget,
    pub addend: i64,
}

#[derive(Clone, Copy)]
pub(crate) enum DwarfTarget {
    /// It is named by its symbol, so that a debugger finds the copy that the linker keeps.
    Variable(Symbol),
    /// A function or a table. An entry describes this one even if another object's namesake replaces it.
    Own(Symbol),
    /// The start of a section of debug information.
    Section(SectionId),
}

impl<'a, F: Flavor<'a>> Writer<'a, F> {
    pub fn add_debug_information(&mut self) -> Result<()> {
        for (name, contents) in self.debug.take().map_or_else(Vec::new, DebugWriter::finish) {
            let section = F::debug_section(self, name);
            self.add_dwarf_section(section, &contents, 1)?;
        }
        Ok(())
    }

    pub fn add_dwarf_section(
        &mut self,
        section: SectionId,
        contents: &Section,
        align: u64,
    ) -> Result<Place> {
        let start = self.append(section, contents.bytes(), align);
        // Many fields in a row name the same section.
        let mut latest = None;
        for field in &contents.relocations {
            let target = match field.target {
                RelocationTarget::Symbol(index) => {
                    let is_variable = self
                        .module
                        .symbols
                        .get(index)
                        .is_some_and(|it| it.kind == SymbolKind::Data);
                    let symbol = Symbol::new(index);
                    if is_variable {
                        DwarfTarget::Variable(symbol)
                    } else {
                        DwarfTarget::Own(symbol)
                    }
                }
                RelocationTarget::Section(id) => {
                    let section = match latest {
                        Some((known, section)) if known == id => section,
                        _ => F::debug_section(self, id.name()),
                    };
                    latest = Some((id, section));
                    DwarfTarget::Section(section)
                }
            };
            let field = DwarfField {
                from: start.plus(field.offset as u64),
                size: field.size,
                encoding: field.eh_pe,
                target,
                addend: field.addend,
            };
            F::relocate_dwarf(self, field)?;
        }
        Ok(start)
    }
}
