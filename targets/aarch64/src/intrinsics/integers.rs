//! NEON's operations on integers.

use legato_isel::{Expansion, Slot, target_ops};
use legato_legalizer::types::*;
use legato_mir::{Extension, Opcode, Regs, Type};

use super::Encoding::*;
use super::{BYTES, INTEGERS, NARROW, Table, V1I64, both, lane_of, right_amount, update, vector};
use crate::encode::Lanes::*;
use crate::encode::{ShiftLeft, ShiftRight};
use crate::features::Feature::{DotProd, I8mm, Rdm};

/// Lanes of 16 or 32 bits.
const MIDDLE: [Type; 4] = [V4I16, V8I16, V2I32, V4I32];
/// Half a register.
const HALVES: [Type; 3] = [V8I8, V4I16, V2I32];
/// More than two lanes.
const MANY: [Type; 5] = [V8I8, V16I8, V4I16, V8I16, V4I32];
const DOUBLEWORDS: [Type; 2] = [I64, V1I64];
const SCALARS: [Type; 3] = [I32, I64, V1I64];

/// As many lanes, each twice as wide.
fn wide(ty: Type) -> Type {
    ty.with_int(2 * ty.element_bits())
}

/// Half as many lanes, each twice as wide.
fn pairs(ty: Type) -> Type {
    wide(ty).vector(ty.lanes() / 2)
}

/// The bytes of `ty`.
fn bytes(ty: Type) -> Type {
    I8.vector(ty.bytes())
}

/// The amount of a shift to the left of lanes like those of `ty`, as a constant of the type `amount`.
fn left_amount(ty: Type, amount: Type) -> Slot {
    Slot::between(amount, 0, u64::from(ty.element_bits()) - 1)
}

pub(super) fn add(table: &mut Table) {
    arithmetic(table);
    products(table);
    shifts(table);
    changes_of_width(table);
    reductions(table);
}

fn arithmetic(table: &mut Table) {
    target_ops! { table;
        "aarch64.neon.smax"     (t, t) -> (t) for t in NARROW,                  Pure, Generic(Opcode::Smax);
        "aarch64.neon.umax"     (t, t) -> (t) for t in NARROW,                  Pure, Generic(Opcode::Umax);
        "aarch64.neon.smin"     (t, t) -> (t) for t in NARROW,                  Pure, Generic(Opcode::Smin);
        "aarch64.neon.umin"     (t, t) -> (t) for t in NARROW,                  Pure, Generic(Opcode::Umin);
        "aarch64.neon.abs"      (t) -> (t) for t in both(INTEGERS, [I64]),      Pure, Generic(Opcode::Abs);
        "aarch64.neon.sqadd"    (t, t) -> (t) for t in INTEGERS,                Pure, Generic(Opcode::SaddSat);
        "aarch64.neon.uqadd"    (t, t) -> (t) for t in INTEGERS,                Pure, Generic(Opcode::UaddSat);
        "aarch64.neon.sqsub"    (t, t) -> (t) for t in INTEGERS,                Pure, Generic(Opcode::SsubSat);
        "aarch64.neon.uqsub"    (t, t) -> (t) for t in INTEGERS,                Pure, Generic(Opcode::UsubSat);
        // Integer registers would take longer for these.
        "aarch64.neon.abs"      (V1I64) -> (V1I64),                             Pure, Integers(Abs, I64);
        "aarch64.neon.sqadd"    (t, t) -> (t) for t in SCALARS,                 Pure, Integers(Sqadd, t);
        "aarch64.neon.uqadd"    (t, t) -> (t) for t in SCALARS,                 Pure, Integers(Uqadd, t);
        "aarch64.neon.sqsub"    (t, t) -> (t) for t in SCALARS,                 Pure, Integers(Sqsub, t);
        "aarch64.neon.uqsub"    (t, t) -> (t) for t in SCALARS,                 Pure, Integers(Uqsub, t);

        "aarch64.neon.suqadd"   (t, t) -> (t) for t in both(INTEGERS, SCALARS), Pure, Integers(Suqadd, t);
        "aarch64.neon.usqadd"   (t, t) -> (t) for t in both(INTEGERS, SCALARS), Pure, Integers(Usqadd, t);
        "aarch64.neon.sqabs"    (t) -> (t) for t in both(INTEGERS, SCALARS),    Pure, Integers(Sqabs, t);
        "aarch64.neon.sqneg"    (t) -> (t) for t in both(INTEGERS, SCALARS),    Pure, Integers(Sqneg, t);
        "aarch64.neon.sabd"     (t, t) -> (t) for t in NARROW,                  Pure, Integers(Sabd, t);
        "aarch64.neon.uabd"     (t, t) -> (t) for t in NARROW,                  Pure, Integers(Uabd, t);
        "aarch64.neon.shadd"    (t, t) -> (t) for t in NARROW,                  Pure, Integers(Shadd, t);
        "aarch64.neon.uhadd"    (t, t) -> (t) for t in NARROW,                  Pure, Integers(Uhadd, t);
        "aarch64.neon.srhadd"   (t, t) -> (t) for t in NARROW,                  Pure, Integers(Srhadd, t);
        "aarch64.neon.urhadd"   (t, t) -> (t) for t in NARROW,                  Pure, Integers(Urhadd, t);
        "aarch64.neon.shsub"    (t, t) -> (t) for t in NARROW,                  Pure, Integers(Shsub, t);
        "aarch64.neon.uhsub"    (t, t) -> (t) for t in NARROW,                  Pure, Integers(Uhsub, t);
        "aarch64.neon.cls"      (t) -> (t) for t in NARROW,                     Pure, Integers(Cls, t);
        "aarch64.neon.urecpe"   (t) -> (t) for t in [V2I32, V4I32],             Pure, Integers(Urecpe, t);
        "aarch64.neon.ursqrte"  (t) -> (t) for t in [V2I32, V4I32],             Pure, Integers(Ursqrte, t);

        "aarch64.neon.addp"     (t, t) -> (t) for t in INTEGERS,                Pure, Integers(Addp, t);
        "aarch64.neon.smaxp"    (t, t) -> (t) for t in NARROW,                  Pure, Integers(Smaxp, t);
        "aarch64.neon.umaxp"    (t, t) -> (t) for t in NARROW,                  Pure, Integers(Umaxp, t);
        "aarch64.neon.sminp"    (t, t) -> (t) for t in NARROW,                  Pure, Integers(Sminp, t);
        "aarch64.neon.uminp"    (t, t) -> (t) for t in NARROW,                  Pure, Integers(Uminp, t);
    }
}

fn products(table: &mut Table) {
    let with_word = || both(MIDDLE, [I32]);
    target_ops! { table;
        "aarch64.neon.pmul"     (t, t) -> (t) for t in BYTES,                   Pure, Integers(Pmul, t);
        "aarch64.neon.pmull"    (V8I8, V8I8) -> (V8I16),                        Pure, Integers(Pmull, V8I8);
        "aarch64.neon.smull"    (t, t) -> (wide(t)) for t in HALVES,            Pure, Integers(Smull, t);
        "aarch64.neon.umull"    (t, t) -> (wide(t)) for t in HALVES,            Pure, Integers(Umull, t);
        "legato.aarch64.smull2" (t, t) -> (pairs(t)) for t in [V16I8, V8I16, V4I32], Pure, Integers(Smull, t);
        "legato.aarch64.umull2" (t, t) -> (pairs(t)) for t in [V16I8, V8I16, V4I32], Pure, Integers(Umull, t);
        "aarch64.neon.sqdmull"  (t, t) -> (wide(t)) for t in [V4I16, V2I32],    Pure, Integers(Sqdmull, t);
        "aarch64.neon.sqdmulls.scalar" (I32, I32) -> (I64),                     Pure, Integers(Sqdmull, I32);
        "aarch64.neon.sqdmulh"  (t, t) -> (t) for t in with_word(),             Pure, Integers(Sqdmulh, t);
        "aarch64.neon.sqrdmulh" (t, t) -> (t) for t in with_word(),             Pure, Integers(Sqrdmulh, t);
        "aarch64.neon.sqrdmlah" (t, t, t) -> (t) for t in with_word(),          Pure, Integers(Sqrdmlah, t), needs Rdm;
        "aarch64.neon.sqrdmlsh" (t, t, t) -> (t) for t in with_word(),          Pure, Integers(Sqrdmlsh, t), needs Rdm;

        "aarch64.neon.sdot"     (t, bytes(t), bytes(t)) -> (t) for t in [V2I32, V4I32], Pure, Integers(Sdot, t), needs DotProd;
        "aarch64.neon.udot"     (t, bytes(t), bytes(t)) -> (t) for t in [V2I32, V4I32], Pure, Integers(Udot, t), needs DotProd;
        "aarch64.neon.usdot"    (V2I32, V8I8, V8I8) -> (V2I32),                 Pure, update(0x0E80_9C00), needs I8mm;
        "aarch64.neon.usdot"    (V4I32, V16I8, V16I8) -> (V4I32),               Pure, update(0x4E80_9C00), needs I8mm;
        "aarch64.neon.smmla"    (V4I32, V16I8, V16I8) -> (V4I32),               Pure, update(0x4E80_A400), needs I8mm;
        "aarch64.neon.ummla"    (V4I32, V16I8, V16I8) -> (V4I32),               Pure, update(0x6E80_A400), needs I8mm;
        "aarch64.neon.usmmla"   (V4I32, V16I8, V16I8) -> (V4I32),               Pure, update(0x4E80_AC00), needs I8mm;
    }
    for (suffix, bits) in [("lane", 64), ("laneq", 128)] {
        let source = |ty: Type| ty.vector(bits / ty.element_bits());
        target_ops! { table;
            "aarch64.neon.sqdmulh.{suffix}"  (t, source(t), lane_of(source(t), I32)) -> (t) for t in MIDDLE,
                Pure, Expanded(|it| by_lane(it, "aarch64.neon.sqdmulh"));
            "aarch64.neon.sqrdmulh.{suffix}" (t, source(t), lane_of(source(t), I32)) -> (t) for t in MIDDLE,
                Pure, Expanded(|it| by_lane(it, "aarch64.neon.sqrdmulh"));
        }
    }
}

/// The operation `name` on a vector, and a lane of another in all places.
fn by_lane(expansion: &mut Expansion, name: &str) -> Regs {
    let [vector, source, _] = expansion.operands();
    let ty = expansion.ty(vector);
    let lane = expansion.constant_operand(2).expect("it is an immediate");
    let repeated = expansion.shuffle(source, source, &vec![lane as i32; ty.lanes() as usize]);
    expansion.target_op(name, &[vector, repeated], &[ty])
}

fn shifts(table: &mut Table) {
    let long = || both(INTEGERS, DOUBLEWORDS);
    let all = || both(INTEGERS, SCALARS);
    let vectors = || both(INTEGERS, [V1I64]);
    target_ops! { table;
        "aarch64.neon.sshl"     (t, t) -> (t) for t in long(),                      Pure, Integers(Sshl, t);
        "aarch64.neon.ushl"     (t, t) -> (t) for t in long(),                      Pure, Integers(Ushl, t);
        "aarch64.neon.srshl"    (t, t) -> (t) for t in long(),                      Pure, Integers(Srshl, t);
        "aarch64.neon.urshl"    (t, t) -> (t) for t in long(),                      Pure, Integers(Urshl, t);
        "aarch64.neon.sqshl"    (t, t) -> (t) for t in all(),                       Pure, Integers(Sqshl, t);
        "aarch64.neon.uqshl"    (t, t) -> (t) for t in all(),                       Pure, Integers(Uqshl, t);
        "aarch64.neon.sqrshl"   (t, t) -> (t) for t in all(),                       Pure, Integers(Sqrshl, t);
        "aarch64.neon.uqrshl"   (t, t) -> (t) for t in all(),                       Pure, Integers(Uqrshl, t);
        "aarch64.neon.vsli"     (t, t, left_amount(t, I32)) -> (t) for t in vectors(), Pure, Left(ShiftLeft::Sli, t);
        "aarch64.neon.vsri"     (t, t, right_amount(t)) -> (t) for t in vectors(),  Pure, Right(ShiftRight::Sri, t);
        "aarch64.neon.sqshlu"   (t, left_amount(t, t)) -> (t) for t in all(),       Pure, Expanded(shift_to_unsigned);
        "legato.aarch64.sqshlu" (t, left_amount(t, I32)) -> (t) for t in all(),     Pure, Left(ShiftLeft::Sqshlu, t);
    }
}

/// LLVM has the amount of this shift in each lane of a vector.
fn shift_to_unsigned(expansion: &mut Expansion) -> Regs {
    let [value, _] = expansion.operands();
    let amount = expansion.constant_operand(1).expect("it is an immediate");
    let amount = expansion.constant(I32, amount as i64);
    let ty = expansion.ty(value);
    expansion.target_op("legato.aarch64.sqshlu", &[value, amount], &[ty])
}

fn changes_of_width(table: &mut Table) {
    use ShiftRight::{Rshrn, Sqrshrn, Sqrshrun, Sqshrn, Sqshrun, Uqrshrn, Uqshrn};
    let with_word = || both(HALVES, [I32]);
    target_ops! { table;
        "aarch64.neon.saddlp"   (t) -> (pairs(t)) for t in NARROW,                      Pure, Integers(Saddlp, t);
        "aarch64.neon.uaddlp"   (t) -> (pairs(t)) for t in NARROW,                      Pure, Integers(Uaddlp, t);
        "aarch64.neon.sqxtn"    (wide(t)) -> (t) for t in HALVES,                       Pure, Integers(Sqxtn, t);
        "aarch64.neon.uqxtn"    (wide(t)) -> (t) for t in HALVES,                       Pure, Integers(Uqxtn, t);
        "aarch64.neon.sqxtun"   (wide(t)) -> (t) for t in HALVES,                       Pure, Integers(Sqxtun, t);
        "aarch64.neon.scalar.sqxtn"  (I64) -> (I32),                                    Pure, Integers(Sqxtn, I32);
        "aarch64.neon.scalar.uqxtn"  (I64) -> (I32),                                    Pure, Integers(Uqxtn, I32);
        "aarch64.neon.scalar.sqxtun" (I64) -> (I32),                                    Pure, Integers(Sqxtun, I32);
        "aarch64.neon.raddhn"   (wide(t), wide(t)) -> (t) for t in HALVES,              Pure, Integers(Raddhn, t);
        "aarch64.neon.rsubhn"   (wide(t), wide(t)) -> (t) for t in HALVES,              Pure, Integers(Rsubhn, t);
        "aarch64.neon.rshrn"    (wide(t), right_amount(t)) -> (t) for t in HALVES,      Pure, Right(Rshrn, t);
        "aarch64.neon.sqshrn"   (wide(t), right_amount(t)) -> (t) for t in with_word(), Pure, Right(Sqshrn, t);
        "aarch64.neon.uqshrn"   (wide(t), right_amount(t)) -> (t) for t in with_word(), Pure, Right(Uqshrn, t);
        "aarch64.neon.sqshrun"  (wide(t), right_amount(t)) -> (t) for t in with_word(), Pure, Right(Sqshrun, t);
        "aarch64.neon.sqrshrn"  (wide(t), right_amount(t)) -> (t) for t in with_word(), Pure, Right(Sqrshrn, t);
        "aarch64.neon.uqrshrn"  (wide(t), right_amount(t)) -> (t) for t in with_word(), Pure, Right(Uqrshrn, t);
        "aarch64.neon.sqrshrun" (wide(t), right_amount(t)) -> (t) for t in with_word(), Pure, Right(Sqrshrun, t);
    }
}

fn reductions(table: &mut Table) {
    use Extension::{Sign, Zero};
    use Opcode::{ReduceAdd, ReduceSmax, ReduceSmin, ReduceUmax, ReduceUmin};
    for r in [I32, I16, I8] {
        target_ops! { table;
            "aarch64.neon.saddv" (t) -> (r) for t in NARROW, Pure, Expanded(|it| reduce(it, ReduceAdd, Sign));
            "aarch64.neon.uaddv" (t) -> (r) for t in NARROW, Pure, Expanded(|it| reduce(it, ReduceAdd, Zero));
            "aarch64.neon.smaxv" (t) -> (r) for t in NARROW, Pure, Expanded(|it| reduce(it, ReduceSmax, Sign));
            "aarch64.neon.umaxv" (t) -> (r) for t in NARROW, Pure, Expanded(|it| reduce(it, ReduceUmax, Zero));
            "aarch64.neon.sminv" (t) -> (r) for t in NARROW, Pure, Expanded(|it| reduce(it, ReduceSmin, Sign));
            "aarch64.neon.uminv" (t) -> (r) for t in NARROW, Pure, Expanded(|it| reduce(it, ReduceUmin, Zero));
        }
    }
    let total = |ty: Type| if ty.element() == I32 { I64 } else { I32 };
    target_ops! { table;
        "aarch64.neon.saddv"    (V2I64) -> (I64),                   Pure, Generic(ReduceAdd);
        "aarch64.neon.uaddv"    (V2I64) -> (I64),                   Pure, Generic(ReduceAdd);
        "aarch64.neon.saddlv"   (t) -> (total(t)) for t in MANY,    Pure, Integers(Saddlv, t);
        "aarch64.neon.uaddlv"   (t) -> (total(t)) for t in MANY,    Pure, Integers(Uaddlv, t);
        "aarch64.neon.saddlv"   (V2I32) -> (I64),                   Pure, vector(Saddlp.on(V2I32));
        "aarch64.neon.uaddlv"   (V2I32) -> (I64),                   Pure, vector(Uaddlp.on(V2I32));
    }
}

fn reduce(expansion: &mut Expansion, opcode: Opcode, extension: Extension) -> Regs {
    let [vector] = expansion.operands();
    let lane = expansion.ty(vector).element();
    let total = expansion.cast(opcode, lane, vector);
    let ty = expansion.results[0];
    Regs::from_slice(&[expansion.extend_or_truncate(total, ty, extension)])
}
