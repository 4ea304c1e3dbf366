//! What objects, debuggers and the JIT need to know of the instruction set.

use legato_emit::{Architecture, Field, InstructionSet, Linking, ReturnAddress};
use legato_mir::machine::{Bank, Register};

use crate::assembly::ASSEMBLER;
use crate::disassemble::disassemble;
use crate::registers::RSP;

const INT3: u8 = 0xcc;

pub const INSTRUCTION_SET: InstructionSet = InstructionSet {
    architecture: Architecture::X86_64,
    code_unit: 1,
    function_align: 16,
    filler: INT3,
    stack_pointer: RSP,
    return_address: ReturnAddress::Stack { dwarf_number: 16 },
    dwarf_number,
    assembler: ASSEMBLER,
    disassemble,
    linking: Linking {
        // jmp [rip + 2]
        stub: [0xff, 0x25, 2, 0, 0, 0, INT3, INT3],
        patch,
    },
};

fn dwarf_number(register: Register) -> u16 {
    /// DWARF orders them as rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp.
    const FIRST_EIGHT: [u16; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
    const XMM0: u16 = 17;
    match (register.bank(), register.number()) {
        (Bank::Integer, number @ ..8) => FIRST_EIGHT[usize::from(number)],
        (Bank::Integer, number) => number.into(),
        (Bank::Vector, number) => XMM0 + u16::from(number),
    }
}

fn patch(field: Field, bytes: &mut [u8], target: u64, place: u64) -> Option<()> {
    let distance = target.wrapping_sub(place) as i64;
    match field {
        Field::Address64 => *bytes.first_chunk_mut()? = target.to_le_bytes(),
        Field::Distance64 => *bytes.first_chunk_mut()? = distance.to_le_bytes(),
        Field::Distance32 => {
            *bytes.first_chunk_mut()? = i32::try_from(distance).ok()?.to_le_bytes()
        }
        _ => return None,
    }
    Some(())
}
