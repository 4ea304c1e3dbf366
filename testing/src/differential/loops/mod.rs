//! Random C loops through clang's vectorizer and legato, beside gcc.

mod source;

use std::path::PathBuf;

use super::batch::MODULE;
use super::{Batch, Generator, Lines, Options, Outcome, Runtime};
use crate::suite::{CLANG, LLC, Machine};

const DRIVER: &str = include_str!("driver.c");
const SOURCE: &str = "loops.c";
/// What gives the source one meaning for all compilers.
const DIALECT: [&str; 4] = ["-w", "-fwrapv", "-ffp-contract=off", "-fno-math-errno"];

pub struct Loops {
    legato: PathBuf,
    /// The processor that clang vectorizes for.
    cpu: &'static str,
    host: Runtime,
    target: Runtime,
}

impl Loops {
    pub fn new(legato: PathBuf, machine: Machine, cpu: &'static str) -> Loops {
        let host = Runtime::new(Machine::host(), DRIVER);
        Loops { legato, cpu, host, target: Runtime::new(machine, DRIVER) }
    }

    pub fn tools(machine: Machine) -> Vec<&'static str> {
        [machine.tools(), Machine::host().tools(), vec![CLANG, LLC]].concat()
    }
}

impl Generator for Loops {
    fn options(&self) -> Vec<Options> {
        Options::for_cpus(&[self.cpu])
    }

    fn prepare(&self, batch: &Batch) -> Outcome<Lines> {
        let mut text = source::prelude();
        for (index, &seed) in batch.seeds.iter().enumerate() {
            text += &source::function(index, seed);
        }
        batch.write(SOURCE, &text);

        // Unrolling only repeats the vector code, and would take most of the time.
        let mut flags = vec!["-O2", "-fno-unroll-loops", "-target", self.target.machine.triple];
        let march = format!("-march={}", self.cpu);
        if self.cpu != "generic" {
            flags.push(&march);
        }
        flags.extend(DIALECT);
        batch.translate(SOURCE, &flags)?;

        let arguments = [&DIALECT[..], &["-O0", "-c", SOURCE]].concat();
        self.host.run_peer_cached(batch, self.host.machine.gcc, &arguments, &text)
    }

    fn run_legato(&self, batch: &Batch, options: Options) -> Outcome<Lines> {
        let object = batch.compile_module(&self.legato, self.target.machine, options)?;
        self.target.run(batch, object)
    }

    /// If llc's code for the same IR differs from gcc's, the vectorizer may be at fault.
    fn run_peers(&self, batch: &Batch) -> Vec<Outcome<Lines>> {
        let arguments = ["-O2", "-filetype=obj", "-relocation-model=pic", MODULE];
        vec![self.target.run_peer(batch, LLC, &arguments)]
    }
}
