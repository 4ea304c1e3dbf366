//! What the `%names` of one function stand for.
//!
//! Phis are read last, so a value is rarely used before its definition. Such a use gets registers
//! of its own, which the definition copies to, and the copies are forwarded at the end.

use foldhash::HashMap;
use legato_mir::{Block, Diagnostic, Inst, List, Reg, Regs};

use super::{Body, Value};
use crate::lexer::Name;
use crate::types::Ty;
use crate::{Result, error};

#[derive(Clone, Copy, Default)]
enum Local {
    #[default]
    Unknown,
    Value(Value),
    Block(Block),
    /// Used, and not yet defined.
    AwaitedValue(Value),
    AwaitedBlock(Block),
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
    awaited: Vec<(Name<'a>, usize)>,
    copies: Vec<Inst>,
    /// The registers of all aggregate values.
    pub members: Vec<Reg>,
}

impl<'a> Locals<'a> {
    /// Prepares for a function whose text takes `length` bytes.
    pub fn reset(&mut self, length: usize) {
        self.numbered.clear();
        self.named.clear();
        // Clearing takes time by capacity, which one large function must not raise for all.
        self.named.shrink_to(length);
        (self.number_limit, self.next_number) = (length, 0);
        self.awaited.clear();
        self.copies.clear();
        self.members.clear();
    }

    /// The value of type `ty` that `regs` hold.
    #[inline]
    pub(super) fn pack(&mut self, ty: Ty, regs: &[Reg]) -> Value {
        match ty {
            Ty::Value(_) => Value::Reg(regs[0]),
            Ty::Aggregate(_) => {
                Value::Aggregate(ty, List::new(&mut self.members, regs.iter().copied()))
            }
            Ty::Void | Ty::Opaque => Value::Void,
        }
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
                let length = self.number_limit.min(number as usize + 64);
                self.numbered.resize(length, Local::Unknown);
                &mut self.numbered[number as usize]
            }
            _ => self.named.entry(name).or_default(),
        }
    }

    /// The register of a numbered name, if that is defined and has just one.
    #[inline(always)]
    pub(super) fn numbered(&self, number: u64) -> Option<Reg> {
        match self.numbered.get(number as usize)? {
            &Local::Value(Value::Reg(reg)) => Some(reg),
            _ => None,
        }
    }

    pub(super) fn defined(&mut self, name: Name<'a>) -> Option<Value> {
        match *self.entry(name) {
            Local::Value(value) => Some(value),
            _ => None,
        }
    }

    /// The name of a definition: its own, or the next number.
    #[inline]
    fn definition(&mut self, name: Option<Name<'a>>) -> Name<'a> {
        let name = name.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            self.next_number = number + 1;
        }
        name
    }
}

impl<'a> Body<'a, '_> {
    #[inline(always)]
    pub(super) fn bind(&mut self, name: Option<Name<'a>>, value: Value, at: usize) -> Result<()> {
        let name = self.locals.definition(name);
        match std::mem::replace(self.locals.entry(name), Local::Value(value)) {
            Local::Unknown => Ok(()),
            Local::AwaitedValue(awaited) => self.fulfil(name, awaited, value, at),
            Local::AwaitedBlock(_) => Err(wrong_kind(name, "a value", "a block", at)),
            Local::Value(_) | Local::Block(_) => Err(defined_twice(name, at)),
        }
    }

    #[inline(never)]
    fn fulfil(&mut self, name: Name, awaited: Value, value: Value, at: usize) -> Result<()> {
        self.check_type(name, value, self.type_of(awaited), at)?;
        for (to, from) in self.unpack(awaited).into_iter().zip(self.unpack(value)) {
            self.locals.copies.push(self.mir.copy(to, from));
        }
        Ok(())
    }

    /// Starts a block, which for the `entry` exists already.
    pub(super) fn bind_block(
        &mut self,
        name: Option<Name<'a>>,
        entry: Option<Block>,
        at: usize,
    ) -> Result<Block> {
        let name = self.locals.definition(name);
        let local = self.locals.entry(name);
        let block = match *local {
            Local::Unknown => entry.unwrap_or_else(|| self.mir.func.add_block()),
            Local::AwaitedBlock(block) => {
                self.mir.func.place_block(block);
                block
            }
            Local::AwaitedValue(_) => return Err(wrong_kind(name, "a block", "a value", at)),
            Local::Value(_) | Local::Block(_) => return Err(defined_twice(name, at)),
        };
        *local = Local::Block(block);
        Ok(block)
    }

    /// The value of the `%name` at the cursor, which must have the type `ty`.
    #[inline]
    pub(super) fn local(&mut self, ty: Ty) -> Result<Value> {
        let at = self.lexer.at();
        let name = self.lexer.name(b'%')?;
        match *self.locals.entry(name) {
            Local::Value(value) | Local::AwaitedValue(value) => {
                self.check_type(name, value, ty, at).map(|()| value)
            }
            Local::Unknown => self.await_value(name, ty, at),
            Local::Block(_) | Local::AwaitedBlock(_) => {
                Err(wrong_kind(name, "a block", "a value", at))
            }
        }
    }

    #[inline(never)]
    fn await_value(&mut self, name: Name<'a>, ty: Ty, at: usize) -> Result<Value> {
        let regs = self.new_regs(ty, at)?;
        let value = self.locals.pack(ty, &regs);
        *self.locals.entry(name) = Local::AwaitedValue(value);
        self.locals.awaited.push((name, at));
        Ok(value)
    }

    /// The block of the `%name` at the cursor.
    pub(super) fn block_reference(&mut self) -> Result<Block> {
        let at = self.lexer.at();
        let name = self.lexer.name(b'%')?;
        self.block_named(name, at)
    }

    #[inline]
    pub(super) fn block_named(&mut self, name: Name<'a>, at: usize) -> Result<Block> {
        let local = self.locals.entry(name);
        match *local {
            Local::Block(block) | Local::AwaitedBlock(block) => Ok(block),
            Local::Unknown => {
                let block = self.mir.func.reserve_block();
                *local = Local::AwaitedBlock(block);
                self.locals.awaited.push((name, at));
                Ok(block)
            }
            Local::Value(_) | Local::AwaitedValue(_) => {
                Err(wrong_kind(name, "a value", "a block", at))
            }
        }
    }

    /// Checks that each name in use has found its definition.
    pub(super) fn settle_names(&mut self) -> Result<()> {
        for index in 0..self.locals.awaited.len() {
            let (name, at) = self.locals.awaited[index];
            let kind = match self.locals.entry(name) {
                Local::AwaitedValue(_) => "value",
                Local::AwaitedBlock(_) => "block",
                _ => continue,
            };
            return Err(error(at, format!("the {kind} `%{name}` is not defined")));
        }
        self.mir.func.forward_copies(&self.locals.copies);
        Ok(())
    }

    /// Registers for a value of type `ty`, which nothing defines yet.
    pub(super) fn new_regs(&mut self, ty: Ty, at: usize) -> Result<Regs> {
        Ok(self.types.leaves(ty, at)?.iter().map(|leaf| self.mir.func.add_reg(leaf.0)).collect())
    }

    pub(super) fn unpack(&self, value: Value) -> Regs {
        match value {
            Value::Void => Regs::new(),
            Value::Reg(reg) => Regs::from_slice(&[reg]),
            Value::Aggregate(_, list) => Regs::from_slice(&self.locals.members[list.range()]),
        }
    }

    #[inline]
    pub(super) fn type_of(&self, value: Value) -> Ty {
        match value {
            Value::Void => Ty::Void,
            Value::Reg(reg) => Ty::Value(self.mir.ty(reg)),
            Value::Aggregate(ty, _) => ty,
        }
    }

    #[inline]
    fn check_type(&self, name: Name, value: Value, used_as: Ty, at: usize) -> Result<()> {
        let ty = self.type_of(value);
        if ty == used_as { Ok(()) } else { Err(self.wrong_type(name, ty, used_as, at)) }
    }

    #[cold]
    fn wrong_type(&self, name: Name, ty: Ty, used_as: Ty, at: usize) -> Diagnostic {
        let (ty, used_as) = (self.types.show(ty), self.types.show(used_as));
        wrong_kind(name, &format!("`{ty}`"), &format!("`{used_as}`"), at)
    }
}

#[cold]
fn wrong_kind(name: Name, kind: &str, used_as: &str, at: usize) -> Diagnostic {
    error(at, format!("`%{name}` is {kind}, but is used as {used_as}"))
}

#[cold]
fn defined_twice(name: Name, at: usize) -> Diagnostic {
    error(at, format!("`%{name}` is defined twice"))
}
