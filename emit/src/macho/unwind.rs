//! Unwind information.
//!
//! A compact encoding holds only at calls, and only for frames that save registers as Apple's compiler
//! does. So every function has its rules in `__eh_frame`, and its entry in `__compact_unwind` says so.

use legato_mir::Symbol;
use object::{SectionKind, macho};

use super::ObjectWriter;
use crate::dwarf::{ExceptionTable, Handlers, UnwindTable};
use crate::writer::Result;
use crate::{Code, Field, Route};

const WORD: u64 = 8;

impl ObjectWriter<'_> {
    pub(super) fn add_unwinding(&mut self, function: Symbol, code: &Code) {
        let handlers = self.add_handlers(code);
        self.format.unwind.add(function, code, handlers);

        // The function's address, its size, the encoding, and no personality or table of its own.
        let mut entry = [0; 4 * WORD as usize];
        entry[8..12].copy_from_slice(&(code.bytes.len() as u32).to_le_bytes());
        entry[12..16].copy_from_slice(&self.format.machine.dwarf_mode.to_le_bytes());
        let section = self.section("__LD,__compact_unwind", SectionKind::Debug, None);
        self.format.sections.align(section, WORD);
        let start = self.append(section, &entry, WORD);
        self.format.addresses.push((start, function, 0));
    }

    /// Adds the table of a function's landing pads, if it has any.
    fn add_handlers(&mut self, code: &Code) -> Option<Handlers> {
        let table = ExceptionTable::of(code)?;
        let section = self.section("__TEXT,__gcc_except_tab", SectionKind::ReadOnlyData, None);
        let start = self.append_piece(section, &table.bytes, ExceptionTable::ALIGN);
        for (offset, ty) in table.types {
            self.refer(start.plus(offset), Field::Distance32.via(Route::Got), ty, 0);
        }
        // The global offset table has the pointer to the routine.
        Some(Handlers { personality: table.personality, table: self.name_place(start) })
    }

    pub(super) fn add_unwind_table(&mut self) -> Result<()> {
        if self.module.functions.is_empty() {
            return Ok(());
        }
        let attributes =
            macho::S_ATTR_NO_TOC | macho::S_ATTR_STRIP_STATIC_SYMS | macho::S_ATTR_LIVE_SUPPORT;
        let flags = Some(macho::S_COALESCED | attributes);
        let section = self.section("__TEXT,__eh_frame", SectionKind::ReadOnlyData, flags);
        let table = std::mem::replace(&mut self.format.unwind, UnwindTable::new(self.isa));
        let start = self.add_dwarf_section(section, &table.finish(), WORD)?;
        // The linker cuts this section by its entries. Distances count from this one symbol.
        self.format.sections.add_atom(start, WORD);
        Ok(())
    }
}
