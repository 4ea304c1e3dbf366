//! Per opcode, an ordered list of rules. The first that applies to an instruction decides.

mod baseline;
mod cache;
mod rule;
mod set;

use legato_abi::Platform;
use legato_mir::machine::RegisterTypes;
use legato_mir::{Function, Inst, Opcode, Type};

pub use rule::{Guard, Rule, Types};
pub use set::RuleSet;

use cache::{Legality, LegalityCache};
use rule::Condition;

use crate::actions::calls;
use crate::{Action, artifacts};

/// What is legal on one machine, and how everything else gets there.
pub struct Rules {
    pub(crate) registers: RegisterTypes,
    pub(crate) platform: &'static Platform,
    lists: Vec<Vec<Rule>>,
    cache: LegalityCache,
}

pub(crate) struct Choice<'a> {
    pub rule: &'a Rule,
    pub action: Action,
    /// Whether an earlier rule was passed over because of the instruction's operands.
    pub passed_guard: bool,
}

impl Rules {
    /// The rules that `target` states, followed by those that all targets share.
    pub fn new(
        registers: RegisterTypes,
        platform: &'static Platform,
        target: impl FnOnce(&mut Rules),
    ) -> Rules {
        let mut rules = Rules {
            registers,
            platform,
            lists: vec![Vec::new(); Opcode::ALL.len()],
            cache: LegalityCache::new(&registers),
        };
        target(&mut rules);
        baseline::add(&mut rules);
        rules
    }

    /// The types that the machine's registers hold.
    #[inline]
    pub fn registers(&self) -> &RegisterTypes {
        &self.registers
    }

    #[inline]
    pub fn platform(&self) -> &'static Platform {
        self.platform
    }

    /// Adds rules for these opcodes, after those that they have.
    pub fn of<'a>(&'a mut self, opcodes: &'a [Opcode]) -> RuleSet<'a> {
        RuleSet::new(&mut self.lists, opcodes)
    }

    /// The rules for `opcode`, in the order in which they are tried.
    pub fn list(&self, opcode: Opcode) -> &[Rule] {
        &self.lists[opcode as usize]
    }

    /// Whether `inst` can be selected as it stands.
    pub fn is_legal(&self, func: &Function, inst: Inst) -> bool {
        match func[inst].opcode {
            Opcode::Copy => false,
            opcode if artifacts::is_combined(opcode) => {
                !artifacts::is_view(&self.registers, func, inst)
            }
            _ => {
                self.is_plainly_legal(func, inst)
                    || matches!(self.choose(func, inst).action, Action::Legal)
            }
        }
    }

    /// The step for `opcode` at these types whatever its operands are, or `None` for an opcode
    /// that the artifact combiner deals with.
    pub fn action(&self, opcode: Opcode, types: [Type; 2]) -> Option<Action> {
        self.unguarded(opcode, types).map(|(_, action)| action)
    }

    /// The rule that chooses that step.
    pub fn rule(&self, opcode: Opcode, types: [Type; 2]) -> Option<&Rule> {
        self.unguarded(opcode, types).map(|(rule, _)| rule)
    }

    fn unguarded(&self, opcode: Opcode, types: [Type; 2]) -> Option<(&Rule, Action)> {
        self.candidates(opcode, types).find(|(rule, _)| rule.guard.is_none())
    }

    /// Whether the legalizer leaves every instruction with this opcode and these types as it is, unless
    /// it is dead. This is its [screen](legato_mir::Screen).
    pub fn never_changes(&self, opcode: Opcode, types: [Type; 2]) -> bool {
        match opcode {
            Opcode::Constant => self.registers.holds(types[0]),
            // It may fold into its source.
            Opcode::Sext | Opcode::Zext => false,
            _ if artifacts::is_combined(opcode) => false,
            _ => matches!(
                self.cache.get(opcode, types, || self.legality(opcode, types)),
                Legality::Always
            ),
        }
    }

    /// Whether the first rule for `inst` says that it is legal, which for most is one look-up.
    #[inline(always)]
    pub(crate) fn is_plainly_legal(&self, func: &Function, inst: Inst) -> bool {
        let opcode = func[inst].opcode;
        let types = func.types(inst);
        match self.cache.get(opcode, types, || self.legality(opcode, types)) {
            Legality::Always => true,
            Legality::Guarded(index) => self.passes_guard(&self.list(opcode)[index], func, inst),
            Legality::Ask => false,
        }
    }

    fn legality(&self, opcode: Opcode, types: [Type; 2]) -> Legality {
        match self.candidates(opcode, types).next() {
            Some((Rule { guard: None, .. }, Action::Legal)) => Legality::Always,
            Some((rule, Action::Legal)) => {
                let index = self.list(opcode).iter().position(|other| std::ptr::eq(other, rule));
                Legality::Guarded(index.expect("the rule is the opcode's"))
            }
            _ => Legality::Ask,
        }
    }

    fn passes_guard(&self, rule: &Rule, func: &Function, inst: Inst) -> bool {
        match rule.guard {
            None => true,
            Some(Condition::Operands(guard)) => guard(func, inst),
            Some(Condition::InRegisters) => calls::is_split(func, inst, self.platform),
        }
    }

    /// The rules that apply to these types, and the action of each.
    fn candidates(
        &self,
        opcode: Opcode,
        types: [Type; 2],
    ) -> impl Iterator<Item = (&Rule, Action)> {
        let list = &self.lists[opcode as usize];
        list.iter().enumerate().filter_map(move |(index, rule)| {
            let action = rule.decide(&self.registers, types, &list[..index])?;
            Some((rule, action))
        })
    }

    pub(crate) fn choose(&self, func: &Function, inst: Inst) -> Choice<'_> {
        let opcode = func[inst].opcode;
        let types = func.types(inst);
        let mut passed_guard = false;
        for (rule, action) in self.candidates(opcode, types) {
            if self.passes_guard(rule, func, inst) {
                return Choice { rule, action, passed_guard };
            }
            passed_guard |= matches!(rule.guard, Some(Condition::Operands(_)));
        }
        unreachable!("no rule covers {} at {types:?}", opcode.name())
    }
}
