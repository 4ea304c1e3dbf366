//! The types of registers. Each says what it holds and fits in 32 bits.

use std::fmt;

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Float {
    F16,
    BF16,
    F32,
    F64,
    /// The x87 extended format, whose leading significand bit is stored.
    F80,
    F128,
}

impl Float {
    pub const ALL: [Float; 6] =
        [Self::F16, Self::BF16, Self::F32, Self::F64, Self::F80, Self::F128];

    pub const fn bits(self) -> u32 {
        match self {
            Float::F16 | Float::BF16 => 16,
            Float::F32 => 32,
            Float::F64 => 64,
            Float::F80 => 80,
            Float::F128 => 128,
        }
    }

    pub const fn exponent_bits(self) -> u32 {
        match self {
            Float::F16 => 5,
            Float::BF16 | Float::F32 => 8,
            Float::F64 => 11,
            Float::F80 | Float::F128 => 15,
        }
    }

    /// The bits of the significand, the leading one included.
    pub const fn precision(self) -> u32 {
        match self {
            Float::F80 => self.stored_bits(),
            _ => self.stored_bits() + 1,
        }
    }

    /// The bits that lie below the exponent field.
    pub const fn stored_bits(self) -> u32 {
        self.bits() - 1 - self.exponent_bits()
    }

    pub const fn bias(self) -> u32 {
        (1 << (self.exponent_bits() - 1)) - 1
    }

    pub const fn name(self) -> &'static str {
        match self {
            Float::F16 => "f16",
            Float::BF16 => "bf16",
            Float::F32 => "f32",
            Float::F64 => "f64",
            Float::F80 => "f80",
            Float::F128 => "f128",
        }
    }
}

/// What a scalar, or each lane of a vector, holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Int(u32),
    Float(Float),
    Pointer,
}

/// `iN`, a float, `p0`, or a vector of one of them.
///
/// The low bits name the scalar and the high bits count the lanes; zero lanes make a scalar.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u32);

/// The codes of scalars: first the floats, then the pointer, then `iN` as `FIRST_INT + N`.
const POINTER: u32 = 6;
const FIRST_INT: u32 = 7;
const LANE_SHIFT: u32 = 18;

/// The width of each float and of the pointer, by its code.
const NON_INTEGER_BITS: [u32; FIRST_INT as usize] = {
    let mut bits = [64; _];
    let mut code = 0;
    while code < Float::ALL.len() {
        bits[code] = Float::ALL[code].bits();
        code += 1;
    }
    bits
};

impl Type {
    /// The widest integer or vector that verifies. Legalization may pass through twice as much.
    pub const MAX_BITS: u32 = 65_536;
    /// The most lanes that verify.
    pub const MAX_LANES: u32 = 4_096;

    pub const I1: Type = Type::int(1);
    pub const I8: Type = Type::int(8);
    pub const I16: Type = Type::int(16);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);
    pub const I128: Type = Type::int(128);
    pub const F16: Type = Type::float(Float::F16);
    pub const BF16: Type = Type::float(Float::BF16);
    pub const F32: Type = Type::float(Float::F32);
    pub const F64: Type = Type::float(Float::F64);
    pub const F80: Type = Type::float(Float::F80);
    pub const F128: Type = Type::float(Float::F128);
    pub const P0: Type = Type(POINTER);

    #[inline]
    pub const fn int(bits: u32) -> Type {
        debug_assert!(bits >= 1 && FIRST_INT + bits < 1 << LANE_SHIFT);
        Type(FIRST_INT + bits)
    }

    #[inline]
    pub const fn float(format: Float) -> Type {
        Type(format as u32)
    }

    /// A vector of this type's element.
    #[inline]
    pub const fn vector(self, lanes: u32) -> Type {
        debug_assert!(lanes >= 1 && lanes < 1 << (32 - LANE_SHIFT));
        Type(self.element().0 | lanes << LANE_SHIFT)
    }

    /// `iN` for a width that comes from a user.
    pub fn checked_int(bits: u64) -> Option<Type> {
        (1..=Self::MAX_BITS.into()).contains(&bits).then(|| Type::int(bits as u32))
    }

    /// A vector of this scalar, for a lane count that comes from a user.
    pub fn checked_vector(self, lanes: u64) -> Option<Type> {
        let fits = (1..=Self::MAX_LANES.into()).contains(&lanes)
            && lanes * u64::from(self.bits()) <= Self::MAX_BITS.into();
        (fits && !self.is_vector()).then(|| self.vector(lanes as u32))
    }

    /// The size of a vector that only some processors pass in one register. A call gives each lane
    /// at least a byte.
    #[inline]
    pub fn wide_vector_bits(self) -> Option<u32> {
        let bits = self.is_vector().then(|| self.lanes() * self.element_bits().max(u8::BITS))?;
        (bits > 128).then_some(bits)
    }

    /// A number that is small for the scalars of at most 128 bits, to index tables with.
    #[inline]
    pub const fn code(self) -> usize {
        self.0 as usize
    }

    /// The type of a lane; a scalar is its own element.
    #[inline]
    pub const fn element(self) -> Type {
        Type(self.0 & ((1 << LANE_SHIFT) - 1))
    }

    #[inline]
    pub const fn scalar(self) -> Scalar {
        match self.element().0 {
            code @ ..POINTER => Scalar::Float(Float::ALL[code as usize]),
            POINTER => Scalar::Pointer,
            code => Scalar::Int(code - FIRST_INT),
        }
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 >> LANE_SHIFT != 0
    }

    /// Whether this is an integer or a vector of integers.
    #[inline]
    pub const fn is_int(self) -> bool {
        self.element().0 > POINTER
    }

    /// Whether this is a float or a vector of floats.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.element().0 < POINTER
    }

    /// Whether this is a pointer or a vector of pointers.
    #[inline]
    pub const fn is_pointer(self) -> bool {
        self.element().0 == POINTER
    }

    #[inline]
    pub const fn is_scalar_int(self) -> bool {
        self.is_int() && !self.is_vector()
    }

    #[inline]
    pub const fn float_format(self) -> Option<Float> {
        match self.scalar() {
            Scalar::Float(format) => Some(format),
            _ => None,
        }
    }

    /// The number of lanes; one for a scalar.
    #[inline]
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { self.0 >> LANE_SHIFT } else { 1 }
    }

    #[inline]
    pub const fn element_bits(self) -> u32 {
        let code = self.element().0;
        if code >= FIRST_INT { code - FIRST_INT } else { NON_INTEGER_BITS[code as usize] }
    }

    /// The size of the whole value. Lanes are packed, with lane 0 in the lowest bits.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.element_bits() * self.lanes()
    }

    /// The bytes that a load or a store of this type touches.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// This shape with another element.
    #[inline]
    pub const fn with_element(self, element: Type) -> Type {
        Type(self.0 >> LANE_SHIFT << LANE_SHIFT | element.element().0)
    }

    /// This shape with integers of `bits` bits.
    #[inline]
    pub const fn with_int(self, bits: u32) -> Type {
        self.with_element(Type::int(bits))
    }

    /// This shape with integers as wide as its elements.
    #[inline]
    pub const fn as_int(self) -> Type {
        self.with_int(self.element_bits())
    }

    pub const fn same_shape(self, other: Type) -> bool {
        self.0 >> LANE_SHIFT == other.0 >> LANE_SHIFT
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.scalar() {
            _ if self.is_vector() => write!(f, "<{} x {}>", self.lanes(), self.element()),
            Scalar::Int(bits) => write!(f, "i{bits}"),
            Scalar::Float(format) => f.write_str(format.name()),
            Scalar::Pointer => f.write_str("p0"),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
