//! The names that iced-x86 has for registers, by their numbers in an encoding.

use iced_x86::{self as iced, Register::*};
use legato_mir::machine::{Bank, Register};

use super::Size;
use super::form::Kind;

const BYTES: [iced::Register; 16] =
    [AL, CL, DL, BL, SPL, BPL, SIL, DIL, R8L, R9L, R10L, R11L, R12L, R13L, R14L, R15L];
const WORDS: [iced::Register; 16] =
    [AX, CX, DX, BX, SP, BP, SI, DI, R8W, R9W, R10W, R11W, R12W, R13W, R14W, R15W];
const DWORDS: [iced::Register; 16] =
    [EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, R8D, R9D, R10D, R11D, R12D, R13D, R14D, R15D];
const QWORDS: [iced::Register; 16] =
    [RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15];
const XMMS: [iced::Register; 16] = [
    XMM0, XMM1, XMM2, XMM3, XMM4, XMM5, XMM6, XMM7, XMM8, XMM9, XMM10, XMM11, XMM12, XMM13, XMM14,
    XMM15,
];
const YMMS: [iced::Register; 16] = [
    YMM0, YMM1, YMM2, YMM3, YMM4, YMM5, YMM6, YMM7, YMM8, YMM9, YMM10, YMM11, YMM12, YMM13, YMM14,
    YMM15,
];
const ZMMS: [iced::Register; 16] = [
    ZMM0, ZMM1, ZMM2, ZMM3, ZMM4, ZMM5, ZMM6, ZMM7, ZMM8, ZMM9, ZMM10, ZMM11, ZMM12, ZMM13, ZMM14,
    ZMM15,
];
const MASKS: [iced::Register; 8] = [K0, K1, K2, K3, K4, K5, K6, K7];
const X87_STACK: [iced::Register; 8] = [ST0, ST1, ST2, ST3, ST4, ST5, ST6, ST7];

/// A vector register, or the part of an integer register that has this size.
#[inline]
pub fn name(register: Register, size: Size) -> iced::Register {
    let names = match (register.bank(), size) {
        (Bank::Vector, _) => &XMMS,
        (Bank::Integer, Size::Byte) => &BYTES,
        (Bank::Integer, Size::Word) => &WORDS,
        (Bank::Integer, Size::Dword) => &DWORDS,
        (Bank::Integer, Size::Qword) => &QWORDS,
    };
    names[usize::from(register.number())]
}

/// The register with this number, as an operand of a vector instruction.
#[inline]
pub fn of_kind(register: Register, kind: Kind) -> iced::Register {
    let names: &[iced::Register] = match kind {
        Kind::Xmm | Kind::IndexedByXmm => &XMMS,
        Kind::Ymm | Kind::IndexedByYmm => &YMMS,
        Kind::Zmm | Kind::IndexedByZmm => &ZMMS,
        Kind::Mask => &MASKS,
        Kind::Dword => &DWORDS,
        Kind::Qword => &QWORDS,
        Kind::Absent | Kind::Memory => unreachable!("these name no register"),
    };
    names[usize::from(register.number())]
}

/// The x87 register that lies `depth` below the top of its stack.
pub fn x87(depth: u8) -> iced::Register {
    X87_STACK[usize::from(depth)]
}
