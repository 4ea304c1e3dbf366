//! The top level of a module, in one pass.
//!
//! A symbol is made where its name first appears, and filled in by its declaration or definition.

mod entity;
mod flags;
mod initializer;
mod resolve;
mod special;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use legato_mir::{IdVec, Linkage, Module, Symbol, SymbolData, SymbolKind};

use crate::attributes::{OfCall, OfFunction};
use crate::layout::DataLayout;
use crate::lexer::{Lexer, Name, unescape};
use crate::signature::Parameter;
use crate::types::TypeTable;
use crate::weights::Weights;
use crate::{Extent, Label, Result, Source, error, unsupported};

struct Mention<'a> {
    name: Name<'a>,
    /// Where it is declared; until then, where it was first used.
    at: usize,
    is_declared: bool,
    attributes: resolve::Stated<'a>,
}

impl<'a> Mention<'a> {
    fn new(name: Name<'a>, at: usize, is_declared: bool) -> Self {
        Mention { name, at, is_declared, attributes: resolve::Stated::default() }
    }
}

struct Top<'a> {
    lexer: Lexer<'a>,
    module: Module,
    types: TypeTable<'a>,
    globals: HashMap<Name<'a>, Symbol>,
    mentions: IdVec<Symbol, Mention<'a>>,
    extents: Vec<Extent>,
    weights: Weights,
    /// Where the first member is of each tuple that starts with an `i32`, by the tuple's number.
    numeric_tuples: HashMap<u64, usize>,
    /// The same for those of just one string.
    lone_strings: HashMap<u64, usize>,
    /// Each stands at the first member of an `!llvm.module.flags`.
    flag_lists: Vec<Lexer<'a>>,
    attribute_groups: HashMap<Name<'a>, OfFunction<'a>>,
    labels: HashMap<Symbol, Vec<Label<'a>>>,
    /// The comdats whose copies the linker must all keep.
    unshared: HashSet<String>,
    /// Each constructor's entry, and the global whose comdat it joins.
    followers: Vec<[Symbol; 2]>,
    described: Vec<(Symbol, usize)>,
    /// Where an intrinsic is declared that jumps to no mark, and past the shadow stack.
    jumps_unchecked: Option<usize>,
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
        weights: Weights::default(),
        numeric_tuples: HashMap::default(),
        lone_strings: HashMap::default(),
        flag_lists: Vec::new(),
        unshared: HashSet::default(),
        followers: Vec::new(),
        attribute_groups: HashMap::default(),
        labels: HashMap::default(),
        described: Vec::new(),
        jumps_unchecked: None,
        type_names: Vec::new(),
        parameters: Vec::new(),
    };
    while !top.lexer.is_at_end() {
        top.statement()?;
    }
    top.check_names()?;
    let flags = top.read_flags()?;
    top.resolve_functions(&flags)?;
    top.resolve_sections()?;
    top.resolve_aliases()?;
    top.resolve_comdats();
    if top.module.is_executable {
        top.relax_thread_locals();
    }
    let callees = top.resolve_callees()?;
    let groups = top.attribute_groups.iter().map(|(&name, group)| (name, group.call));
    let call_groups = groups.filter(|(_, call)| *call != OfCall::default()).collect();
    let Top { module, types, globals, extents, weights, lone_strings, labels, described, .. } = top;
    Ok(Source {
        text,
        module,
        types: Arc::new(types),
        globals,
        extents,
        weights,
        labels,
        lone_strings,
        callees,
        call_groups,
        described,
        debug: None,
    })
}

impl<'a> Top<'a> {
    fn statement(&mut self) -> Result<()> {
        let at = self.lexer.at();
        match self.lexer.peek() {
            b'!' => self.metadata(),
            b'@' => self.global(),
            b'%' => self.types.define(&mut self.lexer).map(|name| self.type_names.push((name, at))),
            b'$' => {
                let name = self.comdat_name()?;
                self.lexer.expect(b'=')?;
                self.lexer.expect_word("comdat")?;
                self.unshared.extend((self.lexer.peek_word() == "nodeduplicate").then_some(name));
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
                "module" => {
                    self.lexer.expect_word("asm")?;
                    self.module.assembly += &(self.lexer.text_string()? + "\n");
                    Ok(())
                }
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
        let group = self.attribute_groups.entry(name).or_default();
        while !self.lexer.eat(b'}') {
            group.read(&mut self.lexer, &mut self.module.warnings)?;
        }
        Ok(())
    }

    fn comdat_name(&mut self) -> Result<String> {
        let at = self.lexer.at();
        object_name(self.lexer.name(b'$')?.to_string().trim_start_matches("\\01"), at)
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
        let symbol = self.add_symbol(spelling, Mention::new(name, at, false));
        self.globals.insert(name, symbol);
        Ok(symbol)
    }

    fn add_symbol(&mut self, name: String, mention: Mention<'a>) -> Symbol {
        self.mentions.push(mention);
        let label = SymbolData::external(name, SymbolKind::Label);
        self.module.symbols.push(SymbolData { linkage: Linkage::Private, defined: true, ..label })
    }

    /// A new symbol for a block of `function`.
    fn label(&mut self, function: Symbol, block: Name<'a>, at: usize) -> Symbol {
        let name = format!("blockaddress.{}", self.mentions.len());
        let symbol = self.add_symbol(name, Mention::new(block, at, true));
        self.labels.entry(function).or_default().push(Label { symbol, block, at });
        symbol
    }

    fn check_names(&mut self) -> Result<()> {
        for &(name, at) in &self.type_names {
            self.types.resolve(name, self.lexer.text(), at, 0)?;
        }
        for (symbol, &Mention { name, at, is_declared, .. }) in self.mentions.enumerate() {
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
            symbols[alias].kind = match symbols[target].kind {
                SymbolKind::Ifunc { resolver } if offset == 0 => SymbolKind::Ifunc { resolver },
                _ => SymbolKind::Alias { target, offset },
            };
        }
        for ifunc in symbols.ids() {
            if let SymbolKind::Ifunc { resolver } = symbols[ifunc].kind
                && let SymbolKind::Alias { target, offset: 0 } = symbols[resolver].kind
            {
                symbols[ifunc].kind = SymbolKind::Ifunc { resolver: target };
            }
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
