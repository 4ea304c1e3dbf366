//! What all functions of a module share: files, types, routines and globals.

use super::{Local, LocalInfo, Location};
use crate::{IdVec, Symbol, id};

id!(pub File, "file.");
id!(pub SourceType, "type.");
id!(
    /// A function of the source, which may be inlined any number of times.
    pub Routine, "routine."
);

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
    pub locals: IdVec<Local, LocalInfo>,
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
