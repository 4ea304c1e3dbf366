//! What a rule sees, and builds with.

use std::ops::{Deref, DerefMut};

use legato_mir::{IdVec, Inst, Opcode, Reg, Type};

use crate::combine::facts::{Facts, Known, mask, sign_extend, width};

/// A [`legato_mir::Editor`] that knows bits.
///
/// A rule builds nothing unless it applies.
pub(crate) struct Editor<'a> {
    pub base: legato_mir::Editor<'a>,
    pub facts: &'a Facts,
    /// For each load, how many blocks and side effects came before it.
    pub epochs: &'a IdVec<Inst, u32>,
    pub opcode: Opcode,
    /// The type of the result, or of what is stored.
    pub ty: Type,
}

impl<'a> Deref for Editor<'a> {
    type Target = legato_mir::Editor<'a>;

    fn deref(&self) -> &Self::Target {
        &self.base
    }
}

impl DerefMut for Editor<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.base
    }
}

impl Editor<'_> {
    /// The width of the result's lanes, if they are integers of at most a word.
    #[inline]
    pub fn bits(&self) -> Option<u32> {
        width(self.ty)
    }

    #[inline]
    pub fn known(&self, value: Reg) -> Known {
        self.facts.of(value)
    }

    /// The unsigned constant in every lane of `value`.
    #[inline]
    pub fn number(&self, value: Reg) -> Option<u64> {
        self.known(value).value(width(self.func.ty(value))?)
    }

    #[inline]
    pub fn signed(&self, value: Reg) -> Option<i64> {
        self.number(value).map(|number| sign_extend(number, self.func.ty(value).element_bits()))
    }

    /// The operands of the definition of `value`, if it has this opcode.
    #[inline]
    pub fn parts<const N: usize>(&self, value: Reg, opcode: Opcode) -> Option<[Reg; N]> {
        self.func.operands_of(value, opcode)
    }

    /// The same if nothing else uses `value`, so that a rewrite gets rid of it.
    #[inline]
    pub fn only_parts<const N: usize>(&self, value: Reg, opcode: Opcode) -> Option<[Reg; N]> {
        self.parts(value, opcode).filter(|_| self.func.use_count(value) == 1)
    }

    /// `value` as an operation with a constant on the right. That of a shift is in range.
    #[inline]
    pub fn with_number(&self, value: Reg, opcode: Opcode) -> Option<(Reg, u64)> {
        let [left, right] = self.parts(value, opcode)?;
        let (number, bits) = (self.number(right)?, width(self.func.ty(left))?);
        (number < bits.into() || !matches!(opcode, Opcode::Shl | Opcode::Lshr | Opcode::Ashr))
            .then_some((left, number))
    }

    /// The instruction itself as an operation with a constant on the right.
    #[inline]
    pub fn own_number(&self) -> Option<(Reg, u64)> {
        self.with_number(self.func.defs(self.replaced())[0], self.opcode)
    }

    /// A constant of the result's type.
    pub fn result(&mut self, number: u64) -> Reg {
        let ty = self.ty;
        self.constant(ty, number as i64)
    }

    pub fn op_number(&mut self, opcode: Opcode, value: Reg, number: u64) -> Reg {
        self.op_constant(opcode, value, number as i64)
    }

    /// An operand of the definition of `value` that agrees with it in the `demanded` bits.
    pub fn undemanding(&self, value: Reg, demanded: u64) -> Option<Reg> {
        let (def, bits) = (self.func.def(value)?, width(self.func.ty(value))?);
        let uses = self.func.uses(def);
        let is_idle = match self.func[def].opcode {
            Opcode::And => {
                demanded & self.known(uses[0]).most(bits) & !self.known(uses[1]).ones == 0
            }
            Opcode::Or | Opcode::Xor => demanded & self.known(uses[1]).most(bits) == 0,
            Opcode::Add => {
                mask(64 - demanded.leading_zeros()) & self.known(uses[1]).most(bits) == 0
            }
            Opcode::SextInreg => demanded >> self.func[def].imm.int() == 0,
            Opcode::Zext | Opcode::Sext => {
                let [whole] = self.parts(uses[0], Opcode::Trunc)?;
                let is_idle = self.func.ty(whole) == self.func.ty(value)
                    && demanded >> self.func.ty(uses[0]).element_bits() == 0;
                return is_idle.then_some(whole);
            }
            _ => false,
        };
        is_idle.then(|| uses[0])
    }
}
