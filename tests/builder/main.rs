//! What the builder makes, run in memory and linked with programs from gcc.

#![allow(unsafe_code, reason = "compiled code is called")]

mod calls;
mod debugger;
mod errors;
mod exceptions;
mod harness;
mod memory;
mod misuse;
mod opcodes;
mod operations;
mod symbols;

use std::process::ExitCode;

use legato_testing::suite::{MACHINES, Machine, Suite};

/// A test that links programs for one target.
type LinkedTest = (&'static str, fn(Machine));
/// A test that needs no tools.
type Test = (&'static str, fn());

fn main() -> ExitCode {
    let mut suite = Suite::default();
    let tests = [
        calls::TESTS,
        errors::TESTS,
        exceptions::TESTS,
        memory::TESTS,
        misuse::TESTS,
        opcodes::TESTS,
        operations::TESTS,
        symbols::TESTS,
    ];
    for (name, test) in tests.concat() {
        suite.add(name, &[], test);
    }
    suite.add("debugger", &["gdb", Machine::host().gcc], debugger::sees_unions_and_packed_structs);
    suite.add("nested", &[], debugger::nested_functions_keep_their_own_scopes);
    for machine in MACHINES {
        let tools = [machine.tools(), vec![machine.gxx]].concat();
        for (name, test) in
            [calls::LINKED, exceptions::LINKED, memory::LINKED, symbols::LINKED].concat()
        {
            suite.add(format!("{}/{name}", machine.name), &tools, move || test(machine));
        }
    }
    suite.run()
}
