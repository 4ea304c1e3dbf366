//! Lets the target improve each block, now that registers and frame offsets are known.

use legato_mir::IdVec;

use crate::debug::Views;
use crate::machine::{Kind, MachineFunction, Op, OpId};
use crate::{Address, Frame, Register, Target};

/// The code of one block, for [`Target::peephole`]. It yields the ops in their order, without the last.
pub struct BlockCode<'a, T: Target> {
    pub frame: &'a Frame,
    ops: &'a mut IdVec<OpId, Op<T::Inst>>,
    views: &'a mut Views,
    all: &'a [OpId],
    remaining: std::slice::Iter<'a, OpId>,
}

pub(crate) fn run_peephole<T: Target>(
    machine: &mut MachineFunction<T>,
    mut improve: impl FnMut(&mut BlockCode<T>),
) {
    for &block in &machine.layout {
        // There is nothing to improve in the op that ends a block.
        if let [body @ .., _] = &machine.code[machine.blocks[block].code.range()]
            && !body.is_empty()
        {
            let frame = &machine.frame;
            let mut code = BlockCode {
                frame,
                ops: &mut machine.ops,
                views: &mut machine.views,
                all: body,
                remaining: body.iter(),
            };
            improve(&mut code);
        }
    }
}

impl<T: Target> Iterator for BlockCode<'_, T> {
    type Item = OpId;

    #[inline]
    fn next(&mut self) -> Option<OpId> {
        self.remaining.next().copied()
    }
}

impl<T: Target> DoubleEndedIterator for BlockCode<'_, T> {
    #[inline]
    fn next_back(&mut self) -> Option<OpId> {
        self.remaining.next_back().copied()
    }
}

impl<T: Target> BlockCode<'_, T> {
    /// What `op` is.
    #[inline]
    pub fn get(&mut self, op: OpId) -> OpView<'_, T::Inst> {
        match &mut self.ops[op].kind {
            Kind::Target(inst) | Kind::Constant(inst) => OpView::Inst(inst),
            Kind::Entry | Kind::Undefined(_) | Kind::Removed => OpView::Nothing,
            _ => OpView::Call,
        }
    }

    #[inline]
    pub fn replace(&mut self, op: OpId, inst: T::Inst) {
        self.ops[op].kind = Kind::Target(inst);
    }

    #[inline]
    pub fn remove(&mut self, op: OpId) {
        self.ops[op].kind = Kind::Removed;
    }

    /// Says that what `op` has done is now done by the `earlier` op, which debuggers must be told.
    #[inline]
    pub fn advance(&mut self, op: OpId, earlier: OpId) {
        if self.views.is_empty() {
            return;
        }
        // Both lie near where the walk has come to, from either end.
        let taken = self.all.len() - self.remaining.len();
        let last = if self.all[taken - 1] == op {
            taken - 1
        } else {
            self.index_from_end(op, self.all.len())
        };
        let first = self.index_from_end(earlier, last);
        self.views.advance(&self.all[first..=last]);
    }

    fn index_from_end(&self, op: OpId, end: usize) -> usize {
        self.all[..end].iter().rposition(|&other| other == op).expect("the block has it")
    }

    /// The register and the offset that `address` stands for.
    #[inline]
    pub fn locate(&self, address: Address) -> (Register, i32) {
        self.frame.locate::<T>(address)
    }
}

/// An op as [`Target::peephole`] sees it.
pub enum OpView<'a, I> {
    Inst(&'a mut I),
    /// It may change any register, the flags and memory.
    Call,
    /// It takes no code.
    Nothing,
}
