//! Whole programs on the interpreter.

use legato_mir::Type;
use legato_mir::interpret::{Interpreter, Value};
use legato_testing::golden::{check, describe, files};
use legato_testing::load;

/// What the program prints, and how it ends.
fn run(source: &str, seed: u64) -> String {
    let program = load(source).unwrap_or_else(|error| panic!("{}", describe(source, &error)));
    let mut output = Vec::new();
    let mut interpreter = Interpreter::new(&program, seed);
    interpreter.set_output(&mut output);
    interpreter.set_step_limit(2_000_000);
    let ending = match interpreter.run_main(&["program", "argument"]) {
        Ok(status) => format!("status {status}\n"),
        Err(stop) => describe(source, &stop.into()),
    };
    drop(interpreter);
    String::from_utf8(output).unwrap() + &ending
}

#[test]
fn programs_print_the_same_under_any_seed() {
    for (path, source) in files("tests/run", "mir") {
        check(&path, "out", &run(&source, 1));
        assert_eq!(run(&source, 2), run(&source, 1));
    }
}

/// Blank lines part the cases of a file.
#[test]
fn faults_have_the_expected_place_and_message() {
    for (path, cases) in files("tests/faults", "mir") {
        check(&path, "out", &cases.split("\n\n").map(|case| run(case, 1)).collect::<String>());
    }
}

#[test]
fn the_host_shares_memory_with_the_program() {
    let source = "func @negate(%p: p0) -> i12 {
        bb.0:
          %old:_(i12) = G_LOAD %p :: (load (i12))
          %zero:_(i12) = G_CONSTANT 0
          %new:_(i12) = G_SUB %zero, %old
          G_STORE %new, %p :: (store (i12))
          G_RET %old
        }";
    let program = load(source).unwrap();
    let mut interpreter = Interpreter::new(&program, 0);
    let address = interpreter.allocate(&[0, 0xF0, 0xAA]).unwrap();
    interpreter.write(address, &[1]).unwrap();
    let negate = program.module.find("negate").unwrap();
    let results = interpreter.call(negate, &[Value::pointer(address)]).unwrap();
    assert_eq!(results, [Value::new(Type::int(12), 1)]);
    assert_eq!(interpreter.read(address, 3).unwrap(), [0xFF, 0x0F, 0xAA]);
}
