//! Encodes vector instructions. Their form says which register each operand names.

use iced_x86::{OpKind, Register as Name};

use super::assembler::{Reference, put_code, set_memory};
use crate::Emitter;
use crate::inst::{Memory, Operand};
use crate::op::form::Kind;
use crate::op::registers;
use crate::op::vector::{EncodedOp, Masking, Rounding};

/// Encodes `op` with as many of `operands` as its form has.
pub fn put(emitter: &mut Emitter, op: EncodedOp, operands: impl Iterator<Item = Operand>) {
    let form = op.form.get();
    let mut all = [Operand::None; 4];
    for (place, operand) in all.iter_mut().zip(operands) {
        *place = operand;
    }
    let immediate = op.modifiers.immediate.map_or(0, i64::from);
    put_code(emitter, form.code, [&all[0], &all[1]], immediate, |emitter| {
        describe(emitter, op, all)
    });
}

fn describe(emitter: &mut Emitter, op: EncodedOp, operands: [Operand; 4]) -> Option<Reference> {
    let form = op.form.get();
    emitter.scratch.start(form.code);
    let mut reference = None;
    let count = form.operand_count() as u32;
    for ((index, kind), operand) in (0..count).zip(form.operands).zip(operands) {
        match operand {
            Operand::Memory(memory) => {
                let is_implied = kind == Kind::Memory && form.memory_at.is_none();
                if is_implied {
                    emitter.scratch.instruction.set_op_kind(index, OpKind::MemorySegRDI);
                    continue;
                }
                emitter.scratch.instruction.set_op_kind(index, OpKind::Memory);
                reference = set_memory(emitter, memory);
                if let Some(name) = vector_index(memory, kind) {
                    emitter.scratch.instruction.set_memory_index(name);
                }
            }
            Operand::Register(register) | Operand::Anywhere(register) => {
                emitter
                    .scratch
                    .instruction
                    .set_op_register(index, registers::of_kind(register, kind));
            }
            Operand::None => unreachable!("{:?} lacks an operand", form.code),
        }
    }

    let instruction = &mut emitter.scratch.instruction;
    if let Some(byte) = op.modifiers.immediate {
        instruction.set_op_kind(count, OpKind::Immediate8);
        instruction.set_immediate8(byte);
    }
    if let Masking::Keep(mask) | Masking::Zero(mask) = op.modifiers.masking {
        instruction.set_op_mask(registers::of_kind(mask.stand_in(), Kind::Mask));
        instruction.set_zeroing_masking(op.modifiers.masking == Masking::Zero(mask));
    }
    match op.modifiers.rounding {
        None => {}
        Some(Rounding::Quiet) => instruction.set_suppress_all_exceptions(true),
        Some(Rounding::Mode(mode)) => instruction.set_rounding_control(mode),
    }
    reference
}

/// The index of a gather or a scatter.
fn vector_index(memory: Memory, kind: Kind) -> Option<Name> {
    let (Memory::Indexed { index, .. } | Memory::Scaled { index, .. }) = memory else {
        return None;
    };
    let is_vector = matches!(kind, Kind::IndexedByXmm | Kind::IndexedByYmm | Kind::IndexedByZmm);
    is_vector.then(|| registers::of_kind(index, kind))
}
