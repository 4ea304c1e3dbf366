//! The last pass over innermost loops. It gives each the best treatment that applies: it is
//! [vectorized](super::vectorize), or else [unrolled](super::unroll), or else its addresses are
//! [made cheaper](super::strength). So the remainder of a vector loop is not unrolled as well.

use legato_mir::Function;

use super::nest::{self, terminator};
use super::vectorize::Vectorizer;
use super::{strength, unroll};
use crate::Context;

pub fn optimize_inner_loops(func: &mut Function, cx: &mut Context) {
    let vectorizer = Vectorizer::new(cx);
    nest::innermost(func, cx, |func, loops, steps| {
        let first_made = func.inst_count();
        for lp in loops.iter().filter(|lp| !lp.is_cold()) {
            let branch = terminator(func, lp.latch);
            if let Some(plan) = vectorizer.plan(func, lp) {
                steps.note(func, branch, "vectorize the loop");
                plan.apply(func);
                continue;
            }
            // Across a call, further registers would be spilled.
            if lp.has_calls(func) {
                continue;
            }
            strength::reduce_products(func, lp, steps);
            if let Some(plan) = unroll::Plan::new(func, lp) {
                steps.note(func, branch, "unroll the loop");
                plan.apply(func);
                continue;
            }
            strength::reduce_addresses(func, lp, steps);
        }
        func.inst_count() > first_made
    });
}
