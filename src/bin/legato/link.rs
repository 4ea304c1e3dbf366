//! Makes an executable with the target's C compiler, which knows where the C library is.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use legato::{Options, Target};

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
    let executable = directory.path().join("executable");
    run_linker(&linker.unwrap_or_else(|| default_linker(target)), &objects, &executable)?;
    files::write_executable(output, &fs::read(executable).map_err(cannot_write)?, inputs)
}

/// Whether a file is an object or a library.
fn is_for_linker(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ["o", "a", "so"].iter().any(|it| extension == *it))
}

fn default_linker(target: Target) -> OsString {
    if Target::host().is_ok_and(|host| host == target) {
        "cc".into()
    } else {
        format!("{target}-gcc").into()
    }
}

fn run_linker(linker: &OsString, objects: &[PathBuf], executable: &Path) -> Result<()> {
    let failure = |problem: String| Err(Failure::new(linker.display(), problem));
    match Command::new(linker).args(objects).arg("-o").arg(executable).arg("-lm").status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => failure(format!("linking failed with {status}")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => failure(
            "not found: install a C compiler for the target, or name one with --linker".into(),
        ),
        Err(error) => failure(error.to_string()),
    }
}
