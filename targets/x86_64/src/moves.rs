//! The single instructions that copy, load, store and clear a register.

use iced_x86::Code::Mov_r64_rm64;
use iced_x86::Mnemonic::{
    self, Vcmpps, Vmovaps, Vmovsd, Vmovss, Vmovups, Vpcmpeqd, Vpternlogd, Vxorps,
};
use legato_isel::{Bank, Register};
use legato_mir::Type;

use crate::inst::{Inst, Memory, Operand, VectorInst};
use crate::op::form::{Class, Width};
use crate::op::vector::{EncodedOp, VectorOp};
use crate::op::{Alu, Op, Size};
use crate::{Feature, Features};

/// The predicate of `vcmpps` that always holds.
const ALWAYS: u8 = 15;

#[inline]
pub fn copy_integer(to: Register, from: Register) -> Inst {
    Inst::Compute { op: Op::new(Mov_r64_rm64, Size::Qword), to, from: from.into() }
}

#[inline]
pub fn vector_copy(features: Features, width: Width) -> EncodedOp {
    VectorOp::from(Vmovaps).encoded(features, width, &[Class::Vector; 2])
}

/// Copies at least the bytes of `ty`.
#[inline]
pub fn copy(features: Features, to: Register, from: Register, ty: Type) -> Inst {
    match to.bank() {
        Bank::Integer => copy_integer(to, from),
        Bank::Vector => {
            let op = vector_copy(features, Width::of(ty));
            Inst::Vector(VectorInst { to: Some(to), rm: from.into(), ..VectorInst::new(op) })
        }
    }
}

/// The instruction that moves a float or a vector from or to memory that may be unaligned.
#[inline]
pub fn access(ty: Type) -> Mnemonic {
    match ty.bits() {
        32 => Vmovss,
        64 => Vmovsd,
        _ => Vmovups,
    }
}

/// Loads a type whose size is a power of two, and clears the rest of the register.
#[inline]
pub fn load(features: Features, to: Register, ty: Type, from: Memory) -> Inst {
    match to.bank() {
        Bank::Integer => Inst::Compute { op: Op::load(ty), to, from: from.into() },
        Bank::Vector => load_with(features, access(ty), Width::of(ty), to, from),
    }
}

pub fn load_with(
    features: Features,
    mnemonic: Mnemonic,
    width: Width,
    to: Register,
    from: Memory,
) -> Inst {
    let op = VectorOp::from(mnemonic).encoded(features, width, &[Class::Vector, Class::Memory]);
    Inst::Vector(VectorInst { to: Some(to), rm: from.into(), ..VectorInst::new(op) })
}

/// Stores a type whose size is a power of two.
#[inline]
pub fn store(features: Features, from: Register, ty: Type, to: Memory) -> Inst {
    if from.bank() == Bank::Integer {
        return Inst::Effect { op: Op::store(ty), first: to.into(), second: Some(from) };
    }
    let operands = [Class::Memory, Class::Vector];
    let op = VectorOp::from(access(ty)).encoded(features, Width::of(ty), &operands);
    let sources = [Some(from), None];
    Inst::Vector(VectorInst { sources, rm: Operand::Memory(to), ..VectorInst::new(op) })
}

/// It costs the flags.
#[inline]
pub fn zero_integer(to: Register) -> Inst {
    Inst::Idiom { op: Op::alu(Alu::Xor, Size::Dword), to }
}

/// Clears all of a register, however wide it is.
#[inline]
pub fn zero(features: Features, to: Register) -> Inst {
    match to.bank() {
        Bank::Integer => zero_integer(to),
        Bank::Vector => idiom(features, Vxorps.into(), Width::Xmm, to),
    }
}

pub fn ones(features: Features, to: Register, width: Width) -> Inst {
    let op = match width {
        Width::Zmm => (Vpternlogd, u8::MAX).into(),
        Width::Ymm if !features.has(Feature::Avx2) => (Vcmpps, ALWAYS).into(),
        _ => Vpcmpeqd.into(),
    };
    idiom(features, op, width, to)
}

pub fn idiom(features: Features, op: VectorOp, width: Width, to: Register) -> Inst {
    Inst::VectorIdiom { op: op.encoded(features, width, &[Class::Vector; 3]), to }
}
