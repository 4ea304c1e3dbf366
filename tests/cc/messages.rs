//! Options that only a back end sees, and what errors and warnings say.

use std::fmt::Write;
use std::path::Path;

use legato_testing::golden;
use legato_testing::suite::{CLANG, MACHINES, Suite};

use crate::{LEGATO, Project, source};

const DWARFDUMP: &str = "llvm-dwarfdump-22";
/// Debian's and Fedora's flags for hardening, and others that many projects have.
const USUAL_FLAGS: &str = "-g3 -O2 -ffile-prefix-map=/src=. -fstack-protector-strong -Wformat \
    -Werror=format-security -Wdate-time -D_FORTIFY_SOURCE=3 -fstack-clash-protection -fexceptions \
    -grecord-gcc-switches -fasynchronous-unwind-tables -fno-omit-frame-pointer -pipe -fPIC \
    -fvisibility=hidden -fno-strict-aliasing -fno-strict-overflow -fno-common -ffunction-sections \
    -fdata-sections -fno-semantic-interposition -ffast-math -funroll-loops -pthread -fno-builtin \
    -ftrivial-auto-var-init=zero -fstrict-flex-arrays=3 -fno-delete-null-pointer-checks -pedantic \
    -fdiagnostics-color=always -Wa,--noexecstack -ftls-model=initial-exec -funsigned-char -fopenmp \
    -falign-functions=32 -fsanitize=address,undefined -fno-ident -MD -MP -Werror";

pub fn add_tests(suite: &mut Suite) {
    suite.add("messages", &[CLANG, "x86_64-linux-gnu-as"], messages);
    suite.add("usual_flags", &[CLANG], usual_flags);
    suite.add("side_files", &[CLANG, "as"], side_files);
    suite.add("awkward_sources", &[CLANG, "as", "nm"], awkward_sources);
    suite.add("label_before_dispatch", &[CLANG, "as", "nm"], label_before_dispatch);
    suite.add("dwarf_versions", &[CLANG, DWARFDUMP], dwarf_versions);
}

/// Each line of the file has the arguments of one compilation.
fn messages() {
    let path = Path::new("tests/cc/messages.txt");
    let [program, header] = ["c", "h"].map(|extension| source(path.with_extension(extension)));
    let project = Project::new(&[("src/messages.c", &program), ("src/messages.h", &header)]);
    let mut report = String::new();
    for line in source(path).lines() {
        let (is_success, printed) =
            project.attempt(&format!("--target=x86_64-linux-gnu -c src/messages.c {line}"));
        assert_eq!(is_success, !printed.contains("error: "), "{line}");
        assert_eq!(is_success, project.path("messages.o").exists(), "{line}");
        writeln!(report, "{line}").unwrap();
        for message in printed.lines() {
            writeln!(report, "    {message}").unwrap();
        }
    }
    golden::check(path, "out", &report);
}

fn usual_flags() {
    let program = "int f(void);\nint f(void) { return 1; }\n";
    let project = Project::new(&[("a.c", program), ("b.cpp", program)]);
    for machine in MACHINES {
        let own = machine.branch_protection().join(" ");
        // On RISC-V, clang warns that it has no use for this one.
        let no_plt = if machine.is_riscv64() { "" } else { "-fno-plt" };
        let flags = format!("--target={} {USUAL_FLAGS} {own} {no_plt} -c", machine.triple);
        project.cc(&format!("{flags} -std=c11 a.c"));
        project.cc(&format!("{flags} -std=c++20 -fno-rtti -fvisibility-inlines-hidden b.cpp"));
    }
}

/// Sources that bitcode could stand in the way of.
fn awkward_sources() {
    let piped =
        "int kept;\n__asm__(\".pushsection .rodata; .incbin \\\"blob\\\"; .popsection\");\n";
    let rows = "char table[1 << 13][1 << 12] = {[0 ... 8191] = {[0 ... 4095] = 1}};\n";
    let script = format!("cat a.c | '{LEGATO}' cc -xc /dev/stdin -c -Iinclude -o a.o");
    let project = Project::new(&[
        ("a.c", piped),
        ("include/blob", "some bytes"),
        ("pipe.sh", &script),
        ("rows.c", rows),
    ]);
    project.tool("sh", "pipe.sh");
    assert!(project.tool("nm", "a.o").contains("kept"));
    project.cc("-c rows.c");
    assert!(project.tool("nm", "-S rows.o").contains("0000000002000000 D table"));
}

/// Tail duplication must not copy assembly that defines a label.
fn label_before_dispatch() {
    let program = r#"long show(long);
        long run(const unsigned char *code, long value) {
            static void *handlers[] = {&&add, &&multiply, &&test, &&end};
            goto *handlers[*code++];
            add: value += 3; goto probe;
            multiply: value *= 5; goto probe;
            test: if (value & 1) { value = show(value); goto probe; }
                value ^= 77; goto *handlers[*code++];
            probe: __asm__ volatile("probed: nop" ::: "memory"); goto *handlers[*code++];
            end: return value;
        }"#;
    let project = Project::new(&[("a.c", program)]);
    project.cc("-O2 -c a.c");
    assert!(project.tool("nm", "a.o").contains("t probed"));
}

fn side_files() {
    let program = "void use(char *);\nvoid fixed(void) { char a[1000]; use(a); }\n\
        void varying(int n) { char a[n]; use(a); }\n\
        __asm__(\".pushsection .rodata; .incbin \\\"blob\\\"; .popsection\");\n";
    let project = Project::new(&[("a.c", program), ("include/blob", "some bytes")]);
    for search in [
        "-I include",
        "-Wa,-Iinclude",
        "-I include -fdiagnostics-format=vi",
        "-I include -fno-show-source-location",
    ] {
        project.cc(&format!("-O2 -g -fstack-usage -c a.c {search}"));
        assert!(project.read("a.o").contains("some bytes"));
    }
    let usage = project.read("a.su");
    let rows: Vec<Vec<&str>> = usage.lines().map(|line| line.split('\t').collect()).collect();
    let [fixed, varying] = &rows[..] else { panic!("{usage}") };
    assert_eq!([fixed[0], fixed[2]], ["a.c:2:fixed", "static"]);
    assert_eq!([varying[0], varying[2]], ["a.c:3:varying", "dynamic"]);
    assert!((1000..1100).contains(&fixed[1].parse::<u32>().unwrap()), "{usage}");
}

fn dwarf_versions() {
    let project = Project::new(&[("a.c", &source("tests/clang/inlining.c"))]);
    let folder = project.0.path().canonicalize().unwrap();
    for version in 2..=5 {
        let map = format!("-fdebug-prefix-map={}=", folder.display());
        project.cc(&format!("-w -O2 -gdwarf-{version} {map} -c a.c"));
        project.tool(DWARFDUMP, "--verify a.o");
        let dump = project.tool(DWARFDUMP, "--debug-info --debug-line a.o");
        assert!(dump.contains(&format!("version = 0x000{version}")), "{version}");
        assert!(dump.contains(&format!("version: {version}")), "{version}");
        assert!(!dump.contains(folder.to_str().unwrap()));
    }
}
