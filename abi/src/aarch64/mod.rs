//! The conventions of AArch64, and the names of its registers.

mod aapcs64;
mod preserve;
mod tail;

use legato_mir::CallConv;
use legato_mir::machine::{Bank, Register};

use crate::Platform;

pub const LINUX: Platform = Platform {
    c: &aapcs64::AAPCS64,
    other_conventions: &[
        (CallConv::PreserveMost, &preserve::MOST),
        (CallConv::PreserveAll, &preserve::ALL),
        (CallConv::PreserveNone, &preserve::NONE),
        (CallConv::Tail, &tail::TAIL),
    ],
    classify: aapcs64::classify,
    exception: [x(0), x(1)],
    frame_pointer_depth: 16,
    pinned: x(21),
    directed_roundings: [0x40_0000, 0x80_0000],
};

pub const fn x(number: u8) -> Register {
    Register::physical(Bank::Integer, number)
}

pub const fn v(number: u8) -> Register {
    Register::physical(Bank::Vector, number)
}
