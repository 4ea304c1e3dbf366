//! Machine code against the interpreter: each opcode over the grid of types, and random functions.
//!
//! `LEGATO_SEED=n` draws others, and `LEGATO_ROUNDS=n` runs n times as many random functions.

mod common;

use std::process::ExitCode;

use legato_testing::native::Batch;
use legato_testing::suite::{MACHINES, Machine, Suite};
use legato_testing::{Kernel, Rng, random, seed, single};

/// So many type pairs of each opcode are drawn.
const PAIRS: usize = 40;
const FUNCTIONS: u64 = 500;

fn main() -> ExitCode {
    let rounds = std::env::var("LEGATO_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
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

fn run(machine: Machine, kernels: impl Iterator<Item = Kernel>, count: usize) {
    let mut rng = Rng::with_seed(seed());
    let with_samples = |kernel: Kernel| {
        let samples = kernel.samples(&mut rng, count);
        (kernel, samples)
    };
    let batch = Batch(kernels.map(with_samples).collect());
    // A failure leaves the folder behind, to be looked at.
    let folder = tempfile::tempdir().unwrap().keep();
    let source = folder.join("kernels.mir");
    std::fs::write(&source, batch.program()).unwrap();
    for level in common::LEVELS.into_iter().chain(machine.is_host().then_some("--cpu=native")) {
        let output = common::build(&source, machine, level, &folder).output().unwrap();
        batch.judge(&output.stdout, &format!("{} {level}, {}", source.display(), output.status));
    }
    std::fs::remove_dir_all(folder).unwrap();
}
