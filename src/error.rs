//! Errors as users read them.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use legato_mir::Diagnostic;

/// Why something was refused. It displays as a message with the source line that caused it.
#[derive(Clone)]
pub struct Error {
    message: String,
    report: String,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Error {
        let message = message.into();
        Error { report: format!("error: {message}"), message }
    }

    /// An error in the file `name`, whose contents are `text`.
    pub(crate) fn located(diagnostic: &Diagnostic, name: &str, text: &str) -> Error {
        let message = diagnostic.message();
        let Some(offset) = diagnostic.position().offset() else {
            return Error::new(format!("{name}: {message}"));
        };
        let offset = text.floor_char_boundary(offset);
        let start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[start..].lines().next().unwrap_or_default();
        let column = (offset - start).min(line.len());
        let snippet = Snippet::source(line)
            .path(name)
            .line_start(1 + text[..start].matches('\n').count())
            .annotation(AnnotationKind::Primary.span(column..column));
        let report =
            Renderer::plain().render(&[Level::ERROR.primary_title(message).element(snippet)]);
        Error { message: message.to_owned(), report }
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
