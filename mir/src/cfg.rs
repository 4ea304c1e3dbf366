//! The control-flow graph of a function: predecessors, reverse postorder and dominators.
//!
//! Each analysis keeps its flat buffers from one function to the next, and none recurses.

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

/// A reachable block while dominators are computed. The fields hold preorder numbers.
#[derive(Clone, Copy, Debug)]
struct Node {
    /// The parent in the walk, until path compression moves it further up.
    ancestor: u32,
    semidominator: u32,
    /// The node with the least semidominator on the compressed path up to `ancestor`.
    best: u32,
    dominator: u32,
    /// A list, linked by `next_waiting`, of the nodes that this one semidominates.
    waiting: Option<u32>,
    next_waiting: Option<u32>,
}

/// A block's place in the dominator tree. It dominates the `size` blocks numbered from `start`.
#[derive(Clone, Copy, Debug)]
struct Subtree {
    parent: Option<Block>,
    start: u32,
    size: u32,
}

/// The dominator tree, by Lengauer and Tarjan's algorithm, which no graph makes quadratic.
#[derive(Debug, Default)]
pub struct Dominators {
    tree: IdVec<Block, Subtree>,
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
            waiting: None,
            next_waiting: None,
        }));
        for number in (0..self.nodes.len() as u32).rev() {
            self.settle_waiting(number);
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

    fn find_semidominator(&mut self, cfg: &Cfg, number: u32) {
        let (block, mut least) = cfg.preorder[number as usize];
        for from in cfg.predecessors(block).iter().filter_map(|&from| cfg.numbers[from]) {
            least = least.min(if from <= number { from } else { self.best_below(number, from).1 });
        }
        self.nodes[number as usize].semidominator = least;
        self.nodes[number as usize].next_waiting =
            self.nodes[least as usize].waiting.replace(number);
    }

    /// Gives each node that `number` semidominates its dominator, or a node that has the same one.
    fn settle_waiting(&mut self, number: u32) {
        let mut next = self.nodes[number as usize].waiting;
        while let Some(waiting) = next {
            let (best, least) = self.best_below(number, waiting);
            let node = &mut self.nodes[waiting as usize];
            node.dominator = if least < number { best } else { number };
            next = node.next_waiting;
        }
    }

    /// Among `from` and its ancestors numbered above `limit`, the node with the least
    /// semidominator, and that semidominator.
    fn best_below(&mut self, limit: u32, from: u32) -> (u32, u32) {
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
        self.tree.reset(cfg.numbers.len(), Subtree { parent: None, start: u32::MAX, size: 0 });
        for &(block, _) in &cfg.preorder {
            self.tree[block] = Subtree { parent: None, start: 0, size: 1 };
        }
        // A start is first relative to the parent's, which is not known yet.
        for (parent, child) in edges.clone().rev() {
            self.tree[child].parent = Some(parent);
            self.tree[child].start = self.tree[parent].size;
            self.tree[parent].size += self.tree[child].size;
        }
        for (parent, child) in edges {
            self.tree[child].start += self.tree[parent].start;
        }
    }
}
