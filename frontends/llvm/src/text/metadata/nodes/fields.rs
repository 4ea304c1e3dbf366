//! Finds the fields of a node in one pass over its text.
//!
//! The offset of each field's name goes into a small hash table. A reader asks for constant names,
//! so the hash of a look-up is known at compile time, and most look-ups take one probe.

use crate::Result;
use crate::text::lexer::Lexer;
use crate::text::lexer::scan::{count_from, first_below, string_end};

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
    pub fn read(&mut self, lexer: Lexer) -> Option<()> {
        let bytes = lexer.text().as_bytes();
        let mut at = lexer.offset();
        for _ in 1..SLOTS {
            let window = bytes.get(at..).and_then(<[u8]>::first_chunk);
            if let Some(window) = window
                && let Some((name_length, length)) = short_field(window)
            {
                self.insert(window[0], name_length, at);
                if window[length] == b')' {
                    return Some(());
                }
                at += length + ", ".len();
            } else {
                match self.read_any(Lexer::at_token(lexer.text(), at)).ok()? {
                    Some(next) => at = next,
                    None => return Some(()),
                }
            }
        }
        None
    }

    /// Adds the field that comes next, if any, and gives the offset of the one after it.
    #[inline(never)]
    fn read_any(&mut self, mut lexer: Lexer) -> Result<Option<usize>> {
        let bytes = lexer.text().as_bytes();
        let at = lexer.offset();
        let colon = first_below(b'A', bytes, at);
        if bytes.get(colon) != Some(&b':') {
            return Ok(None);
        }
        self.insert(bytes[at], colon - at, at);
        lexer.seek(usual_value_end(bytes, colon));
        match lexer.window() {
            Some([b',', b' ', b'a'..=b'z']) => return Ok(Some(lexer.offset() + ", ".len())),
            Some([b')', ..]) => return Ok(None),
            _ => lexer.seek(colon),
        }
        lexer.advance(1);
        lexer.skip_to_separator(b')')?;
        Ok(lexer.eat(b',').then_some(lexer.offset()))
    }

    #[inline(always)]
    fn insert(&mut self, first_byte: u8, name_length: usize, at: usize) {
        let mut slot = home_slot(first_byte, name_length);
        while self.0[slot] != 0 {
            slot = (slot + 1) % SLOTS;
        }
        self.0[slot] = at as u32;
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

/// The lengths of the name and of all of the field that starts `window`, if its name and its value are
/// short, it is spaced as LLVM does it, and `)` or another field follows. Most fields are such.
#[inline(always)]
fn short_field(window: &[u8; 40]) -> Option<(usize, usize)> {
    let chunk = |at: usize| *window[at..].first_chunk().expect("the window is wide enough");
    let colon = count_from(b'A', chunk(0)).or_else(|| Some(8 + count_from(b'A', chunk(8))?))?;
    let [b':', b' ', first, second, ..] = chunk(colon) else { return None };
    if !starts_word(first, second) {
        return None;
    }
    let rest = colon + 3;
    let end = match count_from(b'-', chunk(rest)) {
        Some(length) => rest + length,
        None => rest + 8 + count_from(b'-', chunk(rest + 8))?,
    };
    matches!(window[end..], [b',', b' ', b'a'..=b'z', ..] | [b')', ..]).then_some((colon, end))
}

/// Whether a value that starts with these bytes is a word or a `!` and a word, and so no tuple.
#[inline(always)]
fn starts_word(first: u8, second: u8) -> bool {
    matches!(first, b'!' | b'0'..=b'9' | b'A'..=b'z') && second != b'{'
}

/// Where the value after a `colon` ends, if it is a plain string, a reference or a few words, and spaced as
/// LLVM does it. For any other value, what comes at that offset is no separator.
#[inline(always)]
fn usual_value_end(bytes: &[u8], colon: usize) -> usize {
    let start = colon + 2;
    let mut end = match bytes.get(colon + 1..start + 2) {
        Some([b' ', b'"', _]) => return string_end(bytes, start + 1).map_or(colon, |it| it + 1),
        Some(&[b' ', first, second]) if starts_word(first, second) => {
            first_below(b'-', bytes, start + 1)
        }
        _ => return colon,
    };
    while bytes.get(end..end + 3) == Some(b" | ") {
        end = first_below(b'-', bytes, end + 3);
    }
    end
}
