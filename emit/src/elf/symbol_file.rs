//! The ELF file that describes code in memory to a debugger.

use object::elf::{self, FileHeader64, SectionHeader64};
use object::write::{Object, SectionId, Symbol};
use object::{BinaryFormat, Endianness, LittleEndian, SectionFlags, SectionKind, SymbolKind};

use super::symbols::local;
use super::{Place, Result};
use crate::InstructionSet;

/// Sections at their addresses, and symbols in them. It has no relocations, and no copy of what
/// the debugger can read from memory.
pub struct SymbolFile {
    object: Object<'static>,
    /// Each section with its address, in the order in which they were added.
    sections: Vec<(SectionId, u64)>,
}

impl SymbolFile {
    pub fn new(isa: &InstructionSet) -> Self {
        let object = Object::new(BinaryFormat::Elf, isa.architecture, Endianness::Little);
        SymbolFile { object, sections: Vec::new() }
    }

    /// Adds a section whose contents are only in memory.
    pub fn add_loaded(&mut self, name: &str, kind: SectionKind, address: u64, size: u64) {
        let section = self.add_section(name, SectionKind::UninitializedData, address);
        let sh_flags = match kind {
            SectionKind::Text => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
            SectionKind::ReadOnlyData => elf::SHF_ALLOC,
            _ => elf::SHF_ALLOC | elf::SHF_WRITE,
        };
        self.object.section_mut(section).flags =
            SectionFlags::Elf { sh_type: elf::SHT_NOBITS, sh_flags };
        self.object.append_section_bss(section, size, 1);
    }

    /// Adds a section that the debugger reads from the file.
    pub fn add_copy(&mut self, name: &str, kind: SectionKind, address: u64, bytes: Vec<u8>) {
        let section = self.add_section(name, kind, address);
        self.object.set_section_data(section, bytes, 1);
    }

    fn add_section(&mut self, name: &str, kind: SectionKind, address: u64) -> SectionId {
        let section = self.object.add_section(Vec::new(), name.into(), kind);
        self.sections.push((section, address));
        section
    }

    /// `section` counts the sections that were added before the symbol's.
    pub fn add_symbol(
        &mut self,
        name: &str,
        section: usize,
        offset: u64,
        size: u64,
        is_function: bool,
    ) {
        let place = Place { section: self.sections[section].0, offset };
        let kind = if is_function { SymbolKind::Text } else { SymbolKind::Data };
        self.object.add_symbol(Symbol { size, kind, ..local(name, place) });
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        let mut bytes = self.object.write()?;
        // The `object` crate cannot write a section's address. Its sections follow the null one.
        for (header, (_, address)) in
            section_headers(&mut bytes, self.sections.len() + 1)[1..].iter_mut().zip(&self.sections)
        {
            header.sh_addr.set(LittleEndian, *address);
        }
        Ok(bytes)
    }
}

/// The first so many section headers of a file that has just been written.
fn section_headers(file: &mut [u8], count: usize) -> &mut [SectionHeader64<LittleEndian>] {
    let (header, _) =
        object::from_bytes::<FileHeader64<LittleEndian>>(file).expect("it has a header");
    let start = header.e_shoff.get(LittleEndian) as usize;
    object::slice_from_bytes_mut(&mut file[start..], count).expect("it has these sections").0
}
