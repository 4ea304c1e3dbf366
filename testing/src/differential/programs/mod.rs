//! Random programs that give the optimizer work: small functions that call each other, memory that is
//! reached in several ways, branches that repeat a test, and loops of many shapes.
//!
//! Here they go as C++ through clang, with no pass run, and legato, beside gcc. `tests/differential`
//! also gives them to the builder, and has the interpreter judge them.

mod generate;
mod source;
pub mod syntax;

use std::path::PathBuf;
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

pub struct Programs {
    legato: PathBuf,
    /// The passes after which there is MIR, in order.
    passes: Vec<&'static str>,
    host: Runtime,
    target: Runtime,
}

impl Programs {
    pub fn new(legato: PathBuf, passes: Vec<&'static str>, machine: Machine) -> Programs {
        let [host, target] =
            [Machine::host(), machine].map(|machine| Runtime::new(machine, DRIVER).for_cpp());
        Programs { legato, passes, host, target }
    }

    pub fn tools(machine: Machine) -> Vec<&'static str> {
        let host = Machine::host();
        [machine.tools(), host.tools(), vec![machine.gxx, host.gxx, CLANG, LLC]].concat()
    }

    /// What the batch prints if the MIR after `pass` is compiled at `-O0`.
    fn run_after(&self, batch: &Batch, options: Options, pass: &str) -> Outcome<Lines> {
        let mir = format!("{pass}.mir");
        let compile = |arguments: &[&str]| {
            let mut legato = Command::new(&self.legato);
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
        batch.translate(SOURCE, &[&flags[..], &DIALECT].concat())?;
        let arguments = [&DIALECT[..], &["-O0", "-c", SOURCE]].concat();
        self.host.run_peer_cached(batch, self.host.machine.gxx, &arguments, &text)
    }

    fn run_legato(&self, batch: &Batch, options: Options) -> Outcome<Lines> {
        let object = batch.compile_module(&self.legato, self.target.machine, options)?;
        self.target.run(batch, object)
    }

    fn run_peers(&self, batch: &Batch) -> Vec<Outcome<Lines>> {
        let arguments = ["-O0", "-filetype=obj", "-relocation-model=pic", MODULE];
        vec![self.target.run_peer(batch, LLC, &arguments)]
    }

    fn blame(&self, batch: &Batch, options: Options, expected: &str) -> Option<&'static str> {
        let is_right =
            |pass: &&str| self.run_after(batch, options, pass).is_ok_and(|it| it == [expected]);
        self.passes.get(self.passes.partition_point(is_right)).copied()
    }
}
