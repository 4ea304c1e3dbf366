//! Finds the nodes of type-based alias analysis.

use foldhash::HashMap;
use legato_mir::{AliasTag, AliasTypes};

use super::node_number;
use crate::lower::alias::AliasNodes;
use crate::lower::metadata::{Item, Items, NodeId};
use crate::text::lexer::Lexer;
use crate::text::literal;

/// The tuples that may be such nodes.
#[derive(Default)]
pub struct TypeNodes<'a> {
    /// Each lexer stands at the first member.
    tuples: HashMap<NodeId, Lexer<'a>>,
    /// Those that start with another node, as an access does.
    accesses: Vec<NodeId>,
}

/// The tag of each access node.
#[derive(Default)]
pub struct AccessTags(HashMap<NodeId, AliasTag>);

impl<'a> TypeNodes<'a> {
    /// Looks at the definition `!7 = ...` that comes next.
    pub fn note(&mut self, mut lexer: Lexer<'a>) {
        let Some(id) = node_number(&mut lexer).map(NodeId) else { return };
        if !super::opens_tuple(&mut lexer) || lexer.peek() != b'!' {
            return;
        }
        self.tuples.insert(id, lexer);
        if lexer.ahead(1) != b'"' {
            self.accesses.push(id);
        }
    }

    pub fn finish(self, table: &mut AliasTypes) -> AccessTags {
        let mut nodes = AliasNodes::new(|id| items(*self.tuples.get(&id)?));
        let tagged = self.accesses.iter().filter_map(|&id| Some((id, nodes.tag(id, table)?)));
        AccessTags(tagged.collect())
    }
}

/// The members of a tuple, from the first on. `None` if any is of a kind that no such node has.
fn items(mut lexer: Lexer<'_>) -> Option<Items<'_>> {
    let mut items = Items::new();
    while lexer.has_item(items.is_empty(), b'}').ok()? {
        items.push(if let Some(number) = node_number(&mut lexer) {
            Item::Node(NodeId(number))
        } else if lexer.eat(b'!') {
            Item::String(lexer.string().ok()?.as_bytes())
        } else {
            lexer.expect_word("i64").ok()?;
            Item::Integer { bits: 64, value: literal::small_integer(&mut lexer)? }
        });
    }
    Some(items)
}

impl AccessTags {
    /// That of the load or the store whose attachments come next.
    #[inline]
    pub fn find(&self, lexer: &Lexer) -> Option<AliasTag> {
        if self.0.is_empty() {
            return None;
        }
        self.0.get(&NodeId(super::attachment(*lexer, "tbaa")?)).copied()
    }
}
