//! Shares functions among threads.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use legato_isel::Target;
use legato_mir::Diagnostic;

use super::Compilation;
use crate::pipeline::{Source, Surroundings, Worker};

/// Works on the function with this index, which the worker has begun.
type Task<'t, T, R> = &'t (dyn Fn(&mut Worker<T>, usize) -> Result<R, Diagnostic> + Sync);

const UNPOISONED: &str = "nothing panics while it holds the lock";

impl Compilation<'_, '_> {
    /// What `task` makes of each function in `order`, or the first one's error. They are begun in that
    /// order, so a task may wait for an earlier one.
    pub(super) fn each_function<T: Target, R: Send>(
        &mut self,
        target: &T,
        order: &[usize],
        surroundings: Surroundings,
        task: Task<T, R>,
    ) -> Result<Vec<R>, Diagnostic> {
        let Compilation { bodies, options, .. } = *self;
        let size = bodies.size();
        let next = AtomicUsize::new(0);
        // Each result goes straight to its place, since those of many small functions take much memory.
        let results = Mutex::new(order.iter().map(|_| None).collect::<Vec<Option<R>>>());
        let work = || {
            let mut worker = Worker::new(target, bodies, options);
            worker.surroundings = surroundings;
            let mut failure = None;
            while let place = next.fetch_add(1, Ordering::Relaxed)
                && let Some(&index) = order.get(place)
            {
                worker.begin(index);
                match task(&mut worker, index) {
                    Ok(result) => results.lock().expect(UNPOISONED)[place] = Some(result),
                    Err(error) => {
                        // All earlier functions have been begun, so the first error is still found.
                        next.store(order.len(), Ordering::Relaxed);
                        failure = Some((place, error));
                        break;
                    }
                }
            }
            let (clock, warnings) = worker.finish(size);
            (failure, clock, warnings)
        };
        let threads = options.threads.map_or_else(|| useful_threads(bodies), usize::from);
        let mut failures = Vec::new();
        for (failure, clock, warnings) in on_threads(threads.min(order.len()), work) {
            failures.extend(failure);
            self.clock.add(clock);
            self.warnings.extend(warnings);
        }
        if let Some((_, error)) = failures.into_iter().min_by_key(|&(place, _)| place) {
            return Err(error);
        }
        let results = results.into_inner().expect(UNPOISONED).into_iter();
        Ok(results.map(|result| result.expect("every function has had its turn")).collect())
    }
}

/// Runs `work` on this thread, and on as many others as can be started, up to `count` in all.
fn on_threads<R: Send>(count: usize, work: impl Fn() -> R + Sync) -> Vec<R> {
    if count <= 1 {
        return vec![work()];
    }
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
