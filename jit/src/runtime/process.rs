//! The symbols of this process, and running loaded code as its C program.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use libloading::os::unix::Library;

use crate::Linker;

unsafe extern "C" {
    static environ: *const *const c_char;
    fn __stack_chk_fail();
}

/// What a C compiler links without being asked, wide atomics, and C++'s runtime. Each is opened when
/// first needed.
const LIBRARIES: [&str; 4] = ["libm.so.6", "libgcc_s.so.1", "libatomic.so.1", "libstdc++.so.6"];

/// The address of a symbol that this process or one of the system's runtime libraries exports. For
/// a thread-local variable, it is that of the calling thread's.
pub(crate) fn process_symbol(name: &str) -> Option<usize> {
    static OPENED: [OnceLock<Option<Library>>; LIBRARIES.len()] = [const { OnceLock::new() }; _];
    // The C library leaves this one to each executable.
    if name == "__stack_chk_fail_local" {
        return Some((__stack_chk_fail as *const c_void).expose_provenance());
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

/// Whether a module declares `name` only so that its landing pads or its stack protector work.
pub(crate) fn is_runtime_support(name: &str) -> bool {
    const NAMES: [&str; 5] = [
        "_Unwind_Resume",
        "__gcc_personality_v0",
        "__gxx_personality_v0",
        "__stack_chk_fail",
        "__stack_chk_guard",
    ];
    NAMES.contains(&name)
}

/// What `main` and constructors are called with. It is never freed.
#[derive(Clone, Copy)]
pub(crate) struct Arguments {
    count: c_int,
    values: *const *mut c_char,
}

impl Arguments {
    pub const NONE: Arguments = Arguments { count: 0, values: &ptr::null_mut() };

    fn new(arguments: Vec<CString>) -> Arguments {
        let count = arguments.len() as c_int;
        let pointers = arguments.into_iter().map(CString::into_raw).chain([ptr::null_mut()]);
        Arguments { count, values: pointers.collect::<Vec<_>>().leak().as_ptr() }
    }

    /// # Safety
    ///
    /// `function` takes at most what `main` does, and running it is sound.
    pub unsafe fn pass_to(self, function: usize) -> c_int {
        type Main =
            unsafe extern "C-unwind" fn(c_int, *const *mut c_char, *const *const c_char) -> c_int;
        // SAFETY: as the caller promises.
        unsafe {
            let function = ptr::with_exposed_provenance(function);
            std::mem::transmute::<*const (), Main>(function)(self.count, self.values, environ)
        }
    }
}

/// Runs what `linker` holds as a C program, and keeps it for good.
///
/// # Safety
///
/// `main` is the program's, and running it is sound.
pub unsafe fn run_main(linker: Linker, main: usize, arguments: Vec<CString>) -> c_int {
    let linker = Box::leak(Box::new(linker));
    let arguments = Arguments::new(arguments);
    // SAFETY: the caller vouches for all of the program.
    unsafe {
        // Rust ignores this signal, and a C program expects to be stopped by it.
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        linker.start(arguments);
        arguments.pass_to(main)
    }
}
