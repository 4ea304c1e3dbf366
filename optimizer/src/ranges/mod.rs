//! Conditional constant propagation and value ranges: finds the values that can be only one number, and
//! the branches that can go only one way. That is what removes bounds checks.
//!
//! One walk goes down the dominator tree with a set of [`Facts`]. Entering a block adds the condition of
//! the edge that leads there, and each instruction gets a [`Range`] from those of its operands. An edge
//! that cannot be taken adds nothing to the phis behind it. Loops are not iterated: a phi of a header
//! has a range only if [`induction`] shows it to be a counter.
//!
//! At the end of each block the walk also tries the blocks that follow, and [`threading`] leads an edge
//! past one whose branch is decided on that edge.

mod facts;
mod induction;
mod prove;
mod range;
mod simplify;
mod threading;

use legato_mir::cfg::{Cfg, Dominators};
use legato_mir::{Block, Function, IdVec, Inst, Opcode, Reg, Regs};

use facts::{Facts, Mark, width};
use induction::Counter;
pub use range::{Interval, Order, Range};
use threading::Thread;

use crate::clean_cfg::{clean_cfg, switch_target};
use crate::edges::{branch_targets, dominator_order};
use crate::{Context, Steps};

/// A phi with more entries gets no help from the conditions of its edges.
const MAX_REFINED_ENTRIES: usize = 4;
/// A header with more back edges has no counters.
const MAX_LATCHES: usize = 4;

/// Where control may go from the end of a block.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    NotVisited,
    Anywhere,
    Only(Block),
    /// The block is never entered.
    Nowhere,
}

pub fn propagate_ranges(func: &mut Function, cx: &mut Context) {
    let (cfg, dominators) = cx.analyses.dominators(func);
    let mut walk = Walk {
        cfg,
        dominators,
        facts: Facts::new(func, cx.globals.module),
        exits: IdVec::filled(func.block_count(), Exit::NotVisited),
        scopes: Vec::new(),
        threads: Vec::new(),
    };
    for block in dominator_order(func, cfg, dominators) {
        walk.visit(func, &mut cx.steps, block);
    }
    let threads = walk.threads;
    threading::apply(func, cx, threads);
    clean_cfg(func, cx);
}

struct Walk<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    facts: Facts<'a>,
    exits: IdVec<Block, Exit>,
    /// The dominators of the current block, each with the facts that held before it.
    scopes: Vec<(Block, Mark)>,
    threads: Vec<Thread>,
}

impl Walk<'_> {
    fn visit(&mut self, func: &mut Function, steps: &mut Steps, block: Block) {
        while let Some(&(scope, mark)) = self.scopes.last()
            && !self.dominators.dominates(scope, block)
        {
            self.facts.undo(mark);
            self.scopes.pop();
        }
        self.scopes.push((block, self.facts.mark()));
        let sources = self.cfg.predecessors(block).iter().copied();
        let mut entries = sources.filter(|&source| self.is_entry(source, block));
        match (entries.next(), entries.next()) {
            (None, _) if block != func.entry() => {
                self.exits[block] = Exit::Nowhere;
                return;
            }
            // What a later block has shown would be taken for a fact about its next run.
            (Some(only), None) if self.exits[only] != Exit::NotVisited => {
                self.facts.assume_edge(func, only, block);
            }
            _ => {}
        }
        self.visit_phis(func, block);
        let mut next = func.first_inst(block);
        while let Some(inst) = next {
            next = func.next_inst(inst);
            simplify::visit(func, &mut self.facts, steps, inst);
        }
        self.exits[block] =
            only_target(func, &self.facts, block).map_or(Exit::Anywhere, Exit::Only);
        if self.exits[block] == Exit::Anywhere {
            threading::find(func, &mut self.facts, self.cfg, block, &mut self.threads);
        }
    }

    /// Whether control may first come to `block` by the edge from `source`.
    fn is_entry(&self, source: Block, block: Block) -> bool {
        match self.exits[source] {
            Exit::NotVisited => !self.dominators.dominates(block, source),
            Exit::Anywhere => true,
            Exit::Only(target) => target == block,
            Exit::Nowhere => false,
        }
    }

    fn visit_phis(&mut self, func: &Function, block: Block) {
        if func.phis(block).next().is_none() {
            return;
        }
        let sources = self.cfg.predecessors(block).iter().copied();
        let latches: Vec<Block> =
            sources.filter(|&it| self.exits[it] == Exit::NotVisited).collect();
        let is_natural = latches.iter().all(|&latch| self.dominators.dominates(block, latch));
        if !is_natural || latches.len() > MAX_LATCHES {
            return;
        }
        let guards = induction::guards(func, self.cfg, self.dominators, block, &latches);
        for phi in func.phis(block).filter(|&phi| width(func.ty(func.defs(phi)[0])).is_some()) {
            let result = func.defs(phi)[0];
            let Some(initial) = self.range_on_entry(func, block, phi) else { continue };
            if latches.is_empty() {
                self.facts.define(result, initial);
                continue;
            }
            let back_edges = func.phi_entries(phi).filter(|entry| latches.contains(&entry.0));
            let nexts: Regs = back_edges.map(|(_, next)| next).collect();
            let mut starts = func.phi_entries(phi).filter(|entry| !latches.contains(&entry.0));
            let start = starts.next().filter(|_| starts.next().is_none()).map(|(_, value)| value);
            let counter =
                Counter { dominators: self.dominators, header: block, phi: result, start, initial };
            counter.bound(func, &mut self.facts, &nexts, &guards);
        }
    }

    fn range_on_entry(&mut self, func: &Function, block: Block, phi: Inst) -> Option<Range> {
        let mut range: Option<Range> = None;
        for (source, value) in func.phi_entries(phi) {
            if self.is_entry(source, block) {
                let is_refined =
                    func.uses(phi).len() <= MAX_REFINED_ENTRIES && func.constant(value).is_none();
                let entry = if is_refined {
                    self.range_on_edge(func, value, source, block)
                } else {
                    self.facts.range(func, value)
                };
                range = Some(range.map_or(entry, |range| range.union(entry)));
            }
        }
        range
    }

    /// The range of `value`, given the last branch on the way from `source` to `block`.
    fn range_on_edge(&mut self, func: &Function, value: Reg, source: Block, block: Block) -> Range {
        let (source, target) = match *self.cfg.predecessors(source) {
            [earlier] if self.cfg.successors(source).len() == 1 => (earlier, source),
            _ => (source, block),
        };
        let mark = self.facts.mark();
        self.facts.assume_edge(func, source, target);
        let range = self.facts.range(func, value);
        self.facts.undo(mark);
        range
    }
}

/// The one block that the branch at the end of `block` goes to, if the facts decide that.
fn only_target(func: &Function, facts: &Facts, block: Block) -> Option<Block> {
    let branch = func.last_inst(block)?;
    match func[branch].opcode {
        Opcode::BrCond => {
            let [yes, no] = branch_targets(func, branch);
            facts
                .truth(func, func.uses(branch)[0], branch)
                .map(|holds| if holds { yes } else { no })
        }
        Opcode::Switch => {
            let value = func.uses(branch)[0];
            width(func.ty(value))?;
            Some(switch_target(func, branch, facts.range(func, value).constant()?))
        }
        _ => None,
    }
}
