//! Errors in input, and where they are.

use std::fmt;

/// A byte offset into the source text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(u32);

impl Position {
    /// The position of what has no text, such as a function that was built in memory.
    pub const NONE: Position = Position(u32::MAX);

    #[inline]
    pub fn at(offset: usize) -> Position {
        u32::try_from(offset).map_or(Self::NONE, Position)
    }

    pub fn offset(self) -> Option<usize> {
        (self != Self::NONE).then_some(self.0 as usize)
    }
}

impl Default for Position {
    fn default() -> Self {
        Self::NONE
    }
}

/// Why input was refused, or a warning. One pointer wide, so that a `Result` of it is cheap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<(Position, String)>);

impl Diagnostic {
    #[cold]
    pub fn new(position: Position, message: impl Into<String>) -> Self {
        Self(Box::new((position, message.into())))
    }

    pub fn position(&self) -> Position {
        self.0.0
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
