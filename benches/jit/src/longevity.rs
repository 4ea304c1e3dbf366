//! What many functions cost in memory, and what they do to the host's panics.
//!
//! Each measurement has a process to itself, so that none gets memory that another has freed.

use std::collections::VecDeque;
use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use legato::{Engine, Level, ModuleBuilder, Target};
use legato_benches::{Table, median};

use crate::peer::Cranelift;
use crate::{ours, run};

pub const IN_CHILD: &str = "--measure";

const LIVE: usize = 200_000;
const CHURNED: usize = 1_000_000;
/// How many functions are live while others come and go.
const WINDOW: usize = 1000;

pub fn report() -> Result<()> {
    let columns = ["Bytes each", "Host panic", "Right after an add"];
    let mut table = Table::new("200,000 live functions", columns);
    for (title, name) in [
        ("`Engine`", "engine"),
        ("`Engine` with redefinition", "redefinable"),
        ("A `Jit` for each", "jits"),
        ("Cranelift, which has no unwind tables", "cranelift"),
    ] {
        table.row(title, measure(name)?);
    }
    table.record("jit-live")?;

    let columns = ["Resident kB after 100,000", "After 1,000,000", "Ratio"];
    let mut table = Table::new("Functions", columns);
    table.row("Added and removed", measure("remove")?);
    table.row("Redefined and freed", measure("redefine")?);
    table.record("jit-churn")
}

fn measure(name: &str) -> Result<Vec<String>> {
    let output = Command::new(std::env::current_exe()?).args([IN_CHILD, name]).output()?;
    ensure!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.split_whitespace().map(String::from).collect())
}

/// Prints the cells of one row.
pub fn measure_in_child(name: &str) -> Result<()> {
    let options = ours::options(Level::O1);
    let engine = Engine::new(&options)?;
    match name {
        "engine" => keep_live(|name| Ok(run(ours::add(&engine, name, 1)?))),
        "redefinable" => {
            let engine = engine.with_redefinition();
            keep_live(|name| Ok(run(ours::add(&engine, name, 1)?)))
        }
        "jits" => {
            let mut jits = Vec::new();
            keep_live(|name| {
                let module = ours::build(ModuleBuilder::new(Target::host()?), name, 1)?;
                let jit = module.jit(&options, &[])?;
                // SAFETY: this is the function's signature, and `jit` outlives the call.
                let hash = run(unsafe { jit.function(name)? });
                jits.push(jit);
                Ok(hash)
            })
        }
        "cranelift" => {
            let mut peer = Cranelift::new("speed")?;
            keep_live(|name| Ok(run(peer.add(name, 1)?)))
        }
        "remove" => {
            let mut live = VecDeque::new();
            churn(|number, loops| {
                let name = format!("hash{number}");
                run(ours::add(&engine, &name, loops)?);
                live.push_back(name);
                if live.len() > WINDOW {
                    let oldest = live.pop_front().expect("the window is full");
                    // SAFETY: nothing is running.
                    unsafe { engine.remove(&[&oldest])? };
                }
                Ok(())
            })
        }
        "redefine" => {
            let engine = engine.with_redefinition();
            churn(|number, loops| {
                let name = format!("hash{}", number % WINDOW);
                engine.redefine(&ours::build(engine.builder(), &name, loops)?)?;
                // SAFETY: this is the function's signature, and afterwards nothing is running.
                unsafe {
                    run(engine.function(&name)?);
                    engine.free_superseded();
                }
                Ok(())
            })
        }
        _ => bail!("there is no measurement {name:?}"),
    }
}

/// `add` adds a function of this name, and calls it.
fn keep_live(mut add: impl FnMut(&str) -> Result<i64>) -> Result<()> {
    let alone = time_panics(|| Ok(()))?;
    let before = resident_bytes()?;
    let mut names = (0..).map(|number| format!("hash{number}"));
    for name in names.by_ref().take(LIVE) {
        add(&name)?;
    }
    let bytes = (resident_bytes()? - before) / LIVE;
    let among = time_panics(|| Ok(()))?;
    let after_add = time_panics(|| add(&names.next().expect("they never end")).map(drop))?;
    println!("{bytes} {:.2} {:.2}", among / alone, after_add / alone);
    Ok(())
}

/// `step` gets the number of the function, and how many loops that is to have.
fn churn(mut step: impl FnMut(usize, i64) -> Result<()>) -> Result<()> {
    let mut early = 0;
    for number in 0..CHURNED {
        if number == CHURNED / 10 {
            early = resident_bytes()?;
        }
        // Sizes vary, so that the gaps do too.
        step(number, 1 + (number % 7 / 3) as i64)?;
    }
    let late = resident_bytes()?;
    println!("{} {} {:.2}", early / 1000, late / 1000, late as f64 / early as f64);
    Ok(())
}

/// The median time of a panic that follows `prepare`, in the best of many rounds.
fn time_panics(mut prepare: impl FnMut() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    let mut best = f64::INFINITY;
    while start.elapsed().as_secs() < 2 {
        let times = (0..101).map(|_| prepare().map(|()| time_panic()));
        best = best.min(median(times.collect::<Result<_>>()?));
    }
    Ok(best)
}

fn time_panic() -> f64 {
    #[inline(never)]
    fn fail() {
        std::panic::resume_unwind(Box::new(()));
    }
    let start = Instant::now();
    let caught = std::panic::catch_unwind(black_box(fail as fn()));
    assert!(caught.is_err());
    start.elapsed().as_secs_f64()
}

fn resident_bytes() -> Result<usize> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    let kibibytes = line.and_then(|line| line.split_whitespace().next()).context("no VmRSS")?;
    Ok(kibibytes.parse::<usize>()? * 1024)
}
