//! What all functions of a module share: files, entities, routines and local variables.

use super::{Entity, EntityInfo, Kind, Length, Local, LocalInfo, Location, Modifier, SourceType};
use crate::{IdVec, Type, id};

id!(pub File, "file.");
id!(
    /// A function of the source, which may be inlined any number of times.
    pub Routine, "routine."
);

/// More aliases, qualifiers and dimensions than any real type is wrapped in.
const MAX_CHAIN: usize = 64;

const POINTER_BYTES: u64 = Type::P0.bytes() as u64;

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

    /// `ty`, then the type that it is made from, and so on. A cycle is cut short.
    pub fn type_chain(&self, ty: Option<SourceType>) -> impl Iterator<Item = &EntityInfo> {
        let chain = std::iter::successors(ty, |&outer| self.entities[outer].ty);
        chain.take(MAX_CHAIN).map(|ty| &self.entities[ty])
    }

    /// The bytes that a value of `ty` takes, if that is known and fixed.
    pub fn size_of(&self, ty: SourceType) -> Option<u64> {
        let mut count: u64 = 1;
        for info in self.type_chain(Some(ty)) {
            let size = match info.kind {
                _ if info.size.is_some() => info.size?,
                Kind::Pointer | Kind::Modified(Modifier::Reference | Modifier::RvalueReference) => {
                    POINTER_BYTES
                }
                Kind::Alias | Kind::Modified(_) => continue,
                Kind::Array => {
                    count = count.checked_mul(self.element_count(info)?)?;
                    continue;
                }
                _ => return None,
            };
            return count.checked_mul(size);
        }
        None
    }

    fn element_count(&self, array: &EntityInfo) -> Option<u64> {
        if array.parts.len() > MAX_CHAIN {
            return None;
        }
        array.parts.iter().try_fold(1, |count: u64, &part| match self.entities[part].kind {
            Kind::Dimension { length: Length::Fixed(length), .. } => count.checked_mul(length),
            _ => None,
        })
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
