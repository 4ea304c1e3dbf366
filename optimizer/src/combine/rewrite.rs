//! What a rule sees, and builds with.

use std::ops::{Deref, DerefMut};

use legato_mir::{Editor, Function, Inst, Opcode, Reg, Type};

use super::epochs::Epochs;
use super::known_bits::{KnownBits, KnownBitsAnalysis, low_mask, sign_extend, tracked_width};

/// An attempt to rewrite one instruction: an [`Editor`] that knows bits.
///
/// A *number* is a constant of at most a word, unsigned and the same in every lane. Any value whose
/// bits are all known counts as one.
pub(crate) struct Rewrite<'a> {
    editor: Editor<'a>,
    known_bits: &'a KnownBitsAnalysis,
    pub epochs: &'a Epochs,
    pub opcode: Opcode,
    /// The type of the result, or of what is stored.
    pub ty: Type,
}

impl<'a> Deref for Rewrite<'a> {
    type Target = Editor<'a>;

    fn deref(&self) -> &Editor<'a> {
        &self.editor
    }
}

impl DerefMut for Rewrite<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.editor
    }
}

impl<'a> Rewrite<'a> {
    #[inline]
    pub fn new(
        func: &'a mut Function,
        inst: Inst,
        ty: Type,
        known_bits: &'a KnownBitsAnalysis,
        epochs: &'a Epochs,
    ) -> Self {
        Rewrite {
            opcode: func[inst].opcode,
            editor: Editor::new(func, inst),
            known_bits,
            epochs,
            ty,
        }
    }

    #[inline]
    pub fn result(&self) -> Reg {
        self.func.defs(self.replaced())[0]
    }

    /// The width of the result's lanes, if they are integers of at most a word.
    #[inline]
    pub fn width(&self) -> Option<u32> {
        tracked_width(self.ty)
    }

    /// The same for any value.
    #[inline]
    pub fn width_of(&self, value: Reg) -> Option<u32> {
        tracked_width(self.func.ty(value))
    }

    #[inline]
    pub fn known(&self, value: Reg) -> KnownBits {
        self.known_bits.of(value)
    }

    #[inline]
    pub fn number(&self, value: Reg) -> Option<u64> {
        self.known(value).constant(self.width_of(value)?)
    }

    #[inline]
    pub fn signed_number(&self, value: Reg) -> Option<i64> {
        Some(sign_extend(self.number(value)?, self.func.ty(value).element_bits()))
    }

    #[inline]
    pub fn has_one_use(&self, value: Reg) -> bool {
        self.func.use_count(value) == 1
    }

    /// The operands of the definition of `value`, if it has this opcode.
    #[inline]
    pub fn match_op<const N: usize>(&self, value: Reg, opcode: Opcode) -> Option<[Reg; N]> {
        self.func.operands_of(value, opcode)
    }

    /// The same if nothing else uses `value`, so that a rewrite gets rid of it.
    #[inline]
    pub fn match_one_use<const N: usize>(&self, value: Reg, opcode: Opcode) -> Option<[Reg; N]> {
        self.match_op(value, opcode).filter(|_| self.has_one_use(value))
    }

    /// `value` as an operation with a number on the right. That of a shift is less than the width.
    #[inline]
    pub fn match_with_number(&self, value: Reg, opcode: Opcode) -> Option<(Reg, u64)> {
        self.with_number(opcode, self.match_op(value, opcode)?)
    }

    fn with_number(&self, opcode: Opcode, [left, right]: [Reg; 2]) -> Option<(Reg, u64)> {
        let number = self.number(right)?;
        let bits = self.width_of(left)?;
        let is_shift = matches!(opcode, Opcode::Shl | Opcode::Lshr | Opcode::Ashr);
        if is_shift && number >= bits.into() { None } else { Some((left, number)) }
    }

    /// The same for the instruction that is being rewritten.
    #[inline]
    pub fn operand_and_number(&self) -> Option<(Reg, u64)> {
        self.with_number(self.opcode, self.func.uses(self.replaced()).try_into().ok()?)
    }

    /// Builds a constant of the result's type.
    pub fn constant_result(&mut self, number: u64) -> Reg {
        self.editor.constant(self.ty, number as i64)
    }

    /// Builds a conversion to the result's type.
    pub fn cast_to_result(&mut self, opcode: Opcode, source: Reg) -> Reg {
        self.editor.cast(opcode, self.ty, source)
    }

    /// Builds an operation with a number on the right.
    pub fn op_number(&mut self, opcode: Opcode, value: Reg, number: u64) -> Reg {
        self.op_constant(opcode, value, number as i64)
    }

    /// An earlier value that agrees with `value` in the `demanded` bits.
    pub fn simplify_demanded_bits(&self, value: Reg, demanded: u64) -> Option<Reg> {
        let def = self.func.def(value)?;
        let bits = self.width_of(value)?;
        let uses = self.func.uses(def);
        let possible_ones = |index: usize| self.known(uses[index]).max_value(bits);
        // The bits in which the result may differ from the first operand.
        let changed = match self.func[def].opcode {
            Opcode::And => possible_ones(0) & !self.known(uses[1]).ones,
            Opcode::Or | Opcode::Xor => possible_ones(1),
            Opcode::Add => !low_mask(possible_ones(1).trailing_zeros()),
            Opcode::SextInreg => !low_mask(self.func[def].imm.int() as u32),
            Opcode::Zext | Opcode::Sext => {
                let [whole] = self.match_op(uses[0], Opcode::Trunc)?;
                let changed = !low_mask(self.func.ty(uses[0]).element_bits());
                let agrees = self.func.ty(whole) == self.func.ty(value) && demanded & changed == 0;
                return agrees.then_some(whole);
            }
            _ => return None,
        };
        (demanded & changed == 0).then_some(uses[0])
    }
}
