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

/// The code and the cell of each entry that nothing has.
static SPARE: Mutex<Vec<(usize, &'static AtomicUsize)>> = Mutex::new(Vec::new());

pub(crate) struct Entry {
    code: usize,
    cell: &'static AtomicUsize,
}

impl Entry {
    pub fn new(isa: &InstructionSet) -> io::Result<Entry> {
        loop {
            if let Some((code, cell)) = lock(&SPARE).pop() {
                return Ok(Entry { code, cell });
            }
            add_spare_entries(isa)?;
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
        lock(&SPARE).push((self.code, self.cell));
    }
}

#[cold]
fn add_spare_entries(isa: &InstructionSet) -> io::Result<()> {
    let count = page_size() / CODE_SIZE;
    let page = Layout::array::<[u8; CODE_SIZE]>(count).expect("it is one page");
    let cells = Layout::array::<AtomicUsize>(count).expect("it is less than a page");
    let mut memory = Allocation::new(isa, [page, Layout::new::<()>(), cells])?;
    let first_code = memory.block(Segment::Code).start;
    let first_cell = memory.block(Segment::Variables).start;
    let places = (0..count)
        .map(|index| (first_code + index * CODE_SIZE, first_cell + index * size_of::<usize>()));

    let mut bytes = vec![isa.filler; page.size()];
    for ((code, cell), bytes) in places.clone().zip(bytes.chunks_mut(CODE_SIZE)) {
        jump_through(&isa.linking, bytes, code, cell);
    }
    memory.write(isa, Segment::Code, &bytes)?;
    std::mem::forget(memory);
    // SAFETY: the cells are aligned, are never freed, and are only used atomically.
    let cell_at = |cell| unsafe { AtomicUsize::from_ptr(pointer(cell).cast()) };
    lock(&SPARE).extend(places.rev().map(|(code, cell)| (code, cell_at(cell))));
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
