//! A cursor over the text. It makes no tokens: the grammar asks for what it expects next.
//!
//! Every method consumes the blanks and comments after what it reads, so the cursor always rests on
//! the first byte of a token, and one look at that byte decides most questions.

pub mod scan;
mod skip;

use std::borrow::Cow;
use std::fmt;

use legato_mir::{Align, Diagnostic, Position};
use memchr::memchr;

use crate::lower::types::alignment;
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

    /// The same at an offset where a token is known to start.
    #[inline(always)]
    pub fn at_token(text: &'a str, at: usize) -> Self {
        Lexer { text, at }
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.at
    }

    /// The same for errors and instructions. A text is shorter than 4 GiB.
    #[inline]
    pub fn position(&self) -> Position {
        Position::at(self.at as u32 as usize)
    }

    /// Goes to an offset where a token is known to start.
    #[inline]
    pub fn seek(&mut self, at: usize) {
        self.at = at;
    }

    pub fn is_at_end(&self) -> bool {
        self.at == self.text.len()
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The byte `distance` past the cursor; zero past the end.
    #[inline]
    pub fn ahead(&self, distance: usize) -> u8 {
        self.window_at(distance).map_or(0, |&[byte]| byte)
    }

    #[inline]
    pub fn peek(&self) -> u8 {
        self.ahead(0)
    }

    /// The next `N` bytes, unless the text ends sooner.
    #[inline(always)]
    pub fn window<const N: usize>(&self) -> Option<&'a [u8; N]> {
        self.window_at(0)
    }

    /// The cursor fits 32 bits, which spares this look, the most frequent, a check for overflow.
    #[inline(always)]
    fn window_at<const N: usize>(&self, distance: usize) -> Option<&'a [u8; N]> {
        let start = self.at as u32 as usize + distance;
        self.text.as_bytes().get(start..start + N)?.try_into().ok()
    }

    /// Consumes `length` bytes, after which a token is known to start.
    #[inline(always)]
    pub fn step(&mut self, length: usize) {
        self.at += length;
    }

    /// Consumes `length` bytes, and the blanks and comments after them.
    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        self.at += length;
        match self.window::<4>() {
            Some(&[next, ..]) if starts_token(next) => {}
            Some(&[b' ', next, ..]) if starts_token(next) => self.at += 1,
            Some(&[b'\n', b' ', b' ', next]) if starts_token(next) => self.at += 3,
            _ => self.skip_blanks(),
        }
    }

    #[inline(never)]
    fn skip_blanks(&mut self) {
        let bytes = self.text.as_bytes();
        let mut at = self.at;
        loop {
            match bytes.get(at) {
                Some(b' ') => at += leading_spaces(&bytes[at..]),
                Some(b'\n' | b'\t' | b'\r') => at += 1,
                Some(b';') => at = line_end(bytes, at),
                _ => break,
            }
        }
        self.at = at;
    }

    /// Consumes `phrase`, which must end where a token does. It is a short cut for what LLVM writes
    /// most, and needs a way round for the same tokens with other blanks between them.
    #[inline(always)]
    pub fn eat_phrase<const N: usize>(&mut self, phrase: &[u8; N]) -> bool {
        let found = self.window() == Some(phrase);
        if found {
            self.advance(N);
        }
        found
    }

    /// Consumes all of `phrase` but its last byte, which starts a token. It is a short cut too.
    #[inline(always)]
    pub fn eat_before<const N: usize>(&mut self, phrase: &[u8; N]) -> bool {
        let found = self.window() == Some(phrase);
        if found {
            self.step(N - 1);
        }
        found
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

    /// Consumes these tokens of one byte each, as far as they come next.
    #[inline]
    pub fn eat_all(&mut self, bytes: &[u8]) -> bool {
        bytes.iter().all(|&byte| self.eat(byte))
    }

    #[inline(always)]
    pub fn comma(&mut self) -> Result<()> {
        match self.window() {
            Some(&[b',', b' ', next]) if starts_token(next) => {
                self.step(2);
                Ok(())
            }
            _ => self.unusual_comma(),
        }
    }

    #[inline(never)]
    fn unusual_comma(&mut self) -> Result<()> {
        self.expect(b',')
    }

    /// What `read` makes of the text between a pair of parentheses.
    pub fn enclosed<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(b'(')?;
        let contents = read(self)?;
        self.expect(b')')?;
        Ok(contents)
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
        let length = word_length(self.rest());
        &self.text[self.at..self.at + length]
    }

    #[inline]
    pub fn word(&mut self) -> &'a str {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word.as_bytes())
            && !IN_WORD[usize::from(self.ahead(word.len()))];
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_word(word)) }
    }

    /// Consumes the next word if `meaning` knows it.
    #[inline]
    pub fn keyword<T>(&mut self, meaning: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        let meant = meaning(word)?;
        self.advance(word.len());
        Some(meant)
    }

    /// The value and length of the digits that start `distance` past the cursor, if they are a
    /// whole word and do not overflow an `i64`.
    #[inline(always)]
    pub fn peek_digits(&self, distance: usize) -> Option<(u64, usize)> {
        if let Some(bytes) = self.window_at(distance)
            && let (value, length @ ..8) = leading_digits(bytes)
        {
            let is_whole_word = length > 0 && !IN_WORD[usize::from(bytes[length])];
            return is_whole_word.then_some((value, length));
        }
        self.peek_many_digits(distance)
    }

    /// The same, but only a short cut for up to seven digits.
    #[inline(always)]
    pub fn peek_few_digits(&self, distance: usize) -> Option<(u64, usize)> {
        let bytes = self.window_at(distance)?;
        let (value, length @ 1..8) = leading_digits(bytes) else { return None };
        (!IN_WORD[usize::from(bytes[length])]).then_some((value, length))
    }

    /// Consumes `phrase` and a number of up to seven digits, if both come next, and no blanks after
    /// them. It is a short cut too.
    #[inline(always)]
    pub fn eat_number_after<const N: usize>(&mut self, phrase: &[u8; N]) -> Option<u32> {
        if self.window() != Some(phrase) {
            return None;
        }
        let (number, digits) = self.peek_few_digits(N)?;
        self.step(N + digits);
        Some(number as u32)
    }

    /// The number of the `%7` at the cursor, and the distance to the next token, if LLVM has spaced it.
    #[inline(always)]
    pub fn peek_numbered_local(&self) -> Option<(u64, usize)> {
        let bytes = self.window_at::<12>(1)?;
        let (number, digits @ 1..8) = leading_digits(bytes.first_chunk()?) else { return None };
        let blanks = match *bytes[digits..].first_chunk::<4>()? {
            [b',' | b')', ..] => 0,
            [b' ', next, ..] if starts_token(next) => 1,
            [b'\n', b' ', b' ', next] if starts_token(next) => 3,
            _ => return None,
        };
        Some((number, 1 + digits + blanks))
    }

    #[cold]
    fn peek_many_digits(&self, distance: usize) -> Option<(u64, usize)> {
        let word = Lexer { at: self.at + distance, ..*self }.peek_word();
        let value: u64 = word.parse().ok()?;
        i64::try_from(value).is_ok().then_some((value, word.len()))
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        if let Some((value, length)) = self.peek_digits(0) {
            self.advance(length);
            return Ok(value);
        }
        self.keyword(|word| word.parse().ok()).ok_or_else(|| self.expected("a number"))
    }

    /// Consumes `, align 8` or the like, as LLVM writes it. It is a short cut, as a phrase is.
    #[inline(always)]
    pub fn eat_small_alignment(&mut self) -> Option<Align> {
        let (phrase, rest) = self.window::<10>()?.split_first_chunk::<8>()?;
        let (b", align ", &[digit @ b'1'..=b'8', b',' | b'\n']) = (phrase, rest) else {
            return None;
        };
        let align = Align::new((digit - b'0').into())?;
        self.advance(phrase.len() + 1);
        Some(align)
    }

    pub fn alignment(&mut self) -> Result<Align> {
        let at = self.position();
        alignment(self.number()?, at)
    }

    /// What stands between a pair of quotes, with its escapes.
    pub fn string(&mut self) -> Result<&'a str> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let length = memchr(b'"', &self.rest()[1..])
            .ok_or_else(|| error(self.position(), "this string has no closing quote"))?;
        let contents = &self.text[self.at + 1..][..length];
        self.advance(length + 2);
        Ok(contents)
    }

    /// The text that a string stands for.
    pub fn text_string(&mut self) -> Result<String> {
        let at = self.position();
        let bytes = unescape(self.string()?).into_owned();
        String::from_utf8(bytes).map_err(|_| error(at, "this string is not UTF-8"))
    }

    /// A name that starts with `sigil`.
    #[inline(always)]
    pub fn name(&mut self, sigil: u8) -> Result<Name<'a>> {
        if self.peek() != sigil {
            return Err(self.expected_byte(sigil));
        }
        self.at += 1;
        self.bare_name()
    }

    /// The `%name =` that is known to come next.
    #[inline(always)]
    pub fn result_name(&mut self) -> Result<Name<'a>> {
        if let Some((number, digits)) = self.peek_few_digits(1)
            && let Some(&[b' ', b'=', b' ', next]) = self.window_at(1 + digits)
            && starts_token(next)
        {
            self.step(1 + digits + " = ".len());
            return Ok(Name::Number(number as u32));
        }
        let name = self.name(b'%')?;
        self.expect(b'=')?;
        Ok(name)
    }

    #[inline(always)]
    fn bare_name(&mut self) -> Result<Name<'a>> {
        if let Some((number, length @ ..=9)) = self.peek_digits(0) {
            self.advance(length);
            return Ok(Name::Number(number as u32));
        }
        self.text_name().map(Name::Text)
    }

    #[inline(never)]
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
        ahead.label().is_some()
    }

    /// Consumes a name and a colon, if they come next.
    #[inline]
    pub fn label(&mut self) -> Option<Name<'a>> {
        if let Some((number, digits)) = self.peek_few_digits(0)
            && self.ahead(digits) == b':'
        {
            self.advance(digits + 1);
            return Some(Name::Number(number as u32));
        }
        self.any_label()
    }

    #[inline(never)]
    fn any_label(&mut self) -> Option<Name<'a>> {
        let start = self.at;
        if (self.peek() == b'"' || IN_WORD[usize::from(self.peek())])
            && let Ok(name) = self.bare_name()
            && self.eat(b':')
        {
            return Some(name);
        }
        self.at = start;
        None
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Diagnostic {
        self.expected(&format!("`{}`", char::from(byte)))
    }

    #[cold]
    fn expected_word(&self, word: &str) -> Diagnostic {
        self.expected(&format!("`{word}`"))
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Diagnostic {
        let found = match (self.peek_word(), self.text[self.at..].chars().next()) {
            (_, None) => "the end of the file".to_owned(),
            ("", Some(character)) if character.is_ascii_graphic() => format!("`{character}`"),
            ("", Some(character)) => format!("`{}`", character.escape_debug()),
            (word, _) => format!("`{word:.60}`"),
        };
        error(self.position(), format!("expected {what}, found {found}"))
    }
}

#[inline(always)]
fn starts_token(byte: u8) -> bool {
    byte > b' ' && byte != b';'
}

/// Eight bytes at a time need only one check for the end.
#[inline]
fn word_length(bytes: &[u8]) -> usize {
    let ends_word = |&byte: &u8| !IN_WORD[usize::from(byte)];
    let (chunks, rest) = bytes.as_chunks::<8>();
    for (index, chunk) in chunks.iter().enumerate() {
        if let Some(length) = chunk.iter().position(ends_word) {
            return 8 * index + length;
        }
    }
    8 * chunks.len() + rest.iter().position(ends_word).unwrap_or(rest.len())
}

/// The value and the count of the digits that `bytes` start with, found without a branch.
#[inline(always)]
fn leading_digits(bytes: &[u8; 8]) -> (u64, usize) {
    const EACH: u64 = u64::MAX / 255;
    let digits = u64::from_le_bytes(*bytes) ^ (EACH * u64::from(b'0'));
    let above_nine = (digits.wrapping_add(EACH * (0x80 - 10)) | digits) & (EACH * 0x80);
    let count = above_nine.trailing_zeros() / 8;
    // Each step joins neighbouring numbers into one with twice as many digits.
    let digits = digits.unbounded_shl(64 - 8 * count);
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let quads = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    ((quads * 10_000 + (quads >> 32)) & 0xffff_ffff, count as usize)
}

/// How many spaces `bytes` start with, which is at least one. Not all of a long run are counted.
#[inline(always)]
fn leading_spaces(bytes: &[u8]) -> usize {
    // LLVM pads labels with many of them.
    let Some(&chunk) = bytes.first_chunk() else { return 1 };
    (u128::from_le_bytes(chunk) ^ u128::from_le_bytes([b' '; 16])).trailing_zeros() as usize / 8
}

fn line_end(bytes: &[u8], from: usize) -> usize {
    memchr(b'\n', &bytes[from..]).map_or(bytes.len(), |length| from + length)
}

/// The bytes that the contents of a string stand for.
pub fn unescape(text: &str) -> Cow<'_, [u8]> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut bytes = Vec::new();
    let mut rest = text.as_bytes();
    while let Some(plain) = memchr(b'\\', rest) {
        let (byte, length) = match rest[plain..] {
            [_, b'\\', ..] => (b'\\', 2),
            [_, high, low, ..] if let Some((high, low)) = digit(high).zip(digit(low)) => {
                ((high << 4 | low) as u8, 3)
            }
            _ => (b'\\', 1),
        };
        bytes.reserve(rest.len());
        bytes.extend_from_slice(&rest[..plain]);
        bytes.push(byte);
        rest = &rest[plain + length..];
    }
    if bytes.is_empty() {
        return Cow::Borrowed(rest);
    }
    bytes.extend_from_slice(rest);
    Cow::Owned(bytes)
}
