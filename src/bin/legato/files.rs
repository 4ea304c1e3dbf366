//! Reads inputs, and writes outputs so that a failure leaves an existing file as it was.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use legato::{Language, Module, Options, Target};

use crate::temporary::Temporary;
use crate::{Failure, Result, toy};

pub const STANDARD_STREAM: &str = "-";

/// The language of an input.
enum Syntax {
    Library(Language),
    /// The library does not know this one.
    Toy,
}

pub fn read(path: &Path, options: &Options) -> Result<Module> {
    let is_stream = path == STANDARD_STREAM;
    let name = if is_stream { "<stdin>".to_owned() } else { path.display().to_string() };
    let bytes = if is_stream { read_standard_input() } else { fs::read(path) };
    let bytes = bytes.map_err(|error| Failure::new(&name, error))?;
    let syntax = if legato_llvm::is_bitcode(&bytes) {
        Syntax::Library(Language::LlvmIr)
    } else if is_stream {
        syntax_of_stream(&bytes)
    } else {
        syntax_of_file(path)?
    };
    match syntax {
        Syntax::Library(language) => Ok(Module::from_bytes(&name, bytes, language)?),
        Syntax::Toy => {
            let text = String::from_utf8(bytes).map_err(|error| Failure::new(&name, error))?;
            let target = options.target.map_or_else(Target::host, Ok)?;
            let mut module = toy::compile(&name, &text, target).map_err(Failure)?;
            module.set_source(text);
            Ok(module)
        }
    }
}

fn read_standard_input() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn syntax_of_file(path: &Path) -> Result<Syntax> {
    let extension = path.extension().unwrap_or_default();
    if let Some(language) = Language::of_path(path) {
        Ok(Syntax::Library(language))
    } else if extension.eq_ignore_ascii_case("toy") {
        Ok(Syntax::Toy)
    } else {
        Err(Failure::new(path.display(), "the name must end in .mir, .ll, .bc or .toy"))
    }
}

/// A stream has no name to go by, but the languages open their items with different words.
fn syntax_of_stream(bytes: &[u8]) -> Syntax {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let has_line_with = |starts: &[&str]| {
        let mut lines = bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_start);
        lines.any(|line| starts.iter().any(|start| line.starts_with(start.as_bytes())))
    };
    if has_line_with(&["func ", "global ", "const ", "declare @", "target \"", "body:"]) {
        Syntax::Library(Language::Mir)
    } else if has_line_with(&["fn ", "extern fn "]) {
        Syntax::Toy
    } else {
        Syntax::Library(Language::LlvmIr)
    }
}

/// Refuses to write to any of the `inputs`.
pub fn write(path: &Path, bytes: &[u8], inputs: &[PathBuf]) -> Result<()> {
    write_with_mode(path, bytes, inputs, 0o666)
}

pub fn write_executable(path: &Path, bytes: &[u8], inputs: &[PathBuf]) -> Result<()> {
    write_with_mode(path, bytes, inputs, 0o777)
}

fn write_with_mode(path: &Path, bytes: &[u8], inputs: &[PathBuf], mode: u32) -> Result<()> {
    if path == STANDARD_STREAM {
        let mut out = io::stdout().lock();
        return out
            .write_all(bytes)
            .and_then(|()| out.flush())
            .map_err(|error| Failure::new("<stdout>", error));
    }
    let failure = |error| Failure::new(path.display(), error);
    // A device or a pipe cannot be replaced.
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes).map_err(failure);
    }
    let real = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(failure)?;
    if inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == real)) {
        return Err(Failure::new(path.display(), "the output would overwrite an input"));
    }
    replace(&real, bytes, mode).map_err(failure)
}

/// Writes a file beside `path`, and renames it once it is complete.
fn replace(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let (mut file, temporary) = Temporary::file(path.parent().unwrap_or(path), mode)?;
    file.write_all(bytes)?;
    fs::rename(temporary.path(), path)
}
