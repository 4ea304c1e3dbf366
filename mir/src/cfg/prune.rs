//! Removes the blocks that the entry does not lead to.

use crate::{Block, Builder, Cursor, Function, Id, IdVec, Imm, Inst, Opcode, Position, Reg};

#[derive(Default)]
pub struct Pruner {
    is_reached: IdVec<Block, bool>,
    blocks: Vec<Block>,
}

impl Pruner {
    /// Unreachable code may define a value in terms of itself, which no pass should have to fear.
    /// A block whose address is taken stays, with nothing but a `G_UNREACHABLE`.
    pub fn remove_unreachable_blocks(&mut self, func: &mut Function) {
        self.is_reached.reset(func.block_count(), false);
        self.is_reached[func.entry()] = true;
        self.blocks.clear();
        self.blocks.push(func.entry());
        while let Some(block) = self.blocks.pop() {
            let is_new = |&&next: &&Block| !std::mem::replace(&mut self.is_reached[next], true);
            self.blocks.extend(func.successors(block).iter().filter(is_new));
        }
        if self.is_reached.iter().all(|&is_reached| is_reached) {
            return;
        }
        self.blocks.extend(func.layout().filter(|&block| self.is_reached[block]));
        let mut addressed: Vec<Block> = func.labels.iter().map(|&(_, block)| block).collect();
        for inst in (0..func.inst_count()).map(Inst::new) {
            match (func.block_of(inst), func[inst].opcode) {
                (None, _) => {}
                (Some(block), _) if !self.is_reached[block] => func.erase(inst),
                (_, Opcode::Phi) => self.prune_phi(func, inst),
                (_, Opcode::BlockAddr) => addressed.push(func.blocks_of(inst)[0]),
                _ => {}
            }
        }
        for block in addressed {
            if func.last_inst(block).is_none() {
                let mut builder =
                    Builder { func, cursor: Cursor::End(block), position: Position::NONE };
                builder.inst(Opcode::Unreachable, &[], &[], Imm::None);
                self.blocks.push(block);
            }
        }
        func.set_layout(&self.blocks);
    }

    fn prune_phi(&self, func: &mut Function, phi: Inst) {
        if func.blocks_of(phi).iter().all(|&block| self.is_reached[block]) {
            return;
        }
        let entries = func.blocks_of(phi).iter().zip(func.uses(phi));
        let (blocks, values): (Vec<Block>, Vec<Reg>) =
            entries.filter(|&(&block, _)| self.is_reached[block]).unzip();
        let blocks = func.add_blocks(blocks);
        func.set_imm(phi, blocks);
        func.set_uses(phi, &values);
    }
}
