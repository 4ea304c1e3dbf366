//! Carries a plan out in memory.
//!
//! One mapping holds the code, then the constants, then the variables, each on pages of their own.
//! So every field of the image reaches every place in it, and stubs reach what lies outside.

use std::ops::Range;

use foldhash::HashMap;
use legato_emit::SymbolFile;
use legato_emit::dwarf::{DebugWriter, RelocationTarget};
use legato_mir::{Id, Symbol};
use object::SectionKind;

use crate::memory::{Sealed, Writable, page_size};
use crate::plan::{Destination, Import, Place, Plan, Segment};
use crate::{Loaded, Resolver, Result};

pub(crate) struct Linker<'a> {
    plan: &'a Plan<'a>,
    memory: Writable,
    layout: Layout,
}

/// Offsets from the start of the mapping.
struct Layout {
    /// By the index of the section.
    sections: Vec<u64>,
    code: Range<u64>,
    constants: Range<u64>,
    size: u64,
}

impl Layout {
    fn new(plan: &Plan) -> Layout {
        let mut sections = vec![0; plan.sections.all.len()];
        let mut size: u64 = 0;
        let mut add_segment = |segment| {
            let start = size;
            for (section, offset) in plan.sections.all.iter().zip(&mut sections) {
                if section.segment == segment {
                    *offset = size.next_multiple_of(section.align);
                    size = *offset + section.size;
                }
            }
            size = size.next_multiple_of(page_size());
            start..size
        };
        let code = add_segment(Segment::Code);
        let constants = add_segment(Segment::Constants);
        add_segment(Segment::Variables);
        Layout { sections, code, constants, size }
    }

    fn offset(&self, place: Place) -> u64 {
        self.sections[place.section].wrapping_add(place.offset)
    }
}

impl<'a> Linker<'a> {
    /// Maps the memory for `plan`.
    pub fn new(plan: &'a Plan<'a>) -> Result<Self> {
        let layout = Layout::new(plan);
        let align =
            plan.sections.all.iter().map(|section| section.align).fold(page_size(), u64::max);
        Ok(Linker { plan, memory: Writable::new(layout.size, align)?, layout })
    }

    fn address(&self, place: Place) -> u64 {
        self.memory.address().wrapping_add(self.layout.offset(place))
    }

    /// The memory from `place` on.
    fn bytes_at(&mut self, place: Place) -> &mut [u8] {
        &mut self.memory.bytes_mut()[self.layout.offset(place) as usize..]
    }

    fn contents_of(&self, section: usize) -> &[u8] {
        let start = self.layout.sections[section] as usize;
        &self.memory.bytes()[start..][..self.plan.sections.all[section].size as usize]
    }

    /// Copies the bytes, and fills in the fields.
    pub fn fill(&mut self, resolve: Resolver) -> Result<()> {
        let plan = self.plan;
        for (place, bytes) in &plan.sections.contents {
            self.bytes_at(*place)[..bytes.len()].copy_from_slice(bytes);
        }
        let mut imports = HashMap::default();
        for patch in &plan.sections.patches {
            let address = match patch.destination {
                Destination::Inside(place) => self.address(place),
                Destination::Absolute(address) => address,
                Destination::Import(import) => match imports.get(&import) {
                    Some(&address) => address,
                    None => *imports.entry(import).or_insert(self.import(import, resolve)?),
                },
            };
            let target = address.wrapping_add_signed(patch.addend);
            let place = self.address(patch.place);
            (plan.isa.linking.patch)(patch.field, self.bytes_at(patch.place), target, place)
                .ok_or_else(|| self.out_of_reach(patch.destination))?;
        }
        Ok(())
    }

    fn import(&self, import: Import, resolve: Resolver) -> Result<u64> {
        // C++ names its module by this symbol, and any address of its own will do.
        if import.name == "__dso_handle" {
            return Ok(self.memory.address());
        }
        match resolve(import.name, import.wanted) {
            Some(address) => Ok(address as u64),
            None if import.is_weak => Ok(0),
            None => Err(format!("the symbol {:?} is not defined", import.name).into()),
        }
    }

    #[cold]
    fn out_of_reach(&self, destination: Destination) -> String {
        let name = match destination {
            Destination::Import(import) => import.name,
            Destination::Inside(place) => {
                let export = self.plan.exports.iter().find(|export| export.place == place);
                export.map_or(self.plan.sections.all[place.section].name, |export| export.name)
            }
            Destination::Absolute(address) => {
                return format!("code in memory cannot reach the address {address:#x}");
            }
        };
        format!("code in memory cannot reach the symbol {name:?}")
    }

    pub fn symbols(&self) -> HashMap<String, Loaded> {
        let entries = self.plan.exports.iter().map(|export| {
            let address = self.address(export.place) as usize;
            let size = export.size as usize;
            (export.name.to_owned(), Loaded { address, size, is_function: export.is_function })
        });
        entries.collect()
    }

    /// The addresses in the sections whose names start with `stem`, by the priority that follows it.
    pub fn function_list(&self, stem: &str) -> Vec<usize> {
        let mut tables = Vec::new();
        for (index, section) in self.plan.sections.all.iter().enumerate() {
            if let Some(suffix) = section.name.strip_prefix(stem) {
                let priority = suffix.trim_start_matches('.').parse().unwrap_or(u32::MAX);
                tables.push((priority, self.contents_of(index)));
            }
        }
        tables.sort_by_key(|&(priority, _)| priority);
        let entries = tables.iter().flat_map(|(_, table)| table.as_chunks().0);
        entries.map(|&entry| usize::from_le_bytes(entry)).collect()
    }

    /// The object that tells a debugger of the image, with DWARF if `debug` is set.
    pub fn symbol_file(&self, debug: bool) -> Result<Vec<u8>> {
        let plan = self.plan;
        let mut file = SymbolFile::new(plan.isa);
        for (index, section) in plan.sections.all.iter().enumerate() {
            let address = self.address(Place { section: index, offset: 0 });
            let kind = match section.segment {
                Segment::Code => SectionKind::Text,
                Segment::Constants => SectionKind::ReadOnlyData,
                Segment::Variables => SectionKind::Data,
            };
            if plan.unwind_table == Some(index) {
                file.add_copy(
                    section.name,
                    SectionKind::ReadOnlyData,
                    address,
                    self.contents_of(index).to_vec(),
                );
            } else {
                file.add_loaded(section.name, kind, address, section.size);
            }
        }
        for export in &plan.exports {
            let Place { section, offset } = export.place;
            file.add_symbol(export.name, section, offset, export.size, export.is_function);
        }
        if debug {
            self.add_debug_information(&mut file);
        }
        file.finish()
    }

    fn add_debug_information(&self, file: &mut SymbolFile) {
        let plan = self.plan;
        let Some(mut writer) = DebugWriter::new(plan.module) else { return };
        for (definition, code) in plan.module.functions.iter().zip(plan.functions) {
            writer.add_function(definition.symbol, code);
        }
        for (name, section) in writer.finish() {
            let mut bytes = section.bytes().to_vec();
            for field in &section.relocations {
                let base = match field.target {
                    RelocationTarget::Symbol(index) => {
                        plan.place_of(Symbol::new(index)).map_or(0, |place| self.address(place))
                    }
                    RelocationTarget::Section(_) => 0,
                };
                let value = base.wrapping_add_signed(field.addend).to_le_bytes();
                let size = usize::from(field.size);
                bytes[field.offset..][..size].copy_from_slice(&value[..size]);
            }
            file.add_copy(name, SectionKind::Debug, 0, bytes);
        }
    }

    pub fn seal(self) -> Result<Sealed> {
        let unwind_table = self.plan.unwind_table.map(|section| self.layout.sections[section]);
        self.memory.seal(self.layout.code, self.layout.constants, unwind_table)
    }
}
