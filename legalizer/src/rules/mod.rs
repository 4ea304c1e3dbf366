//! Per opcode, an ordered list of rules. The first that applies to an instruction decides.

mod baseline;
mod rule;
mod set;

use std::sync::atomic::{AtomicU8, Ordering};

use legato_mir::{Function, Inst, Opcode, Type};

pub use rule::{Guard, Rule, Types};
pub use set::RuleSet;

use rule::Condition;

use crate::actions::calls;
use crate::types::{REGISTERS, register_index};
use crate::{Action, artifacts};

/// What shared rules need to know of a target's C conventions.
#[derive(Clone, Copy, Debug)]
pub struct Platform {
    /// How many results fit in registers. More go through memory that the caller provides.
    pub integer_results: u32,
    pub vector_results: u32,
    /// How many `f80` results fit, where they do not count as vectors.
    pub x87_results: Option<u32>,
    /// Whether a function returns its `sret` pointer.
    pub returns_struct_pointer: bool,
    /// Whether an `i1` with no attribute is passed as a byte that is zero or one.
    pub extends_booleans: bool,
    /// Whether LLVM takes vectors of 64 bits as they are, and widens the lanes of shorter ones.
    pub has_half_vectors: bool,
    /// The values of `FE_UPWARD` and `FE_DOWNWARD`.
    pub directed_roundings: [i32; 2],
}

pub struct Rules {
    pub(crate) platform: Platform,
    lists: Vec<Vec<Rule>>,
    /// For each opcode and pair of register types: [`UNKNOWN`], [`LEGAL`] or [`DEPENDS`]. It fills
    /// as it is asked, so a small function does not pay for the whole table.
    table: Vec<AtomicU8>,
}

const UNKNOWN: u8 = 0;
const LEGAL: u8 = 1;
const DEPENDS: u8 = 2;

pub(crate) struct Choice<'a> {
    pub rule: &'a Rule,
    pub action: Action,
    /// Whether an earlier rule was passed over because of the instruction's operands.
    pub passed_guard: bool,
}

impl Rules {
    /// The rules that `target` states, followed by those that all targets share.
    pub fn new(platform: Platform, target: impl FnOnce(&mut Rules)) -> Rules {
        let cells = Opcode::ALL.len() * REGISTERS.len().pow(2);
        let mut rules = Rules {
            platform,
            lists: vec![Vec::new(); Opcode::ALL.len()],
            table: std::iter::repeat_with(|| AtomicU8::new(UNKNOWN)).take(cells).collect(),
        };
        target(&mut rules);
        baseline::add(&mut rules);
        rules
    }

    /// Adds rules for these opcodes, after those that they have.
    pub fn of<'a>(&'a mut self, opcodes: &'a [Opcode]) -> RuleSet<'a> {
        RuleSet::new(&mut self.lists, opcodes)
    }

    /// Whether `inst` can be selected as it stands.
    pub fn is_legal(&self, func: &Function, inst: Inst) -> bool {
        match func[inst].opcode {
            Opcode::Copy => false,
            opcode if artifacts::is_combined(opcode) => !artifacts::is_view(func, inst),
            _ => matches!(self.choose(func, inst).action, Action::Legal),
        }
    }

    /// The step for `opcode` at these types whatever its operands are, or `None` for an opcode
    /// that the artifact combiner deals with.
    pub fn action(&self, opcode: Opcode, types: [Type; 2]) -> Option<Action> {
        self.candidates(opcode, types)
            .find(|(rule, _)| rule.guard.is_none())
            .map(|(_, action)| action)
    }

    #[inline]
    pub(crate) fn is_always_legal(&self, opcode: Opcode, types: [Type; 2]) -> bool {
        let (Some(first), Some(second)) = (register_index(types[0]), register_index(types[1]))
        else {
            return false;
        };
        let cell =
            &self.table[(opcode as usize * REGISTERS.len() + first) * REGISTERS.len() + second];
        match cell.load(Ordering::Relaxed) {
            UNKNOWN => self.fill(cell, opcode, types),
            known => known == LEGAL,
        }
    }

    #[cold]
    fn fill(&self, cell: &AtomicU8, opcode: Opcode, types: [Type; 2]) -> bool {
        let first = self.candidates(opcode, types).next();
        let is_legal = matches!(first, Some((Rule { guard: None, .. }, Action::Legal)));
        cell.store(if is_legal { LEGAL } else { DEPENDS }, Ordering::Relaxed);
        is_legal
    }

    /// The rules that apply to these types, and the action of each.
    fn candidates(
        &self,
        opcode: Opcode,
        types: [Type; 2],
    ) -> impl Iterator<Item = (&Rule, Action)> {
        let list = &self.lists[opcode as usize];
        let decide = move |(index, rule): (usize, &'_ Rule)| rule.decide(types, &list[..index]);
        list.iter().enumerate().filter_map(move |entry| Some((entry.1, decide(entry)?)))
    }

    pub(crate) fn choose(&self, func: &Function, inst: Inst) -> Choice<'_> {
        let (opcode, types) = (func[inst].opcode, func.types(inst));
        let mut passed_guard = false;
        for (rule, action) in self.candidates(opcode, types) {
            match rule.guard {
                Some(Condition::Operands(guard)) if !guard(func, inst) => passed_guard = true,
                Some(Condition::InRegisters)
                    if !calls::is_in_registers(func, inst, &self.platform) => {}
                _ => return Choice { rule, action, passed_guard },
            }
        }
        unreachable!("no rule covers {} at {types:?}", opcode.name())
    }
}
