//! What runs when a module starts, and when it ends.
//!
//! A module is to the C library what a shared library is. It has a [`Handle`], and all that it
//! registers is filed under that: destructors, and handlers for `exit` and `fork`. Those run when the
//! process exits, or are run or withdrawn before the module is freed.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::{Arc, Mutex, Weak};

use super::Arguments;
use crate::lock;

#[expect(improper_ctypes, reason = "the C library only compares these pointers, or passes them on")]
unsafe extern "C" {
    fn __cxa_atexit(handler: usize, argument: usize, module: *const Handle) -> c_int;
    fn __cxa_at_quick_exit(handler: usize, module: *const Handle) -> c_int;
    fn __register_atfork(
        before: usize,
        parent: usize,
        child: usize,
        module: *const Handle,
    ) -> c_int;
    fn __cxa_finalize(module: *const Handle);
    fn __cxa_thread_atexit_impl(
        destructor: unsafe extern "C" fn(*mut Weak<Handle>),
        argument: *mut Weak<Handle>,
        library: *const c_void,
    ) -> c_int;
}

/// The symbol by which C++ names its module.
pub(crate) const DSO_HANDLE: &str = "__dso_handle";

/// Stands for a module. Its address is the module's `__dso_handle`.
pub(crate) struct Handle {
    this: Weak<Handle>,
    /// Those of the thread-local objects that all threads have made, oldest first.
    thread_destructors: Mutex<Vec<ThreadDestructor>>,
}

struct ThreadDestructor {
    thread: libc::pthread_t,
    function: unsafe extern "C" fn(usize),
    object: usize,
}

impl Handle {
    pub fn new() -> Arc<Handle> {
        Arc::new_cyclic(|this| Handle { this: this.clone(), thread_destructors: Mutex::default() })
    }

    /// Runs the module's destructors and `atexit` handlers, and withdraws its other handlers.
    ///
    /// Of its thread-local objects, only the calling thread's can be destroyed.
    ///
    /// # Safety
    ///
    /// The module, and all that it refers to, is still loaded.
    pub unsafe fn finalize(&self) {
        // SAFETY: whoever ran the code that registered these has vouched for them.
        unsafe {
            while self.destroy_newest_object() {}
            __cxa_finalize(self);
        }
        lock(&self.thread_destructors).clear();
    }

    /// Destroys the thread-local object that this thread has made last, and tells if there was one.
    ///
    /// # Safety
    ///
    /// As for [`Handle::finalize`].
    unsafe fn destroy_newest_object(&self) -> bool {
        let thread = current_thread();
        let mut destructors = lock(&self.thread_destructors);
        let Some(index) = destructors.iter().rposition(|it| it.thread == thread) else {
            return false;
        };
        let ThreadDestructor { function, object, .. } = destructors.remove(index);
        drop(destructors);
        // SAFETY: as the caller promises.
        unsafe { function(object) };
        true
    }
}

fn current_thread() -> libc::pthread_t {
    // SAFETY: it has no conditions.
    unsafe { libc::pthread_self() }
}

/// A function that must know which module calls it. It takes the module's handle as its fourth
/// argument. Most are in `libc_nonshared.a`, of which each library links a copy.
pub(crate) fn module_function(name: &str) -> Option<usize> {
    let function = match name {
        "atexit" => atexit as *const (),
        "at_quick_exit" => at_quick_exit as *const (),
        "pthread_atfork" | "__pthread_atfork" => __register_atfork as *const (),
        "__cxa_thread_atexit" | "__cxa_thread_atexit_impl" => at_thread_exit as *const (),
        _ => return None,
    };
    Some(function.expose_provenance())
}

unsafe extern "C" fn atexit(handler: usize, _: usize, _: usize, module: &Handle) -> c_int {
    // SAFETY: the handler is withdrawn before its module is freed.
    unsafe { __cxa_atexit(handler, 0, module) }
}

unsafe extern "C" fn at_quick_exit(handler: usize, _: usize, _: usize, module: &Handle) -> c_int {
    // SAFETY: likewise.
    unsafe { __cxa_at_quick_exit(handler, module) }
}

/// The C library cannot withdraw such a destructor, so it gets one that looks for the module first.
unsafe extern "C" fn at_thread_exit(
    function: unsafe extern "C" fn(usize),
    object: usize,
    _: usize,
    module: &Handle,
) -> c_int {
    unsafe extern "C" fn destroy(module: *mut Weak<Handle>) {
        // SAFETY: the box is the one below. A module that has been finalized has no destructors.
        unsafe {
            if let Some(module) = Box::from_raw(module).upgrade() {
                module.destroy_newest_object();
            }
        }
    }
    let destructor = ThreadDestructor { thread: current_thread(), function, object };
    lock(&module.thread_destructors).push(destructor);
    let argument = Box::into_raw(Box::new(module.this.clone()));
    // SAFETY: the last argument keeps the library that holds `destroy` loaded.
    unsafe { __cxa_thread_atexit_impl(destroy, argument, destroy as *const c_void) }
}

/// Where an ifunc leads until its resolver has run.
pub(crate) extern "C" fn unresolved_ifunc() {
    eprintln!("legato: an ifunc was called before `run_constructors` had resolved it");
    std::process::abort();
}

/// What a module has to run before it is used. All numbers but priorities are addresses.
pub(crate) struct Startup {
    pub handle: Arc<Handle>,
    /// The resolver of each ifunc, and the variable that its result belongs in.
    pub ifuncs: Vec<(usize, usize)>,
    /// Each with its priority.
    pub constructors: Vec<(i64, usize)>,
    pub destructors: Vec<(i64, usize)>,
}

impl Startup {
    /// Starts `modules` as if they were linked into one library, in their order.
    ///
    /// # Safety
    ///
    /// The modules are loaded, and running all of these functions is sound.
    pub unsafe fn run(modules: &[Startup], arguments: Arguments) {
        let by_priority = |list: fn(&Startup) -> &[(i64, usize)]| {
            let mut all = Vec::new();
            for module in modules {
                all.extend(list(module).iter().map(|&entry| (entry, Arc::as_ptr(&module.handle))));
            }
            all.sort_by_key(|&((priority, _), _)| priority);
            all
        };
        // SAFETY: as the caller promises.
        unsafe {
            for &(resolver, cell) in modules.iter().flat_map(|module| &module.ifuncs) {
                ptr::with_exposed_provenance_mut::<usize>(cell).write(resolve_ifunc(resolver));
            }
            // These run in reverse, after what the constructors go on to register.
            for ((_, destructor), handle) in by_priority(|module| &module.destructors) {
                __cxa_atexit(destructor, 0, handle);
            }
            for ((_, constructor), _) in by_priority(|module| &module.constructors) {
                arguments.pass_to(constructor);
            }
        }
    }
}

/// # Safety
///
/// Running the resolver is sound.
unsafe fn resolve_ifunc(resolver: usize) -> usize {
    type Resolver = unsafe extern "C-unwind" fn(libc::c_ulong, *const ()) -> usize;
    // SAFETY: a resolver takes nothing, or the processor's capabilities and an optional pointer.
    unsafe {
        let resolver = ptr::with_exposed_provenance(resolver);
        let resolver = std::mem::transmute::<*const (), Resolver>(resolver);
        resolver(libc::getauxval(libc::AT_HWCAP), ptr::null())
    }
}
