//! Lays a module out as an object, in the way that all formats share.
//!
//! Functions and data are appended to their sections first, and their references are only noted. When
//! everything has its place, the format makes its symbol table and turns the references into
//! relocations. Until then, the [`Writer`] asks it only what its [`Flavor`] lists.

mod data;
mod dwarf;
pub(crate) mod import;
mod names;
mod runtime_tables;

use std::error::Error;

use foldhash::HashMap;
use legato_mir::{
    Data, Definition, Diagnostic, IdVec, Module, Position, Symbol, SymbolData, SymbolKind,
};
use object::write::{Object, SectionId, SymbolId};
use object::{BinaryFormat, Endianness};

pub(crate) use data::Routines;
pub(crate) use dwarf::{DwarfField, DwarfTarget};
pub(crate) use names::{Settled, undefined};
pub(crate) use runtime_tables::{ENTRY_ALIGN, RuntimeTable};

use crate::dwarf::{DebugWriter, ThreadLocals};
use crate::{Code, Constant, ConstantPool, Fixup, InstructionSet, ObjectOptions, Referent};

pub(crate) type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

/// Says that the format cannot hold what the module asks for.
pub(crate) fn refusal(error: Box<dyn Error>) -> Diagnostic {
    Diagnostic::new(Position::NONE, error.to_string()).unsupported()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub section: SectionId,
    pub offset: u64,
}

impl Place {
    pub fn plus(self, bytes: u64) -> Place {
        Place { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

/// A relocation, kept until every symbol has its place.
pub(crate) struct Reference {
    pub from: Place,
    pub fixup: Fixup,
    pub referent: Referent,
    pub addend: i64,
}

/// What a format decides while a module is laid out. A value of it holds the format's own state.
pub(crate) trait Flavor<'a>: Sized {
    const FORMAT: BinaryFormat;
    /// Whether a function or a global takes a byte even if it is empty.
    const NEEDS_CONTENTS: bool;

    fn code_section(writer: &mut Writer<'a, Self>, function: &'a Definition) -> Result<SectionId>;
    fn data_section(writer: &mut Writer<'a, Self>, data: &'a Data) -> Result<SectionId>;
    /// That of the constants of `size` bytes that code loads.
    fn constant_section(writer: &mut Writer<'a, Self>, size: usize) -> SectionId;
    /// That of the entries of `table` for `function`, which lies in `code`.
    fn table_section(
        writer: &mut Writer<'a, Self>,
        table: RuntimeTable,
        function: Symbol,
        code: SectionId,
    ) -> Result<SectionId>;
    /// The section that DWARF calls `name`.
    fn debug_section(writer: &mut Writer<'a, Self>, name: &'static str) -> SectionId;

    /// Where the function's outline lies, if it has inline assembly.
    fn outline_place(writer: &Writer<'a, Self>, code: &Code) -> Option<Place>;
    /// Describes a function at `start` to the unwinder, with its landing pads.
    fn add_unwinding(
        writer: &mut Writer<'a, Self>,
        function: Symbol,
        code: &Code,
        start: Place,
    ) -> Result<()>;
    fn add_common(writer: &mut Writer<'a, Self>, data: &'a Data) -> Result<()>;
    fn relocate_dwarf(writer: &mut Writer<'a, Self>, field: DwarfField) -> Result<()>;

    /// Has the field at `from` hold the distance from the image's base to so many bytes past a symbol.
    fn add_image_offset(_: &mut Writer<'a, Self>, _from: Place, _: Symbol, _: i64) -> Result<()> {
        Err("only COFF has distances from `__ImageBase`".into())
    }

    /// Hears of each stretch of a section that a linker could move or drop by itself.
    fn start_piece(_: &mut Writer<'a, Self>, _: Place, _align: u64) {}
    /// Hear where instructions start, and where data does.
    fn mark_code(_: &mut Writer<'a, Self>, _: Place) {}
    fn mark_data(_: &mut Writer<'a, Self>, _: Place) {}
}

pub(crate) struct Writer<'a, F> {
    pub module: &'a Module,
    pub isa: &'a InstructionSet,
    pub options: ObjectOptions<'a>,
    pub object: Object<'a>,
    pub format: F,
    /// The place and size of each symbol that has been defined. The writer's own follow the module's.
    pub places: IdVec<Symbol, Option<(Place, u64)>>,
    /// The entry of each symbol that has one in the symbol table.
    pub symbols: IdVec<Symbol, Option<SymbolId>>,
    pub references: Vec<Reference>,
    /// The writer's own symbols that have names, and those of the module that assembly has changed.
    described: HashMap<Symbol, SymbolData>,
    /// The entry of each name that other objects see, in the formats that use `names`.
    globals: HashMap<String, SymbolId>,
    /// The constants of all functions so far, and the place of each that has one.
    pool: ConstantPool,
    constants: HashMap<Vec<u8>, Place>,
    debug: Option<DebugWriter<'a>>,
}

impl<'a, F: Flavor<'a>> Writer<'a, F> {
    pub fn new(
        module: &'a Module,
        isa: &'a InstructionSet,
        options: ObjectOptions<'a>,
        thread_locals: ThreadLocals,
        format: F,
    ) -> Self {
        Writer {
            module,
            isa,
            options,
            object: Object::new(F::FORMAT, isa.architecture, Endianness::Little),
            format,
            places: IdVec::filled(module.symbols.len(), None),
            symbols: IdVec::filled(module.symbols.len(), None),
            references: Vec::new(),
            described: HashMap::default(),
            globals: HashMap::default(),
            pool: ConstantPool::default(),
            constants: HashMap::default(),
            debug: options.debug.then(|| DebugWriter::new(module, isa, thread_locals)).flatten(),
        }
    }

    /// `functions` has the code of each of the module's.
    pub fn add_functions(&mut self, functions: Vec<Code>) -> Result<()> {
        self.references.reserve(functions.iter().map(|code| code.relocs.len()).sum());
        for (definition, code) in self.module.functions.iter().zip(functions) {
            self.add_function(definition, &code)?;
        }
        Ok(())
    }

    fn add_function(&mut self, definition: &'a Definition, code: &Code) -> Result<()> {
        let start = match F::outline_place(self, code) {
            Some(start) => self.fill_outline(start, code),
            None => self.append_code(definition, code)?,
        };
        self.places[definition.symbol] = Some((start, code.bytes.len() as u64));
        for &(label, offset) in &code.labels {
            self.places[label] = Some((start.plus(offset.into()), 0));
        }
        for reloc in &code.relocs {
            let referent = match reloc.referent {
                Referent::Constant(constant) => {
                    Referent::Constant(self.pool.add(code.constants.bytes(constant)))
                }
                other => other,
            };
            let from = start.plus(reloc.offset.into());
            self.references.push(Reference {
                from,
                fixup: reloc.fixup,
                referent,
                addend: reloc.addend,
            });
        }
        self.add_runtime_tables(definition.symbol, code, start)?;
        F::add_unwinding(self, definition.symbol, code, start)?;
        if let Some(debug) = &mut self.debug {
            debug.add_function(definition.symbol, code);
        }
        Ok(())
    }

    /// Fills the blanks in the outline of a function, which lies at `start`.
    fn fill_outline(&mut self, start: Place, code: &Code) -> Place {
        let contents = self.object.section_mut(start.section).data_mut();
        let outline = &mut contents[start.offset as usize..];
        for range in code.encoded_ranges() {
            outline[range.clone()].copy_from_slice(&code.bytes[range]);
        }
        start
    }

    fn append_code(&mut self, definition: &'a Definition, code: &Code) -> Result<Place> {
        let section = F::code_section(self, definition)?;
        let align = self.isa.align_of(definition);
        let end = self.object.section(section).data().len() as u64;
        let piece = Place { section, offset: end.next_multiple_of(align) };
        self.append(section, &self.isa.lead_in(definition, end), 1);
        F::start_piece(self, piece, align);
        if !definition.prefix.is_empty() {
            F::mark_data(self, piece);
        }
        let start = self.append(section, &code.bytes, align);
        F::mark_code(self, start);
        if let Some(&table) = code.tables.first() {
            F::mark_data(self, start.plus(table.into()));
        }
        if F::NEEDS_CONTENTS && code.bytes.is_empty() {
            self.append(section, &vec![self.isa.filler; self.isa.code_unit.into()], 1);
        }
        Ok(start)
    }

    pub fn append(&mut self, section: SectionId, bytes: &[u8], align: u64) -> Place {
        Place { section, offset: self.object.append_section_data(section, bytes, align) }
    }

    /// Appends what is a [piece](Flavor::start_piece) by itself.
    pub fn append_piece(&mut self, section: SectionId, bytes: &[u8], align: u64) -> Place {
        let start = self.append(section, bytes, align);
        F::start_piece(self, start, align);
        start
    }

    /// Notes that a field refers to the place `addend` bytes past `symbol`.
    pub fn refer(&mut self, from: Place, fixup: Fixup, symbol: Symbol, addend: i64) {
        self.references.push(Reference { from, fixup, referent: Referent::Symbol(symbol), addend });
    }

    /// A new symbol for `place`, by which tables can refer to it. It has no name.
    pub fn name_place(&mut self, place: Place) -> Symbol {
        self.symbols.push(None);
        self.places.push(Some((place, 0)))
    }

    pub fn place_of(&self, symbol: Symbol) -> Option<Place> {
        self.places[symbol].map(|(place, _)| place)
    }

    /// The place of a constant that code loads, which all equal ones share.
    pub fn constant(&mut self, constant: Constant) -> Place {
        if let Some(&place) = self.constants.get(self.pool.bytes(constant)) {
            return place;
        }
        let bytes = self.pool.bytes(constant).to_vec();
        let section = F::constant_section(self, bytes.len());
        let place = self.append_piece(section, &bytes, bytes.len() as u64);
        self.constants.insert(bytes, place);
        place
    }

    /// Gives each alias and each ifunc the place that it stands for.
    pub fn place_aliases(&mut self) {
        for (symbol, data) in self.module.symbols.enumerate() {
            match data.kind {
                SymbolKind::Alias { target, offset } => {
                    self.places[symbol] = self.places[target].map(|(place, size)| {
                        (place.plus(offset as u64), size.saturating_sub(offset as u64))
                    });
                }
                SymbolKind::Ifunc { resolver } => self.places[symbol] = self.places[resolver],
                _ => {}
            }
        }
    }
}
