//! What a debugger is told of one compiled function.

use legato_mir::debug::{Location, Scope, ScopeInfo, Variable};
use legato_mir::{IdVec, id};

id!(
    /// The start of an op of machine IR. They are numbered in the order of the code.
    pub Point, "point."
);

/// All is empty if the function has no scope.
#[derive(Clone, Debug, Default)]
pub struct CodeInfo {
    pub scopes: IdVec<Scope, ScopeInfo>,
    /// An op that takes no code has the offset of the next. The prologue lies before the first.
    pub offsets: IdVec<Point, u32>,
    /// Each entry holds up to the next.
    pub lines: Vec<(Point, Location)>,
    /// Each with the distance of its slot from the top of the frame, if the slot is left.
    pub variables: Vec<(Variable, Option<i32>)>,
}

impl CodeInfo {
    /// [`CodeInfo::lines`] by offset. An entry may have the same one as the next.
    pub fn placed_lines(&self) -> impl Iterator<Item = (u32, Location)> {
        self.lines.iter().map(|&(point, location)| (self.offsets[point], location))
    }
}
