//! Runs the passes on functions, and has each of their steps judged.

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use legato_legalizer::Legalizer;
use legato_mir::cfg::Analyses;
use legato_mir::{AppliedRule, Function, Observer, Opcode, Signature, Step};
use legato_optimizer::Combiner;
use xxhash_rust::xxh3::xxh3_128;

use crate::catalog::{Catalog, REBUILD_ARTIFACT, SPLIT_SIGNATURE};
use crate::ledger::{Account, Failure, Ledger};
use crate::meaning::Obstacle;
use crate::memo::Memo;
use crate::prover::{Gap, Prover, Verdict};
use crate::rebuilds::Rebuilds;
use crate::rewrite::{Context, Replacement, Rewrite, Site};
use crate::{Machine, Rule, calls};

/// Once a rule has a proved step and has taken twice the time limit, a formula gets this part of it.
const SHORTENED: u32 = 10;

/// How much a run proves.
#[derive(Clone)]
pub struct Scope {
    /// What [`Rule::matches`]. Without any, all rules are proved.
    pub patterns: Vec<String>,
    /// The most distinct steps of one rule.
    pub steps_per_rule: usize,
    /// For one formula.
    pub time_limit: Duration,
}

impl Scope {
    pub fn full(patterns: Vec<String>) -> Scope {
        Scope { patterns, steps_per_rule: usize::MAX, time_limit: Duration::from_secs(20) }
    }

    pub fn quick(patterns: Vec<String>) -> Scope {
        Scope { patterns, steps_per_rule: 20, time_limit: Duration::from_millis(300) }
    }
}

pub struct Session {
    catalog: Catalog,
    scope: Scope,
    prover: Prover,
    /// One for each rule of the catalog that is in scope.
    accounts: Vec<Option<Mutex<Account>>>,
    /// The signatures whose calls have been judged, with each rule.
    signatures: Memo<()>,
}

/// A rule's step on a machine.
#[derive(Clone, Copy)]
struct Subject<'a> {
    index: usize,
    rule: AppliedRule<'a>,
    machine: &'static str,
    time_limit: Duration,
    start: Instant,
}

impl Session {
    pub fn new(machines: &[Machine], scope: Scope) -> Session {
        let catalog = Catalog::new(machines);
        let patterns = &scope.patterns;
        let is_wanted =
            |rule: &Rule| patterns.is_empty() || patterns.iter().any(|it| rule.matches(it));
        Session {
            accounts: catalog.rules.iter().map(|it| is_wanted(it).then(Mutex::default)).collect(),
            catalog,
            scope,
            prover: Prover::default(),
            signatures: Memo::default(),
        }
    }

    /// The rules that are in scope.
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.catalog.rules.iter().zip(&self.accounts).filter(|it| it.1.is_some()).map(|it| it.0)
    }

    /// How many distinct steps have been judged so far, and the names of the rules that are wrong.
    pub fn progress(&self) -> (usize, Vec<&str>) {
        let mut steps = 0;
        let mut wrong = Vec::new();
        for (index, rule) in self.catalog.rules.iter().enumerate() {
            let Some(account) = self.account(index) else { continue };
            steps += account.tally.steps();
            if account.failure.is_some() {
                wrong.push(rule.name.as_str());
            }
        }
        (steps, wrong)
    }

    /// Whether no rule wants more steps.
    pub fn is_satisfied(&self) -> bool {
        (0..self.accounts.len())
            .filter_map(|index| self.account(index))
            .all(|it| !self.wants_more(&it))
    }

    pub fn finish(self) -> Ledger {
        let accounts = self.accounts.into_iter().map(|it| it?.into_inner().ok());
        let rules = self.catalog.rules.into_iter().zip(accounts);
        Ledger(rules.filter_map(|(rule, account)| Some((rule, account?))).collect())
    }

    /// Legalizes `func`, and says whether the machine has taken it.
    pub fn legalize(&self, machine: Machine, func: &mut Function) -> bool {
        let mut watcher = Watcher::new(self, machine, func);
        let observer: Observer = &mut |func, step| watcher.watch(func, step);
        Legalizer::default()
            .run(func, machine.rules, &mut Analyses::default(), Some(observer))
            .is_ok()
    }

    /// Has `run` combine `func`, which has no unreachable code.
    pub fn combine(
        &self,
        machine: Machine,
        func: &mut Function,
        run: impl FnOnce(&mut Combiner, &mut Function, &mut Analyses, Option<Observer>),
    ) {
        let mut watcher = Watcher::new(self, machine, func);
        let observer: Observer = &mut |func, step| watcher.watch(func, step);
        run(&mut Combiner::default(), func, &mut Analyses::default(), Some(observer));
    }

    /// Judges what `claim` gives as a step of the rule with this name, if that wants more steps.
    pub fn claim(&self, name: &'static str, claim: impl FnOnce() -> Option<Rewrite>) {
        if let Some(subject) = self.subject(AppliedRule::named(name), "any machine")
            && let Some(rewrite) = claim()
        {
            self.judge(subject, &rewrite);
        }
    }

    fn account(&self, index: usize) -> Option<MutexGuard<'_, Account>> {
        Some(self.accounts[index].as_ref()?.lock().expect("no thread panics"))
    }

    fn wants_more(&self, account: &Account) -> bool {
        account.tally.steps() < self.scope.steps_per_rule && !account.is_refuted_enough()
    }

    /// `None` if no more steps of the rule are wanted.
    fn subject<'a>(&self, rule: AppliedRule<'a>, machine: &'static str) -> Option<Subject<'a>> {
        let index = self.catalog.find(&rule);
        let account = self.account(index).filter(|account| self.wants_more(account))?;
        let is_hard = account.tally.proved() > 0 && account.time > 2 * self.scope.time_limit;
        let time_limit =
            if is_hard { self.scope.time_limit / SHORTENED } else { self.scope.time_limit };
        Some(Subject { index, rule, machine, time_limit, start: Instant::now() })
    }

    fn record(&self, subject: Subject, digest: u128, outcome: Result<Verdict, Failure>) {
        let mut account = self.account(subject.index).expect("it is in scope");
        account.time += subject.start.elapsed();
        account.record(digest, outcome);
    }

    fn assume(&self, subject: Subject, digest: u128, opcode: Opcode) {
        self.record(subject, digest, Ok(Verdict::Assumed(Gap::Obstacle(Obstacle::Opcode(opcode)))));
    }

    fn judge(&self, subject: Subject, rewrite: &Rewrite) {
        let digest = rewrite.digest();
        if self.account(subject.index).is_some_and(|account| account.has(digest)) {
            return;
        }
        let outcome =
            self.prover.judge(rewrite, subject.time_limit).map_err(|refutation| Failure {
                built_at: subject.rule.built_at.map(|it| format!("{}:{}", it.file(), it.line())),
                machine: subject.machine,
                mir: rewrite.to_string(),
                size: rewrite.size(),
                refutation,
            });
        self.record(subject, digest, outcome);
    }

    /// Judges a step in the least context in which it holds.
    fn judge_site(&self, subject: Subject, site: &Site) {
        let (last, earlier) = Context::ALL.split_last().expect("there are contexts");
        for &context in earlier {
            let rewrite = match site.rewrite(context) {
                Ok(rewrite) => rewrite,
                Err(opcode) => {
                    let replaced = site.replacements[0].replaced;
                    let step = (opcode, site.func.types(replaced), site.func[replaced].imm);
                    return self.assume(subject, xxh3_128(format!("{step:?}").as_bytes()), opcode);
                }
            };
            let digest = rewrite.digest();
            if let Some(verdict) = self.prover.attempt(&rewrite, digest, subject.time_limit) {
                return self.record(subject, digest, Ok(verdict));
            }
        }
        self.judge(subject, &site.rewrite(*last).expect("it was cut out in less context"));
    }

    fn judge_signature(&self, subject: Subject, machine: Machine, signature: &Signature) {
        let key = xxh3_128(format!("{} {} {signature:?}", subject.index, machine.name).as_bytes());
        self.signatures.get(key, || match calls::round_trip(machine, signature) {
            Some(rewrite) => self.judge(subject, &rewrite),
            None => self.assume(subject, key, Opcode::Call),
        });
    }
}

/// Follows the steps of one pass over one function.
struct Watcher<'a> {
    session: &'a Session,
    machine: Machine,
    /// What the function had when the pass began.
    signature: Signature,
    rebuilds: Rebuilds,
}

impl<'a> Watcher<'a> {
    fn new(session: &'a Session, machine: Machine, func: &Function) -> Self {
        Watcher {
            session,
            machine,
            signature: func.signature.clone(),
            rebuilds: Rebuilds::new(func, machine),
        }
    }

    fn watch(&mut self, func: &Function, step: Step) {
        let Some(rule) = step.rule else { return };
        let Some(subject) = self.session.subject(rule, self.machine.name) else { return };
        let replaced = step.replaced.filter(|_| rule.name != SPLIT_SIGNATURE);
        let Some(replaced) = replaced else {
            return self.session.judge_signature(subject, self.machine, &self.signature);
        };
        let replacement = Replacement { replaced, made: step.made };
        let replacements = std::slice::from_ref(&replacement);
        let site = Site { func, replacements, known_bits: rule.known_bits, rebuilding: None };
        match func[replaced].opcode {
            Opcode::Call | Opcode::Invoke => {
                let signature = calls::signature_of(func, replaced);
                self.session.judge_signature(subject, self.machine, &signature);
            }
            opcode @ (Opcode::VaArg | Opcode::VaCopy) => {
                let mut rewrite = site.rewrite(Context::NONE).expect("it names nothing");
                match calls::specification(self.machine, func, replaced) {
                    Some(specification) => {
                        rewrite.before = vec![specification];
                        self.session.judge(subject, &rewrite);
                    }
                    None => self.session.assume(subject, rewrite.digest(), opcode),
                }
            }
            _ if rule.name == REBUILD_ARTIFACT => {
                self.rebuilds
                    .add(func, replacement.clone(), |site| self.session.judge_site(subject, site));
            }
            _ => self.session.judge_site(subject, &site),
        }
    }
}
