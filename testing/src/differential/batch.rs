//! Some functions that are compiled together, and the folder in which that happens.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::Options;
use super::cache::cached;
use crate::suite::{CLANG, Machine};

/// The error says which tool failed, and how.
pub type Outcome<T> = Result<T, String>;

/// One line for each function of a batch.
pub type Lines = Vec<String>;

/// The file that legato reads.
pub(super) const MODULE: &str = "module.ll";

/// The function of the seed at index N is named `caseN`.
pub struct Batch {
    pub seeds: Vec<u64>,
    folder: TempDir,
}

impl Batch {
    pub fn new(seeds: &[u64]) -> Batch {
        Batch { seeds: seeds.to_vec(), folder: TempDir::with_prefix("legato-").unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// Leaves the folder behind, to be looked at.
    pub(super) fn keep(self) -> PathBuf {
        self.folder.keep()
    }

    /// Runs a command in the folder, and gives what it prints.
    pub(super) fn execute(&self, command: &mut Command) -> Outcome<String> {
        let output = command.current_dir(self.folder.path()).output();
        let output = output.unwrap_or_else(|error| panic!("{command:?}: {error}"));
        if !output.status.success() {
            let errors = String::from_utf8_lossy(&output.stderr);
            let start: Vec<&str> = errors.lines().take(6).collect();
            return Err(format!("{command:?}: {}: {}", output.status, start.join("\n")));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Runs a peer that writes an object, and gives that object's name.
    pub(super) fn compile(&self, tool: &str, arguments: &[&str]) -> Outcome<&'static str> {
        self.execute(Command::new(tool).args(arguments).args(["-o", "peer.o"]))?;
        Ok("peer.o")
    }

    /// Has clang write [`MODULE`] from the C in the file `source`.
    pub(super) fn translate(&self, source: &str, flags: &[&str]) -> Outcome<()> {
        let text = fs::read_to_string(self.path(source)).unwrap();
        let ir = cached(&[CLANG, &flags.join(" "), &text], || {
            let mut clang = Command::new(CLANG);
            self.execute(clang.args(flags).args(["-S", "-emit-llvm", source, "-o", "-"]))
        })?;
        self.write(MODULE, ir);
        Ok(())
    }

    /// Has legato compile [`MODULE`] with all its checks, and gives the object's name.
    pub(super) fn compile_module(
        &self,
        legato: &Path,
        machine: Machine,
        options: Options,
    ) -> Outcome<&'static str> {
        let mut command = Command::new(legato);
        command.args(["compile", MODULE, "-o", "legato.o", "--verify", "-j1", options.level]);
        self.execute(command.args(["--target", machine.triple, "--cpu", options.cpu]))?;
        Ok("legato.o")
    }
}
