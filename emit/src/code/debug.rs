//! What a debugger is told of one compiled function.

use legato_mir::debug::{Location, Operator, Scope, ScopeInfo, Variable, VariableInfo};
use legato_mir::machine::Register;
use legato_mir::{IdVec, List, Symbol, id};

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
    pub variables: IdVec<Variable, VariableInfo>,
    /// In order of the variables, and then of the code.
    pub ranges: Vec<VariableRange>,
    /// The pools of the lists below.
    pub pieces: Vec<PlacedPiece>,
    pub operations: Vec<Operation>,
}

/// Some code, in which what is known of one variable lies in these pieces.
#[derive(Clone, Copy, Debug)]
pub struct VariableRange {
    pub variable: Variable,
    /// `None` for the start of the function.
    pub start: Option<Point>,
    pub end: RangeEnd,
    /// At least one, in order of their bytes.
    pub pieces: List<PlacedPiece>,
}

#[derive(Clone, Copy, Debug)]
pub enum RangeEnd {
    Before(Point),
    /// The op overwrites the place. That is gone for its other instructions, and for the frame of a call,
    /// which a debugger looks up by the call's last byte.
    FirstByteOf(Point),
    FunctionEnd,
}

/// The bytes of a variable from `start` up to `end`, or up to its own end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PlacedPiece {
    pub variable: Variable,
    pub start: u32,
    pub end: u32,
    pub place: VariablePlace,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum VariablePlace {
    /// The bytes of a register from `offset` on.
    Register {
        register: Register,
        offset: u8,
    },
    /// The memory at this distance from the top of the frame.
    Frame(i64),
    /// The memory at the address that these give.
    Memory(List<Operation>),
    Constant(u64),
    /// It is nowhere, but these give its value.
    Computed(List<Operation>),
}

/// An operation of a stack machine on words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Register(Register),
    /// A register plus an offset.
    Based(Register, i32),
    /// The address at this distance from the top of the frame.
    Frame(i64),
    Constant(u64),
    Symbol(Symbol),
    Load,
    Extend {
        bits: u8,
        is_signed: bool,
    },
    Binary(Operator),
}

impl CodeInfo {
    /// [`CodeInfo::lines`] by offset. An entry may have the same one as the next.
    pub fn placed_lines(&self) -> impl Iterator<Item = (u32, Location)> {
        self.lines.iter().map(|&(point, location)| (self.offsets[point], location))
    }
}
