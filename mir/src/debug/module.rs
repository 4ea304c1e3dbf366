//! What all functions of a module share: files, entities, routines and local variables.

use super::{Entity, EntityInfo, Local, LocalInfo, Location};
use crate::{IdVec, id};

id!(pub File, "file.");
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
    pub entities: IdVec<Entity, EntityInfo>,
    pub routines: IdVec<Routine, RoutineInfo>,
    pub locals: IdVec<Local, LocalInfo>,
    /// The entities that a debugger is told of even if no function leads to them, such as globals.
    pub roots: Vec<Entity>,
}

impl ModuleInfo {
    /// A location as errors name it.
    pub fn place(&self, location: Location) -> String {
        format!("{}:{}:{}", self.files[location.file], location.line, location.column)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct RoutineInfo {
    /// Where its code starts.
    pub file: File,
    pub line: u32,
    /// Its name, its signature and so on.
    pub entity: Entity,
}
