//! The object's sections.
//!
//! A linker joins the sections whose names agree up to a `$`, and orders them by the rest.

use foldhash::{HashMap, HashSet};
use legato_mir::{Data, Definition, Linkage, Symbol, SymbolData};
use object::SectionKind;
use object::write::SectionId;

use super::ObjectWriter;
use crate::sections::{is_within, section_of};
use crate::writer::{ENTRY_ALIGN, Place, Result, Routines, RuntimeTable};

/// Higher numbers have special meanings.
const MOST_SECTIONS: usize = 0xfeff;
const THREAD_LOCALS: &str = ".tls$";

#[derive(Default)]
pub(super) struct Sections {
    all: Vec<SectionId>,
    /// Those that definitions share, by their names and whether they take no room in the file.
    common: HashMap<(String, bool), SectionId>,
    /// Each section that holds one definition, which the linker keeps or drops by itself.
    pub own: Vec<(SectionId, Symbol)>,
    owners: HashMap<SectionId, Symbol>,
    /// The sections that go with one of those.
    pub companions: Vec<Companion>,
    companion_of: HashMap<(&'static str, SectionId), SectionId>,
    /// The tables whose bounds have been marked.
    bounded: HashSet<RuntimeTable>,
}

pub(super) struct Companion {
    pub section: SectionId,
    pub code: SectionId,
    pub is_for_unwinder: bool,
}

/// Whether other objects may have a copy of the definition, of which the linker is to keep one.
pub(super) fn has_copies(data: &SymbolData) -> bool {
    data.comdat.is_some() || data.linkage == Linkage::Weak && data.is_odr
}

impl ObjectWriter<'_> {
    fn add_section(&mut self, name: &str, kind: SectionKind) -> SectionId {
        let kind = if name == ".drectve" { SectionKind::Linker } else { kind };
        let section = self.object.add_section(Vec::new(), name.into(), kind);
        // It has to come before the other symbols of a comdat.
        self.object.section_symbol(section);
        self.format.sections.all.push(section);
        section
    }

    pub(super) fn section(&mut self, name: &str, kind: SectionKind) -> SectionId {
        let key = (name.to_owned(), kind.is_bss());
        if let Some(&section) = self.format.sections.common.get(&key) {
            return section;
        }
        let section = self.add_section(name, kind);
        self.format.sections.common.insert(key, section);
        section
    }

    fn add_own_section(&mut self, name: &str, kind: SectionKind, owner: Symbol) -> SectionId {
        let section = self.add_section(name, kind);
        self.format.sections.own.push((section, owner));
        self.format.sections.owners.insert(section, owner);
        section
    }

    /// The section that the definition of `symbol` asks for by `name`.
    fn named_section(&mut self, symbol: Symbol, name: &str, kind: SectionKind) -> SectionId {
        if has_copies(&self.module.symbols[symbol]) {
            self.add_own_section(name, kind, symbol)
        } else {
            self.section(name, kind)
        }
    }

    /// The section `stem`, or `stem$symbol` for a definition that needs one to itself or wishes for one.
    fn default_section(
        &mut self,
        symbol: Symbol,
        stem: &str,
        kind: SectionKind,
        is_wished_apart: bool,
    ) -> SectionId {
        let data = &self.module.symbols[symbol];
        // A comdat can be dropped, and cannot give way to another object's strong definition.
        let may_be_apart = !data.retained && data.linkage != Linkage::Weak;
        if has_copies(data) || is_wished_apart && may_be_apart {
            self.add_own_section(&format!("{stem}${}", data.name), kind, symbol)
        } else {
            self.section(stem, kind)
        }
    }

    pub(super) fn code_section(&mut self, function: &Definition) -> SectionId {
        let is_apart = self.options.function_sections;
        match &function.section {
            Some(name) => self.named_section(function.symbol, name, SectionKind::Text),
            None => self.default_section(function.symbol, ".text", SectionKind::Text, is_apart),
        }
    }

    pub(super) fn data_section(&mut self, data: &Data) -> Result<SectionId> {
        let symbol = &self.module.symbols[data.symbol];
        if let Some(routines) = Routines::of(data) {
            let (name, kind) = match self.format.is_for_mingw {
                true => (section_for_mingw(routines), SectionKind::Data),
                false => (section_for_msvc(routines), SectionKind::ReadOnlyData),
            };
            return Ok(self.named_section(data.symbol, &name, kind));
        }
        // The loader writes addresses before it protects a section.
        let (stem, kind) = match section_of(data, symbol).1 {
            SectionKind::Tls | SectionKind::UninitializedTls => (THREAD_LOCALS, SectionKind::Data),
            SectionKind::Data if data.mutable => (".data", SectionKind::Data),
            SectionKind::UninitializedData => (".bss", SectionKind::UninitializedData),
            SectionKind::Text => (".text", SectionKind::Text),
            _ => (".rdata", SectionKind::ReadOnlyData),
        };
        match &data.section {
            None => Ok(self.default_section(data.symbol, stem, kind, self.options.data_sections)),
            Some(name) if stem == THREAD_LOCALS && !name.starts_with(THREAD_LOCALS) => {
                let symbol = &symbol.name;
                Err(format!("@{symbol}: in COFF, a thread-local's section starts with `{stem}`")
                    .into())
            }
            Some(name) => Ok(self.named_section(data.symbol, name, kind)),
        }
    }

    /// The section for one that assembly has filled.
    pub(super) fn assembly_section(&mut self, name: &str, kind: SectionKind) -> Result<SectionId> {
        Ok(self.section(if is_within(name, ".rodata") { ".rdata" } else { name }, kind))
    }

    /// Defines `name` at the start of a new read-only section, of which the linker keeps one copy.
    pub(super) fn add_shared(&mut self, name: &str, section_name: &str) -> (Symbol, SectionId) {
        let symbol = self.add_named(name, Linkage::Weak, None);
        let section = self.add_own_section(section_name, SectionKind::ReadOnlyData, symbol);
        self.places[symbol] = Some((Place { section, offset: 0 }, 0));
        (symbol, section)
    }

    /// The read-only section `stem` for what describes the functions in `code`, and is dropped with it.
    pub(super) fn companion(&mut self, stem: &'static str, code: SectionId) -> SectionId {
        let Some(&owner) = self.format.sections.owners.get(&code) else {
            return self.section(stem, SectionKind::ReadOnlyData);
        };
        if let Some(&section) = self.format.sections.companion_of.get(&(stem, code)) {
            return section;
        }
        let name = format!("{stem}${}", self.name(owner));
        let section = self.add_section(&name, SectionKind::ReadOnlyData);
        let is_for_unwinder = matches!(stem, ".pdata" | ".xdata");
        self.format.sections.companions.push(Companion { section, code, is_for_unwinder });
        self.format.sections.companion_of.insert((stem, code), section);
        section
    }

    /// No linker for COFF marks the bounds of a section, so the object brings the symbols that one for
    /// ELF would make, in sections that sort before and after the entries.
    pub(super) fn table_section(&mut self, table: RuntimeTable, code: SectionId) -> SectionId {
        let [start, entries, stop] = match table {
            RuntimeTable::Traps => [".ltraps$a", ".ltraps$m", ".ltraps$z"],
            RuntimeTable::StackMaps => [".lmaps$a", ".lmaps$m", ".lmaps$z"],
        };
        if self.format.sections.bounded.insert(table) {
            for (bound, name) in [("start", start), ("stop", stop)] {
                let (_, section) = self.add_shared(&format!("__{bound}_{}", table.name()), name);
                self.append(section, &[], ENTRY_ALIGN);
            }
        }
        self.companion(entries, code)
    }

    /// Refuses what the fields of the headers cannot hold.
    pub(super) fn check_sections(&mut self) -> Result<()> {
        if self.format.sections.all.len() > MOST_SECTIONS {
            return Err(format!("a COFF object cannot have over {MOST_SECTIONS} sections").into());
        }
        for &section in &self.format.sections.all {
            let section = self.object.section_mut(section);
            if section.is_bss() && section.append_bss(0, 1) > i32::MAX as u64 {
                return Err("a section of a COFF object cannot have over 2 GiB".into());
            }
        }
        Ok(())
    }
}

/// MinGW runs `.ctors` from the last to the first, and `.dtors` the other way round.
fn section_for_mingw(routines: Routines) -> String {
    let (stem, priority) = match routines {
        Routines::Constructors(priority) => (".ctors", priority),
        Routines::Destructors(priority) => (".dtors", priority),
    };
    match Routines::DEFAULT_PRIORITY - priority {
        0 => stem.to_owned(),
        rank => format!("{stem}.{rank:05}"),
    }
}

/// Microsoft's library runs both lists from the first to the last. Its own constructors are in `XCC`
/// and `XCL`, which clang takes for the priorities 200 and 400.
fn section_for_msvc(routines: Routines) -> String {
    match routines {
        Routines::Constructors(Routines::DEFAULT_PRIORITY) => ".CRT$XCU".to_owned(),
        Routines::Constructors(200) => ".CRT$XCC".to_owned(),
        Routines::Constructors(400) => ".CRT$XCL".to_owned(),
        Routines::Constructors(priority @ ..200) => format!(".CRT$XCA{priority:05}"),
        Routines::Constructors(priority @ ..400) => format!(".CRT$XCC{priority:05}"),
        Routines::Constructors(priority) => format!(".CRT$XCT{priority:05}"),
        Routines::Destructors(priority) => {
            format!(".CRT$XTX{:05}", Routines::DEFAULT_PRIORITY - priority)
        }
    }
}
