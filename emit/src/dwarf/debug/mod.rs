//! Debug information: one unit for the module, with its lines, functions, variables and types.

mod entities;
mod expression;
mod functions;
mod globals;
mod lines;
mod location_lists;
mod places;
mod routines;
mod types;
mod variables;

use std::convert::Infallible;

use foldhash::HashMap;
use gimli::write::{
    Address, AttributeValue, DwarfUnit, FileId, LineProgram, LineString, Range, RangeList,
    Sections, UnitEntryId,
};
use gimli::{DwAt, DwLang, DwTag, Encoding, LineEncoding};
use legato_mir::debug::{File, Kind, Length, Local, ModuleInfo, Routine, SourceType};
use legato_mir::{Id, IdVec, Module, Symbol};

pub use globals::ThreadLocals;
pub(crate) use lines::line_rows;

use super::Section;
use crate::InstructionSet;
use entities::Entries;
use location_lists::LocationLists;

const DEFAULT_VERSION: u16 = 5;

/// A shorter string stands in its entry, where it takes little more room than a reference to the
/// table of strings, and needs no relocation.
const SHORTEST_SHARED_STRING: usize = 8;

/// Few entries have more attributes.
const USUAL_ATTRIBUTES: usize = 6;

/// Collects the debug information of a module, function by function.
pub struct DebugWriter<'a> {
    module: &'a Module,
    isa: &'a InstructionSet,
    info: &'a ModuleInfo,
    dwarf: DwarfUnit,
    files: IdVec<File, FileId>,
    entries: Entries,
    routines: IdVec<Routine, RoutineState>,
    /// The entry that the inlined copies of each variable refer to.
    origins: IdVec<Local, Option<UnitEntryId>>,
    /// The variables that hold the lengths of arrays.
    lengths: HashMap<Local, LengthEntry>,
    thread_locals: ThreadLocals,
    location_lists: LocationLists,
    ranges: Vec<Range>,
    /// Whether an assembler will make the table of lines, and may change the size of any code.
    is_for_assembler: bool,
}

#[derive(Clone, Default)]
struct RoutineState {
    /// The entry that the inlined copies refer to.
    origin: Option<UnitEntryId>,
    /// How many functions of the module it has been the source of.
    copies: u32,
}

#[derive(Clone, Copy)]
enum LengthEntry {
    Missing,
    One(UnitEntryId),
    /// Inlining has copied the variable, but there is one type for all copies of the array.
    Several,
}

fn address(symbol: Symbol, offset: u32) -> Address {
    Address::Symbol { symbol: symbol.index(), addend: offset.into() }
}

/// DWARF's strings end at a zero byte, and its paths cannot be empty.
fn text(text: &str) -> Vec<u8> {
    match text {
        "" => b"?".into(),
        _ if text.as_bytes().contains(&0) => text.replace('\0', "\\0").into(),
        _ => text.into(),
    }
}

impl<'a> DebugWriter<'a> {
    /// `None` for a module without debug information.
    pub fn new(
        module: &'a Module,
        isa: &'a InstructionSet,
        thread_locals: ThreadLocals,
    ) -> Option<Self> {
        Self::with_purpose(module, isa, thread_locals, false)
    }

    /// The same for source text. No section then holds a distance within code, and the files are
    /// numbered from one. The table of lines is of no use.
    pub(crate) fn for_assembler(
        module: &'a Module,
        isa: &'a InstructionSet,
        thread_locals: ThreadLocals,
    ) -> Option<Self> {
        Self::with_purpose(module, isa, thread_locals, true)
    }

    fn version(&self) -> u16 {
        self.dwarf.unit.version()
    }

    fn with_purpose(
        module: &'a Module,
        isa: &'a InstructionSet,
        thread_locals: ThreadLocals,
        is_for_assembler: bool,
    ) -> Option<Self> {
        let info = &module.debug;
        let name = text(info.files.first()?);
        let directory = match info.directory.as_str() {
            "" => text(&std::env::current_dir().unwrap_or_default().to_string_lossy()),
            directory => text(directory),
        };
        let version = info.version.unwrap_or(DEFAULT_VERSION);
        let encoding = Encoding { format: gimli::Format::Dwarf32, version, address_size: 8 };
        let mut dwarf = DwarfUnit::new(encoding);
        let directory_line = LineString::String(directory.clone());
        let name_line = LineString::String(name.clone());
        let mut lines = LineProgram::new(
            encoding,
            LineEncoding::default(),
            directory_line,
            None,
            name_line,
            None,
        );
        let mut files = IdVec::default();
        for (file, path) in info.files.enumerate() {
            // gimli gives equal paths one number, which is zero for the unit's own.
            let path =
                if is_for_assembler { format!("/{}", file.index()).into() } else { text(path) };
            files.push(lines.add_file(LineString::String(path), lines.default_directory(), None));
        }
        dwarf.unit.line_program = lines;
        let lengths = info.entities.iter().filter_map(|entity| match entity.kind {
            Kind::Dimension { length: Length::Variable(local), .. } => {
                Some((local, LengthEntry::Missing))
            }
            _ => None,
        });
        let mut writer = DebugWriter {
            module,
            isa,
            info,
            dwarf,
            files,
            entries: Entries::new(info.entities.len()),
            routines: IdVec::filled(info.routines.len(), RoutineState::default()),
            origins: IdVec::filled(info.locals.len(), None),
            lengths: lengths.collect(),
            thread_locals,
            location_lists: LocationLists::new(version, is_for_assembler),
            ranges: Vec::new(),
            is_for_assembler,
        };
        let root = writer.dwarf.unit.root();
        let language = info.language.map_or(gimli::DW_LANG_C11, DwLang);
        let producer = format!("legato {} {}", env!("CARGO_PKG_VERSION"), info.command_line);
        writer.set_text(root, gimli::DW_AT_producer, producer.trim_end());
        writer.set(root, gimli::DW_AT_language, AttributeValue::Language(language));
        writer.set(root, gimli::DW_AT_name, AttributeValue::String(name));
        writer.set(root, gimli::DW_AT_comp_dir, AttributeValue::String(directory));
        Some(writer)
    }

    /// The sections that have any contents, with their names.
    pub fn finish(mut self) -> Vec<(&'static str, Section)> {
        self.add_entities();
        if !self.ranges.is_empty() {
            let ranges = std::mem::take(&mut self.ranges);
            let root = self.dwarf.unit.root();
            match &ranges[..] {
                [only] if self.version() >= 5 => self.set_range(root, only.clone()),
                _ if self.version() >= 5 => self.set_range_list(root, ranges),
                _ => {
                    // In older versions, all lists of ranges count from the unit's lowest address.
                    let zero = AttributeValue::Address(Address::Constant(0));
                    self.set(root, gimli::DW_AT_low_pc, zero);
                    self.set_range_list(root, ranges);
                }
            }
        }
        let mut sections = Sections::new(Section::default());
        self.dwarf.write(&mut sections).expect("every entry that is referred to exists");
        globals::mark_thread_local_offsets(&mut sections.debug_info.0, self.module);
        self.location_lists.finish(&mut sections);
        let mut written = Vec::new();
        let Ok(()) = sections.for_each_mut(|id, section| {
            if !section.bytes().is_empty() {
                written.push((id.name(), std::mem::take(section)));
            }
            Ok::<(), Infallible>(())
        });
        written
    }

    /// Notes that `entry` describes a copy of a local variable.
    fn note_variable(&mut self, local: Local, entry: UnitEntryId) {
        if let Some(known) = self.lengths.get_mut(&local) {
            *known = match known {
                LengthEntry::Missing => LengthEntry::One(entry),
                _ => LengthEntry::Several,
            };
        }
    }

    fn add(&mut self, parent: UnitEntryId, tag: DwTag, name: &str) -> UnitEntryId {
        let entry = self.dwarf.unit.add(parent, tag);
        if !name.is_empty() {
            self.reserve_attributes(entry);
            self.set_text(entry, gimli::DW_AT_name, name);
        }
        entry
    }

    /// Spares an entry the growing of its list.
    fn reserve_attributes(&mut self, entry: UnitEntryId) {
        self.dwarf.unit.get_mut(entry).reserve(USUAL_ATTRIBUTES);
    }

    fn set(&mut self, entry: UnitEntryId, attribute: DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(attribute, value);
    }

    fn set_number(&mut self, entry: UnitEntryId, attribute: DwAt, value: impl Into<u64>) {
        self.set(entry, attribute, AttributeValue::Udata(value.into()));
    }

    fn set_text(&mut self, entry: UnitEntryId, attribute: DwAt, value: &str) {
        let string = match value.len() {
            0 => return,
            1..SHORTEST_SHARED_STRING => AttributeValue::String(text(value)),
            _ => AttributeValue::StringRef(self.dwarf.strings.add(text(value))),
        };
        self.set(entry, attribute, string);
    }

    fn set_type(&mut self, entry: UnitEntryId, ty: Option<SourceType>) {
        self.set_reference(entry, gimli::DW_AT_type, ty);
    }

    fn set_declaration(&mut self, entry: UnitEntryId, file: File, line: u32) {
        self.set(entry, gimli::DW_AT_decl_file, AttributeValue::FileIndex(Some(self.files[file])));
        self.set_number(entry, gimli::DW_AT_decl_line, line);
    }

    /// The code of `function` from `start` up to `end`.
    fn range(&self, function: Symbol, start: u32, end: u32) -> Range {
        let begin = address(function, start);
        // Before version 4, an entry cannot state a length.
        if self.is_for_assembler || self.version() < 4 {
            Range::StartEnd { begin, end: address(function, end) }
        } else {
            Range::StartLength { begin, length: (end - start).into() }
        }
    }

    fn set_range(&mut self, entry: UnitEntryId, range: Range) {
        let (begin, end) = match range {
            Range::StartLength { begin, length } => (begin, AttributeValue::Udata(length)),
            Range::StartEnd { begin, end } => (begin, AttributeValue::Address(end)),
            _ => return self.set_range_list(entry, vec![range]),
        };
        self.set(entry, gimli::DW_AT_low_pc, AttributeValue::Address(begin));
        self.set(entry, gimli::DW_AT_high_pc, end);
    }

    fn set_range_list(&mut self, entry: UnitEntryId, ranges: Vec<Range>) {
        let list = self.dwarf.unit.ranges.add(RangeList(ranges));
        self.set(entry, gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
    }
}
