//! Gives all that a module defines a place, and turns its references into patches.
//!
//! Everything is placed before any reference is followed, since references go both ways between
//! functions, data and assembly. A plan does not depend on what other modules are loaded.

mod assembly;
mod sections;
mod symbols;
mod unwind;

use foldhash::{HashMap, HashSet};
use legato_emit::assembler::Assembled;
use legato_emit::{Code, Field, InstructionSet, Referent, Route, section_of};
use legato_mir::{Data, Definition, IdVec, Linkage, Module, Origin, Symbol, SymbolKind};
use object::SectionKind;

pub(crate) use sections::{Destination, Import, Patch, Place, Sections};
pub(crate) use symbols::{Export, Kind, Need, original};
pub(crate) use unwind::{UNWIND_TABLE, function_entries};

use crate::error::{Error, Result};
use crate::graph::Node;
use crate::memory::Segment;
use crate::{Mode, runtime};
use assembly::AssemblerOutput;
use symbols::node_of;

/// A thread-local variable that the module defines.
pub(crate) enum ThreadLocal {
    /// With the place of its initial value, unless that is zero.
    Variable { size: u64, align: u64, image: Option<Place> },
    /// A place within the variable that has this index.
    Alias { target: usize, offset: i64 },
}

/// An ifunc is code that jumps to the address in `cell`, which `resolver` gives.
pub(crate) struct Ifunc {
    pub resolver: Place,
    pub cell: Place,
}

pub(crate) struct Plan<'a> {
    pub module: &'a Module,
    pub functions: &'a [Code],
    pub isa: &'a InstructionSet,
    pub mode: Mode,
    pub sections: Sections<'a>,
    pub exports: Vec<Export<'a>>,
    /// Each that a patch refers to, with the stub of a [`runtime::module_function`] of its name.
    pub imports: Vec<(Import<'a>, Option<Place>)>,
    pub thread_locals: Vec<ThreadLocal>,
    pub ifuncs: Vec<Ifunc>,
    /// What each definition refers to. Nothing is noted for a module that stays by itself.
    pub needs: Vec<(Node, Need<'a>)>,
    /// The index of the `.eh_frame` section, if there is anything to unwind.
    pub unwind_table: Option<usize>,
    /// How many functions that section describes.
    pub frame_count: usize,
    /// Where each definition lies. Places that only the unwind table names follow the module's.
    pub places: IdVec<Symbol, Option<Place>>,
    /// What a reference to each symbol stands for.
    destinations: IdVec<Symbol, Destination<'a>>,
    /// The index of the export of each symbol that other modules can name.
    shared: IdVec<Symbol, Option<usize>>,
    sizes: IdVec<Symbol, u64>,
    /// What each library function stands for, and the module's symbol if that is it.
    libraries: HashMap<&'a str, (Destination<'a>, Option<Symbol>)>,
    constants: HashMap<&'a [u8], Place>,
}

impl<'a> Plan<'a> {
    pub fn new(
        module: &'a Module,
        functions: &'a [Code],
        assembled: Option<&'a Assembled>,
        isa: &'a InstructionSet,
        mode: Mode,
    ) -> Result<Self> {
        let mut plan = Plan::empty(module, functions, isa, mode);
        let assembly = assembled.map(|assembled| plan.place_assembly(assembled)).transpose()?;
        for (definition, code) in module.functions.iter().zip(functions) {
            plan.place_function(definition, code, assembly.as_ref());
        }
        for data in &module.data {
            plan.place_data(data);
        }
        plan.place_ifuncs()?;
        plan.place_aliases()?;
        for (symbol, data) in module.symbols.enumerate().filter(|(_, data)| !data.defined) {
            let is_weak = data.linkage == Linkage::Weak;
            let is_thread_local = data.thread_local.is_some();
            let import = Import { is_weak, is_thread_local, ..Import::named(&data.name) };
            plan.destinations[symbol] = plan.destination_of(import);
        }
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
        plan.list_imports();
        Ok(plan)
    }

    fn empty(
        module: &'a Module,
        functions: &'a [Code],
        isa: &'a InstructionSet,
        mode: Mode,
    ) -> Self {
        let count = module.symbols.len();
        Plan {
            module,
            functions,
            isa,
            mode,
            sections: Sections::new(&isa.linking),
            exports: Vec::new(),
            imports: Vec::new(),
            thread_locals: Vec::new(),
            ifuncs: Vec::new(),
            needs: Vec::new(),
            unwind_table: None,
            frame_count: 0,
            places: IdVec::filled(count, None),
            destinations: IdVec::filled(count, Destination::Absolute(0)),
            shared: IdVec::filled(count, None),
            sizes: IdVec::filled(count, 0),
            libraries: HashMap::default(),
            constants: HashMap::default(),
        }
    }

    /// Some names that a module only declares are a linker's to define.
    fn destination_of(&self, import: Import<'a>) -> Destination<'a> {
        if import.is_thread_local {
            return Destination::Import(import);
        }
        if import.name == runtime::DSO_HANDLE {
            return Destination::Handle;
        }
        self.sections.bound(import.name).map_or(Destination::Import(import), Destination::Inside)
    }

    fn define(&mut self, symbol: Symbol, place: Place, size: u64) {
        self.places[symbol] = Some(place);
        self.destinations[symbol] = Destination::Inside(place);
        self.sizes[symbol] = size;
    }

    fn define_thread_local(&mut self, symbol: Symbol, variable: ThreadLocal) {
        self.destinations[symbol] = Destination::ThreadLocal(self.thread_locals.len());
        self.thread_locals.push(variable);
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
            self.add_need(node_of(label), Need::Node(node_of(definition.symbol)));
        }
        if definition.section.is_some() {
            self.retain(definition.symbol);
        }
    }

    /// Makes room for a function after its prefix, and gives the place of its entry.
    fn reserve_function(&mut self, definition: &'a Definition, size: u64) -> Place {
        let name = definition.section.as_deref().unwrap_or(".text");
        let section = self.sections.named(name, Segment::Code);
        let lead_in = self.isa.lead_in(definition, self.sections.all[section].size);
        if !lead_in.is_empty() {
            self.sections.append(section, lead_in, 1);
        }
        self.sections.reserve(section, size, self.isa.align_of(definition))
    }

    fn place_data(&mut self, data: &'a Data) {
        let symbol = &self.module.symbols[data.symbol];
        let size = data.size;
        let align = data.align.bytes();
        let (name, kind) = section_of(data, symbol);
        if kind == SectionKind::UninitializedTls {
            let variable = ThreadLocal::Variable { size, align, image: None };
            self.sizes[data.symbol] = size;
            return self.define_thread_local(data.symbol, variable);
        }
        let segment = match kind {
            SectionKind::Text => Segment::Code,
            SectionKind::ReadOnlyData | SectionKind::Tls => Segment::Constants,
            // Addresses are filled in before the bytes go to their place, which can thus be read-only.
            SectionKind::Data if !data.mutable && data.section.is_none() => Segment::Constants,
            _ => Segment::Variables,
        };
        let section = self.sections.named(name, segment);
        // Each global needs an address of its own, but a named section is to have no gaps.
        let room = if data.section.is_some() { size } else { size.max(1) };
        let start = self.sections.reserve(section, room, align);
        // Pages of zeros take no memory as long as nothing writes to them.
        if !kind.is_bss() {
            self.sections.write(start, &data.bytes[..]);
        }
        self.define(data.symbol, start, size);
        if kind == SectionKind::Tls {
            let variable = ThreadLocal::Variable { size, align, image: Some(start) };
            self.define_thread_local(data.symbol, variable);
        } else if data.section.is_some() {
            self.retain(data.symbol);
        }
    }

    fn place_ifuncs(&mut self) -> Result<()> {
        for (symbol, data) in self.module.symbols.enumerate() {
            let SymbolKind::Ifunc { resolver } = data.kind else { continue };
            let resolver_place = self.places[resolver].ok_or_else(|| {
                Error::unsupported(format!("the resolver of {:?} is not in its module", data.name))
            })?;
            let section = self.sections.named(".got.plt", Segment::Variables);
            let word = size_of::<usize>() as u64;
            let cell = self.sections.reserve(section, word, word);
            let unresolved = (runtime::unresolved_ifunc as *const ()).expose_provenance();
            self.sections.point(cell, Destination::Absolute(unresolved as u64));
            let code = self.sections.indirect_jump(cell);
            self.define(symbol, code, self.isa.linking.indirect_jump.bytes.len() as u64);
            self.ifuncs.push(Ifunc { resolver: resolver_place, cell });
            self.retain(resolver);
        }
        Ok(())
    }

    fn place_aliases(&mut self) -> Result<()> {
        for (symbol, data) in self.module.symbols.enumerate() {
            let SymbolKind::Alias { target, offset } = data.kind else { continue };
            self.add_need(node_of(symbol), Need::Node(node_of(target)));
            match self.destinations[target] {
                Destination::Inside(place) => {
                    let size = self.sizes[target].saturating_sub(offset as u64);
                    self.define(symbol, place.plus(offset as u64), size);
                }
                Destination::ThreadLocal(target) => {
                    self.define_thread_local(symbol, ThreadLocal::Alias { target, offset });
                }
                _ => {
                    let message = format!("the alias {:?} names no definition", data.name);
                    return Err(Error::Unsupported(message));
                }
            }
        }
        Ok(())
    }

    fn link_function(&mut self, function: Symbol, code: &'a Code) -> Result<()> {
        let start = self.places[function].expect("each function has been placed");
        for reloc in &code.relocs {
            let destination = match &reloc.referent {
                Referent::Symbol(symbol) => self.follow(function, *symbol),
                Referent::Library(name) => self.library(function, name),
                Referent::Constant(constant) => {
                    Destination::Inside(self.constant(code.constants.bytes(*constant)))
                }
            };
            let is_call = reloc.fixup.route == Route::Call;
            let destination = if is_call { self.callee(destination) } else { destination };
            let field = start.plus(reloc.offset.into());
            self.sections.refer(field, reloc.fixup, destination, reloc.addend)?;
        }
        Ok(())
    }

    /// What the library function `name` stands for in `user`.
    fn library(&mut self, user: Symbol, name: &'a str) -> Destination<'a> {
        let found = match self.libraries.get(name) {
            Some(&found) => found,
            None => {
                let found = self.find_library(name);
                *self.libraries.entry(name).or_insert(found)
            }
        };
        match found {
            (_, Some(own)) => return self.follow(user, own),
            (Destination::Import(import), _) => self.add_need(node_of(user), Need::Import(import)),
            _ => {}
        }
        found.0
    }

    /// As in C, a function that the module exports under the name is the library's, unless it says
    /// otherwise.
    fn find_library(&self, name: &'a str) -> (Destination<'a>, Option<Symbol>) {
        if name == runtime::TLS_GET_ADDR {
            let function = (runtime::index_function as *const ()).expose_provenance();
            return (Destination::Absolute(function as u64), None);
        }
        let is_builtin = |&own: &Symbol| {
            let data = &self.module.symbols[own];
            !data.linkage.is_local() && !data.no_builtin
        };
        let own = self.module.find(name).filter(is_builtin);
        let import = match own.map(|own| self.destinations[own]) {
            None => Import::named(name),
            Some(Destination::Import(import)) => import,
            Some(destination) => return (destination, own),
        };
        (Destination::Import(Import { is_for_operation: true, ..import }), None)
    }

    fn constant(&mut self, bytes: &'a [u8]) -> Place {
        *self.constants.entry(bytes).or_insert_with(|| {
            let section = self.sections.named(".rodata", Segment::Constants);
            self.sections.append(section, bytes, bytes.len() as u64)
        })
    }

    fn link_data(&mut self, data: &Data) -> Result<()> {
        for reloc in &data.relocs {
            let start = self.places[data.symbol].expect("data that holds an address has a place");
            let place = start.plus(reloc.offset);
            let destination = self.follow(data.symbol, reloc.symbol);
            let field = match reloc.origin {
                Origin::Zero => Field::Address64,
                Origin::Itself(ty) => Field::distance(ty),
                Origin::Label(base, ty) => {
                    let distance = self.distance(base, reloc.symbol)?;
                    let bytes = distance.wrapping_add_signed(reloc.addend).to_le_bytes();
                    self.sections.write(place, bytes[..ty.bytes() as usize].to_vec());
                    continue;
                }
            };
            self.sections.refer(place, field.direct(), destination, reloc.addend)?;
        }
        Ok(())
    }

    fn distance(&self, from: Symbol, to: Symbol) -> Result<u64> {
        match (self.places[from], self.places[to]) {
            (Some(from), Some(to)) if from.section == to.section => {
                Ok(to.offset.wrapping_sub(from.offset))
            }
            _ => Err(Error::unsupported(
                "data holds the distance between the labels of two functions",
            )),
        }
    }

    fn list_imports(&mut self) {
        let mut seen = HashSet::default();
        for patch in &self.sections.patches {
            if let Destination::Import(import) = patch.destination
                && seen.insert(import)
            {
                self.imports.push((import, None));
            }
        }
        for (import, stub) in &mut self.imports {
            let function = runtime::module_function(import.name);
            *stub = function.map(|function| self.sections.binding_stub(function));
        }
    }
}
