//! The YAML document of one function, cut into stack objects, blocks and lines.

use legato_mir::{Align, Position, StackSlot};
use yaml_rust2::{Yaml, YamlLoader};

use super::line::{Line, leading_number};
use super::offset;
use crate::{Result, error};

pub struct Document<'a> {
    pub name: String,
    pub at: Position,
    /// Each with its `id`.
    pub slots: Vec<(i64, StackSlot)>,
    pub blocks: Vec<TextBlock<'a>>,
}

pub struct TextBlock<'a> {
    pub at: Position,
    pub number: &'a str,
    /// Whether the text says that it has no successor.
    pub is_dead_end: bool,
    pub lines: Vec<Line<'a>>,
}

impl<'a> Document<'a> {
    /// `part` is a slice of `text`. `None` if it has no body.
    pub fn read(text: &str, part: &'a str) -> Result<Option<Document<'a>>> {
        let Some(key) = part.lines().find(|line| line.starts_with("body:")) else {
            return Ok(None);
        };
        let start = offset(text, part);
        let at = Position::at(offset(text, key));
        let (header, body) = part.split_at(offset(part, key));
        let loaded = YamlLoader::load_from_str(header).map_err(|problem| {
            error(Position::at(start + problem.marker().index()), problem.info())
        })?;
        let header = loaded.first().unwrap_or(&Yaml::BadValue);
        let name = header["name"].as_str();
        let name = name.ok_or_else(|| error(Position::at(start), "the function has no name"))?;
        let objects = header["stack"].as_vec().into_iter().flatten();
        let slots = objects.map(|object| stack_object(object, at)).collect::<Result<_>>()?;
        // Only a person leaves out the successors of a block that has some.
        let lists_successors = !header["frameInfo"]["hasCalls"].is_badvalue();
        let blocks = blocks(text, body, lists_successors);
        Ok(Some(Document { name: name.into(), at, slots, blocks }))
    }

    pub fn lines(&self) -> impl Iterator<Item = &Line<'a>> {
        self.blocks.iter().flat_map(|block| &block.lines)
    }
}

fn stack_object(object: &Yaml, at: Position) -> Result<(i64, StackSlot)> {
    let id = object["id"].as_i64().unwrap_or(0);
    let size = u32::try_from(object["size"].as_i64().unwrap_or(0)).ok();
    let align = Align::new(object["alignment"].as_i64().unwrap_or(1) as u64);
    match size.zip(align) {
        Some((size, align)) => Ok((id, StackSlot::new(size, align))),
        None => Err(error(at, format!("`%stack.{id}` has an impossible size or alignment"))),
    }
}

/// `body` starts with its key, and is a slice of `text`.
fn blocks<'a>(text: &str, body: &'a str, lists_successors: bool) -> Vec<TextBlock<'a>> {
    let mut blocks: Vec<TextBlock> = Vec::new();
    let indented = body.lines().skip(1).take_while(|line| !line.starts_with(char::is_alphabetic));
    for line in indented {
        let line = line.split([';', '#']).next().unwrap_or(line).trim();
        if line.is_empty() {
            continue;
        }
        let at = Position::at(offset(text, line));
        let label = line.strip_prefix("bb.").map(leading_number);
        if label.is_some() || blocks.is_empty() {
            let number = label.unwrap_or("0");
            blocks.push(TextBlock { at, number, is_dead_end: lists_successors, lines: Vec::new() });
        }
        let block = blocks.last_mut().expect("there is one by now");
        if let Some(successors) = line.strip_prefix("successors:") {
            block.is_dead_end = successors.trim().is_empty();
        } else if label.is_none() && !line.starts_with("liveins:") && !line.starts_with("DBG_") {
            block.lines.push(Line::new(line, at));
        }
    }
    blocks
}
