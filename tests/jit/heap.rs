//! An allocator that lets tests see what the JIT allocates.

use std::alloc;
use std::cell::Cell;
use std::sync::atomic::{AtomicI32, Ordering};

/// The system's allocator, which counts the blocks that have [`ODD_SIZE`].
struct Counting;

pub const ODD_SIZE: usize = 123_457;
pub static ODD_BLOCKS: AtomicI32 = AtomicI32::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes each call on.
unsafe impl alloc::GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: alloc::Layout) -> *mut u8 {
        ODD_BLOCKS.fetch_add((layout.size() == ODD_SIZE).into(), Ordering::Relaxed);
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: as the caller promises.
        unsafe { alloc::System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: alloc::Layout) {
        ODD_BLOCKS.fetch_sub((layout.size() == ODD_SIZE).into(), Ordering::Relaxed);
        // SAFETY: as the caller promises.
        unsafe { alloc::System.dealloc(block, layout) }
    }
}

thread_local! {
    /// How often this thread has allocated.
    pub static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}
