//! Improves how the flags are set, once the allocator's moves are in place.
//!
//! - A move that has come between a comparison and its user goes before the comparison. That then fuses
//!   with a branch again, and a zero can be made by `xor`.
//! - A `test` is removed if the flags are still those of the instruction that made its value.

use iced_x86::Mnemonic;
use legato_isel::{Address, Base, OpId, OpView, Operands, Register, Role};

use crate::inst::{Inst, Memory, Operand};
use crate::moves;
use crate::op::Op;
use crate::peephole::{BlockCode, sets_flags};

pub fn run(code: &mut BlockCode) {
    // The last op that may have changed the flags, while the register that it wrote is as it left it.
    let mut setter: Option<OpId> = None;
    // The comparison that is the last op so far.
    let mut comparison: Option<(OpId, Inst)> = None;
    while let Some(op) = code.next() {
        let inst = match code.get(op) {
            OpView::Nothing => continue,
            OpView::Inst(inst) => *inst,
            OpView::Call => {
                setter = None;
                comparison = None;
                continue;
            }
        };
        if let Inst::Test { size, value: Operand::Register(value), is_recent: true } = inst
            && setter.is_some_and(|setter| sets_flags(code, setter, size, value))
        {
            code.remove(op);
        } else if let Some((to, is_movable)) = as_move(&inst) {
            comparison = comparison.filter(|&(_, compare)| is_movable && !reads(compare, to));
            if let Some((earlier, compare)) = comparison {
                code.replace(earlier, shortest(inst, to));
                code.replace(op, compare);
                comparison = Some((op, compare));
            }
            setter = setter.filter(|&setter| !writes(code, setter, to));
        } else if is_store(&inst) {
            comparison = None;
        } else {
            comparison = is_comparison(&inst).then_some((op, inst));
            setter = Some(op).filter(|_| comparison.is_none());
        }
    }
}

/// The register that `inst` writes if it leaves the flags alone, and whether it can never fault.
#[inline]
fn as_move(inst: &Inst) -> Option<(Register, bool)> {
    use Mnemonic::{Lea, Mov, Movsx, Movsxd, Movzx};
    let &Inst::Compute { op, to, from } = inst else { return None };
    let mnemonic = op.code.mnemonic();
    let is_safe = match from {
        Operand::Memory(Memory::Indexed { address, .. }) => address.base == Base::Spills,
        Operand::Memory(_) => mnemonic == Lea,
        _ => true,
    };
    matches!(mnemonic, Mov | Movzx | Movsx | Movsxd | Lea).then_some((to, is_safe))
}

#[inline]
fn is_store(inst: &Inst) -> bool {
    matches!(inst, Inst::Effect { op, first: Operand::Memory(_), .. } if op.code.mnemonic() == Mnemonic::Mov)
}

/// Whether `inst` sets all flags, and does nothing else.
#[inline]
fn is_comparison(inst: &Inst) -> bool {
    match inst {
        Inst::Test { .. } => true,
        Inst::Compare { op, .. } | Inst::Effect { op, .. } => {
            matches!(op.code.mnemonic(), Mnemonic::Cmp | Mnemonic::Test)
        }
        _ => false,
    }
}

/// The move `inst` for a place where the flags are dead.
fn shortest(inst: Inst, to: Register) -> Inst {
    match inst {
        Inst::Compute { op, .. } if op == Op::unsigned_constant(0) => moves::zero_integer(to),
        _ => inst,
    }
}

fn writes(code: &mut BlockCode, op: OpId, register: Register) -> bool {
    matches!(code.get(op), OpView::Inst(Inst::Modify { to, .. } | Inst::Combine { to, .. }) if *to == register)
}

fn reads(mut comparison: Inst, register: Register) -> bool {
    let mut search = Search { register, is_found: false };
    comparison.visit(&mut search);
    search.is_found
}

struct Search {
    register: Register,
    is_found: bool,
}

impl Operands for Search {
    fn operand(&mut self, register: &mut Register, _: Role) {
        self.is_found |= *register == self.register;
    }

    fn read_anywhere(&mut self, register: &mut Register) -> Option<Address> {
        self.read(register);
        None
    }

    fn clobber(&mut self, _: Register) {}
}
