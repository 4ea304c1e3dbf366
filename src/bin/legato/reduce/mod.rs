//! Shrinks a module while a command still fails on it.
//!
//! Each kind of cut is tried on all places at once, then on halves, quarters and so on. Only
//! candidates that verify are shown to the command, so the failure never turns into bad input.

mod cuts;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use legato::{Emit, Options, Pass};
use legato_mir::{Opcode, Program, Stage, Verifier, text, verify_module};

use crate::temporary::Temporary;
use crate::{Failure, Result, files};
use cuts::Cut;

/// Stands for the candidate's path among the command's arguments.
const PLACEHOLDER: &str = "{}";

/// The command that tells whether a module still shows the failure.
struct Test<'a> {
    command: &'a [OsString],
    /// Where the module is put for it.
    path: PathBuf,
}

struct Reducer<'a> {
    test: Test<'a>,
    /// How the command ends on the original.
    failure: ExitStatus,
    /// The least module so far on which it ends so.
    best: String,
}

pub fn run(input: &Path, output: &Path, command: &[OsString]) -> Result<()> {
    let mut options = Options::default();
    options.emit = Emit::Mir(Pass::Verify);
    let original = String::from_utf8_lossy(&crate::compile(input, &options)?.bytes).into_owned();
    let folder = Temporary::folder()?;
    let test = Test { command, path: folder.path().join("candidate.mir") };
    let failure = test.run(&original)?;
    if failure.success() {
        return Err(Failure::new(input.display(), "the command does not fail on this module"));
    }
    let mut reducer = Reducer { test, failure, best: original };
    loop {
        let before = reducer.best.clone();
        for cut in Cut::ALL {
            reducer.bisect(cut)?;
        }
        if reducer.best == before {
            return files::write(output, before.as_bytes(), &[input.into()]);
        }
    }
}

impl Test<'_> {
    fn run(&self, module: &str) -> Result<ExitStatus> {
        files::write(&self.path, module.as_bytes(), &[])?;
        let path = self.path.as_os_str();
        let program = &self.command[0];
        let words = self.command[1..].iter();
        let mut arguments: Vec<&OsStr> =
            words.map(|word| if word == PLACEHOLDER { path } else { word }).collect();
        if !arguments.contains(&path) {
            arguments.push(path);
        }
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command.status().map_err(|error| Failure::new(program.display(), error))
    }
}

impl Reducer<'_> {
    fn bisect(&mut self, cut: Cut) -> Result<()> {
        let mut size = cut.count_places(&self.best).next_power_of_two();
        while size > 0 {
            // From the end, so that a cut leaves the numbers of the places that are yet to be tried.
            for chunk in (0..cut.count_places(&self.best).div_ceil(size)).rev() {
                if let Some(candidate) = cut.apply(&self.best, chunk * size..(chunk + 1) * size)
                    && weight(&candidate) < weight(&self.best)
                    && is_valid(&candidate)
                    && self.test.run(&candidate)? == self.failure
                {
                    self.best = candidate;
                }
            }
            size /= 2;
        }
        Ok(())
    }
}

/// Every accepted cut lowers this, so reduction ends.
fn weight(module: &str) -> usize {
    let trivial = [Opcode::ImplicitDef, Opcode::Unreachable];
    let weigh = |line: &str| {
        let is_trivial = trivial.iter().any(|opcode| line.ends_with(opcode.name()));
        if is_trivial { 1 } else { 2 + line.matches("bb.").count() }
    };
    module.lines().map(weigh).sum()
}

fn is_valid(module: &str) -> bool {
    let Ok(Program { module, bodies }) = text::parse(module) else { return false };
    let mut verifier = Verifier::default();
    verify_module(&module).is_ok()
        && bodies.iter().all(|body| verifier.verify(&module, body, Stage::Generic).is_ok())
}
