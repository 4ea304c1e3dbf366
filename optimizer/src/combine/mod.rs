//! One walk of the dominator tree that applies the rules and merges equal instructions.
//!
//! # Why it ends
//!
//! An instruction is rewritten at most once, to a bounded number of others. Those belong to the
//! next generation, and the last generation is left as it is.

mod editor;
mod facts;
mod rules;

use std::hash::BuildHasher;

use legato_mir::cfg::{Analyses, Dominators};
use legato_mir::{
    Block, Builder, Cursor, Function, Id, IdVec, Imm, Inst, Observer, Opcode, Reg, Step,
};

use crate::combine::editor::Editor;
use crate::combine::facts::{Facts, mask};
pub(crate) use facts::mask as low_mask;
pub use rules::RULES;

pub type Legality<'a> = &'a dyn Fn(&Function, Inst) -> bool;

struct Stage<'a, 'b> {
    /// `None` before legalization.
    is_legal: Option<Legality<'a>>,
    observer: Option<Observer<'b>>,
}

const GENERATIONS: u8 = 6;
/// The table of common subexpressions has at most this many entries, and so stays in the cache.
const TABLE_LIMIT: usize = 1 << 16;

#[derive(Default)]
pub struct Combiner {
    facts: Facts,
    /// The latest instruction with each hash. A collision only loses a chance. More bits of the
    /// hash stand beside it, which spare a large function the cache misses of a vain comparison.
    table: Vec<Option<(Inst, u32)>>,
    generations: IdVec<Inst, u8>,
    /// Two loads with the same number see the same memory.
    epochs: IdVec<Inst, u32>,
    epoch: u32,
    /// The store that began this epoch, if one did.
    store: Option<Inst>,
    copies: Vec<Inst>,
}

impl Combiner {
    pub fn run(
        &mut self,
        func: &mut Function,
        analyses: &mut Analyses,
        is_legal: Option<Legality>,
        observer: Option<Observer>,
    ) {
        let (_, dominators) = analyses.dominators(func);
        let stage = &mut Stage { is_legal, observer };
        self.facts.reset(func);
        self.table.clear();
        self.table.resize(func.inst_count().next_power_of_two().min(TABLE_LIMIT), None);
        self.generations.reset(func.inst_count(), 0);
        self.epochs.reset(func.inst_count(), 0);
        self.epoch = 0;
        for &block in dominators.preorder() {
            (self.epoch, self.store) = (self.epoch + 1, None);
            let mut next = func.first_inst(block);
            while let Some(inst) = next {
                next = self.visit(func, dominators, stage, block, inst);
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
        dominators: &Dominators,
        stage: &mut Stage,
        block: Block,
        inst: Inst,
    ) -> Option<Inst> {
        let (opcode, next) = (func[inst].opcode, func.next_inst(inst));
        self.skip_copies(func, inst);
        if func.has_side_effects(inst) {
            self.note_effect(func, inst);
            return next;
        }
        let &[result] = func.defs(inst) else { return next };
        self.facts.note(func, inst, result);
        if opcode == Opcode::Copy {
            self.copies.push(inst);
            return next;
        }
        let (start, generation) = (func.inst_count(), self.generations[inst]);
        self.epochs[inst] = if opcode.is_load() { self.epoch } else { 0 };
        let mut editor = Editor {
            ty: func.ty(result),
            base: legato_mir::Editor::new(func, inst),
            facts: &self.facts,
            epochs: &self.epochs,
            opcode,
        };
        let rewritten = if generation < GENERATIONS {
            rules::apply(&mut editor, stage.is_legal.is_none())
        } else {
            None
        };
        let rewritten = rewritten.filter(|_| keep_if_legal(func, start, stage));
        let Some((rule, value)) =
            rewritten.or_else(|| self.find_equal(func, dominators, block, inst))
        else {
            if let (true, Some(first)) = (
                opcode.is_rematerializable(),
                func.first_inst(func.entry()).filter(|&first| first != inst),
            ) {
                func.move_inst(inst, Cursor::Before(first));
            }
            return next;
        };
        // A copy may stand among phis, since none is left when the walk ends.
        let copy = Builder::before(func, inst).copy(result, value);
        self.generations.grow(func.inst_count(), generation + 1);
        self.epochs.grow(func.inst_count(), 0);
        for made in (start..copy.index()).map(Inst::new) {
            self.facts.note(func, made, func.defs(made)[0]);
            if func[made].opcode.is_load() {
                self.epochs[made] = self.epoch_of(func, made, copy);
            }
        }
        if let Some(observer) = stage.observer.as_mut().filter(|_| !opcode.is_rematerializable()) {
            let reason = &format!("combine ({rule})");
            observer(func, Step { replaced: Some(inst), reason, made: start..func.inst_count() });
        }
        self.erase(func, inst);
        std::iter::successors(Some(copy), |&made| func.prev_inst(made))
            .take_while(|made| made.index() >= start)
            .last()
    }

    /// The epoch of a new load, which stands where an old one did. Zero is unknown.
    fn epoch_of(&self, func: &Function, load: Inst, copy: Inst) -> u32 {
        const HORIZON: usize = 32;
        let later = std::iter::successors(Some(load), |&inst| func.next_inst(inst)).take(HORIZON);
        if later.take_while(|&inst| !func.has_side_effects(inst)).any(|inst| inst == copy) {
            self.epoch
        } else {
            0
        }
    }

    #[inline]
    fn skip_copies(&mut self, func: &mut Function, inst: Inst) {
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

    fn note_effect(&mut self, func: &mut Function, inst: Inst) {
        (self.epoch, self.store) = (self.epoch + 1, None);
        if func[inst].opcode != Opcode::Store || !func[inst].imm.mem().is_plain() {
            return;
        }
        self.store = Some(inst);
        let ([value, _], stored) = (func.regs(inst), func[inst].imm.mem().ty);
        let editor = Editor {
            ty: stored,
            base: legato_mir::Editor::new(func, inst),
            facts: &self.facts,
            epochs: &self.epochs,
            opcode: Opcode::Store,
        };
        if let Some(simpler) = editor.undemanding(value, mask(stored.element_bits().min(64))) {
            func.set_use(inst, 0, simpler);
        }
    }

    /// An earlier value that equals the result of `inst`.
    #[inline]
    fn find_equal(
        &mut self,
        func: &Function,
        dominators: &Dominators,
        block: Block,
        inst: Inst,
    ) -> Option<(&'static str, Reg)> {
        use Opcode::*;
        let (data, uses, ty) = (&func[inst], func.uses(inst), func.ty(func.defs(inst)[0]));
        let immediate = match data.imm {
            _ if matches!(data.opcode, Phi | ImplicitDef | Icmp | Fcmp) => return None,
            Imm::Int(number) => number as usize,
            Imm::Symbol(symbol) => symbol.index(),
            Imm::Slot(slot) => slot.index(),
            _ => 0,
        };
        if let Some(store) =
            self.store.filter(|_| data.opcode == Load && self.epochs[inst] == self.epoch)
        {
            let [value, address] = func.regs(store);
            if address == uses[0] && func.types(store) == [ty, ty] && data.imm.mem().ty == ty {
                return Some(("forward_store", value));
            }
        }
        let key = (data.opcode as usize ^ ty.code() << 8, immediate, uses.first(), uses.last());
        let hash = foldhash::fast::FixedState::default().hash_one(key);
        let (index, tag) = (hash as usize & (self.table.len() - 1), (hash >> 32) as u32);
        let is_equal = |&(other, other_tag): &(Inst, u32)| {
            // Addresses and casts fold into their users, or cost less than a register does.
            let is_cheap = matches!(
                data.opcode,
                PtrAdd
                    | Shl
                    | Add
                    | And
                    | Sext
                    | Zext
                    | Trunc
                    | Anyext
                    | SextInreg
                    | PtrToInt
                    | IntToPtr
            );
            let is_in_reach =
                |home| home == block || !is_cheap && dominators.dominates(home, block);
            other_tag == tag
                && (func[other].opcode, func[other].imm, func.uses(other), self.epochs[other])
                    == (data.opcode, data.imm, uses, self.epochs[inst])
                && func.ty(func.defs(other)[0]) == ty
                && func.block_of(other).is_some_and(is_in_reach)
                && other != inst
        };
        let found = self.table[index].filter(is_equal);
        self.table[index] = found.or(Some((inst, tag)));
        found.map(|(other, _)| ("common_subexpression", func.defs(other)[0]))
    }

    /// Erases `inst`, and all that only it kept alive.
    fn erase(&mut self, func: &mut Function, inst: Inst) {
        // What a phi reads may lie ahead of the walk, and constants are worth finding again.
        let is_phi = func[inst].opcode == Opcode::Phi;
        func.erase_recursively(inst, |def| {
            !is_phi && def.opcode != Opcode::Phi && !def.opcode.is_rematerializable()
        });
    }
}

/// After legalization, a rewrite is taken back unless all that it has made is legal.
fn keep_if_legal(func: &mut Function, start: usize, stage: &Stage) -> bool {
    let mut made = (start..func.inst_count()).map(Inst::new);
    let is_legal =
        stage.is_legal.is_none_or(|is_legal| made.clone().all(|inst| is_legal(func, inst)));
    if !is_legal {
        made.by_ref().rev().for_each(|inst| func.erase(inst));
    }
    is_legal
}
