//! The top level of a module, in one pass.
//!
//! A symbol is made where its name first appears, and filled in by its declaration or definition.

mod entity;
mod initializer;

use std::sync::Arc;

use foldhash::HashMap;
use legato_mir::{Align, IdVec, Linkage, Module, Symbol, SymbolData, SymbolKind, Visibility};

use crate::attributes::OfFunction;
use crate::layout::DataLayout;
use crate::lexer::{Lexer, Name, unescape};
use crate::signature::Parameter;
use crate::types::TypeTable;
use crate::{Extent, Label, Result, Source, attributes, error, unsupported};

struct Mention<'a> {
    name: Name<'a>,
    /// Where it is declared; until then, where it was first used.
    at: usize,
    is_declared: bool,
}

struct Top<'a> {
    lexer: Lexer<'a>,
    module: Module,
    types: TypeTable<'a>,
    globals: HashMap<Name<'a>, Symbol>,
    mentions: IdVec<Symbol, Mention<'a>>,
    extents: Vec<Extent>,
    /// The attributes of each definition, and of each group that the module has.
    function_attributes: Vec<OfFunction<'a>>,
    attribute_groups: HashMap<Name<'a>, OfFunction<'a>>,
    labels: HashMap<Symbol, Vec<Label<'a>>>,
    type_names: Vec<(Name<'a>, usize)>,
    parameters: Vec<Parameter<'a>>,
}

pub fn read(text: &str) -> Result<Source<'_>> {
    let start = text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len();
    let mut top = Top {
        lexer: Lexer::new(text, start),
        module: Module::default(),
        types: TypeTable::default(),
        globals: HashMap::default(),
        mentions: IdVec::default(),
        extents: Vec::new(),
        function_attributes: Vec::new(),
        attribute_groups: HashMap::default(),
        labels: HashMap::default(),
        type_names: Vec::new(),
        parameters: Vec::new(),
    };
    while !top.lexer.is_at_end() {
        top.statement()?;
    }
    top.resolve_features();
    top.check_names()?;
    top.resolve_aliases()?;
    let Top { module, types, globals, extents, labels, .. } = top;
    Ok(Source { text, module, types: Arc::new(types), globals, extents, labels })
}

impl<'a> Top<'a> {
    fn statement(&mut self) -> Result<()> {
        let at = self.lexer.at();
        match self.lexer.peek() {
            b'!' => self.lexer.skip_metadata_definition(),
            b'@' => self.global(),
            b'%' => self.types.define(&mut self.lexer).map(|name| self.type_names.push((name, at))),
            b'$' => {
                self.lexer.name(b'$')?;
                self.lexer.expect(b'=')?;
                self.lexer.expect_word("comdat")?;
                self.lexer.skip_item()
            }
            b'^' => {
                self.lexer.name(b'^')?;
                self.lexer.expect(b'=')?;
                self.lexer.word();
                self.lexer.expect(b':')?;
                self.lexer.skip_item()
            }
            _ => match self.lexer.word() {
                "define" => self.function(true),
                "declare" => self.function(false),
                "attributes" => self.attribute_group(),
                "target" => self.target(),
                "source_filename" => self.setting().map(drop),
                "module" => Err(unsupported(at, "`module asm`")),
                _ => {
                    self.lexer.seek(at);
                    Err(self.lexer.expected("a function, a global, a type or metadata"))
                }
            },
        }
    }

    fn setting(&mut self) -> Result<&'a str> {
        self.lexer.expect(b'=')?;
        self.lexer.string()
    }

    fn target(&mut self) -> Result<()> {
        let at = self.lexer.at();
        if self.lexer.eat_word("triple") {
            let triple = self.setting()?;
            self.module.triple = (!triple.is_empty()).then(|| triple.to_owned());
            return Ok(());
        }
        self.lexer.expect_word("datalayout")?;
        if !self.mentions.is_empty() {
            return Err(error(at, "the data layout must come before all globals and functions"));
        }
        let layout = self.setting()?;
        if !layout.is_empty() {
            self.types.layout = DataLayout::parse(layout, at)?;
        }
        Ok(())
    }

    fn attribute_group(&mut self) -> Result<()> {
        let name = self.lexer.name(b'#')?;
        self.lexer.expect(b'=')?;
        self.lexer.expect(b'{')?;
        attributes::of_function(&mut self.lexer, self.attribute_groups.entry(name).or_default())?;
        if self.lexer.eat(b'}') {
            Ok(())
        } else {
            Err(self.lexer.expected("a known attribute or `}`"))
        }
    }

    fn resolve_features(&mut self) {
        for (definition, own) in self.module.functions.iter_mut().zip(&self.function_attributes) {
            let of_group = || self.attribute_groups.get(&own.group?)?.target_features;
            definition.features = own.target_features.or_else(of_group).unwrap_or("").to_owned();
        }
    }

    /// The symbol of the `@name` at the cursor, which may be declared later.
    fn reference(&mut self) -> Result<Symbol> {
        let at = self.lexer.at();
        let name = self.lexer.name(b'@')?;
        self.symbol(name, at)
    }

    fn symbol(&mut self, name: Name<'a>, at: usize) -> Result<Symbol> {
        if let Some(&symbol) = self.globals.get(&name) {
            return Ok(symbol);
        }
        let spelling = match name {
            Name::Number(number) => format!("__unnamed_{number}"),
            // The escape tells LLVM to add no prefix, and ELF has none.
            Name::Text(text) => object_name(text.strip_prefix("\\01").unwrap_or(text), at)?,
        };
        let symbol = self.add_symbol(spelling, Mention { name, at, is_declared: false });
        self.globals.insert(name, symbol);
        Ok(symbol)
    }

    fn add_symbol(&mut self, name: String, mention: Mention<'a>) -> Symbol {
        self.mentions.push(mention);
        self.module.symbols.push(SymbolData {
            name,
            kind: SymbolKind::Label,
            linkage: Linkage::Private,
            visibility: Visibility::Default,
            defined: true,
            dso_local: false,
            align: Align::ONE,
        })
    }

    /// A new symbol for a block of `function`.
    fn label(&mut self, function: Symbol, block: Name<'a>, at: usize) -> Symbol {
        let name = format!("blockaddress.{}", self.mentions.len());
        let symbol = self.add_symbol(name, Mention { name: block, at, is_declared: true });
        self.labels.entry(function).or_default().push(Label { symbol, block, at });
        symbol
    }

    fn check_names(&mut self) -> Result<()> {
        for &(name, at) in &self.type_names {
            self.types.resolve(name, self.lexer.text(), at, 0)?;
        }
        for (symbol, &Mention { name, at, is_declared }) in self.mentions.enumerate() {
            if !is_declared {
                return Err(error(at, format!("`@{name}` is not declared")));
            }
            let data = &self.module.symbols[symbol];
            let has_body = data.defined && matches!(data.kind, SymbolKind::Function(_));
            if !has_body && let Some(labels) = self.labels.get(&symbol) {
                return Err(error(labels[0].at, format!("`@{name}` has no blocks in this module")));
            }
        }
        Ok(())
    }

    /// Makes each alias name a function or a global, and never another alias.
    fn resolve_aliases(&mut self) -> Result<()> {
        let symbols = &mut self.module.symbols;
        for (alias, mention) in self.mentions.enumerate() {
            let SymbolKind::Alias { mut target, mut offset } = symbols[alias].kind else {
                continue;
            };
            let mut depth = 0;
            while let SymbolKind::Alias { target: next, offset: more } = symbols[target].kind {
                depth = crate::deeper(depth, mention.at).map_err(|_| {
                    error(mention.at, "this chain of aliases is circular or too long")
                })?;
                (target, offset) = (next, offset.wrapping_add(more));
            }
            if !symbols[target].defined {
                return Err(error(
                    mention.at,
                    "an alias must name something that the module defines",
                ));
            }
            symbols[alias].kind = SymbolKind::Alias { target, offset };
        }
        Ok(())
    }
}

/// The name of a symbol or a section as an object file holds it.
fn object_name(text: &str, at: usize) -> Result<String> {
    let mut bytes = Vec::with_capacity(text.len());
    unescape(text, &mut bytes);
    let name =
        String::from_utf8(bytes).ok().filter(|name| !name.is_empty() && !name.contains('\0'));
    name.ok_or_else(|| unsupported(at, "a name that is empty, has a zero byte or is not UTF-8"))
}
