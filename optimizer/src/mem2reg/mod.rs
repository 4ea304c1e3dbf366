//! mem2reg: turns stack slots into SSA values.
//!
//! [`cells`] finds the parts of slots that can live in registers. For each cell, [`frontiers`]
//! finds the blocks that may need a phi, and [`plan`] finds what reaches each load and which of
//! those phis some load needs. Only then is the function changed, a slot at a time.
//!
//! SSA form itself can be quadratic: N variables that are live where N edges meet need N phis of N
//! entries. So the work has a [`Budget`], and a slot that exceeds it stays in memory.

mod budget;
mod cells;
mod frontiers;
mod plan;
mod variables;

use legato_mir::cfg::{Analyses, Cfg, Dominators, remove_unreachable_blocks};
use legato_mir::{Builder, Function, Inst, Opcode, Reg, StackSlot, roots};

use budget::Budget;
use cells::{Access, Cells};
use plan::{Plan, Planner, Source};
use variables::SlotContents;

/// The memory that promotion reuses from function to function.
#[derive(Default)]
pub struct Mem2Reg {
    cells: Cells,
    planner: Planner,
    rewriter: Rewriter,
    contents: SlotContents,
}

struct Graph<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
}

impl Mem2Reg {
    /// Unlike other passes, this one accepts unreachable code, since builders run it first.
    pub fn run(&mut self, func: &mut Function, analyses: &mut Analyses) {
        // After a second return, a variable has its latest value only if it stays in memory.
        if func.returns_twice || func.slots.iter().all(|slot| slot.size == 0) {
            return;
        }
        remove_unreachable_blocks(func, analyses);
        self.contents.roots.clear();
        if roots::has_roots(func) {
            self.contents.roots.extend(func.slots.ids().filter(|&slot| func.slots[slot].is_root));
            release_roots(func, analyses.cfg(func));
        }
        self.cells.find(func, analyses.cfg(func).reverse_postorder());
        if !self.cells.accesses.is_empty() {
            let (cfg, dominators) = analyses.dominators(func);
            self.promote_cells(func, &Graph { cfg, dominators });
        }
        self.cells.erase_addresses(func);
        for (slot, _) in self.cells.is_kept.enumerate().filter(|&(_, &is_kept)| !is_kept) {
            func.slots[slot] = StackSlot::EMPTY;
        }
    }

    fn promote_cells(&mut self, func: &mut Function, graph: &Graph) {
        let Mem2Reg { cells, planner, rewriter, contents } = self;
        planner.reset();
        let mut budget = Budget::new(func.inst_count());
        for accesses in cells.accesses.chunk_by_mut(|first, second| first.slot == second.slot) {
            match planner.plan_slot(func, graph, accesses, &mut budget) {
                Some(plan) => {
                    rewriter.apply(func, graph.cfg, accesses, plan);
                    if func.debug.has_values() {
                        contents.add(func, accesses, plan, &rewriter.values);
                    }
                }
                None => cells.is_kept[accesses[0].slot] = true,
            }
        }
        if func.debug.has_values() {
            contents.apply(func, graph.cfg);
        }
        func.forward_copies(&rewriter.copies);
        rewriter.copies.clear();
    }
}

/// Makes a plain slot of each root that is live at no safepoint.
fn release_roots(func: &mut Function, cfg: &Cfg) {
    let liveness = roots::Liveness::compute(func, cfg);
    for slot in func.slots.iter_mut() {
        slot.is_root = false;
    }
    for slot in liveness.needed_roots() {
        func.slots[slot].is_root = true;
    }
}

/// Carries out plans.
#[derive(Default)]
struct Rewriter {
    /// What each of the plan's definitions is, once it is made.
    values: Vec<Option<Reg>>,
    operands: Vec<Reg>,
    /// The copies that have taken the place of loads.
    copies: Vec<Inst>,
}

impl Rewriter {
    fn apply(&mut self, func: &mut Function, cfg: &Cfg, accesses: &[Access], plan: &Plan) {
        self.values.clear();
        self.values.resize(plan.definitions.len(), None);
        for (access, &source) in accesses.iter().zip(&plan.sources) {
            let [value, _] = func.regs(access.inst);
            if access.is_store {
                let ty = plan.definitions[source as usize].ty;
                self.values[source as usize] =
                    Some(Builder::before(func, access.inst).bitcast(value, ty));
            } else {
                let held = self.value(func, plan, source);
                let loaded = Builder::before(func, access.inst).bitcast(held, access.ty);
                self.copies.push(Builder::before(func, access.inst).copy(value, loaded));
            }
            func.erase(access.inst);
        }
        for phi in &plan.phis {
            self.operands.clear();
            for &source in &plan.operands[phi.operands.clone()] {
                let value = self.value(func, plan, source);
                self.operands.push(value);
            }
            let result = self.value(func, plan, phi.result);
            let sources = func.add_blocks(cfg.predecessors(phi.block).iter().copied());
            let first = func.first_inst(phi.block).expect("a block has a terminator");
            Builder::before(func, first).inst(Opcode::Phi, &[result], &self.operands, sources);
        }
    }

    /// A store comes before the loads that it reaches, so what has no value yet is no store.
    fn value(&mut self, func: &mut Function, plan: &Plan, source: Source) -> Reg {
        let definition = &plan.definitions[source as usize];
        *self.values[source as usize].get_or_insert_with(|| match definition.phi_block {
            Some(_) => func.add_reg(definition.ty),
            None => Builder::new(func, func.start_of(func.entry())).undef(definition.ty),
        })
    }
}
