//! What RV64GC, Zba and Zbb can do, beyond what every target must. The shared rules scalarize
//! all vectors, and compute carries with comparisons.

use legato_legalizer::types::*;
use legato_legalizer::{Rules, Types};
use legato_mir::Opcode::*;
use legato_mir::Type;
use legato_mir::machine::RegisterTypes;

use crate::{Feature, Features};

const FLOATS: [Type; 2] = [F32, F64];

pub(crate) fn rules(features: Features) -> Rules {
    Rules::new(RegisterTypes::SCALAR, &legato_abi::riscv64::LINUX, |rules| {
        integers(rules, features);
        floats(rules);
        // It is a hint, and RV64GC has no instruction for it.
        rules.of(&[Prefetch]).custom_for(Types::ANY, |_, _| {});
    })
}

fn integers(rules: &mut Rules, features: Features) {
    rules.of(&[Srem, Urem]).legal_for(WORDS);
    rules
        .of(&[AtomicExchange, AtomicAdd, AtomicSub, AtomicAnd, AtomicOr, AtomicXor])
        .legal_for(WORDS);
    rules.of(&[AtomicSmax, AtomicSmin, AtomicUmax, AtomicUmin]).legal_for(WORDS);
    if features.has(Feature::Zbb) {
        rules.of(&[Smin, Smax, Umin, Umax, Rotl, Rotr]).legal_for(WORDS);
        rules.of(&[Ctlz, Cttz, Ctpop, Bswap]).legal_for(WORDS);
    }
}

fn floats(rules: &mut Rules) {
    rules.of(&[Fma, Fneg, Fabs, Fcopysign, Fminnum, Fmaxnum]).legal_for(FLOATS);
    rules.of(&[Select]).legal_for(Types::product([F16, BF16, F32, F64], [I1]));
    rules.of(&[IsFpclass]).legal_for(Types::product([I1], FLOATS));
    rules.of(&[Fptoui, FptosiSat, FptouiSat]).legal_for(Types::product(WORDS, FLOATS));
    rules.of(&[Uitofp]).legal_for(Types::product(FLOATS, WORDS));
}
