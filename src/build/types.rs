//! The types that a front end speaks in.

use std::fmt;

use legato_mir::{self as mir, Scalar};

use super::{Outcome, Owner};

/// The type of a value or of a place in memory. Sizes and alignments are those of C.
///
/// Numbers and vectors need no module. Structs, unions, arrays and described pointers come from a
/// [`ModuleBuilder`](crate::ModuleBuilder) and belong to it.
///
/// ```
/// use legato::Type;
///
/// assert_eq!(Type::int(32), Type::I32);
/// let hash = Type::uint(256);
/// let pixels = Type::U8.vector(16);
/// assert_ne!(hash, pixels);
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(pub(super) Kind);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Plain {
        ty: mir::Type,
        is_signed: bool,
    },
    Reference,
    /// These two are indices into their module's table.
    Pointer(Owner, u32),
    Aggregate(Owner, u32),
    /// The result of a misuse, which is reported where the type is used.
    Invalid,
}

macro_rules! constants {
    ($($(#[$doc:meta])* $name:ident = $value:expr;)*) => {$(
        $(#[$doc])*
        pub const $name: Type = $value;
    )*};
}

impl Type {
    constants! {
        /// What comparisons give and branches take: `uint(1)`. It takes a byte in memory.
        BOOL = Type::uint(1);
        /// C's `int8_t`.
        I8 = Type::int(8);
        /// C's `int16_t`.
        I16 = Type::int(16);
        /// C's `int32_t`.
        I32 = Type::int(32);
        /// C's `int64_t`.
        I64 = Type::int(64);
        /// C's `__int128`.
        I128 = Type::int(128);
        /// C's `uint8_t`.
        U8 = Type::uint(8);
        /// C's `uint16_t`.
        U16 = Type::uint(16);
        /// C's `uint32_t`.
        U32 = Type::uint(32);
        /// C's `uint64_t` and `size_t`.
        U64 = Type::uint(64);
        /// C's `unsigned __int128`.
        U128 = Type::uint(128);
        /// IEEE half precision, C's `_Float16`.
        F16 = Type::plain(mir::Type::F16);
        /// The top half of an `F32`, C's `__bf16`.
        BF16 = Type::plain(mir::Type::BF16);
        /// C's `float`.
        F32 = Type::plain(mir::Type::F32);
        /// C's `double`.
        F64 = Type::plain(mir::Type::F64);
        /// The x87 format, C's `long double` on x86-64.
        F80 = Type::plain(mir::Type::F80);
        /// IEEE quadruple precision, C's `long double` on Linux for AArch64 and RISC-V.
        F128 = Type::plain(mir::Type::F128);
        /// An address. Any pointer may stand for any other.
        PTR = Type::plain(mir::Type::P0);
        /// A pointer that a garbage collector may change during any call. Stack maps list each one
        /// that is needed afterwards, and a variable of it starts as null.
        ///
        /// It serves as an address as it is. An address that is computed from it moves with it, for
        /// as long as that stays a value. No vector holds references.
        REF = Type(Kind::Reference);
    }

    /// A signed integer of 1 to 65,536 bits.
    pub const fn int(bits: u32) -> Type {
        match Type::uint(bits).0 {
            Kind::Plain { ty, .. } => Type(Kind::Plain { ty, is_signed: true }),
            invalid => Type(invalid),
        }
    }

    /// An unsigned integer of 1 to 65,536 bits.
    pub const fn uint(bits: u32) -> Type {
        if bits == 0 || bits > mir::Type::MAX_BITS {
            Type(Kind::Invalid)
        } else {
            Type::plain(mir::Type::int(bits))
        }
    }

    /// A SIMD vector of this number or pointer: up to 4,096 lanes and 65,536 bits.
    pub fn vector(self, lanes: u32) -> Type {
        let lane = self.in_register().filter(|_| self != Type::REF);
        let ty = lane.and_then(|ty| ty.checked_vector(lanes.into()));
        ty.map_or(Type(Kind::Invalid), |ty| self.reshaped(ty))
    }

    /// The number of lanes, if this is a vector.
    pub fn lanes(self) -> Option<u32> {
        self.in_register().filter(|ty| ty.is_vector()).map(mir::Type::lanes)
    }

    /// The width of a number or a pointer, or of each lane of a vector; zero for other types.
    pub fn lane_bits(self) -> u32 {
        self.in_register().map_or(0, mir::Type::element_bits)
    }

    /// Whether this is a signed integer, or a vector of them.
    pub fn is_signed(self) -> bool {
        matches!(self.0, Kind::Plain { is_signed: true, .. })
    }

    pub(super) const fn plain(ty: mir::Type) -> Type {
        Type(Kind::Plain { ty, is_signed: false })
    }

    /// `ty` with the signedness of this type.
    pub(super) fn reshaped(self, ty: mir::Type) -> Type {
        Type(Kind::Plain { ty, is_signed: self.is_signed() })
    }

    /// This scalar, in as many lanes as `model` has.
    pub(super) fn shaped_like(self, model: Type) -> Type {
        model.lanes().map_or(self, |lanes| self.vector(lanes))
    }

    /// The MIR type of all but an aggregate.
    pub(super) fn in_register(self) -> Option<mir::Type> {
        match self.0 {
            Kind::Plain { ty, .. } => Some(ty),
            Kind::Reference | Kind::Pointer(..) => Some(mir::Type::P0),
            Kind::Aggregate(..) | Kind::Invalid => None,
        }
    }

    /// Checks that an integer or a pointer of this type, or a lane of it, can equal `number`.
    pub(super) fn check_range(self, number: i128) -> Outcome<()> {
        let is_in_range = match self.lane_bits() {
            bits if self.is_signed() => matches!(number.unbounded_shr(bits - 1), 0 | -1),
            i128::BITS => true,
            bits => number.unbounded_shr(bits) == 0,
        };
        if is_in_range { Ok(()) } else { Err(format!("{self:?} has no value {number}")) }
    }

    /// The type of values: what a pointer points to matters only to a debugger.
    pub(super) fn erased(self) -> Type {
        if matches!(self.0, Kind::Pointer(..)) { Type::PTR } else { self }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            Kind::Plain { ty, .. } if ty.is_vector() => {
                write!(f, "<{:?}; {}>", self.reshaped(ty.element()), ty.lanes())
            }
            Kind::Plain { ty, is_signed } => match (ty.scalar(), is_signed) {
                (Scalar::Int(1), false) => f.write_str("bool"),
                (Scalar::Int(bits), false) => write!(f, "u{bits}"),
                (Scalar::Pointer, _) => f.write_str("ptr"),
                _ => write!(f, "{ty}"),
            },
            Kind::Reference => f.write_str("ref"),
            Kind::Pointer(..) => f.write_str("ptr"),
            Kind::Aggregate(_, index) => write!(f, "aggregate {index}"),
            Kind::Invalid => f.write_str("an invalid type"),
        }
    }
}
