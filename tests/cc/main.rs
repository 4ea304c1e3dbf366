//! legato as a C and C++ compiler. What it builds is judged by clang's own build, by the assemblers
//! and by the tools that read profiles and debug information. `legato cargo` is tested here too.

mod assembly;
mod cargo;
mod driver;
mod environment;
mod instrumentation;
mod messages;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use legato_testing::suite::{CLANG, Machine, Suite, output};
use tempfile::TempDir;

const LEGATO: &str = env!("CARGO_BIN_EXE_legato");

fn main() -> ExitCode {
    let mut suite = Suite::default();
    assembly::add_tests(&mut suite);
    cargo::add_tests(&mut suite);
    driver::add_tests(&mut suite);
    environment::add_tests(&mut suite);
    instrumentation::add_tests(&mut suite);
    messages::add_tests(&mut suite);
    suite.run()
}

/// A folder of files, in which commands run.
struct Project(TempDir);

impl Project {
    fn new(files: &[(&str, &str)]) -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        for (name, text) in files {
            fs::create_dir_all(project.path(name).parent().unwrap()).unwrap();
            fs::write(project.path(name), text).unwrap();
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned()
    }

    /// `arguments` are split at spaces.
    fn command(&self, program: impl AsRef<OsStr>, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("LEGATO_CLANG", CLANG).args(arguments.split_whitespace());
        command
    }

    /// What a tool prints. It must succeed.
    #[track_caller]
    fn tool(&self, program: impl AsRef<OsStr>, arguments: &str) -> String {
        output(&mut self.command(program, arguments))
    }

    /// Whether `legato cc` succeeds, and what it prints on standard error.
    fn attempt(&self, arguments: &str) -> (bool, String) {
        let result = self.command(LEGATO, &format!("cc {arguments}")).output().unwrap();
        (result.status.success(), String::from_utf8(result.stderr).unwrap())
    }

    /// Runs `legato cc`, which must succeed in silence.
    #[track_caller]
    fn cc(&self, arguments: &str) {
        assert_eq!(self.attempt(arguments), (true, String::new()), "{arguments}");
    }

    /// What a program in the folder prints.
    #[track_caller]
    fn run(&self, machine: Machine, program: &str) -> String {
        output(machine.command(self.path(program)).current_dir(&self.0))
    }

    /// Fails if LLVM has made the object, since it would have signed it.
    #[track_caller]
    fn assert_is_legatos(&self, object: &str) {
        let contents = self.read(object);
        assert!(contents.starts_with("\x7fELF") && !contents.contains("clang version"), "{object}");
    }
}

/// The text of a file of the repository.
fn source(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}
