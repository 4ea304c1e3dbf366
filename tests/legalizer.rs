//! Legalization is total and keeps meanings, under each target's rules and under the shared ones alone.
//!
//! Every opcode at every type of the grid must end in legal, well-typed MIR. A share of those
//! functions then runs in the interpreter before and after, with noise in all arbitrary bits.

use std::process::ExitCode;

use legato_aarch64::Aarch64;
use legato_isel::Target;
use legato_legalizer::{Legalizer, Platform, Rules};
use legato_mir::cfg::Analyses;
use legato_mir::{Callee, Opcode, Program, Stage, Verifier, text};
use legato_testing::suite::Suite;
use legato_testing::{Kernel, Rng, random, seed, single};
use legato_x86_64::{Feature, Features, X86_64};

/// About so many type pairs of each opcode run in the interpreter.
const INTERPRETED: usize = 400;
const FUNCTIONS: u64 = 1500;
const SAMPLES: usize = 6;

fn main() -> ExitCode {
    let platform = Platform {
        integer_results: 2,
        vector_results: 2,
        x87_results: None,
        returns_struct_pointer: false,
        extends_booleans: false,
        has_half_vectors: false,
        directed_roundings: [1, 2],
    };
    let mut suite = Suite::default();
    let shared = Box::leak(Box::new(Rules::new(platform, |_| {})));
    let aarch64 = Aarch64::new(Default::default());
    let [x86_64, x86_64_v3] =
        [Features::default(), Feature::v3()].map(|features| X86_64::new(features).rules());
    for (name, rules) in [
        ("shared", &*shared),
        ("x86_64", x86_64),
        ("x86_64_v3", x86_64_v3),
        ("aarch64", aarch64.rules()),
    ] {
        for opcode in single::opcodes() {
            suite.add(format!("{name}/{}", opcode.name()), &[], move || check(opcode, rules));
        }
        suite.add(format!("{name}/random"), &[], move || check_functions(rules));
    }
    suite.run()
}

fn check(opcode: Opcode, rules: &Rules) {
    let mut rng = Rng::with_seed(seed());
    let pairs = single::type_pairs(opcode);
    let kernels: Vec<Kernel> =
        pairs.filter_map(|types| single::kernel(&mut rng, opcode, types)).collect();
    assert!(!kernels.is_empty());
    for kernel in &kernels {
        let legal = legalize(kernel, rules);
        if rng.usize(..kernels.len()) < INTERPRETED && !sets_rounding_mode(&legal) {
            kernel.compare(&mut rng, &legal, SAMPLES);
        }
    }
}

fn check_functions(rules: &Rules) {
    for seed in (seed() * FUNCTIONS..).take(FUNCTIONS as usize) {
        let kernel = random::kernel(seed);
        assert!(!kernel.samples(&mut Rng::with_seed(seed), 1).is_empty(), "undefined:\n{kernel}");
        let legal = legalize(&kernel, rules);
        if !sets_rounding_mode(&legal) {
            kernel.compare(&mut Rng::with_seed(seed), &legal, 2);
        }
    }
}

fn legalize(kernel: &Kernel, rules: &Rules) -> Program {
    let mut program = kernel.program.clone();
    for func in &mut program.bodies {
        let run = std::panic::AssertUnwindSafe(|| {
            Legalizer::default().run(func, rules, &mut Analyses::default(), None)
        });
        assert!(std::panic::catch_unwind(run).is_ok(), "the legalizer gave up on\n{kernel}");
    }
    for func in &program.bodies {
        let stage = Stage::Legal(&|func, inst| rules.is_legal(func, inst));
        if let Err(error) = Verifier::default().verify(&program.module, func, stage) {
            panic!("{error}\n{kernel}became\n{}", text::print(&program));
        }
    }
    program
}

/// The interpreter has one rounding mode, so such code is tested on the machines only.
fn sets_rounding_mode(program: &Program) -> bool {
    let mut callees =
        program.bodies.iter().flat_map(|func| func.calls.iter()).map(|call| call.callee);
    callees.any(|callee| matches!(callee, Callee::Library(name) if &name == "fesetround"))
}
