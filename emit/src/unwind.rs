//! The `.eh_frame` section, through which debuggers and exceptions walk the stack.

use gimli::write::{
    Address, CieId, CommonInformationEntry, EhFrame, EndianVec, FrameDescriptionEntry, FrameTable,
    RelocateWriter, Relocation, RelocationTarget,
};
use gimli::{DW_EH_PE_pcrel, DW_EH_PE_sdata4, DwEhPe, Encoding, LittleEndian};
use legato_mir::{Id, Symbol};

use crate::{Code, Format};

pub(crate) struct UnwindTable {
    table: FrameTable,
    common: CieId,
}

/// The bytes of the section, and which function each 32-bit relative field in them points to.
pub(crate) struct Section {
    bytes: EndianVec<LittleEndian>,
    pub functions: Vec<(u64, Symbol)>,
}

impl Section {
    pub fn bytes(&self) -> &[u8] {
        self.bytes.slice()
    }
}

impl RelocateWriter for Section {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        if let RelocationTarget::Symbol(index) = relocation.target {
            self.functions.push((relocation.offset as u64, Symbol::new(index)));
        }
    }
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
        let mut section =
            EhFrame(Section { bytes: EndianVec::new(LittleEndian), functions: Vec::new() });
        self.table.write_eh_frame(&mut section).expect("frames are aligned to their units");
        section.0
    }
}
