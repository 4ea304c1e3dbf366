//! C and C++ programs that need what a linker, a dynamic loader and the static libraries provide.
//!
//! Each gives zero from `main`, or else the line of the check that has failed.

use std::path::Path;
use std::process::Command;

use legato::{Engine, Level, Options, Target};
use legato_testing::suite::{CLANG, Suite, output};

use crate::{Nullary, call, ir};

pub fn add_tests(suite: &mut Suite) {
    for entry in std::fs::read_dir("tests/jit/programs").unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension != "h") {
            let name = format!("programs/{}", path.file_name().unwrap().display());
            suite.add(name, &[CLANG, "as"], move || runs(&path));
        }
    }
}

fn runs(source: &Path) {
    let target = Target::host().unwrap().to_string();
    let arguments = ["-S", "-emit-llvm", "-O1", "-w", "-target", &target, "-o", "-"];
    let module = ir(&output(Command::new(CLANG).args(arguments).arg(source)));
    let mut options = Options::default();

    let engine = Engine::new(&options).unwrap().with_redefinition();
    engine.add(&module).unwrap();
    // SAFETY: the programs are sound.
    unsafe { engine.run_constructors() };
    assert_eq!(call(&engine, "main"), 0);
    drop(engine);

    options.level = Some(Level::O0);
    let jit = module.jit(&options, &[]).unwrap();
    // SAFETY: likewise, and no `main` has parameters.
    let main: Nullary = unsafe {
        jit.run_constructors();
        jit.function("main").unwrap()
    };
    assert_eq!(main(), 0);
}
