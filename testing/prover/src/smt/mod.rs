//! Formulas over bits and floats, their two encodings in SMT-LIB, and the solvers that decide them.

mod bit_vectors;
mod cases;
mod integers;
mod ring;
mod simplify;
mod solver;
mod term;
#[cfg(test)]
mod tests;

pub use bit_vectors::to_float;
pub use solver::{Answer, Model, Solvers, python};
pub use term::{Op, Sort, Term, Variable};
