//! Loads an object into this process.
//!
//! One mapping holds the code, then the constants, then the variables. It is filled while it is
//! only writable, and no page is ever writable and executable at once. Each symbol from outside
//! gets a stub next to the code, so it may lie at any distance.

#![allow(unsafe_code, reason = "memory is mapped, and the runtime is told of it")]

mod debugger;
mod layout;
mod process;

use foldhash::HashMap;
use object::read::elf::{ElfFile64, ElfSection64};
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    SymbolKind,
};
use region::{Allocation, Protection};

use crate::elf::Machine;
use crate::{Linking, Route};
use layout::Layout;

pub use process::process_symbol;

type Elf<'a> = ElfFile64<'a, LittleEndian>;
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Who asks for a symbol that the object does not define.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// The module declares it.
    ByModule,
    /// It is a library function that does an operation.
    ByOperation,
}

const STUB_SIZE: usize = 16;

/// A function or a global of a loaded object.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub address: usize,
    pub size: usize,
    pub is_function: bool,
}

/// An object in memory, which is freed on drop.
pub struct Image {
    pub symbols: HashMap<String, Loaded>,
    constructors: Vec<usize>,
    destructors: Vec<usize>,
    // Fields are dropped in this order, so the memory outlives what refers to it.
    _debugger: debugger::Registration,
    _frames: Option<process::Frames>,
    _memory: Allocation,
}

// SAFETY: the pointers in an image are only used to drop it, which any thread may do.
unsafe impl Send for Image {}
// SAFETY: a shared reference reaches nothing but plain numbers and strings.
unsafe impl Sync for Image {}

impl Image {
    /// Loads `object`, which legato made for this machine. `resolve` finds what it does not define.
    pub fn load(
        object: Vec<u8>,
        linking: &Linking,
        resolve: &dyn Fn(&str, Wanted) -> Option<usize>,
    ) -> Result<Image> {
        let elf = Elf::parse(&*object)?;
        let layout = Layout::new(&elf)?;
        let slack = layout.align - region::page::size();
        let mut allocation = region::alloc(layout.size.max(1) + slack, Protection::READ_WRITE)?;
        // SAFETY: the mapping is new, zeroed and this long, and nothing else refers to it.
        let memory = unsafe {
            std::slice::from_raw_parts_mut(allocation.as_mut_ptr::<u8>(), allocation.len())
        };
        let padding = memory.as_ptr().align_offset(layout.align);
        let memory = &mut memory[padding..];
        let base = memory.as_ptr().expose_provenance();
        let mut linker =
            Linker { elf: &elf, layout: &layout, linking, memory, base, addresses: Vec::new() };
        linker.place_symbols(resolve)?;
        elf.sections().try_for_each(|section| linker.fill(&section))?;
        let (symbols, [constructors, destructors]) =
            (linker.symbols(), [".init_array", ".fini_array"].map(|name| linker.list(name)));
        for (range, protection) in
            [(&layout.code, Protection::READ_EXECUTE), (&layout.constants, Protection::READ)]
        {
            if !range.is_empty() {
                // SAFETY: the range lies in the mapping, which is not written from here on.
                unsafe {
                    region::protect((base + range.start) as *const u8, range.len(), protection)?
                };
            }
        }
        process::flush_instruction_cache(base..base + layout.code.end);
        let place = |section: ElfSection64<_>| {
            layout.sections[section.index().0].map(|offset| base + offset)
        };
        // SAFETY: the table is complete, ends in zeros, and is dropped before the memory.
        let frames = elf
            .section_by_name(".eh_frame")
            .and_then(place)
            .map(|table| unsafe { process::Frames::register(table) });
        let places: Vec<_> =
            layout.sections.iter().map(|offset| offset.map(|offset| base + offset)).collect();
        let debugger = debugger::Registration::new(object, &places);
        Ok(Image {
            symbols,
            constructors,
            destructors,
            _debugger: debugger,
            _frames: frames,
            _memory: allocation,
        })
    }
}

struct Linker<'a> {
    elf: &'a Elf<'a>,
    layout: &'a Layout,
    linking: &'a Linking,
    memory: &'a mut [u8],
    base: usize,
    /// By the index of the symbol.
    addresses: Vec<usize>,
}

impl Linker<'_> {
    fn place_symbols(&mut self, resolve: &dyn Fn(&str, Wanted) -> Option<usize>) -> Result<()> {
        self.addresses = vec![0; self.layout.stubs.len()];
        for symbol in self.elf.symbols() {
            let (index, name) = (symbol.index().0, symbol.name()?);
            self.addresses[index] = match self.layout.offset_of(&symbol) {
                Some(offset) => self.base + offset,
                // C++ names its module by this symbol, and any address of its own will do.
                None if name == "__dso_handle" => self.base,
                None if symbol.is_undefined() => {
                    let wanted = match symbol.kind() {
                        SymbolKind::Text => Wanted::ByOperation,
                        _ => Wanted::ByModule,
                    };
                    let found = resolve(name, wanted).or(symbol.is_weak().then_some(0));
                    found.ok_or_else(|| format!("the symbol {name:?} is not defined"))?
                }
                None => 0,
            };
            if let Some(offset) = self.layout.stubs[index] {
                let stub = [self.linking.stub, self.addresses[index].to_le_bytes()];
                self.memory[offset..][..STUB_SIZE].copy_from_slice(stub.as_flattened());
            }
        }
        Ok(())
    }

    fn fill(&mut self, section: &ElfSection64<LittleEndian>) -> Result<()> {
        let Some(start) = self.layout.sections[section.index().0] else { return Ok(()) };
        let bytes = section.data()?;
        self.memory[start..][..bytes.len()].copy_from_slice(bytes);
        for (offset, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                continue;
            };
            let fixup = Machine::of(self.elf.architecture()).fixup(r_type);
            let fixup =
                fixup.filter(|it| matches!(it.route, Route::Direct | Route::Call | Route::Got));
            let target = match (
                fixup.map_or(Route::Direct, |fixup| fixup.route),
                self.layout.stubs[symbol.0],
            ) {
                (Route::Call, Some(stub)) => self.base + stub,
                (Route::Got, Some(stub)) => self.base + stub + self.linking.stub.len(),
                _ => self.addresses[symbol.0],
            };
            let (target, field) =
                ((target as u64).wrapping_add_signed(relocation.addend()), start + offset as usize);
            if fixup
                .and_then(|fixup| {
                    (self.linking.patch)(
                        fixup.field,
                        &mut self.memory[field..],
                        target,
                        (self.base + field) as u64,
                    )
                })
                .is_none()
            {
                let name = self.elf.symbol_by_index(symbol)?.name()?;
                return Err(format!("code in memory cannot reach the symbol {name:?}").into());
            }
        }
        Ok(())
    }

    fn symbols(&self) -> HashMap<String, Loaded> {
        let defined = self.elf.symbols().filter(|symbol| self.layout.offset_of(symbol).is_some());
        let named = defined.filter(|symbol| symbol.kind() != SymbolKind::Section);
        let entries = named.filter_map(|symbol| {
            let (address, size) = (self.addresses[symbol.index().0], symbol.size() as usize);
            Some((
                symbol.name().ok()?.to_owned(),
                Loaded { address, size, is_function: symbol.kind() == SymbolKind::Text },
            ))
        });
        entries.collect()
    }

    /// The addresses in the sections of this name. Those with a priority after it come first.
    fn list(&self, name: &str) -> Vec<usize> {
        let entries = self.elf.sections().filter_map(|section| {
            let priority = section
                .name()
                .ok()?
                .strip_prefix(name)?
                .trim_start_matches('.')
                .parse()
                .unwrap_or(u32::MAX);
            Some((
                priority,
                &self.memory[self.layout.sections[section.index().0]?..][..section.size() as usize],
            ))
        });
        let mut tables: Vec<_> = entries.collect();
        tables.sort_by_key(|&(priority, _)| priority);
        tables
            .iter()
            .flat_map(|(_, table)| table.as_chunks().0)
            .map(|&entry| usize::from_le_bytes(entry))
            .collect()
    }
}
