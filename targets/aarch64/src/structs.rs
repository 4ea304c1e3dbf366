//! How AAPCS64 passes a struct: as up to four like floats or vectors, as two words, or by address.

use legato_isel::{Layout, Transfer};
use legato_legalizer::types::{I64, V2I32, V2I64};
use legato_mir::Type;

pub fn classify(Layout { size, leaves, has_empty_array, .. }: Layout) -> Transfer {
    // gcc and clang agree that an empty array keeps an aggregate from being homogeneous.
    let first = leaves.first().and_then(|&(_, ty)| member(ty)).filter(|_| !has_empty_array);
    match first {
        Some(ty) if leaves.len() <= 4 && leaves.iter().all(|&(_, leaf)| member(leaf) == first) => {
            Transfer::Pieces(leaves.iter().map(|&(offset, _)| (offset, ty)).collect())
        }
        _ if size > 16 => Transfer::Address,
        _ => Transfer::Pieces((0..size).step_by(8).map(|offset| (offset, I64)).collect()),
    }
}

/// What `ty` counts as in a homogeneous aggregate. Vectors of one size are all alike.
fn member(ty: Type) -> Option<Type> {
    match ty.bytes().next_power_of_two() {
        _ if !ty.is_vector() => ty.is_float().then_some(ty),
        8 => Some(V2I32),
        16 => Some(V2I64),
        _ => None,
    }
}
