//! The time and memory from file to object.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use legato_benches::{Table, geometric_mean, in_project, is_recording, median};

use crate::chart;
use crate::programs::{self, Form, Front, SQLITE};
use crate::tools::{Backend, Cost, Legato, cached, measure, output};

/// Each level, with the IR that it is meant for.
const LEVELS: [(&str, Front); 3] =
    [("-O0", Front::O2), ("-O1", Front::O2), ("-O2", Front::Unoptimized)];
const ROUNDS: usize = 3;
/// For the measurements of legato alone, which are quick.
const RUNS: usize = 15;

pub fn run(legato: &Legato) -> Result<()> {
    let mut backends = Backend::installed();
    compare(legato, &backends, Front::O2, Form::Bitcode)?;
    compare(legato, &backends, Front::O2, Form::Text)?;
    compare(legato, &Backend::FOR_UNOPTIMIZED, Front::Unoptimized, Form::Text)?;
    // Nobody gives unoptimized IR to an optimizing code generator.
    backends.retain(|backend| !matches!(backend, Backend::Legato("-O1") | Backend::Llc("-O2")));
    compare(legato, &backends, Front::O0, Form::Bitcode)?;
    compare(legato, &backends, Front::O0, Form::Text)?;
    passes(legato)?;
    threads(legato)
}

/// Measures each back end on the IR that clang makes of each program in the manner of `front`.
fn compare(legato: &Legato, backends: &[Backend], front: Front, form: Form) -> Result<()> {
    let modules: Result<Vec<_>> =
        programs::ALL.iter().map(|it| it.module_as(front, form)).collect();
    let modules = modules?;
    let names: Vec<_> = backends.iter().map(|backend| backend.name()).collect();
    let (title, name) = match form {
        Form::Text => (front.title(), format!("compile{}", front.suffix())),
        Form::Bitcode => (front.title() + ", as bitcode", format!("bitcode{}", front.suffix())),
    };
    let mut table = Table::new(&title, &names);
    let mut rows = Vec::new();
    for (program, module) in programs::ALL.iter().zip(&modules) {
        let costs = costs(legato, backends, module)?;
        let cell =
            |cost: Cost| format!("{:.0} ms, {:.0} MB", cost.cpu_seconds * 1e3, cost.peak_megabytes);
        table.row(program.name, costs.iter().map(|cost| cost.map_or("refused".into(), cell)));
        rows.push(costs);
    }
    for (base, backend) in backends.iter().enumerate() {
        if let Backend::Llc(_) | Backend::Clang = backend {
            let cell = |column| match mean_time_ratio(&rows, column, base) {
                Some(ratio) => format!("{ratio:.3}"),
                None => String::new(),
            };
            table.row(&format!("**Time beside {}**", names[base]), (0..backends.len()).map(cell));
        }
    }
    if is_recording() && front == Front::O2 && form == Form::Bitcode {
        draw_chart(&names, &rows[0])?;
    }
    table.record(&name)
}

/// What compiling `module` costs with each back end that accepts it.
fn costs(legato: &Legato, backends: &[Backend], module: &Path) -> Result<Vec<Option<Cost>>> {
    let object = cached("out.o")?;
    let accepted: Vec<_> =
        backends.iter().filter(|backend| backend.accepts(legato, module, &object)).collect();
    let mut commands: Vec<_> =
        accepted.iter().map(|backend| backend.command(legato, module, &object)).collect();
    let measured = measure(&mut commands, ROUNDS)?;
    let cost = |backend| Some(measured[accepted.iter().position(|&it| it == backend)?]);
    Ok(backends.iter().map(cost).collect())
}

/// The time of one column divided by that of `base`, over all rows, unless either has a gap.
fn mean_time_ratio(rows: &[Vec<Option<Cost>>], column: usize, base: usize) -> Option<f64> {
    let mut ratios = Vec::new();
    for row in rows {
        ratios.push(row[column]?.cpu_seconds / row[base]?.cpu_seconds);
    }
    Some(geometric_mean(&ratios))
}

/// Draws the manual's chart from each back end's name and its cost for SQLite.
fn draw_chart(names: &[String], costs: &[Option<Cost>]) -> Result<()> {
    let mut bars = Vec::new();
    for (name, cost) in names.iter().zip(costs) {
        if let Some(cost) = cost {
            bars.push((name.as_str(), cost.cpu_seconds));
        }
    }
    let title = "SQLite, from optimized bitcode to an object, on one thread";
    Ok(fs::write(in_project("docs/compile-time.svg"), chart::bars(title, &bars))?)
}

/// The time of each phase on SQLite, for each instruction of its LLVM IR.
fn passes(legato: &Legato) -> Result<()> {
    let object = cached("out.o")?;
    let is_instruction = |line: &&str| line.starts_with("  ") && !line.starts_with("   ");
    let mut inputs = Vec::new();
    for (level, front) in LEVELS {
        let module = SQLITE.module(front)?;
        let count = fs::read_to_string(&module)?.lines().filter(is_instruction).count() as f64;
        inputs.push((level, module, count));
    }
    // For each pass, its times at each level.
    let mut passes: Vec<(String, [Vec<f64>; LEVELS.len()])> = Vec::new();
    // The levels take turns. -O2 starts, since it has all passes and so fixes the order of the rows.
    let turns = inputs.iter().enumerate().rev().cycle().take(LEVELS.len() * RUNS);
    for (column, (level, module, count)) in turns {
        let (_, report) = output(legato.command(level, 1, module, &object).arg("--time-passes"))?;
        // The passes of a phase are indented under it.
        for line in report.lines().filter(|line| !line.contains(" ms    ")) {
            let (time, name) = line.split_once(" ms ").context("a pass has no time")?;
            let index = passes.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
                passes.push((name.into(), Default::default()));
                passes.len() - 1
            });
            passes[index].1[column].push(time.trim().parse::<f64>()? * 1e6 / count);
        }
    }
    let columns = inputs.iter().map(|(level, _, count)| format!("{level}, of {count}"));
    let mut table = Table::new("Nanoseconds for each instruction", columns);
    for (name, levels) in passes {
        let cell = |times: Vec<f64>| if times.is_empty() { 0.0 } else { median(times).round() };
        table.row(name.trim(), levels.map(cell));
    }
    table.record("passes")
}

/// What a second thread gains on SQLite.
fn threads(legato: &Legato) -> Result<()> {
    let object = cached("out.o")?;
    let mut table = Table::new("SQLite", ["One thread", "Two threads", "Speed-up"]);
    for (level, front) in LEVELS {
        let module = SQLITE.module(front)?;
        let mut commands = [1, 2].map(|threads| legato.command(level, threads, &module, &object));
        let costs = measure(&mut commands, RUNS)?;
        let one = costs[0].wall_seconds * 1e3;
        let two = costs[1].wall_seconds * 1e3;
        table.row(
            level,
            [format!("{one:.0} ms"), format!("{two:.0} ms"), format!("{:.2}", one / two)],
        );
    }
    table.record("threads")
}
