//! A region's `.eh_frame_hdr`: the sorted table in which an unwinder looks up an address.
//!
//! Unwinders search it at any time and take no lock, so no row ever moves. There is one row for each
//! [`GRANULE`] of code, and a block of code owns the rows of its granules. It fills them with its
//! functions in order, and repeats the last one. The row of a free granule has the granule's own
//! address, and an entry that covers nothing.
//!
//! ```text
//! granule   0      64     128    192    256
//! code      | f      g           | free | h    |
//! row       | f    | g    | g    | 192  | h    |
//! ```
//!
//! A row always has an address within its own block. So a search for an address in another block
//! takes the same turns, whichever rows it sees before a change and whichever after.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use super::region::pointer;
use crate::lock;

/// Blocks of code start and end at multiples of this.
pub(crate) const GRANULE: usize = 64;

/// The addresses of a function and of its entry in an `.eh_frame` section.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Frame {
    pub function: usize,
    pub entry: usize,
}

/// What comes before the rows.
#[repr(C)]
struct Head {
    /// A common entry with no augmentation, a function's entry of no length, and the end.
    unwind_table: [u32; 11],
    /// The version, and how the other fields are encoded. The header itself starts here.
    format: [u8; 4],
    distance_to_unwind_table: i32,
    row_count: AtomicU32,
}

/// Both fields count from the header.
#[repr(C)]
struct Row {
    function: AtomicU32,
    entry: AtomicU32,
}

const EMPTY_UNWIND_TABLE: [u32; 11] = [12, 0, 0x7801_0001, 0, 20, 20, 0, 0, 0, 0, 0];
const EMPTY_ENTRY: usize = 16;
/// Version 1; `pcrel | sdata4`; `udata4`; `datarel | sdata4`.
const FORMAT: [u8; 4] = [1, 0x1b, 0x03, 0x3b];

pub(super) struct SearchTable {
    start: usize,
    code: Range<usize>,
    /// Rows come into use as the code does, so that the rest of the table takes no memory.
    growth: Mutex<()>,
}

impl SearchTable {
    /// The offset of the header that unwinders are to read.
    pub const HEADER: usize = std::mem::offset_of!(Head, format);

    pub fn size_for(code_size: usize) -> usize {
        size_of::<Head>() + code_size / GRANULE * size_of::<Row>()
    }

    /// # Safety
    ///
    /// From `start` on, the table has [`SearchTable::size_for`] writable bytes to itself.
    pub unsafe fn new(start: usize, code: Range<usize>) -> SearchTable {
        let head = Head {
            unwind_table: EMPTY_UNWIND_TABLE,
            format: FORMAT,
            distance_to_unwind_table: -(std::mem::offset_of!(Head, distance_to_unwind_table)
                as i32),
            row_count: AtomicU32::new(0),
        };
        // SAFETY: as the caller promises.
        unsafe { pointer(start).cast::<Head>().write(head) };
        SearchTable { start, code, growth: Mutex::new(()) }
    }

    /// `frames` are those of `block`, in order.
    pub fn insert(&self, block: Range<usize>, frames: &[Frame]) {
        let rows = self.rows_of(block);
        assert!(frames.len() <= rows.len());
        let Some(last) = frames.last() else { return };
        self.grow(rows.end);
        for (row, &frame) in rows.zip(frames.iter().chain(std::iter::repeat(last))) {
            self.set(row, frame);
        }
    }

    pub fn remove(&self, block: Range<usize>) {
        self.clear(self.rows_of(block));
    }

    fn grow(&self, count: usize) {
        let _growth = lock(&self.growth);
        // SAFETY: `new` has written the head.
        let row_count = unsafe { &(*pointer(self.start).cast::<Head>()).row_count };
        let old = row_count.load(Ordering::Relaxed) as usize;
        if old < count {
            self.clear(old..count);
            row_count.store(count as u32, Ordering::Release);
        }
    }

    fn clear(&self, rows: Range<usize>) {
        for row in rows {
            let function = self.code.start + row * GRANULE;
            self.set(row, Frame { function, entry: self.start + EMPTY_ENTRY });
        }
    }

    fn rows_of(&self, block: Range<usize>) -> Range<usize> {
        assert!(self.code.start <= block.start && block.end <= self.code.end);
        (block.start - self.code.start) / GRANULE..(block.end - self.code.start) / GRANULE
    }

    fn set(&self, row: usize, frame: Frame) {
        // SAFETY: each granule of the code has a row.
        let row = unsafe { &*pointer(self.start + size_of::<Head>()).cast::<Row>().add(row) };
        let distance = |address: usize| address.wrapping_sub(self.start + Self::HEADER) as u32;
        row.entry.store(distance(frame.entry), Ordering::Release);
        row.function.store(distance(frame.function), Ordering::Release);
    }
}
