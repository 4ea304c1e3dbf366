//! What has to be true of a whole function before its instructions are legalized one by one.

use legato_mir::{Align, Block, Builder, Function, Id, IdVec, Imm, Inst, Opcode, Reg, Type};

#[derive(Default)]
pub(crate) struct Reachability {
    is_reached: IdVec<Block, bool>,
    blocks: Vec<Block>,
}

impl Reachability {
    /// Unreachable code may define a value in terms of itself, which no pass should have to fear.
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
        func.set_layout(&self.blocks);
        for inst in (0..func.inst_count()).map(Inst::new) {
            match (func.block_of(inst), func[inst].opcode) {
                (None, _) => {}
                (Some(block), _) if !self.is_reached[block] => func.erase(inst),
                (_, Opcode::Phi) => self.prune_phi(func, inst),
                (_, Opcode::BlockAddr) => {
                    self.redirect(func.entry(), &mut func.blocks_of_mut(inst)[0])
                }
                _ => {}
            }
        }
        let entry = func.entry();
        func.labels.iter_mut().for_each(|(_, block)| self.redirect(entry, block));
    }

    /// No branch goes to the address of an unreachable block, so any other will do.
    fn redirect(&self, entry: Block, block: &mut Block) {
        if !self.is_reached[*block] {
            *block = entry;
        }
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

/// A slot that needs more alignment than the stack has becomes an aligned part of a larger one.
pub(crate) fn align_slots(func: &mut Function) {
    if func.slots.iter().all(|slot| slot.align <= Align::STACK) {
        return;
    }
    for inst in (0..func.inst_count()).map(Inst::new) {
        if let Imm::Slot(slot) = func[inst].imm
            && func.block_of(inst).is_some()
            && func.slots[slot].align > Align::STACK
        {
            let ([address], align) = (func.regs(inst), func.slots[slot].align);
            let mut builder = Builder::before(func, inst);
            let start = builder.frame_index(slot);
            let aligned = round_up(&mut builder, start, align);
            func.rename_def(aligned, address);
            func.erase(inst);
        }
    }
    for slot in func.slots.iter_mut().filter(|slot| slot.align > Align::STACK) {
        slot.size += slack(slot.align) as u32;
        slot.align = Align::STACK;
    }
}

/// The most that rounding an address on the stack up to `align` can add.
pub(crate) fn slack(align: Align) -> i64 {
    (align.bytes() - Align::STACK.bytes()) as i64
}

/// Rounds up an address that is aligned as the stack is.
pub(crate) fn round_up(builder: &mut Builder, address: Reg, align: Align) -> Reg {
    let beyond = builder.offset(address, slack(align));
    let mask = builder.constant(Type::I64, -(align.bytes() as i64));
    builder.op(Opcode::PtrMask, &[beyond, mask])
}
