//! What a register holds, and where arbitrary bits come from.

use std::fmt;

use num_bigint::{BigInt, Sign};

use crate::{Extension, Type};

/// The bits of a value of some type, as a whole: lane 0 lies in the lowest ones.
#[derive(Clone, PartialEq, Eq)]
pub struct Value {
    ty: Type,
    /// At least zero, and less than two to the type's size.
    bits: BigInt,
}

pub(super) fn power_of_two(exponent: u32) -> BigInt {
    BigInt::from(1) << exponent
}

impl Value {
    /// `bits` in two's complement, wrapped to the size of `ty`.
    pub fn new(ty: Type, bits: impl Into<BigInt>) -> Value {
        let mut bits = bits.into();
        if bits.sign() == Sign::Minus || bits.bits() > ty.bits().into() {
            bits &= power_of_two(ty.bits()) - 1;
        }
        Value { ty, bits }
    }

    pub fn pointer(address: u64) -> Value {
        Value::new(Type::P0, address)
    }

    /// From little-endian bytes.
    pub fn from_bytes(ty: Type, bytes: &[u8]) -> Value {
        Value::new(ty, BigInt::from_bytes_le(Sign::Plus, bytes))
    }

    /// The value whose bits are those of `pieces`, lowest first.
    pub fn join(ty: Type, pieces: impl IntoIterator<Item = Value>) -> Value {
        let mut bits = BigInt::ZERO;
        let mut offset = 0;
        for piece in pieces {
            bits |= piece.bits << offset;
            offset += piece.ty.bits();
        }
        Value::new(ty, bits)
    }

    pub fn ty(&self) -> Type {
        self.ty
    }

    pub fn unsigned(&self) -> BigInt {
        self.bits.clone()
    }

    pub fn signed(&self) -> BigInt {
        let size = self.ty.bits();
        if self.bit(size - 1) { &self.bits - power_of_two(size) } else { self.unsigned() }
    }

    pub(super) fn number(&self, is_signed: bool) -> BigInt {
        if is_signed { self.signed() } else { self.unsigned() }
    }

    pub fn bit(&self, index: u32) -> bool {
        self.bits.bit(index.into())
    }

    /// The low 64 bits.
    pub fn to_u64(&self) -> u64 {
        self.bits.iter_u64_digits().next().unwrap_or(0)
    }

    /// The low 128 bits.
    pub fn to_u128(&self) -> u128 {
        let high = self.bits.iter_u64_digits().nth(1).unwrap_or(0);
        u128::from(high) << 64 | u128::from(self.to_u64())
    }

    /// As a store writes it: little-endian, with zeros in the spare bits.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = self.bits.magnitude().to_bytes_le();
        bytes.resize(self.ty.bytes() as usize, 0);
        bytes
    }

    /// The bits from `offset` on, as a `ty`. Those past the end are zero.
    pub fn extract(&self, ty: Type, offset: u32) -> Value {
        Value::new(ty, &self.bits >> offset)
    }

    /// This value with the bits of `part` at `offset`.
    pub fn insert(&self, part: &Value, offset: u32) -> Value {
        let change = self.extract(part.ty, offset).bits ^ &part.bits;
        Value::new(self.ty, &self.bits ^ (change << offset))
    }

    /// Lane `index` of a vector. A scalar stands for each lane.
    pub fn lane(&self, index: u32) -> Value {
        let element = self.ty.element();
        self.extract(element, if self.ty.is_vector() { index * element.bits() } else { 0 })
    }

    pub fn lanes(&self) -> impl Iterator<Item = Value> {
        (0..self.ty.lanes()).map(|index| self.lane(index))
    }

    /// The unsigned value, if it is less than `limit`.
    pub(super) fn below(&self, limit: u32) -> Option<u32> {
        u32::try_from(&self.bits).ok().filter(|&value| value < limit)
    }

    /// The bits as a whole, truncated or extended to `ty`.
    pub(super) fn resize(&self, ty: Type, extension: Extension, noise: &mut Noise) -> Value {
        match extension {
            Extension::Any if ty.bits() > self.ty.bits() => noise.value(ty).insert(self, 0),
            Extension::Sign => Value::new(ty, self.signed()),
            _ => self.extract(ty, 0),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {:#X}", self.ty, self.bits)
    }
}

/// The source of arbitrary bits: the SplitMix64 generator.
pub(super) struct Noise(u64);

impl Noise {
    pub fn new(seed: u64) -> Noise {
        Noise(seed)
    }

    fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ mixed >> 31
    }

    pub fn flip(&mut self) -> bool {
        self.word() & 1 == 1
    }

    pub fn fill(&mut self, bytes: &mut [u8]) {
        for chunk in bytes.chunks_mut(8) {
            chunk.copy_from_slice(&self.word().to_le_bytes()[..chunk.len()]);
        }
    }

    pub fn value(&mut self, ty: Type) -> Value {
        let mut bytes = vec![0; ty.bytes() as usize];
        self.fill(&mut bytes);
        Value::from_bytes(ty, &bytes)
    }
}
