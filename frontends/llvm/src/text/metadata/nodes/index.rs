//! Where each numbered node is in the text.

use foldhash::HashMap;
use memchr::{memchr, memmem};

use crate::lower::metadata::NodeId;
use crate::text::lexer::Lexer;

/// The shortest definition is `!0=!{}`. So where nodes are numbered in a row, as LLVM does it, no
/// number exceeds the length of the text divided by this.
const SHORTEST_NODE: usize = 7;

#[derive(Default)]
pub struct Index<'a> {
    /// By its number, the offset of the contents of each node; zero if there is no such node.
    offsets: Vec<u32>,
    /// The same for the numbers that would make that list too long.
    far_offsets: HashMap<u64, u32>,
    /// The nodes but for locations and tuples, with their kinds, in the order of the text.
    pub nodes: Vec<(NodeId, &'a str)>,
    /// The offset of the tuple of `!llvm.dbg.cu`.
    pub units: Option<usize>,
}

impl<'a> Index<'a> {
    pub fn of(text: &'a str) -> Index<'a> {
        let bytes = text.as_bytes();
        let finder = memmem::Finder::new("\n!");
        let mut index = Index::default();
        let mut at = 0;
        while let Some(distance) = finder.find(&bytes[at..]) {
            at += distance;
            // Definitions follow each other, and the end of a line is quicker to find.
            while bytes[at..].starts_with(b"\n!") {
                at += 1;
                index.note(Lexer::at_token(text, at));
                at += memchr(b'\n', &bytes[at..]).unwrap_or(bytes.len() - at);
            }
        }
        index
    }

    /// Looks at the definition that comes next.
    #[inline(always)]
    fn note(&mut self, mut lexer: Lexer<'a>) {
        let Some((number, digits)) = lexer.peek_digits(1) else {
            if lexer.eat_word("!llvm.dbg.cu") && lexer.eat(b'=') {
                self.units = Some(lexer.offset());
            }
            return;
        };
        lexer.step(1 + digits);
        if !lexer.eat_before(b" = !") {
            lexer.advance(0);
            if !lexer.eat(b'=') {
                return;
            }
            lexer.eat_word("distinct");
        }
        let is_new = self.set_offset(number, lexer.offset() as u32, lexer.text().len());
        if is_new && lexer.window() != Some(b"!DILocation(") && lexer.eat(b'!') {
            match kind(&lexer) {
                "" | "DILocation" => {}
                kind => self.nodes.push((NodeId(number), kind)),
            }
        }
    }

    /// Says whether the number is new. If not, the earlier definition stands.
    #[inline(always)]
    fn set_offset(&mut self, number: u64, offset: u32, text_length: usize) -> bool {
        if number == self.offsets.len() as u64 && self.far_offsets.is_empty() {
            self.offsets.push(offset);
            return true;
        }
        if self.offset(number).is_some() {
            return false;
        }
        if number > (text_length / SHORTEST_NODE) as u64 {
            self.far_offsets.insert(number, offset);
        } else {
            self.offsets.resize(self.offsets.len().max(number as usize + 1), 0);
            self.offsets[number as usize] = offset;
        }
        true
    }

    #[inline(always)]
    pub fn offset(&self, number: u64) -> Option<usize> {
        let offset = match self.offsets.get(number as usize) {
            Some(&offset) => offset,
            None => *self.far_offsets.get(&number)?,
        };
        (offset != 0).then_some(offset as usize)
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
    } else {
        lexer.peek_word()
    }
}
