//! The `.eh_frame` section, through which debuggers and exceptions walk the stack.
//!
//! It has an entry for each function (an FDE), which refers back to one with what many have in common
//! (a CIE). Each is encoded as it is added. gimli's table would hold every rule of every function until
//! the end, which takes more memory than the code does. A test compares the two.

use foldhash::HashMap;
use gimli::write::{Address, Writer};
use gimli::{DW_EH_PE_pcrel, DW_EH_PE_sdata4, DwCfa, DwEhPe};
use legato_mir::{Id, Symbol};

use super::cfi::{CfiBuilder, Rule};
use super::exceptions::INDIRECT;
use super::section::Section;
use crate::{Code, InstructionSet};

pub(crate) const RELATIVE: DwEhPe = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);

/// The size of an address, which each entry is padded to a multiple of.
const WORD: u8 = 8;
/// Saved registers lie at multiples of this from the top of the frame.
const DATA_UNIT: i32 = -8;
/// The short forms of rules have their first operand in the opcode's low bits.
const SHORT_LIMIT: u32 = 64;

/// The places that a function with landing pads refers to.
pub struct Handlers {
    /// It holds the address of the personality routine.
    pub personality: Symbol,
    /// The start of its [`super::ExceptionTable`].
    pub table: Symbol,
}

pub struct UnwindTable<'a> {
    cfi: CfiBuilder<'a>,
    code_unit: u8,
    /// How the addresses of functions and of their tables are encoded.
    encoding: DwEhPe,
    section: Section,
    /// Where the common entry for each personality starts.
    common_entries: HashMap<Option<Symbol>, usize>,
}

impl<'a> UnwindTable<'a> {
    pub fn new(isa: &'a InstructionSet) -> Self {
        UnwindTable {
            cfi: CfiBuilder::new(isa),
            code_unit: isa.code_unit,
            encoding: RELATIVE,
            section: Section::default(),
            common_entries: HashMap::default(),
        }
    }

    /// One whose distances take a whole word, as Apple's linker expects.
    pub(crate) fn with_wide_distances(isa: &'a InstructionSet) -> Self {
        UnwindTable { encoding: DW_EH_PE_pcrel, ..UnwindTable::new(isa) }
    }

    pub fn add(&mut self, function: Symbol, code: &Code, handlers: Option<Handlers>) {
        let personality = handlers.as_ref().map(|handlers| handlers.personality);
        let common = match self.common_entries.get(&personality) {
            Some(&start) => start,
            None => self.add_common_entry(personality),
        };
        let mut entry = Entry::begin(&mut self.section);
        entry.word((entry.section.len() - common) as u32);
        let size = if self.encoding == RELATIVE { 4 } else { WORD };
        entry.pointer(function, self.encoding);
        entry.bytes(&(code.bytes.len() as u64).to_le_bytes()[..size.into()]);
        // The size of the data that the common entry's augmentation announces, and that data.
        entry.byte(if handlers.is_some() { size } else { 0 });
        if let Some(Handlers { table, .. }) = handlers {
            entry.pointer(table, self.encoding);
        }
        let code_unit = u32::from(self.code_unit);
        let mut reached = 0;
        self.cfi.start_function();
        for &(offset, event) in &code.unwind {
            self.cfi.add(event, |rule| {
                if offset != reached {
                    entry.advance((offset - reached) / code_unit);
                    reached = offset;
                }
                entry.rule(rule);
            });
        }
        entry.end();
    }

    pub fn finish(self) -> Section {
        self.section
    }

    /// Gives where it starts.
    fn add_common_entry(&mut self, personality: Option<Symbol>) -> usize {
        const VERSION: u8 = 1;
        let mut entry = Entry::begin(&mut self.section);
        let start = entry.start;
        entry.word(0);
        entry.byte(VERSION);
        entry.bytes(if personality.is_some() { b"zLPR\0" } else { b"zR\0" });
        entry.unsigned(self.code_unit.into());
        entry.signed(DATA_UNIT);
        entry.byte(self.cfi.return_address().0 as u8);
        // The size of what the letters after the `z` stand for, and then each of those.
        entry.byte(if personality.is_some() { 7 } else { 1 });
        if let Some(personality) = personality {
            entry.bytes(&[self.encoding.0, INDIRECT.0]);
            entry.pointer(personality, INDIRECT);
        }
        entry.byte(self.encoding.0);
        for rule in self.cfi.rules_at_entry() {
            entry.rule(rule);
        }
        entry.end();
        self.common_entries.insert(personality, start);
        start
    }
}

/// An entry that is being written.
struct Entry<'a> {
    section: &'a mut Section,
    start: usize,
}

const WRITABLE: &str = "a section in memory takes any field";

impl<'a> Entry<'a> {
    /// Leaves room for the length.
    fn begin(section: &'a mut Section) -> Self {
        let mut entry = Entry { start: section.len(), section };
        entry.word(0);
        entry
    }

    fn end(mut self) {
        while !(self.section.len() - self.start).is_multiple_of(WORD.into()) {
            self.opcode(gimli::DW_CFA_nop);
        }
        let length = self.section.len() - self.start - size_of::<u32>();
        self.section.write_udata_at(self.start, length as u64, 4).expect(WRITABLE);
    }

    #[inline]
    fn bytes(&mut self, bytes: &[u8]) {
        self.section.write(bytes).expect(WRITABLE);
    }

    #[inline]
    fn byte(&mut self, byte: u8) {
        self.bytes(&[byte]);
    }

    #[inline]
    fn word(&mut self, word: u32) {
        self.bytes(&word.to_le_bytes());
    }

    #[inline]
    fn opcode(&mut self, opcode: DwCfa) {
        self.byte(opcode.0);
    }

    #[inline]
    fn unsigned(&mut self, number: u32) {
        match i8::try_from(number) {
            Ok(small) => self.byte(small as u8),
            Err(_) => self.section.write_uleb128(number.into()).expect(WRITABLE),
        }
    }

    fn signed(&mut self, number: i32) {
        self.section.write_sleb128(number.into()).expect(WRITABLE);
    }

    fn pointer(&mut self, symbol: Symbol, encoding: DwEhPe) {
        let address = Address::Symbol { symbol: symbol.index(), addend: 0 };
        self.section.write_eh_pointer(address, encoding, WORD).expect(WRITABLE);
    }

    /// Has the next rules hold from so many units of code further on.
    fn advance(&mut self, units: u32) {
        if units < SHORT_LIMIT {
            self.byte(gimli::DW_CFA_advance_loc.0 | units as u8);
        } else if let Ok(units) = u8::try_from(units) {
            self.bytes(&[gimli::DW_CFA_advance_loc1.0, units]);
        } else if let Ok(units) = u16::try_from(units) {
            self.opcode(gimli::DW_CFA_advance_loc2);
            self.bytes(&units.to_le_bytes());
        } else {
            self.opcode(gimli::DW_CFA_advance_loc4);
            self.word(units);
        }
    }

    fn rule(&mut self, rule: Rule) {
        match rule {
            Rule::Cfa(register, offset) => {
                self.opcode(if offset < 0 {
                    gimli::DW_CFA_def_cfa_sf
                } else {
                    gimli::DW_CFA_def_cfa
                });
                self.unsigned(register.0.into());
                self.top_offset(offset);
            }
            Rule::CfaOffset(offset) => {
                let is_signed = offset < 0;
                self.opcode(if is_signed {
                    gimli::DW_CFA_def_cfa_offset_sf
                } else {
                    gimli::DW_CFA_def_cfa_offset
                });
                self.top_offset(offset);
            }
            Rule::CfaRegister(register) => {
                self.opcode(gimli::DW_CFA_def_cfa_register);
                self.unsigned(register.0.into());
            }
            Rule::Offset(register, offset) if offset > 0 => {
                self.opcode(gimli::DW_CFA_offset_extended_sf);
                self.unsigned(register.0.into());
                self.signed(offset / DATA_UNIT);
            }
            Rule::Offset(register, offset) => {
                self.about(register, gimli::DW_CFA_offset, gimli::DW_CFA_offset_extended);
                self.unsigned((offset / DATA_UNIT) as u32);
            }
            Rule::Restore(register) => {
                self.about(register, gimli::DW_CFA_restore, gimli::DW_CFA_restore_extended);
            }
            Rule::RememberState => self.opcode(gimli::DW_CFA_remember_state),
            Rule::RestoreState => self.opcode(gimli::DW_CFA_restore_state),
            Rule::NegateRaState => self.opcode(gimli::DW_CFA_AARCH64_negate_ra_state),
        }
    }

    /// The distance from a register to the top of the frame. Only a negative one counts in units.
    fn top_offset(&mut self, offset: i32) {
        if offset < 0 {
            self.signed(offset / DATA_UNIT);
        } else {
            self.unsigned(offset as u32);
        }
    }

    /// Starts a rule for `register`, in the short form if its number fits that.
    fn about(&mut self, register: gimli::Register, short: DwCfa, extended: DwCfa) {
        if u32::from(register.0) < SHORT_LIMIT {
            self.byte(short.0 | register.0 as u8);
        } else {
            self.opcode(extended);
            self.unsigned(register.0.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use gimli::write::{
        CallFrameInstruction as Instruction, CommonInformationEntry, EhFrame,
        FrameDescriptionEntry, FrameTable,
    };

    use super::super::cfi::tests::{FP, ISA, SP, VECTOR};
    use super::*;
    use crate::Unwind;

    fn instruction(rule: Rule) -> Instruction {
        match rule {
            Rule::Cfa(register, offset) => Instruction::Cfa(register, offset),
            Rule::CfaRegister(register) => Instruction::CfaRegister(register),
            Rule::CfaOffset(offset) => Instruction::CfaOffset(offset),
            Rule::Offset(register, offset) => Instruction::Offset(register, offset),
            Rule::Restore(register) => Instruction::Restore(register),
            Rule::RememberState => Instruction::RememberState,
            Rule::RestoreState => Instruction::RestoreState,
            Rule::NegateRaState => Instruction::NegateRaState,
        }
    }

    fn address(symbol: Symbol) -> Address {
        Address::Symbol { symbol: symbol.index(), addend: 0 }
    }

    #[test]
    fn the_bytes_are_those_that_gimli_writes() {
        let unwind = vec![
            (0, Unwind::SignReturn),
            (1, Unwind::Push { register: FP, depth: 16 }),
            (64, Unwind::MoveStack { depth: 4096 }),
            (128, Unwind::SetFramePointer { register: FP, depth: 16 }),
            (384, Unwind::Save { register: VECTOR, depth: 2048 }),
            (384, Unwind::Save { register: SP, depth: -16 }),
            (400, Unwind::EndPrologue),
            (70_000, Unwind::BeginEpilogue),
            (70_001, Unwind::Restore { register: VECTOR }),
            (70_002, Unwind::Restore { register: FP }),
            (70_003, Unwind::ReleaseFramePointer { depth: -32 }),
            (70_004, Unwind::MoveStack { depth: -64 }),
            (70_005, Unwind::BeginProbes { goal: FP, depth: -64 }),
            (70_006, Unwind::EndEpilogue),
        ];
        let code = Code { bytes: vec![0; 70_010], unwind, ..Code::default() };
        let [function, exceptions, first, second] = [0, 1, 2, 3].map(Symbol::new);
        let mut ours = UnwindTable::new(&ISA);
        let mut theirs = FrameTable::default();
        let mut cfi = CfiBuilder::new(&ISA);
        for personality in [Some(first), None, Some(second), None, Some(first)] {
            let handlers =
                personality.map(|personality| Handlers { personality, table: exceptions });
            ours.add(function, &code, handlers);

            let encoding =
                gimli::Encoding { format: gimli::Format::Dwarf32, version: 1, address_size: 8 };
            let mut common = CommonInformationEntry::new(encoding, 1, -8, cfi.return_address());
            common.fde_address_encoding = RELATIVE;
            common.personality = personality.map(|symbol| (INDIRECT, address(symbol)));
            common.lsda_encoding = personality.and(Some(RELATIVE));
            for rule in cfi.rules_at_entry() {
                common.add_instruction(instruction(rule));
            }
            let mut entry = FrameDescriptionEntry::new(address(function), code.bytes.len() as u32);
            entry.lsda = personality.and(Some(address(exceptions)));
            cfi.start_function();
            for &(offset, event) in &code.unwind {
                cfi.add(event, |rule| entry.add_instruction(offset, instruction(rule)));
            }
            let common = theirs.add_cie(common);
            theirs.add_fde(common, entry);
        }
        let mut expected = EhFrame(Section::default());
        theirs.write_eh_frame(&mut expected).unwrap();
        let found = ours.finish();
        assert_eq!(found.bytes(), expected.0.bytes());
        assert_eq!(found.relocations, expected.0.relocations);
    }
}
