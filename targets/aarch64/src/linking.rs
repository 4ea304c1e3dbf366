//! Relocations, and the names of library functions.

use legato_emit::RelocationType;
use legato_emit::loader::{Linking, Route};
use legato_emit::object::elf;
use legato_mir::Libcall;

pub const DISTANCES: &[RelocationType] = &[
    elf::R_AARCH64_PREL32,
    elf::R_AARCH64_CALL26,
    elf::R_AARCH64_JUMP26,
    elf::R_AARCH64_ADR_PREL_LO21,
    elf::R_AARCH64_ADR_PREL_PG_HI21,
    elf::R_AARCH64_ADD_ABS_LO12_NC,
    elf::R_AARCH64_LDST8_ABS_LO12_NC,
    elf::R_AARCH64_LDST16_ABS_LO12_NC,
    elf::R_AARCH64_LDST32_ABS_LO12_NC,
    elf::R_AARCH64_LDST64_ABS_LO12_NC,
    elf::R_AARCH64_LDST128_ABS_LO12_NC,
];

/// `f128` is `long double` here. Every C library has `floorl`, but only glibc has `floorf128`.
pub fn library_name(name: Libcall) -> Libcall {
    let Some(stem) = name.strip_suffix("f128") else { return name };
    let mut renamed = name;
    renamed.truncate(stem.len());
    renamed.push('l');
    renamed
}

pub const LINKING: Linking = Linking {
    // ldr x16, .+8; br x16
    stub: u64::to_le_bytes(0xd61f_0200_5800_0050),
    route: |kind| match kind {
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => Route::Call,
        elf::R_AARCH64_ADR_GOT_PAGE | elf::R_AARCH64_LD64_GOT_LO12_NC => Route::Table,
        _ => Route::Symbol,
    },
    patch,
};

fn patch(kind: RelocationType, field: &mut [u8], target: u64, place: u64) -> Option<()> {
    let distance = target.wrapping_sub(place) as i64;
    let low_bits = |scale: u32| (target as u32 & 0xfff) >> scale << 10;
    let bits = match kind {
        elf::R_AARCH64_ABS64 => {
            *field.first_chunk_mut()? = target.to_le_bytes();
            return Some(());
        }
        elf::R_AARCH64_PREL64 => {
            *field.first_chunk_mut()? = distance.to_le_bytes();
            return Some(());
        }
        elf::R_AARCH64_PREL32 => signed(distance, 32)?,
        elf::R_AARCH64_CONDBR19 | elf::R_AARCH64_LD_PREL_LO19 => signed(distance >> 2, 19)? << 5,
        elf::R_AARCH64_TSTBR14 => signed(distance >> 2, 14)? << 5,
        elf::R_AARCH64_ADR_PREL_LO21 => split(signed(distance, 21)?),
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => signed(distance >> 2, 26)?,
        elf::R_AARCH64_ADR_PREL_PG_HI21 | elf::R_AARCH64_ADR_GOT_PAGE => {
            split(signed((target >> 12) as i64 - (place >> 12) as i64, 21)?)
        }
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => low_bits(0),
        elf::R_AARCH64_LDST16_ABS_LO12_NC => low_bits(1),
        elf::R_AARCH64_LDST32_ABS_LO12_NC => low_bits(2),
        elf::R_AARCH64_LDST64_ABS_LO12_NC | elf::R_AARCH64_LD64_GOT_LO12_NC => low_bits(3),
        elf::R_AARCH64_LDST128_ABS_LO12_NC => low_bits(4),
        _ => return None,
    };
    let word = field.first_chunk_mut()?;
    *word = (u32::from_le_bytes(*word) | bits).to_le_bytes();
    Some(())
}

/// `value` in a field of so many bits, if it fits.
fn signed(value: i64, bits: u32) -> Option<u32> {
    matches!(value >> (bits - 1), 0 | -1).then_some(value as u32 & u32::MAX >> (32 - bits))
}

/// The two fields of `adr` and `adrp`.
fn split(value: u32) -> u32 {
    (value & 3) << 29 | value >> 2 << 5
}
