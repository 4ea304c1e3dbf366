//! Random LLVM IR through legato, beside llc.
//!
//! A function has undefined values in it, but its output is defined and the same on every target.
//! So llc's code for the host gives the expected output. llc gets the text with zero in place of
//! each `undef` and `poison`. That is one of the meanings that the text has, and spares the test
//! llc's own faults with `freeze`.

mod attributes;
mod buffers;
mod calls;
mod control;
mod operations;
mod types;
mod undefined;
mod writer;

use std::path::PathBuf;

use super::batch::MODULE;
use super::{Batch, Generator, Lines, Options, Outcome, Runtime};
use crate::suite::{LLC, Machine};

const DRIVER: &str = include_str!("driver.c");
const WITH_ZEROS: &str = "zeros.ll";
const DECLARATIONS: &str = "declare void @hostile_callee()
declare void @throw_if(i32)
declare i32 @__gcc_personality_v0(...)
";

pub struct RandomIr {
    legato: PathBuf,
    host: Runtime,
    target: Runtime,
}

impl RandomIr {
    pub fn new(legato: PathBuf, machine: Machine) -> RandomIr {
        let host = Runtime::new(Machine::host(), DRIVER);
        RandomIr { legato, host, target: Runtime::new(machine, DRIVER) }
    }

    pub fn tools(machine: Machine) -> Vec<&'static str> {
        [machine.tools(), Machine::host().tools(), vec![LLC]].concat()
    }
}

fn llc_arguments(machine: Machine, level: &'static str) -> Vec<&'static str> {
    [machine.llc_flags(), vec![level, WITH_ZEROS]].concat()
}

impl Generator for RandomIr {
    fn options(&self) -> Vec<Options> {
        Options::all(self.target.machine)
    }

    fn prepare(&self, batch: &Batch) -> Outcome<Lines> {
        let mut module = writer::Module::default();
        for (index, &seed) in batch.seeds.iter().enumerate() {
            writer::write_case(&mut module, index, seed);
        }
        let mut text = module.definitions + DECLARATIONS;
        if self.target.machine.has_avx512() {
            // Bochs converts some doubles to unsigned integers wrongly.
            text = text.replace("fptoui.sat", "fptosi.sat");
        }
        text.extend(module.declarations);
        if !self.target.machine.is_x86_64() {
            text = text.replace("win64cc", "");
        }
        batch.write(MODULE, text.clone() + &attributes::demanding_groups(self.target.machine));

        text += &attributes::plain_groups();
        for convention in calls::CONVENTIONS {
            text = text.replace(convention, "");
        }
        let text = text.replace("undef", "zeroinitializer").replace("poison", "zeroinitializer");
        batch.write(WITH_ZEROS, &text);
        self.host.run_peer_cached(batch, LLC, &llc_arguments(self.host.machine, "-O0"), &text)
    }

    fn run_legato(&self, batch: &Batch, options: Options) -> Outcome<Lines> {
        let object = batch.compile_module(&self.legato, self.target.machine, options)?;
        self.target.run(batch, object)
    }

    /// Both targets' code, since a fault in one of llc's targets may be there at each level.
    fn run_peers(&self, batch: &Batch) -> Vec<Outcome<Lines>> {
        let run = |runtime: &Runtime| {
            runtime.run_peer(batch, LLC, &llc_arguments(runtime.machine, "-O2"))
        };
        vec![run(&self.host), run(&self.target)]
    }
}
