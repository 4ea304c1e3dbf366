//! What the input promises beyond the meaning of its instructions. Only `-O2` looks at a hint, and
//! any hint may be dropped.

use crate::immediate::keywords;
use crate::{IdVec, id};

keywords! {
    /// Whether calls of a function are to be replaced by its body.
    #[derive(Default)]
    Inlining {
        /// The cost model decides.
        #[default]
        Auto = "auto",
        /// The cost model decides, and allows more.
        Preferred = "preferred",
        /// The cost model decides, and allows less: the function seldom runs, or is to be small.
        Avoided = "avoided",
        /// Wherever that is possible.
        Always = "always",
        Never = "never",
    }
}

keywords! {
    /// The memory that a call may touch, of that which its caller can see.
    #[derive(PartialOrd, Ord)]
    Reach {
        Nothing = "nothing",
        /// The objects that its pointer arguments point into.
        Arguments = "arguments",
        Anything = "anything",
    }
}

/// What a call may do besides giving its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects {
    pub reads: Reach,
    /// Input, output and synchronization count as writing anything.
    pub writes: Reach,
    /// Whether it is sure to return: it does not stop the program, unwind or loop forever.
    pub always_returns: bool,
    /// Whether it is sure not to return, though it may unwind.
    pub never_returns: bool,
    /// Whether no exception comes out of it.
    pub never_unwinds: bool,
    /// Whether it returns null or memory that no other pointer leads to, as `malloc` does.
    pub allocates: bool,
    /// A bit for each of the first arguments that the callee neither stores nor returns any trace of.
    pub uncaptured: u16,
}

impl Effects {
    pub const UNKNOWN: Effects = Effects {
        reads: Reach::Anything,
        writes: Reach::Anything,
        always_returns: false,
        never_returns: false,
        never_unwinds: false,
        allocates: false,
        uncaptured: 0,
    };

    /// What follows from two true descriptions of one call.
    pub fn and(self, other: Effects) -> Effects {
        Effects {
            reads: self.reads.min(other.reads),
            writes: self.writes.min(other.writes),
            always_returns: self.always_returns || other.always_returns,
            never_returns: self.never_returns || other.never_returns,
            never_unwinds: self.never_unwinds || other.never_unwinds,
            allocates: self.allocates || other.allocates,
            uncaptured: self.uncaptured | other.uncaptured,
        }
    }

    pub fn may_unwind(self) -> bool {
        !self.never_unwinds && !self.always_returns
    }

    pub fn may_capture(self, argument: usize) -> bool {
        self.uncaptured.unbounded_shr(argument as u32) & 1 == 0
    }

    /// Whether a call whose results are not used can be left out.
    pub fn is_removable(self) -> bool {
        self.writes == Reach::Nothing && self.always_returns
    }
}

id!(
    /// An entry of [`AliasTypes::types`].
    pub AliasType, "alias_type."
);
id!(
    /// An entry of [`AliasTypes::tags`].
    pub AliasTag, "alias_tag."
);

/// The types of type-based alias analysis, as LLVM's `!tbaa` describes them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AliasTypes {
    /// The members of each type, in order of their offsets. A scalar has one at offset zero: the more
    /// general type that may alias it, such as C's `char`. A root has none. Members are earlier types.
    pub types: IdVec<AliasType, Vec<(u64, AliasType)>>,
    pub tags: IdVec<AliasTag, AccessPath>,
}

/// An access to the `scalar` that lies `offset` bytes into a `base`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AccessPath {
    pub base: AliasType,
    pub offset: u64,
    pub scalar: AliasType,
}
