//! Improves instructions once their registers and offsets are known.
//!
//! - A `lea` whose result lies in one of its inputs becomes the shorter `add`.
//! - A `test` is removed if the instruction before it has set the same flags.

use iced_x86::Mnemonic;
use legato_isel::{Base, OpId, OpView, Register};

use crate::X86_64;
use crate::encode::above_red_zone;
use crate::inst::{Inst, Memory, NO_INDEX, Operand};
use crate::op::{Alu, Op, Size};

pub type BlockCode<'a> = legato_isel::BlockCode<'a, X86_64>;

#[inline]
pub fn run(code: &mut BlockCode) {
    // The last op that takes code.
    let mut previous = None;
    while let Some(op) = code.next() {
        match code.get(op) {
            OpView::Nothing => continue,
            OpView::Inst(&mut Inst::Sum { size, to, terms }) => {
                if let Some(shorter) = shorten_sum(code, size, to, terms) {
                    code.replace(op, shorter);
                }
            }
            OpView::Inst(&mut Inst::Test {
                size,
                value: Operand::Register(value),
                is_recent: true,
            }) => {
                if previous.is_some_and(|previous| sets_flags(code, previous, size, value)) {
                    code.remove(op);
                    continue;
                }
            }
            OpView::Inst(_) | OpView::Call => {}
        }
        previous = Some(op);
    }
}

/// The `mov` or `add` that does what the `lea` of `terms` does, if there is one.
fn shorten_sum(code: &BlockCode, size: Size, to: Register, terms: Memory) -> Option<Inst> {
    let Memory::Indexed { address, index, shift: 0 } = terms else { return None };
    let (base, offset) = above_red_zone(code.frame, code.locate(address));
    let add = |other: Register| Inst::Modify {
        op: Op::alu(Alu::Add, size),
        to,
        left: to,
        right: other.into(),
    };
    match (index, offset) {
        (NO_INDEX, 0) => Some(Inst::Compute { op: Op::zero_extend(size), to, from: base.into() }),
        (NO_INDEX, _) if base == to => Some(Inst::Modify {
            op: Op::increase(size, offset),
            to,
            left: to,
            right: Operand::None,
        }),
        (_, 0) if base == to => Some(add(index)),
        (_, 0) if index == to && address.base == Base::Register(base) => Some(add(base)),
        _ => None,
    }
}

/// Whether `op` sets the zero and sign flags by this part of `register`.
pub fn sets_flags(code: &mut BlockCode, op: OpId, size: Size, register: Register) -> bool {
    use Mnemonic::{Add, And, Andn, Dec, Inc, Neg, Or, Sub, Xor};
    let OpView::Inst(&mut (Inst::Modify { op, to, .. } | Inst::Combine { op, to, .. })) =
        code.get(op)
    else {
        return false;
    };
    to == register
        && op.sizes[0] == size
        && matches!(op.code.mnemonic(), Add | Sub | Inc | Dec | Neg | And | Andn | Or | Xor)
}
