//! Reads inputs, and writes outputs so that a failure leaves an existing file as it was.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use legato::{Language, Module, Options, Target};

use crate::temporary::Temporary;
use crate::{Failure, Result, toy};

pub const STANDARD_STREAM: &str = "-";

pub fn read(path: &Path, options: &Options) -> Result<Module> {
    let (name, bytes, language) = if path == STANDARD_STREAM {
        let (name, mut bytes) = (String::from("<stdin>"), Vec::new());
        io::stdin().read_to_end(&mut bytes).map_err(|error| Failure::new(&name, error))?;
        let language = language_of_stream(&bytes);
        (name, bytes, language)
    } else {
        let name = path.display().to_string();
        let bytes = fs::read(path).map_err(|error| Failure::new(&name, error))?;
        (name, bytes, language_of_file(path)?)
    };
    if let Some(language) = language {
        return Ok(Module::from_bytes(&name, bytes, language)?);
    }
    let text = String::from_utf8(bytes).map_err(|error| Failure::new(&name, error))?;
    toy::compile(&name, &text, options.target.map_or_else(Target::host, Ok)?).map_err(Failure)
}

/// `None` is the toy language, which the library does not know.
fn language_of_file(path: &Path) -> Result<Option<Language>> {
    let has = |wanted: &str| {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
    };
    match Language::of_path(path) {
        // The library has the better message for bitcode.
        None if has("bc") => Ok(Some(Language::LlvmIr)),
        None if !has("toy") => {
            Err(Failure::new(path.display(), "the name must end in .mir, .ll or .toy"))
        }
        language => Ok(language),
    }
}

/// A stream has no name to go by, but the languages open their items with different words.
fn language_of_stream(bytes: &[u8]) -> Option<Language> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let opens = |words: &[&str]| {
        let mut lines = bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_start);
        lines.any(|line| words.iter().any(|word| line.starts_with(word.as_bytes())))
    };
    match opens(&["func ", "global ", "const ", "declare @", "target \"", "body:"]) {
        true => Some(Language::Mir),
        false => (!opens(&["fn ", "extern fn "])).then_some(Language::LlvmIr),
    }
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
    replace(&real, bytes, mode).map_err(failure)
}

fn replace(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let (mut file, temporary) = Temporary::file(path.parent().unwrap_or(path), mode)?;
    file.write_all(bytes)?;
    fs::rename(temporary.path(), path)
}
