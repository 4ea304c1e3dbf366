//! What the `%names` of one function stand for.
//!
//! The operands of phis are read last, so a value is rarely used before its definition.

use foldhash::HashMap;
use legato_mir::{Block, Diagnostic, Position, Reg};

use super::BodyReader;
use crate::lower::function::Value;
use crate::lower::types::Ty;
use crate::text::lexer::Name;
use crate::{Result, error};

/// By how many entries the table of numbers grows at a time.
const GROWTH: usize = 64;

#[derive(Clone, Copy, Default)]
enum Local {
    #[default]
    Unknown,
    Value(Value),
    Block(Block),
    /// Used, and not yet defined: a placeholder.
    ForwardValue(Value),
    ForwardBlock(Block),
}

#[derive(Default)]
pub struct Locals<'a> {
    numbered: Vec<Local>,
    /// Also holds the numbers from `number_limit` on, so that one huge number costs no memory.
    named: HashMap<Name<'a>, Local>,
    number_limit: usize,
    /// The number of the next value or block that has no name.
    next_number: u32,
    /// The names that were used before their definitions, and where.
    forward_uses: Vec<(Name<'a>, Position)>,
    /// How many of those are still not defined.
    undefined: usize,
}

impl<'a> Locals<'a> {
    /// Prepares for a function whose text takes `length` bytes.
    pub fn reset(&mut self, length: usize) {
        self.numbered.clear();
        self.named.clear();
        // Clearing takes time by capacity, which one large function must not raise for all.
        self.named.shrink_to(length);
        self.number_limit = length;
        self.next_number = 0;
        self.forward_uses.clear();
        self.undefined = 0;
    }

    #[inline(always)]
    fn entry(&mut self, name: Name<'a>) -> &mut Local {
        match name {
            Name::Number(number) if (number as usize) < self.numbered.len() => {
                &mut self.numbered[number as usize]
            }
            _ => self.named_or_new_entry(name),
        }
    }

    #[inline(never)]
    fn named_or_new_entry(&mut self, name: Name<'a>) -> &mut Local {
        match name {
            Name::Number(number) if (number as usize) < self.number_limit => {
                let length = self.number_limit.min(number as usize + GROWTH);
                self.numbered.resize(length, Local::Unknown);
                &mut self.numbered[number as usize]
            }
            _ => self.named.entry(name).or_default(),
        }
    }

    /// The register of a numbered name, if that is defined and has just one.
    #[inline(always)]
    pub fn numbered_reg(&self, number: u64) -> Option<Reg> {
        match self.numbered.get(number as usize)? {
            &Local::Value(Value::Reg(reg)) => Some(reg),
            _ => None,
        }
    }

    pub fn defined_value(&mut self, name: Name<'a>) -> Option<Value> {
        match *self.entry(name) {
            Local::Value(value) => Some(value),
            _ => None,
        }
    }

    /// The name of a definition: its own, or the next number.
    #[inline]
    fn name_of_definition(&mut self, name: Option<Name<'a>>) -> Name<'a> {
        let name = name.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            self.next_number = number + 1;
        }
        name
    }

    fn note_forward_use(&mut self, name: Name<'a>, at: Position) {
        self.forward_uses.push((name, at));
        self.undefined += 1;
    }

    pub fn check_all_defined(&mut self) -> Result<()> {
        if self.undefined == 0 {
            return Ok(());
        }
        for (name, at) in std::mem::take(&mut self.forward_uses) {
            let kind = match self.entry(name) {
                Local::ForwardValue(_) => "value",
                Local::ForwardBlock(_) => "block",
                _ => continue,
            };
            return Err(error(at, format!("the {kind} `%{name}` is not defined")));
        }
        Ok(())
    }
}

impl<'a> BodyReader<'a, '_> {
    /// Gives `value` the name, or the next number.
    #[inline(always)]
    pub(super) fn bind(
        &mut self,
        name: Option<Name<'a>>,
        value: Value,
        at: Position,
    ) -> Result<()> {
        let name = self.locals.name_of_definition(name);
        let local = self.locals.entry(name);
        if let Local::Unknown = local {
            *local = Local::Value(value);
            return Ok(());
        }
        self.bind_known_name(name, value, at)
    }

    #[inline(never)]
    fn bind_known_name(&mut self, name: Name<'a>, value: Value, at: Position) -> Result<()> {
        match std::mem::replace(self.locals.entry(name), Local::Value(value)) {
            Local::ForwardValue(placeholder) => {
                self.check_type(name, value, self.lower.type_of(placeholder), at)?;
                self.lower.resolve_placeholder(placeholder, value);
                self.locals.undefined -= 1;
                Ok(())
            }
            Local::ForwardBlock(_) => Err(wrong_kind(name, "a value", "a block", at)),
            _ => Err(defined_twice(name, at)),
        }
    }

    /// The block that a label defines. The `entry` exists already.
    pub(super) fn bind_block(
        &mut self,
        name: Option<Name<'a>>,
        entry: Option<Block>,
        at: Position,
    ) -> Result<Block> {
        let name = self.locals.name_of_definition(name);
        let local = self.locals.entry(name);
        match *local {
            Local::Unknown => {
                let block = entry.unwrap_or_else(|| self.lower.reserve_block());
                *local = Local::Block(block);
                Ok(block)
            }
            Local::ForwardBlock(block) => {
                *local = Local::Block(block);
                self.locals.undefined -= 1;
                Ok(block)
            }
            Local::ForwardValue(_) => Err(wrong_kind(name, "a block", "a value", at)),
            Local::Value(_) | Local::Block(_) => Err(defined_twice(name, at)),
        }
    }

    /// The value of the `%name` at the cursor, which must have the type `ty`.
    #[inline(never)]
    pub(super) fn local(&mut self, ty: Ty) -> Result<Value> {
        let at = self.lexer.position();
        let name = self.lexer.name(b'%')?;
        let local = self.locals.entry(name);
        match *local {
            Local::Value(value) | Local::ForwardValue(value) => {
                self.check_type(name, value, ty, at)?;
                Ok(value)
            }
            Local::Unknown => {
                let placeholder = self.lower.placeholder(ty, at)?;
                *local = Local::ForwardValue(placeholder);
                self.locals.note_forward_use(name, at);
                Ok(placeholder)
            }
            Local::Block(_) | Local::ForwardBlock(_) => {
                Err(wrong_kind(name, "a block", "a value", at))
            }
        }
    }

    /// The block of the `%name` at the cursor.
    #[inline(never)]
    pub(super) fn block_reference(&mut self) -> Result<Block> {
        let at = self.lexer.position();
        let name = self.lexer.name(b'%')?;
        self.block_named(name, at)
    }

    #[inline]
    pub(super) fn block_named(&mut self, name: Name<'a>, at: Position) -> Result<Block> {
        let local = self.locals.entry(name);
        match *local {
            Local::Block(block) | Local::ForwardBlock(block) => Ok(block),
            Local::Unknown => {
                let block = self.lower.reserve_block();
                *local = Local::ForwardBlock(block);
                self.locals.note_forward_use(name, at);
                Ok(block)
            }
            Local::Value(_) | Local::ForwardValue(_) => {
                Err(wrong_kind(name, "a value", "a block", at))
            }
        }
    }

    #[inline]
    fn check_type(&self, name: Name, value: Value, used_as: Ty, at: Position) -> Result<()> {
        let ty = self.lower.type_of(value);
        if ty == used_as { Ok(()) } else { Err(self.wrong_type(name, ty, used_as, at)) }
    }

    #[cold]
    fn wrong_type(&self, name: Name, ty: Ty, used_as: Ty, at: Position) -> Diagnostic {
        let quoted = |ty| format!("`{}`", self.lower.types().show(ty));
        wrong_kind(name, &quoted(ty), &quoted(used_as), at)
    }
}

#[cold]
fn wrong_kind(name: Name, kind: &str, used_as: &str, at: Position) -> Diagnostic {
    error(at, format!("`%{name}` is {kind}, but is used as {used_as}"))
}

#[cold]
fn defined_twice(name: Name, at: Position) -> Diagnostic {
    error(at, format!("`%{name}` is defined twice"))
}
