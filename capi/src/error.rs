//! Errors as C reads them.

use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use legato::ErrorKind;

/// What sort of thing went wrong. Later versions may have more.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum LegatoErrorKind {
    /// The source cannot be read, or breaks a rule of its language.
    Invalid = 1,
    /// A function was called wrongly.
    Misuse = 2,
    /// The source is valid, but legato or the target cannot do what it asks.
    Unsupported = 3,
    /// Nothing defines some symbols. The message names all of them.
    Unresolved = 4,
    /// The system has failed: it gave no memory, say, or the assembler could not be run.
    System = 5,
    /// A bug in legato.
    Internal = 6,
}

/// Why a function has failed. Later versions may add fields at the end.
#[repr(C)]
pub struct LegatoError {
    /// What sort of thing went wrong.
    pub kind: LegatoErrorKind,
    /// The line in the source, counted from one, or zero if none is known.
    pub line: u32,
    /// The column, likewise.
    pub column: u32,
    /// What is wrong.
    pub message: *const c_char,
    /// The same with the line of the source, ready to print.
    pub report: *const c_char,
}

/// An error on its way to C.
pub(crate) enum Failure {
    Library(legato::Error),
    Own(LegatoErrorKind, String),
}

pub(crate) type Outcome<T> = Result<T, Failure>;

impl Failure {
    pub fn misuse(message: String) -> Failure {
        Failure::Own(LegatoErrorKind::Misuse, message)
    }
}

impl From<legato::Error> for Failure {
    fn from(error: legato::Error) -> Self {
        Failure::Library(error)
    }
}

impl From<Failure> for LegatoError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Library(error) => LegatoError {
                kind: match error.kind() {
                    ErrorKind::Invalid => LegatoErrorKind::Invalid,
                    ErrorKind::Misuse => LegatoErrorKind::Misuse,
                    ErrorKind::Unsupported => LegatoErrorKind::Unsupported,
                    ErrorKind::Unresolved => LegatoErrorKind::Unresolved,
                    ErrorKind::System => LegatoErrorKind::System,
                    _ => LegatoErrorKind::Internal,
                },
                line: error.location().map_or(0, |location| location.line),
                column: error.location().map_or(0, |location| location.column),
                message: new_string(error.message()),
                report: new_string(&error.to_string()),
            },
            Failure::Own(kind, message) => LegatoError {
                kind,
                line: 0,
                column: 0,
                message: new_string(&message),
                report: new_string(&format!("error: {message}")),
            },
        }
    }
}

/// A string for C, which [`free_string`] takes back. A message may quote a zero byte of the source.
pub(crate) fn new_string(text: &str) -> *const c_char {
    CString::new(text.replace('\0', "\\0")).expect("no zero is left").into_raw()
}

/// # Safety
///
/// `string` is from [`new_string`], and is not used again.
pub(crate) unsafe fn free_string(string: *const c_char) {
    // SAFETY: as the caller promises.
    drop(unsafe { CString::from_raw(string.cast_mut()) });
}

/// Runs `work`, and gives null or its error. A panic is an error too.
pub(crate) fn guarded(work: impl FnOnce() -> Outcome<()>) -> *mut LegatoError {
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = match panic.downcast_ref::<String>() {
            Some(message) => message,
            None => panic.downcast_ref::<&str>().copied().unwrap_or_default(),
        };
        Err(Failure::Own(LegatoErrorKind::Internal, format!("internal error: {cause}")))
    });
    outcome.err().map_or(ptr::null_mut(), |failure| Box::into_raw(Box::new(failure.into())))
}

/// Frees an error. Null is allowed.
///
/// # Safety
///
/// The error is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn legato_error_free(error: *mut LegatoError) {
    if !error.is_null() {
        // SAFETY: `guarded` has made the box and its strings.
        unsafe {
            let error = Box::from_raw(error);
            free_string(error.message);
            free_string(error.report);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let error = guarded(|| panic!("a zero \0 byte"));
        // SAFETY: it is an error, and is freed last.
        unsafe {
            assert!(matches!((*error).kind, LegatoErrorKind::Internal));
            assert_eq!(CStr::from_ptr((*error).message), c"internal error: a zero \\0 byte");
            legato_error_free(error);
        }
    }
}
