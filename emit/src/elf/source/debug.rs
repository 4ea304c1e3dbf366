//! Debug information. The assembler makes the table of lines from directives, and the other sections
//! are written as bytes, with labels for their addresses.

use foldhash::HashMap;
use legato_mir::{Id, Module, Symbol};

use super::SourceWriter;
use super::names::label;
use crate::assembler::string;
use crate::dwarf::{DebugWriter, RelocationTarget, Section, line_rows};
use crate::elf::machines::Machine;
use crate::{Code, InstructionSet};

const LINES: &str = ".debug_line";
const STRINGS: &str = ".debug_str";

pub(super) struct DebugSource {
    sections: Vec<(&'static str, Section)>,
    /// For each function, its index and the offsets in it that the sections name.
    functions: HashMap<Symbol, (usize, Vec<u32>)>,
}

impl DebugSource {
    /// `None` for a module without debug information.
    pub fn new(module: &Module, isa: &InstructionSet, codes: &[Code]) -> Option<DebugSource> {
        let mut writer =
            DebugWriter::for_assembler(module, isa, Machine::of(isa.architecture).thread_locals())?;
        let mut functions = HashMap::default();
        for (index, (definition, code)) in module.functions.iter().zip(codes).enumerate() {
            writer.add_function(definition.symbol, code);
            functions.insert(definition.symbol, (index, Vec::new()));
        }
        let mut sections = writer.finish();
        sections.retain(|&(name, _)| name != LINES);
        for field in sections.iter().flat_map(|(_, section)| &section.relocations) {
            if let RelocationTarget::Symbol(index) = field.target
                && let Some((_, offsets)) = functions.get_mut(&Symbol::new(index))
            {
                offsets.push(field.addend as u32);
            }
        }
        Some(DebugSource { sections, functions })
    }

    pub fn places(&self, function: Symbol) -> impl Iterator<Item = u32> {
        self.functions[&function].1.iter().copied()
    }

    /// Each with the offset at which it takes effect.
    pub fn line_directives(
        &self,
        module: &Module,
        code: &Code,
    ) -> impl Iterator<Item = (u32, String)> {
        line_rows(&module.debug, code).into_iter().map(|row| {
            let place = row.location;
            let mut text =
                format!(".loc {} {} {}", place.file.index() + 1, place.line, place.column);
            if row.ends_prologue {
                text += " prologue_end";
            }
            text += &format!(" is_stmt {}", u8::from(row.is_statement));
            (row.offset, text)
        })
    }
}

impl SourceWriter<'_> {
    /// There is no file 0, since LLVM would take file 1 for the same and leave that number unassigned.
    pub(super) fn add_files(&mut self) {
        for (file, path) in self.module.debug.files.enumerate() {
            let path = string(if path.is_empty() { b"?" } else { path.as_bytes() });
            line!(self, "\t.file {} {path}", file.index() + 1);
        }
    }

    pub(super) fn add_debug_sections(&mut self, debug: &DebugSource) {
        for (name, section) in &debug.sections {
            if *name == STRINGS {
                self.add_debug_strings(section.bytes());
                continue;
            }
            self.start_debug_section(name);
            let mut fields: Vec<_> = section.relocations.iter().collect();
            fields.sort_by_key(|field| field.offset);
            let mut written = 0;
            for field in fields {
                self.add_bytes(&section.bytes()[written..field.offset]);
                let value = match field.target {
                    RelocationTarget::Section(id) if id.name() == STRINGS => {
                        format!(".Lstring{}", field.addend)
                    }
                    RelocationTarget::Section(id) => format!(".L{}+{}", id.name(), field.addend),
                    RelocationTarget::Symbol(index) => {
                        let symbol = Symbol::new(index);
                        match debug.functions.get(&symbol) {
                            Some(&(function, _)) => label(function, field.addend as u32),
                            None => self.debug_address(symbol),
                        }
                    }
                };
                self.add_number(field.size.into(), &value);
                written = field.offset + usize::from(field.size);
            }
            self.add_bytes(&section.bytes()[written..]);
        }
        self.start_debug_section(LINES);
    }

    /// What stands for the address of a variable, or for the offset of a thread-local one.
    fn debug_address(&self, variable: Symbol) -> String {
        let name = self.names.of(variable);
        match Machine::of(self.isa.architecture).debug_tls_offset {
            Some((_, suffix)) if self.module.symbols[variable].thread_local.is_some() => {
                format!("{name}{suffix}")
            }
            _ => name.to_owned(),
        }
    }

    /// The linker merges these, so each needs a label of its own.
    fn add_debug_strings(&mut self, bytes: &[u8]) {
        line!(self, "");
        self.switch_to(&format!("{STRINGS},\"MS\",@progbits,1"));
        let mut offset = 0;
        for text in bytes.split_inclusive(|&byte| byte == 0) {
            line!(self, ".Lstring{offset}:\n\t.asciz {}", string(&text[..text.len() - 1]));
            offset += text.len();
        }
    }

    fn start_debug_section(&mut self, name: &str) {
        line!(self, "");
        self.switch_to(&format!("{name},\"\",@progbits"));
        line!(self, ".L{name}:");
    }
}
