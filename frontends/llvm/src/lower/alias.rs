//! The nodes of type-based alias analysis.
//!
//! A type is `!{!"name", !member, i64 offset, ...}`, and an access `!{!base, !scalar, i64 offset}`.
//! An access whose nodes have any other form gets no tag, and so may alias all others.

use foldhash::HashMap;
use legato_mir::{AccessPath, AliasTag, AliasType, AliasTypes};

use super::metadata::{Item, Items, NodeId};

/// A type that nests deeper than this is left out.
const MAX_DEPTH: u32 = 64;

/// Each with its offset.
type Members = Vec<(u64, AliasType)>;

pub struct AliasNodes<'m, F> {
    /// Gives the members of a tuple.
    tuple: F,
    /// What each type that has been asked for has become.
    resolved: HashMap<NodeId, Option<AliasType>>,
    /// Two nodes with the same contents are one.
    by_contents: HashMap<(&'m [u8], Members), AliasType>,
}

impl<'m, F: Fn(NodeId) -> Option<Items<'m>>> AliasNodes<'m, F> {
    pub fn new(tuple: F) -> Self {
        AliasNodes { tuple, resolved: HashMap::default(), by_contents: HashMap::default() }
    }

    /// Adds a tag to the `table`, if the node is an access.
    pub fn tag(&mut self, access: NodeId, table: &mut AliasTypes) -> Option<AliasTag> {
        let [Item::Node(base), Item::Node(scalar), distance, ..] = (self.tuple)(access)?[..] else {
            return None;
        };
        let offset = offset(distance)?;
        let base = self.ty(base, table, 0)?;
        let scalar = self.ty(scalar, table, 0)?;
        Some(table.tags.push(AccessPath { base, offset, scalar }))
    }

    fn ty(&mut self, id: NodeId, table: &mut AliasTypes, depth: u32) -> Option<AliasType> {
        if let Some(&known) = self.resolved.get(&id) {
            return known;
        }
        // It stays so if the node turns out to be malformed, or to contain itself.
        self.resolved.insert(id, None);
        let items = (self.tuple)(id).filter(|_| depth < MAX_DEPTH)?;
        let [Item::String(name), ref rest @ ..] = items[..] else { return None };
        let mut members = Vec::new();
        for pair in rest.chunks(2) {
            let Item::Node(member) = pair[0] else { return None };
            let member = self.ty(member, table, depth + 1)?;
            members.push((pair.get(1).map_or(Some(0), |&item| offset(item))?, member));
        }
        if !members.is_sorted_by_key(|&(offset, _)| offset) {
            return None;
        }
        let entry = self.by_contents.entry((name, members));
        let ty = *entry.or_insert_with_key(|(_, members)| table.types.push(members.clone()));
        self.resolved.insert(id, Some(ty));
        Some(ty)
    }
}

fn offset(item: Item) -> Option<u64> {
    match item {
        Item::Integer { bits: 64, value } => value.try_into().ok(),
        _ => None,
    }
}
