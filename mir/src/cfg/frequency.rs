//! A guess at how often each block runs, from loops and from what branches test.

use super::{Cfg, Dominators, Loops};
use crate::{Block, Function, IdVec, Inst, IntPredicate, Opcode, Tail, Type};

/// How often a loop is taken to go round.
const ITERATIONS: f32 = 12.0;
/// The odds of an edge that leads only to the end of the program, or that is marked as unlikely.
const COLD: f32 = 1.0 / 4096.0;
/// The odds of a test that usually fails.
const UNUSUAL: f32 = 0.6;

/// The control-flow analyses together.
#[derive(Debug, Default)]
pub struct Profile {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    /// For each run of the function.
    frequencies: IdVec<Block, f32>,
    /// The sum of the odds of each block's edges.
    totals: IdVec<Block, f32>,
    is_doomed: IdVec<Block, bool>,
    usual_outcomes: IdVec<Block, Option<bool>>,
}

impl Profile {
    pub fn compute(&mut self, func: &Function) {
        self.cfg.compute(func);
        self.dominators.compute(&self.cfg);
        self.loops.compute(&self.cfg, &self.dominators);
        self.is_doomed.reset(func.block_count(), false);
        for &block in self.cfg.reverse_postorder().iter().rev() {
            let successors = func.successors(block);
            let stops = func.last_inst(block).is_some_and(|last| {
                func[last].opcode == Opcode::Unreachable && !follows_jump(func, last)
            });
            self.is_doomed[block] = stops
                || !successors.is_empty() && successors.iter().all(|&next| self.is_doomed[next]);
        }
        self.frequencies.reset(func.block_count(), 0.0);
        self.totals.reset(func.block_count(), 0.0);
        self.usual_outcomes.reset(func.block_count(), None);
        self.frequencies[func.entry()] = 1.0;
        for index in 0..self.cfg.reverse_postorder().len() {
            self.spread(func, self.cfg.reverse_postorder()[index]);
        }
    }

    #[inline]
    pub fn frequency(&self, block: Block) -> f32 {
        self.frequencies[block]
    }

    /// How often the edge to successor `index` of `block` is taken.
    pub fn edge_frequency(&self, func: &Function, block: Block, index: usize) -> f32 {
        self.frequencies[block] * self.odds(func, block, index) / self.totals[block]
    }

    fn spread(&mut self, func: &Function, block: Block) {
        if self.loops.header(block) == Some(block) {
            self.frequencies[block] = (self.frequencies[block] * ITERATIONS).min(f32::MAX.sqrt());
        }
        let successors = func.successors(block);
        if successors.len() == 2 {
            self.usual_outcomes[block] = usual_outcome(func, block);
        }
        self.totals[block] = (0..successors.len()).map(|index| self.odds(func, block, index)).sum();
        for (index, &next) in successors.iter().enumerate() {
            if !self.dominators.dominates(next, block) {
                self.frequencies[next] += self.edge_frequency(func, block, index);
            }
        }
    }

    fn odds(&self, func: &Function, block: Block, index: usize) -> f32 {
        match func.successors(block) {
            [_] => 1.0,
            successors if self.is_doomed[successors[index]] || func.is_unlikely(block, index) => {
                COLD
            }
            successors if self.loops.is_exit(block, successors[index]) => 1.0 / (ITERATIONS - 1.0),
            _ if self.usual_outcomes[block] == Some(index == 1) => UNUSUAL,
            _ => 1.0,
        }
    }
}

/// Whether `inst` comes after a call that is a jump, which is as good as a return.
fn follows_jump(func: &Function, inst: Inst) -> bool {
    func.prev_inst(inst).is_some_and(|call| {
        func[call].opcode == Opcode::Call && func.call(call).tail == Some(Tail::Required)
    })
}

/// Pointers are seldom equal or null, and numbers seldom zero or negative.
fn usual_outcome(func: &Function, block: Block) -> Option<bool> {
    let branch = func.last_inst(block).filter(|&last| func[last].opcode == Opcode::BrCond)?;
    let test = func.def_if(func.uses(branch)[0], Opcode::Icmp)?;
    let ([_, left, right], predicate) = (func.regs(test), func[test].imm.int_predicate());
    let is_special = func.ty(left) == Type::P0 || matches!(func.constant(right), Some(0 | -1));
    let is_mask = func.def_if(left, Opcode::And).is_some();
    match predicate {
        _ if !is_special || is_mask => None,
        IntPredicate::Ne | IntPredicate::Sgt => Some(true),
        IntPredicate::Eq | IntPredicate::Slt => Some(false),
        _ => None,
    }
}
