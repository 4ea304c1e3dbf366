//! Which types a machine's registers hold.

use crate::{Float, Type};

/// The types that registers hold.
///
/// Every machine has registers for the integers up to a word, for pointers, and for the floats up
/// to a word. It may add wider floats, and vectors. A value lies in the low bits of its register,
/// and the bits above it are arbitrary, unless the target itself keeps them otherwise.
///
/// Vector registers come in one or more widths, each twice the one before. The narrowest also
/// holds *half vectors*, which fill its low half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterTypes {
    /// A bit for the [`Type::code`] of each scalar.
    scalars: u128,
    min_vector_bits: u32,
    max_vector_bits: u32,
    preferred_vector_bits: u32,
}

impl RegisterTypes {
    /// The width of an integer register.
    pub const WORD_BITS: u32 = 64;
    /// The elements that a vector register can be divided into.
    pub const LANES: [Type; 6] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64];
    /// Every scalar that a register may hold.
    pub const SCALARS: [Type; 12] = [
        Type::I1,
        Type::I8,
        Type::I16,
        Type::I32,
        Type::I64,
        Type::P0,
        Type::F16,
        Type::BF16,
        Type::F32,
        Type::F64,
        Type::F80,
        Type::F128,
    ];

    /// A machine with no vector registers, and so none for floats wider than a word.
    pub const SCALAR: RegisterTypes = RegisterTypes {
        scalars: Self::scalars_up_to(Self::WORD_BITS),
        min_vector_bits: 0,
        max_vector_bits: 0,
        preferred_vector_bits: 0,
    };

    /// A machine whose vector registers have from `min_bits` to `max_bits`. They hold floats too.
    pub const fn with_vectors(min_bits: u32, max_bits: u32) -> RegisterTypes {
        assert!(min_bits.is_power_of_two() && max_bits.is_power_of_two() && min_bits <= max_bits);
        assert!(min_bits >= Float::F128.bits(), "a vector register holds any float");
        RegisterTypes {
            scalars: Self::scalars_up_to(min_bits),
            min_vector_bits: min_bits,
            max_vector_bits: max_bits,
            preferred_vector_bits: max_bits,
        }
    }

    /// The same machine, on which vectors of over `bits` are only for code that asks for them.
    pub const fn preferring(self, bits: u32) -> RegisterTypes {
        RegisterTypes { preferred_vector_bits: bits, ..self }
    }

    const fn scalars_up_to(bits: u32) -> u128 {
        let mut scalars = 0;
        let mut index = 0;
        while index < Self::SCALARS.len() {
            if Self::SCALARS[index].bits() <= bits {
                scalars |= 1 << Self::SCALARS[index].code();
            }
            index += 1;
        }
        scalars
    }

    #[inline]
    pub const fn has_vectors(&self) -> bool {
        self.max_vector_bits != 0
    }

    /// The width of the narrowest vector register, or zero if there is none.
    #[inline]
    pub const fn min_vector_bits(&self) -> u32 {
        self.min_vector_bits
    }

    /// The width of the widest vector register, or zero if there is none.
    #[inline]
    pub const fn max_vector_bits(&self) -> u32 {
        self.max_vector_bits
    }

    /// The width of the widest vectors that legato makes of scalar code and copies bytes with.
    #[inline]
    pub const fn preferred_vector_bits(&self) -> u32 {
        self.preferred_vector_bits
    }

    /// The width of a half vector, or zero if there are no vector registers.
    #[inline]
    pub const fn half_vector_bits(&self) -> u32 {
        self.min_vector_bits / 2
    }

    /// Whether one register holds a value of type `ty`.
    #[inline]
    pub fn holds(&self, ty: Type) -> bool {
        if ty.code() < u128::BITS as usize {
            return self.scalars >> ty.code() & 1 != 0;
        }
        self.holds_vector(ty)
    }

    fn holds_vector(&self, ty: Type) -> bool {
        let bits = ty.bits();
        let has_width = (self.half_vector_bits()..=self.max_vector_bits).contains(&bits);
        has_width && bits.is_power_of_two() && ty.lanes() > 1 && self.has_lanes_of(ty)
    }

    /// Whether vector registers have lanes of the element of `ty`.
    #[inline]
    pub fn has_lanes_of(&self, ty: Type) -> bool {
        self.has_vectors() && Self::LANES.contains(&ty.element())
    }

    /// The width of the narrowest vector register with room for `bits`, or else of the widest.
    #[inline]
    pub fn vector_bits_for(&self, bits: u32) -> u32 {
        bits.next_power_of_two().clamp(self.min_vector_bits, self.max_vector_bits)
    }

    /// The vector of the element of `ty` that fills the register that suits `ty` best.
    #[inline]
    pub fn full_vector(&self, ty: Type) -> Type {
        ty.vector(self.vector_bits_for(ty.bits()) / ty.element_bits())
    }

    /// The widths of the vector registers, from the narrowest up.
    pub fn vector_widths(&self) -> impl DoubleEndedIterator<Item = u32> + Clone + use<> {
        let narrowest = self.min_vector_bits;
        let count = self.max_vector_bits.checked_div(narrowest).map_or(0, |it| it.ilog2() + 1);
        (0..count).map(move |doublings| narrowest << doublings)
    }

    /// The vectors that fill a register.
    pub fn full_vectors(&self) -> impl Iterator<Item = Type> + use<> {
        self.vector_widths().flat_map(vectors_of)
    }

    /// All vectors that a register holds, from the narrowest up.
    pub fn vectors(&self) -> impl Iterator<Item = Type> + use<> {
        vectors_of(self.half_vector_bits()).chain(self.full_vectors())
    }

    /// All types that a register holds: the scalars, then the vectors.
    pub fn all(&self) -> impl Iterator<Item = Type> + use<> {
        let types = *self;
        Self::SCALARS.into_iter().filter(move |&ty| types.holds(ty)).chain(self.vectors())
    }

    /// An integer vector with lanes of whole bytes, a power of two of them. The lanes of `ty` are
    /// at most a word wide.
    ///
    /// A mask gets the lanes that fill a register, as the comparison that made it most likely had.
    pub fn with_whole_lanes(&self, ty: Type) -> Type {
        let bits = match ty.element_bits() {
            1 => self.min_vector_bits / ty.lanes().next_power_of_two(),
            bits => bits.next_power_of_two(),
        };
        ty.with_int(bits.clamp(u8::BITS, Self::WORD_BITS))
    }

    /// The next integer at or above `ty` that is `i32` or a whole number of words.
    #[inline]
    pub fn whole_words(ty: Type) -> Type {
        if ty.bits() <= Type::I32.bits() {
            return Type::I32;
        }
        Type::int(ty.bits().next_multiple_of(Self::WORD_BITS))
    }

    /// The types to copy bytes with, from the widest down.
    pub fn copy_types(&self, may_use_vectors: bool) -> impl Iterator<Item = Type> + use<> {
        let widest = if may_use_vectors { self.preferred_vector_bits } else { 0 };
        let widths = self.vector_widths().rev().filter(move |&bits| bits <= widest);
        let vectors = widths.map(|bits| Type::I8.vector(bits / u8::BITS));
        vectors.chain([Type::I64, Type::I32, Type::I16, Type::I8])
    }
}

/// The vectors of `bits` that have several lanes.
fn vectors_of(bits: u32) -> impl Iterator<Item = Type> {
    let elements = RegisterTypes::LANES.into_iter().filter(move |element| element.bits() < bits);
    elements.map(move |element| element.vector(bits / element.bits()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_of_types_agrees_with_the_test_for_one() {
        let machines = [
            (RegisterTypes::SCALAR, 10),
            (RegisterTypes::with_vectors(128, 128), 22),
            (RegisterTypes::with_vectors(128, 256), 28),
        ];
        for (machine, count) in machines {
            let listed: Vec<Type> = machine.all().collect();
            assert_eq!(listed.len(), count);
            let scalars = (1..=256).map(Type::int).chain(RegisterTypes::SCALARS);
            for scalar in scalars {
                for ty in (1..=64).map(|lanes| scalar.vector(lanes)).chain([scalar]) {
                    assert_eq!(machine.holds(ty), listed.contains(&ty), "{ty}");
                }
            }
        }
    }
}
