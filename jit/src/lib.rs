//! Links modules into this process, and takes them out again.
//!
//! No object file comes between the encoders and memory. A module goes through these steps:
//!
//! 1. `plan` gives each function, global and table a place in a section, and lists the fields that
//!    refer to other places or to imports. Nothing has an address yet.
//! 2. `image` takes blocks from `memory`, copies the bytes, and fills in the fields.
//! 3. `linker` decides what each name stands for, and publishes the module, all under one lock.
//! 4. What is kept is a `unit`, with a `graph` that tells when its parts go out of use.
//!
//! `runtime` does for loaded code what the dynamic loader does for a library, and `debugger` tells
//! gdb of it. No page is ever writable and executable at once.

mod debugger;
mod error;
mod graph;
mod image;
mod linker;
mod memory;
mod plan;
mod prepare;
mod runtime;
mod unit;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use error::Error;
pub use linker::{Found, Linker, Request};
pub(crate) use prepare::may_lose;
pub use prepare::{Mode, is_prepared, prepare};
pub use runtime::run_main;
pub use unit::LoadedFunction;

/// No user code runs under a lock, so only a bug can poison one. Memory must be freed even then.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
