//! The operations on floats.
//!
//! Few are generic instructions, whose result may be any NaN where these have a certain one.

use legato_isel::{Expansion, target_ops};
use legato_legalizer::types::*;
use legato_mir::{Opcode, Regs, Type};

use super::Encoding::*;
use super::{
    Table, V1F64, V4BF16, V4F16, V8BF16, V8F16, both, plain, right_amount, update, vector,
};
use crate::encode::Packed::{self, *};
use crate::encode::{Across, Crossing, Scalar, ShiftRight, Word};
use crate::features::Feature::{self, Bf16, ComplxNum, Fp16Fml, FpToInt, FullFp16, JsConv};

const SCALARS: [Type; 3] = [F16, F32, F64];
const VECTORS: [Type; 5] = [V4F16, V8F16, V2F32, V4F32, V2F64];
const ALL: [Type; 9] = [F16, F32, F64, V1F64, V4F16, V8F16, V2F32, V4F32, V2F64];

/// The feature that arithmetic on `ty` needs.
fn half(ty: Type) -> Option<Feature> {
    (ty.element() == F16).then_some(FullFp16)
}

/// The integers of the same size, but that LLVM has no scalar ones below 32 bits.
fn ints(ty: Type) -> Type {
    if ty == F16 { I32 } else { ty.as_int() }
}

pub(super) fn add(table: &mut Table) {
    arithmetic(table);
    reductions(table);
    conversions(table);
    extensions(table);
    halves(table);
}

/// The name of the operation that does `form` on the bits of a vector of `f16`.
pub(crate) fn on_halves(form: Packed) -> String {
    format!("legato.aarch64.{form:?}.half").to_lowercase()
}

fn halves(table: &mut Table) {
    let forms: [(usize, &[Packed]); 5] = [
        (1, &[Fsqrt, Fneg, Fabs, Fcvtzs, Fcvtzu, Scvtf, Ucvtf]),
        (1, &[Frintm, Frintp, Frintz, Frinta, Frintn, Frintx, Frinti]),
        (2, &[Fadd, Fsub, Fmul, Fdiv, Fminnm, Fmaxnm, Fmin, Fmax]),
        (2, &[Fcmeq, Fcmge, Fcmgt]),
        (3, &[Fmla, Fmls]),
    ];
    for (count, forms) in forms {
        for &form in forms {
            let name = on_halves(form);
            target_ops! { table;
                "{name}" (vec![t; count]) -> (t) for t in [V4I16, V8I16], Pure, Floats(form, t.with_element(F16)), needs FullFp16;
            }
        }
    }
}

fn arithmetic(table: &mut Table) {
    let extremes = [
        ("fmax", Fmax, Scalar::Fmax),
        ("fmin", Fmin, Scalar::Fmin),
        ("fmaxnm", Fmaxnm, Scalar::Fmaxnm),
        ("fminnm", Fminnm, Scalar::Fminnm),
    ];
    for (name, packed, scalar) in extremes {
        target_ops! { table;
            "aarch64.neon.{name}" (t, t) -> (t) for t in VECTORS,                Pure, Floats(packed, t), needs half(t);
            "aarch64.neon.{name}" (t, t) -> (t) for t in both(SCALARS, [V1F64]), Pure, plain(scalar.on(t)), needs half(t);
        }
    }
    target_ops! { table;
        "aarch64.neon.fabd"     (t, t) -> (t) for t in both(VECTORS, [V1F64]), Pure, Floats(Fabd, t), needs half(t);
        "aarch64.sisd.fabd"     (t, t) -> (t) for t in SCALARS,     Pure, Floats(Fabd, t), needs half(t);
        "aarch64.neon.fmulx"    (t, t) -> (t) for t in ALL,         Pure, Floats(Fmulx, t), needs half(t);
        "aarch64.neon.frecps"   (t, t) -> (t) for t in ALL,         Pure, Floats(Frecps, t), needs half(t);
        "aarch64.neon.frsqrts"  (t, t) -> (t) for t in ALL,         Pure, Floats(Frsqrts, t), needs half(t);
        "aarch64.neon.frecpe"   (t) -> (t) for t in ALL,            Pure, Floats(Frecpe, t), needs half(t);
        "aarch64.neon.frsqrte"  (t) -> (t) for t in ALL,            Pure, Floats(Frsqrte, t), needs half(t);
        "aarch64.neon.frecpx"   (t) -> (t) for t in SCALARS,        Pure, vector(Word::new(0x0EA1_F800).floats(t)), needs half(t);
        "aarch64.neon.facge"    (t, t) -> (ints(t)) for t in ALL,   Pure, Floats(Facge, t), needs half(t);
        "aarch64.neon.facgt"    (t, t) -> (ints(t)) for t in ALL,   Pure, Floats(Facgt, t), needs half(t);
        "aarch64.neon.faddp"    (t, t) -> (t) for t in VECTORS,     Pure, Floats(Faddp, t), needs half(t);
        "aarch64.neon.fmaxp"    (t, t) -> (t) for t in VECTORS,     Pure, Floats(Fmaxp, t), needs half(t);
        "aarch64.neon.fminp"    (t, t) -> (t) for t in VECTORS,     Pure, Floats(Fminp, t), needs half(t);
        "aarch64.neon.fmaxnmp"  (t, t) -> (t) for t in VECTORS,     Pure, Floats(Fmaxnmp, t), needs half(t);
        "aarch64.neon.fminnmp"  (t, t) -> (t) for t in VECTORS,     Pure, Floats(Fminnmp, t), needs half(t);
    }
}

fn reductions(table: &mut Table) {
    target_ops! { table;
        "aarch64.neon.fmaxv"    (t) -> (t.element()) for t in VECTORS,          Pure, vector(Across::Fmaxv.on(t)), needs half(t);
        "aarch64.neon.fminv"    (t) -> (t.element()) for t in VECTORS,          Pure, vector(Across::Fminv.on(t)), needs half(t);
        "aarch64.neon.fmaxnmv"  (t) -> (t.element()) for t in VECTORS,          Pure, vector(Across::Fmaxnmv.on(t)), needs half(t);
        "aarch64.neon.fminnmv"  (t) -> (t.element()) for t in VECTORS,          Pure, vector(Across::Fminnmv.on(t)), needs half(t);
        "aarch64.neon.faddv"    (t) -> (t.element()) for t in [V2F32, V2F64],   Pure, vector(Word::new(0x7E30_D800).precision(t));
        "aarch64.neon.faddv"    (V4F32) -> (F32),                               Pure, Expanded(sum_by_pairs);
    }
}

fn sum_by_pairs(expansion: &mut Expansion) -> Regs {
    let [vector] = expansion.operands();
    let sums = expansion.target_op("aarch64.neon.faddp", &[vector, vector], &[V4F32])[0];
    let pair = expansion.cast(Opcode::Reinterpret, V2F32, sums);
    expansion.target_op("aarch64.neon.faddv", &[pair], &[F32])
}

fn conversions(table: &mut Table) {
    let roundings = [
        ("fcvtas", Fcvtas, Crossing::Fcvtas),
        ("fcvtau", Fcvtau, Crossing::Fcvtau),
        ("fcvtms", Fcvtms, Crossing::Fcvtms),
        ("fcvtmu", Fcvtmu, Crossing::Fcvtmu),
        ("fcvtns", Fcvtns, Crossing::Fcvtns),
        ("fcvtnu", Fcvtnu, Crossing::Fcvtnu),
        ("fcvtps", Fcvtps, Crossing::Fcvtps),
        ("fcvtpu", Fcvtpu, Crossing::Fcvtpu),
        ("fcvtzs", Fcvtzs, Crossing::Fcvtzs),
        ("fcvtzu", Fcvtzu, Crossing::Fcvtzu),
    ];
    for (name, packed, scalar) in roundings {
        target_ops! { table;
            "aarch64.neon.{name}" (t) -> (t.as_int()) for t in both(VECTORS, [V1F64, F16]), Pure, Floats(packed, t), needs half(t);
            "aarch64.neon.{name}" (t) -> (I32) for t in SCALARS, Pure, plain(scalar.between(I32, t)), needs half(t);
            "aarch64.neon.{name}" (t) -> (I64) for t in SCALARS, Pure, plain(scalar.between(I64, t)), needs half(t);
        }
    }
    // With a scalar `f16`, only 16 bits of the integer count.
    let fixed_points = || both(ALL.map(|ty| (ty, ints(ty))), [(F16, I64)]);
    target_ops! { table;
        "aarch64.neon.vcvtfp2fxs" (t, right_amount(t)) -> (i) for (t, i) in fixed_points(), Pure, Right(ShiftRight::Fcvtzs, t), needs half(t);
        "aarch64.neon.vcvtfp2fxu" (t, right_amount(t)) -> (i) for (t, i) in fixed_points(), Pure, Right(ShiftRight::Fcvtzu, t), needs half(t);
        "aarch64.neon.vcvtfxs2fp" (i, right_amount(t)) -> (t) for (t, i) in fixed_points(), Pure, Right(ShiftRight::Scvtf, t), needs half(t);
        "aarch64.neon.vcvtfxu2fp" (i, right_amount(t)) -> (t) for (t, i) in fixed_points(), Pure, Right(ShiftRight::Ucvtf, t), needs half(t);

        "aarch64.neon.vcvthf2fp"  (V4I16) -> (V4F32),   Pure, Floats(Fcvtl, F32);
        "aarch64.neon.vcvtfp2hf"  (V4F32) -> (V4I16),   Pure, Narrowing(Fcvtn.on(F32));
        "legato.aarch64.bfcvtn"   (V4F32) -> (V4I16),   Pure, Narrowing(Word::new(0x0EA1_6800)), needs Bf16;
        "aarch64.neon.fcvtxn"     (V2F64) -> (V2F32),   Pure, Narrowing(Word::new(0x2E61_6800));
        "aarch64.sisd.fcvtxn"     (F64) -> (F32),       Pure, vector(0x7E61_6800);
        "aarch64.fjcvtzs"         (F64) -> (I32),       Pure, plain(0x1E7E_0000), needs JsConv;
    }
    let to_integral = [
        ("frint32z", 0x0E21_E800, 0x1E28_4000),
        ("frint32x", 0x2E21_E800, 0x1E28_C000),
        ("frint64z", 0x0E21_F800, 0x1E29_4000),
        ("frint64x", 0x2E21_F800, 0x1E29_C000),
    ];
    for (name, packed, scalar) in to_integral {
        target_ops! { table;
            "aarch64.neon.{name}" (t) -> (t) for t in [V2F32, V4F32, V2F64], Pure, vector(Word::new(packed).floats(t)), needs FpToInt;
            "aarch64.neon.{name}" (V1F64) -> (V1F64),                        Pure, plain(Word::new(scalar).precision(F64)), needs FpToInt;
            "aarch64.{name}"      (t) -> (t) for t in [F32, F64],            Pure, plain(Word::new(scalar).precision(t)), needs FpToInt;
        }
    }
}

/// Sums of products of short floats, and complex numbers.
fn extensions(table: &mut Table) {
    let sized = |bits: u32, ty: Type| Word::new(bits).length(ty);
    let halves = [(V2F32, V4F16), (V4F32, V8F16)];
    let brains = [(V2F32, V4BF16), (V4F32, V8BF16)];
    target_ops! { table;
        "aarch64.neon.fmlal"    (t, h, h) -> (t) for (t, h) in halves,  Pure, update(sized(0x0E20_EC00, t)), needs Fp16Fml;
        "aarch64.neon.fmlsl"    (t, h, h) -> (t) for (t, h) in halves,  Pure, update(sized(0x0EA0_EC00, t)), needs Fp16Fml;
        "aarch64.neon.fmlal2"   (t, h, h) -> (t) for (t, h) in halves,  Pure, update(sized(0x2E20_CC00, t)), needs Fp16Fml;
        "aarch64.neon.fmlsl2"   (t, h, h) -> (t) for (t, h) in halves,  Pure, update(sized(0x2EA0_CC00, t)), needs Fp16Fml;
        "aarch64.neon.bfdot"    (t, h, h) -> (t) for (t, h) in brains,  Pure, update(sized(0x2E40_FC00, t)), needs Bf16;
        "aarch64.neon.bfmmla"   (V4F32, V8BF16, V8BF16) -> (V4F32),     Pure, update(0x6E40_EC00), needs Bf16;
        "aarch64.neon.bfmlalb"  (V4F32, V8BF16, V8BF16) -> (V4F32),     Pure, update(0x2EC0_FC00), needs Bf16;
        "aarch64.neon.bfmlalt"  (V4F32, V8BF16, V8BF16) -> (V4F32),     Pure, update(0x6EC0_FC00), needs Bf16;
    }
    for t in VECTORS {
        let arranged = |bits: u32| Word::new(bits).arranged(t);
        target_ops! { table;
            "aarch64.neon.vcadd.rot{angle}" (t, t) -> (t) for angle in [90, 270],
                Pure, vector(arranged(0x2E00_E400).with(angle / 180, 12)), needs ComplxNum, half(t);
            "aarch64.neon.vcmla.rot{angle}" (t, t, t) -> (t) for angle in [0, 90, 180, 270],
                Pure, update(arranged(0x2E00_C400).with(angle / 90, 11)), needs ComplxNum, half(t);
        }
    }
}
