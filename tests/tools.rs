//! The commands that work with other programs: `cc`, `reduce` and the page of `explain --html`.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use legato_testing::suite::{CLANG, MACHINES, Machine, Suite, output};

const LEGATO: &str = env!("CARGO_BIN_EXE_legato");
const PROJECT: [(&str, &str); 6] = [
    (
        "main.c",
        "#include <stdio.h>\n#include \"shared.h\"\nint main(void) { printf(\"%s %d\\n\", GREETING, length()); }\n",
    ),
    ("shared.h", "int length(void);\n"),
    (
        "text.cpp",
        "#include <string>\nextern \"C\" int length() { return std::string(40, 'x').append(\"yz\").size(); }\n",
    ),
    ("Makefile", "CPPFLAGS = -MMD -DGREETING='\"a $$b\"'\nmain: main.o text.o\n"),
    (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(p C CXX)\nadd_executable(main main.c text.cpp)\nadd_compile_definitions(GREETING=\"cmake\")\n",
    ),
    ("bad.c", "int f(void) { return missing; }\n"),
];

fn main() -> ExitCode {
    let mut suite = Suite::default();
    suite.add("cc/make", &[CLANG, "make"], || in_project(make));
    suite.add("cc/cmake", &[CLANG, "make", "cmake"], || in_project(cmake));
    suite.add("cc/errors", &[CLANG], || in_project(errors));
    for machine in MACHINES {
        let tools = [machine.tools(), vec![CLANG]].concat();
        suite.add(format!("cc/{}", machine.name), &tools, move || {
            in_project(|folder| for_machine(folder, machine));
        });
    }
    suite.add("reduce", &["grep"], reduce);
    suite.add("html", &["chromium"], page);
    suite.run()
}

fn in_project(test: impl FnOnce(&Path)) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in &PROJECT {
        fs::write(folder.path().join(name), text).unwrap();
    }
    test(folder.path());
}

/// A command that runs in `folder`, and has legato as its C and C++ compiler.
fn command(folder: &Path, program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    let compiler = format!("{LEGATO} cc");
    command
        .current_dir(folder)
        .env("LEGATO_CLANG", CLANG)
        .env("CC", &compiler)
        .env("CXX", &compiler);
    command
}

fn for_machine(folder: &Path, machine: Machine) {
    let mut legato = command(folder, LEGATO);
    legato.args(["cc", "-O2", "-flto", "-target", machine.triple, "-DGREETING=\"hi\""]);
    output(legato.args(["main.c", "text.cpp"]));
    assert_eq!(output(&mut machine.command(folder.join("a.out"))), "hi 42\n");
}

fn make(folder: &Path) {
    output(&mut command(folder, "make"));
    assert_eq!(output(&mut Command::new(folder.join("main"))), "a $b 42\n");
    assert_eq!(fs::read_to_string(folder.join("main.d")).unwrap(), "main.o: main.c shared.h\n");
    // clang would have signed the object.
    let signature = b"clang version";
    let object = fs::read(folder.join("main.o")).unwrap();
    assert!(!object.windows(signature.len()).any(|bytes| bytes == signature));
}

fn cmake(folder: &Path) {
    output(command(folder, "cmake").args(["-B", "build", "-DCMAKE_BUILD_TYPE=RelWithDebInfo"]));
    output(command(folder, "cmake").args(["--build", "build"]));
    assert_eq!(output(&mut Command::new(folder.join("build/main"))), "cmake 42\n");
}

fn errors(folder: &Path) {
    let cc = |arguments: &[&str]| {
        let mut legato = command(folder, LEGATO);
        legato.arg("cc").args(arguments);
        legato
    };
    let failure = |command: &mut Command| {
        let result = command.output().unwrap();
        assert_eq!(result.status.code(), Some(1));
        String::from_utf8(result.stderr).unwrap()
    };
    assert!(failure(&mut cc(&["-c", "bad.c"])).contains("bad.c:1:22: error"));
    assert!(failure(&mut cc(&["absent.c"])).contains("no such file"));
    let without_clang = failure(cc(&["main.c"]).env_remove("LEGATO_CLANG").env("PATH", ""));
    assert!(without_clang.contains("apt install clang"));
    let emulated = cc(&["-c", "-femulated-tls", "text.cpp"]).output().unwrap();
    let warning = String::from_utf8(emulated.stderr).unwrap();
    assert_eq!(warning, "warning: clang's option `-femulated-tls` has no effect\n");
    assert!(output(&mut cc(&["-E", "shared.h"])).contains("int length(void);"));
}

fn reduce() {
    let reduced = output(Command::new(LEGATO).args([
        "reduce",
        "examples/modpow.toy",
        "--",
        "sh",
        "-c",
        "! grep -q 'i512) = G_UREM' $0",
    ]));
    assert!(reduced.contains("G_UREM") && reduced.lines().count() < 12, "{reduced}");
    let refusal = Command::new(LEGATO)
        .args(["reduce", "examples/modpow.toy", "--", "grep", "-q", "func", "{}"])
        .output()
        .unwrap();
    assert!(String::from_utf8(refusal.stderr).unwrap().contains("does not fail"));
}

fn page() {
    let folder = tempfile::tempdir().unwrap();
    let name = "</summary><script>document.body.remove()</script>";
    let source = format!(
        "define i37 @\"{name}\"(i37 %a) {{\n  %b = udiv i37 %a, 10 ; {name}\n  %c = xor i37 %b, 5\n  ret i37 %c\n}}\n"
    );
    fs::write(folder.path().join("a.ll"), source).unwrap();
    output(command(folder.path(), LEGATO).args([
        "explain",
        "a.ll",
        "--target",
        "x86_64-linux-gnu",
        "--html",
        "page.html",
    ]));
    // Clicks the quotient where the second instruction reads it, and reports the marked rows.
    let probe = "<script>[...document.querySelectorAll('div[data-line=\"3\"]')].find(row => row.textContent.includes('G_XOR')).children[1].click();
        document.title = document.querySelector('summary').textContent + [...document.querySelectorAll('div.related')].map(row => row.textContent);</script>";
    let page = folder.path().join("page.html");
    fs::write(&page, fs::read_to_string(&page).unwrap() + probe).unwrap();
    let mut chromium = command(folder.path(), "chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--user-data-dir=profile",
    ]);
    let is_root = std::os::unix::fs::MetadataExt::uid(&page.metadata().unwrap()) == 0;
    let dom = output(chromium.args(is_root.then_some("--no-sandbox")).arg("--dump-dom").arg(&page));
    let title = dom.split_once("<title>").unwrap().1.split_once("</title>").unwrap().0;
    assert!(title.starts_with("&lt;/summary&gt;&lt;script&gt;"), "{title}");
    assert!(
        ["udiv i37", "G_UDIV", "G_UMULH", "mul "].iter().all(|part| title.contains(part))
            && !title.contains("G_XOR"),
        "{title}"
    );
}
