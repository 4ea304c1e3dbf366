//! The passes, and one thread's way through them.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use legato_emit::Code;
use legato_isel::{CodeGenerator, Settings, Target};
use legato_legalizer::Legalizer;
use legato_mir::{Bodies, Diagnostic, Function, Position, Stage, Verifier};
use legato_optimizer::Combiner;

use crate::Options;

/// A stage of compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Pass {
    /// Reads the source into MIR.
    Read,
    /// Checks the input.
    Verify,
    /// Turns stack slots into values, and simplifies. It runs only when optimizing.
    Combine,
    /// Rewrites what the target has no instruction for.
    Legalize,
    /// Simplifies again, and moves instructions to their best blocks. It runs only when optimizing.
    Tidy,
    /// Lowers calls and chooses machine instructions.
    Select,
    /// Allocates registers.
    Allocate,
    /// Lays out the frame and encodes.
    Encode,
    /// Writes the output for the whole module.
    Write,
}

impl Pass {
    /// All passes, in the order in which they run.
    pub const ALL: &[Pass] = &[
        Pass::Read,
        Pass::Verify,
        Pass::Combine,
        Pass::Legalize,
        Pass::Tidy,
        Pass::Select,
        Pass::Allocate,
        Pass::Encode,
        Pass::Write,
    ];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        ["read", "verify", "combine", "legalize", "tidy", "select", "allocate", "encode", "write"]
            [self as usize]
    }
}

/// The time spent in each pass, if it is asked for.
#[derive(Clone, Copy)]
pub(crate) struct Clock(Option<[Duration; Pass::ALL.len()]>);

impl Clock {
    pub fn new(options: &Options) -> Clock {
        Clock(options.time_passes.then(Default::default))
    }

    #[inline]
    fn start(&self) -> Option<Instant> {
        self.0.map(|_| Instant::now())
    }

    #[inline]
    fn stop(&mut self, pass: Pass, start: Option<Instant>) {
        if let (Some(times), Some(start)) = (&mut self.0, start) {
            times[pass as usize] += start.elapsed();
        }
    }

    pub fn time<R>(&mut self, pass: Pass, work: impl FnOnce() -> R) -> R {
        let start = self.start();
        let result = work();
        self.stop(pass, start);
        result
    }

    pub fn add(&mut self, other: Clock) {
        for (total, time) in self.0.iter_mut().flatten().zip(other.0.into_iter().flatten()) {
            *total += time;
        }
    }

    pub fn times(self) -> Vec<(Pass, Duration)> {
        Pass::ALL.iter().copied().zip(self.0.into_iter().flatten()).collect()
    }
}

/// Compiles one function after another, in memory that it keeps.
pub(crate) struct Worker<'a, T: Target, B: Bodies> {
    target: &'a T,
    /// The features of the current function, and the target that has them.
    variant: (&'a str, &'a T),
    bodies: &'a B,
    options: &'a Options,
    pub clock: Clock,
    pub func: Function,
    pub code: Code,
    /// Those of all functions so far.
    pub warnings: Vec<Diagnostic>,
    scratch: B::Scratch,
    verifier: Verifier,
    combiner: Combiner,
    legalizer: Legalizer,
    generator: CodeGenerator<T>,
}

impl<'a, T: Target, B: Bodies> Worker<'a, T, B> {
    pub fn new(target: &'a T, bodies: &'a B, options: &'a Options) -> Self {
        Worker {
            target,
            variant: ("", target),
            bodies,
            options,
            clock: Clock::new(options),
            func: Function::default(),
            code: Code::default(),
            warnings: Vec::new(),
            scratch: B::Scratch::default(),
            verifier: Verifier::default(),
            combiner: Combiner::default(),
            legalizer: Legalizer::default(),
            generator: CodeGenerator::new(Settings {
                optimize: options.optimize,
                check: options.verify,
            }),
        }
    }

    /// Takes function `index` through the passes up to `last`.
    pub fn run(&mut self, index: usize, last: Pass) -> Result<(), Diagnostic> {
        Pass::ALL
            .iter()
            .take_while(|&&pass| pass <= last)
            .try_for_each(|&pass| self.step(index, pass))?;
        for warning in std::mem::take(&mut self.func.warnings) {
            self.warnings.push(self.locate_warning(warning, index));
        }
        Ok(())
    }

    /// Runs one pass. After an error, the worker is of no more use.
    #[inline]
    pub fn step(&mut self, index: usize, pass: Pass) -> Result<(), Diagnostic> {
        let features = &self.bodies.module().functions[index].features;
        if pass == Pass::Read && features != self.variant.0 {
            self.variant = (features, self.target.with_features(features));
        }
        let start = self.clock.start();
        let outcome = catch_unwind(AssertUnwindSafe(|| self.run_pass(pass, self.variant.1, index)));
        self.clock.stop(pass, start);
        outcome
            .unwrap_or_else(|panic| Err(self.internal_error(&*panic, pass, index)))
            .map_err(|error| self.locate(error, index))
    }

    #[cold]
    fn internal_error(&self, panic: &(dyn Any + Send), pass: Pass, index: usize) -> Diagnostic {
        let module = self.bodies.module();
        let cause = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref().copied())
            .unwrap_or_default();
        let (function, pass) = (&module.symbols[module.functions[index].symbol].name, pass.name());
        let advice = "This is a bug in legato. For a small case to report, run\n  legato reduce FILE -- legato compile -o /dev/null OPTIONS";
        Diagnostic::new(
            Position::NONE,
            format!(
                "internal error in the pass `{pass}` of the function {function:?}: {cause}\n{advice}"
            ),
        )
    }

    fn run_pass(&mut self, pass: Pass, target: &T, index: usize) -> Result<(), Diagnostic> {
        let (module, func) = (self.bodies.module(), &mut self.func);
        let is_legal = |func: &Function, inst| target.rules().is_legal(func, inst);
        match pass {
            Pass::Read => self.bodies.load(index, func, &mut self.scratch)?,
            Pass::Verify if B::ARE_VERIFIED && !self.options.verify => {}
            Pass::Verify => self.verifier.verify(module, func, Stage::Generic)?,
            Pass::Combine | Pass::Tidy if !self.options.optimize => {}
            Pass::Combine => self.combiner.before_legalizing(func, !T::CHAINS_COMPARISONS, None),
            Pass::Legalize => self.legalizer.run(func, target.rules(), None),
            Pass::Tidy => self.combiner.after_legalizing(func, &is_legal, None),
            Pass::Select => self.generator.select(target, module, func)?,
            Pass::Allocate => self.generator.allocate(func),
            Pass::Encode => self.code = self.generator.encode(target, module, func),
            Pass::Write => {}
        }
        if self.options.verify && (Pass::Combine..=Pass::Tidy).contains(&pass) {
            let stage =
                if pass == Pass::Combine { Stage::Generic } else { Stage::Legal(&is_legal) };
            self.verifier.verify(module, func, stage).expect("each pass leaves valid MIR");
        }
        Ok(())
    }

    /// One with no position names its function, so that it is not taken for a repetition.
    fn locate_warning(&self, warning: Diagnostic, index: usize) -> Diagnostic {
        if warning.position().offset().is_some() {
            return warning;
        }
        let module = self.bodies.module();
        let definition = &module.functions[index];
        let name = &module.symbols[definition.symbol].name;
        Diagnostic::new(definition.position, format!("in {name:?}: {}", warning.message()))
    }

    /// An error with no position of its own points at the function.
    fn locate(&self, error: Diagnostic, index: usize) -> Diagnostic {
        match error.position().offset() {
            Some(_) => error,
            None => {
                Diagnostic::new(self.bodies.module().functions[index].position, error.message())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use legato_mir::{Module, text};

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
    fn a_panic_names_the_function_and_the_pass() {
        let bodies = Faulty(text::parse("func @f() {\nbb.0:\n G_RET\n}").unwrap().module);
        let (target, options) = (legato_aarch64::Aarch64::default(), Options::default());
        let error =
            Worker::new(&target, &bodies, &options).run(0, Pass::Encode).unwrap_err().to_string();
        assert!(error.starts_with(
            "internal error in the pass `read` of the function \"f\": an invariant is broken"
        ));
        assert!(error.contains("legato reduce"));
    }
}
