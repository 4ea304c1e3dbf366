//! The conventions of x86-64, and the names of its registers.

mod preserve;
mod sysv;
mod tail;
mod win64;

use legato_mir::CallConv;
use legato_mir::machine::{Bank, Register, RegisterTypes};

use crate::{Convention, Platform};

pub const LINUX: Platform = Platform {
    c: &sysv::SYSV,
    other_conventions: &[
        (CallConv::Win64, &win64::WIN64),
        (CallConv::PreserveMost, &preserve::MOST),
        (CallConv::PreserveAll, &preserve::ALL),
        (CallConv::PreserveNone, &preserve::NONE),
        (CallConv::Tail, &tail::TAIL),
    ],
    classify: sysv::classify,
    exception: [RAX, RDX],
    frame_pointer_depth: 16,
    pinned: R15,
    directed_roundings: [0x800, 0x400],
};

/// The same for functions that have wider vector registers, and so pass wider vectors whole.
macro_rules! linux_with_vectors {
    ($bits:literal) => {
        Platform {
            c: &widened(sysv::SYSV, $bits),
            other_conventions: &[
                (CallConv::Win64, &widened(win64::WIN64, $bits)),
                (CallConv::PreserveMost, &widened(preserve::MOST, $bits)),
                (CallConv::PreserveAll, &widened(preserve::ALL_WITH_AVX, $bits)),
                (CallConv::PreserveNone, &widened(preserve::NONE, $bits)),
                (CallConv::Tail, &widened(tail::TAIL, $bits)),
            ],
            ..LINUX
        }
    };
}

pub const LINUX_WITH_AVX: Platform = linux_with_vectors!(256);
pub const LINUX_WITH_AVX512: Platform = linux_with_vectors!(512);

const fn widened(convention: Convention, vector_bits: u32) -> Convention {
    Convention { types: RegisterTypes::with_vectors(128, vector_bits), ..convention }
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
