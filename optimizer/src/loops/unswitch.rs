//! Unswitching: a small loop that branches on an invariant becomes two, one for each outcome, and
//! the branch moves before them. Each can then be vectorized, or turns out to be no loop at all.

use legato_mir::{Block, Function, Inst, Opcode};

use super::copy::Copier;
use super::expand::Expander;
use super::induction::Induction;
use super::nest::{self, Loop, LoopPass, terminator};
use crate::ssa::is_duplicable;
use crate::{Context, Steps};

/// A larger loop is not worth a copy.
const MAX_SIZE: usize = 40;
/// How many branches of one loop are unswitched, each of which doubles it.
const MAX_BRANCHES: usize = 2;
/// A branch must be reached in at least this part of the iterations.
const MIN_SHARE: f32 = 0.5;

pub fn unswitch_loops(func: &mut Function, cx: &mut Context) {
    nest::innermost(func, cx, MAX_BRANCHES, &Unswitching);
}

struct Unswitching;

impl LoopPass for Unswitching {
    fn needs_closing(&self, func: &Function, lp: &Loop) -> bool {
        invariant_branch(func, lp).is_some()
    }

    fn run(&self, func: &mut Function, lp: &Loop, steps: &mut Steps) -> bool {
        let Some(branch) = lp.is_closed.then(|| invariant_branch(func, lp)).flatten() else {
            return false;
        };
        steps.note(func, branch, "unswitch the loop");
        unswitch(func, lp, branch);
        true
    }
}

fn invariant_branch(func: &Function, lp: &Loop) -> Option<Inst> {
    // Beside a call, one well-predicted branch is nothing.
    let is_simple = |inst| is_duplicable(func, inst) && func[inst].opcode != Opcode::Call;
    if lp.blocks.len() == 1 || lp.size(func) > MAX_SIZE || !lp.insts(func).all(is_simple) {
        return None;
    }
    let induction = Induction::new(func, lp);
    let is_hot = |&&block: &&Block| {
        lp.profile.frequency(block) >= MIN_SHARE * lp.profile.frequency(lp.header)
    };
    let hot_blocks = lp.blocks.iter().filter(is_hot);
    let mut branches = hot_blocks.filter_map(|&block| func.terminator_if(block, Opcode::BrCond));
    branches.find(|&branch| induction.is_invariant(func, func.uses(branch)[0]))
}

fn unswitch(func: &mut Function, lp: &Loop, branch: Inst) {
    let block = func.block_of(branch).expect("the loop holds it");
    let mut copy = Copier::default();
    copy.copy_loop(func, lp, lp.latch);
    let condition = func.uses(branch)[0];
    let jump = terminator(func, lp.preheader);
    let builder = &mut lp.before(func);
    let condition = Expander::new(lp).invariant(builder, condition);
    let choice = builder.br_cond(condition, lp.header, copy.block(lp.header));
    func.erase(jump);
    if let Some(successor) = func[branch].unlikely {
        func.mark_unlikely(choice, successor.into());
    }
    nest::decide(func, branch, true);
    nest::decide(func, copy.branch(func, block), false);
}
