//! The registers that code generation may use.

pub use legato_abi::x86_64::{RAX, RBP, RBX, RCX, RDX, RSI, RSP};
use legato_isel::{Bank, RegisterSet, Registers};

const INTEGERS: RegisterSet = RegisterSet::range(Bank::Integer, 0, 15);
const VECTORS: RegisterSet = RegisterSet::range(Bank::Vector, 0, 15);

pub const REGISTERS: Registers = Registers {
    allocatable: INTEGERS.without(RSP).union(VECTORS),
    reservable: RegisterSet::range(Bank::Integer, 12, 15),
    // As a base, `r12` always takes an index byte, and `r13` an offset.
    awkward: RegisterSet::range(Bank::Integer, 12, 13),
    shorter_in_place: RegisterSet::EMPTY,
    vector_bytes: 16,
    stack_pointer: RSP,
    frame_pointer: RBP,
};
