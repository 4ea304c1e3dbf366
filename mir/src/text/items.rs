//! Parses the items of a file.
//!
//! A first pass reads each item's header and skips its contents. The second pass, which reads the
//! contents, thus knows every symbol and signature.

use std::borrow::Cow;
use std::collections::HashMap;

use super::lexer::{Kind, Lexer, Token};
use super::number::parse_constant;
use super::properties::Properties;
use super::{Parsed, body};
use crate::verify::{check_data, check_symbol};
use crate::{
    Align, Data, DataReloc, Definition, Diagnostic, Effects, Function, Id, Inlining, Linkage,
    Module, Origin, Program, Protection, Symbol, SymbolData, SymbolKind, Visibility,
};

/// How far into a global its last nonzero byte may lie: all before it is held in memory.
const MAX_INITIALIZED: u64 = 1 << 30;

/// Reads a module and its function bodies.
pub fn parse(source: &str) -> Result<Program, Diagnostic> {
    let mut lexer = Lexer::new(source)?;
    let mut scope = Scope::default();
    let mut items = Vec::new();
    while lexer.token.kind != Kind::End {
        if lexer.at("target") {
            let keyword = lexer.advance()?;
            let triple = lexer.take(Kind::String, "a triple in quotes")?.name()?;
            if scope.module.triple.replace(triple.into()).is_some() {
                return Err(keyword.error("the target is given twice"));
            }
        } else if lexer.eat("executable")? {
            scope.module.is_executable = true;
        } else if lexer.eat("protection")? {
            let protection = lexer.keyword(Protection::from_name)?;
            let expected = || lexer.token.unexpected("a protection such as `branch_targets`");
            scope.module.protections.push(protection.ok_or_else(expected)?);
        } else if lexer.eat("assembly")? {
            scope.module.assembly += &(lexer.text()? + "\n");
        } else if lexer.eat("linker_option")? {
            scope.module.linker_options.push(lexer.text()?);
        } else if !lexer.module_hint(&mut scope.module)? {
            items.push(scope.header(&mut lexer)?);
        }
        lexer.end_line()?;
    }

    let mut bodies = Vec::new();
    let mut is_placed = vec![false; items.len()];
    for item in &mut items {
        match item.keyword {
            "func" => bodies.push(scope.function(item, &mut is_placed)?),
            "global" | "const" => scope.data(item)?,
            "alias" => {
                let (target, offset) = scope.address(&mut item.contents)?;
                scope.module.symbols[item.symbol].kind = SymbolKind::Alias { target, offset };
            }
            "ifunc" => {
                let resolver = scope.symbol(&mut item.contents)?;
                scope.module.symbols[item.symbol].kind = SymbolKind::Ifunc { resolver };
            }
            _ => continue,
        }
        item.contents.end_line()?;
    }
    for item in &items {
        if item.keyword == "label" && !is_placed[item.symbol.index()] {
            return Err(item.name.error("no block has this label"));
        }
        check_symbol(&scope.module, &scope.module.symbols[item.symbol])
            .map_err(|fault| item.name.error(fault.message()))?;
    }
    Ok(Program { module: scope.module, bodies })
}

/// An item whose header has been read.
struct Item<'a> {
    keyword: &'a str,
    name: Token<'a>,
    symbol: Symbol,
    align: Option<Align>,
    section: Option<String>,
    features: Option<String>,
    prefix: Option<Vec<u8>>,
    inlining: Option<Inlining>,
    params: Vec<Token<'a>>,
    contents: Lexer<'a>,
}

/// The module so far, and its symbols by name.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub module: Module,
    names: HashMap<Cow<'a, str>, Symbol>,
}

impl<'a> Scope<'a> {
    pub fn symbol(&self, lexer: &mut Lexer) -> Parsed<Symbol> {
        let token = lexer.take(Kind::Symbol, "a symbol such as `@name`")?;
        let symbol = self.names.get(&*token.name()?).copied();
        symbol.ok_or_else(|| token.error(format!("{} is not declared", token.text)))
    }

    fn header(&mut self, lexer: &mut Lexer<'a>) -> Parsed<Item<'a>> {
        let keyword = lexer.token.text;
        let has_contents = matches!(keyword, "func" | "global" | "const");
        if !has_contents && !matches!(keyword, "declare" | "alias" | "ifunc" | "label") {
            let items = "an item such as `func`, `declare`, `global` or `const`";
            return Err(lexer.token.unexpected(items));
        }
        lexer.advance()?;
        let properties = Properties::parse(lexer, has_contents, keyword == "func")?;
        let name = lexer.take(Kind::Symbol, "a symbol such as `@name`")?;
        let mut params = Vec::new();
        let kind = match keyword {
            "func" => SymbolKind::Function(lexer.signature(Some(&mut params))?),
            "declare" if lexer.at("(") => SymbolKind::Function(lexer.signature(None)?),
            "label" => SymbolKind::Label,
            // An alias or an ifunc learns its target in the second pass.
            _ => SymbolKind::Data,
        };
        let symbol = self.module.symbols.push(SymbolData {
            linkage: properties.linkage.unwrap_or(Linkage::External),
            visibility: properties.visibility.unwrap_or(Visibility::Default),
            defined: keyword != "declare",
            dso_local: properties.dso_local.is_some(),
            thread_local: properties.thread_local,
            on_call: properties.on_call.map(Box::new),
            comdat: properties.comdat,
            selection: properties.selection.unwrap_or(crate::Selection::Any),
            dll_storage: properties.dll_storage,
            is_verbatim: properties.verbatim.is_some(),
            retained: properties.retained.is_some(),
            mergeable: properties.mergeable.is_some(),
            no_builtin: properties.no_builtin.is_some(),
            is_odr: properties.odr.is_some(),
            is_discardable: properties.discardable.is_some(),
            is_used: properties.used.is_some(),
            effects: properties.effects.unwrap_or(Effects::UNKNOWN),
            ..SymbolData::external(name.name()?, kind)
        });
        if self.names.insert(name.name()?, symbol).is_some() {
            return Err(name.error(format!("{} is declared twice", name.text)));
        }
        let contents = skip_contents(lexer, keyword)?;
        let Properties { align, section, features, prefix, inlining, .. } = properties;
        Ok(Item {
            keyword,
            name,
            symbol,
            align,
            section,
            features,
            prefix,
            inlining,
            params,
            contents,
        })
    }

    fn function(&mut self, item: &mut Item, is_placed: &mut [bool]) -> Parsed<Function> {
        self.module.functions.push(Definition {
            inlining: item.inlining.unwrap_or_default(),
            symbol: item.symbol,
            align: item.align.unwrap_or_default(),
            section: item.section.take(),
            features: item.features.take().unwrap_or_default(),
            prefix: item.prefix.take().unwrap_or_default(),
            position: item.name.position,
        });
        body::parse(self, &mut item.contents, item.symbol, &item.params, is_placed)
    }

    /// `@name`, `@name + 8` or `@name - 8`.
    fn address(&self, lexer: &mut Lexer) -> Parsed<(Symbol, i64)> {
        let symbol = self.symbol(lexer)?;
        let token = lexer.token;
        let offset = if lexer.eat("-")? {
            -i128::from(lexer.integer::<u64>()?)
        } else if lexer.eat("+")? || token.text.starts_with('-') {
            lexer.integer()?
        } else {
            0
        };
        Ok((symbol, offset.try_into().map_err(|_| token.error("the offset is out of range"))?))
    }

    /// `relative`, `relative(i64)`, `from(i32 @label)` or nothing.
    fn origin(&self, lexer: &mut Lexer) -> Parsed<Origin> {
        if lexer.at("from") {
            let (ty, base) =
                lexer.applied("from", |lexer| Ok((lexer.scalar()?, self.symbol(lexer)?)))?;
            return Ok(Origin::Label(base, ty));
        }
        if !lexer.eat("relative")? {
            return Ok(Origin::Zero);
        }
        if !lexer.eat("(")? {
            return Ok(Origin::Itself(crate::Type::I32));
        }
        let ty = lexer.scalar()?;
        lexer.expect(")")?;
        Ok(Origin::Itself(ty))
    }

    fn data(&mut self, item: &mut Item) -> Parsed<()> {
        let mut data = Data {
            symbol: item.symbol,
            size: 0,
            align: Align::ONE,
            mutable: item.keyword == "global",
            section: item.section.take(),
            bytes: Vec::new(),
            relocs: Vec::new(),
        };
        item.contents.commas(|lexer| self.piece(lexer, &mut data))?;
        data.align = item.align.unwrap_or(data.align);
        check_data(&self.module, &data).map_err(|fault| item.name.error(fault.message()))?;
        self.module.symbols[data.symbol].align = data.align;
        self.module.data.push(data);
        Ok(())
    }

    /// Appends one piece of an initializer to `data`.
    fn piece(&self, lexer: &mut Lexer, data: &mut Data) -> Parsed<()> {
        let token = lexer.token;
        let mut bytes = match token.kind {
            Kind::Bytes => lexer.advance()?.bytes()?,
            _ if token.kind == Kind::Symbol || lexer.at("relative") || lexer.at("from") => {
                let origin = self.origin(lexer)?;
                let (symbol, addend) = self.address(lexer)?;
                let reloc = DataReloc { offset: data.size, symbol, addend, origin };
                data.relocs.push(reloc);
                data.align = data.align.max(Align::natural(reloc.ty()));
                vec![0; reloc.ty().bytes() as usize]
            }
            Kind::Word if lexer.at("zero") => {
                data.size = data.size.saturating_add(lexer.applied("zero", Lexer::integer)?);
                return Ok(());
            }
            Kind::Word => {
                let ty = lexer.scalar()?;
                data.align = data.align.max(Align::natural(ty));
                let words = parse_constant(lexer.advance()?, ty)?;
                let mut bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
                bytes.truncate(ty.bytes() as usize);
                // The spare bits of the last byte are zero, as a store leaves them.
                bytes[ty.bytes() as usize - 1] &= u8::MAX >> (8 * ty.bytes() - ty.bits());
                bytes
            }
            _ => return Err(token.unexpected("`c\"bytes\"`, `zero(n)`, a symbol or a type")),
        };
        let start = data.size;
        data.size = start.saturating_add(bytes.len() as u64);
        if token.kind != Kind::Symbol {
            if data.size > MAX_INITIALIZED {
                return Err(token.error("only zeros and addresses may lie past the first GiB"));
            }
            data.bytes.resize(start as usize, 0);
            data.bytes.append(&mut bytes);
        }
        Ok(())
    }
}

/// Moves past the body or the initializer of an item, and returns where it starts.
fn skip_contents<'a>(lexer: &mut Lexer<'a>, keyword: &str) -> Parsed<Lexer<'a>> {
    let opening = lexer.token;
    match keyword {
        "declare" | "label" => return Ok(*lexer),
        "func" => lexer.expect("{")?,
        _ => lexer.expect("=")?,
    }
    let start = *lexer;
    if keyword == "func" {
        while !lexer.eat("}")? {
            if lexer.at("{") || lexer.advance()?.kind == Kind::End {
                return Err(opening.error("this `{` is never closed"));
            }
        }
    } else {
        while !lexer.at_line_end() {
            lexer.advance()?;
        }
    }
    Ok(start)
}
