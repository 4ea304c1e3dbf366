//! What the builder makes, run in memory and linked with programs from gcc.

#![allow(unsafe_code, reason = "compiled code is called")]

mod calls;
mod exceptions;
mod harness;
mod memory;

use std::process::ExitCode;

use legato_testing::suite::{MACHINES, Machine, Suite};

/// A test that links programs for one target.
type LinkedTest = (&'static str, fn(Machine));
/// A test that needs no tools.
type Test = (&'static str, fn());

fn main() -> ExitCode {
    let mut suite = Suite::default();
    for &(name, test) in [calls::TESTS, exceptions::TESTS, memory::TESTS].concat().iter() {
        suite.add(name, &[], test);
    }
    for machine in MACHINES {
        let tools = [machine.tools(), vec![machine.gxx]].concat();
        for &(name, test) in [calls::LINKED, exceptions::LINKED, memory::LINKED].concat().iter() {
            suite.add(format!("{}/{name}", machine.name), &tools, move || test(machine));
        }
    }
    suite.run()
}
