//! What gdb shows of optimized code, and that `-g` leaves the code as it is.

use std::path::Path;
use std::process::Command;

use legato_testing::differential::programs::{describe, generate};
use legato_testing::suite::{CLANG, Machine, output};

use crate::{LEGATO, PROGRAM, expect, gdb, with_executable};

const SOURCE: &str = "tests/debugger/optimized.c";

/// Has clang translate `source` for legato's `level`: with its own passes for `-O1`, and else without.
fn translate(source: &Path, machine: Machine, level: &str, ir: &Path) {
    let mut clang = Command::new(CLANG);
    clang.args(["-w", "-g", "-O2", "-S", "-emit-llvm", "-target", machine.triple]);
    if level == "-O2" {
        clang.args(["-Xclang", "-disable-llvm-passes"]);
    }
    if source.extension().is_some_and(|extension| extension == "cpp") {
        clang.arg("-std=c++20");
    }
    output(clang.arg(source).arg("-o").arg(ir));
}

pub fn shows_variables_of_c(level: &str) {
    let folder = tempfile::tempdir().unwrap();
    let ir = folder.path().join("optimized.ll");
    translate(SOURCE.as_ref(), Machine::host(), level, &ir);
    let in_caller = ["continue", "up", "info args", "info locals"];
    let commands = [
        &["break main", "run", "break mark", "break unused", "break optimized.c:88"][..],
        &in_caller,
        &["continue", "info args"],
        &in_caller.repeat(7),
        &["continue", "print numbers[0]", "print numbers[1]"],
    ];
    with_executable(ir.to_str().unwrap(), level, |program| {
        let seen = gdb(&[program], &commands.concat());
        expect(&seen, &["lost = <optimized out>\nkept = 21\n"]);
        expect(&seen, &["ignored = ", "b = 2\n", "last = "]);
        expect(&seen, &["base = -8\nshifted = -2\n", "widened = -8\nhalf = 0.5\n"]);
        expect(&seen, &["pair = {low = 3, high = -4.6116860184273879e+18}"]);
        expect(&seen, &["inner (depth=5)", "doubled = 10\n"]);
        expect(&seen, &["early = {10, 11, 12,", "late = {20, 21, 22,"]);
        expect(&seen, &["hidden (name=7)", "name = 7\nname = <optimized out>\n"]);
        expect(&seen, &["aligned (", "numbers = {5, 6, 7, 8, 9, 10, 11, 12}"]);
        expect(&seen, &["$1 = <optimized out>\n$2 = 41\n"]);
        // clang's passes make the caller pass nothing for these, and lose the others.
        if level == "-O2" {
            expect(&seen, &["ignored = 31\n", "last = 71\n", "is_small = true\n"]);
            expect(&seen, &["wide = -13835058055282163712\n"]);
        }
    });
}

pub fn hides_stale_pointees() {
    let folder = tempfile::tempdir().unwrap();
    let ir = folder.path().join("pointees.ll");
    translate("tests/debugger/pointees.cpp".as_ref(), Machine::host(), "-O2", &ir);
    let commands = [
        &[
            "break pointees.cpp:13",
            "break pointees.cpp:23",
            "break pointees.cpp:33",
            "break pointees.cpp:41",
        ][..],
        &["break pointees.cpp:53", "break pointees.cpp:68"],
        &["run", "print large.a", "print large.b"],
        &["continue", "print numbers[0]"],
        &["continue", "print result.a", "print result.b"],
        &["continue", "continue", "print large.a", "print large.b", "delete 4"],
        &["continue", "print result.a"],
        &["continue", "print all[1].a"],
    ];
    with_executable(ir.to_str().unwrap(), "-O2", |program| {
        let seen = gdb(&[program], &commands.concat());
        expect(&seen, &["$1 = <optimized out>\n$2 = 2\n"]);
        expect(&seen, &["$3 = <optimized out>\n"]);
        expect(&seen, &["$4 = <optimized out>\n$5 = 2\n"]);
        expect(&seen, &["$6 = <optimized out>\n$7 = 2\n"]);
        expect(
            &seen,
            &["inlined (", "$8 = <optimized out>\n", "merged (", "$9 = <optimized out>\n"],
        );
    });
}

pub fn matches_records_with_stores() {
    let commands = [&["break mark", "run"][..], &["up", "print cell", "continue"].repeat(6)];
    with_executable("tests/debugger/assignments.ll", "-O1", |program| {
        let seen = gdb(&[program], &commands.concat());
        expect(
            &seen,
            &[
                "$1 = 1\n",
                "$2 = <optimized out>\n",
                "$3 = <optimized out>\n",
                "$4 = 3\n",
                "$5 = <optimized out>\n",
                "$6 = 5\n",
            ],
        );
    });
}

pub fn hides_released_frame() {
    let commands =
        ["break assignments.c:4", "run", "print cell", "stepi", "print cell", "info line 77"];
    with_executable("tests/debugger/assignments.ll", "-O1", |program| {
        let seen = gdb(&[program], &commands);
        expect(&seen, &["$1 = 5\n", "$2 = <optimized out>\n", "Line number 77 is out of range"]);
    });
}

pub fn shows_variables_of_builder(level: &str) {
    let commands = ["break walk.toy:9", "run", "info locals", "print point"];
    let seen = gdb(&[LEGATO, "run", "-g", level, PROGRAM], &commands);
    expect(
        &seen,
        &["total = 7\ni = 0\nsmall = -3", "total = 7\n", "$1 = {x = 7, y = <optimized out>}"],
    );
}

pub fn shows_odd_widths(level: &str) {
    with_executable("tests/debugger/wide.toy", level, |program| {
        let seen = gdb(&[program], &["break wide.toy:9", "run", "info locals"]);
        expect(&seen, &["negative = -3541774862152233910273\n"]);
        expect(&seen, &["large = 4281743078117879643174857908348485409148239875\n"]);
    });
}

pub fn leaves_code_alone(machine: Machine, level: &str) {
    let folder = tempfile::tempdir().unwrap();
    let random = folder.path().join("random.cpp");
    std::fs::write(&random, describe(&generate(legato_testing::seed(), true))).unwrap();
    let mut inputs =
        vec![PROGRAM.into(), "tests/programs/language.toy".into(), "examples/collatz.mir".into()];
    for (source, name) in [(SOURCE.as_ref(), "optimized.ll"), (random.as_path(), "random.ll")] {
        let ir = folder.path().join(name);
        translate(source, machine, level, &ir);
        inputs.push(ir);
    }
    for input in inputs {
        let listing = |flags: &[&str]| {
            let mut legato = Command::new(LEGATO);
            legato.args(["compile", level, "--target", machine.triple, "--emit", "asm", "-o", "-"]);
            output(legato.args(flags).arg(&input))
        };
        assert_eq!(listing(&[]), listing(&["-g"]), "{}", input.display());
    }
}
