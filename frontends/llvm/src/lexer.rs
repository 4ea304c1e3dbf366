//! A cursor over the text. It makes no tokens: the grammar asks for what it expects next.
//!
//! Every method consumes the blanks and comments after what it reads, so the cursor always rests on
//! the first byte of a token, and one look at that byte decides most questions.

use std::fmt;

use legato_mir::{Align, Diagnostic};
use memchr::{memchr, memchr3, memrchr2};

use crate::{Result, error};

/// What follows a `%` or an `@`. Quotes are dropped, and escapes stay as they are written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    Text(&'a str),
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Name::Number(number) => number.fmt(f),
            Name::Text(text) => text.fmt(f),
        }
    }
}

static IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-');
        byte += 1;
    }
    table
};

#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, at: usize) -> Self {
        let mut lexer = Lexer { text, at };
        lexer.advance(0);
        lexer
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    #[inline]
    pub fn at(&self) -> usize {
        self.at
    }

    /// Goes to an offset that [`Lexer::at`] gave.
    #[inline]
    pub fn seek(&mut self, at: usize) {
        self.at = at;
    }

    pub fn is_at_end(&self) -> bool {
        self.at == self.text.len()
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The byte `distance` past the cursor; zero past the end.
    #[inline]
    pub fn ahead(&self, distance: usize) -> u8 {
        self.text.as_bytes().get(self.at + distance).copied().unwrap_or(0)
    }

    #[inline]
    pub fn peek(&self) -> u8 {
        self.ahead(0)
    }

    /// Consumes `length` bytes, and the blanks and comments after them.
    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        self.at += length;
        self.at += usize::from(self.peek() == b' ');
        if matches!(self.peek(), 0..=b' ' | b';') {
            self.skip_blanks();
        }
    }

    fn skip_blanks(&mut self) {
        let (bytes, mut at) = (self.text.as_bytes(), self.at);
        loop {
            match bytes.get(at) {
                Some(b' ' | b'\n' | b'\t' | b'\r') => at += 1,
                Some(b';') => at = line_end(bytes, at),
                _ => break,
            }
        }
        self.at = at;
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
    }

    /// Whether a list that `close` ends has another item. Consumes `close`, or the comma that
    /// precedes all items but the `first`.
    #[inline]
    pub fn has_item(&mut self, first: bool, close: u8) -> Result<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if first || self.eat(b',') {
            return Ok(true);
        }
        Err(self.expected(&format!("`,` or `{}`", char::from(close))))
    }

    /// Consumes a comma, unless it introduces a metadata attachment.
    #[inline]
    pub fn eat_operand_comma(&mut self) -> bool {
        let start = self.at;
        let found = self.eat(b',') && self.peek() != b'!';
        if !found {
            self.at = start;
        }
        found
    }

    /// The keyword, number or bare name at the cursor; empty if there is none.
    #[inline]
    pub fn peek_word(&self) -> &'a str {
        let length = self.rest().iter().take_while(|&&byte| IN_WORD[usize::from(byte)]).count();
        &self.text[self.at..self.at + length]
    }

    #[inline]
    pub fn word(&mut self) -> &'a str {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word.as_bytes())
            && !IN_WORD[usize::from(self.ahead(word.len()))];
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    /// Consumes the next word if `meaning` knows it.
    #[inline]
    pub fn keyword<T>(&mut self, meaning: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        meaning(word).inspect(|_| self.advance(word.len()))
    }

    /// The value and length of the digits that start `distance` past the cursor, if they are a
    /// whole word and too few to overflow an `i64`.
    #[inline]
    pub fn peek_digits(&self, distance: usize) -> Option<(u64, usize)> {
        let (mut value, mut length) = (0u64, 0);
        loop {
            let byte = self.ahead(distance + length);
            if !byte.is_ascii_digit() {
                let is_whole = !IN_WORD[usize::from(byte)] && (1..=18).contains(&length);
                return is_whole.then_some((value, length));
            }
            value = value.wrapping_mul(10).wrapping_add(u64::from(byte - b'0'));
            length += 1;
        }
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        if let Some((value, length)) = self.peek_digits(0) {
            self.advance(length);
            return Ok(value);
        }
        self.keyword(|word| word.parse().ok()).ok_or_else(|| self.expected("a number"))
    }

    #[inline]
    pub fn alignment(&mut self) -> Result<Align> {
        let at = self.at;
        Align::new(self.number()?)
            .ok_or_else(|| error(at, "an alignment must be a power of two, and at most 2^30"))
    }

    /// What stands between a pair of quotes, with its escapes.
    pub fn string(&mut self) -> Result<&'a str> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let length = memchr(b'"', &self.rest()[1..])
            .ok_or_else(|| error(self.at, "this string has no closing quote"))?;
        let contents = &self.text[self.at + 1..][..length];
        self.advance(length + 2);
        Ok(contents)
    }

    /// A name that starts with `sigil`.
    #[inline]
    pub fn name(&mut self, sigil: u8) -> Result<Name<'a>> {
        if self.peek() != sigil {
            return Err(self.expected(&format!("a name that starts with `{}`", char::from(sigil))));
        }
        self.at += 1;
        self.bare_name()
    }

    #[inline]
    pub fn bare_name(&mut self) -> Result<Name<'a>> {
        if let Some((number, length @ ..=9)) = self.peek_digits(0) {
            self.advance(length);
            return Ok(Name::Number(number as u32));
        }
        self.text_name().map(Name::Text)
    }

    fn text_name(&mut self) -> Result<&'a str> {
        match self.peek() {
            b'"' => self.string(),
            byte if IN_WORD[usize::from(byte)] => Ok(self.word()),
            _ => Err(self.expected("a name")),
        }
    }

    /// Whether a name and a colon come next.
    pub fn is_at_label(&self) -> bool {
        let mut ahead = *self;
        ahead.text_name().is_ok() && ahead.peek() == b':'
    }

    /// Skips one token, or a bracket with all that it encloses.
    pub fn skip_item(&mut self) -> Result<()> {
        let (start, mut depth) = (self.at, 0usize);
        loop {
            match self.peek() {
                b'"' => drop(self.string()?),
                b'(' | b'[' | b'{' | b'<' => {
                    depth += 1;
                    self.advance(1);
                }
                b')' | b']' | b'}' | b'>' => {
                    depth = depth.checked_sub(1).ok_or_else(|| self.expected("an operand"))?;
                    self.advance(1);
                }
                0 | 128.. if depth > 0 && self.is_at_end() => {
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

    /// Skips a pair of parentheses and their contents, if they come next.
    #[inline]
    pub fn skip_parentheses(&mut self) -> Result<()> {
        if self.peek() == b'(' { self.skip_item() } else { Ok(()) }
    }

    /// Skips `!7`, `!name`, `!"text"`, `!{...}` or `!DIThing(...)`.
    #[inline]
    pub fn skip_metadata(&mut self) -> Result<()> {
        self.expect(b'!')?;
        if self.word().is_empty() { self.skip_item() } else { self.skip_parentheses() }
    }

    /// Skips any number of `, !kind !node`.
    #[inline]
    pub fn skip_attachments(&mut self) -> Result<()> {
        while self.eat(b',') {
            self.skip_metadata()?;
            self.skip_metadata()?;
        }
        Ok(())
    }

    /// Skips `!name = ...`. As a rule that is one line, whose contents need no look.
    pub fn skip_metadata_definition(&mut self) -> Result<()> {
        let line = &self.rest()[..line_end(self.rest(), 0)];
        if matches!(line.trim_ascii_end(), [.., b')' | b'}']) {
            self.advance(line.len());
            return Ok(());
        }
        self.skip_metadata()?;
        self.expect(b'=')?;
        self.eat_word("distinct");
        self.skip_metadata()
    }

    /// Skips a function's body, whose opening brace is at the cursor, and returns its end.
    ///
    /// Braces and quotes are rare, so the search leaps between them, and only then looks back to
    /// see whether it has landed in a comment.
    pub fn skip_body(&mut self) -> Result<usize> {
        let (bytes, mut from, mut depth) = (self.text.as_bytes(), self.at, 0usize);
        while let Some(distance) = memchr3(b'{', b'}', b'"', &bytes[from..]) {
            let (found, passed) = (from + distance, &bytes[from..from + distance]);
            from = found + 1;
            if memrchr2(b';', b'\n', passed).is_some_and(|index| passed[index] == b';') {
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
        Err(error(self.at, "this function's body has no closing `}`"))
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Diagnostic {
        self.expected(&format!("`{}`", char::from(byte)))
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Diagnostic {
        let found = match (self.peek_word(), self.text[self.at..].chars().next()) {
            (_, None) => "the end of the file".to_owned(),
            ("", Some(character)) if character.is_ascii_graphic() => format!("`{character}`"),
            ("", Some(character)) => format!("`{}`", character.escape_debug()),
            (word, _) => format!("`{word:.60}`"),
        };
        error(self.at, format!("expected {what}, found {found}"))
    }
}

fn line_end(bytes: &[u8], from: usize) -> usize {
    memchr(b'\n', &bytes[from..]).map_or(bytes.len(), |length| from + length)
}

/// Appends the bytes that the contents of a string stand for.
pub fn unescape(text: &str, bytes: &mut Vec<u8>) {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut rest = text.as_bytes();
    while let [first, tail @ ..] = rest {
        let (byte, length) = match (first, tail) {
            (b'\\', [b'\\', ..]) => (b'\\', 2),
            (b'\\', &[high, low, ..]) => match digit(high).zip(digit(low)) {
                Some((high, low)) => ((high << 4 | low) as u8, 3),
                None => (b'\\', 1),
            },
            _ => (*first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
