//! Checks a session of gdb against a transcript.
//!
//! A transcript has commands, each after `(gdb) `. The lines that follow a command are parts of what
//! it must print, in that order. Empty lines and those that start with `#` are skipped.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

const PROMPT: &str = "(gdb) ";

/// Runs the transcript with this `name` in `debugger`, on a program with its arguments.
pub fn check(debugger: &str, name: &str, program: &[impl AsRef<OsStr>]) {
    let transcript = fs::read_to_string(Path::new(super::FOLDER).join(name)).unwrap();
    let steps: Vec<_> = transcript.split(PROMPT).skip(1).map(str::lines).collect();

    // Errors go to the same pipe, so that each shows with its command.
    let mut shell = Command::new("sh");
    shell
        .args(["-c", "\"$@\" 2>&1", "sh", debugger, "-batch", "-nx"])
        .env_remove("DEBUGINFOD_URLS");
    for mut step in steps.iter().cloned() {
        shell.args(["-ex", &format!("echo {PROMPT}\\n"), "-ex", step.next().unwrap()]);
    }
    let printed = shell.arg("--args").args(program).output().unwrap().stdout;
    let printed = String::from_utf8(printed).unwrap();

    let answers: Vec<&str> = printed.split(PROMPT).skip(1).collect();
    assert_eq!(answers.len(), steps.len(), "{printed}");
    for (mut step, answer) in steps.into_iter().zip(answers) {
        let command = step.next().unwrap();
        assert!(!answer.contains("Internal error"), "`{command}` gives{answer}");
        let mut rest = answer;
        for part in step.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let found = rest.find(part);
            let start = found.unwrap_or_else(|| panic!("`{command}` gives no {part:?}:{answer}"));
            rest = &rest[start + part.len()..];
        }
    }
}
