//! Makes an executable with the target's C compiler, which knows where the C library is.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use legato::{Options, Target};

use crate::cc::Clang;
use crate::temporary::Temporary;
use crate::{Failure, Result, compile, files};

pub fn build(
    inputs: &[PathBuf],
    output: &Path,
    linker: Option<OsString>,
    options: Options,
) -> Result<()> {
    let cannot_write = |error| Failure::new("cannot write a temporary file", error);
    let directory = Temporary::folder()?;
    let mut target = options.target;
    let mut objects = Vec::new();
    for input in inputs {
        if is_for_linker(input) {
            // A relative name could be taken for an option.
            let path =
                input.canonicalize().map_err(|error| Failure::new(input.display(), error))?;
            objects.push(path);
            continue;
        }
        let compiled = compile(input, &options)?;
        let first = *target.get_or_insert(compiled.target);
        if first != compiled.target {
            let problem =
                format!("it is for {}, and an earlier file is for {first}", compiled.target);
            return Err(Failure::new(input.display(), problem));
        }
        let object = directory.path().join(format!("{}.o", objects.len()));
        fs::write(&object, compiled.bytes).map_err(cannot_write)?;
        objects.push(object);
    }
    let target = target.map_or_else(Target::host, Ok)?;
    // A linker for Windows would add this ending by itself.
    let executable = directory.path().join("executable.exe");
    let mut command = linker.map_or_else(|| default_linker(target), |it| Ok(Command::new(it)))?;
    run_linker(command.args(&objects).arg("-o").arg(&executable).args(libraries(target)))?;
    files::write_executable(output, &fs::read(executable).map_err(cannot_write)?, inputs)
}

/// Whether a file is an object or a library.
fn is_for_linker(path: &Path) -> bool {
    const EXTENSIONS: [&str; 7] = ["o", "a", "so", "obj", "lib", "dylib", "tbd"];
    path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|it| extension == *it))
}

/// The name of the cross compiler for a target with MinGW.
pub fn mingw_gcc(target: Target) -> String {
    target.to_string().replace("pc-windows-gnu", "w64-mingw32-gcc")
}

fn default_linker(target: Target) -> Result<Command> {
    if Target::host().is_ok_and(|host| host == target) {
        return Ok(Command::new("cc"));
    }
    if target.is_mingw() {
        return Ok(Command::new(mingw_gcc(target)));
    }
    if !target.is_windows() && !target.is_macos() {
        return Ok(Command::new(format!("{target}-gcc")));
    }
    // No gcc links for these. clang finds their libraries by the variables `SDKROOT` and `LIB`.
    let mut clang = Command::new(Clang::find()?.job(Vec::new()).program);
    clang.arg(format!("--target={target}")).arg("-fuse-ld=lld");
    if target.is_macos() {
        clang.arg("-mmacos-version-min=11.0");
    }
    Ok(clang)
}

/// The arguments for what legato's code and the toy language may call, beyond the C library.
fn libraries(target: Target) -> &'static [&'static str] {
    match (target.is_mingw(), target.is_windows(), target.is_macos()) {
        (true, ..) => &["-static", "-lssp"],
        // Its headers define `printf`, and only this library has the symbol.
        (_, true, _) => &["-llegacy_stdio_definitions"],
        (_, _, true) => &[],
        _ => &["-lm"],
    }
}

fn run_linker(command: &mut Command) -> Result<()> {
    let linker = command.get_program().to_owned();
    let failure = |problem: String| Err(Failure::new(linker.display(), problem));
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => failure(format!("linking failed with {status}")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => failure(
            "not found: install a C compiler for the target, or name one with --linker".into(),
        ),
        Err(error) => failure(error.to_string()),
    }
}
