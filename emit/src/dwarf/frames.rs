//! The `.eh_frame` section, through which debuggers and exceptions walk the stack.

use gimli::write::{
    Address, CieId, CommonInformationEntry, EhFrame, FrameDescriptionEntry, FrameTable,
};
use gimli::{DW_EH_PE_pcrel, DW_EH_PE_sdata4, DwEhPe, Encoding};
use legato_mir::{Id, Symbol};

use super::cfi::CfiBuilder;
use super::exceptions::INDIRECT;
use super::section::Section;
use crate::{Code, InstructionSet};

pub(crate) const RELATIVE: DwEhPe = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);

/// The places that a function with landing pads refers to.
pub struct Handlers {
    /// It holds the address of the personality routine.
    pub personality: Symbol,
    /// The start of its [`super::ExceptionTable`].
    pub table: Symbol,
}

pub struct UnwindTable<'a> {
    cfi: CfiBuilder<'a>,
    table: FrameTable,
    /// What the entries of all functions without landing pads have in common.
    plain: CommonInformationEntry,
    plain_id: CieId,
}

fn address(symbol: Symbol) -> Address {
    Address::Symbol { symbol: symbol.index(), addend: 0 }
}

impl<'a> UnwindTable<'a> {
    pub fn new(isa: &'a InstructionSet) -> Self {
        let cfi = CfiBuilder::new(isa);
        let encoding = Encoding { format: gimli::Format::Dwarf32, version: 1, address_size: 8 };
        let mut plain =
            CommonInformationEntry::new(encoding, isa.code_unit, -8, cfi.return_address());
        plain.fde_address_encoding = RELATIVE;
        for rule in cfi.rules_at_entry() {
            plain.add_instruction(rule);
        }
        let mut table = FrameTable::default();
        UnwindTable { cfi, plain_id: table.add_cie(plain.clone()), plain, table }
    }

    pub fn add(&mut self, function: Symbol, code: &Code, handlers: Option<Handlers>) {
        let mut entry = FrameDescriptionEntry::new(address(function), code.bytes.len() as u32);
        self.cfi.start_function();
        for &(offset, event) in &code.unwind {
            self.cfi.add(event, |rule| entry.add_instruction(offset, rule));
        }
        let mut common_id = self.plain_id;
        if let Some(Handlers { personality, table }) = handlers {
            let mut common = self.plain.clone();
            common.personality = Some((INDIRECT, address(personality)));
            common.lsda_encoding = Some(RELATIVE);
            entry.lsda = Some(address(table));
            common_id = self.table.add_cie(common);
        }
        self.table.add_fde(common_id, entry);
    }

    pub fn write(&self) -> Section {
        let mut section = EhFrame(Section::default());
        self.table.write_eh_frame(&mut section).expect("frames are aligned to their units");
        section.0
    }
}
