//! `legato repl`: reads entries of the toy language, and runs each as it comes.

use std::io::{IsTerminal, stdin};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use legato::{Emit, Options, Pass};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use crate::toy::{Session, is_complete};
use crate::{Failure, Result, files, report};

const HELP: &str = "\
Enter functions, structs and statements of the toy language. An expression without `;` is shown.
Entering a function again replaces it, also for its callers.

  :asm NAME    Show a function's machine code
  :mir NAME    Show its MIR, as it is before selection
  :load FILE   Enter all that a file holds
  :help        Show this
  :quit        Leave, as Ctrl-D does
";

/// Loads `inputs` first. Unless a person is typing, any error makes the exit status a failure.
pub fn run(inputs: &[PathBuf], options: Options) -> Result<ExitCode> {
    let mut session = Session::new(options)?;
    for input in inputs {
        load(&mut session, input)?;
    }
    let is_typed = stdin().is_terminal();
    if is_typed {
        report("legato's toy language. Enter :help for help.");
    }
    let mut editor = DefaultEditor::new().map_err(unreadable)?;
    let mut status = ExitCode::SUCCESS;
    while let Some(entry) = read_entry(&mut editor, is_typed)? {
        let outcome = match entry.trim().strip_prefix(':') {
            Some("quit" | "q") => break,
            Some(command) => obey(&mut session, command),
            None => evaluate(&mut session, "<input>", &entry),
        };
        if let Err(Failure(message)) = outcome {
            if !message.is_empty() {
                report(message);
            }
            if !is_typed {
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}

fn unreadable(error: ReadlineError) -> Failure {
    Failure::new("cannot read the input", error)
}

/// Reads lines until their brackets are closed. `None` at the end of the input.
fn read_entry(editor: &mut DefaultEditor, is_typed: bool) -> Result<Option<String>> {
    let mut entry = String::new();
    loop {
        let prompt = match (is_typed, entry.is_empty()) {
            (false, _) => "",
            (true, true) => "toy> ",
            (true, false) => "...> ",
        };
        match editor.readline(prompt) {
            Ok(line) => {
                entry += line.trim_start_matches('\u{feff}');
                if entry.trim_start().starts_with(':') || is_complete(&entry) {
                    editor.add_history_entry(&entry).map_err(unreadable)?;
                    return Ok(Some(entry));
                }
                entry.push('\n');
            }
            Err(ReadlineError::Interrupted) => entry.clear(),
            // What is left open gets its error.
            Err(ReadlineError::Eof) => return Ok(Some(entry).filter(|entry| !entry.is_empty())),
            Err(error) => return Err(unreadable(error)),
        }
    }
}

fn obey(session: &mut Session, command: &str) -> Result<()> {
    let (name, argument) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    let text = match (name, argument.trim()) {
        ("help", "") => HELP.into(),
        ("asm" | "mir" | "load", "") => {
            return Err(Failure::new(format!(":{name}"), "it needs an argument; see :help"));
        }
        ("asm", function) => session.show(function, Emit::Assembly).map_err(Failure)? + "\n",
        ("mir", function) => session.show(function, Emit::Mir(Pass::Tidy)).map_err(Failure)? + "\n",
        ("load", path) => return load(session, Path::new(path)),
        _ => {
            return Err(Failure::new(format!(":{command}"), "there is no such command; see :help"));
        }
    };
    files::write(files::STANDARD_STREAM.as_ref(), text.as_bytes(), &[])
}

fn load(session: &mut Session, path: &Path) -> Result<()> {
    let name = path.display().to_string();
    let text = std::fs::read_to_string(path).map_err(|error| Failure::new(&name, error))?;
    evaluate(session, &name, &text)
}

/// A check that stops the statements has printed its own message.
#[expect(unsafe_code, reason = "the user has asked to run this entry")]
fn evaluate(session: &mut Session, name: &str, text: &str) -> Result<()> {
    let compiled = session.compile(name, text).map_err(Failure)?;
    for note in &compiled.notes {
        report(format_args!("note: {note}"));
    }
    // SAFETY: this is the function's signature, and the session keeps its code.
    let run = unsafe { std::mem::transmute::<*const (), extern "C" fn() -> bool>(compiled.run) };
    if !run() {
        return Err(Failure(String::new()));
    }
    session.keep_variables(compiled);
    Ok(())
}
