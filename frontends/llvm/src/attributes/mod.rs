//! Attributes, flags and calling conventions. [`crate::treatment`] says which attributes matter.

mod function;
mod value;

pub use function::{OfCall, OfFunction, Sections, of_function};
pub use value::{Site, of_value};

use legato_mir::CallConv;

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

/// Reads a calling convention, if one is stated.
#[inline]
pub fn convention(lexer: &mut Lexer) -> Result<CallConv> {
    let word = lexer.peek_word();
    if !word.ends_with("cc") && !word.ends_with("_pcs") {
        return Ok(CallConv::C);
    }
    let conv = match word {
        // Only code of one compiler can rely on the first two, and C's can stand in for them.
        "fastcc" | "coldcc" | "x86_64_sysvcc" | "ccc" => Some(CallConv::C),
        _ => None,
    };
    let refusal = || unsupported(lexer.at(), format_args!("the calling convention `{word}`"));
    let conv = conv.ok_or_else(refusal)?;
    lexer.advance(word.len());
    Ok(conv)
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
