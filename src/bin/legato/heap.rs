//! Puts the start of glibc's heap in huge pages. Faults on small ones take much of the time at
//! `-O0`.
//!
//! The host of a virtual machine may take back huge pages that have been free for some seconds, and a
//! fault on one of those costs several times as much as on its small pages. A long run at `-O2` has
//! little to gain and more to lose, so only its first few pages are huge.

use legato::Level;

/// For less bitcode than this, clearing a huge page takes longer than the faults that it saves.
pub const LARGE_BITCODE: usize = 1 << 17;

const RESERVE: usize = 512 << 20;
const HUGE_PAGE: usize = 2 << 20;
const HUGE_BYTES_AT_O2: usize = 3 * HUGE_PAGE;
/// glibc's default for how many blocks may have mappings of their own.
const MAPPINGS: libc::c_int = 65_536;

/// Only pages that get used take memory. If the system refuses, the heap stays as it was.
#[expect(unsafe_code, reason = "the allocator has no other interface")]
pub fn use_huge_pages(level: Option<Level>) {
    let length = if level == Some(Level::O2) { HUGE_BYTES_AT_O2 } else { RESERVE - HUGE_PAGE };
    // SAFETY: the settings and the advice change no contents, and nothing points into the block.
    unsafe {
        // Under a cap on memory, the reserve would be lost to other threads.
        let is_capped = |resource| {
            let mut cap = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            libc::getrlimit(resource, &mut cap);
            cap.rlim_cur != libc::RLIM_INFINITY
        };
        if is_capped(libc::RLIMIT_AS) || is_capped(libc::RLIMIT_DATA) {
            return;
        }
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * RESERVE as libc::c_int);
        libc::mallopt(libc::M_MMAP_THRESHOLD, HUGE_PAGE as libc::c_int);
        libc::mallopt(libc::M_MMAP_MAX, 0);
        let block = libc::malloc(RESERVE);
        libc::mallopt(libc::M_MMAP_MAX, MAPPINGS);
        if !block.is_null() {
            let unaligned = block.align_offset(HUGE_PAGE);
            libc::madvise(block.byte_add(unaligned), length, libc::MADV_HUGEPAGE);
            // What lies before the first huge page stays taken, and is never touched.
            libc::realloc(block, unaligned.max(1));
        }
    }
}
