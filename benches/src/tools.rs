//! Runs compilers and programs, and measures what they take.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use legato_benches::in_project;
use wait4::Wait4;

/// A file that the benchmarks make and keep.
pub fn cached(name: &str) -> Result<PathBuf> {
    let folder = in_project("target/benches");
    fs::create_dir_all(&folder)?;
    Ok(folder.join(name))
}

fn is_installed(name: &str) -> bool {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|at| at.join(name).is_file())
}

/// The newest installed version of one of LLVM's programs.
pub fn llvm(tool: &str) -> Command {
    let mut names = (17..=30).rev().map(|version| format!("{tool}-{version}"));
    Command::new(names.find(|name| is_installed(name)).unwrap_or(tool.into()))
}

/// What a command that must succeed writes to standard output and to standard error.
pub fn output(command: &mut Command) -> Result<(String, String)> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(output.status.success(), "{command:?} failed:\n{errors}");
    Ok((String::from_utf8(output.stdout)?, errors))
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    pub peak_megabytes: f64,
}

/// The least cost of each command. They take turns, so that a slow spell of the machine hits all.
pub fn measure(commands: &mut [Command], rounds: usize) -> Result<Vec<Cost>> {
    let mut costs = commands.iter_mut().map(cost).collect::<Result<Vec<_>>>()?;
    for _ in 1..rounds {
        for (command, least) in commands.iter_mut().zip(&mut costs) {
            let new = cost(command)?;
            least.cpu_seconds = least.cpu_seconds.min(new.cpu_seconds);
            least.wall_seconds = least.wall_seconds.min(new.wall_seconds);
        }
    }
    Ok(costs)
}

fn cost(command: &mut Command) -> Result<Cost> {
    // A child's peak memory starts at its parent's, so that is reset to what is in use.
    fs::write("/proc/self/clear_refs", "5")?;
    let start = Instant::now();
    let child = command.stdout(Stdio::null()).spawn();
    let end = child.with_context(|| format!("cannot run {command:?}"))?.wait4()?;
    ensure!(end.status.success(), "{command:?} failed");
    Ok(Cost {
        cpu_seconds: (end.rusage.utime + end.rusage.stime).as_secs_f64(),
        wall_seconds: start.elapsed().as_secs_f64(),
        peak_megabytes: end.rusage.maxrss as f64 / 1e6,
    })
}

/// How many instructions a command runs, by Valgrind.
pub fn count_instructions(command: &Command) -> Result<u64> {
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]);
    let (_, report) = output(valgrind.arg(command.get_program()).args(command.get_args()))?;
    let count = report.lines().find_map(|line| Some(line.split_once("refs:")?.1));
    Ok(count.context("Valgrind gave no count")?.trim().replace(',', "").parse()?)
}

/// The command under test.
pub struct Legato(PathBuf);

impl Legato {
    /// The one that `LEGATO` names, or else a release build of this repository.
    pub fn build() -> Result<Legato> {
        if let Some(path) = env::var_os("LEGATO") {
            return Ok(Legato(path.into()));
        }
        let arguments = ["build", "--release", "--target-dir", "target"];
        let status = Command::new("cargo").args(arguments).current_dir(in_project("")).status()?;
        ensure!(status.success(), "legato does not build");
        Ok(Legato(in_project("target/release/legato")))
    }

    pub fn command(&self, level: &str, threads: usize, input: &Path, object: &Path) -> Command {
        let mut command = Command::new(&self.0);
        command.args(["compile", level, "-j", &threads.to_string()]);
        command.arg(input).arg("-o").arg(object);
        command
    }

    pub fn cargo(&self) -> Command {
        // The command runs in another folder.
        let mut command = Command::new(self.0.canonicalize().unwrap_or(self.0.clone()));
        command.arg("cargo");
        command
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Backend {
    Legato(&'static str),
    Llc(&'static str),
    /// `clang -O2`: LLVM's optimizer and its code generator.
    Clang,
    Tpde,
}

impl Backend {
    /// Those that optimize their input, and `-O1` to show what that gains. `clang -O2` is last.
    pub const FOR_UNOPTIMIZED: [Backend; 3] =
        [Backend::Legato("-O1"), Backend::Legato("-O2"), Backend::Clang];

    /// All code generators that are installed, with `llc -O2` last.
    pub fn installed() -> Vec<Backend> {
        use Backend::*;
        let all = [Legato("-O0"), Legato("-O1"), Tpde, Llc("-O0"), Llc("-O2")];
        all.into_iter().filter(|&backend| backend != Tpde || is_installed("tpde-llc")).collect()
    }

    pub fn name(self) -> String {
        match self {
            Backend::Legato(level) => format!("legato {level}"),
            Backend::Llc(level) => format!("llc {level}"),
            Backend::Clang => "clang -O2".into(),
            Backend::Tpde => "tpde-llc".into(),
        }
    }

    /// Compiles on one thread.
    pub fn command(self, legato: &Legato, input: &Path, object: &Path) -> Command {
        let mut command = match self {
            Backend::Legato(level) => return legato.command(level, 1, input, object),
            Backend::Llc(_) => llvm("llc"),
            Backend::Clang => llvm("clang"),
            Backend::Tpde => Command::new("tpde-llc"),
        };
        if let Backend::Llc(level) = self {
            command.args([level, "-filetype=obj", "-relocation-model=pic"]);
        } else if self == Backend::Clang {
            command.args(["-O2", "-c", "-w", "-fPIE"]);
        }
        command.arg(input).arg("-o").arg(object);
        command
    }

    /// TPDE refuses some input, which leaves a gap in a table. Any other failure is an error.
    pub fn accepts(self, legato: &Legato, input: &Path, object: &Path) -> bool {
        self != Backend::Tpde || output(&mut self.command(legato, input, object)).is_ok()
    }
}
