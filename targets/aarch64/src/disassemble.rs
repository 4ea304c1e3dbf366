//! Listings: yaxpeax-arm's text, with labels and symbols in place of the numbers.

use legato_emit::{Field, Fixup, Route, Site};
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Instruction, Opcode, Operand};

const SIZE: usize = 4;

/// `None` for an instruction of an extension that yaxpeax-arm does not know.
pub(crate) fn decode(bytes: &[u8]) -> Option<Instruction> {
    InstDecoder::default().decode(&mut U8Reader::new(bytes)).ok()
}

/// The directive that puts the instruction which starts `bytes` in the code.
pub(crate) fn as_number(bytes: &[u8]) -> String {
    let word = bytes.first_chunk().expect("code consists of whole words");
    format!(".inst {:#010x}", u32::from_le_bytes(*word))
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
    let Some(instruction) = decode(site.bytes()) else {
        *out += &as_number(site.bytes());
        return SIZE;
    };
    let text = text(&instruction);
    let (all_but_last, _) = text.rsplit_once(' ').unwrap_or_default();
    let distance = instruction.operands.iter().find_map(|operand| match *operand {
        Operand::PCOffset(distance) => Some(distance),
        _ => None,
    });
    *out += &match (site.reloc(SIZE), distance) {
        (Some(reloc), _) if reloc.fixup.field != Field::Marker => {
            let modifier = modifier(reloc.fixup);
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

/// What GNU's syntax puts before a symbol for this fixup.
fn modifier(fixup: Fixup) -> &'static str {
    match (fixup.route, fixup.field) {
        (Route::Call, _) | (Route::Direct, Field::Page21) => "",
        (Route::Direct, _) => ":lo12:",
        (Route::Got, Field::Page21) => ":got:",
        (Route::Got, _) => ":got_lo12:",
        (Route::TlsOffset, Field::High12) => ":tprel_hi12:",
        (Route::TlsOffset, _) => ":tprel_lo12_nc:",
        (Route::TlsOffsetInGot, Field::Page21) => ":gottprel:",
        (Route::TlsOffsetInGot, _) => ":gottprel_lo12:",
        (Route::TlsDescriptor, Field::Page21) => ":tlsdesc:",
        (Route::TlsDescriptor, _) => ":tlsdesc_lo12:",
        (Route::TlsIndex, _) => unreachable!("descriptors serve in its place"),
    }
}
