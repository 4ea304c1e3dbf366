//! Each program prints the `.out` file beside it: in memory and on each target at each level, and in the
//! interpreter unless it lies in `native`, whose programs need more of the C library.

mod common;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use legato_testing::golden::check_output;
use legato_testing::suite::{MACHINES, Suite, output};

const NATIVE: &str = "tests/programs/native";

fn programs(folder: &str) -> impl Iterator<Item = PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| {
        let extension = path.extension().and_then(|extension| extension.to_str());
        matches!(extension, Some("mir" | "ll" | "toy"))
    })
}

fn main() -> ExitCode {
    let mut suite = Suite::default();
    for folder in ["examples", "tests/programs", NATIVE] {
        for path in programs(folder) {
            add_tests(&mut suite, &path);
        }
    }
    suite.run()
}

/// Adds a test for each way to run the program.
fn add_tests(suite: &mut Suite, path: &Path) {
    let name = |way: &str| format!("{}/{way}", path.display());
    if !path.starts_with(NATIVE) {
        let path = path.to_owned();
        suite.add(name("interpreter"), &[], move || run(&path, &["--interpret"]));
    }
    for level in common::LEVELS {
        let path = path.to_owned();
        suite.add(name(&format!("jit{level}")), &[], move || run(&path, &["--verify", level]));
    }
    for machine in MACHINES {
        for level in common::LEVELS {
            let path = path.to_owned();
            suite.add(name(&format!("{}{level}", machine.name)), &machine.tools(), move || {
                let folder = tempfile::tempdir().unwrap();
                let mut program = common::build(&path, machine, level, folder.path());
                check_output(&path, &output(&mut program));
            });
        }
    }
}

/// Checks what `legato run` prints with these options.
fn run(path: &Path, options: &[&str]) {
    check_output(path, &output(common::legato().arg("run").args(options).arg(path)));
}
