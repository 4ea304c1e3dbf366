//! The list of passes. Compiling, timing, `--stop-after`, `--verify`, `explain` and the viewer all
//! follow it.

use legato_isel::{CodeGenerator, Settings, Target};
use legato_legalizer::Legalizer;
use legato_mir::cfg::{Analyses, remove_unreachable_blocks};
use legato_mir::{
    Attribute, Diagnostic, FrameStyle, Function, Observer, Screen, Stage, Verifier,
    verify_assembly_operands,
};
use legato_optimizer::{
    self as optimizer, Callees, Combiner, Context, Dce, Inliner, Machine, Mem2Reg, Sink, Steps,
};

use super::{Pass, Worker};
use crate::{Level, Options};

/// Declares [`PASSES`], and a function for each that works on the given [`Worker`] and observer.
macro_rules! passes {
    (|$worker:ident, $observer:ident| $($phase:ident $name:literal $when:ident => $body:expr;)*) => {
        pub(crate) const PASSES: &[PassInfo] =
            &[$(PassInfo { name: $name, phase: Pass::$phase, when: When::$when, lowest_level: When::$when.lowest_level() }),*];

        impl<T: Target> Worker<'_, T> {
            pub(super) const FUNCTIONS: [PassFunction<Self>; PASSES.len()] = [$(
                |$worker, #[allow(unused_variables)] $observer| {
                    $body;
                    Ok(())
                }
            ),*];
        }
    };
}

// A pass may have the name of its phase only if it is the last one in that phase. A pass that runs
// more than once has a number on each run but the last: `dce.1`, `dce.2`, `dce`.
passes! { |w, observer|
    Read     "read"                 O0         => read(w)?;
    Verify   "verify"               Unverified => verify_input(w)?;

    Combine  "unreachable-blocks"   O1         => remove_unreachable_blocks(&mut w.func, &mut w.analyses);
    Combine  "mem2reg"              O1         => w.memory.mem2reg.run(&mut w.func, &mut w.analyses);

    // At -O2, the round Optimize starts here.
    Combine  "inline"               O2         => w.inline(observer, Inliner::run);
    Combine  "sroa.1"               O2         => w.optimize(observer, optimizer::split_aggregates);
    Combine  "simplify.1"           O2         => w.memory.combiner.optimize(&mut w.func, &mut w.analyses, observer);
    Combine  "clean-cfg"            O2         => w.optimize(observer, optimizer::clean_cfg);
    Combine  "gvn.1"                O2         => w.optimize(observer, optimizer::number_values);
    Combine  "ranges.1"             O2         => w.optimize(observer, optimizer::propagate_ranges);
    Combine  "inline-indirect"      O2         => w.inline(observer, Inliner::run_on_indirect_calls);
    Combine  "library-calls"        O2         => w.optimize(observer, optimizer::expand_library_calls);
    Combine  "tail-recursion"       O2         => w.optimize(observer, optimizer::eliminate_tail_recursion);
    Combine  "sroa.2"               O2         => w.optimize(observer, optimizer::split_aggregates);
    Combine  "dce.1"                O2         => w.memory.dce.run(&mut w.func);
    Combine  "merge-tests"          O2         => w.optimize(observer, optimizer::merge_tests);
    Combine  "if-conversion.1"      O2         => w.optimize(observer, optimizer::convert_ifs);
    Combine  "infer-effects"        O2         => w.effects = w.with_context(observer, |func, cx, _| optimizer::infer_effects(func, cx));

    // And the round Generate here.
    Combine  "find-loops"           O2         => w.memory.looping = Looping::of(&w.func, &mut w.analyses);
    Combine  "simplify.2"           Loops      => w.memory.combiner.optimize_innermost_loops(&mut w.func, &mut w.analyses, observer);
    Combine  "rotate-loops"         Loops      => w.optimize(observer, optimizer::rotate_loops);
    Combine  "hoist-from-loops"     Loops      => w.optimize(observer, optimizer::hoist_from_loops);
    Combine  "unswitch-loops"       Loops      => w.optimize(observer, optimizer::unswitch_loops);
    Combine  "delete-loops"         Loops      => w.optimize(observer, optimizer::delete_loops);
    Combine  "unroll-constant-loops" Loops      => unroll_constant_loops(w, observer);
    Combine  "simplify"             Unrolled   => w.memory.combiner.optimize(&mut w.func, &mut w.analyses, observer);
    Combine  "sroa"                 Unrolled   => w.optimize(observer, optimizer::split_aggregates);
    Combine  "gvn"                  Revisited  => w.optimize(observer, optimizer::number_values);
    Combine  "ranges"               Revisited  => w.optimize(observer, optimizer::propagate_ranges);
    Combine  "forward-copies"       O2         => w.optimize(observer, optimizer::forward_copies);
    Combine  "dead-stores"          O2         => w.optimize(observer, optimizer::remove_dead_stores);
    Combine  "dce.2"                O2         => w.memory.dce.run(&mut w.func);
    Combine  "if-conversion"        Revisited  => w.optimize(observer, optimizer::convert_ifs);
    Combine  "widen-counters"       Loops      => w.optimize(observer, optimizer::widen_counters);
    Combine  "inner-loops"          Loops      => w.optimize(observer, optimizer::optimize_inner_loops);
    Combine  "tail-calls"           O2         => w.optimize(observer, optimizer::mark_tail_calls);
    Combine  "stack-coloring"       O1         => color_stack_slots(w);
    Combine  "prelegalize-combine"  O1         => combine_before_legalizing(w, observer);
    Combine  "merge-stores"         O1         => optimizer::merge_stores(&mut w.func, &mut w.analyses);
    Combine  "simplify-cfg"         O1         => optimizer::simplify_cfg(&mut w.func, &mut w.analyses);
    Combine  "jump-threading"       O1         => optimizer::thread_jumps(&mut w.func, &mut w.analyses);
    Combine  "early-returns"        O1         => optimizer::split_early_returns(&mut w.func, &mut w.analyses);
    Combine  "split-conditions"     O1         => split_conditions(w);
    Combine  "target-combine"       O1         => w.target.combine(&mut w.func);

    Legalize "legalize"             O0         => legalize(w, observer)?;

    Tidy     "postlegalize-combine" O1         => combine_legally(w, observer);
    Tidy     "dce"                  O1         => w.memory.dce.run(&mut w.func);
    Tidy     "licm"                 O1         => optimizer::hoist_invariants(&mut w.func, &mut w.analyses);
    Tidy     "sink"                 O1         => sink(w);
    Tidy     "delay-steps"          O1         => optimizer::delay_steps(&mut w.func, &mut w.analyses);
    Tidy     "merge-edges"          O1         => optimizer::merge_edges(&mut w.func, &mut w.analyses);

    Select   "select"               O0         => w.memory.generator.select(w.target, w.module, &mut w.func, &mut w.analyses)?;
    Allocate "allocate"             O0         => w.memory.generator.allocate(w.target, &mut w.func);

    Encode   "frame-layout"         O0         => w.memory.generator.lay_out_frame(w.target, &mut w.func);
    Encode   "locate-variables"     O0         => w.memory.generator.locate_variables(w.target, &mut w.func);
    Encode   "shrink-wrap"          O1         => w.memory.generator.shrink_wrap(&w.func);
    Encode   "clear-upper-bits"     O0         => w.memory.generator.clear_upper_bits(w.target, &w.func);
    Encode   "branch-folding"       O0         => w.memory.generator.fold_branches();
    Encode   "block-placement"      O1         => w.memory.generator.place_blocks(&w.func, &mut w.analyses);
    Encode   "tail-duplication"     O1         => w.memory.generator.duplicate_tails(&w.func);
    Encode   "peephole"             O1         => w.memory.generator.peephole();
    Encode   "flags"                O1         => w.memory.generator.improve_flags();
    Encode   "tail-merging"         O1         => w.memory.generator.merge_tails(&w.func, &mut w.analyses);
    Encode   "encode"               O0         => w.code = w.memory.generator.encode(w.target, w.module, &w.func);
}

impl<T: Target> Worker<'_, T> {
    /// Runs a pass of `-O2`.
    fn optimize(&mut self, observer: Option<Observer>, pass: fn(&mut Function, &mut Context)) {
        if !self.func.has_hidden_edges() {
            self.with_context(observer, |func, cx, _| pass(func, cx));
        }
    }

    fn inline(
        &mut self,
        observer: Option<Observer>,
        run: fn(&mut Inliner, &mut Function, &mut Context, &Callees),
    ) {
        let callees = self.surroundings.callees.expect("the round is Optimize");
        self.with_context(observer, |func, cx, inliner| run(inliner, func, cx, callees));
    }

    fn with_context<R>(
        &mut self,
        observer: Option<Observer>,
        pass: impl FnOnce(&mut Function, &mut Context, &mut Inliner) -> R,
    ) -> R {
        let rules = self.target.rules();
        let is_legal = |func: &Function, inst| rules.is_legal(func, inst);
        let mut context = Context {
            symbol: self.definition().symbol,
            globals: self.surroundings.globals.expect("all functions have been prepared"),
            machine: Machine { registers: rules.registers(), is_legal: &is_legal },
            analyses: &mut self.analyses,
            mem2reg: &mut self.memory.mem2reg,
            steps: Steps(observer),
        };
        pass(&mut self.func, &mut context, &mut self.memory.inliner)
    }
}

/// Loads the body, and adds what the options ask of every function.
fn read<T: Target>(worker: &mut Worker<T>) -> Result<(), Diagnostic> {
    (worker.load)(
        worker.index,
        &mut worker.func,
        &mut worker.memory.mem2reg,
        &mut worker.analyses,
    )?;
    worker.memory.is_screened = false;
    let func = &mut worker.func;
    if worker.options.frame_pointers && func.frame != Some(FrameStyle::Naked) {
        func.frame = Some(FrameStyle::Linked);
    }
    if worker.options.pinned_register {
        func.attributes.insert(Attribute::PinRegister);
    }
    Ok(())
}

fn verify_input<T: Target>(worker: &mut Worker<T>) -> Result<(), Diagnostic> {
    let rules = worker.target.rules();
    // Unless other passes or the binding of target operations come between, the verifier can tell the
    // legalizer what to look at.
    worker.memory.is_screened = worker.level == Level::O0 && worker.func.target_ops.is_empty();
    let passes = &|opcode, types| rules.never_changes(opcode, types);
    let screen = Screen { id: std::ptr::from_ref(rules).addr(), passes };
    worker.verify(if worker.memory.is_screened {
        Stage::Screened(screen)
    } else {
        Stage::Generic
    })?;
    verify_assembly_operands(&worker.func, worker.target.rules().registers())?;
    super::wide_calls::check(worker)?;
    legato_isel::bind_target_ops(worker.target, &mut worker.func)
}

fn legalize<T: Target>(
    worker: &mut Worker<T>,
    observer: Option<Observer>,
) -> Result<(), Diagnostic> {
    let Memory { verifier, is_screened, legalizer, .. } = &mut *worker.memory;
    let suspects = is_screened.then(|| verifier.suspects());
    let rules = worker.target.rules();
    legalizer.run_on(&mut worker.func, suspects, rules, &mut worker.analyses, observer)
}

fn color_stack_slots<T: Target>(worker: &mut Worker<T>) {
    if worker.options.chosen_level() == Level::O2 {
        optimizer::color_all_stack_slots(&mut worker.func, &mut worker.analyses, false);
    } else {
        optimizer::color_stack_slots(&mut worker.func, &mut worker.analyses);
    }
}

fn sink<T: Target>(worker: &mut Worker<T>) {
    if worker.options.chosen_level() == Level::O2 {
        worker.memory.sink.run_with_loads(&mut worker.func, &mut worker.analyses);
    } else {
        worker.memory.sink.run(&mut worker.func, &mut worker.analyses);
    }
}

fn unroll_constant_loops<T: Target>(worker: &mut Worker<T>, observer: Option<Observer>) {
    worker.memory.looping.has_unrolled =
        worker.with_context(observer, |func, cx, _| optimizer::unroll_constant_loops(func, cx));
}

fn combine_before_legalizing<T: Target>(worker: &mut Worker<T>, observer: Option<Observer>) {
    let Worker { memory, func, analyses, level, .. } = worker;
    match level {
        Level::O2 => memory.combiner.optimize_and_lower(func, analyses, observer),
        _ => memory.combiner.run(func, analyses, None, observer),
    }
    memory.combined_insts = func.inst_count();
}

fn split_conditions<T: Target>(worker: &mut Worker<T>) {
    if !T::CHAINS_COMPARISONS {
        optimizer::split_conditions(&mut worker.func);
    }
}

fn combine_legally<T: Target>(worker: &mut Worker<T>, observer: Option<Observer>) {
    let Worker { memory, func, analyses, target, .. } = worker;
    let rules = target.rules();
    let is_legal = &|func: &Function, inst| rules.is_legal(func, inst);
    let Memory { combiner, combined_insts, .. } = &mut **memory;
    combiner.run_on_new_code(func, analyses, *combined_insts, is_legal, observer);
}

/// What the passes keep from one function to the next, so that they seldom allocate.
pub(super) struct Memory<T: Target> {
    pub verifier: Verifier,
    /// Whether the verifier's suspects are those of the current function as it is.
    is_screened: bool,
    mem2reg: Mem2Reg,
    pub inliner: Inliner,
    combiner: Combiner,
    /// How many instructions there were after `prelegalize-combine`.
    combined_insts: usize,
    legalizer: Legalizer,
    dce: Dce,
    sink: Sink,
    pub looping: Looping,
    pub generator: CodeGenerator<T>,
}

impl<T: Target> Memory<T> {
    pub fn new(options: &Options) -> Self {
        let optimize = options.chosen_level() > Level::O0;
        let copies_words = options.chosen_level() == Level::O2;
        let settings = Settings { optimize, copies_words, check: options.verify };
        Memory {
            verifier: Verifier::default(),
            is_screened: false,
            mem2reg: Mem2Reg::default(),
            inliner: Inliner::default(),
            combiner: Combiner::default(),
            combined_insts: 0,
            legalizer: Legalizer::default(),
            dce: Dce::default(),
            sink: Sink::default(),
            looping: Looping::default(),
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
    /// The pass never runs below this level.
    pub lowest_level: Level,
}

/// When a pass runs.
#[derive(Clone, Copy)]
pub(crate) enum When {
    /// At this level and above.
    O0,
    O1,
    O2,
    /// At `-O2`, if the function has loops.
    Loops,
    /// If it is also worth a second run of a costly pass.
    Revisited,
    /// If a loop has been unrolled in full.
    Unrolled,
    /// Unless a builder has verified the function already, and `--verify` does not ask again.
    Unverified,
}

impl When {
    const fn lowest_level(self) -> Level {
        match self {
            When::O0 | When::Unverified => Level::O0,
            When::O1 => Level::O1,
            When::O2 | When::Loops | When::Revisited | When::Unrolled => Level::O2,
        }
    }
}

/// What decides which passes the current function gets in the last round.
#[derive(Clone, Copy, Default)]
pub(super) struct Looping {
    pub has_loops: bool,
    pub is_revisited: bool,
    pub has_unrolled: bool,
}

impl Looping {
    fn of(func: &Function, analyses: &mut Analyses) -> Looping {
        let has_loops = optimizer::has_loops(func, analyses);
        let is_revisited = has_loops && optimizer::is_worth_revisiting(func, analyses);
        Looping { has_loops, is_revisited, has_unrolled: false }
    }
}
