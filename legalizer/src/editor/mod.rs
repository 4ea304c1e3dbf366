//! Builds what replaces one instruction.

mod pieces;

use std::ops::{Deref, DerefMut};

use legato_mir::{
    Align, Block, Builder, Cursor, Extension, Function, Id, Inst, IntPredicate, Opcode, Reg, Regs,
    StackSlot, Type,
};

use crate::artifacts::Cast;
use crate::types::{I32, I64};
use crate::{Action, Rules};

/// A [`Builder`] that stands before the instruction to replace, and that folds casts.
///
/// What it builds may have any type: it is legalized in its turn.
pub struct Editor<'a> {
    builder: Builder<'a>,
    pub(crate) rules: &'a Rules,
    replaced: Inst,
    /// The index of the first instruction that this step makes.
    first_made: usize,
}

impl<'a> Deref for Editor<'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl DerefMut for Editor<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}

impl<'a> Editor<'a> {
    pub(crate) fn new(func: &'a mut Function, rules: &'a Rules, replaced: Inst) -> Self {
        Editor {
            first_made: func.inst_count(),
            builder: Builder::before(func, replaced),
            rules,
            replaced,
        }
    }

    /// The uses of the replaced instruction, which has `N` of them.
    #[track_caller]
    pub fn operands<const N: usize>(&self) -> [Reg; N] {
        self.func.uses(self.replaced).try_into().expect("the opcode fixes the number of uses")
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
    pub(crate) fn redefine(&mut self, result: Reg, value: Reg) {
        debug_assert_eq!(self.ty(result), self.ty(value));
        let is_new = self.func.def(value).is_some_and(|def| def.index() >= self.first_made);
        if is_new && self.func.use_count(value) == 0 {
            self.func.rename_def(value, result);
        } else {
            self.copy(result, value);
        }
    }

    /// Whether the target has `opcode` at `ty`, so that a lowering to it cannot come back.
    pub(crate) fn is_native(&self, opcode: Opcode, ty: Type) -> bool {
        matches!(self.rules.action(opcode, [ty, ty]), Some(Action::Legal))
    }

    /// An integer or a vector of them, extended or truncated to `ty`.
    pub fn resize(&mut self, value: Reg, ty: Type, extension: Extension) -> Reg {
        Cast::resize(self.func, value, ty, extension).build(self)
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

    /// A float or a vector of them in the format of `ty`.
    pub fn convert_float(&mut self, value: Reg, ty: Type) -> Reg {
        match ty.bits().cmp(&self.ty(value).bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.cast(Opcode::Fpext, ty, value),
            std::cmp::Ordering::Less => self.cast(Opcode::Fptrunc, ty, value),
        }
    }

    /// The constant whose bits, in every lane, are `bits`.
    pub fn bits(&mut self, ty: Type, bits: u128) -> Reg {
        self.wide_constant(ty, |_, word| bits.unbounded_shr(64 * word) as u64)
    }

    /// The constant whose bits from `start` up to `end` are set, in every lane.
    pub fn ones(&mut self, ty: Type, start: u32, end: u32) -> Reg {
        let from = |bit: u32, word: u32| u64::MAX.unbounded_shl(bit.saturating_sub(64 * word));
        self.wide_constant(ty, |_, word| from(start, word) & !from(end, word))
    }

    /// A shift by a constant that is less than the width.
    pub fn shift(&mut self, opcode: Opcode, value: Reg, amount: u32) -> Reg {
        if amount == 0 { value } else { self.op_constant(opcode, value, amount.into()) }
    }

    /// All ones where `value` is negative, and zero elsewhere.
    pub fn sign(&mut self, value: Reg) -> Reg {
        self.shift(Opcode::Ashr, value, self.ty(value).element_bits() - 1)
    }

    /// The unsigned constant in every lane of `value`, if there is one that fits.
    pub fn known(&self, value: Reg) -> Option<u64> {
        let scalar = self.func.splat(self.func.through_copies(value))?;
        self.func.unsigned_constant(self.func.through_copies(scalar))
    }

    /// The address of a new stack slot.
    pub fn temporary(&mut self, size: u32) -> Reg {
        let align = Align::natural(Type::int(8 * size.clamp(1, 16)));
        let slot = self.func.slots.push(StackSlot { size, align });
        self.frame_index(slot)
    }

    /// The address of item `index`, an `i64`, in an array of items of `size` bytes.
    pub(crate) fn index(&mut self, array: Reg, index: Reg, size: u32) -> Reg {
        let offset = match size.is_power_of_two() {
            true => self.shift(Opcode::Shl, index, size.ilog2()),
            false => self.op_constant(Opcode::Mul, index, size.into()),
        };
        debug_assert_eq!(self.ty(offset), I64);
        self.ptr_add(array, offset)
    }

    /// Moves to a new, empty block between what precedes the replaced instruction and what starts
    /// with it, and gives the three blocks.
    pub(crate) fn open_loop(&mut self) -> [Block; 3] {
        let (head, replaced) = (self.func.block_of(self.replaced), self.replaced);
        let (head, tail) = (head.expect("the instruction stands"), self.func.split_block(replaced));
        let body = self.func.add_block_after(head);
        self.cursor = Cursor::End(head);
        self.br(body);
        self.cursor = Cursor::End(body);
        [head, body, tail]
    }

    /// A loop that passes `values` through `body` `times` times, and at least once.
    pub(crate) fn repeat<const N: usize>(
        &mut self,
        times: Reg,
        values: [Reg; N],
        body: impl FnOnce(&mut Self, [Reg; N]) -> [Reg; N],
    ) -> [Reg; N] {
        let ([head, block, tail], replaced) = (self.open_loop(), self.replaced);
        let (left, current) = (self.func.add_reg(I32), values.map(|value| self.like(value)));
        let next = body(self, current);
        let rest = self.op_constant(Opcode::Sub, left, 1);
        let continues = self.icmp_constant(IntPredicate::Ne, rest, 0);
        self.br_cond(continues, block, tail);
        self.cursor = self.func.start_of(block);
        let phis = (0..N).map(|index| [current[index], values[index], next[index]]);
        for [phi, first, later] in phis.chain([[left, times, rest]]) {
            self.with_blocks(Opcode::Phi, &[phi], &[first, later], &[head, block]);
        }
        self.cursor = Cursor::Before(replaced);
        next
    }

    /// A new register of the same type as `value`.
    fn like(&mut self, value: Reg) -> Reg {
        let ty = self.ty(value);
        self.func.add_reg(ty)
    }

    pub(crate) fn add_regs(&mut self, types: impl IntoIterator<Item = Type>) -> Regs {
        types.into_iter().map(|ty| self.func.add_reg(ty)).collect()
    }
}
