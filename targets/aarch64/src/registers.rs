//! The registers that code generation may use.

use std::ops::Range;

use legato_isel::{Bank, RegisterSet, Registers};

use crate::inst::{FP, SP};

/// `x16` and `x17` are scratch, and `x18` belongs to the platform.
const INTEGERS: RegisterSet =
    RegisterSet::range(Bank::Integer, 0, 15).union(RegisterSet::range(Bank::Integer, 19, 28));
const VECTORS: RegisterSet = RegisterSet::range(Bank::Vector, 0, 31);

/// The vector registers that lists of consecutive ones are taken from. The allocator hands them out
/// late, and C does not save them.
pub(crate) const LISTS: Range<u8> = 16..32;

pub(crate) const REGISTERS: Registers = Registers {
    allocatable: INTEGERS.union(VECTORS),
    reservable: RegisterSet::range(Bank::Integer, 18, 28),
    awkward: RegisterSet::EMPTY,
    shorter_in_place: RegisterSet::EMPTY,
    vector_bytes: 16,
    stack_pointer: SP,
    frame_pointer: FP,
};
