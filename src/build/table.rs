//! The table of structs, unions, arrays and pointers, which several builders may share.
//!
//! The table only grows, and an entry never changes once it has its parts. So it is read without a
//! lock, and a type means the same on every thread. Equal definitions share one entry.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use legato_mir::{self as mir, Align};

use super::types::Kind;
use super::{Owner, Type};

/// How the fields of a record are placed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Record {
    Struct,
    Packed,
    Union,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Field {
    pub name: String,
    pub offset: u32,
    pub ty: Type,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Parts {
    Pointer(Type),
    /// A pointer to a record knows only its name. So a record that points to itself is the same
    /// type each time that it is defined.
    PointerToRecord(String),
    Fields(Record, Vec<Field>),
    /// Their type and their number.
    Elements(Type, u32),
}

pub(super) struct Composite {
    pub parts: Parts,
    pub size: u32,
    pub align: Align,
    /// The scalars and vectors in it, with their offsets. Empty if it is too large for registers.
    pub leaves: Vec<(u32, mir::Type)>,
    pub has_empty_array: bool,
    /// Whether it is or holds a union, so that its leaves may overlap.
    pub has_union: bool,
    /// How many of its scalars are of [`Type::REF`].
    pub reference_count: u32,
}

pub(super) struct Entry {
    /// Only a record has one.
    pub name: Option<String>,
    /// Unset while a record's fields are yet to come.
    pub composite: OnceLock<Composite>,
}

/// A table of types. Its clones are the same table.
#[derive(Clone)]
pub(crate) struct SharedTypes(Arc<Table>);

struct Table {
    owner: Owner,
    /// Chunk `n` has room for 2<sup>n</sup> entries, so no entry ever moves.
    chunks: [OnceLock<Box<[OnceLock<Entry>]>>; u32::BITS as usize],
    index: Mutex<Index>,
}

#[derive(Default)]
struct Index {
    count: u32,
    by_definition: HashMap<(Option<String>, Parts), u32>,
    /// The record that each name was given to last.
    by_name: HashMap<String, u32>,
}

impl Default for SharedTypes {
    fn default() -> SharedTypes {
        let table = Table { owner: Owner::new(), chunks: <_>::default(), index: <_>::default() };
        SharedTypes(Arc::new(table))
    }
}

impl SharedTypes {
    pub(super) fn owner(&self) -> Owner {
        self.0.owner
    }

    /// Whether `ty` means the same in all builders that share this table.
    pub(crate) fn knows(&self, ty: Type) -> bool {
        match ty.0 {
            Kind::Pointer(owner, _) | Kind::Aggregate(owner, _) => owner == self.owner(),
            Kind::Plain { .. } | Kind::Reference | Kind::Invalid => true,
        }
    }

    pub(super) fn entry(&self, number: u32) -> &Entry {
        self.slot(number).get().expect("a type is made after its entry")
    }

    /// The latest record of this name, which has no fields yet if it is new.
    pub(super) fn named(&self, name: &str) -> u32 {
        let mut index = self.lock();
        if let Some(&known) = index.by_name.get(name) {
            return known;
        }
        let number = self.push(&mut index, Some(name));
        index.by_name.insert(name.into(), number);
        number
    }

    /// The entry with this definition, which is added if it is new.
    pub(super) fn intern(&self, name: Option<&str>, composite: Composite) -> u32 {
        let mut index = self.lock();
        let key = (name.map(String::from), composite.parts.clone());
        let number = match index.by_definition.get(&key) {
            Some(&known) => known,
            None => {
                let latest = name.and_then(|name| index.by_name.get(name).copied());
                let forward = latest.filter(|&it| self.entry(it).composite.get().is_none());
                let number = forward.unwrap_or_else(|| self.push(&mut index, name));
                self.entry(number).composite.get_or_init(|| composite);
                index.by_definition.insert(key, number);
                number
            }
        };
        if let Some(name) = name {
            index.by_name.insert(name.into(), number);
        }
        number
    }

    fn lock(&self) -> MutexGuard<'_, Index> {
        self.0.index.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn push(&self, index: &mut Index, name: Option<&str>) -> u32 {
        let number = index.count;
        index.count += 1;
        let entry = Entry { name: name.map(String::from), composite: OnceLock::new() };
        self.slot(number).get_or_init(|| entry);
        number
    }

    fn slot(&self, number: u32) -> &OnceLock<Entry> {
        let position = number as usize + 1;
        let chunk = position.ilog2();
        let length = 1 << chunk;
        let empty = || (0..length).map(|_| OnceLock::new()).collect();
        &self.0.chunks[chunk as usize].get_or_init(empty)[position - length]
    }
}

#[cfg(test)]
mod tests {
    use super::SharedTypes;
    use crate::{ModuleBuilder, Options, Signature, Target, Type};

    fn builder(types: &SharedTypes) -> ModuleBuilder {
        ModuleBuilder::sharing(Target::X86_64, types.clone())
    }

    /// A list node that holds three of `payload`.
    fn node(module: &mut ModuleBuilder, payload: Type) -> Type {
        let forward = module.forward_struct("Node");
        let link = module.pointer_type(forward);
        let items = module.array_type(payload, 3);
        module.struct_type("Node", &[("items", items), ("next", link)])
    }

    #[test]
    fn equal_definitions_take_no_more_memory() {
        let types = SharedTypes::default();
        let narrow = node(&mut builder(&types), Type::U8);
        let wide = node(&mut builder(&types), Type::U64);
        let count = types.lock().count;
        std::thread::scope(|scope| {
            for (payload, expected) in [(Type::U8, narrow), (Type::U64, wide)] {
                let types = &types;
                scope.spawn(move || {
                    for _ in 0..1000 {
                        assert_eq!(node(&mut builder(types), payload), expected);
                    }
                });
            }
        });
        assert_eq!(types.lock().count, count);
        let mut module = builder(&types);
        assert_eq!([module.size_of(narrow), module.size_of(wide)], [16, 32]);
    }

    #[test]
    fn a_type_serves_in_another_builder() {
        let types = SharedTypes::default();
        let ty = node(&mut builder(&types), Type::I32);
        let mut module = builder(&types);
        assert_eq!(module.forward_struct("Node"), ty);
        let file = module.file("list.src");
        let function = module.declare("same", &Signature::new(&[ty], Some(ty)));
        let mut f = module.define(function);
        f.set_location(file, 1, 1);
        let node = f.parameter(0, "node");
        let value = f.get(node);
        f.ret(Some(value));
        f.finish().unwrap();
        let options = Options { debug: true, ..Options::default() };
        let object = module.finish().unwrap().compile(&options).unwrap().bytes;
        assert!(object.windows(6).any(|bytes| bytes == b"items\0"));
    }
}
