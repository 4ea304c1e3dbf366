//! The top level of a module.

mod globals;
mod initializer;

use std::sync::Arc;

use foldhash::HashMap;
use legato_mir::llvm::LlvmTarget;
use legato_mir::{Position, Symbol, Type};
use smallvec::SmallVec;

use super::attributes::AttributeLists;
use super::codes::{block, module as code};
use super::container::{Operands, Records, bytes_of, text_of};
use super::metadata::{Kinds, ModuleTable, Nodes};
use super::outline::Outline;
use super::types::Types;
use super::values::{Slot, add_constants};
use super::{Bitcode, Body, Budget, Label, damaged, unknown_record};
use crate::Result;
use crate::lower::layout::DataLayout;
use crate::lower::metadata::{Item, NodeId};
use crate::lower::module::ModuleLowering;
use crate::lower::{symbol_name, unnamed_symbol};
use crate::treatment::Kind;

/// What any module may expand to, however small: a table of a few equal rows takes few bytes.
const ALLOWANCE: u64 = 1 << 24;
/// clang starts each `!func_sanitize` node with this number.
const SANITIZER_SIGNATURE: i64 = 0xc105_cafe_u32 as i32 as i64;

struct ModuleReader<'a, 'o> {
    outline: &'o Outline<'a>,
    lower: ModuleLowering,
    types: Types,
    attributes: AttributeLists,
    values: Vec<Slot>,
    constants: &'o Records,
    intrinsics: Vec<&'a str>,
    bodies: Vec<Body>,
    labels: HashMap<Symbol, Vec<Label>>,
    sections: Vec<&'o [u64]>,
    comdats: Vec<String>,
    /// The `!dbg` nodes of each global that has any, by the number of its value.
    descriptions: HashMap<u64, SmallVec<[NodeId; 2]>>,
    budget: Budget,
}

pub fn read<'a>(
    bytes: &'a [u8],
    reads_hints: bool,
    target: impl FnOnce(Option<&str>) -> &'static LlvmTarget,
) -> Result<Bitcode<'a>> {
    let outline = Outline::read(bytes)?;
    let constants = outline.records(block::CONSTANTS)?;
    let kinds = Kinds::read(&outline.records(block::METADATA_KINDS)?, reads_hints)?;
    let metadata = ModuleTable::read(&outline.stream, outline.module.block(block::METADATA)?)?;

    let mut reader = ModuleReader::new(&outline, &constants, reads_hints)?;
    reader.read_names()?;
    reader.add_symbols()?;
    add_constants(&constants, &reader.types, &mut reader.values)?;
    reader.read_attachments(&metadata, &kinds)?;
    reader.read_globals()?;
    let ModuleReader {
        mut lower, types, mut attributes, values, intrinsics, bodies, labels, ..
    } = reader;

    let values: Arc<[Slot]> = values.into();
    let blocks: Vec<_> = outline.bodies().collect();
    let nodes = Nodes::new(outline.stream, Arc::clone(&values), metadata, blocks.into_iter());
    read_named_lists(&nodes, &mut lower)?;
    // Finding a function's attachments takes a look at all its instructions.
    if values.iter().any(|slot| matches!(slot, Slot::Integer(Type::I32, SANITIZER_SIGNATURE))) {
        read_sanitizer_types(&nodes, &kinds, &bodies, &mut lower)?;
    }
    let access_tags = if reads_hints {
        nodes.access_tags(&mut lower.module.alias_types)
    } else {
        HashMap::default()
    };
    let target = target(lower.module.triple.as_deref());
    let lowered = lower.finish(target)?;
    attributes.settle_calls(&lowered);
    Ok(Bitcode {
        lowered,
        types,
        attributes,
        values,
        constants,
        intrinsics,
        bodies,
        labels,
        nodes: Arc::new(nodes),
        kinds,
        access_tags,
        debug: None,
    })
}

impl<'a, 'o> ModuleReader<'a, 'o> {
    fn new(outline: &'o Outline<'a>, constants: &'o Records, reads_hints: bool) -> Result<Self> {
        let mut lower = ModuleLowering::default();
        lower.reads_hints = reads_hints;
        lower.module.warnings.extend(outline.warning.clone());
        read_settings(outline, &mut lower)?;
        let types = Types::read(&outline.records(block::TYPES)?, &mut lower.types)?;
        let users = outline
            .globals()
            .map(|(code, record)| (globals::attribute_list(code, record), record.at));
        let attributes = AttributeLists::read(outline, &types, users, &mut lower)?;
        Ok(ModuleReader {
            outline,
            lower,
            types,
            attributes,
            values: Vec::new(),
            constants,
            intrinsics: Vec::new(),
            bodies: Vec::new(),
            labels: HashMap::default(),
            sections: Vec::new(),
            comdats: Vec::new(),
            descriptions: HashMap::default(),
            budget: Budget::new(outline.stream.size(), ALLOWANCE),
        })
    }

    /// Those of sections and comdats.
    fn read_names(&mut self) -> Result<()> {
        /// By their numbers, from one.
        const KINDS: [&str; 6] = ["", "any", "exactmatch", "largest", "nodeduplicate", "samesize"];
        for (code, record) in self.outline.module.iter() {
            if code == code::SECTION_NAME {
                self.sections.push(record.rest);
            } else if code == code::COMDAT {
                let name = symbol_name(self.name(record)?, record.at)?;
                self.lower.add_comdat(&name, KINDS.get(record.get(2) as usize).unwrap_or(&""));
                self.comdats.push(name);
            }
        }
        Ok(())
    }

    fn name(&mut self, record: Operands) -> Result<&'a [u8]> {
        let name = self.outline.name(record)?;
        self.budget.spend(name.len(), record.at)?;
        Ok(name)
    }

    /// Gives each global its value, so that initializers can refer to any.
    fn add_symbols(&mut self) -> Result<()> {
        self.lower.reserve(self.outline.globals().count(), self.outline.bodies().count());
        // Text numbers the functions that have no name after all other such globals.
        let is_unnamed = |record: Operands| record.get(1) == 0;
        let others = self.outline.globals().filter(|&(code, _)| code != code::FUNCTION);
        let mut next_function = others.filter(|&(_, record)| is_unnamed(record)).count() as u32;
        let mut next_other = 0;
        for (code, record) in self.outline.globals() {
            let name = self.name(record)?;
            let slot = match name.strip_prefix(b"llvm.") {
                Some(_) if code == code::VARIABLE => Slot::Special,
                Some(rest)
                    if code == code::FUNCTION
                        && !super::outline::has_body(code, record)
                        && let Ok(rest) = str::from_utf8(rest) =>
                {
                    self.intrinsics.push(rest);
                    Slot::Intrinsic(self.intrinsics.len() as u32 - 1)
                }
                _ if name.is_empty() => {
                    let next =
                        if code == code::FUNCTION { &mut next_function } else { &mut next_other };
                    *next += 1;
                    Slot::Global(self.lower.add_symbol(unnamed_symbol(*next - 1), record.at))
                }
                _ => Slot::Global(self.lower.add_named_symbol(name, record.at)?),
            };
            self.values.push(slot);
        }
        Ok(())
    }

    /// Those of variables, and of functions that have no body.
    fn read_attachments(&mut self, metadata: &ModuleTable, kinds: &Kinds) -> Result<()> {
        let positions: Vec<Position> = self.outline.globals().map(|(_, it)| it.at).collect();
        for mut record in metadata.global_attachments() {
            let global = record.take()?;
            let at = positions.get(global as usize);
            record.at = *at.ok_or_else(|| damaged(record.at, "a global is not defined"))?;
            for pair in record.rest.chunks(2) {
                let pair = Operands { rest: pair, ..record };
                if let Some(node) = kinds.attached(pair, &mut self.lower.module.warnings)?.debug {
                    self.descriptions.entry(global).or_default().push(NodeId(node.into()));
                }
            }
        }
        Ok(())
    }
}

fn read_settings(outline: &Outline, lower: &mut ModuleLowering) -> Result<()> {
    for (code, record) in outline.module.iter() {
        // No message can name a better place for these than the file.
        let text = || text_of(record.rest, Position::NONE);
        match code {
            code::TRIPLE if !record.is_empty() => lower.module.triple = Some(text()?),
            code::DATA_LAYOUT if !record.is_empty() => {
                lower.types.layout = DataLayout::parse(&text()?, Position::NONE)?;
            }
            code::ASSEMBLY if !record.is_empty() => {
                lower.module.assembly += &text()?;
                if !lower.module.assembly.ends_with('\n') {
                    lower.module.assembly.push('\n');
                }
            }
            code::TRIPLE | code::DATA_LAYOUT | code::ASSEMBLY => {}
            code::VARIABLE | code::FUNCTION | code::ALIAS | code::IFUNC => {}
            code::SECTION_NAME | code::COMDAT | code::COLLECTOR_NAME => {}
            code::VERSION | code::SYMBOL_TABLE_OFFSET | code::SOURCE_FILENAME | code::HASH => {}
            _ => return Err(unknown_record("a record of the module", code, record.at)),
        }
    }
    Ok(())
}

fn read_named_lists(nodes: &Nodes, lower: &mut ModuleLowering) -> Result<()> {
    for (name, members, at) in nodes.named_lists() {
        let name = String::from_utf8_lossy(&bytes_of(name)).into_owned();
        if members.is_empty()
            || !Kind::Metadata.is_honoured(&name, None, at, &mut lower.module.warnings)?
        {
            continue;
        }
        for member in members {
            match name.as_str() {
                "llvm.module.flags" => read_flag(nodes, member, at, lower)?,
                "llvm.linker.options" => read_linker_options(nodes, member, lower),
                _ => {}
            }
        }
    }
    Ok(())
}

fn read_linker_options(nodes: &Nodes, tuple: NodeId, lower: &mut ModuleLowering) {
    for item in nodes.tuple(tuple).unwrap_or_default() {
        if let Item::String(option) = item {
            lower.add_linker_option(option);
        }
    }
}

/// Each flag is a tuple of a behaviour, a name and a value.
fn read_flag(nodes: &Nodes, flag: NodeId, at: Position, lower: &mut ModuleLowering) -> Result<()> {
    let Some(&[_, Item::String(name), value]) = nodes.tuple_start(flag, 3).as_deref() else {
        return Err(damaged(at, "a module flag is malformed"));
    };
    let value = match value {
        Item::String(text) => String::from_utf8_lossy(text).into_owned(),
        Item::Integer { bits: 1, value } => (value != 0).to_string(),
        Item::Integer { value, .. } => value.to_string(),
        Item::Node(_) | Item::Other => String::new(),
    };
    lower.add_flag(&String::from_utf8_lossy(name), &value, at)
}

fn read_sanitizer_types(
    nodes: &Nodes,
    kinds: &Kinds,
    bodies: &[Body],
    lower: &mut ModuleLowering,
) -> Result<()> {
    let mut records = Records::default();
    for (index, body) in bodies.iter().enumerate() {
        nodes.stream.read(Some(body.block), &mut records)?;
        nodes.stream.read(records.block(block::ATTACHMENTS)?, &mut records)?;
        // The warnings are given when the body is read.
        let attached = kinds.of_function(&records, &mut Vec::new())?;
        let Some(node) = attached.sanitizer_type else { continue };
        let items = nodes.tuple_start(nodes.id(body.owner, node.into()), 3);
        if let Some(
            &[Item::Integer { bits: 32, value: first }, Item::Integer { bits: 32, value }],
        ) = items.as_deref()
        {
            lower.set_sanitizer_type(index, &[first as u32, value as u32]);
        }
    }
    Ok(())
}
