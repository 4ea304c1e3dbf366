//! A range of addresses with a part for each segment.
//!
//! ```text
//! | search table | code | constants | variables |
//!       rw-         r-x       r--         rw-
//! ```
//!
//! The range is reserved by opening a shared library that consists of nothing but zeros, and whose
//! header says where the search table is. Unwinders then find the code as they find any library's,
//! and need not be told of each module. Where that fails, as it does without `/proc`, the range is
//! a plain mapping and has no search table.

use std::alloc::Layout;
use std::ffi::c_void;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::ptr;
use std::sync::Mutex;

use legato_emit::{InstructionSet, reservation};
use libloading::os::unix::Library;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::mm::{self, Advice, MapFlags, MprotectFlags, ProtFlags};

use super::free_list::FreeList;
use super::search_table::SearchTable;
use super::{Segment, Segments, move_aside, page_size};
use crate::lock;

/// Free pages go back to the system whenever so many bytes of a part have been freed.
const TRIM_BYTES: usize = 256 << 10;
/// Fields of 32 bits reach from a search table to all of its code.
const MAX_CODE: usize = 3 << 29;

pub(super) struct Region {
    parts: Mutex<Segments<Part>>,
    search_table: Option<SearchTable>,
    _addresses: Addresses,
}

struct Part {
    free: FreeList,
    /// The start of each block that has been freed since the last trim, and their total size.
    freed: Vec<usize>,
    freed_bytes: usize,
}

enum Addresses {
    /// The file stays open, since the loader and debuggers know the library by its descriptor.
    Library {
        _library: Library,
        _file: File,
    },
    Mapping(Range<usize>),
}

impl Region {
    pub fn new(isa: &InstructionSet, capacities: Segments<usize>) -> io::Result<Region> {
        let capacities = capacities.map(|capacity| capacity.next_multiple_of(page_size()));
        let code_size = capacities[Segment::Code as usize];
        if code_size > MAX_CODE {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let table_size = SearchTable::size_for(code_size).next_multiple_of(page_size());
        let size = table_size + capacities.iter().sum::<usize>();
        let (addresses, start) = match Addresses::of_library(isa, size, table_size) {
            Some(reserved) => reserved,
            None => Addresses::of_mapping(size)?,
        };

        let mut end = start + table_size;
        let parts = capacities.map(|capacity| {
            end += capacity;
            end - capacity..end
        });
        for (segment, part) in Segment::ALL.into_iter().zip(&parts) {
            // SAFETY: the part has just been reserved, and nothing uses it.
            unsafe { protect(part.clone(), segment)? };
        }
        let mut search_table = None;
        if let Addresses::Library { .. } = addresses {
            // SAFETY: likewise. The pages are zero, and stay mapped for as long as the table lives.
            unsafe {
                protect(start..start + table_size, Segment::Variables)?;
                search_table = Some(SearchTable::new(start, parts[Segment::Code as usize].clone()));
            }
        }
        let parts =
            parts.map(|part| Part { free: FreeList::new(part), freed: Vec::new(), freed_bytes: 0 });
        Ok(Region { parts: Mutex::new(parts), search_table, _addresses: addresses })
    }

    pub fn search_table(&self) -> Option<&SearchTable> {
        self.search_table.as_ref()
    }

    /// A block in each part, or none at all. An empty block lies at the start of the code's.
    pub fn allocate(&self, layouts: Segments<Layout>) -> Option<Segments<Range<usize>>> {
        let mut parts = lock(&self.parts);
        let mut blocks: Segments<Range<usize>> = Default::default();
        for (index, layout) in layouts.into_iter().enumerate() {
            if layout.size() == 0 {
                let code = blocks[Segment::Code as usize].start;
                blocks[index] = code..code;
            } else if let Some(block) = parts[index].free.allocate(layout) {
                blocks[index] = block;
            } else {
                for (part, block) in parts.iter_mut().zip(blocks).filter(|(_, it)| !it.is_empty()) {
                    part.free.free(block);
                }
                return None;
            }
        }
        Some(blocks)
    }

    /// # Safety
    ///
    /// `blocks` are from [`Region::allocate`], and nothing uses them any more.
    pub unsafe fn free(&self, blocks: &Segments<Range<usize>>) {
        // SAFETY: the block is writable, and nothing uses it. Free variables are kept zero.
        unsafe { zero(blocks[Segment::Variables as usize].clone()) };
        for (part, block) in lock(&self.parts).iter_mut().zip(blocks) {
            if !block.is_empty() {
                part.free(block.clone());
            }
        }
    }
}

impl Part {
    fn free(&mut self, block: Range<usize>) {
        self.freed.push(block.start);
        self.freed_bytes += block.len();
        self.free.free(block);
        if self.freed_bytes >= TRIM_BYTES {
            self.trim();
        }
    }

    fn trim(&mut self) {
        self.freed.sort_unstable();
        let mut done = 0;
        for start in self.freed.drain(..) {
            if start >= done
                && let Some(range) = self.free.range_around(start)
            {
                done = range.end;
                // SAFETY: the range is free.
                unsafe { discard(whole_pages(range)) };
            }
        }
        self.freed_bytes = 0;
    }
}

impl Addresses {
    /// Gives the first of `size` addresses too.
    fn of_library(
        isa: &InstructionSet,
        size: usize,
        table_size: usize,
    ) -> Option<(Addresses, usize)> {
        let mut file = File::from(move_aside(memfd_create("legato", MemfdFlags::CLOEXEC).ok()?));
        let table = SearchTable::HEADER as u64..table_size as u64;
        file.write_all(&reservation(isa, page_size() as u64, size as u64, table)).ok()?;
        // A debugger opens this path too, and to it `/proc/self` is another process.
        let path =
            std::fs::canonicalize("/proc/self").ok()?.join(format!("fd/{}", file.as_raw_fd()));
        // SAFETY: the library has no code, so nothing runs when it is opened or closed.
        let (library, base) = unsafe {
            // If a program has closed a descriptor behind our back, its path names an old library.
            if Library::open(Some(&path), libc::RTLD_LAZY | libc::RTLD_NOLOAD).is_ok() {
                return None;
            }
            let handle = Library::new(&path).ok()?.into_raw();
            (Library::from_raw(handle), base_of(handle)?)
        };
        Some((Addresses::Library { _library: library, _file: file }, base + page_size()))
    }

    fn of_mapping(size: usize) -> io::Result<(Addresses, usize)> {
        // SAFETY: the system chooses addresses that nothing uses.
        let start = unsafe {
            mm::mmap_anonymous(ptr::null_mut(), size, ProtFlags::READ, MapFlags::PRIVATE)?
        };
        let start = start.expose_provenance();
        Ok((Addresses::Mapping(start..start + size), start))
    }
}

impl Drop for Addresses {
    fn drop(&mut self) {
        if let Addresses::Mapping(range) = self {
            // SAFETY: each block holds its region, so none is left. A failure only wastes addresses.
            let _ = unsafe { mm::munmap(pointer(range.start), range.len()) };
        }
    }
}

/// Where a library has been loaded.
///
/// # Safety
///
/// `handle` is from `dlopen`, and still open.
unsafe fn base_of(handle: *mut c_void) -> Option<usize> {
    // The first field of a `link_map` is the base.
    let mut link_map: *const usize = ptr::null();
    // SAFETY: this request stores one pointer, which is valid while the library is open.
    unsafe {
        let status = libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut link_map).cast());
        (status == 0).then(|| *link_map)
    }
}

pub(super) fn pointer(address: usize) -> *mut c_void {
    ptr::with_exposed_provenance_mut(address)
}

/// Gives `pages` the protection of `segment`.
///
/// # Safety
///
/// Nothing uses the pages.
pub(super) unsafe fn protect(pages: Range<usize>, segment: Segment) -> io::Result<()> {
    let flags = match segment {
        Segment::Code => MprotectFlags::READ | MprotectFlags::EXEC,
        Segment::Constants => MprotectFlags::READ,
        Segment::Variables => MprotectFlags::READ | MprotectFlags::WRITE,
    };
    // SAFETY: as the caller promises.
    Ok(unsafe { mm::mprotect(pointer(pages.start), pages.len(), flags) }?)
}

/// The pages that lie within `range`, which may be none.
fn whole_pages(range: Range<usize>) -> Range<usize> {
    range.start.next_multiple_of(page_size())..range.end - range.end % page_size()
}

/// Gives `pages` back to the system, and tells whether it took them. If so, they read as zeros.
///
/// # Safety
///
/// Nothing uses the pages.
unsafe fn discard(pages: Range<usize>) -> bool {
    // SAFETY: as the caller promises.
    !pages.is_empty()
        && unsafe { mm::madvise(pointer(pages.start), pages.len(), Advice::LinuxDontNeed) }.is_ok()
}

/// # Safety
///
/// `block` is one of variables, and nothing uses it.
unsafe fn zero(block: Range<usize>) {
    // SAFETY: the ranges lie within the block.
    let fill = |range: Range<usize>| unsafe { pointer(range.start).write_bytes(0, range.len()) };
    let pages = whole_pages(block.clone());
    if !pages.is_empty() {
        // SAFETY: so do the pages. A program may have protected some, as the guard of a stack.
        let _ = unsafe { protect(pages.clone(), Segment::Variables) };
    }
    // SAFETY: likewise.
    if unsafe { discard(pages.clone()) } {
        fill(block.start..pages.start);
        fill(pages.end..block.end);
    } else {
        fill(block);
    }
}
