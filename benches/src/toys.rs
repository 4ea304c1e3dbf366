//! How fast toy programs are, beside their twins in C under `clang -O2`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use legato_benches::{Table, geometric_mean, in_project};

use crate::tools::{Legato, cached, llvm, measure, output};

const LEVELS: [&str; 3] = ["-O0", "-O1", "-O2"];
const ROUNDS: usize = 5;

pub fn run(legato: &Legato) -> Result<()> {
    let columns = LEVELS.map(|level| format!("legato {level}"));
    let mut table = Table::new("Run time beside the twin", columns);
    let mut rows = Vec::new();
    for program in programs()? {
        let ratios = compare(legato, &program)?;
        let name = program.file_stem().context("a program has a name")?.to_string_lossy();
        table.row(&name, ratios.iter().map(|ratio| format!("{ratio:.2}")));
        rows.push(ratios);
    }
    let mean = |column: usize| {
        let ratios: Vec<f64> = rows.iter().map(|row| row[column]).collect();
        format!("{:.2}", geometric_mean(&ratios))
    };
    table.row("**Geometric mean**", (0..LEVELS.len()).map(mean));
    table.record("toys")
}

fn programs() -> Result<Vec<PathBuf>> {
    let mut programs = Vec::new();
    for entry in fs::read_dir(in_project("benches/toy"))? {
        programs.push(entry?.path());
    }
    programs.retain(|path| path.extension().is_some_and(|extension| extension == "toy"));
    programs.sort();
    Ok(programs)
}

/// The time of `program` at each level, divided by that of its twin. All must print the same.
fn compare(legato: &Legato, program: &Path) -> Result<Vec<f64>> {
    let twin = cached("twin")?;
    let mut clang = llvm("clang");
    // The toy language rounds each product, and so must the twin to print the same.
    clang.args(["-O2", "-ffp-contract=off"]).arg(program.with_extension("c"));
    output(clang.arg("-o").arg(&twin).arg("-lm"))?;
    let (expected, _) = output(&mut Command::new(&twin))?;
    let mut commands = vec![Command::new(twin)];
    for level in LEVELS {
        let object = cached("toy.o")?;
        let executable = cached(&format!("toy{level}"))?;
        output(&mut legato.command(level, 1, program, &object))?;
        output(Command::new("cc").arg(&object).arg("-o").arg(&executable).arg("-lm"))?;
        let (printed, _) = output(&mut Command::new(&executable))?;
        ensure!(printed == expected, "{} at {level} and its twin disagree", program.display());
        commands.push(Command::new(executable));
    }
    let costs = measure(&mut commands, ROUNDS)?;
    Ok(costs[1..].iter().map(|cost| cost.cpu_seconds / costs[0].cpu_seconds).collect())
}
