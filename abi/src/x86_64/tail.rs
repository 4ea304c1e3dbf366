//! LLVM's `tailcc`: C's convention, but the callee removes its arguments from the stack.

use legato_mir::machine::Bank;
use legato_mir::{Align, Param, Passing, Type};

use super::sysv::SYSV;
use super::win64;
use crate::assignment::{WORD_BYTES, stack_align};
use crate::{Assignment, Convention, Location};

pub(super) const TAIL: Convention =
    Convention { popped_bytes: Some(popped_bytes), allows_variadic: false, ..SYSV };

/// A copy in the caller's frame would not outlive a jump, so nothing travels by reference.
pub(super) const ON_WINDOWS: Convention = Convention {
    by_reference: None,
    assign: assign_on_windows,
    popped_bytes: Some(popped_bytes),
    allows_variadic: false,
    ..win64::ON_WINDOWS
};

/// The first four go in the registers of their positions if they can, and the others above the homes.
fn assign_on_windows(convention: &Convention, parts: &[Param], _: Option<u32>) -> Assignment {
    let homes = convention.arguments.integer.len() as u32 * WORD_BYTES;
    let mut assignment = Assignment { stack_bytes: homes, ..Assignment::default() };
    for (position, &part) in parts.iter().enumerate() {
        let register = convention.arguments[Bank::of(part.ty)].get(position);
        match (part.abi.passing, register) {
            (Passing::ByValue(size), _) => assignment.take_stack([size], part.abi.align),
            (_, Some(&register)) if part.ty != Type::F80 => {
                assignment.locations.push(Location::Register(register));
            }
            _ => assignment.take_stack_for(&[part], stack_align(part)),
        }
    }
    assignment
}

/// The arguments and the return address together fill a multiple of the stack's alignment.
fn popped_bytes(arguments: u32) -> u32 {
    Align::STACK.round_up((arguments + WORD_BYTES).into()) as u32 - WORD_BYTES
}
