//! The three rounds of `-O2`. Each takes all functions through a part of the list of passes.

use legato_optimizer::{Callees, Globals};

use super::PassId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Round {
    /// Reads each function, in any order.
    Prepare,
    /// Inlines and simplifies, callees first.
    Optimize,
    /// Makes the code of the functions that are still needed, in any order.
    Generate,
}

impl Round {
    pub fn last_pass(self) -> PassId {
        let named = |name| PassId::named(name).expect("the list has this pass");
        match self {
            Round::Prepare => named("mem2reg"),
            Round::Optimize => named("infer-effects"),
            Round::Generate => PassId::LAST,
        }
    }

    pub fn first_pass(self) -> PassId {
        match self {
            Round::Prepare => PassId::FIRST,
            Round::Optimize => Round::Prepare.last_pass().next(),
            Round::Generate => Round::Optimize.last_pass().next(),
        }
    }
}

/// What the passes of `-O2` know of the rest of the module. Each round has more than the one before.
#[derive(Clone, Copy, Default)]
pub(crate) struct Surroundings<'a> {
    pub globals: Option<&'a Globals<'a>>,
    /// Only while functions are being optimized.
    pub callees: Option<&'a Callees<'a>>,
}
