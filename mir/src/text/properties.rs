//! Parses the words between an item's keyword and its name, such as `internal align(16)`.

use super::Parsed;
use super::lexer::{Kind, Lexer, Token};
use super::syntax::set_once;
use crate::{
    Align, CallDiagnostic, DllStorage, Effects, Inlining, Linkage, Selection, TlsModel, Visibility,
};

/// Each may be given once, in any order.
#[derive(Default)]
pub(super) struct Properties {
    pub linkage: Option<Linkage>,
    pub visibility: Option<Visibility>,
    pub dll_storage: Option<DllStorage>,
    pub verbatim: Option<()>,
    pub dso_local: Option<()>,
    pub retained: Option<()>,
    pub mergeable: Option<()>,
    pub no_builtin: Option<()>,
    pub odr: Option<()>,
    pub discardable: Option<()>,
    pub used: Option<()>,
    pub effects: Option<Effects>,
    pub inlining: Option<Inlining>,
    pub thread_local: Option<TlsModel>,
    pub on_call: Option<CallDiagnostic>,
    pub comdat: Option<String>,
    pub selection: Option<Selection>,
    pub align: Option<Align>,
    pub section: Option<String>,
    pub features: Option<String>,
    pub prefix: Option<Vec<u8>>,
}

impl Properties {
    pub fn parse(lexer: &mut Lexer, has_contents: bool, is_code: bool) -> Parsed<Properties> {
        let mut properties = Properties::default();
        loop {
            let token = lexer.token;
            if let Some(linkage) = lexer.keyword(Linkage::from_name)? {
                set_once(&mut properties.linkage, linkage, token)?;
            } else if let Some(visibility) = lexer.keyword(Visibility::from_name)? {
                set_once(&mut properties.visibility, visibility, token)?;
            } else if let Some(storage) = lexer.keyword(DllStorage::from_name)? {
                set_once(&mut properties.dll_storage, storage, token)?;
            } else if lexer.eat("verbatim")? {
                set_once(&mut properties.verbatim, (), token)?;
            } else if lexer.eat("dso_local")? {
                set_once(&mut properties.dso_local, (), token)?;
            } else if lexer.eat("retained")? {
                set_once(&mut properties.retained, (), token)?;
            } else if lexer.eat("mergeable")? {
                set_once(&mut properties.mergeable, (), token)?;
            } else if lexer.eat("no_builtin")? {
                set_once(&mut properties.no_builtin, (), token)?;
            } else if lexer.eat("odr")? {
                set_once(&mut properties.odr, (), token)?;
            } else if lexer.eat("discardable")? {
                set_once(&mut properties.discardable, (), token)?;
            } else if lexer.eat("used")? {
                set_once(&mut properties.used, (), token)?;
            } else if lexer.at("effects") {
                set_once(&mut properties.effects, lexer.effects()?, token)?;
            } else if is_code && lexer.at("inline") {
                set_once(&mut properties.inlining, lexer.inlining()?, token)?;
            } else if lexer.at("thread_local") {
                let model = lexer.applied("thread_local", |lexer| {
                    let model = lexer.keyword(TlsModel::from_name)?;
                    model.ok_or_else(|| lexer.token.unexpected("a model such as `dynamic`"))
                })?;
                set_once(&mut properties.thread_local, model, token)?;
            } else if lexer.at("call_error") || lexer.at("call_warning") {
                let is_error = lexer.at("call_error");
                let message = lexer.applied(token.text, Lexer::text)?;
                set_once(&mut properties.on_call, CallDiagnostic { is_error, message }, token)?;
            } else if has_contents && lexer.at("comdat") {
                set_once(&mut properties.comdat, lexer.applied("comdat", Lexer::text)?, token)?;
            } else if has_contents && lexer.at("selection") {
                let selection = lexer.applied("selection", |lexer| {
                    let selection = lexer.keyword(Selection::from_name)?;
                    selection.ok_or_else(|| lexer.token.unexpected("a selection such as `largest`"))
                })?;
                set_once(&mut properties.selection, selection, token)?;
            } else if has_contents && lexer.at("align") {
                set_once(&mut properties.align, lexer.applied("align", Lexer::alignment)?, token)?;
            } else if has_contents && lexer.at("section") {
                set_once(&mut properties.section, string_argument(lexer)?.name()?.into(), token)?;
            } else if is_code && lexer.at("features") {
                set_once(&mut properties.features, string_argument(lexer)?.name()?.into(), token)?;
            } else if is_code && lexer.at("prefix") {
                set_once(&mut properties.prefix, string_argument(lexer)?.bytes()?, token)?;
            } else {
                return Ok(properties);
            }
        }
    }
}

/// The string of a property such as `section("name")`.
fn string_argument<'a>(lexer: &mut Lexer<'a>) -> Parsed<Token<'a>> {
    lexer.applied(lexer.token.text, |lexer| lexer.take(Kind::String, "a string"))
}
