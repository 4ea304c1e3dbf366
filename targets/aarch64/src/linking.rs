//! What objects, debuggers and the JIT need to know of the instruction set.

use legato_emit::{Architecture, Field, InstructionSet, Linking, ReturnAddress, Template};
use legato_mir::machine::{Bank, Register};

use crate::assembly::ASSEMBLER;
use crate::disassemble::disassemble;
use crate::inst::{LR, SP};

pub const INSTRUCTION_SET: InstructionSet = InstructionSet {
    architecture: Architecture::Aarch64,
    code_unit: 4,
    function_align: 4,
    filler: 0,
    stack_pointer: SP,
    return_address: ReturnAddress::Register(LR),
    dwarf_number,
    assembler: ASSEMBLER,
    disassemble,
    linking: Linking {
        // ldr x16, .+8; br x16
        stub: u64::to_le_bytes(0xd61f_0200_5800_0050),
        // adrp x16, field; ldr x16, [x16, field]; br x16
        indirect_jump: Template {
            bytes: &instructions([0x9000_0010, 0xf940_0210, BR_X16, 0]),
            fields: &[(0, Field::Page21, 0), (4, Field::Offset12 { scale: 3 }, 0)],
        },
        // ldr x3, .+24; ldr x16, .+12; br x16
        binding_stub: instructions([0x5800_00c3, 0x5800_0070, BR_X16, 0]),
        // mrs x1, tpidr_el0; ldr x16, .+12; br x16
        descriptor_stub: &instructions([0xd53b_d041, 0x5800_0070, BR_X16, 0]),
        has_coherent_instruction_cache: false,
        static_symbol,
        patch,
    },
};

const BR_X16: u32 = 0xd61f_0200;

const fn instructions([first, second, third, fourth]: [u32; 4]) -> [u8; 16] {
    let low = first as u128 | (second as u128) << 32;
    let high = third as u128 | (fourth as u128) << 32;
    (low | high << 64).to_le_bytes()
}

fn dwarf_number(register: Register) -> u16 {
    const V0: u16 = 64;
    match register.bank() {
        Bank::Integer => register.number().into(),
        Bank::Vector => V0 + u16::from(register.number()),
    }
}

fn patch(field: Field, bytes: &mut [u8], target: u64, place: u64) -> Option<()> {
    let distance = target.wrapping_sub(place) as i64;
    let within_page = target as u32 & 0xfff;
    let bits = match field {
        Field::Address64 => {
            *bytes.first_chunk_mut()? = target.to_le_bytes();
            return Some(());
        }
        Field::Distance64 => {
            *bytes.first_chunk_mut()? = distance.to_le_bytes();
            return Some(());
        }
        Field::Distance32 => signed(distance, 32)?,
        Field::Call26 | Field::Jump26 => signed(distance >> 2, 26)?,
        Field::Branch19 | Field::Literal19 => signed(distance >> 2, 19)? << 5,
        Field::Branch14 => signed(distance >> 2, 14)? << 5,
        Field::Distance21 => split(signed(distance, 21)?),
        Field::Page21 => split(signed((target >> 12) as i64 - (place >> 12) as i64, 21)?),
        Field::Low12 => within_page << 10,
        Field::Offset12 { scale } => (within_page >> scale) << 10,
        _ => return None,
    };
    let word = bytes.first_chunk_mut()?;
    *word = (u32::from_le_bytes(*word) | bits).to_le_bytes();
    Some(())
}

/// `value` in a field of so many bits, if it fits.
fn signed(value: i64, bits: u32) -> Option<u32> {
    matches!(value >> (bits - 1), 0 | -1).then_some(value as u32 & u32::MAX >> (32 - bits))
}

/// The two fields of `adr` and `adrp`.
fn split(value: u32) -> u32 {
    (value & 3) << 29 | value >> 2 << 5
}

/// The outline atomics, such as `__aarch64_cas4_acq`. legato's own code has its atomics inline, but
/// assembly and other compilers' IR may call them.
#[cfg(all(target_arch = "aarch64", target_os = "linux"))]
#[expect(unsafe_code, reason = "it names symbols for the JIT, and only takes their addresses")]
fn static_symbol(name: &str) -> Option<usize> {
    macro_rules! look_among {
        ($($operation:literal)*) => {$(
            look_among!($operation: "relax" "acq" "rel" "acq_rel");
        )*};
        ($operation:literal: $($ordering:literal)*) => {$({
            unsafe extern "C" {
                #[link_name = concat!("__aarch64_", $operation, "_", $ordering)]
                fn helper();
            }
            if name == concat!("__aarch64_", $operation, "_", $ordering) {
                return Some((helper as *const ()).expose_provenance());
            }
        })*};
    }
    look_among!("cas1" "cas2" "cas4" "cas8" "cas16" "swp1" "swp2" "swp4" "swp8");
    look_among!("ldadd1" "ldadd2" "ldadd4" "ldadd8" "ldclr1" "ldclr2" "ldclr4" "ldclr8");
    look_among!("ldeor1" "ldeor2" "ldeor4" "ldeor8" "ldset1" "ldset2" "ldset4" "ldset8");
    None
}

#[cfg(not(all(target_arch = "aarch64", target_os = "linux")))]
fn static_symbol(_: &str) -> Option<usize> {
    None
}
