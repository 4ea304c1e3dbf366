//! Takes functions through the passes, which [`passes`] lists.

mod clock;
mod passes;
mod phase;
mod rounds;
mod source;
mod wide_calls;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use legato_emit::Code;
use legato_isel::{CodeGenerator, Target};
use legato_mir::cfg::Analyses;
use legato_mir::{
    Copier, Definition, Diagnostic, DiagnosticKind, Effects, Function, Module, Observer, Packed,
    Position, Stage, text,
};
use legato_optimizer::{Inliner, Publisher, References};

pub(crate) use clock::Clock;
use passes::{Memory, PASSES, PassInfo, When};
pub use phase::Pass;
pub(crate) use rounds::{Round, Surroundings};
pub(crate) use source::{Loader, Source};

use crate::{Emit, Level, Options, recycled};

/// A place in the list of passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PassId(usize);

/// What a function is after a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Mir,
    MachineIr,
    Code,
}

impl PassId {
    pub const FIRST: PassId = PassId(0);
    pub const LAST: PassId = PassId(PASSES.len() - 1);

    pub fn next(self) -> PassId {
        PassId(self.0 + 1)
    }

    /// The passes from this one to `last`.
    pub fn through(self, last: PassId) -> impl Iterator<Item = PassId> {
        (self.0..last.0 + 1).map(PassId)
    }

    /// The last pass that runs in `phase` or before it.
    pub fn end_of(phase: Pass) -> PassId {
        PassId(PASSES.partition_point(|pass| pass.phase <= phase) - 1)
    }

    /// The pass after which `emit` wants each function as text, if it wants that.
    pub fn to_print_after(emit: Emit) -> Result<Option<PassId>, Diagnostic> {
        let pass = match emit {
            Emit::Object | Emit::Assembly | Emit::AssemblerSource => return Ok(None),
            Emit::Mir(phase) => PassId::end_of(phase.min(Pass::Tidy)),
            Emit::After(name) => PassId::named(name).ok_or_else(|| {
                Diagnostic::new(Position::NONE, format!("there is no pass {name:?} to stop after"))
                    .of_kind(DiagnosticKind::Misuse)
            })?,
        };
        match pass.form() {
            // Only what has been verified is fit to print.
            Form::Mir => Ok(Some(pass.max(PassId::end_of(Pass::Verify)))),
            Form::MachineIr => Ok(Some(pass)),
            Form::Code => Ok(None),
        }
    }

    /// The pass with this name, or the last one of the phase with this name.
    fn named(name: &str) -> Option<PassId> {
        match Pass::ALL.iter().find(|phase| phase.name() == name) {
            Some(&phase) => Some(PassId::end_of(phase)),
            None => PASSES.iter().position(|pass| pass.name == name).map(PassId),
        }
    }

    #[inline]
    pub fn info(self) -> &'static PassInfo {
        &PASSES[self.0]
    }

    pub fn form(self) -> Form {
        if self.info().phase <= Pass::Tidy {
            Form::Mir
        } else if self < PassId::LAST {
            Form::MachineIr
        } else {
            Form::Code
        }
    }
}

/// Compiles one function after another, in memory that it keeps. After an error, it is of no more use.
pub(crate) struct Worker<'a, T: Target> {
    module: &'a Module,
    load: Loader<'a>,
    /// Whether what `load` gives has yet to be verified.
    must_verify: bool,
    level: Level,
    pub surroundings: Surroundings<'a>,
    options: &'a Options,
    /// The target that the options name.
    base_target: &'a T,
    /// The index of the current function.
    index: usize,
    /// The features that it adds to the base target, and the target that has them.
    features: &'a str,
    target: &'a T,
    pub func: Function,
    analyses: Analyses,
    /// What `infer-effects` has found.
    effects: Effects,
    /// How a function is held for the next round.
    pub pack: fn(&mut Function) -> Packed,
    /// Where a function is compacted.
    spare: Box<(Copier, Function)>,
    pub code: Code,
    pub clock: Clock,
    /// Those of all functions so far.
    pub warnings: Vec<Diagnostic>,
    memory: Box<Memory<T>>,
    /// Whether a pass has stopped halfway, and may have left its memory in any state.
    has_failed: bool,
}

/// What a [`Worker`] leaves to the next one on its thread.
struct Buffers<T: Target> {
    /// The level, and whether passes are verified. The passes are set up for these.
    settings: (Level, bool),
    func: Function,
    analyses: Analyses,
    spare: Box<(Copier, Function)>,
    memory: Box<Memory<T>>,
}

impl<T: Target> Buffers<T> {
    fn for_options(options: &Options) -> Self {
        let settings = (options.chosen_level(), options.verify);
        match recycled::take::<Self>() {
            Some(buffers) if buffers.settings == settings => *buffers,
            _ => Buffers {
                settings,
                func: Function::default(),
                analyses: Analyses::default(),
                spare: Default::default(),
                memory: Box::new(Memory::new(options)),
            },
        }
    }
}

impl<'a, T: Target> Worker<'a, T> {
    pub fn new(target: &'a T, source: &'a dyn Source, options: &'a Options) -> Self {
        let level = options.chosen_level();
        let Buffers { func, analyses, spare, memory, .. } = Buffers::for_options(options);
        Worker {
            module: source.module(),
            load: source.loader(),
            must_verify: !source.is_verified() || options.verify,
            level,
            surroundings: Surroundings::default(),
            options,
            base_target: target,
            index: 0,
            features: "",
            target,
            func,
            analyses,
            effects: Effects::UNKNOWN,
            pack: if is_worth_packing(source, level) {
                Packed::new
            } else {
                |func| Packed::loosely(func)
            },
            spare,
            code: Code::default(),
            clock: Clock::new(options),
            warnings: Vec::new(),
            memory,
            has_failed: false,
        }
    }

    /// Ends the work on a module of so many `instructions`, and gives the times and the warnings.
    pub fn finish(self, instructions: usize) -> (Clock, Vec<Diagnostic>) {
        let Worker { func, analyses, spare, mut memory, .. } = self;
        if !self.has_failed {
            // It alone remembers anything of the module: the bodies of callees, by their indices.
            memory.inliner = Inliner::default();
            let settings = (self.level, self.options.verify);
            recycled::keep(
                Box::new(Buffers { settings, func, analyses, spare, memory }),
                instructions,
            );
        }
        (self.clock, self.warnings)
    }

    /// Takes the current function through the passes from `first` to `last`.
    pub fn run(&mut self, first: PassId, last: PassId) -> Result<(), Diagnostic> {
        for (index, info) in (first.0..).zip(&PASSES[first.0..last.0 + 1]) {
            if info.lowest_level <= self.level {
                self.run_pass(PassId(index), None)?;
            }
        }
        for warning in std::mem::take(&mut self.func.warnings) {
            self.warnings.push(self.locate_warning(warning));
        }
        Ok(())
    }

    /// Ends a round: renumbers the function without what has been erased.
    pub fn compact(&mut self) {
        let (copier, spare) = &mut *self.spare;
        copier.compact(&mut self.func, spare);
        std::mem::swap(&mut self.func, spare);
    }

    pub fn references(&mut self) -> References {
        References::of(&self.func, &mut self.analyses)
    }

    /// Hands the optimized function to its callers.
    pub fn publish(&mut self, publisher: Publisher) {
        let depth = self.memory.inliner.depth();
        publisher.publish(&mut self.func, self.pack, self.effects, depth, &mut self.analyses);
    }

    /// Makes function `index` the one that passes work on.
    pub fn begin(&mut self, index: usize) {
        self.index = index;
        self.memory.inliner.begin();
        let features = &self.definition().features;
        if features != self.features {
            self.features = features;
            self.target = self.base_target.with_features(features);
        }
    }

    /// Runs `pass` if the options call for it.
    #[inline]
    pub fn run_pass(&mut self, pass: PassId, observer: Option<Observer>) -> Result<(), Diagnostic> {
        if self.is_enabled(pass) { self.run_enabled_pass(pass, observer) } else { Ok(()) }
    }

    /// Whether the current function, as it is now, gets `pass`.
    #[inline(always)]
    pub fn is_enabled(&self, pass: PassId) -> bool {
        match pass.info().when {
            When::O0 => true,
            When::O1 => self.level >= Level::O1,
            When::O2 => self.level >= Level::O2,
            When::Loops => self.memory.looping.has_loops,
            When::Revisited => self.memory.looping.is_revisited,
            When::Unrolled => self.memory.looping.has_unrolled,
            // A builder cannot look target operations up, since it does not know the processor.
            When::Unverified => self.must_verify || !self.func.target_ops.is_empty(),
        }
    }

    fn run_enabled_pass(
        &mut self,
        pass: PassId,
        observer: Option<Observer>,
    ) -> Result<(), Diagnostic> {
        let start = self.clock.start();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            Self::FUNCTIONS[pass.0](self, observer)?;
            if self.options.verify {
                self.verify_after(pass).expect("each pass leaves valid MIR");
            }
            Ok(())
        }));
        self.clock.stop(pass, start);
        let error = match outcome {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(error)) => error,
            Err(panic) => self.internal_error(&*panic, pass),
        };
        self.has_failed = true;
        Err(self.locate(error))
    }

    /// The current function as text, after a pass that leaves MIR or machine IR.
    pub fn print_as(&self, form: Form) -> String {
        let module = self.module;
        let symbol = self.definition().symbol;
        match form {
            Form::Mir => text::print_function(module, symbol, &self.func),
            Form::MachineIr | Form::Code => self.memory.generator.print(module, symbol, &self.func),
        }
    }

    /// What holds the current function's machine IR, from selection on.
    pub fn generator(&self) -> &CodeGenerator<T> {
        &self.memory.generator
    }

    fn definition(&self) -> &'a Definition {
        &self.module.functions[self.index]
    }

    fn function_name(&self) -> &'a str {
        &self.module.symbols[self.definition().symbol].name
    }

    fn verify(&mut self, stage: Stage) -> Result<(), Diagnostic> {
        let module = self.module;
        self.memory.verifier.verify_with(module, &self.func, stage, &mut self.analyses)
    }

    fn verify_after(&mut self, pass: PassId) -> Result<(), Diagnostic> {
        let rules = self.target.rules();
        match pass.info().phase {
            Pass::Combine => self.verify(Stage::Generic),
            Pass::Legalize | Pass::Tidy => {
                self.verify(Stage::Legal(&|func, inst| rules.is_legal(func, inst)))
            }
            _ => Ok(()),
        }
    }

    #[cold]
    fn internal_error(&self, panic: &(dyn Any + Send), pass: PassId) -> Diagnostic {
        let cause = match panic.downcast_ref::<String>() {
            Some(message) => message,
            None => panic.downcast_ref::<&str>().copied().unwrap_or_default(),
        };
        let function = self.function_name();
        let pass = pass.info().name;
        let message = format!(
            "internal error in the pass `{pass}` of the function {function:?}: {cause}\n\
             This is a bug in legato. For a small case to report, run\n  \
             legato reduce FILE -- legato compile -o /dev/null OPTIONS"
        );
        Diagnostic::new(Position::NONE, message).of_kind(DiagnosticKind::Internal)
    }

    /// One with no position names its function, so that it is not taken for a repetition.
    fn locate_warning(&self, warning: Diagnostic) -> Diagnostic {
        if warning.location().is_known() {
            return warning;
        }
        let message = format!("in {:?}: {warning}", self.function_name());
        Diagnostic::new(self.definition().position, message).about(warning.topic())
    }

    /// An error with no position of its own points at the function.
    fn locate(&self, error: Diagnostic) -> Diagnostic {
        error.in_function(self.function_name(), self.definition().position)
    }
}

/// Whether the bodies would take enough memory between rounds to be worth the time of packing them.
fn is_worth_packing(source: &dyn Source, level: Level) -> bool {
    const MAX_LOOSE_INSTRUCTIONS: usize = 100_000;
    level == Level::O2 && source.size() > MAX_LOOSE_INSTRUCTIONS
}

#[cfg(test)]
mod tests {
    use legato_mir::Bodies;

    use super::*;

    struct Faulty(Module);

    impl Bodies for Faulty {
        type Scratch = ();

        fn module(&self) -> &Module {
            &self.0
        }

        fn size(&self) -> usize {
            1
        }

        fn load(&self, _: usize, _: &mut Function, (): &mut ()) -> Result<(), Diagnostic> {
            panic!("an invariant is broken")
        }
    }

    #[test]
    fn phases_are_in_order_and_each_name_means_one_pass() {
        assert!(PASSES.is_sorted_by_key(|pass| pass.phase));
        for pass in PassId::FIRST.through(PassId::LAST) {
            assert_eq!(PassId::named(pass.info().name), Some(pass));
        }
    }

    #[test]
    fn a_panic_names_the_function_and_the_pass() {
        let bodies = Faulty(text::parse("func @f() {\nbb.0:\n G_RET\n}").unwrap().module);
        let target = legato_aarch64::Aarch64::default();
        let options = Options::default();
        let error = Worker::new(&target, &bodies, &options)
            .run(PassId::FIRST, PassId::LAST)
            .unwrap_err()
            .to_string();
        assert!(error.starts_with(
            "internal error in the pass `read` of the function \"f\": an invariant is broken"
        ));
        assert!(error.contains("legato reduce"));
    }
}
