//! Attributes, flags and calling conventions. [`crate::treatment`] says which attributes matter.

mod function;
mod value;

pub use function::{OfCall, OfFunction, Sections, of_function};
pub use value::{Site, of_value};

use crate::lexer::Lexer;
use crate::{Result, unsupported};

/// Reads `"key"` or `"key"="value"`.
fn string_attribute<'a>(lexer: &mut Lexer<'a>) -> Result<(&'a str, Option<&'a str>)> {
    let key = lexer.string()?;
    let value = if lexer.eat(b'=') { Some(lexer.string()?) } else { None };
    Ok((key, value))
}

/// Skips the flags that make some results of an instruction poison, or allow inexact ones.
#[inline(always)]
pub fn skip_flags(lexer: &mut Lexer) -> Result<()> {
    if may_be_flag(lexer) { skip_some_flags(lexer) } else { Ok(()) }
}

/// Rules out most types and predicates by their first two bytes.
#[inline(always)]
fn may_be_flag(lexer: &Lexer) -> bool {
    matches!(
        lexer.window(),
        Some([b'n' | b'a' | b'c' | b'd' | b'f' | b'r', _] | b"in" | b"ex" | b"sa")
    )
}

#[rustfmt::skip]
fn skip_some_flags(lexer: &mut Lexer) -> Result<()> {
    while may_be_flag(lexer) {
        if lexer.eat_phrase(b"inbounds nuw ") || lexer.eat_word("inbounds") || lexer.eat_word("nsw") {
            continue;
        }
        match lexer.peek_word() {
            word @ ("nuw" | "nusw" | "exact" | "disjoint" | "nneg" | "samesign"
            | "fast" | "nnan" | "ninf" | "nsz" | "arcp" | "contract" | "afn" | "reassoc") => {
                lexer.advance(word.len());
            }
            "inrange" => {
                lexer.word();
                lexer.skip_parentheses()?;
            }
            _ => break,
        }
    }
    Ok(())
}

/// Accepts the conventions that the C convention can stand in for.
#[inline]
pub fn convention(lexer: &mut Lexer) -> Result<()> {
    match lexer.peek_word() {
        word @ ("ccc" | "fastcc" | "coldcc" | "x86_64_sysvcc") => lexer.advance(word.len()),
        word if word.ends_with("cc") || word.ends_with("_pcs") => {
            return Err(unsupported(lexer.at(), format_args!("the calling convention `{word}`")));
        }
        _ => {}
    }
    Ok(())
}

/// Consumes `addrspace(0)`, and refuses any other.
#[inline]
pub fn address_space(lexer: &mut Lexer) -> Result<bool> {
    let at = lexer.at();
    if !lexer.eat_word("addrspace") {
        return Ok(false);
    }
    match enclosed(lexer, Lexer::number)? {
        0 => Ok(true),
        space => Err(unsupported(at, format_args!("`addrspace({space})`"))),
    }
}

fn enclosed<'a, T>(
    lexer: &mut Lexer<'a>,
    read: impl FnOnce(&mut Lexer<'a>) -> Result<T>,
) -> Result<T> {
    lexer.expect(b'(')?;
    let contents = read(lexer)?;
    lexer.expect(b')').map(|()| contents)
}
