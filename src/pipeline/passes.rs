//! The list of passes. Compiling, timing, `--stop-after`, `--verify`, `explain` and the viewer all
//! follow it.

use legato_isel::{CodeGenerator, Settings, Target};
use legato_legalizer::Legalizer;
use legato_mir::cfg::remove_unreachable_blocks;
use legato_mir::{Bodies, Diagnostic, Observer, Stage, Verifier, verify_assembly_operands};
use legato_optimizer::{self as optimizer, Combiner, Dce, Mem2Reg, Sink};

use super::{Pass, Worker};
use crate::Options;

/// Declares [`PASSES`], and a function for each that works on the given [`Worker`] and observer.
macro_rules! passes {
    (|$worker:ident, $observer:ident| $($phase:ident $name:literal $when:ident => $body:expr;)*) => {
        pub(crate) const PASSES: &[PassInfo] =
            &[$(PassInfo { name: $name, phase: Pass::$phase, when: When::$when }),*];

        impl<T: Target, B: Bodies> Worker<'_, T, B> {
            pub(super) const FUNCTIONS: [PassFunction<Self>; PASSES.len()] = [$(
                |$worker, #[allow(unused_variables)] $observer| {
                    $body;
                    Ok(())
                }
            ),*];
        }
    };
}

// A pass may have the name of its phase only if it is the last one in that phase.
passes! { |w, observer|
    Read     "read"                 Always     => w.bodies.load(w.index, &mut w.func, &mut w.scratch)?;
    Verify   "verify"               Unverified => verify_input(w)?;

    Combine  "unreachable-blocks"   Optimizing => remove_unreachable_blocks(&mut w.func, &mut w.analyses);
    Combine  "mem2reg"              Optimizing => w.memory.mem2reg.run(&mut w.func, &mut w.analyses);
    Combine  "stack-coloring"       Optimizing => optimizer::color_stack_slots(&mut w.func, &mut w.analyses);
    Combine  "prelegalize-combine"  Optimizing => w.memory.combiner.run(&mut w.func, &mut w.analyses, None, observer);
    Combine  "merge-stores"         Optimizing => optimizer::merge_stores(&mut w.func, &mut w.analyses);
    Combine  "simplify-cfg"         Optimizing => optimizer::simplify_cfg(&mut w.func, &mut w.analyses);
    Combine  "jump-threading"       Optimizing => optimizer::thread_jumps(&mut w.func, &mut w.analyses);
    Combine  "split-conditions"     Optimizing => split_conditions(w);

    Legalize "legalize"             Always     => w.memory.legalizer.run(&mut w.func, w.target.rules(), &mut w.analyses, observer)?;

    Tidy     "postlegalize-combine" Optimizing => combine_legally(w, observer);
    Tidy     "dce"                  Optimizing => w.memory.dce.run(&mut w.func);
    Tidy     "licm"                 Optimizing => optimizer::hoist_invariants(&mut w.func, &mut w.analyses);
    Tidy     "sink"                 Optimizing => w.memory.sink.run(&mut w.func, &mut w.analyses);
    Tidy     "merge-edges"          Optimizing => optimizer::merge_edges(&mut w.func, &mut w.analyses);

    Select   "select"               Always     => w.memory.generator.select(w.target, w.bodies.module(), &mut w.func, &mut w.analyses)?;
    Allocate "allocate"             Always     => w.memory.generator.allocate(&mut w.func);

    Encode   "frame-layout"         Always     => w.memory.generator.lay_out_frame(w.target, &mut w.func);
    Encode   "branch-folding"       Always     => w.memory.generator.fold_branches();
    Encode   "block-placement"      Optimizing => w.memory.generator.place_blocks(&w.func, &mut w.analyses);
    Encode   "tail-duplication"     Optimizing => w.memory.generator.duplicate_tails(&w.func);
    Encode   "peephole"             Always     => w.memory.generator.peephole();
    Encode   "encode"               Always     => w.code = w.memory.generator.encode(w.target, w.bodies.module(), &w.func);
}

fn verify_input<T: Target, B: Bodies>(worker: &mut Worker<T, B>) -> Result<(), Diagnostic> {
    worker.verify(Stage::Generic)?;
    verify_assembly_operands(&worker.func, worker.target.rules().registers())?;
    legato_isel::bind_target_ops(worker.target, &mut worker.func)
}

fn split_conditions<T: Target, B: Bodies>(worker: &mut Worker<T, B>) {
    if !T::CHAINS_COMPARISONS {
        optimizer::split_conditions(&mut worker.func);
    }
}

fn combine_legally<T: Target, B: Bodies>(worker: &mut Worker<T, B>, observer: Option<Observer>) {
    let Worker { memory, func, analyses, target, .. } = worker;
    let rules = target.rules();
    memory.combiner.run(func, analyses, Some(&|func, inst| rules.is_legal(func, inst)), observer);
}

/// What the passes keep from one function to the next, so that they seldom allocate.
pub(super) struct Memory<T: Target> {
    pub verifier: Verifier,
    mem2reg: Mem2Reg,
    combiner: Combiner,
    legalizer: Legalizer,
    dce: Dce,
    sink: Sink,
    pub generator: CodeGenerator<T>,
}

impl<T: Target> Memory<T> {
    pub fn new(options: &Options) -> Self {
        let settings = Settings { optimize: options.optimize, check: options.verify };
        Memory {
            verifier: Verifier::default(),
            mem2reg: Mem2Reg::default(),
            combiner: Combiner::default(),
            legalizer: Legalizer::default(),
            dce: Dce::default(),
            sink: Sink::default(),
            generator: CodeGenerator::new(settings),
        }
    }
}

type PassFunction<W> = fn(&mut W, Option<Observer>) -> Result<(), Diagnostic>;

pub(crate) struct PassInfo {
    /// As `--stop-after` takes it and `--time-passes` prints it.
    pub name: &'static str,
    pub phase: Pass,
    pub when: When,
}

/// When a pass runs.
#[derive(Clone, Copy)]
pub(crate) enum When {
    Always,
    Optimizing,
    /// Unless a builder has verified the function already, and `--verify` does not ask again.
    Unverified,
}
