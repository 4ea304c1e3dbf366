//! LLVM's `tailcc`: System V, but the callee removes its arguments from the stack.

use legato_mir::Align;

use super::sysv::SYSV;
use crate::Convention;
use crate::assignment::WORD_BYTES;

pub(super) const TAIL: Convention =
    Convention { popped_bytes: Some(popped_bytes), allows_variadic: false, ..SYSV };

/// The arguments and the return address together fill a multiple of the stack's alignment.
fn popped_bytes(arguments: u32) -> u32 {
    Align::STACK.round_up((arguments + WORD_BYTES).into()) as u32 - WORD_BYTES
}
