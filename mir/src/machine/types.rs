//! Which types a machine's registers hold.

/// The types that registers hold.
///
/// A value lies in the low bits of its register, and the bits above it are arbitrary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterTypes {
    max_vector_bits: u32,
}

impl RegisterTypes {
    pub const fn new(max_vector_bits: u32) -> RegisterTypes {
        RegisterTypes { max_vector_bits }
    }

    /// The width of the widest vector, or zero if there are no vector registers.
    #[inline]
    pub const fn max_vector_bits(&self) -> u32 {
        self.max_vector_bits
    }
}
