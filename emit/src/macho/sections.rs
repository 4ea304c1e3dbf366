//! The object's sections, and the atoms in them.

use foldhash::HashMap;
use legato_mir::{Data, Definition, Symbol};
use object::write::{SectionId, SymbolId};
use object::{SectionFlags, SectionKind, macho};

use super::ObjectWriter;
use super::symbols::is_weak;
use crate::sections::{is_mergeable_string, is_within, section_of};
use crate::writer::{Place, Result, Routines, RuntimeTable};

/// The most bytes in the name of a segment or a section.
const NAME_BYTES: usize = 16;

type Flags = macho::SectionFlags;

/// The types that the name of a section may state, as in `__DATA,__lists,regular,no_dead_strip`.
const TYPES: [(&str, macho::SectionType); 10] = [
    ("regular", macho::S_REGULAR),
    ("zerofill", macho::S_ZEROFILL),
    ("cstring_literals", macho::S_CSTRING_LITERALS),
    ("4byte_literals", macho::S_4BYTE_LITERALS),
    ("8byte_literals", macho::S_8BYTE_LITERALS),
    ("16byte_literals", macho::S_16BYTE_LITERALS),
    ("literal_pointers", macho::S_LITERAL_POINTERS),
    ("mod_init_funcs", macho::S_MOD_INIT_FUNC_POINTERS),
    ("mod_term_funcs", macho::S_MOD_TERM_FUNC_POINTERS),
    ("coalesced", macho::S_COALESCED),
];
/// The sections that have a type even if their name states none.
const USUAL_TYPES: [(&str, macho::SectionType); 8] = [
    ("__DATA,__mod_init_func", macho::S_MOD_INIT_FUNC_POINTERS),
    ("__DATA,__mod_term_func", macho::S_MOD_TERM_FUNC_POINTERS),
    ("__DATA,__bss", macho::S_ZEROFILL),
    ("__DATA,__common", macho::S_ZEROFILL),
    ("__TEXT,__cstring", macho::S_CSTRING_LITERALS),
    ("__TEXT,__literal4", macho::S_4BYTE_LITERALS),
    ("__TEXT,__literal8", macho::S_8BYTE_LITERALS),
    ("__TEXT,__literal16", macho::S_16BYTE_LITERALS),
];
/// The attributes that may follow, joined by `+`.
const ATTRIBUTES: [(&str, Flags); 6] = [
    ("pure_instructions", macho::S_ATTR_PURE_INSTRUCTIONS),
    ("no_toc", macho::S_ATTR_NO_TOC),
    ("strip_static_syms", macho::S_ATTR_STRIP_STATIC_SYMS),
    ("no_dead_strip", macho::S_ATTR_NO_DEAD_STRIP),
    ("live_support", macho::S_ATTR_LIVE_SUPPORT),
    ("debug", macho::S_ATTR_DEBUG),
];

#[derive(Default)]
pub(super) struct Sections {
    /// In the order of the file.
    pub order: Vec<SectionId>,
    pub states: HashMap<SectionId, Section>,
    by_name: HashMap<String, SectionId>,
}

pub(super) struct Section {
    kind: SectionKind,
    align: u64,
    /// The offset of each atom, in ascending order, and the symbol that it starts with.
    pub atoms: Vec<(u64, Option<SymbolId>)>,
}

impl Sections {
    pub fn kind(&self, section: SectionId) -> SectionKind {
        self.states[&section].kind
    }

    /// Notes the alignment of something that is appended to `section`.
    pub fn align(&mut self, section: SectionId, align: u64) -> &mut Section {
        let state = self.states.get_mut(&section).expect("each section has a state");
        state.align = state.align.max(align);
        state
    }

    pub fn add_atom(&mut self, start: Place, align: u64) {
        let atoms = &mut self.align(start.section, align).atoms;
        if atoms.last().is_none_or(|&(offset, _)| offset < start.offset) {
            atoms.push((start.offset, None));
        }
    }
}

impl ObjectWriter<'_> {
    /// The section `name`, such as `__TEXT,__text`. Its first use decides its kind and its `flags`, which
    /// otherwise follow from the kind.
    pub(super) fn section(
        &mut self,
        name: &str,
        kind: SectionKind,
        flags: Option<Flags>,
    ) -> SectionId {
        if let Some(&section) = self.format.sections.by_name.get(name) {
            return section;
        }
        let (segment, own_name) = name.split_once(',').expect("the name has both parts");
        let section = self.object.add_section(segment.into(), own_name.into(), kind);
        if let Some(flags) = flags {
            self.object.section_mut(section).flags = SectionFlags::MachO { flags, reserved2: 0 };
        }
        let sections = &mut self.format.sections;
        sections.order.push(section);
        sections.states.insert(section, Section { kind, align: 1, atoms: Vec::new() });
        sections.by_name.insert(name.to_owned(), section);
        section
    }

    /// The section that the input has named for the definition of `symbol`, which is of this `kind`.
    fn named_section(
        &mut self,
        symbol: Symbol,
        text: &str,
        kind: SectionKind,
    ) -> Result<SectionId> {
        let symbol = &self.module.symbols[symbol].name;
        let problem = |problem: &str| format!("@{symbol}: the section {text:?} {problem}");
        let (name, flags) = parse_name(text).map_err(problem)?;
        let is_zero_filled = flags.is_some_and(|flags| flags.typ() == macho::S_ZEROFILL);
        let section = match kind {
            _ if is_zero_filled => self.section(&name, SectionKind::UninitializedData, flags),
            SectionKind::Text => {
                let flags = flags.map(|flags| flags | macho::S_ATTR_SOME_INSTRUCTIONS);
                self.section(&name, kind, flags)
            }
            _ => self.section(&name, SectionKind::Data, flags),
        };
        if self.object.section(section).is_bss() && !kind.is_bss() {
            return Err(problem("holds only zeros").into());
        }
        if let Some(stated) = flags
            && let SectionFlags::MachO { flags, .. } = self.object.section_flags_mut(section)
        {
            if flags.typ() != stated.typ() {
                return Err(problem("already has another type").into());
            }
            *flags |= stated;
        }
        Ok(section)
    }

    pub(super) fn text_section(&mut self) -> SectionId {
        self.section("__TEXT,__text", SectionKind::Text, None)
    }

    pub(super) fn code_section(&mut self, function: &Definition) -> Result<SectionId> {
        match &function.section {
            Some(name) => self.named_section(function.symbol, name, SectionKind::Text),
            None => Ok(self.text_section()),
        }
    }

    pub(super) fn data_section(&mut self, data: &Data) -> Result<SectionId> {
        let symbol = &self.module.symbols[data.symbol];
        if let Some(routines) = Routines::of(data) {
            let (name, ty) = match routines {
                Routines::Constructors(_) => {
                    ("__DATA,__mod_init_func", macho::S_MOD_INIT_FUNC_POINTERS)
                }
                Routines::Destructors(_) => {
                    ("__DATA,__mod_term_func", macho::S_MOD_TERM_FUNC_POINTERS)
                }
            };
            return Ok(self.section(name, SectionKind::Data, Some(ty.into())));
        }
        if let Some(name) = &data.section {
            if symbol.thread_local.is_some() {
                let problem = "in Mach-O, a thread-local cannot choose its section";
                return Err(format!("@{}: {problem}", symbol.name).into());
            }
            let is_zero = data.relocs.is_empty() && data.bytes.iter().all(|&byte| byte == 0);
            let kind = if is_zero { SectionKind::UninitializedData } else { SectionKind::Data };
            return self.named_section(data.symbol, name, kind);
        }
        let (name, kind) = match section_of(data, symbol).1 {
            _ if is_mergeable_string(data, symbol) => {
                ("__TEXT,__cstring", SectionKind::ReadOnlyString)
            }
            kind @ SectionKind::Tls => ("__DATA,__thread_data", kind),
            kind @ SectionKind::UninitializedTls => ("__DATA,__thread_bss", kind),
            // The linker merges no weak definitions that take no room.
            kind @ SectionKind::UninitializedData if !is_weak(symbol) => ("__DATA,__bss", kind),
            kind @ SectionKind::ReadOnlyData => ("__TEXT,__const", kind),
            _ if data.mutable => ("__DATA,__data", SectionKind::Data),
            _ => ("__DATA,__const", SectionKind::Data),
        };
        self.plain_section(name, kind)
    }

    /// One of the usual sections, unless the input has made something else of it.
    fn plain_section(&mut self, name: &str, kind: SectionKind) -> Result<SectionId> {
        let section = self.section(name, kind, None);
        if self.object.section(section).is_bss() && !kind.is_bss() {
            return Err(format!("the section {name:?} cannot hold only zeros").into());
        }
        Ok(section)
    }

    /// The section for one that assembly has filled.
    pub(super) fn assembly_section(&mut self, name: &str, kind: SectionKind) -> Result<SectionId> {
        let own = match kind {
            SectionKind::Text if is_within(name, ".text") => "__TEXT,__text",
            SectionKind::Data if is_within(name, ".data") => "__DATA,__data",
            SectionKind::UninitializedData if is_within(name, ".bss") => "__DATA,__bss",
            _ if is_within(name, ".rodata") => {
                return self.plain_section("__TEXT,__const", SectionKind::ReadOnlyData);
            }
            _ => {
                return Err(
                    format!("Mach-O has nothing for the assembly's section `{name}`").into()
                );
            }
        };
        self.plain_section(own, kind)
    }

    /// The linker merges equal literals of three sizes.
    pub(super) fn constant_section(&mut self, size: usize) -> SectionId {
        let (name, ty) = match size {
            4 => ("__TEXT,__literal4", macho::S_4BYTE_LITERALS),
            8 => ("__TEXT,__literal8", macho::S_8BYTE_LITERALS),
            16 => ("__TEXT,__literal16", macho::S_16BYTE_LITERALS),
            _ => ("__TEXT,__const", macho::S_REGULAR),
        };
        self.section(name, SectionKind::ReadOnlyData, Some(ty.into()))
    }

    pub(super) fn descriptor_section(&mut self) -> SectionId {
        self.section("__DATA,__thread_vars", SectionKind::TlsVariables, None)
    }

    /// An entry stays for as long as the code that it refers to.
    pub(super) fn table_section(
        &mut self,
        table: RuntimeTable,
        function: Symbol,
    ) -> Result<SectionId> {
        let data = &self.module.symbols[function];
        // Its entries would come to describe the copy that the linker keeps, whose code may differ.
        if is_weak(data) {
            let problem = "in Mach-O, a weak function cannot have trap codes or stack maps";
            return Err(format!("@{}: {problem}", data.name).into());
        }
        let name = match table {
            RuntimeTable::Traps => "__TEXT,__legato_traps",
            RuntimeTable::StackMaps => "__TEXT,__legato_maps",
        };
        Ok(self.section(name, SectionKind::ReadOnlyData, Some(macho::S_ATTR_LIVE_SUPPORT)))
    }

    pub(super) fn debug_section(&mut self, name: &str) -> SectionId {
        let name = format!("__{}", name.trim_start_matches('.'));
        let name = format!("__DWARF,{}", &name[..name.len().min(NAME_BYTES)]);
        self.section(&name, SectionKind::Debug, None)
    }

    /// The address that each section will have within the object. Those that take room in the file come
    /// first.
    pub(super) fn section_addresses(&mut self) -> HashMap<SectionId, u64> {
        let mut addresses = HashMap::default();
        let mut end = 0u64;
        for is_bss in [false, true] {
            for &id in &self.format.sections.order {
                let section = self.object.section_mut(id);
                if section.is_bss() != is_bss {
                    continue;
                }
                let size =
                    if is_bss { section.append_bss(0, 1) } else { section.data().len() as u64 };
                let start = end.next_multiple_of(self.format.sections.states[&id].align);
                addresses.insert(id, start);
                end = start + size;
            }
        }
        addresses
    }
}

/// Reads `segment,section[,type[,attributes]]`. It gives the first two, and the flags if any are known.
fn parse_name(text: &str) -> Result<(String, Option<Flags>), &'static str> {
    let parts: Vec<&str> = text.split(',').map(str::trim).collect();
    let is_name = |part: &&str| (1..=NAME_BYTES).contains(&part.len());
    let [segment, section, ref rest @ ..] = parts[..] else {
        return Err("needs a segment in Mach-O, as in `__DATA,__name`");
    };
    if ![segment, section].iter().all(is_name) {
        return Err("needs a segment and a name of 1 to 16 bytes each");
    }
    let name = format!("{segment},{section}");
    let usual_type = USUAL_TYPES.iter().find(|row| row.0 == name).map(|row| row.1);
    let (ty, attributes) = match *rest {
        [] => return Ok((name, usual_type.map(Flags::from))),
        [ty] => (ty, ""),
        [ty, attributes] => (ty, attributes),
        _ => return Err("has a size of stubs, which is not supported"),
    };
    let &(_, ty) =
        TYPES.iter().find(|row| row.0 == ty).ok_or("has a type that is not supported")?;
    if usual_type.is_some_and(|usual| usual != ty) {
        return Err("already has another type");
    }
    let mut flags = Flags::from(ty);
    for attribute in attributes.split_terminator('+').map(str::trim) {
        let row = ATTRIBUTES.iter().find(|row| row.0 == attribute);
        flags |= row.ok_or("has an attribute that is not supported")?.1;
    }
    Ok((name, Some(flags)))
}
