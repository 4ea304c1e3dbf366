//! One rule: which types it applies to, and which action it chooses for them.

use std::panic::Location;

use legato_mir::machine::RegisterTypes;
use legato_mir::{Function, Inst, Type};

use crate::Action;
use crate::types::*;

/// A condition on an instruction's operands, such as that a shift's amount is constant.
pub type Guard = fn(&Function, Inst) -> bool;

/// A set of values for types 0 and 1 of an opcode's form.
#[derive(Clone)]
pub enum Types {
    /// Type 0 is one of these.
    First(Vec<Type>),
    /// Types 0 and 1 are one of these pairs.
    Pairs(Vec<[Type; 2]>),
    /// Type 0 is one of the first list, and type 1 one of the second.
    Product(Vec<Type>, Vec<Type>),
    /// Types 0 and 1 satisfy a predicate.
    Where(fn([Type; 2]) -> bool),
}

impl Types {
    pub const ANY: Types = Types::Where(|_| true);

    pub fn product(first: impl Into<Vec<Type>>, second: impl Into<Vec<Type>>) -> Types {
        Types::Product(first.into(), second.into())
    }

    /// Type 0 is one of `types`, and type 1 is the same.
    pub fn same(types: impl IntoIterator<Item = Type>) -> Types {
        Types::Pairs(types.into_iter().map(|ty| [ty, ty]).collect())
    }

    fn contains(&self, types: [Type; 2]) -> bool {
        match self {
            Types::First(first) => first.contains(&types[0]),
            Types::Pairs(pairs) => pairs.contains(&types),
            Types::Product(first, second) => {
                first.contains(&types[0]) && second.contains(&types[1])
            }
            Types::Where(test) => test(types),
        }
    }
}

impl<const N: usize> From<[Type; N]> for Types {
    fn from(types: [Type; N]) -> Self {
        Types::First(types.into())
    }
}

impl From<Vec<Type>> for Types {
    fn from(types: Vec<Type>) -> Self {
        Types::First(types)
    }
}

impl<const N: usize> From<[[Type; 2]; N]> for Types {
    fn from(pairs: [[Type; 2]; N]) -> Self {
        Types::Pairs(pairs.into())
    }
}

/// How a rule finds its action. A number says which type variable it looks at.
#[derive(Clone)]
pub(super) enum Policy {
    For(Types, Action),
    WidenScalar(usize),
    NarrowScalar(usize),
    WidenLanes(usize),
    /// Gives the type the element width of the other one, as an integer.
    MatchLanes(usize),
    FitVectors,
}

/// What a rule asks of an instruction besides its types.
#[derive(Clone, Copy)]
pub(super) enum Condition {
    Operands(Guard),
    /// The values of a call are already the parts that its convention passes.
    InRegisters,
}

/// One entry in an opcode's list of rules.
#[derive(Clone)]
pub struct Rule {
    /// The method of [`crate::RuleSet`] that stated it.
    pub name: &'static str,
    /// Where in the source it was stated.
    pub place: &'static Location<'static>,
    pub(super) policy: Policy,
    pub(super) guard: Option<Condition>,
}

impl Rule {
    /// Whether it only says what is legal, and so replaces nothing.
    pub fn is_legality(&self) -> bool {
        matches!(self.policy, Policy::For(_, Action::Legal))
    }

    /// The action for `types`, if the rule applies. The `earlier` rules of the opcode did not.
    pub(super) fn decide(
        &self,
        registers: &RegisterTypes,
        types: [Type; 2],
        earlier: &[Rule],
    ) -> Option<Action> {
        let widen = |index: usize, to: Type| {
            (to != types[index]).then_some(Action::Widen(index, to.element()))
        };
        match self.policy {
            Policy::For(ref set, action) => set.contains(types).then_some(action),
            Policy::WidenScalar(index) if types[index].is_scalar_int() => {
                widen(index, whole_words(types[index]))
            }
            Policy::NarrowScalar(index) if types[index].is_scalar_int() => {
                let bits = types[index].bits();
                (bits > WORD_BITS && bits.is_multiple_of(WORD_BITS)).then_some(Action::Narrow)
            }
            Policy::WidenLanes(index) if has_short_int_lanes(types[index]) => {
                widen(index, registers.with_whole_lanes(types[index]))
            }
            Policy::MatchLanes(index) if types[index].is_vector() => {
                widen(index, types[1 - index].as_int())
            }
            Policy::FitVectors if types[0].is_vector() => fit_vectors(registers, types, earlier),
            _ => None,
        }
    }

    /// Whether the rule names `types`, and does something better with them than to scalarize.
    fn handles_as_vector(&self, types: [Type; 2]) -> bool {
        let Policy::For(set, action) = &self.policy else { return false };
        set.contains(types) && !matches!(action, Action::Scalarize)
    }
}

/// Whether `ty` is a vector of integers of at most a word.
fn has_short_int_lanes(ty: Type) -> bool {
    ty.is_vector() && ty.is_int() && ty.element_bits() <= WORD_BITS
}

/// Pads to the fewest lanes, or else splits into the most, that one of the `earlier` rules handles.
fn fit_vectors(registers: &RegisterTypes, types: [Type; 2], earlier: &[Rule]) -> Option<Action> {
    let lanes = types[0].lanes();
    let lane_bits = types[0].element_bits().max(types[1].element_bits());
    if lanes == 1 || lane_bits > WORD_BITS || !registers.has_vectors() {
        return Some(Action::Scalarize);
    }
    let is_supported = |lanes: u32| {
        let types = types.map(|ty| if ty.is_vector() { ty.vector(lanes) } else { ty });
        earlier.iter().any(|rule| rule.handles_as_vector(types))
    };
    // The candidates fill a register, or half of the narrowest one. They are in ascending order.
    let full_counts = registers.vector_widths().map(|bits| bits / lane_bits);
    // The operands have failed a rule's guard, and would in a register of another width too.
    if full_counts.clone().any(|count| count == lanes) && is_supported(lanes) {
        return None;
    }
    let half_count = full_counts.clone().take(1).map(|count| count / 2);
    let mut all_counts = half_count.chain(full_counts.clone());
    if let Some(more) = all_counts.find(|&count| count > lanes && is_supported(count)) {
        return Some(Action::MoreElements(more));
    }
    let fewer = full_counts.rev().find(|&count| count < lanes && is_supported(count))?;
    Some(Action::FewerElements(fewer))
}
