//! The scopes and the variables of one function.

use super::{File, Routine, SourceType};
use crate::{Align, IdVec, Slot, id};

id!(pub Scope, "scope.");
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
pub struct Variable {
    pub local: Local,
    pub scope: Scope,
    /// Where it lies: at the slot's first multiple of `align`. An empty slot has been optimized away.
    pub slot: Slot,
    pub align: Align,
    /// Whether the slot holds its address instead.
    pub is_indirect: bool,
}

/// Empty unless the function is compiled for debugging.
#[derive(Debug, Default)]
pub struct FunctionInfo {
    pub scopes: IdVec<Scope, ScopeInfo>,
    pub variables: Vec<Variable>,
}

impl FunctionInfo {
    pub fn clear(&mut self) {
        self.scopes.clear();
        self.variables.clear();
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.scopes.is_empty()
    }
}
