//! What the ELF supplement of each architecture lays down: relocation numbers, above all.

use legato_mir::{Module, Protection};
use object::elf::{self, GnuPropertyType, RelocationType};
use object::{Architecture, FileFlags, RelocationFlags};

use crate::Field::{self, *};
use crate::Route::{self, *};
use crate::dwarf::ThreadLocals;
use crate::{Fixup, InstructionSet};

pub(super) struct Machine {
    /// Its number in the header of a file.
    pub number: elf::Machine,
    /// What the header says of the ABI and the instructions.
    flags: elf::FileFlags,
    /// If a fixup has several rows, the first is the one to write. An assembler may use the others.
    relocations: &'static [(Field, Route, RelocationType)],
    /// The fields that take a second relocation, with its offset. Its symbol is the field's own place.
    second_relocations: &'static [(Field, u64, RelocationType)],
    /// The relocation of debug information for the offset of a thread-local variable in the storage
    /// of its program or library, if linkers have one, and how assemblers spell it after a name.
    pub debug_tls_offset: Option<(RelocationType, &'static str)>,
    /// The symbol that marks instructions within a section, if `$d` marks data there.
    pub code_mark: Option<&'static str>,
    /// A section that says which instructions the code may use: its name, its type and its contents.
    pub attributes: Option<(&'static str, elf::SectionType, &'static [u8])>,
    /// The property that says which protections all of an object's code is fit for.
    pub protection_property: GnuPropertyType,
    /// The bit of each protection in that property.
    pub protection_bits: &'static [(Protection, u32)],
}

impl Machine {
    pub fn of(architecture: Architecture) -> &'static Machine {
        match architecture {
            Architecture::X86_64 => &X86_64,
            Architecture::Aarch64 => &AARCH64,
            Architecture::Riscv64 => &RISCV64,
            other => unreachable!("no target writes ELF for {other:?}"),
        }
    }

    /// The value of [`Machine::protection_property`] for the object of `module`.
    pub fn protections_of(&self, module: &Module) -> u32 {
        let rows = self.protection_bits.iter();
        rows.filter(|(it, _)| module.protections.contains(it)).map(|(_, bit)| bit).sum()
    }

    pub fn file_flags(&self, os_abi: elf::OsAbi) -> FileFlags {
        FileFlags::Elf { os_abi, abi_version: 0, e_flags: self.flags }
    }

    pub fn thread_locals(&self) -> ThreadLocals {
        if self.debug_tls_offset.is_some() { ThreadLocals::ByOffset } else { ThreadLocals::ByName }
    }

    pub fn relocation(&self, fixup: Fixup) -> RelocationType {
        let row = self.relocations.iter().find(|(field, route, _)| field.via(*route) == fixup);
        row.expect("an encoder uses only the fixups of its architecture").2
    }

    /// The offset and the type of a field's second relocation, if it takes two.
    #[inline]
    pub fn second_relocation(&self, field: Field) -> Option<(u64, RelocationType)> {
        let &(_, offset, relocation) = self.second_relocations.iter().find(|row| row.0 == field)?;
        Some((offset, relocation))
    }

    /// The meaning of a relocation, if legato knows it.
    pub fn fixup(&self, relocation: RelocationType) -> Option<Fixup> {
        let (field, route, _) = self.relocations.iter().find(|row| row.2 == relocation)?;
        Some(field.via(*route))
    }
}

/// The meaning of a relocation in the assembler's object, if legato knows it.
pub fn fixup_of_relocation(isa: &InstructionSet, flags: RelocationFlags) -> Option<Fixup> {
    let RelocationFlags::Elf { r_type } = flags else { return None };
    Machine::of(isa.architecture).fixup(r_type)
}

static X86_64: Machine = Machine {
    number: elf::EM_X86_64,
    flags: elf::FileFlags(0),
    relocations: &[
        (Distance32, Call, elf::R_X86_64_PLT32),
        (Distance32, Direct, elf::R_X86_64_PC32),
        (Address64, Direct, elf::R_X86_64_64),
        (Distance32, Got, elf::R_X86_64_REX_GOTPCRELX),
        (Distance32, Got, elf::R_X86_64_GOTPCRELX),
        (Distance32, Got, elf::R_X86_64_GOTPCREL),
        (Distance64, Direct, elf::R_X86_64_PC64),
        (Signed32, TlsOffset, elf::R_X86_64_TPOFF32),
        (Distance32, TlsOffsetInGot, elf::R_X86_64_GOTTPOFF),
        (Distance32, TlsIndex, elf::R_X86_64_TLSGD),
    ],
    second_relocations: &[],
    debug_tls_offset: Some((elf::R_X86_64_DTPOFF64, "@dtpoff")),
    code_mark: None,
    attributes: None,
    protection_property: elf::GNU_PROPERTY_X86_FEATURE_1_AND,
    protection_bits: &[
        (Protection::BranchTargets, elf::GNU_PROPERTY_X86_FEATURE_1_IBT),
        (Protection::ShadowStack, elf::GNU_PROPERTY_X86_FEATURE_1_SHSTK),
    ],
};

const GNU_PROPERTY_AARCH64_FEATURE_1_GCS: u32 = 1 << 2;

static AARCH64: Machine = Machine {
    number: elf::EM_AARCH64,
    flags: elf::FileFlags(0),
    relocations: &[
        (Call26, Call, elf::R_AARCH64_CALL26),
        (Jump26, Call, elf::R_AARCH64_JUMP26),
        (Page21, Direct, elf::R_AARCH64_ADR_PREL_PG_HI21),
        (Low12, Direct, elf::R_AARCH64_ADD_ABS_LO12_NC),
        (Address64, Direct, elf::R_AARCH64_ABS64),
        (Distance32, Direct, elf::R_AARCH64_PREL32),
        (Page21, Got, elf::R_AARCH64_ADR_GOT_PAGE),
        (Offset12 { scale: 3 }, Got, elf::R_AARCH64_LD64_GOT_LO12_NC),
        (Offset12 { scale: 0 }, Direct, elf::R_AARCH64_LDST8_ABS_LO12_NC),
        (Offset12 { scale: 1 }, Direct, elf::R_AARCH64_LDST16_ABS_LO12_NC),
        (Offset12 { scale: 2 }, Direct, elf::R_AARCH64_LDST32_ABS_LO12_NC),
        (Offset12 { scale: 3 }, Direct, elf::R_AARCH64_LDST64_ABS_LO12_NC),
        (Offset12 { scale: 4 }, Direct, elf::R_AARCH64_LDST128_ABS_LO12_NC),
        (Distance64, Direct, elf::R_AARCH64_PREL64),
        (Distance21, Direct, elf::R_AARCH64_ADR_PREL_LO21),
        (Branch19, Direct, elf::R_AARCH64_CONDBR19),
        (Branch14, Direct, elf::R_AARCH64_TSTBR14),
        (Literal19, Direct, elf::R_AARCH64_LD_PREL_LO19),
        (High12, TlsOffset, elf::R_AARCH64_TLSLE_ADD_TPREL_HI12),
        (Low12, TlsOffset, elf::R_AARCH64_TLSLE_ADD_TPREL_LO12_NC),
        (Page21, TlsOffsetInGot, elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21),
        (Offset12 { scale: 3 }, TlsOffsetInGot, elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC),
        (Page21, TlsDescriptor, elf::R_AARCH64_TLSDESC_ADR_PAGE21),
        (Offset12 { scale: 3 }, TlsDescriptor, elf::R_AARCH64_TLSDESC_LD64_LO12),
        (Low12, TlsDescriptor, elf::R_AARCH64_TLSDESC_ADD_LO12),
        (Marker, TlsDescriptor, elf::R_AARCH64_TLSDESC_CALL),
    ],
    second_relocations: &[],
    // Neither GNU ld nor lld takes `R_AARCH64_TLS_DTPREL` in an object.
    debug_tls_offset: None,
    code_mark: Some("$x"),
    attributes: None,
    protection_property: elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND,
    protection_bits: &[
        (Protection::BranchTargets, elf::GNU_PROPERTY_AARCH64_FEATURE_1_BTI),
        (Protection::SignedReturns, elf::GNU_PROPERTY_AARCH64_FEATURE_1_PAC),
        (Protection::ShadowStack, GNU_PROPERTY_AARCH64_FEATURE_1_GCS),
    ],
};

/// The format's version; the size and the name of the vendor's part; the tag and the size of what holds for
/// the whole file; and there the tags and values of the stack's alignment and of the instruction set.
const RV64GC: &[u8] =
    b"A\x34\0\0\0riscv\0\x01\x2a\0\0\0\x04\x10\x05rv64i2p1_m2p0_a2p1_f2p2_d2p2_c2p0\0";

/// There is no `R_RISCV_RELAX`, so a linker changes no distance within a section.
static RISCV64: Machine = Machine {
    number: elf::EM_RISCV,
    flags: elf::FileFlags(elf::EF_RISCV_RVC.0 | elf::EF_RISCV_FLOAT_ABI_DOUBLE.0),
    relocations: &[
        (SplitCall32, Call, elf::R_RISCV_CALL_PLT),
        (Call20, Direct, elf::R_RISCV_JAL),
        (Split32, Direct, elf::R_RISCV_PCREL_HI20),
        (SplitStore32, Direct, elf::R_RISCV_PCREL_HI20),
        (Address64, Direct, elf::R_RISCV_64),
        (Distance32, Direct, elf::R_RISCV_32_PCREL),
        (Split32, Got, elf::R_RISCV_GOT_HI20),
        (Distance64, Direct, elf::R_RISCV_ADD64),
        (High20, TlsOffset, elf::R_RISCV_TPREL_HI20),
        (Low12, TlsOffset, elf::R_RISCV_TPREL_LO12_I),
        (Split32, TlsOffsetInGot, elf::R_RISCV_TLS_GOT_HI20),
        (Split32, TlsIndex, elf::R_RISCV_TLS_GD_HI20),
    ],
    second_relocations: &[
        (Split32, 4, elf::R_RISCV_PCREL_LO12_I),
        (SplitStore32, 4, elf::R_RISCV_PCREL_LO12_S),
        (Distance64, 0, elf::R_RISCV_SUB64),
    ],
    // Linkers and debuggers disagree about the bias of `R_RISCV_TLS_DTPREL64`.
    debug_tls_offset: None,
    // The name tells a disassembler which extensions to expect.
    code_mark: Some("$xrv64i2p1_m2p0_a2p1_f2p2_d2p2_c2p0_zicsr2p0_zifencei2p0_zba1p0_zbb1p0"),
    attributes: Some((".riscv.attributes", elf::SHT_RISCV_ATTRIBUTES, RV64GC)),
    protection_property: GnuPropertyType(0xc000_0000),
    protection_bits: &[],
};
