//! Stands in as the linker: compiles the inputs that are or hold bitcode, and runs the real one.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, OpenOptions};
use std::io::{Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use legato_llvm::is_bitcode;

use super::archive::{self, Member};
use super::objects::Compiler;
use super::stand_in::variable;
use crate::job::{Job, exit_code};
use crate::temporary::Temporary;
use crate::{Failure, Result};

/// An argument that names a file with bitcode.
struct Input {
    index: usize,
    bytes: Vec<u8>,
}

pub fn run(words: &[OsString]) -> Result<ExitCode> {
    let misuse = || Failure::new("linker", "only legato cargo can start this");
    let program = variable::get(variable::LINKER).ok_or_else(misuse)?;
    let level = variable::get(variable::CRATE_LEVEL).ok_or_else(misuse)?;
    let compiler = Compiler::new(&level, variable::get(variable::CACHE).map(PathBuf::from))?;

    let mut arguments = expand(words)?;
    arguments.retain(|word| !is_for_plugin(word));
    let inputs = read_inputs(&arguments)?;
    let mut contents = Vec::new();
    for Input { index, bytes } in &inputs {
        let name = &arguments[*index];
        contents.push(if is_bitcode(bytes) {
            vec![Member { name: name.as_bytes().into(), bytes: Cow::Borrowed(bytes) }]
        } else {
            archive::members(bytes).map_err(|problem| Failure::new(name.display(), problem))?
        });
    }
    tell(&compiler.replace_bitcode(contents.iter_mut().flatten())?)?;

    let folder = Temporary::folder()?;
    for (Input { index, bytes }, members) in inputs.iter().zip(&contents) {
        // The linker's messages then have a name that means something.
        let mut name = OsString::from(format!("{index}."));
        name.push(Path::new(&arguments[*index]).file_name().unwrap_or_default());
        let path = folder.path().join(name);
        let written = if is_bitcode(bytes) {
            fs::write(&path, &members[0].bytes)
        } else {
            fs::write(
                &path,
                archive::write(members).map_err(|it| Failure::new(path.display(), it))?,
            )
        };
        written.map_err(|error| Failure::new("cannot write a temporary file", error))?;
        arguments[*index] = path.into();
    }
    Job { program, arguments }.run().map(exit_code)
}

/// If the command would be too long, rustc gives only `@file`. That has an argument in each line, with
/// a backslash before each space and backslash.
fn expand(words: &[OsString]) -> Result<Vec<OsString>> {
    let [only] = words else { return Ok(words.into()) };
    let Some(path) = only.as_bytes().strip_prefix(b"@") else { return Ok(words.into()) };
    let text = fs::read(OsStr::from_bytes(path)).map_err(|it| Failure::new(only.display(), it))?;
    let mut arguments = Vec::new();
    let mut argument = Vec::new();
    let mut bytes = text.into_iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => argument.extend(bytes.next()),
            b'\n' => arguments.push(OsString::from_vec(std::mem::take(&mut argument))),
            _ => argument.push(byte),
        }
    }
    Ok(arguments)
}

/// Whether it is what rustc tells LLVM's plugin of the level and the processor. No plugin runs.
fn is_for_plugin(word: &OsStr) -> bool {
    let bytes = word.as_bytes();
    let mut options = bytes.strip_prefix(b"-Wl,").unwrap_or(bytes).split(|&byte| byte == b',');
    options.all(|option| option.starts_with(b"-plugin-opt="))
}

fn read_inputs(arguments: &[OsString]) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for (index, word) in arguments.iter().enumerate() {
        let path = Path::new(word);
        let is_output = index > 0 && arguments[index - 1] == "-o";
        let is_input = path.extension().is_some_and(|it| it == "o" || it == "rlib" || it == "a");
        if is_input && !is_output && path.is_file() {
            let failure = |error| Failure::new(path.display(), error);
            if has_bitcode(path).map_err(failure)? {
                inputs.push(Input { index, bytes: fs::read(path).map_err(failure)? });
            }
        }
    }
    Ok(inputs)
}

/// It reads only the start of each member, since most inputs are large and have none.
fn has_bitcode(path: &Path) -> std::io::Result<bool> {
    let mut file = File::open(path)?;
    let mut start = Vec::new();
    Read::by_ref(&mut file).take(4).read_to_end(&mut start)?;
    Ok(is_bitcode(&start) || archive::any_member_starts(file, is_bitcode))
}

fn tell(warnings: &[String]) -> Result<()> {
    let Some(path) = variable::get(variable::WARNINGS).filter(|_| !warnings.is_empty()) else {
        return Ok(());
    };
    let file = OpenOptions::new().create(true).append(true).open(&path);
    let written = file.and_then(|mut file| file.write_all((warnings.join("\n") + "\n").as_bytes()));
    written.map_err(|error| Failure::new(path.display(), error))
}
