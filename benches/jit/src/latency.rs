//! The time from an empty builder to callable code.
//!
//! The two libraries take turns. With one function a turn, each finds the processor's caches full
//! of the other's code, as a JIT does that compiles now and then. With many, it finds its own.

use std::time::Instant;

use anyhow::{Result, ensure};
use legato::{Engine, Level};
use legato_benches::{Table, median};

use crate::peer::Cranelift;
use crate::{Hash, ours, run};

struct Case {
    title: &'static str,
    loops: i64,
    turns: usize,
    functions_per_turn: usize,
}

const CASES: [Case; 3] = [
    Case { title: "One loop, one a turn", loops: 1, turns: 2000, functions_per_turn: 1 },
    Case { title: "One loop, 100 a turn", loops: 1, turns: 20, functions_per_turn: 100 },
    Case { title: "500 loops", loops: 500, turns: 21, functions_per_turn: 1 },
];

pub fn report() -> Result<()> {
    let mut table = Table::new("Microseconds", ["legato", "Cranelift", "Ratio"]);
    for case in &CASES {
        for (level, peer_level) in [(Level::O0, "none"), (Level::O1, "speed"), (Level::O2, "speed")]
        {
            let (ours, theirs) = measure(case, level, peer_level)?;
            let cells =
                [format!("{ours:.0}"), format!("{theirs:.0}"), format!("{:.2}", ours / theirs)];
            table.row(&format!("{}, -{level:?} beside `{peer_level}`", case.title), cells);
        }
    }
    table.record("jit")
}

/// The median times of legato and of Cranelift.
fn measure(case: &Case, level: Level, peer_level: &str) -> Result<(f64, f64)> {
    let engine = Engine::new(&ours::options(level))?;
    let mut peer = Cranelift::new(peer_level)?;
    let mut our_times = Vec::new();
    let mut their_times = Vec::new();
    for turn in 0..case.turns {
        let names: Vec<_> =
            (0..case.functions_per_turn).map(|it| format!("hash{turn}_{it}")).collect();
        let first = take_turn(&names, &mut our_times, |name| ours::add(&engine, name, case.loops))?;
        let second = take_turn(&names, &mut their_times, |name| peer.add(name, case.loops))?;
        ensure!(first == second, "the functions disagree");
    }
    Ok((median(our_times), median(their_times)))
}

/// Adds a function of each name, and gives what they return.
fn take_turn(
    names: &[String],
    microseconds: &mut Vec<f64>,
    mut add: impl FnMut(&str) -> Result<Hash>,
) -> Result<Vec<i64>> {
    let mut results = Vec::new();
    for name in names {
        let start = Instant::now();
        let function = add(name)?;
        microseconds.push(start.elapsed().as_secs_f64() * 1e6);
        results.push(run(function));
    }
    Ok(results)
}
