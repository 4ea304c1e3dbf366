//! Has the system's assembler translate all of a module's assembly in one run.
//!
//! Each piece of inline assembly gets a section of its own, whose bytes then go into its function.
//! The object writer takes over the other sections, and all symbols and relocations.

use std::fmt::Write;
use std::io::ErrorKind;
use std::process::Command;

use legato_mir::{Align, Module};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};

use crate::{Code, Format};

pub(crate) type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The pieces' sections have this name, and a number after it.
const PIECE: &str = ".legato.inline.";

/// The number of the piece that a section of this name holds.
pub(crate) fn piece_number(section: &str) -> Option<usize> {
    section.strip_prefix(PIECE)?.parse().ok()
}

/// Completes the functions that have inline assembly, and gives the assembler's object, if there
/// was anything to assemble.
pub fn assemble(
    module: &Module,
    format: &Format,
    functions: &mut [Code],
) -> Result<Option<Vec<u8>>> {
    let count: usize = functions.iter().map(|code| code.assembly.len()).sum();
    if count == 0 && module.assembly.trim().is_empty() {
        return Ok(None);
    }
    let mut source = format!(".text\n{}\n{}\n", module.assembly, format.assembler_reset);
    for (number, (_, text)) in functions.iter().flat_map(|code| &code.assembly).enumerate() {
        let text = text.replace("${:uid}", &number.to_string());
        writeln!(source, ".section {PIECE}{number},\"ax\"\n{text}\n{}", format.assembler_reset)?;
    }
    let object = run(format, &source)?;
    let mut pieces = vec![(Align::ONE, &[][..]); count];
    for section in ElfFile64::<LittleEndian>::parse(&*object)?.sections() {
        if let Some(piece) = piece_number(section.name()?).and_then(|index| pieces.get_mut(index)) {
            *piece = (Align::new(section.align()).unwrap_or_default(), section.data()?);
            if !piece.1.len().is_multiple_of(format.code_unit.into()) {
                return Err("inline assembly ends within an instruction".into());
            }
        }
    }
    let mut rest = &pieces[..];
    for code in functions {
        code.fill_assembly(rest.split_off(..code.assembly.len()).expect("all were counted"));
    }
    Ok(Some(object))
}

fn run(format: &Format, source: &str) -> Result<Vec<u8>> {
    let directory = tempfile::tempdir()?;
    let [input, output] = ["inline.s", "inline.o"].map(|name| directory.path().join(name));
    std::fs::write(&input, source)?;
    let is_host = format.assembler[0].starts_with(std::env::consts::ARCH);
    let program = if is_host { "as" } else { format.assembler[0] };
    let mut command = Command::new(program);
    let outcome =
        match command.args(&format.assembler[1..]).arg(&input).arg("-o").arg(&output).output() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(format!(
                    "assembly needs `{program}`: install GNU binutils for the target"
                )
                .into());
            }
            outcome => outcome.map_err(|error| format!("{program}: {error}"))?,
        };
    if !outcome.status.success() {
        let report = String::from_utf8_lossy(&outcome.stderr);
        let first = report.lines().find_map(|line| line.split_once("rror: "));
        let reason = first.map_or(outcome.status.to_string(), |(_, reason)| reason.to_owned());
        return Err(format!("`{program}` refuses the module's assembly: {reason}").into());
    }
    Ok(std::fs::read(output)?)
}
