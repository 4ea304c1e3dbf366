//! The terms in which a machine describes itself to the code that all machines share.

mod register;
mod types;

pub use register::{Bank, Register, RegisterSet};
pub use types::RegisterTypes;
