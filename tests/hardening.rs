//! Code that is built as distributions build it, or with attributes that concern its frame and its
//! registers: it still works, and each protection stops what it is there to stop.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use legato_testing::suite::{MACHINES, Machine, Suite, output};

const LEGATO: &str = env!("CARGO_BIN_EXE_legato");
const CLANG: &str = "clang-22";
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
        for level in ["-O0", "-O2"] {
            for (name, test) in tests {
                suite.add(format!("{name}/{}{level}", machine.name), &tools, move || {
                    test(&Build::new(machine, level));
                });
            }
        }
    }
    suite.add("jit", &[CLANG], jit);
    suite.run()
}

struct Build {
    machine: Machine,
    level: &'static str,
    folder: tempfile::TempDir,
}

impl Build {
    fn new(machine: Machine, level: &'static str) -> Build {
        Build { machine, level, folder: tempfile::tempdir().unwrap() }
    }

    fn distribution_flags(&self) -> Vec<&'static str> {
        let of_target = match self.machine.is_x86_64() {
            true => "-fcf-protection",
            false => "-mbranch-protection=standard",
        };
        vec!["-g", "-fstack-protector-strong", "-fstack-clash-protection", of_target]
    }

    fn ir(&self, source: &str, flags: &[&str]) -> PathBuf {
        let ir = self.folder.path().join("module.ll");
        let mut clang = Command::new(CLANG);
        clang.args(["-S", "-emit-llvm", "-w", self.level, "-target", self.machine.triple]);
        output(clang.args(flags).arg(Path::new("tests").join(source)).arg("-o").arg(&ir));
        ir
    }

    /// Any warning is a failure.
    fn object(&self, source: &str, flags: &[&str]) -> PathBuf {
        let object = self.folder.path().join(source.replace('/', "_")).with_extension("o");
        let mut legato = Command::new(LEGATO);
        legato.args(["compile", "--verify", self.level]).arg(self.ir(source, flags));
        let result = legato.arg("-o").arg(&object).output().unwrap();
        assert_eq!(String::from_utf8(result.stderr).unwrap(), "");
        object
    }

    fn link(&self, name: &str, inputs: &[&Path], flags: &[&str]) -> PathBuf {
        let linked = self.folder.path().join(name);
        let mut gxx = Command::new(self.machine.gxx);
        output(gxx.args(inputs).args(flags).args(["-pthread", "-o"]).arg(&linked));
        linked
    }

    fn program(&self, source: &str, flags: &[&str]) -> PathBuf {
        self.link("program", &[&self.object(source, flags)], &[])
    }

    /// What the program prints, or else the signal that ends it.
    fn run(&self, program: &Path, arguments: &[&str]) -> Result<String, i32> {
        let mut command = self.machine.command(program);
        let result = command.args(arguments).current_dir(&self.folder).output().unwrap();
        match result.status.signal() {
            Some(signal) => Err(signal),
            None => Ok(String::from_utf8(result.stdout).unwrap()),
        }
    }

    fn disassembly(&self, object: &Path) -> String {
        output(Command::new(self.machine.objdump).arg("-dr").arg(object))
    }
}

fn expected_output(source: &str) -> String {
    fs::read_to_string(Path::new("tests").join(source).with_extension("out")).unwrap()
}

/// Exceptions, tail calls and assembly all pass through prologues and epilogues.
fn programs(build: &Build) {
    for source in ["clang/exceptions.cpp", "clang/tail_calls.c", "clang/assembly.c"] {
        let object = build.object(source, &build.distribution_flags());
        let notes = output(Command::new(READELF).arg("-n").arg(&object));
        let features = if build.machine.is_x86_64() { "IBT, SHSTK" } else { "BTI, PAC" };
        assert!(notes.contains(features), "{notes}");
        let program = build.link("program", &[&object], &[]);
        assert_eq!(build.run(&program, &[]), Ok(expected_output(source)));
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
        let program = build.program("hardening/overruns.c", &[flag]);
        for victim in victims {
            assert_eq!(build.run(&program, &[victim, "fit"]), Ok("returned\n".into()));
            assert_eq!(build.run(&program, &[victim, "overrun"]), Err(SIGABRT), "{flag} {victim}");
        }
    }
}

fn probes(build: &Build) {
    let program = build.program("hardening/guard.c", &["-fstack-clash-protection"]);
    for frame in ["large", "dynamic", "aligned", "nested"] {
        assert_eq!(build.run(&program, &[frame]), Ok("stopped at the guard\n".into()), "{frame}");
    }
}

/// QEMU checks the marks of AArch64 in a library that has the note. Nothing checks those of x86-64
/// in a user's process, so there they are counted.
fn marks(build: &Build) {
    let flags = [build.distribution_flags(), vec!["-fPIC", "-DLIBRARY"]].concat();
    let object = build.object("hardening/branches.c", &flags);
    let code = build.disassembly(&object);
    let library = build.link("library.so", &[&object], &["-shared", "-nostartfiles"]);
    let program =
        build.link("program", &[&build.object("hardening/branches.c", &[]), &library], &[]);
    assert_eq!(build.run(&program, &[]), Ok(expected_output("hardening/branches.c")));
    if build.machine.is_x86_64() {
        // Five exported functions, one whose address is taken, two labels, and the two calls of the
        // function that uses `setjmp`.
        assert_eq!(code.matches("endbr64").count(), 10, "{code}");
        assert!(code.contains("notrack jmp"), "{code}");
    } else if !build.machine.is_host() {
        assert_eq!(build.run(&program, &["stray"]), Err(SIGILL));
    }
}

fn frames(build: &Build) {
    let program = build.program("hardening/frames.c", &["-fstack-protector-strong"]);
    assert_eq!(build.run(&program, &[]), Ok(expected_output("hardening/frames.c")));
}

fn registers(build: &Build) {
    let source = format!("hardening/registers_{}.c", build.machine.name);
    let mut flags = vec!["-mgeneral-regs-only", "-mno-red-zone"];
    if !build.machine.is_x86_64() {
        flags.extend(["-ffixed-x20", "-ffixed-x27"]);
    }
    let program = build.program(&source, &flags);
    assert_eq!(build.run(&program, &[]), Ok(expected_output(&source)));
}

fn copies(build: &Build) {
    let object = build.object("hardening/copies.c", &["-mgeneral-regs-only", "-DLIBRARY"]);
    let code = build.disassembly(&object);
    for forbidden in ["memcpy", "memset", "xmm", "\tq", ", q", "\tv"] {
        assert!(!code.contains(forbidden), "{forbidden}: {code}");
    }
    let library = build.link("library.so", &[&object], &["-shared"]);
    let program = build.link("program", &[&build.object("hardening/copies.c", &[]), &library], &[]);
    assert_eq!(build.run(&program, &[]), Ok(expected_output("hardening/copies.c")));
}

fn jit() {
    let build = Build::new(Machine::host(), "-O2");
    let ir = build.ir("clang/exceptions.cpp", &build.distribution_flags());
    let printed = output(Command::new(LEGATO).arg("run").arg(ir));
    assert_eq!(printed, expected_output("clang/exceptions.cpp"));
}
