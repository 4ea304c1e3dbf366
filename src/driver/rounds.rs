//! Takes a module through the three [`Round`]s of `-O2`.
//!
//! Between rounds each body is held once, packed. It is freed as soon as a worker has taken it up.

use std::borrow::Cow;
use std::sync::Mutex;

use legato_isel::Target;
use legato_mir::{Diagnostic, Module, Packed};
use legato_optimizer::{CallGraph, Callees, Globals, Liveness, References, Usage};

use super::{Compilation, Take, is_defined};
use crate::pipeline::{PassId, Round, Surroundings, Worker};
use crate::{Level, Pass};

/// The body of each function that could be read.
type Prepared = Vec<Option<Box<Packed>>>;

/// The bodies that wait for a round, by the indices of their functions.
struct Waiting(Vec<Mutex<Option<Box<Packed>>>>);

impl Waiting {
    fn new(bodies: impl IntoIterator<Item = Option<Box<Packed>>>) -> Waiting {
        Waiting(bodies.into_iter().map(Mutex::new).collect())
    }

    fn take(&self, index: usize) -> Option<Box<Packed>> {
        self.0[index].lock().expect("nothing panics while it holds the lock").take()
    }
}

/// What the first round has found out.
struct Survey {
    graph: CallGraph,
    usage: Usage,
}

/// What it takes to follow one function through all passes, as `explain` does.
pub(crate) struct Replay<'a> {
    pub surroundings: Surroundings<'a>,
    liveness: Option<&'a Liveness>,
}

impl Replay<'_> {
    /// Whether function `index` goes on after the round Optimize.
    pub fn is_needed(&self, module: &Module, index: usize) -> bool {
        self.liveness.is_none_or(|liveness| liveness.is_needed(module, index))
    }

    /// Whether compiling compacts a function after `pass`.
    pub fn ends_round(&self, pass: PassId) -> bool {
        let ends = [Round::Prepare, Round::Optimize].map(Round::last_pass);
        self.liveness.is_some() && ends.contains(&pass)
    }
}

impl<'a> Compilation<'a, '_> {
    /// As `stop_after`, for a pass after the first round.
    pub(super) fn in_rounds<T: Target, R: Send>(
        &mut self,
        target: &T,
        last: PassId,
        take: Take<T, R>,
    ) -> Result<(Cow<'a, Module>, Vec<R>), Diagnostic> {
        let module = self.bodies.module();
        let (survey, prepared) = self.prepare(target)?;
        let globals = Globals::with_usage(module, &survey.usage);
        let callees = Callees::new(module, &survey.graph, &survey.usage, &prepared);
        let stop = (last <= Round::Optimize.last_pass()).then_some((last, take));
        let taken = self.optimize(target, &survey, &globals, &callees, prepared, stop)?;
        if stop.is_some() {
            return Ok((Cow::Borrowed(module), taken));
        }

        let liveness = self.clock.time(Pass::Combine, || Liveness::new(module, &callees));
        let is_needed = |&index: &usize| liveness.is_needed(module, index);
        let bodies = callees.into_bodies().enumerate();
        let waiting = Waiting::new(bodies.map(|(index, body)| body.filter(|_| is_needed(&index))));
        let order: Vec<usize> = (0..module.functions.len()).filter(is_needed).collect();
        let surroundings = Surroundings { globals: Some(&globals), callees: None };
        let first = Round::Generate.first_pass();
        let results = self.each_function(target, &order, surroundings, &|worker, index| {
            waiting.take(index).expect("it has been optimized").unpack(&mut worker.func);
            worker.run(first, last)?;
            Ok(take(worker))
        })?;
        let pruned = self.clock.time(Pass::Write, || liveness.prune(module));
        Ok((pruned.map_or(Cow::Borrowed(module), Cow::Owned), results))
    }

    /// Does what comes before the passes of a single function can be run again, and then `follow`.
    pub(crate) fn replay<T: Target, R>(
        &mut self,
        target: &T,
        follow: impl FnOnce(&Replay) -> Result<R, Diagnostic>,
    ) -> Result<R, Diagnostic> {
        if self.options.chosen_level() < Level::O2 {
            return follow(&Replay { surroundings: Surroundings::default(), liveness: None });
        }
        let module = self.bodies.module();
        let (survey, prepared) = self.prepare(target)?;
        let globals = Globals::with_usage(module, &survey.usage);
        let callees = Callees::new(module, &survey.graph, &survey.usage, &prepared);
        self.optimize::<T, String>(target, &survey, &globals, &callees, prepared, None)?;
        let liveness = Liveness::new(module, &callees);
        let surroundings = Surroundings { globals: Some(&globals), callees: Some(&callees) };
        follow(&Replay { surroundings, liveness: Some(&liveness) })
    }

    fn prepare<T: Target>(&mut self, target: &T) -> Result<(Survey, Prepared), Diagnostic> {
        let module = self.bodies.module();
        let order: Vec<usize> = (0..module.functions.len()).collect();
        let last = Round::Prepare.last_pass();
        let results =
            self.each_function(target, &order, Surroundings::default(), &|worker, index| {
                match worker.run(PassId::FIRST, last) {
                    Ok(()) => {}
                    // The copy of another object's function is a mere hint.
                    Err(_) if !is_defined(module, index) => {
                        return Ok((References::default(), None));
                    }
                    Err(error) => return Err(error),
                }
                worker.compact();
                Ok((worker.references(), Some(Box::new((worker.pack)(&mut worker.func)))))
            })?;
        let (references, bodies): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        let survey = self.clock.time(Pass::Combine, || Survey {
            graph: CallGraph::new(module, &references),
            usage: Usage::new(module, &references, self.is_searched),
        });
        Ok((survey, bodies))
    }

    /// Fills `callees`. With a pass to `stop` at, it also gives what is taken of each function there.
    fn optimize<T: Target, R: Send>(
        &mut self,
        target: &T,
        survey: &Survey,
        globals: &Globals,
        callees: &Callees,
        prepared: Prepared,
        stop: Option<(PassId, Take<T, R>)>,
    ) -> Result<Vec<R>, Diagnostic> {
        let module = self.bodies.module();
        let waiting = Waiting::new(prepared);
        let first = Round::Optimize.first_pass();
        let last = Round::Optimize.last_pass();
        let pause = stop.map_or(last, |(pass, _)| pass);
        let task = |worker: &mut Worker<T>, index: usize| {
            let publisher = callees.publisher(index);
            let Some(body) = waiting.take(index) else { return Ok(None) };
            body.unpack(&mut worker.func);
            drop(body);
            worker.run(first, pause)?;
            let taken = stop.filter(|_| is_defined(module, index)).map(|(_, take)| take(worker));
            worker.run(pause.next(), last)?;
            worker.compact();
            worker.publish(publisher);
            Ok(taken.map(|taken| (index, taken)))
        };
        let surroundings = Surroundings { globals: Some(globals), callees: Some(callees) };
        let results = self.each_function(target, survey.graph.order(), surroundings, &task)?;
        let mut taken: Vec<(usize, R)> = results.into_iter().flatten().collect();
        taken.sort_by_key(|&(index, _)| index);
        Ok(taken.into_iter().map(|(_, result)| result).collect())
    }
}
