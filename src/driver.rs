//! Compiles a module's functions on several threads, and puts the results together in order.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use legato_emit::{Format, Listing, ObjectOptions};
use legato_isel::Target;
use legato_mir::{Bodies, Diagnostic, text};

use crate::pipeline::{Clock, PassId, Worker};
use crate::target::Job;
use crate::{Emit, Options, Pass};

pub(crate) struct Compilation<'a, B> {
    pub bodies: &'a B,
    pub options: &'a Options,
    pub format: Format,
    pub is_for_loader: bool,
    pub clock: &'a mut Clock,
    pub warnings: &'a mut Vec<Diagnostic>,
}

impl<B: Bodies> Job for Compilation<'_, B> {
    type Output = Result<Vec<u8>, Diagnostic>;

    fn run<T: Target>(mut self, target: &T) -> Self::Output {
        let module = self.bodies.module();
        self.warnings.extend_from_slice(&module.warnings);
        if let Some(last) = PassId::to_print_after(self.options.emit)? {
            let functions = self.each_function(target, last, |worker| worker.print())?;
            let parts = [text::print_globals(module)].into_iter().chain(functions);
            return Ok(parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n").into());
        }
        legato_emit::check_size(module)?;
        let code =
            self.each_function(target, PassId::LAST, |worker| std::mem::take(&mut worker.code))?;
        self.clock.time(Pass::Write, || {
            if self.options.emit != Emit::Object {
                let mut listing = Listing::new(module, T::INSTRUCTION_SET.disassemble);
                for (definition, code) in module.functions.iter().zip(code) {
                    listing.add_function(definition, code);
                }
                return Ok(listing.finish().into());
            }
            let &Options { debug, function_sections, data_sections, .. } = self.options;
            let is_for_loader = self.is_for_loader;
            let options = ObjectOptions { debug, function_sections, data_sections, is_for_loader };
            self.format.write_object(module, T::INSTRUCTION_SET, options, code, self.warnings)
        })
    }
}

impl<B: Bodies> Compilation<'_, B> {
    /// What `take` makes of each function after the pass `last`, or the first function's error.
    fn each_function<T: Target, R: Send>(
        &mut self,
        target: &T,
        last: PassId,
        take: impl Fn(&mut Worker<T, B>) -> R + Sync,
    ) -> Result<Vec<R>, Diagnostic> {
        let (bodies, options) = (self.bodies, self.options);
        let (count, next) = (bodies.module().functions.len(), AtomicUsize::new(0));
        let work = || {
            let (mut worker, mut results) = (Worker::new(target, bodies, options), Vec::new());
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
        let shares = thread::scope(|scope| {
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let others: Vec<_> = (1..threads.min(count)).map_while(spawn).collect();
            let own = work();
            let join = |other: thread::ScopedJoinHandle<_>| {
                other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            others.into_iter().map(join).chain([own]).collect::<Vec<_>>()
        });
        let mut results = Vec::with_capacity(count);
        for (share, clock, warnings) in shares {
            results.extend(share);
            self.clock.add(clock);
            self.warnings.extend(warnings);
        }
        results.sort_by_key(|&(index, _)| index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

/// One thread for each core, as long as each has more to do than it takes to start it.
fn useful_threads(bodies: &impl Bodies) -> usize {
    const INSTRUCTIONS_PER_THREAD: usize = 1000;
    match (bodies.size() / INSTRUCTIONS_PER_THREAD).min(bodies.module().functions.len()) {
        // Even asking for the cores takes as long as compiling a small function.
        0 | 1 => 1,
        most => thread::available_parallelism().map_or(1, usize::from).min(most),
    }
}
