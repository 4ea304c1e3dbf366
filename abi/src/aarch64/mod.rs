//! The conventions of AArch64, and the names of its registers.

mod aapcs64;
mod apple;
mod preserve;
mod tail;

use legato_mir::CallConv;
use legato_mir::machine::{Bank, Register, System};

use crate::{Platform, library};
use aapcs64::AAPCS64;
use apple::APPLE;

pub const LINUX: Platform = Platform {
    system: System::Linux,
    c: &AAPCS64,
    other_conventions: &[
        (CallConv::PreserveMost, &preserve::most(AAPCS64)),
        (CallConv::PreserveAll, &preserve::all(AAPCS64)),
        (CallConv::PreserveNone, &preserve::NONE),
        (CallConv::Tail, &tail::tail(AAPCS64)),
    ],
    classify: aapcs64::classify,
    carrier: None,
    library_name: None,
    exception: [x(0), x(1)],
    frame_pointer_depth: 16,
    pinned: x(21),
    directed_roundings: [0x40_0000, 0x80_0000],
};

pub const MACOS: Platform = Platform {
    system: System::MacOs,
    c: &APPLE,
    other_conventions: &[
        (CallConv::PreserveMost, &preserve::most(APPLE)),
        (CallConv::PreserveAll, &preserve::all(APPLE)),
        (CallConv::Tail, &tail::tail(APPLE)),
        (CallConv::FastTls, &apple::FAST_TLS),
    ],
    library_name: Some(library::on_macos),
    ..LINUX
};

pub const fn x(number: u8) -> Register {
    Register::physical(Bank::Integer, number)
}

pub const fn v(number: u8) -> Register {
    Register::physical(Bank::Vector, number)
}
