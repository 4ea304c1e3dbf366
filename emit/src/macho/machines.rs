//! What Mach-O lays down for each architecture: relocations, above all.

use object::macho::{self, RelocationType};
use object::{Architecture, RelocationFlags};

use crate::Field::*;
use crate::Fixup;
use crate::Route::*;

pub(super) struct Machine {
    /// The relocation for a fixup with this addend, if there is one. For a field in code, it is shown
    /// the bytes before that.
    pub relocation: fn(Fixup, code_before: Option<&[u8]>, addend: i64) -> Option<Form>,
    /// The type of the relocation for an address.
    unsigned: RelocationType,
    /// The compact unwind encoding that sends the unwinder to `__eh_frame`.
    pub dwarf_mode: u32,
}

pub(super) struct Form {
    pub flags: RelocationFlags,
    /// Whether it is a pair, of which the first subtracts the address of a symbol.
    pub is_difference: bool,
}

/// The logarithms of the sizes of fields.
const FOUR_BYTES: u8 = 2;
const EIGHT_BYTES: u8 = 3;

fn absolute(r_type: RelocationType, r_length: u8) -> Form {
    Form {
        flags: RelocationFlags::MachO { r_type, r_pcrel: false, r_length },
        is_difference: false,
    }
}

fn relative(r_type: RelocationType) -> Form {
    let flags = RelocationFlags::MachO { r_type, r_pcrel: true, r_length: FOUR_BYTES };
    Form { flags, is_difference: false }
}

/// The relocation for an address or a distance in data.
fn in_data(fixup: Fixup, unsigned: RelocationType, addend: i64) -> Option<Form> {
    let difference = |length| Form { is_difference: true, ..absolute(unsigned, length) };
    match (fixup.field, fixup.route) {
        (Address64, Direct) => Some(absolute(unsigned, EIGHT_BYTES)),
        (Distance64, Direct) => Some(difference(EIGHT_BYTES)),
        (Distance32, Direct) if i32::try_from(addend).is_ok() => Some(difference(FOUR_BYTES)),
        _ => None,
    }
}

impl Machine {
    pub fn of(architecture: Architecture) -> &'static Machine {
        match architecture {
            Architecture::X86_64 => &X86_64,
            Architecture::Aarch64 => &AARCH64,
            other => unreachable!("no target writes Mach-O for {other:?}"),
        }
    }

    /// The relocation for an address.
    pub fn address(&self) -> RelocationFlags {
        absolute(self.unsigned, EIGHT_BYTES).flags
    }
}

static X86_64: Machine = Machine {
    relocation: x86_64_relocation,
    unsigned: macho::X86_64_RELOC_UNSIGNED,
    dwarf_mode: 0x0400_0000,
};

fn x86_64_relocation(fixup: Fixup, code_before: Option<&[u8]>, addend: i64) -> Option<Form> {
    // The linker may turn `mov r64, [rip + field]` into `lea`.
    let is_load = matches!(code_before, Some([.., 0x48..=0x4f, 0x8b, _]));
    let r_type = match (fixup.field, fixup.route) {
        (Distance32, Call) => macho::X86_64_RELOC_BRANCH,
        (Distance32, Direct) if code_before.is_some() => macho::X86_64_RELOC_SIGNED,
        (Distance32, Got) if is_load => macho::X86_64_RELOC_GOT_LOAD,
        (Distance32, Got) => macho::X86_64_RELOC_GOT,
        (Distance32, TlsDescriptor) => macho::X86_64_RELOC_TLV,
        _ => return in_data(fixup, X86_64.unsigned, addend),
    };
    // The field holds the addend, which then counts from the field's end.
    i32::try_from(addend.saturating_add(4)).ok()?;
    Some(relative(r_type))
}

static AARCH64: Machine = Machine {
    relocation: aarch64_relocation,
    unsigned: macho::ARM64_RELOC_UNSIGNED,
    dwarf_mode: 0x0300_0000,
};

fn aarch64_relocation(fixup: Fixup, _: Option<&[u8]>, addend: i64) -> Option<Form> {
    let low_bits = |r_type| absolute(r_type, FOUR_BYTES);
    // The addend of an instruction has 24 bits with a sign, in a relocation of its own.
    let fits = (-1 << 23..1 << 23).contains(&addend);
    Some(match (fixup.field, fixup.route, addend) {
        (Call26 | Jump26, Call, _) if fits => relative(macho::ARM64_RELOC_BRANCH26),
        (Page21, Direct, _) if fits => relative(macho::ARM64_RELOC_PAGE21),
        (Low12 | Offset12 { .. }, Direct, _) if fits => low_bits(macho::ARM64_RELOC_PAGEOFF12),
        (Page21, Got, 0) => relative(macho::ARM64_RELOC_GOT_LOAD_PAGE21),
        (Offset12 { .. }, Got, 0) => low_bits(macho::ARM64_RELOC_GOT_LOAD_PAGEOFF12),
        (Distance32, Got, 0) => relative(macho::ARM64_RELOC_POINTER_TO_GOT),
        (Page21, TlsDescriptor, 0) => relative(macho::ARM64_RELOC_TLVP_LOAD_PAGE21),
        (Offset12 { .. }, TlsDescriptor, 0) => low_bits(macho::ARM64_RELOC_TLVP_LOAD_PAGEOFF12),
        _ => return in_data(fixup, AARCH64.unsigned, addend),
    })
}
