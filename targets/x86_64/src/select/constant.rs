//! The one instruction that makes each constant or address.

use iced_x86::Code::Lea_r64_m;
use iced_x86::Mnemonic::{Vbroadcastf128, Vbroadcastsd, Vbroadcastss, Vmovaps};
use legato_isel::{Bank, Register};
use legato_mir::{Module, Opcode, Reg, Symbol, Type};

use crate::inst::{Inst, Memory, Operand};
use crate::op::form::Width;
use crate::op::{Op, Size};
use crate::{Feature, Selector, moves};

/// A constant for a vector register of any width.
#[derive(Clone, Copy, PartialEq)]
pub struct Bytes(pub [u8; Width::Zmm.bytes()]);

impl Bytes {
    /// Those of `reg` and then zeros, if it is a constant or a cast of one.
    #[inline]
    pub fn of(selector: &Selector, reg: Reg) -> Option<Bytes> {
        let func = selector.func;
        let source = func.def_if(reg, Opcode::Bitcast).map_or(reg, |cast| func.uses(cast)[0]);
        selector.constant_bytes(source).map(Bytes)
    }

    pub fn from_fn(byte: impl FnMut(usize) -> u8) -> Bytes {
        Bytes(std::array::from_fn(byte))
    }

    /// Lanes of this size, each from its index.
    pub fn lanes(size: Size, lane: impl Fn(usize) -> u64) -> Bytes {
        Bytes::from_fn(|at| lane(at / size.bytes()).to_le_bytes()[at % size.bytes()])
    }

    pub fn repeated(size: Size, lane: u64) -> Bytes {
        Bytes::lanes(size, |_| lane)
    }

    /// The same 128 bits again and again.
    pub fn from_bits(bits: u128) -> Bytes {
        let bytes = bits.to_le_bytes();
        Bytes::from_fn(|at| bytes[at % bytes.len()])
    }

    /// Whether all that a `ty` has of them are `byte`.
    pub fn is_all(&self, byte: u8, ty: Type) -> bool {
        self.0[..ty.bytes() as usize].iter().all(|&it| it == byte)
    }

    /// The first `size` in memory, aligned to that.
    pub fn pooled(&self, selector: &mut Selector, size: usize) -> Memory {
        Memory::Constant(selector.pool(&self.0[..size]))
    }
}

/// The bits above the type's are clear.
#[inline]
pub fn integer(to: Register, ty: Type, value: i64) -> Inst {
    let bits = value as u64 & u64::MAX >> (64 - ty.bits());
    let op = match (u32::try_from(bits), i32::try_from(value)) {
        (Ok(0), _) => return moves::zero_integer(to),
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

/// It takes as few bytes from memory as it can.
pub fn vector(selector: &mut Selector, to: Register, ty: Type, bytes: &[u8]) -> Inst {
    let features = selector.target.features;
    let width = Width::of(ty);
    let Some(last) = bytes.iter().rposition(|&byte| byte != 0) else {
        return moves::zero(features, to);
    };
    if bytes.iter().all(|&byte| byte == u8::MAX) {
        return moves::ones(features, to, width);
    }
    let repeats =
        |size: usize| size < bytes.len() && bytes.chunks(size).all(|it| *it == bytes[..size]);
    let (mnemonic, width, size) = match last {
        ..4 => (moves::access(Type::F32), Width::Xmm, 4),
        4..8 => (moves::access(Type::F64), Width::Xmm, 8),
        8..16 if width > Width::Xmm => (Vmovaps, Width::Xmm, 16),
        _ if features.has(Feature::Avx) && repeats(4) => (Vbroadcastss, width, 4),
        _ if width > Width::Xmm && repeats(8) => (Vbroadcastsd, width, 8),
        _ if repeats(16) => (Vbroadcastf128, width, 16),
        _ => (Vmovaps, width, width.bytes()),
    };
    let padded = Bytes::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
    let from = padded.pooled(selector, size);
    moves::load_with(features, mnemonic, width, to, from)
}

pub fn symbol(to: Register, symbol: Symbol, module: &Module) -> Inst {
    let (op, from) = if module.symbols[symbol].is_near() {
        (Op::new(Lea_r64_m, Size::Qword), Memory::Symbol(symbol, 0))
    } else {
        (Op::load(Type::P0), Memory::Got(symbol))
    };
    Inst::Compute { op, to, from: from.into() }
}
