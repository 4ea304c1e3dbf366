//! One function: its header, its blocks, and its copies from and to physical registers.

use std::collections::{BTreeMap, HashMap, HashSet};

use legato_mir::Type;
use yaml_rust2::YamlLoader;

use super::line::{Line, parenthesized_type, register_name};
use super::registers::Physical;
use super::{Output, offset};
use crate::{Result, error, unsupported};

struct Block<'a> {
    at: usize,
    number: &'a str,
    /// Whether the text says that it has no successor.
    is_last: bool,
    lines: Vec<Line<'a>>,
}

pub struct Function<'a> {
    pub name: String,
    at: usize,
    slots: Vec<String>,
    blocks: Vec<Block<'a>>,
}

/// A register of the rewritten text.
pub type Value = (String, Type);

/// The state while a body is rewritten.
#[derive(Default)]
pub struct Writer<'a> {
    pub lines: Vec<(usize, String)>,
    pub at: usize,
    /// LLVM does not tell floats from integers. Each of its registers is an integer here.
    pub types: HashMap<&'a str, Type>,
    /// The registers that also have a twin, `%name.f`, of a float type.
    pub floats: HashSet<&'a str>,
    params: BTreeMap<Physical, Type>,
    written: Vec<(Physical, Value)>,
    results: Vec<Type>,
}

impl<'a> Function<'a> {
    /// `None` for a document without a body.
    pub fn read(text: &str, document: &'a str) -> Result<Option<Function<'a>>> {
        let Some(key) = document.lines().find(|line| line.starts_with("body:")) else {
            return Ok(None);
        };
        let (at, (header, body)) =
            (offset(text, document), document.split_at(offset(document, key)));
        let loaded = YamlLoader::load_from_str(header)
            .map_err(|problem| error(at + problem.marker().index(), problem.info()))?;
        let name = loaded
            .first()
            .and_then(|header| header["name"].as_str())
            .ok_or_else(|| error(at, "the function has no name"))?;
        let slot = |slot: &yaml_rust2::Yaml| {
            let [id, size, align] = [("id", 0), ("size", 0), ("alignment", 1)]
                .map(|(key, default)| slot[key].as_i64().unwrap_or(default));
            format!("slot.{id}: size({size}) align({align})")
        };
        let slots = loaded[0]["stack"].as_vec().into_iter().flatten().map(slot).collect();
        // Only a person leaves out the successors of a block that has some.
        let lists_successors = !loaded[0]["frameInfo"]["hasCalls"].is_badvalue();
        let mut blocks: Vec<Block> = Vec::new();
        let indented =
            body.lines().skip(1).take_while(|line| !line.starts_with(char::is_alphabetic));
        for line in indented
            .map(|line| line.split([';', '#']).next().unwrap_or(line).trim())
            .filter(|line| !line.is_empty())
        {
            let at = offset(text, line);
            let label = line.strip_prefix("bb.").map(block_number);
            if label.is_some() || blocks.is_empty() {
                blocks.push(Block {
                    at,
                    number: label.unwrap_or("0"),
                    is_last: lists_successors,
                    lines: Vec::new(),
                });
            }
            let block = blocks.last_mut().expect("there is one by now");
            match line.strip_prefix("successors:") {
                Some(list) => block.is_last = list.trim().is_empty(),
                None if label.is_some()
                    || line.starts_with("liveins:")
                    || line.starts_with("DBG_") => {}
                None => block.lines.push(Line::new(line, at)),
            }
        }
        Ok(Some(Function { name: name.into(), at: offset(text, key), slots, blocks }))
    }

    fn lines(&self) -> impl Iterator<Item = &Line<'a>> {
        self.blocks.iter().flat_map(|block| &block.lines)
    }

    /// The target that the names of its registers belong to.
    pub fn triple(&self) -> Option<&'static str> {
        let mut names = self.lines().flat_map(|line| line.results.iter().chain(&line.operands));
        names.find_map(|name| Some(Physical::named(register_name(name))?.triple))
    }

    pub fn symbols(&self) -> impl Iterator<Item = &'a str> {
        self.lines().filter_map(|line| line.operands.first()?.strip_prefix('@')?.split(' ').next())
    }

    pub fn write(&self, output: &mut Output) -> Result<()> {
        let mut writer = Writer::default();
        for (line, result) in
            self.lines().flat_map(|line| line.results.iter().map(move |result| (line, result)))
        {
            writer.types.extend(parenthesized_type(result).map(|ty| (register_name(result), ty)));
            if result.starts_with('%') && !writer.types.contains_key(register_name(result)) {
                return Err(unsupported(line.at, format_args!("the type of `{result}`")));
            }
        }
        // LLVM's first block may have predecessors.
        writer.emit("bb.entry:".into());
        writer.emit(
            self.blocks.first().map_or("G_RET".into(), |first| format!("G_BR bb.{}", first.number)),
        );
        for (index, block) in self.blocks.iter().enumerate() {
            writer.block(block, self.blocks.get(index + 1).filter(|_| !block.is_last))?;
        }
        let results: Vec<String> = writer.results.iter().map(Type::to_string).collect();
        let arrow =
            if results.is_empty() { String::new() } else { format!("-> ({})", results.join(", ")) };
        let name: String = self.name.bytes().map(|byte| format!("\\{byte:02X}")).collect();
        output.line(
            self.at,
            &format!("func @\"{name}\"({}) {arrow} {{", writer.parameters().join(", ")),
        );
        self.slots.iter().for_each(|slot| output.line(self.at, slot));
        writer.lines.iter().for_each(|(at, line)| output.line(*at, line));
        output.line(self.at, "}");
        Ok(())
    }
}

/// The `3` of `3.name (attributes):`.
pub fn block_number(label: &str) -> &str {
    label.split(|c: char| !c.is_ascii_digit()).next().unwrap_or(label)
}

fn parameter_name(register: Physical) -> String {
    format!("%.{}{}", if register.is_vector { 'v' } else { 'r' }, register.rank)
}

impl<'a> Writer<'a> {
    pub fn emit(&mut self, line: String) {
        self.lines.push((self.at, line));
    }

    /// The registers that are read, and those before them, so that each is the right argument.
    fn parameters(&self) -> Vec<String> {
        let last_of_bank = |is_vector| {
            self.params.keys().rfind(|register| register.is_vector == is_vector).copied()
        };
        let registers = [false, true]
            .into_iter()
            .filter_map(last_of_bank)
            .flat_map(|last| (0..=last.rank).map(move |rank| Physical { rank, ..last }));
        let declared = |register| {
            format!(
                "{}: {}",
                parameter_name(register),
                self.params.get(&register).unwrap_or(&register.carrier(Type::I64))
            )
        };
        registers.map(declared).collect()
    }

    fn block(&mut self, block: &Block<'a>, next: Option<&Block>) -> Result<()> {
        self.at = block.at;
        self.emit(format!("bb.{}:", block.number));
        let (phis, others): (Vec<_>, Vec<_>) =
            block.lines.iter().partition(|line| line.opcode == "G_PHI");
        for line in phis.into_iter().chain(others) {
            self.at = line.at;
            match (line.opcode, &line.results[..], &line.operands[..]) {
                ("COPY", &[to], &[from]) if to.starts_with('$') || from.starts_with('$') => {
                    self.copy(register_name(to), register_name(from))?
                }
                ("RET" | "RET_ReallyLR" | "RET64" | "RETQ", ..) => return self.ret(&line.operands),
                _ => self.instruction(line)?,
            }
            if ["G_BR", "G_BRINDIRECT"].contains(&line.opcode) {
                return Ok(());
            }
        }
        match next {
            Some(next) => self.emit(format!("G_BR bb.{}", next.number)),
            None if block.is_last && self.written.is_empty() => self.emit("G_UNREACHABLE".into()),
            None => self.ret(&[])?,
        }
        Ok(())
    }

    fn physical(&self, name: &str) -> Result<Physical> {
        Physical::named(name)
            .ok_or_else(|| unsupported(self.at, format_args!("the register `{name}`")))
    }

    fn latest(&self, register: Physical) -> Option<Value> {
        self.written
            .iter()
            .rfind(|(written, _)| *written == register)
            .map(|(_, value)| value.clone())
    }

    /// What a physical register holds: its latest value, or else an argument.
    fn read(&mut self, name: &str, ty: Type) -> Result<Value> {
        let register = self.physical(name)?;
        Ok(self.latest(register).unwrap_or_else(|| {
            (parameter_name(register), *self.params.entry(register).or_insert(register.carrier(ty)))
        }))
    }

    fn copy(&mut self, to: &'a str, from: &'a str) -> Result<()> {
        if to.starts_with('%') {
            let value = self.read(from, self.type_of(to)?)?;
            return self.define(to, value);
        }
        let register = self.physical(to)?;
        let value = match from.starts_with('$') {
            true => self.read(from, Type::I64)?,
            false => {
                let ty = register.carrier(self.type_of(from)?);
                (self.operand(from, ty, false)?, ty)
            }
        };
        self.written.push((register, value));
        Ok(())
    }

    /// A test that names no results is taken to return all that it has put in registers.
    fn ret(&mut self, operands: &[&str]) -> Result<()> {
        let named = operands.iter().filter_map(|operand| operand.strip_prefix("implicit "));
        let mut values = Vec::new();
        for name in named {
            values.push(match name.starts_with('%') {
                true => (register_name(name).into(), self.type_of(register_name(name))?),
                false => self.read(name, Type::I64)?,
            });
        }
        let written = std::mem::take(&mut self.written);
        if values.is_empty() {
            values.extend(written.into_iter().map(|(_, value)| value));
        }
        let (names, types): (Vec<String>, _) = values.into_iter().unzip();
        self.results = types;
        self.emit(format!("G_RET {}", names.join(", ")));
        Ok(())
    }
}
