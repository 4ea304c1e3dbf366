//! The C interface: from text to an object, or into an engine. `include/legato.h` is generated from
//! these files, with their comments.
//!
//! Each function checks its pointers for null, and turns a panic into an error.

#![allow(unsafe_code, reason = "C passes raw pointers")]
#![warn(missing_docs)]

mod arguments;
mod engine;
mod error;
mod options;
mod output;

use std::ffi::c_char;

pub use engine::*;
pub use error::{LegatoError, LegatoErrorKind, legato_error_free};
pub use output::{LegatoOutput, legato_output_free};

use error::guarded;

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn legato_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Compiles the `length` bytes at `source`, and sets `*output`, which is null after an error.
///
/// `name` is for messages, and its ending gives the language: ".ll", ".bc" or ".mir". `options`
/// may be null, and else has words such as "level=1 target=aarch64-linux-gnu debug".
///
/// # Safety
///
/// Each pointer is null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn legato_compile(
    name: *const c_char,
    source: *const u8,
    length: usize,
    options: *const c_char,
    output: *mut *mut LegatoOutput,
) -> *mut LegatoError {
    guarded(|| {
        // SAFETY: as the caller promises, for each of the three.
        let output = unsafe { arguments::place(output, "output") }?;
        let words = unsafe { arguments::optional_text(options, "options") }?;
        let module = unsafe { arguments::module(name, source, length) }?;
        let options = options::parse(words, |_| false)?;
        let compiled = module.compile(&options)?;
        *output = LegatoOutput::new(compiled.bytes, &compiled.warnings);
        Ok(())
    })
}
