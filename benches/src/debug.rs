//! What `-g` costs, and how much of the variables it locates beside `llc -O2`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use legato_benches::{Table, geometric_mean};

use crate::code::code_bytes;
use crate::programs::{self, Form, Front, Program};
use crate::tools::{Backend, Legato, cached, llvm, measure, output};

const PROGRAMS: [&str; 3] = ["sqlite", "lua", "zlib"];
/// Each level, with the IR that it is meant for.
const LEVELS: [(&str, Front); 2] = [("-O1", Front::DebugO2), ("-O2", Front::DebugUnoptimized)];
const ROUNDS: usize = 7;

pub fn run(legato: &Legato) -> Result<()> {
    let programs: Vec<_> = programs::ALL.iter().filter(|it| PROGRAMS.contains(&it.name)).collect();
    times(legato, &programs)?;
    variables(legato, &programs)
}

fn times(legato: &Legato, programs: &[&Program]) -> Result<()> {
    let object = cached("out.o")?;
    let mut rows = Vec::new();
    for program in programs {
        let mut row = Vec::new();
        for (level, front) in LEVELS {
            for form in [Form::Bitcode, Form::Text] {
                let module = program.module_as(front, form)?;
                check_code_is_same(legato, level, &module)?;
                let mut commands = [(); 2].map(|()| legato.command(level, 1, &module, &object));
                commands[1].arg("-g");
                let costs = measure(&mut commands, ROUNDS)?;
                row.push(costs[1].cpu_seconds / costs[0].cpu_seconds);
            }
        }
        rows.push(row);
    }
    let columns = LEVELS
        .iter()
        .flat_map(|(level, _)| ["bitcode", "text"].map(|form| format!("{level}, {form}")));
    with_means(Table::new("Time with `-g` beside without", columns), programs, &rows)
        .record("debug-time")
}

fn check_code_is_same(legato: &Legato, level: &str, module: &Path) -> Result<()> {
    let object = cached("out.o")?;
    let code = |flags: &[&str]| -> Result<String> {
        output(legato.command(level, 2, module, &object).args(flags))?;
        Ok(output(llvm("llvm-objdump").args(["--full-contents", "--section=.text"]).arg(&object))?
            .0)
    };
    ensure!(code(&[])? == code(&["-g"])?, "-g changes the code of {}", module.display());
    Ok(())
}

fn variables(legato: &Legato, programs: &[&Program]) -> Result<()> {
    let object = cached("out.o")?;
    let mut rows = Vec::new();
    for program in programs {
        let optimized = program.module(Front::DebugO2)?;
        output(&mut Backend::Llc("-O2").command(legato, &optimized, &object))?;
        let peer = located_bytes(&object)?;
        let mut row = Vec::new();
        for (level, front) in LEVELS {
            output(legato.command(level, 2, &program.module(front)?, &object).arg("-g"))?;
            row.push(located_bytes(&object)? / peer);
        }
        rows.push(row);
    }
    let columns = LEVELS.map(|(level, _)| format!("legato {level}"));
    with_means(Table::new("Located bytes beside llc -O2", columns), programs, &rows)
        .record("debug-variables")
}

/// Over all variables, the bytes of code in which they have a location, for each byte of code.
fn located_bytes(object: &Path) -> Result<f64> {
    let (report, _) = output(llvm("llvm-dwarfdump").arg("--statistics").arg(object))?;
    let figures: serde_json::Value = serde_json::from_str(&report)?;
    let mut located = 0.0;
    for kind in ["params", "local_vars"] {
        let key = format!("sum_all_{kind}(#bytes in parent scope covered by DW_AT_location)");
        located +=
            figures[&key].as_f64().with_context(|| format!("llvm-dwarfdump gave no {key}"))?;
    }
    Ok(located / code_bytes(object)?)
}

fn with_means(mut table: Table, programs: &[&Program], rows: &[Vec<f64>]) -> Table {
    let cell = |ratio: f64| format!("{ratio:.2}");
    for (program, row) in programs.iter().zip(rows) {
        table.row(program.name, row.iter().copied().map(cell));
    }
    let mean =
        |column| geometric_mean(&Vec::from_iter(rows.iter().map(|row: &Vec<f64>| row[column])));
    table.row("**Geometric mean**", (0..rows[0].len()).map(mean).map(cell));
    table
}
