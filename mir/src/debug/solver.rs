//! Finds the content of one atom at the start of each block.
//!
//! Blocks go by their *ranks* in reverse postorder, from the atom's first change to the last block that
//! cares. Most variables have a small scope, so this is far less than all variables times all blocks.

use std::ops::Range;

use super::flow::ContentId;
use crate::cfg::Cfg;
use crate::{Block, Function};

/// So many blocks and edges are looked at in any function, and so many more for each instruction. Past
/// that, no content reaches beyond its own block.
const MIN_BUDGET: usize = 1 << 22;
const BUDGET_PER_INSTRUCTION: usize = 256;

#[derive(Clone, Copy)]
struct Node {
    /// Its predecessor of the lowest rank, which comes before it. The entry has itself.
    first_source: u32,
    /// Where the others lie among the edges, in rising order.
    others: (u32, u32),
    at_start: Option<ContentId>,
    at_end: Option<ContentId>,
}

pub(super) struct Solver {
    nodes: Vec<Node>,
    edges: Vec<u32>,
    budget: usize,
}

impl Solver {
    pub fn new(func: &Function, cfg: &Cfg) -> Solver {
        let order = cfg.reverse_postorder();
        let rank_of = |&block: &Block| order.len() as u32 - 1 - cfg.postorder_number(block);
        let mut nodes = Vec::with_capacity(order.len());
        let mut edges = Vec::with_capacity(2 * order.len());
        for &block in order {
            let start = edges.len();
            let reached = cfg.predecessors(block).iter().filter(|&&it| cfg.is_reachable(it));
            edges.extend(reached.map(rank_of));
            edges[start..].sort_unstable();
            let first_source = edges.get(start).copied().unwrap_or(0);
            let others = (edges.len().min(start + 1) as u32, edges.len() as u32);
            nodes.push(Node { first_source, others, at_start: None, at_end: None });
        }
        Solver { nodes, edges, budget: MIN_BUDGET + BUDGET_PER_INSTRUCTION * func.inst_count() }
    }

    #[inline]
    pub fn at_start(&self, rank: usize) -> Option<ContentId> {
        self.nodes[rank].at_start
    }

    /// `changes` are in order, each with the rank of its block. Gives the ranks for which
    /// [`Solver::at_start`] holds, or `None` past the budget.
    pub fn solve(
        &mut self,
        changes: &[(u32, Option<ContentId>)],
        last_rank: u32,
    ) -> Option<Range<usize>> {
        let first = changes.iter().find(|(_, content)| content.is_some())?.0;
        if first >= last_rank || self.budget < (last_rank - first) as usize {
            return None;
        }
        let changes = &changes[changes.partition_point(|&(rank, _)| rank < first)..];
        let mut end = last_rank + 1;
        let mut is_first_round = true;
        loop {
            let mut has_back_edges = false;
            let mut has_changed = is_first_round;
            let mut rest = changes;
            let mut rank = first;
            while rank < end {
                let Node { first_source, others, .. } = self.nodes[rank as usize];
                let is_reached = first_source >= first && rank > first;
                let mut content =
                    if is_reached { self.nodes[first_source as usize].at_end } else { None };
                if content.is_some() && others.0 < others.1 {
                    let sources = &self.edges[others.0 as usize..others.1 as usize];
                    self.budget = self.budget.checked_sub(sources.len())?;
                    // A back edge is trusted until it has been seen, so all of its loop must be.
                    let is_seen = |&&source: &&u32| source < rank || !is_first_round;
                    let differs =
                        |&it: &u32| it >= end || self.nodes[it as usize].at_end != content;
                    let latest = sources[sources.len() - 1];
                    if sources.iter().filter(is_seen).any(differs) {
                        content = None;
                    } else if latest >= rank {
                        has_back_edges = true;
                        end = end.max(latest + 1);
                    }
                }
                let node = &mut self.nodes[rank as usize];
                node.at_start = content;
                while let [(changed, new), later @ ..] = rest
                    && *changed == rank
                {
                    content = *new;
                    rest = later;
                }
                has_changed |= std::mem::replace(&mut node.at_end, content) != content;
                rank += 1;
            }
            self.budget = self.budget.checked_sub((end - first) as usize)?;
            if !has_back_edges || !has_changed {
                return Some(first as usize + 1..last_rank as usize + 1);
            }
            is_first_round = false;
        }
    }
}
