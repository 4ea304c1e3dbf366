//! Passes over text whose meaning does not matter, or does not matter yet.

use memchr::{memchr, memchr3, memrchr2};

use super::{Lexer, line_end};
use crate::{Result, error};

impl Lexer<'_> {
    /// Skips one token, or a bracket with all that it encloses.
    pub fn skip_item(&mut self) -> Result<()> {
        let start = self.position();
        let mut depth = 0usize;
        loop {
            match self.peek() {
                b'"' => {
                    self.string()?;
                }
                b'(' | b'[' | b'{' | b'<' => {
                    depth += 1;
                    self.advance(1);
                }
                b')' | b']' | b'}' | b'>' => {
                    depth = depth.checked_sub(1).ok_or_else(|| self.expected("an operand"))?;
                    self.advance(1);
                }
                _ if depth > 0 && self.is_at_end() => {
                    return Err(error(start, "this bracket is never closed"));
                }
                0 | 128.. => return Err(self.expected("an operand")),
                _ => self.advance(self.peek_word().len().max(1)),
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Skips to the next comma or `close` that no bracket encloses.
    pub fn skip_to_separator(&mut self, close: u8) -> Result<()> {
        while self.peek() != b',' && self.peek() != close {
            self.skip_item()?;
        }
        Ok(())
    }

    /// Skips an operand that a comma follows.
    #[inline]
    pub fn skip_operand(&mut self) -> Result<()> {
        let sigil = usize::from(self.peek() == b'%');
        match self.peek_few_digits(sigil) {
            Some((_, digits)) => self.advance(sigil + digits),
            None if sigil == 1 => {
                self.name(b'%')?;
            }
            None => {}
        }
        self.skip_to_separator(b',')
    }

    /// Skips a pair of parentheses and their contents, if they come next.
    #[inline]
    pub fn skip_parentheses(&mut self) -> Result<()> {
        if self.peek() == b'(' { self.skip_item() } else { Ok(()) }
    }

    /// Skips `!7`, `!name`, `!"text"`, `!{...}` or `!DIThing(...)`.
    #[inline]
    pub fn skip_metadata(&mut self) -> Result<()> {
        self.expect(b'!')?;
        if let Some((_, length)) = self.peek_digits(0) {
            self.advance(length);
            return Ok(());
        }
        if self.word().is_empty() { self.skip_item() } else { self.skip_parentheses() }
    }

    /// Skips `!name = ...`. As a rule that is one line, whose contents need no look.
    pub fn skip_metadata_definition(&mut self) -> Result<()> {
        if self.eat_number_after(b"!").is_none() {
            self.skip_metadata()?;
        }
        if !self.eat_before(b" = !") {
            self.advance(0);
            self.expect(b'=')?;
        }
        // Another definition on the same line would have an `@` or an `=`.
        let rest = self.rest();
        let (line, after) = rest.split_at(memchr3(b'\n', b'@', b'=', rest).unwrap_or(rest.len()));
        if matches!(after, [] | [b'\n', ..]) && matches!(line.trim_ascii_end(), [.., b')' | b'}']) {
            self.advance(line.len());
            return Ok(());
        }
        self.eat_word("distinct");
        self.skip_metadata()
    }

    /// Skips a function's body, whose opening brace is at the cursor, and returns its end.
    ///
    /// Braces and quotes are rare, so the search leaps between them, and only then looks back to
    /// see whether it has landed in a comment.
    pub fn skip_body(&mut self) -> Result<usize> {
        let bytes = self.text.as_bytes();
        let mut from = self.at;
        let mut depth = 0usize;
        while let Some(distance) = memchr3(b'{', b'}', b'"', &bytes[from..]) {
            let found = from + distance;
            let passed = &bytes[from..found];
            from = found + 1;
            let is_in_comment = memrchr2(b';', b'\n', passed).is_some_and(|it| passed[it] == b';');
            if is_in_comment {
                from = line_end(bytes, found);
            } else if bytes[found] == b'"' {
                from += memchr(b'"', &bytes[from..]).map_or(0, |length| length + 1);
            } else if bytes[found] == b'{' {
                depth += 1;
            } else if depth > 1 {
                depth -= 1;
            } else {
                self.advance(from - self.at);
                return Ok(from);
            }
        }
        Err(error(self.position(), "this function's body has no closing `}`"))
    }
}
