//! The last pass over innermost loops. It gives each the best treatment that applies: it is
//! [vectorized](super::vectorize), or else [unrolled](super::unroll), or else its addresses are
//! [made cheaper](super::strength). So the remainder of a vector loop is not unrolled as well.

use legato_mir::Function;

use super::fast_path::Iterations;
use super::induction::Induction;
use super::nest::{self, Loop, LoopPass, terminator};
use super::vectorize::Vectorizer;
use super::{strength, unroll};
use crate::{Context, Steps};

/// A larger loop is left as it is.
const MAX_SIZE: usize = 400;

pub fn optimize_inner_loops(func: &mut Function, cx: &mut Context) {
    let pass =
        InnerLoops { vectorizer: Vectorizer::new(cx), is_small_function: !nest::is_large(func) };
    nest::innermost(func, cx, 1, &pass);
}

struct InnerLoops<'a> {
    vectorizer: Vectorizer<'a>,
    is_small_function: bool,
}

impl LoopPass for InnerLoops<'_> {
    fn needs_closing(&self, func: &Function, lp: &Loop) -> bool {
        // The vectorizer may find that loads are invariant.
        is_worth_work(func, lp)
            && Iterations::new(func, &Induction::assuming(func, lp, |_| true)).is_some()
    }

    fn run(&self, func: &mut Function, lp: &Loop, steps: &mut Steps) -> bool {
        if !is_worth_work(func, lp) {
            return false;
        }
        let branch = terminator(func, lp.latch);
        if lp.is_closed
            && let Some(plan) = self.vectorizer.plan(func, lp)
        {
            steps.note(func, branch, "vectorize the loop");
            plan.apply(func);
            return true;
        }
        let has_copies = strength::reduce_products(func, lp, steps);
        let is_nested = lp.profile.loops.depth(lp.header) > 1;
        if lp.is_closed
            && (is_nested || self.is_small_function)
            && let Some(plan) = unroll::Plan::new(func, lp)
        {
            steps.note(func, branch, "unroll the loop");
            plan.apply(func);
            return true;
        }
        strength::reduce_addresses(func, lp, steps);
        has_copies
    }
}

/// A call takes longer than all that could be saved, and further registers would be spilled across it.
fn is_worth_work(func: &Function, lp: &Loop) -> bool {
    !lp.is_cold() && !lp.has_calls(func) && lp.size(func) <= MAX_SIZE
}
