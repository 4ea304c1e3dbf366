//! Does the work of LLVM's back end for a job of clang's front end.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use legato::{Emit, Error, Language, Level, Module, Options, Output, StackFrame, Warning};

use super::actions::{WRITE_BITCODE, WRITE_TEXT, write_ir};
use super::back_end_options;
use super::source_map::SourceMap;
use super::warnings::{Group, Warnings};
use crate::files::{self, STANDARD_STREAM};
use crate::job::Job;
use crate::temporary::Temporary;
use crate::{Failure, Result};

/// The front end's options that stand for those of GNU `as`.
const ASSEMBLER_OPTIONS: [(&str, &str); 2] =
    [("-massembler-fatal-warnings", "--fatal-warnings"), ("-massembler-no-warn", "--no-warn")];

/// Runs a job that would generate code. Its IR goes to a file in `folder`.
pub fn run(job: &Job, folder: &Path, warnings: &Warnings) -> Result<ExitStatus> {
    if job.is_overridden() {
        return job.without_back_end(WRITE_BITCODE).run();
    }
    let path = folder.join("module.bc");
    let front_end =
        |action: &str| job.without_back_end(action).with(&["-o".as_ref(), path.as_ref()]);
    // Standard input or a pipe cannot be read twice.
    let status = if job.arguments.last().is_some_and(|input| Path::new(input).is_file()) {
        let output = write_ir(&job.arguments, |action, messages| {
            let redirect = |command: &mut Command| {
                command.stdout(Stdio::piped()).stderr(messages());
            };
            front_end(action).run_with(redirect)
        })?;
        // Only the last run's dependencies, say, are printed.
        files::write(STANDARD_STREAM.as_ref(), &output.stdout, &[])?;
        job.ended_by_itself(output.status)?
    } else {
        front_end(WRITE_TEXT).run()?
    };
    if status.success() {
        let bytes = compile(job, take_ir(&path)?, warnings.clone())?;
        files::write(&output_of(job)?, &bytes, &[])?;
    }
    Ok(status)
}

/// Finishes a job whose front end has run, and has written IR in the place of the object.
pub fn replace_ir(job: &Job, warnings: &Warnings) -> Result<()> {
    let path = output_of(job)?;
    let bytes = compile(job, take_ir(&path)?, warnings.clone())?;
    // No old file is left to protect, and a temporary one would take a thread that watches for signals.
    fs::write(&path, bytes).map_err(|error| {
        _ = fs::remove_file(&path);
        Failure::new(path.display(), error)
    })
}

fn take_ir(path: &Path) -> Result<Vec<u8>> {
    let ir = fs::read(path);
    _ = fs::remove_file(path);
    ir.map_err(|error| Failure::new("cannot read clang's output", error))
}

fn output_of(job: &Job) -> Result<PathBuf> {
    job.output_path().ok_or_else(|| Failure::new(source_of(job), "no output is named with -o"))
}

/// The name of the user's file.
fn source_of(job: &Job) -> String {
    let input = job.arguments.last().map(Path::new).unwrap_or(STANDARD_STREAM.as_ref());
    // Under `-save-temps`, the input is another job's output.
    let original = job.values("-main-file-name").last().filter(|&it| input.file_name() != Some(it));
    match original.map_or(input, Path::new) {
        path if path == STANDARD_STREAM => "<stdin>".into(),
        path => path.display().to_string(),
    }
}

fn options_of(job: &Job) -> Options {
    let mut options = Options::default();
    options.level = Some(match job.joined_value("-O") {
        None | Some(b"0") => Level::O0,
        _ if job.has("-disable-llvm-passes") || job.has("-disable-llvm-optzns") => Level::O2,
        // clang's middle end has optimized the IR.
        _ => Level::O1,
    });
    // IR that is compiled further keeps the debug information that it has.
    let reads_ir = job.values("-x").any(|language| language == "ir");
    options.debug = job.joined_value("-debug-info-kind=").is_some() || reads_ir;
    options.function_sections = job.has("-ffunction-sections");
    options.data_sections = job.has("-fdata-sections");
    options.emit = if job.has("-S") { Emit::AssemblerSource } else { Emit::Object };
    options.list_frames = job.has("-stack-usage-file");
    for option in ["-I", "--defsym"] {
        for value in job.values(option) {
            options.assembler_arguments.extend([option.into(), value.into()]);
        }
    }
    // `-Wa,-I` gives one word.
    let is_folder = |word: &&OsString| word.len() > 2 && word.as_encoded_bytes().starts_with(b"-I");
    options.assembler_arguments.extend(job.arguments.iter().filter(is_folder).cloned());
    for (own, translated) in ASSEMBLER_OPTIONS {
        options.assembler_arguments.extend(job.has(own).then(|| translated.into()));
    }
    options
}

/// The contents of the job's output.
fn compile(job: &Job, ir: Vec<u8>, mut warnings: Warnings) -> Result<Vec<u8>> {
    back_end_options::check(job, &mut warnings)?;
    let unit = Unit { job, source: source_of(job), options: options_of(job), ir };
    #[cfg(target_env = "gnu")]
    if unit.ir.len() > crate::heap::LARGE_BITCODE {
        crate::heap::use_huge_pages(unit.options.level);
    }
    let output = unit.compile().or_else(|error| unit.retry_as_text(error))?;
    let is_shown = |warning: &Warning| warnings.is_enabled(Group::of(warning.kind));
    if output.warning_details.iter().any(is_shown) {
        unit.explain_warnings(&output, &mut warnings);
    }
    warnings.finish()?;
    if let Some(path) = job.values("-stack-usage-file").last() {
        files::write(path.as_ref(), unit.stack_usage(&output.frames).as_bytes(), &[])?;
    }
    Ok(output.bytes)
}

/// A translation unit.
struct Unit<'a> {
    job: &'a Job,
    source: String,
    options: Options,
    /// Bitcode, as a rule.
    ir: Vec<u8>,
}

impl Unit<'_> {
    fn compile(&self) -> std::result::Result<Output, Error> {
        Module::from_bytes(&self.source, self.ir.clone(), Language::LlvmIr)?.compile(&self.options)
    }

    /// The same unit as text, whose lines lead to those of the source if it has debug information.
    /// It gets that unless it has some already, or the source cannot be read again.
    fn as_text(&self) -> Option<Self> {
        let folder = Temporary::folder().ok()?;
        let path = folder.path().join("module.ll");
        let write = |job: Job| {
            let job = job.with(&["-o".as_ref(), path.as_ref()]);
            job.run_with(|command| _ = command.stdout(Stdio::null()).stderr(Stdio::null())).ok()?;
            take_ir(&path).ok()
        };
        let input = Path::new(self.job.arguments.last()?);
        let ir = if self.options.debug || input == STANDARD_STREAM || !input.is_file() {
            let bitcode = folder.path().join("module.bc");
            fs::write(&bitcode, &self.ir).ok()?;
            let triple = self.job.values("-triple").last()?;
            let words = ["-cc1", WRITE_TEXT, "-disable-llvm-passes", "-x", "ir", "-triple"];
            let job =
                Job { program: self.job.program.clone(), arguments: words.map(Into::into).into() };
            write(job.with(&[triple, bitcode.as_ref()]))?
        } else {
            write(
                self.job.without_back_end(WRITE_TEXT).with(&["-debug-info-kind=limited".as_ref()]),
            )?
        };
        Some(Unit { job: self.job, source: self.source.clone(), options: self.options.clone(), ir })
    }

    /// An error in text can be traced to the source. Text also has no limit on how far it expands.
    fn retry_as_text(&self, error: Error) -> Result<Output> {
        let Some(unit) = self.as_text() else { return Err(error.into()) };
        unit.compile().map_err(|again| {
            let Some(location) = again.location() else { return error.into() };
            let ir = String::from_utf8_lossy(&unit.ir);
            let message =
                SourceMap::new(&unit.source, &ir).describe(location.line, again.message());
            Failure(format!("error: {message}"))
        })
    }

    fn explain_warnings(&self, output: &Output, warnings: &mut Warnings) {
        let again = self.as_text().and_then(|unit| Some((unit.compile().ok()?, unit.ir)));
        let again = again.filter(|(again, _)| again.warnings.len() == output.warnings.len());
        let (details, ir) = match &again {
            Some((again, ir)) => (&again.warning_details, String::from_utf8_lossy(ir)),
            None => (&output.warning_details, "".into()),
        };
        let map = SourceMap::new(&self.source, &ir);
        for warning in details {
            let message = match &warning.location {
                Some(location) => map.describe(location.line, &warning.message),
                None => format!("{}: {}", self.source, warning.message),
            };
            warnings.add(Group::of(warning.kind), message);
        }
    }

    /// The file that `-fstack-usage` asks for.
    fn stack_usage(&self, frames: &[StackFrame]) -> String {
        let mut text = String::new();
        for frame in frames {
            let place = match &frame.location {
                Some(location) => format!("{}:{}", location.file, location.line),
                None => self.source.clone(),
            };
            let kind = if frame.is_dynamic { "dynamic" } else { "static" };
            _ = writeln!(text, "{place}:{}\t{}\t{kind}", frame.function, frame.size);
        }
        text
    }
}
