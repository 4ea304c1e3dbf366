//! The control-flow graph of a function: predecessors, reverse postorder and dominators.
//!
//! Each analysis keeps its flat buffers from one function to the next, and none recurses.

mod dominators;
mod frequency;
mod loops;
mod prune;

pub use dominators::Dominators;
pub use frequency::Profile;
pub use loops::Loops;
pub use prune::Pruner;

use crate::{Block, Function, IdVec};

/// The predecessors of each block, and a depth-first walk from the entry.
#[derive(Debug, Default)]
pub struct Cfg {
    /// Where each block's predecessors start and end in `predecessors`.
    spans: IdVec<Block, (u32, u32)>,
    predecessors: Vec<Block>,
    reverse_postorder: Vec<Block>,
    /// The reachable blocks in preorder, each with the preorder number of its parent in the walk.
    preorder: Vec<(Block, u32)>,
    numbers: IdVec<Block, Option<u32>>,
    /// The blocks that the walk is inside of, with how many successors each has left.
    path: Vec<(Block, u32)>,
}

impl Cfg {
    pub fn compute(&mut self, func: &Function) {
        self.find_predecessors(func);
        self.walk(func);
    }

    /// The distinct blocks that branch to `block`, unreachable ones included, in layout order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        let (start, end) = self.spans[block];
        &self.predecessors[start as usize..end as usize]
    }

    /// The reachable blocks. Where it is free to, a block's first successor follows it.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.numbers[block].is_some()
    }

    fn find_predecessors(&mut self, func: &Function) {
        self.spans.reset(func.block_count(), (0, 0));
        for &target in func.layout().flat_map(|block| func.successors(block)) {
            self.spans[target].1 += 1;
        }
        let mut edges = 0;
        for span in self.spans.iter_mut() {
            let count = span.1;
            *span = (edges, edges);
            edges += count;
        }
        self.predecessors.resize(edges as usize, func.entry());
        for block in func.layout() {
            for &target in func.successors(block) {
                if self.predecessors(target).last() != Some(&block) {
                    let end = &mut self.spans[target].1;
                    self.predecessors[*end as usize] = block;
                    *end += 1;
                }
            }
        }
    }

    fn walk(&mut self, func: &Function) {
        self.numbers.reset(func.block_count(), None);
        self.preorder.clear();
        self.reverse_postorder.clear();
        self.enter(func, func.entry(), 0);
        while let Some((block, left)) = self.path.last_mut() {
            let block = *block;
            if *left == 0 {
                self.reverse_postorder.push(block);
                self.path.pop();
                continue;
            }
            *left -= 1;
            let target = func.successors(block)[*left as usize];
            if let (None, Some(parent)) = (self.numbers[target], self.numbers[block]) {
                self.enter(func, target, parent);
            }
        }
        self.reverse_postorder.reverse();
    }

    fn enter(&mut self, func: &Function, block: Block, parent: u32) {
        self.numbers[block] = Some(self.preorder.len() as u32);
        self.preorder.push((block, parent));
        self.path.push((block, func.successors(block).len() as u32));
    }
}
