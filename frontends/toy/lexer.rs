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
    let token = |(kind, range): (std::result::Result<Kind, ()>, logos::Span)| {
        let span = Span { start: range.start, end: range.end };
        match kind {
            Ok(kind) => Ok(Token { kind, text: &text[range], span }),
            Err(()) if text[range.start..].starts_with(['"', '\'']) => {
                span.error("this quote is not closed on its line")
            }
            Err(()) => span.error("unknown character"),
        }
    };
    let end = text.trim_end().len();
    let end = Token { kind: Kind::End, text: "", span: Span { start: end, end } };
    Kind::lexer(text).spanned().map(token).chain([Ok(end)]).collect()
}

impl Token<'_> {
    /// The bytes between the quotes.
    pub fn unescaped(self) -> Result<Vec<u8>> {
        let (mut bytes, mut rest) = (Vec::new(), &self.text[1..self.text.len() - 1]);
        while let Some((plain, escape)) = rest.split_once('\\') {
            let hexadecimal = || {
                u8::from_str_radix(escape.get(1..3).filter(|digits| !digits.starts_with('+'))?, 16)
                    .ok()
            };
            let (byte, length) = match escape.as_bytes()[0] {
                b'n' => (Some(b'\n'), 1),
                b'r' => (Some(b'\r'), 1),
                b't' => (Some(b'\t'), 1),
                b'0' => (Some(0), 1),
                b'x' => (hexadecimal(), 3),
                other => (b"\\\"'".contains(&other).then_some(other), 1),
            };
            let Some(byte) = byte else {
                return self.span.labelled(
                    "unknown escape",
                    r#"the escapes are \n \r \t \0 \\ \" \' and \x7F"#,
                );
            };
            bytes.extend(plain.bytes().chain([byte]));
            rest = &escape[length..];
        }
        Ok([&bytes, rest.as_bytes()].concat())
    }
}
