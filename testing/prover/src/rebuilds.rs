//! Finds the steps of the artifact combiner that have to be judged together.
//!
//! Each step rebuilds one artifact, and may choose its arbitrary bits. But all readers of a value of
//! the program must get the same ones. So a step is judged together with the earlier ones of its run
//! whose bits come through the same *fork*: a register that has such bits, and several users.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use legato_mir::{Function, Id, Inst, Opcode, Reg};

use crate::Machine;
use crate::rewrite::{Rebuilding, Replacement, Site, moves_bits};

/// Whose arbitrary bits a register may have.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Arbitrary {
    None,
    Padding,
    /// Those of a value of the program, and perhaps padding too.
    Program,
}

pub struct Rebuilds {
    machine: Machine,
    /// The registers before this index are the program's own.
    first_made: usize,
    /// The steps of the current run that come through a fork, each with those forks.
    steps: Vec<(Replacement, HashSet<Reg>)>,
    /// The results of all its steps, each with the artifact that had defined it.
    rebuilt: HashMap<Reg, Inst>,
    latest: Option<Inst>,
}

impl Rebuilds {
    pub fn new(func: &Function, machine: Machine) -> Rebuilds {
        Rebuilds {
            machine,
            first_made: func.reg_count(),
            steps: Vec::new(),
            rebuilt: HashMap::new(),
            latest: None,
        }
    }

    /// Takes note of a step, and has `judge` see it with those that it must agree with.
    pub fn add(&mut self, func: &Function, replacement: Replacement, judge: impl FnOnce(&Site)) {
        if replacement.made.is_empty() {
            return;
        }
        let artifact = replacement.replaced;
        // Artifacts are erased when a run ends.
        if self.latest.replace(artifact).is_some_and(|latest| func.block_of(latest).is_none()) {
            self.steps.clear();
            self.rebuilt.clear();
        }
        self.rebuilt.extend(func.defs(artifact).iter().map(|&reg| (reg, artifact)));

        let mut sources = HashMap::new();
        for &reg in func.defs(artifact) {
            self.arbitrary_bits(func, reg, &mut sources);
        }
        let is_fork = |reg: &&Reg| sources[*reg] == Arbitrary::Program && func.use_count(**reg) > 1;
        let forks: HashSet<Reg> = sources.keys().filter(is_fork).copied().collect();
        let related = self.steps.iter().filter(|(_, theirs)| !theirs.is_disjoint(&forks));
        let mut replacements: Vec<Replacement> = related.map(|it| it.0.clone()).collect();
        replacements.push(replacement.clone());
        if !forks.is_empty() {
            self.steps.push((replacement, forks));
        }

        let sources = RefCell::new(sources);
        let is_padded = |reg: Reg| {
            !self.is_own(reg)
                && self.arbitrary_bits(func, reg, &mut sources.borrow_mut()) != Arbitrary::None
        };
        let stays = |reg: Reg| {
            let is_legal = func.def(reg).is_some_and(|def| self.machine.rules.is_legal(func, def));
            is_legal && self.is_own(reg) && !self.rebuilt.contains_key(&reg)
        };
        let rebuilding =
            Some(Rebuilding { rebuilt: &self.rebuilt, is_padded: &is_padded, stays: &stays });
        judge(&Site { func, replacements: &replacements, known_bits: None, rebuilding });
    }

    fn is_own(&self, reg: Reg) -> bool {
        reg.index() < self.first_made
    }

    /// Adds `reg`, and all artifacts' results that its bits come through, to `known`.
    fn arbitrary_bits(
        &self,
        func: &Function,
        reg: Reg,
        known: &mut HashMap<Reg, Arbitrary>,
    ) -> Arbitrary {
        if let Some(&bits) = known.get(&reg) {
            return bits;
        }
        let def = self.rebuilt.get(&reg).copied().or(func.def(reg));
        let Some(def) = def.filter(|&def| moves_bits(func[def].opcode)) else {
            return Arbitrary::None;
        };
        let chooses =
            matches!(func[def].opcode, Opcode::ImplicitDef | Opcode::Anyext | Opcode::Reinterpret);
        let mut bits = if chooses { Arbitrary::Padding } else { Arbitrary::None };
        for &operand in func.uses(def) {
            bits = bits.max(self.arbitrary_bits(func, operand, known));
        }
        if bits == Arbitrary::Padding && self.is_own(reg) {
            bits = Arbitrary::Program;
        }
        known.insert(reg, bits);
        bits
    }
}
