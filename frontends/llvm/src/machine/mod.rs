//! Reads LLVM's own MIR, as `llc -global-isel -stop-after=irtranslator` writes it.
//!
//! A file is a row of YAML documents: perhaps one of LLVM IR, which gives the data, and then one for
//! each function. Its generic instructions are nearly legato's, so most become one instruction,
//! with casts around it where LLVM's types are looser.

mod body;
mod document;
mod expansions;
mod immediate;
mod instruction;
mod line;
mod physical;

use foldhash::HashMap;
use legato_mir::llvm::LlvmTarget;
use legato_mir::{
    Align, CallConv, Definition, Module, Position, Program, Signature, Symbol, SymbolData,
    SymbolKind,
};

use crate::{Result, Source, error, unsupported};
use document::Document;

/// Whether `.mir` text is LLVM's YAML, and not legato's.
pub fn is_machine_yaml(text: &str) -> bool {
    text.lines().any(|line| line.starts_with("body:") || without_bom(line).starts_with("---"))
}

/// The names of physical registers choose among the `targets`, of which there must be at least one.
pub fn read_machine_yaml(text: &str, targets: &[&'static LlvmTarget]) -> Result<Program> {
    let mut module = Module::default();
    let mut documents = Vec::new();
    for part in split_documents(text) {
        let start = offset(text, part);
        let is_ir = text[..start].trim_end().ends_with('|');
        if is_ir {
            // Its bodies are not used, and the rest does not depend on the target.
            let mut source =
                Source::parse_from(&text[..start + part.len()], start, false, |_| targets[0])?;
            module = std::mem::take(source.module_mut());
        } else {
            documents.extend(Document::read(text, part)?);
        }
    }
    if documents.is_empty() {
        return Err(error(Position::at(0), "the file has no function with a `body:`"));
    }
    let target = documents.iter().find_map(|document| physical::target_of(document, targets));
    module.triple = match target {
        Some(target) => Some(target.triple.to_owned()),
        // Tests name other systems, but use nothing of them.
        None => module.triple.filter(|triple| triple.contains("linux")),
    };

    let mut symbols = Symbols::new(module)?;
    let mut defined = Vec::new();
    for document in &documents {
        defined.push(symbols.define_function(document)?);
    }
    let mut bodies = Vec::new();
    for (document, symbol) in documents.iter().zip(defined) {
        let body = body::build(document, &mut symbols, targets)?;
        symbols.module.symbols[symbol].kind = SymbolKind::Function(body.signature.clone());
        bodies.push(body);
    }
    Ok(Program { module: symbols.module, bodies })
}

/// The module so far, and its symbols by name.
struct Symbols {
    module: Module,
    by_name: HashMap<String, Symbol>,
}

impl Symbols {
    /// The data of the IR stays, and its functions are only declared.
    fn new(mut module: Module) -> Result<Symbols> {
        module.functions.clear();
        for symbol in module.symbols.iter_mut() {
            match &symbol.kind {
                // Physical registers are matched to parameters by C's order.
                SymbolKind::Function(signature) if signature.conv != CallConv::C => {
                    let what =
                        format!("the calling convention `{}` in LLVM's MIR", signature.conv.name());
                    return Err(unsupported(Position::at(0), what));
                }
                SymbolKind::Function(_) => {
                    *symbol = SymbolData::external(&symbol.name, symbol.kind.clone());
                }
                SymbolKind::Label => {
                    return Err(unsupported(Position::at(0), "a `blockaddress` in LLVM's MIR"));
                }
                _ => {}
            }
        }
        let names = module.symbols.enumerate().map(|(symbol, data)| (data.name.clone(), symbol));
        Ok(Symbols { by_name: names.collect(), module })
    }

    /// The symbol of this name. If there is none, it is declared as a `kind`.
    fn get_or_declare(&mut self, name: String, kind: SymbolKind) -> Symbol {
        let symbols = &mut self.module.symbols;
        let declare = |name: &String| symbols.push(SymbolData::external(name, kind));
        *self.by_name.entry(name).or_insert_with_key(declare)
    }

    /// Its signature is known only once its body has been read.
    fn define_function(&mut self, document: &Document) -> Result<Symbol> {
        let kind = SymbolKind::Function(Signature::default());
        let symbol = self.get_or_declare(document.name.clone(), kind);
        let data = &mut self.module.symbols[symbol];
        if data.defined || !matches!(data.kind, SymbolKind::Function(_)) {
            return Err(error(document.at, format!("`@{}` is declared twice", document.name)));
        }
        data.defined = true;
        self.module.functions.push(Definition::new(symbol, Align::ONE, document.at));
        Ok(symbol)
    }
}

fn without_bom(line: &str) -> &str {
    line.trim_start_matches('\u{feff}')
}

/// Where `part`, a slice of `text`, starts.
fn offset(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// The text between the lines that start or end a YAML document.
fn split_documents(text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    for line in text.lines() {
        if without_bom(line).starts_with("---") || without_bom(line).starts_with("...") {
            parts.push(&text[start..offset(text, line)]);
            start = offset(text, line) + line.len();
        }
    }
    parts.push(&text[start..]);
    parts
}
