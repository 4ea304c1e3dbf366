//! Code that is built as distributions build it, or with attributes that concern its frame and its
//! registers: it still works, and each protection stops what it is there to stop.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use legato_testing::build::Build;
use legato_testing::golden::check_output;
use legato_testing::suite::{CLANG, MACHINES, Machine, Suite, output};

const LEGATO: &str = env!("CARGO_BIN_EXE_legato");
const READELF: &str = "llvm-readelf-22";
const SIGILL: i32 = 4;
const SIGABRT: i32 = 6;

type Test = fn(&Build);

fn main() -> ExitCode {
    let mut suite = Suite::default();
    let tests: [(&str, Test); 7] = [
        ("programs", programs),
        ("protectors", protectors),
        ("probes", probes),
        ("marks", marks),
        ("frames", frames),
        ("registers", registers),
        ("copies", copies),
    ];
    for machine in MACHINES {
        let tools = [machine.tools(), vec![CLANG, READELF, machine.gxx, machine.objdump]].concat();
        for level in ["-O0", "-O1", "-O2"] {
            for (name, test) in tests {
                // It has no marks on branch targets, and no flag that takes float registers away.
                if machine.is_riscv64() && ["marks", "copies"].contains(&name) {
                    continue;
                }
                suite.add(format!("{name}/{}{level}", machine.name), &tools, move || {
                    test(&Build::new(LEGATO, machine, level));
                });
            }
        }
    }
    suite.add("jit", &[CLANG], jit);
    suite.run()
}

fn distribution_flags(build: &Build) -> Vec<&'static str> {
    let common = ["-g", "-fstack-protector-strong", "-fstack-clash-protection"];
    [&common, build.machine.branch_protection()].concat()
}

fn link_program(build: &Build, source: &str, flags: &[&str]) -> PathBuf {
    build.link("program", &[build.object(source, flags, &[])], &[])
}

/// What the program prints, or else the signal that ends it.
fn outcome(build: &Build, program: &Path, arguments: &[&str]) -> Result<String, i32> {
    let mut command = build.machine.command(program);
    let result = command.args(arguments).current_dir(&build.folder).output().unwrap();
    match result.status.signal() {
        Some(signal) => Err(signal),
        None => Ok(String::from_utf8(result.stdout).unwrap()),
    }
}

fn disassembly(build: &Build, object: &Path) -> String {
    output(Command::new(build.machine.objdump).arg("-dr").arg(object))
}

/// Exceptions, tail calls and assembly all pass through prologues and epilogues.
fn programs(build: &Build) {
    for name in ["exceptions.cpp", "tail_calls.c", "assembly.c", "assembly_riscv64.c"] {
        let source = Path::new("tests/clang").join(name);
        if !build.machine.takes(&source) {
            continue;
        }
        let object = build.object(&source, &distribution_flags(build), &[]);
        let notes = output(Command::new(READELF).arg("-n").arg(&object));
        let features = if build.machine.is_x86_64() { "IBT, SHSTK" } else { "BTI, PAC" };
        assert_eq!(notes.contains(features), !build.machine.is_riscv64(), "{notes}");
        check_output(&source, &build.run(&[object], &[]));
    }
}

fn protectors(build: &Build) {
    const BUFFERS: &[&str] = &["array", "dynamic", "far", "tail"];
    const ALL: &[&str] = &["array", "dynamic", "far", "tail", "scalar"];
    for (flag, victims) in [
        ("-fstack-protector", BUFFERS),
        ("-fstack-protector-strong", ALL),
        ("-fstack-protector-all", ALL),
    ] {
        let program = link_program(build, "tests/hardening/overruns.c", &[flag]);
        for victim in victims {
            let run = |amount| outcome(build, &program, &[victim, amount]);
            assert_eq!(run("fit"), Ok("returned\n".into()), "{flag} {victim}");
            assert_eq!(run("overrun"), Err(SIGABRT), "{flag} {victim}");
        }
    }
}

fn probes(build: &Build) {
    let program = link_program(build, "tests/hardening/guard.c", &["-fstack-clash-protection"]);
    for frame in ["large", "dynamic", "aligned", "nested"] {
        let found = outcome(build, &program, &[frame]);
        assert_eq!(found, Ok("stopped at the guard\n".into()), "{frame}");
    }
}

/// QEMU checks the marks of AArch64 in a library that has the note. Nothing checks those of x86-64
/// in a user's process, so there they are counted.
fn marks(build: &Build) {
    let source = Path::new("tests/hardening/branches.c");
    let flags = [distribution_flags(build), vec!["-fPIC", "-DLIBRARY"]].concat();
    let object = build.object(source, &flags, &[]);
    let code = disassembly(build, &object);
    let library = build.link("library.so", &[object], &["-shared", "-nostartfiles"]);
    let program = build.link("program", &[build.object(source, &[], &[]), library], &[]);
    check_output(source, &outcome(build, &program, &[]).unwrap());
    if build.machine.is_x86_64() {
        // Six exported functions, one whose address is taken, three labels, and the two calls of the
        // function that uses `setjmp`.
        assert_eq!(code.matches("endbr64").count(), 12, "{code}");
        assert!(code.contains("notrack jmp"), "{code}");
    } else if !build.machine.is_host() {
        assert_eq!(outcome(build, &program, &["stray"]), Err(SIGILL));
    }
}

fn frames(build: &Build) {
    let source = Path::new("tests/hardening/frames.c");
    let object = build.object(source, &["-fstack-protector-strong"], &[]);
    check_output(source, &build.run(&[object], &[]));
}

fn registers(build: &Build) {
    let source = PathBuf::from(format!("tests/hardening/registers_{}.c", build.machine.name));
    let mut flags = Vec::new();
    if !build.machine.is_riscv64() {
        flags.extend(["-mgeneral-regs-only", "-mno-red-zone"]);
    }
    if !build.machine.is_x86_64() {
        flags.extend(["-ffixed-x20", "-ffixed-x27"]);
    }
    check_output(&source, &build.run(&[build.object(&source, &flags, &[])], &[]));
}

fn copies(build: &Build) {
    let source = Path::new("tests/hardening/copies.c");
    let object = build.object(source, &["-mgeneral-regs-only", "-DLIBRARY"], &[]);
    let code = disassembly(build, &object);
    for forbidden in ["memcpy", "memset", "xmm", "\tq", ", q", "\tv"] {
        assert!(!code.contains(forbidden), "{forbidden}: {code}");
    }
    let library = build.link("library.so", &[object], &["-shared"]);
    check_output(source, &build.run(&[build.object(source, &[], &[]), library], &[]));
}

fn jit() {
    let build = Build::new(LEGATO, Machine::host(), "-O2");
    let source = Path::new("tests/clang/exceptions.cpp");
    let ir = build.ir(source, &distribution_flags(&build));
    check_output(source, &output(Command::new(LEGATO).arg("run").arg(ir)));
}
