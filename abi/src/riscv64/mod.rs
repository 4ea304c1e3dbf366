//! The conventions of RISC-V 64, and the names of its registers.

mod lp64d;
mod preserve;
mod tail;

use legato_mir::CallConv;
use legato_mir::machine::{Bank, Register, System};

use crate::Platform;

pub const LINUX: Platform = Platform {
    system: System::Linux,
    c: &lp64d::LP64D,
    other_conventions: &[
        (CallConv::PreserveMost, &preserve::MOST),
        (CallConv::PreserveAll, &preserve::ALL),
        (CallConv::PreserveNone, &preserve::NONE),
        (CallConv::Tail, &tail::TAIL),
    ],
    classify: lp64d::classify,
    carrier: None,
    library_name: None,
    exception: [x(10), x(11)],
    frame_pointer_depth: 0,
    pinned: x(27),
    directed_roundings: [3, 2],
};

pub const fn x(number: u8) -> Register {
    Register::physical(Bank::Integer, number)
}

pub const fn f(number: u8) -> Register {
    Register::physical(Bank::Vector, number)
}
