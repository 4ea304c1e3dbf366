//! Relocations, for code that runs in this process.

use legato_emit::RelocationType;
use legato_emit::loader::{Linking, Route};
use legato_emit::object::elf;

pub const LINKING: Linking = Linking {
    // jmp [rip + 2]; int3; int3
    stub: [0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc],
    route: |kind| match kind {
        elf::R_X86_64_PLT32 => Route::Call,
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
            Route::Table
        }
        _ => Route::Symbol,
    },
    patch,
};

fn patch(kind: RelocationType, field: &mut [u8], target: u64, place: u64) -> Option<()> {
    if kind == elf::R_X86_64_64 {
        *field.first_chunk_mut()? = target.to_le_bytes();
    } else if kind == elf::R_X86_64_PC64 {
        *field.first_chunk_mut()? = target.wrapping_sub(place).to_le_bytes();
    } else if kind == elf::R_X86_64_PC32 || (LINKING.route)(kind) != Route::Symbol {
        *field.first_chunk_mut()? =
            i32::try_from(target.wrapping_sub(place) as i64).ok()?.to_le_bytes();
    } else {
        return None;
    }
    Some(())
}
