//! The tables that describe a function: its landing pads, its traps and its stack maps.

use gimli::leb128::write::uleb128_size;
use gimli::{DW_EH_PE_omit, DW_EH_PE_udata4};
use legato_mir::Symbol;
use object::SectionKind;

use super::names::label;
use super::{SourceWriter, section_name};
use crate::Code;
use crate::dwarf::{Actions, ExceptionTable, INDIRECT, RELATIVE};
use crate::sections::SectionKey;
use crate::writer::{ENTRY_ALIGN, RuntimeTable};

/// The size of a call site without its action.
const SITE_BYTES: usize = 12;

/// The offsets in a function that its tables name.
pub(super) fn places(code: &Code) -> Vec<u32> {
    let mut places = Vec::new();
    places.extend(code.landings.iter().flat_map(|landing| [landing.return_address, landing.pad]));
    places.extend(code.traps.iter().flat_map(|trap| [trap.start, trap.end]));
    places.extend(code.stack_maps.iter().map(|map| map.return_address));
    if !places.is_empty() {
        places.extend([0, code.bytes.len() as u32]);
    }
    places
}

impl SourceWriter<'_> {
    /// Tells the function's unwind rules of its exception table, and whether it has one.
    pub(super) fn refer_to_handlers(&mut self, index: usize, code: &Code) -> bool {
        let personality = code.exceptions.personality.filter(|_| !code.landings.is_empty());
        let Some(personality) = personality else { return false };
        let pointer = self.pointer_to(personality);
        line!(self, "\t.cfi_personality {:#x}, {pointer}", INDIRECT.0);
        line!(self, "\t.cfi_lsda {:#x}, .Lhandlers{index}", RELATIVE.0);
        true
    }

    /// The label of a place that holds the address of `symbol`. Each has a section of its own, since
    /// GNU ld takes two personalities for one if their pointers share a section.
    fn pointer_to(&mut self, symbol: Symbol) -> String {
        if let Some(pointer) = self.pointers.get(&symbol) {
            return pointer.clone();
        }
        let number = self.pointers.len();
        let pointer = format!(".Lpointer{number}");
        line!(self, "\t.pushsection .data.rel.ro.pointer.{number},\"aw\",@progbits");
        line!(self, "\t.balign 8\n{pointer}:\n\t.quad {}\n\t.popsection", self.names.of(symbol));
        self.pointers.insert(symbol, pointer.clone());
        pointer
    }

    /// Writes what [`ExceptionTable`] has as bytes.
    pub(super) fn add_handlers(&mut self, index: usize, code: &Code) {
        let types = code.exceptions.types.iter().rev();
        let pointers: Vec<_> = types.map(|ty| ty.map(|ty| self.pointer_to(ty))).collect();
        let actions = Actions::of(code);
        let table = format!(".Lhandlers{index}");
        self.enter(SectionKey::plain(".gcc_except_table"), SectionKind::ReadOnlyData);
        line!(self, "\t.balign {}\n{table}:", ExceptionTable::ALIGN);
        line!(self, "\t.byte {:#x}, {:#x}", DW_EH_PE_omit.0, INDIRECT.0);
        // Not every assembler can put the distance between two labels in a LEB128 number. So the sites have
        // fields of 32 bits, and all sizes are known.
        let action_bytes: usize =
            actions.of_landings.iter().map(|&it| uleb128_size(it.into())).sum();
        let sites = code.landings.len() * (2 * SITE_BYTES + 1) + action_bytes + SITE_BYTES + 1;
        let types = pointers.len() * size_of::<i32>();
        let body = 1 + uleb128_size(sites as u64) + sites + actions.chains.len() + types;
        line!(self, "\t.uleb128 {body}\n\t.byte {}\n\t.uleb128 {sites}", DW_EH_PE_udata4.0);
        let start = label(index, 0);
        let mut covered = start.clone();
        for (landing, action) in code.landings.iter().zip(&actions.of_landings) {
            // The routine looks up the call's last byte, and stops the program if no site has it.
            let next = label(index, landing.return_address);
            let pad = label(index, landing.pad);
            line!(self, "\t.long {covered} - {start}, {next} - {covered} - 1, 0\n\t.byte 0");
            line!(self, "\t.long {next} - {start} - 1, 1, {pad} - {start}\n\t.uleb128 {action}");
            covered = next;
        }
        let end = label(index, code.bytes.len() as u32);
        line!(self, "\t.long {covered} - {start}, {end} - {covered}, 0\n\t.byte 0");
        self.add_bytes(&actions.chains);
        for pointer in pointers {
            match pointer {
                Some(pointer) => line!(self, "\t.long {pointer} - ."),
                None => line!(self, "\t.long 0"),
            }
        }
        self.add_bytes(&actions.filters);
    }

    /// Writes the entries that `runtime_tables.rs` describes.
    pub(super) fn add_runtime_tables(&mut self, index: usize, code: &Code) {
        for trap in &code.traps {
            let start = label(index, trap.start);
            self.start_entry(RuntimeTable::Traps.name(), index, &start);
            line!(self, "\t.short {} - {start}, {}", label(index, trap.end), trap.code);
        }
        for map in &code.stack_maps {
            self.start_entry(
                RuntimeTable::StackMaps.name(),
                index,
                &label(index, map.return_address),
            );
            line!(self, "\t.long {}", map.offsets.len());
            for offset in &map.offsets {
                line!(self, "\t.long {offset}");
            }
        }
    }

    /// The linker keeps or drops the table's section with that of the function.
    fn start_entry(&mut self, table: &str, index: usize, place: &str) {
        let function = self.module.functions[index].symbol;
        let name = label(index, 0);
        let arguments = match &self.module.symbols[function].comdat {
            Some(group) => format!("\"aoG\",@progbits,{name},{},comdat", section_name(group)),
            None => format!("\"ao\",@progbits,{name}"),
        };
        self.switch_to(&format!("{table},{arguments}"));
        line!(self, "\t.balign {ENTRY_ALIGN}\n\t.long {place} - .");
    }
}
