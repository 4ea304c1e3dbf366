//! The conventions of x86-64, and the names of its registers.

mod preserve;
mod sysv;
mod tail;
mod win64;

use legato_mir::CallConv;
use legato_mir::machine::{Bank, Register};

use crate::{Convention, Platform};

pub const LINUX: Platform = Platform {
    c: &sysv::SYSV,
    other_conventions: &other_conventions(&preserve::ALL),
    classify: sysv::classify,
    exception: [RAX, RDX],
    pinned: R15,
    directed_roundings: [0x800, 0x400],
};

/// For functions that may use AVX.
pub const LINUX_WITH_AVX: Platform =
    Platform { other_conventions: &other_conventions(&preserve::ALL_WITH_AVX), ..LINUX };

const fn other_conventions(preserve_all: &Convention) -> [(CallConv, &Convention); 5] {
    [
        (CallConv::Win64, &win64::WIN64),
        (CallConv::PreserveMost, &preserve::MOST),
        (CallConv::PreserveAll, preserve_all),
        (CallConv::PreserveNone, &preserve::NONE),
        (CallConv::Tail, &tail::TAIL),
    ]
}

const fn integer(number: u8) -> Register {
    Register::physical(Bank::Integer, number)
}

pub const fn xmm(number: u8) -> Register {
    Register::physical(Bank::Vector, number)
}

pub const RAX: Register = integer(0);
pub const RCX: Register = integer(1);
pub const RDX: Register = integer(2);
pub const RBX: Register = integer(3);
pub const RSP: Register = integer(4);
pub const RBP: Register = integer(5);
pub const RSI: Register = integer(6);
pub const RDI: Register = integer(7);
pub const R8: Register = integer(8);
pub const R9: Register = integer(9);
pub const R10: Register = integer(10);
pub const R11: Register = integer(11);
pub const R12: Register = integer(12);
pub const R13: Register = integer(13);
pub const R14: Register = integer(14);
pub const R15: Register = integer(15);
