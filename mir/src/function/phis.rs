//! Reads and edits the entries of phis: for each predecessor, a value.

use super::Function;
use crate::{Block, Imm, Inst, Opcode, Reg, Regs};

/// A phi of up to this many entries is searched. A larger one is indexed.
const SMALL_PHI: usize = 32;

impl Function {
    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> {
        self.insts(block).take_while(|&inst| self[inst].opcode == Opcode::Phi)
    }

    #[inline]
    pub fn has_phis(&self, block: Block) -> bool {
        self.first_inst(block).is_some_and(|first| self[first].opcode == Opcode::Phi)
    }

    #[inline]
    pub fn phi_entries(&self, phi: Inst) -> impl Iterator<Item = (Block, Reg)> {
        self.blocks_of(phi).iter().copied().zip(self.uses(phi).iter().copied())
    }

    pub fn set_phi_entries(&mut self, phi: Inst, entries: &[(Block, Reg)]) {
        let sources = self.add_blocks(entries.iter().map(|&(source, _)| source));
        let values: Regs = entries.iter().map(|&(_, value)| value).collect();
        self.set_imm(phi, sources);
        self.set_uses(phi, &values);
    }

    /// Keeps the entries for the predecessors that `keep` accepts.
    pub fn retain_phi_entries(&mut self, phi: Inst, keep: impl Fn(Block) -> bool) {
        let data = &mut self.insts[phi];
        let sources = &mut self.block_lists[data.imm.blocks().range()];
        let (_, values) = data.operands.split_mut(&mut self.operands);
        let mut kept = 0;
        for index in 0..sources.len() {
            if keep(sources[index]) {
                sources[kept] = sources[index];
                values[kept] = values[index];
                kept += 1;
            } else {
                self.regs[values[index]].uses -= 1;
            }
        }
        data.operands.truncate_uses(kept);
        data.imm = Imm::Blocks(data.imm.blocks().truncated(kept));
    }

    /// Calls `edit` with each phi of `block`.
    pub fn edit_phis(&mut self, block: Block, mut edit: impl FnMut(&mut Function, Inst)) {
        let mut next = self.first_inst(block);
        while let Some(phi) = next.filter(|&inst| self[inst].opcode == Opcode::Phi) {
            next = self.next_inst(phi);
            edit(self, phi);
        }
    }

    /// Tells the phis of `block` that what came from `old` now comes from `new`.
    pub fn rename_predecessor(&mut self, block: Block, old: Block, new: Block) {
        self.edit_phis(block, |func, phi| {
            let Some(index) = func.find_phi_entry(phi, old) else { return };
            func.blocks_of_mut(phi)[index] = new;
            if func.blocks_of(phi).len() > SMALL_PHI {
                func.phi_index.insert((phi, new), index);
            }
        });
    }

    /// A large phi is indexed when it is first searched, so that renaming all of its entries takes
    /// linear time. Other edits do not update the index, so each hit is checked.
    fn find_phi_entry(&mut self, phi: Inst, source: Block) -> Option<usize> {
        let sources = &self.block_lists[self.insts[phi].imm.blocks().range()];
        if sources.len() > SMALL_PHI {
            if let Some(&index) = self.phi_index.get(&(phi, source))
                && sources.get(index) == Some(&source)
            {
                return Some(index);
            }
            let entries = sources.iter().enumerate();
            self.phi_index.extend(entries.map(|(index, &source)| ((phi, source), index)));
        }
        sources.iter().position(|&other| other == source)
    }
}
