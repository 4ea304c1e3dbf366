//! Vector operations, before and after their [form](super::form) is chosen.

use iced_x86::{Mnemonic, RoundingControl};
use legato_isel::{Bank, Register};

use super::form::{Class, FormId, Request, Width};
use crate::Features;

/// One of AVX-512's `k1` to `k7`. Like the flags, they hold nothing from one generic instruction to
/// the next, so they are not allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MaskRegister(u8);

impl MaskRegister {
    pub const FIRST: MaskRegister = MaskRegister(1);

    pub fn next(self) -> MaskRegister {
        debug_assert!(self.0 < 7);
        MaskRegister(self.0 + 1)
    }

    pub fn number(self) -> u8 {
        self.0
    }

    /// What stands for it among an instruction's registers: the physical integer register of the
    /// same number, which the allocator passes over. The form says that it is a mask.
    pub fn stand_in(self) -> Register {
        Register::physical(Bank::Integer, self.0)
    }
}

/// What becomes of the lanes whose bit of a mask is clear.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Masking {
    #[default]
    None,
    Keep(MaskRegister),
    Zero(MaskRegister),
}

/// What AVX-512 can say in place of the control register. Both raise no exceptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// For an instruction that does not round.
    Quiet,
    Mode(RoundingControl),
}

/// What an instruction has besides its registers and its memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    pub immediate: Option<u8>,
    pub masking: Masking,
    pub rounding: Option<Rounding>,
}

/// A mnemonic, or a pair of that and an immediate, converts to this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorOp {
    pub mnemonic: Mnemonic,
    pub modifiers: Modifiers,
}

impl From<Mnemonic> for VectorOp {
    #[inline]
    fn from(mnemonic: Mnemonic) -> Self {
        VectorOp { mnemonic, modifiers: Modifiers::default() }
    }
}

impl From<(Mnemonic, u8)> for VectorOp {
    #[inline]
    fn from((mnemonic, immediate): (Mnemonic, u8)) -> Self {
        let modifiers = Modifiers { immediate: Some(immediate), ..Modifiers::default() };
        VectorOp { mnemonic, modifiers }
    }
}

impl VectorOp {
    pub fn masked(op: impl Into<VectorOp>, masking: Masking) -> VectorOp {
        let mut op = op.into();
        op.modifiers.masking = masking;
        op
    }

    #[inline]
    pub fn request(self, width: Width, operands: &[Class]) -> Request<'_> {
        let Modifiers { immediate, masking, rounding } = self.modifiers;
        Request {
            mnemonic: self.mnemonic,
            width,
            operands,
            has_immediate: immediate.is_some(),
            needs_evex: masking != Masking::None || rounding.is_some(),
        }
    }

    /// In the form that a processor with `features` has for these operands.
    #[inline]
    pub fn encoded(self, features: Features, width: Width, operands: &[Class]) -> EncodedOp {
        let form = self.request(width, operands).choose(features).form;
        EncodedOp { form, modifiers: self.modifiers }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EncodedOp {
    pub form: FormId,
    pub modifiers: Modifiers,
}
