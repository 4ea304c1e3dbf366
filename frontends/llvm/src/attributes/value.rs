//! The attributes of parameters, arguments and results.

use legato_mir::{Abi, Diagnostic, Extension, Passing};

use super::{enclosed, string_attribute};
use crate::lexer::Lexer;
use crate::treatment::{Kind, Treatment};
use crate::types::TypeTable;
use crate::{Result, error};

/// Where a list of attributes stands, which tells what may end it.
#[derive(Clone, Copy)]
pub enum Site {
    Result,
    Parameter,
    Argument,
}

#[inline]
pub fn of_value<'a>(
    lexer: &mut Lexer<'a>,
    types: &mut TypeTable<'a>,
    site: Site,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Abi> {
    lexer.eat_phrase(b"noundef ");
    match lexer.peek() {
        b'a'..=b'z' | b'"' => list(lexer, types, site, warnings),
        _ => Ok(Abi::default()),
    }
}

fn list<'a>(
    lexer: &mut Lexer<'a>,
    types: &mut TypeTable<'a>,
    site: Site,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Abi> {
    let mut abi = Abi::default();
    let mut pointee_align = None;
    let mut copy_align = None;
    loop {
        let at = lexer.at();
        if lexer.eat_word("noundef") {
            continue;
        }
        if lexer.peek() == b'"' && !lexer.is_at_label() {
            warnings.push(Kind::ValueAttribute.warning(string_attribute(lexer)?.0, at));
            continue;
        }
        if !lexer.peek().is_ascii_lowercase() {
            break;
        }
        match lexer.word() {
            "signext" => abi.extension = Extension::Sign,
            "zeroext" => abi.extension = Extension::Zero,
            "align" if lexer.peek() == b'(' => {
                pointee_align = Some(enclosed(lexer, Lexer::alignment)?)
            }
            "align" => pointee_align = Some(lexer.alignment()?),
            "alignstack" => abi.align = enclosed(lexer, Lexer::alignment)?,
            "byval" => {
                let ty = enclosed(lexer, |lexer| types.parse_sized(lexer))?;
                let copy = types.measures(ty);
                let size = i32::try_from(copy.size)
                    .map_err(|_| error(at, "a `byval` argument must be smaller than 2 GiB"))?;
                abi.passing = Passing::ByValue(size as u32);
                copy_align = Some(copy.align);
            }
            "sret" => {
                lexer.skip_parentheses()?;
                abi.passing = Passing::StructReturn;
            }
            word => {
                match Kind::ValueAttribute.exact_treatment(word) {
                    Some(Treatment::Refused) => {
                        return Err(Kind::ValueAttribute.refusal(word, at));
                    }
                    Some(_) => {}
                    None if is_attribute(word, *lexer, site) => {
                        warnings.push(Kind::ValueAttribute.warning(word, at));
                    }
                    None => {
                        lexer.seek(at);
                        break;
                    }
                }
                lexer.skip_parentheses()?;
            }
        }
    }
    if let Some(natural) = copy_align {
        abi.align = abi.align.max(pointee_align.unwrap_or(natural));
    }
    Ok(abi)
}

/// Whether an unknown `word` is plainly neither a type nor a constant, by what comes `after` it.
#[inline]
fn is_attribute(word: &str, mut after: Lexer, site: Site) -> bool {
    match site {
        Site::Result => false,
        Site::Parameter => true,
        Site::Argument if matches!(after.peek(), b',' | b')') => false,
        Site::Argument => {
            !matches!(word, "dso_local_equivalent" | "no_cfi")
                && after.skip_parentheses().is_ok()
                && (matches!(after.peek(), b'%' | b'@' | b'-' | b'0'..=b'9')
                    || Kind::ValueAttribute.exact_treatment(after.peek_word()).is_some())
        }
    }
}
