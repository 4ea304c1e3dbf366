//! The syntax of metadata: attachments, the few tuples that bear on code, and debug information.

mod nodes;
mod tbaa;

use foldhash::HashMap;
use legato_mir::Diagnostic;

pub use nodes::{TextMetadata, node_id};
pub use tbaa::{AccessTags, TypeNodes};

use super::lexer::Lexer;
use super::literal;
use crate::lower::function::unlikely_successor;
use crate::lower::metadata::NodeId;
use crate::treatment::Kind;
use crate::{Result, error};

/// The attachments that matter.
#[derive(Clone, Copy, Default)]
pub struct Attachments {
    pub debug: Option<NodeId>,
    /// `!DIAssignID`
    pub assignment: Option<NodeId>,
    /// The offset at which the node of `!func_sanitize` is named.
    pub sanitizer_type: Option<usize>,
}

impl Attachments {
    /// Reads any number of `, !kind !node`.
    #[inline]
    pub fn read(lexer: &mut Lexer, warnings: &mut Vec<Diagnostic>) -> Result<Attachments> {
        let mut found = Attachments::default();
        while lexer.peek() == b',' {
            if lexer.eat_phrase(b", !tbaa ") {
                lexer.skip_metadata()?;
            } else {
                lexer.advance(1);
                found.read_one(lexer, warnings)?;
            }
        }
        Ok(found)
    }

    /// Reads `!kind !node`.
    pub fn read_one(&mut self, lexer: &mut Lexer, warnings: &mut Vec<Diagnostic>) -> Result<()> {
        let at = lexer.position();
        if lexer.eat_word("!dbg") {
            self.debug = self.debug.or(node_id(lexer));
        } else {
            lexer.expect(b'!')?;
            let kind = lexer.word();
            if Kind::Metadata.is_honoured(kind, None, at, warnings)? {
                match kind {
                    "func_sanitize" => self.sanitizer_type = Some(lexer.offset()),
                    "DIAssignID" => self.assignment = node_id(lexer),
                    _ => {}
                }
            }
        }
        lexer.skip_metadata()
    }
}

/// The tuples that matter without debug information, by their numbers. An offset is that of the
/// first member.
#[derive(Default)]
pub struct Tuples {
    /// Those that start with an `i32`, as a module flag does.
    numeric: HashMap<u64, usize>,
    /// Those that start with nothing but strings, as the name of a register and linker options do.
    textual: HashMap<u64, usize>,
    /// For the branch weights that make a successor unlikely, which one.
    unlikely: HashMap<u64, usize>,
}

/// Consumes what lies between the number of a node and its items, if it is a tuple.
#[inline]
fn opens_tuple(lexer: &mut Lexer) -> bool {
    if !lexer.eat(b'=') {
        return false;
    }
    lexer.eat_word("distinct");
    lexer.eat_all(b"!{")
}

impl Tuples {
    /// Looks at the definition `!7 = ...` that comes next.
    #[inline]
    pub fn note(&mut self, mut lexer: Lexer) {
        let Some(number) = node_number(&mut lexer) else { return };
        if !opens_tuple(&mut lexer) {
            return;
        }
        let start = lexer.offset();
        if lexer.window() == Some(b"i32") {
            self.numeric.insert(number, start);
        } else if let Some(weights) = branch_weights(lexer) {
            if let Some(successor) = unlikely_successor(weights) {
                self.unlikely.insert(number, successor);
            }
        } else if lexer.eat(b'!') && lexer.string().is_ok() && is_at_string_or_end(lexer) {
            self.textual.insert(number, start);
        }
    }

    /// Takes `!7` or `!{...}`, and gives a lexer at the first member of that tuple, an `i32`.
    pub fn numeric<'a>(&self, lexer: &mut Lexer<'a>) -> Result<Lexer<'a>> {
        let at = lexer.position();
        let text = lexer.text();
        let inside = open_tuple(lexer, text, &self.numeric)?;
        inside.ok_or_else(|| error(at, "expected a tuple that starts with an `i32`"))
    }

    /// Takes `!7` or `!{!"string"}`, and gives the string. `text` is the whole module's.
    pub fn lone_string<'a>(&self, lexer: &mut Lexer<'a>, text: &'a str) -> Result<Option<&'a str>> {
        Ok(match self.strings(lexer, text)?[..] {
            [only] => Some(only),
            _ => None,
        })
    }

    /// The same for a tuple of any number of strings.
    pub fn strings<'a>(&self, lexer: &mut Lexer<'a>, text: &'a str) -> Result<Vec<&'a str>> {
        let mut strings = Vec::new();
        if let Some(mut inside) = open_tuple(lexer, text, &self.textual)? {
            while inside.has_item(strings.is_empty(), b'}')? {
                inside.expect(b'!')?;
                strings.push(inside.string()?);
            }
        }
        Ok(strings)
    }

    /// The unlikely successor of the branch whose attachments come next.
    #[inline]
    pub fn unlikely_successor(&self, lexer: &Lexer) -> Option<usize> {
        if self.unlikely.is_empty() {
            return None;
        }
        self.unlikely.get(&attachment(*lexer, "prof")?).copied()
    }
}

/// Whether a tuple ends here, or goes on with a string.
fn is_at_string_or_end(mut lexer: Lexer) -> bool {
    lexer.peek() == b'}' || lexer.eat_all(b",!") && lexer.peek() == b'"'
}

/// The number of the node of this kind, among the attachments that come next.
fn attachment(mut lexer: Lexer, kind: &str) -> Option<u64> {
    while lexer.eat_all(b",!") {
        if lexer.word() == kind {
            return node_number(&mut lexer);
        }
        lexer.skip_metadata().ok()?;
    }
    None
}

/// Takes a tuple, or the number of one of the `known`, and gives a lexer at its first member.
fn open_tuple<'a>(
    lexer: &mut Lexer<'a>,
    text: &'a str,
    known: &HashMap<u64, usize>,
) -> Result<Option<Lexer<'a>>> {
    let mut inside = *lexer;
    lexer.skip_metadata()?;
    if let Some(number) = node_number(&mut inside) {
        return Ok(known.get(&number).map(|&start| Lexer::new(text, start)));
    }
    inside.expect(b'!')?;
    inside.expect(b'{')?;
    Ok(Some(inside))
}

/// The weights in the members of a tuple, if they are those of a branch with two ways.
fn branch_weights(mut lexer: Lexer) -> Option<[u32; 2]> {
    if !(lexer.eat(b'!') && lexer.eat_phrase(b"\"branch_weights\"")) {
        return None;
    }
    let mut weights = Vec::new();
    while lexer.eat(b',') {
        if lexer.eat_word("i32") {
            weights.push(literal::small_integer(&mut lexer)? as u32);
        } else {
            lexer.skip_metadata().ok()?;
        }
    }
    weights.try_into().ok()
}

/// Takes `!7`.
#[inline]
fn node_number(lexer: &mut Lexer) -> Option<u64> {
    if lexer.peek() != b'!' {
        return None;
    }
    let (number, length) = lexer.peek_digits(1)?;
    lexer.advance(1 + length);
    Some(number)
}
