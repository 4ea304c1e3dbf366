//! The nesting of loops.
//!
//! A header is the target of an edge that goes back in reverse postorder. Its loop is all that leads
//! to that edge without leaving the header's subtree in the depth-first walk. In a reducible graph those
//! are the natural loops. In any other, a loop can also be entered from the side, so its header need not
//! dominate it. The header's immediate dominator always does.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::Cfg;
use crate::{Block, IdVec};

/// How many loops one edge is seen to leave, which keeps the work for each edge constant.
const MAX_EXITED: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
struct Nesting {
    /// The header of the innermost loop that holds the block. A header is its own.
    header: Option<Block>,
    /// For a header, that of the loop around its own.
    outer: Option<Block>,
    /// While loops are found, a header further out: the parent in a union-find forest.
    shortcut: Option<Block>,
    depth: u32,
}

#[derive(Debug, Default)]
pub struct Loops {
    blocks: IdVec<Block, Nesting>,
    worklist: Vec<Block>,
    side_entries: SideEntries,
}

/// The edges that enter a loop elsewhere than at its header. A walk that steps over that loop must
/// follow them too, once its own header comes no later than their sources.
#[derive(Debug, Default)]
struct SideEntries {
    /// Those whose sources come before the current header, the latest first: the source's number in
    /// postorder, the source and the target.
    waiting: BinaryHeap<(Reverse<u32>, Block, Block)>,
    /// The sources of the others, by the outermost header so far around their targets.
    sources: BTreeMap<Block, Vec<Block>>,
}

impl Loops {
    pub fn compute(&mut self, cfg: &Cfg) {
        self.blocks.reset(cfg.nodes.len(), Nesting::default());
        self.side_entries = SideEntries::default();
        let mut has_loops = false;
        // In postorder, inner loops come first.
        for &header in cfg.reverse_postorder().iter().rev() {
            for &latch in cfg.predecessors(header) {
                if cfg.is_retreating(latch, header) {
                    self.worklist.push(latch);
                }
            }
            if !self.worklist.is_empty() {
                self.collect_body(cfg, header);
                has_loops = true;
            }
        }
        if has_loops {
            self.compute_depths(cfg);
        }
    }

    /// Walks back from the latches in the worklist to `header`, and over each inner loop as a whole.
    fn collect_body(&mut self, cfg: &Cfg, header: Block) {
        self.admit_side_entries(cfg, header);
        self.blocks[header].header = Some(header);
        while let Some(block) = self.worklist.pop() {
            let block = self.outermost_so_far(block);
            if block == header {
                continue;
            }
            let nesting = &mut self.blocks[block];
            match nesting.header {
                Some(_) => nesting.outer = Some(header),
                None => nesting.header = Some(header),
            }
            nesting.shortcut = Some(header);
            for &source in cfg.predecessors(block) {
                // A predecessor that is not before the header in reverse postorder is in its subtree.
                if cfg.is_retreating(source, header) {
                    self.worklist.push(source);
                } else if cfg.is_reachable(source) {
                    let edge = (Reverse(cfg.postorder_number(source)), source, block);
                    self.side_entries.waiting.push(edge);
                }
            }
            if let Some(sources) = self.side_entries.sources.remove(&block) {
                self.worklist.extend(sources);
            }
        }
    }

    /// Hands each side entry whose source is not before `header` to the loop that it enters.
    fn admit_side_entries(&mut self, cfg: &Cfg, header: Block) {
        while let Some(&(_, source, target)) = self.side_entries.waiting.peek()
            && cfg.is_retreating(source, header)
        {
            self.side_entries.waiting.pop();
            let entered = self.outermost_so_far(target);
            self.side_entries.sources.entry(entered).or_default().push(source);
        }
    }

    /// The root of `block` in the union-find forest, by path halving.
    fn outermost_so_far(&mut self, mut block: Block) -> Block {
        while let Some(next) = self.blocks[block].shortcut {
            let further = self.blocks[next].shortcut.unwrap_or(next);
            self.blocks[block].shortcut = Some(further);
            block = further;
        }
        block
    }

    fn compute_depths(&mut self, cfg: &Cfg) {
        for &block in cfg.reverse_postorder() {
            let Nesting { header: Some(header), outer, .. } = self.blocks[block] else { continue };
            self.blocks[block].depth = if header == block {
                outer.map_or(0, |outer| self.depth(outer)) + 1
            } else {
                self.depth(header)
            };
        }
    }

    /// The header of the innermost loop that holds `block`.
    #[inline]
    pub fn header(&self, block: Block) -> Option<Block> {
        self.blocks[block].header
    }

    /// The header of the loop around that of `header`.
    #[inline]
    pub fn outer(&self, header: Block) -> Option<Block> {
        self.blocks[header].outer
    }

    /// The header of the innermost loop that holds `block`, apart from one that it heads itself.
    #[inline]
    pub fn enclosing(&self, block: Block) -> Option<Block> {
        let Nesting { header, outer, .. } = self.blocks[block];
        if header == Some(block) { outer } else { header }
    }

    /// How many loops hold `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.blocks[block].depth
    }

    /// The header of the outermost loop that an edge leaves, if it leaves any.
    #[inline]
    pub fn outermost_exited(&self, from: Block, to: Block) -> Option<Block> {
        // An edge enters at most one natural loop. One that enters more counts as an exit.
        let target_loop = self.header(to);
        let around_that = target_loop.and_then(|header| self.outer(header));
        let holds_target =
            |header: Block| Some(header) == target_loop || Some(header) == around_that;
        std::iter::successors(self.header(from), |&header| self.outer(header))
            .take(MAX_EXITED)
            .take_while(|&header| !holds_target(header))
            .last()
    }
}
