//! The JIT in a process of its own: under a debugger, and where the system denies it its usual means.

use std::io::{BufRead, BufReader};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use legato_testing::suite::{CLANG, Suite, output};

use crate::{call, constant, ir, new_engine, successor};

/// If this variable is set, the test program is the one to be debugged.
pub const DEBUGGEE: &str = "LEGATO_TEST_DEBUGGEE";

pub fn add_tests(suite: &mut Suite) {
    suite.add("environments/late_debugger", &["gdb"], a_late_debugger_sees_earlier_modules);
    suite.add("environments/no_library", &[CLANG], exceptions_work_without_a_reserved_library);
    suite.add("environments/descriptors", &[], the_first_descriptors_are_the_program_s);
}

pub fn run_as_debuggee() -> ExitCode {
    let engine = new_engine().with_redefinition();
    engine.add(&constant("early", 1)).unwrap();
    // SAFETY: these only let gdb attach, and end the process if that never comes.
    unsafe {
        libc::prctl(libc::PR_SET_PTRACER, libc::PR_SET_PTRACER_ANY);
        libc::alarm(100);
    }
    println!("ready");
    while std::fs::read_to_string("/proc/self/status").unwrap().contains("TracerPid:\t0\n") {
        std::thread::sleep(Duration::from_millis(10));
    }
    engine.add(&ir(&format!("declare i32 @early()\n{}", successor("late", "early")))).unwrap();
    assert_eq!(call(&engine, "late"), 2);
    ExitCode::SUCCESS
}

fn a_late_debugger_sees_earlier_modules() {
    let mut debuggee = Command::new(std::env::current_exe().unwrap());
    let mut debuggee = debuggee.env(DEBUGGEE, "1").stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(debuggee.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let commands = [
        "set breakpoint pending on",
        "set language c",
        "break -qualified early",
        "continue",
        "backtrace",
    ];
    let mut gdb = Command::new("gdb");
    gdb.args(["-batch", "-nx", "-p", &debuggee.id().to_string()]).env_remove("DEBUGINFOD_URLS");
    let seen = output(gdb.args(commands.iter().flat_map(|command| ["-ex", command])));
    let frames: Vec<&str> = seen.lines().filter(|line| line.starts_with('#')).collect();
    assert!(frames[0].ends_with("in early ()") && frames[1].ends_with("in late ()"), "{seen}");
    assert!(frames.iter().any(|frame| frame.contains("run_as_debuggee")), "{seen}");
    assert!(debuggee.wait().unwrap().success());
}

/// With five descriptors, the dynamic loader has none left to open a region with.
fn exceptions_work_without_a_reserved_library() {
    let source = r#"#include <dlfcn.h>
        #include <stdio.h>
        int main() {
            Dl_info info;
            try { throw dladdr((void *)main, &info); } catch (int found) { puts(found ? "library" : "mapping"); }
        }"#;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("throw.cpp"), source).unwrap();
    output(Command::new(CLANG).args(["-S", "-emit-llvm", "throw.cpp"]).current_dir(&folder));
    for (descriptors, expected) in [(64, "library\n"), (5, "mapping\n")] {
        let script = format!("ulimit -n {descriptors} && exec \"$0\" run throw.ll");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_legato")]).current_dir(&folder);
        assert_eq!(output(&mut shell), expected);
    }
}

fn the_first_descriptors_are_the_program_s() {
    let source = "declare i32 @dup(i32)
        define i32 @main() {
            %first = call i32 @dup(i32 1)
            ret i32 %first
        }";
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("dup.ll"), source).unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", "\"$0\" run dup.ll 3<&-; echo $?", env!("CARGO_BIN_EXE_legato")]);
    assert_eq!(output(shell.current_dir(&folder)), "3\n");
}
