//! Each program prints the `.out` file beside it: in memory and on each target at each level, and in the
//! interpreter unless it lies in `native`, whose programs need more of the C library.

mod common;

use std::path::PathBuf;
use std::process::ExitCode;

use legato_testing::golden::check_output;
use legato_testing::suite::{MACHINES, Suite, output};

fn programs(folder: &str) -> impl Iterator<Item = PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| {
        path.extension()
            .is_some_and(|extension| ["mir", "ll", "toy"].iter().any(|known| extension == *known))
    })
}

fn main() -> ExitCode {
    let mut suite = Suite::default();
    for path in
        ["examples", "tests/programs", "tests/programs/native"].into_iter().flat_map(programs)
    {
        let name = |way: &str| format!("{}/{way}", path.display());
        if !path.starts_with("tests/programs/native") {
            let path = path.clone();
            suite.add(name("interpreter"), &[], move || {
                check_output(
                    &path,
                    &output(common::legato().args(["run", "--interpret"]).arg(&path)),
                );
            });
        }
        for level in common::LEVELS {
            let path = path.clone();
            suite.add(name(&format!("jit{level}")), &[], move || {
                check_output(
                    &path,
                    &output(common::legato().args(["run", "--verify", level]).arg(&path)),
                );
            });
        }
        for (machine, level) in
            MACHINES.into_iter().flat_map(|machine| common::LEVELS.map(|level| (machine, level)))
        {
            let path = path.clone();
            suite.add(name(&format!("{}{level}", machine.name)), &machine.tools(), move || {
                let folder = tempfile::tempdir().unwrap();
                check_output(
                    &path,
                    &output(&mut common::build(&path, machine, level, folder.path())),
                );
            });
        }
    }
    suite.run()
}
