//! DWARF 5: one unit for the module, with its lines, functions, variables and types.

mod functions;
mod types;

use std::convert::Infallible;

use gimli::write::{
    Address, AttributeValue, DwarfUnit, Expression, FileId, LineProgram, LineString, Range,
    RangeList, Sections, UnitEntryId,
};
use gimli::{DwAt, DwLang, DwTag, Encoding, LineEncoding};
use legato_mir::debug::{File, ModuleInfo, Routine, SourceType};
use legato_mir::{Id, IdVec, Module, Symbol};

use super::Section;

const ENCODING: Encoding = Encoding { format: gimli::Format::Dwarf32, version: 5, address_size: 8 };

/// Collects the debug information of a module, function by function.
pub struct DebugWriter<'a> {
    module: &'a Module,
    info: &'a ModuleInfo,
    dwarf: DwarfUnit,
    files: IdVec<File, FileId>,
    types: IdVec<SourceType, UnitEntryId>,
    /// The entry that the inlined copies of a routine refer to.
    origins: IdVec<Routine, Option<UnitEntryId>>,
    ranges: Vec<Range>,
}

fn address(symbol: Symbol, offset: u32) -> Address {
    Address::Symbol { symbol: symbol.index(), addend: offset.into() }
}

/// DWARF's strings end at a zero byte, and its paths cannot be empty.
fn text(text: &str) -> Vec<u8> {
    if text.is_empty() { b"?".into() } else { text.replace('\0', "\\0").into() }
}

impl<'a> DebugWriter<'a> {
    /// `None` for a module without debug information.
    pub fn new(module: &'a Module) -> Option<Self> {
        let info = &module.debug;
        let name = text(info.files.first()?);
        let directory = match info.directory.as_str() {
            "" => text(&std::env::current_dir().unwrap_or_default().to_string_lossy()),
            directory => text(directory),
        };
        let mut dwarf = DwarfUnit::new(ENCODING);
        let directory_line = LineString::String(directory.clone());
        let name_line = LineString::String(name.clone());
        let mut lines = LineProgram::new(
            ENCODING,
            LineEncoding::default(),
            directory_line,
            None,
            name_line,
            None,
        );
        let mut files = IdVec::default();
        for path in info.files.iter() {
            files.push(lines.add_file(
                LineString::String(text(path)),
                lines.default_directory(),
                None,
            ));
        }
        dwarf.unit.line_program = lines;
        let origins = IdVec::filled(info.routines.len(), None);
        let mut writer = DebugWriter {
            module,
            info,
            dwarf,
            files,
            types: IdVec::default(),
            origins,
            ranges: Vec::new(),
        };
        let root = writer.dwarf.unit.root();
        let language = info.language.map_or(gimli::DW_LANG_C11, DwLang);
        writer.set_text(root, gimli::DW_AT_producer, concat!("legato ", env!("CARGO_PKG_VERSION")));
        writer.set(root, gimli::DW_AT_language, AttributeValue::Language(language));
        writer.set(root, gimli::DW_AT_name, AttributeValue::String(name));
        writer.set(root, gimli::DW_AT_comp_dir, AttributeValue::String(directory));
        writer.add_types();
        writer.add_globals();
        Some(writer)
    }

    /// The sections that have any contents, with their names.
    pub fn finish(mut self) -> Vec<(&'static str, Section)> {
        if !self.ranges.is_empty() {
            let ranges = std::mem::take(&mut self.ranges);
            self.set_ranges(self.dwarf.unit.root(), ranges);
        }
        let mut sections = Sections::new(Section::default());
        self.dwarf.write(&mut sections).expect("every entry that is referred to exists");
        let mut written = Vec::new();
        let Ok(()) = sections.for_each_mut(|id, section| {
            if !section.bytes().is_empty() {
                written.push((id.name(), std::mem::take(section)));
            }
            Ok::<(), Infallible>(())
        });
        written
    }

    fn add_globals(&mut self) {
        for global in &self.info.globals {
            if !self.module.symbols[global.symbol].defined {
                continue;
            }
            let entry = self.add(self.dwarf.unit.root(), gimli::DW_TAG_variable, &global.name);
            let mut place = Expression::new();
            place.op_addr(address(global.symbol, 0));
            self.set(entry, gimli::DW_AT_location, AttributeValue::Exprloc(place));
            self.set_type(entry, Some(global.ty));
            self.set_linkage(entry, global.symbol);
        }
    }

    fn add(&mut self, parent: UnitEntryId, tag: DwTag, name: &str) -> UnitEntryId {
        let entry = self.dwarf.unit.add(parent, tag);
        self.set_text(entry, gimli::DW_AT_name, name);
        entry
    }

    fn set(&mut self, entry: UnitEntryId, attribute: DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(attribute, value);
    }

    fn set_number(&mut self, entry: UnitEntryId, attribute: DwAt, value: impl Into<u64>) {
        self.set(entry, attribute, AttributeValue::Udata(value.into()));
    }

    fn set_text(&mut self, entry: UnitEntryId, attribute: DwAt, value: &str) {
        if !value.is_empty() {
            let string = self.dwarf.strings.add(text(value));
            self.set(entry, attribute, AttributeValue::StringRef(string));
        }
    }

    fn set_type(&mut self, entry: UnitEntryId, ty: Option<SourceType>) {
        if let Some(ty) = ty {
            self.set(entry, gimli::DW_AT_type, AttributeValue::UnitRef(self.types[ty]));
        }
    }

    fn set_linkage(&mut self, entry: UnitEntryId, symbol: Symbol) {
        if !self.module.symbols[symbol].linkage.is_local() {
            self.set(entry, gimli::DW_AT_external, AttributeValue::FlagPresent);
        }
    }

    fn set_ranges(&mut self, entry: UnitEntryId, ranges: Vec<Range>) {
        if let [Range::StartLength { begin, length }] = ranges[..] {
            self.set(entry, gimli::DW_AT_low_pc, AttributeValue::Address(begin));
            self.set_number(entry, gimli::DW_AT_high_pc, length);
        } else {
            let list = self.dwarf.unit.ranges.add(RangeList(ranges));
            self.set(entry, gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
        }
    }
}
