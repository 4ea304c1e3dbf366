//! Removes the blocks that the entry does not lead to.

use super::{Analyses, Cfg};
use crate::{Block, Builder, Cursor, Function, Id, Imm, Inst, Opcode};

/// Unreachable code may define a value in terms of itself, so passes start by removing it. A block
/// whose address is taken stays, with nothing but a `G_UNREACHABLE`.
pub fn remove_unreachable_blocks(func: &mut Function, analyses: &mut Analyses) {
    let cfg = analyses.cfg(func);
    let is_dead = |block| !cfg.is_reachable(block) && func.first_inst(block).is_some();
    if cfg.reverse_postorder().len() < func.block_count()
        && (0..func.block_count()).map(Block::new).any(is_dead)
    {
        remove(func, cfg);
    }
}

fn remove(func: &mut Function, cfg: &Cfg) {
    let mut layout = Vec::with_capacity(func.block_count());
    layout.extend(func.layout().filter(|&block| cfg.is_reachable(block)));
    for block in (0..func.block_count()).map(Block::new).filter(|&it| !cfg.is_reachable(it)) {
        while let Some(inst) = func.last_inst(block) {
            func.erase(inst);
        }
    }
    let phis: Vec<Inst> = func.find_all(Opcode::Phi).collect();
    for phi in phis {
        func.retain_phi_entries(phi, |source| cfg.is_reachable(source));
    }
    let mut addressed: Vec<Block> = func.labels.iter().map(|&(_, block)| block).collect();
    addressed.extend(func.find_all(Opcode::BlockAddr).map(|inst| func.blocks_of(inst)[0]));
    for block in addressed {
        if func.last_inst(block).is_none() {
            Builder::new(func, Cursor::End(block)).inst(Opcode::Unreachable, &[], &[], Imm::None);
            layout.push(block);
        }
    }
    func.set_layout(&layout);
}
