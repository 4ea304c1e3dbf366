//! The toy language: a model front end, which uses nothing but legato's public API.
//!
//! Text goes through the [`lexer`], the [`parser`] and the type checker in [`check`], which notes
//! each expression's type in the tree. [`generate`] then cannot fail. `docs/toy.md` is the reference.
//!
//! These files are both a module of the command and, through `standalone/Cargo.toml`, a crate. So
//! their paths start with `super`, never with `crate`.

mod check;
mod generate;
mod lexer;
mod parser;
mod session;
mod syntax;
mod types;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use legato::{Module, Target};

pub use session::{Session, is_complete};

/// How deep expressions, blocks and types may nest. It bounds all recursion.
const MAX_DEPTH: u32 = 400;

/// A range of bytes in the source.
#[derive(Clone, Copy)]
struct Span {
    start: usize,
    end: usize,
}

impl Span {
    fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    fn error<T>(self, message: impl Into<String>) -> Result<T> {
        self.labelled(message, "")
    }

    fn labelled<T>(self, message: impl Into<String>, label: impl Into<String>) -> Result<T> {
        Err(Box::new(Error { span: self, message: message.into(), label: label.into() }))
    }
}

struct Error {
    span: Span,
    message: String,
    /// What to say under the span.
    label: String,
}

type Result<T> = std::result::Result<T, Box<Error>>;

/// The module for the program `text`, or an error message that shows where it went wrong.
pub fn compile(path: &str, text: &str, target: Target) -> std::result::Result<Module, String> {
    let text = text.trim_start_matches('\u{feff}');
    let render = |error: Box<Error>| render(path, text, &error);
    let program = parser::parse(text).map_err(render)?;
    let checked = check::check(&program).map_err(render)?;
    generate::generate(&program, &checked, path, text, target).map_err(|error| error.to_string())
}

/// The message with the lines of `text` that it is about.
fn render(path: &str, text: &str, error: &Error) -> String {
    let marked = AnnotationKind::Primary.span(error.span.start..error.span.end).label(&error.label);
    let snippet = Snippet::source(text).path(path).annotation(marked);
    Renderer::plain().render(&[Level::ERROR.primary_title(&error.message).element(snippet)])
}
