//! The register types that one parameter, argument or result travels as.

use legato_mir::{Extension, Param, Type};

use crate::Platform;
use crate::types::*;

/// A value is extended to `whole`, and then cut into `count` of `part`.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub whole: Type,
    pub part: Type,
    pub count: u32,
}

/// Whether `param` travels as it is.
#[inline]
pub(super) fn is_ready(platform: &Platform, param: Param) -> bool {
    let is_extended =
        matches!(param.ty, I1 | I8 | I16) && extension(platform, param) != Extension::Any;
    is_register(param.ty) && !is_extended && !param.abi.like_llvm
}

/// What whoever passes `param` does to the bits above it.
#[inline]
pub(super) fn extension(platform: &Platform, param: Param) -> Extension {
    match param.abi.extension {
        Extension::Any if param.ty == I1 && platform.extends_booleans => Extension::Zero,
        extension => extension,
    }
}

impl Shape {
    pub fn of(platform: &Platform, param: Param) -> Shape {
        let ty = param.ty;
        match ty {
            _ if ty.is_vector() && param.abi.like_llvm => Shape::like_llvm(platform, ty),
            _ if is_ready(platform, param) => Shape::new(ty, ty),
            _ if ty.is_scalar_int() => {
                Shape::new(whole_words(ty), if ty.bits() <= 32 { I32 } else { I64 })
            }
            _ if !ty.is_vector() => Shape::new(ty, ty),
            _ if ty.is_int() && ty.element_bits() <= WORD_BITS => {
                Shape::packed(with_register_lanes(ty), WORD_BITS)
            }
            _ => Shape::packed(ty, WORD_BITS),
        }
    }

    fn new(whole: Type, part: Type) -> Shape {
        Shape { whole, part, count: whole.bits().div_ceil(part.bits()) }
    }

    /// The lanes side by side in vector registers. One that takes at most `half` bits is a half vector.
    fn packed(whole: Type, half: u32) -> Shape {
        let element = if has_register_lanes(whole) { whole } else { I32 };
        let part = match element.element_bits() {
            _ if whole.bits() > half => full_vector(element),
            WORD_BITS => V2I32,
            bits => element.vector(WORD_BITS / bits),
        };
        Shape::new(whole, part)
    }

    /// LLVM takes one step toward a vector that the target has: more lanes, or wider ones. If that
    /// does not reach one, and no halving does either, each lane travels alone.
    fn like_llvm(platform: &Platform, ty: Type) -> Shape {
        let half = if platform.has_half_vectors { WORD_BITS } else { 0 };
        let fills_register = |bits: u32| bits == VECTOR_BITS || bits == half;
        let lanes = ty.lanes();
        let is_short_float = matches!(ty.element(), F16 | BF16);
        let has_lanes = has_register_lanes(ty) || is_short_float || ty.element() == P0;
        let is_packed = match lanes {
            _ if !has_lanes => false,
            1 => platform.has_half_vectors && !is_short_float,
            _ if lanes.is_power_of_two() => {
                !(platform.has_half_vectors && ty.is_int() && ty.bits() < WORD_BITS)
            }
            _ if is_short_float && ty.bits() < VECTOR_BITS => true,
            _ => fills_register(lanes.next_power_of_two() * ty.element_bits()),
        };
        if is_packed {
            return Shape::packed(ty, half);
        }
        let holds_lanes = |&bits: &u32| bits >= ty.element_bits() && fills_register(lanes * bits);
        match [8, 16, 32, 64].into_iter().find(holds_lanes) {
            Some(bits) if ty.is_int() && lanes > 1 => Shape::packed(ty.with_int(bits), half),
            _ => Shape::scalarized(platform, ty),
        }
    }

    fn scalarized(platform: &Platform, ty: Type) -> Shape {
        match ty.element() {
            // A vector of one such lane is the last stop of the halving.
            I64 | P0 if platform.has_half_vectors => Shape::new(ty, V2I32),
            element if !element.is_int() => Shape::new(ty, element),
            element if element.bits() > WORD_BITS => {
                Shape::new(ty.with_int(whole_words(element).bits()), I64)
            }
            element => {
                let part = Type::int(element.bits().next_power_of_two().max(8));
                Shape::new(ty.with_int(part.bits()), part)
            }
        }
    }
}
