//! What worked with the release, commit 5ae9a70, still works. `scripts/check-api` has the rest.
//!
//! `files.tar.xz` is frozen. For each target it has
//!
//! - `accepted/`: each `.mir` and `.toy` file in the release's tree that the release compiled;
//! - `written/`: what its `--emit mir` made, at each stop, of those, of its `.ll` files, of its
//!   programs in C and C++, and of a call of each target intrinsic in clang's headers that it had.
//!
//! A program `name.*` prints the `name.out` beside it, where there is one.

#[path = "../common/mod.rs"]
mod common;
mod program;

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use legato_testing::suite::{MACHINES, Machine, Suite, output};

const ARCHIVE: &str = "tests/release/files.tar.xz";

fn main() -> ExitCode {
    let mut suite = Suite::default();
    suite.add("traits", &[], program::traits);
    suite.add("enums", &[], program::enums);
    suite.add("options", &[], program::options);
    suite.add("builder", &[], program::builder);
    // The release had no RISC-V.
    for machine in MACHINES.into_iter().filter(|machine| !machine.is_riscv64()) {
        let tools = [machine.tools(), vec!["tar", "xz"]].concat();
        for kind in ["accepted", "written"] {
            let folder = format!("{}/{kind}", machine.name);
            suite.add(folder.clone(), &tools, move || open_all(&folder, machine));
        }
    }
    suite.run()
}

/// Checks each file in one folder of the archive.
fn open_all(folder: &str, machine: Machine) {
    let work = tempfile::tempdir().unwrap();
    output(Command::new("tar").args(["-xf", ARCHIVE, "-C"]).arg(work.path()).arg(folder));
    let mut count = 0;
    for entry in fs::read_dir(work.path().join(folder)).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension != "out") {
            open(&path, machine, work.path());
            count += 1;
        }
    }
    assert!(count > 30, "{folder} has only {count} files");
}

/// The file must compile at each level, and a program must print what it did.
fn open(path: &Path, machine: Machine, work: &Path) {
    let compile = |level| {
        let options = [level, "--verify", "--target", machine.triple, "-o", "/dev/null"];
        output(common::legato().arg("compile").arg(path).args(options));
    };
    let [unoptimized, combined, optimized] = common::LEVELS;
    compile(unoptimized);
    compile(combined);
    let expected = path.with_file_name(path.file_prefix().unwrap()).with_extension("out");
    if expected.exists() {
        let run = common::build(path, machine, optimized, work).output().unwrap();
        assert!(run.status.success(), "{}: {}", path.display(), run.status);
        let printed = String::from_utf8_lossy(&run.stdout);
        assert_eq!(printed, fs::read_to_string(expected).unwrap(), "{}", path.display());
    } else {
        compile(optimized);
    }
}
