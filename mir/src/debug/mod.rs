//! What a debugger is told: source lines, scopes, variables and their types.
//!
//! The [`Location`] of each instruction is in [`Function::locations`](crate::Function::locations).

mod entity;
mod function;
mod module;

pub use entity::*;
pub use function::*;
pub use module::*;
