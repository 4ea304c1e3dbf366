//! The table of target operations. `select/target_op.rs` has the instructions of each [`Encoding`].

use legato_isel::{Slot, TargetOpRow, target_ops};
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

/// The overloaded type.
const T: Slot = Slot::Derived(|ty| ty);
/// As many lanes, each twice as wide.
const WIDE: Slot = Slot::Derived(|ty| Type::int(2 * ty.element_bits()).vector(ty.lanes()));
/// Half as many lanes, each twice as wide.
const PAIRS: Slot = Slot::Derived(|ty| Type::int(2 * ty.element_bits()).vector(ty.lanes() / 2));
const TABLE: Slot = Slot::Is(V16I8);
const SCALAR: Slot = Slot::OneOf(&[Type::I32, Type::I16, Type::I8]);
const I32: Slot = Slot::Is(Type::I32);
const I64: Slot = Slot::Is(Type::I64);
const PTR: Slot = Slot::Is(Type::P0);
/// What a barrier orders.
const DOMAIN: Slot = Slot::Immediate { ty: Type::I32, max: 15 };
const HINT: Slot = Slot::Immediate { ty: Type::I32, max: 127 };

const INTEGERS: &[Type] = &[V8I8, V16I8, V4I16, V8I16, V2I32, V4I32, V2I64];
/// Lanes of less than 64 bits.
const NARROW: &[Type] = &[V8I8, V16I8, V4I16, V8I16, V2I32, V4I32];
/// Lanes of 16 or 32 bits.
const MIDDLE: &[Type] = &[V4I16, V8I16, V2I32, V4I32];
const BYTES: &[Type] = &[V8I8, V16I8];
/// Half a register.
const HALVES: &[Type] = &[V8I8, V4I16, V2I32];
/// More than two lanes.
const MANY: &[Type] = &[V8I8, V16I8, V4I16, V8I16, V4I32];
const FLOATS: &[Type] = &[V2F32, V4F32, V2F64];

pub(crate) static OPERATIONS: &[TargetOpRow<Feature, Encoding>] = target_ops! {
    // Integer lanes
    "aarch64.neon.addp"       (T, T) -> (T) for INTEGERS,               Pure, Lanes(0x0E20_BC00);
    "aarch64.neon.smaxp"      (T, T) -> (T) for NARROW,                 Pure, Lanes(0x0E20_A400);
    "aarch64.neon.umaxp"      (T, T) -> (T) for NARROW,                 Pure, Lanes(0x2E20_A400);
    "aarch64.neon.sminp"      (T, T) -> (T) for NARROW,                 Pure, Lanes(0x0E20_AC00);
    "aarch64.neon.uminp"      (T, T) -> (T) for NARROW,                 Pure, Lanes(0x2E20_AC00);
    "aarch64.neon.smax"       (T, T) -> (T) for NARROW,                 Pure, Lanes(0x0E20_6400);
    "aarch64.neon.umax"       (T, T) -> (T) for NARROW,                 Pure, Lanes(0x2E20_6400);
    "aarch64.neon.smin"       (T, T) -> (T) for NARROW,                 Pure, Lanes(0x0E20_6C00);
    "aarch64.neon.umin"       (T, T) -> (T) for NARROW,                 Pure, Lanes(0x2E20_6C00);
    "aarch64.neon.sabd"       (T, T) -> (T) for NARROW,                 Pure, Lanes(0x0E20_7400);
    "aarch64.neon.uabd"       (T, T) -> (T) for NARROW,                 Pure, Lanes(0x2E20_7400);
    "aarch64.neon.shadd"      (T, T) -> (T) for NARROW,                 Pure, Lanes(0x0E20_0400);
    "aarch64.neon.uhadd"      (T, T) -> (T) for NARROW,                 Pure, Lanes(0x2E20_0400);
    "aarch64.neon.srhadd"     (T, T) -> (T) for NARROW,                 Pure, Lanes(0x0E20_1400);
    "aarch64.neon.urhadd"     (T, T) -> (T) for NARROW,                 Pure, Lanes(0x2E20_1400);
    "aarch64.neon.sqadd"      (T, T) -> (T) for INTEGERS,               Pure, Lanes(0x0E20_0C00);
    "aarch64.neon.uqadd"      (T, T) -> (T) for INTEGERS,               Pure, Lanes(0x2E20_0C00);
    "aarch64.neon.sqsub"      (T, T) -> (T) for INTEGERS,               Pure, Lanes(0x0E20_2C00);
    "aarch64.neon.uqsub"      (T, T) -> (T) for INTEGERS,               Pure, Lanes(0x2E20_2C00);
    "aarch64.neon.sshl"       (T, T) -> (T) for INTEGERS,               Pure, Lanes(0x0E20_4400);
    "aarch64.neon.ushl"       (T, T) -> (T) for INTEGERS,               Pure, Lanes(0x2E20_4400);
    "aarch64.neon.srshl"      (T, T) -> (T) for INTEGERS,               Pure, Lanes(0x0E20_5400);
    "aarch64.neon.urshl"      (T, T) -> (T) for INTEGERS,               Pure, Lanes(0x2E20_5400);
    "aarch64.neon.sqdmulh"    (T, T) -> (T) for MIDDLE,                 Pure, Lanes(0x0E20_B400);
    "aarch64.neon.sqrdmulh"   (T, T) -> (T) for MIDDLE,                 Pure, Lanes(0x2E20_B400);
    "aarch64.neon.pmul"       (T, T) -> (T) for BYTES,                  Pure, Lanes(0x2E20_9C00);
    "aarch64.neon.abs"        (T) -> (T) for INTEGERS,                  Pure, Lanes(0x0E20_B800);
    "aarch64.neon.sqabs"      (T) -> (T) for INTEGERS,                  Pure, Lanes(0x0E20_7800);
    "aarch64.neon.sqneg"      (T) -> (T) for INTEGERS,                  Pure, Lanes(0x2E20_7800);
    "aarch64.neon.cls"        (T) -> (T) for NARROW,                    Pure, Lanes(0x0E20_4800);
    "aarch64.neon.tbl1"       (TABLE, T) -> (T) for BYTES,              Pure, Lanes(0x0E00_0000);

    // Lanes that widen or narrow
    "aarch64.neon.smull"      (T, T) -> (WIDE) for HALVES,              Pure, Lanes(0x0E20_C000);
    "aarch64.neon.umull"      (T, T) -> (WIDE) for HALVES,              Pure, Lanes(0x2E20_C000);
    "aarch64.neon.pmull"      (T, T) -> (WIDE) for &[V8I8],             Pure, Lanes(0x0E20_E000);
    "aarch64.neon.sqdmull"    (T, T) -> (WIDE) for &[V4I16, V2I32],     Pure, Lanes(0x0E20_D000);
    "aarch64.neon.sqxtn"      (WIDE) -> (T) for HALVES,                 Pure, Lanes(0x0E21_4800);
    "aarch64.neon.uqxtn"      (WIDE) -> (T) for HALVES,                 Pure, Lanes(0x2E21_4800);
    "aarch64.neon.sqxtun"     (WIDE) -> (T) for HALVES,                 Pure, Lanes(0x2E21_2800);
    "aarch64.neon.saddlp"     (T) -> (PAIRS) for MANY,                  Pure, Lanes(0x0E20_2800);
    "aarch64.neon.uaddlp"     (T) -> (PAIRS) for MANY,                  Pure, Lanes(0x2E20_2800);

    // Across the lanes
    "aarch64.neon.saddv"      (T) -> (SCALAR) for MANY,                 Pure, Across(0x0E31_B800, Extension::Sign);
    "aarch64.neon.uaddv"      (T) -> (SCALAR) for MANY,                 Pure, Across(0x0E31_B800, Extension::Zero);
    "aarch64.neon.smaxv"      (T) -> (SCALAR) for MANY,                 Pure, Across(0x0E30_A800, Extension::Sign);
    "aarch64.neon.umaxv"      (T) -> (SCALAR) for MANY,                 Pure, Across(0x2E30_A800, Extension::Zero);
    "aarch64.neon.sminv"      (T) -> (SCALAR) for MANY,                 Pure, Across(0x0E31_A800, Extension::Sign);
    "aarch64.neon.uminv"      (T) -> (SCALAR) for MANY,                 Pure, Across(0x2E31_A800, Extension::Zero);

    // Floats
    "aarch64.neon.faddp"      (T, T) -> (T) for FLOATS,                 Pure, Floats(0x2E20_D400);
    "aarch64.neon.fmax"       (T, T) -> (T) for FLOATS,                 Pure, Floats(0x0E20_F400);
    "aarch64.neon.fmin"       (T, T) -> (T) for FLOATS,                 Pure, Floats(0x0EA0_F400);
    "aarch64.neon.fmaxnm"     (T, T) -> (T) for FLOATS,                 Pure, Floats(0x0E20_C400);
    "aarch64.neon.fminnm"     (T, T) -> (T) for FLOATS,                 Pure, Floats(0x0EA0_C400);
    "aarch64.neon.fabd"       (T, T) -> (T) for FLOATS,                 Pure, Floats(0x2EA0_D400);
    "aarch64.neon.frecps"     (T, T) -> (T) for FLOATS,                 Pure, Floats(0x0E20_FC00);
    "aarch64.neon.frsqrts"    (T, T) -> (T) for FLOATS,                 Pure, Floats(0x0EA0_FC00);
    "aarch64.neon.frecpe"     (T) -> (T) for FLOATS,                    Pure, Floats(0x0EA1_D800);
    "aarch64.neon.frsqrte"    (T) -> (T) for FLOATS,                    Pure, Floats(0x2EA1_D800);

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
};
