//! A C and C++ compiler: clang in front, legato behind.
//!
//! clang's driver knows every option, so it is asked which jobs it would run. Each of those that
//! would generate code writes LLVM IR instead, which legato compiles. The others run as they are.
//!
//! Starting clang takes longer than compiling a small file. So for a plain `-c`, the driver runs
//! its one job at once, and only tells afterwards what that was.
//!
//! | Module | Job |
//! | --- | --- |
//! | `command_line` | What the user's arguments ask for |
//! | `objects` | What the linker's inputs hold |
//! | `clang` | Finds clang, and asks its driver for jobs |
//! | `actions` | What one job of the driver does |
//! | `back_end_options` | What becomes of each option of a job that would generate code |
//! | `generate` | Compiles the IR of such a job |
//! | `warnings` | Which warnings are shown, and which are errors |
//! | `source_map` | From a line of IR to the user's source |

mod actions;
mod back_end_options;
mod clang;
mod command_line;
mod generate;
mod objects;
mod source_map;
mod warnings;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use crate::job::{self, Job};
use crate::temporary::Temporary;
use crate::{Failure, Result, report};
pub use clang::Clang;
use command_line::CommandLine;
use warnings::{Group, Warnings};

/// With this option, the driver does all but run its jobs.
const DRIVER_ONLY: &str = "-fdriver-only";

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    /// C, or C++ if the files are.
    C,
    Cxx,
}

/// The language and the arguments, if this command line of the process calls for a compiler.
///
/// It does so by a subcommand, or by the program's name. That may start with a target's triple.
pub fn invocation(words: &[OsString]) -> Option<(Language, Vec<OsString>)> {
    let language_of = |name: &str| match name {
        "cc" => Some(Language::C),
        "c++" | "cxx" => Some(Language::Cxx),
        _ => None,
    };
    let (program, arguments) = words.split_first()?;
    let name = Path::new(program).file_name().and_then(OsStr::to_str).unwrap_or_default();
    if let Some((prefix, suffix)) = name.rsplit_once("legato-")
        && let Some(language) = language_of(suffix)
    {
        let target = prefix.strip_suffix('-').map(|triple| format!("--target={triple}").into());
        return Some((language, target.into_iter().chain(arguments.iter().cloned()).collect()));
    }
    let (subcommand, arguments) = arguments.split_first()?;
    Some((language_of(subcommand.to_str()?)?, arguments.to_vec()))
}

pub fn run(language: Language, arguments: Vec<OsString>) -> Result<ExitCode> {
    let clang = Clang::find()?;
    let mut line = CommandLine::parse(arguments)?;
    let warnings = Warnings::new(line.options());
    if line.is_for_internal_tool() {
        let folder = Temporary::folder()?;
        return Ok(run_jobs(&[clang.job(line.arguments())], folder.path(), &warnings, false));
    }
    if language == Language::Cxx {
        line.use_cxx_driver();
    } else if line.links() && needs_cxx_runtime(&line) {
        line.link_as_cxx();
    }
    let lacks_lto = line.turn_lto_off();
    warn_of_lto(&line, lacks_lto, warnings.clone())?;

    if line.is_plain_compilation() && !lacks_lto && clang.can_tell_job() {
        let (status, job) = clang.compile_to_ir(&line.arguments())?;
        if !status.success() {
            return Ok(job::exit_code(status));
        }
        if let Some(job) = job {
            return generate::replace_ir(&job, &warnings).map(|()| ExitCode::SUCCESS);
        }
    }
    let folder = Temporary::folder()?;
    let plan = clang.plan(&line.arguments(), folder.path())?;
    if !plan.has_failed && (plan.jobs.is_empty() || line.has("-###") || line.has(DRIVER_ONLY)) {
        // The driver only prints something, such as its version.
        return clang.job(line.arguments()).run().map(job::exit_code);
    }
    let is_verbose = line.has("-v") || line.has("--verbose");
    for remark in plan.remarks(is_verbose) {
        report(remark);
    }
    if plan.has_failed {
        if lacks_lto && plan.remarks(false).any(|remark| remark.contains("-flto")) {
            return Err(Failure::new("-flto", "legato has no link-time optimization"));
        }
        return Ok(ExitCode::FAILURE);
    }
    if line.asks_for_database() {
        // Only a driver that is not asked for its plan writes the entry.
        let arguments = [vec![DRIVER_ONLY.into(), "-w".into()], line.arguments()].concat();
        clang.job(arguments).run_with(|command| _ = command.env("TMPDIR", folder.path()))?;
    }
    Ok(run_jobs(&plan.jobs, folder.path(), &warnings, is_verbose))
}

fn warn_of_lto(line: &CommandLine, was_asked_for: bool, mut warnings: Warnings) -> Result<()> {
    if was_asked_for {
        warnings.add(Group::IgnoredOption, "clang's option `-flto` has no effect");
    }
    if line.links() {
        for input in line.inputs().filter(|input| objects::has_bitcode(input)) {
            let message = format!("{}: it holds bitcode, which LLVM will compile", input.display());
            warnings.add(Group::Other, message);
        }
    }
    warnings.finish()
}

/// `cc` serves both languages, so it tells by the files whether to link C++'s runtime.
fn needs_cxx_runtime(line: &CommandLine) -> bool {
    line.has_cxx_source() || line.inputs().any(objects::has_cxx_code)
}

/// As clang does, it goes on after a failure with the jobs that do not need the failed one's output.
fn run_jobs(jobs: &[Job], folder: &Path, warnings: &Warnings, is_verbose: bool) -> ExitCode {
    let mut first_failure = None;
    let mut missing: Vec<&OsStr> = Vec::new();
    for job in jobs {
        if missing.iter().any(|&file| job.has(file)) {
            missing.extend(job.output());
            continue;
        }
        if is_verbose {
            report(job);
        }
        let outcome =
            if job.generates_code() { generate::run(job, folder, warnings) } else { job.run() };
        let code = match outcome {
            Ok(status) if status.success() => continue,
            Ok(status) => job::exit_code(status),
            Err(Failure(message)) => {
                report(message);
                ExitCode::FAILURE
            }
        };
        first_failure.get_or_insert(code);
        missing.extend(job.output());
        if let Some(output) = job.output_path() {
            remove_stale(&output);
        }
    }
    first_failure.unwrap_or(ExitCode::SUCCESS)
}

/// Removes the output of a failed job, so that no build takes it for up to date.
fn remove_stale(output: &Path) {
    if output != crate::files::STANDARD_STREAM && output.is_file() {
        _ = fs::remove_file(output);
    }
}
