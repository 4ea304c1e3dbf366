//! The types that registers hold, which are the same on every target.
//!
//! A value lies in the low bits of its register, and the bits above it are arbitrary. Floats and
//! vectors share 128-bit registers.

use legato_mir::Type;

pub const I1: Type = Type::I1;
pub const I8: Type = Type::I8;
pub const I16: Type = Type::I16;
pub const I32: Type = Type::I32;
pub const I64: Type = Type::I64;
pub const I128: Type = Type::I128;
pub const P0: Type = Type::P0;
pub const F16: Type = Type::F16;
pub const BF16: Type = Type::BF16;
pub const F32: Type = Type::F32;
pub const F64: Type = Type::F64;
pub const F80: Type = Type::F80;
pub const F128: Type = Type::F128;

pub const V8I8: Type = I8.vector(8);
pub const V4I16: Type = I16.vector(4);
pub const V2I32: Type = I32.vector(2);
pub const V2F32: Type = F32.vector(2);
pub const V16I8: Type = I8.vector(16);
pub const V8I16: Type = I16.vector(8);
pub const V4I32: Type = I32.vector(4);
pub const V2I64: Type = I64.vector(2);
pub const V4F32: Type = F32.vector(4);
pub const V2F64: Type = F64.vector(2);

/// The integers that arithmetic is done in.
pub const WORDS: [Type; 2] = [I32, I64];
pub const INT_VECTORS_64: [Type; 3] = [V8I8, V4I16, V2I32];
pub const INT_VECTORS_128: [Type; 4] = [V16I8, V8I16, V4I32, V2I64];
pub const FLOAT_VECTORS_128: [Type; 2] = [V4F32, V2F64];

pub const REGISTERS: [Type; 22] = [
    I1, I8, I16, I32, I64, P0, F16, BF16, F32, F64, F80, F128, V8I8, V4I16, V2I32, V2F32, V16I8,
    V8I16, V4I32, V2I64, V4F32, V2F64,
];

pub(crate) const WORD_BITS: u32 = 64;
pub(crate) const VECTOR_BITS: u32 = 128;

/// The place in [`REGISTERS`] of each scalar up to `i64`, by its code.
const SCALAR_INDICES: [Option<u8>; I64.code() + 1] = {
    let mut indices = [None; I64.code() + 1];
    let mut index = 0;
    while !REGISTERS[index].is_vector() {
        indices[REGISTERS[index].code()] = Some(index as u8);
        index += 1;
    }
    indices
};

/// The place of `ty` in [`REGISTERS`].
#[inline]
pub(crate) fn register_index(ty: Type) -> Option<usize> {
    match SCALAR_INDICES.get(ty.code()) {
        Some(index) => index.map(usize::from),
        None => REGISTERS.iter().rposition(|&register| register == ty),
    }
}

#[inline]
pub(crate) fn is_register(ty: Type) -> bool {
    register_index(ty).is_some()
}

#[inline]
pub(crate) fn is_in_vector_bank(ty: Type) -> bool {
    ty.is_vector() || ty.is_float()
}

/// Whether vector registers have lanes of the element of `ty`.
pub(crate) fn has_register_lanes(ty: Type) -> bool {
    matches!(ty.element(), I8 | I16 | I32 | I64 | F32 | F64)
}

/// The vector that fills a register with the element of `ty`.
pub(crate) fn full_vector(ty: Type) -> Type {
    ty.vector(VECTOR_BITS / ty.element_bits())
}

/// The next integer at or above `ty` that is `i32` or a whole number of words.
pub(crate) fn whole_words(ty: Type) -> Type {
    if ty.bits() <= 32 { I32 } else { Type::int(ty.bits().next_multiple_of(WORD_BITS)) }
}

/// A vector of integers up to a word with lanes that registers have. A mask gets the lanes that
/// fill a register, as the comparison that made it most likely had.
pub(crate) fn with_register_lanes(ty: Type) -> Type {
    let bits = match ty.element_bits() {
        1 => VECTOR_BITS / ty.lanes().next_power_of_two(),
        bits => bits.next_power_of_two(),
    };
    ty.with_int(bits.clamp(8, WORD_BITS))
}
