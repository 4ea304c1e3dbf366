//! The nodes of debug information, which are read where they stand and only when asked for.

use foldhash::HashMap;
use memchr::memmem;
use smallvec::SmallVec;

use crate::lower::debug::expression;
use crate::lower::metadata::{Metadata, Node, NodeId};
use crate::text::lexer::Lexer;

/// A node's identity is its number, or else its offset with this bit set.
const UNNUMBERED: u64 = 1 << 63;

/// The node that comes next, or that what comes next refers to.
#[inline]
pub fn node_id(lexer: &Lexer) -> Option<NodeId> {
    if lexer.peek() != b'!' {
        return None;
    }
    Some(NodeId(match lexer.peek_digits(1) {
        Some((number, _)) => number,
        None => UNNUMBERED | lexer.offset() as u64,
    }))
}

pub struct TextMetadata<'a> {
    text: &'a str,
    /// Where each numbered node starts.
    offsets: HashMap<NodeId, usize>,
    /// The numbered nodes and their kinds, in the order of the text.
    all: Vec<(NodeId, &'a str)>,
    first_unit: Option<NodeId>,
}

/// A `!DIKind(name: value, ...)`, or a `!{value, ...}` whose kind and names are empty.
pub struct TextNode<'m> {
    metadata: &'m TextMetadata<'m>,
    kind: &'m str,
    fields: SmallVec<[Field<'m>; 12]>,
}

struct Field<'m> {
    name: &'m str,
    /// Where its value starts.
    offset: usize,
}

impl<'a> TextMetadata<'a> {
    pub fn index(text: &'a str) -> TextMetadata<'a> {
        let mut metadata =
            TextMetadata { text, offsets: HashMap::default(), all: Vec::new(), first_unit: None };
        for line in memmem::find_iter(text.as_bytes(), "\n!") {
            let mut lexer = Lexer::new(text, line + "\n!".len());
            if lexer.eat_word("llvm.dbg.cu") && lexer.eat_all(b"=!{") {
                metadata.first_unit = node_id(&lexer);
            }
            let Some((number, digits)) = lexer.peek_digits(0) else { continue };
            lexer.advance(digits);
            if lexer.eat(b'=') {
                lexer.eat_word("distinct");
                metadata.offsets.insert(NodeId(number), lexer.offset());
                let kind = if lexer.eat(b'!') { lexer.peek_word() } else { "" };
                metadata.all.push((NodeId(number), kind));
            }
        }
        metadata
    }
}

impl Metadata for TextMetadata<'_> {
    type Node<'m>
        = TextNode<'m>
    where
        Self: 'm;

    fn all(&self) -> impl ExactSizeIterator<Item = (NodeId, &str)> {
        self.all.iter().copied()
    }

    fn first_unit(&self) -> Option<NodeId> {
        self.first_unit
    }

    fn node(&self, id: NodeId) -> Option<TextNode<'_>> {
        let is_numbered = id.0 & UNNUMBERED == 0;
        let offset =
            if is_numbered { *self.offsets.get(&id)? } else { (id.0 ^ UNNUMBERED) as usize };
        let mut lexer = Lexer::new(self.text, offset);
        lexer.expect(b'!').ok()?;
        let kind = lexer.word();
        let [open, close] = if kind.is_empty() { *b"{}" } else { *b"()" };
        lexer.expect(open).ok()?;
        let mut fields = SmallVec::new();
        while lexer.has_item(fields.is_empty(), close).ok()? {
            let start = lexer.offset();
            let name = lexer.word();
            fields.push(if lexer.eat(b':') {
                Field { name, offset: lexer.offset() }
            } else {
                Field { name: "", offset: start }
            });
            lexer.skip_to_separator(close).ok()?;
        }
        Some(TextNode { metadata: self, kind, fields })
    }
}

impl<'m> TextNode<'m> {
    fn value(&self, name: &str) -> Option<Lexer<'m>> {
        let field = self.fields.iter().find(|field| field.name == name)?;
        Some(Lexer::new(self.metadata.text, field.offset))
    }

    fn values(&self) -> impl Iterator<Item = Lexer<'m>> {
        self.fields.iter().map(|field| Lexer::new(self.metadata.text, field.offset))
    }
}

impl Node for TextNode<'_> {
    fn kind(&self) -> &str {
        self.kind
    }

    fn keyword(&self, field: &str) -> &str {
        self.value(field).map_or("", |lexer| lexer.peek_word())
    }

    fn number<T: TryFrom<i128>>(&self, field: &str) -> Option<T> {
        let lexer = self.value(field)?;
        let number = match lexer.peek_digits(0) {
            Some((small, _)) => small.into(),
            None => lexer.peek_word().parse::<i128>().ok()?,
        };
        number.try_into().ok()
    }

    fn string(&self, field: &str) -> String {
        self.value(field).and_then(|mut lexer| lexer.text_string().ok()).unwrap_or_default()
    }

    fn has_flag(&self, flag: &str) -> bool {
        let Some(mut lexer) = self.value("flags") else { return false };
        while lexer.word() != flag {
            if !lexer.eat(b'|') {
                return false;
            }
        }
        true
    }

    fn id(&self, field: &str) -> Option<NodeId> {
        node_id(&self.value(field)?)
    }

    fn child(&self, field: &str) -> Option<Self> {
        self.metadata.node(self.id(field)?)
    }

    fn ids(&self, field: &str) -> Vec<Option<NodeId>> {
        let Some(tuple) = self.child(field) else { return Vec::new() };
        tuple.values().map(|member| node_id(&member)).collect()
    }

    fn children(&self, field: &str) -> Vec<Self> {
        self.ids(field).into_iter().filter_map(|id| self.metadata.node(id?)).collect()
    }

    fn operations(&self) -> impl Iterator<Item = u64> {
        self.values().map(|lexer| expression::item_named(lexer.peek_word()))
    }
}
