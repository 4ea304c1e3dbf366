//! Chooses the instructions around a step that its proof may rely on.
//!
//! A rule may have looked at the definitions of its operands, and does not say how far. So a step is
//! tried in ever more context, until it holds. Any other value is a parameter, and may be anything.
//! The less context a step needs, the more steps are equal to it.

use std::collections::{HashMap, HashSet};
use std::iter::successors;
use std::ops::Range;

use legato_mir::Opcode::{self, *};
use legato_mir::known_bits::KnownBits;
use legato_mir::{Function, Id, Imm, Inst, Reg};

use super::Rewrite;
use super::writer::Writer;

/// How far after an instruction its only user is looked for.
const NEARBY: usize = 8;

#[derive(Clone, Copy, Debug, Default)]
pub struct Context {
    /// Whether constants keep their values.
    pub constants: bool,
    /// How many definitions are followed from each operand.
    pub depth: u32,
    /// Whether those of the values that the replacement reads are followed too.
    pub past_replacement: bool,
    /// Whether parameters have the bits that the combiner knew.
    pub known_bits: bool,
    /// Whether it is the result of the only user that has to stay the same.
    pub user: bool,
}

impl Context {
    pub const NONE: Context = Context {
        constants: false,
        depth: 0,
        past_replacement: false,
        known_bits: false,
        user: false,
    };
    const CONSTANTS: Context = Context { constants: true, ..Context::NONE };
    const KNOWN_BITS: Context = Context { known_bits: true, ..Context::CONSTANTS };
    /// All that any rule looks at.
    pub const WHOLE: Context = Context { depth: 32, past_replacement: true, ..Context::KNOWN_BITS };

    /// In the order in which they are tried.
    pub const ALL: [Context; 11] = [
        Context::NONE,
        Context::CONSTANTS,
        Context { depth: 1, ..Context::NONE },
        Context { depth: 1, ..Context::CONSTANTS },
        Context::KNOWN_BITS,
        Context { depth: 2, ..Context::CONSTANTS },
        Context { depth: 2, ..Context::KNOWN_BITS },
        Context { user: true, ..Context::KNOWN_BITS },
        Context { depth: 2, past_replacement: true, ..Context::KNOWN_BITS },
        Context { depth: 5, past_replacement: true, ..Context::KNOWN_BITS },
        Context::WHOLE,
    ];
}

/// An instruction, and the indices of those that have taken its place.
#[derive(Clone)]
pub struct Replacement {
    pub replaced: Inst,
    pub made: Range<usize>,
}

/// A step, in the function that it has just changed.
pub struct Site<'a> {
    pub func: &'a Function,
    /// More than one if they have to agree on arbitrary bits.
    pub replacements: &'a [Replacement],
    pub known_bits: Option<&'a dyn Fn(Reg) -> KnownBits>,
    pub rebuilding: Option<Rebuilding<'a>>,
}

/// What a step of the artifact combiner has besides.
#[derive(Clone, Copy)]
pub struct Rebuilding<'a> {
    /// The results that this run has rebuilt, each with the artifact that had defined it.
    pub rebuilt: &'a HashMap<Reg, Inst>,
    /// Whether a register may have arbitrary bits and is the legalizer's own. Each of its readers
    /// may choose those anew.
    pub is_padded: &'a dyn Fn(Reg) -> bool,
    /// Whether a register is the program's own, and keeps its definition.
    pub stays: &'a dyn Fn(Reg) -> bool,
}

/// The instructions that both sides start with, each after those that it reads.
#[derive(Default)]
pub(super) struct Surroundings {
    pub insts: Vec<Inst>,
    /// The only user of the result, which both sides end with.
    pub user: Option<Inst>,
}

impl Site<'_> {
    /// Fails with an opcode that cannot stand outside its module.
    pub fn rewrite(&self, context: Context) -> Result<Rewrite, Opcode> {
        Writer::new(self, context).write(&self.surroundings(context))
    }

    pub(super) fn replaced(&self) -> impl Iterator<Item = Inst> + Clone {
        self.replacements.iter().map(|it| it.replaced)
    }

    pub(super) fn made(&self) -> impl Iterator<Item = Inst> + Clone {
        self.replacements.iter().flat_map(|it| it.made.clone()).map(Inst::new)
    }

    pub(super) fn is_made(&self, inst: Inst) -> bool {
        self.replacements.iter().any(|it| it.made.contains(&inst.index()))
    }

    /// The instruction that defined `reg` before the step, unless that is the replaced one.
    pub fn earlier_definition(&self, reg: Reg) -> Option<Inst> {
        let func = self.func;
        if let Some(&artifact) = self.rebuilding.and_then(|it| it.rebuilt.get(&reg)) {
            return Some(artifact);
        }
        let def = func.def(reg)?;
        if !self.is_made(def) {
            return Some(def);
        }
        // A rule may erase a load, and define its result anew.
        let is_its_load = |&inst: &Inst| func[inst].opcode.is_load() && func.defs(inst) == [reg];
        let is_result = self.replaced().any(|inst| func.defs(inst).contains(&reg));
        if is_result || func[def].opcode != Trunc || self.known_bits.is_none() {
            return None;
        }
        (0..self.replacements[0].made.start).rev().map(Inst::new).find(is_its_load)
    }

    /// The side effect before a load, or else the start of its block. Loads that have the same one
    /// see the same memory.
    pub(super) fn epoch(&self, load: Inst) -> Inst {
        let func = self.func;
        // What defines the result of an erased load stands in its place.
        let place = if func.block_of(load).is_some() {
            load
        } else {
            func.def(func.defs(load)[0]).expect("it is defined anew")
        };
        let earlier = || successors(Some(place), |&inst| func.prev_inst(inst));
        let side_effect = earlier().skip(1).find(|&inst| func.has_side_effects(inst));
        side_effect.or_else(|| earlier().last()).expect("the place itself is among them")
    }

    fn surroundings(&self, context: Context) -> Surroundings {
        let func = self.func;
        let first = self.replacements[0].replaced;
        let read_anew = self.made().flat_map(|inst| func.uses(inst));
        let mut search = Search {
            site: self,
            context,
            read_anew: read_anew.clone().map(|&reg| func.through_copies(reg)).collect(),
            has_loads: self.replaced().chain(self.made()).any(|it| func[it].opcode.is_load()),
            depths: HashMap::new(),
        };
        for &reg in self.replaced().flat_map(|inst| func.uses(inst)) {
            search.follow(reg, context.depth);
        }
        for &reg in read_anew.filter(|&&reg| func.def(reg).is_some_and(|it| !self.is_made(it))) {
            let def = func.def(reg).expect("it has a definition");
            let is_twin =
                func[def].opcode == func[first].opcode && func.uses(def) == func.uses(first);
            if is_twin && func[def].opcode != Phi {
                search.include(def, 0);
            }
            search.follow(reg, 0);
        }
        let store = self.forwarded_store();
        let user = if context.user { self.only_user() } else { None };
        for &reg in store.iter().chain(&user).flat_map(|&inst| func.uses(inst)) {
            search.follow(reg, 0);
        }

        let mut insts = Vec::new();
        let mut pending: HashSet<Inst> = search.depths.into_keys().collect();
        for inst in self.replaced().chain(self.made()).chain(store).chain(user) {
            self.order_operands(inst, &mut pending, &mut insts);
        }
        insts.extend(store);
        Surroundings { insts, user }
    }

    /// Moves the definitions that `inst` depends on from `pending` to `order`.
    fn order_operands(&self, inst: Inst, pending: &mut HashSet<Inst>, order: &mut Vec<Inst>) {
        for &reg in self.func.uses(inst) {
            if let Some(def) = self.earlier_definition(reg).filter(|def| pending.remove(def)) {
                self.order_operands(def, pending, order);
                order.push(def);
            }
        }
    }

    /// The store whose value the combiner may have taken for a load.
    fn forwarded_store(&self) -> Option<Inst> {
        let load = self.replacements[0].replaced;
        if self.known_bits.is_none() || !self.func[load].opcode.is_load() {
            return None;
        }
        let store = self.epoch(load);
        let is_read_anew = |reg| self.made().any(|inst| self.func.uses(inst).contains(reg));
        let is_forwarded =
            self.func[store].opcode == Store && is_read_anew(&self.func.uses(store)[0]);
        is_forwarded.then_some(store)
    }

    fn only_user(&self) -> Option<Inst> {
        let func = self.func;
        let replaced = self.replacements[0].replaced;
        let &[result] = func.defs(replaced) else { return None };
        let mut following =
            successors(Some(replaced), |&it| func.next_inst(it)).skip(1).take(NEARBY);
        let user = following.find(|&inst| func.uses(inst).contains(&result))?;
        (func.use_count(result) == 1 && is_computation(func, user)).then_some(user)
    }
}

pub fn moves_bits(opcode: Opcode) -> bool {
    opcode.is_artifact() || opcode == Reinterpret
}

/// Whether the results of `inst` depend on its operands alone.
fn is_computation(func: &Function, inst: Inst) -> bool {
    let names_something = matches!(
        func[inst].imm,
        Imm::Mem(_) | Imm::Symbol(_) | Imm::Slot(_) | Imm::Blocks(_) | Imm::TargetOp(_)
    );
    !names_something && !func.has_side_effects(inst)
}

pub(super) fn is_constant(func: &Function, inst: Inst) -> bool {
    let is_constant_lane =
        |&lane: &Reg| func.def(func.through_copies(lane)).is_some_and(|it| is_constant(func, it));
    match func[inst].opcode {
        Constant | Fconstant => true,
        BuildVector => func.uses(inst).iter().all(is_constant_lane),
        _ => false,
    }
}

struct Search<'a> {
    site: &'a Site<'a>,
    context: Context,
    /// The registers that the new instructions read.
    read_anew: HashSet<Reg>,
    has_loads: bool,
    /// The instructions so far, each with how much further its operands have been followed.
    depths: HashMap<Inst, u32>,
}

impl Search<'_> {
    fn follow(&mut self, reg: Reg, depth: u32) {
        let func = self.site.func;
        let Some(def) = self.site.earlier_definition(reg) else { return };
        let opcode = func[def].opcode;
        let is_in_reach =
            depth > 0 && (self.context.past_replacement || !self.read_anew.contains(&reg));
        if is_constant(func, def) && self.context.constants {
            self.include(def, 0);
        } else if opcode == Copy || moves_bits(opcode) && self.site.rebuilding.is_some() {
            self.include(def, depth);
        } else if is_in_reach && is_computation(func, def) && !opcode.is_rematerializable() {
            self.include(def, depth - 1);
        } else if self.has_loads && opcode.is_load() && self.is_merged(def, depth) {
            self.include(def, 0);
        }
    }

    /// Whether the step may have done something with `load`.
    fn is_merged(&self, load: Inst, depth: u32) -> bool {
        let func = self.site.func;
        depth > 0 && !func.has_side_effects(load) && !self.read_anew.contains(&func.defs(load)[0])
    }

    fn include(&mut self, inst: Inst, depth: u32) {
        if self.depths.get(&inst).is_some_and(|&earlier| earlier >= depth) {
            return;
        }
        self.depths.insert(inst, depth);
        let func = self.site.func;
        for &reg in func.uses(inst) {
            // Neighbouring loads differ in what is added to their base.
            let is_offset = func[inst].opcode.is_load() && func.def_opcode(reg) == Some(PtrAdd);
            self.follow(reg, depth + u32::from(is_offset));
        }
    }
}
