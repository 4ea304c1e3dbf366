//! Random C signatures.

use fastrand::Rng;

use super::types::Scalar::{Bool, Float, Pointer, Signed, Unsigned, X87};
use super::types::{Attribute, CType, Scalar};

const NARROW: [Scalar; 6] = [Bool, Bool, Signed(8), Unsigned(8), Signed(16), Unsigned(16)];
const WORDS: [Scalar; 5] = [Signed(32), Unsigned(32), Signed(64), Unsigned(64), Pointer];
const FLOATS: [Scalar; 6] = [Float(32), Float(32), Float(64), Float(64), Float(16), Float(128)];
const VECTORS: [(Scalar, u32); 8] = [
    (Float(32), 2),
    (Signed(16), 4),
    (Unsigned(8), 8),
    (Float(64), 1),
    (Signed(32), 4),
    (Float(32), 4),
    (Float(64), 2),
    (Signed(8), 16),
];
/// Vectors that no register fits.
const ODD_VECTORS: [(Scalar, u32); 3] = [(Signed(8), 4), (Signed(16), 2), (Signed(8), 2)];
const MOST_STRUCT_BYTES: u32 = 128;

/// Who is told of the types, and so which of them can occur.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FrontEnd {
    /// It has over-aligned structs, odd vectors, and `va_arg` of a struct.
    Clang,
    Builder,
}

#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub result: Option<CType>,
    /// With those that one call passes to `...`.
    pub params: Vec<CType>,
    /// How many are named, if the function is variadic.
    pub named: Option<usize>,
}

impl Signature {
    pub fn named_params(&self) -> &[CType] {
        &self.params[..self.named.unwrap_or(self.params.len())]
    }
}

pub(super) struct TypeChooser {
    pub rng: Rng,
    pub front_end: FrontEnd,
    pub is_x86_64: bool,
}

impl TypeChooser {
    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn integer(&mut self) -> CType {
        CType::Scalar(if self.one_in(3) { self.pick(&WORDS[..4]) } else { self.pick(&NARROW) })
    }

    pub fn vector(&mut self) -> CType {
        let (scalar, lanes) = self.pick(&VECTORS);
        CType::Vector(scalar, lanes)
    }

    fn leaf(&mut self) -> CType {
        CType::Scalar(match self.rng.u32(..20) {
            0..=4 => self.pick(&NARROW),
            5..=8 => self.pick(&WORDS),
            9..=13 => self.pick(&FLOATS),
            14 => Signed(128),
            15 if self.is_x86_64 => X87,
            _ => return self.vector(),
        })
    }

    /// Most fields are of one type, as those of a homogeneous aggregate are.
    fn structure(&mut self, usual: &CType, depth: u32) -> CType {
        let mut fields = Vec::new();
        for _ in 0..self.rng.u32(1..=4) >> self.rng.u32(..2) {
            let field = match self.rng.u32(..10) {
                0 if depth == 0 => self.structure(usual, 1),
                1 | 2 => self.leaf(),
                _ => usual.clone(),
            };
            let length = self.rng.u32(1..4);
            fields.push(if self.one_in(6) { CType::Array(field.into(), length) } else { field });
        }
        if fields.is_empty() {
            fields.push(usual.clone());
        }
        // Compilers differ on an empty array that has another class than the bytes around it.
        if fields.iter().all(|field| field == usual) && self.one_in(8) {
            let index = self.rng.usize(..=fields.len());
            fields.insert(index, CType::Array(usual.clone().into(), 0));
        }
        let attribute = match self.rng.u32(..8) {
            0 => Attribute::Packed,
            1 if self.front_end == FrontEnd::Clang => Attribute::Aligned(8 << self.rng.u32(..4)),
            _ => Attribute::None,
        };
        CType::Struct(fields, attribute)
    }

    fn any_type(&mut self) -> CType {
        let leaf = self.leaf();
        if !self.one_in(3) {
            return leaf;
        }
        let structure = self.structure(&leaf, 0);
        if structure.size() > MOST_STRUCT_BYTES || self.is_disputed(&structure) {
            return leaf;
        }
        structure
    }

    /// Whether gcc and clang pass a struct in different ways.
    fn is_disputed(&self, ty: &CType) -> bool {
        let is_one_vector = matches!(ty.leaves()[..], [(_, CType::Vector(..))]);
        !self.is_x86_64 && is_one_vector && ty.has_empty_array()
    }

    pub fn param(&mut self) -> CType {
        if self.front_end == FrontEnd::Clang && self.one_in(40) {
            let (scalar, lanes) = self.pick(&ODD_VECTORS);
            return CType::Vector(scalar, lanes);
        }
        self.any_type()
    }

    pub fn result(&mut self) -> Option<CType> {
        match self.rng.u32(..8) {
            0 => None,
            1 | 2 => Some(self.integer()),
            // On x86-64, gcc returns a vector of one double in memory and clang in a register.
            _ => Some(self.param())
                .filter(|ty| !self.is_x86_64 || *ty != CType::Vector(Float(64), 1)),
        }
    }

    /// A type that C passes to `...` as it is.
    fn unnamed(&mut self, allows_struct: bool) -> CType {
        match self.any_type() {
            CType::Scalar(Float(..64)) => CType::Scalar(Float(64)),
            CType::Scalar(scalar) if scalar.size() < 4 => CType::INT,
            CType::Struct(..) if !allows_struct => CType::Scalar(Float(64)),
            ty => ty,
        }
    }

    /// A long list repeats one type, so that the registers of its kind run out.
    pub fn signature(&mut self, is_defined: bool) -> Signature {
        let allows_struct = !is_defined || self.front_end == FrontEnd::Clang;
        let mut params = Vec::new();
        if self.one_in(3) {
            let filler = CType::Scalar(self.pick(&[Signed(64), Signed(32), Float(64), Float(64)]));
            params = vec![filler; self.rng.usize(4..10)];
        }
        for _ in 0..self.rng.u32(..6) {
            params.push(self.param());
        }
        let mut named = None;
        if !params.is_empty() && self.one_in(5) {
            named = Some(params.len());
            for _ in 0..self.rng.u32(..7) {
                params.push(self.unnamed(allows_struct));
            }
        }
        Signature { result: self.result(), params, named }
    }
}
