//! Phis.
//!
//! A phi's constants belong in its predecessors, which may come later in the input. So a phi is made
//! without operands, and gets them once all blocks stand. For each predecessor, and only once for
//! each, the reader then calls `enter_edge`, lowers the operand and calls `add_incoming`. After the
//! last it calls `complete_phi`.

use legato_mir::{Block, Id, Imm, Inst, LocationId, Opcode, Position, Reg};

use super::{Lowering, Value, regs};
use crate::Result;
use crate::lower::types::Ty;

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
        let regs = self.new_regs(ty, at)?;
        let phi = Phi {
            block: self.block,
            location: self.mir.location,
            first: Inst::new(self.mir.func.inst_count()),
            reg_count: regs.len() as u32,
        };
        for &reg in &regs {
            self.mir.inst(Opcode::Phi, &[reg], &[], Imm::None);
        }
        Ok((self.pack(ty, &regs), phi))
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
