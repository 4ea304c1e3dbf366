//! Gives all that a module defines a place, and turns its references into patches.
//!
//! Everything is placed before any reference is followed, since references go both ways between
//! functions, data and assembly.

mod assembly;
mod sections;

use foldhash::HashMap;
use legato_emit::assembler::Assembled;
use legato_emit::dwarf::{ExceptionTable, Handlers, RelocationTarget, UnwindTable};
use legato_emit::{Code, Field, InstructionSet, Referent, Route, section_of};
use legato_mir::{Data, Definition, Id, IdVec, Linkage, Module, Origin, Symbol, SymbolKind};
use object::SectionKind;

pub(crate) use sections::{Destination, Import, Place, Sections, Segment};

use crate::{Result, Wanted};
use assembly::AssemblerOutput;
use sections::NO_THREAD_LOCALS;

const NO_IFUNCS: &str = "code in memory cannot have ifuncs: build an executable";
const UNWIND_TABLE: &str = ".eh_frame";

/// A function or a global that can be looked up by its name.
pub(crate) struct Export<'a> {
    pub name: &'a str,
    pub place: Place,
    pub size: u64,
    pub is_function: bool,
}

pub(crate) struct Plan<'a> {
    pub module: &'a Module,
    pub functions: &'a [Code],
    pub isa: &'a InstructionSet,
    pub sections: Sections<'a>,
    pub exports: Vec<Export<'a>>,
    /// The index of the `.eh_frame` section, if there is anything to unwind.
    pub unwind_table: Option<usize>,
    /// What each symbol stands for. Places that only the unwind table names follow the module's.
    destinations: IdVec<Symbol, Destination<'a>>,
    sizes: IdVec<Symbol, u64>,
    libraries: HashMap<&'a str, Destination<'a>>,
    constants: HashMap<&'a [u8], Place>,
}

impl<'a> Plan<'a> {
    pub fn new(
        module: &'a Module,
        functions: &'a [Code],
        assembled: Option<&'a Assembled>,
        isa: &'a InstructionSet,
    ) -> Result<Self> {
        let mut plan = Plan {
            module,
            functions,
            isa,
            sections: Sections::new(&isa.linking),
            exports: Vec::new(),
            unwind_table: None,
            destinations: IdVec::default(),
            sizes: IdVec::filled(module.symbols.len(), 0),
            libraries: HashMap::default(),
            constants: HashMap::default(),
        };
        for symbol in module.symbols.iter() {
            let is_weak = symbol.linkage == Linkage::Weak;
            let import = Import { name: &symbol.name, wanted: Wanted::ByModule, is_weak };
            plan.destinations.push(Destination::Import(import));
        }
        let assembly = assembled.map(|assembled| plan.place_assembly(assembled)).transpose()?;
        for (definition, code) in module.functions.iter().zip(functions) {
            plan.place_function(definition, code, assembly.as_ref());
        }
        for data in &module.data {
            plan.place_data(data)?;
        }
        plan.place_aliases()?;
        plan.export_symbols();

        if let Some(assembly) = &assembly {
            plan.link_assembly(assembly)?;
        }
        for (definition, code) in module.functions.iter().zip(functions) {
            plan.link_function(definition.symbol, code)?;
        }
        for data in &module.data {
            plan.link_data(data)?;
        }
        plan.add_unwind_table()?;
        Ok(plan)
    }

    /// Where `symbol` lies, unless it is outside the image.
    pub fn place_of(&self, symbol: Symbol) -> Option<Place> {
        match self.destinations[symbol] {
            Destination::Inside(place) => Some(place),
            Destination::Import(_) | Destination::Absolute(_) => None,
        }
    }

    fn define(&mut self, symbol: Symbol, place: Place, size: u64) {
        self.destinations[symbol] = Destination::Inside(place);
        self.sizes[symbol] = size;
    }

    fn place_function(
        &mut self,
        definition: &'a Definition,
        code: &'a Code,
        assembly: Option<&AssemblerOutput>,
    ) {
        let start = match assembly.and_then(|assembly| assembly.outline_of(code)) {
            Some(outline) => outline,
            None => self.reserve_function(definition, code.bytes.len() as u64),
        };
        for range in code.encoded_ranges() {
            self.sections.write(start.plus(range.start as u64), &code.bytes[range]);
        }
        self.define(definition.symbol, start, code.bytes.len() as u64);
        for &(label, offset) in &code.labels {
            self.define(label, start.plus(offset.into()), 0);
        }
    }

    /// Makes room for a function after its prefix, and gives the place of its entry.
    fn reserve_function(&mut self, definition: &'a Definition, size: u64) -> Place {
        let name = definition.section.as_deref().unwrap_or(".text");
        let section = self.sections.named(name, Segment::Code);
        let lead_in = self.isa.lead_in(definition, self.sections.all[section].size);
        self.sections.append(section, lead_in, 1);
        self.sections.reserve(section, size, self.isa.align_of(definition))
    }

    fn place_data(&mut self, data: &'a Data) -> Result<()> {
        let (name, kind) = section_of(data, &self.module.symbols[data.symbol]);
        let segment = match kind {
            SectionKind::Tls | SectionKind::UninitializedTls => return Err(NO_THREAD_LOCALS.into()),
            SectionKind::Text => Segment::Code,
            SectionKind::ReadOnlyData => Segment::Constants,
            _ => Segment::Variables,
        };
        let section = self.sections.named(name, segment);
        let start = self.sections.reserve(section, data.size, data.align.bytes());
        // Pages of zeros take no memory as long as nothing writes to them.
        if !kind.is_bss() {
            self.sections.write(start, &data.bytes[..]);
        }
        self.define(data.symbol, start, data.size);
        Ok(())
    }

    fn place_aliases(&mut self) -> Result<()> {
        for (symbol, data) in self.module.symbols.enumerate() {
            match data.kind {
                SymbolKind::Alias { target, offset } => {
                    if let Some(place) = self.place_of(target) {
                        let size = self.sizes[target].saturating_sub(offset as u64);
                        self.define(symbol, place.plus(offset as u64), size);
                    }
                }
                SymbolKind::Ifunc { .. } => return Err(NO_IFUNCS.into()),
                _ => {}
            }
        }
        Ok(())
    }

    fn export_symbols(&mut self) {
        for (symbol, data) in self.module.symbols.enumerate() {
            let is_nameless = data.linkage == Linkage::Private || data.kind == SymbolKind::Label;
            let Some(place) = self.place_of(symbol).filter(|_| !is_nameless) else { continue };
            let original = match data.kind {
                SymbolKind::Alias { target, .. } => &self.module.symbols[target],
                _ => data,
            };
            let is_function = matches!(original.kind, SymbolKind::Function(_));
            let size = self.sizes[symbol];
            self.exports.push(Export { name: &data.name, place, size, is_function });
        }
    }

    fn link_function(&mut self, symbol: Symbol, code: &'a Code) -> Result<()> {
        let start = self.place_of(symbol).expect("each function has been placed");
        for reloc in &code.relocs {
            let destination = match &reloc.referent {
                Referent::Symbol(symbol) => self.destinations[*symbol],
                Referent::Library(name) => self.library(name),
                Referent::Constant(constant) => {
                    Destination::Inside(self.constant(code.constants.bytes(*constant)))
                }
            };
            let field = start.plus(reloc.offset.into());
            self.sections.refer(field, reloc.fixup, destination, reloc.addend)?;
        }
        Ok(())
    }

    /// As in C, a function that the module exports or declares under the name is the library's,
    /// unless it says otherwise.
    fn library(&mut self, name: &'a str) -> Destination<'a> {
        let symbols = &self.module.symbols;
        let is_builtin =
            |&own: &Symbol| !symbols[own].linkage.is_local() && !symbols[own].no_builtin;
        *self.libraries.entry(name).or_insert_with(|| {
            match self.module.find(name).filter(is_builtin) {
                Some(own) => self.destinations[own],
                None => Destination::Import(Import {
                    name,
                    wanted: Wanted::ByOperation,
                    is_weak: false,
                }),
            }
        })
    }

    fn constant(&mut self, bytes: &'a [u8]) -> Place {
        *self.constants.entry(bytes).or_insert_with(|| {
            let section = self.sections.named(".rodata", Segment::Constants);
            self.sections.append(section, bytes, bytes.len() as u64)
        })
    }

    fn link_data(&mut self, data: &Data) -> Result<()> {
        let start = self.place_of(data.symbol).expect("all data has been placed");
        for reloc in &data.relocs {
            let place = start.plus(reloc.offset);
            let field = match reloc.origin {
                Origin::Zero => Field::Address64,
                Origin::Itself => Field::Distance32,
                Origin::Label(base, ty) => {
                    let distance = self.distance(base, reloc.symbol)?;
                    let bytes = distance.wrapping_add_signed(reloc.addend).to_le_bytes();
                    self.sections.write(place, bytes[..ty.bytes() as usize].to_vec());
                    continue;
                }
            };
            self.sections.refer(
                place,
                field.direct(),
                self.destinations[reloc.symbol],
                reloc.addend,
            )?;
        }
        Ok(())
    }

    fn distance(&self, from: Symbol, to: Symbol) -> Result<u64> {
        match (self.place_of(from), self.place_of(to)) {
            (Some(from), Some(to)) if from.section == to.section => {
                Ok(to.offset.wrapping_sub(from.offset))
            }
            _ => Err("data holds the distance between the labels of two functions".into()),
        }
    }

    /// Appends the functions' entries to those that the assembly has brought, and ends the table.
    fn add_unwind_table(&mut self) -> Result<()> {
        if self.functions.is_empty() && self.unwind_table.is_none() {
            return Ok(());
        }
        let mut table = UnwindTable::new(self.isa);
        for (definition, code) in self.module.functions.iter().zip(self.functions) {
            if !code.has_frame_directives {
                let handlers =
                    ExceptionTable::of(code).map(|it| self.add_handlers(it)).transpose()?;
                table.add(definition.symbol, code, handlers);
            }
        }
        let table = table.write();
        let start = self.append_unwind_entries(table.bytes().to_vec());
        for field in &table.relocations {
            let RelocationTarget::Symbol(index) = field.target else {
                unreachable!("an unwind table refers to no section");
            };
            let place = start.plus(field.offset as u64);
            let destination = self.destinations[Symbol::new(index)];
            self.sections.refer(place, Field::Distance32.direct(), destination, field.addend)?;
        }
        // The unwinder reads entries until one has the length zero.
        self.append_unwind_entries(vec![0; size_of::<u32>()]);
        Ok(())
    }

    fn append_unwind_entries(&mut self, entries: Vec<u8>) -> Place {
        // The table lies with the code, which spares most small modules a page.
        let section = self.sections.named(UNWIND_TABLE, Segment::Code);
        self.unwind_table = Some(section);
        // Each entry's size is a multiple of this, so no padding ends the table early.
        self.sections.append(section, entries, size_of::<u32>() as u64)
    }

    fn add_handlers(&mut self, table: ExceptionTable) -> Result<Handlers> {
        let section = self.sections.named(".gcc_except_table", Segment::Constants);
        let start = self.sections.append(section, table.bytes, ExceptionTable::ALIGN);
        for (offset, ty) in table.types {
            let fixup = Field::Distance32.via(Route::Got);
            self.sections.refer(start.plus(offset), fixup, self.destinations[ty], 0)?;
        }
        let personality = self.sections.pointer_to(self.destinations[table.personality]);
        Ok(Handlers {
            personality: self.destinations.push(Destination::Inside(personality)),
            table: self.destinations.push(Destination::Inside(start)),
        })
    }
}
