//! The nodes of debug information, which are read where they stand and only when asked for.

mod fields;
mod index;

use legato_mir::Type;
use legato_mir::debug::Constant;

use crate::lower::debug::{expression, flags};
use crate::lower::metadata::{DebugLocation, Metadata, Node, NodeId};
use crate::lower::types::{SCALARS, low_128_bits};
use crate::text::lexer::Lexer;
use crate::text::literal;
use fields::Fields;
use index::{Entry, Index};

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
    index: Index<'a>,
}

/// A `!DIKind(name: value, ...)`, or a `!{value, ...}` whose kind is empty.
pub struct TextNode<'m> {
    metadata: &'m TextMetadata<'m>,
    kind: &'m str,
    /// The offset past its opening bracket.
    inside: usize,
    fields: Fields,
}

impl<'a> TextMetadata<'a> {
    /// `definitions` has the offset of each `!7 = ...` and `!name = ...`.
    pub fn index(text: &'a str, definitions: &[u32]) -> TextMetadata<'a> {
        TextMetadata { text, index: Index::of(text, definitions) }
    }

    #[inline(never)]
    fn unusual_location(&self, id: NodeId) -> Option<DebugLocation> {
        DebugLocation::of(&self.node(id)?)
    }

    /// A lexer at the `!` that the contents of a node start with.
    #[inline(always)]
    fn start(&self, id: NodeId) -> Option<Lexer<'a>> {
        let is_numbered = id.0 & UNNUMBERED == 0;
        let offset = if is_numbered { self.index.entry(id.0)?.offset } else { id.0 as u32 };
        Some(Lexer::at_token(self.text, offset as usize))
    }
}

impl Metadata for TextMetadata<'_> {
    type Node<'m>
        = TextNode<'m>
    where
        Self: 'm;

    fn all(&self) -> impl ExactSizeIterator<Item = (NodeId, &str)> {
        self.index.nodes.iter().copied()
    }

    fn units(&self) -> Vec<NodeId> {
        let Some(start) = self.index.units else { return Vec::new() };
        members(Lexer::at_token(self.text, start)).into_iter().flatten().collect()
    }

    #[inline]
    fn node(&self, id: NodeId) -> Option<TextNode<'_>> {
        let mut lexer = self.start(id)?;
        if !lexer.eat_before(b"!D") && !lexer.eat(b'!') {
            return None;
        }
        let kind = index::kind(&lexer);
        lexer.advance(kind.len());
        if !lexer.eat(if kind.is_empty() { b'{' } else { b'(' }) {
            return None;
        }
        let mut node =
            TextNode { metadata: self, kind, inside: lexer.offset(), fields: Fields::NONE };
        node.fields.read(lexer)?;
        Some(node)
    }

    #[inline]
    fn location(&self, id: NodeId) -> Option<DebugLocation> {
        let usual = self.index.entry(id.0).and_then(Entry::location);
        usual.or_else(|| self.unusual_location(id))
    }
}

/// The members of the tuple that comes next; `None` for each that is no node.
fn members(mut lexer: Lexer) -> Vec<Option<NodeId>> {
    if !lexer.eat_all(b"!{") {
        return Vec::new();
    }
    let mut members = Vec::with_capacity(16);
    if let Some(first) = lexer.eat_number_after(b"!") {
        members.push(Some(NodeId(first.into())));
        while let Some(number) = lexer.eat_number_after(b", !") {
            members.push(Some(NodeId(number.into())));
        }
        lexer.advance(0);
    }
    while let Ok(true) = lexer.has_item(members.is_empty(), b'}') {
        members.push(node_id(&lexer));
        if lexer.skip_to_separator(b'}').is_err() {
            return Vec::new();
        }
    }
    members
}

impl<'m> TextNode<'m> {
    #[inline(always)]
    fn value(&self, name: &str) -> Option<Lexer<'m>> {
        let text = self.metadata.text;
        Some(Lexer::at_token(text, self.fields.find(name, text)?))
    }
}

impl Node for TextNode<'_> {
    fn kind(&self) -> &str {
        self.kind
    }

    #[inline(always)]
    fn keyword(&self, field: &str) -> &str {
        self.value(field).map_or("", |lexer| lexer.peek_word())
    }

    #[inline(always)]
    fn number<T: TryFrom<i128>>(&self, field: &str) -> Option<T> {
        let lexer = self.value(field)?;
        let number = match lexer.peek_few_digits(0) {
            Some((small, _)) => small.into(),
            None => lexer.peek_word().parse::<i128>().ok()?,
        };
        number.try_into().ok()
    }

    #[inline(always)]
    fn string(&self, field: &str) -> String {
        self.value(field).and_then(string).unwrap_or_default()
    }

    #[inline(always)]
    fn constant(&self, field: &str) -> Option<Constant> {
        constant(self.value(field)?)
    }

    #[inline(always)]
    fn boolean(&self, field: &str) -> Option<bool> {
        Some(self.value(field)?.peek() == b't')
    }

    #[inline(always)]
    fn flags(&self, field: &str) -> u32 {
        self.value(field).map_or(0, flag_bits)
    }

    #[inline(always)]
    fn id(&self, field: &str) -> Option<NodeId> {
        node_id(&self.value(field)?)
    }

    #[inline(always)]
    fn child(&self, field: &str) -> Option<Self> {
        self.metadata.node(self.id(field)?)
    }

    #[inline(always)]
    fn ids(&self, field: &str) -> Vec<Option<NodeId>> {
        self.id(field).and_then(|tuple| self.metadata.start(tuple)).map_or_else(Vec::new, members)
    }

    fn operations(&self) -> impl Iterator<Item = u64> {
        let mut lexer = Lexer::at_token(self.metadata.text, self.inside);
        let mut is_first = true;
        std::iter::from_fn(move || {
            if !lexer.has_item(std::mem::take(&mut is_first), b')').ok()? {
                return None;
            }
            Some(expression::item_named(lexer.word()))
        })
    }
}

/// `"text"`, or `!"text"` in a field that takes any metadata.
fn string(mut lexer: Lexer) -> Option<String> {
    lexer.eat(b'!');
    match lexer.peek_plain_string() {
        Some(plain) => Some(plain.to_owned()),
        None => lexer.text_string().ok(),
    }
}

/// `i32 7` or the like, or a bare integer.
fn constant(mut lexer: Lexer) -> Option<Constant> {
    let ty = lexer.keyword(number_type).unwrap_or(Type::I128);
    let words = literal::scalar(&mut lexer, ty).ok()?;
    Constant::new(low_128_bits(&words), ty.bits())
}

/// An integer of up to 128 bits, or a float.
fn number_type(word: &str) -> Option<Type> {
    match word.strip_prefix('i') {
        Some(digits) => digits.parse().ok().filter(|bits| (1..=128).contains(bits)).map(Type::int),
        None => SCALARS.iter().find(|&&(name, ty)| name == word && ty.is_float()).map(|it| it.1),
    }
}

/// `DIFlagPublic | DIFlagArtificial | 64` or the like.
fn flag_bits(mut lexer: Lexer) -> u32 {
    let mut bits = 0;
    loop {
        let word = lexer.word();
        bits |= if word.starts_with('D') { flags::named(word) } else { word.parse().unwrap_or(0) };
        if !lexer.eat(b'|') {
            return bits;
        }
    }
}
