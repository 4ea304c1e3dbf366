//! The signatures of the targets' operations, for the generator of intrinsics.

use legato_aarch64::Aarch64;
use legato_isel::{Allowed, Slot, Target, TargetOp};
use legato_mir::Type;
use legato_testing::differential::intrinsics::{Intrinsic, Operand};
use legato_testing::suite::{AVX512_EXTRAS, Machine};
use legato_x86_64::X86_64;

/// Those that are only compiled: their outcome differs from run to run, or any operand will not do.
const NOT_RUN: &[&str] = &[
    "eh.sjlj.longjmp",
    "eh.sjlj.setjmp",
    "readcyclecounter",
    "thread.pointer",
    "aarch64.hint",
    "aarch64.get.fpsr",
    "aarch64.rndr",
    "aarch64.rndrrs",
    "aarch64.set.fpcr",
];
/// The same for x86-64, by the start of their names.
const X86_NOT_RUN: &[&str] = &[
    "x86.rd",
    "x86.wr",
    "x86.sse.ldmxcsr",
    "x86.sse.stmxcsr",
    "x86.xgetbv",
    // They take more memory than there is, or change registers that may hold values.
    "x86.fx",
    "x86.xsave",
    "x86.xrstor",
    "x86.avx.vzero",
    // Half of the result is undefined.
    "x86.sse4a.",
];
/// An index of a gather or a scatter stays within the memory that the pointer leads to.
const INDEX_BITS: u64 = 15;

const EXCLUSIVE_STORES: [&str; 4] =
    ["aarch64.stxr", "aarch64.stlxr", "aarch64.stxp", "aarch64.stlxp"];

pub fn of(machine: Machine) -> Vec<Intrinsic> {
    if machine.is_x86_64() {
        of_x86_64(machine)
    } else {
        use legato_aarch64::{Feature, Features};
        // QEMU has them all.
        let all = <Feature as legato_isel::Feature>::ALL;
        let runnable = Feature::host().unwrap_or_else(|| Features::of(all.iter().copied()));
        signatures(Aarch64::new(Default::default()), Aarch64::new(runnable))
    }
}

/// Those of AVX-512 are tested on the machine that has it, and the others on the plain one.
fn of_x86_64(machine: Machine) -> Vec<Intrinsic> {
    use legato_x86_64::Feature;
    let runnable = if machine.has_avx512() {
        Feature::v4().changed_by(AVX512_EXTRAS)
    } else {
        Feature::host().unwrap_or_else(Feature::v3)
    };
    let mut intrinsics = signatures(X86_64::new(Default::default()), X86_64::new(runnable));
    intrinsics.retain(|intrinsic| {
        let is_late = |name: &&str| name.starts_with("avx512") || *name == "gfni";
        intrinsic.features.iter().any(is_late) == machine.has_avx512()
    });
    // One module cannot have the signatures of earlier versions beside those of LLVM 22.
    intrinsics.retain(|intrinsic| match intrinsic.operands[..] {
        [Operand::Value(sum), Operand::Value(factor), _] => {
            !intrinsic.name.contains(".vpdp") || sum != factor
        }
        _ => true,
    });
    for intrinsic in &mut intrinsics {
        if intrinsic.name == "x86.avx512.vfmadd" {
            // This one's type is part of its name.
            intrinsic.name = format!("{}.{}", intrinsic.name, intrinsic.results[0]);
        }
        let name = intrinsic.name.as_str();
        if name.starts_with("x86.fx") {
            // Every processor has it, but llc has to be told.
            intrinsic.features.push("fxsr");
        }
        // Bochs expands bytes and words from memory otherwise than from a register.
        intrinsic.runs &=
            name != "x86.avx512.mask.expand" || intrinsic.results[0].element_bits() >= 32;
        intrinsic.runs &= !X86_NOT_RUN.iter().any(|start| name.starts_with(start));
        if (name.contains("gather") || name.contains("scatter"))
            && let Operand::Value(ty) = intrinsic.operands[2]
        {
            intrinsic.operands[2] = Operand::Masked(ty, INDEX_BITS);
        }
    }
    intrinsics
}

/// `baseline` has no optional feature, and `machine` those of the processor that runs the tests.
fn signatures<T: Target>(baseline: &T, machine: &T) -> Vec<Intrinsic> {
    let mut intrinsics = Vec::new();
    let offers = (0..).map_while(|row| baseline.target_op(row).zip(machine.target_op(row)));
    for (offer, on_machine) in offers.filter(|(offer, _)| !offer.op.name.starts_with("legato.")) {
        let op = offer.op;
        if is_reduction(op) && op.results[0] != Type::I32 && op.results[0] != lane(op) {
            // LLVM has no such signature.
            continue;
        }
        let name = exclusive_access(op).map_or(op.name.as_str(), |(name, _)| name);
        // Whether an exclusive store takes place depends on what has happened since the load.
        let is_repeatable = !NOT_RUN.contains(&name) && !EXCLUSIVE_STORES.contains(&name);
        intrinsics.push(Intrinsic {
            name: name.to_owned(),
            operands: (0..op.operands.len()).map(|index| operand(op, index)).collect(),
            results: op.results.clone(),
            mask: defined_bits(op),
            features: offer.missing_features,
            runs: on_machine.missing_features.is_empty() && is_repeatable,
        });
    }
    intrinsics
}

fn operand(op: &TargetOp, index: usize) -> Operand {
    match op.operands[index] {
        Slot::Value(Type::P0) if let Some((_, ty)) = exclusive_access(op) => Operand::PointerTo(ty),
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

/// LLVM's name for one of AArch64's exclusive accesses to an integer, and the type of that.
fn exclusive_access(op: &TargetOp) -> Option<(&str, Type)> {
    let (name, bits) = op.name.rsplit_once('.')?;
    let bits =
        bits.parse().ok().filter(|_| name.starts_with("aarch64.") && name.ends_with("xr"))?;
    Some((name, Type::int(bits)))
}

fn is_reduction(op: &TargetOp) -> bool {
    let name = op.name.strip_prefix("aarch64.neon.").unwrap_or_default();
    ["saddv", "uaddv", "smaxv", "umaxv", "sminv", "uminv"].contains(&name)
}

/// The lane of the first operand.
fn lane(op: &TargetOp) -> Type {
    op.operands[0].ty().element()
}

/// A reduction of narrow lanes leaves the rest of its result open.
fn defined_bits(op: &TargetOp) -> Option<u64> {
    is_reduction(op).then(|| u64::MAX >> (u64::BITS - lane(op).bits()))
}
