//! The program's memory: separate objects in one 64-bit address space.
//!
//! Addresses only grow, and a gap follows each object. A stale pointer thus never finds a live
//! object, and neither does one that has run a little past its own.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Outcome, Reason};
use crate::{Align, Symbol};

/// High enough that a pointer which lost its upper half points at nothing.
const FIRST_ADDRESS: u64 = 0x1000_0000_0000;
const GAP: u64 = 4096;
/// The most bytes that all live objects may take.
const CAPACITY: u64 = 1 << 31;
/// What each object counts against the capacity besides its bytes.
const OVERHEAD: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Global,
    Constant,
    Heap,
    Stack,
    /// A function, or any symbol that the module only declares. It has an address but no bytes.
    Code(Symbol),
    /// A global beyond the capacity. It has an address but no bytes.
    TooLarge,
}

struct Object {
    kind: Kind,
    size: u64,
    bytes: Vec<u8>,
}

pub(super) struct Memory {
    objects: BTreeMap<u64, Object>,
    frontier: u64,
    used: u64,
}

impl Default for Memory {
    fn default() -> Self {
        Memory { objects: BTreeMap::new(), frontier: FIRST_ADDRESS, used: 0 }
    }
}

impl Memory {
    /// An address above all objects so far, and not above any later one.
    pub fn frontier(&self) -> u64 {
        self.frontier
    }

    /// Makes an object that cannot be accessed.
    pub fn reserve(&mut self, kind: Kind, size: u64, align: Align) -> u64 {
        self.place(kind, size.min(CAPACITY), align).0
    }

    /// Makes an object of zeros, and returns its address and its bytes.
    pub fn allocate(&mut self, kind: Kind, size: u64, align: Align) -> Outcome<(u64, &mut [u8])> {
        let used = self.used.saturating_add(size).saturating_add(OVERHEAD);
        ensure!(used <= CAPACITY, "the interpreter has no room for {size} more bytes");
        self.used = used;
        let (address, object) = self.place(kind, size, align);
        object.bytes = vec![0; size as usize];
        Ok((address, &mut object.bytes))
    }

    fn place(&mut self, kind: Kind, size: u64, align: Align) -> (u64, &mut Object) {
        let address = align.max(Align::STACK).round_up(self.frontier);
        self.frontier = address + size + GAP;
        (address, self.objects.entry(address).or_insert(Object { kind, size, bytes: Vec::new() }))
    }

    pub fn release(&mut self, address: u64) {
        if let Some(object) = self.objects.remove(&address) {
            self.used -= object.size + OVERHEAD;
        }
    }

    /// The kind and the size of the object that starts at `address`.
    pub fn object_at(&self, address: u64) -> Option<(Kind, u64)> {
        self.objects.get(&address).map(|object| (object.kind, object.size))
    }

    /// The bytes of the object that starts at `address`, even of a constant.
    pub fn contents(&mut self, address: u64) -> Option<&mut [u8]> {
        let object = self.objects.get_mut(&address).filter(|object| !object.bytes.is_empty())?;
        Some(&mut object.bytes)
    }

    /// The object that holds all of an access, its address, and the bytes within it.
    fn locate(&self, address: u64, length: u64) -> Outcome<(u64, &Object, Range<usize>)> {
        // An access that misses an object by less than half a gap is blamed on that object.
        let below = self.objects.range(..=address.saturating_add(GAP / 2)).next_back();
        let near = below.filter(|&(start, object)| address < start + object.size + GAP / 2);
        let Some((&start, object)) = near else {
            ensure!(address >= GAP, "access through a null pointer");
            let was_in_use = (FIRST_ADDRESS..self.frontier).contains(&address);
            ensure!(was_in_use, "access to the invalid address {address:#x}");
            return Err(Reason::Fault("access to memory that has been freed".into()));
        };
        let Object { kind, size, .. } = *object;
        ensure!(!matches!(kind, Kind::Code(_)), "access to code, or to data that is not defined");
        ensure!(kind != Kind::TooLarge, "access to a global that is too large to interpret");
        let offset = address.wrapping_sub(start);
        ensure!(
            offset.checked_add(length).is_some_and(|end| end <= size),
            "out of bounds: a {length}-byte access at offset {} of a {size}-byte object",
            offset as i64
        );
        Ok((start, object, offset as usize..(offset + length) as usize))
    }

    pub fn read(&self, address: u64, length: u64) -> Outcome<&[u8]> {
        if length == 0 {
            return Ok(&[]);
        }
        self.locate(address, length).map(|(_, object, range)| &object.bytes[range])
    }

    pub fn bytes_mut(&mut self, address: u64, length: u64) -> Outcome<&mut [u8]> {
        if length == 0 {
            return Ok(&mut []);
        }
        let (start, object, range) = self.locate(address, length)?;
        ensure!(object.kind != Kind::Constant, "write to a constant");
        Ok(&mut self.contents(start).expect("the object was just found")[range])
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Outcome<()> {
        self.bytes_mut(address, bytes.len() as u64)?.copy_from_slice(bytes);
        Ok(())
    }

    /// Copies between places that may overlap.
    pub fn move_bytes(&mut self, to: u64, from: u64, length: u64) -> Outcome<()> {
        let bytes = self.read(from, length)?.to_vec();
        self.write(to, &bytes)
    }

    /// Copies between places that are the same or apart.
    pub fn copy_bytes(&mut self, to: u64, from: u64, length: u64) -> Outcome<()> {
        self.move_bytes(to, from, length)?;
        ensure!(to == from || to.abs_diff(from) >= length, "the two sides of a copy overlap");
        Ok(())
    }

    /// The bytes before the first zero, but no more than `limit`.
    pub fn string(&self, address: u64, limit: usize) -> Outcome<&[u8]> {
        if limit == 0 {
            return Ok(&[]);
        }
        let (_, object, range) = self.locate(address, 1)?;
        let rest = &object.bytes[range.start..];
        let length = rest.iter().take(limit).position(|&byte| byte == 0).unwrap_or(limit);
        ensure!(length <= rest.len(), "out of bounds: the string has no final zero");
        Ok(&rest[..length])
    }
}
