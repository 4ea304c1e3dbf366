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

/// What is known of one block.
#[derive(Clone, Copy, Debug)]
struct Node {
    successors: List<Block>,
    /// Where its predecessors start in [`Cfg::predecessors`], and how many there are.
    first_predecessor: u32,
    predecessor_count: u32,
    /// Its indices in preorder and in postorder, or [`UNREACHED`].
    preorder_number: u32,
    postorder_number: u32,
}

const UNREACHED: u32 = u32::MAX;

impl Node {
    const EMPTY: Node = Node {
        successors: List::EMPTY,
        first_predecessor: 0,
        predecessor_count: 0,
        preorder_number: UNREACHED,
        postorder_number: UNREACHED,
    };
}

/// The edges of each block, and a depth-first walk from the entry.
#[derive(Debug, Default)]
pub struct Cfg {
    nodes: IdVec<Block, Node>,
    /// A copy of the graph's successors, which is faster to read.
    successors: Vec<Block>,
    /// The block that each of those edges leaves.
    sources: Vec<Block>,
    predecessors: Vec<Block>,
    reverse_postorder: Vec<Block>,
    /// The reachable blocks in preorder, each with the preorder number of its parent in the walk.
    preorder: Vec<(Block, u32)>,
    /// The blocks around the one that the walk is in, each with the successors that it has left.
    path: Vec<(Block, List<Block>)>,
}

impl Cfg {
    pub fn compute(&mut self, graph: &impl Graph) {
        self.find_successors(graph);
        self.find_predecessors();
        self.walk();
    }

    /// As [`Graph::successors`] gives them.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.successors[self.nodes[block].successors.range()]
    }

    /// The distinct blocks that branch to `block`, unreachable ones included, in layout order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        let node = &self.nodes[block];
        let start = node.first_predecessor as usize;
        &self.predecessors[start..start + node.predecessor_count as usize]
    }

    /// The reachable blocks. Where it is free to, a block's first successor follows it.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.preorder_number(block).is_some()
    }

    /// The index of a reachable block in postorder.
    #[inline]
    pub fn postorder_number(&self, block: Block) -> u32 {
        self.nodes[block].postorder_number
    }

    /// Whether the edge goes back in reverse postorder, as one on every cycle does. None does that
    /// leads from an unreachable block to a reachable one.
    #[inline]
    pub fn is_retreating(&self, from: Block, to: Block) -> bool {
        self.postorder_number(from) <= self.postorder_number(to)
    }

    #[inline]
    fn preorder_number(&self, block: Block) -> Option<u32> {
        Some(self.nodes[block].preorder_number).filter(|&number| number != UNREACHED)
    }

    /// Also counts the edges into each block.
    fn find_successors(&mut self, graph: &impl Graph) {
        self.nodes.reset(graph.block_count(), Node::EMPTY);
        self.successors.clear();
        self.sources.clear();
        for block in graph.blocks() {
            let start = self.successors.len();
            for &target in graph.successors(block) {
                self.successors.push(target);
                self.sources.push(block);
                self.nodes[target].predecessor_count += 1;
            }
            self.nodes[block].successors = List::since(&self.successors, start);
        }
    }

    fn find_predecessors(&mut self) {
        let mut edges = 0;
        for node in self.nodes.iter_mut() {
            node.first_predecessor = edges;
            edges += std::mem::take(&mut node.predecessor_count);
        }
        self.predecessors.resize(edges as usize, Block::FIRST);
        let predecessors = &mut self.predecessors[..];
        for (&source, &target) in self.sources.iter().zip(&self.successors) {
            let node = &mut self.nodes[target];
            let end = (node.first_predecessor + node.predecessor_count) as usize;
            let is_repeated = node.predecessor_count > 0 && predecessors[end - 1] == source;
            predecessors[end] = source;
            node.predecessor_count += u32::from(!is_repeated);
        }
    }

    /// Takes the successors of a block from the last to the first.
    fn walk(&mut self) {
        let Cfg { nodes, successors, reverse_postorder: postorder, preorder, path, .. } = self;
        preorder.clear();
        postorder.clear();
        let mut block = Block::FIRST;
        let mut left = nodes[block].successors;
        nodes[block].preorder_number = 0;
        preorder.push((block, 0));
        loop {
            let is_new = |&target: &Block| nodes[target].preorder_number == UNREACHED;
            if let Some(index) = successors[left.range()].iter().rposition(is_new) {
                path.push((block, left.truncated(index)));
                let parent = nodes[block].preorder_number;
                block = successors[left.range().start + index];
                left = nodes[block].successors;
                nodes[block].preorder_number = preorder.len() as u32;
                preorder.push((block, parent));
                continue;
            }
            nodes[block].postorder_number = postorder.len() as u32;
            postorder.push(block);
            let Some(outer) = path.pop() else { break };
            (block, left) = outer;
        }
        postorder.reverse();
    }
}
