//! Judges a rewrite: proved, tested, assumed or wrong.

use std::fmt;
use std::time::Duration;

use legato_mir::{Callee, Function, Imm, Opcode};

use crate::meaning::Obstacle;
use crate::memo::Memo;
use crate::refinement::{Refinement, Search};
use crate::rewrite::{Rewrite, instructions};
use crate::smt::{Answer, Solvers};
use crate::trial::{Outcome, Trial};

/// So many random inputs are tried before a solver is. They refute most wrong rewrites sooner.
const FIRST_SAMPLES: usize = 6;
/// So many are tried for a rewrite that is not proved.
const SAMPLES: usize = 200;

/// Why a rewrite is not proved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// It has no meaning as terms.
    Obstacle(Obstacle),
    /// No solver has finished, or no choice of arbitrary bits has been found.
    Undecided,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Both sides simplify to the same terms.
    Identical,
    /// A solver has shown what simplification has left.
    Solved,
    /// The interpreter agrees on every input.
    TestedExhaustively(Gap),
    /// It agrees on random inputs.
    Tested(Gap),
    /// It cannot run the rewrite either.
    Assumed(Gap),
}

impl Verdict {
    pub fn gap(self) -> Option<Gap> {
        match self {
            Verdict::Identical | Verdict::Solved => None,
            Verdict::TestedExhaustively(gap) | Verdict::Tested(gap) | Verdict::Assumed(gap) => {
                Some(gap)
            }
        }
    }
}

/// A wrong rewrite.
#[derive(Debug)]
pub struct Refutation {
    pub fault: String,
    /// The inputs, and what the interpreter makes of them.
    pub evidence: String,
    /// Whether the interpreter shows the fault. It does not know what is volatile, for one.
    pub is_confirmed: bool,
}

impl fmt::Display for Refutation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let heading = if self.is_confirmed {
            "The interpreter confirms"
        } else {
            "The interpreter does not show"
        };
        write!(f, "In @after, {}. {heading} it for:\n{}", self.fault, self.evidence)
    }
}

/// A `limit` is the time that a solver may take for one formula.
#[derive(Default)]
pub struct Prover {
    solvers: Solvers,
    verdicts: Memo<Option<Verdict>>,
}

impl Prover {
    /// `None` if the rewrite seems to be wrong. That takes less time than to show it.
    pub fn attempt(&self, rewrite: &Rewrite, digest: u128, limit: Duration) -> Option<Verdict> {
        self.verdicts.get(digest, || self.attempt_anew(rewrite, limit))
    }

    /// The last word on a rewrite.
    pub fn judge(&self, rewrite: &Rewrite, limit: Duration) -> Result<Verdict, Refutation> {
        if let Some(verdict) = self.attempt(rewrite, rewrite.digest(), limit) {
            return Ok(verdict);
        }
        let confirmed = |fault: &str, evidence| Refutation {
            fault: fault.into(),
            evidence,
            is_confirmed: true,
        };
        if let Err(error) = rewrite.verify() {
            return Err(confirmed("the MIR is not valid", error.to_string()));
        }
        let trial = Trial::new(rewrite);
        let gap = match refinement(rewrite).map(|it| it.search(&self.solvers, limit)) {
            Ok(Search::Proved) => return Ok(Verdict::Solved),
            Ok(Search::Refuted(counterexample)) => {
                let (evidence, is_confirmed) = trial.confirm(&counterexample);
                return Err(Refutation {
                    fault: counterexample.fault.into(),
                    evidence,
                    is_confirmed,
                });
            }
            Ok(Search::GaveUp) => Gap::Undecided,
            Err(obstacle) => Gap::Obstacle(obstacle),
        };
        test(&trial, gap).map_err(|evidence| confirmed("a test fails", evidence))
    }

    fn attempt_anew(&self, rewrite: &Rewrite, limit: Duration) -> Option<Verdict> {
        rewrite.verify().ok()?;
        let doubts = match refinement(rewrite) {
            Ok(refinement) => refinement.doubts(),
            // More context may show the length of a copy.
            Err(Obstacle::Opcode(_)) if is_unrolled_copy(rewrite) => return None,
            Err(obstacle) => return test(&Trial::new(rewrite), Gap::Obstacle(obstacle)).ok(),
        };
        if doubts.is_empty() {
            return Some(Verdict::Identical);
        }
        let trial = Trial::new(rewrite);
        if let Outcome::Failed(_) = trial.sample(FIRST_SAMPLES) {
            return None;
        }
        match Answer::of_any(doubts.iter().map(|doubt| self.solvers.check(doubt, limit))) {
            Answer::Unsatisfiable => Some(Verdict::Solved),
            Answer::Satisfiable => None,
            Answer::Unknown => test(&trial, Gap::Undecided).ok(),
        }
    }
}

fn refinement(rewrite: &Rewrite) -> Result<Refinement<'_>, Obstacle> {
    let after = &rewrite.after[0];
    if has_loop(after) {
        return Err(Obstacle::Loop);
    }
    if after.calls.iter().any(|call| matches!(call.callee, Callee::Library(_))) {
        return Err(Obstacle::LibraryCall);
    }
    Refinement::new(rewrite)
}

fn has_loop(func: &Function) -> bool {
    func.block_count() > 1 && legato_optimizer::has_loops(func, &mut Default::default())
}

fn is_unrolled_copy(rewrite: &Rewrite) -> bool {
    let before = &rewrite.before[0];
    let is_copy = |opcode: Opcode| opcode.form().uses.len() == 3 && opcode.has_side_effects();
    instructions(before).any(|inst| is_copy(before[inst].opcode) && before[inst].imm == Imm::None)
}

/// The error describes the inputs for which the test fails.
fn test(trial: &Trial, gap: Gap) -> Result<Verdict, String> {
    match trial.test(SAMPLES) {
        Outcome::Passed { is_exhaustive: true } => Ok(Verdict::TestedExhaustively(gap)),
        Outcome::Passed { is_exhaustive: false } => Ok(Verdict::Tested(gap)),
        Outcome::NotRun => Ok(Verdict::Assumed(gap)),
        Outcome::Failed(evidence) => Err(evidence),
    }
}
