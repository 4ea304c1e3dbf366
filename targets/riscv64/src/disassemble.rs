//! Finished code as text, for listings and for an assembler, with labels and symbols in place of numbers.

use legato_emit::{Field, Route, Site};

use crate::encode::{HALF, Instruction, PAIR, WORD};
use crate::op::{Number, Op};
use crate::print::text;
use crate::registers::{ZERO, name};

/// The instruction that starts `bytes`, and its size.
fn decode(bytes: &[u8]) -> (Instruction, u32) {
    const UNCOMPRESSED: u8 = 0b11;
    let decoded = match *bytes {
        [low, high, ..] if low & UNCOMPRESSED != UNCOMPRESSED => {
            Instruction::of_compressed(u16::from_le_bytes([low, high])).zip(Some(HALF))
        }
        _ => bytes
            .first_chunk()
            .and_then(|&it| Instruction::of_word(u32::from_le_bytes(it)))
            .zip(Some(WORD)),
    };
    decoded.expect("the encoder writes only the instructions of its table")
}

pub(crate) fn disassemble(site: &mut Site, out: &mut String) -> usize {
    let (instruction, size) = decode(site.bytes());
    if let Some(text) = pseudo_instruction(site, instruction) {
        *out += &text;
        return PAIR as usize;
    }
    let symbolic = symbolic_number(site, instruction, size);
    *out += &text(instruction, symbolic.as_deref(), |register| name(register).to_owned());
    size as usize
}

/// As [`disassemble`]. An assembler refuses an extension that it is not told of, so those
/// instructions are numbers, with their text as a comment.
pub(crate) fn spell(site: &mut Site, out: &mut String) -> usize {
    let (instruction, _) = decode(site.bytes());
    if !instruction.op.is_in_base() {
        *out += &format!(".insn {:#010x} # ", instruction.word());
    }
    disassemble(site, out)
}

/// The one line for `first` and the instruction after it, if the two are a call or lead to a label.
fn pseudo_instruction(site: &mut Site, first: Instruction) -> Option<String> {
    if first.op != Op::Auipc {
        return None;
    }
    let (second, _) = decode(&site.bytes()[WORD as usize..]);
    match site.reloc(WORD as usize) {
        Some(reloc) if reloc.fixup.route == Route::Call => {
            let mnemonic = if second.rd == ZERO { "tail" } else { "call" };
            Some(format!("{mnemonic} {}", site.name(reloc.referent, reloc.addend)))
        }
        Some(_) => None,
        None => {
            let label = site.label((i64::from(first.imm) << 12) + i64::from(second.imm));
            Some(match second.op {
                Op::Jalr => format!("jump {label}, {}", name(first.rd)),
                _ => format!("lla {}, {label}", name(first.rd)),
            })
        }
    }
}

/// What to write for the number of an instruction that has a relocation or a label.
fn symbolic_number(site: &mut Site, instruction: Instruction, size: u32) -> Option<String> {
    if let Some(reloc) = site.reloc(size as usize) {
        let modifier = match (reloc.fixup.route, reloc.fixup.field) {
            (Route::Got, _) => "got_pcrel_hi",
            (Route::TlsOffset, Field::High20) => "tprel_hi",
            (Route::TlsOffset, _) => "tprel_lo",
            (Route::TlsOffsetInGot, _) => "tls_ie_pcrel_hi",
            (Route::TlsIndex, _) => "tls_gd_pcrel_hi",
            _ => "pcrel_hi",
        };
        return Some(format!("%{modifier}({})", site.name(reloc.referent, reloc.addend)));
    }
    let earlier = site.reloc_before(WORD).map(|reloc| reloc.fixup.field);
    if matches!(earlier, Some(Field::Split32 | Field::SplitStore32)) {
        return Some(format!("%pcrel_lo({})", site.label(-i64::from(WORD))));
    }
    let has_label = matches!(instruction.op.form().number, Number::Branch | Number::Jump);
    has_label.then(|| site.label(instruction.imm.into()))
}
