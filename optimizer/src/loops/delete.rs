//! Deletes the loops that are sure to end and that have no effect. What such a loop leaves in its
//! counters is computed directly.

use legato_mir::{Builder, Function, Inst, Opcode, Type};

use super::expand::Expander;
use super::induction::{Counter, Induction};
use super::nest::{self, Loop, LoopPass, add_predecessor, incoming, terminator};
use crate::edges::redirect;
use crate::{Context, Steps};

/// How many levels of a nest are deleted.
const MAX_LEVELS: usize = 4;

pub fn delete_loops(func: &mut Function, cx: &mut Context) {
    nest::innermost(func, cx, MAX_LEVELS, &Deletion);
}

struct Deletion;

impl LoopPass for Deletion {
    fn needs_closing(&self, func: &Function, lp: &Loop) -> bool {
        lp.blocks.iter().all(|&block| lp.may_leave_from(func, block) == (block == lp.latch))
            && !lp.insts(func).any(|inst| has_effect(func, inst))
            && !Counter::all(func, lp).is_empty()
    }

    fn run(&self, func: &mut Function, lp: &Loop, steps: &mut Steps) -> bool {
        lp.is_closed && delete(func, lp, steps).is_some()
    }
}

fn has_effect(func: &Function, inst: Inst) -> bool {
    match func[inst].opcode {
        Opcode::Br | Opcode::BrCond | Opcode::Switch => false,
        Opcode::Call => !func.call(inst).effects.is_removable(),
        _ => func.has_side_effects(inst),
    }
}

fn delete(func: &mut Function, lp: &Loop, steps: &mut Steps) -> Option<()> {
    let exit = lp.exit(func, lp.latch)?;
    let induction = Induction::new(func, lp);
    let condition = induction.exact_condition(func, exit).filter(|it| it.is_finite())?;
    // Only then is the count exact, and not merely a lower bound.
    let has_count =
        condition.approaches() && condition.is_strict() && condition.step().unsigned_abs() == 1;
    for phi in func.phis(exit.outside) {
        let value = incoming(func, phi, lp.latch);
        if !induction.is_invariant(func, value) {
            induction.exact_affine(func, value).filter(|_| has_count)?;
        }
    }

    steps.note(func, exit.branch, "delete the loop, which has no effect");
    let jump = terminator(func, lp.preheader);
    let mut expander = Expander::new(lp);
    let last_iteration = has_count.then(|| {
        let builder = &mut lp.before(func);
        let goes_round = expander.holds(builder, &condition);
        let count = expander.count(builder, &condition, 0);
        let zero = builder.constant(Type::I64, 0);
        builder.select(goes_round, count, zero)
    });
    add_predecessor(func, exit.outside, lp.preheader, lp.latch, |func, value| {
        let form = induction.exact_affine(func, value).zip(last_iteration);
        let ty = func.ty(value);
        let builder = &mut Builder::before(func, jump);
        match form {
            Some((form, iteration)) if !induction.is_invariant(builder.func, value) => {
                expander.at(builder, &form, iteration, ty)
            }
            _ => expander.invariant(builder, value),
        }
    });
    redirect(func, jump, lp.header, exit.outside);
    Some(())
}
