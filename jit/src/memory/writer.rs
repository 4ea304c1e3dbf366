//! Writes code and constants to pages that the process has no right to write to.
//!
//! The kernel does it, through `/proc/self/mem`, as it does for a debugger. That takes one system
//! call, and other threads go on running what else the page holds. The pages stay private and
//! anonymous: a `fork` copies them, gdb can set breakpoints, and `perf` looks them up in its map. A
//! second, writable mapping of the same pages would spoil all three.
//!
//! Where that is forbidden, or an emulator does not notice such writes, each block takes whole
//! pages. Those are made writable for a moment, before anything runs in them.

use std::ffi::c_int;
use std::io;
use std::ops::Range;
use std::os::fd::{BorrowedFd, IntoRawFd};
use std::ptr;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering};
use std::sync::{Mutex, Once};

use legato_emit::Linking;
use rustix::fs::{Mode, OFlags};
use rustix::mm::{self, MapFlags, ProtFlags};
use rustix::thread::{MembarrierCommand, membarrier};

use super::entry::jump_through;
use super::region::{pointer, protect};
use super::{Segment, move_aside, page_size};
use crate::lock;

unsafe extern "C" {
    fn __clear_cache(start: usize, end: usize);
}

const NO_FILE: c_int = -1;
/// The descriptor of `/proc/self/mem`, if writing to it works.
static FILE: AtomicI32 = AtomicI32::new(NO_FILE);
/// The process that has set `FILE`. In its children, that descriptor would still write to it.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// The size that a block must be a multiple of, and be aligned to, for [`write`].
pub(super) fn unit(linking: &Linking) -> usize {
    // This spares a system call. Only the write itself has to be sure of its process.
    let is_open = FILE.load(Ordering::Relaxed) != NO_FILE;
    if is_open || memory_file(linking).is_some() { 1 } else { page_size() }
}

/// Puts `bytes` at the start of `block`.
///
/// # Safety
///
/// The block has the protection of `segment`, and nothing uses it.
pub(super) unsafe fn write(
    linking: &Linking,
    segment: Segment,
    block: Range<usize>,
    bytes: &[u8],
) -> io::Result<()> {
    // SAFETY: as the caller promises.
    unsafe {
        match memory_file(linking) {
            Some(file) => write_through(file, block.start, bytes)?,
            None => write_to_own_pages(segment, block.clone(), bytes)?,
        }
    }
    if segment == Segment::Code {
        publish_code(linking, block.start..block.start + bytes.len());
    }
    Ok(())
}

/// # Safety
///
/// Nothing uses the memory.
unsafe fn write_through(file: BorrowedFd, address: usize, bytes: &[u8]) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        let write = || rustix::io::pwrite(file, &bytes[done..], (address + done) as u64);
        match rustix::io::retry_on_intr(write)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            count => done += count,
        }
    }
    Ok(())
}

/// # Safety
///
/// Nothing uses the block.
unsafe fn write_to_own_pages(
    segment: Segment,
    block: Range<usize>,
    bytes: &[u8],
) -> io::Result<()> {
    if !(block.start | block.end).is_multiple_of(page_size()) {
        return Err(io::Error::other("the process can no longer write to /proc/self/mem"));
    }
    // SAFETY: the pages hold nothing but the block, and are writable during the copy.
    unsafe {
        protect(block.clone(), Segment::Variables)?;
        pointer(block.start).cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        protect(block, segment)
    }
}

/// Keeps all cores from running what `code` held before.
fn publish_code(linking: &Linking, code: Range<usize>) {
    if linking.has_coherent_instruction_cache {
        return;
    }
    // SAFETY: it changes no memory, and the range is mapped.
    unsafe { __clear_cache(code.start, code.end) };
    // The caches are clean now, but another core may have fetched ahead. A process must register
    // before its first barrier. Linux before 4.16 has none, and nothing can take its place.
    let barrier = || membarrier(MembarrierCommand::PrivateExpeditedSyncCore);
    if barrier().is_err() && membarrier(MembarrierCommand::RegisterPrivateExpeditedSyncCore).is_ok()
    {
        let _ = barrier();
    }
}

fn memory_file(linking: &Linking) -> Option<BorrowedFd<'static>> {
    let process = std::process::id();
    if OWNER.load(Ordering::Acquire) != process {
        static OPENING: Mutex<()> = Mutex::new(());
        let _opening = lock(&OPENING);
        if OWNER.load(Ordering::Acquire) != process {
            FILE.store(open_memory_file(linking).unwrap_or(NO_FILE), Ordering::Relaxed);
            OWNER.store(process, Ordering::Release);
        }
    }
    let file = FILE.load(Ordering::Relaxed);
    // SAFETY: this process never closes the descriptor.
    (file != NO_FILE).then(|| unsafe { BorrowedFd::borrow_raw(file) })
}

#[cold]
fn open_memory_file(linking: &Linking) -> Option<c_int> {
    /// A child must not keep the means to write to its parent.
    extern "C" fn close_in_child() {
        OWNER.store(0, Ordering::Relaxed);
        let file = FILE.swap(NO_FILE, Ordering::Relaxed);
        if file != NO_FILE {
            // SAFETY: the child has one thread, and that is not writing.
            unsafe { libc::close(file) };
        }
    }
    static HANDLER: Once = Once::new();
    // SAFETY: the handler only does what is safe after a fork.
    HANDLER.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(close_in_child)) });

    let flags = OFlags::RDWR | OFlags::CLOEXEC;
    let file = move_aside(rustix::fs::open("/proc/self/mem", flags, Mode::empty()).ok()?);
    let borrowed = std::os::fd::AsFd::as_fd(&file);
    (has_our_addresses(borrowed) && can_replace_code(linking, borrowed)).then(|| file.into_raw_fd())
}

/// Under an emulator, the file may show other memory at an address than the process sees.
fn has_our_addresses(file: BorrowedFd) -> bool {
    static MARK: [u8; 16] = *b"legato's own mem";
    let mut seen = [0; MARK.len()];
    let address = MARK.as_ptr().expose_provenance() as u64;
    rustix::io::pread(file, &mut seen, address).is_ok() && seen == MARK
}

/// Writes two functions to one place in turn, and tests that each of them runs.
fn can_replace_code(linking: &Linking, file: BorrowedFd) -> bool {
    type Function = extern "C" fn() -> usize;
    extern "C" fn number<const NUMBER: usize>() -> usize {
        NUMBER
    }
    const CELLS: usize = 32;

    let protection = ProtFlags::READ | ProtFlags::EXEC;
    // SAFETY: the system chooses addresses that nothing uses.
    let mapping =
        unsafe { mm::mmap_anonymous(ptr::null_mut(), page_size(), protection, MapFlags::PRIVATE) };
    let Ok(mapping) = mapping else { return false };
    let page = mapping.expose_provenance();
    let functions: [Function; 2] = [number::<0>, number::<1>];
    let mut bytes = vec![0; CELLS];
    bytes.extend(functions.map(|function| (function as usize).to_le_bytes()).as_flattened());
    let runs = |index: usize| {
        jump_through(linking, &mut bytes, page, page + CELLS + index * size_of::<usize>());
        // SAFETY: the page is ours. Old or new, its code jumps to one of the functions.
        unsafe {
            if write_through(file, page, &bytes).is_err() {
                return false;
            }
            publish_code(linking, page..page + bytes.len());
            std::mem::transmute::<*mut _, Function>(mapping)() == index
        }
    };
    let works = (0..functions.len()).all(runs);
    // SAFETY: nothing runs there any more. A failure only wastes a page.
    let _ = unsafe { mm::munmap(mapping, page_size()) };
    works
}
