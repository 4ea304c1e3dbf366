//! Puts positions into words. Bitcode has no lines, so a message names a global or an instruction.

use legato_mir::{Diagnostic, Position};

use super::codes::{block, instruction, module};
use super::container::{Block, Operands};
use super::outline::{Outline, has_body};

/// What lies where in a file. It works as far as the file can be read.
pub struct BitcodePlaces<'a>(Option<Outline<'a>>);

struct Place {
    /// Such as `in "main", instruction 7 (call)`.
    words: String,
    function: Option<String>,
}

impl<'a> BitcodePlaces<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        BitcodePlaces(Outline::read(bytes).ok())
    }

    /// The same with its place in the message, and with no position.
    pub fn describe(&self, diagnostic: &Diagnostic) -> Diagnostic {
        let at = diagnostic.position();
        let Some(offset) = at.offset() else { return diagnostic.clone() };
        let place = self.0.as_ref().and_then(|outline| find(outline, at));
        let place = place.unwrap_or(Place { words: format!("at byte {offset}"), function: None });
        // Some messages name their function already.
        let own_name = place.function.as_ref().map(|name| format!("in {name:?}: "));
        let message = diagnostic.message();
        let message = own_name.and_then(|name| message.strip_prefix(&name)).unwrap_or(message);
        let described = Diagnostic::new(Position::NONE, format!("{}: {message}", place.words))
            .of_kind(diagnostic.kind())
            .about(diagnostic.topic());
        match diagnostic.function().or(place.function.as_deref()) {
            Some(function) => described.in_function(function, Position::NONE),
            None => described,
        }
    }
}

fn find(outline: &Outline, at: Position) -> Option<Place> {
    let definitions = outline.globals().filter(|&(code, record)| has_body(code, record));
    if let Some(((code, record), body)) =
        definitions.zip(outline.bodies()).find(|(_, body)| body.contains(at))
    {
        let mut place = global(outline, code, record)?;
        place.words += &instruction(outline, body, at).unwrap_or_default();
        return Some(place);
    }
    if let Some((code, record)) = outline.globals().find(|(_, record)| record.at == at) {
        return global(outline, code, record);
    }
    let words = match outline.module.blocks.iter().find(|block| block.contains(at))?.id {
        block::ATTRIBUTE_GROUPS | block::ATTRIBUTE_LISTS => "in the module's attributes",
        block::CONSTANTS => "in the module's constants",
        block::METADATA | block::METADATA_KINDS => "in the module's metadata",
        block::TYPES => "in the module's types",
        _ => return None,
    };
    Some(Place { words: words.into(), function: None })
}

fn global(outline: &Outline, code: u32, record: Operands) -> Option<Place> {
    let name = String::from_utf8_lossy(outline.name(record).ok()?);
    let name = name.strip_prefix('\u{1}').unwrap_or(&name);
    let function = (code == module::FUNCTION).then(|| name.to_owned());
    Some(Place { words: format!("in {name:?}"), function })
}

/// Instructions count from one, in the order that `llvm-dis` prints them in.
fn instruction(outline: &Outline, body: Block, at: Position) -> Option<String> {
    let records = outline.stream.records(Some(body)).ok()?;
    let instructions =
        records.list.iter().enumerate().filter_map(|(index, record)| {
            Some((index, record.at, instruction::name(record.code)?))
        });
    let ((index, _, name), number) = instructions.zip(1..).find(|&((_, own, _), _)| own == at)?;
    let location = records.list.get(index + 1).filter(|next| next.code == instruction::LOCATION);
    Some(match location.map(|&location| records.operands(location).get(0)) {
        Some(line @ 1..) => format!(", instruction {number} ({name}, from line {line})"),
        _ => format!(", instruction {number} ({name})"),
    })
}
