//! The syntax of attributes, flags, calling conventions and lists of parameters.

use std::borrow::Cow;

use legato_mir::{Abi, CallConv, Diagnostic, Extension, Passing};

use super::Parser;
use super::lexer::{Lexer, Name, unescape};
use crate::lower::attributes::{AttributeGroup, FunctionAttributes, ValueAttributes};
use crate::lower::hints::ParameterHints;
use crate::lower::signature::{self, Parameter};
use crate::lower::types::{Ty, check_address_space};
use crate::treatment::{Kind, Treatment};
use crate::{Result, error};

/// Where the attributes of a value stand, which tells what may end their list.
#[derive(Clone, Copy)]
pub enum Site {
    Result,
    Parameter,
    Argument,
}

/// The parameters of a function, and the name of each that has one.
#[derive(Default)]
pub struct Parameters<'a> {
    pub list: Vec<Parameter>,
    pub names: Vec<Option<Name<'a>>>,
    pub variadic: bool,
}

impl<'a> Parser<'a, '_> {
    /// Reads a list in parentheses, in place of what `parameters` held.
    pub fn parameters(&mut self, parameters: &mut Parameters<'a>) -> Result<()> {
        parameters.list.clear();
        parameters.names.clear();
        parameters.variadic = false;
        self.lexer.expect(b'(')?;
        while self.lexer.has_item(parameters.list.is_empty(), b')')? {
            if self.lexer.eat_word("...") {
                parameters.variadic = true;
                return self.lexer.expect(b')');
            }
            let at = self.lexer.position();
            let ty = self.ty()?;
            if ty == Ty::Void {
                return Err(error(at, "a parameter cannot be `void`"));
            }
            let abi = self.value_attributes(Site::Parameter)?;
            let name = if self.lexer.peek() == b'%' { Some(self.lexer.name(b'%')?) } else { None };
            parameters.list.push(Parameter { ty, abi, at });
            parameters.names.push(name);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn value_attributes(&mut self, site: Site) -> Result<Abi> {
        if has_no_value_attributes(self.lexer) {
            return Ok(Abi::default());
        }
        self.value_attribute_list(site)
    }

    #[inline(never)]
    pub fn value_attribute_list(&mut self, site: Site) -> Result<Abi> {
        let mut attributes = ValueAttributes::default();
        loop {
            let at = self.lexer.position();
            if self.lexer.peek() == b'"' && !self.lexer.is_at_label() {
                let (name, _) = string_attribute(self.lexer)?;
                self.warnings.push(Kind::ValueAttribute.warning(name, at));
                continue;
            }
            if !self.lexer.peek().is_ascii_lowercase() {
                break;
            }
            let before = *self.lexer;
            match self.lexer.word() {
                "signext" => attributes.extension = Extension::Sign,
                "zeroext" => attributes.extension = Extension::Zero,
                "align" if self.lexer.peek() == b'(' => {
                    attributes.pointee_align = Some(self.lexer.enclosed(Lexer::alignment)?);
                }
                "align" => attributes.pointee_align = Some(self.lexer.alignment()?),
                "alignstack" => attributes.stack_align = self.lexer.enclosed(Lexer::alignment)?,
                "byval" => {
                    self.lexer.expect(b'(')?;
                    let ty = self.sized_type()?;
                    self.lexer.expect(b')')?;
                    attributes.pass_by_value(self.types.measures(ty), at)?;
                }
                "sret" => {
                    self.lexer.skip_parentheses()?;
                    attributes.passing = Passing::StructReturn;
                }
                word => {
                    match Kind::ValueAttribute.exact_treatment(word) {
                        Some(Treatment::Refused) => {
                            return Err(Kind::ValueAttribute.refusal(word, at));
                        }
                        Some(_) => {}
                        None if is_attribute(word, *self.lexer, site) => {
                            self.warnings.push(Kind::ValueAttribute.warning(word, at));
                        }
                        None => {
                            *self.lexer = before;
                            break;
                        }
                    }
                    self.lexer.skip_parentheses()?;
                }
            }
        }
        Ok(attributes.abi())
    }
}

/// Skips the two hints that most values have, and tells whether the list plainly ends there.
#[inline(always)]
pub fn has_no_value_attributes(lexer: &mut Lexer) -> bool {
    lexer.eat_phrase(b"noundef ");
    lexer.eat_phrase(b"nonnull ");
    !matches!(lexer.peek(), b'a'..=b'z' | b'"')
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

/// Reads the attributes of a function, a global or a call into `own`, and shows `on_group` each `#7`
/// among them. An unknown word may start whatever follows the list, so it ends the list.
#[inline]
pub fn function_attributes(
    lexer: &mut Lexer,
    own: &mut Option<Box<FunctionAttributes>>,
    warnings: &mut Vec<Diagnostic>,
    mut on_group: impl FnMut(AttributeGroup),
) -> Result<()> {
    loop {
        let is_attribute = match lexer.peek() {
            b'#' if lexer.ahead(1).is_ascii_digit() => {
                on_group(group(lexer)?);
                continue;
            }
            b'"' => !lexer.is_at_label(),
            b'a'..=b'z' => is_at_known_attribute(lexer),
            _ => false,
        };
        if !is_attribute {
            return Ok(());
        }
        function_attribute(lexer, own.get_or_insert_default(), warnings)?;
    }
}

/// `#7`
pub fn group(lexer: &mut Lexer) -> Result<AttributeGroup> {
    lexer.expect(b'#')?;
    lexer.number().map(AttributeGroup)
}

fn is_at_known_attribute(lexer: &Lexer) -> bool {
    let word = lexer.peek_word();
    let is_known = Kind::FunctionAttribute.exact_treatment(word).is_some();
    (is_known || word.starts_with("sanitize_")) && !lexer.is_at_label()
}

/// Reads one attribute into `list`.
pub fn function_attribute(
    lexer: &mut Lexer,
    list: &mut FunctionAttributes,
    warnings: &mut Vec<Diagnostic>,
) -> Result<()> {
    let at = lexer.position();
    let (name, value) =
        if lexer.peek() == b'"' { string_attribute(lexer)? } else { word_attribute(lexer)? };
    let value: Option<Cow<[u8]>> = value.map(unescape);
    list.add(name, value.as_deref(), at, warnings)
}

/// Reads `"key"` or `"key"="value"`.
fn string_attribute<'a>(lexer: &mut Lexer<'a>) -> Result<(&'a str, Option<&'a str>)> {
    let key = lexer.string()?;
    let value = if lexer.eat(b'=') { Some(lexer.string()?) } else { None };
    Ok((key, value))
}

/// Reads `key`, `key=value` or `key(value ...)`.
fn word_attribute<'a>(lexer: &mut Lexer<'a>) -> Result<(&'a str, Option<&'a str>)> {
    if !lexer.peek().is_ascii_alphabetic() {
        return Err(lexer.expected("an attribute or `}`"));
    }
    let key = lexer.word();
    if lexer.eat(b'=') {
        return Ok((key, Some(lexer.word())));
    }
    let mut inside = *lexer;
    lexer.skip_parentheses()?;
    if !inside.eat(b'(') {
        return Ok((key, None));
    }
    if key == "memory" {
        let rest = &lexer.text()[inside.offset()..];
        return Ok((key, rest.split(')').next()));
    }
    Ok((key, Some(inside.word())))
}

/// The hints on each parameter in a list that has been read without an error.
pub fn parameter_hints(mut lexer: Lexer) -> Result<Vec<ParameterHints>> {
    let mut list = Vec::new();
    lexer.expect(b'(')?;
    while lexer.has_item(list.is_empty(), b')')? {
        let mut hints = ParameterHints::default();
        while !matches!(lexer.peek(), b',' | b')' | b'%') {
            if lexer.eat_word("captures") {
                let mut inside = lexer;
                hints.is_uncaptured =
                    inside.eat(b'(') && inside.eat_word("none") && inside.eat(b')');
            }
            let word = lexer.peek_word();
            hints.no_alias |= word == "noalias";
            hints.is_uncaptured |= word == "nocapture";
            lexer.skip_item()?;
        }
        lexer.skip_to_separator(b')')?;
        list.push(hints);
    }
    Ok(list)
}

/// Whether `noalias` is among the words from `start` up to the type of a result.
pub fn has_no_alias(mut start: Lexer, end: usize) -> bool {
    while start.offset() < end && start.peek_word() != "noalias" && start.skip_item().is_ok() {}
    start.offset() < end && start.peek_word() == "noalias"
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

fn skip_some_flags(lexer: &mut Lexer) -> Result<()> {
    while may_be_flag(lexer) {
        let is_common = lexer.eat_phrase(b"nsw ")
            || lexer.eat_phrase(b"nuw ")
            || lexer.eat_phrase(b"inbounds ");
        if is_common {
            continue;
        }
        match lexer.peek_word() {
            word @ ("inbounds" | "nsw" | "nuw" | "nusw" | "exact" | "disjoint" | "nneg"
            | "samesign" | "fast" | "nnan" | "ninf" | "nsz" | "arcp" | "contract"
            | "afn" | "reassoc") => lexer.advance(word.len()),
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
    let conv = signature::convention(word, lexer.position())?;
    lexer.advance(word.len());
    Ok(conv)
}

/// Consumes `addrspace(0)`, and refuses any other.
#[inline]
pub fn address_space(lexer: &mut Lexer) -> Result<bool> {
    let at = lexer.position();
    if !lexer.eat_word("addrspace") {
        return Ok(false);
    }
    check_address_space(lexer.enclosed(Lexer::number)?, at)?;
    Ok(true)
}
