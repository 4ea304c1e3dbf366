//! What the loader asks of the C runtime.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;

use libloading::os::unix::Library;

use super::Image;

unsafe extern "C" {
    fn __register_frame(table: usize);
    fn __deregister_frame(table: usize);
    fn __clear_cache(start: usize, end: usize);
    fn atexit(handler: usize) -> c_int;
    fn signal(number: c_int, handler: usize) -> usize;
    static environ: *const *const c_char;
}

/// What a C compiler links without being asked, and C++'s runtime. Each is opened when first needed.
const LIBRARIES: [&str; 3] = ["libm.so.6", "libgcc_s.so.1", "libstdc++.so.6"];

/// The address of a symbol that this process or one of the system's runtime libraries exports.
pub fn process_symbol(name: &str) -> Option<usize> {
    static OPENED: [OnceLock<Option<Library>>; LIBRARIES.len()] = [const { OnceLock::new() }; _];
    // The C library leaves this one to each executable.
    if name == "atexit" {
        return Some((atexit as *const c_void).expose_provenance());
    }
    // SAFETY: only the address is taken, so its type does not matter.
    let find = |library: &Library| {
        unsafe { library.get::<*const c_void>(name) }
            .ok()
            .map(|symbol| symbol.into_raw().expose_provenance())
    };
    let in_runtime = |(opened, file): (&OnceLock<_>, &str)| {
        // SAFETY: these libraries may be loaded into any process, and they are never closed.
        let library: &Option<Library> = opened.get_or_init(|| unsafe { Library::new(file) }.ok());
        find(library.as_ref()?)
    };
    find(&Library::this()).or_else(|| OPENED.iter().zip(LIBRARIES).find_map(in_runtime))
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
        const BROKEN_PIPE: c_int = 13;
        let (image, count) = (Box::leak(Box::new(self)), arguments.len() as c_int);
        let pointers = arguments.into_iter().map(CString::into_raw).chain([std::ptr::null_mut()]);
        let list = pointers.collect::<Vec<_>>().leak().as_ptr();
        // SAFETY: constructors take what `main` does, and the caller vouches for all of them.
        unsafe {
            // Rust ignores this signal, and a C program expects to be stopped by it.
            signal(BROKEN_PIPE, 0);
            image.destructors.iter().for_each(|&destructor| _ = atexit(destructor));
            let call = |entry: *const ()| {
                std::mem::transmute::<*const (), Entry>(entry)(count, list, environ)
            };
            image
                .constructors
                .iter()
                .for_each(|&constructor| _ = call(std::ptr::with_exposed_provenance(constructor)));
            call(main)
        }
    }
}

pub(super) fn flush_instruction_cache(code: Range<usize>) {
    // SAFETY: it changes no memory, and the caller's range is mapped.
    unsafe { __clear_cache(code.start, code.end) }
}

/// An `.eh_frame` section that the unwinder knows of.
pub(super) struct Frames(usize);

impl Frames {
    /// # Safety
    ///
    /// `table` is well formed, ends in a zero length, and outlives the result.
    pub unsafe fn register(table: usize) -> Frames {
        // SAFETY: as the caller promises.
        unsafe { __register_frame(table) };
        Frames(table)
    }
}

impl Drop for Frames {
    fn drop(&mut self) {
        // SAFETY: the table was registered, and is still there.
        unsafe { __deregister_frame(self.0) }
    }
}
