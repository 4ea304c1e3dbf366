//! Whether the second side of a rewrite refines the first.
//!
//! It does if, for all inputs and all arbitrary bits of its own, the first side has arbitrary bits
//! under which it is undefined, or under which the second side
//!
//! - is defined and gives the same results,
//! - writes the same bytes with the same values, and reads no others,
//! - and keeps each access volatile or atomic that was.
//!
//! "Has arbitrary bits" is a quantifier, which solvers are slow at. So those bits are guessed, and
//! any guess that works is a proof. Only a failure needs a search.

use std::collections::HashSet;
use std::time::Duration;

use legato_mir::Ordering;
use legato_mir::semantics::BitVector;

use crate::guess::{Given, Guess, Landings};
use crate::meaning::{self, Access, Behaviour, Obstacle};
use crate::rewrite::Rewrite;
use crate::smt::{Answer, Model, Op, Solvers, Term, Variable};

/// How many more guesses a search may make.
const GUESSES: usize = 8;

/// What must hold unless the first side is undefined, and what is wrong if it does not.
struct Condition {
    holds: Term,
    fault: &'static str,
}

/// Values under which no choice makes the first side do what the second does.
pub struct Counterexample {
    pub fault: &'static str,
    /// It has a value for each variable, and for each term of `addresses`.
    pub model: Model,
    /// Where the first side reads or writes, and what lies there at first.
    pub bytes: Vec<[Term; 2]>,
}

pub enum Search {
    Proved,
    Refuted(Counterexample),
    GaveUp,
}

pub struct Refinement<'a> {
    rewrite: &'a Rewrite,
    /// The first side under the guess.
    before: Behaviour,
    after: Behaviour,
}

impl<'a> Refinement<'a> {
    pub fn new(rewrite: &'a Rewrite) -> Result<Self, Obstacle> {
        let mut given = Given::default();
        let after = meaning::run(&rewrite.after, &mut given)?;
        let mut guess = Guess::new(Some(&given), None);
        let mut before = meaning::run(&rewrite.before, &mut guess)?;
        if guess.has_open_choices {
            let mut landings = Landings::default();
            for (old, new) in observations(&before, &after) {
                landings.find(&old, 0, &new);
            }
            guess = Guess::new(Some(&given), Some(landings.values()));
            before = meaning::run(&rewrite.before, &mut guess)?;
        }
        Ok(Refinement { rewrite, before, after })
    }

    /// The formulas that must each be unsatisfiable. There are none if the sides are the same terms.
    ///
    /// Each is as small as it can be, so that those of different lanes and steps are often equal.
    pub fn doubts(&self) -> Vec<Term> {
        let variables = |term: &Term| term.variables().collect::<HashSet<Term>>();
        let mut conditions = conditions(&self.before, &self.after);
        conditions.retain(|condition| !condition.holds.is_all_ones());
        if conditions.is_empty() {
            return Vec::new();
        }
        let excuses: Vec<_> =
            self.before.undefined_if.iter().map(|it| (it, variables(it))).collect();
        let doubt = |Condition { holds, .. }: Condition| {
            let own = variables(&holds);
            let bears_on_it =
                |theirs: &HashSet<Term>| theirs.is_empty() || !theirs.is_disjoint(&own);
            let relevant = excuses.iter().filter(|it| bears_on_it(&it.1)).map(|it| it.0.clone());
            Term::any(relevant).or(&holds).not()
        };
        conditions.into_iter().map(doubt).filter(|doubt| !doubt.is_zero()).collect()
    }

    /// Looks for a counterexample. Whenever one only shows that the guess was bad, the choice that
    /// answers it becomes a further guess.
    pub fn search(&self, solvers: &Solvers, limit: Duration) -> Search {
        let run = |values| {
            let mut guess = Guess::new(None, values);
            meaning::run(&self.rewrite.before, &mut guess).expect("it has run before")
        };
        let is_answered = refines(&run(None), &self.after);
        let mut doubt = refines(&self.before, &self.after).not();
        let bytes = initial_bytes(&self.before);
        for _ in 0..=GUESSES {
            match solvers.check(&doubt, limit) {
                Answer::Unsatisfiable => return Search::Proved,
                Answer::Unknown => return Search::GaveUp,
                Answer::Satisfiable => {}
            }
            let conditions = conditions(&self.before, &self.after);
            let mut wanted = [is_answered.post_order(), doubt.post_order()].concat();
            wanted.retain(is_input);
            let inputs = wanted.clone();
            wanted.extend(bytes.iter().flatten().cloned());
            wanted.extend(conditions.iter().map(|it| it.holds.clone()));
            let Some(model) = solvers.model(&doubt, &wanted, limit) else { return Search::GaveUp };

            let is_as_found = |it: &Term| it.equals(&Term::number(model[it].clone(), it.width()));
            let answer = Term::all(inputs.iter().map(is_as_found)).and(&is_answered);
            if solvers.check(&answer, limit) == Answer::Unsatisfiable {
                let broken = conditions.iter().find(|it| model[&it.holds].bits() == 0);
                let fault = broken.expect("a condition is broken").fault;
                return Search::Refuted(Counterexample { fault, model, bytes });
            }
            let choices: Vec<Term> = is_answered.variables().collect();
            let Some(found) = solvers.model(&answer, &choices, limit) else {
                return Search::GaveUp;
            };
            let values =
                found.into_iter().filter_map(|(term, value)| match term.as_variable()? {
                    Variable::Chosen(index) => Some((index, Term::number(value, term.width()))),
                    _ => None,
                });
            doubt = doubt.and(&refines(&run(Some(values.collect())), &self.after).not());
        }
        Search::GaveUp
    }
}

/// Whether the first side has no say in the value of `term`.
fn is_input(term: &Term) -> bool {
    let is_chosen = |it: Term| matches!(it.as_variable(), Some(Variable::Chosen(_)));
    matches!(term.op(), Op::Variable(_) | Op::Byte(_)) && !term.variables().any(is_chosen)
}

fn refines(before: &Behaviour, after: &Behaviour) -> Term {
    let holds = Term::all(conditions(before, after).into_iter().map(|it| it.holds));
    Term::any(before.undefined_if.clone()).or(&holds)
}

/// The addresses that the accesses touch, each once.
fn touched(behaviour: &Behaviour, is_wanted: impl Fn(&Access) -> bool) -> Vec<Term> {
    let mut seen = HashSet::new();
    let accesses = behaviour.memory.accesses.iter().filter(|access| is_wanted(access));
    accesses.flat_map(Access::bytes).filter(|address| seen.insert(address.clone())).collect()
}

fn initial_bytes(behaviour: &Behaviour) -> Vec<[Term; 2]> {
    let with_byte = |address: Term| [address.clone(), meaning::Memory::default().byte(&address)];
    touched(behaviour, |_| true).into_iter().map(with_byte).collect()
}

/// What the two sides leave behind, in pairs that should be equal.
fn observations(before: &Behaviour, after: &Behaviour) -> Vec<(Term, Term)> {
    let results = before.results.iter().cloned().zip(after.results.iter().cloned());
    let written = touched(before, Access::may_write);
    let bytes = written.iter().map(|it| (before.memory.byte(it), after.memory.byte(it)));
    results.chain(bytes).collect()
}

fn conditions(before: &Behaviour, after: &Behaviour) -> Vec<Condition> {
    let mut conditions = Vec::new();
    let mut require = |holds: Term, fault| conditions.push(Condition { holds, fault });
    for is_undefined in after.undefined_if.iter().filter(|it| !before.undefined_if.contains(it)) {
        require(is_undefined.not(), "its behaviour is undefined");
    }

    let covers = |outer: Vec<Term>, inner: Vec<Term>| {
        let same: HashSet<&Term> = outer.iter().collect();
        let others = inner.iter().filter(|address| !same.contains(address));
        Term::all(others.map(|address| Term::any(outer.iter().map(|it| it.equals(address)))))
    };
    // An atomic store may be an exchange.
    let reads = |side| touched(side, |access| !access.writes || access.atomic.is_some());
    let writes = |side| touched(side, |access| access.writes);
    let volatile =
        |side, writes| touched(side, |access| access.volatile && access.writes == writes);
    require(covers(reads(before), reads(after)), "it reads other bytes");
    require(covers(touched(before, Access::may_write), writes(after)), "it writes other bytes");
    require(covers(writes(after), writes(before)), "it leaves bytes unwritten");
    for writes in [false, true] {
        require(covers(volatile(after, writes), volatile(before, writes)), "it is not volatile");
    }
    for access in before.memory.accesses.iter().filter(|access| access.atomic.is_some()) {
        let candidates = after.memory.accesses.iter().filter(|new| is_as_atomic(new, access));
        require(
            Term::any(candidates.map(|new| new.address.equals(&access.address))),
            "it is not atomic",
        );
    }
    for old in &before.allocations {
        let holds_it = |new: &meaning::Allocation| {
            let offset = old.address.sub(&new.address);
            let room = new.size.sub(&offset);
            new.size.is_below(&offset).or(&room.is_below(&old.size)).not()
        };
        // No stack has room for half of all addresses.
        let has_room =
            Term::any(after.allocations.iter().map(holds_it)).or(&old.size.is_negative());
        require(has_room, "it allocates too little");
    }

    for (index, (old, new)) in observations(before, after).into_iter().enumerate() {
        let is_result = index < before.results.len();
        require(
            old.agrees_with(&new),
            if is_result { "a result differs" } else { "it stores another value" },
        );
    }
    conditions
}

/// Whether `new` is one access of the size and the kind of `old`, and at least as ordered.
fn is_as_atomic(new: &Access, old: &Access) -> bool {
    let is_ordered = match (new.atomic, old.atomic) {
        (Some(_), Some(Ordering::Relaxed)) | (Some(Ordering::Sequential), _) => true,
        (new, old) => new == old,
    };
    let is_whole = new.is_update || !old.is_update;
    is_ordered && is_whole && new.size == old.size && new.writes == old.writes
}
