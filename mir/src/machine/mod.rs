//! The terms in which a machine describes itself to the code that all machines share.

mod register;
mod system;
mod types;

pub use register::{Bank, Register, RegisterSet};
pub use system::System;
pub use types::RegisterTypes;
