//! Rewrites generic instructions until the target can select each one.
//!
//! A target's [`Rules`] say what is legal, and shared rules say how the rest gets there. Each step
//! replaces one instruction by well-typed others, joined to their surroundings by *artifacts*:
//! extends, truncates, merges and unmerges. When no instruction is left, the artifact combiner
//! asks which registers hold the bits that each artifact stands for, and removes them all.
//!
//! # Why it ends
//!
//! Each instruction that a step makes is legal, or is closer to legal than the one it replaces. Two
//! measures say how close, the first before the second:
//!
//! 1. Its *rank*, from the table in `rank.rs`. A rotation is expressed by shifts, and a float by
//!    integers, and never the other way. Debug builds check at each step that no rank rises.
//! 2. Its types: first the number of element types that no register has, then the distance of the
//!    lane count from a register's, or of the width from a word's. A lowering within one rank keeps
//!    to operations that are not lowered back to it.
//!
//! The combiner makes only instructions that are legal on every machine.
//!
//! A target's rules can break the second measure, as by widening what they also narrow. So the
//! steps that lead to each instruction are kept, and a chain that reaches a limit or repeats itself
//! is reported as an internal error. `tests/legalizer.rs` takes every opcode to the end, at a grid of types.

mod actions;
mod alignment;
mod artifacts;
mod editor;
mod rank;
mod reason;
mod rules;
mod termination;
pub mod types;

use std::ops::Range;
use std::panic::Location;

use legato_mir::cfg::{Analyses, remove_unreachable_blocks};
use legato_mir::{Cast, Diagnostic, Function, Id, Inst, Observer, Opcode, Step, check_slots};

use actions::extended::Shortcut;
use actions::masks::MaskStep;
use reason::Reason;

pub use actions::Action;
pub use actions::lower::mask_width;
pub use editor::Editor;
pub use reason::built_in_rules;
pub use rules::{Guard, Rule, RuleSet, Rules, Types};

/// The memory that legalization reuses from function to function.
#[derive(Default)]
pub struct Legalizer {
    lists: Lists,
    combiner: artifacts::ArtifactCombiner,
}

#[derive(Default)]
struct Lists {
    /// The artifacts that must go.
    views: Vec<Inst>,
    copies: Vec<Inst>,
    /// Instructions whose rule depends on operands that artifacts still hide.
    postponed: Vec<Inst>,
    ancestry: termination::Ancestry,
}

/// The legalization of one function.
struct Pass<'a, 'b> {
    func: &'a mut Function,
    rules: &'a Rules,
    lists: &'a mut Lists,
    observer: Option<Observer<'b>>,
}

impl Legalizer {
    /// Makes every instruction of a verified function legal under `rules`.
    pub fn run(
        &mut self,
        func: &mut Function,
        rules: &Rules,
        analyses: &mut Analyses,
        observer: Option<Observer>,
    ) -> Result<(), Diagnostic> {
        self.run_on(func, None, rules, analyses, observer)
    }

    /// The same, but of the instructions that `func` has now it looks only at the `suspects`, if it is
    /// given those. They are all that are dead or that [`Rules::never_changes`] does not clear.
    pub fn run_on(
        &mut self,
        func: &mut Function,
        suspects: Option<&mut [Inst]>,
        rules: &Rules,
        analyses: &mut Analyses,
        observer: Option<Observer>,
    ) -> Result<(), Diagnostic> {
        let screened_count = func.inst_count();
        let cfg_id = func.cfg_id();
        remove_unreachable_blocks(func, analyses);
        // What only those blocks used is dead now.
        let suspects = suspects.filter(|_| func.cfg_id() == cfg_id);
        actions::calls::check_conventions(func, rules.platform)?;
        alignment::align_slots(func);
        let slot_count = func.slots.len();
        self.lists.ancestry.reset(func);
        let mut first_made = func.reg_count();
        let mut pass = Pass { func, rules, lists: &mut self.lists, observer };
        actions::calls::split_signature(&mut pass);
        let mut visited = 0;
        if let Some(suspects) = suspects {
            visited = pass.func.inst_count();
            pass.visit_all(screened_count..visited);
            suspects.sort_unstable();
            for &inst in suspects.iter().rev() {
                pass.visit(inst);
            }
        }
        loop {
            while visited < pass.func.inst_count() {
                let generation = visited..pass.func.inst_count();
                visited = generation.end;
                pass.visit_all(generation);
            }
            let is_done = pass.lists.views.is_empty() && pass.lists.postponed.is_empty();
            self.combiner.run(&mut pass, first_made);
            first_made = pass.func.reg_count();
            pass.func.forward_copies(&pass.lists.copies);
            pass.lists.copies.clear();
            if is_done {
                // Copies and temporaries may have made the frame too large.
                return if pass.func.slots.len() > slot_count {
                    check_slots(&pass.func.slots)
                } else {
                    Ok(())
                };
            }
            for inst in std::mem::take(&mut pass.lists.postponed) {
                pass.visit(inst);
            }
        }
    }
}

#[inline(never)]
fn last_unsettled(func: &Function, rules: &Rules, indices: Range<usize>) -> Option<Inst> {
    let mut insts = indices.rev().map(Inst::new);
    insts.find(|&inst| func.block_of(inst).is_some() && !is_settled(func, rules, inst))
}

/// Whether `inst` is one of the many for which it is quickly seen that there is nothing to do.
#[inline(always)]
fn is_settled(func: &Function, rules: &Rules, inst: Inst) -> bool {
    if func.is_dead(inst) {
        return false;
    }
    match func[inst].opcode {
        Opcode::Constant => rules.registers.holds(func.ty(func.defs(inst)[0])),
        Opcode::Sext | Opcode::Zext if Cast::fold(func, inst).is_some() => false,
        opcode => !artifacts::is_combined(opcode) && rules.is_plainly_legal(func, inst),
    }
}

impl Pass<'_, '_> {
    /// Visits the instructions with these indices, from the last.
    fn visit_all(&mut self, mut indices: Range<usize>) {
        while let Some(inst) = last_unsettled(self.func, self.rules, indices.clone()) {
            indices.end = inst.index();
            self.legalize(inst);
        }
    }

    fn visit(&mut self, inst: Inst) {
        self.visit_all(inst.index()..inst.index() + 1);
    }

    #[inline(never)]
    fn legalize(&mut self, inst: Inst) {
        let func = &*self.func;
        if func.is_dead(inst) {
            self.report(Some(inst), Reason::Dead, 0..0, None);
            self.erase(inst);
            return;
        }
        let opcode = func[inst].opcode;
        if let Some(folded) = Cast::fold(func, inst) {
            self.step(inst, Reason::Fold, |editor| {
                let value = folded.build(editor);
                editor.finish(&[value]);
            });
        } else if !artifacts::is_combined(opcode) {
            self.apply_rules(inst);
        } else if let Some(step) = MaskStep::find(&self.rules.registers, func, inst) {
            self.step(inst, Reason::Mask, |editor| step.apply(editor));
        } else if artifacts::is_view(&self.rules.registers, func, inst) {
            self.lists.views.push(inst);
        } else if opcode == Opcode::Copy {
            self.lists.copies.push(inst);
        }
    }

    fn apply_rules(&mut self, inst: Inst) {
        if let Some(shortcut) = Shortcut::find(self.func, inst) {
            return self.step(inst, Reason::Extended, |editor| shortcut.apply(editor));
        }
        if let Some(step) = MaskStep::find(&self.rules.registers, self.func, inst) {
            return self.step(inst, Reason::Mask, |editor| step.apply(editor));
        }
        let choice = self.rules.choose(self.func, inst);
        if choice.passed_guard
            && artifacts::has_hidden_operands(&self.rules.registers, self.func, inst)
        {
            self.lists.postponed.push(inst);
        } else if !matches!(choice.action, Action::Legal) {
            let reason = Reason::Rule(choice.rule, choice.action);
            self.step(inst, reason, |editor| {
                choice.action.apply(editor, inst);
                if cfg!(debug_assertions) {
                    termination::check_ranks(editor.func, editor.rules, inst, editor.made());
                }
            });
        }
    }

    /// Replaces `inst` by what `edit` builds.
    fn step(&mut self, inst: Inst, reason: Reason, edit: impl FnOnce(&mut Editor)) {
        let mut editor = Editor::new(self.func, self.rules, inst);
        edit(&mut editor);
        let made = editor.made();
        let built_at = editor.built_at();
        self.lists.ancestry.record(self.func, inst, made.clone());
        self.report(Some(inst), reason, made, built_at);
        self.erase(inst);
    }

    #[inline]
    fn report(
        &mut self,
        replaced: Option<Inst>,
        reason: Reason,
        made: Range<usize>,
        built_at: Option<&'static Location>,
    ) {
        if let Some(observer) = &mut self.observer {
            let rule = reason.rule(built_at);
            let reason = reason.describe(replaced, &made);
            observer(self.func, Step { replaced, reason: &reason, made, rule });
        }
    }

    /// Erases `inst`, and all that only it kept alive.
    fn erase(&mut self, inst: Inst) {
        self.func.erase_recursively(inst, |_| true);
    }
}
