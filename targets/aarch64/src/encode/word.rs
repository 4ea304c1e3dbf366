//! An instruction's 32 bits, and the fields that many instructions share.

use legato_isel::Register;
use legato_mir::Type;

/// An instruction, or one whose register fields are still zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word(pub(super) u32);

/// Where Rn, Rm and Ra lie. Rd takes the lowest bits.
const SOURCES: [u32; 3] = [5, 16, 10];

impl Word {
    pub(crate) const fn new(bits: u32) -> Word {
        Word(bits)
    }

    /// Sets the field that starts at bit `at`, which is zero and can hold `value`.
    #[inline]
    pub(crate) const fn with(self, value: u32, at: u32) -> Word {
        Word(self.0 | value << at)
    }

    /// Sets a field of `bits` bits to a signed `value`.
    #[inline]
    pub(super) const fn with_signed(self, value: i32, bits: u32, at: u32) -> Word {
        self.with(value as u32 & ((1 << bits) - 1), at)
    }

    /// Chooses between the W and the X form of an integer instruction.
    #[inline]
    pub(super) fn sized(self, ty: Type) -> Word {
        self.with(is_wide(ty).into(), 31)
    }

    /// Fills in Rd and the first of Rn, Rm and Ra.
    #[inline]
    pub(crate) fn registers<const N: usize>(self, to: Register, from: [Register; N]) -> Word {
        let mut word = self.with(to.number().into(), 0);
        for (register, at) in from.into_iter().zip(SOURCES) {
            word = word.with(register.number().into(), at);
        }
        word
    }

    #[inline]
    pub(crate) const fn bytes(self) -> [u8; 4] {
        self.0.to_le_bytes()
    }
}

impl From<u32> for Word {
    fn from(bits: u32) -> Word {
        Word(bits)
    }
}

/// Whether an integer or a pointer needs an X register.
#[inline]
pub(crate) fn is_wide(ty: Type) -> bool {
    ty == Type::I64 || ty == Type::P0
}

/// The bits of the register that `ty` is worked on in.
#[inline]
pub(crate) fn register_bits(ty: Type) -> u32 {
    if is_wide(ty) { 64 } else { 32 }
}

#[inline]
pub(super) const fn fits_signed(value: i32, bits: u32) -> bool {
    matches!(value >> (bits - 1), 0 | -1)
}

/// Declares a family of instructions that have the same fields, each with its fixed bits.
macro_rules! family {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $bits:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u32)]
        pub(crate) enum $name { $($(#[$about])* $variant = $bits,)* }

        impl $name {
            #[cfg(test)]
            pub(super) const ALL: &[$name] = &[$($name::$variant),*];

            #[inline]
            pub(crate) const fn word(self) -> Word {
                Word(self as u32)
            }
        }
    };
}
pub(super) use family;

/// A test of the flags. Neighbours are each other's opposites.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(crate) enum Condition { Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le }

impl Condition {
    pub(super) const ALL: [Condition; 14] = {
        use Condition::*;
        [Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le]
    };

    #[inline]
    pub(crate) const fn inverse(self) -> Condition {
        self.inverse_if(true)
    }

    #[inline]
    pub(crate) const fn inverse_if(self, inverts: bool) -> Condition {
        Self::ALL[self as usize ^ inverts as usize]
    }

    /// A value of the flags N, Z, C and V under which the condition holds.
    const fn satisfying_flags(self) -> u32 {
        use Condition::*;
        match self {
            Mi | Lt => 0b1000,
            Eq | Le => 0b0100,
            Hs | Hi => 0b0010,
            Vs => 0b0001,
            Ne | Lo | Pl | Vc | Ls | Ge | Gt => 0,
        }
    }
}

/// Makes a comparison conditional.
#[derive(Clone, Copy)]
pub(crate) struct Guard {
    pub compare_if: Condition,
    /// What the flags say when nothing is compared.
    pub otherwise: Condition,
}

impl Guard {
    pub(super) fn apply(self, word: Word) -> Word {
        word.with(self.compare_if as u32, 12).with(self.otherwise.satisfying_flags(), 0)
    }
}
