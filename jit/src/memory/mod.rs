//! The memory of all loaded modules of the process.
//!
//! It comes in large *regions*, each with a part for code, for constants and for variables. Those
//! parts are mapped once, with their final protections. A module takes one block from each part of
//! one region, so all of it lies within reach, and small modules share pages. Adding one thus needs
//! no new mapping, and never changes the protection of a page that another thread may be running.
//!
//! | Module | Job |
//! | --- | --- |
//! | `region` | Reserves addresses, in a way that lets unwinders find them |
//! | `free_list` | Hands out the blocks of one part |
//! | `writer` | Writes to pages that the process cannot write to |
//! | `search_table` | Leads unwinders from an address to its function's unwind rules |
//! | `entry` | The fixed addresses of functions that can be replaced |

#![allow(unsafe_code, reason = "it fills blocks of raw memory, and tells the runtime of them")]

mod entry;
mod free_list;
mod region;
mod search_table;
mod writer;

use std::alloc::Layout;
use std::io;
use std::ops::Range;
use std::os::fd::{OwnedFd, RawFd};
use std::sync::{Arc, Mutex, Weak};

use legato_emit::InstructionSet;

pub(crate) use entry::Entry;
pub(crate) use search_table::{Frame, GRANULE};

use crate::lock;
use region::Region;

unsafe extern "C" {
    fn __register_frame(table: usize);
    fn __deregister_frame(table: usize);
}

fn page_size() -> usize {
    // SAFETY: it only reads a number.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Gives a descriptor that stays open a high number, if it can. Programs count on having the low ones.
fn move_aside(file: OwnedFd) -> OwnedFd {
    // From 64 on, the kernel has to grow its table, which is slow in a process with threads.
    const FIRST: RawFd = 48;
    rustix::io::fcntl_dupfd_cloexec(&file, FIRST).unwrap_or(file)
}

/// Pages with one protection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Segment {
    Code,
    Constants,
    Variables,
}

impl Segment {
    pub const ALL: [Segment; 3] = [Segment::Code, Segment::Constants, Segment::Variables];
}

/// One of these for each [`Segment`].
pub(crate) type Segments<T> = [T; Segment::ALL.len()];

/// The least size of each part of the first region. Each further region has twice as much.
const FIRST_CAPACITY: usize = 8 << 20;
const MAX_DOUBLINGS: usize = 5;
const MAX_CAPACITY: usize = FIRST_CAPACITY << MAX_DOUBLINGS;

/// A region lives as long as it has a block, or is the current one.
struct Pool {
    /// Where the next module is tried first.
    current: Option<Arc<Region>>,
    regions: Vec<Weak<Region>>,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { current: None, regions: Vec::new() });

/// A block in each part of one region. They are freed on drop.
pub(crate) struct Allocation {
    region: Arc<Region>,
    blocks: Segments<Range<usize>>,
    unwinding: Unwinding,
}

/// How unwinders know of the code.
enum Unwinding {
    Unknown,
    InSearchTable,
    /// By `__register_frame`, with the table at this offset in the code.
    Registered(u32),
}

impl Allocation {
    /// The variables are zero. There is always some code, so its address tells allocations apart.
    pub fn new(isa: &InstructionSet, mut layouts: Segments<Layout>) -> io::Result<Allocation> {
        let unit = writer::unit(&isa.linking);
        // An empty block has no place of its own, and so no alignment.
        for layout in layouts.iter_mut().filter(|layout| layout.size() == 0 && layout.align() > 1) {
            *layout = Layout::from_size_align(1, layout.align()).map_err(io::Error::other)?;
        }
        for (segment, least_align) in [(Segment::Code, GRANULE), (Segment::Constants, 1)] {
            let layout = &mut layouts[segment as usize];
            let align = unit.max(least_align);
            let size = layout.size().max(usize::from(segment == Segment::Code));
            let padded =
                Layout::from_size_align(size.next_multiple_of(align), layout.align().max(align));
            *layout = padded.map_err(io::Error::other)?;
        }
        let current = lock(&POOL).current.clone();
        match current.and_then(|region| Allocation::within(region, layouts)) {
            Some(allocation) => Ok(allocation),
            None => Allocation::elsewhere(isa, layouts),
        }
    }

    fn within(region: Arc<Region>, layouts: Segments<Layout>) -> Option<Allocation> {
        let blocks = region.allocate(layouts)?;
        Some(Allocation { region, blocks, unwinding: Unwinding::Unknown })
    }

    /// Regions are made and dropped outside the pool's lock, since that takes the dynamic loader's.
    #[cold]
    fn elsewhere(isa: &InstructionSet, layouts: Segments<Layout>) -> io::Result<Allocation> {
        let regions: Vec<_> = lock(&POOL).regions.iter().filter_map(Weak::upgrade).collect();
        let capacity = FIRST_CAPACITY << regions.len().min(MAX_DOUBLINGS);
        let found = regions.into_iter().find_map(|region| Allocation::within(region, layouts));
        if let Some(allocation) = found {
            allocation.make_region_current();
            return Ok(allocation);
        }
        let needs = layouts.map(|layout| layout.size() + layout.align());
        // A huge module gets a region to itself, which goes when the module does.
        let is_shared = needs.iter().all(|&need| need <= MAX_CAPACITY);
        let capacities = if is_shared { needs.map(|need| need.max(capacity)) } else { needs };
        let region = Arc::new(Region::new(isa, capacities)?);
        let allocation = Allocation::within(region, layouts).expect("the new region has room");
        if is_shared {
            let mut pool = lock(&POOL);
            pool.regions.retain(|region| region.strong_count() > 0);
            pool.regions.push(Arc::downgrade(&allocation.region));
            drop(pool);
            allocation.make_region_current();
        }
        Ok(allocation)
    }

    fn make_region_current(&self) {
        let previous = lock(&POOL).current.replace(self.region.clone());
        drop(previous);
    }

    pub fn block(&self, segment: Segment) -> Range<usize> {
        self.blocks[segment as usize].clone()
    }

    /// The block of variables, before any code knows of it.
    pub fn variables(&mut self) -> &mut [u8] {
        let block = self.block(Segment::Variables);
        let start = std::ptr::with_exposed_provenance_mut(block.start);
        // SAFETY: the block is mapped and writable, and only `self` has it.
        unsafe { std::slice::from_raw_parts_mut(start, block.len()) }
    }

    /// The block of code, which no longer changes once it has been written.
    pub fn code(&self) -> &[u8] {
        let block = self.block(Segment::Code);
        let start = std::ptr::with_exposed_provenance(block.start);
        // SAFETY: the block is mapped and readable, and writing takes `&mut self`.
        unsafe { std::slice::from_raw_parts(start, block.len()) }
    }

    /// Puts `bytes` at the start of the block of code or of constants.
    pub fn write(
        &mut self,
        isa: &InstructionSet,
        segment: Segment,
        bytes: &[u8],
    ) -> io::Result<()> {
        let block = self.block(segment);
        assert!(bytes.len() <= block.len());
        if bytes.is_empty() {
            return Ok(());
        }
        // SAFETY: only `self` has the block, which was made by the writer's unit.
        unsafe { writer::write(&isa.linking, segment, block, bytes) }
    }

    /// Tells unwinders of the `.eh_frame` section at the offset `table` in the code, which ends in a
    /// zero length. `frames` are its entries in order, at most one for each [`GRANULE`] of the block.
    pub fn enable_unwinding(&mut self, table: u32, frames: &[Frame]) {
        let code = self.block(Segment::Code);
        if let Some(search_table) = self.region.search_table() {
            search_table.insert(code, frames);
            self.unwinding = Unwinding::InSearchTable;
        } else {
            // SAFETY: the table is complete, and `drop` withdraws it before the block is freed.
            unsafe { __register_frame(code.start + table as usize) };
            self.unwinding = Unwinding::Registered(table);
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let code = self.block(Segment::Code);
        match (&self.unwinding, self.region.search_table()) {
            (Unwinding::InSearchTable, Some(search_table)) => search_table.remove(code),
            // SAFETY: the table was registered, and is still there.
            (&Unwinding::Registered(table), _) => unsafe {
                __deregister_frame(code.start + table as usize)
            },
            _ => {}
        }
        // SAFETY: the blocks are the region's, and with `self` their last user goes.
        unsafe { self.region.free(&self.blocks) };
    }
}
