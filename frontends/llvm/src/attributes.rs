//! Attributes, flags and calling conventions: the few that change what code does, and the many
//! that only promise something to an optimizer.
//!
//! Each reader stops at the first word that it does not know. The grammar then fails on that word,
//! so nothing unknown is dropped.

use legato_mir::{Abi, Extension, FrameStyle, Passing};

use crate::lexer::{Lexer, Name};
use crate::types::TypeTable;
use crate::{Result, error, unsupported};

/// The attributes of a parameter, an argument or a result.
#[inline]
pub fn of_value<'a>(lexer: &mut Lexer<'a>, types: &mut TypeTable<'a>) -> Result<Abi> {
    lexer.eat_phrase(b"noundef ");
    if matches!(lexer.peek(), b'a'..=b'z' | b'"') { list(lexer, types) } else { Ok(Abi::default()) }
}

fn list<'a>(lexer: &mut Lexer<'a>, types: &mut TypeTable<'a>) -> Result<Abi> {
    let (mut abi, mut pointee_align, mut copy_align) = (Abi::default(), None, None);
    loop {
        if lexer.eat_word("noundef") || lexer.peek() == b'"' && skip_string_attribute(lexer)? {
            continue;
        }
        if !lexer.peek().is_ascii_lowercase() {
            break;
        }
        let at = lexer.at();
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
                (abi.passing, copy_align) = (Passing::ByValue(size as u32), Some(copy.align));
            }
            "sret" => {
                lexer.skip_parentheses()?;
                abi.passing = Passing::StructReturn;
            }
            word @ ("inreg" | "nest" | "inalloca" | "preallocated" | "swiftself" | "swiftasync"
            | "swifterror") => return Err(unsupported(at, format_args!("the attribute `{word}`"))),
            word if is_value_hint(word) => lexer.skip_parentheses()?,
            _ => {
                lexer.seek(at);
                break;
            }
        }
    }
    if let Some(natural) = copy_align {
        abi.align = abi.align.max(pointee_align.unwrap_or(natural));
    }
    Ok(abi)
}

#[rustfmt::skip]
fn is_value_hint(word: &str) -> bool {
    matches!(word,
        "nonnull" | "captures" | "nocapture" | "readonly" | "writeonly" | "readnone" | "noalias"
        | "dereferenceable" | "dereferenceable_or_null" | "range" | "initializes" | "returned"
        | "immarg" | "nofree" | "nofpclass" | "writable" | "dead_on_unwind" | "dead_on_return"
        | "allocalign" | "allocptr" | "elementtype" | "byref" | "noext")
}

/// What matters among the attributes of a function, or of a group of them.
#[derive(Clone, Copy, Default)]
pub struct OfFunction<'a> {
    pub group: Option<Name<'a>>,
    pub target_features: Option<&'a str>,
    pub returns_twice: bool,
    pub frame: Option<FrameStyle>,
    /// Whether it asks for a frame pointer unless it calls nothing.
    pub links_callers: bool,
}

/// Skips the attributes of a call or a global, and references to groups of them.
#[inline]
pub fn skip_of_function(lexer: &mut Lexer) -> Result<()> {
    of_function(lexer, &mut OfFunction::default())
}

#[inline]
pub fn of_function<'a>(lexer: &mut Lexer<'a>, found: &mut OfFunction<'a>) -> Result<()> {
    loop {
        match lexer.peek() {
            b'#' if lexer.ahead(1).is_ascii_digit() => found.group = Some(lexer.name(b'#')?),
            b'"' if !lexer.is_at_label() && lexer.eat_phrase(b"\"target-features\"") => {
                lexer.expect(b'=')?;
                found.target_features = Some(lexer.string()?);
            }
            b'"' if lexer.eat_phrase(b"\"frame-pointer\"=\"all\"") => {
                found.frame.get_or_insert(FrameStyle::Linked);
            }
            b'"' if lexer.rest().starts_with(b"\"frame-pointer\"=\"non-leaf") => {
                found.links_callers = skip_string_attribute(lexer)?;
            }
            b'"' if skip_string_attribute(lexer)? => {}
            b'a'..=b'z' => match lexer.peek_word() {
                "naked" if !lexer.is_at_label() => {
                    lexer.word();
                    found.frame = Some(FrameStyle::Naked);
                }
                word if is_function_hint(word) && !lexer.is_at_label() => {
                    found.returns_twice |= word == "returns_twice";
                    lexer.advance(word.len());
                    lexer.skip_parentheses()?;
                    if lexer.eat(b'=') {
                        lexer.number()?;
                    }
                }
                _ => return Ok(()),
            },
            _ => return Ok(()),
        }
    }
}

#[rustfmt::skip]
fn is_function_hint(word: &str) -> bool {
    word.starts_with("sanitize_") || matches!(word,
        "alignstack" | "allockind" | "allocsize" | "alwaysinline" | "argmemonly" | "builtin" | "cold"
        | "convergent" | "denormal_fpenv" | "disable_sanitizer_instrumentation" | "hot"
        | "inaccessiblemem_or_argmemonly" | "inaccessiblememonly" | "inlinehint" | "jumptable"
        | "memory" | "minsize" | "mustprogress" | "nobuiltin" | "nocallback" | "nocf_check"
        | "nocreateundeforpoison" | "nodivergencesource" | "noduplicate" | "nofree"
        | "noimplicitfloat" | "noinline" | "nomerge" | "nonlazybind" | "nooutline" | "noprofile"
        | "norecurse" | "noredzone" | "noreturn" | "nosanitize_bounds" | "nosanitize_coverage"
        | "nosync" | "nounwind" | "null_pointer_is_valid" | "optdebug" | "optforfuzzing" | "optnone"
        | "optsize" | "readnone" | "readonly" | "returns_twice" | "skipprofile" | "speculatable"
        | "ssp" | "sspreq" | "sspstrong" | "strictfp" | "uwtable" | "vscale_range" | "willreturn"
        | "writeonly")
}

/// Skips `"key"` or `"key"="value"`, unless the string is the next block's label.
fn skip_string_attribute(lexer: &mut Lexer) -> Result<bool> {
    if lexer.is_at_label() {
        return Ok(false);
    }
    lexer.string()?;
    if lexer.eat(b'=') {
        lexer.string()?;
    }
    Ok(true)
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
