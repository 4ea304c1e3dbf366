//! Splits text into tokens, and holds the one that the parser is looking at.
//!
//! A line is one item or instruction. It goes on past its end only after a comma.

use std::borrow::Cow;
use std::fmt::Display;

use super::Parsed;
use crate::{Diagnostic, Position};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, a type, an opcode, a block or a slot.
    Word,
    Number,
    /// `%name`.
    Register,
    /// `@name` or `@"name"`.
    Symbol,
    /// `&name` or `&"name"`.
    Library,
    /// `"text"`.
    String,
    /// `c"bytes"`.
    Bytes,
    Punctuation,
    /// One or more ends of lines.
    Newline,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    /// As written, with any sigil and quotes.
    pub text: &'a str,
    pub position: Position,
}

/// Whether a name may hold `byte` without quotes.
pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

impl<'a> Token<'a> {
    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.position, message)
    }

    /// An error that says what should stand in this token's place.
    pub fn unexpected(self, expected: impl Display) -> Diagnostic {
        let found = match self.kind {
            Kind::Newline | Kind::End => "the end of the line".to_owned(),
            _ => format!("`{:.40}`", self.text),
        };
        self.error(format!("expected {expected}, found {found}"))
    }

    /// What stands between the quotes, with its escapes decoded.
    pub fn bytes(self) -> Parsed<Vec<u8>> {
        let opening = self.text.find('"').unwrap_or_default();
        let mut rest = &self.text.as_bytes()[opening + 1..self.text.len() - 1];
        let mut bytes = Vec::with_capacity(rest.len());
        let digit = |byte: u8| char::from(byte).to_digit(16);
        loop {
            let (byte, length) = match *rest {
                [] => return Ok(bytes),
                [b'\\', b'\\', ..] => (b'\\', 2),
                [b'\\', high, low, ..]
                    if let (Some(high), Some(low)) = (digit(high), digit(low)) =>
                {
                    ((high << 4 | low) as u8, 3)
                }
                [b'\\', ..] => return Err(self.error("expected two hex digits or `\\` after `\\`")),
                [byte, ..] => (byte, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
    }

    /// The name of a symbol or library function, or the text of a string.
    pub fn name(self) -> Parsed<Cow<'a, str>> {
        if !self.text.ends_with('"') {
            return Ok(self.text[1..].into());
        }
        match String::from_utf8(self.bytes()?) {
            Ok(name) if !name.is_empty() && !name.contains('\0') => Ok(name.into()),
            _ => Err(self.error("a name is UTF-8, is not empty and has no zero byte")),
        }
    }
}

/// A place in the text. A copy of it can come back there later.
#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    source: &'a str,
    /// Where `token` ends.
    offset: usize,
    pub token: Token<'a>,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str) -> Parsed<Self> {
        let offset = source.len() - source.strip_prefix('\u{feff}').unwrap_or(source).len();
        let token = Token { kind: Kind::Newline, text: "", position: Position::at(0) };
        let mut lexer = Lexer { source, offset, token };
        lexer.advance()?;
        Ok(lexer)
    }

    /// Moves on, and returns the token that was current.
    pub fn advance(&mut self) -> Parsed<Token<'a>> {
        self.skip_blanks(self.token.kind == Kind::Newline || self.token.text == ",");
        let start = self.offset;
        let position = Position::at(start);
        let (kind, length) =
            measure(&self.source[start..]).map_err(|message| Diagnostic::new(position, message))?;
        self.offset += length;
        let token = Token { kind, text: &self.source[start..self.offset], position };
        Ok(std::mem::replace(&mut self.token, token))
    }

    fn skip_blanks(&mut self, and_newlines: bool) {
        loop {
            let rest = &self.source[self.offset..];
            self.offset += match rest.as_bytes() {
                [b'\r', b'\n', ..] | [b'\n', ..] if !and_newlines => return,
                [b' ' | b'\t' | b'\r' | b'\n', ..] => 1,
                [b';', ..] => rest.lines().next().map_or(1, str::len),
                _ => return,
            };
        }
    }

    pub fn at(&self, text: &str) -> bool {
        self.token.text == text
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.token.kind, Kind::Newline | Kind::End)
    }

    /// Moves past the current token if it is `text`, and says whether it was.
    pub fn eat(&mut self, text: &str) -> Parsed<bool> {
        let is_there = self.at(text);
        if is_there {
            self.advance()?;
        }
        Ok(is_there)
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text)? { Ok(()) } else { Err(self.token.unexpected(format_args!("`{text}`"))) }
    }

    /// Takes a token of this kind, which an error would call `what`.
    pub fn take(&mut self, kind: Kind, what: &str) -> Parsed<Token<'a>> {
        if self.token.kind == kind { self.advance() } else { Err(self.token.unexpected(what)) }
    }

    pub fn end_line(&mut self) -> Parsed<()> {
        if !self.at_line_end() {
            return Err(self.token.unexpected("the end of the line"));
        }
        self.advance()?;
        Ok(())
    }
}

/// The kind and the length of the token that `text` starts with.
fn measure(text: &str) -> Result<(Kind, usize), String> {
    let bytes = text.as_bytes();
    let name_end = |start| start + bytes[start..].iter().take_while(|&&b| is_name_byte(b)).count();
    let string_end = |start: usize| match text[start..].find(['"', '\n']) {
        Some(length) if bytes[start + length] == b'"' => Ok(start + length + 1),
        _ => Err("the string does not end on this line"),
    };
    Ok(match *bytes {
        [] => (Kind::End, 0),
        [b'\n' | b'\r', ..] => (Kind::Newline, 1),
        [b'"', ..] => (Kind::String, string_end(1)?),
        [b'c', b'"', ..] => (Kind::Bytes, string_end(2)?),
        [b'@', b'"', ..] => (Kind::Symbol, string_end(2)?),
        [b'&', b'"', ..] => (Kind::Library, string_end(2)?),
        [b'@', next, ..] if is_name_byte(next) => (Kind::Symbol, name_end(1)),
        [b'&', next, ..] if is_name_byte(next) => (Kind::Library, name_end(1)),
        [b'%', next, ..] if is_name_byte(next) => (Kind::Register, name_end(1)),
        [b'.', b'.', b'.', ..] => (Kind::Punctuation, 3),
        [b'-', b'>', ..] | [b':', b':', ..] => (Kind::Punctuation, 2),
        [b'0'..=b'9', ..] | [b'-', b'0'..=b'9' | b'a'..=b'z', ..] => {
            let end = name_end(1);
            let has_exponent = matches!(bytes[end - 1..], [b'e' | b'E', b'+' | b'-', ..]);
            (Kind::Number, if has_exponent { name_end(end + 1) } else { end })
        }
        [first, ..] if is_name_byte(first) => (Kind::Word, name_end(0)),
        [first, ..] if b"(){}<>,:=+-".contains(&first) => (Kind::Punctuation, 1),
        _ => return Err(format!("unexpected {:?}", text.chars().next().unwrap_or_default())),
    })
}
