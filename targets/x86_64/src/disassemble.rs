//! Instructions as text, in Intel's syntax, with names in place of distances.

use iced_x86::{
    Decoder, DecoderOptions, Formatter, FormatterOutput, FormatterTextKind, Instruction,
    MasmFormatter, MemorySizeOptions, NumberKind, OpKind,
};
use legato_emit::{Route, Site};

pub fn disassemble(site: &mut Site, text: &mut String) -> usize {
    let instruction = Decoder::new(64, site.bytes(), DecoderOptions::NONE).decode();
    let size = instruction.len();
    let name = match site.reloc(size) {
        Some(reloc) => {
            let rest = size as i64 - reloc.offset as i64;
            let (suffix, bias) = match reloc.fixup.route {
                Route::Got => ("@GOTPCREL", rest),
                Route::TlsIndex => ("@TLSGD", rest),
                Route::TlsOffsetInGot => ("@GOTTPOFF", rest),
                Route::TlsDescriptor => ("@TLVP", rest),
                Route::TlsOffset => ("@TPOFF", 0),
                _ => ("", rest),
            };
            Some(site.name(reloc.referent, reloc.addend + bias) + suffix)
        }
        None if instruction.op0_kind() == OpKind::NearBranch64 => {
            Some(site.label(instruction.near_branch_target() as i64))
        }
        None if instruction.is_ip_rel_memory_operand() => {
            Some(site.label(instruction.ip_rel_memory_address() as i64))
        }
        None => None,
    };
    formatter(&instruction).format(&instruction, &mut Output { text, name });
    size
}

fn formatter(instruction: &Instruction) -> MasmFormatter {
    let mut formatter = MasmFormatter::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_space_between_memory_add_operators(true);
    options.set_memory_size_options(MemorySizeOptions::Always);
    options.set_show_branch_size(false);
    options.set_signed_immediate_operands(
        !instruction.op_kinds().any(|kind| kind == OpKind::Immediate8),
    );
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    formatter
}

/// Writes `name` in place of the instruction's first number, which is then an address.
struct Output<'a> {
    text: &'a mut String,
    name: Option<String>,
}

impl FormatterOutput for Output<'_> {
    fn write(&mut self, text: &str, _: FormatterTextKind) {
        self.text.push_str(text);
    }

    fn write_number(
        &mut self,
        instruction: &Instruction,
        _operand: u32,
        _instruction_operand: Option<u32>,
        number: &str,
        _value: u64,
        _number_kind: NumberKind,
        _text_kind: FormatterTextKind,
    ) {
        let name = self.name.take();
        if name.is_some() && instruction.is_ip_rel_memory_operand() {
            self.text.push_str("rip + ");
        }
        self.text.push_str(name.as_deref().unwrap_or(number));
    }
}
