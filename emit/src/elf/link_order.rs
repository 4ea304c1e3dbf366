//! Sections that the linker keeps and orders with another one (`SHF_LINK_ORDER`).
//!
//! The `object` crate cannot write a header's link, so it is set in the finished file. A pair of
//! local symbols tells which indices the two sections got there.

use foldhash::HashMap;
use object::read::elf::ElfFile64;
use object::write::SectionId;
use object::{LittleEndian, Object, ObjectSymbol, elf};

use super::symbols::local;
use super::{ObjectWriter, Place, Result};

fn marker_names(link: usize) -> [String; 2] {
    ["from", "to"].map(|end| format!(".Llink.{link}.{end}"))
}

impl ObjectWriter<'_> {
    pub(super) fn link_section(&mut self, from: SectionId, to: SectionId) {
        for (name, section) in marker_names(self.format.links).iter().zip([from, to]) {
            self.object.add_symbol(local(name, Place { section, offset: 0 }));
        }
        self.format.links += 1;
    }
}

/// Completes the headers of a file for which [`ObjectWriter::link_section`] was called so often.
pub(super) fn write_links(bytes: &mut [u8], count: usize) -> Result<()> {
    type Header = elf::SectionHeader64<LittleEndian>;
    if count == 0 {
        return Ok(());
    }
    let file = ElfFile64::<LittleEndian>::parse(&*bytes)?;
    let sections: HashMap<&str, usize> = file
        .symbols()
        .filter_map(|symbol| Some((symbol.name().ok()?, symbol.section_index()?.0)))
        .collect();
    let links: Vec<[usize; 2]> =
        (0..count).map(|link| marker_names(link).map(|name| sections[name.as_str()])).collect();
    let headers = file.elf_header().e_shoff.get(LittleEndian) as usize;
    for [from, to] in links {
        let field = headers + from * size_of::<Header>() + std::mem::offset_of!(Header, sh_link);
        bytes[field..][..4].copy_from_slice(&(to as u32).to_le_bytes());
    }
    Ok(())
}
