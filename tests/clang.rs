//! C and C++ through clang: each program in `tests/clang` prints the `.out` file beside it, on each
//! target at each level, and those in `tests/clang/linking` do so however they are linked. One
//! program goes through rustc.
//!
//! clang and rustc also build the programs by themselves. Only that output can be blessed.

mod bitcode;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use legato_testing::build::Build;
use legato_testing::golden::{check, check_output, files};
use legato_testing::suite::{CLANG, MACHINES, Machine, Suite, output};

const LEGATO: &str = env!("CARGO_BIN_EXE_legato");
const LINKING: &str = "tests/clang/linking";

fn main() -> ExitCode {
    let mut suite = Suite::default();
    for machine in MACHINES {
        for level in ["-O0", "-O1", "-O2"] {
            add_builds(&mut suite, machine, level);
        }
    }
    // clang's back end refuses some operands of this program, which checks its own results.
    let has_reference = |source: &PathBuf| !source.ends_with("assembly_operands.c");
    for source in programs().filter(has_reference).filter(|source| Machine::host().takes(source)) {
        add_reference(&mut suite, vec![source]);
    }
    let linked = ["main.cpp", "library.cpp"].map(|name| Path::new(LINKING).join(name));
    add_reference(&mut suite, linked.to_vec());
    suite.add("jit", &[CLANG, "as"], jit);
    suite.add("interposition", &[CLANG, Machine::host().gxx], interposition);
    suite.add("polling", &["cc"], polling);
    suite.add("rustc", &["rustc", "cc"], rust_with_its_library);
    suite.add("no_assembler", &[], no_assembler);
    bitcode::add_tests(&mut suite);
    suite.run()
}

/// Adds a test of legato's build of each program, and of each linker.
fn add_builds(suite: &mut Suite, machine: Machine, level: &'static str) {
    let tools = [machine.tools(), vec![CLANG, machine.gxx]].concat();
    for source in programs().filter(|source| machine.takes(source)) {
        suite.add(format!("{}/{}{level}", source.display(), machine.name), &tools, move || {
            let build = Build::new(LEGATO, machine, level);
            let object = build.object(&source, language_flags(&source), &[]);
            check_output(&source, &build.run(&[object], &[]));
        });
    }
    let tools = [&tools[..], &["ld.lld-22"]].concat();
    for linker in ["bfd", "lld"] {
        suite.add(format!("linking/{}{level}/{linker}", machine.name), &tools, move || {
            links(&Build::new(LEGATO, machine, level), linker);
        });
    }
}

fn add_reference(suite: &mut Suite, sources: Vec<PathBuf>) {
    let name = format!("reference/{}", sources[0].display());
    let tools = [Machine::host().tools(), vec![CLANG, Machine::host().gxx]].concat();
    suite.add(name, &tools, move || clang_reference(&sources));
}

/// A toy program waits for threads that are written in C.
fn polling() {
    let folder = tempfile::tempdir().unwrap();
    let [peer, program] = ["peer.o", "waits"].map(|name| folder.path().join(name));
    output(Command::new("cc").args(["-c", "tests/polling/peer.c", "-o"]).arg(&peer));
    let mut build = Command::new(LEGATO);
    output(build.args(["build", "tests/polling/waits.toy"]).arg(&peer).arg("-o").arg(&program));
    let printed = output(Command::new("timeout").arg("60").arg(program));
    assert_eq!(printed, "50500 10\ntrue\n7\nticked\n");
}

fn jit() {
    for name in ["exceptions.cpp", "assembly.c", "tail_calls.c"] {
        let build = Build::new(LEGATO, Machine::host(), "-O2");
        let source = Path::new("tests/clang").join(name);
        let ir = build.ir(&source, &[]);
        check_output(&source, &output(Command::new(LEGATO).arg("run").arg(ir)));
    }
}

fn programs() -> impl Iterator<Item = PathBuf> {
    let sources = ["c", "cpp"].into_iter().flat_map(|extension| files("tests/clang", extension));
    sources.map(|(path, _)| path)
}

fn language_flags(source: &Path) -> &'static [&'static str] {
    if source.ends_with("specifications.cpp") { &["-std=c++14"] } else { &[] }
}

/// Runs clang's own build of `sources`. The first has the `.out` file.
fn clang_reference(sources: &[PathBuf]) {
    let build = Build::new(LEGATO, Machine::host(), "-O2");
    let compile = |source: &PathBuf| {
        let object = build.folder.path().join(source.file_name().unwrap()).with_extension("o");
        let mut clang = Command::new(CLANG);
        clang.args(["-c", "-w", build.level]).args(language_flags(source));
        output(clang.arg(source).arg("-o").arg(&object));
        object
    };
    let objects: Vec<PathBuf> = sources.iter().map(compile).collect();
    check(&sources[0], "out", &build.run(&objects, &[]));
}

fn links(build: &Build, linker: &str) {
    // The compiler driver looks for a linker by this name, in the folder that `-B` gives it.
    let lld = output(Command::new(CLANG).arg("-print-prog-name=ld.lld"));
    std::os::unix::fs::symlink(lld.trim(), build.folder.path().join("ld.lld")).unwrap();
    let main = Path::new(LINKING).join("main.cpp");
    let library = Path::new(LINKING).join("library.cpp");
    let chosen = format!("-fuse-ld={linker}");
    let apart = ["--function-sections", "--data-sections"];

    let objects = [&main, &library].map(|source| build.object(source, &[], &apart));
    for kind in ["-pie", "-static"] {
        check_output(&main, &build.run(&objects, &[&chosen, kind, "-Wl,--gc-sections"]));
    }
    let shared =
        build.link("library.so", &[build.object(&library, &["-fPIC"], &[])], &[&chosen, "-shared"]);
    check_output(&main, &build.run(&[build.object(&main, &[], &[]), shared], &[&chosen]));
}

fn interposition() {
    let build = Build::new(LEGATO, Machine::host(), "-O2");
    let source = Path::new(LINKING).join("interposed.c");
    let library = build.object(&source, &["-fPIC", "-DLIBRARY"], &[]);
    let shared = build.link("library.so", &[library], &["-shared"]);
    check_output(&source, &build.run(&[build.object(&source, &[], &[]), shared], &[]));
}

/// rustc puts the standard library into the IR only if it also links.
fn rust_with_its_library() {
    let folder = tempfile::tempdir().unwrap();
    let source = Path::new("tests/rustc/runtime.rs");
    let flags = ["--edition=2024", "-O", "-Clto=fat", "--emit=llvm-ir,link", "--out-dir"];
    output(Command::new("rustc").arg(source).args(flags).arg(folder.path()));
    let reference = output(&mut Command::new(folder.path().join("runtime")));
    check(source, "out", &reference);
    for level in ["-O0", "-O1", "-O2"] {
        let program = folder.path().join("program");
        let mut legato = Command::new(LEGATO);
        legato.args(["build", "-g", "--verify", level]).arg(folder.path().join("runtime.ll"));
        output(legato.arg("-o").arg(&program));
        check_output(source, &output(&mut Command::new(program)));
    }
}

fn no_assembler() {
    let folder = tempfile::tempdir().unwrap();
    let compile = |template: &str| {
        let ir =
            format!("define void @f() {{\n call void asm \"{template}\", \"\"()\n ret void\n}}");
        std::fs::write(folder.path().join("f.ll"), ir).unwrap();
        let mut legato = Command::new(LEGATO);
        legato
            .current_dir(&folder)
            .env("PATH", folder.path())
            .args(["compile", "f.ll"])
            .output()
            .unwrap()
    };
    assert!(compile("").status.success());
    let report = String::from_utf8(compile("nop").stderr).unwrap();
    assert!(report.contains("install GNU binutils") && report.lines().count() == 1, "{report}");
}
