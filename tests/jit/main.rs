//! Code in memory: one module in a `Jit`, and many in an `Engine`.

#![allow(unsafe_code, reason = "it calls and frees compiled code")]

mod engine;
mod environments;
mod heap;
mod lifetime;
mod linking;
mod model;
mod programs;
mod thread_locals;

use std::process::ExitCode;

use legato::{Engine, Error, ErrorKind, Language, Module, Options};
use legato_testing::suite::Suite;

/// Adds each function as a test, under its name and that of its module.
macro_rules! add_tests {
    ($suite:expr, $($test:ident),* $(,)?) => {$(
        let group = module_path!().trim_start_matches("jit::");
        $suite.add(format!("{group}/{}", stringify!($test)), &[], $test);
    )*};
}
use add_tests;

fn main() -> ExitCode {
    if std::env::var_os(environments::DEBUGGEE).is_some() {
        return environments::run_as_debuggee();
    }
    let mut suite = Suite::default();
    environments::add_tests(&mut suite);
    linking::add_tests(&mut suite);
    engine::add_tests(&mut suite);
    lifetime::add_tests(&mut suite);
    thread_locals::add_tests(&mut suite);
    programs::add_tests(&mut suite);
    model::add_tests(&mut suite);
    suite.run()
}

/// The type of most functions in these tests.
type Nullary = extern "C-unwind" fn() -> i32;

fn ir(text: &str) -> Module {
    Module::from_text("test.ll", text, Language::LlvmIr)
}

fn new_engine() -> Engine {
    let mut options = Options::default();
    options.verify = true;
    Engine::new(&options).unwrap()
}

/// A module whose function `name` gives `value`.
fn constant(name: &str, value: i32) -> Module {
    ir(&format!("define i32 @{name}() {{ ret i32 {value} }}"))
}

/// The text of a function `name` that gives one more than `callee`.
fn successor(name: &str, callee: &str) -> String {
    format!(
        "define i32 @{name}() {{\n %x = call i32 @{callee}()\n %y = add i32 %x, 1\n ret i32 %y\n}}\n"
    )
}

#[track_caller]
fn function(engine: &Engine, name: &str) -> Nullary {
    // SAFETY: the tests only ask for functions of this type, and keep the engine while they call them.
    unsafe { engine.function(name) }.unwrap()
}

#[track_caller]
fn call(engine: &Engine, name: &str) -> i32 {
    function(engine, name)()
}

fn remove(engine: &Engine, names: &[&str]) -> Result<(), Error> {
    // SAFETY: the tests do not use what they have removed.
    unsafe { engine.remove(names) }
}

#[track_caller]
fn assert_misuse<T: std::fmt::Debug>(result: Result<T, Error>, reason: &str) {
    let error = result.unwrap_err();
    assert!(error.message().contains(reason), "{error}");
    assert_eq!(error.kind(), ErrorKind::Misuse);
}

/// The permissions of the mapping that holds `address`.
fn permissions(address: usize) -> String {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let line = maps.lines().find(|line| {
        let mut bounds = line.split([' ', '-']).map(|it| usize::from_str_radix(it, 16).unwrap());
        (bounds.next().unwrap()..bounds.next().unwrap()).contains(&address)
    });
    line.unwrap().split(' ').nth(1).unwrap().to_owned()
}
