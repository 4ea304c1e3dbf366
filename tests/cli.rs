//! The command as users meet it: files as they are saved, errors, and exit statuses.

use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};

use legato_testing::golden::{check, check_output, files};

/// The exit status, the output and the errors of `legato arguments` in `folder`.
fn run(folder: impl AsRef<Path>, arguments: &[&str], input: &[u8]) -> (i32, Vec<u8>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_legato"));
    command
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.code().unwrap(), output.stdout, String::from_utf8(output.stderr).unwrap())
}

/// Runs `command` on a file with this name and text.
fn run_on(command: &[&str], name: &str, text: impl AsRef<[u8]>) -> (i32, Vec<u8>, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    run(&folder, &[&command[..1], &[name], &command[1..]].concat(), b"")
}

const TO_OUTPUT: [&str; 3] = ["compile", "-o", "-"];
const SAMPLES: [&str; 3] =
    ["examples/collatz.mir", "tests/programs/faults.ll", "examples/mandelbrot.toy"];

#[test]
fn toy_errors_point_at_the_source() {
    for (path, cases) in files("tests/toy", "toy") {
        let error = |case: &str| {
            let (status, _, message) = run_on(&TO_OUTPUT, "case.toy", case);
            assert_eq!(status, 1, "{case}");
            message + "\n"
        };
        check(&path, "out", &cases.split("\n\n").map(error).collect::<String>());
    }
}

#[test]
fn toy_programs_stop_at_the_faulty_place() {
    for way in [&["run"][..], &["run", "-O0"], &["run", "--interpret"]] {
        let stopped = |line: &str| {
            run_on(way, "p.toy", format!("fn main() {{\n let n = 0; print(1);\n {line}\n}}"))
        };
        assert_eq!(
            stopped("print(5 % n);"),
            (101, b"1\n".into(), "p.toy:3:8: division by zero\n".into())
        );
        assert_eq!(
            stopped("print([1, 2][n - 1]);").2,
            "p.toy:3:15: index out of bounds: the length is 2\n"
        );
    }
}

#[test]
fn deep_nesting_is_refused() {
    let casts = " as i32".repeat(300);
    for expression in [
        "(".repeat(100_000),
        "-".repeat(100_000),
        "1+(".repeat(100_000),
        format!("(1{casts} + 1){casts}"),
    ] {
        let (status, _, message) =
            run_on(&TO_OUTPUT, "deep.toy", format!("fn main() {{ print({expression}); }}"));
        assert!(status == 1 && message.contains("levels deep"), "{message}");
    }
}

#[test]
fn a_chain_of_operators_may_have_any_length() {
    let sum = " + n * 2 - 1".repeat(10_000);
    let condition = " || n == 1 && n == 2".repeat(2_000);
    let program =
        format!("fn main() {{ let n = 3; print(0{sum}); print(false{condition} || n > 2); }}");
    assert_eq!(
        run_on(&["run", "-O0"], "a.toy", program),
        (0, b"50000\ntrue\n".into(), String::new())
    );
}

#[test]
fn a_missing_folder_is_named_as_the_system_does() {
    let (status, _, message) = run(".", &["compile", SAMPLES[0], "-o", "no/such/a.o"], b"");
    assert!(status == 1 && message.contains("no/such/a.o: No such file or directory"), "{message}");
}

#[test]
fn a_full_standard_error_changes_no_status() {
    let status = |arguments: &[&str]| {
        let full = fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
        let mut legato = Command::new(env!("CARGO_BIN_EXE_legato"));
        legato.args(arguments).stdout(Stdio::null()).stderr(full).status().unwrap().code()
    };
    assert_eq!(status(&["compile", "missing.ll"]), Some(1));
    assert_eq!(status(&["compile", SAMPLES[0], "--time-passes", "-o", "-"]), Some(0));
}

#[test]
fn a_signal_leaves_no_temporary_files() {
    const TERMINATE: i32 = 15;
    let tools = tempfile::tempdir().unwrap();
    let temporary = tempfile::tempdir().unwrap();
    fs::write(tools.path().join("plain.ll"), "").unwrap();
    fs::write(tools.path().join("assembly.ll"), "module asm \"nop\"").unwrap();
    // This stands for the assembler and the linker. It signals legato, and waits for it to end.
    let script = "#!/bin/sh\nkill -TERM $PPID\nwhile kill -0 $PPID 2>&-; do :; done";
    // A file that this process has had open for writing could be busy in another test's child.
    let mut shell = Command::new("sh");
    shell.args(["-c", "printf '%s' \"$0\" >as && chmod +x as", script]).current_dir(&tools);
    assert!(shell.status().unwrap().success());
    for arguments in [["build", "plain.ll", "--linker=as"], ["compile", "assembly.ll", "-O0"]] {
        let mut legato = Command::new(env!("CARGO_BIN_EXE_legato"));
        legato.args(arguments).current_dir(&tools).env("PATH", tools.path());
        let status = legato.env("TMPDIR", temporary.path()).status().unwrap();
        assert_eq!(status.signal(), Some(TERMINATE));
        assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0, "{arguments:?}");
    }
}

#[test]
fn run_passes_on_arguments_and_status() {
    let program = "fn main(count: i32, words: *str) -> i32 { print(words[2]); return count + 40; }";
    assert_eq!(
        run_on(&["run", "--", "-x", "two words"], "a.toy", program),
        (43, b"two words\n".into(), String::new())
    );
}

#[test]
fn files_as_people_save_them_give_the_same_object() {
    for sample in SAMPLES {
        let text = fs::read_to_string(sample).unwrap();
        let extension = sample.rsplit('.').next().unwrap();
        let clean = run_on(&TO_OUTPUT, &format!("größe 1.{extension}"), &text);
        assert!(clean.1.starts_with(b"\x7fELF"));
        let saved =
            format!("\u{feff}{}", text.replace("\n  ", "\n\t").replace('\n', "\r\n").trim_end());
        assert_eq!(
            run_on(&TO_OUTPUT, &format!("größe 1.{}", extension.to_uppercase()), &saved),
            clean
        );
        assert_eq!(
            run_on(&TO_OUTPUT, &format!("old.{extension}"), text.replace('\n', "\r")),
            clean
        );
        assert_eq!(run(".", &["compile", "-", "-o", "-"], saved.as_bytes()), clean);
        assert!(run_on(&TO_OUTPUT, &format!("empty.{extension}"), "").1.starts_with(b"\x7fELF"));
    }
}

#[test]
fn the_object_is_the_same_on_any_number_of_threads() {
    for sample in SAMPLES {
        for level in ["-O0", "-O1", "-O2"] {
            let on_threads =
                |count| run(".", &["compile", sample, level, "-g", "-j", count, "-o", "-"], b"");
            let on_one = on_threads("1");
            assert_eq!(on_one.0, 0);
            assert!(on_one == on_threads("5"), "{sample} {level}");
        }
    }
}

#[test]
fn a_failure_leaves_the_output_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::write(path("bad.mir"), "func @f() {\nbb.0:\n  %x:_(i8) = G_ADD %y, %y\n}").unwrap();
    fs::copy(SAMPLES[0], path("good.mir")).unwrap();
    fs::write(path("out"), "precious").unwrap();
    let (status, _, message) = run(&folder, &["compile", "bad.mir", "-o", "out"], b"");
    assert!(
        status == 1 && message.contains("bad.mir:3:20") && message.contains("G_ADD %y, %y"),
        "{message}"
    );
    let (status, _, message) =
        run(&folder, &["build", "good.mir", "--linker", "no-such-linker", "-o", "out"], b"");
    assert!(
        status == 1 && message.lines().count() == 1 && message.contains("install a C compiler"),
        "{message}"
    );
    assert_eq!(fs::read_to_string(path("out")).unwrap(), "precious");
    assert!(
        run(&folder, &["compile", "good.mir", "-o", "good.mir"], b"")
            .2
            .contains("would overwrite an input")
    );
}

#[test]
fn devices_take_output() {
    assert_eq!(run(".", &["compile", SAMPLES[0], "-o", "/dev/null"], b"").0, 0);
    let (status, _, message) = run(".", &["compile", SAMPLES[0], "-o", "/dev/full"], b"");
    assert!(
        status == 1 && message.lines().count() == 1 && message.contains("No space left"),
        "{message}"
    );
}

#[test]
fn bad_usage_and_bitcode() {
    for arguments in [
        &["compile"][..],
        &["compile", SAMPLES[0], "-O9"],
        &["compile", SAMPLES[0], "--target", "s390x-linux-gnu"],
    ] {
        assert_eq!(run(".", arguments, b"").0, 2);
    }
    assert!(run_on(&TO_OUTPUT, "a.bc", b"BC\xc0\xde").2.contains("the bitcode is damaged"));
}

#[test]
fn help_and_completions() {
    let text = |arguments: &[&str]| String::from_utf8(run(".", arguments, b"").1).unwrap();
    assert!(text(&["--help"]).contains("legato run examples/"));
    assert!(text(&["completions", "bash"]).contains("--stop-after"));
}

#[test]
fn what_exceeds_a_limit_is_refused() {
    let refusal = |text: &str| run_on(&TO_OUTPUT, "large.ll", text).2;
    let sparse = "@g = global {i8, [8000000000 x i8]} {i8 1, [8000000000 x i8] zeroinitializer}";
    assert!(refusal(sparse).contains("@g: the object's initialized data would exceed 1 GiB"));
    assert!(refusal("@g = global i8 1, align 1073741824").contains("exceed 1 GiB"));
    assert!(refusal("declare void @f(i65537)").contains("1 to 65536 bits"));
    assert!(
        run_on(&TO_OUTPUT, "zeros.ll", "@g = global [8000000000 x i8] zeroinitializer").1.len()
            < 1000
    );
}

#[test]
fn the_repl_keeps_and_replaces_definitions() {
    let path = Path::new("tests/repl/session.txt");
    let session = fs::read_to_string(path).unwrap();
    let as_saved = format!("\u{feff}{}", session.replace('\n', "\r\n"));
    for (level, input) in [("-O0", &session), ("-O1", &as_saved), ("-O2", &session)] {
        let (status, output, errors) = run(".", &["repl", "--verify", level], input.as_bytes());
        assert_eq!(status, 1);
        check_output(path, &String::from_utf8(output).unwrap());
        check(path, "errors", &errors);
    }
}

#[test]
fn the_repl_loads_files_and_shows_code() {
    let entries =
        "main()\nfn triplé(x: i32) -> i32 { return 3 * x; }\n:mir triplé\n:asm power\n:quit\n?";
    let (status, output, errors) = run(".", &["repl", "examples/modpow.toy"], entries.as_bytes());
    assert_eq!((status, &*errors), (0, ""));
    let output = String::from_utf8(output).unwrap();
    let shown = output.strip_prefix(&fs::read_to_string("examples/modpow.out").unwrap()).unwrap();
    let (mir, listing) = shown.split_once("}\n").unwrap();
    assert!(mir.starts_with("func ") && mir.contains("G_RET"), "{mir}");
    assert!(listing.starts_with("power.1:\n") && listing.contains("multiply.1"), "{listing}");
    assert!(!listing.contains("main"), "{listing}");
}
