//! What the source calls each symbol and each place in a function.

use foldhash::{HashMap, HashSet};
use legato_mir::{
    Diagnostic, IdVec, Libcall, Linkage, Module, Position, Symbol, SymbolKind, library,
};

use crate::assembler::{mentioned_names, quoted};
use crate::library::library_name;
use crate::listing::Naming;
use crate::{Code, Referent, assembler_name};

pub(super) struct Names<'a> {
    symbols: IdVec<Symbol, String>,
    /// The second names by which code reaches the exported definitions that nothing replaces. In a
    /// shared library, the linker would refuse a distance to their own names.
    local_aliases: HashMap<Symbol, String>,
    libraries: HashMap<Libcall, Libcall>,
    /// All words of users' assembly.
    mentioned: HashSet<&'a str>,
    used: HashSet<Symbol>,
}

/// The label of the place at `offset` in the function with this index.
pub(super) fn label(function: usize, offset: u32) -> String {
    format!(".Lf{function}.{offset:x}")
}

pub(super) fn constant_label(digits: &str) -> String {
    format!(".Lconstant.{digits}")
}

fn refusal(message: String) -> Diagnostic {
    Diagnostic::new(Position::NONE, message).unsupported()
}

impl<'a> Names<'a> {
    pub fn new(module: &'a Module, functions: &'a [Code]) -> Result<Self, Diagnostic> {
        let statements = functions.iter().flat_map(|code| &code.assembly);
        let texts = statements.map(|statement| &*statement.text).chain([&*module.assembly]);
        let weakening = texts.clone().flat_map(str::lines).filter(|line| line.contains(".weak"));
        let weakened: HashSet<&str> = weakening.flat_map(mentioned_names).collect();
        let mut names = Names {
            symbols: IdVec::default(),
            local_aliases: HashMap::default(),
            libraries: HashMap::default(),
            mentioned: texts.flat_map(mentioned_names).collect(),
            used: HashSet::default(),
        };
        names.find_uses(module, functions)?;
        let called: HashSet<&str> = names.libraries.values().map(|name| name.as_str()).collect();
        for (symbol, data) in module.symbols.enumerate() {
            let name = assembler_name(module, symbol);
            let is_mentioned = names.mentioned.contains(name.trim_matches('"'));
            let is_spellable = name.trim_matches('"') == data.name;
            if !is_spellable && !data.name.is_empty() && !data.linkage.is_local() {
                return Err(refusal(format!("assembly cannot spell the name {:?}", data.name)));
            }
            if is_mentioned {
                names.used.insert(symbol);
            }
            names.symbols.push(match data.linkage {
                _ if is_mentioned || !is_spellable => name,
                Linkage::Private => quoted(&format!(".L.{}", data.name)),
                // It must not capture the calls of the library's function.
                Linkage::Internal if called.contains(&*name) => format!("{name}.local"),
                _ => name,
            });
            if needs_local_alias(module, symbol) && !weakened.contains(&*data.name) {
                names.local_aliases.insert(symbol, quoted(&format!(".L{}$local", data.name)));
            }
        }
        Ok(names)
    }

    fn find_uses(&mut self, module: &Module, functions: &[Code]) -> Result<(), Diagnostic> {
        for code in functions {
            for reloc in &code.relocs {
                match reloc.referent {
                    Referent::Symbol(symbol) => _ = self.used.insert(symbol),
                    Referent::Library(name) if !self.libraries.contains_key(&name) => {
                        self.libraries.insert(
                            name,
                            library_name(module, name, library::substitute).map_err(refusal)?,
                        );
                        self.used.extend(module.find(&name));
                    }
                    _ => {}
                }
            }
            if !code.landings.is_empty() {
                self.used.extend(code.exceptions.personality);
                self.used.extend(code.exceptions.types.iter().flatten());
            }
        }
        let in_data = module.data.iter().flat_map(|data| &data.relocs);
        self.used.extend(in_data.map(|reloc| reloc.symbol));
        Ok(())
    }

    pub fn of(&self, symbol: Symbol) -> &str {
        &self.symbols[symbol]
    }

    pub fn local_alias(&self, symbol: Symbol) -> Option<&str> {
        self.local_aliases.get(&symbol).map(String::as_str)
    }

    /// The name to measure a distance to.
    pub fn near(&self, symbol: Symbol) -> &str {
        self.local_alias(symbol).unwrap_or(self.of(symbol))
    }

    pub fn is_used(&self, symbol: Symbol) -> bool {
        self.used.contains(&symbol)
    }

    pub fn is_mentioned(&self, word: &str) -> bool {
        self.mentioned.contains(word)
    }
}

fn needs_local_alias(module: &Module, symbol: Symbol) -> bool {
    let data = &module.symbols[symbol];
    let is_plain = data.linkage == Linkage::External
        && data.visibility == legato_mir::Visibility::Default
        && data.comdat.is_none()
        && data.thread_local.is_none()
        && !matches!(data.kind, SymbolKind::Ifunc { .. });
    data.defined && data.dso_local && is_plain && !module.is_executable
}

/// The names within the function with this index.
pub(super) struct FunctionNames<'a> {
    pub names: &'a Names<'a>,
    pub function: usize,
}

impl Naming for FunctionNames<'_> {
    fn label(&self, offset: u32) -> String {
        label(self.function, offset)
    }

    fn referent(&self, code: &Code, referent: Referent) -> String {
        match referent {
            Referent::Symbol(symbol) => self.names.near(symbol).to_owned(),
            Referent::Library(name) => self.names.libraries[&name].to_string(),
            Referent::Constant(constant) => constant_label(&code.constants.hexadecimal(constant)),
        }
    }
}
