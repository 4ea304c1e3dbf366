//! Finds the fields of a node in one pass over its text.
//!
//! The offset of each field's name goes into a small hash table. A reader asks for constant names,
//! so the hash of a look-up is known at compile time, and most look-ups take one probe.

use crate::text::lexer::Lexer;
use crate::text::lexer::scan::{first_below, string_end};

/// More than any kind of node has fields, so a probe always ends at an empty slot.
const SLOTS: usize = 32;

/// Each slot has the offset of a name, or zero.
pub struct Fields([u32; SLOTS]);

#[inline(always)]
fn home_slot(first_byte: u8, length: usize) -> usize {
    (usize::from(first_byte) + 5 * length) % SLOTS
}

impl Fields {
    pub const NONE: Fields = Fields([0; SLOTS]);

    /// Adds the fields from the lexer's place up to the first item that has no name, if any. `None`
    /// if they are malformed.
    pub fn read(&mut self, mut lexer: Lexer) -> Option<()> {
        let bytes = lexer.text().as_bytes();
        let mut at = lexer.offset();
        for _ in 1..SLOTS {
            let colon = first_below(b'A', bytes, at);
            if bytes.get(colon) != Some(&b':') {
                return Some(());
            }
            let mut slot = home_slot(bytes[at], colon - at);
            while self.0[slot] != 0 {
                slot = (slot + 1) % SLOTS;
            }
            self.0[slot] = at as u32;

            let end = usual_value_end(bytes, colon);
            match bytes.get(end..end + 3) {
                Some([b',', b' ', b'a'..=b'z']) => at = end + 2,
                Some([b')', ..]) => return Some(()),
                _ => {
                    lexer.seek(colon);
                    lexer.advance(1);
                    lexer.skip_to_separator(b')').ok()?;
                    if !lexer.eat(b',') {
                        return Some(());
                    }
                    at = lexer.offset();
                }
            }
        }
        None
    }

    /// The offset of the value of a field.
    #[inline(always)]
    pub fn find(&self, name: &str, text: &str) -> Option<usize> {
        let name = name.as_bytes();
        let mut slot = home_slot(name[0], name.len());
        loop {
            let at = self.0[slot] as usize;
            if at == 0 {
                return None;
            }
            let (written, after) =
                text.as_bytes().get(at..at + name.len() + 3)?.split_at(name.len());
            if written == name && after[0] == b':' {
                let past_colon = at + name.len() + 1;
                let is_usual = after[1] == b' ' && after[2] > b' ' && after[2] != b';';
                return Some(if is_usual { past_colon + 1 } else { next_token(text, past_colon) });
            }
            slot = (slot + 1) % SLOTS;
        }
    }
}

#[cold]
fn next_token(text: &str, at: usize) -> usize {
    Lexer::new(text, at).offset()
}

/// Where the value after a `colon` ends, if it is a plain string, a reference or a few words, and spaced as
/// LLVM does it. For any other value, what comes at that offset is no separator.
#[inline(always)]
fn usual_value_end(bytes: &[u8], colon: usize) -> usize {
    let start = colon + 2;
    let mut end = match bytes.get(colon + 1..start + 1) {
        Some(b" \"") => return string_end(bytes, start + 1).map_or(colon, |quote| quote + 1),
        Some([b' ', b'!' | b'0'..=b'9' | b'A'..=b'z']) => first_below(b'-', bytes, start + 1),
        _ => return colon,
    };
    while bytes.get(end..end + 3) == Some(b" | ") {
        end = first_below(b'-', bytes, end + 3);
    }
    end
}
