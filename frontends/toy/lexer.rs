//! Cuts the text into tokens.

use logos::Logos;

use super::{Result, Span};

#[derive(Clone, Copy, PartialEq, Logos)]
#[logos(skip r"[ \t\r\n]+", skip(r"//[^\r\n]*", allow_greedy = true))]
pub enum Kind {
    /// A name or a keyword.
    #[regex(r"[\p{Alphabetic}_][\p{Alphabetic}0-9_]*")]
    Word,
    #[regex(r"[0-9][0-9a-zA-Z_]*")]
    Int,
    #[regex(r"[0-9][0-9_]*(\.[0-9][0-9_]*([eE][+-]?[0-9]+)?|[eE][+-]?[0-9]+)", priority = 9)]
    Float,
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    String,
    #[regex(r"'([^'\\\n]|\\[^\n])*'")]
    Character,
    #[regex(r"(<<|>>|[-+*/%&|^<>=!])=?|&&|\|\||->|\.{1,3}|[(){}\[\],;:]")]
    Mark,
    End,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
}

/// The tokens of `text`, the last of which is [`Kind::End`].
pub fn tokens(text: &str) -> Result<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    for (kind, range) in Kind::lexer(text).spanned() {
        let span = Span { start: range.start, end: range.end };
        match kind {
            Ok(kind) => tokens.push(Token { kind, text: &text[range], span }),
            Err(()) if text[range.start..].starts_with(['"', '\'']) => {
                return span.error("this quote is not closed on its line");
            }
            Err(()) => return span.error("unknown character"),
        }
    }
    let end = text.trim_end().len();
    tokens.push(Token { kind: Kind::End, text: "", span: Span { start: end, end } });
    Ok(tokens)
}

impl Token<'_> {
    /// The bytes between the quotes.
    pub fn unescaped(self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut rest = &self.text[1..self.text.len() - 1];
        while let Some((plain, escape)) = rest.split_once('\\') {
            let Some((byte, length)) = escaped_byte(escape) else {
                let known = r#"the escapes are \n \r \t \0 \\ \" \' and \x7F"#;
                return self.span.labelled("unknown escape", known);
            };
            bytes.extend(plain.bytes());
            bytes.push(byte);
            rest = &escape[length..];
        }
        bytes.extend(rest.bytes());
        Ok(bytes)
    }
}

/// The byte that the text after a backslash starts with, and how much of the text spells it.
fn escaped_byte(escape: &str) -> Option<(u8, usize)> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    Some(match *escape.as_bytes() {
        [b'n', ..] => (b'\n', 1),
        [b'r', ..] => (b'\r', 1),
        [b't', ..] => (b'\t', 1),
        [b'0', ..] => (0, 1),
        [byte @ (b'\\' | b'"' | b'\''), ..] => (byte, 1),
        [b'x', high, low, ..] => ((digit(high)? << 4 | digit(low)?) as u8, 3),
        _ => return None,
    })
}
