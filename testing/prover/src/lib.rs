//! Proves that the steps of the legalizer and the combiner keep the meaning of what they replace.
//!
//! Rules are plain Rust, but they work on registers whose values they do not know. So running a rule
//! is its symbolic execution, and what it builds can be checked for all values at once:
//!
//! 1. [`inputs`] makes functions that bring each rule to apply, at many types and in many shapes.
//! 2. [`Session`] runs the passes on them, and is told of each step.
//! 3. `rewrite` cuts the step out as two small functions, before and after. Equal ones count once.
//! 4. `meaning` turns both into terms, and `refinement` states what must hold between them.
//! 5. `smt` simplifies that, and asks a solver about what is left.
//! 6. `trial` runs the interpreter on what is not proved, and on each counterexample.
//!
//! `docs/proofs.md` has the results, and says what they do not cover.

mod calls;
mod catalog;
mod guess;
pub mod inputs;
mod ledger;
mod machines;
mod meaning;
mod memo;
pub mod page;
mod prover;
mod rebuilds;
mod refinement;
mod rewrite;
mod session;
mod smt;
mod trial;

use std::path::{Path, PathBuf};

pub use catalog::{Family, Rule};
pub use ledger::{Ledger, Tally};
pub use machines::Machine;
pub use prover::{Prover, Verdict};
pub use rewrite::{Rewrite, callee};
pub use session::{Scope, Session};
pub use smt::python;

/// The place of `path`, which is relative to the root of the repository.
fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}
