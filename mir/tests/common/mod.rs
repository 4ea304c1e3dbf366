//! Test inputs, and the expected text beside each.

use std::fs;
use std::path::{Path, PathBuf};

use legato_mir::{Diagnostic, Program, Stage, Verifier, text, verify_module};

/// The path and the text of each `.mir` file in a directory of `tests`.
pub fn files(directory: &str) -> Vec<(PathBuf, String)> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(directory);
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let inputs = paths.filter(|path| path.extension().is_some_and(|extension| extension == "mir"));
    let files: Vec<_> =
        inputs.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect();
    assert!(!files.is_empty());
    files
}

/// Compares `actual` with the `.out` file beside `input`, which `LEGATO_BLESS=1` rewrites first.
pub fn check_expected(input: &Path, actual: &str) {
    let path = input.with_extension("out");
    if std::env::var_os("LEGATO_BLESS").is_some() {
        fs::write(&path, actual).unwrap();
    }
    assert_eq!(actual, fs::read_to_string(&path).unwrap(), "{}", path.display());
}

/// Parses and verifies.
pub fn load(source: &str) -> Result<Program, Diagnostic> {
    let program = text::parse(source)?;
    verify_module(&program.module)?;
    let mut verifier = Verifier::default();
    for body in &program.bodies {
        verifier.verify(&program.module, body, Stage::Generic)?;
    }
    Ok(program)
}

/// The line of the error, and the message under its column.
pub fn describe(source: &str, error: &Diagnostic) -> String {
    let Some(offset) = error.position().offset() else { return format!("{error}\n") };
    let start = source[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    let line = source[start..].lines().next().unwrap_or("");
    format!("{line}\n{}^ {error}\n", " ".repeat(offset - start))
}
