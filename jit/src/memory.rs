//! The pages of an image: first only writable, then sealed with their final protections.

#![allow(unsafe_code, reason = "memory is mapped, and the runtime is told of it")]

use std::ops::Range;

use region::{Allocation, Protection};

use crate::Result;

unsafe extern "C" {
    fn __clear_cache(start: usize, end: usize);
    fn __register_frame(table: usize);
    fn __deregister_frame(table: usize);
}

pub(crate) fn page_size() -> u64 {
    region::page::size() as u64
}

/// Zeroed pages that can be written, and not executed.
pub(crate) struct Writable {
    allocation: Allocation,
    /// The aligned part of the allocation.
    used: Range<usize>,
}

impl Writable {
    /// `align` is a power of two, and at least the size of a page.
    pub fn new(size: u64, align: u64) -> Result<Writable> {
        let slack = align - page_size();
        let allocation = region::alloc((size.max(1) + slack) as usize, Protection::READ_WRITE)?;
        let padding = allocation.as_ptr::<u8>().align_offset(align as usize);
        Ok(Writable { allocation, used: padding..padding + size as usize })
    }

    pub fn address(&self) -> u64 {
        (self.allocation.as_ptr::<u8>().expose_provenance() + self.used.start) as u64
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the allocation is initialized and this long, and only `self` refers to it.
        let all = unsafe { std::slice::from_raw_parts(self.allocation.as_ptr(), self.used.end) };
        &all[self.used.start..]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let start = self.allocation.as_mut_ptr();
        // SAFETY: as in `bytes`, and it is writable until `seal` consumes `self`.
        let all = unsafe { std::slice::from_raw_parts_mut(start, self.used.end) };
        &mut all[self.used.start..]
    }

    /// Makes the pages of `code` executable and those of `constants` read-only, and tells the
    /// unwinder of the `.eh_frame` section at `unwind_table`, which ends in a zero length.
    ///
    /// All three are offsets into [`Writable::bytes`].
    pub fn seal(
        self,
        code: Range<u64>,
        constants: Range<u64>,
        unwind_table: Option<u64>,
    ) -> Result<Sealed> {
        let address = |offset: u64| (self.address() + offset) as usize;
        for (range, protection) in
            [(&code, Protection::READ_EXECUTE), (&constants, Protection::READ)]
        {
            assert!(range.end <= self.used.len() as u64);
            if !range.is_empty() {
                let start = std::ptr::with_exposed_provenance::<u8>(address(range.start));
                // SAFETY: the range lies in the allocation, and no reference into that is left.
                unsafe { region::protect(start, (range.end - range.start) as usize, protection)? };
            }
        }
        // SAFETY: it changes no memory, and the range is mapped.
        unsafe { __clear_cache(address(code.start), address(code.end)) };
        let unwind_table = unwind_table.map(address);
        if let Some(table) = unwind_table {
            // SAFETY: the table is complete, and `Sealed` withdraws it before the pages go.
            unsafe { __register_frame(table) };
        }
        Ok(Sealed { unwind_table, _allocation: self.allocation })
    }
}

/// Pages whose code can run. They are freed on drop.
pub(crate) struct Sealed {
    unwind_table: Option<usize>,
    _allocation: Allocation,
}

// SAFETY: the allocation's pointer is only used to free it, which any thread may do.
unsafe impl Send for Sealed {}
// SAFETY: a shared reference gives access to nothing.
unsafe impl Sync for Sealed {}

impl Drop for Sealed {
    fn drop(&mut self) {
        if let Some(table) = self.unwind_table {
            // SAFETY: the table was registered, and is still there.
            unsafe { __deregister_frame(table) }
        }
    }
}
