//! A guess at how often each block runs, from loops and from what branches test.
//!
//! The entry runs once. In reverse postorder, each block shares its frequency among its edges by
//! their odds, and the header of a loop runs [`ITERATIONS`] times as often as the loop is entered.

use super::{BranchHint, Cfg, Dominators, Graph, Loops};
use crate::{Block, IdVec};

/// How often a loop is taken to go round.
const ITERATIONS: f32 = 12.0;
/// The odds of an edge that leads only to the end of the program, or that is marked as unlikely.
const COLD: f32 = 1.0 / 4096.0;
/// The odds of a test that usually fails.
const SELDOM: f32 = 0.6;

#[derive(Clone, Copy, Debug, Default)]
struct Estimate {
    /// For each run of the function.
    frequency: f32,
    /// The sum of the odds of the block's edges.
    total_odds: f32,
    /// Whether every path from the block stops the program.
    is_cold: bool,
    hint: BranchHint,
}

/// The frequencies of blocks and edges, with the analyses that they rest on.
#[derive(Debug, Default)]
pub struct Profile {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    estimates: IdVec<Block, Estimate>,
}

impl Profile {
    /// Runs all analyses. For a function, [`super::Analyses`] runs only those that are out of date.
    pub fn compute(&mut self, graph: &impl Graph) {
        self.cfg.compute(graph);
        self.dominators.compute(&self.cfg);
        self.compute_loops_and_frequencies(graph);
    }

    pub(super) fn compute_loops_and_frequencies(&mut self, graph: &impl Graph) {
        self.loops.compute(&self.cfg, &self.dominators);
        self.estimates.reset(graph.block_count(), Estimate::default());
        for &block in self.cfg.reverse_postorder().iter().rev() {
            self.estimates[block].is_cold = match graph.successors(block) {
                [] => graph.aborts(block),
                successors => successors.iter().all(|&next| self.estimates[next].is_cold),
            };
        }
        self.estimates[Block::FIRST].frequency = 1.0;
        for index in 0..self.cfg.reverse_postorder().len() {
            self.propagate(graph, self.cfg.reverse_postorder()[index]);
        }
    }

    /// How often `block` runs, for each run of the function.
    #[inline]
    pub fn frequency(&self, block: Block) -> f32 {
        self.estimates[block].frequency
    }

    /// How often the edge to successor `index` of `block` is taken.
    pub fn edge_frequency(&self, graph: &impl Graph, block: Block, index: usize) -> f32 {
        let Estimate { frequency, total_odds, .. } = self.estimates[block];
        frequency * self.odds(block, graph.successors(block), index) / total_odds
    }

    fn propagate(&mut self, graph: &impl Graph, block: Block) {
        let estimate = &mut self.estimates[block];
        if self.loops.header(block) == Some(block) {
            // The limit keeps sums and products of frequencies finite.
            estimate.frequency = (estimate.frequency * ITERATIONS).min(f32::MAX.sqrt());
        }
        let successors = graph.successors(block);
        if successors.len() > 1 {
            estimate.hint = graph.branch_hint(block);
        }
        let odds = (0..successors.len()).map(|index| self.odds(block, successors, index));
        self.estimates[block].total_odds = odds.sum();
        for (index, &next) in successors.iter().enumerate() {
            if !self.dominators.dominates(next, block) {
                self.estimates[next].frequency += self.edge_frequency(graph, block, index);
            }
        }
    }

    #[inline]
    fn odds(&self, block: Block, successors: &[Block], index: usize) -> f32 {
        let target = successors[index];
        let hint = self.estimates[block].hint;
        let is_this = |edge: Option<u8>| edge.map(usize::from) == Some(index);
        if successors.len() == 1 {
            1.0
        } else if self.estimates[target].is_cold || is_this(hint.unlikely) {
            COLD
        } else if self.loops.is_exit(block, target) {
            1.0 / (ITERATIONS - 1.0)
        } else if is_this(hint.seldom) {
            SELDOM
        } else {
            1.0
        }
    }
}
