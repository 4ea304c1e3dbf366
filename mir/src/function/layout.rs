//! The order of blocks, and of the instructions in each.

use std::iter::successors;

use super::{BlockData, Function, InstData};
use crate::{Block, Cursor, Id, Inst, Opcode};

impl Function {
    pub fn entry(&self) -> Block {
        Block::new(0)
    }

    /// Adds an empty block at the end of the layout.
    pub fn add_block(&mut self) -> Block {
        let block = self.reserve_block();
        self.place_block(block);
        block
    }

    /// Makes a block that branches can name before [`Function::place_block`] lays it out.
    pub fn reserve_block(&mut self) -> Block {
        self.cfg_id.invalidate();
        self.blocks.push(BlockData::default())
    }

    /// Puts a reserved block at the end of the layout. The entry comes first.
    pub fn place_block(&mut self, block: Block) {
        self.cfg_id.invalidate();
        if let Some(last) = self.last_block.replace(block) {
            self.blocks[last].next = Some(block);
        }
    }

    pub fn add_block_after(&mut self, after: Block) -> Block {
        let block = self.reserve_block();
        self.blocks[block].next = self.blocks[after].next.replace(block);
        if self.last_block == Some(after) {
            self.last_block = Some(block);
        }
        block
    }

    /// The blocks in layout order.
    pub fn layout(&self) -> impl Iterator<Item = Block> {
        successors(self.last_block.map(|_| self.entry()), |&block| self.blocks[block].next)
    }

    /// Makes `order`, which starts with the entry, the layout. Blocks outside it must be empty.
    pub fn set_layout(&mut self, order: &[Block]) {
        self.cfg_id.invalidate();
        for (index, &block) in order.iter().enumerate() {
            self.blocks[block].next = order.get(index + 1).copied();
        }
        self.last_block = order.last().copied();
    }

    /// Takes the blocks that have no instructions out of the layout.
    pub fn drop_empty_blocks(&mut self) {
        self.cfg_id.invalidate();
        let mut last = self.entry();
        while let Some(next) = self.blocks[last].next {
            if self.first_inst(next).is_some() {
                last = next;
            } else {
                self.blocks[last].next = self.blocks[next].next;
            }
        }
        self.last_block = Some(last);
    }

    /// The block that holds `inst`; `None` once it is erased.
    #[inline]
    pub fn block_of(&self, inst: Inst) -> Option<Block> {
        self[inst].block
    }

    #[inline]
    pub fn first_inst(&self, block: Block) -> Option<Inst> {
        self.blocks[block].first
    }

    /// In a finished block, the terminator.
    #[inline]
    pub fn last_inst(&self, block: Block) -> Option<Inst> {
        self.blocks[block].last
    }

    #[inline]
    pub fn next_inst(&self, inst: Inst) -> Option<Inst> {
        self[inst].next
    }

    #[inline]
    pub fn prev_inst(&self, inst: Inst) -> Option<Inst> {
        self[inst].prev
    }

    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> {
        successors(self.first_inst(block), |&inst| self.next_inst(inst))
    }

    #[inline]
    pub fn insts_reversed(&self, block: Block) -> impl Iterator<Item = Inst> {
        successors(self.last_inst(block), |&inst| self.prev_inst(inst))
    }

    /// The last instruction of `block`, if it has this opcode.
    #[inline]
    pub fn terminator_if(&self, block: Block, opcode: Opcode) -> Option<Inst> {
        self.last_inst(block).filter(|&last| self[last].opcode == opcode)
    }

    /// Where the terminator of `block` may go. A block can appear more than once.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        let terminator = self.last_inst(block).filter(|&last| self[last].opcode.is_terminator());
        terminator.map_or(&[], |inst| self.blocks_of(inst))
    }

    /// The `G_LANDINGPAD` that follows the phis of `block`, if there is one.
    pub fn landing_pad(&self, block: Block) -> Option<Inst> {
        let first = self.insts(block).find(|&inst| self[inst].opcode != Opcode::Phi);
        first.filter(|&inst| self[inst].opcode == Opcode::LandingPad)
    }

    /// The place after the phis and the landing pad of `block`.
    pub fn start_of(&self, block: Block) -> Cursor {
        let leads = |inst: Inst| matches!(self[inst].opcode, Opcode::Phi | Opcode::LandingPad);
        let first = self.insts(block).find(|&inst| !leads(inst));
        first.map_or(Cursor::End(block), Cursor::Before)
    }

    /// The place before the terminator of `block`, or its end while it has none.
    pub fn end_of(&self, block: Block) -> Cursor {
        let terminator = self.last_inst(block).filter(|&last| self[last].opcode.is_terminator());
        terminator.map_or(Cursor::End(block), Cursor::Before)
    }

    /// Moves `first` and all after it to a new block, and leaves its old block unterminated.
    pub fn split_block(&mut self, first: Inst) -> Block {
        let head = self[first].block.expect("an erased instruction is no place to split");
        let tail = self.add_block_after(head);
        let prev = self.insts[first].prev.take();
        self.blocks[tail].first = Some(first);
        self.blocks[tail].last = std::mem::replace(&mut self.blocks[head].last, prev);
        *self.link_after(head, prev) = None;
        let mut next = Some(first);
        while let Some(inst) = next {
            self.insts[inst].block = Some(tail);
            next = self[inst].next;
        }
        let mut targets = self.successors(tail).to_vec();
        targets.sort_unstable();
        targets.dedup();
        for target in targets {
            self.rename_predecessor(target, head, tail);
        }
        tail
    }

    /// Moves `inst` to another place.
    pub fn move_inst(&mut self, inst: Inst, to: Cursor) {
        self.unlink(inst);
        let (block, prev, next) = self.neighbours(to);
        *self.link_after(block, prev) = Some(inst);
        *self.link_before(block, next) = Some(inst);
        let data = &mut self.insts[inst];
        data.block = Some(block);
        data.prev = prev;
        data.next = next;
    }

    /// Adds an instruction to the arena, and puts it in its place.
    #[inline(always)]
    pub(super) fn push_inst(&mut self, data: InstData, at: Cursor) -> Inst {
        let (block, prev, next) = self.neighbours(at);
        let inst = self.insts.push(InstData { block: Some(block), prev, next, ..data });
        *self.link_after(block, prev) = Some(inst);
        *self.link_before(block, next) = Some(inst);
        inst
    }

    /// The block of `cursor`, and the instructions before and after it.
    #[inline(always)]
    fn neighbours(&self, cursor: Cursor) -> (Block, Option<Inst>, Option<Inst>) {
        match cursor {
            Cursor::End(block) => (block, self.blocks[block].last, None),
            Cursor::Before(next) => {
                let block = self[next].block.expect("the cursor's instruction was erased");
                (block, self[next].prev, Some(next))
            }
        }
    }

    pub(super) fn unlink(&mut self, inst: Inst) {
        let data = &mut self.insts[inst];
        let block = data.block.take().expect("an instruction is erased once");
        let InstData { prev, next, .. } = *data;
        *self.link_after(block, prev) = next;
        *self.link_before(block, next) = prev;
    }

    /// The forward link that leaves `prev`, or the start of `block`.
    #[inline]
    fn link_after(&mut self, block: Block, prev: Option<Inst>) -> &mut Option<Inst> {
        match prev {
            Some(prev) => &mut self.insts[prev].next,
            None => &mut self.blocks[block].first,
        }
    }

    /// The backward link that leaves `next`, or the end of `block`.
    #[inline]
    fn link_before(&mut self, block: Block, next: Option<Inst>) -> &mut Option<Inst> {
        match next {
            Some(next) => &mut self.insts[next].prev,
            None => {
                // The last instruction decides where the block leads.
                self.cfg_id.invalidate();
                &mut self.blocks[block].last
            }
        }
    }
}
