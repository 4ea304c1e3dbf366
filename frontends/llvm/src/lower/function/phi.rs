//! Phis.
//!
//! A phi's constants belong in its predecessors, which may come later in the input. So a phi is made
//! without operands, and gets them once all blocks stand. For each predecessor, and only once for
//! each, the reader then calls `enter_edge`, lowers the operand and calls `add_incoming`. After the
//! last it calls `complete_phi`.

use std::ops::Range;

use legato_mir::{Block, Diagnostic, Id, IdVec, Imm, Inst, LocationId, Opcode, Position, Reg};

use super::{Lowering, Value, regs};
use crate::lower::types::Ty;
use crate::{Result, error};

/// A phi that has no operands yet. It is one MIR instruction for each register, all in a row.
#[derive(Clone, Copy)]
pub struct Phi {
    block: Block,
    location: Option<LocationId>,
    first: Inst,
    reg_count: u32,
}

/// The operands so far of the phi that is being completed.
#[derive(Default)]
pub(super) struct Incoming {
    blocks: Vec<Block>,
    /// All registers of the first value, then all of the second, and so on.
    regs: Vec<Reg>,
}

impl Lowering<'_> {
    pub fn phi(&mut self, ty: Ty, at: Position) -> Result<(Value, Phi)> {
        let first = Inst::new(self.mir.func.inst_count());
        let phi = Phi { block: self.block, location: self.mir.location, first, reg_count: 1 };
        if let Ty::Value(ty) = ty {
            return Ok((Value::Reg(self.emit_value(Opcode::Phi, ty, [], Imm::None)), phi));
        }
        let regs = self.new_regs(ty, at)?;
        for &reg in &regs {
            self.mir.inst(Opcode::Phi, &[reg], &[], Imm::None);
        }
        Ok((self.pack(ty, &regs), Phi { reg_count: regs.len() as u32, ..phi }))
    }

    /// Goes to where the operand for `predecessor` belongs. `false` if MIR has no such edge, and so
    /// needs no operand.
    #[inline]
    pub fn enter_edge(&mut self, phi: Phi, predecessor: Block) -> bool {
        let source = match self.memory.changed_edges.get(&[predecessor, phi.block]) {
            None => predecessor,
            Some(&Some(between)) => between,
            Some(None) => return false,
        };
        self.block = source;
        self.mir.cursor = self.mir.func.end_of(source);
        self.mir.location = phi.location;
        true
    }

    /// The operand for the edge that was entered last.
    #[inline]
    pub fn add_incoming(&mut self, value: Value) {
        let memory = &mut *self.memory;
        memory.incoming.blocks.push(self.block);
        for &reg in regs(&memory.members, &value) {
            memory.incoming.regs.push(reg);
        }
    }

    pub fn complete_phi(&mut self, phi: Phi) {
        let func = &mut *self.mir.func;
        let incoming = &mut self.memory.incoming;
        let count = phi.reg_count as usize;
        for index in 0..count {
            let inst = Inst::new(phi.first.index() + index);
            let blocks = func.add_blocks(incoming.blocks.iter().copied());
            func.set_imm(inst, blocks);
            if count == 1 {
                func.set_uses(inst, &incoming.regs);
            } else {
                let uses = incoming.regs.iter().copied().skip(index).step_by(count);
                func.set_uses(inst, &Vec::from_iter(uses));
            }
        }
        incoming.clear();
    }
}

impl Incoming {
    pub fn clear(&mut self) {
        self.blocks.clear();
        self.regs.clear();
    }
}

/// The phis of a body that wait for their operands. A `V` is what a reader finds a value by.
pub struct PendingPhis<V> {
    phis: Vec<PendingPhi>,
    entries: Vec<(Block, V)>,
    /// For each block, one more than the index of the last entry that comes from it.
    latest: IdVec<Block, usize>,
    /// The index of the next phi's first entry.
    first_entry: usize,
}

pub struct PendingPhi {
    pub phi: Phi,
    pub ty: Ty,
    pub at: Position,
    /// For [`PendingPhis::entry`].
    pub entries: Range<usize>,
}

impl<V> Default for PendingPhis<V> {
    fn default() -> Self {
        Self { phis: Vec::new(), entries: Vec::new(), latest: IdVec::default(), first_entry: 0 }
    }
}

impl<V> PendingPhis<V> {
    pub fn clear(&mut self) {
        self.phis.clear();
        self.entries.clear();
        self.latest.clear();
        self.first_entry = 0;
    }

    /// Gives the next phi an entry. If it has one for that block already, it gives that one's value,
    /// which must be the same.
    #[inline]
    pub fn add_entry(&mut self, block: Block, value: V) -> Option<&V> {
        self.latest.grow(block.index() + 1, 0);
        if self.latest[block] > self.first_entry {
            return Some(&self.entries[self.latest[block] - 1].1);
        }
        self.entries.push((block, value));
        self.latest[block] = self.entries.len();
        None
    }

    /// Comes after the phi's entries.
    #[inline]
    pub fn add(&mut self, phi: Phi, ty: Ty, at: Position) {
        let entries = self.first_entry..self.entries.len();
        self.first_entry = entries.end;
        self.phis.push(PendingPhi { phi, ty, at, entries });
    }

    pub fn pop(&mut self) -> Option<PendingPhi> {
        self.phis.pop()
    }

    #[inline]
    pub fn entry(&self, index: usize) -> (Block, &V) {
        let (block, value) = &self.entries[index];
        (*block, value)
    }
}

#[cold]
pub fn conflicting_entries(at: Position) -> Diagnostic {
    error(at, "this `phi` has another value for the same block")
}
