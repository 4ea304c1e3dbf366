//! Listings: yaxpeax-arm's text, with labels and symbols in place of the numbers.

use legato_emit::Site;
use legato_emit::object::elf;
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Instruction, Opcode, Operand};

const SIZE: usize = 4;

pub(crate) fn decode(bytes: &[u8]) -> Instruction {
    InstDecoder::default().decode(&mut U8Reader::new(bytes)).expect("legato encodes valid A64")
}

pub(crate) fn text(instruction: &Instruction) -> String {
    let text = instruction.to_string();
    // Only the `dup` to a scalar has the alias `mov`, but yaxpeax-arm gives it to all.
    match text.strip_prefix("mov v") {
        Some(rest) if instruction.opcode == Opcode::DUP => format!("dup v{rest}"),
        _ => text,
    }
}

pub(crate) fn disassemble(site: &mut Site, out: &mut String) -> usize {
    let instruction = decode(site.bytes());
    let text = text(&instruction);
    let (all_but_last, _) = text.rsplit_once(' ').unwrap_or_default();
    let distance = instruction.operands.iter().find_map(|operand| match *operand {
        Operand::PCOffset(distance) => Some(distance),
        _ => None,
    });
    *out += &match (site.reloc(SIZE), distance) {
        (Some(reloc), _) if reloc.kind != elf::R_AARCH64_TLSDESC_CALL => {
            let modifier = match reloc.kind {
                elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 | elf::R_AARCH64_ADR_PREL_PG_HI21 => {
                    ""
                }
                elf::R_AARCH64_TLSLE_ADD_TPREL_HI12 => ":tprel_hi12:",
                elf::R_AARCH64_TLSLE_ADD_TPREL_LO12_NC => ":tprel_lo12_nc:",
                elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 => ":gottprel:",
                elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC => ":gottprel_lo12:",
                elf::R_AARCH64_TLSDESC_ADR_PAGE21 => ":tlsdesc:",
                elf::R_AARCH64_TLSDESC_LD64_LO12 | elf::R_AARCH64_TLSDESC_ADD_LO12 => {
                    ":tlsdesc_lo12:"
                }
                elf::R_AARCH64_ADR_GOT_PAGE => ":got:",
                elf::R_AARCH64_LD64_GOT_LO12_NC => ":got_lo12:",
                _ => ":lo12:",
            };
            let name = site.name(reloc.referent, reloc.addend);
            match text.strip_suffix(']') {
                Some(access) => format!("{access}, {modifier}{name}]"),
                None => format!("{all_but_last} {modifier}{name}"),
            }
        }
        (_, Some(distance)) => format!("{all_but_last} {}", site.label(distance)),
        _ => text,
    };
    SIZE
}
