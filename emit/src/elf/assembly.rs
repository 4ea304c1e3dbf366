//! Takes over the sections, symbols and relocations of the system assembler's object.

use foldhash::HashMap;
use legato_mir::Symbol;
use object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64};
use object::write::{self, SymbolId, SymbolSection};
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    SectionFlags, SectionKind, SymbolFlags, elf,
};

use super::symbols::undefined;
use super::{ObjectWriter, Place};
use crate::Referent;
use crate::assembler::{Result, piece_number};

impl ObjectWriter<'_> {
    pub(super) fn add_assembled(&mut self, object: &[u8]) -> Result<()> {
        let file = ElfFile64::<LittleEndian>::parse(object)?;
        let mut places = vec![None; file.elf_section_table().len()];
        for section in file.sections() {
            places[section.index().0] = self.import_section(&section)?;
        }
        let names: HashMap<&str, Symbol> =
            self.module.symbols.enumerate().map(|(id, data)| (&*data.name, id)).collect();
        let mut symbols = vec![None; file.elf_symbol_table().len()];
        for symbol in file.symbols() {
            let place = symbol.section_index().and_then(|index| places[index.0]);
            let own = names.get(symbol.name()?).copied();
            symbols[symbol.index().0] = self.import_symbol(&symbol, place, own)?;
        }
        for section in file.sections() {
            let Some(start) = places[section.index().0] else { continue };
            for (offset, relocation) in section.relocations() {
                let (RelocationTarget::Symbol(index), RelocationFlags::Elf { r_type }) =
                    (relocation.target(), relocation.flags())
                else {
                    return Err("the assembly has a relocation without a symbol".into());
                };
                let (symbol, past) = symbols[index.0].ok_or("the assembly refers to no place")?;
                let addend = relocation.addend().wrapping_add(past as i64);
                self.relocate(start.plus(offset), r_type, symbol, addend)?;
            }
        }
        Ok(())
    }

    /// Where the section's contents now lie, unless it only describes the object.
    fn import_section(&mut self, section: &ElfSection64<LittleEndian>) -> Result<Option<Place>> {
        let (name, kind) = (section.name()?, section.kind());
        if let Some(number) = piece_number(name) {
            return Ok(self.pieces.get(number).copied());
        }
        let SectionFlags::Elf { sh_type, sh_flags } = section.flags() else { return Ok(None) };
        // Properties would speak for all of the object's code.
        if kind == SectionKind::Metadata
            || [".note.GNU-stack", ".note.gnu.property"].contains(&name)
        {
            return Ok(None);
        }
        // Its entries are no longer merged, and it is in no group.
        let kind = match kind {
            SectionKind::UninitializedData | SectionKind::UninitializedTls => kind,
            _ => SectionKind::Other,
        };
        let dropped = elf::SHF_MERGE | elf::SHF_STRINGS | elf::SHF_GROUP | elf::SHF_LINK_ORDER;
        let id = self.object.add_section(Vec::new(), name.into(), kind);
        let (copy, align) = (self.object.section_mut(id), section.align().max(1));
        copy.flags =
            SectionFlags::Elf { sh_type, sh_flags: elf::SectionFlags(sh_flags.0 & !dropped.0) };
        let offset = match copy.is_bss() {
            true => copy.append_bss(section.size(), align),
            false => copy.append_data(section.data()?, align),
        };
        Ok(Some(Place { section: id, offset }))
    }

    /// A symbol of this object, and how far past it `symbol` lies. The module has it as `own`.
    fn import_symbol(
        &mut self,
        symbol: &ElfSymbol64<LittleEndian>,
        place: Option<Place>,
        own: Option<Symbol>,
    ) -> Result<Option<(SymbolId, u64)>> {
        let (name, entry) = (symbol.name()?, symbol.elf_symbol());
        let (section, value) = match (place, own) {
            (Some(place), _) if entry.st_type() == elf::STT_SECTION => {
                return Ok(Some((self.object.section_symbol(place.section), place.offset)));
            }
            (None, Some(own)) if symbol.is_undefined() => {
                return Ok(Some(self.resolve(Referent::Symbol(own))));
            }
            (_, Some(own)) if self.module.symbols[own].defined => {
                return Err(format!("both the module and its assembly define `{name}`").into());
            }
            (Some(place), _) => {
                (SymbolSection::Section(place.section), place.offset + symbol.address())
            }
            _ if symbol.is_undefined() => (SymbolSection::Undefined, 0),
            _ if symbol.is_common() => (SymbolSection::Common, entry.st_value.get(LittleEndian)),
            _ if [elf::STT_FILE, elf::STT_SECTION].contains(&entry.st_type()) => return Ok(None),
            _ => (SymbolSection::Absolute, symbol.address()),
        };
        let flags = SymbolFlags::Elf { st_info: entry.st_info, st_other: entry.st_other };
        let (size, scope) = (symbol.size(), symbol.scope());
        let id = self.object.add_symbol(write::Symbol {
            value,
            size,
            scope,
            section,
            flags,
            ..undefined(name)
        });
        own.into_iter().for_each(|own| self.symbols[own] = Some(id));
        Ok(Some((id, 0)))
    }
}
