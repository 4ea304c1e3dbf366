//! From C's pointers to Rust's references. An error names the argument.
//!
//! Each function here is safe to call if its pointers are null, or valid for as long as the result is used.

use std::ffi::{CStr, c_char};
use std::path::Path;
use std::ptr;

use legato::{Language, Module};

use crate::error::{Failure, Outcome};

fn null(argument: &str) -> Failure {
    Failure::misuse(format!("`{argument}` is null"))
}

pub unsafe fn reference<'a, T>(pointer: *const T, argument: &str) -> Outcome<&'a T> {
    // SAFETY: as the caller promises.
    unsafe { pointer.as_ref() }.ok_or_else(|| null(argument))
}

/// The place for a result, which holds null until there is one.
pub unsafe fn place<'a, T>(pointer: *mut *mut T, argument: &str) -> Outcome<&'a mut *mut T> {
    if pointer.is_null() {
        return Err(null(argument));
    }
    // SAFETY: as the caller promises. The place may be uninitialized until it is written.
    unsafe {
        pointer.write(ptr::null_mut());
        Ok(&mut *pointer)
    }
}

pub unsafe fn slice<'a, T>(start: *const T, length: usize, argument: &str) -> Outcome<&'a [T]> {
    match length {
        0 => Ok(&[]),
        _ if start.is_null() => Err(null(argument)),
        _ if length > isize::MAX as usize / size_of::<T>() => {
            Err(Failure::misuse(format!("`{argument}` cannot have the length {length}")))
        }
        // SAFETY: as the caller promises.
        _ => Ok(unsafe { std::slice::from_raw_parts(start, length) }),
    }
}

pub unsafe fn text<'a>(pointer: *const c_char, argument: &str) -> Outcome<&'a str> {
    if pointer.is_null() {
        return Err(null(argument));
    }
    // SAFETY: as the caller promises.
    let bytes = unsafe { CStr::from_ptr(pointer) };
    bytes.to_str().map_err(|error| Failure::misuse(format!("`{argument}`: {error}")))
}

/// Null stands for the empty text.
pub unsafe fn optional_text<'a>(pointer: *const c_char, argument: &str) -> Outcome<&'a str> {
    // SAFETY: as the caller promises.
    if pointer.is_null() { Ok("") } else { unsafe { text(pointer, argument) } }
}

pub unsafe fn module(name: *const c_char, source: *const u8, length: usize) -> Outcome<Module> {
    // SAFETY: as the caller promises, for both.
    let name = unsafe { text(name, "name") }?;
    let bytes = unsafe { slice(source, length, "source") }?;
    let language = Language::of_path(Path::new(name))
        .ok_or_else(|| Failure::misuse(format!("{name}: the name must end in .mir, .ll or .bc")))?;
    Ok(Module::from_bytes(name, bytes.to_vec(), language)?)
}
