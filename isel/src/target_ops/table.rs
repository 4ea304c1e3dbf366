//! A target's table of operations: a row for each signature, sorted by name.

use std::fmt;
use std::ops::{Index, Range};

use legato_mir::Type;

use crate::{Feature, FeatureSet};

/// What an operand of a target operation must be.
#[derive(Clone, Copy, Debug)]
pub enum Slot {
    Value(Type),
    /// A constant, or a vector with the same one in all lanes.
    Immediate(Type, Allowed),
}

impl Slot {
    /// A constant from `min` to `max`.
    pub const fn between(ty: Type, min: u64, max: u64) -> Slot {
        Slot::Immediate(ty, Allowed::Between(min, max))
    }

    /// A constant that is one of `values`.
    pub const fn among(ty: Type, values: &'static [u64]) -> Slot {
        Slot::Immediate(ty, Allowed::Among(values))
    }

    pub fn ty(self) -> Type {
        match self {
            Slot::Value(ty) | Slot::Immediate(ty, _) => ty,
        }
    }
}

/// The values that an immediate may have, as unsigned numbers.
#[derive(Clone, Copy, Debug)]
pub enum Allowed {
    /// Both ends are included.
    Between(u64, u64),
    Among(&'static [u64]),
}

impl Allowed {
    pub fn contains(self, value: u64) -> bool {
        match self {
            Allowed::Between(min, max) => (min..=max).contains(&value),
            Allowed::Among(values) => values.contains(&value),
        }
    }
}

impl fmt::Display for Allowed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Allowed::Between(min, max) => write!(f, "from {min} to {max}"),
            Allowed::Among(values) => write!(f, "among {values:?}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The results depend on the operands alone. It may be merged, moved and removed.
    Pure,
    /// It reads or changes memory or the processor's state, and so keeps its place.
    Ordered,
}

/// What the code outside a target knows of one signature of an operation.
#[derive(Debug)]
pub struct TargetOp {
    /// LLVM's name for the intrinsic, without `llvm.` and without the types at its end. That of an
    /// operation which only expansions make starts with `legato.`.
    pub name: String,
    pub operands: Vec<Slot>,
    pub results: Vec<Type>,
    pub effect: Effect,
}

pub struct TargetOpRow<F, E> {
    pub op: TargetOp,
    /// It needs all of these.
    pub features: Vec<F>,
    /// The target's own description of the instructions to select.
    pub encoding: E,
}

/// An operation, as a target with certain features has it.
pub struct Offer {
    pub op: &'static TargetOp,
    /// The names of the features that it needs and the target lacks.
    pub missing_features: Vec<&'static str>,
}

/// The operations of a target whose features are `F` and whose encodings are `E`.
///
/// Several rows may have one name. Binding takes the first that suits the operands, and prefers
/// one whose features the function has.
pub struct TargetOpTable<F, E>(Vec<TargetOpRow<F, E>>);

impl<F: Feature, E> TargetOpTable<F, E> {
    /// The table of the rows that `fill` adds with [`crate::target_ops!`].
    pub fn new(fill: impl FnOnce(&mut Self)) -> Self {
        let mut table = TargetOpTable(Vec::new());
        fill(&mut table);
        table.0.sort_by(|first, second| first.op.name.cmp(&second.op.name));
        table
    }

    #[doc(hidden)]
    #[inline(never)]
    pub fn add(
        &mut self,
        name: fmt::Arguments,
        operands: &[&dyn Several<Slot>],
        results: &[&dyn Several<Type>],
        effect: Effect,
        features: &[&dyn Several<F>],
        encoding: E,
    ) {
        let name = fmt::format(name);
        let op = TargetOp { name, operands: flatten(operands), results: flatten(results), effect };
        self.0.push(TargetOpRow { op, features: flatten(features), encoding });
    }

    /// The rows that have this name.
    pub fn named(&self, name: &str) -> Range<usize> {
        let start = self.0.partition_point(|row| row.op.name.as_str() < name);
        let end = self.0.partition_point(|row| row.op.name.as_str() <= name);
        start..end
    }

    pub fn offer(&'static self, row: usize, features: FeatureSet<F>) -> Option<Offer> {
        let row = self.0.get(row)?;
        let missing = row.features.iter().copied().filter(|&feature| !features.has(feature));
        Some(Offer { op: &row.op, missing_features: missing.map(F::name).collect() })
    }
}

impl<F, E> Index<usize> for TargetOpTable<F, E> {
    type Output = TargetOpRow<F, E>;

    fn index(&self, row: usize) -> &Self::Output {
        &self.0[row]
    }
}

/// What stands for any number of operands, results or features in a line of a table.
pub trait Several<T> {
    fn add_to(&self, list: &mut Vec<T>);
}

fn flatten<T>(groups: &[&dyn Several<T>]) -> Vec<T> {
    let mut list = Vec::with_capacity(groups.len());
    for group in groups {
        group.add_to(&mut list);
    }
    list
}

impl Several<Slot> for Slot {
    fn add_to(&self, list: &mut Vec<Slot>) {
        list.push(*self);
    }
}

impl Several<Slot> for Type {
    fn add_to(&self, list: &mut Vec<Slot>) {
        list.push(Slot::Value(*self));
    }
}

impl Several<Type> for Type {
    fn add_to(&self, list: &mut Vec<Type>) {
        list.push(*self);
    }
}

impl<F: Feature> Several<F> for F {
    fn add_to(&self, list: &mut Vec<F>) {
        list.push(*self);
    }
}

/// Implements [`Several`] for collections of what has it.
macro_rules! collections {
    ($($collection:ty),*) => {$(
        impl<T, S: Several<T>> Several<T> for $collection {
            fn add_to(&self, list: &mut Vec<T>) {
                for item in self.iter() {
                    item.add_to(list);
                }
            }
        }
    )*};
}

collections!(Option<S>, Vec<S>, &'static [S]);

/// Adds lines to a [`TargetOpTable`]. A line is one operation, or a family with a row for each
/// member:
///
/// ```text
/// target_ops! { table;
///     "name" (operands) -> (results) [for pattern in members], effect, encoding [, needs features];
///
///     "x86.rdtsc"           () -> (I64),                              Ordered, ReadPair(Rdtsc);
///     "aarch64.neon.smull"  (t, t) -> (wide(t)) for t in HALVES,      Pure, Integers(Smull, t);
///     "x86.{isa}.pavg.b{z}" (t, t) -> (t) for (isa, z, t, f) in ISAS, Pure, Binary(Pavgb), needs f;
/// }
/// ```
///
/// The name is a format string, and all else is an expression that may use the member. An operand
/// is a [`Type`] or a [`Slot`]. An `Option`, a `Vec` or a static slice stands for all that it holds,
/// among operands, results and features alike.
#[macro_export]
macro_rules! target_ops {
    ($table:ident; $($name:literal ($($operand:expr),*) -> ($($result:expr),*)
        $(for $member:pat in $members:expr)?,
        $effect:ident, $encoding:expr $(, needs $($feature:expr),+)?;)*) => {$(
        $(for $member in $members)? {
            $table.add(
                format_args!($name),
                &[$(&$operand),*],
                &[$(&$result),*],
                $crate::Effect::$effect,
                &[$($(&$feature),+)?],
                $encoding,
            );
        }
    )*};
}
