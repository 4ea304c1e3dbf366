//! What compiling gives.

use std::ffi::c_char;
use std::ptr;

use crate::error::{free_string, new_string};

/// The result of compiling a module. Later versions may add fields at the end.
#[repr(C)]
pub struct LegatoOutput {
    /// The object, or text with no zero after it. An engine gives none.
    pub bytes: *const u8,
    /// How many bytes there are.
    pub length: usize,
    /// What was accepted with doubts, ready to print. It is mostly empty.
    pub warnings: *const c_char,
}

impl LegatoOutput {
    pub(crate) fn new(bytes: Vec<u8>, warnings: &[String]) -> *mut LegatoOutput {
        let lines: String = warnings.iter().flat_map(|warning| [warning, "\n"]).collect();
        let length = bytes.len();
        let bytes = Box::into_raw(bytes.into_boxed_slice()).cast();
        Box::into_raw(Box::new(LegatoOutput { bytes, length, warnings: new_string(&lines) }))
    }
}

/// Frees an output. Null is allowed.
///
/// # Safety
///
/// The output is as it was given, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn legato_output_free(output: *mut LegatoOutput) {
    if !output.is_null() {
        // SAFETY: `LegatoOutput::new` has made all three.
        unsafe {
            let output = Box::from_raw(output);
            drop(Box::from_raw(ptr::slice_from_raw_parts_mut(
                output.bytes.cast_mut(),
                output.length,
            )));
            free_string(output.warnings);
        }
    }
}
