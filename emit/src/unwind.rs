//! The `.eh_frame` section, through which debuggers and exceptions walk the stack.

use gimli::write::{
    Address, CieId, CommonInformationEntry, EhFrame, FrameDescriptionEntry, FrameTable,
};
use gimli::{DW_EH_PE_pcrel, DW_EH_PE_sdata4, DwEhPe, Encoding};
use legato_mir::{Id, Symbol};

use crate::section::Section;
use crate::{Code, Format};

pub(crate) struct UnwindTable {
    table: FrameTable,
    common: CieId,
}

impl UnwindTable {
    pub fn new(format: &Format) -> Self {
        let encoding = Encoding { format: gimli::Format::Dwarf32, version: 1, address_size: 8 };
        let mut common =
            CommonInformationEntry::new(encoding, format.code_unit, -8, format.return_address);
        common.fde_address_encoding = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);
        for rule in format.frame_at_entry {
            common.add_instruction(rule.clone());
        }
        let mut table = FrameTable::default();
        UnwindTable { common: table.add_cie(common), table }
    }

    pub fn add(&mut self, function: Symbol, code: &Code) {
        let start = Address::Symbol { symbol: function.index(), addend: 0 };
        let mut entry = FrameDescriptionEntry::new(start, code.bytes.len() as u32);
        for (offset, change) in &code.unwind {
            entry.add_instruction(*offset, change.clone());
        }
        self.table.add_fde(self.common, entry);
    }

    pub fn write(&self) -> Section {
        let mut section = EhFrame(Section::default());
        self.table.write_eh_frame(&mut section).expect("frames are aligned to their units");
        section.0
    }
}
