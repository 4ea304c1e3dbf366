//! The `legato` command.

mod arguments;
mod cargo;
mod cc;
mod files;
#[cfg(target_env = "gnu")]
mod heap;
mod job;
mod link;
mod reduce;
mod repl;
mod temporary;
#[path = "../../../frontends/toy/lib.rs"]
mod toy;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser};
use legato::{Emit, Module, Options, Output};

use arguments::Command;

/// A message that is ready to print.
struct Failure(String);

impl Failure {
    fn new(subject: impl Display, problem: impl Display) -> Failure {
        Failure(format!("error: {subject}: {problem}"))
    }
}

impl From<legato::Error> for Failure {
    fn from(error: legato::Error) -> Self {
        Failure(error.to_string())
    }
}

type Result<T> = std::result::Result<T, Failure>;

fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    let outcome = cargo::stand_in(&words).unwrap_or_else(|| match cc::invocation(&words) {
        Some((language, arguments)) => cc::run(language, arguments),
        // clap would drop a `--`, which Cargo needs.
        None if words.get(1).is_some_and(|word| word == "cargo") => cargo::run(words[2..].into()),
        None => run(Command::parse_from(words)),
    });
    outcome.unwrap_or_else(|Failure(message)| {
        report(message);
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> Result<ExitCode> {
    // A program that runs in this process gets the allocator as it would be in its own.
    #[cfg(target_env = "gnu")]
    match &command {
        Command::Run { .. } | Command::Repl { .. } => {}
        Command::Compile { shared, .. } | Command::Build { shared, .. } => {
            heap::use_huge_pages(shared.options().level);
        }
        _ => heap::use_huge_pages(None),
    }
    match command {
        Command::Compile { input, output, shared, product } => {
            let mut options = shared.options();
            options.emit = product.emit();
            let compiled = compile(&input, &options)?;
            let output = output.unwrap_or_else(|| default_output(&input, options.emit));
            files::write(&output, &compiled.bytes, &[input])?;
        }
        Command::Build { inputs, output, linker, shared } => {
            link::build(&inputs, &output, linker, shared.options())?;
        }
        Command::Run { input, interpret, perf_map, shared, arguments } => {
            let options = shared.options();
            let module = files::read(&input, &options)?;
            let mut words = vec![input.into_os_string().into_encoded_bytes()];
            words.extend(arguments.into_iter().map(OsString::into_encoded_bytes));
            let status = if interpret {
                module.interpret(&words, std::io::stdout().lock())?
            } else {
                run_natively(&module, &options, perf_map, &words)?
            };
            return Ok(ExitCode::from(status as u8));
        }
        Command::Explain { input, html, shared } => {
            let options = shared.options();
            let module = files::read(&input, &options)?;
            let (output, text) = match html {
                Some(page) => (page, module.explain_html(&options)?),
                None => (files::STANDARD_STREAM.into(), module.explain(&options)?),
            };
            files::write(&output, text.as_bytes(), &[input])?;
        }
        Command::Repl { inputs, shared } => return repl::run(&inputs, shared.options()),
        Command::Cc { arguments } => return cc::run(cc::Language::C, arguments),
        Command::Cxx { arguments } => return cc::run(cc::Language::Cxx, arguments),
        Command::Cargo { arguments } => return cargo::run(arguments),
        Command::Reduce { input, output, command } => reduce::run(&input, &output, &command)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "legato", &mut script);
            files::write(files::STANDARD_STREAM.as_ref(), &script, &[])?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

#[expect(unsafe_code, reason = "the user has asked to run this program")]
fn run_natively(
    module: &Module,
    options: &Options,
    perf_map: bool,
    arguments: &[Vec<u8>],
) -> Result<i32> {
    let jit = module.jit(options, &[])?;
    print_warnings(jit.warnings());
    if perf_map {
        jit.write_perf_map()
            .map_err(|error| Failure::new("cannot write the map for perf", error))?;
    }
    // SAFETY: the process is the program's from here on.
    Ok(unsafe { jit.run_main(arguments) }?)
}

fn compile(input: &Path, options: &Options) -> Result<Output> {
    let output = files::read(input, options)?.compile(options)?;
    print_warnings(&output.warnings);
    print_times(&output);
    Ok(output)
}

/// Prints the time of each phase. Those of its passes follow, indented, if it has several.
fn print_times(output: &Output) {
    let print = |time: Duration, indent: &str, name: &str| {
        report(format_args!("{:>10.3} ms  {indent}{name}", time.as_secs_f64() * 1e3));
    };
    for &(phase, time) in &output.times {
        print(time, "", phase.name());
        for &(name, time) in &output.pass_times {
            if phase.parts().count() > 1 && phase.parts().any(|part| part == name) {
                print(time, "  ", name);
            }
        }
    }
}

/// Prints a line on standard error. If that fails, there is nowhere to say so.
fn report(line: impl Display) {
    _ = writeln!(std::io::stderr(), "{line}");
}

fn print_warnings(warnings: &[String]) {
    for warning in warnings {
        report(warning);
    }
}

/// Text goes to standard output, and an object to the current directory, as with a C compiler.
fn default_output(input: &Path, emit: Emit) -> PathBuf {
    match input.file_name() {
        _ if emit != Emit::Object => files::STANDARD_STREAM.into(),
        Some(name) if name != files::STANDARD_STREAM => Path::new(name).with_extension("o"),
        _ => "a.o".into(),
    }
}
