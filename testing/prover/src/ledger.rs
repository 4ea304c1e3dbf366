//! The accounts of a run: for each rule, its distinct steps and what became of them.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::time::Duration;

use legato_mir::Opcode::{Gather, MaskedLoad, MaskedStore, Scatter};

use crate::meaning::Obstacle;
use crate::prover::{Gap, Refutation, Verdict};
use crate::{Family, Rule};

/// A full run proves at least this share of each family's loop-free steps.
const REQUIRED_PERCENT: f64 = 98.0;
/// A wrong step of so many instructions is easy to read. A larger one is shown if no smaller one is
/// among so many.
const SMALL_STEP: usize = 30;
const ENOUGH_FAILURES: usize = 10;

/// How many distinct steps have each verdict.
#[derive(Clone, Default)]
pub struct Tally {
    pub verdicts: BTreeMap<Verdict, usize>,
    pub wrong: usize,
}

impl Tally {
    pub fn count(&self, is_counted: impl Fn(Verdict) -> bool) -> usize {
        self.verdicts
            .iter()
            .filter(|(verdict, _)| is_counted(**verdict))
            .map(|(_, count)| count)
            .sum()
    }

    pub fn steps(&self) -> usize {
        self.count(|_| true) + self.wrong
    }

    pub fn proved(&self) -> usize {
        self.count(|verdict| verdict.gap().is_none())
    }

    pub fn tested(&self) -> usize {
        self.count(|it| matches!(it, Verdict::Tested(_) | Verdict::TestedExhaustively(_)))
    }

    pub fn assumed(&self) -> usize {
        self.count(|verdict| matches!(verdict, Verdict::Assumed(_)))
    }

    pub fn with_gap(&self, gap: Gap) -> usize {
        self.count(|verdict| verdict.gap() == Some(gap))
    }

    pub fn loop_free(&self) -> usize {
        self.steps() - self.with_gap(Gap::Obstacle(Obstacle::Loop))
    }

    /// The steps that are not loops, library calls or masked accesses.
    pub fn provable(&self) -> usize {
        let masked = [MaskedLoad, MaskedStore, Gather, Scatter].map(Obstacle::Opcode);
        let obstacles = masked.into_iter().chain([Obstacle::LibraryCall]);
        self.loop_free() - obstacles.map(|it| self.with_gap(Gap::Obstacle(it))).sum::<usize>()
    }

    /// The share of the loop-free steps that are proved, rounded down to a hundredth of a percent.
    pub fn percent_proved(&self) -> f64 {
        (10_000 * self.proved()).checked_div(self.loop_free()).unwrap_or(10_000) as f64 / 100.0
    }
}

impl<'a> std::iter::Sum<&'a Tally> for Tally {
    fn sum<I: Iterator<Item = &'a Tally>>(tallies: I) -> Tally {
        let mut total = Tally::default();
        for tally in tallies {
            total.wrong += tally.wrong;
            for (&verdict, count) in &tally.verdicts {
                *total.verdicts.entry(verdict).or_default() += count;
            }
        }
        total
    }
}

/// A wrong step, as it is shown.
pub struct Failure {
    /// Where the code that built the replacement stands, if that is known.
    pub built_at: Option<String>,
    pub machine: &'static str,
    pub mir: String,
    pub size: usize,
    pub refutation: Refutation,
}

impl Failure {
    /// The lowest is the best one to show.
    fn rank(&self) -> (bool, usize) {
        (!self.refutation.is_confirmed, self.size)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(place) = &self.built_at {
            writeln!(f, "  built at {place}")?;
        }
        write!(f, "  for {}\n\n{}\n{}", self.machine, self.mir, self.refutation)
    }
}

#[derive(Default)]
pub struct Account {
    pub tally: Tally,
    /// The smallest of its wrong steps.
    pub failure: Option<Failure>,
    /// How long its steps have taken.
    pub time: Duration,
    digests: HashSet<u128>,
}

impl Account {
    pub fn has(&self, digest: u128) -> bool {
        self.digests.contains(&digest)
    }

    /// Whether to stop looking for a better wrong step to show.
    pub fn is_refuted_enough(&self) -> bool {
        let is_clear = |it: &Failure| it.refutation.is_confirmed && it.size <= SMALL_STEP;
        self.tally.wrong >= ENOUGH_FAILURES || self.failure.as_ref().is_some_and(is_clear)
    }

    /// Counts a step, unless an equal one is counted already.
    pub fn record(&mut self, digest: u128, outcome: Result<Verdict, Failure>) {
        if !self.digests.insert(digest) {
            return;
        }
        match outcome {
            Ok(verdict) => *self.tally.verdicts.entry(verdict).or_default() += 1,
            Err(failure) => {
                self.tally.wrong += 1;
                if self.failure.as_ref().is_none_or(|shown| failure.rank() < shown.rank()) {
                    self.failure = Some(failure);
                }
            }
        }
    }
}

/// The rules that a run has covered, each with its account.
pub struct Ledger(pub Vec<(Rule, Account)>);

impl Ledger {
    pub fn total(&self, family: Option<Family>) -> Tally {
        let of_family = self.0.iter().filter(|(rule, _)| family.is_none_or(|it| it == rule.family));
        of_family.map(|(_, account)| &account.tally).sum()
    }

    /// All that fails the run, each ready to print. Only a full run has to prove most of its steps.
    pub fn problems(&self, is_full: bool) -> Vec<String> {
        let mut problems = Vec::new();
        for (rule, account) in &self.0 {
            let named = || format!("the rule `{}`", rule.name);
            let tally = &account.tally;
            if let Some(failure) = &account.failure {
                problems.push(format!(
                    "{} is wrong\n  stated at {}\n{failure}",
                    named(),
                    rule.place()
                ));
            } else if tally.steps() == 0 {
                let advice =
                    "Add a function that it applies to, to a file in testing/prover/examples.";
                problems.push(format!(
                    "no step exercises {}, at {}\n{advice}",
                    named(),
                    rule.place()
                ));
            } else if is_full && tally.proved() == 0 && tally.provable() > 0 {
                problems.push(format!("no step of {} is proved, at {}", named(), rule.place()));
            }
        }
        for family in Family::ALL.into_iter().filter(|_| is_full) {
            let percent = self.total(Some(family)).percent_proved();
            if percent < REQUIRED_PERCENT {
                let title = family.title();
                problems.push(format!(
                    "{title}: {percent}% of the steps are proved, not {REQUIRED_PERCENT}%"
                ));
            }
        }
        problems
    }
}
