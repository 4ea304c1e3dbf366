//! Copies a loop, or parts of it.

use foldhash::HashMap;
use legato_mir::{Block, Cursor, Function, Inst, Opcode, Reg};

use super::nest::{Loop, add_predecessor, incoming, terminator};
use crate::ssa::ValueMap;

/// What stands for each value and block in one copy. All others stand for themselves.
#[derive(Default)]
pub(super) struct Copier {
    values: ValueMap,
    blocks: HashMap<Block, Block>,
}

impl Copier {
    /// For the iteration that is entered with what `value` makes of each phi's entry for `source`.
    pub fn entering(func: &Function, lp: &Loop, source: Block, value: impl Fn(Reg) -> Reg) -> Self {
        let entry = |phi| (func.defs(phi)[0], value(incoming(func, phi, source)));
        Copier {
            values: ValueMap(func.phis(lp.header).map(entry).collect()),
            blocks: HashMap::default(),
        }
    }

    pub fn first_iteration(func: &Function, lp: &Loop) -> Self {
        Copier::entering(func, lp, lp.preheader, |value| value)
    }

    pub fn next_iteration(&self, func: &Function, lp: &Loop) -> Self {
        Copier::entering(func, lp, lp.latch, |value| self.value(value))
    }

    pub fn has(&self, reg: Reg) -> bool {
        self.values.0.contains_key(&reg)
    }

    pub fn set(&mut self, reg: Reg, copy: Reg) {
        self.values.0.insert(reg, copy);
    }

    pub fn value(&self, reg: Reg) -> Reg {
        self.values.get(reg)
    }

    pub fn block(&self, block: Block) -> Block {
        self.blocks.get(&block).copied().unwrap_or(block)
    }

    /// The copy of the terminator of `block`.
    pub fn branch(&self, func: &Function, block: Block) -> Inst {
        terminator(func, self.block(block))
    }

    pub fn copy_inst(&mut self, func: &mut Function, inst: Inst, at: Cursor) -> Inst {
        self.values.duplicate(func, inst, at)
    }

    /// Copies all blocks of `lp` to a place after `after`, but for the phis that have a value
    /// already. The copy leaves to where the loop does, and nothing enters it yet.
    pub fn copy_loop(&mut self, func: &mut Function, lp: &Loop, mut after: Block) {
        let mut insts = Vec::new();
        for &block in &lp.blocks {
            after = func.add_block_after(after);
            self.blocks.insert(block, after);
            let is_needed = |&inst: &Inst| !func.defs(inst).iter().any(|&reg| self.has(reg));
            insts.extend(func.insts(block).filter(is_needed).map(|inst| (inst, after)));
        }
        let copies: Vec<Inst> = insts
            .iter()
            .map(|&(inst, block)| self.copy_inst(func, inst, Cursor::End(block)))
            .collect();
        for (&(inst, _), copy) in insts.iter().zip(copies) {
            if !func.blocks_of(copy).is_empty() {
                func.blocks_of_mut(copy).iter_mut().for_each(|block| *block = self.block(*block));
            }
            // A phi may read what is defined further on.
            if func[inst].opcode == Opcode::Phi {
                for index in 0..func.uses(inst).len() {
                    func.set_use(copy, index, self.value(func.uses(inst)[index]));
                }
            }
        }
        for &block in &lp.blocks {
            let mut targets = func.successors(block).to_vec();
            targets.sort_unstable();
            targets.dedup();
            for target in targets.into_iter().filter(|&target| !lp.contains(target)) {
                add_predecessor(func, target, self.block(block), block, |_, reg| self.value(reg));
            }
        }
    }
}
