//! What Armv8.0, NEON and the extensions can do, beyond what every target must.

use legato_abi::aarch64::{LINUX, MACOS};
use legato_legalizer::types::*;
use legato_legalizer::{Rules, Types};
use legato_mir::Opcode::{self, *};
use legato_mir::machine::{RegisterTypes, System};
use legato_mir::{Attribute, Type};

use crate::{Feature, Features};

const REGISTER_TYPES: RegisterTypes = RegisterTypes::with_vectors(128, 128);

const FLOATS: [Type; 2] = [F32, F64];
const FLOAT_VECTORS: [Type; 3] = [V2F32, V4F32, V2F64];
const INT_VECTORS: [Type; 7] = [V8I8, V4I16, V2I32, V16I8, V8I16, V4I32, V2I64];
/// Many instructions have no form for lanes of 64 bits.
const SHORT_LANES: [Type; 6] = [V8I8, V4I16, V2I32, V16I8, V8I16, V4I32];
const ATOMICS: [Type; 4] = [I8, I16, I32, I64];

/// The operations on floats that are one instruction, or nearly.
const FLOAT_OPERATIONS: [&[Opcode]; 3] = [
    &[Fadd, Fsub, Fmul, Fdiv, Fsqrt, Fma, Fneg, Fabs, Fcopysign],
    &[Ffloor, Fceil, Ftrunc, Fround, FroundEven, Frint, Fnearbyint],
    &[Fminnum, Fmaxnum, Fminimum, Fmaximum],
];

/// The features that [`rules`] depends on.
pub(crate) const DECIDING: [Feature; 2] = [Feature::Lse, Feature::FullFp16];

pub(crate) fn rules(system: System, features: Features) -> Rules {
    let platform = if system == System::MacOs { &MACOS } else { &LINUX };
    Rules::new(REGISTER_TYPES, platform, |rules| {
        extensions(rules, features);
        integers(rules);
        integer_vectors(rules);
        floats(rules);
        rules.of(&[StripSignature]).legal_for(Types::ANY);
    })
}

fn extensions(rules: &mut Rules, features: Features) {
    if features.has(Feature::Lse) {
        rules.of(&[AtomicSmax, AtomicSmin, AtomicUmax, AtomicUmin]).legal_for(ATOMICS);
    }
    if features.has(Feature::FullFp16) {
        for operations in FLOAT_OPERATIONS {
            rules.of(operations).legal_for([F16]);
        }
        rules.of(&[Fcmp]).legal_for([[I1, F16]]);
        rules.of(&[Fptosi, Fptoui, FptosiSat, FptouiSat]).legal_for(Types::product(WORDS, [F16]));
        rules.of(&[Sitofp, Uitofp]).legal_for(Types::product([F16], WORDS));
    }
}

fn integers(rules: &mut Rules) {
    rules
        .of(&[AtomicExchange, AtomicAdd, AtomicSub, AtomicAnd, AtomicOr, AtomicXor])
        .legal_for(ATOMICS);
    rules.of(&[CompareExchange]).legal_for([V2I64]);
    rules.of(&[Abs, Rotr, Ctlz, Bswap, Bitreverse]).legal_for(WORDS);
    // Only NEON counts bits.
    rules
        .of(&[Ctpop])
        .lower_when(WORDS, |func, _| func.attributes.has(Attribute::NoImplicitFloat))
        .legal_for(WORDS);
    rules.of(&[Uaddo, Usubo, Saddo, Ssubo, Uadde, Usube, Sadde, Ssube]).legal_for(WORDS);
}

fn integer_vectors(rules: &mut Rules) {
    rules.of(&[Add, Sub, Mul, And, Or, Xor, Abs, Ctpop, Bitreverse]).legal_for(INT_VECTORS);
    rules.of(&[UaddSat, UsubSat, SaddSat, SsubSat, ReduceAdd]).legal_for(INT_VECTORS);
    rules.of(&[Shl, Lshr, Ashr, Icmp]).legal_for(Types::same(INT_VECTORS));
    rules.of(&[Smin, Smax, Umin, Umax, Smulh, Umulh, Ctlz]).legal_for(SHORT_LANES);
    rules.of(&[ReduceSmin, ReduceSmax, ReduceUmin, ReduceUmax]).legal_for(SHORT_LANES);
    rules.of(&[Bswap]).legal_for([V4I16, V2I32, V8I16, V4I32, V2I64]);
    rules.of(&[Sext, Zext]).legal_for([[V8I16, V8I8], [V4I32, V4I16], [V2I64, V2I32]]);
}

fn floats(rules: &mut Rules) {
    for operations in FLOAT_OPERATIONS {
        rules.of(operations).legal_for(FLOATS).legal_for(FLOAT_VECTORS);
    }
    rules.of(&[ReduceFmin, ReduceFmax, ReduceFminimum, ReduceFmaximum]).legal_for([V4F32]);
    rules.of(&[Select]).legal_for(Types::product([F16, BF16, F32, F64], [I1]));
    rules
        .of(&[Load, Store])
        .legal_when(Types::same([F16, BF16]), |func, inst| func[inst].imm.mem().atomic.is_none());

    let to_integers = FLOAT_VECTORS.map(|ty| [ty.as_int(), ty]);
    rules.of(&[Fcmp]).legal_for(to_integers);
    rules
        .of(&[Fptosi, Fptoui, FptosiSat, FptouiSat])
        .legal_for(Types::product(WORDS, FLOATS))
        .legal_for(to_integers)
        .widen_for([[V2I64, V2F32]], 1, F64);
    rules
        .of(&[Sitofp, Uitofp])
        .legal_for(Types::product(FLOATS, WORDS))
        .legal_for(FLOAT_VECTORS.map(|ty| [ty, ty.as_int()]));
    rules.of(&[Fpext]).legal_for([[F32, F16], [F64, F16], [V2F64, V2F32]]);
    rules.of(&[Fptrunc]).legal_for([[F16, F32], [F16, F64], [V2F32, V2F64]]);
}
