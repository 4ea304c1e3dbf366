//! Bitcode gives what its text gives: the same object, or the same refusal.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;

use legato::{Emit, Error, Language, Level, Module, Options, Output, Pass};
use legato_testing::Rng;
use legato_testing::build::Build;
use legato_testing::golden::{check, files};
use legato_testing::suite::{CLANG, MACHINES, Machine, Suite, output, output_bytes};

use super::{LEGATO, language_flags, programs};

const LLVM_AS: &str = "llvm-as-22";
const OLDER_WRITERS: [&str; 3] = ["llvm-as-15", "llvm-as-16", "llvm-as-19"];
const LEVELS: [Level; 3] = [Level::O0, Level::O1, Level::O2];
/// These break rules of LLVM's that legato does not need, so `llvm-as` refuses them.
const ONLY_TEXT: [&str; 2] = ["golden/calls.ll", "golden/data.ll"];
/// It has most kinds of records, and every writer accepts it.
const SAMPLE: &str = "tests/bitcode/debug.ll";

pub fn add_tests(suite: &mut Suite) {
    let folders =
        ["frontends/llvm/tests/golden", "tests/programs", "tests/programs/native", "tests/cc"];
    for (path, _) in folders.into_iter().flat_map(|folder| files(folder, "ll")) {
        if ONLY_TEXT.iter().any(|name| path.ends_with(name)) {
            continue;
        }
        suite.add(format!("bitcode/{}", path.display()), &[LLVM_AS], move || {
            assert_same_objects(&path, LLVM_AS, &LEVELS);
        });
    }
    for writer in OLDER_WRITERS.into_iter().chain([LLVM_AS]) {
        suite.add(format!("bitcode/{writer}"), &[writer], move || {
            let object = assert_same_objects(SAMPLE.as_ref(), writer, &LEVELS);
            assert!(object.windows(10).any(|bytes| bytes == b"the_answer"));
        });
    }
    // Each program is for one machine and level, in turn.
    let levels = [("-O2", Level::O2), ("-O1", Level::O1), ("-O0", Level::O0)].into_iter().cycle();
    let mut machines = MACHINES.into_iter().cycle();
    for (source, (flag, level)) in programs().zip(levels) {
        let machine = machines.find(|machine| machine.takes(&source)).unwrap();
        let tools = [machine.tools(), vec![CLANG, LLVM_AS, machine.gxx]].concat();
        suite.add(format!("bitcode/{}", source.display()), &tools, move || {
            let build = Build::new(LEGATO, machine, flag);
            let ir = build.ir(&source, &[&["-g"], language_flags(&source)].concat());
            assert_same_objects(&ir, LLVM_AS, &[level]);
        });
    }
    suite.add("bitcode/hardening", &[CLANG, LLVM_AS], hardening);
    suite.add("bitcode/rustc", &["rustc"], rustc);
    suite.add("bitcode/refusals", &[LLVM_AS], refusals);
    suite.add("bitcode/commands", &[LLVM_AS, "cc"], commands);
    suite.add("bitcode/damage", &[LLVM_AS], damage);
}

fn assemble(writer: &str, text: &Path) -> Vec<u8> {
    output_bytes(Command::new(writer).args(["--disable-verify", "-o", "-"]).arg(text))
}

fn options(level: Level, debug: bool) -> Options {
    let mut options = Options::default();
    options.level = Some(level);
    options.debug = debug;
    options.threads = Some(NonZeroUsize::MIN);
    options
}

fn compile(bytes: &[u8], options: &Options) -> Result<Output, Error> {
    Module::from_bytes("input", bytes.to_vec(), Language::LlvmIr)?.compile(options)
}

/// Gives the last object, which has debug information.
fn assert_same_objects(path: &Path, writer: &str, levels: &[Level]) -> Vec<u8> {
    let text = fs::read(path).unwrap();
    let bitcode = assemble(writer, path);
    let mut object = Vec::new();
    for &level in levels {
        for debug in [false, true] {
            let options = options(level, debug);
            object = compile(&bitcode, &options).unwrap().bytes;
            assert!(object == compile(&text, &options).unwrap().bytes, "{level:?}, -g: {debug}");
        }
    }
    object
}

/// These need a look at every body before any is compiled.
fn hardening() {
    let build = Build::new(LEGATO, MACHINES[0], "-O0");
    let source = build.folder.path().join("marks.c");
    let code = "static int called(void) { return 1; } static int taken(void) { return 2; }
        void *f(void) { return called() ? taken : 0; }";
    fs::write(&source, code).unwrap();
    let ir = build.ir(&source, &["-fcf-protection", "-fsanitize=function"]);
    assert_same_objects(&ir, LLVM_AS, &LEVELS);
}

fn rustc() {
    let folder = tempfile::tempdir().unwrap();
    let flags = ["--edition=2024", "-g", "--emit=llvm-ir,llvm-bc", "--out-dir"];
    output(Command::new("rustc").arg("tests/rustc/runtime.rs").args(flags).arg(folder.path()));
    let [text, bitcode] = ["runtime.ll", "runtime.bc"].map(|name| {
        let bytes = fs::read(folder.path().join(name)).unwrap();
        compile(&bytes, &options(Level::O0, true)).unwrap().bytes
    });
    assert!(text == bitcode);
}

fn refusals() {
    let path = Path::new("tests/bitcode/refused.ll");
    let folder = tempfile::tempdir().unwrap();
    let case = folder.path().join("case.ll");
    let complaint = |bytes: &[u8]| match compile(bytes, &options(Level::O0, false)) {
        Ok(output) => output.warning_details[0].message.clone(),
        Err(error) => error.message().to_owned(),
    };
    let mut report = String::new();
    for text in fs::read_to_string(path).unwrap().lines().filter(|line| !line.starts_with(';')) {
        fs::write(&case, text).unwrap();
        let message = complaint(&assemble(LLVM_AS, &case));
        assert!(message.ends_with(&complaint(text.as_bytes())), "{text}\n{message}");
        report += &format!("{message}\n");
    }
    check(path, "out", &report);
}

/// Each command knows bitcode by its first bytes, in a wrapper too.
fn commands() {
    let folder = tempfile::tempdir().unwrap();
    let source = Path::new("tests/programs/results.ll");
    let expected = fs::read_to_string(source.with_extension("out")).unwrap();
    let bitcode = assemble(LLVM_AS, source);
    let header = [0x0b17_c0de, 0, 20, bitcode.len() as u32, 0].map(u32::to_le_bytes).concat();
    let write = |name: &str, bytes: &[u8]| -> PathBuf {
        let path = folder.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    };
    let bare = write("bare.bc", &bitcode);
    let wrapped = write("wrapped.data", &[&header, &bitcode[..], &[0; 12]].concat());
    let legato = |command: &str, input: &Path| {
        let mut legato = Command::new(LEGATO);
        legato.args([command, "-O0"]).arg(input);
        legato
    };
    assert_eq!(output(&mut legato("run", &wrapped)), expected);
    assert_eq!(output(legato("run", "-".as_ref()).stdin(fs::File::open(&bare).unwrap())), expected);
    assert!(output(&mut legato("explain", &bare)).contains("function \"main\""));
    assert!(output(legato("explain", &bare).args(["--html", "-"])).contains("<html"));
    let program = folder.path().join("program");
    output(legato("build", &bare).arg("-o").arg(&program));
    assert_eq!(output(&mut Machine::host().command(program)), expected);
}

/// Damage gives a module or an error, and never a panic. `LEGATO_CASES` asks for more of it.
fn damage() {
    let bitcode = assemble(LLVM_AS, SAMPLE.as_ref());
    let mut rng = Rng::with_seed(legato_testing::seed());
    let cases = legato_testing::number_from_environment("LEGATO_CASES").unwrap_or(6000);
    let mut accepted = 0;
    for _ in 0..cases {
        let mut damaged = bitcode.clone();
        for _ in 0..rng.usize(1..=2) {
            let at = rng.usize(4..damaged.len());
            match rng.u8(..20) {
                0 => damaged.truncate(at + 1),
                1 | 2 => damaged[at] = rng.u8(..),
                3 => damaged[at..].iter_mut().take(8).for_each(|byte| *byte = 0xff),
                _ => damaged[at] ^= 1 << rng.u8(..8),
            }
        }
        let mut options = options(if rng.bool() { Level::O0 } else { Level::O2 }, rng.bool());
        options.emit = Emit::Mir(Pass::Verify);
        match compile(&damaged, &options) {
            Ok(_) => accepted += 1,
            Err(error) => assert!(error.message().starts_with("input: "), "{error}"),
        }
    }
    assert!(accepted > 0 && accepted < cases);
}
