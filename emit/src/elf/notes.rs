//! The note that says which protections all of an object's code is fit for.

use legato_mir::Protection;
use object::{Architecture, elf};

use super::ObjectWriter;

impl ObjectWriter<'_> {
    pub(super) fn add_protection_note(&mut self) {
        use Protection::*;
        let architecture = self.format.architecture;
        let bit = |protection: &Protection| match (architecture, protection) {
            (Architecture::X86_64, BranchTargets) => elf::GNU_PROPERTY_X86_FEATURE_1_IBT,
            (Architecture::X86_64, ShadowStack) => elf::GNU_PROPERTY_X86_FEATURE_1_SHSTK,
            (Architecture::Aarch64, BranchTargets) => elf::GNU_PROPERTY_AARCH64_FEATURE_1_BTI,
            (Architecture::Aarch64, SignedReturns) => elf::GNU_PROPERTY_AARCH64_FEATURE_1_PAC,
            (Architecture::Aarch64, ShadowStack) => GNU_PROPERTY_AARCH64_FEATURE_1_GCS,
            _ => 0,
        };
        let bits = self.module.protections.iter().map(bit).fold(0, |bits, bit| bits | bit);
        let property = match architecture {
            Architecture::X86_64 => elf::GNU_PROPERTY_X86_FEATURE_1_AND,
            _ => elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND,
        };
        if bits != 0 {
            self.object.add_elf_gnu_property_u32(property, bits);
        }
    }
}

const GNU_PROPERTY_AARCH64_FEATURE_1_GCS: u32 = 1 << 2;
