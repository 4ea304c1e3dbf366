//! Takes in what the system's assembler has made of the module's assembly.
//!
//! This is the one object that the JIT reads. Its sections are placed first, since they hold the
//! outlines of the functions with inline assembly. Its symbols are read when all of the module has
//! its place, since they may be other names for that.

use foldhash::HashMap;
use legato_emit::assembler::{Assembled, SectionRole, assembler_name, is_mark};
use legato_emit::{Code, Referent, Route, fixup_of_relocation};
use legato_mir::{Linkage, Symbol};
use object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64};
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, Relocation, RelocationTarget, SymbolKind,
    SymbolSection, elf,
};

use super::{Destination, Export, Import, Kind, Need, Place, Plan, UNWIND_TABLE};
use crate::Mode;
use crate::error::{Error, Result};
use crate::graph::Node;
use crate::memory::Segment;

const NO_PLACE: &str = "the assembly refers to no place";
const NO_THREAD_LOCALS: &str =
    "in memory, assembly cannot define or refer to thread-local variables: build an executable";
const NO_IFUNCS: &str = "in memory, assembly cannot define ifuncs: build an executable";

pub(super) struct AssemblerOutput<'a> {
    file: ElfFile64<'a, LittleEndian>,
    references: &'a [Referent],
    /// By the index of the section.
    sections: Vec<Fate>,
}

/// What has become of one of the assembler's sections.
#[derive(Clone, Copy)]
enum Fate {
    Loaded(Place),
    /// It stands for the place of one of the module's symbols.
    Placeholder(Symbol),
    /// Its relocations tell what each of the shared names has come to mean.
    References,
    /// It is of no use in memory.
    Dropped,
}

/// What each of the assembler's symbols stands for, by its index.
type Destinations<'a> = [Option<Destination<'a>>];

impl AssemblerOutput<'_> {
    /// Where the assembler has left blanks for `code`, if that has inline assembly.
    pub fn outline_of(&self, code: &Code) -> Option<Place> {
        let (section, offset) = code.assembled_at?;
        let Fate::Loaded(start) = self.sections[section.0] else {
            unreachable!("a function's section is loaded");
        };
        Some(start.plus(offset))
    }
}

impl<'a> Plan<'a> {
    pub(super) fn place_assembly(
        &mut self,
        assembled: &'a Assembled,
    ) -> Result<AssemblerOutput<'a>> {
        let file = ElfFile64::parse(&*assembled.object)?;
        let mut sections = vec![Fate::Dropped; file.elf_section_table().len()];
        for section in file.sections() {
            sections[section.index().0] = match SectionRole::of(section.name()?, self.module) {
                SectionRole::Placeholder(symbol) => Fate::Placeholder(symbol),
                SectionRole::References => Fate::References,
                SectionRole::Contents => self.place_section(&section)?,
            };
        }
        Ok(AssemblerOutput { file, references: &assembled.references, sections })
    }

    fn place_section(&mut self, section: &ElfSection64<'a, '_, LittleEndian>) -> Result<Fate> {
        let name = section.name()?;
        let flags = section.elf_section_header().sh_flags.get(LittleEndian);
        if !flags.contains(elf::SHF_ALLOC) {
            return Ok(Fate::Dropped);
        }
        if flags.contains(elf::SHF_TLS) {
            return Err(Error::unsupported(NO_THREAD_LOCALS));
        }
        if name == UNWIND_TABLE {
            return Ok(Fate::Loaded(self.append_unwind_entries(section.data()?.to_vec())));
        }
        let segment = if flags.contains(elf::SHF_EXECINSTR) {
            Segment::Code
        } else if flags.contains(elf::SHF_WRITE) {
            Segment::Variables
        } else {
            Segment::Constants
        };
        let start = self.reserve_for_assembly(name, segment, section.size(), section.align())?;
        self.sections.write(start, section.data()?);
        Ok(Fate::Loaded(start))
    }

    /// Assembly can ask for any size, and sums of sizes must not overflow.
    fn reserve_for_assembly(
        &mut self,
        name: &'a str,
        segment: Segment,
        size: u64,
        align: u64,
    ) -> Result<Place> {
        const LIMIT: u64 = 1 << 40;
        if size.max(align) > LIMIT {
            return Err(Error::unsupported(format!(
                "the assembly makes `{name}` too large for memory"
            )));
        }
        let section = self.sections.named(name, segment);
        Ok(self.sections.reserve(section, size, align.next_power_of_two()))
    }

    pub(super) fn link_assembly(&mut self, output: &AssemblerOutput<'a>) -> Result<()> {
        let module = self.module;
        let name = |symbol| assembler_name(module, symbol).trim_matches('"').to_owned();
        let own: HashMap<String, Symbol> = module.symbols.ids().map(|it| (name(it), it)).collect();
        let mut symbols = vec![None; output.file.elf_symbol_table().len()];
        for symbol in output.file.symbols() {
            let own = own.get(symbol.name()?).copied();
            symbols[symbol.index().0] = self.read_symbol(output, &symbol, own)?;
        }
        for section in output.file.sections() {
            let fate = output.sections[section.index().0];
            for (offset, relocation) in section.relocations() {
                match fate {
                    Fate::Loaded(start) => {
                        self.link_field(start.plus(offset), &relocation, &symbols)?;
                    }
                    Fate::References => {
                        if let Some(referent) = output.references.get(offset as usize / 8) {
                            self.redirect(referent, &relocation, &symbols)?;
                        }
                    }
                    Fate::Placeholder(_) | Fate::Dropped => {}
                }
            }
        }
        Ok(())
    }

    /// What `symbol` stands for. The module's `own` symbol of that name stands for it too.
    fn read_symbol(
        &mut self,
        output: &AssemblerOutput<'a>,
        symbol: &ElfSymbol64<'a, '_, LittleEndian>,
        own: Option<Symbol>,
    ) -> Result<Option<Destination<'a>>> {
        let is_own = own.is_some_and(|own| self.module.symbols[own].defined);
        if symbol.elf_symbol().st_type() == elf::STT_GNU_IFUNC && !is_own {
            return Err(Error::unsupported(NO_IFUNCS));
        }
        let name = symbol.name()?;
        let mut size = symbol.size();
        let destination = match symbol.section() {
            SymbolSection::Undefined => {
                return Ok(Some(self.undefined(name, symbol.is_weak(), own)));
            }
            SymbolSection::Absolute => Destination::Absolute(symbol.address()),
            SymbolSection::Common => {
                let align = symbol.elf_symbol().st_value.get(LittleEndian);
                Destination::Inside(self.reserve_for_assembly(
                    ".bss",
                    Segment::Variables,
                    size,
                    align,
                )?)
            }
            SymbolSection::Section(index) => {
                let start = match output.sections[index.0] {
                    Fate::Loaded(start) => start,
                    // A field that refers to it is refused, but the text may only have its name.
                    Fate::Placeholder(original)
                        if self.module.symbols[original].thread_local.is_some() =>
                    {
                        return Ok(None);
                    }
                    Fate::Placeholder(original) => {
                        // Another name for one of the module's symbols has its size.
                        if size == 0 {
                            size = self.sizes[original].saturating_sub(symbol.address());
                        }
                        self.retain(original);
                        self.places[original].ok_or_else(|| Error::unsupported(NO_PLACE))?
                    }
                    Fate::References | Fate::Dropped => return Ok(None),
                };
                Destination::Inside(start.plus(symbol.address()))
            }
            _ => return Ok(None),
        };
        if matches!(symbol.kind(), SymbolKind::Section | SymbolKind::File) || is_mark(name) {
            return Ok(Some(destination));
        }
        if let Some(own) = own.filter(|_| is_own) {
            if self.places[own].map(Destination::Inside) != Some(destination) {
                let message = format!("both the module and its assembly define `{name}`");
                return Err(Error::Unsupported(message));
            }
            return Ok(Some(self.destinations[own]));
        }
        let destination = match destination {
            Destination::Inside(_) => self.export_from_assembly(symbol, destination, size, own)?,
            _ => destination,
        };
        if let Some(own) = own {
            self.destinations[own] = destination;
        }
        Ok(Some(destination))
    }

    /// Gives what a reference to `symbol` stands for.
    fn export_from_assembly(
        &mut self,
        symbol: &ElfSymbol64<'a, '_, LittleEndian>,
        body: Destination<'a>,
        size: u64,
        declaration: Option<Symbol>,
    ) -> Result<Destination<'a>> {
        let kind = match symbol.elf_symbol().st_type() {
            elf::STT_FUNC => Kind::Function,
            elf::STT_NOTYPE => Kind::Untyped,
            _ => Kind::Data,
        };
        let linkage = if symbol.is_local() {
            Linkage::Internal
        } else if symbol.is_weak() || symbol.is_common() {
            Linkage::Weak
        } else {
            Linkage::External
        };
        let index = self.exports.len();
        if let Some(declaration) = declaration.filter(|_| !symbol.is_local()) {
            self.shared[declaration] = Some(index);
        }
        let name = symbol.name()?;
        let node = self.module_node() + 1 + index as Node;
        // The value of a common symbol is its alignment.
        let value = symbol.elf_symbol().st_value.get(LittleEndian);
        self.exports.push(Export {
            name,
            body,
            size,
            align: if symbol.is_common() { value.next_power_of_two() } else { 1 },
            kind,
            linkage,
            symbol: None,
            node,
            needs_entry: false,
            has_prefix: false,
        });
        let may_lose = linkage == Linkage::Weak && self.mode != Mode::Single;
        Ok(if may_lose { Destination::Shared(index) } else { body })
    }

    /// What a name stands for that the assembly only uses.
    fn undefined(&mut self, name: &'a str, is_weak: bool, own: Option<Symbol>) -> Destination<'a> {
        let Some(own) = own else {
            return self.destination_of(Import { is_weak, ..Import::named(name) });
        };
        if let Destination::Import(import) = &mut self.destinations[own] {
            import.is_weak = is_weak || self.module.symbols[own].linkage == Linkage::Weak;
        }
        self.destinations[own]
    }

    fn link_field(
        &mut self,
        place: Place,
        relocation: &Relocation,
        symbols: &Destinations<'a>,
    ) -> Result<()> {
        let fixup = fixup_of_relocation(self.isa, relocation.flags()).ok_or_else(|| {
            Error::unsupported("the assembly has a relocation that code in memory cannot have")
        })?;
        if !matches!(fixup.route, Route::Direct | Route::Call | Route::Got) {
            return Err(Error::unsupported(NO_THREAD_LOCALS));
        }
        let destination =
            destination_of(relocation, symbols).ok_or_else(|| Error::unsupported(NO_PLACE))?;
        match destination {
            Destination::Import(import) => self.add_need(self.module_node(), Need::Import(import)),
            Destination::Shared(index) => self.add_need(self.module_node(), Need::Export(index)),
            _ => {}
        }
        self.sections.refer(place, fixup, destination, relocation.addend())
    }

    /// Follows what `.set`, `.weakref` or `.symver` has made of a name that the module uses.
    fn redirect(
        &mut self,
        referent: &'a Referent,
        relocation: &Relocation,
        symbols: &Destinations<'a>,
    ) -> Result<()> {
        let name = match referent {
            Referent::Symbol(symbol) if self.module.symbols[*symbol].defined => return Ok(()),
            Referent::Symbol(symbol) => self.module.symbols[*symbol].name.as_str(),
            Referent::Library(name) => name.as_str(),
            Referent::Constant(_) => unreachable!("a constant has no name"),
        };
        let addend = relocation.addend() as u64;
        let destination = match destination_of(relocation, symbols) {
            Some(Destination::Inside(place)) => Destination::Inside(place.plus(addend)),
            Some(destination) if addend == 0 => destination,
            _ => {
                return Err(Error::unsupported(format!(
                    "the assembly gives `{name}` no address of its own"
                )));
            }
        };
        if let Referent::Symbol(symbol) = *referent {
            self.destinations[symbol] = destination;
        } else {
            self.libraries.insert(name, (destination, None));
        }
        Ok(())
    }
}

fn destination_of<'a>(
    relocation: &Relocation,
    symbols: &Destinations<'a>,
) -> Option<Destination<'a>> {
    match relocation.target() {
        RelocationTarget::Symbol(index) => *symbols.get(index.0)?,
        RelocationTarget::Absolute => Some(Destination::Absolute(0)),
        _ => None,
    }
}
