//! What the tests of all crates share.

pub mod build;
pub mod differential;
pub mod freedom;
pub mod golden;
pub mod graph;
mod kernel;
pub mod native;
pub mod random;
pub mod single;
pub mod suite;
pub mod values;

pub use fastrand::Rng;
pub use kernel::{Kernel, Sample};

use legato_mir::{Diagnostic, Program, Stage, Verifier, text, verify_module};

/// The seed of a randomized test: zero, unless `LEGATO_SEED` gives another.
pub fn seed() -> u64 {
    number_from_environment("LEGATO_SEED").unwrap_or(0)
}

/// The number in an environment variable, if that is set.
pub fn number_from_environment(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// Parses and verifies MIR.
pub fn load(source: &str) -> Result<Program, Diagnostic> {
    let program = text::parse(source)?;
    verify_module(&program.module)?;
    let mut verifier = Verifier::default();
    for body in &program.bodies {
        verifier.verify(&program.module, body, Stage::Generic)?;
    }
    Ok(program)
}
