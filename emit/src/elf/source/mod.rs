//! Writes a module as source for an assembler: GNU `as`, or LLVM's.
//!
//! The instructions are disassembled from the finished code. But the assembler is free to encode them
//! in other sizes, and it alone learns the size of inline assembly. So no distance within code is
//! written as a number: each branch, jump table, exception table and range of debug information names
//! labels, and unwind rules and lines are directives between the instructions.
//!
//! ```text
//! f:
//! .Lf0.0:                     the label of offset 0 in function 0
//!     .cfi_startproc
//!     push %rbp
//!     .cfi_def_cfa_offset 16
//!     jne .Lf0.1c
//! ```

/// Writing to a string cannot fail.
macro_rules! line {
    ($writer:expr, $($format:tt)*) => {{
        use std::fmt::Write;
        _ = writeln!($writer.text, $($format)*);
    }};
}

mod data;
mod debug;
mod functions;
mod names;
mod tables;

use foldhash::HashMap;
use legato_mir::{Diagnostic, Linkage, Module, Symbol, SymbolKind, Visibility};
use object::{SectionKind, elf};

use super::machines::Machine;
use super::sections::special_type;
use crate::assembler::{quoted, string, type_name};
use crate::sections::SectionKey;
use crate::{Code, InstructionSet, ObjectOptions};
use debug::DebugSource;
use names::Names;

/// The source of `module`, given the code of each of its functions.
pub(crate) fn write(
    module: &Module,
    isa: &InstructionSet,
    options: ObjectOptions,
    mut functions: Vec<Code>,
) -> Result<String, Diagnostic> {
    functions::place_statements(module, &mut functions);
    let names = Names::new(module, &functions)?;
    let debug = if options.debug { DebugSource::new(module, isa, &functions) } else { None };
    let mut writer = SourceWriter {
        module,
        isa,
        options,
        names: &names,
        text: isa.assembler.preamble.to_owned(),
        sections: HashMap::default(),
        section: String::new(),
        pointers: HashMap::default(),
    };
    if debug.is_some() {
        writer.add_files();
    }
    if !module.assembly.trim().is_empty() {
        line!(writer, "\t.text");
        writer.add_assembly(&module.assembly);
    }
    for (index, code) in functions.iter().enumerate() {
        writer.add_function(index, code, debug.as_ref());
    }
    writer.add_constants(&functions);
    writer.add_all_data();
    writer.add_aliases();
    writer.add_declarations();
    if let Some(debug) = &debug {
        writer.add_debug_sections(debug);
    }
    writer.add_notes();
    Ok(writer.text)
}

struct SourceWriter<'a> {
    module: &'a Module,
    isa: &'a InstructionSet,
    options: ObjectOptions<'a>,
    names: &'a Names<'a>,
    text: String,
    /// The arguments of `.section` for each section so far. Its first contents decide its flags.
    sections: HashMap<SectionKey<'a>, String>,
    /// Those of the current section; empty if users' assembly may have changed that.
    section: String,
    /// For a symbol, the label of the place that holds its address.
    pointers: HashMap<Symbol, String>,
}

/// The name of a section or of a group.
fn section_name(name: &str) -> String {
    if quoted(name) == name { name.to_owned() } else { string(name.as_bytes()) }
}

impl<'a> SourceWriter<'a> {
    /// Goes to the section with these arguments of `.section`.
    fn switch_to(&mut self, arguments: &str) {
        if self.section != arguments {
            line!(self, "\t.section {arguments}");
            arguments.clone_into(&mut self.section);
        }
    }

    fn enter(&mut self, key: SectionKey<'a>, kind: SectionKind) {
        let number = self.sections.len();
        let describe = |key: &SectionKey| section_arguments(key, kind, number);
        let arguments = self.sections.entry(key).or_insert_with_key(describe).clone();
        self.switch_to(&arguments);
    }

    /// Copies users' assembly. It stays as it is wherever both assemblers read it alike, since people
    /// search the output for comments, and for lines that are no assembly at all.
    fn add_assembly(&mut self, text: &str) {
        let assembler = &self.isa.assembler;
        let comment = if assembler.comment == Some('#') { "#" } else { "//" };
        let text = assembler.portable(text);
        line!(self, "\t{comment}APP\n\t{}", text.trim_end());
        if text.contains("_syntax") {
            line!(self, "\t{}", assembler.reset);
        }
        line!(self, "\t{comment}NO_APP");
        if ["section", ".text", ".data", ".bss"].iter().any(|word| text.contains(word)) {
            self.section.clear();
        }
    }

    /// States who may see `symbol`.
    fn add_binding(&mut self, symbol: Symbol) {
        let data = &self.module.symbols[symbol];
        let name = self.names.of(symbol);
        match data.linkage {
            Linkage::External if data.defined => line!(self, "\t.globl {name}"),
            Linkage::Weak => line!(self, "\t.weak {name}"),
            _ => {}
        }
        match data.visibility {
            Visibility::Default => {}
            Visibility::Hidden => line!(self, "\t.hidden {name}"),
            Visibility::Protected => line!(self, "\t.protected {name}"),
        }
    }

    fn describe(&mut self, symbol: Symbol) {
        self.add_binding(symbol);
        line!(self, "\t.type {}, @{}", self.names.of(symbol), type_name(self.module, symbol));
    }

    /// Defines `symbol` at the current place.
    fn define(&mut self, symbol: Symbol) {
        self.describe(symbol);
        line!(self, "{}:", self.names.of(symbol));
        if let Some(alias) = self.names.local_alias(symbol) {
            line!(self, "{alias}:");
        }
    }

    fn add_aliases(&mut self) {
        let sizes: HashMap<Symbol, u64> =
            self.module.data.iter().map(|data| (data.symbol, data.size)).collect();
        for (symbol, data) in self.module.symbols.enumerate() {
            let (target, offset) = match data.kind {
                SymbolKind::Alias { target, offset } => (target, offset),
                SymbolKind::Ifunc { resolver } => (resolver, 0),
                _ => continue,
            };
            let name = self.names.of(symbol);
            let place = crate::listing::displaced(self.names.of(target).to_owned(), offset);
            self.describe(symbol);
            for name in [name].into_iter().chain(self.names.local_alias(symbol)) {
                line!(self, "\t.set {name}, {place}");
            }
            if let Some(size) = sizes.get(&target) {
                line!(self, "\t.size {name}, {}", size.saturating_sub(offset as u64));
            }
        }
    }

    /// A declaration that nothing uses must not show, or the linker would look for it.
    fn add_declarations(&mut self) {
        for (symbol, data) in self.module.symbols.enumerate() {
            if !data.defined && self.names.is_used(symbol) {
                self.add_binding(symbol);
            }
        }
    }

    fn add_notes(&mut self) {
        let machine = Machine::of(self.isa.architecture);
        let protections = machine.protections_of(self.module);
        if protections != 0 {
            self.switch_to(".note.gnu.property,\"a\",@note");
            // The sizes of the owner's name and of the rest, and the note's type.
            line!(self, "\t.balign 8\n\t.long 4, 16, {}", elf::NT_GNU_PROPERTY_TYPE_0.0);
            line!(self, "\t.asciz \"GNU\"");
            line!(self, "\t.long {:#x}, 4, {protections}, 0", machine.protection_property.0);
        }
        // Without this note, the linker would make the stack executable.
        if !self.names.is_mentioned(".note.GNU") {
            self.switch_to(".note.GNU-stack,\"\",@progbits");
        }
    }
}

/// `number` tells the section apart from a namesake that the linker need not keep.
fn section_arguments(key: &SectionKey, kind: SectionKind, number: usize) -> String {
    let (mut flags, mut section_type) = match kind {
        SectionKind::Text => ("ax".to_owned(), "progbits"),
        SectionKind::Data => ("aw".to_owned(), "progbits"),
        SectionKind::UninitializedData => ("aw".to_owned(), "nobits"),
        SectionKind::Tls => ("awT".to_owned(), "progbits"),
        SectionKind::UninitializedTls => ("awT".to_owned(), "nobits"),
        _ => ("a".to_owned(), "progbits"),
    };
    if let Some((_, special)) = special_type(&key.name) {
        section_type = special;
    }
    let mut rest = String::new();
    if let Some(group) = key.comdat {
        flags.push('G');
        rest += &format!(",{},comdat", section_name(group));
    }
    if key.is_retained {
        flags.push('R');
        rest += &format!(",unique,{number}");
    }
    format!("{},\"{flags}\",@{section_type}{rest}", section_name(&key.name))
}
