//! Loop-invariant code motion, of loads, divisions, calls and exits too.
//!
//! What cannot fault moves to the preheader from any block that runs often enough. What can moves
//! only if the first iteration is sure to reach it. Bounds checks stand in the way of that, so those
//! that come before any side effect are *tested ahead*, with the values of the first iteration:
//!
//! ```text
//! do {                                  if k >= n abort
//!     if k >= n abort                   if 0 >= m abort
//!     if i >= m abort            ->     p = load list
//!     p = load list                     do {
//!     ...                                   if i >= m abort
//! } while ++i < end                         ...
//! ```
//!
//! An invariant exit that has been tested ahead leaves the loop. A place that the loop both loads and
//! stores is [promoted](super::promote).

use std::cell::{LazyCell, RefCell};

use foldhash::HashSet;
use legato_mir::debug::{Anchor, relocate};
use legato_mir::{Block, Cursor, Function, Inst, Opcode, Passing, Reach, Reg, Type};

use super::copy::Copier;
use super::induction::{Induction, is_speculatable};
use super::memory::LoopMemory;
use super::nest::{self, Exit, Loop, LoopPass, aborts, add_predecessor, incoming, terminator};
use super::promote::{Cell, spare_registers};
use crate::alias::{Aliases, always_continues};
use crate::edges::redirect;
use crate::stale_memory::StaleMemory;
use crate::{Context, Steps};

/// Hoisting costs a register, so it has to save at least this factor in executions.
const MIN_GAIN: f32 = 2.0;
/// A hoisted value that is spilled is as dear as a load, so this only bounds the frame.
const MAX_HOISTED: usize = 256;
/// How many places of a loop are considered for promotion.
const MAX_CELLS: usize = 16;
/// How many instructions of a loop may be copied to test its exits ahead.
const MAX_AHEAD: usize = 64;

pub fn hoist_from_loops(func: &mut Function, cx: &mut Context) {
    if !nest::has_loops(func, cx.analyses) {
        return;
    }
    let aliases = Aliases::compute(func, cx.globals, cx.analyses);
    let pass = Hoisting {
        aliases,
        is_race_free: cx.globals.module.is_race_free,
        stale: RefCell::default(),
    };
    nest::inside_out(func, cx, &pass);
    pass.stale.into_inner().apply_with_writes(func, cx.analyses);
}

struct Hoisting<'a> {
    aliases: Aliases<'a>,
    is_race_free: bool,
    stale: RefCell<StaleMemory>,
}

impl LoopPass for Hoisting<'_> {
    fn needs_closing(&self, func: &Function, lp: &Loop) -> bool {
        let is_pure = |&&block: &&Block| {
            func.insts_reversed(block).skip(1).all(|it| !func.has_side_effects(it))
        };
        let mut exits =
            lp.blocks.iter().take_while(is_pure).filter_map(|&block| lp.exit(func, block));
        let induction = LazyCell::new(|| Induction::assuming(func, lp, |_| true));
        exits.any(|exit| aborts(func, exit.outside) || induction.is_invariant(func, exit.condition))
    }

    fn run(&self, func: &mut Function, lp: &Loop, steps: &mut Steps) -> bool {
        let first_made = func.inst_count();
        let memory = LoopMemory::new(func, lp, &self.aliases, self.is_race_free);
        Hoister::new(func, lp, &memory, self.is_race_free).run(
            func,
            steps,
            &mut self.stale.borrow_mut(),
        );
        func.inst_count() > first_made
    }
}

struct Hoister<'a> {
    lp: &'a Loop<'a>,
    memory: &'a LoopMemory<'a>,
    is_race_free: bool,
    /// The jump that enters the loop. All that is hoisted goes before it.
    entry: Inst,
    /// Invariant values that are too cheap to hoist for their own sake.
    left_behind: HashSet<Reg>,
    hoisted: usize,
    /// Whether the first iteration is sure to get this far, once it has passed the exits in `ahead`.
    is_sure: bool,
    /// Whether it has had no side effect so far.
    is_pure: bool,
    /// The values of the first iteration that can be computed ahead, other than invariants.
    early: HashSet<Reg>,
    /// Their instructions and the exits that can be tested ahead, as far as not yet copied.
    ahead: Vec<Inst>,
    first_iteration: Copier,
    /// The blocks whose exit has left the loop.
    decided: Vec<Block>,
    cells: Vec<Cell>,
    tried_cells: usize,
}

impl<'a> Hoister<'a> {
    fn new(func: &Function, lp: &'a Loop, memory: &'a LoopMemory, is_race_free: bool) -> Self {
        Hoister {
            lp,
            memory,
            is_race_free,
            entry: terminator(func, lp.preheader),
            left_behind: HashSet::default(),
            hoisted: 0,
            is_sure: true,
            is_pure: true,
            early: func.phis(lp.header).map(|phi| func.defs(phi)[0]).collect(),
            ahead: Vec::new(),
            first_iteration: Copier::first_iteration(func, lp),
            decided: Vec::new(),
            cells: Vec::new(),
            tried_cells: 0,
        }
    }

    fn run(mut self, func: &mut Function, steps: &mut Steps, stale: &mut StaleMemory) {
        let lp = self.lp;
        for &block in &lp.blocks {
            // An inner loop has had its turn, and need not end.
            if lp.profile.loops.header(block) != Some(lp.header) {
                self.is_sure = false;
                continue;
            }
            let is_hot =
                lp.profile.frequency(block) >= MIN_GAIN * lp.profile.frequency(lp.preheader);
            let is_passed = lp.always_passes(block);
            let mut next = func.first_inst(block);
            while let Some(inst) = next.filter(|&inst| !func[inst].opcode.is_terminator()) {
                next = func.next_inst(inst);
                let may_hoist = is_hot && self.hoisted < MAX_HOISTED;
                if may_hoist && self.visit(func, inst, is_passed && self.is_sure) {
                    steps.note(func, inst, "hoist out of the loop");
                } else {
                    self.pass_over(func, inst, is_passed);
                }
            }
            self.visit_terminator(func, block, steps);
        }
        for cell in &self.cells {
            if cell.promote(func, lp, self.memory, self.entry, &self.decided, steps)
                && func.debug.has_values()
            {
                stale.hide_location(func, Anchor::start(lp.header), cell.location());
            }
        }
    }

    fn is_invariant(&self, func: &Function, reg: Reg) -> bool {
        !self.lp.defines(func, reg) || self.left_behind.contains(&reg)
    }

    fn is_early(&self, func: &Function, reg: Reg) -> bool {
        !self.lp.defines(func, reg) || self.early.contains(&reg)
    }

    /// Says whether `inst` has been hoisted.
    fn visit(&mut self, func: &mut Function, inst: Inst, is_reached: bool) -> bool {
        use Opcode::*;
        let opcode = func[inst].opcode;
        if opcode == Store && self.is_invariant(func, func.uses(inst)[1]) {
            self.consider_cell(func, inst, is_reached);
        }
        if opcode == Phi || !func.uses(inst).iter().all(|&reg| self.is_invariant(func, reg)) {
            return false;
        }
        let may_fault = match opcode {
            _ if is_speculatable(func, inst) && folds_into_users(func, inst) => {
                self.left_behind.extend(func.defs(inst));
                return false;
            }
            _ if is_speculatable(func, inst) => false,
            Sdiv | Udiv | Srem | Urem => true,
            Call if self.is_invariant_call(func, inst) => true,
            Load | SextLoad | ZextLoad if self.memory.is_stable(func, inst) => {
                !self.memory.aliases.is_speculatable(func, inst)
            }
            Load => {
                self.consider_cell(func, inst, is_reached);
                return false;
            }
            _ => return false,
        };
        if may_fault {
            if !is_reached {
                return false;
            }
            self.test_ahead(func);
        }
        self.hoist(func, inst);
        self.hoisted += 1;
        true
    }

    fn is_invariant_call(&self, func: &Function, call: Inst) -> bool {
        let effects = func.call(call).effects;
        let is_harmless = |&inst: &Inst| match func[inst].opcode {
            Opcode::Call => func.call(inst).effects.writes == Reach::Nothing,
            opcode => opcode == Opcode::Switch,
        };
        let reads_memory = effects.reads != Reach::Nothing
            || func.call_arguments(call).any(|it| matches!(it.abi.passing, Passing::ByValue(_)));
        effects.is_removable()
            && !effects.allocates
            && (!reads_memory
                || self.is_race_free
                    && self.memory.are_effects_few()
                    && self.memory.effects.iter().all(is_harmless))
    }

    fn consider_cell(&mut self, func: &mut Function, access: Inst, is_reached: bool) {
        let may_fault = !self.memory.aliases.is_speculatable(func, access);
        if may_fault && !is_reached
            || self.tried_cells == MAX_CELLS
            || self.cells.iter().any(|cell| cell.has(access))
        {
            return;
        }
        self.tried_cells += 1;
        if self.cells.len() >= spare_registers(func, self.lp) {
            self.tried_cells = MAX_CELLS;
            return;
        }
        let Some(cell) = Cell::find(func, self.lp, self.memory, access) else { return };
        if may_fault {
            self.test_ahead(func);
        }
        let [_, address] = func.regs(access);
        if let Some(def) = func.def(address).filter(|_| self.lp.defines(func, address)) {
            self.hoist(func, def);
        }
        self.cells.push(cell);
    }

    /// Moves `inst` before the loop, with those of its operands that were left behind.
    fn hoist(&mut self, func: &mut Function, inst: Inst) {
        let mut pending = vec![inst];
        while let Some(&inst) = pending.last() {
            match func.uses(inst).iter().find(|&&reg| self.lp.defines(func, reg)) {
                Some(&operand) => pending.extend(func.def(operand)),
                None => {
                    func.move_inst(inst, Cursor::Before(self.entry));
                    relocate(func, inst, self.entry);
                    pending.pop();
                }
            }
        }
    }

    /// Notes what `inst`, which stays in the loop, means for the rest of the first iteration.
    fn pass_over(&mut self, func: &Function, inst: Inst, is_passed: bool) {
        self.is_sure &= always_continues(func, inst);
        self.is_pure &= !func.has_side_effects(inst) && self.early.len() < MAX_AHEAD;
        if is_passed
            && self.is_sure
            && self.is_pure
            && func[inst].opcode != Opcode::Phi
            && func.uses(inst).iter().all(|&reg| self.is_early(func, reg))
        {
            self.early.extend(func.defs(inst));
            self.ahead.push(inst);
        }
    }

    fn visit_terminator(&mut self, func: &mut Function, block: Block, steps: &mut Steps) {
        let lp = self.lp;
        if func.terminator_if(block, Opcode::Invoke).is_some() {
            self.is_sure = false;
        }
        if !self.is_sure || !lp.may_leave_from(func, block) {
            return;
        }
        let exit = lp.exit(func, block).filter(|&exit| self.can_test_ahead(func, block, exit));
        let Some(exit) = exit else {
            self.is_sure = false;
            return;
        };
        self.ahead.push(exit.branch);
        if self.is_invariant(func, exit.condition) {
            steps.note(func, exit.branch, "test the invariant exit before the loop");
            self.test_ahead(func);
            nest::decide(func, exit.branch, exit.stays_if);
            self.decided.push(block);
        }
    }

    fn can_test_ahead(&self, func: &Function, block: Block, exit: Exit) -> bool {
        let mut passed_on = func.phis(exit.outside).map(|phi| incoming(func, phi, block));
        self.is_pure
            && self.lp.is_closed
            && self.lp.always_passes(block)
            && (self.is_invariant(func, exit.condition) || aborts(func, exit.outside))
            && self.is_early(func, exit.condition)
            && passed_on.all(|value| self.is_early(func, value))
    }

    /// Runs the first iteration before the loop, as far as the last exit that has been passed.
    fn test_ahead(&mut self, func: &mut Function) {
        let is_exit = |&inst: &Inst| func[inst].opcode == Opcode::BrCond;
        let Some(last) = self.ahead.iter().rposition(is_exit) else { return };
        for inst in self.ahead.drain(..=last) {
            let Some(block) = func.block_of(inst).filter(|&it| self.lp.contains(it)) else {
                continue;
            };
            let copy = self.first_iteration.copy_inst(func, inst, Cursor::Before(self.entry));
            relocate(func, copy, self.entry);
            if func[inst].opcode == Opcode::BrCond {
                let exit = self.lp.exit(func, block).expect("only exits are listed");
                let guard = func.block_of(copy).expect("it has just been made");
                let preheader = func.split_block(self.entry);
                redirect(func, copy, exit.inside, preheader);
                let first_value = |_: &mut Function, reg| self.first_iteration.value(reg);
                add_predecessor(func, exit.outside, guard, block, first_value);
            }
        }
    }
}

/// Whether selection makes `inst` part of the instructions that use it, at no cost.
fn folds_into_users(func: &Function, inst: Inst) -> bool {
    use Opcode::*;
    match func[inst].opcode {
        Icmp | Fcmp | Trunc | Anyext | PtrToInt | IntToPtr | ImplicitDef => true,
        PtrAdd => func.constant(func.uses(inst)[1]).is_some(),
        _ => func.defs(inst).iter().all(|&result| func.ty(result) == Type::I1),
    }
}
