//! The command line of another tool, which can be looked at and changed before it runs.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, ExitCode, ExitStatus, Output};
use std::{fmt, fs};

use crate::temporary::Temporary;
use crate::{Failure, Result};

#[derive(Clone)]
pub struct Job {
    pub program: OsString,
    pub arguments: Vec<OsString>,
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
