//! Puts the start of glibc's heap in huge pages. Faults on small ones take a tenth of the time at
//! `-O0`.

const RESERVE: usize = 512 << 20;
const HUGE_PAGE: usize = 2 << 20;
/// glibc's default for how many blocks may have mappings of their own.
const MAPPINGS: libc::c_int = 65_536;

/// Only pages that get used take memory. If the system refuses, the heap stays as it was.
#[expect(unsafe_code, reason = "the allocator has no other interface")]
pub fn use_huge_pages() {
    // SAFETY: the settings and the advice change no contents, and the block is freed once.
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
        if !block.is_null() {
            let start = block.byte_add(block.align_offset(HUGE_PAGE));
            libc::madvise(start, RESERVE - HUGE_PAGE, libc::MADV_HUGEPAGE);
        }
        libc::mallopt(libc::M_MMAP_MAX, MAPPINGS);
        libc::free(block);
    }
}
