//! Real gdb on executables and on code in memory, and LLVM's verifier on the DWARF.

mod large;
mod optimized;
mod stepping;

use std::path::Path;
use std::process::{Command, ExitCode};

use legato_testing::suite::{CLANG, MACHINES, Machine, Suite, output};

const LEGATO: &str = env!("CARGO_BIN_EXE_legato");
const PROGRAM: &str = "tests/debugger/walk.toy";
const DWARFDUMP: &str = "llvm-dwarfdump-22";

fn main() -> ExitCode {
    let mut suite = Suite::default();
    suite.add("executable", &["gdb", "cc"], || {
        with_executable(PROGRAM, "-O0", |program| sees_variables(&[program]))
    });
    suite.add("jit", &["gdb"], || sees_variables(&[LEGATO, "run", "-g", "-O0", PROGRAM]));
    suite.add("jit_without_debug_information", &["gdb"], || {
        let seen = gdb(&[LEGATO, "run", "-O0", PROGRAM], &["break toy_outer", "run", "backtrace"]);
        expect(&seen, &["#0", "in toy_outer ()", "#1", "in main ()", "#2", "legato"]);
    });
    suite.add("optimized", &["gdb", "cc"], || {
        with_executable(PROGRAM, "-O1", |program| {
            expect(&gdb(&[program], &["break walk.toy:9", "run", "backtrace"]), &BACKTRACE)
        });
    });
    suite.add("inlined", &["gdb", "cc"], || {
        with_executable(PROGRAM, "-O2", |program| {
            let seen = gdb(&[program], &["break walk.toy:9", "run", "backtrace", "info frame"]);
            let frames = BACKTRACE.map(|part| part.trim_start_matches("in "));
            expect(&seen, &frames);
            expect(&seen, &["inlined into frame 1"]);
        });
    });
    suite.add("mir", &["gdb"], || {
        let seen = gdb(
            &[LEGATO, "run", "-g", "-O0", "examples/collatz.mir"],
            &["break collatz.mir:18", "run", "backtrace"],
        );
        expect(&seen, &["%up:_(i300) = G_ADD", "in main () at examples/collatz.mir:33"]);
    });
    for machine in MACHINES {
        for level in ["-O0", "-O1", "-O2"] {
            let name = format!("verify/{}{level}", machine.name);
            suite.add(name, &[DWARFDUMP, machine.gcc], move || writes_valid_dwarf(machine, level));
        }
    }
    for level in ["-O0", "-O1", "-O2"] {
        suite.add(format!("clang{level}"), &["gdb", "cc", CLANG, DWARFDUMP], move || sees_c(level));
    }
    for level in ["-O1", "-O2"] {
        suite.add(format!("variables/c{level}"), &["gdb", "cc", CLANG], || {
            optimized::shows_variables_of_c(level)
        });
        suite.add(format!("variables/builder{level}"), &["gdb"], || {
            optimized::shows_variables_of_builder(level)
        });
        suite.add(format!("variables/odd_widths{level}"), &["gdb", "cc"], || {
            optimized::shows_odd_widths(level)
        });
        for machine in MACHINES {
            let name = format!("same_code/{}{level}", machine.name);
            suite.add(name, &[CLANG], move || optimized::leaves_code_alone(machine, level));
        }
    }
    suite.add("variables/behind_pointers", &["gdb", "cc", CLANG], optimized::hides_stale_pointees);
    suite.add("variables/moved_stores", &["gdb", "cc"], optimized::matches_records_with_stores);
    suite.add("variables/epilogue", &["gdb", "cc"], optimized::hides_released_frame);
    suite.add("large/aliases", &[], large::many_variables_in_one_slot);
    suite.add("large/scopes", &[], large::deep_scopes);
    suite.add("large/fragments", &[DWARFDUMP], large::many_fragments);
    for machine in MACHINES {
        let name = format!("stepping/{}", machine.name);
        suite.add(name, &stepping::tools(machine), move || stepping::check_programs(machine));
    }
    suite.run()
}

fn writes_valid_dwarf(machine: Machine, level: &str) {
    for source in [PROGRAM, "tests/programs/language.toy", "examples/collatz.mir"] {
        let folder = tempfile::tempdir().unwrap();
        for (command, name) in [("compile", "object"), ("build", "program")] {
            let file = folder.path().join(name);
            let arguments = [command, source, "-g", level, "--target", machine.triple];
            output(Command::new(LEGATO).args(arguments).arg("-o").arg(&file));
            let verdict = output(Command::new(DWARFDUMP).arg("--verify").arg(&file));
            assert!(verdict.contains("No errors."));
            let dump = output(Command::new(DWARFDUMP).arg(&file));
            assert!(dump.contains("version = 0x0005"));
        }
    }
}

fn sees_c(level: &str) {
    let folder = tempfile::tempdir().unwrap();
    let ir = folder.path().join("shapes.ll");
    output(
        Command::new(CLANG)
            .args(if level == "-O2" { &["-Xclang", "-disable-llvm-passes"][..] } else { &[] })
            .args(["-S", "-emit-llvm", "-g", level, "tests/debugger/shapes.c", "-o"])
            .arg(&ir),
    );
    with_executable(ir.to_str().unwrap(), level, |program| {
        assert!(output(Command::new(DWARFDUMP).args(["--verify", program])).contains("No errors."));
        let commands = [
            "break report",
            "run",
            "continue",
            "backtrace",
            "print scale",
            "up 2",
            "print index",
            "print shape",
            "print widths[1]",
            "whatis shape.print",
        ];
        let seen = gdb(&[program], &commands);
        expect(
            &seen,
            &[
                "#0",
                "shapes.c:15",
                "measure (",
                "shapes.c:18",
                "visit (",
                "shapes.c:26",
                "main (",
                "shapes.c:33",
                "$1 = 2\n",
            ],
        );
        if level == "-O0" {
            let shape = "\"square\", color = GREEN, sides = 4, grid = {{1, 2}, {3, 4}}, next = 0x0";
            expect(
                &seen,
                &["report (area=8)", "$2 = 1\n", shape, "$4 = 4\n", "int (*)(const char *)"],
            );
        }
    });
}

const BACKTRACE: [&str; 6] =
    ["inner (", "walk.toy:9", "in toy_outer (", "walk.toy:16", "in main (", "walk.toy:20"];

fn sees_variables(program: &[&str]) {
    let commands = [
        "break toy_outer",
        "run",
        "break walk.toy:9",
        "continue",
        "continue",
        "backtrace",
        "print total",
        "print i",
        "print small",
        "print point.y",
        "print *path",
        "delete",
        "advance 11",
        "print total",
        "up",
        "print path.points[1].x",
    ];
    let seen = gdb(program, &commands);
    expect(&seen, &["toy_outer (count=1", "walk.toy:15"]);
    expect(&seen, &BACKTRACE);
    let path = "$5 = {points = {{x = 1, y = 0.5}, {x = 7, y = 2.5}}, next = 0x0}";
    expect(&seen, &["$1 = 8\n", "$2 = 1\n", "$3 = -3", "$4 = 2.5\n", path, "$6 = 7\n", "$7 = 7\n"]);
}

fn with_executable(source: &str, level: &str, test: impl FnOnce(&str)) {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join(Path::new(source).file_stem().unwrap());
    output(Command::new(LEGATO).args(["build", "-g", level, source, "-o"]).arg(&program));
    test(program.to_str().unwrap());
}

/// All that gdb prints when it runs `commands` on a program with its arguments.
fn gdb(program: &[&str], commands: &[&str]) -> String {
    let mut gdb = Command::new("gdb");
    gdb.args(["-batch", "-nx", "-ex", "set breakpoint pending on"]).env_remove("DEBUGINFOD_URLS");
    let result = gdb
        .args(commands.iter().flat_map(|command| ["-ex", command]))
        .arg("--args")
        .args(program)
        .output()
        .unwrap();
    String::from_utf8([result.stdout, result.stderr].concat()).unwrap()
}

/// `seen` has all of `parts`, in this order.
#[track_caller]
fn expect(seen: &str, parts: &[&str]) {
    let mut rest = seen;
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else { panic!("no {part:?} in\n{seen}") };
        rest = after;
    }
}
