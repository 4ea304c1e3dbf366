//! `tailcc`, which LLVM lacks here: LP64D, but the callee removes its arguments from the stack.

use legato_mir::Align;

use super::lp64d::LP64D;
use crate::Convention;

/// Nothing goes by reference, since a copy in the caller's frame would not outlive a jump.
pub(super) const TAIL: Convention = Convention {
    extends_words: false,
    most_parts: u32::MAX,
    by_reference: None,
    popped_bytes: Some(|arguments| Align::STACK.round_up(arguments.into()) as u32),
    results: LP64D.arguments,
    allows_variadic: false,
    ..LP64D
};
