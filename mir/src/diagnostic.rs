//! Errors in input, and where they are.

use std::fmt;

use crate::{InputLocation, Position};

/// Why input was refused, or a warning. One pointer wide, so that a `Result` of it is cheap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<(InputLocation, String)>);

impl Diagnostic {
    #[cold]
    pub fn new(location: impl Into<InputLocation>, message: impl Into<String>) -> Self {
        Self(Box::new((location.into(), message.into())))
    }

    pub fn location(&self) -> InputLocation {
        self.0.0
    }

    pub fn position(&self) -> Position {
        self.location().position
    }

    pub fn message(&self) -> &str {
        &self.0.1
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Diagnostic {}
