//! One command that clang's driver would run.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Output, Stdio};
use std::{fmt, fs};

use crate::files::STANDARD_STREAM;
use crate::temporary::Temporary;
use crate::{Failure, Result};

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

#[derive(Clone)]
pub struct Job {
    pub program: OsString,
    pub arguments: Vec<OsString>,
}

/// Runs the front end that `run` starts with an action, and with a stream for its messages.
///
/// To list the symbols of bitcode, LLVM parses the module's assembly, and does so without the
/// assembler's options. If that gives a message, the front end runs again and writes text.
pub fn write_ir(run: impl Fn(&str, fn() -> Stdio) -> Result<Output>) -> Result<Output> {
    let output = run(WRITE_BITCODE, Stdio::piped)?;
    if String::from_utf8_lossy(&output.stderr).contains("<inline asm>:") {
        return run(WRITE_TEXT, Stdio::inherit);
    }
    _ = io::stderr().write_all(&output.stderr);
    Ok(output)
}

fn is_generating_action(argument: &OsStr) -> bool {
    GENERATING_ACTIONS.iter().any(|action| argument == *action)
}

impl Job {
    pub fn has(&self, argument: impl AsRef<OsStr>) -> bool {
        self.arguments.iter().any(|own| own == argument.as_ref())
    }

    /// What follows `prefix` in the last argument that starts with it.
    pub fn joined_value(&self, prefix: &str) -> Option<&[u8]> {
        let mut arguments = self.arguments.iter().rev();
        arguments.find_map(|argument| argument.as_bytes().strip_prefix(prefix.as_bytes()))
    }

    /// The argument after each `option`.
    pub fn values(&self, option: &str) -> impl Iterator<Item = &OsStr> {
        let pairs = self.arguments.windows(2);
        pairs.filter(move |pair| pair[0] == option).map(|pair| pair[1].as_os_str())
    }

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

    /// The same job with more arguments. They take precedence.
    pub fn with(mut self, more: &[&OsStr]) -> Job {
        self.arguments.extend(more.iter().map(OsString::from));
        self
    }

    pub fn run(&self) -> Result<ExitStatus> {
        self.ended_by_itself(self.run_with(|_| {})?.status)
    }

    /// A signal that has ended the command is an error, since nothing else tells of it.
    pub fn ended_by_itself(&self, status: ExitStatus) -> Result<ExitStatus> {
        if status.code().is_none() {
            return Err(Failure::new(self.program.display(), status));
        }
        Ok(status)
    }

    /// Runs the command after `prepare` has changed it. It inherits the streams that are not piped.
    pub fn run_with(&self, prepare: impl Fn(&mut Command)) -> Result<Output> {
        let run = |arguments: &[OsString]| -> io::Result<Output> {
            let mut command = Command::new(&self.program);
            prepare(command.args(arguments));
            command.spawn()?.wait_with_output()
        };
        let outcome = match run(&self.arguments) {
            Err(error) if error.kind() == ErrorKind::ArgumentListTooLong => {
                let folder = Temporary::folder()?;
                let path = folder.path().join("arguments");
                let mut reference = OsString::from("@");
                reference.push(&path);
                fs::write(path, self.response_file()).and_then(|()| run(&[reference]))
            }
            outcome => outcome,
        };
        outcome.map_err(|error| Failure::new(self.program.display(), error))
    }

    fn response_file(&self) -> Vec<u8> {
        let mut text = Vec::new();
        for argument in &self.arguments {
            text.extend(quoted(argument));
            text.push(b'\n');
        }
        text
    }
}

fn quoted(word: &OsStr) -> Vec<u8> {
    let mut text = vec![b'"'];
    for &byte in word.as_bytes() {
        if b"\"\\$".contains(&byte) {
            text.push(b'\\');
        }
        text.push(byte);
    }
    text.push(b'"');
    text
}

/// As `clang -v` prints it. CMake and libtool read the linker's arguments from that.
impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, " {}", String::from_utf8_lossy(&quoted(&self.program)))?;
        for argument in &self.arguments {
            if argument.as_bytes().iter().any(|byte| b" \"\\$".contains(byte)) {
                write!(f, " {}", String::from_utf8_lossy(&quoted(argument)))?;
            } else {
                write!(f, " {}", argument.display())?;
            }
        }
        Ok(())
    }
}

pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().map_or(1, |code| code as u8))
}
