//! The unwind table, and the exception tables that it leads to.

use legato_emit::dwarf::{ExceptionTable, Handlers, RelocationTarget, UnwindTable};
use legato_emit::{Field, Route};
use legato_mir::{Id, Symbol};

use super::{Destination, Place, Plan};
use crate::error::Result;
use crate::memory::Segment;

pub(crate) const UNWIND_TABLE: &str = ".eh_frame";

/// The offset of each function's entry in an `.eh_frame` section.
pub(crate) fn function_entries(table: &[u8]) -> impl Iterator<Item = usize> {
    let word = |offset: usize| Some(u32::from_le_bytes(*table.get(offset..)?.first_chunk()?));
    let mut next = 0;
    std::iter::from_fn(move || {
        loop {
            let start = next;
            let length = word(start)?;
            next += size_of::<u32>() + length as usize;
            // After the length, a common entry has zero, and a function's the distance to one.
            if length != 0 && word(start + size_of::<u32>())? != 0 {
                return Some(start);
            }
        }
    })
}

impl Plan<'_> {
    /// Appends the functions' entries to those that the assembly has brought, and ends the table.
    pub(super) fn add_unwind_table(&mut self) -> Result<()> {
        if self.functions.is_empty() && self.unwind_table.is_none() {
            return Ok(());
        }
        let mut table = UnwindTable::new(self.isa);
        for (definition, code) in self.module.functions.iter().zip(self.functions) {
            if !code.has_frame_directives {
                let exceptions = ExceptionTable::of(code);
                let handlers =
                    exceptions.map(|it| self.add_handlers(definition.symbol, it)).transpose()?;
                table.add(definition.symbol, code, handlers);
            }
        }
        let table = table.finish();
        let start = self.append_unwind_entries(table.bytes().to_vec());
        for field in &table.relocations {
            let RelocationTarget::Symbol(index) = field.target else {
                unreachable!("an unwind table refers to no section");
            };
            let place = start.plus(field.offset as u64);
            let target = self.places[Symbol::new(index)].expect("it refers to nothing outside");
            let destination = Destination::Inside(target);
            self.sections.refer(place, Field::Distance32.direct(), destination, field.addend)?;
        }
        // An unwinder may read entries until one has the length zero.
        self.sections.reserve(start.section, size_of::<u32>() as u64, 1);
        Ok(())
    }

    pub(super) fn append_unwind_entries(&mut self, entries: Vec<u8>) -> Place {
        // The table lies with the code, which spares most small modules a block of constants.
        let section = self.sections.named(UNWIND_TABLE, Segment::Code);
        self.unwind_table = Some(section);
        self.frame_count += function_entries(&entries).count();
        // Each entry's size is a multiple of this, so no padding ends the table early.
        self.sections.append(section, entries, size_of::<u32>() as u64)
    }

    fn add_handlers(&mut self, function: Symbol, table: ExceptionTable) -> Result<Handlers> {
        let section = self.sections.named(".gcc_except_table", Segment::Constants);
        let start = self.sections.append(section, table.bytes, ExceptionTable::ALIGN);
        for (offset, ty) in table.types {
            let destination = self.follow(function, ty);
            let fixup = Field::Distance32.via(Route::Got);
            self.sections.refer(start.plus(offset), fixup, destination, 0)?;
        }
        let personality = self.follow(function, table.personality);
        let personality = self.sections.pointer_to(personality);
        Ok(Handlers {
            personality: self.places.push(Some(personality)),
            table: self.places.push(Some(start)),
        })
    }
}
