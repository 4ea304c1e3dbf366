//! Where instructions come from.
//!
//! An instruction holds a [`LocationId`], an index into its function's table. Whatever a pass makes
//! of an instruction gets the same index, so errors and debug information stay right through any
//! number of rewrites. The table has no order: to move instructions to another function, append
//! their locations to its table and renumber them.

use crate::{Diagnostic, Function, Inst, debug, id};

id!(
    /// An entry of [`Function::locations`].
    pub LocationId, "location."
);

/// A byte offset into the text that legato read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(u32);

impl Position {
    /// The position of what has no text, such as a function that was built in memory.
    pub const NONE: Position = Position(u32::MAX);

    #[inline]
    pub fn at(offset: usize) -> Position {
        u32::try_from(offset).map_or(Self::NONE, Position)
    }

    #[inline]
    pub fn offset(self) -> Option<usize> {
        (self != Self::NONE).then_some(self.0 as usize)
    }
}

impl Default for Position {
    fn default() -> Self {
        Self::NONE
    }
}

/// Where something comes from. The default says nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InputLocation {
    /// The place in legato's own input, which errors quote.
    pub position: Position,
    /// The place in the program that the input was made from, which a debugger shows.
    pub source: Option<debug::Location>,
}

impl InputLocation {
    pub fn is_known(self) -> bool {
        self != InputLocation::default()
    }
}

impl From<Position> for InputLocation {
    #[inline]
    fn from(position: Position) -> Self {
        InputLocation { position, source: None }
    }
}

impl Function {
    #[inline]
    pub fn location(&self, id: Option<LocationId>) -> InputLocation {
        id.map_or_else(InputLocation::default, |id| self.locations[id])
    }

    #[inline]
    pub fn location_of(&self, inst: Inst) -> InputLocation {
        self.location(self[inst].location)
    }

    /// An error or a warning about what has this location.
    #[cold]
    pub fn diagnostic(&self, at: Option<LocationId>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.location(at), message)
    }
}
