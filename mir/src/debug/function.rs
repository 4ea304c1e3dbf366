//! The scopes and the variables of one function.

use super::{File, Routine, SourceType, Value, ValueId, Values};
use crate::{Function, Id, IdVec, InputLocation, List, LocationId, Slot, id};

id!(pub Scope, "scope.");
id!(pub Variable, "variable.");
id!(pub PieceId, "piece.");
id!(
    /// A local variable of the source. Each inlined copy of its routine has a [`Variable`] for it.
    pub Local, "local."
);

#[derive(Clone, Debug, PartialEq)]
pub struct LocalInfo {
    pub name: String,
    pub ty: SourceType,
    pub file: File,
    pub line: u32,
    /// Which parameter it is, if it is one.
    pub parameter: Option<u32>,
    /// Whether the front end has made it up, as C++'s `this`.
    pub is_artificial: bool,
}

/// Lines and columns count from one; zero is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: File,
    pub line: u32,
    pub column: u32,
    pub scope: Scope,
}

impl Location {
    /// The same file and scope, for code that belongs to no line.
    #[inline]
    pub fn without_line(self) -> Location {
        Location { line: 0, column: 0, ..self }
    }
}

/// Scope 0 is the function's own. Every other comes after its parent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScopeInfo {
    Function(Routine),
    Block {
        parent: Scope,
    },
    /// Its parent is the scope of the call.
    Inlined {
        routine: Routine,
        call: Location,
    },
}

impl ScopeInfo {
    pub fn parent(self) -> Option<Scope> {
        match self {
            ScopeInfo::Function(_) => None,
            ScopeInfo::Block { parent } => Some(parent),
            ScopeInfo::Inlined { call, .. } => Some(call.scope),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VariableInfo {
    pub local: Local,
    pub scope: Scope,
}

/// The bytes of a variable from `start` up to `end`, or up to its own end, are those of `value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    pub variable: Variable,
    pub start: u32,
    pub end: u32,
    pub value: ValueId,
}

impl Piece {
    /// The end of a piece that takes all the rest of its variable.
    pub const END: u32 = u32::MAX;
}

/// What is known of the variables in scope at one point, in order of variables and of their bytes.
pub type State = List<PieceId>;

/// Empty unless the function is compiled for debugging.
#[derive(Debug, Default)]
pub struct FunctionInfo {
    pub scopes: IdVec<Scope, ScopeInfo>,
    pub variables: IdVec<Variable, VariableInfo>,
    /// The pieces that are in the frame throughout. No state mentions their variables.
    pub homes: Vec<Piece>,
    pub values: Values,
    /// The locations past its end have an empty state.
    pub(crate) states: IdVec<LocationId, State>,
    /// The pool of the states.
    pub(crate) members: Vec<PieceId>,
    pub pieces: IdVec<PieceId, Piece>,
}

impl FunctionInfo {
    /// States can be quadratic in the size of a function. Those past so many members are empty.
    pub(crate) const MAX_MEMBERS: usize = 1 << 24;

    #[inline]
    pub fn clear(&mut self) {
        if self.is_empty() {
            return;
        }
        self.scopes.clear();
        self.variables.clear();
        self.homes.clear();
        self.values.clear();
        self.states.clear();
        self.members.clear();
        self.pieces.clear();
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.scopes.is_empty()
    }

    /// Whether any variable has a value anywhere.
    #[inline]
    pub fn has_values(&self) -> bool {
        !self.values.is_empty()
    }

    /// Says that `variable` lies at the start of `slot`.
    pub fn set_home(&mut self, variable: Variable, slot: Slot) {
        let address = self.values.add(Value::Slot(slot));
        let value = self.values.add(Value::Load(address));
        self.homes.push(Piece { variable, start: 0, end: Piece::END, value });
    }

    /// The slots that variables lie at the start of throughout.
    pub fn home_slots(&self) -> impl Iterator<Item = Slot> {
        self.homes.iter().filter_map(|home| {
            let Value::Load(address) = self.values[home.value] else { return None };
            let Value::Slot(slot) = self.values[address] else { return None };
            Some(slot)
        })
    }

    #[inline]
    pub fn state(&self, location: LocationId) -> State {
        self.states.get(location.index()).copied().unwrap_or_default()
    }

    #[inline]
    pub fn members(&self, state: State) -> &[PieceId] {
        &self.members[state.range()]
    }

    #[inline]
    pub(crate) fn set_state(&mut self, location: LocationId, state: State) {
        self.states.grow(location.index() + 1, State::EMPTY);
        self.states[location] = state;
    }

    /// A state of these pieces, which is `likely` if that has the same.
    #[inline]
    pub(crate) fn add_state(&mut self, pieces: &[PieceId], likely: State) -> State {
        if self.members(likely) == pieces {
            return likely;
        }
        if pieces.is_empty() || self.members.len() > Self::MAX_MEMBERS {
            return State::EMPTY;
        }
        let start = self.members.len();
        self.members.extend_from_slice(pieces);
        List::since(&self.members, start)
    }
}

impl Function {
    /// A new location with this state.
    pub(crate) fn add_location(&mut self, location: InputLocation, state: State) -> LocationId {
        let id = self.locations.push(location);
        self.debug.set_state(id, state);
        id
    }

    /// Has [`Values::salvage`] look at all that has been erased so far.
    pub fn salvage_values(&mut self) {
        if self.debug.has_values() {
            let mut values = std::mem::take(&mut self.debug.values);
            values.salvage(self);
            self.debug.values = values;
        }
    }
}
