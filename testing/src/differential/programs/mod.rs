//! Random programs that give the optimizer work: small functions that call each other, memory that is
//! reached in several ways, branches that repeat a test, and loops of many shapes.
//!
//! They go to legato as C++ through clang, with no pass run, or through the builder, and gcc is the
//! judge. `tests/differential` also has the interpreter judge what the builder makes.

mod generate;
mod source;
pub mod syntax;

use std::path::{Path, PathBuf};
use std::process::Command;

pub use generate::generate;

use super::batch::MODULE;
use super::{Batch, Generator, Lines, Options, Outcome, Runtime};
use crate::suite::{CLANG, LLC, Machine};

const DRIVER: &str = include_str!("driver.c");
const SOURCE: &str = "programs.cpp";
/// What gives the source one meaning for all compilers.
const DIALECT: [&str; 4] = ["-w", "-std=c++20", "-fwrapv", "-ffp-contract=off"];

/// A program as C++, to be read when it fails.
pub fn describe(program: &syntax::Program) -> String {
    source::prelude() + &source::program(0, program)
}

/// Gives the object of the functions `caseN`, made through legato's builder from these seeds.
pub type Build = fn(&[u64], Machine, Options) -> Outcome<Vec<u8>>;

/// How the programs reach legato.
enum Route {
    /// As clang's LLVM IR, for this command. There is MIR after each of `passes`.
    Clang {
        legato: PathBuf,
        passes: Vec<&'static str>,
    },
    Builder(Build),
}

pub struct Programs {
    route: Route,
    host: Runtime,
    target: Runtime,
}

impl Programs {
    pub fn new(legato: PathBuf, passes: Vec<&'static str>, machine: Machine) -> Programs {
        Programs::by_route(Route::Clang { legato, passes }, machine)
    }

    pub fn built(build: Build, machine: Machine) -> Programs {
        Programs::by_route(Route::Builder(build), machine)
    }

    fn by_route(route: Route, machine: Machine) -> Programs {
        let [host, target] =
            [Machine::host(), machine].map(|machine| Runtime::new(machine, DRIVER).for_cpp());
        Programs { route, host, target }
    }

    pub fn tools(machine: Machine) -> Vec<&'static str> {
        let host = Machine::host();
        [machine.tools(), host.tools(), vec![machine.gxx, host.gxx, CLANG, LLC]].concat()
    }

    /// What the batch prints if the MIR after `pass` is compiled at `-O0`.
    fn run_after(
        &self,
        legato: &Path,
        batch: &Batch,
        options: Options,
        pass: &str,
    ) -> Outcome<Lines> {
        let mir = format!("{pass}.mir");
        let compile = |arguments: &[&str]| {
            let mut legato = Command::new(legato);
            batch
                .execute(legato.args(["compile", "--verify", "--cpu", options.cpu]).args(arguments))
        };
        compile(&[MODULE, options.level, "--emit", "mir", "--stop-after", pass, "-o", &mir])?;
        compile(&[&mir, "-O0", "-o", "legato.o"])?;
        self.target.run(batch, "legato.o")
    }
}

impl Generator for Programs {
    fn options(&self) -> Vec<Options> {
        let cpus = self.target.machine.cpus();
        let mut options = Options::for_cpus(&cpus[..1]);
        options.extend(cpus[1..].last().map(|&cpu| Options { level: "-O2", cpu }));
        options
    }

    fn prepare(&self, batch: &Batch) -> Outcome<Lines> {
        let mut text = source::prelude();
        for (index, &seed) in batch.seeds.iter().enumerate() {
            text += &source::program(index, &generate(seed, true));
        }
        batch.write(SOURCE, &text);
        let triple = self.target.machine.triple;
        let flags = ["-O2", "-Xclang", "-disable-llvm-passes", "-target", triple];
        if let Route::Clang { .. } = self.route {
            batch.translate(SOURCE, &[&flags[..], &DIALECT].concat())?;
        }
        let arguments = [&DIALECT[..], &["-O0", "-c", SOURCE]].concat();
        self.host.run_peer_cached(batch, self.host.machine.gxx, &arguments, &text)
    }

    fn run_legato(&self, batch: &Batch, options: Options) -> Outcome<Lines> {
        let machine = self.target.machine;
        let object = match &self.route {
            Route::Clang { legato, .. } => batch.compile_module(legato, machine, options)?,
            Route::Builder(build) => {
                batch.write("legato.o", build(&batch.seeds, machine, options)?);
                "legato.o"
            }
        };
        self.target.run(batch, object)
    }

    fn run_peers(&self, batch: &Batch) -> Vec<Outcome<Lines>> {
        if let Route::Builder(_) = self.route {
            let arguments = [&DIALECT[..], &["-O1", "-c", SOURCE]].concat();
            return vec![self.target.run_peer(batch, self.target.machine.gxx, &arguments)];
        }
        let arguments = ["-O0", "-filetype=obj", "-relocation-model=pic", MODULE];
        vec![self.target.run_peer(batch, LLC, &arguments)]
    }

    fn blame(&self, batch: &Batch, options: Options, expected: &str) -> Option<&'static str> {
        let Route::Clang { legato, passes } = &self.route else { return None };
        let is_right = |pass: &&str| {
            self.run_after(legato, batch, options, pass).is_ok_and(|it| it == [expected])
        };
        passes.get(passes.partition_point(is_right)).copied()
    }
}
