//! Shorthands for emitting instructions.

use legato_isel::{Bank, Register};
use legato_mir::{Opcode, Reg, Type};

use crate::encode::{Instruction, is_immediate};
use crate::inst::Inst;
use crate::op::Op;
use crate::registers::ZERO;
use crate::{Feature, Selector};

pub(super) trait Build {
    fn put(&mut self, instruction: Instruction);

    /// Emits `op` on two registers, and gives a new one with the result.
    fn binary(&mut self, op: Op, left: Register, right: Register) -> Register;

    /// The same on a register and a number.
    fn immediate(&mut self, op: Op, from: Register, number: i32) -> Register;

    /// The register to read an integer or a pointer from, which for a zero is [`ZERO`].
    fn or_zero(&mut self, reg: Reg) -> Register;

    /// The value of `reg`, if it is a constant that fits in an instruction.
    fn small_constant(&self, reg: Reg) -> Option<i32>;

    /// The first operand and the constant of a [foldable](legato_isel::Selector::foldable) definition.
    fn fold_with_constant(&self, reg: Reg, opcode: Opcode) -> Option<(Reg, i64)>;

    fn has(&self, feature: Feature) -> bool;
}

impl Build for Selector<'_> {
    #[inline]
    fn put(&mut self, instruction: Instruction) {
        self.emit(Inst::Compute(instruction));
    }

    #[inline]
    fn binary(&mut self, op: Op, left: Register, right: Register) -> Register {
        self.compute(Bank::Integer, |to| Inst::Compute(op.binary(to, left, right)))
    }

    #[inline]
    fn immediate(&mut self, op: Op, from: Register, number: i32) -> Register {
        self.compute(Bank::Integer, |to| Inst::Compute(op.immediate(to, from, number)))
    }

    #[inline]
    fn or_zero(&mut self, reg: Reg) -> Register {
        if self.func.constant(reg) == Some(0) { ZERO } else { self.input(reg) }
    }

    #[inline]
    fn small_constant(&self, reg: Reg) -> Option<i32> {
        self.func.constant(reg).filter(|&value| is_immediate(value)).map(|value| value as i32)
    }

    #[inline]
    fn fold_with_constant(&self, reg: Reg, opcode: Opcode) -> Option<(Reg, i64)> {
        self.foldable(reg, opcode)?;
        self.func.with_constant(reg, opcode)
    }

    #[inline]
    fn has(&self, feature: Feature) -> bool {
        self.target.features.has(feature)
    }
}

/// The first for a type of 32 bits, and the second for one of 64.
#[inline]
pub(super) fn sized(ty: Type, [narrow, wide]: [Op; 2]) -> Op {
    if ty.bits() <= u32::BITS { narrow } else { wide }
}
