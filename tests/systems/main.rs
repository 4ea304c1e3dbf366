//! Objects for Windows and macOS: other linkers take them, and the programs then do what clang's do.
//!
//! Wine runs those for Windows, and `loader.c` those for macOS.

mod builder;
mod calls;
mod objects;
mod programs;
mod toolchain;

use std::process::ExitCode;

use legato_testing::suite::Suite;

fn main() -> ExitCode {
    let mut suite = Suite::default();
    objects::add_tests(&mut suite);
    for system in toolchain::SYSTEMS {
        programs::add_tests(&mut suite, system);
        builder::add_tests(&mut suite, system);
        calls::add_tests(&mut suite, system);
    }
    let outcome = suite.run();
    toolchain::stop_wine();
    outcome
}
