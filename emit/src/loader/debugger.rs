//! gdb's JIT interface: a list of objects in memory, and a function that gdb has a breakpoint on.

use std::ptr::{self, NonNull};
use std::sync::{Mutex, PoisonError};

use object::LittleEndian;
use object::elf::{FileHeader64, SectionHeader64};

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
);

unsafe extern "C" {
    static mut __jit_debug_descriptor: Descriptor;
    fn __jit_debug_register_code();
}

static LIST: Mutex<()> = Mutex::new(());

/// An object that a debugger can see.
pub(super) struct Registration {
    entry: NonNull<Entry>,
    _object: Vec<u8>,
}

impl Registration {
    /// `places` has the address of each section that was loaded.
    pub fn new(mut object: Vec<u8>, places: &[Option<usize>]) -> Registration {
        let (header, _) = object::from_bytes::<FileHeader64<LittleEndian>>(&object)
            .expect("the object has been parsed");
        let start = header.e_shoff.get(LittleEndian) as usize;
        let (sections, _) = object::slice_from_bytes_mut::<SectionHeader64<LittleEndian>>(
            &mut object[start..],
            places.len(),
        )
        .expect("the object has been parsed");
        for (section, place) in sections.iter_mut().zip(places) {
            section.sh_addr.set(LittleEndian, place.unwrap_or(0) as u64);
        }
        let entry = Entry {
            next: ptr::null_mut(),
            previous: ptr::null_mut(),
            object: object.as_ptr(),
            size: object.len() as u64,
        };
        let registration =
            Registration { entry: NonNull::from(Box::leak(Box::new(entry))), _object: object };
        registration.announce(REGISTER);
        registration
    }

    /// Links the entry into the list or out of it, and tells the debugger.
    fn announce(&self, action: u32) {
        let _lock = LIST.lock().unwrap_or_else(PoisonError::into_inner);
        let (list, entry) = (&raw mut __jit_debug_descriptor, self.entry.as_ptr());
        // SAFETY: the lock guards the list, and an entry lives as long as it is linked.
        unsafe {
            let (next, previous) = if action == REGISTER {
                ((*list).first, ptr::null_mut())
            } else {
                ((*entry).next, (*entry).previous)
            };
            let (forward, backward) =
                if action == REGISTER { (entry, entry) } else { (next, previous) };
            (*entry).next = next;
            *previous.as_mut().map_or(&mut (*list).first, |previous| &mut previous.next) = forward;
            if let Some(next) = next.as_mut() {
                next.previous = backward;
            }
            ((*list).action, (*list).changed) = (action, entry);
            __jit_debug_register_code();
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.announce(UNREGISTER);
        // SAFETY: the entry came from a box, and the list no longer has it.
        drop(unsafe { Box::from_raw(self.entry.as_ptr()) });
    }
}
