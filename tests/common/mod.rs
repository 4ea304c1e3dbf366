//! Builds programs with the `legato` command.

use std::path::Path;
use std::process::Command;

use legato_testing::suite::{Machine, output};

pub const LEVELS: [&str; 3] = ["-O0", "-O1", "-O2"];

pub fn legato() -> Command {
    Command::new(env!("CARGO_BIN_EXE_legato"))
}

/// Builds `source` in `folder` with all checks on, and gives the command that runs it.
pub fn build(source: &Path, machine: Machine, level: &str, folder: &Path) -> Command {
    let executable = folder.join("program");
    let options = [level, "--verify", "--target", machine.triple, "--linker", machine.gcc];
    output(legato().arg("build").arg(source).args(options).arg("-o").arg(&executable));
    machine.command(executable)
}
