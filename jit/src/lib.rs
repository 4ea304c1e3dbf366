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
//!
//! All that needs Linux. On any other host, `absent` has a linker that refuses every module.

mod error;
mod request;

pub use error::Error;
pub use request::{Found, Mode, Request};

#[cfg(not(target_os = "linux"))]
mod absent;
#[cfg(not(target_os = "linux"))]
pub use absent::{Linker, LoadedFunction, is_prepared, prepare, run_main};

#[cfg(target_os = "linux")]
mod debugger;
#[cfg(target_os = "linux")]
mod graph;
#[cfg(target_os = "linux")]
mod image;
#[cfg(target_os = "linux")]
mod linker;
#[cfg(target_os = "linux")]
mod memory;
#[cfg(target_os = "linux")]
mod plan;
#[cfg(target_os = "linux")]
mod prepare;
#[cfg(target_os = "linux")]
mod runtime;
#[cfg(target_os = "linux")]
mod unit;

#[cfg(target_os = "linux")]
pub(crate) use prepare::may_lose;
#[cfg(target_os = "linux")]
pub use {
    linker::Linker,
    prepare::{is_prepared, prepare},
    runtime::run_main,
    unit::LoadedFunction,
};

/// No user code runs under a lock, so only a bug can poison one. Memory must be freed even then.
#[cfg(target_os = "linux")]
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
