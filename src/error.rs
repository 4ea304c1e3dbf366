//! Errors and warnings as users read them.

use std::collections::HashSet;
use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use legato_mir::Diagnostic;

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Text cannot be read, or breaks a rule of its language.
    Invalid,
    /// A builder or another part of the API was used wrongly.
    Misuse,
    /// The input is valid, but legato or the target cannot do what it asks.
    Unsupported,
    /// Nothing defines a symbol that code in memory needs. See [`Error::missing_symbols`].
    Unresolved,
    /// The system has failed: it gave no memory, say, or the assembler could not be run.
    System,
    /// The interpreted program has trapped, or its behaviour is undefined.
    Fault,
    /// A bug in legato.
    Internal,
}

/// Why something was refused. It displays as a message with the source line that caused it.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    report: String,
    missing_symbols: Vec<String>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        let message = message.into();
        Error { kind, report: format!("error: {message}"), message, missing_symbols: Vec::new() }
    }

    /// An error in the file `name`, whose contents are `text`.
    pub(crate) fn located(diagnostic: &Diagnostic, name: &str, text: &str) -> Error {
        let kind = ErrorKind::Invalid;
        match report(Level::ERROR, diagnostic, name, text) {
            Some(report) => Error { report, ..Error::new(kind, diagnostic.message()) },
            None => Error::new(kind, format!("{name}: {diagnostic}")),
        }
    }

    /// The module `name` needs `symbols`, and nothing defines them.
    pub(crate) fn unresolved(name: &str, symbols: Vec<String>) -> Error {
        let quoted: Vec<String> = symbols.iter().map(|symbol| format!("{symbol:?}")).collect();
        let message = match &quoted[..] {
            [only] => format!("{name}: the symbol {only} is not defined"),
            several => format!("{name}: the symbols {} are not defined", several.join(", ")),
        };
        Error { missing_symbols: symbols, ..Error::new(ErrorKind::Unresolved, message) }
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// For [`ErrorKind::Unresolved`], the names of all symbols that nothing defines.
    pub fn missing_symbols(&self) -> &[String] {
        &self.missing_symbols
    }

    /// What is wrong, without the source line.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.report)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// The warnings about the file `name` in the order of its `text`. One that repeats an earlier
/// one is left out.
pub(crate) fn render_warnings(
    mut warnings: Vec<Diagnostic>,
    name: &str,
    text: &str,
) -> Vec<String> {
    warnings.sort_by_key(Diagnostic::position);
    let mut told = HashSet::new();
    let render = |warning| {
        report(Level::WARNING, warning, name, text)
            .unwrap_or_else(|| format!("warning: {name}: {warning}"))
    };
    warnings.iter().filter(|warning| told.insert(warning.message())).map(render).collect()
}

/// The message with its line of `text`, if it has one.
fn report(level: Level, diagnostic: &Diagnostic, name: &str, text: &str) -> Option<String> {
    let offset = diagnostic.position().offset().filter(|_| !text.is_empty())?;
    let offset = text.floor_char_boundary(offset);
    let start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    let column = (offset - start).min(line.len());
    let snippet = Snippet::source(line)
        .path(name)
        .line_start(1 + text[..start].matches('\n').count())
        .annotation(AnnotationKind::Primary.span(column..column));
    Some(Renderer::plain().render(&[level.primary_title(diagnostic.message()).element(snippet)]))
}
