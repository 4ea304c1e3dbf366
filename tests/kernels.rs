//! Machine code against the interpreter: each opcode over the grid of types, and random functions.
//!
//! `LEGATO_SEED=n` draws others, and `LEGATO_ROUNDS=n` runs n times as many random functions.

#[expect(dead_code, reason = "it links by itself")]
mod common;

use std::process::{Command, ExitCode};

use legato_mir::Type;
use legato_mir::machine::RegisterTypes;
use legato_testing::native::Batch;
use legato_testing::suite::{AVX512, AVX512_EXTRAS, MACHINES, Machine, Suite, output};
use legato_testing::{Kernel, Rng, number_from_environment, random, seed, single};

/// So many type pairs of each opcode are drawn.
const PAIRS: usize = 24;
const FUNCTIONS: u64 = 300;
const SIMD_FUNCTIONS: u64 = 150;

fn main() -> ExitCode {
    let rounds = number_from_environment("LEGATO_ROUNDS").unwrap_or(1);
    let mut suite = Suite::default();
    for machine in MACHINES {
        for opcode in single::opcodes() {
            suite.add(format!("{}/{}", machine.name, opcode.name()), &machine.tools(), move || {
                let mut rng = Rng::with_seed(seed());
                let mut pairs: Vec<_> = single::type_pairs(opcode).collect();
                rng.shuffle(&mut pairs);
                let kernels =
                    pairs.into_iter().filter_map(|types| single::kernel(&mut rng, opcode, types));
                run(machine, kernels.take(PAIRS), 12, &usual_options(machine));
            });
        }
        for round in seed()..seed() + rounds {
            suite.add(format!("{}/random/{round}", machine.name), &machine.tools(), move || {
                let seeds = round * FUNCTIONS..(round + 1) * FUNCTIONS;
                run(machine, seeds.map(random::kernel), 3, &usual_options(machine));
            });
        }
    }
    for machine in MACHINES.into_iter().filter(|machine| !machine.is_riscv64()).chain([AVX512]) {
        for round in seed()..seed() + rounds {
            suite.add(format!("{}/simd/{round}", machine.label()), &machine.tools(), move || {
                let seeds = round * SIMD_FUNCTIONS..(round + 1) * SIMD_FUNCTIONS;
                run(machine, seeds.map(random::simd_kernel), 3, &simd_options(machine));
            });
        }
        suite.add(format!("{}/registers", machine.label()), &machine.tools(), move || {
            run(machine, on_register_types(), 4, &simd_options(machine));
        });
    }
    suite.run()
}

/// Each opcode at each pair of types that fills vector registers.
fn on_register_types() -> impl Iterator<Item = Kernel> {
    let mut rng = Rng::with_seed(seed());
    let registers = RegisterTypes::with_vectors(128, 512);
    let is_wide = move |types: &[Type; 2]| {
        types.iter().all(|&ty| registers.holds(ty)) && types.iter().any(|ty| ty.bits() > 128)
    };
    let pairs = single::opcodes().flat_map(move |opcode| {
        single::type_pairs(opcode).filter(is_wide).map(move |types| (opcode, types))
    });
    pairs.filter_map(move |(opcode, types)| single::kernel(&mut rng, opcode, types))
}

/// A later processor changes selection, which all levels share.
fn usual_options(machine: Machine) -> Vec<String> {
    let later_cpus = machine.cpus()[1..].iter().map(|cpu| format!("--cpu={cpu}"));
    let extensions = machine.is_riscv64().then(|| "--features=+zba,+zbb".to_owned());
    common::LEVELS.map(String::from).into_iter().chain(later_cpus).chain(extensions).collect()
}

/// Each set of features for which vector instructions are chosen otherwise.
fn simd_options(machine: Machine) -> Vec<String> {
    let options: &[&str] = match machine.label() {
        "x86_64" => &[
            "-O1",
            "-O0 --features=+ssse3",
            "-O2 --cpu=x86-64-v2",
            "-O1 --features=+avx",
            "-O0 --cpu=x86-64-v3",
            "-O2 --cpu=x86-64-v3",
        ],
        "avx512" => &[
            "-O1 --features=+avx512f",
            "-O0 --cpu=x86-64-v4",
            &format!("-O2 --cpu=x86-64-v4 --features={AVX512_EXTRAS}"),
        ],
        _ => &["-O0", "-O2"],
    };
    options.iter().map(|&option| option.into()).collect()
}

/// Runs `kernels` in one program on `machine`, each on up to `count` samples, once for each
/// line of `options`.
fn run(machine: Machine, kernels: impl Iterator<Item = Kernel>, count: usize, options: &[String]) {
    let mut rng = Rng::with_seed(seed());
    // Bochs converts some doubles to unsigned integers wrongly.
    let kernels =
        kernels.filter(|it| !machine.has_avx512() || !it.to_string().contains("G_FPTOUI"));
    let with_samples = |kernel: Kernel| {
        let samples = kernel.samples(&mut rng, count);
        (kernel, samples)
    };
    let batch = Batch(kernels.map(with_samples).collect());
    // A kernel has no sample if it divides by the constant zero, say.
    let sampled = batch.0.iter().filter(|(_, samples)| !samples.is_empty()).count();
    assert!(2 * sampled > batch.0.len(), "only {sampled} of {} kernels run", batch.0.len());
    // A failure leaves the folder behind, to be looked at.
    let folder = tempfile::tempdir().unwrap().keep();
    let source = folder.join("kernels.mir");
    std::fs::write(&source, batch.program()).unwrap();
    let [object, program] = ["kernels.o", "program"].map(|name| folder.join(name));
    for option in options {
        let mut legato = common::legato();
        legato.arg("compile").arg(&source).args(option.split(' '));
        output(legato.args(["--verify", "--target", machine.triple, "-o"]).arg(&object));
        let mut linker = Command::new(machine.gcc);
        output(linker.arg(&object).args(machine.link_flags()).args(["-lm", "-o"]).arg(&program));
        let output = machine.command(&program).output().unwrap();
        batch.judge(&output.stdout, &format!("{} {option}, {}", source.display(), output.status));
    }
    std::fs::remove_dir_all(folder).unwrap();
}
