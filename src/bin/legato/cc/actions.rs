//! What a job of clang's driver does, and where it writes.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use crate::Result;
use crate::files::STANDARD_STREAM;
use crate::job::Job;

/// The actions with which a front end has LLVM generate code.
const GENERATING_ACTIONS: [&str; 3] = ["-emit-obj", "-S", "-emit-codegen-only"];
/// Those with which it writes LLVM IR.
pub const WRITE_BITCODE: &str = "-emit-llvm-bc";
pub const WRITE_TEXT: &str = "-emit-llvm";
/// The starts of the names of other actions, which `-Xclang` may choose in their place.
const OTHER_ACTIONS: [&str; 9] = [
    "-emit-llvm",
    "-emit-pch",
    "-emit-module",
    "-emit-html",
    "-ast-",
    "-dump-tokens",
    "-dump-raw-tokens",
    "-fsyntax-only",
    "-rewrite-",
];

/// Runs the front end that `run` starts with an action, and with a stream for its messages.
///
/// To list the symbols of bitcode, LLVM parses the module's assembly, and does so without the
/// assembler's options. If that gives a message, the front end runs again and writes text.
pub fn write_ir(
    arguments: &[OsString],
    run: impl Fn(&str, fn() -> Stdio) -> Result<Output>,
) -> Result<Output> {
    // Nothing would tell that message from others.
    if arguments.iter().any(|argument| argument == "-fno-show-source-location") {
        return run(WRITE_TEXT, Stdio::inherit);
    }
    let output = run(WRITE_BITCODE, Stdio::piped)?;
    if String::from_utf8_lossy(&output.stderr).contains("<inline asm>") {
        return run(WRITE_TEXT, Stdio::inherit);
    }
    _ = io::stderr().write_all(&output.stderr);
    Ok(output)
}

fn is_generating_action(argument: &OsStr) -> bool {
    GENERATING_ACTIONS.iter().any(|action| argument == *action)
}

impl Job {
    pub fn output(&self) -> Option<&OsStr> {
        self.values("-o").last()
    }

    /// The output as this process finds it.
    pub fn output_path(&self) -> Option<PathBuf> {
        let output = self.output()?;
        let folder = self.values("-working-directory").last().filter(|_| output != STANDARD_STREAM);
        Some(Path::new(folder.unwrap_or_default()).join(output))
    }

    /// Whether it is a front end that has LLVM make machine code, at once or in the linker.
    pub fn generates_code(&self) -> bool {
        let is_front_end = self.arguments.first().is_some_and(|it| it == "-cc1" || it == "-fc1");
        is_front_end && self.arguments.iter().any(|argument| is_generating_action(argument))
    }

    /// Whether a later action takes the place of the one that generates code.
    pub fn is_overridden(&self) -> bool {
        let mut later = self.arguments.iter().rev().take_while(|it| !is_generating_action(it));
        later.any(|argument| {
            let is_named = |action: &&str| argument.as_bytes().starts_with(action.as_bytes());
            OTHER_ACTIONS.iter().any(is_named) && argument != "-emit-llvm-uselists"
                || argument == "-plugin"
        })
    }

    /// The same job, but it writes LLVM IR by this `action` where this one generates code.
    pub fn without_back_end(&self, action: &str) -> Job {
        let mut job = self.clone();
        for argument in job.arguments.iter_mut().filter(|it| is_generating_action(it)) {
            *argument = action.into();
        }
        job
    }
}
