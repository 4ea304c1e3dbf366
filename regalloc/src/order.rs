//! The order in which the allocator scans the blocks, and the positions of their ops.
//!
//! It is a topological order of the forward edges, changed so that the blocks of each loop lie
//! together. Each block thus comes after its dominators. Where it is free to, it follows the order of the
//! input, in which a split edge comes right after its branch. That keeps live ranges short.
//!
//! A block's *rank* is its index in this order. Its entry and each of its
//! ops have a *position*, which counts on from block to block.
//!
//! To the rest of the allocator, a [`Loop`] is the stretch of blocks that a backward edge spans, grown
//! until all such stretches nest. In a reducible graph those are the function's own loops. In any
//! other they still hold every cycle, which is all that liveness needs to be right.

use std::ops::Index;

use legato_mir::IdVec;

use crate::{Block, Function};

/// Frequencies are integers here, so that their running sums are exact. This is the entry block's.
const ONCE: f32 = 1024.0;
const HOTTEST: u32 = 1 << 30;

#[derive(Clone, Copy)]
pub(crate) struct OrderedBlock {
    pub id: Block,
    /// The position of its entry. Those of its ops follow, up to `end`.
    pub start: u32,
    pub end: u32,
    /// At least 1.
    pub frequency: u32,
    /// An index into [`Order::loops`].
    pub innermost_loop: u32,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Loop {
    /// The ranks of its first and last blocks.
    pub header: u32,
    last: u32,
    /// Its positions.
    pub start: u32,
    pub end: u32,
    pub parent: u32,
    pub depth: u32,
}

#[derive(Default)]
pub(crate) struct Order {
    /// By rank.
    pub blocks: Vec<OrderedBlock>,
    /// By the rank of their headers. The first is the whole function.
    pub loops: Vec<Loop>,
    ranks: IdVec<Block, u32>,
    /// The blocks in the postorder of the forward edges, so that the entry is the last.
    postorder: Vec<Block>,
    /// The blocks that the depth-first walk is inside of, with how many successors each has left.
    path: Vec<(Block, usize)>,
    /// For each block, how many blocks the loop that it heads has, or else 1.
    sizes: IdVec<Block, u32>,
    /// For each header, the first rank in its loop that is not yet given out.
    free_ranks: IdVec<Block, u32>,
    /// The loops found so far that no other holds, from the last to the first.
    outermost: Vec<Loop>,
}

impl Index<Block> for Order {
    type Output = OrderedBlock;

    #[inline]
    fn index(&self, block: Block) -> &OrderedBlock {
        &self.blocks[self.rank(block)]
    }
}

impl Order {
    pub fn compute(&mut self, func: &Function) {
        self.walk(func);
        self.rank_blocks(func);
        self.number_positions(func);
        self.find_loops(func);
        if self.loops.len() > 1 {
            self.nest_loops();
        }
    }

    #[inline]
    pub fn rank(&self, block: Block) -> usize {
        self.ranks[block] as usize
    }

    #[inline]
    pub fn loop_of(&self, block: &OrderedBlock) -> &Loop {
        &self.loops[block.innermost_loop as usize]
    }

    pub fn position_count(&self) -> usize {
        self.loops[0].end as usize
    }

    /// Finds the postorder and the sizes. A block's size is zero until the walk has come to it.
    fn walk(&mut self, func: &Function) {
        self.postorder.clear();
        self.sizes.reset(func.blocks.len(), 0);
        self.path.push((Block::FIRST, func.successors(Block::FIRST).len()));
        while let Some((block, remaining)) = self.path.last_mut() {
            let block = *block;
            if *remaining == 0 {
                self.postorder.push(block);
                self.path.pop();
                continue;
            }
            *remaining -= 1;
            let next = func.successors(block)[*remaining];
            let is_forward =
                func.blocks[next].postorder_number < func.blocks[block].postorder_number;
            if is_forward && self.sizes[next] == 0 {
                self.sizes[next] = 1;
                self.path.push((next, func.successors(next).len()));
            }
        }
        for &block in &self.postorder {
            if let Some(header) = func.blocks[block].enclosing_loop {
                self.sizes[header] += self.sizes[block];
            }
        }
    }

    /// Each block takes the next free ranks in the loop around it: one, and more for a loop of its own.
    fn rank_blocks(&mut self, func: &Function) {
        let count = func.blocks.len();
        let entry =
            OrderedBlock { id: Block::FIRST, start: 0, end: 0, frequency: 0, innermost_loop: 0 };
        self.blocks.clear();
        self.blocks.resize(count, entry);
        self.ranks.reset(count, 0);
        self.free_ranks.reset(count, 1);
        for &block in self.postorder.iter().rev().skip(1) {
            let header = func.blocks[block].enclosing_loop.unwrap_or(Block::FIRST);
            let rank = self.free_ranks[header];
            self.free_ranks[header] += self.sizes[block];
            self.free_ranks[block] = rank + 1;
            self.ranks[block] = rank;
            self.blocks[rank as usize].id = block;
        }
    }

    fn number_positions(&mut self, func: &Function) {
        let mut position = 0;
        for block in &mut self.blocks {
            block.start = position;
            position += 1 + func.ops_of(block.id).len() as u32;
            block.end = position;
            block.frequency = ((func.blocks[block.id].frequency * ONCE) as u32).clamp(1, HOTTEST);
        }
    }

    /// Goes from the last block to the first, so that a loop can swallow those that start within it.
    fn find_loops(&mut self, func: &Function) {
        self.loops.clear();
        self.outermost.clear();
        for (rank, block) in self.blocks.iter().enumerate().skip(1).rev() {
            let sources = func.predecessors(block.id).iter();
            let mut last = sources.map(|&source| self.ranks[source]).max().unwrap_or(0);
            if last < rank as u32 {
                continue;
            }
            while let Some(inner) = self.outermost.pop_if(|inner| inner.header <= last) {
                last = last.max(inner.last);
            }
            let end = self.blocks[last as usize].end;
            let found =
                Loop { header: rank as u32, last, start: block.start, end, ..Loop::default() };
            self.outermost.push(found);
            self.loops.push(found);
        }
        let last = self.blocks.len() - 1;
        self.loops.push(Loop { last: last as u32, end: self.blocks[last].end, ..Loop::default() });
        self.loops.reverse();
    }

    /// Gives each loop its parent and its depth, and each block its innermost loop.
    fn nest_loops(&mut self) {
        let mut current = 0;
        let mut next = 1;
        for (rank, block) in (0..).zip(&mut self.blocks) {
            while self.loops[current].last < rank {
                current = self.loops[current].parent as usize;
            }
            if self.loops.get(next).is_some_and(|next| next.header == rank) {
                self.loops[next].parent = current as u32;
                self.loops[next].depth = self.loops[current].depth + 1;
                current = next;
                next += 1;
            }
            block.innermost_loop = current as u32;
        }
    }
}
