//! Thread-local variables.
//!
//! Code in memory uses the dynamic model for all of them, and calls this module in the place of the
//! dynamic loader. Each [`Variable`] has a slot number, and each thread a table with its address of
//! the variable in that slot. A thread gets its copy when it first asks for it. The variable owns
//! all copies, so that a copy is freed when either its thread or its variable goes.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use foldhash::HashSet;

use super::process_symbol;
use crate::lock;

/// The function that code calls with a [`Route::TlsIndex`](legato_emit::Route::TlsIndex).
pub(crate) const TLS_GET_ADDR: &str = "__tls_get_addr";

pub(crate) struct Variable {
    this: Weak<Variable>,
    slot: usize,
    source: Source,
}

enum Source {
    /// A module defines it. Each copy starts as the bytes at `image`, or as zeros.
    Module { layout: Layout, image: Option<usize>, copies: Mutex<HashSet<usize>> },
    /// It is another name for a place in a variable.
    Alias { target: Arc<Variable>, offset: i64 },
    /// The process defines it, under this name.
    Process(String),
}

/// The slots that are free, and how many there are in all.
static SLOTS: Mutex<(Vec<usize>, usize)> = Mutex::new((Vec::new(), 0));

/// What one thread has, by slot. A slot may still hold what it had for a variable that is gone.
#[derive(Default)]
struct Table {
    slots: Vec<(Weak<Variable>, usize)>,
    /// How often the C library has asked to destroy it.
    rounds: u8,
}

thread_local! {
    /// It has no destructor, so that other destructors can still use it.
    static TABLE: Cell<*mut Table> = const { Cell::new(ptr::null_mut()) };
}

impl Variable {
    /// # Safety
    ///
    /// As long as a thread may ask for the variable, there are `layout.size()` bytes at `image`.
    pub unsafe fn new(layout: Layout, image: Option<usize>) -> Arc<Variable> {
        assert!(layout.size() > 0);
        Variable::from(Source::Module { layout, image, copies: Mutex::default() })
    }

    pub fn alias(target: Arc<Variable>, offset: i64) -> Arc<Variable> {
        Variable::from(Source::Alias { target, offset })
    }

    pub fn of_process(name: &str) -> Option<Arc<Variable>> {
        process_symbol(name)?;
        Some(Variable::from(Source::Process(name.to_owned())))
    }

    fn from(source: Source) -> Arc<Variable> {
        let (free, count) = &mut *lock(&SLOTS);
        let slot = free.pop().unwrap_or(*count);
        *count = (*count).max(slot + 1);
        Arc::new_cyclic(|this| Variable { this: this.clone(), slot, source })
    }

    /// What the address of each copy is known to be a multiple of.
    pub fn align(&self) -> usize {
        match &self.source {
            Source::Module { layout, .. } => layout.align(),
            Source::Alias { target, offset } => {
                1 << (target.align() | *offset as usize).trailing_zeros()
            }
            Source::Process(_) => 1,
        }
    }

    /// The address of the calling thread's copy.
    #[inline]
    pub fn address(&self) -> usize {
        // SAFETY: only this thread uses its table, and it is not changing it now.
        if let Some(table) = unsafe { TABLE.get().as_ref() }
            && let Some((owner, address)) = table.slots.get(self.slot)
            && ptr::eq(owner.as_ptr(), self)
        {
            return *address;
        }
        self.first_address()
    }

    #[cold]
    fn first_address(&self) -> usize {
        // SAFETY: each thread has an `errno`. Reading a variable must not change it.
        let errno = unsafe { *libc::__errno_location() };
        let address = match &self.source {
            Source::Module { layout, image, copies } => {
                let copy = new_copy(*layout, *image);
                lock(copies).insert(copy);
                copy
            }
            Source::Alias { target, offset } => target.address().wrapping_add(*offset as usize),
            Source::Process(name) => process_symbol(name).unwrap_or(0),
        };
        if TABLE.get().is_null() {
            TABLE.set(Box::into_raw(Box::default()));
            destroy_at_thread_exit(TABLE.get());
        }
        // SAFETY: only this thread uses its table, and no other reference to it is left.
        let slots = unsafe { &mut (*TABLE.get()).slots };
        if slots.len() <= self.slot {
            slots.resize(self.slot + 1, Default::default());
        }
        slots[self.slot] = (self.this.clone(), address);
        // SAFETY: as above.
        unsafe { *libc::__errno_location() = errno };
        address
    }
}

impl Drop for Variable {
    fn drop(&mut self) {
        if let Source::Module { layout, copies, .. } = &self.source {
            for copy in lock(copies).drain() {
                // SAFETY: the copy was in the set, and no code uses the variable any more.
                unsafe { alloc::dealloc(ptr::with_exposed_provenance_mut(copy), *layout) };
            }
        }
        lock(&SLOTS).0.push(self.slot);
    }
}

fn new_copy(layout: Layout, image: Option<usize>) -> usize {
    // SAFETY: `Variable::new` has checked that the size is not zero, and was promised the image.
    unsafe {
        let copy = alloc::alloc_zeroed(layout);
        if copy.is_null() {
            alloc::handle_alloc_error(layout);
        }
        if let Some(image) = image {
            copy.copy_from_nonoverlapping(ptr::with_exposed_provenance(image), layout.size());
        }
        copy.expose_provenance()
    }
}

/// The destructor of a key runs after those of C++'s and Rust's thread-local objects.
fn destroy_at_thread_exit(table: *mut Table) {
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let key = KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: the destructor takes what is stored under the key.
        (unsafe { libc::pthread_key_create(&mut key, Some(destroy_table)) } == 0).then_some(key)
    });
    // If the process has run out of keys, the copies stay until their variables go.
    if let Some(key) = *key {
        // SAFETY: the key exists.
        unsafe { libc::pthread_setspecific(key, table.cast()) };
    }
}

unsafe extern "C" fn destroy_table(table: *mut c_void) {
    /// The destructors of other keys may still use variables. The C library calls those that are
    /// left in up to four rounds, and this one may have missed the first.
    const ROUNDS: u8 = 3;
    // SAFETY: this is the thread's table, which came from a box.
    let mut table = unsafe { Box::from_raw(table.cast::<Table>()) };
    table.rounds += 1;
    if table.rounds < ROUNDS {
        TABLE.set(Box::into_raw(table));
        return destroy_at_thread_exit(TABLE.get());
    }
    TABLE.set(ptr::null_mut());
    for (owner, copy) in table.slots {
        if let Some(variable) = owner.upgrade()
            && let Source::Module { layout, copies, .. } = &variable.source
        {
            lock(copies).remove(&copy);
            // SAFETY: the copy is this thread's, and the variable no longer has it.
            unsafe { alloc::dealloc(ptr::with_exposed_provenance_mut(copy), *layout) };
        }
    }
}

/// What code passes to find a variable. It is both a TLS descriptor and a TLS index.
#[repr(C)]
pub(crate) struct Record<'a> {
    /// What code calls if it takes this for a descriptor.
    function: usize,
    /// `None` for a weak declaration that nothing defines.
    variable: Option<&'a Variable>,
}

/// Takes the place of [`TLS_GET_ADDR`].
pub(crate) extern "C" fn index_function(record: &Record) -> usize {
    record.variable.map_or(0, Variable::address)
}

/// The function of a descriptor. legato's code calls it as any C function.
pub(crate) extern "C" fn descriptor_function(record: &Record, thread_pointer: usize) -> usize {
    index_function(record).wrapping_sub(thread_pointer)
}
