//! What objects and debuggers need to know of the instruction set.

use legato_emit::{Architecture, InstructionSet, Linking, ReturnAddress};
use legato_mir::machine::{Bank, Register};

use crate::assembly::ASSEMBLER;
use crate::disassemble::disassemble;
use crate::registers::{RA, SP};

pub const INSTRUCTION_SET: InstructionSet = InstructionSet {
    architecture: Architecture::Riscv64,
    code_unit: 2,
    // That of the jump tables after the code.
    function_align: 4,
    filler: 0,
    stack_pointer: SP,
    return_address: ReturnAddress::Register(RA),
    dwarf_number,
    assembler: ASSEMBLER,
    disassemble,
    linking: Linking::NONE,
};

fn dwarf_number(register: Register) -> u16 {
    const F0: u16 = 32;
    match register.bank() {
        Bank::Integer => register.number().into(),
        Bank::Vector => F0 + u16::from(register.number()),
    }
}
