//! Types, and the unification that finds those of literals.

use legato::Type;

const MAX_INT_BITS: u32 = 65_536;

/// An index into [`Types`]. The default is the type of no value.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Ty(usize);

#[derive(Clone, Copy, PartialEq)]
pub enum Shape<'a> {
    Nothing,
    Bool,
    Int {
        bits: u32,
        is_signed: bool,
    },
    Float(Type),
    Str,
    Pointer(Ty),
    Array(Ty, u32),
    Vector(Ty, u32),
    Struct(&'a str),
    /// The types of literals, until their uses tell more.
    AnyInt,
    AnyFloat,
    AnyPointer,
    /// What a literal's type has turned out to be.
    Same(Ty),
}

pub struct Types<'a> {
    /// Each shape, and how deep it nests.
    shapes: Vec<(Shape<'a>, u32)>,
}

impl Ty {
    pub const NOTHING: Ty = Ty(0);
    pub const BOOL: Ty = Ty(1);
    pub const STR: Ty = Ty(2);
    pub const U8: Ty = Ty(3);
    pub const I32: Ty = Ty(4);
    pub const U64: Ty = Ty(5);
}

impl Shape<'_> {
    /// The type that the language has under this name.
    pub fn builtin(name: &str) -> Option<Self> {
        let floats = [Type::F16, Type::BF16, Type::F32, Type::F64, Type::F80, Type::F128];
        match (name, name.split_at_checked(1)?) {
            ("bool", _) => Some(Shape::Bool),
            ("str", _) => Some(Shape::Str),
            (_, (letter @ ("i" | "u"), digits)) if !digits.starts_with('0') => {
                let bits = digits.parse().ok().filter(|&bits| bits <= MAX_INT_BITS)?;
                Some(Shape::Int { bits, is_signed: letter == "i" })
            }
            _ => floats.into_iter().find(|float| format!("{float:?}") == name).map(Shape::Float),
        }
    }

    pub fn is_int(self) -> bool {
        matches!(self, Shape::Int { .. } | Shape::AnyInt)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Shape::Float(_) | Shape::AnyFloat)
    }

    pub fn is_number(self) -> bool {
        self.is_int() || self.is_float()
    }

    pub fn is_address(self) -> bool {
        matches!(self, Shape::Pointer(_) | Shape::AnyPointer | Shape::Str)
    }
}

impl<'a> Types<'a> {
    /// Starts with the types that [`Ty`] has constants for, in their order.
    pub fn new() -> Self {
        let named = ["bool", "str", "u8", "i32", "u64"].into_iter().filter_map(Shape::builtin);
        Types {
            shapes: [Shape::Nothing].into_iter().chain(named).map(|shape| (shape, 0)).collect(),
        }
    }

    pub fn add(&mut self, shape: Shape<'a>) -> Ty {
        let depth = if let Shape::Pointer(inner) | Shape::Array(inner, _) = shape {
            self.depth(inner) + 1
        } else {
            0
        };
        self.shapes.push((shape, depth));
        Ty(self.shapes.len() - 1)
    }

    pub fn depth(&self, ty: Ty) -> u32 {
        self.shapes[self.root(ty).0].1
    }

    /// The type that `ty` has been unified with.
    fn root(&self, mut ty: Ty) -> Ty {
        while let Shape::Same(other) = self.shapes[ty.0].0 {
            ty = other;
        }
        ty
    }

    pub fn shape(&self, ty: Ty) -> Shape<'a> {
        self.shapes[self.root(ty).0].0
    }

    /// The shape of a vector's lanes, or of any other type itself.
    pub fn lane(&self, ty: Ty) -> Shape<'a> {
        if let Shape::Vector(lane, _) = self.shape(ty) { self.shape(lane) } else { self.shape(ty) }
    }

    /// The shape once nothing more can be learnt: literals are `i32` or `f64` by default.
    pub fn settled(&self, ty: Ty) -> Shape<'a> {
        match self.shape(ty) {
            Shape::AnyInt => self.shape(Ty::I32),
            Shape::AnyFloat => Shape::Float(Type::F64),
            Shape::AnyPointer => Shape::Pointer(Ty::U8),
            shape => shape,
        }
    }

    /// Makes two types the same, if they can be.
    pub fn unify(&mut self, first: Ty, second: Ty) -> bool {
        // A later type defers to an earlier one, which keeps the chains short.
        let first = self.root(first);
        let second = self.root(second);
        let (early, late) = if first.0 < second.0 { (first, second) } else { (second, first) };
        for (open, other) in [(late, early), (early, late)] {
            let fits = match self.shape(open) {
                Shape::AnyInt => self.shape(other).is_int(),
                Shape::AnyFloat => self.shape(other).is_float(),
                Shape::AnyPointer => self.shape(other).is_address() && !self.contains(other, open),
                _ => false,
            };
            if fits && open != other {
                self.shapes[open.0].0 = Shape::Same(other);
                return true;
            }
        }
        match (self.shape(first), self.shape(second)) {
            (Shape::Pointer(left), Shape::Pointer(right)) => self.unify(left, right),
            (Shape::Array(left, length), Shape::Array(right, other_length))
            | (Shape::Vector(left, length), Shape::Vector(right, other_length)) => {
                length == other_length && self.unify(left, right)
            }
            (left, right) => left == right,
        }
    }

    /// Whether `outer` leads to `inner` through pointers and arrays.
    fn contains(&self, outer: Ty, inner: Ty) -> bool {
        match self.shape(outer) {
            Shape::Pointer(next) | Shape::Array(next, _) => {
                self.root(next) == inner || self.contains(next, inner)
            }
            _ => false,
        }
    }

    /// The type as errors name it.
    pub fn name(&self, ty: Ty) -> String {
        self.spell(ty, Self::shape)
    }

    /// The type as a program would write it.
    pub fn settled_name(&self, ty: Ty) -> String {
        self.spell(ty, Self::settled)
    }

    fn spell(&self, ty: Ty, shape_of: fn(&Self, Ty) -> Shape<'a>) -> String {
        match shape_of(self, ty) {
            Shape::Nothing | Shape::Same(_) => "()".into(),
            Shape::Bool => "bool".into(),
            Shape::Int { bits, is_signed } => {
                format!("{}{bits}", if is_signed { 'i' } else { 'u' })
            }
            Shape::Float(float) => format!("{float:?}"),
            Shape::Str => "str".into(),
            Shape::Pointer(target) => format!("*{}", self.spell(target, shape_of)),
            Shape::Array(element, length) => {
                format!("[{}; {length}]", self.spell(element, shape_of))
            }
            Shape::Vector(lane, lanes) => format!("<{lanes} x {}>", self.spell(lane, shape_of)),
            Shape::Struct(name) => name.into(),
            Shape::AnyInt => "{integer}".into(),
            Shape::AnyFloat => "{float}".into(),
            Shape::AnyPointer => "{pointer}".into(),
        }
    }
}
