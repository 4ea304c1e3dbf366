//! The register types that one parameter, argument or result travels as.

use legato_mir::machine::RegisterTypes;
use legato_mir::{Extension, Param, Type};

use crate::Convention;

const WORD_BITS: u32 = RegisterTypes::WORD_BITS;

/// A value is extended to `whole`, and then cut into `count` of `part`.
#[derive(Clone, Copy)]
pub struct Shape {
    pub whole: Type,
    pub part: Type,
    pub count: u32,
}

impl Shape {
    fn new(whole: Type, part: Type) -> Shape {
        Shape { whole, part, count: whole.bits().div_ceil(part.bits()) }
    }

    /// Whether it is two words, which stay together and are aligned as one.
    #[inline]
    pub fn is_word_pair(self) -> bool {
        self.part == Type::I64 && self.count == 2
    }

    /// A type that is as large as all parts together, and that starts with the bits of `whole`.
    pub fn padded(self) -> Type {
        if self.part.is_vector() {
            self.part.vector(self.part.lanes() * self.count)
        } else if self.whole.bits() == self.part.bits() * self.count {
            self.whole
        } else {
            Type::int(self.part.bits() * self.count)
        }
    }
}

impl Convention {
    /// Whether `param` is one part as it stands.
    #[inline]
    pub fn is_one_part(&self, param: Param) -> bool {
        let is_narrow = matches!(param.ty, Type::I1 | Type::I8 | Type::I16)
            || self.extends_words && param.ty == Type::I32;
        let is_extended = is_narrow && self.extension(param) != Extension::Any;
        self.types.holds(param.ty) && !is_extended && !param.abi.like_llvm
    }

    /// What whoever passes `param` does to the bits above it.
    #[inline]
    pub fn extension(&self, param: Param) -> Extension {
        match param.abi.extension {
            Extension::Any if param.ty == Type::I1 && self.extends_booleans => Extension::Zero,
            Extension::Any if param.ty == Type::I32 && self.extends_words => Extension::Sign,
            extension => extension,
        }
    }

    pub fn shape(&self, param: Param) -> Shape {
        let shape = self.shape_in_registers(param);
        // LLVM takes the lanes of a float vector for arguments of their own.
        let is_whole = shape.count > self.most_parts && !shape.part.is_float();
        if is_whole { Shape::new(param.ty, param.ty) } else { shape }
    }

    #[inline]
    fn shape_in_registers(&self, param: Param) -> Shape {
        let ty = param.ty;
        if ty.is_vector() && self.types.has_vectors() {
            return self.vector_shape(param);
        }
        if ty.is_vector() && param.abi.like_llvm {
            return self.scalarized(ty);
        }
        if self.is_one_part(param) {
            return Shape::new(ty, ty);
        }
        if ty.is_scalar_int() {
            let whole = match RegisterTypes::whole_words(ty) {
                Type::I32 if self.extends_words => Type::I64,
                whole => whole,
            };
            return Shape::new(whole, if whole == Type::I32 { Type::I32 } else { Type::I64 });
        }
        if self.types.holds(ty) {
            return Shape::new(ty, ty);
        }
        // A float or a vector that no register holds travels as its bits.
        Shape::new(ty, Type::I64)
    }

    fn vector_shape(&self, param: Param) -> Shape {
        let ty = param.ty;
        let half = self.types.half_vector_bits();
        if param.abi.like_llvm || self.unwraps_single_lanes && ty.lanes() == 1 {
            self.llvm_shape(ty)
        } else if self.types.holds(ty) {
            Shape::new(ty, ty)
        } else if ty.is_int() && ty.element_bits() <= WORD_BITS {
            self.packed(self.types.with_whole_lanes(ty), half)
        } else {
            self.packed(ty, half)
        }
    }

    /// The lanes side by side in vector registers. At most `half` bits make a half vector.
    fn packed(&self, whole: Type, half: u32) -> Shape {
        let part_bits = if whole.bits() > half {
            self.types.vector_bits_for(whole.bits())
        } else {
            self.types.half_vector_bits()
        };
        let keeps_lanes = self.types.has_lanes_of(whole) && whole.element_bits() < part_bits;
        let element = if keeps_lanes { whole.element() } else { Type::I32 };
        Shape::new(whole, element.vector(part_bits / element.bits()))
    }

    /// LLVM takes one step toward a vector that the target has: more lanes, or wider ones. If that
    /// does not reach one, and no halving does either, each lane travels alone.
    fn llvm_shape(&self, ty: Type) -> Shape {
        let half = if self.has_half_vectors { self.types.half_vector_bits() } else { 0 };
        let fills_register = |bits: u32| bits == half || bits == self.types.vector_bits_for(bits);
        let lanes = ty.lanes();
        let is_short_float = matches!(ty.element(), Type::F16 | Type::BF16);
        let has_lanes = self.types.has_lanes_of(ty) || is_short_float || ty.is_pointer();
        let is_packed = if !has_lanes {
            false
        } else if lanes == 1 {
            self.has_half_vectors && !is_short_float
        } else if lanes.is_power_of_two() {
            !(ty.is_int() && ty.bits() < half)
        } else {
            let is_short = is_short_float && ty.bits() < self.types.min_vector_bits();
            is_short || fills_register(lanes.next_power_of_two() * ty.element_bits())
        };
        if is_packed {
            return self.packed(ty, half);
        }
        let holds_lanes = |&bits: &u32| bits >= ty.element_bits() && fills_register(lanes * bits);
        match [8, 16, 32, 64].into_iter().find(holds_lanes) {
            Some(bits) if ty.is_int() && lanes > 1 => self.packed(ty.with_int(bits), half),
            _ => self.scalarized(ty),
        }
    }

    fn scalarized(&self, ty: Type) -> Shape {
        match ty.element() {
            // A half vector of one such lane is the last stop of the halving.
            Type::I64 | Type::P0 if self.has_half_vectors => Shape::new(ty, Type::I32.vector(2)),
            // Without vector registers, LLVM has made integers of these lanes by then.
            Type::F16 if !self.types.has_vectors() => Shape::new(ty, Type::I16),
            element if element.is_float() && !self.types.holds(element) => {
                Shape::new(ty, Type::I64)
            }
            element if !element.is_int() => Shape::new(ty, element),
            element if element.bits() > WORD_BITS => {
                Shape::new(ty.with_element(RegisterTypes::whole_words(element)), Type::I64)
            }
            element => {
                let part = Type::int(element.bits().next_power_of_two().max(u8::BITS));
                Shape::new(ty.with_element(part), part)
            }
        }
    }
}
