//! The section of location lists. It is written as the lists come, where gimli's table would hold and
//! hash each expression until the end.

use std::ops::Range;

use gimli::write::{AttributeValue, RelocationTarget, Result, Sections, Writer};
use gimli::{DebugMacroOffset, SectionId};
use legato_mir::Symbol;

use super::address;
use super::expression::{ADDRESS_BYTES, Expression};
use crate::dwarf::Section;

/// The field at the start of the section that has the length of the rest.
const LENGTH_BYTES: u8 = 4;

pub(super) struct LocationLists {
    version: u16,
    /// Whether each range has addresses of its own, and no offsets from its function.
    is_for_assembler: bool,
    section: Section,
    /// Where the open list starts.
    start: Option<usize>,
}

impl LocationLists {
    pub fn new(version: u16, is_for_assembler: bool) -> LocationLists {
        LocationLists { version, is_for_assembler, section: Section::default(), start: None }
    }

    /// Says that in this `span` of `function` the variable is at `place`, and opens a list if none is open.
    pub fn add(&mut self, function: Symbol, span: Range<u32>, place: &Expression) {
        // Before version 5, the length has two bytes.
        if place.bytes.len() <= u16::MAX.into() {
            self.write_entry(function, span, place).expect("each field holds its value");
        }
    }

    /// Closes the open list, if there is one, and gives the attribute that refers to it.
    ///
    /// gimli has no value for an offset into a section that it does not write. One into the section of
    /// macros has the same form, and [`LocationLists::finish`] corrects its relocation.
    pub fn close(&mut self) -> Option<AttributeValue> {
        let start = self.start.take()?;
        let end: &[u8] = if self.version >= 5 { &[gimli::DW_LLE_end_of_list.0] } else { &[0; 16] };
        self.section.write(end).expect("the section is in memory");
        Some(AttributeValue::DebugMacroRef(DebugMacroOffset(start)))
    }

    /// Adds the section to those that gimli has written.
    pub fn finish(mut self, sections: &mut Sections<Section>) {
        if self.section.len() == 0 {
            return;
        }
        let (id, section) = if self.version >= 5 {
            let length = self.section.len() as u64 - u64::from(LENGTH_BYTES);
            self.section.write_udata_at(0, length, LENGTH_BYTES).expect("the header is there");
            (SectionId::DebugLocLists, &mut sections.debug_loclists.0)
        } else {
            (SectionId::DebugLoc, &mut sections.debug_loc.0)
        };
        *section = self.section;
        for relocation in &mut sections.debug_info.0.relocations {
            if relocation.target == RelocationTarget::Section(SectionId::DebugMacro) {
                relocation.target = RelocationTarget::Section(id);
            }
        }
    }

    fn open(&mut self, function: Symbol) -> Result<()> {
        let out = &mut self.section;
        if self.version >= 5 && out.len() == 0 {
            out.write_udata(0, LENGTH_BYTES)?;
            out.write_u16(self.version)?;
            out.write_u8(ADDRESS_BYTES)?;
            // There are no segments, and no table of offsets.
            out.write_u8(0)?;
            out.write_u32(0)?;
        }
        self.start = Some(out.len());
        if self.is_for_assembler {
            return Ok(());
        }
        if self.version >= 5 {
            out.write_u8(gimli::DW_LLE_base_address.0)?;
        } else {
            out.write_u64(u64::MAX)?;
        }
        out.write_address(address(function, 0), ADDRESS_BYTES)
    }

    fn write_entry(
        &mut self,
        function: Symbol,
        span: Range<u32>,
        place: &Expression,
    ) -> Result<()> {
        if self.start.is_none() {
            self.open(function)?;
        }
        let out = &mut self.section;
        let is_version_5 = self.version >= 5;
        if is_version_5 {
            let kind = if self.is_for_assembler {
                gimli::DW_LLE_start_end
            } else {
                gimli::DW_LLE_offset_pair
            };
            out.write_u8(kind.0)?;
        }
        for offset in [span.start, span.end] {
            if self.is_for_assembler {
                out.write_address(address(function, offset), ADDRESS_BYTES)?;
            } else if is_version_5 {
                out.write_uleb128(offset.into())?;
            } else {
                out.write_u64(offset.into())?;
            }
        }
        if is_version_5 {
            out.write_uleb128(place.bytes.len() as u64)?;
        } else {
            out.write_u16(place.bytes.len() as u16)?;
        }
        let mut written = 0;
        for &(offset, symbol) in &place.addresses {
            out.write(&place.bytes[written..offset])?;
            out.write_address(address(symbol, 0), ADDRESS_BYTES)?;
            written = offset + usize::from(ADDRESS_BYTES);
        }
        out.write(&place.bytes[written..])
    }
}
