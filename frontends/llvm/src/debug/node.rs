//! Metadata nodes, which are read where they stand in the text and only when they are asked for.
//!
//! Debug information never changes what a program does, so what is malformed in it counts as absent.

use foldhash::HashMap;
use memchr::memmem;
use smallvec::SmallVec;

use crate::lexer::Lexer;

/// Where a node's text starts, which is also its identity.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NodeId(usize);

pub struct Metadata<'a> {
    text: &'a str,
    by_number: HashMap<u64, NodeId>,
    /// The numbered nodes, in the order of the text.
    pub all: Vec<NodeId>,
}

/// A `!DIKind(name: value, ...)`, or a `!{value, ...}` whose kind and names are empty.
pub struct Node<'a, 'm> {
    metadata: &'m Metadata<'a>,
    pub kind: &'a str,
    fields: SmallVec<[(&'a str, usize); 12]>,
}

impl<'a> Metadata<'a> {
    pub fn index(text: &'a str) -> Metadata<'a> {
        let mut metadata = Metadata { text, by_number: HashMap::default(), all: Vec::new() };
        for line in memmem::find_iter(text.as_bytes(), "\n!") {
            let mut lexer = Lexer::new(text, line + "\n!".len());
            let Some((number, digits)) = lexer.peek_digits(0) else { continue };
            lexer.advance(digits);
            if lexer.eat(b'=') {
                lexer.eat_word("distinct");
                metadata.by_number.insert(number, NodeId(lexer.at()));
                metadata.all.push(NodeId(lexer.at()));
            }
        }
        metadata
    }

    /// The node that the text at `at` is, or refers to.
    pub fn id_at(&self, at: usize) -> Option<NodeId> {
        let lexer = Some(Lexer::new(self.text, at)).filter(|lexer| lexer.peek() == b'!')?;
        match lexer.peek_digits(1) {
            Some((number, _)) => self.by_number.get(&number).copied(),
            None => Some(NodeId(at)),
        }
    }

    pub fn kind(&self, NodeId(at): NodeId) -> &'a str {
        let mut lexer = Lexer::new(self.text, at);
        if lexer.eat(b'!') { lexer.peek_word() } else { "" }
    }

    pub fn node(&self, NodeId(at): NodeId) -> Option<Node<'a, '_>> {
        let mut lexer = Lexer::new(self.text, at);
        lexer.expect(b'!').ok()?;
        let (kind, mut fields) = (lexer.word(), SmallVec::new());
        let [open, close] = if kind.is_empty() { *b"{}" } else { *b"()" };
        lexer.expect(open).ok()?;
        while lexer.has_item(fields.is_empty(), close).ok()? {
            let (start, name) = (lexer.at(), lexer.word());
            let is_named = lexer.eat(b':');
            fields.push(if is_named { (name, lexer.at()) } else { ("", start) });
            while lexer.peek() != b',' && lexer.peek() != close {
                lexer.skip_item().ok()?;
            }
        }
        Some(Node { metadata: self, kind, fields })
    }
}

impl<'a, 'm> Node<'a, 'm> {
    fn value(&self, name: &str) -> Option<Lexer<'a>> {
        let &(_, at) = self.fields.iter().find(|field| field.0 == name)?;
        Some(Lexer::new(self.metadata.text, at))
    }

    pub fn word(&self, name: &str) -> &'a str {
        self.value(name).map_or("", |lexer| lexer.peek_word())
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.word(name).parse().ok()
    }

    pub fn text(&self, name: &str) -> String {
        self.value(name).and_then(|mut lexer| lexer.text_string().ok()).unwrap_or_default()
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.value("flags").is_some_and(|mut lexer| {
            while lexer.word() != flag {
                if !lexer.eat(b'|') {
                    return false;
                }
            }
            true
        })
    }

    pub fn id(&self, name: &str) -> Option<NodeId> {
        self.metadata.id_at(self.value(name)?.at())
    }

    pub fn child(&self, name: &str) -> Option<Node<'a, 'm>> {
        self.metadata.node(self.id(name)?)
    }

    /// The items of the list in a field; `None` for each `null`.
    pub fn ids(&self, name: &str) -> Vec<Option<NodeId>> {
        let items = self.child(name).into_iter().flat_map(|list| list.fields);
        items.map(|(_, at)| self.metadata.id_at(at)).collect()
    }

    pub fn children(&self, name: &str) -> impl Iterator<Item = Node<'a, 'm>> + use<'a, 'm> {
        let metadata = self.metadata;
        self.ids(name).into_iter().filter_map(move |id| metadata.node(id?))
    }

    /// The items of a `!DIExpression`.
    pub fn operations(&self) -> impl Iterator<Item = &'a str> {
        self.fields.iter().map(|&(_, at)| Lexer::new(self.metadata.text, at).peek_word())
    }
}
