//! Analyses of control flow: predecessors, dominators, loops and frequencies.
//!
//! They work on any [`Graph`]. Passes over MIR get them from the cache, [`Analyses`]. Each keeps its
//! flat buffers from one function to the next, and none recurses.

mod analyses;
mod dominators;
mod frequency;
mod graph;
mod loops;
mod prune;

pub use analyses::Analyses;
pub use dominators::Dominators;
pub use frequency::{Frequencies, Profile};
pub use graph::{BranchHint, Graph};
pub use loops::Loops;
pub use prune::remove_unreachable_blocks;

use crate::{Block, IdVec, List};

/// The edges of each block, and a depth-first walk from the entry.
#[derive(Debug, Default)]
pub struct Cfg {
    /// A copy of the graph's successors, which is faster to read.
    successor_lists: IdVec<Block, List<Block>>,
    successors: Vec<Block>,
    /// Where each block's predecessors start and end in `predecessors`.
    spans: IdVec<Block, (u32, u32)>,
    predecessors: Vec<Block>,
    reverse_postorder: Vec<Block>,
    /// The index of each block in postorder, or the highest number if it is unreachable.
    postorder_numbers: IdVec<Block, u32>,
    /// The reachable blocks in preorder, each with the preorder number of its parent in the walk.
    preorder: Vec<(Block, u32)>,
    numbers: IdVec<Block, Option<u32>>,
    /// The blocks that the walk is inside of, with how many successors each has left.
    path: Vec<(Block, u32)>,
}

impl Cfg {
    pub fn compute(&mut self, graph: &impl Graph) {
        self.find_edges(graph);
        self.walk();
    }

    /// As [`Graph::successors`] gives them.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.successors[self.successor_lists[block].range()]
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

    /// The index of a reachable block in postorder.
    #[inline]
    pub fn postorder_number(&self, block: Block) -> u32 {
        self.postorder_numbers[block]
    }

    /// Whether the edge goes back in reverse postorder, as one on every cycle does. None does that
    /// leads from an unreachable block to a reachable one.
    #[inline]
    pub fn is_retreating(&self, from: Block, to: Block) -> bool {
        self.postorder_numbers[from] <= self.postorder_numbers[to]
    }

    fn find_edges(&mut self, graph: &impl Graph) {
        self.spans.reset(graph.block_count(), (0, 0));
        self.successor_lists.reset(graph.block_count(), List::EMPTY);
        self.successors.clear();
        for block in graph.blocks() {
            let start = self.successors.len();
            for &target in graph.successors(block) {
                self.successors.push(target);
                self.spans[target].1 += 1;
            }
            self.successor_lists[block] = List::since(&self.successors, start);
        }
        let mut edges = 0;
        for span in self.spans.iter_mut() {
            let count = span.1;
            *span = (edges, edges);
            edges += count;
        }
        self.predecessors.resize(edges as usize, Block::FIRST);
        for block in graph.blocks() {
            for &target in &self.successors[self.successor_lists[block].range()] {
                let (start, end) = &mut self.spans[target];
                if start == end || self.predecessors[*end as usize - 1] != block {
                    self.predecessors[*end as usize] = block;
                    *end += 1;
                }
            }
        }
    }

    fn walk(&mut self) {
        self.numbers.reset(self.spans.len(), None);
        self.postorder_numbers.reset(self.spans.len(), u32::MAX);
        self.preorder.clear();
        self.reverse_postorder.clear();
        self.enter(Block::FIRST, 0);
        while let Some((block, left)) = self.path.last_mut() {
            let block = *block;
            if *left == 0 {
                self.postorder_numbers[block] = self.reverse_postorder.len() as u32;
                self.reverse_postorder.push(block);
                self.path.pop();
                continue;
            }
            *left -= 1;
            let target = self.successors[self.successor_lists[block].range()][*left as usize];
            if let (None, Some(parent)) = (self.numbers[target], self.numbers[block]) {
                self.enter(target, parent);
            }
        }
        self.reverse_postorder.reverse();
    }

    #[inline]
    fn enter(&mut self, block: Block, parent: u32) {
        self.numbers[block] = Some(self.preorder.len() as u32);
        self.preorder.push((block, parent));
        self.path.push((block, self.successor_lists[block].len() as u32));
    }
}
