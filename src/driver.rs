//! Compiles a module's functions on several threads, and puts the results together in order.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use legato_emit::{Code, Listing, ObjectOptions};
use legato_isel::Target;
use legato_mir::{Diagnostic, Module, text};

use crate::pipeline::{Clock, PassId, Source, Worker};
use crate::target::Job;
use crate::{Emit, Options};

/// Takes every function through the passes, as far as [`Options::emit`] asks.
pub(crate) struct Compilation<'a> {
    pub bodies: &'a dyn Source,
    pub options: &'a Options,
    pub clock: &'a mut Clock,
    pub warnings: &'a mut Vec<Diagnostic>,
}

/// What has become of a module's functions, in their order.
pub(crate) enum Compiled {
    /// Each as it was after some pass.
    Text(Vec<String>),
    Code(Vec<Code>),
}

impl Job for Compilation<'_> {
    type Output = Result<Compiled, Diagnostic>;

    fn run<T: Target>(mut self, target: &T) -> Self::Output {
        let module = self.bodies.module();
        self.warnings.extend_from_slice(&module.warnings);
        if let Some(last) = PassId::to_print_after(self.options.emit)? {
            return self
                .each_function(target, last, |worker| worker.print_as(last.form()))
                .map(Compiled::Text);
        }
        legato_emit::check_size(module)?;
        self.each_function(target, PassId::LAST, |worker| std::mem::take(&mut worker.code))
            .map(Compiled::Code)
    }
}

impl Compiled {
    /// The contents of the output file.
    pub fn write(
        self,
        module: &Module,
        target: crate::Target,
        options: &Options,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Vec<u8>, Diagnostic> {
        let isa = target.instruction_set();
        match self {
            Compiled::Text(mut parts) => {
                parts.insert(0, text::print_globals(module));
                parts.retain(|part| !part.is_empty());
                Ok(parts.join("\n").into())
            }
            Compiled::Code(functions) if options.emit == Emit::Object => {
                let &Options { debug, function_sections, data_sections, .. } = options;
                let options = ObjectOptions { debug, function_sections, data_sections };
                target.format().write_object(module, isa, options, functions, warnings)
            }
            Compiled::Code(functions) => {
                let mut listing = Listing::new(module, isa.disassemble);
                for (definition, code) in module.functions.iter().zip(functions) {
                    listing.add_function(definition, code);
                }
                Ok(listing.finish().into())
            }
        }
    }
}

impl Compilation<'_> {
    /// What `take` makes of each function after the pass `last`, or the first function's error.
    fn each_function<T: Target, R: Send>(
        &mut self,
        target: &T,
        last: PassId,
        take: impl Fn(&mut Worker<T>) -> R + Sync,
    ) -> Result<Vec<R>, Diagnostic> {
        let Compilation { bodies, options, .. } = *self;
        let count = bodies.module().functions.len();
        let next = AtomicUsize::new(0);
        let work = || {
            let mut worker = Worker::new(target, bodies, options);
            let mut results = Vec::new();
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && index < count
            {
                let outcome = worker.run(index, last);
                // All earlier functions have been begun, so the first error is still found.
                if outcome.is_err() {
                    next.store(count, Ordering::Relaxed);
                }
                results.push((index, outcome.map(|()| take(&mut worker))));
            }
            (results, worker.clock, worker.warnings)
        };
        let threads = options.threads.map_or_else(|| useful_threads(bodies), usize::from);
        let mut results = Vec::with_capacity(count);
        for (share, clock, warnings) in on_threads(threads.min(count), work) {
            results.extend(share);
            self.clock.add(clock);
            self.warnings.extend(warnings);
        }
        results.sort_by_key(|&(index, _)| index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

/// Runs `work` on this thread, and on as many others as can be started, up to `count` in all.
fn on_threads<R: Send>(count: usize, work: impl Fn() -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, &work).ok();
        let others: Vec<_> = (1..count).map_while(spawn).collect();
        let mut results = vec![work()];
        for other in others {
            results.push(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    })
}

/// One thread for each core, as long as each has more to do than it takes to start it.
fn useful_threads(bodies: &dyn Source) -> usize {
    const INSTRUCTIONS_PER_THREAD: usize = 1000;
    match (bodies.size() / INSTRUCTIONS_PER_THREAD).min(bodies.module().functions.len()) {
        // Even asking for the cores takes as long as compiling a small function.
        0 | 1 => 1,
        most => thread::available_parallelism().map_or(1, usize::from).min(most),
    }
}
