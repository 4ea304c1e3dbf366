//! What objects, debuggers and the JIT need to know of the instruction set.

use legato_emit::{Architecture, Field, InstructionSet, Linking, ReturnAddress, Template};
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
        // jmp [rip + field]
        indirect_jump: Template {
            bytes: &[0xff, 0x25, 0, 0, 0, 0],
            fields: &[(2, Field::Distance32, -4)],
        },
        // mov rcx, [rip + 17]; jmp [rip + 3]
        binding_stub: [0x48, 0x8b, 0x0d, 17, 0, 0, 0, 0xff, 0x25, 3, 0, 0, 0, INT3, INT3, INT3],
        descriptor_stub: &[],
        has_coherent_instruction_cache: true,
        static_symbol,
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

/// What `__builtin_cpu_supports` and its kin use.
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
#[expect(unsafe_code, reason = "it names symbols for the JIT, and only takes their addresses")]
fn static_symbol(name: &str) -> Option<usize> {
    #[link(name = "gcc")]
    unsafe extern "C" {
        static __cpu_model: u8;
        static __cpu_features2: u8;
        fn __cpu_indicator_init();
    }
    let address = match name {
        "__cpu_model" => &raw const __cpu_model,
        "__cpu_features2" => &raw const __cpu_features2,
        "__cpu_indicator_init" => __cpu_indicator_init as *const u8,
        _ => return None,
    };
    Some(address.expose_provenance())
}

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
fn static_symbol(_: &str) -> Option<usize> {
    None
}
