//! The symbols of this process, and running an image as its C program.

#![allow(unsafe_code, reason = "it calls the C runtime, and compiled code")]

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use libloading::os::unix::Library;

use crate::Image;

unsafe extern "C" {
    fn atexit(handler: usize) -> c_int;
    fn signal(number: c_int, handler: usize) -> usize;
    static environ: *const *const c_char;
}

/// What a C compiler links without being asked, and C++'s runtime. Each is opened when first needed.
const LIBRARIES: [&str; 3] = ["libm.so.6", "libgcc_s.so.1", "libstdc++.so.6"];

const SIGPIPE: c_int = 13;
const SIG_DFL: usize = 0;

/// The address of a symbol that this process or one of the system's runtime libraries exports.
pub fn process_symbol(name: &str) -> Option<usize> {
    static OPENED: [OnceLock<Option<Library>>; LIBRARIES.len()] = [const { OnceLock::new() }; _];
    // The C library leaves this one to each executable.
    if name == "atexit" {
        return Some((atexit as *const c_void).expose_provenance());
    }
    if let Some(address) = find_symbol(&Library::this(), name) {
        return Some(address);
    }
    OPENED.iter().zip(LIBRARIES).find_map(|(opened, file)| {
        // SAFETY: these libraries may be loaded into any process, and they are never closed.
        let library = opened.get_or_init(|| unsafe { Library::new(file) }.ok());
        find_symbol(library.as_ref()?, name)
    })
}

fn find_symbol(library: &Library, name: &str) -> Option<usize> {
    // SAFETY: only the address is taken, so its type does not matter.
    let symbol = unsafe { library.get::<*const c_void>(name) }.ok()?;
    Some(symbol.into_raw().expose_provenance())
}

impl Image {
    /// Runs the image as a C program, and keeps it for good.
    ///
    /// # Safety
    ///
    /// `main` is the program's, and running it is sound.
    pub unsafe fn run(self, main: *const (), arguments: Vec<CString>) -> c_int {
        type Entry =
            unsafe extern "C-unwind" fn(c_int, *const *mut c_char, *const *const c_char) -> c_int;
        let image = Box::leak(Box::new(self));
        let argc = arguments.len() as c_int;
        let pointers = arguments.into_iter().map(CString::into_raw).chain([ptr::null_mut()]);
        let argv = pointers.collect::<Vec<_>>().leak().as_ptr();
        // SAFETY: constructors take what `main` does, and the caller vouches for all of them.
        unsafe {
            // Rust ignores this signal, and a C program expects to be stopped by it.
            signal(SIGPIPE, SIG_DFL);
            for &destructor in &image.destructors {
                atexit(destructor);
            }
            let call = |entry| std::mem::transmute::<*const (), Entry>(entry)(argc, argv, environ);
            for &constructor in &image.constructors {
                call(ptr::with_exposed_provenance(constructor));
            }
            call(main)
        }
    }
}
