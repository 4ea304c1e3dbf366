//! The instructions for the rows of [`crate::intrinsics`].

use legato_isel::{Bank, Register, Role};
use legato_legalizer::types::I32;
use legato_mir::{self as mir, Opcode, Reg};
use smallvec::SmallVec;

use super::build::Build;
use super::simd::Simd;
use super::{Selector, float, lanes, structure};
use crate::encode::{Choice, Condition, Word};
use crate::inst::{ABSENT, Inst, ZR, x};
use crate::intrinsics::{Encoding, FIRST_PINNED, OPERATIONS, Registers};

pub(super) fn encoding(selector: &Selector, inst: mir::Inst) -> Encoding {
    OPERATIONS[selector.func.target_op_row(inst)].encoding
}

/// The operation may be one that has no row, and is going to be refused.
pub(super) fn accesses_structures(selector: &Selector, inst: mir::Inst) -> bool {
    let row = selector.func.target_ops[selector.func[inst].imm.target_op()].row;
    row.is_some_and(|row| matches!(OPERATIONS[row].encoding, Encoding::Structures(..)))
}

pub(super) fn select(selector: &mut Selector, inst: mir::Inst) {
    let results = selector.func.defs(inst);
    match encoding(selector, inst) {
        Encoding::Structures(form, count, ty) => structure::access(selector, inst, form, count, ty),
        Encoding::Random(word) => {
            let number = selector.output(results[0]);
            let has_failed = selector.output(results[1]);
            selector.op(word, number, ABSENT);
            selector.op(Choice::Csinc.when(I32, Condition::Ne), has_failed, (ZR, ZR));
        }
        Encoding::Fixed { word, registers: Registers::Pinned, field } => {
            let (word, uses) = with_constant(selector, inst, word, field);
            pinned(selector, word, uses, results);
        }
        Encoding::Fixed { word, registers: Registers::Own, field } => {
            let (word, uses) = with_constant(selector, inst, word, field);
            let to = selector.output(results[0]);
            let mut from = [ABSENT; 3];
            for (source, &reg) in from.iter_mut().zip(uses) {
                *source = selector.input(reg);
            }
            selector.emit(Inst::Compute { word, to, from });
        }
        _ => {
            let to = selector.output(results[0]);
            if to.bank() == Bank::Vector {
                in_vector_bank(selector, inst, to);
            } else {
                let lane = selector.temporary(Bank::Vector);
                in_vector_bank(selector, inst, lane);
                lanes::to_integer(selector, to, selector.func.ty(results[0]), lane);
            }
        }
    }
}

/// Computes the integer `scalar` in a vector register, if that is where it comes from.
pub(super) fn fold_into_vector(selector: &mut Selector, scalar: Reg) -> Option<Register> {
    let inst = selector.foldable(scalar, Opcode::TargetOp)?;
    if let Encoding::Fixed { registers: Registers::Own, .. } = encoding(selector, inst) {
        return None;
    }
    let to = selector.temporary(Bank::Vector);
    in_vector_bank(selector, inst, to);
    Some(to)
}

/// Selects an operation that works on vector registers alone.
fn in_vector_bank(selector: &mut Selector, inst: mir::Inst, to: Register) {
    let uses = selector.func.uses(inst);
    match encoding(selector, inst) {
        Encoding::Integers(form, ty) => {
            let (old, sources) = uses.split_at(form.reads_destination().into());
            let old = old.first().map(|&old| lanes::in_vector(selector, old));
            Simd::new(form, ty, sources).emit(selector, to, old);
        }
        Encoding::Floats(form, ty) => float::packed(selector, to, form, ty, uses),
        Encoding::Narrowing(word) => selector.op(word, to, uses[0]),
        Encoding::Left(form, ty) => {
            let (&amount, values) = uses.split_last().expect("the amount comes last");
            let word = form.by(ty, selector.immediate(amount));
            compute(selector, word, to, values.len() > 1, values);
        }
        Encoding::Right(form, ty) => {
            let (&amount, values) = uses.split_last().expect("the amount comes last");
            let word = form.by(ty, selector.immediate(amount));
            compute(selector, word, to, values.len() > 1, values);
        }
        Encoding::Fixed { word, registers: Registers::InPlace, .. } => {
            let value = selector.input(uses[0]);
            selector.update(word, to, value, value);
        }
        Encoding::Fixed { word, registers, field } => {
            let (word, values) = with_constant(selector, inst, word, field);
            compute(selector, word, to, matches!(registers, Registers::Update), values);
        }
        Encoding::LookUp { count, keeps } => {
            let (old, others) = uses.split_at(keeps.into());
            let (table, indices) = others.split_at(count as usize);
            let ty = selector.func.ty(indices[0]);
            let indices = selector.input(indices[0]);
            structure::look_up(selector, to, ty, old.first().copied(), table, indices);
        }
        Encoding::Generic(_) | Encoding::Expanded(_) => unreachable!("binding has replaced it"),
        Encoding::Structures(..) | Encoding::Random(_) => unreachable!("it has effects"),
    }
}

/// Emits `word` on vector registers. If it `updates`, the first of `values` is in Rd.
pub(super) fn compute(
    selector: &mut Selector,
    word: Word,
    to: Register,
    updates: bool,
    values: &[Reg],
) {
    let (old, sources) = values.split_at(updates.into());
    let old = old.first().map(|&old| lanes::in_vector(selector, old));
    let mut from = [ABSENT; 3];
    for (source, &reg) in from.iter_mut().zip(sources) {
        *source = lanes::in_vector(selector, reg);
    }
    selector.op_or_update(word, to, old, (from[0], from[1], from[2]));
}

/// Puts the last operand of `inst` at the bit `field` if it is an immediate. Gives the others too.
fn with_constant<'a>(
    selector: &Selector<'a>,
    inst: mir::Inst,
    word: Word,
    field: u32,
) -> (Word, &'a [Reg]) {
    let func = selector.func;
    let slots = &OPERATIONS[func.target_op_row(inst)].op.operands;
    match (slots.last(), func.uses(inst)) {
        (Some(legato_isel::Slot::Immediate(..)), [values @ .., constant]) => {
            (word.with(selector.immediate(*constant), field), values)
        }
        (_, values) => (word, values),
    }
}

fn pinned(selector: &mut Selector, word: Word, uses: &[Reg], results: &[Reg]) {
    let mut registers = (FIRST_PINNED..).map(x);
    let mut pins: SmallVec<[(Register, Role); 4]> = SmallVec::new();
    for (&reg, register) in uses.iter().zip(&mut registers) {
        pins.push((selector.input(reg), Role::ReadFrom(register)));
    }
    for (&reg, register) in results.iter().zip(registers) {
        pins.push((selector.output(reg), Role::WriteTo(register)));
    }
    selector.emit_pinned(Inst::Barrier(word), &pins);
}
