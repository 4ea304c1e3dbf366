//! Finds what reaches each load of a slot, and the phis that this takes, without changing anything.
//!
//! In the preorder of the dominator tree, each block's subtree is a range of numbers. A store or a
//! phi holds for the range of its block, but for the inner ranges of later ones. So one sweep over a
//! cell's accesses and phis gives each load its source, and leaves a table of the source that holds
//! at the end of any block. A phi looks its operands up there only once a load needs it, so a phi
//! that nothing needs costs the same however many edges meet at it.

use std::ops::Range;

use legato_mir::{Block, Function, Type};

use super::Graph;
use super::budget::Budget;
use super::cells::Access;
use super::frontiers::Frontiers;

/// The steps that an operand of a phi costs. Every later pass pays for it too.
const OPERAND_STEPS: usize = 4;

/// An index into [`Plan::definitions`].
pub(super) type Source = u32;

/// A store, a phi, or the arbitrary contents that a cell starts with.
pub(super) struct Definition {
    /// The type in which its cell is held.
    pub ty: Type,
    /// Where that lies in the slot.
    pub offset: i64,
    pub phi_block: Option<Block>,
    is_needed: bool,
}

pub(super) struct Phi {
    pub block: Block,
    pub result: Source,
    /// In [`Plan::operands`], one for each predecessor.
    pub operands: Range<usize>,
}

/// How one slot becomes values.
#[derive(Default)]
pub(super) struct Plan {
    pub definitions: Vec<Definition>,
    /// For each access, what a load reads or what a store defines.
    pub sources: Vec<Source>,
    /// Those that are needed.
    pub phis: Vec<Phi>,
    pub operands: Vec<Source>,
}

impl Plan {
    fn define(&mut self, cell: &Access, phi_block: Option<Block>) -> Source {
        let Access { ty, offset, .. } = *cell;
        self.definitions.push(Definition { ty, offset, phi_block, is_needed: false });
        self.definitions.len() as Source - 1
    }

    /// Notes that something reads `source`.
    #[inline]
    fn need(&mut self, source: Source) {
        let definition = &mut self.definitions[source as usize];
        if let Some(block) = definition.phi_block.filter(|_| !definition.is_needed) {
            definition.is_needed = true;
            self.phis.push(Phi { block, result: source, operands: 0..0 });
        }
    }
}

/// Which definition of a cell holds where, by preorder numbers.
#[derive(Default)]
struct Reaching {
    /// The definitions whose ranges the sweep is in, each with the end of its range.
    open: Vec<(u32, Source)>,
    /// From each number on, the definition that holds at the end of a block.
    table: Vec<(u32, Source)>,
}

impl Reaching {
    fn reset(&mut self, initial: Source) {
        self.open.clear();
        self.open.push((u32::MAX, initial));
        self.table.clear();
        self.table.push((0, initial));
    }

    /// Moves the sweep on to the block `number`, and gives the definition that holds there so far.
    #[inline]
    fn advance(&mut self, number: u32) -> Source {
        while let [.., (_, outer), (end, _)] = self.open[..]
            && end <= number
        {
            self.open.pop();
            self.table.push((end, outer));
        }
        self.open[self.open.len() - 1].1
    }

    #[inline]
    fn define(&mut self, subtree: Range<u32>, source: Source) {
        self.advance(subtree.start);
        self.open.push((subtree.end, source));
        self.table.push((subtree.start, source));
    }

    /// The sweep must have passed the block.
    fn at_end_of(&self, number: u32) -> Source {
        self.table[self.table.partition_point(|&(start, _)| start <= number) - 1].1
    }
}

#[derive(Default)]
pub(super) struct Planner {
    plan: Plan,
    frontiers: Frontiers,
    reaching: Reaching,
    store_blocks: Vec<Block>,
}

impl Planner {
    /// Forgets the last function.
    pub fn reset(&mut self) {
        self.frontiers.reset();
    }

    /// Puts each cell's accesses in the order of the sweep. `None` if the budget is too small.
    pub fn plan_slot(
        &mut self,
        func: &Function,
        graph: &Graph,
        accesses: &mut [Access],
        budget: &mut Budget,
    ) -> Option<&Plan> {
        self.plan.definitions.clear();
        self.plan.sources.clear();
        self.plan.phis.clear();
        self.plan.operands.clear();
        for cell in accesses.chunk_by_mut(|first, second| first.offset == second.offset) {
            cell.sort_by_key(|access| graph.dominators.subtree(access.block).start);
            budget.start_cell(cell.len());
            self.place_phis(func, graph, cell, budget)?;
            let first_phi = self.plan.phis.len();
            self.sweep(graph, cell);
            self.find_operands(graph, first_phi, budget)?;
        }
        Some(&self.plan)
    }

    /// Leaves the blocks that may need a phi in `frontiers.found`, in preorder.
    fn place_phis(
        &mut self,
        func: &Function,
        graph: &Graph,
        cell: &[Access],
        budget: &mut Budget,
    ) -> Option<()> {
        self.frontiers.found.clear();
        self.store_blocks.clear();
        let mut is_live_across_blocks = false;
        for access in cell {
            if self.store_blocks.last() == Some(&access.block) {
                continue;
            }
            if access.is_store {
                self.store_blocks.push(access.block);
            } else {
                is_live_across_blocks = true;
            }
        }
        // If one store dominates all accesses, the cell is dead before it and outside its subtree.
        let first = &cell[0];
        let last = &cell[cell.len() - 1];
        let is_scoped = first.is_store && graph.dominators.dominates(first.block, last.block);
        let scope = if is_scoped { first.block } else { func.entry() };
        let stores = if is_scoped { &self.store_blocks[1..] } else { &self.store_blocks[..] };
        if is_live_across_blocks && !stores.is_empty() {
            self.frontiers.search(func, graph, stores, scope, budget)?;
            let number = |&block: &Block| graph.dominators.subtree(block).start;
            self.frontiers.found.sort_unstable_by_key(number);
        }
        Some(())
    }

    fn sweep(&mut self, graph: &Graph, cell: &[Access]) {
        let Planner { plan, frontiers, reaching, .. } = self;
        let dominators = graph.dominators;
        let first = &cell[0];
        reaching.reset(plan.define(first, None));
        let mut phi_blocks = frontiers.found.iter().copied().peekable();
        for access in cell {
            let subtree = dominators.subtree(access.block);
            let is_due = |&block: &Block| dominators.subtree(block).start <= subtree.start;
            while let Some(block) = phi_blocks.next_if(is_due) {
                reaching.define(dominators.subtree(block), plan.define(first, Some(block)));
            }
            let source = if access.is_store {
                let stored = plan.define(first, None);
                reaching.define(subtree, stored);
                stored
            } else {
                let loaded = reaching.advance(subtree.start);
                plan.need(loaded);
                loaded
            };
            plan.sources.push(source);
        }
        for block in phi_blocks {
            reaching.define(dominators.subtree(block), plan.define(first, Some(block)));
        }
        reaching.advance(u32::MAX);
    }

    /// Gives operands to the phis from `first` on, and to those that they need in turn.
    fn find_operands(&mut self, graph: &Graph, first: usize, budget: &mut Budget) -> Option<()> {
        let plan = &mut self.plan;
        let mut index = first;
        while let Some(phi) = plan.phis.get(index) {
            let predecessors = graph.cfg.predecessors(phi.block);
            budget.spend(OPERAND_STEPS * predecessors.len())?;
            let start = plan.operands.len();
            for &predecessor in predecessors {
                let source = self.reaching.at_end_of(graph.dominators.subtree(predecessor).start);
                plan.operands.push(source);
                plan.need(source);
            }
            plan.phis[index].operands = start..plan.operands.len();
            index += 1;
        }
        Some(())
    }
}
