//! LLVM's `tailcc`: C's convention, but the callee removes its arguments from the stack.

use legato_mir::Align;

use crate::Convention;

pub(super) const fn tail(c: Convention) -> Convention {
    Convention { popped_bytes: Some(popped_bytes), allows_variadic: false, ..c }
}

fn popped_bytes(arguments: u32) -> u32 {
    Align::STACK.round_up(arguments.into()) as u32
}
