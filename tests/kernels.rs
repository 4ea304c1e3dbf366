//! Machine code against the interpreter: each opcode over the grid of types, and random functions.
//!
//! `LEGATO_SEED=n` draws others, and `LEGATO_ROUNDS=n` runs n times as many random functions.

mod common;

use std::process::ExitCode;

use legato_testing::native::Batch;
use legato_testing::suite::{MACHINES, Machine, Suite};
use legato_testing::{Kernel, Rng, number_from_environment, random, seed, single};

/// So many type pairs of each opcode are drawn.
const PAIRS: usize = 40;
const FUNCTIONS: u64 = 500;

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
                run(machine, kernels.take(PAIRS), 12);
            });
        }
        for round in seed()..seed() + rounds {
            suite.add(format!("{}/random/{round}", machine.name), &machine.tools(), move || {
                run(machine, (round * FUNCTIONS..(round + 1) * FUNCTIONS).map(random::kernel), 3);
            });
        }
    }
    suite.run()
}

/// Runs `kernels` in one program on `machine`, each on up to `count` samples.
fn run(machine: Machine, kernels: impl Iterator<Item = Kernel>, count: usize) {
    let mut rng = Rng::with_seed(seed());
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
    // A later processor changes selection, which both levels share.
    let later_cpus = machine.cpus()[1..].iter().map(|cpu| format!("--cpu={cpu}"));
    for option in common::LEVELS.map(String::from).into_iter().chain(later_cpus) {
        let output = common::build(&source, machine, &option, &folder).output().unwrap();
        batch.judge(&output.stdout, &format!("{} {option}, {}", source.display(), output.status));
    }
    std::fs::remove_dir_all(folder).unwrap();
}
