//! The vectorizer, for innermost counted loops.
//!
//! It puts a vector loop on a [fast path](super::fast_path) ahead of the scalar one:
//!
//! 1. [`translate`] turns the body into a [`graph`] of operations on lanes, with selects for its
//!    branches. Each phi must be a counter or an integer reduction, each access must step through
//!    consecutive or [interleaved](interleave) elements, and each exit must test a counter. Exits,
//!    such as bounds checks, only limit the count.
//! 2. [`narrow`] gives each operation the narrowest lanes that yield the same result.
//! 3. [`cost`] picks a number of lanes, or refuses.
//! 4. [`overlap`] says under which conditions the accesses may be reordered.
//! 5. [`emit`] builds the loop. Its vectors may be several registers long, and the legalizer splits
//!    them, which unrolls the loop too.
//!
//! ```text
//! for i in 0..n {                      for i in (0..n & -16).step_by(16) {
//!     a[i] = (b[i] + c[i]) >> 1   ->       a[i..] = trunc((zext(b[i..]) + zext(c[i..])) >> 1)
//! }                                    }     in <16 x i8> and <16 x i16>, then the scalar loop
//! ```

mod cost;
mod emit;
mod graph;
mod idioms;
mod interleave;
mod narrow;
mod overlap;
mod translate;

use std::cell::OnceCell;

use legato_mir::cfg::Analyses;
use legato_mir::{Attribute, Function, Inst, Opcode};

use super::fast_path::Iterations;
use super::induction::Induction;
use super::memory::LoopMemory;
use super::nest::Loop;
use crate::alias::Aliases;
use crate::{Context, Globals, Machine};
use graph::Graph;

/// A larger loop is not looked at.
const MAX_SIZE: usize = 200;
/// More tests ahead of a loop would cost too much time and code.
const MAX_CONDITIONS: usize = 16;

pub(super) struct Vectorizer<'a> {
    globals: &'a Globals<'a>,
    machine: Machine<'a>,
    /// Most functions have no loop that gets far enough to need it.
    aliases: OnceCell<Aliases<'a>>,
}

pub(super) struct Plan<'a> {
    induction: Induction<'a>,
    iterations: Iterations,
    graph: Graph,
    lanes: u32,
    /// Whether the loop gives a result that only the scalar loop computes.
    leaves_last: bool,
}

impl<'a> Vectorizer<'a> {
    pub fn new(cx: &Context<'a, '_>) -> Self {
        Vectorizer { globals: cx.globals, machine: cx.machine, aliases: OnceCell::new() }
    }

    fn aliases(&self, func: &Function) -> &Aliases<'a> {
        self.aliases.get_or_init(|| Aliases::compute(func, self.globals, &mut Analyses::default()))
    }

    pub fn plan<'l>(&self, func: &Function, lp: &'l Loop<'l>) -> Option<Plan<'l>> {
        let may_use_vectors = self.machine.registers.has_vectors()
            && !func.attributes.has(Attribute::NoImplicitFloat)
            && !func.attributes.has(Attribute::NoVectorRegisters);
        let is_simple = |inst: Inst| match func[inst].opcode {
            Opcode::Br | Opcode::BrCond => true,
            Opcode::Store => func[inst].imm.mem().is_plain(),
            _ => !func.has_side_effects(inst),
        };
        if !may_use_vectors || !lp.insts(func).all(is_simple) || lp.size(func) > MAX_SIZE {
            return None;
        }
        let (induction, preloads) = self.preload(func, lp);
        let mut iterations = Iterations::new(func, &induction)?;
        let mut graph = translate::translate(func, &induction, &mut iterations.conditions)?;
        interleave::form_groups(&mut graph)?;
        narrow::choose_widths(&mut graph);
        let leaves_last = iterations.results(func, lp).into_iter().any(|result| {
            !induction.is_invariant(func, result)
                && induction.last_form(func, result).is_none()
                && !graph.reductions.iter().any(|reduction| reduction.result == result)
        });
        let streams = overlap::streams(func, self.aliases(func), &induction, &graph, &preloads)?;
        let (lanes, disjoint) =
            cost::lane_counts(&graph, self.machine, iterations.conditions.len())
                .filter(|&lanes| iterations.may_number(lanes + u32::from(leaves_last)))
                .find_map(|lanes| {
                    Some((lanes, overlap::conditions(self.aliases(func), &streams, lanes)?))
                })?;
        iterations.conditions.extend(disjoint);
        (iterations.conditions.len() <= MAX_CONDITIONS && iterations.may_number(lanes))
            .then_some(Plan { induction, iterations, graph, lanes, leaves_last })
    }

    /// Finds the loads from invariant addresses that the vector loop can do once, ahead of it, given
    /// that no store overlaps them.
    fn preload<'l>(&self, func: &Function, lp: &'l Loop<'l>) -> (Induction<'l>, Vec<Inst>) {
        let is_race_free = self.globals.module.is_race_free;
        let memory = (!is_race_free).then(|| LoopMemory::new(func, lp, self.aliases(func), false));
        let plain = Induction::new(func, lp);
        // The loads come before the tests for overlap, and so see memory as it is before the first
        // store. After that store, neither an address nor an exit may depend on what they give.
        let mut allowed = Vec::new();
        let mut has_stored = false;
        let mut may_have_left = false;
        for &block in &lp.blocks {
            for inst in func.insts(block) {
                has_stored |= func[inst].opcode == Opcode::Store;
                if func[inst].opcode.is_load()
                    && lp.always_passes(block)
                    && !memory.as_ref().is_some_and(|memory| memory.is_poll(inst))
                    && (!has_stored
                        || !may_have_left && plain.is_invariant(func, func.uses(inst)[0]))
                {
                    allowed.push(inst);
                }
            }
            may_have_left |= lp.may_leave_from(func, block);
        }
        let induction = Induction::assuming(func, lp, |load| allowed.contains(&load));
        allowed.retain(|&load| induction.is_invariant(func, func.defs(load)[0]));
        (induction, allowed)
    }
}
