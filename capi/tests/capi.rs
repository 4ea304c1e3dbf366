//! The header is what the source says, and programs in C, C++ and Python work with both libraries.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use legato_testing::golden;
use legato_testing::suite::{Machine, Suite, output};

fn main() -> ExitCode {
    let host = Machine::host();
    let mut suite = Suite::default();
    suite.add("header", &[], header);
    for library in ["liblegato_c.a", "liblegato_c.so"] {
        suite.add(format!("example/{library}"), &[host.gcc], move || {
            let folder = tempfile::tempdir().unwrap();
            let program = build(host.gcc, "examples/engine.c", library, folder.path());
            assert_eq!(output(&mut Command::new(program)), "13\n144\n");
        });
    }
    suite.add("example/c++", &[host.gxx], move || {
        let folder = tempfile::tempdir().unwrap();
        let program = build(host.gxx, "examples/engine.c", "liblegato_c.so", folder.path());
        assert_eq!(output(&mut Command::new(program)), "13\n144\n");
    });
    suite.add("example/python", &["python3"], || {
        let mut python = Command::new("python3");
        let printed = output(python.arg("examples/engine.py").arg(built("liblegato_c.so")));
        let lines: Vec<&str> = printed.lines().collect();
        assert_eq!(lines[0], "4.5 0.0");
        assert!(lines[1].starts_with("line 5: ") && lines[1].contains("%y"), "{printed}");
        assert_eq!(lines[2], "2 multiplications on AArch64");
    });
    suite.add("checks", &[host.gcc], move || {
        let folder = tempfile::tempdir().unwrap();
        let program = build(host.gcc, "tests/checks.c", "liblegato_c.so", folder.path());
        let object = folder.path().join("main.o");
        assert_eq!(output(Command::new(program).arg(&object)).trim(), env!("CARGO_PKG_VERSION"));
        let linked = folder.path().join("main");
        output(Command::new(host.gcc).arg(object).arg("-o").arg(&linked));
        output(&mut Command::new(linked));
    });
    suite.run()
}

fn header() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src("src/lib.rs").generate();
    let mut header = Vec::new();
    bindings.unwrap().write(&mut header);
    golden::check(Path::new("include/legato"), "h", &String::from_utf8(header).unwrap());
}

/// Cargo puts the libraries beside this test.
fn built(library: &str) -> PathBuf {
    std::env::current_exe().unwrap().with_file_name(library)
}

fn build(compiler: &str, source: &str, library: &str, folder: &Path) -> PathBuf {
    let program = folder.join("program");
    let mut command = Command::new(compiler);
    command.args(["-Wall", "-Wextra", "-Werror", "-Iinclude", "-s", source]);
    output(command.arg(built(library)).args(["-lm", "-pthread", "-o"]).arg(&program));
    program
}
