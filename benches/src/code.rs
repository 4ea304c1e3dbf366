//! How fast and how large the compiled programs are, beside those of `llc -O2` and `clang -O2`.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use legato_benches::{Table, geometric_mean};

use crate::programs::{self, Front, Program};
use crate::tools::{Backend, Legato, cached, llvm, measure, output};

const ROUNDS: usize = 7;

struct Outcome {
    seconds: f64,
    bytes: f64,
}

pub fn run(legato: &Legato) -> Result<()> {
    compare(legato, &Backend::FOR_UNOPTIMIZED, Front::Unoptimized)?;
    compare(legato, &Backend::installed(), Front::O2)
}

fn compare(legato: &Legato, backends: &[Backend], front: Front) -> Result<()> {
    let mut rows = Vec::new();
    for program in &programs::ALL {
        eprintln!("running {}", program.name);
        rows.push(build_and_run(legato, backends, program, front)?);
    }
    let times = ratios("Run time", backends, &rows, |outcome| outcome.seconds);
    times.record(&format!("run{}", front.suffix()))?;
    let sizes = ratios("Bytes of code", backends, &rows, |outcome| outcome.bytes);
    sizes.record(&format!("size{}", front.suffix()))
}

/// The outcome of `program` under each back end that accepts it. All must print the same.
fn build_and_run(
    legato: &Legato,
    backends: &[Backend],
    program: &Program,
    front: Front,
) -> Result<Vec<Option<Outcome>>> {
    let module = program.module(front)?;
    let object = cached("code.o")?;
    let mut sizes = Vec::new();
    let mut commands = Vec::new();
    let mut printed = Vec::new();
    for backend in backends {
        if !backend.accepts(legato, &module, &object) {
            sizes.push(None);
            continue;
        }
        let executable = cached(&backend.name())?;
        output(&mut backend.command(legato, &module, &object))?;
        output(Command::new("cc").arg(&object).arg("-o").arg(&executable).arg("-lm"))?;
        sizes.push(Some(code_bytes(&object)?));
        printed.push(output(&mut Command::new(&executable))?.0);
        commands.push(Command::new(executable));
    }
    ensure!(
        printed.iter().all(|text| *text == printed[0]),
        "the builds of {} disagree",
        program.name
    );
    let mut costs = measure(&mut commands, ROUNDS)?.into_iter();
    let outcome =
        |bytes: Option<f64>| Some(Outcome { bytes: bytes?, seconds: costs.next()?.cpu_seconds });
    Ok(sizes.into_iter().map(outcome).collect())
}

/// The size of the text sections of an object.
pub fn code_bytes(object: &Path) -> Result<f64> {
    let (sections, _) = output(llvm("llvm-size").arg("-A").arg(object))?;
    let code = sections.lines().filter(|line| line.starts_with(".text"));
    Ok(code.filter_map(|line| line.split_whitespace().nth(1)?.parse::<f64>().ok()).sum())
}

/// A figure of each back end, divided by that of the last.
fn ratios(
    title: &str,
    backends: &[Backend],
    rows: &[Vec<Option<Outcome>>],
    figure: fn(&Outcome) -> f64,
) -> Table {
    let last = backends.len() - 1;
    let ratio = |row: &Vec<Option<Outcome>>, column: usize| {
        Some(figure(row[column].as_ref()?) / figure(row[last].as_ref()?))
    };
    let cell = |ratio: Option<f64>| ratio.map_or("refused".into(), |ratio| format!("{ratio:.2}"));
    let corner = format!("{title} beside {}", backends[last].name());
    let mut table = Table::new(&corner, backends[..last].iter().map(|backend| backend.name()));
    for (program, row) in programs::ALL.iter().zip(rows) {
        table.row(program.name, (0..last).map(|column| cell(ratio(row, column))));
    }
    let mean = |column| {
        let ratios: Option<Vec<_>> = rows.iter().map(|row| ratio(row, column)).collect();
        cell(ratios.map(|ratios| geometric_mean(&ratios)))
    };
    table.row("**Geometric mean**", (0..last).map(mean));
    table
}
