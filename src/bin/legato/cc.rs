//! A C and C++ compiler: clang in front, legato behind.
//!
//! clang's driver knows every option, so it is asked which commands it would run. Each of those that
//! would generate code writes LLVM IR instead, which legato compiles. The others run as they are.

use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::{env, fs};

use legato::{Emit, Level, Options};

use crate::temporary::Temporary;
use crate::{Failure, Result, files, print_warnings, report};

/// A program and its arguments.
type Job = Vec<OsString>;

/// The starts of names that only objects from C++ refer to.
const CXX_SYMBOLS: [&str; 6] =
    ["_ZSt", "_ZNSt", "_ZNKSt", "_Zn", "_ZTVN10__cxxabi", "__gxx_personality"];
/// Options that clang gives straight to its back end, so that the IR does not tell of them.
const BACK_END_OPTIONS: [&str; 5] = [
    "-fbasic-block-address-map",
    "-femulated-tls",
    "-fno-zero-initialized-in-bss",
    "-fstack-size-section",
    "-stack-usage-file",
];
const CXX_EXTENSIONS: [&str; 7] = ["cc", "cp", "cpp", "cxx", "c++", "C", "ii"];
/// Those that are looked for by name, if there is no plain `clang`.
const CLANG_VERSIONS: RangeInclusive<u32> = 15..=22;

pub fn run(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    let clang = find_clang()?;
    // With link-time optimization, LLVM would generate the code.
    let mut extra = vec!["--start-no-unused-arguments", "-fno-lto"];
    if arguments.iter().any(|argument| needs_cxx_runtime(argument.as_ref())) {
        extra.extend(["-lstdc++", "-lm"]);
    }
    let folder = Temporary::folder()?;
    let mut driver = Command::new(&clang);
    driver.arg("-###").args(&arguments).args(extra).env("TMPDIR", folder.path());
    let plan = driver.output().map_err(|error| Failure::new(clang.display(), error))?;
    let (jobs, remarks) = parse_plan(&plan.stderr);
    if !plan.status.success() || jobs.is_empty() || remarks.contains(": error: ") {
        arguments.insert(0, clang.into());
        return run_job(&arguments).map(exit_code);
    }
    let is_verbose = arguments.iter().any(|argument| argument == "-v");
    for line in remarks.lines().filter(|line| is_verbose || line.contains(": warning: ")) {
        report(line);
    }
    for job in jobs {
        if is_verbose {
            report(format_args!(" {}", job.join(OsStr::new(" ")).display()));
        }
        let action = job.iter().position(|argument| argument == "-emit-obj" || argument == "-S");
        let status = match action {
            Some(action) if job[1] == "-cc1" => generate(job, action, folder.path())?,
            _ => run_job(&job)?,
        };
        if !status.success() {
            return Ok(exit_code(status));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn find_clang() -> Result<PathBuf> {
    if let Some(chosen) = env::var_os("LEGATO_CLANG") {
        return Ok(chosen.into());
    }
    let mut names = vec!["clang".to_owned()];
    names.extend(CLANG_VERSIONS.rev().map(|version| format!("clang-{version}")));
    let advice =
        "not found: install it (on Debian, `apt install clang`), or name it in LEGATO_CLANG";
    let found = names.iter().find_map(|name| which::which(name).ok());
    found.ok_or_else(|| Failure::new("clang", advice))
}

/// One command serves both languages, so it tells by the files whether to link C++'s runtime.
fn needs_cxx_runtime(path: &Path) -> bool {
    let extension = path.extension().and_then(OsStr::to_str).unwrap_or_default();
    let names_cxx_symbol = |bytes: Vec<u8>| {
        bytes
            .split(|&byte| byte == 0)
            .any(|name| CXX_SYMBOLS.iter().any(|start| name.starts_with(start.as_bytes())))
    };
    CXX_EXTENSIONS.contains(&extension)
        || ["o", "obj", "a"].contains(&extension) && fs::read(path).is_ok_and(names_cxx_symbol)
}

/// The commands in what `clang -###` prints, and its other lines.
fn parse_plan(plan: &[u8]) -> (Vec<Job>, String) {
    let mut jobs = Vec::new();
    let mut remarks = String::new();
    let mut pending = Vec::new();
    for line in plan.split_inclusive(|&byte| byte == b'\n') {
        if pending.is_empty() && !line.starts_with(b" \"") {
            remarks += &String::from_utf8_lossy(line);
            continue;
        }
        // An argument may hold a newline, which leaves its quote open.
        pending.extend(line);
        if let Some(words) = shlex::bytes::split(&pending) {
            jobs.push(words.into_iter().map(OsString::from_vec).collect());
            pending.clear();
        }
    }
    (jobs, remarks)
}

fn run_job(job: &[OsString]) -> Result<ExitStatus> {
    Command::new(&job[0])
        .args(&job[1..])
        .status()
        .map_err(|error| Failure::new(job[0].display(), error))
}

fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().map_or(1, |code| code as u8))
}

/// Runs a job whose argument `action` asks for an object or for assembly.
fn generate(mut job: Job, action: usize, folder: &Path) -> Result<ExitStatus> {
    let has = |prefix: &str| {
        job.iter().any(|argument| argument.as_bytes().starts_with(prefix.as_bytes()))
    };
    let Some(output_flag) = job.iter().position(|argument| argument == "-o") else {
        return run_job(&job);
    };
    let mut options = Options::default();
    options.level = Some(if !has("-O") || has("-O0") {
        Level::O0
    } else if has("-disable-llvm-passes") || has("-disable-llvm-optzns") {
        Level::O2
    } else {
        // clang's middle end has optimized the IR.
        Level::O1
    });
    options.debug = has("-debug-info-kind=");
    options.function_sections = has("-ffunction-sections");
    options.data_sections = has("-fdata-sections");
    options.emit = if job[action] == "-S" { Emit::Assembly } else { Emit::Object };
    let source = Path::new(&job[job.len() - 1]).file_name().unwrap_or("input".as_ref());
    let ir = folder.join(source).with_added_extension("ll");
    job[action] = "-emit-llvm".into();
    let output = std::mem::replace(&mut job[output_flag + 1], ir.clone().into());
    let status = run_job(&job)?;
    if status.success() {
        let compiled = files::read(&ir, &options)?.compile(&options)?;
        if !job.iter().any(|argument| argument == "-w") {
            for option in BACK_END_OPTIONS.iter().filter(|&option| job.contains(&option.into())) {
                report(format_args!("warning: clang's option `{option}` has no effect"));
            }
            print_warnings(&compiled.warnings);
        }
        files::write(output.as_ref(), &compiled.bytes, &[])?;
    }
    Ok(status)
}
