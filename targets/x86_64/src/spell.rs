//! Instructions as an assembler takes them, in AT&T's syntax. In Intel's, a symbol could not have the
//! name of a register or an operator.

use iced_x86::{
    Decoder, DecoderOptions, Formatter, GasFormatter, Instruction, Mnemonic, OpKind,
    SymbolResolver, SymbolResult,
};
use legato_emit::{Field, Route, Site};

const OPERAND_SIZE_PREFIX: u8 = 0x66;
const THREE_BYTE_VEX: u8 = 0xc4;
const CALL_SIZE: usize = 5;
/// The starts of the mnemonics that AVX-512 had first, so that an assembler prefers its encoding.
const EVEX_BY_DEFAULT: [&str; 3] = ["vpdp", "vpmadd52", "vcvtneps2bf16"];

pub fn spell(site: &mut Site, text: &mut String) -> usize {
    let bytes = site.bytes();
    let mut decoder = Decoder::new(64, bytes, DecoderOptions::NONE);
    let instruction = decoder.decode();
    let size = instruction.len();
    let reloc = site.reloc(size);
    if instruction.mnemonic() == Mnemonic::Nop && size > 1 {
        *text += &format!(".nops {size}");
        return size;
    }
    // These prefixes do nothing, but a linker knows the sequence for a thread-local variable by them.
    if bytes[0] == OPERAND_SIZE_PREFIX
        && let Some(reloc) = reloc
        && matches!(reloc.fixup.route, Route::TlsIndex | Route::Call)
    {
        let count = if reloc.fixup.route == Route::Call { size - CALL_SIZE } else { 1 };
        let prefixes: Vec<_> = bytes[..count].iter().map(|byte| format!("{byte:#x}")).collect();
        *text += &format!(".byte {}", prefixes.join(", "));
        return count;
    }
    let operand = match reloc {
        Some(reloc) => {
            let fields = decoder.get_constant_offsets(&instruction);
            let is_in_memory =
                fields.has_displacement() && fields.displacement_offset() == reloc.offset as usize;
            // A distance counts from its field, and the processor counts from the instruction's end.
            let is_distance = reloc.fixup.field == Field::Distance32;
            let bias = if is_distance { size as i64 - i64::from(reloc.offset) } else { 0 };
            let mut name = site.name(reloc.referent, 0) + modifier(reloc.fixup.route);
            if reloc.addend + bias != 0 {
                name += &format!("{:+}", reloc.addend + bias);
            }
            Some(Operand { is_in_memory, name })
        }
        None if instruction.op0_kind() == OpKind::NearBranch64 => {
            let name = site.label(instruction.near_branch_target() as i64);
            Some(Operand { is_in_memory: false, name })
        }
        None if instruction.is_ip_rel_memory_operand() => {
            let name = site.label(instruction.ip_rel_memory_address() as i64);
            Some(Operand { is_in_memory: true, name })
        }
        None => None,
    };
    formatter(operand).format(&instruction, text);
    if bytes[0] == THREE_BYTE_VEX && EVEX_BY_DEFAULT.iter().any(|start| text.starts_with(start)) {
        text.insert_str(0, "{vex} ");
    }
    size
}

/// What follows the name of a symbol.
fn modifier(route: Route) -> &'static str {
    match route {
        Route::Direct => "",
        Route::Call => "@PLT",
        Route::Got => "@GOTPCREL",
        Route::TlsIndex => "@TLSGD",
        Route::TlsOffsetInGot => "@GOTTPOFF",
        Route::TlsOffset => "@TPOFF",
        Route::TlsDescriptor => unreachable!("no code asks for a descriptor"),
    }
}

fn formatter(operand: Option<Operand>) -> GasFormatter {
    let resolver = operand.map(|operand| Box::new(operand) as Box<dyn SymbolResolver>);
    let mut formatter = GasFormatter::with_options(resolver, None);
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_rip_relative_addresses(true);
    options.set_show_branch_size(false);
    options.set_uppercase_hex(false);
    formatter
}

/// The one operand of an instruction that has a name in place of its number.
struct Operand {
    is_in_memory: bool,
    name: String,
}

impl SymbolResolver for Operand {
    fn symbol(
        &mut self,
        instruction: &Instruction,
        _operand: u32,
        instruction_operand: Option<u32>,
        address: u64,
        _address_size: u32,
    ) -> Option<SymbolResult<'_>> {
        let is_in_memory = instruction.op_kind(instruction_operand?) == OpKind::Memory;
        (is_in_memory == self.is_in_memory).then(|| SymbolResult::with_str(address, &self.name))
    }
}
