//! Improves how a block sets the flags for its branch, once the allocator's moves are in place.
//!
//! - A move that has come between a comparison and the branch goes before the comparison. That then
//!   fuses with the branch again, and a zero can be made by `xor`.
//! - A `test` is removed if the flags are still those of the instruction that made its value.

use iced_x86::Mnemonic;
use legato_isel::{Address, Base, OpId, OpView, Operands, Register, RegisterSet, Role};
use smallvec::SmallVec;

use crate::inst::{Inst, Memory, Operand};
use crate::moves;
use crate::op::{Op, Size};
use crate::peephole::{BlockCode, sets_flags};

#[inline]
pub fn run(code: &mut BlockCode) {
    // The moves at the end, from the last.
    let mut moves: SmallVec<[(OpId, Register); 4]> = SmallVec::new();
    while let Some(op) = code.next_back() {
        let inst = match code.get(op) {
            OpView::Nothing => continue,
            OpView::Inst(inst) => &*inst,
            OpView::Call => return,
        };
        if let Some(to) = written_by_move(inst).filter(|_| cannot_fault(inst)) {
            moves.push((op, to));
            continue;
        }
        if let Inst::Test { size, value: Operand::Register(value), is_recent: true } = *inst
            && has_flags_of(code, size, value)
        {
            code.remove(op);
        } else if !moves.is_empty() {
            lower_comparison(code, op, &moves);
        }
        return;
    }
}

/// Whether the ops that `code` has left leave the flags set by `value`.
fn has_flags_of(code: &mut BlockCode, size: Size, value: Register) -> bool {
    while let Some(op) = code.next_back() {
        let keeps_both = match code.get(op) {
            OpView::Nothing => true,
            OpView::Inst(inst) => {
                is_store(inst) || written_by_move(inst).is_some_and(|to| to != value)
            }
            OpView::Call => false,
        };
        if !keeps_both {
            return sets_flags(code, op, size, value);
        }
    }
    false
}

/// If `op` is a comparison, swaps it with each of the `moves` after it that it does not depend on.
fn lower_comparison(code: &mut BlockCode, mut op: OpId, moves: &[(OpId, Register)]) {
    let OpView::Inst(&mut mut comparison) = code.get(op) else { return };
    if !is_comparison(&comparison) {
        return;
    }
    let mut read = Inputs(RegisterSet::EMPTY);
    comparison.visit(&mut read);
    for &(next, to) in moves.iter().rev().take_while(|&&(_, to)| !read.0.contains(to)) {
        let OpView::Inst(&mut inst) = code.get(next) else { unreachable!("it is a move") };
        let is_zero = matches!(inst, Inst::Compute { op, .. } if op == Op::unsigned_constant(0));
        code.replace(op, if is_zero { moves::zero_integer(to) } else { inst });
        code.replace(next, comparison);
        code.advance(next, op);
        op = next;
    }
}

/// The register that `inst` writes, if it leaves the flags alone.
#[inline]
fn written_by_move(inst: &Inst) -> Option<Register> {
    use Mnemonic::{Lea, Mov, Movsx, Movsxd, Movzx};
    let &Inst::Compute { op, to, .. } = inst else { return None };
    matches!(op.code.mnemonic(), Mov | Movzx | Movsx | Movsxd | Lea).then_some(to)
}

#[inline]
fn cannot_fault(inst: &Inst) -> bool {
    match inst {
        Inst::Compute { from: Operand::Memory(Memory::Indexed { address, .. }), .. } => {
            address.base == Base::Spills
        }
        Inst::Compute { op, from: Operand::Memory(_), .. } => op.code.mnemonic() == Mnemonic::Lea,
        _ => true,
    }
}

fn is_store(inst: &Inst) -> bool {
    let Inst::Effect { op, first: Operand::Memory(_), .. } = inst else { return false };
    op.code.mnemonic() == Mnemonic::Mov
}

/// Whether `inst` sets all flags, and does nothing else.
fn is_comparison(inst: &Inst) -> bool {
    match inst {
        Inst::Test { .. } => true,
        Inst::Compare { op, .. } | Inst::Effect { op, .. } => {
            matches!(op.code.mnemonic(), Mnemonic::Cmp | Mnemonic::Test)
        }
        _ => false,
    }
}

struct Inputs(RegisterSet);

impl Operands for Inputs {
    fn operand(&mut self, register: &mut Register, _: Role) {
        self.0 = self.0.with(*register);
    }

    fn read_anywhere(&mut self, register: &mut Register) -> Option<Address> {
        self.read(register);
        None
    }

    fn clobber(&mut self, _: Register) {}
}
