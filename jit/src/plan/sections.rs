//! Bytes and fields at places in sections, before any section has an address.

use std::borrow::Cow;

use foldhash::HashMap;
use legato_emit::{Field, Fixup, Linking, Route};

use crate::{Result, Wanted};

pub(crate) const NO_THREAD_LOCALS: &str =
    "code in memory cannot have thread-local variables: build an executable";

/// Pages with one protection. They lie in this order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Segment {
    Code,
    Constants,
    Variables,
}

/// What has one name and one segment stays together, in the order in which it is added.
pub(crate) struct Section<'a> {
    pub name: &'a str,
    pub segment: Segment,
    pub size: u64,
    pub align: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    /// An index into [`Sections::all`].
    pub section: usize,
    pub offset: u64,
}

impl Place {
    pub fn plus(self, bytes: u64) -> Place {
        Place { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

/// What a field can refer to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Destination<'a> {
    Inside(Place),
    Import(Import<'a>),
    /// An address that assembly gives as a number.
    Absolute(u64),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Import<'a> {
    pub name: &'a str,
    pub wanted: Wanted,
    /// Whether its address is zero if nothing defines it.
    pub is_weak: bool,
}

/// A field to fill in with the address `addend` bytes past `destination`.
pub(crate) struct Patch<'a> {
    pub place: Place,
    pub field: Field,
    pub destination: Destination<'a>,
    pub addend: i64,
}

pub(crate) struct Sections<'a> {
    linking: &'a Linking,
    pub all: Vec<Section<'a>>,
    by_name: HashMap<(&'a str, Segment), usize>,
    /// Later ones overwrite earlier ones, and what none covers is zero.
    pub contents: Vec<(Place, Cow<'a, [u8]>)>,
    pub patches: Vec<Patch<'a>>,
    stubs: HashMap<Destination<'a>, Place>,
}

impl<'a> Sections<'a> {
    pub fn new(linking: &'a Linking) -> Self {
        Sections {
            linking,
            all: Vec::new(),
            by_name: HashMap::default(),
            contents: Vec::new(),
            patches: Vec::new(),
            stubs: HashMap::default(),
        }
    }

    /// The index of a section, which is added if it is new.
    pub fn named(&mut self, name: &'a str, segment: Segment) -> usize {
        *self.by_name.entry((name, segment)).or_insert_with(|| {
            self.all.push(Section { name, segment, size: 0, align: 1 });
            self.all.len() - 1
        })
    }

    /// Makes room for `size` zeros at the end of a section.
    pub fn reserve(&mut self, section: usize, size: u64, align: u64) -> Place {
        let grown = &mut self.all[section];
        let offset = grown.size.next_multiple_of(align);
        grown.size = offset + size;
        grown.align = grown.align.max(align);
        Place { section, offset }
    }

    pub fn write(&mut self, place: Place, bytes: impl Into<Cow<'a, [u8]>>) {
        self.contents.push((place, bytes.into()));
    }

    pub fn append(&mut self, section: usize, bytes: impl Into<Cow<'a, [u8]>>, align: u64) -> Place {
        let bytes = bytes.into();
        let place = self.reserve(section, bytes.len() as u64, align);
        self.write(place, bytes);
        place
    }

    /// Has the field at `place` lead to `destination`, through a stub if its route asks for one.
    pub fn refer(
        &mut self,
        place: Place,
        fixup: Fixup,
        destination: Destination<'a>,
        addend: i64,
    ) -> Result<()> {
        let destination = match (fixup.route, destination) {
            (Route::Direct, _) | (Route::Call, Destination::Inside(_)) => destination,
            (Route::Call, _) => Destination::Inside(self.stub(destination)),
            (Route::Got, _) => Destination::Inside(self.pointer_to(destination)),
            (
                Route::TlsOffset | Route::TlsOffsetInGot | Route::TlsIndex | Route::TlsDescriptor,
                _,
            ) => {
                return Err(NO_THREAD_LOCALS.into());
            }
        };
        self.patches.push(Patch { place, field: fixup.field, destination, addend });
        Ok(())
    }

    /// A place that holds the address of `destination`. It serves as its entry of the GOT.
    pub fn pointer_to(&mut self, destination: Destination<'a>) -> Place {
        self.stub(destination).plus(self.linking.stub.len() as u64)
    }

    /// Code that jumps to `destination`, which may thus lie at any distance. The address follows it.
    fn stub(&mut self, destination: Destination<'a>) -> Place {
        if let Some(&stub) = self.stubs.get(&destination) {
            return stub;
        }
        let code = &self.linking.stub[..];
        let size = (code.len() + size_of::<u64>()) as u64;
        let section = self.named(".plt", Segment::Code);
        let stub = self.reserve(section, size, size);
        self.write(stub, code);
        let place = stub.plus(code.len() as u64);
        self.patches.push(Patch { place, field: Field::Address64, destination, addend: 0 });
        self.stubs.insert(destination, stub);
        stub
    }
}
