//! The one instruction that makes each constant or address.

use iced_x86::Code::{Lea_r64_m, Movaps_xmm_xmmm128, Pcmpeqd_xmm_xmmm128, Xorps_xmm_xmmm128};
use legato_isel::{Bank, Register};
use legato_mir::{Module, Symbol, Type};

use crate::Selector;
use crate::inst::{Inst, Memory, Operand};
use crate::op::{Alu, Op, Size};

#[inline]
pub fn zero(to: Register) -> Inst {
    match to.bank() {
        Bank::Integer => Inst::Idiom { op: Op::alu(Alu::Xor, Size::Dword), to },
        Bank::Vector => Inst::Idiom { op: Xorps_xmm_xmmm128.into(), to },
    }
}

/// The bits above the type's are clear.
#[inline]
pub fn integer(to: Register, ty: Type, value: i64) -> Inst {
    let bits = value as u64 & u64::MAX >> (64 - ty.bits());
    let op = match (u32::try_from(bits), i32::try_from(value)) {
        (Ok(0), _) => return zero(to),
        (Ok(bits), _) => Op::unsigned_constant(bits),
        (_, Ok(value)) => Op::constant(Size::Qword, value),
        _ => return Inst::WideConstant { to, value: value.to_le_bytes() },
    };
    Inst::Compute { op, to, from: Operand::None }
}

pub fn sparing_flags(constant: Inst) -> Inst {
    match constant {
        Inst::Idiom { to, .. } if to.bank() == Bank::Integer => {
            Inst::Compute { op: Op::unsigned_constant(0), to, from: Operand::None }
        }
        _ => constant,
    }
}

pub fn ones(to: Register) -> Inst {
    Inst::Idiom { op: Pcmpeqd_xmm_xmmm128.into(), to }
}

pub fn vector(selector: &mut Selector, to: Register, ty: Type, bytes: &[u8]) -> Inst {
    let bits = bytes.iter().rev().fold(0, |above, &byte| above << 8 | u128::from(byte));
    let (op, size) = match bits {
        0 => return zero(to),
        _ if bits.count_ones() == ty.bits() => return ones(to),
        _ if bits >> 32 == 0 => (Op::load(Type::F32), 4),
        _ if bits >> 64 == 0 => (Op::load(Type::F64), 8),
        _ => (Movaps_xmm_xmmm128.into(), 16),
    };
    Inst::Compute { op, to, from: pooled(selector, bits, size).into() }
}

pub fn symbol(to: Register, symbol: Symbol, module: &Module) -> Inst {
    let (op, from) = if module.symbols[symbol].is_near() {
        (Op::new(Lea_r64_m, Size::Qword), Memory::Symbol(symbol, 0))
    } else {
        (Op::load(Type::P0), Memory::Got(symbol))
    };
    Inst::Compute { op, to, from: from.into() }
}

/// The low `size` bytes of `bits` in memory, aligned to their size.
pub fn pooled(selector: &mut Selector, bits: u128, size: usize) -> Memory {
    Memory::Constant(selector.pool(&bits.to_le_bytes()[..size]))
}

/// A vector with `lane` in each field of this size.
pub fn repeated(size: Size, lane: u64) -> u128 {
    u128::MAX / ((1 << size.bits()) - 1) * u128::from(lane)
}
