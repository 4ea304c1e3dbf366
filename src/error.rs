//! Errors and warnings as users read them.

use std::collections::HashSet;
use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use legato_mir::{Diagnostic, DiagnosticKind, Topic, debug};

use crate::build::in_builder_words;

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

impl ErrorKind {
    fn of(diagnostic: &Diagnostic) -> ErrorKind {
        match diagnostic.kind() {
            DiagnosticKind::Invalid => ErrorKind::Invalid,
            DiagnosticKind::Misuse => ErrorKind::Misuse,
            DiagnosticKind::Unsupported => ErrorKind::Unsupported,
            DiagnosticKind::System => ErrorKind::System,
            DiagnosticKind::Fault => ErrorKind::Fault,
            DiagnosticKind::Internal => ErrorKind::Internal,
        }
    }
}

/// A place in a text, or in the source that a builder was told of. It displays as `file:line:column`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The name of the module, or the path of a builder's [`File`](crate::File).
    pub file: String,
    /// It counts from one.
    pub line: u32,
    /// It counts from one, and in a text by characters.
    pub column: u32,
}

impl Location {
    /// That of the byte at `offset` in the file `name`, whose contents are `text`.
    fn in_text(name: &str, text: &str, offset: usize) -> Location {
        let before = &text[..text.floor_char_boundary(offset)];
        let line = before.rsplit('\n').next().unwrap_or_default();
        Location {
            file: name.into(),
            line: 1 + before.matches('\n').count() as u32,
            column: 1 + line.chars().count() as u32,
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// Why something was refused. It displays as a message with the source line that caused it.
///
/// ```
/// use legato::{ErrorKind, Language, Module, Options};
///
/// let text = "define i32 @f() {\n  ret i32 %x\n}";
/// let module = Module::from_text("f.ll", text, Language::LlvmIr);
/// let error = module.compile(&Options::default()).unwrap_err();
/// assert_eq!((error.kind(), error.function()), (ErrorKind::Invalid, Some("f")));
/// assert_eq!(error.location().unwrap().to_string(), "f.ll:2:11");
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    /// The message with its source line, if that is known.
    report: Option<String>,
    location: Option<Location>,
    function: Option<String>,
    missing_symbols: Vec<String>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error(Box::new(Details {
            kind,
            message: message.into(),
            report: None,
            location: None,
            function: None,
            missing_symbols: Vec::new(),
        }))
    }

    /// An error in the file `name`, whose contents are `text`.
    pub(crate) fn located(diagnostic: &Diagnostic, name: &str, text: &str) -> Error {
        let mut error = Error::new(ErrorKind::of(diagnostic), diagnostic.message());
        error.0.function = diagnostic.function().map(String::from);
        error.0.report = report(Level::ERROR, diagnostic, name, text);
        match diagnostic.position().offset().filter(|_| error.0.report.is_some()) {
            Some(offset) => error.0.location = Some(Location::in_text(name, text, offset)),
            None => error.0.message = format!("{name}: {diagnostic}"),
        }
        error
    }

    /// An error in the module `name`, which a builder has made with this debug information.
    pub(crate) fn in_built(diagnostic: &Diagnostic, name: &str, info: &debug::ModuleInfo) -> Error {
        let kind = match ErrorKind::of(diagnostic) {
            ErrorKind::Invalid => ErrorKind::Misuse,
            other => other,
        };
        let mut message = diagnostic.message().to_owned();
        // The report of a bug is for those who know MIR, and names its function.
        if kind != ErrorKind::Internal {
            let function = diagnostic.function().map(|function| format!("in {function:?}: "));
            message = function.unwrap_or_default() + &in_builder_words(&message);
        }
        let source = diagnostic.location().source;
        if source.is_none() {
            message = format!("{name}: {message}");
        }
        let mut error = Error::new(kind, message).at_source(info, source);
        error.0.function = diagnostic.function().map(String::from);
        error
    }

    /// Gives it a location in a builder's source, which then leads the message too.
    pub(crate) fn at_source(
        mut self,
        info: &debug::ModuleInfo,
        at: Option<debug::Location>,
    ) -> Error {
        if let Some(debug::Location { file, line, column, .. }) = at {
            let location = Location { file: info.files[file].clone(), line, column };
            self.0.message = format!("{location}: {}", self.0.message);
            self.0.location = Some(location);
        }
        self
    }

    pub(crate) fn in_function(mut self, name: &str) -> Error {
        self.0.function = Some(name.into());
        self
    }

    /// The module `name` needs `symbols`, and nothing defines them.
    pub(crate) fn unresolved(name: &str, symbols: Vec<String>) -> Error {
        let quoted: Vec<String> = symbols.iter().map(|symbol| format!("{symbol:?}")).collect();
        let message = match &quoted[..] {
            [only] => format!("{name}: the symbol {only} is not defined"),
            several => format!("{name}: the symbols {} are not defined", several.join(", ")),
        };
        let mut error = Error::new(ErrorKind::Unresolved, message);
        error.0.missing_symbols = symbols;
        error
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where it went wrong, if that is known.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// The name of the function in which it went wrong, if that is known.
    pub fn function(&self) -> Option<&str> {
        self.0.function.as_deref()
    }

    /// For [`ErrorKind::Unresolved`], the names of all symbols that nothing defines.
    pub fn missing_symbols(&self) -> &[String] {
        &self.0.missing_symbols
    }

    /// What is wrong, without the source line.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0.report {
            Some(report) => f.write_str(report),
            None => write!(f, "error: {}", self.0.message),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// What a [`Warning`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// A frame is larger than its function's limit.
    FrameSize,
    /// A function is called that the input says should not be.
    ForbiddenCall,
    /// The assembler has doubts about the input's assembly.
    Assembly,
    /// Anything else.
    Other,
}

/// The parts of a warning, for a front end that words it in its own way.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Warning {
    /// What it is about.
    pub kind: WarningKind,
    /// What is doubtful, without the source line.
    pub message: String,
    /// Its place in the module's text, if it has one.
    pub location: Option<Location>,
}

/// Puts warnings in the order of the text, and leaves out each that repeats an earlier one.
pub(crate) fn tidy_warnings(warnings: &mut Vec<Diagnostic>) {
    warnings.sort_by_key(Diagnostic::position);
    let mut told = HashSet::new();
    warnings.retain(|warning| told.insert(warning.message().to_owned()));
}

/// The warnings about the file `name`, each with its line of `text`.
pub(crate) fn render_warnings(warnings: &[Diagnostic], name: &str, text: &str) -> Vec<String> {
    let render = |warning| {
        report(Level::WARNING, warning, name, text)
            .unwrap_or_else(|| format!("warning: {name}: {warning}"))
    };
    warnings.iter().map(render).collect()
}

impl Warning {
    /// One about the file `name`, whose contents are `text`.
    pub(crate) fn located(warning: &Diagnostic, name: &str, text: &str) -> Warning {
        let kind = match warning.topic() {
            Topic::FrameSize => WarningKind::FrameSize,
            Topic::ForbiddenCall => WarningKind::ForbiddenCall,
            Topic::Assembly => WarningKind::Assembly,
            Topic::Other => WarningKind::Other,
        };
        let offset = warning.position().offset().filter(|_| !text.is_empty());
        let location = offset.map(|offset| Location::in_text(name, text, offset));
        Warning { kind, message: warning.message().to_owned(), location }
    }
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
