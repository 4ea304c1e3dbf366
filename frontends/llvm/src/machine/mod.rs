//! Reads LLVM's own MIR, as `llc -global-isel -stop-after=irtranslator` writes it.
//!
//! Its instructions are nearly legato's, so each line is rewritten as legato's text and parsed as
//! that. Positions are mapped back to the original lines.

mod expansions;
mod function;
mod instruction;
mod line;
mod registers;

use std::collections::HashSet;

use legato_mir::{Diagnostic, Position, Program, SymbolKind, text};

use crate::{Result, Source, error};

/// Whether `.mir` text is LLVM's YAML, and not legato's.
pub fn is_machine_yaml(text: &str) -> bool {
    text.lines().any(|line| {
        line.starts_with("body:") || line.trim_start_matches('\u{feff}').starts_with("---")
    })
}

/// The rewritten text, and for each of its lines where in the original that came from.
#[derive(Default)]
struct Output {
    text: String,
    origins: Vec<(usize, usize)>,
}

impl Output {
    fn line(&mut self, origin: usize, line: &str) {
        self.origins.push((self.text.len(), origin));
        self.text += line;
        self.text.push('\n');
    }

    fn origin(&self, position: Position) -> Position {
        let following =
            self.origins.partition_point(|&(start, _)| Some(start) <= position.offset());
        following.checked_sub(1).map_or(Position::NONE, |index| Position::at(self.origins[index].1))
    }
}

/// Where `part`, a slice of `text`, starts.
fn offset(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// The YAML documents, each from just after its `---`.
fn documents(text: &str) -> Vec<&str> {
    let is_marker = |line: &&str| {
        ["---", "..."].iter().any(|marker| line.trim_start_matches('\u{feff}').starts_with(marker))
    };
    let markers = text
        .lines()
        .filter(is_marker)
        .map(|line| (offset(text, line), offset(text, line) + line.len()));
    let (mut start, mut documents) = (0, Vec::new());
    for (end, next) in markers.chain([(text.len(), text.len())]) {
        documents.push(&text[start..end]);
        start = next;
    }
    documents
}

pub fn read_machine_yaml(text: &str) -> Result<Program> {
    let (mut output, mut module) = (Output::default(), legato_mir::Module::default());
    let (mut defined, mut mentioned, mut triple) = (HashSet::new(), Vec::new(), None);
    for document in documents(text) {
        if text[..offset(text, document)].trim_end().ends_with('|') {
            let shift = |error: Diagnostic| {
                crate::error(
                    offset(text, document) + error.position().offset().unwrap_or(0),
                    error.message(),
                )
            };
            module = Source::parse(document).map_err(shift)?.module;
        } else if let Some(function) = function::Function::read(text, document)? {
            triple = triple.or(function.triple());
            mentioned.extend(function.symbols());
            defined.insert(function.name.clone());
            function.write(&mut output)?;
        }
    }
    // The IR's data stays, and its functions are only declared unless the MIR defines them.
    let known: HashSet<String> = module
        .symbols
        .iter()
        .map(|symbol| symbol.name.clone())
        .chain(defined.iter().cloned())
        .collect();
    for symbol in
        module.symbols.iter_mut().filter(|symbol| matches!(symbol.kind, SymbolKind::Function(_)))
    {
        *symbol = legato_mir::SymbolData::external(&symbol.name, symbol.kind.clone());
        symbol.defined = defined.contains(&symbol.name);
    }
    module.triple =
        triple.map(String::from).or(module.triple.filter(|triple| triple.contains("linux")));
    output.line(0, &text::print_globals(&module));
    mentioned.sort_unstable();
    mentioned.dedup();
    for name in mentioned.into_iter().filter(|name| !known.contains(name.trim_matches('"'))) {
        output.line(0, &format!("declare @{name}"));
    }
    parse(&output)
}

fn parse(output: &Output) -> Result<Program> {
    let mut program = text::parse(&output.text)
        .map_err(|error| Diagnostic::new(output.origin(error.position()), error.message()))?;
    if program.bodies.is_empty() {
        return Err(error(0, "the file has no function with a `body:`"));
    }
    for (definition, body) in program.module.functions.iter_mut().zip(&mut program.bodies) {
        definition.position = output.origin(definition.position);
        for location in body.locations.iter_mut() {
            location.position = output.origin(location.position);
        }
    }
    Ok(program)
}
