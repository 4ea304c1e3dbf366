//! What a debugger is told: source lines, scopes, variables and their types.
//!
//! The [`Location`] of each instruction is in [`Function::locations`](crate::Function::locations).

use crate::{Align, IdVec, Slot, Symbol, id};

id!(pub File, "file.");
id!(pub SourceType, "type.");
id!(
    /// A function of the source, which may be inlined any number of times.
    pub Routine, "routine."
);
id!(pub Scope, "scope.");

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModuleInfo {
    /// The first file names the module. There is no debug information without one.
    pub files: IdVec<File, String>,
    /// What relative paths start from; empty for the current directory.
    pub directory: String,
    /// A `DW_LANG` code; C if there is none.
    pub language: Option<u16>,
    /// That of DWARF, from 2 to 5; the latest if there is none.
    pub version: Option<u16>,
    /// What the front end has recorded of its arguments.
    pub command_line: String,
    pub types: IdVec<SourceType, TypeInfo>,
    pub routines: IdVec<Routine, RoutineInfo>,
    pub globals: Vec<GlobalInfo>,
}

impl ModuleInfo {
    /// A location as errors name it.
    pub fn place(&self, location: Location) -> String {
        format!("{}:{}:{}", self.files[location.file], location.line, location.column)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TypeInfo {
    /// Empty if it has none.
    pub name: String,
    /// In bytes; `None` if it is incomplete or follows from the shape.
    pub size: Option<u64>,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    Base(Encoding),
    /// To `None`, the type that says nothing.
    Pointer(Option<SourceType>),
    /// Another name for a type.
    Alias(Option<SourceType>),
    Modified(Modifier, Option<SourceType>),
    /// The result, and then the parameters.
    Function(Vec<Option<SourceType>>),
    Array {
        element: SourceType,
        length: Option<u64>,
    },
    Struct(Vec<Member>),
    Union(Vec<Member>),
    Enum(Vec<(String, i64)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Modifier {
    Const,
    Volatile,
    Restrict,
    Atomic,
    Reference,
    RvalueReference,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Encoding {
    Bool,
    Signed,
    Unsigned,
    SignedChar,
    UnsignedChar,
    Float,
    Complex,
    Unicode,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    pub name: String,
    pub ty: SourceType,
    pub bit_offset: u64,
    /// The width of a bit field.
    pub bits: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RoutineInfo {
    pub name: String,
    /// The symbol's name, where that differs.
    pub linkage_name: Option<String>,
    pub file: File,
    pub line: u32,
    pub result: Option<SourceType>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GlobalInfo {
    pub name: String,
    pub symbol: Symbol,
    pub ty: SourceType,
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

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub ty: SourceType,
    pub declared: Location,
    /// Which parameter it is, if it is one.
    pub parameter: Option<u32>,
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
