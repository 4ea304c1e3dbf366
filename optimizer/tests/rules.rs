//! Every rule keeps the meaning of what it rewrites, as the interpreter judges it.

use std::collections::BTreeSet;

use legato_mir::cfg::{Analyses, remove_unreachable_blocks};
use legato_mir::{Function, Opcode, Program, Stage, Step, Type, Verifier, text};
use legato_optimizer::*;
use legato_testing::golden::{check, files};
use legato_testing::{Kernel, Rng, load, random, seed, single};

/// Every pass, as for a target on which everything is legal.
fn run_passes(func: &mut Function, applied: &mut BTreeSet<String>) {
    let analyses = &mut Analyses::default();
    let mut note_rule = |_: &Function, step: Step| _ = applied.insert(step.reason.into());
    remove_unreachable_blocks(func, analyses);
    Mem2Reg::default().run(func, analyses);
    color_stack_slots(func, analyses);
    Combiner::default().run(func, analyses, None, Some(&mut note_rule));
    merge_stores(func, analyses);
    simplify_cfg(func, analyses);
    thread_jumps(func, analyses);
    split_early_returns(func, analyses);
    split_conditions(func);
    Combiner::default().run(func, analyses, Some(&|_, _| true), Some(&mut note_rule));
    Dce::default().run(func);
    hoist_invariants(func, analyses);
    Sink::default().run(func, analyses);
    delay_steps(func, analyses);
    merge_edges(func, analyses);
}

fn optimize(program: &Program, applied: &mut BTreeSet<String>) -> Program {
    let mut optimized = program.clone();
    for func in &mut optimized.bodies {
        run_passes(func, applied);
        let verified = Verifier::default().verify(&program.module, func, Stage::Generic);
        verified
            .unwrap_or_else(|error| panic!("{error} after optimizing\n{}", text::print(program)));
    }
    optimized
}

fn compare(rng: &mut Rng, kernel: &Kernel, samples: usize) {
    kernel.compare(rng, &optimize(&kernel.program, &mut BTreeSet::new()), samples);
}

/// Between them, the examples make every rule apply.
#[test]
fn examples() {
    let mut rng = Rng::with_seed(seed());
    let mut applied = BTreeSet::new();
    for (path, source) in files("tests/examples", "mir") {
        let program = load(&source).unwrap();
        for body in &program.bodies {
            compare(&mut rng, &Kernel::calling(body.clone()), 300);
        }
        check(&path, "out", &text::print(&optimize(&program, &mut applied)));
    }
    // `tests/passes.rs` judges this one.
    for func in &mut load(include_str!("passes/simplify.mir")).unwrap().bodies {
        let mut note_rule = |_: &Function, step: Step| _ = applied.insert(step.reason.into());
        Combiner::default().optimize(func, &mut Analyses::default(), Some(&mut note_rule));
    }
    let idle: Vec<_> =
        combiner_rules().filter(|rule| !applied.contains(&format!("combine ({rule})"))).collect();
    assert!(idle.is_empty(), "no example for {idle:?}");
}

#[test]
fn division_by_constants() {
    let mut rng = Rng::with_seed(seed());
    let scalars = [3, 7, 8, 16, 31, 32, 33, 63, 64].map(Type::int);
    for ty in scalars.into_iter().chain([Type::I32.vector(2), Type::I8.vector(1)]) {
        for opcode in [Opcode::Udiv, Opcode::Urem, Opcode::Sdiv, Opcode::Srem].repeat(150) {
            let kernel = single::kernel(&mut rng, opcode, [ty, ty]).unwrap();
            compare(&mut rng, &kernel, 20);
        }
    }
}

#[test]
fn random_functions() {
    const FUNCTIONS: u64 = 4000;
    for seed in (seed() * FUNCTIONS..).take(FUNCTIONS as usize) {
        compare(&mut Rng::with_seed(seed), &random::kernel(seed), 2);
    }
}
