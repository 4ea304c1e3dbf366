//! How the module uses each symbol, and which symbols have users that it does not show.

use foldhash::HashSet;
use legato_mir::{IdVec, Linkage, Module, Symbol, SymbolData, SymbolKind, library};

use super::References;
use super::references::Use;

#[derive(Clone, Copy)]
struct Uses {
    calls: u32,
    strongest: Use,
    /// Whether the definition stays even if nothing in the module refers to it.
    is_root: bool,
    is_in_assembly: bool,
}

pub struct Usage {
    symbols: IdVec<Symbol, Uses>,
}

impl Usage {
    /// `references` are those of each function. If the module `is_searched`, as the JIT's is, its
    /// user can look up any symbol that is not private.
    pub fn new(module: &Module, references: &[References], is_searched: bool) -> Usage {
        let unused = Uses { calls: 0, strongest: Use::Call, is_root: false, is_in_assembly: false };
        let mut usage = Usage { symbols: IdVec::filled(module.symbols.len(), unused) };
        for &(symbol, kind) in references.iter().flat_map(|it| &it.symbols) {
            let uses = &mut usage.symbols[symbol];
            uses.calls += u32::from(kind == Use::Call);
            uses.strongest = uses.strongest.max(kind);
        }
        for reloc in module.data.iter().flat_map(|data| &data.relocs) {
            usage.symbols[reloc.symbol].strongest = Use::Escape;
        }

        let in_bodies: String = references.iter().map(|it| it.text.as_str()).collect();
        let in_bodies = Names::new(&in_bodies);
        let in_assembly = Names::new(&module.assembly);
        for (symbol, data) in module.symbols.enumerate() {
            if let SymbolKind::Alias { target, .. } | SymbolKind::Ifunc { resolver: target } =
                data.kind
            {
                usage.symbols[target].strongest = Use::Escape;
            }
            usage.symbols[symbol].is_in_assembly = in_assembly.has(&data.name);
            let is_named = usage.is_in_assembly(symbol) || in_bodies.has(&data.name);
            let is_found = is_searched && data.linkage != Linkage::Private;
            if data.defined && (is_named || is_found || is_wanted_outside(data)) {
                usage.add_root(symbol);
            }
        }
        // The linker, the loader or the program may go through all that a section holds.
        let data = module.data.iter().filter(|data| data.section.is_some()).map(|it| it.symbol);
        let code = module.functions.iter().filter(|it| it.section.is_some()).map(|it| it.symbol);
        for symbol in data.chain(code).filter(|&symbol| module.symbols[symbol].defined) {
            usage.add_root(symbol);
        }
        usage
    }

    fn add_root(&mut self, symbol: Symbol) {
        self.symbols[symbol].is_root = true;
        self.symbols[symbol].strongest = Use::Escape;
    }

    pub(crate) fn is_root(&self, symbol: Symbol) -> bool {
        self.symbols[symbol].is_root
    }

    /// Whether the module's assembly names it, and so may make it weak or give it a version.
    pub(crate) fn is_in_assembly(&self, symbol: Symbol) -> bool {
        self.symbols[symbol].is_in_assembly
    }

    pub(crate) fn calls(&self, symbol: Symbol) -> u32 {
        self.symbols[symbol].calls
    }

    /// Whether the module's own calls are all that is done with the function.
    pub(crate) fn is_only_called(&self, symbol: Symbol) -> bool {
        self.symbols[symbol].strongest == Use::Call
    }

    /// Whether the module's own code never writes the variable, nor lets anyone else.
    pub(crate) fn is_only_read(&self, symbol: Symbol) -> bool {
        self.symbols[symbol].strongest <= Use::Read
    }
}

/// The symbols that some assembly may name.
struct Names<'a> {
    text: &'a str,
    words: HashSet<&'a str>,
}

impl<'a> Names<'a> {
    fn new(text: &'a str) -> Self {
        // The assembler knows a private symbol by its name with this prefix.
        let spellings = |word: &'a str| [word, word.strip_prefix(".L").unwrap_or(word)];
        Names { text, words: text.split(|c| !is_in_word(c)).flat_map(spellings).collect() }
    }

    fn has(&self, name: &str) -> bool {
        if name.chars().all(is_in_word) {
            self.words.contains(name)
        } else {
            // Few names pass the first test, and only those cost a search.
            let mut parts = name.split(|c| !is_in_word(c)).filter(|part| !part.is_empty());
            parts.all(|part| self.words.contains(part)) && self.text.contains(name)
        }
    }
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.')
}

fn is_wanted_outside(symbol: &SymbolData) -> bool {
    // Legalization may add calls of a library function, and the module's own would serve those.
    let is_offered = !symbol.is_discardable || library::is_reserved(&symbol.name);
    symbol.retained || symbol.is_used || is_offered && !symbol.linkage.is_local()
}
