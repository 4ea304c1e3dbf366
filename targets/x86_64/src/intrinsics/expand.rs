//! Replaces the operations that have a generic meaning, so that the optimizer sees through them.

use iced_x86::Mnemonic::{self, *};
use legato_isel::Expansion;
use legato_mir::{Align, Extension, Imm, Mem, Opcode, Reg, Regs, Type};
use smallvec::smallvec;

use super::{Encoding, Meaning, OPERATIONS};

/// A mask travels as an integer.
pub fn carrier(ty: Type) -> Option<Type> {
    (ty.element() == Type::I1).then(|| Type::int(ty.lanes().max(u8::BITS)))
}

pub fn expand(op: &mut Expansion) -> Option<Regs> {
    match OPERATIONS[op.row].encoding {
        Encoding::Generic(Meaning::Same(opcode)) => Some(same(op, opcode)),
        Encoding::Generic(meaning) => Some(smallvec![formula(op, meaning)]),
        Encoding::Shift(mnemonic) => Some(smallvec![shift_by_constant(op, mnemonic)?]),
        _ => None,
    }
}

fn same(op: &mut Expansion, opcode: Opcode) -> Regs {
    let uses = op.uses.clone();
    let Some(&ty) = op.results.first() else {
        op.inst(opcode, &[], &[uses[2], uses[0], uses[1]], Imm::None);
        return Regs::new();
    };
    smallvec![match opcode {
        Opcode::Load => op.load(uses[0], Mem::new(ty, Align::ONE)),
        Opcode::MaskedLoad => {
            let zeros = op.constant(ty.as_int(), 0);
            let zeros = op.bitcast(zeros, ty);
            op.value(opcode, ty, &[uses[0], uses[1], zeros], Imm::None)
        }
        Opcode::SignBits => {
            let integers = op.ty(uses[0]).as_int();
            let lanes = op.bitcast(uses[0], integers);
            op.cast(opcode, ty, lanes)
        }
        _ => op.op(opcode, &uses),
    }]
}

fn formula(op: &mut Expansion, meaning: Meaning) -> Reg {
    let ty = op.results[0];
    let uses = op.uses.clone();
    let from = op.ty(uses[0]);
    match meaning {
        Meaning::CompareFirst(predicate) => {
            let first = op.constant(Type::I64, 0);
            let [left, right] = [0, 1].map(|at| {
                op.value(Opcode::ExtractLane, from.element(), &[uses[at], first], Imm::None)
            });
            let holds = op.fcmp(predicate, left, right);
            op.cast(Opcode::Zext, ty, holds)
        }
        Meaning::Splat => {
            let lane = op.extend_or_truncate(uses[0], ty.element(), Extension::Zero);
            op.splat(ty, lane)
        }
        Meaning::Same(_) => unreachable!("it is no formula"),
    }
}

/// A count of the width or more shifts all bits out.
fn shift_by_constant(op: &mut Expansion, mnemonic: Mnemonic) -> Option<Reg> {
    let count = op.constant_operand(1)?;
    let value = op.uses[0];
    let ty = op.results[0];
    let last = u64::from(ty.element_bits() - 1);
    let opcode = match mnemonic {
        Vpsraw | Vpsrad | Vpsraq => Opcode::Ashr,
        _ if count > last => return Some(op.constant(ty, 0)),
        Vpsllw | Vpslld | Vpsllq => Opcode::Shl,
        _ => Opcode::Lshr,
    };
    Some(op.op_constant(opcode, value, count.min(last) as i64))
}
