//! What a loop does to memory, and which of its loads may be polls.
//!
//! Unless the module is race-free, a plain load may be meant to see what another thread stores, and
//! must then stay in its loop. A loop may be *waiting* for that if it is not counted, or if the value
//! of a load from an invariant address reaches a branch or a select, as that of a cancel flag does. A
//! length that an index is checked against does not count. In a loop that may be waiting, each load
//! from a place that others can see is a *poll*, since a flag may announce other data.

use foldhash::HashSet;
use legato_mir::{Block, Function, Inst, Opcode, Reach, Reg, Type};

use super::induction::Induction;
use super::nest::{Loop, aborts, terminator};
use super::range::comparison;
use crate::alias::{Address, Aliases, Location};

/// A loop with more side effects is taken to write everything.
const MAX_EFFECTS: usize = 128;

pub(super) struct LoopMemory<'a> {
    pub aliases: &'a Aliases<'a>,
    /// The instructions with side effects, apart from plain branches.
    pub effects: Vec<Inst>,
    polls: HashSet<Inst>,
    /// Whether another thread may be waiting for a store while the loop runs.
    pub may_be_watched: bool,
}

impl<'a> LoopMemory<'a> {
    pub fn new(func: &Function, lp: &Loop, aliases: &'a Aliases<'a>, is_race_free: bool) -> Self {
        let is_branch = |inst: Inst| matches!(func[inst].opcode, Opcode::Br | Opcode::BrCond);
        let effects = lp.insts(func).filter(|&it| func.has_side_effects(it) && !is_branch(it));
        let effects = effects.collect();
        let mut memory =
            LoopMemory { aliases, effects, polls: HashSet::default(), may_be_watched: false };
        if !is_race_free {
            memory.find_polls(func, lp);
        }
        memory
    }

    /// The instructions that may write `location`, which is invariant. `None` if there are too many
    /// to ask.
    pub fn writers(
        &self,
        func: &Function,
        location: &Location,
    ) -> Option<impl Iterator<Item = Inst>> {
        let may_write = move |&inst: &Inst| self.aliases.may_write(func, inst, location);
        self.are_effects_few().then(|| self.effects.iter().copied().filter(may_write))
    }

    pub fn are_effects_few(&self) -> bool {
        self.effects.len() <= MAX_EFFECTS
    }

    pub fn may_change(&self, func: &Function, location: &Location) -> bool {
        !self.aliases.is_constant(location)
            && self.writers(func, location).is_none_or(|mut writers| writers.next().is_some())
    }

    pub fn is_poll(&self, load: Inst) -> bool {
        self.polls.contains(&load)
    }

    /// Whether a load from an invariant address may be done once for all iterations.
    pub fn is_stable(&self, func: &Function, load: Inst) -> bool {
        func[load].imm.mem().is_plain()
            && !self.is_poll(load)
            && !self.may_change(func, &self.aliases.accessed(func, load))
    }

    fn find_polls(&mut self, func: &Function, lp: &Loop) {
        let may_be_polled = |load| self.aliases.may_be_polled(&self.aliases.accessed(func, load));
        let is_fixed = |load| !may_be_polled(load) && self.is_stable(func, load);
        let is_counted = Induction::assuming(func, lp, is_fixed).is_counted(func);
        let is_poll = |it: Inst| !func[it].opcode.is_load() || may_be_polled(it);
        let may_wait = !is_counted
            || !self.are_effects_few()
            || self.loads_that_steer(func, lp).into_iter().any(is_poll);
        let loads = lp.insts(func).filter(|&inst| may_wait && func[inst].opcode.is_load());
        self.polls = loads.filter(|&load| may_be_polled(load)).collect();
        self.may_be_watched = may_wait;
    }

    /// The loads from invariant addresses, and the calls that read, whose values reach a branch.
    fn loads_that_steer(&self, func: &Function, lp: &Loop) -> Vec<Inst> {
        let induction = Induction::assuming(func, lp, |_| true);
        let mut pending = Vec::new();
        for &block in &lp.blocks {
            match checked_index(func, &induction, block) {
                Some(index) => pending.push(index),
                None => pending.extend(func.uses(terminator(func, block)).first()),
            }
        }
        // If-conversion has made selects and flags of some branches.
        for inst in lp.insts(func) {
            let flag = func.uses(inst).first().filter(|&&it| func.ty(it) == Type::I1);
            pending.extend(flag.filter(|_| func[inst].opcode != Opcode::BrCond));
            if func[inst].opcode == Opcode::Phi && func.ty(func.defs(inst)[0]) == Type::I1 {
                pending.push(func.defs(inst)[0]);
            }
        }
        // Whatever is not a plain store may branch on its operands, or pass them on.
        let mut stores = Vec::new();
        for &inst in &self.effects {
            match func[inst].opcode {
                Opcode::Store => stores.push(inst),
                _ => pending.extend(func.uses(inst)),
            }
        }
        let mut seen = HashSet::default();
        let mut found = Vec::new();
        while let Some(reg) = pending.pop() {
            let Some(def) = func.def(reg).filter(|_| lp.defines(func, reg)) else { continue };
            if !seen.insert(def) {
                continue;
            }
            if func[def].opcode.is_load() {
                // The stores of other iterations count too, so addresses are not compared.
                let location = Location { size: None, ..self.aliases.accessed(func, def) };
                let feeds = |store: &mut Inst| self.aliases.may_write(func, *store, &location);
                pending.extend(stores.extract_if(.., feeds).map(|store| func.uses(store)[0]));
                if !induction.is_invariant(func, reg) && is_indexed(func, &induction, def) {
                    let address = Address::of(func, func.uses(def)[0]);
                    pending.extend(address.terms.iter().map(|term| term.index));
                    continue;
                }
                found.push(def);
            } else if func[def].opcode == Opcode::Call
                && func.call(def).effects.reads != Reach::Nothing
            {
                pending.extend(stores.drain(..).map(|store| func.uses(store)[0]));
                found.push(def);
            }
            pending.extend(func.uses(def));
        }
        found
    }
}

/// Whether the address of `load` is an invariant base plus an offset that varies.
fn is_indexed(func: &Function, induction: &Induction, load: Inst) -> bool {
    let address = Address::of(func, func.uses(load)[0]);
    induction.counter(address.base).is_some()
        || address.terms.iter().any(|term| !induction.is_invariant(func, term.index))
}

/// The index that `block` compares with an invariant, if the program stops when that check fails.
fn checked_index(func: &Function, induction: &Induction, block: Block) -> Option<Reg> {
    let exit = induction.lp.exit(func, block).filter(|exit| aborts(func, exit.outside))?;
    let (_, left, right) = comparison(func, exit.condition, true)?;
    match [left, right].map(|reg| induction.is_invariant(func, reg)) {
        [false, true] => Some(left),
        [true, false] => Some(right),
        _ => None,
    }
}
