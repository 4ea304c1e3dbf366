//! Test inputs, and the expected text beside each. `LEGATO_BLESS=1` rewrites that text.

use std::fs;
use std::path::{Path, PathBuf};

use legato_mir::Diagnostic;

/// The path and the text of each file with this extension. Tests run in their crate's folder.
pub fn files(folder: impl AsRef<Path>, extension: &str) -> Vec<(PathBuf, String)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let inputs = paths.filter(|path| path.extension().is_some_and(|found| found == extension));
    let mut files: Vec<_> =
        inputs.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect();
    assert!(!files.is_empty(), "there is no .{extension} file");
    files.sort();
    files
}

/// Compares `actual` with the file that has the name of `input` and this extension.
#[track_caller]
pub fn check(input: &Path, extension: &str, actual: &str) {
    let path = input.with_extension(extension);
    if std::env::var_os("LEGATO_BLESS").is_some() {
        fs::write(&path, actual).unwrap();
    }
    compare(&path, actual, "LEGATO_BLESS=1 accepts the change");
}

/// Compares what legato's build of `program` printed with the `.out` file beside it. That is never
/// blessed, since it would accept wrong code.
#[track_caller]
pub fn check_output(program: &Path, printed: &str) {
    compare(&program.with_extension("out"), printed, "the program's output is wrong");
}

#[track_caller]
fn compare(path: &Path, actual: &str, advice: &str) {
    let expected = fs::read_to_string(path).unwrap_or_default();
    let pairs = expected.split('\n').zip(actual.split('\n'));
    let line = pairs.take_while(|(expected, actual)| expected == actual).count();
    let at = |text: &str| text.split('\n').nth(line).unwrap_or("the end").to_owned();
    assert!(
        expected == actual,
        "{}:{}\nexpected: {}\n   found: {}\n{advice}",
        path.display(),
        line + 1,
        at(&expected),
        at(actual)
    );
}

/// The line of the error, and the message under its column.
pub fn describe(source: &str, error: &Diagnostic) -> String {
    let Some(offset) = error.position().offset() else { return format!("{error}\n") };
    let start = source[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    let line = source[start..].lines().next().unwrap_or("");
    format!("{line}\n{}^ {error}\n", " ".repeat(offset - start))
}
