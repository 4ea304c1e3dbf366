//! What a C or C++ program expects of its dynamic loader and of the objects that a compiler adds.

#![allow(unsafe_code, reason = "it calls the C runtime, and compiled code")]

mod lifecycle;
mod process;
mod thread_local;

pub(crate) use lifecycle::{DSO_HANDLE, Handle, Startup, module_function, unresolved_ifunc};
pub use process::run_main;
pub(crate) use process::{Arguments, is_runtime_support, process_symbol};
pub(crate) use thread_local::{TLS_GET_ADDR, Variable, descriptor_function, index_function};
