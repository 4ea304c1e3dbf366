//! Reads inputs, and writes outputs so that a failure leaves an existing file as it was.

use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use legato::{Language, Source};

use crate::{Failure, Result};

pub const STANDARD_STREAM: &str = "-";

pub fn read(path: &Path) -> Result<Source> {
    if path == STANDARD_STREAM {
        let (name, mut bytes) = ("<stdin>", Vec::new());
        io::stdin().read_to_end(&mut bytes).map_err(|error| Failure::new(name, error))?;
        let language = language_of_stream(&bytes);
        return Ok(Source::from_bytes(name, bytes, language)?);
    }
    let name = path.display().to_string();
    let bytes = fs::read(path).map_err(|error| Failure::new(&name, error))?;
    // The library has the better message for bitcode.
    let is_bitcode = path.extension().is_some_and(|extension| extension == "bc");
    let language = Language::of_path(path).or(is_bitcode.then_some(Language::LlvmIr));
    let language =
        language.ok_or_else(|| Failure::new(&name, "the name must end in .mir or .ll"))?;
    Ok(Source::from_bytes(&name, bytes, language)?)
}

/// A stream has no name to go by, but the languages open their items with different words.
fn language_of_stream(bytes: &[u8]) -> Language {
    const MIR: [&[u8]; 5] = [b"func ", b"global ", b"const ", b"declare @", b"target \""];
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let is_mir = |line: &[u8]| MIR.iter().any(|word| line.trim_ascii_start().starts_with(word));
    if bytes.split(|&byte| byte == b'\n').any(is_mir) { Language::Mir } else { Language::LlvmIr }
}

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
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes).map_err(failure);
    }
    let real = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(failure)?;
    if inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == real)) {
        return Err(Failure::new(path.display(), "the output would overwrite an input"));
    }
    // The temporary file's name would only confuse, so errors are told by their kind alone.
    replace(&real, bytes, mode).map_err(|error| failure(error.kind().into()))
}

fn replace(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(directory)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
