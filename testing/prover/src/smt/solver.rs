//! Asks Bitwuzla and Z3 whether a formula can hold.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use easy_smt::{Context, ContextBuilder};
use num_bigint::BigUint;
use xxhash_rust::xxh3::xxh3_128;

use super::cases::Amount;
use super::term::{Op, Term};
use super::{bit_vectors, integers};
use crate::memo::Memo;

/// Most formulas take far less than this in the encoding that suits them.
const FIRST_TRY: Duration = Duration::from_millis(500);
/// A context never frees what it has sent, so it is replaced after so many bytes.
const BYTES_PER_PROCESS: usize = 100 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Satisfiable,
    Unsatisfiable,
    Unknown,
}

impl Answer {
    /// Whether any of several formulas can hold. One that is out of time does not end the search,
    /// since a fault may be easy to see in the next.
    pub fn of_any(answers: impl Iterator<Item = Answer>) -> Answer {
        let mut outcome = Answer::Unsatisfiable;
        for answer in answers {
            match answer {
                Answer::Satisfiable => return answer,
                Answer::Unknown => outcome = answer,
                Answer::Unsatisfiable => {}
            }
        }
        outcome
    }
}

/// The values of some terms.
pub type Model = HashMap<Term, BigUint>;

/// The interpreter of the environment that `scripts/install-solvers` makes.
pub fn python() -> PathBuf {
    crate::in_project("target/solvers/bin/python")
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Solver {
    Bitwuzla,
    Z3,
}

struct Process {
    context: Context,
    bytes_sent: usize,
}

thread_local! {
    static PROCESSES: RefCell<HashMap<Solver, Process>> = RefCell::default();
}

/// Decides formulas on any thread, each one once. A `limit` is for one formula in one encoding.
#[derive(Default)]
pub struct Solvers {
    answers: Memo<Answer>,
}

impl Solvers {
    /// Whether some values of its variables make `formula` true.
    pub fn check(&self, formula: &Term, limit: Duration) -> Answer {
        let Some(amount) = Amount::find(formula) else { return self.check_whole(formula, limit) };
        // There are hundreds of cases, and if one is hard, so are the others.
        let by_cases = || {
            let mut answers = amount.cases(formula).map(|case| self.check_whole(&case, limit));
            answers.find(|&answer| answer != Answer::Unsatisfiable).unwrap_or(Answer::Unsatisfiable)
        };
        let text = format!("cases {}", bit_vectors::encode(formula, |_| false));
        self.answers.get(xxh3_128(text.as_bytes()), by_cases)
    }

    fn check_whole(&self, formula: &Term, limit: Duration) -> Answer {
        if formula.as_constant().is_some() {
            return if formula.is_zero() { Answer::Unsatisfiable } else { Answer::Satisfiable };
        }
        let exact = bit_vectors::encode(formula, |_| false);
        self.answers.get(xxh3_128(exact.as_bytes()), || decide(formula, &exact, limit))
    }

    /// What the `wanted` terms are when `formula` is true, if that is found in time.
    pub fn model(&self, formula: &Term, wanted: &[Term], limit: Duration) -> Option<Model> {
        let query = bit_vectors::encode_with(formula, wanted, |_| false);
        if ask(Solver::Bitwuzla, &query.text, limit) != Answer::Satisfiable {
            return None;
        }
        PROCESSES.with_borrow_mut(|processes| {
            let context = &mut processes.get_mut(&Solver::Bitwuzla)?.context;
            let value = |term: &Term| {
                let (_, value) = context.get_value(vec![context.atom(&query.names[term])]).ok()?[0];
                let digits = context.get_atom(value)?.strip_prefix("#b")?;
                Some((term.clone(), BigUint::parse_bytes(digits.as_bytes(), 2)?))
            };
            wanted.iter().map(value).collect()
        })
    }
}

/// Tries the encodings in turn, first briefly.
fn decide(formula: &Term, exact: &str, limit: Duration) -> Answer {
    let brief = FIRST_TRY.min(limit);
    // Often both sides have the same hard operation, and its value does not matter.
    let opaque = bit_vectors::encode(formula, bit_vectors::is_hard);
    if opaque != exact && ask(Solver::Bitwuzla, &opaque, brief) == Answer::Unsatisfiable {
        return Answer::Unsatisfiable;
    }
    let Some(integers) = integers::encode(formula) else {
        return ask(Solver::Bitwuzla, exact, limit);
    };
    let mut encodings = [(Solver::Bitwuzla, exact), (Solver::Z3, &integers)];
    if formula.post_order().iter().any(|term| matches!(term.op(), Op::Div | Op::Rem)) {
        encodings.reverse();
    }
    let limits = if brief < limit { &[brief, limit][..] } else { &[limit] };
    let tries =
        limits.iter().flat_map(|&limit| encodings.map(|(solver, query)| (solver, query, limit)));
    let mut answers = tries.map(|(solver, query, limit)| ask(solver, query, limit));
    answers.find(|&answer| answer != Answer::Unknown).unwrap_or(Answer::Unknown)
}

/// Panics if the solver cannot be run or refuses the query, since no proof can go on then.
fn ask(solver: Solver, query: &str, limit: Duration) -> Answer {
    let answer = PROCESSES.with_borrow_mut(|processes| {
        let reusable = processes.remove(&solver).filter(|it| it.bytes_sent < BYTES_PER_PROCESS);
        let mut process = reusable.map_or_else(|| Process::start(solver), Ok)?;
        // A solver that is out of time ends its process.
        let Some(answer) = process.ask(query, limit)? else { return Ok(Answer::Unknown) };
        processes.insert(solver, process);
        anyhow::Ok(answer)
    });
    answer.unwrap_or_else(|error| panic!("{error:#}"))
}

impl Process {
    fn start(solver: Solver) -> Result<Process> {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("solver.py");
        let name = match solver {
            Solver::Bitwuzla => "bitwuzla",
            Solver::Z3 => "z3",
        };
        let mut builder = ContextBuilder::new();
        builder.solver(python()).solver_args([script.as_os_str(), name.as_ref()]);
        let context = builder.build().with_context(|| format!("{name} does not start"))?;
        Ok(Process { context, bytes_sent: 0 })
    }

    /// `None` if the process has ended.
    fn ask(&mut self, query: &str, limit: Duration) -> Result<Option<Answer>> {
        let context = &mut self.context;
        self.bytes_sent += query.len();
        context.raw_send(context.atom(format!("(reset) {}", limit.as_secs_f64())))?;
        context.raw_send(context.atom(query))?;
        let Ok(response) = context.raw_recv() else { return Ok(None) };
        Ok(Some(match context.get_atom(response) {
            Some("sat") => Answer::Satisfiable,
            Some("unsat") => Answer::Unsatisfiable,
            Some("unknown") => Answer::Unknown,
            _ => bail!("the solver answers {} to {query}", context.display(response)),
        }))
    }
}
