//! LLVM's `tailcc`: AAPCS64, but the callee removes its arguments from the stack.

use legato_mir::Align;

use super::aapcs64::AAPCS64;
use crate::Convention;

pub(super) const TAIL: Convention = Convention {
    popped_bytes: Some(|arguments| Align::STACK.round_up(arguments.into()) as u32),
    allows_variadic: false,
    ..AAPCS64
};
