//! Instructions as an assembler takes them.
//!
//! An assembler refuses the instructions of an extension unless it is told of that, and each has its
//! own names for them. So only those of Armv8.0 are written by name. Any other is a number, with its
//! text as a comment.

use legato_emit::{Field, Site};
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Instruction, Opcode, Operand};

use crate::disassemble::{disassemble, text};

const SIZE: usize = 4;
/// The extensions that both GNU `as` and LLVM know, by LLVM's name for the feature and by theirs.
const EXTENSIONS: [(&str, &str); 10] = [
    ("+aes", "aes"),
    ("+crc", "crc"),
    ("+dotprod", "dotprod"),
    ("+fullfp16", "fp16"),
    ("+i8mm", "i8mm"),
    ("+lse", "lse"),
    ("+rcpc", "rcpc"),
    ("+sha2", "sha2"),
    ("+sha3", "sha3"),
    ("+sm4", "sm4"),
];

/// The directives that let inline assembly use the features in this list.
pub(crate) fn enable(features: &str) -> Vec<String> {
    let enabled = EXTENSIONS.iter().filter(|(name, _)| features.split(',').any(|it| it == *name));
    enabled.map(|(_, extension)| format!(".arch_extension {extension}")).collect()
}

pub(crate) fn spell(site: &mut Site, out: &mut String) -> usize {
    let word = word_at(site.bytes(), 0).expect("code consists of whole words");
    let Ok(instruction) = InstDecoder::default().decode(&mut U8Reader::new(site.bytes())) else {
        *out += &format!(".inst {word:#010x}");
        return SIZE;
    };
    if let Some(distance) = far_address(&instruction, site.bytes()) {
        let register = word & 31;
        let label = site.label(distance.into());
        *out +=
            &format!("adrp x{register}, {label}\n\tadd x{register}, x{register}, :lo12:{label}");
        return 4 * SIZE;
    }
    let text = with_extension(text(&instruction), word);
    let has_distance = instruction.operands.iter().any(|it| matches!(it, Operand::PCOffset(_)));
    match site.reloc(SIZE) {
        Some(reloc) if reloc.fixup.field == Field::Marker => {
            *out += &format!(".tlsdesccall {}\n\t{text}", site.name(reloc.referent, reloc.addend));
        }
        // The shift is part of the number that the symbol replaces.
        Some(reloc) if reloc.fixup.field == Field::High12 => {
            let name = site.name(reloc.referent, reloc.addend);
            let (to, from) = (word & 31, word >> 5 & 31);
            *out += &format!("add x{to}, x{from}, :tprel_hi12:{name}, lsl #12");
        }
        Some(_) => return disassemble(site, out),
        None if has_distance => return disassemble(site, out),
        None if is_portable(&instruction, &text) => *out += &text,
        None => *out += &format!(".inst {word:#010x} // {text}"),
    }
    SIZE
}

/// yaxpeax-arm leaves out the `uxtw` of a 64-bit addition or subtraction, or calls it `lsl`.
fn with_extension(text: String, word: u32) -> String {
    const MASK: u32 = 0x9fe0_e000;
    const EXTENDS_WORD: u32 = 0x8b20_4000;
    if word & MASK != EXTENDS_WORD || text.contains("uxtw") {
        text
    } else if text.contains("lsl") {
        text.replace("lsl", "uxtw")
    } else {
        text + ", uxtw"
    }
}

fn word_at(bytes: &[u8], index: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(index * SIZE..)?.first_chunk()?))
}

/// The distance of a label that is too far for `adr`, if the code starts with the sequence for that:
/// `adr` of its own place, `movz` and `movk` of the distance, and `add`.
fn far_address(first: &Instruction, bytes: &[u8]) -> Option<i32> {
    const MOVE_MASK: u32 = 0xffe0_0000;
    const MOVZ_LOW: u32 = 0x5280_0000;
    const MOVK_HIGH: u32 = 0x72a0_0000;
    if first.opcode != Opcode::ADR || first.operands[1] != Operand::PCOffset(0) {
        return None;
    }
    let half = |index, pattern| {
        let word = word_at(bytes, index).filter(|word| word & MOVE_MASK == pattern)?;
        Some(word >> 5 & 0xffff)
    };
    Some((half(1, MOVZ_LOW)? | half(2, MOVK_HIGH)? << 16) as i32)
}

/// Whether every assembler takes `text` for this instruction.
fn is_portable(instruction: &Instruction, text: &str) -> bool {
    let (mnemonic, operands) = text.split_once(' ').unwrap_or((text, ""));
    let is_float = mnemonic.starts_with('f') || mnemonic.ends_with("cvtf");
    let only_converts = ["fcvt", "fcvtl", "fcvtl2", "fcvtn", "fcvtn2"].contains(&mnemonic);
    let needs_half_floats = is_float && !only_converts && operands.contains('h');
    // yaxpeax-arm leaves out the amount of a shift by zero, and `bfc` came later than what it stands for.
    let is_misspelt = ["lsr", "asr", "ror"].iter().any(|shift| operands.ends_with(shift));
    is_in_base(instruction.opcode) && !needs_half_floats && !is_misspelt && mnemonic != "bfc"
}

#[rustfmt::skip]
fn is_in_base(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        ABS | ADC | ADCS | ADD | ADDHN | ADDHN2 | ADDP | ADDS | ADDV | AND | ANDS | ASRV
        | AUTIASP | BFM | BIC | BICS | BIF | BIT | BLR | BR | BRK | BSL | CCMN | CCMP | CLS
        | CLZ | CMEQ | CMGE | CMGT | CMHI | CMHS | CMLE | CMLT | CMTST | CNT | CSEL | CSINC
        | CSINV | CSNEG | DUP | EON | EOR | EXT | EXTR | FABD | FABS | FACGE | FACGT | FADD
        | FADDP | FCCMP | FCCMPE | FCMEQ | FCMGE | FCMGT | FCMLE | FCMLT | FCMP | FCMPE | FCSEL
        | FCVT | FCVTAS | FCVTAU | FCVTL | FCVTL2 | FCVTMS | FCVTMU | FCVTN | FCVTN2 | FCVTNS
        | FCVTNU | FCVTPS | FCVTPU | FCVTXN | FCVTXN2 | FCVTZS | FCVTZU | FDIV | FMADD | FMAX
        | FMAXNM | FMAXNMP | FMAXP | FMAXV | FMIN | FMINNM | FMINNMP | FMINNMV | FMINP | FMINV
        | FMLA | FMLS | FMOV | FMSUB | FMUL | FMULX | FNEG | FNMADD | FNMSUB | FNMUL | FRECPE
        | FRECPS | FRECPX | FRINTA | FRINTI | FRINTM | FRINTN | FRINTP | FRINTX | FRINTZ
        | FRSQRTE | FRSQRTS | FSQRT | FSUB | HINT | INS | LD1 | LD1R | LD2 | LD2R | LD3 | LD3R
        | LD4 | LD4R | LDAR | LDARB | LDARH | LDAXP | LDAXR | LDAXRB | LDAXRH | LDNP | LDP
        | LDPSW | LDR | LDRB | LDRH | LDRSB | LDRSH | LDRSW | LDUR | LDURB | LDURH | LDURSB
        | LDURSH | LDURSW | LDXP | LDXR | LDXRB | LDXRH | LSLV | LSRV | MADD | MLA | MLS | MOVI
        | MOVK | MOVN | MOVZ | MRS | MSUB | MUL | MVNI | NEG | NOT | ORN | ORR | PACIASP | PMUL
        | PRFM | PRFUM | RADDHN | RADDHN2 | RBIT | RET | REV | REV16 | REV32 | REV64 | RORV
        | RSHRN | RSHRN2 | RSUBHN | RSUBHN2 | SABA | SABAL | SABAL2 | SABD | SABDL | SABDL2
        | SADALP | SADDL | SADDL2 | SADDLP | SADDLV | SADDW | SADDW2 | SBC | SBCS | SBFM | SCVTF
        | SDIV | SHADD | SHL | SHLL | SHLL2 | SHRN | SHRN2 | SHSUB | SLI | SMADDL | SMAX | SMAXP
        | SMAXV | SMIN | SMINP | SMINV | SMLAL | SMLAL2 | SMLSL | SMLSL2 | SMOV | SMSUBL | SMULH
        | SMULL | SMULL2 | SQABS | SQADD | SQDMLAL | SQDMLAL2 | SQDMLSL | SQDMLSL2 | SQDMULH
        | SQDMULL | SQDMULL2 | SQNEG | SQRDMULH | SQRSHL | SQRSHRN | SQRSHRN2 | SQRSHRUN
        | SQRSHRUN2 | SQSHL | SQSHLU | SQSHRN | SQSHRN2 | SQSHRUN | SQSHRUN2 | SQSUB | SQXTN
        | SQXTN2 | SQXTUN | SQXTUN2 | SRHADD | SRI | SRSHL | SRSHR | SRSRA | SSHL | SSHLL
        | SSHLL2 | SSHR | SSRA | SSUBL | SSUBL2 | SSUBW | SSUBW2 | ST1 | ST2 | ST3 | ST4 | STLR
        | STLRB | STLRH | STLXP | STLXR | STLXRB | STLXRH | STNP | STP | STR | STRB | STRH
        | STUR | STURB | STURH | STXP | STXR | STXRB | STXRH | SUB | SUBHN | SUBHN2 | SUBS
        | SUQADD | SVC | TBL | TBX | TRN1 | TRN2 | UABA | UABAL | UABAL2 | UABD | UABDL | UABDL2
        | UADALP | UADDL | UADDL2 | UADDLP | UADDLV | UADDW | UADDW2 | UBFM | UCVTF | UDF | UDIV
        | UHADD | UHSUB | UMADDL | UMAX | UMAXP | UMAXV | UMIN | UMINP | UMINV | UMLAL | UMLAL2
        | UMLSL | UMLSL2 | UMOV | UMSUBL | UMULH | UMULL | UMULL2 | UQADD | UQRSHL | UQRSHRN
        | UQRSHRN2 | UQSHL | UQSHRN | UQSHRN2 | UQSUB | UQXTN | URECPE | URHADD | URSHL | URSHR
        | URSRA | USHL | USHLL | USHLL2 | USHR | USQADD | USRA | USUBL | USUBL2 | USUBW | USUBW2
        | UZP1 | UZP2 | XTN | XTN2 | ZIP1 | ZIP2 | DMB(_)
    )
}
