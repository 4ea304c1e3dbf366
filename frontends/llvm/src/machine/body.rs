//! Builds one function: its virtual registers, its blocks and the ways out of those.
//!
//! LLVM does not tell floats from integers, so each of its registers is an integer here. One that an
//! operation on floats defines has a twin of the float type, which such operations then read.

use foldhash::HashMap;
use legato_mir::llvm::LlvmTarget;
use legato_mir::{Block, Builder, Cursor, Extension, Function, Opcode, Position, Reg, Slot, Type};

use super::Symbols;
use super::document::{Document, TextBlock};
use super::line::{Line, as_float, leading_number, parenthesized_type, register_name};
use super::physical::PhysicalRegisters;
use crate::{Result, error, unsupported};

pub struct Body<'a, 'b> {
    pub mir: Builder<'b>,
    pub symbols: &'b mut Symbols,
    pub targets: &'b [&'static LlvmTarget],
    pub physical: PhysicalRegisters,
    /// That of the current line.
    pub at: Position,
    regs: HashMap<&'a str, Reg>,
    float_twins: HashMap<&'a str, Reg>,
    blocks: HashMap<&'a str, Block>,
    slots: HashMap<i64, Slot>,
}

pub fn build(
    document: &Document,
    symbols: &mut Symbols,
    targets: &[&'static LlvmTarget],
) -> Result<Function> {
    let mut func = Function::default();
    // LLVM's first block may have predecessors, so one more comes before it.
    let entry = func.add_block();
    let mut body = Body {
        mir: Builder::new(&mut func, Cursor::End(entry)),
        symbols,
        targets,
        physical: PhysicalRegisters::default(),
        at: document.at,
        regs: HashMap::default(),
        float_twins: HashMap::default(),
        blocks: HashMap::default(),
        slots: HashMap::default(),
    };
    body.declare_names(document)?;
    body.move_to(document.at);
    match document.blocks.first() {
        Some(first) => body.mir.br(body.blocks[first.number]),
        None => body.mir.ret(&[]),
    };
    for (index, block) in document.blocks.iter().enumerate() {
        let next = document.blocks.get(index + 1).map(|next| body.blocks[next.number]);
        body.block(block, if block.is_dead_end { None } else { next })?;
    }
    body.add_parameters();
    Ok(func)
}

impl<'a> Body<'a, '_> {
    /// Makes all slots, blocks and registers, so that they can be used in any order.
    fn declare_names(&mut self, document: &Document<'a>) -> Result<()> {
        let func = &mut *self.mir.func;
        let defined_twice = |at, name: &str| error(at, format!("`{name}` is defined twice"));
        for &(id, slot) in &document.slots {
            if self.slots.insert(id, func.slots.push(slot)).is_some() {
                return Err(defined_twice(document.at, &format!("%stack.{id}")));
            }
        }
        for block in &document.blocks {
            if self.blocks.insert(block.number, func.add_block()).is_some() {
                return Err(defined_twice(block.at, &format!("bb.{}", block.number)));
            }
        }
        for line in document.lines() {
            for result in line.results.iter().filter(|result| result.starts_with('%')) {
                let name = register_name(result);
                let ty = parenthesized_type(result)
                    .ok_or_else(|| unsupported(line.at, format_args!("the type of `{result}`")))?;
                if self.regs.insert(name, func.add_reg(ty)).is_some() {
                    return Err(defined_twice(line.at, name));
                }
            }
        }
        Ok(())
    }

    fn move_to(&mut self, at: Position) {
        self.at = at;
        self.mir.location = Some(self.mir.func.locations.push(at.into()));
    }

    /// `next` is the block that it falls through to, if any.
    fn block(&mut self, block: &TextBlock<'a>, next: Option<Block>) -> Result<()> {
        self.mir.cursor = Cursor::End(self.blocks[block.number]);
        self.move_to(block.at);
        let is_phi = |line: &&Line| line.opcode == "G_PHI";
        let phis = block.lines.iter().filter(is_phi);
        let mut lines = phis.chain(block.lines.iter().filter(|line| !is_phi(line)));
        while let Some(line) = lines.next() {
            self.move_to(line.at);
            match (line.opcode, &line.results[..], &line.operands[..]) {
                ("COPY", &[to], &[from]) if to.starts_with('$') || from.starts_with('$') => {
                    self.copy_physical(register_name(to), register_name(from))?;
                }
                ("G_BR", [], &[target]) => {
                    self.mir.br(self.block_named(target)?);
                    return Ok(());
                }
                ("G_BRCOND", [], &[condition, target]) => {
                    return self.conditional_branch(condition, target, lines.next(), next);
                }
                (opcode, ..) if self.targets.iter().any(|it| it.returns.contains(&opcode)) => {
                    return self.ret(&line.operands);
                }
                _ => self.instruction(line)?,
            }
        }
        if let Some(next) = next {
            self.mir.br(next);
        } else if block.is_dead_end && !self.physical.has_written() {
            self.mir.inst(Opcode::Unreachable, &[], &[], legato_mir::Imm::None);
        } else {
            self.ret(&[])?;
        }
        Ok(())
    }

    /// The other way is that of the `following` line, or else leads to the `next` block.
    fn conditional_branch(
        &mut self,
        condition: &str,
        target: &str,
        following: Option<&Line>,
        next: Option<Block>,
    ) -> Result<()> {
        let otherwise = match following.map(|line| (line.opcode, &line.operands[..])) {
            Some(("G_BR", &[other])) => Some(self.block_named(other)?),
            Some(_) => None,
            None => next,
        };
        let otherwise =
            otherwise.ok_or_else(|| error(self.at, "expected a G_BR after the G_BRCOND"))?;
        let condition = self.operand(register_name(condition), Type::I1, Extension::Zero)?;
        self.mir.br_cond(condition, self.block_named(target)?, otherwise);
        Ok(())
    }

    fn undefined(&self, name: &str) -> legato_mir::Diagnostic {
        error(self.at, format!("`{name}` is never defined"))
    }

    /// `%bb.3.name`
    pub fn block_named(&self, name: &str) -> Result<Block> {
        let number = leading_number(name.trim_start_matches("%bb."));
        self.blocks.get(number).copied().ok_or_else(|| self.undefined(name))
    }

    /// `%stack.3.name`
    pub fn slot_named(&self, name: &str) -> Result<Slot> {
        let id = leading_number(name.trim_start_matches("%stack.")).parse().ok();
        id.and_then(|id| self.slots.get(&id).copied()).ok_or_else(|| self.undefined(name))
    }

    /// A virtual register, as the integer or the pointer that LLVM says it is.
    pub fn reg(&self, name: &str) -> Result<Reg> {
        self.regs.get(name).copied().ok_or_else(|| self.undefined(name))
    }

    pub fn type_of(&self, name: &str) -> Result<Type> {
        Ok(self.mir.ty(self.reg(name)?))
    }

    /// `ty` with floats as wide as its elements.
    pub fn float_type(&self, ty: Type) -> Result<Type> {
        as_float(ty).ok_or_else(|| error(self.at, format!("{ty} holds no floats")))
    }

    /// The value of a virtual register as a `ty`.
    pub fn operand(&mut self, name: &str, ty: Type, extension: Extension) -> Result<Reg> {
        match self.float_twins.get(name) {
            Some(&twin) if self.mir.ty(twin) == ty => Ok(twin),
            _ => Ok(self.convert(self.reg(name)?, ty, extension)),
        }
    }

    /// Gives a virtual register a `value` of any type.
    pub fn define(&mut self, name: &'a str, value: Reg) -> Result<()> {
        let reg = self.reg(name)?;
        let ty = self.mir.ty(reg);
        if as_float(ty) == Some(self.mir.ty(value)) {
            self.float_twins.insert(name, value);
        }
        let value = self.convert(value, ty, Extension::Zero);
        self.mir.copy(reg, value);
        Ok(())
    }

    /// An integer is extended or truncated, and any other value keeps its low bits.
    fn convert(&mut self, value: Reg, to: Type, extension: Extension) -> Reg {
        let from = self.mir.ty(value);
        if from == to {
            value
        } else if from.bits() == to.bits() {
            self.mir.cast(Opcode::Bitcast, to, value)
        } else if from.is_int() && to.is_int() && from.same_shape(to) {
            self.mir.extend_or_truncate(value, to, extension)
        } else {
            self.mir.cast(Opcode::Reinterpret, to, value)
        }
    }
}
