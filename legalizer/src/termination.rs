//! Stops rules that would never end, which are a bug in a target or in legato.

use std::iter::successors;
use std::ops::Range;

use legato_mir::{Function, Id, Inst};

use crate::rank::Rank;
use crate::{Rules, artifacts};

/// How many steps may lie between an instruction of the input and one that comes from it. The
/// longest chains halve a vector of the most lanes, and take well under half as many.
const STEP_LIMIT: usize = 100;
/// How often one opcode at the same types may occur in such a chain. It can recur with other
/// operands, as an atomic load becomes a plain one. A circle that doubles the code each time round
/// would fill the memory long before the step limit.
const REPETITION_LIMIT: usize = 4;

/// For each instruction that legalization has made, the one that it helps to replace.
#[derive(Default)]
pub(crate) struct Ancestry {
    /// The instructions before this index are the input's.
    first_made: usize,
    parents: Vec<Option<Inst>>,
}

impl Ancestry {
    #[inline]
    pub fn reset(&mut self, func: &Function) {
        self.first_made = func.inst_count();
        self.parents.clear();
    }

    /// Notes that a step has replaced an instruction by those of the indices `made`.
    #[inline]
    pub fn record(&mut self, func: &Function, replaced: Inst, made: Range<usize>) {
        if self.parent(replaced).is_some() {
            self.check_chain(func, replaced);
        }
        // What lies between replaces no instruction, as the code for parameters does.
        self.parents.resize(made.start - self.first_made, None);
        self.parents.resize(made.end - self.first_made, Some(replaced));
    }

    #[inline]
    fn parent(&self, inst: Inst) -> Option<Inst> {
        *self.parents.get(inst.index().checked_sub(self.first_made)?)?
    }

    fn check_chain(&self, func: &Function, inst: Inst) {
        let mut steps = 0;
        let mut repetitions = 0;
        for ancestor in successors(self.parent(inst), |&ancestor| self.parent(ancestor)) {
            steps += 1;
            if func[ancestor].opcode == func[inst].opcode
                && func.types(ancestor) == func.types(inst)
            {
                repetitions += 1;
            }
        }
        assert!(
            steps < STEP_LIMIT && repetitions < REPETITION_LIMIT,
            "the rules go round in a circle: {} is still not legal after {steps} steps",
            describe(func, inst)
        );
    }
}

/// Checks that a step has made nothing of a higher rank than what it replaced, unless that is legal.
pub(crate) fn check_ranks(func: &Function, rules: &Rules, replaced: Inst, made: Range<usize>) {
    let limit = Rank::of(func, replaced);
    for inst in made.map(Inst::new) {
        let is_settled = artifacts::is_combined(func[inst].opcode) || rules.is_legal(func, inst);
        assert!(
            is_settled || Rank::of(func, inst) <= limit,
            "{} is replaced by {}, which has a higher rank",
            describe(func, replaced),
            describe(func, inst)
        );
    }
}

fn describe(func: &Function, inst: Inst) -> String {
    let [first, second] = func.types(inst);
    format!("{} at {first} and {second}", func[inst].opcode.name())
}
