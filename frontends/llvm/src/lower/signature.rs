//! How LLVM's parameters and results become those of MIR, which has one for each register.

use legato_mir::llvm::LlvmTarget;
use legato_mir::{Abi, CallConv, Group, Param, Position, Type};

use super::types::{Shape, Ty, TypeTable};
use crate::{Result, unsupported};

pub struct Parameter {
    pub ty: Ty,
    pub abi: Abi,
    pub at: Position,
}

/// The calling convention that LLVM has this name for.
pub fn convention(name: &str, at: Position) -> Result<CallConv> {
    match name {
        // Only code of one compiler can rely on these, and C's can stand in for them.
        "fastcc" | "coldcc" => Ok(CallConv::C),
        _ => CallConv::from_name(name)
            .ok_or_else(|| unsupported(at, format_args!("the calling convention `{name}`"))),
    }
}

/// The registers that carry a parameter or an argument. The first one has its attributes.
pub fn flatten(
    types: &TypeTable,
    parameter: &Parameter,
) -> Result<impl Iterator<Item = Param> + use<>> {
    let leaves = types.leaves(parameter.ty, parameter.at)?;
    let mut abi = parameter.abi;
    let is_array = matches!(types.shape(parameter.ty), Some(Shape::Array { .. }));
    if is_array && leaves.iter().all(|leaf| leaf.ty == leaves[0].ty) {
        abi.group = Group::Array(leaves.len() as u16);
    }
    Ok(leaves.into_iter().map(move |leaf| Param { ty: leaf.ty, abi: std::mem::take(&mut abi) }))
}

/// Whether LLVM has a way of its own to pass an argument of this type. See [`Abi::like_llvm`].
///
/// A `va_arg` could not know of that way, so a variadic function takes no argument so.
#[inline]
pub fn is_passed_like_llvm(target: &LlvmTarget, ty: Type, is_variadic: bool) -> bool {
    is_odd_vector(target, ty) && !is_variadic
}

/// The same for a result, which is one of `count`.
#[inline]
pub fn is_returned_like_llvm(target: &LlvmTarget, ty: Type, count: usize) -> bool {
    is_odd_vector(target, ty) || count > 2 && ty.is_float()
}

/// Whether `ty` is a vector, but not one register full of ordinary lanes.
#[inline]
fn is_odd_vector(target: &LlvmTarget, ty: Type) -> bool {
    ty.is_vector()
        && (ty.bits() != target.registers.max_vector_bits()
            || !matches!(ty.element_bits(), 8 | 16 | 32 | 64))
}
