//! The transfer functions of known bits.
//!
//! Each is given facts about the operands. The claim is that, for all operands that agree with them,
//! forcing the result to agree with the function's answer changes nothing.

use legato_mir::known_bits::{KnownBits, low_mask, sign_extend};
use legato_mir::{Builder, Opcode, Type};
use legato_optimizer::KnownBitsAnalysis;
use legato_testing::{Rng, seed, single, values};

use super::operation::{Operation, combinations, tracked_types};
use super::{Amounts, Job};
use crate::catalog::short_name;
use crate::rewrite::{Rewrite, with_known_bits};

/// What the analysis makes of `facts` about the operands.
fn transfer(operation: &Operation, facts: &[KnownBits]) -> KnownBits {
    let mut analysis = KnownBitsAnalysis::default();
    analysis.reset(&operation.func);
    for (&param, &known) in operation.func.params.iter().zip(facts) {
        analysis.assume(param, known);
    }
    let mut func = operation.func.clone();
    let mut inst = operation.inst;
    if operation.is_phi {
        let arms = &operation.func.params[1..];
        inst = Builder::before(&mut func, inst).with_blocks(
            Opcode::Phi,
            &[operation.result()],
            arms,
            &[],
        );
    }
    analysis.visit(&func, inst, operation.result());
    analysis.of(operation.result())
}

fn claim(operation: &Operation, facts: &[KnownBits]) -> Option<Rewrite> {
    let known = Some(transfer(operation, facts)).filter(|&known| known != KnownBits::UNKNOWN)?;
    Some(operation.claim(
        |builder, index, operand| with_known_bits(builder, operand, facts[index]),
        |builder, result| [result, with_known_bits(builder, result, known)],
    ))
}

fn sign_copies(value: u64, bits: u32) -> u32 {
    let signed = sign_extend(value, bits);
    signed.leading_zeros().max(signed.leading_ones()) - (u64::BITS - bits) - 1
}

/// Some of what is true of `value`.
fn facts_about(value: u64, bits: u32, shown: u64, sign_copies: u32) -> KnownBits {
    let shown = shown & low_mask(bits);
    KnownBits { zeros: !value & shown, ones: value & shown, sign_copies }
}

fn all_facts(bits: u32) -> Vec<KnownBits> {
    let mut all = Vec::new();
    for value in 0..1 << bits {
        for shown in 0..1 << bits {
            for copies in 0..=sign_copies(value, bits) {
                let known = facts_about(value, bits, shown, copies);
                if !all.contains(&known) {
                    all.push(known);
                }
            }
        }
    }
    all
}

/// All that is true of a random value, and some of it.
fn random_facts(rng: &mut Rng, ty: Type) -> (KnownBits, KnownBits) {
    let bits = ty.element_bits();
    let value = values::random(rng, ty.element(), bits).to_u64();
    let shown = match rng.u32(..5) {
        0 => u64::MAX,
        1 => u64::MAX << rng.u32(..bits),
        2 => low_mask(rng.u32(..bits)),
        3 => rng.u64(..),
        _ => rng.u64(..) | u64::MAX << rng.u32(..bits),
    };
    let copies = rng.u32(..=sign_copies(value, bits));
    (KnownBits::exactly(value, bits), facts_about(value, bits, shown, copies))
}

/// The opcodes for which the analysis learns something, if only from constants.
fn opcodes() -> impl Iterator<Item = Opcode> {
    single::opcodes().filter(|&opcode| {
        let mut operations = tracked_types(opcode)
            .filter_map(|it| Operation::new(&mut Rng::with_seed(0), opcode, it));
        operations.any(|operation| {
            let ones: Vec<_> = operation
                .operand_types()
                .map(|ty| KnownBits::exactly(1, ty.element_bits()))
                .collect();
            transfer(&operation, &ones) != KnownBits::UNKNOWN
        })
    })
}

fn name(opcode: Opcode) -> String {
    format!("known_bits.{}", short_name(opcode))
}

pub(super) fn names() -> impl Iterator<Item = String> {
    opcodes().map(name)
}

pub(super) fn add(jobs: &mut Vec<Job>, amounts: Amounts) {
    for opcode in opcodes() {
        let name: &str = name(opcode).leak();
        jobs.push(Box::new(move |session| {
            let mut rng = Rng::with_seed(seed());
            for types in tracked_types(opcode) {
                let is_small =
                    types.iter().all(|ty| !ty.is_vector() && ty.bits() <= amounts.exhaustive_bits);
                for _ in 0..amounts.facts {
                    let Some(operation) = Operation::new(&mut rng, opcode, types) else { continue };
                    let types = operation.operand_types();
                    let all = if is_small && operation.func.params.len() <= 2 {
                        // Of an address, nothing matters.
                        let bits = types.map(|ty| ty.bits().min(amounts.exhaustive_bits));
                        combinations(bits.map(all_facts))
                    } else {
                        let (constants, facts) = types.map(|ty| random_facts(&mut rng, ty)).unzip();
                        vec![constants, facts]
                    };
                    for facts in all {
                        session.claim(name, || claim(&operation, &facts));
                    }
                }
            }
        }));
    }
}
