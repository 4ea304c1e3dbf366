//! The builder with which targets state their rules, like GlobalISel's `LegalizeRuleSet`.
//!
//! Each method appends a rule, and the first rule that applies to an instruction decides. A method
//! named `_for` applies to the given types, and one named `_when` also asks a [`Guard`]. An `index`
//! is that of a type variable of the opcode: 0 or 1.

use std::panic::Location;

use legato_mir::{Inst, Opcode, Type};

use super::rule::{Condition, Guard, Policy, Rule, Types};
use crate::{Action, Editor};

/// Appends rules to the lists of several opcodes.
pub struct RuleSet<'a> {
    lists: &'a mut [Vec<Rule>],
    opcodes: &'a [Opcode],
}

impl<'a> RuleSet<'a> {
    pub(super) fn new(lists: &'a mut [Vec<Rule>], opcodes: &'a [Opcode]) -> Self {
        RuleSet { lists, opcodes }
    }

    #[track_caller]
    fn add(self, name: &'static str, policy: Policy, guard: Option<Condition>) -> Self {
        let rule = Rule { name, place: Location::caller(), policy, guard };
        for &opcode in self.opcodes {
            self.lists[opcode as usize].push(rule.clone());
        }
        self
    }

    #[track_caller]
    fn add_for(self, name: &'static str, types: impl Into<Types>, action: Action) -> Self {
        self.add(name, Policy::For(types.into(), action), None)
    }

    #[track_caller]
    fn add_when(
        self,
        name: &'static str,
        types: impl Into<Types>,
        guard: Guard,
        action: Action,
    ) -> Self {
        self.add(name, Policy::For(types.into(), action), Some(Condition::Operands(guard)))
    }

    /// The target selects these. Each is a register type, or a type in memory.
    #[track_caller]
    pub fn legal_for(self, types: impl Into<Types>) -> Self {
        self.add_for("legal_for", types, Action::Legal)
    }

    /// The target selects these, if `guard` holds.
    #[track_caller]
    pub fn legal_when(self, types: impl Into<Types>, guard: Guard) -> Self {
        self.add_when("legal_when", types, guard, Action::Legal)
    }

    /// Expresses these by simpler operations, if `guard` holds.
    #[track_caller]
    pub fn lower_when(self, types: impl Into<Types>, guard: Guard) -> Self {
        self.add_when("lower_when", types, guard, Action::Lower)
    }

    /// `edit` builds the replacement, and ends with [`Editor::finish`] if there are results.
    #[track_caller]
    pub fn custom_for(self, types: impl Into<Types>, edit: fn(&mut Editor, Inst)) -> Self {
        self.add_for("custom_for", types, Action::Custom(edit))
    }

    /// As [`RuleSet::custom_for`], if `guard` holds.
    #[track_caller]
    pub fn custom_when(
        self,
        types: impl Into<Types>,
        guard: Guard,
        edit: fn(&mut Editor, Inst),
    ) -> Self {
        self.add_when("custom_when", types, guard, Action::Custom(edit))
    }

    /// Gives type `index` another `element`.
    #[track_caller]
    pub fn widen_for(self, types: impl Into<Types>, index: usize, element: Type) -> Self {
        self.add_for("widen_for", types, Action::Widen(index, element))
    }

    /// Expresses these by simpler operations.
    #[track_caller]
    pub fn lower_for(self, types: impl Into<Types>) -> Self {
        self.add_for("lower_for", types, Action::Lower)
    }

    /// Calls the runtime library for these.
    #[track_caller]
    pub fn libcall_for(self, types: impl Into<Types>) -> Self {
        self.add_for("libcall_for", types, Action::Libcall)
    }

    /// Does these lane by lane.
    #[track_caller]
    pub fn scalarize_for(self, types: impl Into<Types>) -> Self {
        self.add_for("scalarize_for", types, Action::Scalarize)
    }

    /// A call is legal if its values are the parts that its convention passes.
    #[track_caller]
    pub fn legal_in_registers(self) -> Self {
        self.add(
            "legal_in_registers",
            Policy::For(Types::ANY, Action::Legal),
            Some(Condition::InRegisters),
        )
    }

    /// Works on integers as wide as the elements.
    #[track_caller]
    pub fn bitcast_for(self, types: impl Into<Types>) -> Self {
        self.add_for("bitcast_for", types, Action::Bitcast)
    }

    /// A scalar integer grows to `i32`, or to a whole number of words.
    #[track_caller]
    pub fn widen_scalar(self, index: usize) -> Self {
        self.add("widen_scalar", Policy::WidenScalar(index), None)
    }

    /// A scalar integer of several whole words is cut into them.
    #[track_caller]
    pub fn narrow_scalar(self, index: usize) -> Self {
        self.add("narrow_scalar", Policy::NarrowScalar(index), None)
    }

    /// Any scalar integer ends up in `i32` or `i64`.
    #[track_caller]
    pub fn clamp_scalar(self, index: usize) -> Self {
        self.widen_scalar(index).narrow_scalar(index)
    }

    /// Integer lanes grow to 8, 16, 32 or 64 bits.
    #[track_caller]
    pub fn widen_lanes(self, index: usize) -> Self {
        self.add("widen_lanes", Policy::WidenLanes(index), None)
    }

    /// Integer lanes become as wide as those of the other type.
    #[track_caller]
    pub fn match_lanes(self, index: usize) -> Self {
        self.add("match_lanes", Policy::MatchLanes(index), None)
    }

    /// A vector is split or padded to a shape that an earlier rule covers, if there is one. One
    /// with a single lane, or with lanes wider than a word, is scalarized.
    #[track_caller]
    pub fn fit_vectors(self) -> Self {
        self.add("fit_vectors", Policy::FitVectors, None)
    }

    /// Does any remaining vector lane by lane.
    #[track_caller]
    pub fn scalarize(self) -> Self {
        self.add_for("scalarize", Types::Where(|[ty, _]| ty.is_vector()), Action::Scalarize)
    }

    /// Expresses whatever remains by simpler operations.
    #[track_caller]
    pub fn lower(self) -> Self {
        self.add_for("lower", Types::ANY, Action::Lower)
    }

    /// Calls the runtime library for whatever remains.
    #[track_caller]
    pub fn libcall(self) -> Self {
        self.add_for("libcall", Types::ANY, Action::Libcall)
    }
}
