//! The command behind `scripts/prove`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use legato_prover::inputs::{self, Amounts, Job};
use legato_prover::{Machine, Scope, Session, page, python};

const REPORT_INTERVAL: Duration = Duration::from_secs(10);
/// Terms are freed recursively, and some are thousands of operations deep.
const STACK_BYTES: usize = 1 << 28;

/// Proves the steps of the legalizer and the combiner. docs/proofs.md has the method.
#[derive(Parser)]
#[command(name = "scripts/prove", bin_name = "scripts/prove")]
struct Arguments {
    /// Only these rules: a name from docs/proofs.md, a word of one such as widen_scalar, an opcode
    /// of the legalizer such as G_ROTL, or a place such as baseline.rs:72
    rules: Vec<String>,
    /// Only the first few steps of each rule
    #[arg(long)]
    quick: bool,
    /// Write the results of a full run to docs/proofs.md
    #[arg(long, conflicts_with_all = ["rules", "quick"])]
    record: bool,
    /// Also take the steps of this file of LLVM IR
    #[arg(long, value_name = "FILE")]
    module: Vec<PathBuf>,
}

fn main() -> ExitCode {
    prove(&Arguments::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn prove(arguments: &Arguments) -> Result<ExitCode> {
    ensure!(python().exists(), "the solvers are missing: run scripts/install-solvers");
    let modules = arguments.module.iter().map(|path| inputs::read_module(path));
    let modules = modules.collect::<Result<Vec<_>>>()?;
    let patterns = arguments.rules.clone();
    let amounts = if arguments.quick { Amounts::QUICK } else { Amounts::FULL };
    let scope = if arguments.quick { Scope::quick(patterns) } else { Scope::full(patterns) };
    let machines = Machine::all();
    let session = Session::new(&machines, scope);
    for pattern in &arguments.rules {
        let exists = session.rules().any(|rule| rule.matches(pattern));
        ensure!(exists, "there is no rule `{pattern}`: docs/proofs.md lists them");
    }
    run(&session, &inputs::jobs(&session, &machines, amounts, modules));

    let ledger = session.finish();
    if !arguments.rules.is_empty() {
        println!("{}", page::rules(&ledger, None));
    }
    println!("{}", page::summary(&ledger));
    let is_full = !arguments.quick && arguments.rules.is_empty();
    let problems = ledger.problems(is_full);
    for problem in &problems {
        println!("error: {problem}\n");
    }
    if !problems.is_empty() {
        return Ok(ExitCode::FAILURE);
    }
    if arguments.record {
        page::record(&ledger)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Runs the jobs on all cores, and reports how far they are.
fn run(session: &Session, jobs: &[Job]) {
    // A panic is a bug in a pass or in the prover, and the other threads need not go on.
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        print_panic(panic);
        std::process::exit(101);
    }));
    let start = Instant::now();
    let taken = AtomicUsize::new(0);
    let work = || {
        while !session.is_satisfied()
            && let Some(job) = jobs.get(taken.fetch_add(1, Relaxed))
        {
            job(session);
        }
    };
    let report = || {
        let (steps, wrong) = session.progress();
        let wrong = if wrong.is_empty() { "none".into() } else { wrong.join(", ") };
        let seconds = start.elapsed().as_secs();
        let taken = taken.load(Relaxed).min(jobs.len());
        eprintln!(
            "{seconds:5} s  job {taken} of {}  {steps} distinct steps  wrong rules: {wrong}",
            jobs.len()
        );
    };
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|it| spawn(it).expect("a thread starts")).collect();
        let mut reported = start;
        while workers.iter().any(|worker| !worker.is_finished()) {
            thread::sleep(REPORT_INTERVAL / 100);
            if reported.elapsed() >= REPORT_INTERVAL {
                reported = Instant::now();
                report();
            }
        }
    });
    report();
}
