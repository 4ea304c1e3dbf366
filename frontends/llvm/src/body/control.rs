//! Terminators and phis.
//!
//! A phi's constants belong in its predecessors, which may come later in the text. So its values
//! are passed over at first, and read once all blocks stand.

use std::ops::Range;

use foldhash::HashMap;
use legato_mir::{Block, Id, IdVec, Imm, Inst, List, LocationId, Opcode, Regs, Type};
use smallvec::{SmallVec, smallvec};

use super::{Body, Value};
use crate::types::Ty;
use crate::{Result, attributes, error};

type Blocks = SmallVec<[Block; 8]>;

struct Phi {
    ty: Ty,
    block: Block,
    location: Option<LocationId>,
    /// The indices of its instructions, one for each register.
    insts: Range<usize>,
    entries: List<Entry>,
}

#[derive(Clone)]
struct Entry {
    block: Block,
    /// The text of the value.
    value: Range<usize>,
}

#[derive(Default)]
pub struct Phis {
    waiting: Vec<Phi>,
    entries: Vec<Entry>,
    /// For each block, the last of `entries` that comes from it.
    latest: IdVec<Block, Option<usize>>,
    /// The edges that MIR does not have as they are, with the block that lies on each, if any.
    pub detours: HashMap<[Block; 2], Option<Block>>,
}

impl Phis {
    pub fn clear(&mut self) {
        self.waiting.clear();
        self.entries.clear();
        self.latest.clear();
        self.detours = HashMap::default();
    }

    fn follow_detours(&mut self, entries: List<Entry>, target: Block) -> List<Entry> {
        let start = self.entries.len();
        for index in entries.range() {
            let Entry { block, value } = self.entries[index].clone();
            let source = self.detours.get(&[block, target]).copied().unwrap_or(Some(block));
            self.entries.extend(source.map(|block| Entry { block, value }));
        }
        List::since(&self.entries, start)
    }
}

impl Body<'_, '_> {
    pub(super) fn target(&mut self) -> Result<Block> {
        self.lexer.expect_word("label")?;
        self.block_reference()
    }

    pub(super) fn branch(&mut self) -> Result<()> {
        if self.lexer.peek() == b'l' {
            let target = self.target()?;
            self.mir.br(target);
            return Ok(());
        }
        let condition = self.typed_as(Type::I1)?;
        self.lexer.expect(b',')?;
        let yes = self.target()?;
        self.lexer.expect(b',')?;
        let no = self.target()?;
        // What `llvm.is.constant` guards may call a function that must not be called.
        if let Some(value) = self.mir.func.constant(condition).filter(|_| yes != no) {
            let [taken, dropped] = if value != 0 { [yes, no] } else { [no, yes] };
            self.phis.detours.insert([self.block, dropped], None);
            self.mir.br(taken);
            return Ok(());
        }
        let branch = self.mir.br_cond(condition, yes, no);
        if let Some(successor) = self.source.weights.unlikely(&self.lexer) {
            self.mir.func.mark_unlikely(branch, successor);
        }
        Ok(())
    }

    pub(super) fn ret(&mut self) -> Result<()> {
        let mut regs = Regs::new();
        self.types.expect(&mut self.lexer, self.result)?;
        if self.result != Ty::Void {
            self.operands(self.result, &mut regs)?;
        }
        self.mir.ret(&regs);
        Ok(())
    }

    pub(super) fn switch(&mut self) -> Result<()> {
        let value = self.typed_integer()?;
        self.lexer.expect(b',')?;
        let (mut uses, mut targets): (Regs, Blocks) = (smallvec![value], smallvec![self.target()?]);
        self.lexer.expect(b'[')?;
        while !self.lexer.eat(b']') {
            uses.push(self.typed_as(self.mir.ty(value))?);
            self.lexer.expect(b',')?;
            targets.push(self.target()?);
        }
        self.mir.with_blocks(Opcode::Switch, &[], &uses, &targets);
        Ok(())
    }

    pub(super) fn indirect_branch(&mut self) -> Result<()> {
        let (address, mut targets) = (self.typed_as(Type::P0)?, Blocks::new());
        self.lexer.expect(b',')?;
        self.lexer.expect(b'[')?;
        while self.lexer.has_item(targets.is_empty(), b']')? {
            targets.push(self.target()?);
        }
        if targets.is_empty() {
            self.effect(Opcode::Unreachable, &[]);
        } else {
            self.mir.with_blocks(Opcode::BrIndirect, &[], &[address], &targets);
        }
        Ok(())
    }

    pub(super) fn phi(&mut self) -> Result<Value> {
        attributes::skip_flags(&mut self.lexer)?;
        let (at, ty) = (self.lexer.at(), self.types.parse_sized(&mut self.lexer)?);
        let first_entry = self.phis.entries.len();
        // A phi in a block with no predecessor has no entry.
        let mut has_entry = self.lexer.peek() == b'[';
        while has_entry {
            self.phi_entry(first_entry)?;
            has_entry = self.lexer.eat_operand_comma();
        }
        let (regs, first_inst) = (self.new_regs(ty, at)?, self.mir.func.inst_count());
        for &reg in &regs {
            self.mir.inst(Opcode::Phi, &[reg], &[], Imm::None);
        }
        let entries = List::since(&self.phis.entries, first_entry);
        self.phis.waiting.push(Phi {
            ty,
            block: self.block,
            location: self.mir.location,
            insts: first_inst..first_inst + regs.len(),
            entries,
        });
        Ok(self.locals.pack(ty, &regs))
    }

    /// Notes one `[ value, %block ]`, unless the phi has an entry for that block already.
    fn phi_entry(&mut self, first_entry: usize) -> Result<()> {
        self.lexer.expect(b'[')?;
        let start = self.lexer.at();
        if self.lexer.peek() == b'%' {
            self.lexer.name(b'%')?;
        }
        while self.lexer.peek() != b',' {
            self.lexer.skip_item()?;
        }
        let value = start..self.lexer.at();
        self.lexer.advance(1);
        let block = self.block_reference()?;
        self.lexer.expect(b']')?;

        let Phis { entries, latest, .. } = self.phis;
        latest.grow(self.mir.func.block_count(), None);
        let Some(earlier) = latest[block].filter(|&index| index >= first_entry) else {
            latest[block] = Some(entries.len());
            entries.push(Entry { block, value });
            return Ok(());
        };
        let words = |range: Range<usize>| self.lexer.text()[range].split_ascii_whitespace();
        if !words(value).eq(words(entries[earlier].value.clone())) {
            return Err(error(start, "this `phi` has another value for the same block"));
        }
        Ok(())
    }

    pub(super) fn fill_phis(&mut self) -> Result<()> {
        let (mut values, mut uses) = (Regs::new(), Regs::new());
        while let Some(Phi { ty, block, location, insts, mut entries }) = self.phis.waiting.pop() {
            if !self.phis.detours.is_empty() {
                entries = self.phis.follow_detours(entries, block);
            }
            values.clear();
            for index in entries.range() {
                let Entry { block, value } = self.phis.entries[index].clone();
                self.lexer.seek(value.start);
                self.mir.cursor = self.mir.func.end_of(block);
                self.mir.location = location;
                self.operands(ty, &mut values)?;
                self.lexer.expect(b',')?;
            }
            for (leaf, inst) in insts.clone().map(Inst::new).enumerate() {
                uses.clear();
                uses.extend(values.iter().copied().skip(leaf).step_by(insts.len()));
                let blocks = self.phis.entries[entries.range()].iter().map(|entry| entry.block);
                let blocks = self.mir.func.add_blocks(blocks);
                self.mir.func.set_imm(inst, blocks);
                self.mir.func.set_uses(inst, &uses);
            }
        }
        Ok(())
    }
}
