//! The types of LLVM IR that the generator uses, and their constants.

use std::fmt;

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Type {
    pub is_float: bool,
    /// Of one lane.
    pub bits: u32,
    /// One for a scalar.
    pub lanes: u32,
}

impl Type {
    pub const I1: Type = Type::int(1);
    pub const I8: Type = Type::int(8);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);

    pub const fn int(bits: u32) -> Type {
        Type { is_float: false, bits, lanes: 1 }
    }

    pub fn random(rng: &mut Rng) -> Type {
        let element = match rng.u32(..5) {
            0 => Type { is_float: true, bits: 32 << rng.u32(..2), lanes: 1 },
            _ => Type::int(8 << rng.u32(..4)),
        };
        match rng.u32(..20) {
            0 => Type::int(rng.choice([1, 5, 24, 33, 65, 128, 128]).unwrap()),
            1..=9 => element,
            10..=16 => element.with_lanes(128 / element.bits),
            17 => element.with_lanes((256 / element.bits).min(8)),
            _ => element.with_lanes(rng.u32(2..=4)),
        }
    }

    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    pub fn element(self) -> Type {
        self.with_lanes(1)
    }

    pub fn with_lanes(self, lanes: u32) -> Type {
        Type { lanes, ..self }
    }

    /// As many integers of another width.
    pub fn with_int(self, bits: u32) -> Type {
        Type::int(bits).with_lanes(self.lanes)
    }

    /// The type of a comparison's result.
    pub fn mask(self) -> Type {
        self.with_int(1)
    }

    /// Whether every bit of its bytes in memory belongs to it.
    pub fn fills_bytes(self) -> bool {
        self.bits.is_multiple_of(8)
    }

    pub fn bytes(self) -> u32 {
        (self.bits * self.lanes).div_ceil(8)
    }

    /// As in the name of an intrinsic.
    pub fn suffix(self) -> String {
        let element = format!("{}{}", if self.is_float { "f" } else { "i" }, self.bits);
        if self.is_vector() { format!("v{}{element}", self.lanes) } else { element }
    }

    /// A constant with `number` in each lane.
    pub fn splat(self, number: i128) -> Value {
        let text = self.element().literal(number);
        if self.is_vector() {
            Value::new(self, format!("splat ({} {text})", self.element()))
        } else {
            Value::new(self, text)
        }
    }

    /// A vector constant with these lanes.
    pub fn vector(self, lanes: impl Iterator<Item = String>) -> Value {
        let lanes: Vec<String> = lanes.map(|lane| format!("{} {lane}", self.element())).collect();
        Value::new(self, format!("<{}>", lanes.join(", ")))
    }

    pub fn random_constant(self, rng: &mut Rng) -> Value {
        if !self.is_vector() || rng.u32(..3) == 0 {
            return self.splat(self.random_number(rng));
        }
        self.vector((0..self.lanes).map(|_| self.random_literal(rng)))
    }

    /// One lane's text.
    pub fn random_literal(self, rng: &mut Rng) -> String {
        self.literal(self.random_number(rng))
    }

    fn random_number(self, rng: &mut Rng) -> i128 {
        match rng.u32(..5) {
            _ if self.is_float => rng.i128(-100..100),
            0 => rng.i128(-2..=2),
            1 => (1i128 << rng.u32(..self.bits.min(127))) - rng.i128(0..=1),
            2 | 3 => rng.i128(-40..300),
            _ => rng.i128(..),
        }
    }

    fn literal(self, number: i128) -> String {
        let unused = 128 - self.bits;
        match self {
            Type { is_float: true, .. } => format!("{number}.0"),
            Type { bits: 1, .. } => (number & 1 == 1).to_string(),
            _ => (number << unused >> unused).to_string(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Type { lanes: 2.., .. } => write!(f, "<{} x {}>", self.lanes, self.element()),
            Type { is_float: true, bits: 32, .. } => f.write_str("float"),
            Type { is_float: true, .. } => f.write_str("double"),
            Type { bits, .. } => write!(f, "i{bits}"),
        }
    }
}

/// A register or a constant. It prints with its type, as an operand does.
#[derive(Clone)]
pub(super) struct Value {
    pub ty: Type,
    pub name: String,
}

impl Value {
    pub fn new(ty: Type, name: impl Into<String>) -> Value {
        Value { ty, name: name.into() }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}
