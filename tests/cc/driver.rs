//! Names, build systems, and the ways through the driver.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};

use legato_testing::suite::{CLANG, MACHINES, Machine, Suite, output};

use crate::{LEGATO, Project};

const LEGATO_CC: &str = env!("CARGO_BIN_EXE_legato-cc");
const LEGATO_CXX: &str = env!("CARGO_BIN_EXE_legato-cxx");

const FILES: [(&str, &str); 8] = [
    (
        "main.c",
        "#include \"shared.h\"\nint main(void) { int class = length(); printf(\"%s %d\\n\", GREETING, class); }\n",
    ),
    ("shared.h", "int length(void), printf(const char *, ...);\n"),
    (
        "text.cpp",
        "extern \"C\" int length() { try { throw 42; } catch (int number) { return number; } }\n",
    ),
    ("one.c", "int one(void) { return 1; }\n"),
    (
        "two.S",
        "#define NAME two\n.globl NAME\nNAME: ret\n.section .note.GNU-stack,\"\",@progbits\n",
    ),
    ("bad.c", "int f(void) { return missing; }\n"),
    ("Makefile", "CPPFLAGS = -MMD -DGREETING='\"a $$b\"'\nmain: main.o text.o\n"),
    (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(p C CXX ASM)\nadd_executable(main main.c text.cpp two.S)\nadd_compile_definitions(GREETING=\"cmake\")\n",
    ),
];

pub fn add_tests(suite: &mut Suite) {
    suite.add("make", &[CLANG, "make"], make);
    suite.add("cmake", &[CLANG, "make", "cmake"], cmake);
    suite.add("cxx_runtime", &[CLANG, "ar", "readelf"], cxx_runtime);
    suite.add("streams", &[CLANG], streams);
    suite.add("one_start", &[CLANG], one_start);
    suite.add("failures", &[CLANG], failures);
    for machine in MACHINES {
        let tools = [machine.tools(), vec![CLANG, machine.gxx]].concat();
        suite.add(format!("names/{}", machine.name), &tools, move || names(machine));
    }
}

fn make() {
    let project = Project::new(&FILES);
    let compiler = format!("{LEGATO} cc");
    output(project.command("make", "").env("CC", &compiler).env("CXX", &compiler));
    assert_eq!(project.run(Machine::host(), "main"), "a $b 42\n");
    assert_eq!(project.read("main.d"), "main.o: main.c shared.h\n");
    project.assert_is_legatos("main.o");
}

fn cmake() {
    let project = Project::new(&FILES);
    let mut configure = project.command("cmake", "-B build -DCMAKE_BUILD_TYPE=RelWithDebInfo");
    let log = output(configure.env("CC", LEGATO_CC).env("CXX", LEGATO_CXX));
    assert_eq!(log.matches("compiler identification is Clang").count(), 3, "{log}");
    project.tool("cmake", "--build build");
    assert_eq!(project.run(Machine::host(), "build/main"), "cmake 42\n");
}

/// A link's name gives the language and the target.
fn names(machine: Machine) {
    let project = Project::new(&FILES);
    let [cc, cxx] =
        ["cc", "c++"].map(|name| project.path(&format!("{}-legato-{name}", machine.triple)));
    symlink(LEGATO_CC, &cc).unwrap();
    symlink(LEGATO, &cxx).unwrap();
    project.tool(&cc, "-O2 -c -DGREETING=\"hi\" main.c");
    project.tool(&cxx, "-O2 main.o text.cpp");
    assert_eq!(project.run(machine, "a.out"), "hi 42\n");
}

/// `cc` links as `clang++` if any file is C++, and still takes C for C.
fn cxx_runtime() {
    let project = Project::new(&FILES);
    let needs_runtime = |arguments: &str| {
        project.cc(&format!("-Werror -DGREETING=\"hi\" main.c {arguments}"));
        project.tool("readelf", "-d a.out").contains("libstdc++")
    };
    project.cc("-c text.cpp");
    project.tool("ar", "rc libtext.a text.o");
    assert!(needs_runtime("libtext.a"));
    assert!(!needs_runtime("text.cpp -static-libstdc++"));
    assert_eq!(project.run(Machine::host(), "a.out"), "hi 42\n");
    assert!(!needs_runtime("one.c -Dlength=one"));
    let (is_linked, report) = project.attempt("-DGREETING=\"\" main.c text.o -nostdlib++");
    assert!(!is_linked && report.contains("__cxa_throw"), "{report}");
}

fn streams() {
    let project = Project::new(&FILES);
    for query in ["--version", "-dumpmachine", "-print-search-dirs", "-M one.c", "-E shared.h"] {
        assert_eq!(project.tool(LEGATO_CC, query), project.tool(CLANG, query));
    }
    let mut piped = project.command(LEGATO_CC, "-c -x c - -o -");
    let object = piped.stdin(File::open(project.path("one.c")).unwrap()).output().unwrap().stdout;
    fs::write(project.path("piped.o"), object).unwrap();
    project.assert_is_legatos("piped.o");
    project.cc("-c one.c -o /dev/null -MJ entry.json");
    assert!(project.read("entry.json").contains("\"file\": \"one.c\""));
    fs::create_dir(project.path("elsewhere")).unwrap();
    project.cc(&format!("-working-directory {} -c ../one.c", project.path("elsewhere").display()));
    project.assert_is_legatos("elsewhere/one.o");

    fs::write(project.path("outer"), "-c @inner\n-o 'with space.o'").unwrap();
    fs::write(project.path("inner"), "-DGREETING=\"\\\"a #b\\\"\" main.c").unwrap();
    project.cc("-x c-header shared.h -o shared.pch");
    project.cc("-include-pch shared.pch @outer");
    assert!(project.read("with space.o").contains("a #b"));

    // The driver's own work goes on in the front end, and LLVM's back end must stay out of it.
    for way in ["-save-temps", "-fno-integrated-as", "-Xclang -emit-obj"] {
        project.cc(&format!("-c one.c {way}"));
        project.assert_is_legatos("one.o");
    }
    project.cc("-c -emit-llvm one.c");
    project.cc("-c one.bc -o from_bitcode.o");
    project.assert_is_legatos("from_bitcode.o");
}

fn one_start() {
    let project = Project::new(&FILES);
    let counter = project.path("counter");
    // Only the driver is started by this name, so it must not be asked for a plan.
    let log = format!("#!/bin/sh\necho \"$@\" >>starts\nexec {CLANG} \"$@\"\n");
    fs::write(&counter, log).unwrap();
    fs::set_permissions(&counter, fs::Permissions::from_mode(0o755)).unwrap();
    let mut compile =
        project.command(LEGATO_CC, "-O0 -g -Wall -I . -MD -MF one.d -c one.c -o out.o");
    output(compile.env("LEGATO_CLANG", &counter));
    let starts = project.read("starts");
    assert!(starts.lines().count() == 1 && !starts.contains("-###"), "{starts}");
    assert_eq!(project.read("one.d"), "out.o: one.c\n");
    project.assert_is_legatos("out.o");
    assert_eq!(output(&mut project.command(LEGATO_CC, "-c one.c -Wp,-MD,-")), "one.o: one.c\n");
}

fn failures() {
    let project = Project::new(&FILES);
    let failure = |arguments: &str| {
        let (is_success, report) = project.attempt(arguments);
        assert!(!is_success, "{arguments}");
        report
    };
    assert!(failure("-c bad.c").contains("bad.c:1:22: error"));
    assert!(failure("absent.c").contains("no such file"));
    // The other file is still compiled, but nothing is linked or left stale.
    fs::write(project.path("bad.o"), "stale").unwrap();
    assert!(!failure("bad.c one.c").contains("ld"));
    failure("-c bad.c one.c");
    assert!(project.path("one.o").exists() && !project.path("bad.o").exists());

    let report = failure("-c one.c -o cfi.o -flto -fvisibility=hidden -fsanitize=cfi");
    assert!(report.ends_with("error: -flto: legato has no link-time optimization\n"), "{report}");
    assert!(!project.path("cfi.o").exists());

    let mut without_clang = project.command(LEGATO_CC, "one.c");
    let report = without_clang.env_remove("LEGATO_CLANG").env("PATH", "").output().unwrap().stderr;
    assert!(String::from_utf8(report).unwrap().contains("apt install clang"));
}
