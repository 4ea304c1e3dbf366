//! The dominator tree, by Lengauer and Tarjan's algorithm, which no graph makes quadratic.
//!
//! Blocks are numbered in the preorder of a depth-first walk. The *semidominator* of a block is the
//! lowest-numbered one from which a path leads to it through higher-numbered blocks alone. It is
//! found for each block in descending order, with path compression, and the dominators follow from
//! the semidominators. Lastly the tree is numbered, so that a query is one comparison.

use std::ops::Range;

use super::Cfg;
use crate::{Block, IdVec};

/// A reachable block while dominators are computed. The fields hold preorder numbers.
#[derive(Clone, Copy, Debug)]
struct Node {
    /// The parent in the walk, until path compression moves it further up.
    ancestor: u32,
    semidominator: u32,
    /// The node with the least semidominator on the compressed path up to `ancestor`.
    best: u32,
    dominator: u32,
    /// A list, linked by `next_in_bucket`, of the nodes that this one semidominates.
    bucket: Option<u32>,
    next_in_bucket: Option<u32>,
}

/// A block's place in the dominator tree. It dominates the `size` blocks numbered from `start`.
#[derive(Clone, Copy, Debug)]
struct Subtree {
    parent: Option<Block>,
    start: u32,
    size: u32,
}

#[derive(Debug, Default)]
pub struct Dominators {
    tree: IdVec<Block, Subtree>,
    preorder: Vec<Block>,
    nodes: Vec<Node>,
    path: Vec<u32>,
}

impl Dominators {
    pub fn compute(&mut self, cfg: &Cfg) {
        self.nodes.clear();
        self.nodes.extend(cfg.preorder.iter().zip(0..).map(|(&(_, parent), number)| Node {
            ancestor: parent,
            semidominator: number,
            best: number,
            dominator: parent,
            bucket: None,
            next_in_bucket: None,
        }));
        for number in (0..self.nodes.len() as u32).rev() {
            self.empty_bucket(number);
            self.find_semidominator(cfg, number);
        }
        for number in 1..self.nodes.len() {
            let node = self.nodes[number];
            if node.dominator != node.semidominator {
                self.nodes[number].dominator = self.nodes[node.dominator as usize].dominator;
            }
        }
        self.number_tree(cfg);
    }

    /// Whether every path to `block` passes `dominator`. False if either is unreachable.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let Subtree { start, size, .. } = self.tree[dominator];
        self.tree[block].start.wrapping_sub(start) < size
    }

    /// The closest other block that dominates `block`; `None` for the entry and the unreachable.
    pub fn immediate(&self, block: Block) -> Option<Block> {
        self.tree[block].parent
    }

    /// The reachable blocks, each followed by those that it dominates.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// Where a reachable block and those that it dominates lie in [`Dominators::preorder`].
    #[inline]
    pub fn subtree(&self, block: Block) -> Range<u32> {
        let Subtree { start, size, .. } = self.tree[block];
        start..start + size
    }

    fn find_semidominator(&mut self, cfg: &Cfg, number: u32) {
        let (block, parent) = cfg.preorder[number as usize];
        let mut least = parent;
        for from in cfg.predecessors(block).iter().filter_map(|&from| cfg.preorder_number(from)) {
            let candidate = if from <= number { from } else { self.eval(number, from).1 };
            least = least.min(candidate);
        }
        self.nodes[number as usize].semidominator = least;
        // Most have their parent, which then dominates them too.
        if least != parent {
            self.nodes[number as usize].next_in_bucket =
                self.nodes[least as usize].bucket.replace(number);
        }
    }

    /// Gives each node that `number` semidominates its dominator, or a node that has the same one.
    fn empty_bucket(&mut self, number: u32) {
        let mut next = self.nodes[number as usize].bucket;
        while let Some(member) = next {
            let (best, least) = self.eval(number, member);
            let node = &mut self.nodes[member as usize];
            node.dominator = if least < number { best } else { number };
            next = node.next_in_bucket;
        }
    }

    /// Among `from` and its ancestors numbered above `limit`, the node with the least
    /// semidominator, and that semidominator.
    fn eval(&mut self, limit: u32, from: u32) -> (u32, u32) {
        let nodes = &mut self.nodes;
        let least = |nodes: &[Node], node: Node| nodes[node.best as usize].semidominator;
        let mut top = from;
        while nodes[top as usize].ancestor > limit {
            self.path.push(top);
            top = nodes[top as usize].ancestor;
        }
        let mut above = nodes[top as usize];
        while let Some(number) = self.path.pop() {
            let mut node = nodes[number as usize];
            if least(nodes, above) < least(nodes, node) {
                node.best = above.best;
            }
            node.ancestor = above.ancestor;
            nodes[number as usize] = node;
            above = node;
        }
        (above.best, least(nodes, above))
    }

    /// Numbers the tree in preorder, so that each subtree is a range.
    fn number_tree(&mut self, cfg: &Cfg) {
        let block = |number: u32| cfg.preorder[number as usize].0;
        let edges = (1..self.nodes.len() as u32)
            .map(|number| (block(self.nodes[number as usize].dominator), block(number)));
        self.tree.reset(cfg.nodes.len(), Subtree { parent: None, start: u32::MAX, size: 0 });
        for &(block, _) in &cfg.preorder {
            self.tree[block] = Subtree { parent: None, start: 0, size: 1 };
        }
        // A start is first relative to the parent's, which is not known yet.
        for (parent, child) in edges.clone().rev() {
            self.tree[child].parent = Some(parent);
            self.tree[child].start = self.tree[parent].size;
            self.tree[parent].size += self.tree[child].size;
        }
        self.preorder.clear();
        self.preorder.resize(self.nodes.len(), block(0));
        for (parent, child) in edges {
            self.tree[child].start += self.tree[parent].start;
            self.preorder[self.tree[child].start as usize] = child;
        }
    }
}
