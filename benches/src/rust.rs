//! A clean build of a Rust program, by plain Cargo and by `legato cargo`.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use legato_benches::{Table, in_project};

use crate::tools::{Legato, cached, measure, output};

struct Build {
    uses_legato: bool,
    arguments: &'static [&'static str],
    /// Where its program lies in the target folder.
    folder: &'static str,
}

const BUILDS: [Build; 4] = [
    Build { uses_legato: false, arguments: &[], folder: "debug" },
    Build { uses_legato: true, arguments: &[], folder: "legato/debug" },
    Build { uses_legato: true, arguments: &["-O2"], folder: "legato-O2/debug" },
    Build { uses_legato: false, arguments: &["--release"], folder: "release" },
];
const BUILD_ROUNDS: usize = 2;
const RUN_ROUNDS: usize = 5;

pub fn run(legato: &Legato) -> Result<()> {
    let project = in_project("benches/rust");
    let target = cached("rust")?;
    output(Command::new("cargo").args(["fetch", "--locked"]).current_dir(&project))?;

    let mut builds = BUILDS.map(|build| {
        let mut cargo = if build.uses_legato { legato.cargo() } else { Command::new("cargo") };
        cargo.args(["build", "--quiet", "--locked"]).args(build.arguments);
        cargo.current_dir(&project).env("CARGO_TARGET_DIR", &target);
        cargo
    });
    let mut seconds = [f64::INFINITY; BUILDS.len()];
    for _ in 0..BUILD_ROUNDS {
        if target.exists() {
            fs::remove_dir_all(&target)?;
        }
        for (least, cost) in seconds.iter_mut().zip(measure(&mut builds, 1)?) {
            *least = least.min(cost.cpu_seconds);
        }
    }

    let mut programs = BUILDS.map(|build| Command::new(target.join(build.folder).join("workload")));
    let expected = output(&mut programs[0])?;
    for program in &mut programs {
        ensure!(output(program)? == expected, "{program:?} prints something else");
    }
    let runs = measure(&mut programs, RUN_ROUNDS)?;

    let mut table = Table::new("CPU time", ["Build", "Beside `cargo build`", "Run", "Speed-up"]);
    for (index, build) in BUILDS.into_iter().enumerate() {
        let start = if build.uses_legato { "legato cargo build" } else { "cargo build" };
        let name = [&[start], build.arguments].concat().join(" ");
        let cells = [
            format!("{:.1} s", seconds[index]),
            format!("{:.2}", seconds[index] / seconds[0]),
            format!("{:.0} ms", runs[index].cpu_seconds * 1e3),
            format!("{:.1}", runs[0].cpu_seconds / runs[index].cpu_seconds),
        ];
        table.row(&format!("`{name}`"), cells);
    }
    table.record("rust")
}
