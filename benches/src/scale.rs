//! Whether time and memory grow in proportion to the input, whatever its shape.

use std::path::PathBuf;
use std::{fs, thread};

use anyhow::{Result, ensure};
use legato_benches::Table;

use crate::shapes::SHAPES;
use crate::tools::{Legato, cached, count_instructions, measure};

const SIZES: [usize; 2] = [5_000, 50_000];
const COUNTED_SIZES: [usize; 2] = [1_000, 10_000];
/// Ten times the input may cost this many times as much.
const LIMIT: f64 = 15.0;
const ROUNDS: usize = 15;

pub fn run(legato: &Legato) -> Result<()> {
    let inputs = [cached("small.ll")?, cached("large.ll")?];
    let object = cached("scale.o")?;
    let columns = ["-O0 at 50,000", "Time", "Memory", "-O2 at 50,000", "Time", "Memory"];
    let mut table = Table::new("Growth from 5,000", columns);
    let mut worst = 0.0f64;
    for (name, shape) in SHAPES {
        for (input, size) in inputs.iter().zip(SIZES) {
            fs::write(input, shape(size))?;
        }
        let mut cells = Vec::new();
        for level in ["-O0", "-O2"] {
            let mut commands = inputs.each_ref().map(|it| legato.command(level, 1, it, &object));
            let costs = measure(&mut commands, ROUNDS)?;
            let small = costs[0];
            let large = costs[1];
            let time = large.cpu_seconds / small.cpu_seconds;
            let memory = large.peak_megabytes / small.peak_megabytes;
            worst = worst.max(time).max(memory);
            cells.push(format!("{:.0} ms", large.cpu_seconds * 1e3));
            cells.extend([time, memory].map(|growth| format!("× {growth:.1}")));
        }
        table.row(name, cells);
    }
    table.record("scale")?;
    ensure!(worst <= LIMIT, "ten times the input costs {worst:.1} times as much");
    Ok(())
}

/// The same by counts of instructions, which no load on the machine changes. The sizes are smaller,
/// since counting is slow.
pub fn run_counted(legato: &Legato) -> Result<()> {
    let inputs = [cached("small.ll")?, cached("large.ll")?];
    let columns = ["-O0 instructions", "Memory", "-O2 instructions", "Memory"];
    let mut table = Table::new("Growth from 1,000 to 10,000", columns);
    let mut worst = 0.0f64;
    for (name, shape) in SHAPES {
        for (input, size) in inputs.iter().zip(COUNTED_SIZES) {
            fs::write(input, shape(size))?;
        }
        let [unoptimized, optimized] = thread::scope(|scope| {
            let inputs = &inputs;
            let threads = ["-O0", "-O2"]
                .map(|level| scope.spawn(move || counted_growth(legato, level, inputs)));
            threads.map(|thread| thread.join().expect("counting does not panic"))
        });
        let growths = [unoptimized?, optimized?].concat();
        worst = growths.iter().copied().fold(worst, f64::max);
        table.row(name, growths.iter().map(|growth| format!("× {growth:.1}")));
    }
    table.record("scale-counted")?;
    ensure!(worst <= LIMIT, "ten times the input costs {worst:.1} times as much");
    Ok(())
}

/// How many times the instructions and the memory of the first input the second one takes.
fn counted_growth(legato: &Legato, level: &str, inputs: &[PathBuf; 2]) -> Result<[f64; 2]> {
    let object = cached(&format!("counted{level}.o"))?;
    let mut commands = inputs.each_ref().map(|input| legato.command(level, 1, input, &object));
    let small = count_instructions(&commands[0])?;
    let large = count_instructions(&commands[1])?;
    let costs = measure(&mut commands, 1)?;
    Ok([large as f64 / small as f64, costs[1].peak_megabytes / costs[0].peak_megabytes])
}
