//! A guess at how often each block runs, from loops and from what branches test.
//!
//! The entry runs once, and the header of a loop [`ITERATIONS`] times as often as the loop is
//! entered. In reverse postorder, each block then shares its frequency among its edges by their odds.
//!
//! The exits of a loop are an exception. By their odds, a loop with three exits would be left almost
//! three times as often as it is entered. Instead they get equal parts of its entries.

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
    /// Where its edges start in [`Frequencies::edges`].
    first_edge: u32,
    /// For a header, how many edges that are not cold leave its loop and no loop around it.
    exits: u32,
    /// Whether every path from the block stops the program.
    is_cold: bool,
}

/// The frequencies of blocks and edges, with the analyses that they rest on.
#[derive(Debug, Default)]
pub struct Profile {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    pub frequencies: Frequencies,
}

#[derive(Debug, Default)]
pub struct Frequencies {
    estimates: IdVec<Block, Estimate>,
    /// The probability of each edge.
    edges: Vec<f32>,
    /// The edges of the branch that is being divided.
    kinds: Vec<Edge>,
}

impl Profile {
    /// Runs all analyses. For a function, [`super::Analyses`] runs only those that are out of date.
    pub fn compute(&mut self, graph: &impl Graph) {
        self.cfg.compute(graph);
        self.dominators.compute(&self.cfg);
        self.loops.compute(&self.cfg);
        self.frequencies.compute(graph, &self.cfg, &self.loops);
    }

    /// See [`Frequencies::of_block`].
    #[inline]
    pub fn frequency(&self, block: Block) -> f32 {
        self.frequencies.of_block(block)
    }

    /// See [`Frequencies::of_edge`].
    #[inline]
    pub fn edge_frequency(&self, block: Block, index: usize) -> f32 {
        self.frequencies.of_edge(block, index)
    }
}

impl Frequencies {
    pub fn compute(&mut self, graph: &impl Graph, cfg: &Cfg, loops: &Loops) {
        self.estimates.reset(graph.block_count(), Estimate::default());
        self.edges.clear();
        for &block in cfg.reverse_postorder().iter().rev() {
            self.classify(graph, cfg, loops, block);
        }
        self.estimates[Block::FIRST].frequency = 1.0;
        for &block in cfg.reverse_postorder() {
            self.propagate(graph, cfg, loops, block);
        }
    }

    /// How often `block` runs, for each run of the function.
    #[inline]
    pub fn of_block(&self, block: Block) -> f32 {
        self.estimates[block].frequency
    }

    /// How often the edge to successor `index` of `block` is taken.
    #[inline]
    pub fn of_edge(&self, block: Block, index: usize) -> f32 {
        let Estimate { frequency, first_edge, .. } = self.estimates[block];
        frequency * self.edges[first_edge as usize + index]
    }

    /// Finds whether `block` is cold, and counts the exits among its edges.
    fn classify(&mut self, graph: &impl Graph, cfg: &Cfg, loops: &Loops, block: Block) {
        let successors = cfg.successors(block);
        self.estimates[block].is_cold = match successors {
            [] => graph.aborts(block),
            _ => successors.iter().all(|&next| self.estimates[next].is_cold),
        };
        if successors.len() > 1 && loops.header(block).is_some() {
            let hint = graph.branch_hint(block);
            for (index, &target) in successors.iter().enumerate() {
                if let Edge::Exit(header) = self.edge(loops, block, index, target, hint) {
                    self.estimates[header].exits += 1;
                }
            }
        }
    }

    fn propagate(&mut self, graph: &impl Graph, cfg: &Cfg, loops: &Loops, block: Block) {
        let estimate = &mut self.estimates[block];
        if loops.header(block) == Some(block) {
            // The limit keeps sums and products of frequencies finite.
            estimate.frequency = (estimate.frequency * ITERATIONS).min(f32::MAX.sqrt());
        }
        let frequency = estimate.frequency;
        let first_edge = self.edges.len();
        estimate.first_edge = first_edge as u32;
        let successors = cfg.successors(block);
        match successors {
            [] => {}
            [_] => self.edges.push(1.0),
            _ => self.divide(loops, block, successors, graph.branch_hint(block)),
        }
        for (&next, probability) in successors.iter().zip(&self.edges[first_edge..]) {
            if !cfg.is_retreating(block, next) {
                self.estimates[next].frequency += frequency * probability;
            }
        }
    }

    /// Appends the probabilities of the edges of a branch.
    fn divide(&mut self, loops: &Loops, block: Block, successors: &[Block], hint: BranchHint) {
        let mut total_odds = 0.0;
        self.kinds.clear();
        for (index, &target) in successors.iter().enumerate() {
            let edge = self.edge(loops, block, index, target, hint);
            total_odds += match edge {
                Edge::Exit(_) => 1.0 / (ITERATIONS - 1.0),
                Edge::Odds(odds) => odds,
            };
            self.kinds.push(edge);
        }
        for &edge in &self.kinds {
            self.edges.push(match edge {
                Edge::Exit(header) => {
                    let entries = self.of_block(header) / ITERATIONS;
                    let share = entries / self.estimates[header].exits as f32;
                    (share / self.of_block(block)).min(1.0 / successors.len() as f32)
                }
                Edge::Odds(odds) => odds / total_odds,
            });
        }
    }

    #[inline(always)]
    fn edge(
        &self,
        loops: &Loops,
        block: Block,
        index: usize,
        target: Block,
        hint: BranchHint,
    ) -> Edge {
        let is_this = |edge: Option<u8>| edge.map(usize::from) == Some(index);
        if self.estimates[target].is_cold || is_this(hint.unlikely) {
            Edge::Odds(COLD)
        } else if let Some(header) = loops.outermost_exited(block, target) {
            Edge::Exit(header)
        } else if is_this(hint.seldom) {
            Edge::Odds(SELDOM)
        } else {
            Edge::Odds(1.0)
        }
    }
}

/// What decides the frequency of an edge.
#[derive(Clone, Copy, Debug)]
enum Edge {
    /// It leaves the loop with this header.
    Exit(Block),
    Odds(f32),
}
