//! The table of target operations. `select/target_op.rs` has the instructions of each [`Encoding`].

use std::sync::LazyLock;

use legato_isel::{Slot, TargetOpTable, target_ops};
use legato_legalizer::types::{
    V2F32, V2F64, V2I32, V2I64, V4F32, V4I16, V4I32, V8I8, V8I16, V16I8,
};
use legato_mir::{Extension, Type};

use crate::features::Feature::{self, *};
use Encoding::*;

/// Most have the bits of an instruction, with zeros in the fields of its registers.
#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    /// Its arrangement is that of the vector with the narrowest lanes, and of those the shortest.
    Lanes(u32),
    /// Its precision and length are those of the result.
    Floats(u32),
    /// It reduces the lanes to one, which then moves to an integer register with this extension.
    Across(u32, Extension),
    /// Only registers are left to fill in.
    Fixed(u32),
    /// It has no registers, and its constant goes to the field that starts at this bit.
    System { bits: u32, field: u32 },
    /// C's `FLT_ROUNDS`.
    RoundingMode,
}

/// As many lanes, each twice as wide.
fn wide(ty: Type) -> Type {
    ty.with_int(2 * ty.element_bits())
}

/// Half as many lanes, each twice as wide.
fn pairs(ty: Type) -> Type {
    wide(ty).vector(ty.lanes() / 2)
}

const TABLE: Type = V16I8;
const I32: Type = Type::I32;
const I64: Type = Type::I64;
const PTR: Type = Type::P0;
/// What a barrier orders.
const DOMAIN: Slot = Slot::between(Type::I32, 0, 15);
const HINT: Slot = Slot::between(Type::I32, 0, 127);

const INTEGERS: [Type; 7] = [V8I8, V16I8, V4I16, V8I16, V2I32, V4I32, V2I64];
/// Lanes of less than 64 bits.
const NARROW: [Type; 6] = [V8I8, V16I8, V4I16, V8I16, V2I32, V4I32];
/// Lanes of 16 or 32 bits.
const MIDDLE: [Type; 4] = [V4I16, V8I16, V2I32, V4I32];
const BYTES: [Type; 2] = [V8I8, V16I8];
/// Half a register.
const HALVES: [Type; 3] = [V8I8, V4I16, V2I32];
/// More than two lanes.
const MANY: [Type; 5] = [V8I8, V16I8, V4I16, V8I16, V4I32];
const FLOATS: [Type; 3] = [V2F32, V4F32, V2F64];

pub(crate) static OPERATIONS: LazyLock<Table> = LazyLock::new(|| Table::new(fill));

type Table = TargetOpTable<Feature, Encoding>;

fn fill(table: &mut Table) {
    target_ops! { table;
        // Integer lanes
        "aarch64.neon.addp"       (t, t) -> (t) for t in INTEGERS,               Pure, Lanes(0x0E20_BC00);
        "aarch64.neon.smaxp"      (t, t) -> (t) for t in NARROW,                 Pure, Lanes(0x0E20_A400);
        "aarch64.neon.umaxp"      (t, t) -> (t) for t in NARROW,                 Pure, Lanes(0x2E20_A400);
        "aarch64.neon.sminp"      (t, t) -> (t) for t in NARROW,                 Pure, Lanes(0x0E20_AC00);
        "aarch64.neon.uminp"      (t, t) -> (t) for t in NARROW,                 Pure, Lanes(0x2E20_AC00);
        "aarch64.neon.smax"       (t, t) -> (t) for t in NARROW,                 Pure, Lanes(0x0E20_6400);
        "aarch64.neon.umax"       (t, t) -> (t) for t in NARROW,                 Pure, Lanes(0x2E20_6400);
        "aarch64.neon.smin"       (t, t) -> (t) for t in NARROW,                 Pure, Lanes(0x0E20_6C00);
        "aarch64.neon.umin"       (t, t) -> (t) for t in NARROW,                 Pure, Lanes(0x2E20_6C00);
        "aarch64.neon.sabd"       (t, t) -> (t) for t in NARROW,                 Pure, Lanes(0x0E20_7400);
        "aarch64.neon.uabd"       (t, t) -> (t) for t in NARROW,                 Pure, Lanes(0x2E20_7400);
        "aarch64.neon.shadd"      (t, t) -> (t) for t in NARROW,                 Pure, Lanes(0x0E20_0400);
        "aarch64.neon.uhadd"      (t, t) -> (t) for t in NARROW,                 Pure, Lanes(0x2E20_0400);
        "aarch64.neon.srhadd"     (t, t) -> (t) for t in NARROW,                 Pure, Lanes(0x0E20_1400);
        "aarch64.neon.urhadd"     (t, t) -> (t) for t in NARROW,                 Pure, Lanes(0x2E20_1400);
        "aarch64.neon.sqadd"      (t, t) -> (t) for t in INTEGERS,               Pure, Lanes(0x0E20_0C00);
        "aarch64.neon.uqadd"      (t, t) -> (t) for t in INTEGERS,               Pure, Lanes(0x2E20_0C00);
        "aarch64.neon.sqsub"      (t, t) -> (t) for t in INTEGERS,               Pure, Lanes(0x0E20_2C00);
        "aarch64.neon.uqsub"      (t, t) -> (t) for t in INTEGERS,               Pure, Lanes(0x2E20_2C00);
        "aarch64.neon.sshl"       (t, t) -> (t) for t in INTEGERS,               Pure, Lanes(0x0E20_4400);
        "aarch64.neon.ushl"       (t, t) -> (t) for t in INTEGERS,               Pure, Lanes(0x2E20_4400);
        "aarch64.neon.srshl"      (t, t) -> (t) for t in INTEGERS,               Pure, Lanes(0x0E20_5400);
        "aarch64.neon.urshl"      (t, t) -> (t) for t in INTEGERS,               Pure, Lanes(0x2E20_5400);
        "aarch64.neon.sqdmulh"    (t, t) -> (t) for t in MIDDLE,                 Pure, Lanes(0x0E20_B400);
        "aarch64.neon.sqrdmulh"   (t, t) -> (t) for t in MIDDLE,                 Pure, Lanes(0x2E20_B400);
        "aarch64.neon.pmul"       (t, t) -> (t) for t in BYTES,                  Pure, Lanes(0x2E20_9C00);
        "aarch64.neon.abs"        (t) -> (t) for t in INTEGERS,                  Pure, Lanes(0x0E20_B800);
        "aarch64.neon.sqabs"      (t) -> (t) for t in INTEGERS,                  Pure, Lanes(0x0E20_7800);
        "aarch64.neon.sqneg"      (t) -> (t) for t in INTEGERS,                  Pure, Lanes(0x2E20_7800);
        "aarch64.neon.cls"        (t) -> (t) for t in NARROW,                    Pure, Lanes(0x0E20_4800);
        "aarch64.neon.tbl1"       (TABLE, t) -> (t) for t in BYTES,              Pure, Lanes(0x0E00_0000);

        // Lanes that widen or narrow
        "aarch64.neon.smull"      (t, t) -> (wide(t)) for t in HALVES,              Pure, Lanes(0x0E20_C000);
        "aarch64.neon.umull"      (t, t) -> (wide(t)) for t in HALVES,              Pure, Lanes(0x2E20_C000);
        "aarch64.neon.pmull"      (t, t) -> (wide(t)) for t in [V8I8],             Pure, Lanes(0x0E20_E000);
        "aarch64.neon.sqdmull"    (t, t) -> (wide(t)) for t in [V4I16, V2I32],     Pure, Lanes(0x0E20_D000);
        "aarch64.neon.sqxtn"      (wide(t)) -> (t) for t in HALVES,                 Pure, Lanes(0x0E21_4800);
        "aarch64.neon.uqxtn"      (wide(t)) -> (t) for t in HALVES,                 Pure, Lanes(0x2E21_4800);
        "aarch64.neon.sqxtun"     (wide(t)) -> (t) for t in HALVES,                 Pure, Lanes(0x2E21_2800);
        "aarch64.neon.saddlp"     (t) -> (pairs(t)) for t in MANY,                  Pure, Lanes(0x0E20_2800);
        "aarch64.neon.uaddlp"     (t) -> (pairs(t)) for t in MANY,                  Pure, Lanes(0x2E20_2800);

        // Across the lanes
        "aarch64.neon.saddv"      (t) -> (I32) for t in MANY,                 Pure, Across(0x0E31_B800, Extension::Sign);
        "aarch64.neon.saddv"      (t) -> (t.element()) for t in MANY,                 Pure, Across(0x0E31_B800, Extension::Sign);
        "aarch64.neon.uaddv"      (t) -> (I32) for t in MANY,                 Pure, Across(0x0E31_B800, Extension::Zero);
        "aarch64.neon.uaddv"      (t) -> (t.element()) for t in MANY,                 Pure, Across(0x0E31_B800, Extension::Zero);
        "aarch64.neon.smaxv"      (t) -> (I32) for t in MANY,                 Pure, Across(0x0E30_A800, Extension::Sign);
        "aarch64.neon.smaxv"      (t) -> (t.element()) for t in MANY,                 Pure, Across(0x0E30_A800, Extension::Sign);
        "aarch64.neon.umaxv"      (t) -> (I32) for t in MANY,                 Pure, Across(0x2E30_A800, Extension::Zero);
        "aarch64.neon.umaxv"      (t) -> (t.element()) for t in MANY,                 Pure, Across(0x2E30_A800, Extension::Zero);
        "aarch64.neon.sminv"      (t) -> (I32) for t in MANY,                 Pure, Across(0x0E31_A800, Extension::Sign);
        "aarch64.neon.sminv"      (t) -> (t.element()) for t in MANY,                 Pure, Across(0x0E31_A800, Extension::Sign);
        "aarch64.neon.uminv"      (t) -> (I32) for t in MANY,                 Pure, Across(0x2E31_A800, Extension::Zero);
        "aarch64.neon.uminv"      (t) -> (t.element()) for t in MANY,                 Pure, Across(0x2E31_A800, Extension::Zero);

        // Floats
        "aarch64.neon.faddp"      (t, t) -> (t) for t in FLOATS,                 Pure, Floats(0x2E20_D400);
        "aarch64.neon.fmax"       (t, t) -> (t) for t in FLOATS,                 Pure, Floats(0x0E20_F400);
        "aarch64.neon.fmin"       (t, t) -> (t) for t in FLOATS,                 Pure, Floats(0x0EA0_F400);
        "aarch64.neon.fmaxnm"     (t, t) -> (t) for t in FLOATS,                 Pure, Floats(0x0E20_C400);
        "aarch64.neon.fminnm"     (t, t) -> (t) for t in FLOATS,                 Pure, Floats(0x0EA0_C400);
        "aarch64.neon.fabd"       (t, t) -> (t) for t in FLOATS,                 Pure, Floats(0x2EA0_D400);
        "aarch64.neon.frecps"     (t, t) -> (t) for t in FLOATS,                 Pure, Floats(0x0E20_FC00);
        "aarch64.neon.frsqrts"    (t, t) -> (t) for t in FLOATS,                 Pure, Floats(0x0EA0_FC00);
        "aarch64.neon.frecpe"     (t) -> (t) for t in FLOATS,                    Pure, Floats(0x0EA1_D800);
        "aarch64.neon.frsqrte"    (t) -> (t) for t in FLOATS,                    Pure, Floats(0x2EA1_D800);

        // Checksums
        "aarch64.crc32b"          (I32, I32) -> (I32),    Pure,    Fixed(0x1AC0_4000), needs Crc;
        "aarch64.crc32h"          (I32, I32) -> (I32),    Pure,    Fixed(0x1AC0_4400), needs Crc;
        "aarch64.crc32w"          (I32, I32) -> (I32),    Pure,    Fixed(0x1AC0_4800), needs Crc;
        "aarch64.crc32x"          (I32, I64) -> (I32),    Pure,    Fixed(0x9AC0_4C00), needs Crc;
        "aarch64.crc32cb"         (I32, I32) -> (I32),    Pure,    Fixed(0x1AC0_5000), needs Crc;
        "aarch64.crc32ch"         (I32, I32) -> (I32),    Pure,    Fixed(0x1AC0_5400), needs Crc;
        "aarch64.crc32cw"         (I32, I32) -> (I32),    Pure,    Fixed(0x1AC0_5800), needs Crc;
        "aarch64.crc32cx"         (I32, I64) -> (I32),    Pure,    Fixed(0x9AC0_5C00), needs Crc;

        // The state of the processor
        "aarch64.isb"             (DOMAIN) -> (),         Ordered, System { bits: 0xD503_30DF, field: 8 };
        "aarch64.dmb"             (DOMAIN) -> (),         Ordered, System { bits: 0xD503_30BF, field: 8 };
        "aarch64.dsb"             (DOMAIN) -> (),         Ordered, System { bits: 0xD503_309F, field: 8 };
        "aarch64.hint"            (HINT) -> (),           Ordered, System { bits: 0xD503_201F, field: 5 };
        // `mrs` from `cntvct_el0` and from `tpidr_el0`
        "readcyclecounter"        () -> (I64),            Ordered, Fixed(0xD53B_E040);
        "thread.pointer"          () -> (PTR),            Pure,    Fixed(0xD53B_D040);
        "get.rounding"            () -> (I32),            Ordered, RoundingMode;
    }
}
