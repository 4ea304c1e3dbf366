//! The nodes of type-based alias analysis.
//!
//! A type is `!{!"name", !member, i64 offset, ...}`, and an access `!{!base, !scalar, i64 offset}`.
//! An access whose nodes have any other form gets no tag, and so may alias all others.

use foldhash::HashMap;
use legato_mir::{AccessPath, AliasTag, AliasType, AliasTypes};

use super::node_number;
use crate::text::lexer::Lexer;

/// A type that nests deeper than this is left out.
const MAX_DEPTH: u32 = 64;

/// Each with its offset.
type Members = Vec<(u64, AliasType)>;

/// The tuples that may be such nodes. Each lexer stands at the first member.
#[derive(Default)]
pub struct TypeNodes<'a> {
    types: HashMap<u64, Lexer<'a>>,
    accesses: Vec<(u64, Lexer<'a>)>,
    /// What each type that has been asked for has become.
    resolved: HashMap<u64, Option<AliasType>>,
    /// Two nodes with the same contents are one.
    by_contents: HashMap<(&'a str, Members), AliasType>,
}

/// The tag of each access node, by its number.
#[derive(Default)]
pub struct AccessTags(HashMap<u64, AliasTag>);

impl<'a> TypeNodes<'a> {
    /// Looks at the definition `!7 = ...` that comes next.
    pub fn note(&mut self, mut lexer: Lexer<'a>) {
        let Some(number) = node_number(&mut lexer) else { return };
        if !lexer.eat_all(b"=!{") || lexer.peek() != b'!' {
            return;
        }
        if lexer.ahead(1) == b'"' {
            self.types.insert(number, lexer);
        } else {
            self.accesses.push((number, lexer));
        }
    }

    pub fn finish(mut self, table: &mut AliasTypes) -> AccessTags {
        let mut tags = AccessTags::default();
        for (number, lexer) in std::mem::take(&mut self.accesses) {
            if let Some(path) = self.access(lexer, table) {
                tags.0.insert(number, table.tags.push(path));
            }
        }
        tags
    }

    fn access(&mut self, mut lexer: Lexer, table: &mut AliasTypes) -> Option<AccessPath> {
        let base = node_number(&mut lexer)?;
        lexer.expect(b',').ok()?;
        let scalar = node_number(&mut lexer)?;
        let offset = offset(&mut lexer)?;
        Some(AccessPath {
            base: self.ty(base, table, 0)?,
            offset,
            scalar: self.ty(scalar, table, 0)?,
        })
    }

    fn ty(&mut self, number: u64, table: &mut AliasTypes, depth: u32) -> Option<AliasType> {
        if let Some(&known) = self.resolved.get(&number) {
            return known;
        }
        // It stays so if the node turns out to be malformed, or to contain itself.
        self.resolved.insert(number, None);
        let mut lexer = *self.types.get(&number).filter(|_| depth < MAX_DEPTH)?;
        lexer.expect(b'!').ok()?;
        let name = lexer.string().ok()?;
        let mut members = Vec::new();
        while lexer.eat(b',') {
            let member = self.ty(node_number(&mut lexer)?, table, depth + 1)?;
            members.push((if lexer.peek() == b'}' { 0 } else { offset(&mut lexer)? }, member));
        }
        if !members.is_sorted_by_key(|&(offset, _)| offset) {
            return None;
        }
        let entry = self.by_contents.entry((name, members));
        let ty = *entry.or_insert_with_key(|(_, members)| table.types.push(members.clone()));
        self.resolved.insert(number, Some(ty));
        Some(ty)
    }
}

/// `, i64 8`
fn offset(lexer: &mut Lexer) -> Option<u64> {
    if lexer.eat(b',') && lexer.eat_word("i64") { lexer.number().ok() } else { None }
}

impl AccessTags {
    /// That of the load or the store whose attachments come next.
    #[inline]
    pub fn find(&self, lexer: &Lexer) -> Option<AliasTag> {
        if self.0.is_empty() {
            return None;
        }
        self.0.get(&super::attachment(*lexer, "tbaa")?).copied()
    }
}
