//! The registers: their names, and those that code generation may use.

pub(crate) use legato_abi::riscv64::{f, x};
use legato_isel::{Bank, Register, RegisterSet, Registers};

/// It also stands for an operand that an instruction lacks, since its number sets no bit.
pub(crate) const ZERO: Register = x(0);
pub(crate) const RA: Register = x(1);
pub(crate) const SP: Register = x(2);
pub(crate) const GP: Register = x(3);
pub(crate) const TP: Register = x(4);
pub(crate) const T0: Register = x(5);
pub(crate) const SCRATCH: Register = x(6);
pub(crate) const SECOND_SCRATCH: Register = x(7);
pub(crate) const FP: Register = x(8);

/// The allocator takes the lowest number that is free, so without `t0` it starts with those from 8 to
/// 15, which all compressed instructions can name.
const ALLOCATABLE: RegisterSet =
    RegisterSet::range(Bank::Integer, 8, 31).union(RegisterSet::range(Bank::Vector, 0, 31));

pub(crate) const REGISTERS: Registers = Registers {
    allocatable: ALLOCATABLE,
    reservable: RegisterSet::range(Bank::Integer, 18, 27),
    awkward: RegisterSet::EMPTY,
    shorter_in_place: RegisterSet::range(Bank::Integer, 8, 15),
    vector_bytes: 8,
    stack_pointer: SP,
    frame_pointer: FP,
};

#[rustfmt::skip]
const INTEGER_NAMES: [&str; 32] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
];

#[rustfmt::skip]
const FLOAT_NAMES: [&str; 32] = [
    "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2", "fa3",
    "fa4", "fa5", "fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11",
    "ft8", "ft9", "ft10", "ft11",
];

pub(crate) fn name(register: Register) -> &'static str {
    let names = match register.bank() {
        Bank::Integer => &INTEGER_NAMES,
        Bank::Vector => &FLOAT_NAMES,
    };
    names[usize::from(register.number())]
}

/// The register that the ABI has this name for, or that is named by its number, as `x10` and `f3`.
pub(crate) fn named(text: &str) -> Option<Register> {
    if text == "fp" {
        return Some(FP);
    }
    let mut all = (0..32).flat_map(|number| [x(number), f(number)]);
    all.find(|&register| {
        let letter = if register.bank() == Bank::Integer { 'x' } else { 'f' };
        let number = text.strip_prefix(letter).and_then(|digits| digits.parse().ok());
        name(register) == text || number == Some(register.number())
    })
}
