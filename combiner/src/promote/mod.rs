//! Turns stack slots into SSA values.
//!
//! Phis are planned on the iterated dominance frontier of each cell's stores. One walk of the
//! dominator tree then replaces the loads, and only the phis that some load needs are made.

mod cells;

use legato_mir::cfg::{Cfg, Dominators, Pruner};
use legato_mir::{Align, Block, Builder, Function, Id, IdVec, Inst, Opcode, Reg, Regs, StackSlot};

use cells::{Cell, Cells};

/// A phi that may turn out to be needed.
struct Plan {
    block: Block,
    cell: Cell,
    result: Reg,
    /// In the order of the block's `edges`.
    values: Regs,
}

/// The memory that promotion reuses from function to function.
#[derive(Default)]
pub struct Promoter {
    pruner: Pruner,
    cfg: Cfg,
    dominators: Dominators,
    cells: Cells,
    /// Pairs of a block and a member of its dominance frontier, in order.
    frontiers: Vec<(Block, Block)>,
    /// In order of their blocks.
    plans: Vec<Plan>,
    /// Each edge to a block with plans, as target and source, in the order of the walk.
    edges: Vec<(Block, Block)>,
    current: IdVec<Cell, Option<Reg>>,
    /// The values that cells had before the block that changed them.
    changes: Vec<(Block, Cell, Option<Reg>)>,
    copies: Vec<Inst>,
}

impl Promoter {
    pub fn run(&mut self, func: &mut Function) {
        if func.slots.iter().all(|slot| slot.size == 0) {
            return;
        }
        self.pruner.remove_unreachable_blocks(func);
        self.cfg.compute(func);
        self.cells.find(func, self.cfg.reverse_postorder());
        if !self.cells.types.is_empty() {
            self.dominators.compute(&self.cfg);
            self.plan_phis(func);
            self.rename(func);
            self.make_needed_phis(func);
            func.forward_copies(&self.copies);
            self.copies.clear();
        }
        self.cells.addresses.iter().for_each(|&inst| func.erase(inst));
        for (slot, _) in self.cells.is_kept.enumerate().filter(|&(_, &is_kept)| !is_kept) {
            func.slots[slot] = StackSlot { size: 0, align: Align::ONE };
        }
    }

    fn find_frontiers(&mut self, func: &Function) {
        self.frontiers.clear();
        let mut latest = IdVec::filled(func.block_count(), None);
        for &join in self.cfg.reverse_postorder() {
            for &source in self.cfg.predecessors(join) {
                let chain =
                    std::iter::successors(Some(source), |&block| self.dominators.immediate(block));
                let below =
                    chain.take_while(|&block| Some(block) != self.dominators.immediate(join));
                let unseen = below.take_while(|&block| latest[block].replace(join) != Some(join));
                self.frontiers.extend(unseen.map(|block| (block, join)));
            }
        }
        self.frontiers.sort_unstable();
    }

    /// The blocks that store to each cell whose value some block takes from another.
    fn shared_stores(&self, func: &Function) -> Vec<(Cell, Block)> {
        let mut stored_in = IdVec::filled(self.cells.types.len(), None);
        let mut is_shared = IdVec::filled(self.cells.types.len(), false);
        let mut stores = Vec::new();
        for &block in self.cfg.reverse_postorder() {
            for (inst, cell) in
                func.insts(block).filter_map(|inst| Some((inst, self.cells.of_inst[inst]?)))
            {
                if func[inst].opcode == Opcode::Load {
                    is_shared[cell] |= stored_in[cell] != Some(block);
                } else if stored_in[cell].replace(block) != Some(block) {
                    stores.push((cell, block));
                }
            }
        }
        stores.retain(|&(cell, _)| is_shared[cell]);
        stores.sort_unstable();
        stores
    }

    fn plan_phis(&mut self, func: &mut Function) {
        self.find_frontiers(func);
        self.plans.clear();
        let (mut planned_for, mut work) = (IdVec::filled(func.block_count(), None), Vec::new());
        for stores in self.shared_stores(func).chunk_by(|first, second| first.0 == second.0) {
            let cell = stores[0].0;
            work.extend(stores.iter().map(|&(_, block)| block));
            while let Some(changed) = work.pop() {
                for &(_, block) in
                    &self.frontiers[range_of(&self.frontiers, changed, |pair| pair.0)]
                {
                    if planned_for[block].replace(cell) != Some(cell) {
                        let result = func.add_reg(self.cells.types[cell]);
                        self.plans.push(Plan { block, cell, result, values: Regs::new() });
                        work.push(block);
                    }
                }
            }
        }
        self.plans.sort_by_key(|plan| plan.block);
    }

    fn rename(&mut self, func: &mut Function) {
        self.current.reset(self.cells.types.len(), None);
        self.changes.clear();
        self.edges.clear();
        let mut seen_from = IdVec::filled(func.block_count(), None);
        for index in 0..self.dominators.preorder().len() {
            let block = self.dominators.preorder()[index];
            while let Some((_, cell, old)) =
                self.changes.pop_if(|(owner, ..)| !self.dominators.dominates(*owner, block))
            {
                self.current[cell] = old;
            }
            for index in range_of(&self.plans, block, |plan| plan.block) {
                self.set(block, self.plans[index].cell, self.plans[index].result);
            }
            let mut next = func.first_inst(block);
            while let Some(inst) = next {
                next = func.next_inst(inst);
                if let Some(&Some(cell)) = self.cells.of_inst.get(inst.index()) {
                    self.replace_access(func, block, inst, cell);
                }
            }
            for index in 0..func.successors(block).len() {
                let target = func.successors(block)[index];
                if seen_from[target].replace(block) != Some(block) {
                    self.feed_plans(func, block, target);
                }
            }
        }
    }

    fn set(&mut self, block: Block, cell: Cell, value: Reg) {
        self.changes.push((block, cell, self.current[cell].replace(value)));
    }

    /// A cell that nothing has stored to is arbitrary, from the entry on.
    fn get(&mut self, func: &mut Function, cell: Cell) -> Reg {
        let ty = self.cells.types[cell];
        *self.current[cell]
            .get_or_insert_with(|| Builder::new(func, func.start_of(func.entry())).undef(ty))
    }

    fn replace_access(&mut self, func: &mut Function, block: Block, inst: Inst, cell: Cell) {
        let [value, _] = func.regs(inst);
        let convert = |func: &mut Function, value, ty| match func.ty(value) == ty {
            true => value,
            false => Builder::before(func, inst).cast(Opcode::Bitcast, ty, value),
        };
        if func[inst].opcode == Opcode::Store {
            let stored = convert(func, value, self.cells.types[cell]);
            self.set(block, cell, stored);
        } else {
            let held = self.get(func, cell);
            let loaded = convert(func, held, func.ty(value));
            self.copies.push(Builder::before(func, inst).copy(value, loaded));
        }
        func.erase(inst);
    }

    fn feed_plans(&mut self, func: &mut Function, source: Block, target: Block) {
        let plans = range_of(&self.plans, target, |plan| plan.block);
        self.edges.extend((!plans.is_empty()).then_some((target, source)));
        for index in plans {
            let value = self.get(func, self.plans[index].cell);
            self.plans[index].values.push(value);
        }
    }

    fn make_needed_phis(&mut self, func: &mut Function) {
        self.edges.sort_by_key(|&(target, _)| target);
        self.plans.sort_unstable_by_key(|plan| plan.result);
        let mut work: Vec<Reg> = self
            .plans
            .iter()
            .map(|plan| plan.result)
            .filter(|&reg| func.use_count(reg) > 0)
            .collect();
        while let Some(reg) = work.pop() {
            let Ok(index) = self.plans.binary_search_by_key(&reg, |plan| plan.result) else {
                continue;
            };
            let Plan { block, ref values, .. } = self.plans[index];
            if func.def(reg).is_none() {
                let edges = &self.edges[range_of(&self.edges, block, |edge| edge.0)];
                let sources = func.add_blocks(edges.iter().map(|&(_, source)| source));
                let first = func.first_inst(block).expect("a block has a terminator");
                Builder::before(func, first).inst(Opcode::Phi, &[reg], values, sources);
                work.extend(values.iter().filter(|&&value| func.def(value).is_none()));
            }
        }
    }
}

/// Where the items of `block` lie in a list that is in order of blocks.
fn range_of<T>(items: &[T], block: Block, key: impl Fn(&T) -> Block) -> std::ops::Range<usize> {
    items.partition_point(|item| key(item) < block)
        ..items.partition_point(|item| key(item) <= block)
}
