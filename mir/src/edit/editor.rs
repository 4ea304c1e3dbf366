//! Builds what replaces one instruction.

use std::ops::{Deref, DerefMut, Range};

use super::{Builder, Cast, Cursor};
use crate::{Block, Extension, Function, Id, Imm, Inst, Opcode, Reg, Type};

/// A [`Builder`] that stands before the instruction to replace, and that folds casts.
///
/// The legalizer adds its rules to it, and the combiner what it knows of bits.
pub struct Editor<'a> {
    builder: Builder<'a>,
    replaced: Inst,
    /// The index of the first instruction that this step makes.
    first_made: usize,
}

impl<'a> Deref for Editor<'a> {
    type Target = Builder<'a>;

    #[inline]
    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl DerefMut for Editor<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}

impl<'a> Editor<'a> {
    #[inline]
    pub fn new(func: &'a mut Function, replaced: Inst) -> Self {
        Editor { first_made: func.inst_count(), builder: Builder::before(func, replaced), replaced }
    }

    #[inline]
    pub fn replaced(&self) -> Inst {
        self.replaced
    }

    /// The indices of the instructions that were made so far.
    #[inline]
    pub fn made(&self) -> Range<usize> {
        self.first_made..self.func.inst_count()
    }

    /// The uses of the replaced instruction, which has `N` of them.
    #[inline]
    #[track_caller]
    pub fn operands<const N: usize>(&self) -> [Reg; N] {
        self.func.uses(self.replaced).try_into().expect("the opcode fixes the number of uses")
    }

    /// The immediate of the replaced instruction.
    #[inline]
    pub fn imm(&self) -> Imm {
        self.func[self.replaced].imm
    }

    /// Makes `values` the results of the replaced instruction. They must not be used afterwards.
    pub fn finish(&mut self, values: &[Reg]) {
        for (index, &value) in values.iter().enumerate() {
            let result = self.func.defs(self.replaced)[index];
            // One value may stand for several results, and only the last is sure to be free.
            if index + 1 == values.len() || values.len() == 2 && values[1] != value {
                self.redefine(result, value);
            } else {
                self.copy(result, value);
            }
        }
    }

    /// Makes `value`, which must not be used afterwards, the value of `result`.
    pub fn redefine(&mut self, result: Reg, value: Reg) {
        debug_assert_eq!(self.ty(result), self.ty(value));
        let is_new = self.func.def(value).is_some_and(|def| def.index() >= self.first_made);
        if is_new && self.func.use_count(value) == 0 {
            self.func.rename_def(value, result);
        } else {
            self.copy(result, value);
        }
    }

    /// An integer or a vector of them, extended or truncated to `ty`. The cast is folded into a
    /// constant or into other casts where it can be.
    pub fn resize(&mut self, value: Reg, ty: Type, extension: Extension) -> Reg {
        Cast { source: value, ty, extension }.absorb_sources(self.func).build(self)
    }

    pub fn zext(&mut self, value: Reg, ty: Type) -> Reg {
        self.resize(value, ty, Extension::Zero)
    }

    pub fn sext(&mut self, value: Reg, ty: Type) -> Reg {
        self.resize(value, ty, Extension::Sign)
    }

    /// Truncates, or extends with arbitrary bits.
    pub fn low_bits(&mut self, value: Reg, ty: Type) -> Reg {
        self.resize(value, ty, Extension::Any)
    }

    /// A shift by a constant that is less than the width.
    pub fn shift(&mut self, opcode: Opcode, value: Reg, amount: u32) -> Reg {
        if amount == 0 { value } else { self.op_constant(opcode, value, amount.into()) }
    }

    /// All ones where `value` is negative, and zero elsewhere.
    pub fn sign(&mut self, value: Reg) -> Reg {
        self.shift(Opcode::Ashr, value, self.ty(value).element_bits() - 1)
    }

    /// Splits the block before the replaced instruction, and moves to a new, empty block between
    /// the halves. Gives the first half, the new block and the second half.
    pub fn open_loop(&mut self) -> [Block; 3] {
        let head = self.func.block_of(self.replaced).expect("the instruction is not erased yet");
        let tail = self.builder.func.split_block(self.replaced);
        let body = self.func.add_block_after(head);
        self.cursor = Cursor::End(head);
        self.br(body);
        self.cursor = Cursor::End(body);
        [head, body, tail]
    }
}
