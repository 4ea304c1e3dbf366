//! Finds the iterated dominance frontier of a cell's stores: the blocks that may need a phi.
//!
//! Lists of each block's frontier make that quick, and are short in ordinary code. But their total
//! length is quadratic in the depth of loops. Where they would be too long, each cell instead walks
//! the dominator tree once, as in Sreedhar and Gao's algorithm.

use std::collections::BinaryHeap;

use legato_mir::{Block, Function, IdVec};

use super::Graph;
use super::budget::Budget;

/// The lists may have so many members for each block, on average.
const MEMBERS_PER_BLOCK: usize = 16;

#[derive(Clone, Copy, Default, PartialEq)]
enum Method {
    /// No cell of this function has asked yet.
    #[default]
    Unknown,
    Lists,
    Walks,
}

/// A member of a frontier, and the index of the next one.
#[derive(Clone, Copy)]
struct Member {
    block: Block,
    next: Option<u32>,
}

/// The numbers are those of searches, so nothing has to be cleared between them.
#[derive(Clone, Copy, Default)]
struct BlockState {
    first_member: Option<u32>,
    found_in: u32,
    walked_in: u32,
}

#[derive(Default)]
pub(super) struct Frontiers {
    method: Method,
    blocks: IdVec<Block, BlockState>,
    members: Vec<Member>,
    search: u32,
    /// The result of the last search, in any order.
    pub found: Vec<Block>,
}

impl Frontiers {
    /// Forgets the last function.
    pub fn reset(&mut self) {
        self.method = Method::Unknown;
    }

    /// Finds the part of the iterated frontier of `stores` that `scope` strictly dominates. That is
    /// complete, since no block outside that part has a frontier that reaches into it.
    pub fn search(
        &mut self,
        func: &Function,
        graph: &Graph,
        stores: &[Block],
        scope: Block,
        budget: &mut Budget,
    ) -> Option<()> {
        if self.method == Method::Unknown {
            self.blocks.reset(func.block_count(), BlockState::default());
            self.search = 0;
            self.method = if self.make_lists(graph) { Method::Lists } else { Method::Walks };
        }
        self.search += 1;
        self.found.clear();
        match self.method {
            Method::Lists => self.search_lists(graph, stores, scope, budget),
            _ => self.search_tree(func, graph, stores, scope, budget),
        }
    }

    /// Cooper, Harvey and Kennedy's algorithm. False if the lists are too long.
    fn make_lists(&mut self, Graph { cfg, dominators }: &Graph) -> bool {
        self.members.clear();
        let limit = MEMBERS_PER_BLOCK * cfg.reverse_postorder().len();
        for &join in cfg.reverse_postorder() {
            let top = dominators.immediate(join);
            for &source in cfg.predecessors(join) {
                let mut runner = Some(source);
                while let Some(block) = runner.filter(|_| runner != top) {
                    let next = self.blocks[block].first_member;
                    if next.is_some_and(|latest| self.members[latest as usize].block == join) {
                        break;
                    }
                    self.blocks[block].first_member = Some(self.members.len() as u32);
                    self.members.push(Member { block: join, next });
                    runner = dominators.immediate(block);
                }
                if self.members.len() > limit {
                    return false;
                }
            }
        }
        true
    }

    /// Adds `block` to the result, and says whether that is new.
    fn add(&mut self, graph: &Graph, block: Block, scope: Block) -> bool {
        let is_new = self.blocks[block].found_in != self.search
            && block != scope
            && graph.dominators.dominates(scope, block);
        if is_new {
            self.blocks[block].found_in = self.search;
            self.found.push(block);
        }
        is_new
    }

    fn search_lists(
        &mut self,
        graph: &Graph,
        stores: &[Block],
        scope: Block,
        budget: &mut Budget,
    ) -> Option<()> {
        // The blocks that are found wait behind the stores for their own turn.
        let mut turn = 0;
        while let Some(&block) = stores.get(turn).or_else(|| self.found.get(turn - stores.len())) {
            let mut link = self.blocks[block].first_member;
            while let Some(index) = link {
                budget.spend(1)?;
                let member = self.members[index as usize];
                self.add(graph, member.block, scope);
                link = member.next;
            }
            turn += 1;
        }
        Some(())
    }

    /// The frontier of a block is where the edges go that leave its subtree or come back to it.
    /// Inner subtrees have their turn first, so an outer one can step over them.
    fn search_tree(
        &mut self,
        func: &Function,
        graph: &Graph,
        stores: &[Block],
        scope: Block,
        budget: &mut Budget,
    ) -> Option<()> {
        let dominators = graph.dominators;
        let number = |block: Block| dominators.subtree(block).start;
        let mut roots: BinaryHeap<u32> = stores.iter().map(|&block| number(block)).collect();
        while let Some(mut next) = roots.pop() {
            let root = dominators.preorder()[next as usize];
            while root != scope && next < dominators.subtree(root).end {
                let block = dominators.preorder()[next as usize];
                budget.spend(1)?;
                if self.blocks[block].walked_in == self.search {
                    next = dominators.subtree(block).end;
                    continue;
                }
                self.blocks[block].walked_in = self.search;
                budget.spend(func.successors(block).len())?;
                for &target in func.successors(block) {
                    let is_frontier = target == root || !dominators.dominates(root, target);
                    if is_frontier && self.add(graph, target, scope) {
                        roots.push(number(target));
                    }
                }
                next += 1;
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use legato_mir::cfg::{Analyses, remove_unreachable_blocks};
    use legato_testing::{Rng, graph, seed};

    use super::*;

    /// The least set that holds the frontier of each store and of each of its own members.
    fn iterated_frontier(Graph { cfg, dominators }: &Graph, stores: &[Block]) -> BTreeSet<Block> {
        let is_in_frontier = |join: Block, of: Block| {
            let is_strictly_dominated = join != of && dominators.dominates(of, join);
            let mut sources = cfg.predecessors(join).iter();
            !is_strictly_dominated && sources.any(|&source| dominators.dominates(of, source))
        };
        let mut found = BTreeSet::new();
        let mut pending = stores.to_vec();
        while let Some(block) = pending.pop() {
            for &join in cfg.reverse_postorder() {
                if is_in_frontier(join, block) && found.insert(join) {
                    pending.push(join);
                }
            }
        }
        found
    }

    #[test]
    fn lists_and_walks_find_the_iterated_frontier() {
        let mut rng = Rng::with_seed(seed());
        let mut analyses = Analyses::default();
        let mut frontiers = Frontiers::default();
        for _ in 0..2000 {
            let mut func = graph::random(&mut rng);
            remove_unreachable_blocks(&mut func, &mut analyses);
            let (cfg, dominators) = analyses.dominators(&func);
            let graph = Graph { cfg, dominators };
            let blocks = graph.cfg.reverse_postorder();
            let scope = if rng.bool() { func.entry() } else { *rng.choice(blocks).unwrap() };
            let is_inside =
                |&block: &Block| block != scope && graph.dominators.dominates(scope, block);
            let stores: Vec<Block> =
                blocks.iter().copied().filter(is_inside).filter(|_| rng.u32(..4) == 0).collect();
            let expected: Vec<Block> =
                iterated_frontier(&graph, &stores).into_iter().filter(is_inside).collect();

            frontiers.reset();
            for method in [Method::Lists, Method::Walks] {
                frontiers.search(&func, &graph, &stores, scope, &mut Budget::new(0)).unwrap();
                assert!(frontiers.method == method);
                frontiers.found.sort();
                assert_eq!(frontiers.found, expected);
                frontiers.method = Method::Walks;
            }
        }
    }
}
