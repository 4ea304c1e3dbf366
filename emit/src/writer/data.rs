//! Variables and constants, and the lists of constructors and destructors among them.

use legato_mir::{Data, Linkage, Origin, Symbol};
use object::BinaryFormat;

use super::{Flavor, Place, Result, Writer};
use crate::Field;
use crate::sections::{LARGEST_OBJECT, is_writable};

/// A list of functions that run at the start of a program or at its end, and their priority.
///
/// MIR has each entry as data in the section that ELF has for it. Constructors run from the first to
/// the last, lower priorities first, and destructors the other way round.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Routines {
    Constructors(u16),
    Destructors(u16),
}

impl Routines {
    pub const DEFAULT_PRIORITY: u16 = u16::MAX;

    /// The list that `data` is an entry of.
    pub fn of(data: &Data) -> Option<Routines> {
        let section = data.section.as_deref()?;
        let priority = |suffix: &str| match suffix {
            "" => Some(Routines::DEFAULT_PRIORITY),
            _ => suffix.strip_prefix('.')?.parse().ok(),
        };
        match section.strip_prefix(".init_array") {
            Some(suffix) => priority(suffix).map(Routines::Constructors),
            None => priority(section.strip_prefix(".fini_array")?).map(Routines::Destructors),
        }
    }
}

impl<'a, F: Flavor<'a>> Writer<'a, F> {
    /// Adds the module's data that is `wanted`.
    pub fn add_data_where(&mut self, wanted: impl Fn(&Data) -> bool) -> Result<()> {
        // Writable data goes first, so that it decides the flags of a section that has both kinds.
        for writable in [true, false] {
            for data in &self.module.data {
                if is_writable(data) == writable && wanted(data) {
                    self.add_data(data)?;
                }
            }
        }
        Ok(())
    }

    pub fn add_data(&mut self, data: &'a Data) -> Result<()> {
        if self.module.symbols[data.symbol].linkage == Linkage::Common {
            return F::add_common(self, data);
        }
        let start = self.append_data(data)?;
        self.places[data.symbol] = Some((start, data.size));
        for reloc in &data.relocs {
            let from = start.plus(reloc.offset);
            let field = match reloc.origin {
                Origin::Zero => Field::Address64,
                Origin::Itself(ty) => Field::distance(ty),
                Origin::Label(base, _) if self.module.symbols[base].is_image_base() => {
                    F::add_image_offset(self, from, reloc.symbol, reloc.addend)?;
                    continue;
                }
                Origin::Label(base, ty) => {
                    let distance = self.distance(base, reloc.symbol)?;
                    let value = distance.wrapping_add_signed(reloc.addend).to_le_bytes();
                    self.overwrite(from, &value[..ty.bytes() as usize]);
                    continue;
                }
            };
            self.refer(from, field.direct(), reloc.symbol, reloc.addend);
        }
        Ok(())
    }

    fn append_data(&mut self, data: &'a Data) -> Result<Place> {
        let section = F::data_section(self, data)?;
        // In COFF, programs put empty globals in the sections around a table to find its ends.
        let is_marker = F::FORMAT == BinaryFormat::Coff
            && data.section.is_some()
            && self.module.symbols[data.symbol].comdat.is_none();
        let size = data.size.max((F::NEEDS_CONTENTS && !is_marker).into());
        let align = data.align.bytes();
        if self.object.section(section).is_bss() {
            let start =
                Place { section, offset: self.object.append_section_bss(section, size, align) };
            F::start_piece(self, start, align);
            return Ok(start);
        }
        // Some zeros that take no room in ELF do in other formats.
        if self.object.section(section).data().len() as u64 + size > LARGEST_OBJECT {
            let name = &self.module.symbols[data.symbol].name;
            return Err(format!("@{name}: the object's initialized data would exceed 1 GiB").into());
        }
        let start = self.append_piece(section, &data.bytes, align);
        F::mark_data(self, start);
        self.append(section, &vec![0; size as usize - data.bytes.len()], 1);
        Ok(start)
    }

    pub fn overwrite(&mut self, place: Place, bytes: &[u8]) {
        let contents = self.object.section_mut(place.section).data_mut();
        contents[place.offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    fn distance(&self, from: Symbol, to: Symbol) -> Result<u64> {
        match (self.place_of(from), self.place_of(to)) {
            (Some(from), Some(to)) if from.section == to.section => {
                Ok(to.offset.wrapping_sub(from.offset))
            }
            _ => Err("data holds the distance between the labels of two functions".into()),
        }
    }
}
