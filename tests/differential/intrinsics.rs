//! The signatures of the targets' operations, for the generator of intrinsics.

use legato_aarch64::Aarch64;
use legato_isel::{Allowed, Slot, Target, TargetOp};
use legato_testing::differential::intrinsics::{Intrinsic, Operand};
use legato_testing::suite::Machine;
use legato_x86_64::X86_64;

/// Those that are only compiled: their outcome differs from run to run, or any operand will not do.
const NOT_RUN: &[&str] = &[
    "eh.sjlj.longjmp",
    "eh.sjlj.setjmp",
    "readcyclecounter",
    "thread.pointer",
    "aarch64.hint",
    "x86.rdtsc",
    "x86.sse.ldmxcsr",
    "x86.xgetbv",
    // It changes registers that may hold values.
    "x86.avx.vzeroupper",
];

pub fn of(machine: Machine) -> Vec<Intrinsic> {
    if machine.is_x86_64() {
        use legato_x86_64::Feature;
        let runnable = Feature::host().unwrap_or_else(Feature::v3);
        signatures(X86_64::new(Default::default()), X86_64::new(runnable))
    } else {
        use legato_aarch64::{Feature, Features};
        // QEMU has them all.
        let all = <Feature as legato_isel::Feature>::ALL;
        let runnable = Feature::host().unwrap_or_else(|| Features::of(all.iter().copied()));
        signatures(Aarch64::new(Default::default()), Aarch64::new(runnable))
    }
}

/// `baseline` has no optional feature, and `machine` those of the processor that runs the tests.
fn signatures<T: Target>(baseline: &T, machine: &T) -> Vec<Intrinsic> {
    let mut intrinsics = Vec::new();
    let offers = (0..).map_while(|row| baseline.target_op(row).zip(machine.target_op(row)));
    for (offer, on_machine) in offers.filter(|(offer, _)| !offer.op.name.starts_with("legato.")) {
        let op = offer.op;
        intrinsics.push(Intrinsic {
            name: op.name.clone(),
            operands: (0..op.operands.len()).map(|index| operand(op, index)).collect(),
            results: op.results.clone(),
            mask: defined_bits(op),
            features: offer.missing_features,
            runs: on_machine.missing_features.is_empty() && !NOT_RUN.contains(&op.name.as_str()),
        });
    }
    intrinsics
}

fn operand(op: &TargetOp, index: usize) -> Operand {
    match op.operands[index] {
        Slot::Value(ty) => Operand::Value(ty),
        Slot::Immediate(ty, Allowed::Among(values)) => Operand::Immediate(ty, values.to_vec()),
        Slot::Immediate(ty, Allowed::Between(min, max)) => {
            // A few hundred stand for a wide range.
            let mut values: Vec<u64> = (min..max).take(255).collect();
            values.push(max);
            Operand::Immediate(ty, values)
        }
    }
}

/// A reduction of narrow lanes leaves the rest of its result open.
fn defined_bits(op: &TargetOp) -> Option<u64> {
    let name = op.name.strip_prefix("aarch64.neon.")?;
    let is_reduction = ["saddv", "uaddv", "smaxv", "umaxv", "sminv", "uminv"].contains(&name);
    is_reduction.then(|| u64::MAX >> (u64::BITS - op.operands[0].ty().element_bits()))
}
