//! What objects, debuggers and the JIT need to know of the instruction set.

use legato_emit::{Architecture, Field, InstructionSet, Linking, ReturnAddress};
use legato_mir::Libcall;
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
        patch,
    },
};

fn dwarf_number(register: Register) -> u16 {
    const V0: u16 = 64;
    match register.bank() {
        Bank::Integer => register.number().into(),
        Bank::Vector => V0 + u16::from(register.number()),
    }
}

/// `f128` is `long double` here. Every C library has `floorl`, but only glibc has `floorf128`.
pub fn library_name(name: Libcall) -> Libcall {
    let Some(stem) = name.strip_suffix("f128") else { return name };
    let mut renamed = name;
    renamed.truncate(stem.len());
    renamed.push('l');
    renamed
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
