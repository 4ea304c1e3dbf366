//! Has the system's assembler translate all of a module's assembly, as one text.
//!
//! The text starts with the module's own assembly. Then comes an *outline* of each function that
//! has inline assembly: its statements in their order and in its real section, with blank bytes in
//! the place of legato's code.
//!
//! ```text
//! .section .text
//! .skip 7                 # the prologue
//! 1: lock xadd %eax, (%rdi)
//! .skip 12                # up to the next statement
//! jnz 1b
//! ```
//!
//! So labels, subsections, literal pools and macros work across statements as in a compiler that
//! writes text. The object writer or the JIT takes over the assembler's sections, and fills in the
//! blanks.
//!
//! The sizes of the blanks depend on the branches in them, and those on the sizes of the statements.
//! So the first run goes by a generous guess. If a branch then does not reach, the assembler runs
//! again with the measured sizes, and at worst a third time with the longest form of each branch.

mod scratch;
mod source;
mod text;

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::Command;

use foldhash::HashMap;
use legato_mir::{Diagnostic, DiagnosticKind, Id, Module, Position, Symbol, Topic};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol, SectionIndex};

pub use source::{assembler_name, block_label};
pub(crate) use source::{frame_directive, quoted, string, type_name};
pub(crate) use text::names as mentioned_names;
pub use text::{is_name_character, token_length};

use crate::{Code, Disassemble, InstructionSet, ObjectOptions, Referent};
use scratch::ScratchFile;
use source::{Mentions, Source};

/// The labels that measure the outlines start with this.
const MARK: &str = ".legato.mark.";
/// With a symbol's index, the name of the section that stands for that symbol's place.
const PLACEHOLDER: &str = ".legato.symbol.";
/// The section that has a 64-bit address for each of [`Assembled::references`].
pub(crate) const REFERENCES: &str = ".legato.references";

/// More than the usual size in bytes of a line of assembly.
pub(crate) const GUESSED_LINE: u32 = 8;
const RUNS: usize = 3;

/// How to use the GNU assembler for a target.
pub struct Assembler {
    /// The name of the cross assembler, which starts with the architecture's.
    pub program: &'static str,
    pub options: &'static [&'static str],
    /// The lines that every source starts with.
    pub preamble: &'static str,
    /// Directives that bring it back to its default syntax.
    pub reset: &'static str,
    /// What starts a comment in the middle of a line, besides `//`.
    pub comment: Option<char>,
    /// The same in assembly that was written for Apple's assembler.
    pub comment_for_apple: Option<char>,
    /// Rewrites what LLVM's assembler would read differently. The text has one statement on each
    /// line, and no comments.
    pub adapt: fn(String) -> String,
    /// Directives for so many blank bytes that count as instructions.
    pub reserve_code: fn(u32) -> String,
    /// Gives the text that it, and LLVM's assembler too, turns into an instruction that does the same.
    pub spell: Disassemble,
    /// The directives after which it takes the instructions of a function with these features.
    pub enable: fn(features: &str) -> Vec<String>,
}

impl Assembler {
    /// Users' assembly, rewritten only if GNU's assembler would read it otherwise than LLVM's.
    pub(crate) fn portable<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let statements = text::split_statements(text, self.comment);
        let adapted = (self.adapt)(statements.clone());
        let has_foreign_comment = self.comment.is_some() && text.contains("//");
        if adapted == statements && !has_foreign_comment { text.into() } else { adapted.into() }
    }
}

/// The assembler's work, for an object writer or the JIT.
pub struct Assembled {
    /// An ELF object.
    pub object: Vec<u8>,
    /// The global names that both the assembly and the rest of the module use.
    pub references: Vec<Referent>,
}

/// What a section of the assembler's object is for.
pub enum SectionRole {
    /// It is empty, and its start stands for the place of this symbol of the module.
    Placeholder(Symbol),
    /// It has a 64-bit address for each of [`Assembled::references`]. Their relocations tell what
    /// each name has come to mean.
    References,
    /// It holds what the assembly has put there, and the outlines of functions.
    Contents,
}

impl SectionRole {
    pub fn of(name: &str, module: &Module) -> SectionRole {
        match name.strip_prefix(PLACEHOLDER).and_then(|index| index.parse().ok()) {
            Some(index) if index < module.symbols.len() => {
                SectionRole::Placeholder(Symbol::new(index))
            }
            _ if name == REFERENCES => SectionRole::References,
            _ => SectionRole::Contents,
        }
    }
}

/// Whether a symbol of the assembler's object is only there to measure an outline.
pub fn is_mark(name: &str) -> bool {
    name.starts_with(MARK)
}

/// A label in an outline, with the index of its function and of its statement.
#[derive(Clone, Copy)]
enum Mark {
    Function(usize),
    Start(usize, usize),
    End(usize, usize),
    /// The place where the statement would have had the next instruction go.
    Left(usize, usize),
}

/// The assembler could not do its work.
fn failure(message: impl ToString) -> Diagnostic {
    Diagnostic::new(Position::NONE, message.to_string()).of_kind(DiagnosticKind::System)
}

/// Completes the functions that have inline assembly. It gives nothing if there is no assembly.
pub fn assemble(
    module: &Module,
    isa: &InstructionSet,
    options: ObjectOptions,
    functions: &mut [Code],
    warnings: &mut Vec<Diagnostic>,
) -> Result<Option<Assembled>, Diagnostic> {
    if module.assembly.trim().is_empty() && functions.iter().all(|code| code.assembly.is_empty()) {
        return Ok(None);
    }
    // Only Mach-O gives symbols a prefix.
    let is_for_apple = !module.symbol_prefix.is_empty();
    let comment =
        if is_for_apple { isa.assembler.comment_for_apple } else { isa.assembler.comment };
    let translate = |text: &str| (isa.assembler.adapt)(text::split_statements(text, comment));
    let assembly = translate(&module.assembly);
    let statements = functions.iter_mut().flat_map(|code| &mut code.assembly);
    for (number, statement) in statements.enumerate() {
        statement.uid = number;
        let text = statement.text.replace("${:uid}", &number.to_string());
        statement.text = translate(&text);
        statement.size = GUESSED_LINE * statement.text.lines().count() as u32;
    }
    for code in functions.iter_mut().filter(|code| !code.assembly.is_empty()) {
        code.choose_branches(true);
        note_frame_directives(code)?;
    }
    let mentions = Mentions::find(module, &assembly, functions);
    for run in 1..=RUNS {
        let mut source = Source::new(module, isa);
        source.write(&assembly, &mentions, options, functions);
        let mut remarks = Vec::new();
        let object =
            run_assembler(&isa.assembler, options.assembler_arguments, &source, &mut remarks)?;
        let marks = Marks::read(&object).map_err(failure)?;
        let mut is_settled = true;
        for (index, code) in functions.iter_mut().enumerate() {
            if !code.assembly.is_empty() && !marks.measure(isa, index, code, &mut remarks)? {
                code.choose_branches(run + 1 < RUNS);
                is_settled = false;
            }
        }
        if is_settled {
            warnings.append(&mut remarks);
            return Ok(Some(Assembled { object, references: mentions.shared }));
        }
    }
    Err(failure("the size of the inline assembly does not settle").unsupported())
}

/// If a statement adds to the function's unwind rules, the assembler writes all of them.
fn note_frame_directives(code: &mut Code) -> Result<(), Diagnostic> {
    let mut is_in_own_frame = false;
    // Directives between `.cfi_startproc` and `.cfi_endproc` describe a function of their own.
    let adding = code.assembly.iter().find(|statement| {
        statement.text.lines().any(|line| {
            is_in_own_frame |= line.contains(".cfi_startproc");
            let is_adding = line.contains(".cfi_") && !is_in_own_frame;
            is_in_own_frame &= !line.contains(".cfi_endproc");
            is_adding
        })
    });
    let Some(statement) = adding else { return Ok(()) };
    if !code.landings.is_empty() {
        let message = "`.cfi` directives are not supported in a function with landing pads";
        return Err(Diagnostic::new(statement.position, message).unsupported());
    }
    code.has_frame_directives = true;
    Ok(())
}

/// The section and the offset of each mark.
struct Marks<'a>(HashMap<&'a str, (SectionIndex, u64)>);

impl<'a> Marks<'a> {
    fn read(object: &'a [u8]) -> object::Result<Self> {
        let mut marks = HashMap::default();
        for symbol in ElfFile64::<LittleEndian>::parse(object)?.symbols() {
            if let (Ok(name), Some(section)) = (symbol.name(), symbol.section_index())
                && is_mark(name)
            {
                marks.insert(name, (section, symbol.address()));
            }
        }
        Ok(Marks(marks))
    }

    fn get(&self, mark: Mark) -> Option<(SectionIndex, u64)> {
        self.0.get(mark.name().as_str()).copied()
    }

    /// Lays a function out with the real sizes of its statements. It tells whether all branches reach.
    fn measure(
        &self,
        isa: &InstructionSet,
        function: usize,
        code: &mut Code,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<bool, Diagnostic> {
        let first = code.assembly[0].position;
        let misplaced = || Diagnostic::new(first, "assembly hides or moves the code around it");
        let (section, start) = self.get(Mark::Function(function)).ok_or_else(misplaced)?;
        let mut offsets = Vec::new();
        for (index, statement) in code.assembly.iter_mut().enumerate() {
            let (_, begin) = self.get(Mark::Start(function, index)).ok_or_else(misplaced)?;
            let (end_section, end) = self.get(Mark::End(function, index)).ok_or_else(misplaced)?;
            let problem = |message| Diagnostic::new(statement.position, message);
            let size = end.checked_sub(begin).filter(|_| end - start < 1 << 30);
            statement.size = size.ok_or_else(|| problem("the assembly is too large"))? as u32;
            if !statement.size.is_multiple_of(isa.code_unit.into()) {
                return Err(problem("the assembly ends within an instruction"));
            }
            if self.get(Mark::Left(function, index)).is_some_and(|left| left != (end_section, end))
            {
                warnings.push(problem("the assembly does not go back to its function's section"));
            }
            offsets.push(begin - start);
        }
        if !code.fill_assembly() {
            return Ok(false);
        }
        if !code.assembly.iter().map(|statement| u64::from(statement.offset)).eq(offsets) {
            return Err(misplaced());
        }
        code.assembled_at = Some((section, start));
        Ok(true)
    }
}

fn run_assembler(
    assembler: &Assembler,
    arguments: &[OsString],
    source: &Source,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<u8>, Diagnostic> {
    let unwritable = |error| failure(format!("cannot write a temporary file: {error}"));
    let input_file = ScratchFile::new().map_err(unwritable)?;
    let output_file = ScratchFile::new().map_err(unwritable)?;
    let input = input_file.path();
    let output = output_file.path();
    std::fs::write(&input, &source.text).map_err(unwritable)?;
    let is_host =
        cfg!(target_os = "linux") && assembler.program.starts_with(std::env::consts::ARCH);
    let program = if is_host { "as" } else { assembler.program };
    let mut command = Command::new(program);
    command.args(assembler.options).args(arguments);
    command.arg(&input).arg("-o").arg(&output).env("LC_ALL", "C");
    let outcome = command.output().map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            failure(format!("assembly needs `{program}`: install GNU binutils for the target"))
        }
        _ => failure(format!("{program}: {error}")),
    })?;
    let report = String::from_utf8_lossy(&outcome.stderr);
    let position = |place: &str| {
        let line =
            place.trim_end_matches([':', ' ']).strip_prefix(input.to_str()?)?.strip_prefix(':')?;
        Some(source.position(line.parse().ok()?))
    };
    let remarks = |kind: &'static str, verb: &'static str| {
        report.lines().filter_map(move |line| {
            let (place, reason) = line.split_once(kind)?;
            let message = format!("`{program}` {verb} the assembly: {reason}");
            Some(Diagnostic::new(position(place).unwrap_or(Position::NONE), message))
        })
    };
    if !outcome.status.success() {
        let first = remarks("Error: ", "refuses").chain(remarks("error: ", "refuses")).next();
        return Err(first.unwrap_or_else(|| failure(format!("`{program}`: {}", outcome.status))));
    }
    warnings.extend(remarks("Warning: ", "warns of").map(|warning| warning.about(Topic::Assembly)));
    std::fs::read(output).map_err(|error| failure(format!("{program}: {error}")))
}

#[cfg(test)]
impl Assembler {
    pub(crate) const NONE: Assembler = Assembler {
        program: "",
        options: &[],
        preamble: "",
        reset: "",
        comment: None,
        comment_for_apple: None,
        adapt: |text| text,
        reserve_code: |_| String::new(),
        spell: |_, _| unreachable!(),
        enable: |_| Vec::new(),
    };
}
