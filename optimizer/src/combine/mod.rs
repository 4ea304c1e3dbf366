//! The combiner: one walk of the dominator tree that applies the [`rules`] and merges equal
//! instructions.
//!
//! For each instruction, the walk works out the known bits of its result, and tries the rules of its
//! opcode and then [`cse`]. If either gives a value, a `COPY` of that takes the instruction's place,
//! and the walk goes on from the first instruction that the rule has made. Users skip the copy when
//! their turn comes. So in
//!
//! ```text
//! %a = G_MUL %x, 4
//! %b = G_SHL %a, 1
//! ```
//!
//! the product becomes `%t = G_SHL %x, 2` and `%a = COPY %t`. The second instruction then reads
//! `%t`, and becomes `G_SHL %x, 3`.
//!
//! # Why it ends
//!
//! An instruction is rewritten at most once, to a bounded number of others. Those are one level
//! deeper than it was, and no rule is tried at [`MAX_DEPTH`].

mod cse;
mod epochs;
mod known_bits;
mod rewrite;
mod rules;

use std::ops::Range;

use legato_mir::cfg::{Analyses, Cfg, Dominators};
use legato_mir::{
    AppliedRule, Block, Builder, Cursor, Function, Id, IdVec, Inst, Observer, Opcode, Reg, Step,
};

use cse::Cse;
use epochs::Epochs;
pub use known_bits::KnownBitsAnalysis;
pub(crate) use known_bits::{low_mask, sign_extend, tracked_width};
use rewrite::Rewrite;
use rules::{Replacement, Stage};

use crate::accesses::watches_for_change;
use crate::edges::decided_targets;
use crate::loops::innermost_blocks;

const MAX_DEPTH: u8 = 6;

/// The rules that the walk applies itself, which the table of opcodes does not list.
const COMMON_SUBEXPRESSION: &str = "common_subexpression";
const FORWARD_STORE: &str = "forward_store";
const STORE_DEMANDED_BITS: &str = "store_demanded_bits";

/// The names of all rules, some more than once.
pub fn combiner_rules() -> impl Iterator<Item = &'static str> {
    rules::RULES.iter().copied().chain([COMMON_SUBEXPRESSION, FORWARD_STORE, STORE_DEMANDED_BITS])
}

/// Says whether the target can select an instruction as it stands.
pub type Legality<'a> = &'a dyn Fn(&Function, Inst) -> bool;

/// The tables that the combiner reuses from function to function.
#[derive(Default)]
pub struct Combiner {
    known_bits: KnownBitsAnalysis,
    epochs: Epochs,
    cse: Cse,
    /// How many rewrites have led to each instruction.
    depths: IdVec<Inst, u8>,
    copies: Vec<Inst>,
}

/// What stays the same during one walk.
struct Walk<'a, 'b> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    stage: Stage,
    legality: Option<Legality<'a>>,
    /// If there is one, only constants, copies and phis are visited in the blocks that it lacks.
    focus: Option<IdVec<Block, bool>>,
    observer: Option<Observer<'b>>,
}

impl<'a, 'b> Walk<'a, 'b> {
    fn new(
        func: &Function,
        analyses: &'a mut Analyses,
        stage: Stage,
        observer: Option<Observer<'b>>,
    ) -> Self {
        let (cfg, dominators) = analyses.dominators(func);
        Walk { cfg, dominators, stage, legality: None, focus: None, observer }
    }
}

impl Combiner {
    /// Before legalization there is no `legality`, and rules make what they like. After it, a
    /// rewrite stands only if all that it makes is legal.
    pub fn run(
        &mut self,
        func: &mut Function,
        analyses: &mut Analyses,
        legality: Option<Legality>,
        observer: Option<Observer>,
    ) {
        let stage = if legality.is_some() { Stage::Postlegalize } else { Stage::Prelegalize };
        self.walk(func, Walk { legality, ..Walk::new(func, analyses, stage, observer) });
    }

    /// A run among the passes of `-O2`.
    pub fn optimize(
        &mut self,
        func: &mut Function,
        analyses: &mut Analyses,
        observer: Option<Observer>,
    ) {
        self.walk(func, Walk::new(func, analyses, Stage::Optimize, observer));
    }

    /// The same for the loops that hold no others, which are about to be measured and vectorized.
    pub fn optimize_innermost_loops(
        &mut self,
        func: &mut Function,
        analyses: &mut Analyses,
        observer: Option<Observer>,
    ) {
        let focus = Some(innermost_blocks(func, analyses));
        self.walk(func, Walk { focus, ..Walk::new(func, analyses, Stage::Optimize, observer) });
    }

    /// The run before legalization at `-O2`, which has the rules of both of the others.
    pub fn optimize_and_lower(
        &mut self,
        func: &mut Function,
        analyses: &mut Analyses,
        observer: Option<Observer>,
    ) {
        self.walk(func, Walk::new(func, analyses, Stage::OptimizeAndLower, observer));
    }

    /// The run after legalization. The instructions before index `first_new` have just had a
    /// run, and seldom gain from another. So it focuses on the blocks with a later pure operation.
    pub fn run_on_new_code(
        &mut self,
        func: &mut Function,
        analyses: &mut Analyses,
        first_new: usize,
        legality: Legality,
        observer: Option<Observer>,
    ) {
        let mut focus = IdVec::filled(func.block_count(), false);
        for inst in insts(first_new..func.inst_count()) {
            if let Some(block) = func.block_of(inst) {
                focus[block] |= !func.has_side_effects(inst) && !is_always_visited(func, inst);
            }
        }
        let walk = Walk::new(func, analyses, Stage::Postlegalize, observer);
        self.walk(func, Walk { legality: Some(legality), focus: Some(focus), ..walk });
    }

    fn walk(&mut self, func: &mut Function, mut walk: Walk) {
        self.known_bits.reset(func);
        self.epochs.reset(func);
        self.cse.reset(func);
        self.depths.reset(func.inst_count(), 0);
        let mut index = 0;
        while let Some(&block) = walk.dominators.preorder().get(index) {
            if walk.stage == Stage::Optimize && is_bypassed(func, walk.cfg, block) {
                index = walk.dominators.subtree(block).end as usize;
                continue;
            }
            index += 1;
            self.epochs.begin(None);
            let mut next = func.first_inst(block);
            while let Some(inst) = next {
                let is_in_focus = walk.focus.as_ref().is_none_or(|focus| focus[block]);
                next = if is_in_focus || is_always_visited(func, inst) {
                    self.visit(func, &mut walk, block, inst)
                } else {
                    func.next_inst(inst)
                };
            }
        }
        func.forward_copies(&self.copies);
        self.copies.clear();
    }

    /// Gives the instruction to visit next.
    #[inline]
    fn visit(
        &mut self,
        func: &mut Function,
        walk: &mut Walk,
        block: Block,
        inst: Inst,
    ) -> Option<Inst> {
        let opcode = func[inst].opcode;
        let next = func.next_inst(inst);
        skip_copies(func, inst);
        if func.has_side_effects(inst) {
            self.visit_side_effect(func, walk, inst);
            return next;
        }
        let &[result] = func.defs(inst) else { return next };
        self.known_bits.visit(func, inst, result);
        if opcode == Opcode::Copy {
            self.copies.push(inst);
            return next;
        }
        if opcode.is_load() {
            self.epochs.visit_load(inst);
        }
        let first_made = func.inst_count();
        let replacement = self
            .apply_rules(func, walk, inst, result)
            .or_else(|| self.find_equal(func, walk.dominators, block, inst));
        if let Some(replacement) = replacement {
            return self.replace(func, walk, inst, replacement, first_made);
        }
        // In the entry block, a constant dominates all that could share it.
        if opcode.is_rematerializable()
            && let Some(first) = func.first_inst(func.entry()).filter(|&first| first != inst)
        {
            func.move_inst(inst, Cursor::Before(first));
        }
        next
    }

    fn visit_side_effect(&mut self, func: &mut Function, walk: &mut Walk, inst: Inst) {
        if func[inst].opcode != Opcode::Store || !func[inst].imm.mem().is_plain() {
            self.epochs.begin(None);
            return;
        }
        self.epochs.begin(Some(inst));
        let stored = func[inst].imm.mem().ty;
        let mut rewrite = Rewrite::new(func, inst, stored, &self.known_bits, &self.epochs);
        let Some(store) = rules::store_demanded_bits(&mut rewrite) else { return };
        if let Some(observer) = &mut walk.observer {
            self.report(func, observer, STORE_DEMANDED_BITS, inst, store.index());
        }
        func.erase(inst);
        self.epochs.begin(Some(store));
    }

    #[inline]
    fn apply_rules(
        &self,
        func: &mut Function,
        walk: &Walk,
        inst: Inst,
        result: Reg,
    ) -> Option<Replacement> {
        if self.depths[inst] >= MAX_DEPTH {
            return None;
        }
        let ty = func.ty(result);
        let mut rewrite = Rewrite::new(func, inst, ty, &self.known_bits, &self.epochs);
        let replacement = rules::apply(&mut rewrite, walk.stage)?;
        let made = rewrite.made();
        if let Some(is_legal) = walk.legality
            && !insts(made.clone()).all(|inst| is_legal(func, inst))
        {
            for inst in insts(made).rev() {
                func.erase(inst);
            }
            return None;
        }
        Some(replacement)
    }

    /// An earlier value that equals the result of `inst`.
    #[inline]
    fn find_equal(
        &mut self,
        func: &Function,
        dominators: &Dominators,
        block: Block,
        inst: Inst,
    ) -> Option<Replacement> {
        if func[inst].opcode == Opcode::Load
            && let Some(value) = self.epochs.stored_value(func, inst)
        {
            return Some(Replacement { rule: FORWARD_STORE, value });
        }
        let value = self.cse.find_or_insert(func, dominators, &self.epochs, block, inst)?;
        if func[inst].opcode.is_load() && watches_for_change(func, inst, value) {
            return None;
        }
        Some(Replacement { rule: COMMON_SUBEXPRESSION, value })
    }

    /// Puts a copy in the place of `inst`, and gives the first new instruction that stands there.
    fn replace(
        &mut self,
        func: &mut Function,
        walk: &mut Walk,
        inst: Inst,
        Replacement { rule, value }: Replacement,
        first_made: usize,
    ) -> Option<Inst> {
        let opcode = func[inst].opcode;
        let result = func.defs(inst)[0];
        // Its users may fold now, in any block that follows. No side effect of this one has been skipped.
        if opcode == Opcode::Phi && func.constant(value).is_some() {
            walk.focus = None;
        }
        // A copy may stand among phis, since none is left when the walk ends.
        let copy = Builder::before(func, inst).copy(result, value);
        self.depths.grow(func.inst_count(), self.depths[inst] + 1);
        for made in insts(first_made..copy.index()) {
            self.known_bits.visit(func, made, func.defs(made)[0]);
            if func[made].opcode.is_load() {
                self.epochs.add_earlier_load(func, made, copy);
            }
        }
        if let Some(observer) = &mut walk.observer
            && !opcode.is_rematerializable()
        {
            self.report(func, observer, rule, inst, first_made);
        }
        // What a phi reads may lie ahead of the walk, and constants are worth finding again.
        func.erase_recursively(inst, |def| {
            opcode != Opcode::Phi && def.opcode != Opcode::Phi && !def.opcode.is_rematerializable()
        });
        std::iter::successors(Some(copy), |&made| func.prev_inst(made))
            .take_while(|made| made.index() >= first_made)
            .last()
    }

    /// Tells that `rule` has replaced `inst` by the instructions from index `first_made` on.
    #[cold]
    fn report(
        &self,
        func: &Function,
        observer: &mut Observer,
        rule: &'static str,
        inst: Inst,
        first_made: usize,
    ) {
        let reason = &format!("combine ({rule})");
        let known_bits = |reg| self.known_bits.of(reg);
        let rule = Some(AppliedRule { known_bits: Some(&known_bits), ..AppliedRule::named(rule) });
        let made = first_made..func.inst_count();
        observer(func, Step { replaced: Some(inst), reason, made, rule });
    }
}

/// Whether the only branch to `block` has become a constant one that goes elsewhere. That is common in a
/// body that was inlined with constant arguments.
#[inline]
fn is_bypassed(func: &Function, cfg: &Cfg, block: Block) -> bool {
    let &[source] = cfg.predecessors(block) else { return false };
    let Some(branch) = func.terminator_if(source, Opcode::BrCond) else { return false };
    decided_targets(func, branch).is_some_and(|[taken, _]| taken != block)
}

/// These cost little, and what is learned of them serves other blocks.
#[inline]
fn is_always_visited(func: &Function, inst: Inst) -> bool {
    matches!(func[inst].opcode, Opcode::Constant | Opcode::Copy | Opcode::Phi)
}

fn insts(indices: Range<usize>) -> impl DoubleEndedIterator<Item = Inst> {
    indices.map(Inst::new)
}

/// Makes `inst` read the sources of the copies that it reads.
#[inline]
fn skip_copies(func: &mut Function, inst: Inst) {
    if !func.reads_copy(inst) {
        return;
    }
    for index in 0..func.uses(inst).len() {
        let used = func.uses(inst)[index];
        if let Some(copy) = func.def_if(used, Opcode::Copy) {
            func.set_use(inst, index, func.uses(copy)[0]);
            if func.use_count(used) == 0 && func[inst].opcode != Opcode::Phi {
                func.erase(copy);
            }
        }
    }
}
