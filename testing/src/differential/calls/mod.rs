//! Functions with random C signatures, between a hostile caller and a hostile callee.
//!
//! Those two are the runtime. A model of the calling convention tells them which bits carry
//! values, and they put noise into all others: upper bits, padding, unused registers, the red zone,
//! and the arguments on the stack once they are read. The peers check the model, since legato is
//! blamed only for a function that passes when they compile it.

mod aapcs;
mod case;
mod lp64d;
pub mod partner;
mod place;
mod script;
mod signature;
mod source;
mod sysv;
mod types;

use std::path::PathBuf;

pub use case::{Call, Case, Statement, ValueIndex};
pub use signature::{FrontEnd, Signature};
pub use types::{Attribute, CType, Scalar};

use super::{Batch, Generator, Lines, Options, Outcome, Runtime};
use crate::suite::{CLANG, Machine};

const DRIVER: &str = include_str!("driver.c");
const SOURCE: &str = "calls.c";
const C_FLAGS: [&str; 3] = ["-w", "-fno-strict-aliasing", "-fno-unroll-loops"];

/// Gives the object of the functions `caseN`, made through legato's builder.
pub type Build = fn(&[Case], Machine, Options) -> Outcome<Vec<u8>>;

/// How the functions reach legato.
pub enum Route {
    /// As clang's LLVM IR, for this command.
    Clang(PathBuf),
    Builder(Build),
}

pub struct Calls {
    route: Route,
    runtime: Runtime,
}

impl Calls {
    pub fn new(route: Route, machine: Machine) -> Calls {
        Calls { route, runtime: Runtime::new(machine, DRIVER) }
    }

    pub fn tools(machine: Machine) -> Vec<&'static str> {
        [machine.tools(), vec![CLANG]].concat()
    }

    fn cases(&self, batch: &Batch) -> Vec<Case> {
        let front_end = match self.route {
            Route::Clang(_) => FrontEnd::Clang,
            Route::Builder(_) => FrontEnd::Builder,
        };
        let is_x86_64 = self.runtime.machine.is_x86_64();
        batch.seeds.iter().map(|&seed| Case::random(seed, front_end, is_x86_64)).collect()
    }

    /// At this level clang marks tail calls.
    fn clang_flags(&self) -> Vec<&'static str> {
        [&["-O1", "-target", self.runtime.machine.triple], &C_FLAGS[..]].concat()
    }
}

impl Generator for Calls {
    fn options(&self) -> Vec<Options> {
        // The processor has no say in the convention, so the oldest and the newest suffice.
        let mut options = Options::all(self.runtime.machine);
        options.retain(|options| options.cpu != "x86-64-v2");
        options
    }

    fn prepare(&self, batch: &Batch) -> Outcome<Lines> {
        let is_x86_64 = self.runtime.machine.is_x86_64();
        let place = match self.runtime.machine.name {
            "x86_64" => sysv::place,
            "aarch64" => aapcs::place,
            _ => lp64d::place,
        };
        let quad = if is_x86_64 { "__float128" } else { "long double" };
        let mut text = format!("typedef {quad} quad;\n{}", source::PRELUDE);
        let mut script = String::new();
        for (index, case) in self.cases(batch).iter().enumerate() {
            text += &format!("\n// Seed {}\n{}", batch.seeds[index], source::function(case, index));
            script += &script::write(case, place);
        }
        batch.write(SOURCE, text);
        batch.write("script", script);
        if let Route::Clang(_) = self.route {
            batch.translate(SOURCE, &self.clang_flags())?;
        }
        Ok(vec!["ok".into(); batch.seeds.len()])
    }

    fn run_legato(&self, batch: &Batch, options: Options) -> Outcome<Lines> {
        let machine = self.runtime.machine;
        let object = match &self.route {
            Route::Clang(legato) => batch.compile_module(legato, machine, options)?,
            Route::Builder(build) => {
                batch.write("legato.o", build(&self.cases(batch), machine, options)?);
                "legato.o"
            }
        };
        self.runtime.run(batch, object)
    }

    /// clang has made the decisions in its IR, so gcc has a say only about the builder.
    fn run_peers(&self, batch: &Batch) -> Vec<Outcome<Lines>> {
        let run = |tool, flags: &[&str]| {
            self.runtime.run_peer(batch, tool, &[flags, &["-c", SOURCE]].concat())
        };
        let mut outcomes = vec![run(CLANG, &self.clang_flags())];
        if let Route::Builder(_) = self.route {
            outcomes.push(run(self.runtime.machine.gcc, &[&["-O1"], &C_FLAGS[..]].concat()));
        }
        outcomes
    }
}
