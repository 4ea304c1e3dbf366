//! Where each numbered node is in the text, and what the locations say.
//!
//! Most nodes are locations, and most of those are asked for several times, so they are read at once.

use foldhash::HashMap;

use crate::lower::metadata::{DebugLocation, NodeId};
use crate::text::lexer::Lexer;

/// Stands for the lack of a node in an [`Entry`].
const NO_NODE: u32 = u32::MAX;

#[derive(Default)]
pub struct Index<'a> {
    /// The nodes that are numbered in a row from zero on, as LLVM does it.
    row: Vec<Entry>,
    others: HashMap<u64, Entry>,
    /// The nodes but for locations and tuples, with their kinds, in the order of the text.
    pub nodes: Vec<(NodeId, &'a str)>,
    /// The offset of the tuple of `!llvm.dbg.cu`.
    pub units: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Entry {
    /// Where the contents of the node start.
    pub offset: u32,
    /// [`NO_NODE`] unless this is a location that is written just as LLVM writes it.
    scope: u32,
    inlined_at: u32,
    line: u32,
    column: u32,
}

impl Entry {
    /// That of the node whose contents come next, if it is a location in the usual form.
    #[inline(always)]
    fn of_location(mut lexer: Lexer) -> Option<Entry> {
        let offset = lexer.offset() as u32;
        let line = lexer.eat_number_after(b"!DILocation(line: ")?;
        let column = lexer.eat_number_after(b", column: ").unwrap_or(0);
        let scope = lexer.eat_number_after(b", scope: !")?;
        let inlined_at = lexer.eat_number_after(b", inlinedAt: !").unwrap_or(NO_NODE);
        if lexer.eat_number_after(b", atomGroup: ").is_some() {
            lexer.eat_number_after(b", atomRank: ");
        }
        (lexer.peek() == b')').then_some(Entry { offset, scope, inlined_at, line, column })
    }

    /// `None` if the node has to be read to tell.
    #[inline(always)]
    pub fn location(&self) -> Option<DebugLocation> {
        let node = |number: u32| (number != NO_NODE).then_some(NodeId(number.into()));
        Some(DebugLocation {
            scope: node(self.scope)?,
            inlined_at: node(self.inlined_at),
            line: self.line,
            column: self.column,
        })
    }
}

impl<'a> Index<'a> {
    /// `definitions` has the offset of each `!7 = ...` and `!name = ...`.
    pub fn of(text: &'a str, definitions: &[u32]) -> Index<'a> {
        let mut index = Index { row: Vec::with_capacity(definitions.len()), ..Index::default() };
        for &start in definitions {
            index.note(Lexer::at_token(text, start as usize));
        }
        index
    }

    /// Looks at the definition that comes next. Of two with one number, the first stands.
    #[inline(always)]
    fn note(&mut self, mut lexer: Lexer<'a>) {
        let Some((number, digits)) = lexer.peek_digits(1) else {
            if lexer.eat_word("!llvm.dbg.cu") && lexer.eat(b'=') {
                self.units = Some(lexer.offset());
            }
            return;
        };
        if self.entry(number).is_some() {
            return;
        }
        lexer.step(1 + digits);
        if !lexer.eat_before(b" = !") && !lexer.eat_before(b" = distinct !") {
            lexer.advance(0);
            lexer.eat(b'=');
            lexer.eat_word("distinct");
        }
        let entry = Entry::of_location(lexer).unwrap_or_else(|| self.list(NodeId(number), lexer));
        if number == self.row.len() as u64 {
            self.row.push(entry);
        } else {
            self.others.insert(number, entry);
        }
    }

    /// Notes the kind of the node whose contents come next.
    #[inline(always)]
    fn list(&mut self, id: NodeId, mut lexer: Lexer<'a>) -> Entry {
        let offset = lexer.offset() as u32;
        lexer.eat(b'!');
        match kind(&lexer) {
            "" | "DILocation" => {}
            kind => self.nodes.push((id, kind)),
        }
        Entry { offset, scope: NO_NODE, inlined_at: NO_NODE, line: 0, column: 0 }
    }

    #[inline(always)]
    pub fn entry(&self, number: u64) -> Option<&Entry> {
        match self.row.get(number as usize) {
            None if !self.others.is_empty() => self.others.get(&number),
            found => found,
        }
    }
}

/// The word that comes next, with a short cut for the most frequent kinds of node.
#[inline(always)]
pub fn kind<'a>(lexer: &Lexer<'a>) -> &'a str {
    if lexer.window() == Some(b"DIDerivedType(") {
        "DIDerivedType"
    } else if lexer.window() == Some(b"DILocalVariable(") {
        "DILocalVariable"
    } else if lexer.window() == Some(b"DILexicalBlock(") {
        "DILexicalBlock"
    } else if lexer.window() == Some(b"DISubprogram(") {
        "DISubprogram"
    } else if lexer.window() == Some(b"DILocation(") {
        "DILocation"
    } else if lexer.peek() == b'{' {
        ""
    } else {
        lexer.peek_word()
    }
}
