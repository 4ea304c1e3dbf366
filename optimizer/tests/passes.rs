//! Each pass of `-O2` has examples in `tests/passes`. The golden file shows what it makes of them, and
//! the interpreter checks that they mean the same.

use legato_mir::cfg::Analyses;
use legato_mir::machine::RegisterTypes;
use legato_mir::{Function, Program, Stage, Verifier, text};
use legato_optimizer::*;
use legato_testing::golden::{check, files};
use legato_testing::{Kernel, Rng, load, random, seed};

type Pass = fn(&mut Function, &mut Context);

/// By the names of their example files, in an order in which each gives the next some work.
const PASSES: &[(&str, Pass)] = &[
    ("clean-cfg", clean_cfg),
    ("sroa", split_aggregates),
    ("simplify", |func, cx| Combiner::default().optimize(func, cx.analyses, None)),
    ("library-calls", expand_library_calls),
    ("tail-recursion", eliminate_tail_recursion),
    ("gvn", number_values),
    ("ranges", propagate_ranges),
    ("merge-tests", merge_tests),
    ("if-conversion", convert_ifs),
    ("rotate-loops", rotate_loops),
    ("hoist-from-loops", hoist_from_loops),
    ("unswitch-loops", unswitch_loops),
    ("delete-loops", delete_loops),
    ("unroll-constant-loops", |func, cx| _ = unroll_constant_loops(func, cx)),
    ("forward-copies", forward_copies),
    ("dead-stores", remove_dead_stores),
    ("widen-counters", widen_counters),
    ("inner-loops", optimize_inner_loops),
    ("tail-calls", mark_tail_calls),
    ("sink", |func, cx| Sink::default().run_with_loads(func, cx.analyses)),
];

const REGISTERS: RegisterTypes = RegisterTypes::with_vectors(128, 128);

/// Runs `passes` on each function, and removes what they have left dead.
fn optimize(program: &Program, passes: &[(&str, Pass)]) -> Program {
    let globals = &Globals::new(&program.module);
    let mut optimized = program.clone();
    for (func, definition) in optimized.bodies.iter_mut().zip(&program.module.functions) {
        let cx = &mut Context {
            symbol: definition.symbol,
            globals,
            machine: Machine { registers: &REGISTERS, is_legal: &|_, _| true },
            analyses: &mut Analyses::default(),
            mem2reg: &mut Mem2Reg::default(),
            steps: Steps(None),
        };
        legato_mir::cfg::remove_unreachable_blocks(func, cx.analyses);
        for (name, pass) in passes {
            pass(func, cx);
            if let Err(error) = Verifier::default().verify(&program.module, func, Stage::Generic) {
                let result = text::print_function(&program.module, definition.symbol, func);
                panic!("{error} after {name} made\n{result}\nof\n{}", text::print(program));
            }
        }
        Dce::default().run(func);
    }
    optimized
}

/// A function whose name starts with `unrun` is not interpreted: it needs the rest of its module, or
/// more memory than the sixteen bytes that a pointer argument leads to.
#[test]
fn examples() {
    let mut rng = Rng::with_seed(seed());
    let examples = files("tests/passes", "mir");
    for (path, source) in &examples {
        let name = path.file_stem().unwrap();
        let pass = PASSES.iter().find(|(known, _)| name == *known).expect("it names a pass");
        let program = load(source).unwrap();
        check(path, "out", &text::print(&optimize(&program, &[*pass])));
        for (body, definition) in program.bodies.iter().zip(&program.module.functions) {
            if !program.module.symbols[definition.symbol].name.starts_with("unrun") {
                let mut kernel = Kernel::calling(body.clone());
                kernel.program.module.is_race_free = program.module.is_race_free;
                kernel.compare(&mut rng, &optimize(&kernel.program, &[*pass]), 200);
            }
        }
    }
    assert_eq!(examples.len(), PASSES.len(), "each pass has examples");
}

#[test]
fn random_functions() {
    const FUNCTIONS: u64 = 1000;
    for seed in (seed() * FUNCTIONS..).take(FUNCTIONS as usize) {
        let mut kernel = random::kernel(seed);
        kernel.program.module.is_race_free = seed % 2 == 0;
        let mut program = kernel.program.clone();
        for pass in PASSES {
            println!("seed {seed}, {}", pass.0);
            program = optimize(&program, &[*pass]);
            kernel.compare(&mut Rng::with_seed(seed), &program, 1);
        }
    }
}
