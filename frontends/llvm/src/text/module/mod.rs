//! The top level of a module, in one pass.

mod globals;
mod initializer;

use foldhash::HashMap;
use legato_mir::llvm::LlvmTarget;
use legato_mir::{Id, IdVec, Position, Symbol, SymbolKind};

use super::attributes::{self, Parameters};
use super::lexer::{Lexer, Name, unescape};
use super::metadata::{Tuples, TypeNodes};
use super::types::NamedTypes;
use super::{Extent, Label, Parser, Source, literal};
use crate::lower::layout::DataLayout;
use crate::lower::module::ModuleLowering;
use crate::lower::{symbol_name, unnamed_symbol};
use crate::treatment::Kind;
use crate::{Result, error};

/// The first place where a global is named.
#[derive(Clone, Copy)]
struct Mention<'a> {
    name: Name<'a>,
    at: Position,
    is_declared: bool,
}

pub struct ModuleReader<'a> {
    lexer: Lexer<'a>,
    lower: ModuleLowering,
    named_types: NamedTypes<'a>,
    /// The definitions of types, in their order.
    type_names: Vec<(Name<'a>, Position)>,
    globals: HashMap<Name<'a>, Symbol>,
    /// `None` for a symbol that has no name in the text.
    mentions: IdVec<Symbol, Option<Mention<'a>>>,
    extents: Vec<Extent>,
    labels: HashMap<Symbol, Vec<Label<'a>>>,
    tuples: Tuples,
    definitions: Vec<u32>,
    /// Empty unless hints are read.
    type_nodes: TypeNodes<'a>,
    /// Each stands at the first member of an `!llvm.module.flags`.
    flag_lists: Vec<Lexer<'a>>,
    /// Likewise for `!llvm.linker.options`.
    option_lists: Vec<Lexer<'a>>,
    /// The number of each body that has a `!func_sanitize` node, and where that is named.
    sanitizer_types: Vec<(usize, usize)>,
    /// Those of the latest function.
    parameters: Parameters<'a>,
}

/// What an object file calls the global or the comdat with this name.
pub fn global_name(name: Name, at: Position) -> Result<String> {
    match name {
        Name::Number(number) => Ok(unnamed_symbol(number)),
        Name::Text(text) => symbol_name(&unescape(text), at),
    }
}

impl<'a> ModuleReader<'a> {
    pub fn read(text: &'a str, start: usize, reads_hints: bool) -> Result<Self> {
        let mut reader = ModuleReader {
            lexer: Lexer::new(text, start),
            lower: ModuleLowering::default(),
            named_types: NamedTypes::default(),
            type_names: Vec::new(),
            globals: HashMap::default(),
            mentions: IdVec::default(),
            extents: Vec::new(),
            labels: HashMap::default(),
            tuples: Tuples::default(),
            definitions: Vec::new(),
            type_nodes: TypeNodes::default(),
            flag_lists: Vec::new(),
            option_lists: Vec::new(),
            sanitizer_types: Vec::new(),
            parameters: Parameters::default(),
        };
        reader.lower.reads_hints = reads_hints;
        while !reader.lexer.is_at_end() {
            reader.statement()?;
        }
        reader.check_names()?;
        // The nodes that these name may be anywhere in the text.
        for list in std::mem::take(&mut reader.flag_lists) {
            reader.module_flags(list)?;
        }
        for list in std::mem::take(&mut reader.option_lists) {
            reader.linker_options(list)?;
        }
        for (body, offset) in std::mem::take(&mut reader.sanitizer_types) {
            reader.sanitizer_type(body, offset)?;
        }
        Ok(reader)
    }

    pub fn triple(&self) -> Option<&str> {
        self.lower.module.triple.as_deref()
    }

    pub fn finish(mut self, target: &'static LlvmTarget) -> Result<Source<'a>> {
        self.sort_symbols();
        let access_tags = self.type_nodes.finish(&mut self.lower.module.alias_types);
        Ok(Source {
            text: self.lexer.text(),
            lowered: self.lower.finish(target)?,
            named_types: self.named_types,
            globals: self.globals,
            extents: self.extents,
            tuples: self.tuples,
            definitions: self.definitions,
            access_tags,
            labels: self.labels,
            debug: None,
        })
    }

    fn sort_symbols(&mut self) {
        let renamed = self.lower.sort_symbols();
        for symbol in self.globals.values_mut() {
            *symbol = renamed[*symbol];
        }
        for (function, mut labels) in std::mem::take(&mut self.labels) {
            for label in &mut labels {
                label.symbol = renamed[label.symbol];
            }
            self.labels.insert(renamed[function], labels);
        }
    }

    #[inline]
    fn parser(&mut self) -> Parser<'a, '_> {
        Parser {
            lexer: &mut self.lexer,
            types: &mut self.lower.types,
            named_types: &mut self.named_types,
            warnings: &mut self.lower.module.warnings,
        }
    }

    fn statement(&mut self) -> Result<()> {
        let at = self.lexer.position();
        match self.lexer.peek() {
            b'!' => self.metadata(),
            b'@' => self.global(),
            b'%' => {
                let name = self.parser().type_definition()?;
                self.type_names.push((name, at));
                Ok(())
            }
            b'$' => self.comdat(),
            b'^' => self.skip_summary(),
            _ => {
                let before = self.lexer;
                match self.lexer.word() {
                    "define" => self.function(true),
                    "declare" => self.function(false),
                    "attributes" => self.attribute_group(),
                    "target" => self.target(),
                    "source_filename" => self.setting().map(drop),
                    "module" => self.module_assembly(),
                    _ => Err(before.expected("a function, a global, a type or metadata")),
                }
            }
        }
    }

    /// `= "value"`
    fn setting(&mut self) -> Result<&'a str> {
        self.lexer.expect(b'=')?;
        self.lexer.string()
    }

    fn target(&mut self) -> Result<()> {
        let at = self.lexer.position();
        if self.lexer.eat_word("triple") {
            let triple = self.setting()?;
            self.lower.module.triple = Some(triple.to_owned()).filter(|it| !it.is_empty());
            return Ok(());
        }
        self.lexer.expect_word("datalayout")?;
        if !self.lower.module.symbols.is_empty() {
            return Err(error(at, "the data layout must come before all globals and functions"));
        }
        let layout = self.setting()?;
        if !layout.is_empty() {
            self.lower.types.layout = DataLayout::parse(layout, at)?;
        }
        Ok(())
    }

    fn module_assembly(&mut self) -> Result<()> {
        self.lexer.expect_word("asm")?;
        self.lower.module.assembly += &self.lexer.text_string()?;
        self.lower.module.assembly.push('\n');
        Ok(())
    }

    fn comdat(&mut self) -> Result<()> {
        let name = self.comdat_name()?;
        self.lexer.expect(b'=')?;
        self.lexer.expect_word("comdat")?;
        self.lower.add_comdat(&name, self.lexer.peek_word());
        self.lexer.skip_item()
    }

    fn comdat_name(&mut self) -> Result<String> {
        let at = self.lexer.position();
        let name = self.lexer.name(b'$')?.to_string();
        symbol_name(&unescape(&name), at)
    }

    /// `^7 = kind: (...)`, which only link-time optimization reads.
    fn skip_summary(&mut self) -> Result<()> {
        self.lexer.name(b'^')?;
        self.lexer.expect(b'=')?;
        self.lexer.word();
        self.lexer.expect(b':')?;
        self.lexer.skip_item()
    }

    fn attribute_group(&mut self) -> Result<()> {
        let group = attributes::group(&mut self.lexer)?;
        self.lexer.expect(b'=')?;
        self.lexer.expect(b'{')?;
        let list = self.lower.attribute_groups.entry(group).or_default();
        while !self.lexer.eat(b'}') {
            attributes::function_attribute(&mut self.lexer, list, &mut self.lower.module.warnings)?;
        }
        Ok(())
    }

    /// `!7 = ...` or `!name = ...`
    #[inline]
    fn metadata(&mut self) -> Result<()> {
        self.definitions.push(self.lexer.offset() as u32);
        if self.lexer.ahead(1).is_ascii_digit() {
            self.tuples.note(self.lexer);
            if self.lower.reads_hints {
                self.type_nodes.note(self.lexer);
            }
        } else {
            self.note_named_metadata()?;
        }
        self.lexer.skip_metadata_definition()
    }

    fn note_named_metadata(&mut self) -> Result<()> {
        let at = self.lexer.position();
        let mut inside = self.lexer;
        inside.expect(b'!')?;
        let name = inside.word();
        let has_members = inside.eat_all(b"=!{") && inside.peek() != b'}';
        if has_members
            && Kind::Metadata.is_honoured(name, None, at, &mut self.lower.module.warnings)?
        {
            match name {
                "llvm.module.flags" => self.flag_lists.push(inside),
                "llvm.linker.options" => self.option_lists.push(inside),
                _ => {}
            }
        }
        Ok(())
    }

    /// Each member of `list` is a tuple of strings.
    fn linker_options(&mut self, mut list: Lexer<'a>) -> Result<()> {
        let mut is_first = true;
        while list.has_item(is_first, b'}')? {
            is_first = false;
            for option in self.tuples.strings(&mut list, self.lexer.text())? {
                self.lower.add_linker_option(&unescape(option));
            }
        }
        Ok(())
    }

    /// Each flag is a tuple `!{i32 behaviour, !"name", value}`.
    fn module_flags(&mut self, mut list: Lexer<'a>) -> Result<()> {
        let mut is_first = true;
        while list.has_item(is_first, b'}')? {
            is_first = false;
            let mut flag = self.tuples.numeric(&mut list)?;
            flag.expect_word("i32")?;
            flag.number()?;
            flag.expect(b',')?;
            let at = flag.position();
            flag.expect(b'!')?;
            let name = flag.string()?;
            flag.expect(b',')?;
            let value = if flag.eat(b'!') {
                flag.string().unwrap_or_default()
            } else {
                let _type = flag.word();
                flag.word()
            };
            self.lower.add_flag(name, value, at)?;
        }
        Ok(())
    }

    /// `!{i32 signature, i32 type}`
    fn sanitizer_type(&mut self, body: usize, offset: usize) -> Result<()> {
        let mut inside = self.tuples.numeric(&mut Lexer::new(self.lexer.text(), offset))?;
        let mut words = Vec::new();
        while inside.has_item(words.is_empty(), b'}')? {
            inside.expect_word("i32")?;
            let word = literal::small_integer(&mut inside);
            words.push(word.ok_or_else(|| inside.expected("a number"))? as u32);
        }
        self.lower.set_sanitizer_type(body, &words);
        Ok(())
    }

    /// The symbol of the `@name` at the cursor, which may be declared later.
    fn reference(&mut self) -> Result<Symbol> {
        let at = self.lexer.position();
        let name = self.lexer.name(b'@')?;
        self.symbol(name, at)
    }

    fn symbol(&mut self, name: Name<'a>, at: Position) -> Result<Symbol> {
        if let Some(&symbol) = self.globals.get(&name) {
            return Ok(symbol);
        }
        let symbol = match name {
            Name::Number(number) => self.lower.add_symbol(unnamed_symbol(number), at),
            Name::Text(text) => self.lower.add_named_symbol(&unescape(text), at)?,
        };
        self.globals.insert(name, symbol);
        self.mentions.grow(symbol.index(), None);
        self.mentions.push(Some(Mention { name, at, is_declared: false }));
        Ok(symbol)
    }

    /// The symbol of the name that a declaration or a definition has.
    fn declare(&mut self, name: Name<'a>, at: Position) -> Result<Symbol> {
        let symbol = self.symbol(name, at)?;
        let earlier = self.mentions[symbol].replace(Mention { name, at, is_declared: true });
        if earlier.is_some_and(|mention| mention.is_declared) {
            return Err(error(at, format!("`@{name}` is declared twice")));
        }
        Ok(symbol)
    }

    fn check_names(&mut self) -> Result<()> {
        for (name, at) in std::mem::take(&mut self.type_names) {
            self.parser().named_type(name, at, 0)?;
        }
        for (symbol, &mention) in self.mentions.enumerate() {
            let Some(Mention { name, at, is_declared }) = mention else { continue };
            if !is_declared {
                return Err(error(at, format!("`@{name}` is not declared")));
            }
            let data = &self.lower.module.symbols[symbol];
            let has_body = data.defined && matches!(data.kind, SymbolKind::Function(_));
            if !has_body && let Some(labels) = self.labels.get(&symbol) {
                return Err(error(labels[0].at, format!("`@{name}` has no blocks in this module")));
            }
        }
        Ok(())
    }
}
