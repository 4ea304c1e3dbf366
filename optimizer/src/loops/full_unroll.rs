//! Full unrolling: a short loop with a constant trip count becomes that many copies of its body.
//! Its indices are then constants, so that SROA and GVN see through the arrays that it works on.

use foldhash::HashSet;
use legato_mir::{Block, Function, Inst, Opcode, Reg};

use super::copy::Copier;
use super::induction::{Condition, Induction, is_speculatable};
use super::nest::{self, Exit, Loop, LoopPass, size_of, terminator};
use super::range::comparison;
use super::vectorize::Vectorizer;
use crate::alias::Address;
use crate::edges::redirect;
use crate::ssa::is_duplicable;
use crate::{Context, Steps};

const MAX_TRIP_COUNT: u64 = 32;
/// A loop of fewer iterations is not worth a vector loop.
const MIN_VECTOR_COUNT: u64 = 8;
/// An array of more elements would not stay in registers.
const MAX_SCALARIZED_COUNT: u64 = 16;
/// The size of all copies of a loop together, without what folds to constants.
const MAX_UNROLLED_SIZE: usize = 200;
/// The same for a loop over an array on the stack, whose accesses SROA may then remove.
const MAX_SIZE_WITH_SLOTS: usize = 400;
/// The same for a loop with calls, which gains less.
const MAX_SIZE_WITH_CALLS: usize = 40;
/// How much one run of the pass may add to a function.
const MAX_GROWTH: usize = 4000;
/// How many levels of a nest are unrolled.
const MAX_LEVELS: usize = 3;

/// Says whether it has unrolled any.
pub fn unroll_constant_loops(func: &mut Function, cx: &mut Context) -> bool {
    let pass =
        FullUnrolling { vectorizer: Vectorizer::new(cx), limit: func.inst_count() + MAX_GROWTH };
    let has_changed = nest::innermost(func, cx, MAX_LEVELS, &pass);
    if !nest::around_innermost(func, cx, &pass) {
        return has_changed;
    }
    nest::innermost(func, cx, 1, &pass);
    true
}

struct FullUnrolling<'a> {
    vectorizer: Vectorizer<'a>,
    /// The count of instructions at which the function has grown enough.
    limit: usize,
}

impl LoopPass for FullUnrolling<'_> {
    fn needs_closing(&self, func: &Function, lp: &Loop) -> bool {
        Plan::new(func, lp).is_some()
    }

    fn run(&self, func: &mut Function, lp: &Loop, steps: &mut Steps) -> bool {
        if !lp.is_closed || func.inst_count() >= self.limit {
            return false;
        }
        let Some(plan) = Plan::new(func, lp) else { return false };
        let is_innermost =
            lp.blocks.iter().all(|&it| lp.profile.loops.header(it) == Some(lp.header));
        if is_innermost
            && plan.may_be_better_vectorized(func, lp)
            && self.vectorizer.plan(func, lp).is_some()
        {
            return false;
        }
        steps.note(func, plan.exit.branch, "unroll the loop fully");
        plan.apply(func, lp);
        true
    }
}

struct Plan {
    exit: Exit,
    condition: Condition,
    trip_count: u64,
}

impl Plan {
    fn new(func: &Function, lp: &Loop) -> Option<Plan> {
        let exit = lp.exit(func, lp.latch)?;
        let induction = Induction::new(func, lp);
        let condition = induction.exact_condition(func, exit)?;
        let trip_count = condition.max_trip_count().filter(|&count| count <= MAX_TRIP_COUNT)?;
        let limit = if lp.has_calls(func) {
            MAX_SIZE_WITH_CALLS
        } else if indexes_slot(func, lp) {
            MAX_SIZE_WITH_SLOTS
        } else {
            MAX_UNROLLED_SIZE
        };
        let is_small =
            trip_count == 1 || size_of_copy(func, &induction) * trip_count as usize <= limit;
        let applies = is_small && lp.insts(func).all(|inst| is_duplicable(func, inst));
        let applies = applies && !keeps_inner_loop(func, &induction);
        applies.then_some(Plan { exit, condition, trip_count })
    }

    /// Nothing vectorizes the copies. But a short array on the stack gains more from SROA.
    fn may_be_better_vectorized(&self, func: &Function, lp: &Loop) -> bool {
        self.trip_count >= MIN_VECTOR_COUNT
            && (self.trip_count > MAX_SCALARIZED_COUNT || !indexes_slot(func, lp))
    }

    fn apply(&self, func: &mut Function, lp: &Loop) {
        let mut copy = Copier::first_iteration(func, lp);
        let mut previous = lp.preheader;
        let mut old_target = lp.header;
        for iteration in 0..self.trip_count {
            copy.copy_loop(func, lp, previous);
            let header = copy.block(lp.header);
            redirect(func, terminator(func, previous), old_target, header);
            if let Some(stays) = self.condition.outcome(iteration) {
                nest::decide(func, copy.branch(func, lp.latch), stays == self.exit.stays_if);
            }
            previous = copy.block(lp.latch);
            old_target = header;
            copy = copy.next_iteration(func, lp);
        }
    }
}

/// A loop with others inside is unrolled only if it is triangular, and works on the stack: their limits
/// then become constants, so that they can be unrolled in turn.
fn keeps_inner_loop(func: &Function, induction: &Induction) -> bool {
    let lp = induction.lp;
    let becomes_constant = |reg: Reg| {
        induction
            .exact_affine(func, reg)
            .is_some_and(|form| form.terms.is_empty() && form.step != 0)
    };
    let is_inner_latch = |&&block: &&Block| {
        let goes_back = |&next: &Block| {
            next != lp.header && lp.contains(next) && lp.profile.cfg.is_retreating(block, next)
        };
        func.successors(block).iter().any(goes_back)
    };
    let is_triangular = |&latch: &Block| {
        let branch = func.terminator_if(latch, Opcode::BrCond);
        let test = branch.and_then(|branch| comparison(func, func.uses(branch)[0], true));
        test.is_some_and(|(_, left, right)| becomes_constant(left) || becomes_constant(right))
    };
    let mut latches = lp.blocks.iter().filter(is_inner_latch).peekable();
    latches.peek().is_some() && !(latches.all(is_triangular) && indexes_slot(func, lp))
}

fn indexes_slot(func: &Function, lp: &Loop) -> bool {
    let is_access =
        |&inst: &Inst| func[inst].opcode.is_load() || func[inst].opcode == Opcode::Store;
    lp.insts(func).filter(is_access).any(|access| {
        let [_, pointer] = func.regs(access);
        let address = Address::of(func, pointer);
        !address.terms.is_empty() && func.def_if(address.base, Opcode::FrameIndex).is_some()
    })
}

/// The size of one iteration once its counters are constants.
fn size_of_copy(func: &Function, induction: &Induction) -> usize {
    let constant_counters =
        induction.counters.iter().filter(|it| func.is_rematerializable(it.start));
    let mut folded: HashSet<Reg> = constant_counters.map(|counter| counter.value).collect();
    let mut size = 0;
    for inst in induction.lp.insts(func) {
        let is_constant = |reg: &Reg| folded.contains(reg) || func.is_rematerializable(*reg);
        let uses = func.uses(inst);
        if is_speculatable(func, inst) && uses.iter().all(is_constant) {
            folded.extend(func.defs(inst));
        } else if !(matches!(func[inst].opcode, Opcode::PtrAdd | Opcode::BrCond)
            && uses.last().is_some_and(is_constant))
        {
            size += size_of(func, inst);
        }
    }
    size
}
