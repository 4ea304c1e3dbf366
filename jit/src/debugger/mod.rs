//! gdb's JIT interface: a list of objects in memory, and a function that gdb has a breakpoint on.

#![allow(unsafe_code, reason = "gdb reads a linked list through raw pointers")]

pub(crate) mod symbol_file;

use std::ptr::{self, NonNull};
use std::sync::Mutex;

use crate::lock;

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    changed: *mut Entry,
    first: *mut Entry,
}

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

// gdb looks for these two names. They are weak, so that a program can link another JIT as well.
std::arch::global_asm!(
    ".pushsection .text.__jit_debug_register_code, \"ax\"",
    ".weak __jit_debug_register_code",
    ".type __jit_debug_register_code, %function",
    ".balign 4",
    "__jit_debug_register_code: ret",
    ".popsection",
    ".pushsection .data.__jit_debug_descriptor, \"aw\"",
    ".weak __jit_debug_descriptor",
    ".type __jit_debug_descriptor, %object",
    ".balign 8",
    "__jit_debug_descriptor: .quad 1, 0, 0",
    ".popsection",
    // A copy of the function that gdb does not know.
    ".pushsection .text.legato_untouched_return, \"ax\"",
    ".weak legato_untouched_return",
    ".hidden legato_untouched_return",
    ".balign 4",
    "legato_untouched_return: ret",
    ".popsection",
);

unsafe extern "C" {
    static mut __jit_debug_descriptor: Descriptor;
    fn __jit_debug_register_code();
    fn legato_untouched_return();
}

/// Whether a debugger is listening now, which shows in the breakpoint that it has on the function.
///
/// If the function is another JIT's, this errs on the side of saying so.
pub(crate) fn is_attached() -> bool {
    // SAFETY: code can be read, and each function has at least one byte.
    let first_byte =
        |function: unsafe extern "C" fn()| unsafe { (function as *const u8).read_volatile() };
    first_byte(__jit_debug_register_code) != first_byte(legato_untouched_return)
}

static LIST: Mutex<()> = Mutex::new(());

/// An object that a debugger can see until this is dropped.
pub(crate) struct Registration {
    entry: NonNull<Entry>,
    _object: Vec<u8>,
}

// SAFETY: the entry is only touched under the lock, which any thread may take.
unsafe impl Send for Registration {}
// SAFETY: a shared reference gives access to nothing.
unsafe impl Sync for Registration {}

impl Registration {
    pub fn new(object: Vec<u8>) -> Registration {
        let entry = NonNull::from(Box::leak(Box::new(Entry {
            next: ptr::null_mut(),
            previous: ptr::null_mut(),
            object: object.as_ptr(),
            size: object.len() as u64,
        })));
        let new = entry.as_ptr();
        // SAFETY: the entries of the list are live, and so is the new one until it is taken out.
        change_list(REGISTER, new, |list| unsafe {
            (*new).next = list.first;
            if let Some(next) = list.first.as_mut() {
                next.previous = new;
            }
            list.first = new;
        });
        Registration { entry, _object: object }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let entry = self.entry.as_ptr();
        // SAFETY: the entry is in the list, whose entries are live.
        change_list(UNREGISTER, entry, |list| unsafe {
            let Entry { next, previous, .. } = *entry;
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => list.first = next,
            }
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
        });
        // SAFETY: the entry came from a box, and the list no longer has it.
        drop(unsafe { Box::from_raw(entry) });
    }
}

/// Has `relink` put `entry` into the list or take it out, and tells the debugger.
fn change_list(action: u32, entry: *mut Entry, relink: impl FnOnce(&mut Descriptor)) {
    let _lock = lock(&LIST);
    let descriptor = &raw mut __jit_debug_descriptor;
    // SAFETY: the lock guards the descriptor, and the function only returns.
    unsafe {
        relink(&mut *descriptor);
        (*descriptor).action = action;
        (*descriptor).changed = entry;
        __jit_debug_register_code();
    }
}
