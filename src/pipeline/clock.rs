//! Times the passes, if that is asked for.

use std::time::{Duration, Instant};

use super::passes::PASSES;
use super::{Pass, PassId};
use crate::Options;

#[derive(Clone, Copy)]
struct Times {
    /// With the work on the module as a whole, which no single pass does.
    phases: [Duration; Pass::ALL.len()],
    /// `None` for a pass that has not run.
    passes: [Option<Duration>; PASSES.len()],
}

impl Default for Times {
    fn default() -> Self {
        Times { phases: Default::default(), passes: [None; PASSES.len()] }
    }
}

#[derive(Clone)]
pub(crate) struct Clock(Option<Box<Times>>);

impl Clock {
    pub fn new(options: &Options) -> Clock {
        Clock(options.time_passes.then(Box::default))
    }

    #[inline]
    pub fn start(&self) -> Option<Instant> {
        self.0.as_ref().map(|_| Instant::now())
    }

    #[inline]
    pub fn stop(&mut self, pass: PassId, start: Option<Instant>) {
        if let (Some(times), Some(start)) = (&mut self.0, start) {
            let elapsed = start.elapsed();
            times.phases[pass.info().phase as usize] += elapsed;
            *times.passes[pass.0].get_or_insert_default() += elapsed;
        }
    }

    /// Counts `work` on the whole module toward `phase`.
    pub fn time<R>(&mut self, phase: Pass, work: impl FnOnce() -> R) -> R {
        let start = self.start();
        let result = work();
        if let (Some(times), Some(start)) = (&mut self.0, start) {
            times.phases[phase as usize] += start.elapsed();
        }
        result
    }

    /// Adds the times of another thread.
    pub fn add(&mut self, other: Clock) {
        let (Some(totals), Some(other)) = (&mut self.0, other.0) else { return };
        for (total, time) in totals.phases.iter_mut().zip(other.phases) {
            *total += time;
        }
        for (total, time) in totals.passes.iter_mut().zip(other.passes) {
            if let Some(time) = time {
                *total.get_or_insert_default() += time;
            }
        }
    }

    pub fn times(&self) -> Vec<(Pass, Duration)> {
        let Some(times) = &self.0 else { return Vec::new() };
        Pass::ALL.iter().copied().zip(times.phases).collect()
    }

    /// The times of the single passes that have run.
    pub fn pass_times(&self) -> Vec<(&'static str, Duration)> {
        let Some(times) = &self.0 else { return Vec::new() };
        let passes = PASSES.iter().zip(times.passes);
        passes.filter_map(|(pass, time)| Some((pass.name, time?))).collect()
    }
}
