//! The conventions of x86-64, and the names of its registers.

mod apple;
mod preserve;
mod sysv;
mod tail;
mod win64;

use legato_mir::CallConv;
use legato_mir::machine::{Bank, Register, RegisterTypes, System};

use crate::{Convention, Platform, library};

/// The platforms of each system, for functions whose widest vector registers have so many bits. Those
/// pass vectors of that size whole.
macro_rules! platforms {
    ($bits:literal, $preserve_all:expr) => {{
        const LINUX: Platform = Platform {
            system: System::Linux,
            c: &widened(sysv::SYSV, $bits),
            other_conventions: &[
                (CallConv::Win64, &widened(win64::WIN64, $bits)),
                (CallConv::PreserveMost, &widened(preserve::MOST, $bits)),
                (CallConv::PreserveAll, &widened($preserve_all, $bits)),
                (CallConv::PreserveNone, &widened(preserve::NONE, $bits)),
                (CallConv::Tail, &widened(tail::TAIL, $bits)),
                (CallConv::SysV, &widened(sysv::SYSV, $bits)),
            ],
            classify: sysv::classify,
            carrier: None,
            library_name: None,
            exception: [RAX, RDX],
            frame_pointer_depth: 16,
            pinned: R15,
            directed_roundings: [0x800, 0x400],
        };
        const MINGW: Platform = Platform {
            system: System::MinGw,
            c: &widened(win64::ON_WINDOWS, $bits),
            other_conventions: &[
                (CallConv::Win64, &widened(win64::ON_WINDOWS, $bits)),
                (CallConv::Tail, &widened(tail::ON_WINDOWS, $bits)),
                (CallConv::SysV, &widened(sysv::SYSV, $bits)),
            ],
            classify: win64::classify,
            carrier: Some(win64::carrier),
            library_name: Some(library::on_mingw),
            ..LINUX
        };
        const MSVC: Platform = Platform {
            system: System::Msvc,
            library_name: Some(library::on_msvc),
            directed_roundings: [0x200, 0x100],
            ..MINGW
        };
        const MACOS: Platform = Platform {
            system: System::MacOs,
            other_conventions: &[
                (CallConv::Win64, &widened(win64::WIN64, $bits)),
                (CallConv::PreserveMost, &widened(preserve::MOST, $bits)),
                (CallConv::PreserveAll, &widened($preserve_all, $bits)),
                (CallConv::PreserveNone, &widened(preserve::NONE, $bits)),
                (CallConv::Tail, &widened(tail::TAIL, $bits)),
                (CallConv::SysV, &widened(sysv::SYSV, $bits)),
                (CallConv::FastTls, &widened(preserve::FAST_TLS, $bits)),
            ],
            classify: apple::classify,
            carrier: Some(apple::carrier),
            library_name: Some(library::on_macos_with_x87),
            ..LINUX
        };
        [LINUX, MINGW, MSVC, MACOS]
    }};
}

const WITH_SSE: [Platform; System::COUNT] = platforms!(128, preserve::ALL);
const WITH_AVX: [Platform; System::COUNT] = platforms!(256, preserve::ALL_WITH_AVX);
const WITH_AVX512: [Platform; System::COUNT] = platforms!(512, preserve::ALL_WITH_AVX);

pub const LINUX: Platform = *platform(System::Linux, 128);

/// The platform of a function whose widest vector registers have `vector_bits`.
pub const fn platform(system: System, vector_bits: u32) -> &'static Platform {
    let platforms = match vector_bits {
        512 => &WITH_AVX512,
        256 => &WITH_AVX,
        _ => &WITH_SSE,
    };
    &platforms[system as usize]
}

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
