//! Metadata: strings, values and nodes, numbered in one row.
//!
//! What only one function uses lies in that function's body, and its numbers go on from the
//! module's. Such a table is decoded when it is first asked for, which without `-g` is seldom.

mod attachments;
mod debug;

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use legato_mir::{AliasTag, AliasTypes, Position};

pub use attachments::{Attached, Kinds};
pub use debug::DebugNodes;

use super::codes::{block, metadata as code};
use super::container::{Bits, Block, Field, Operands, Record, Records, Stream};
use super::damaged;
use super::values::Slot;
use crate::Result;
use crate::lower::alias::AliasNodes;
use crate::lower::metadata::{Item, Items, NodeId};

/// Whose table an entry is in: zero for the module's, and else one more than the index of a body.
#[derive(Clone, Copy)]
pub struct Owner(u32);

impl Owner {
    pub const MODULE: Owner = Owner(0);

    pub fn body(index: usize) -> Owner {
        Owner(index as u32 + 1)
    }

    fn of(id: NodeId) -> Owner {
        Owner((id.0 >> 32) as u32)
    }
}

#[derive(Clone, Copy)]
enum Entry<'a> {
    String(&'a [u8]),
    /// The number of a value.
    Value(u64),
    Node(Record),
}

/// One block of metadata.
struct Table<'a> {
    records: Records,
    entries: Vec<Entry<'a>>,
}

struct Body<'a> {
    block: Block,
    table: OnceLock<Result<Table<'a>>>,
}

/// All metadata of a module.
pub struct Nodes<'a> {
    pub stream: Stream<'a>,
    /// The module's values, among which are all constants that metadata has.
    values: Arc<[Slot]>,
    module: Table<'a>,
    bodies: Vec<Body<'a>>,
}

/// The module's own table, while its values are still being read.
pub struct ModuleTable<'a>(Table<'a>);

impl<'a> ModuleTable<'a> {
    pub fn read(stream: &Stream<'a>, block: Option<Block>) -> Result<Self> {
        Table::read(stream, block).map(ModuleTable)
    }

    /// The number of each global value that has attachments, and those.
    pub fn global_attachments(&self) -> impl Iterator<Item = Operands<'_>> {
        let records = self.0.records.iter();
        records.filter(|&(code, _)| code == code::GLOBAL_ATTACHMENT).map(|(_, record)| record)
    }
}

impl<'a> Table<'a> {
    fn read(stream: &Stream<'a>, block: Option<Block>) -> Result<Table<'a>> {
        let records = stream.records(block)?;
        let mut entries = Vec::with_capacity(records.list.len());
        let mut has_strings = false;
        for &record in &records.list {
            let mut operands = records.operands(record);
            match record.code {
                code::STRINGS if std::mem::replace(&mut has_strings, true) => {
                    return Err(damaged(record.at, "the strings of metadata come twice"));
                }
                code::STRINGS => add_strings(stream, operands, &mut entries)?,
                code::VALUE => entries.push(Entry::Value(operands.take_array::<2>()?[1])),
                code::NAME | code::NAMED_LIST | code::KIND | code::GLOBAL_ATTACHMENT => {}
                code::INDEX_OFFSET | code::INDEX => {}
                _ => entries.push(Entry::Node(record)),
            }
        }
        Ok(Table { records, entries })
    }
}

/// A blob has the length of each string, and then all their bytes.
fn add_strings<'a>(
    stream: &Stream<'a>,
    mut record: Operands,
    entries: &mut Vec<Entry<'a>>,
) -> Result<()> {
    let at = record.at;
    let malformed = || damaged(at, "the strings of metadata are malformed");
    let [count, start] = record.take_array()?;
    let blob = stream.blob(&mut record)?;
    let (lengths, mut rest) = blob.split_at_checked(start as usize).ok_or_else(malformed)?;
    let mut bits = Bits::at_byte(lengths, 0);
    for _ in 0..count {
        let length = bits.read(Field::variable(6));
        let string = rest.split_off(..length as usize).ok_or_else(malformed)?;
        if bits.offset() > 8 * lengths.len() {
            return Err(malformed());
        }
        entries.push(Entry::String(string));
    }
    Ok(())
}

impl<'a> Nodes<'a> {
    pub fn new(
        stream: Stream<'a>,
        values: Arc<[Slot]>,
        ModuleTable(module): ModuleTable<'a>,
        bodies: impl Iterator<Item = Block>,
    ) -> Self {
        let bodies = bodies.map(|block| Body { block, table: OnceLock::new() }).collect();
        Nodes { stream, values, module, bodies }
    }

    /// The entry that has this number in the records of `owner`.
    #[inline]
    pub fn id(&self, owner: Owner, number: u64) -> NodeId {
        let is_shared = number < self.module.entries.len() as u64;
        let owner = if is_shared { 0 } else { u64::from(owner.0) };
        NodeId(owner << 32 | number.min(u32::MAX.into()))
    }

    /// The same for an operand that is one more than the number, or zero for no entry.
    #[inline]
    pub fn optional_id(&self, owner: Owner, operand: u64) -> Option<NodeId> {
        Some(self.id(owner, operand.checked_sub(1)?))
    }

    /// Decodes the table of `owner`. Whoever does not ask first takes a damaged one for empty.
    pub fn check(&self, owner: Owner) -> Result<()> {
        self.table(owner).map(drop).map_err(Clone::clone)
    }

    #[inline]
    fn table(&self, owner: Owner) -> std::result::Result<&Table<'a>, &legato_mir::Diagnostic> {
        let Some(index) = owner.0.checked_sub(1) else { return Ok(&self.module) };
        let body = &self.bodies[index as usize];
        let read = || {
            // It lies between the count of blocks and the first instruction.
            let start = self.stream.first_records(body.block, 2)?;
            Table::read(&self.stream, start.block(block::METADATA)?)
        };
        body.table.get_or_init(read).as_ref()
    }

    fn first_number(&self, owner: Owner) -> usize {
        if owner.0 == 0 { 0 } else { self.module.entries.len() }
    }

    #[inline]
    fn entry(&self, id: NodeId) -> Option<(&Table<'a>, Entry<'a>)> {
        let owner = Owner::of(id);
        let table = self.table(owner).ok()?;
        Some((table, *table.entries.get(id.0 as u32 as usize - self.first_number(owner))?))
    }

    /// The code and the operands of a node.
    #[inline]
    fn record(&self, id: NodeId) -> Option<(u32, &[u64])> {
        let (table, Entry::Node(record)) = self.entry(id)? else { return None };
        Some((record.code, table.records.operands(record).rest))
    }

    /// Every node in every table, with its code.
    fn all(&self) -> impl Iterator<Item = (NodeId, u32)> {
        (0..=self.bodies.len() as u32).map(Owner).flat_map(move |owner| {
            let entries = self.table(owner).map_or(&[][..], |table| &table.entries);
            let numbered = entries.iter().zip(self.first_number(owner) as u64..);
            numbered.filter_map(move |(entry, number)| match entry {
                Entry::Node(record) => Some((self.id(owner, number), record.code)),
                _ => None,
            })
        })
    }

    #[inline]
    pub fn item(&self, id: NodeId) -> Item<'a> {
        match self.entry(id) {
            Some((_, Entry::String(string))) => Item::String(string),
            Some((_, Entry::Node(_))) => Item::Node(id),
            Some((_, Entry::Value(number))) => match self.values.get(number as usize) {
                Some(&Slot::Integer(ty, value)) if ty.is_int() => {
                    Item::Integer { bits: ty.bits(), value }
                }
                _ => Item::Other,
            },
            None => Item::Other,
        }
    }

    /// The number of the value that an entry wraps.
    pub fn value(&self, id: NodeId) -> Option<u64> {
        match self.entry(id)? {
            (_, Entry::Value(number)) => Some(number),
            _ => None,
        }
    }

    /// The members of a `DIArgList`.
    pub fn argument_list(&self, id: NodeId) -> Option<impl Iterator<Item = NodeId>> {
        let (code::ARGUMENT_LIST, members) = self.record(id)? else { return None };
        Some(members.iter().map(move |&member| self.id(Owner::of(id), member)))
    }

    /// The members of a tuple; `None` for each that is null.
    fn members(&self, id: NodeId) -> Option<impl Iterator<Item = Option<NodeId>>> {
        let (code::TUPLE | code::DISTINCT_TUPLE, members) = self.record(id)? else { return None };
        Some(members.iter().map(move |&member| self.optional_id(Owner::of(id), member)))
    }

    pub fn tuple(&self, id: NodeId) -> Option<Items<'a>> {
        self.tuple_start(id, usize::MAX)
    }

    /// The first `count` members of a tuple, however long it is.
    pub fn tuple_start(&self, id: NodeId, count: usize) -> Option<Items<'a>> {
        let members = self.members(id)?.take(count);
        Some(members.map(|member| member.map_or(Item::Other, |id| self.item(id))).collect())
    }

    /// Each list such as `!llvm.module.flags`: its name, its members and its position.
    pub fn named_lists(&self) -> impl Iterator<Item = (&[u64], Vec<NodeId>, Position)> {
        let records = &self.module.records;
        records.list.array_windows().filter_map(|&[name, list]| {
            if name.code != code::NAME || list.code != code::NAMED_LIST {
                return None;
            }
            let members = records.operands(list).rest.iter();
            let members = members.map(|&number| self.id(Owner::MODULE, number)).collect();
            Some((records.operands(name).rest, members, name.at))
        })
    }

    /// The tag of each tuple that has the form of an access for `!tbaa`.
    pub fn access_tags(&self, table: &mut AliasTypes) -> HashMap<NodeId, AliasTag> {
        let mut nodes = AliasNodes::new(|id| self.tuple(id));
        let tuples = self.all().filter(|&(_, code)| code == code::TUPLE);
        tuples.filter_map(|(id, _)| Some((id, nodes.tag(id, table)?))).collect()
    }
}
