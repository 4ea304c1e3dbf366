//! `legato cargo`, on a workspace with each kind of crate and with no dependencies.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use legato_testing::suite::{Suite, output};

use super::{LEGATO, Project};

const TOOLS: [&str; 4] = ["ar", "cargo", "cc", "readelf"];

const PROGRAM: &str = r#"
#[derive(macros::Named)]
struct Widget;

fn fail() {
    panic!("on purpose");
}

fn main() {
    let caught = std::panic::catch_unwind(fail).is_err();
    println!("{} {} {} {caught} {}", Widget::NAME, env!("MADE"), library::twice(21), shared::one());
}

#[test]
#[should_panic(expected = "overflow")]
fn overflow_is_checked() {
    assert!(cfg!(debug_assertions));
    library::twice(std::hint::black_box(i32::MAX));
}
"#;

const LIBRARY: &str = r#"
/// ```
/// assert_eq!(library::twice(2), 4);
/// ```
pub fn twice(number: i32) -> i32 {
    number * 2
}

#[unsafe(no_mangle)]
pub extern "C" fn digits(number: i32) -> usize {
    twice(number).to_string().len()
}
"#;

const MACROS: &str = r#"
#[proc_macro_derive(Named)]
pub fn named(item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let name = item.into_iter().nth(1).unwrap();
    format!("impl {name} {{ const NAME: &str = \"{name}\"; }}").parse().unwrap()
}
"#;

pub fn add_tests(suite: &mut Suite) {
    suite.add("cargo/each_kind_of_crate", &TOOLS, each_kind_of_crate);
    suite.add("cargo/levels", &TOOLS, levels);
    suite.add("cargo/settings", &TOOLS, settings);
    suite.add("cargo/command_lines", &TOOLS, command_lines);
    suite.add("cargo/cache", &TOOLS, cache);
}

fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n{rest}")
}

/// One package, with a program and a library.
fn package(program: &str) -> Project {
    let manifest = manifest("library", "[workspace]");
    Project::new(&[("Cargo.toml", &manifest), ("src/lib.rs", LIBRARY), ("src/main.rs", program)])
}

impl Project {
    /// `legato cargo`, with none of the settings that these tests are built with.
    fn cargo(&self, arguments: &str) -> Command {
        self.without_settings(self.command(LEGATO, &format!("cargo {arguments}")))
    }

    fn without_settings(&self, mut command: Command) -> Command {
        for (name, _) in std::env::vars_os() {
            let is_setting = |start| name.as_encoded_bytes().starts_with(start);
            if [&b"CARGO_"[..], b"RUSTFLAGS", b"RUSTC_"].into_iter().any(is_setting) {
                command.env_remove(name);
            }
        }
        command.env("CARGO_HOME", self.path("home"));
        command
    }

    /// Whether legato has written the debug information of any part of this file.
    fn has_legatos_code(&self, path: &str) -> bool {
        self.tool("readelf", &format!("-p .debug_str {path}")).contains("legato 0.")
    }
}

fn errors_of(command: &mut Command) -> String {
    String::from_utf8(command.output().unwrap().stderr).unwrap()
}

fn each_kind_of_crate() {
    let members = "[dependencies]\nlibrary.path = \"library\"\nmacros.path = \"macros\"\n\
        shared.path = \"shared\"\n[workspace]";
    let kinds = |list| format!("[lib]\ncrate-type = {list}");
    let project = Project::new(&[
        ("Cargo.toml", &manifest("program", members)),
        (
            "build.rs",
            "fn main() { println!(\"cargo::rustc-env=MADE={}\", [3, 4].iter().sum::<u8>()) }",
        ),
        ("src/main.rs", PROGRAM),
        ("library/Cargo.toml", &manifest("library", &kinds(r#"["rlib", "cdylib", "staticlib"]"#))),
        ("library/src/lib.rs", LIBRARY),
        (
            "macros/Cargo.toml",
            &manifest("macros", "[lib]\nproc-macro = true\ntest = false\ndoctest = false"),
        ),
        ("macros/src/lib.rs", MACROS),
        ("shared/Cargo.toml", &manifest("shared", &kinds(r#"["dylib"]"#))),
        ("shared/src/lib.rs", "pub fn one() -> String { 1.to_string() }"),
        ("user.c", "long digits(int); int main(void) { return digits(500) != 4; }"),
    ]);
    let run = project.cargo("run -q").env("RUST_BACKTRACE", "1").output().unwrap();
    let errors = String::from_utf8(run.stderr).unwrap();
    assert_eq!(String::from_utf8(run.stdout).unwrap(), "Widget 7 42 true 1\n", "{errors}");
    assert!(errors.contains("program::fail\n             at ./src/main.rs:6:5"), "{errors}");

    let tested = output(&mut project.cargo("test -p program -p library"));
    assert!(tested.contains("overflow_is_checked - should panic ... ok"), "{tested}");
    assert!(tested.contains("twice (line 2) ... ok"), "{tested}");

    output(&mut project.cargo("build -p library -p shared"));
    for file in ["program", "liblibrary.so", "libshared.so"] {
        assert!(project.has_legatos_code(&format!("target/legato/debug/{file}")), "{file}");
    }
    for library in ["liblibrary.a", "liblibrary.so"] {
        project.tool("cc", &format!("user.c target/legato/debug/{library} -o user"));
        project.tool(project.path("user"), "");
    }
}

fn levels() {
    let program = "fn main() {
        let sum: i32 = (1..=4).map(library::twice).sum();
        println!(\"{sum} {}\", cfg!(debug_assertions));
    }";
    let project = package(program);
    assert_eq!(output(&mut project.cargo("run -O2")), "20 true\n");
    assert_eq!(output(&mut project.cargo("run --release")), "20 false\n");
    for kind in ["thin", "fat"] {
        let mut run = project.cargo("run --release");
        assert_eq!(output(run.env("CARGO_PROFILE_RELEASE_LTO", kind)), "20 false\n");
    }
    assert!(project.has_legatos_code("target/legato-O2/debug/library"));

    // Plain Cargo and legato each find their own build as they have left it.
    let plain = || project.without_settings(project.command("cargo", "run"));
    assert_eq!(output(&mut plain()), "20 true\n");
    assert!(!project.has_legatos_code("target/debug/library"));
    assert!(!errors_of(&mut project.cargo("-O2 build")).contains("Compiling"));
    assert!(!errors_of(&mut plain()).contains("Compiling"));
}

fn settings() {
    let project = package("fn main() { println!(\"{}\", cfg!(chosen)); }");
    for (name, command) in [("wrapper", "\"$@\""), ("linker", "cc \"$@\"")] {
        let log = project.path(&format!("{name}.log"));
        let script = format!("#!/bin/sh\necho \"$@\" >>{}\nexec {command}\n", log.display());
        fs::write(project.path(name), script).unwrap();
        fs::set_permissions(project.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let config = "[build]\nrustc-wrapper = './wrapper'\ntarget-dir = 'elsewhere'\n\
        rustflags = ['--cfg=chosen', '-Clink-arg=-Wl,-z,nodelete']\n\
        [target.'cfg(unix)']\nlinker = './linker'";
    fs::create_dir(project.path(".cargo")).unwrap();
    fs::write(project.path(".cargo/config.toml"), config).unwrap();
    assert_eq!(output(&mut project.cargo("run -j1")), "true\n");
    assert!(project.has_legatos_code("elsewhere/legato/debug/library"));
    assert!(project.read("wrapper.log").contains("--crate-name library"));
    assert!(project.read("linker.log").contains("-Wl,-z,nodelete"));

    for flag in ["-C llvm-args=-enable-misched", "-C split-debuginfo=packed"] {
        let errors = errors_of(project.cargo("build").env("RUSTFLAGS", flag));
        let name = flag.split('=').next().unwrap();
        assert!(errors.contains(name) && errors.contains("does not support"), "{errors}");
    }
    assert!(errors_of(&mut project.cargo("publish")).contains("expected one of build, run"));
}

fn command_lines() {
    let project =
        package("fn main() { print!(\"{:?}\", Vec::from_iter(std::env::args().skip(1))); }");
    let mut run = project.cargo("run --bin library file -Output -j4");
    let printed = output(run.env("CARGO_BUILD_BUILD_DIR", "parts"));
    assert_eq!(printed, r#"["file", "-Output", "-j4"]"#);
    assert!(project.path("parts/legato/debug").is_dir() && !project.path("parts/debug").exists());

    let archive = "rustc --lib --crate-type staticlib --";
    output(&mut project.cargo(&format!("{archive} --print native-static-libs")));
    project.tool("ar", "x target/legato/debug/liblibrary.a");
    let members = fs::read_dir(project.path("")).unwrap().map(|it| it.unwrap().file_name());
    let mut names = members.map(|name| name.into_string().unwrap());
    assert!(names.any(|name| name.starts_with("library-") && project.has_legatos_code(&name)));

    assert!(errors_of(&mut project.cargo(&format!("{archive} -o a.a"))).contains("not support"));
    assert!(errors_of(&mut project.cargo("nextest run")).contains("expected one of"));
}

/// An edit shows, damage to the cache does not, and old entries go.
fn cache() {
    let program = |number| format!("fn main() {{ println!(\"{{}}\", library::twice({number})); }}");
    let project = package(&program(1));
    let entries = || {
        let crates = fs::read_dir(project.path("target/legato/.legato-stand-ins/cache")).unwrap();
        let entries = crates.flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
        Vec::from_iter(entries.map(|entry| entry.unwrap().path()))
    };
    assert_eq!(output(&mut project.cargo("run")), "2\n");
    let first = entries();
    fs::write(project.path("src/main.rs"), program(2)).unwrap();
    assert_eq!(output(&mut project.cargo("run")), "4\n");
    let second = entries();
    assert!(first.len() == second.len() && first.iter().any(|entry| !second.contains(entry)));
    for entry in second {
        fs::write(entry, "not an object, and no checksum").unwrap();
    }
    fs::write(project.path("src/main.rs"), program(3)).unwrap();
    assert_eq!(output(&mut project.cargo("run")), "6\n");
}
