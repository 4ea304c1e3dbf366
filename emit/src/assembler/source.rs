//! The assembler's input: the module's assembly, and an outline of each function that has any.

use std::cell::OnceCell;
use std::fmt::{Display, Write};

use foldhash::HashSet;
use legato_mir::{Definition, Id, Linkage, Module, Position, Symbol, SymbolKind};
use object::elf;

use super::text::{is_name_character, names};
use super::{MARK, Mark, PLACEHOLDER, REFERENCES};
use crate::buffer::Part;
use crate::dwarf::{CfiBuilder, Rule};
use crate::elf::symbol_type;
use crate::sections::SectionKey;
use crate::{Code, InstructionSet, ObjectOptions, Referent};

/// Writing to a string cannot fail.
macro_rules! line {
    ($source:expr, $($format:tt)*) => { _ = writeln!($source.text, $($format)*) };
}

/// What assembly calls `symbol`.
pub fn assembler_name(module: &Module, symbol: Symbol) -> String {
    let name = module.object_name(symbol);
    if name.is_empty() || name.contains(|it: char| it.is_control() || "\"\\".contains(it)) {
        return format!(".Lsymbol.{}", symbol.index());
    }
    quoted(&name)
}

/// What the statement `uid` calls the block whose address is its operand.
pub fn block_label(uid: impl Display, operand: usize) -> String {
    format!(".Lblock{uid}.{operand}")
}

pub(crate) fn quoted(name: &str) -> String {
    let is_plain = name.chars().all(is_name_character)
        && name.starts_with(|first: char| !first.is_ascii_digit() && first != '$');
    if is_plain { name.to_owned() } else { format!("\"{name}\"") }
}

/// A string for a directive. Its escapes are octal, since a hexadecimal one has no fixed length.
pub(crate) fn string(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// What `.type` calls a definition of `symbol`.
pub(crate) fn type_name(module: &Module, symbol: Symbol) -> &'static str {
    match symbol_type(module, symbol) {
        elf::STT_FUNC => "function",
        elf::STT_GNU_IFUNC => "gnu_indirect_function",
        elf::STT_TLS => "tls_object",
        _ => "object",
    }
}

/// What assembly and the rest of the module know of each other.
#[derive(Default)]
pub(super) struct Mentions {
    /// The symbols that the module defines and the assembly names.
    defined: Vec<Symbol>,
    /// The global names that both use. The assembly may define them, or redirect them.
    pub shared: Vec<Referent>,
}

impl Mentions {
    /// `assembly` is the module's, translated.
    pub fn find(module: &Module, assembly: &str, functions: &[Code]) -> Mentions {
        let statements = functions.iter().flat_map(|code| &code.assembly);
        let texts = statements.map(|statement| statement.text.as_str()).chain([assembly]);
        let mut names: HashSet<&str> = texts.flat_map(names).collect();
        let mut mentions = Mentions::default();
        let mut declared = HashSet::default();
        for (symbol, data) in module.symbols.enumerate() {
            let name = assembler_name(module, symbol);
            let name = name.trim_matches('"');
            if !data.defined && names.contains(name) {
                declared.insert(symbol);
            } else if data.defined && data.linkage != Linkage::Common && names.remove(name) {
                mentions.defined.push(symbol);
                if matches!(data.linkage, Linkage::External | Linkage::Weak) {
                    mentions.shared.push(Referent::Symbol(symbol));
                }
            }
        }
        let in_code = functions.iter().flat_map(|code| &code.relocs).map(|reloc| reloc.referent);
        let in_data = module.data.iter().flat_map(|data| &data.relocs);
        let referents = in_code.chain(in_data.map(|reloc| Referent::Symbol(reloc.symbol)));
        mentions.shared.extend(referents.filter(|referent| match referent {
            Referent::Symbol(symbol) => declared.remove(symbol),
            Referent::Library(name) => names.remove(name.as_str()),
            Referent::Constant(_) => false,
        }));
        mentions
    }
}

pub(super) struct Source<'a> {
    module: &'a Module,
    isa: &'a InstructionSet,
    pub text: String,
    /// Where in the text each statement starts, and where it is in the module's source.
    origins: Vec<(usize, Position)>,
    line_starts: OnceCell<Vec<usize>>,
}

impl<'a> Source<'a> {
    pub fn new(module: &'a Module, isa: &'a InstructionSet) -> Self {
        Source {
            module,
            isa,
            text: isa.assembler.preamble.to_owned(),
            origins: Vec::new(),
            line_starts: OnceCell::new(),
        }
    }

    /// The position of the statement that has this line, counted from one.
    pub fn position(&self, line: usize) -> Position {
        let line_starts = self.line_starts.get_or_init(|| {
            let later = self.text.match_indices('\n').map(|(end, _)| end + 1);
            [0].into_iter().chain(later).collect()
        });
        let Some(&offset) = line_starts.get(line.wrapping_sub(1)) else { return Position::NONE };
        let later = self.origins.partition_point(|&(start, _)| start <= offset);
        later.checked_sub(1).map_or(Position::NONE, |index| self.origins[index].1)
    }

    pub fn write(
        &mut self,
        assembly: &str,
        mentions: &Mentions,
        options: ObjectOptions,
        functions: &[Code],
    ) {
        let module = self.module;
        let outlined = || {
            let all = module.functions.iter().zip(functions).enumerate();
            all.filter(|(_, (_, code))| !code.assembly.is_empty())
        };
        let has_outline: HashSet<Symbol> = outlined().map(|(_, (it, _))| it.symbol).collect();
        for &symbol in &mentions.defined {
            self.describe(symbol);
            if !has_outline.contains(&symbol) {
                self.add_placeholder(symbol);
            }
        }
        line!(self, ".text\n{assembly}{}", self.isa.assembler.reset);
        let is_named: HashSet<Symbol> = mentions.defined.iter().copied().collect();
        for (index, (definition, code)) in outlined() {
            let section = self.section_of(definition, options);
            let align = self.isa.align_of(definition);
            line!(self, ".section {section}\n.balign {align}");
            for byte in self.isa.lead_in(definition, 0) {
                line!(self, ".byte {byte}");
            }
            if is_named.contains(&definition.symbol) {
                line!(self, "{}:", assembler_name(module, definition.symbol));
            }
            for directive in (self.isa.assembler.enable)(&definition.features) {
                line!(self, "{directive}");
            }
            self.add_outline(index, code, &section);
        }
        self.add_references(&mentions.shared);
    }

    /// Gives a symbol that the module defines its attributes, which the assembly may then change.
    fn describe(&mut self, symbol: Symbol) {
        let data = &self.module.symbols[symbol];
        let name = assembler_name(self.module, symbol);
        match data.linkage {
            Linkage::External => line!(self, ".globl {name}"),
            Linkage::Weak => line!(self, ".weak {name}"),
            _ => {}
        }
        if data.kind != SymbolKind::Label {
            line!(self, ".type {name}, @{}", type_name(self.module, symbol));
        }
    }

    /// Defines `symbol` in an empty section, which stands for its real place.
    fn add_placeholder(&mut self, symbol: Symbol) {
        let flags = if self.module.symbols[symbol].thread_local.is_some() { "awT" } else { "a" };
        line!(self, ".section {PLACEHOLDER}{},\"{flags}\",@progbits", symbol.index());
        line!(self, "{}:", assembler_name(self.module, symbol));
    }

    /// The arguments of `.section` for a function.
    fn section_of(&self, definition: &Definition, options: ObjectOptions) -> String {
        let key = SectionKey::of_function(self.module, definition, options);
        let name = string(key.name.as_bytes());
        let retained = if key.is_retained { "R" } else { "" };
        match key.comdat.map(|group| string(group.as_bytes())) {
            Some(group) => format!("{name},\"axG{retained}\",@progbits,{group},comdat"),
            None => format!("{name},\"ax{retained}\",@progbits"),
        }
    }

    fn add_outline(&mut self, function: usize, code: &Code, section: &str) {
        let assembler = &self.isa.assembler;
        line!(self, "{}:", Mark::Function(function).name());
        if code.has_frame_directives {
            line!(self, ".cfi_startproc");
        }
        let mut cfi = CfiBuilder::new(self.isa);
        let mut statements = code.assembly.iter().enumerate();
        // Statements with no code between them see each other's choice of a section.
        let mut last_statement = None;
        for part in code.outline() {
            if matches!(part, Part::Unwind(_)) && !code.has_frame_directives {
                continue;
            }
            if !matches!(part, Part::Statement) {
                self.resume(function, last_statement.take(), section);
            }
            match part {
                Part::Code(size) => line!(self, "{}", (assembler.reserve_code)(size)),
                Part::Tables(size) => line!(self, ".skip {size}"),
                Part::Padding(align) => line!(self, ".balign {}", align.bytes()),
                Part::Unwind(event) => {
                    cfi.add(event, |rule| line!(self, "{}", frame_directive(rule)))
                }
                Part::Label(name) => line!(self, "{name}:"),
                Part::Statement => {
                    let (index, statement) = statements.next().expect("each has its text");
                    self.mark(Mark::Start(function, index), section);
                    self.origins.push((self.text.len(), statement.position));
                    line!(self, "{}{}", statement.text, assembler.reset);
                    self.mark(Mark::End(function, index), section);
                    last_statement = Some(index);
                }
            }
        }
        self.resume(function, last_statement, section);
        if code.has_frame_directives {
            line!(self, ".cfi_endproc");
        }
    }

    /// Labels the end of the function's section, whichever section is the current one.
    fn mark(&mut self, mark: Mark, section: &str) {
        line!(self, ".pushsection {section}\n{}:\n.popsection", mark.name());
    }

    /// Goes back to the function's section after a statement, and notes where that had left off.
    fn resume(&mut self, function: usize, statement: Option<usize>, section: &str) {
        if let Some(statement) = statement {
            line!(self, "{}:\n.section {section}", Mark::Left(function, statement).name());
        }
    }

    /// A table whose relocations tell what each name has come to mean.
    fn add_references(&mut self, referents: &[Referent]) {
        self.origins.push((self.text.len(), Position::NONE));
        line!(self, ".section {REFERENCES},\"a\",@progbits");
        for &referent in referents {
            match referent {
                Referent::Symbol(symbol) => {
                    let name = assembler_name(self.module, symbol);
                    if self.module.symbols[symbol].linkage == Linkage::Weak {
                        line!(self, ".weak {name}");
                    }
                    line!(self, ".quad {name}");
                }
                Referent::Library(name) => line!(self, ".quad {name}"),
                Referent::Constant(_) => unreachable!("a constant has no name"),
            }
        }
    }
}

impl Mark {
    pub(super) fn name(self) -> String {
        match self {
            Mark::Function(function) => format!("{MARK}{function}"),
            Mark::Start(function, statement) => format!("{MARK}{function}.{statement}.start"),
            Mark::End(function, statement) => format!("{MARK}{function}.{statement}.end"),
            Mark::Left(function, statement) => format!("{MARK}{function}.{statement}.left"),
        }
    }
}

pub(crate) fn frame_directive(rule: Rule) -> String {
    match rule {
        Rule::Cfa(register, offset) => format!(".cfi_def_cfa {}, {offset}", register.0),
        Rule::CfaRegister(register) => format!(".cfi_def_cfa_register {}", register.0),
        Rule::CfaOffset(offset) => format!(".cfi_def_cfa_offset {offset}"),
        Rule::Offset(register, offset) => format!(".cfi_offset {}, {offset}", register.0),
        Rule::Restore(register) => format!(".cfi_restore {}", register.0),
        Rule::RememberState => ".cfi_remember_state".into(),
        Rule::RestoreState => ".cfi_restore_state".into(),
        Rule::NegateRaState => ".cfi_negate_ra_state".into(),
    }
}
