//! Bytes and fields at places in sections, before any section has an address.

use std::borrow::Cow;

use foldhash::HashMap;
use legato_emit::{Field, Fixup, Linking, Route};

use crate::error::{Error, Result};
use crate::memory::Segment;
use crate::runtime;

const WORD: u64 = size_of::<u64>() as u64;

/// What has one name stays together, in the order in which it is added, but code is apart from data.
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

/// What a field can refer to. The address of a thread-local one is that of its [`runtime::Variable`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Destination<'a> {
    Inside(Place),
    /// An index into [`Plan::thread_locals`](super::Plan::thread_locals).
    ThreadLocal(usize),
    /// What the name of the export with this index comes to stand for. That may be another module's
    /// definition, or an entry.
    Shared(usize),
    Import(Import<'a>),
    /// The module's [`runtime::Handle`].
    Handle,
    Absolute(u64),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Import<'a> {
    pub name: &'a str,
    /// Whether it is a library function that does an operation. If not, the module names it.
    pub is_for_operation: bool,
    /// Whether its address is zero if nothing defines it.
    pub is_weak: bool,
    pub is_thread_local: bool,
}

impl<'a> Import<'a> {
    pub fn named(name: &'a str) -> Self {
        Import { name, is_for_operation: false, is_weak: false, is_thread_local: false }
    }
}

/// A field to fill in with the address `addend` bytes past `destination`.
pub(crate) struct Patch<'a> {
    pub place: Place,
    pub field: Field,
    pub destination: Destination<'a>,
    pub addend: i64,
    /// For a call, the stub to go through if the destination is out of reach.
    pub stub: Option<Place>,
}

pub(crate) struct Sections<'a> {
    linking: &'a Linking,
    pub all: Vec<Section<'a>>,
    /// By the name, and by whether it is code.
    by_name: HashMap<(&'a str, bool), usize>,
    /// Later ones overwrite earlier ones, and what none covers is zero.
    pub contents: Vec<(Place, Cow<'a, [u8]>)>,
    pub patches: Vec<Patch<'a>>,
    stubs: HashMap<Destination<'a>, Place>,
    tls_records: HashMap<Destination<'a>, Place>,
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
            tls_records: HashMap::default(),
        }
    }

    /// The index of a section, which is added if it is new. One variable makes all of it writable.
    pub fn named(&mut self, name: &'a str, segment: Segment) -> usize {
        let index = *self.by_name.entry((name, segment == Segment::Code)).or_insert_with(|| {
            self.all.push(Section { name, segment, size: 0, align: 1 });
            self.all.len() - 1
        });
        if segment == Segment::Variables {
            self.all[index].segment = segment;
        }
        index
    }

    /// The place that `__start_NAME` or `__stop_NAME` stands for, if there is such a section.
    pub fn bound(&self, symbol: &str) -> Option<Place> {
        let find = |name| self.all.iter().position(|section| section.name == name);
        if let Some(name) = symbol.strip_prefix("__start_") {
            return Some(Place { section: find(name)?, offset: 0 });
        }
        let section = find(symbol.strip_prefix("__stop_")?)?;
        Some(Place { section, offset: self.all[section].size })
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

    /// Has the field at `place` lead to `destination` by the route of `fixup`.
    pub fn refer(
        &mut self,
        place: Place,
        fixup: Fixup,
        destination: Destination<'a>,
        addend: i64,
    ) -> Result<()> {
        let mut patch = Patch { place, field: fixup.field, destination, addend, stub: None };
        match (fixup.route, destination) {
            _ if fixup.field == Field::Marker => return Ok(()),
            (Route::Direct, _) | (Route::Call, Destination::Inside(_)) => {}
            (Route::Call, _) => patch.stub = Some(self.stub(destination)),
            (Route::Got, _) => {
                patch.destination = Destination::Inside(self.pointer_to(destination))
            }
            (Route::TlsIndex | Route::TlsDescriptor, _) => {
                patch.destination = Destination::Inside(self.tls_record(destination));
            }
            (Route::TlsOffset | Route::TlsOffsetInGot, _) => {
                return Err(Error::unsupported("code in memory has only the dynamic model of TLS"));
            }
        }
        self.patches.push(patch);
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
        let stub = self.add_glue(&self.linking.stub, &[destination]);
        self.stubs.insert(destination, stub);
        stub
    }

    /// Code that jumps to `function` with the module's handle as its fourth argument.
    pub fn binding_stub(&mut self, function: usize) -> Place {
        let words = [Destination::Absolute(function as u64), Destination::Handle];
        self.add_glue(&self.linking.binding_stub, &words)
    }

    /// Code that jumps to the address that the variable at `cell` holds.
    pub fn indirect_jump(&mut self, cell: Place) -> Place {
        let template = &self.linking.indirect_jump;
        let start = self.add_glue(template.bytes, &[]);
        for &(offset, field, addend) in template.fields {
            let place = start.plus(offset.into());
            let destination = Destination::Inside(cell);
            self.patches.push(Patch { place, field, destination, addend, stub: None });
        }
        start
    }

    /// What code passes to find the thread-local `variable`.
    fn tls_record(&mut self, variable: Destination<'a>) -> Place {
        if let Some(&record) = self.tls_records.get(&variable) {
            return record;
        }
        let function = runtime::descriptor_function as *const ();
        let function = Destination::Absolute(function.expose_provenance() as u64);
        let stub = self.add_glue(self.linking.descriptor_stub, &[function]);
        let record = self.add_glue(&[], &[Destination::Inside(stub), variable]);
        self.tls_records.insert(variable, record);
        record
    }

    /// Appends `code` to the stubs, and the address of each of `words` after it.
    fn add_glue(&mut self, code: &'a [u8], words: &[Destination<'a>]) -> Place {
        let section = self.named(".plt", Segment::Code);
        let start = self.append(section, code, 2 * WORD);
        for &destination in words {
            let place = self.reserve(section, WORD, WORD);
            self.point(place, destination);
        }
        start
    }

    /// Has the word at `place` hold the address of `destination`.
    pub fn point(&mut self, place: Place, destination: Destination<'a>) {
        self.patches.push(Patch {
            place,
            field: Field::Address64,
            destination,
            addend: 0,
            stub: None,
        });
    }
}
