//! Short names for types, in which rules are stated.
//!
//! Which of them registers hold is the machine's to say: see [`RegisterTypes`]. Only targets' rules
//! use the names of vectors.

use legato_mir::Type;
use legato_mir::machine::{Bank, RegisterTypes};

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

pub(crate) const WORD_BITS: u32 = RegisterTypes::WORD_BITS;

#[inline]
pub(crate) fn is_in_vector_bank(ty: Type) -> bool {
    Bank::of(ty) == Bank::Vector
}

/// The next integer at or above `ty` that is `i32` or a whole number of words.
#[inline]
pub(crate) fn whole_words(ty: Type) -> Type {
    RegisterTypes::whole_words(ty)
}
