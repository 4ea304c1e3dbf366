//! The fixed addresses of functions that can be replaced.
//!
//! An entry is code that jumps to the address in a variable, its *cell*. Replacing the function is
//! one atomic store to that, and changes no code. Entries are made a page at a time, and are reused.

use std::alloc::Layout;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use legato_emit::{InstructionSet, Linking};

use super::region::pointer;
use super::{Allocation, Segment, page_size};
use crate::lock;

const CODE_SIZE: usize = 16;

/// The code and the cell of an entry that nothing has.
type Spare = (usize, &'static AtomicUsize);

/// By the logarithm of their alignment.
static SPARE: Mutex<[Vec<Spare>; usize::BITS as usize]> = Mutex::new([const { Vec::new() }; _]);

pub(crate) struct Entry {
    code: usize,
    cell: &'static AtomicUsize,
    align_log2: u8,
}

impl Entry {
    /// Its address is a multiple of `align`.
    pub fn new(isa: &InstructionSet, align: u64) -> io::Result<Entry> {
        let align_log2 = CODE_SIZE.max(align as usize).ilog2() as u8;
        loop {
            if let Some((code, cell)) = lock(&SPARE)[usize::from(align_log2)].pop() {
                return Ok(Entry { code, cell, align_log2 });
            }
            add_spare_entries(isa, align_log2)?;
        }
    }

    pub fn address(&self) -> usize {
        self.code
    }

    pub fn lead_to(&self, body: usize) {
        self.cell.store(body, Ordering::Release);
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        // A call that comes too late then faults at once.
        self.lead_to(0);
        lock(&SPARE)[usize::from(self.align_log2)].push((self.code, self.cell));
    }
}

#[cold]
fn add_spare_entries(isa: &InstructionSet, align_log2: u8) -> io::Result<()> {
    let stride = 1 << align_log2;
    let count = page_size().div_ceil(stride);
    let page = Layout::from_size_align(page_size(), stride).map_err(io::Error::other)?;
    let cells = Layout::array::<AtomicUsize>(count).expect("it is less than a page");
    let mut memory = Allocation::new(isa, [page, Layout::new::<()>(), cells])?;
    let first_code = memory.block(Segment::Code).start;
    let first_cell = memory.block(Segment::Variables).start;
    let places = (0..count)
        .map(|index| (first_code + index * stride, first_cell + index * size_of::<usize>()));

    let mut bytes = vec![isa.filler; page.size()];
    for ((code, cell), bytes) in places.clone().zip(bytes.chunks_mut(stride)) {
        jump_through(&isa.linking, bytes, code, cell);
    }
    memory.write(isa, Segment::Code, &bytes)?;
    std::mem::forget(memory);
    // SAFETY: the cells are aligned, are never freed, and are only used atomically.
    let cell_at = |cell| unsafe { AtomicUsize::from_ptr(pointer(cell).cast()) };
    let spare = places.rev().map(|(code, cell)| (code, cell_at(cell)));
    lock(&SPARE)[usize::from(align_log2)].extend(spare);
    Ok(())
}

/// Puts code at the start of `bytes`, which will lie at `place`, that jumps to the address in `cell`.
pub(super) fn jump_through(linking: &Linking, bytes: &mut [u8], place: usize, cell: usize) {
    let template = &linking.indirect_jump;
    bytes[..template.bytes.len()].copy_from_slice(template.bytes);
    for &(offset, field, addend) in template.fields {
        let offset = usize::from(offset);
        let target = (cell as u64).wrapping_add_signed(addend);
        (linking.patch)(field, &mut bytes[offset..], target, (place + offset) as u64)
            .expect("the cell is in the same region");
    }
}
