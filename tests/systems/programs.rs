//! Whole programs: C and C++ against clang's own build, and the toy examples through `legato build`.

use std::path::{Path, PathBuf};
use std::process::Command;

use legato_testing::golden::check_output;
use legato_testing::suite::{Suite, output};

use crate::toolchain::{FOLDER, System, Workshop, legato};

/// The flags of clang and of legato in each build of a program.
const BUILDS: [(&[&str], &[&str]); 2] = [
    (&["-O0", "-gdwarf", "-fstack-protector-all"], &["-O0", "-g"]),
    (&["-O2", "-gdwarf"], &["-O2", "-g", "--function-sections", "--data-sections"]),
];

const VERIFIERS: [&str; 4] =
    ["llvm-dwarfdump-22", "llvm-objdump-22", "llvm-readobj-22", "dsymutil-22"];

fn source(name: &str) -> PathBuf {
    Path::new(FOLDER).join(name)
}

pub fn add_tests(suite: &mut Suite, system: System) {
    let tools = [system.tools(), VERIFIERS.to_vec()].concat();
    let mut add = |name: &str, test: fn(&Workshop)| {
        suite.add(format!("{}/{name}", system.name), &tools, move || test(&Workshop::new(system)));
    };
    add("examples", examples);
    add("cc", cc);
    add("linking", |shop| compare_with_clang(shop, "linking.c", &[]));
    add("operations", |shop| compare_with_clang(shop, "operations.c", &[]));
    add("smashed-stack", smashed_stack);
    if system.is_msvc() {
        add("templates", |shop| compare_with_clang(shop, "templates.cpp", &[]));
    } else {
        // On macOS, the loader finds the C++ library's symbols.
        add("exceptions", |shop| {
            let is_macos = shop.system.target.is_macos();
            let flags: &[&str] = if is_macos { &["-Wl,-undefined,dynamic_lookup"] } else { &[] };
            compare_with_clang(shop, "exceptions.cpp", flags);
            compare_with_clang(shop, "templates.cpp", flags);
        });
    }
    if system.target.is_windows() {
        add("dll", dll);
    }
    if system.target.is_mingw() {
        add("unwinding", unwinding);
    }
}

/// A program has two halves, of which the second is its source with `SECOND` defined. It prints the
/// same when legato compiles both, or one, as when clang does.
fn compare_with_clang(shop: &Workshop, name: &str, link_flags: &[&str]) {
    let source = source(name);
    let halves = ["-DFIRST", "-DSECOND"];
    let exceptions = if shop.system.is_msvc() { "-fno-exceptions" } else { "-fexceptions" };
    let peers = halves.map(|half| shop.by_clang(&source, &["-O1", half, exceptions]));
    let expected = shop.run(&peers, link_flags);
    assert!(expected.lines().count() > 3, "{expected}");
    for (index, (clang_flags, flags)) in BUILDS.into_iter().enumerate() {
        let compile = |half| {
            shop.by_legato(&shop.ir(&source, &[clang_flags, &[half, exceptions]].concat()), flags)
        };
        let second = if index == 0 { compile(halves[1]) } else { peers[1].clone() };
        let objects = [compile(halves[0]), second];
        let program = shop.link(&objects, link_flags);
        assert_eq!(shop.system.run(&program), expected, "{name} {flags:?}");
        verify_tables(shop, &objects[0], &program);
    }
}

/// LLVM's tools accept the unwind tables and the debug information.
fn verify_tables(shop: &Workshop, object: &Path, program: &Path) {
    let [dwarfdump, objdump, readobj, dsymutil] = VERIFIERS;
    let without_warnings = |command: &mut Command| {
        let result = command.output().unwrap();
        assert_eq!(String::from_utf8_lossy(&result.stderr), "", "{command:?}");
        let printed = String::from_utf8_lossy(&result.stdout).into_owned();
        assert!(result.status.success(), "{command:?}\n{printed}");
        printed
    };
    let mut tables = without_warnings(Command::new(objdump).arg("--unwind-info").arg(object));
    if shop.system.target.is_windows() {
        // `llvm-objdump` passes over the tables of comdats.
        tables = without_warnings(Command::new(readobj).arg("--unwind").arg(object));
    }
    assert!(tables.contains("Entry at offset") || tables.contains("UnwindCodes"), "{tables}");
    let mut described = object.to_owned();
    if shop.system.target.is_macos() {
        without_warnings(Command::new(dwarfdump).arg("--verify").arg(object));
        described = shop.path("program.dwarf");
        without_warnings(
            Command::new(dsymutil).arg("--flat").arg(program).arg("-o").arg(&described),
        );
    }
    without_warnings(Command::new(dwarfdump).arg("--verify").arg(&described));
    let main = without_warnings(Command::new(dwarfdump).arg("--name=main").arg(&described));
    assert!(main.contains("DW_AT_low_pc"), "{main}");
}

fn examples(shop: &Workshop) {
    let system = shop.system;
    let program = shop.path("example.exe");
    for (name, level) in
        [("mandelbrot", "-O0"), ("modpow", "-O1"), ("nbody", "-O2"), ("simd", "-O2")]
    {
        let source = Path::new("examples").join(name).with_extension("toy");
        let mut build = legato();
        build.args(["build", "--verify", level, "--target", &system.target.to_string()]);
        // The loader knows only chained fixups, which clang asks for only for later systems.
        build.env(
            "CCC_OVERRIDE_OPTIONS",
            if system.target.is_macos() { "#+-Wl,-fixup_chains" } else { "#" },
        );
        output(system.with_libraries(&mut build).arg(&source).arg("-o").arg(&program));
        check_output(&source, &system.run(&program));
    }
}

/// `legato cc` knows the options that clang gives its front end for the system.
fn cc(shop: &Workshop) {
    let source = source("linking.c");
    let halves = ["-DFIRST", "-DSECOND"];
    let objects = halves.map(|half| {
        let object = shop.path(&format!("half{half}.o"));
        let mut cc = legato();
        cc.args(["cc", "-target", shop.system.triple, "-c", "-O2", "-gdwarf", half]);
        cc.args(["-Wno-everything", "-Werror=unused-command-line-argument"]);
        output(shop.system.with_libraries(&mut cc).arg(&source).arg("-o").arg(&object));
        object
    });
    let peers = halves.map(|half| shop.by_clang(&source, &["-O1", half]));
    assert_eq!(shop.run(&objects, &[]), shop.run(&peers, &[]));
}

fn smashed_stack(shop: &Workshop) {
    let ir = shop.ir(&source("smash.c"), &["-O1", "-fstack-protector-all"]);
    let program = shop.link(&[shop.by_legato(&ir, &["-O1"])], &[]);
    let result = shop.system.command(&program).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&result.stdout).trim_end(), "intact");
    assert!(!result.status.success());
}

fn dll(shop: &Workshop) {
    let compile = |half| shop.by_legato(&shop.ir(&source("dll.c"), &["-O1", half]), &["-O1"]);
    let imports = shop.path("library.lib");
    let mut linker = shop.system.linker();
    linker.arg("-shared").arg(compile("-DSECOND")).arg("-o").arg(shop.path("library.dll"));
    match shop.system.is_msvc() {
        true => linker.arg("-Wl,/noentry"),
        false => linker.arg(format!("-Wl,--out-implib,{}", imports.display())),
    };
    output(&mut linker);
    assert_eq!(shop.run(&[compile("-DFIRST"), imports], &[]), "41 42 42 7 1\n");
}

/// Windows' unwinder finds the caller's registers from each instruction of each kind of frame.
fn unwinding(shop: &Workshop) {
    let stepper = shop.by_clang(&source("stepper.c"), &["-O1"]);
    for level in ["-O0", "-O2"] {
        let frames = shop.by_legato(&shop.ir(&source("frames.c"), &[level]), &[level]);
        assert_eq!(shop.run(&[stepper.clone(), frames], &[]), "ok\n", "{level}");
    }
}
