//! How System V passes a struct: each eightbyte of a small one goes by what lies in it.

use legato_isel::{Layout, Transfer};
use legato_legalizer::types::{F32, F64, F80, F128, I32, I64, V2I64};

pub fn classify(Layout { size, leaves, .. }: Layout) -> Transfer {
    match *leaves {
        _ if size > 16 => Transfer::Stack,
        // gcc has no register class for this vector, and clang follows it.
        _ if leaves.iter().any(|&(_, ty)| ty == F64.vector(1)) => Transfer::Stack,
        [(0, ty @ (F80 | F128))] => Transfer::Pieces(vec![(0, ty)]),
        [(0, ty)] if ty.is_vector() && ty.bytes() > 8 => Transfer::Pieces(vec![(0, V2I64)]),
        _ => {
            let eightbyte = |start: u32| {
                let mut within = leaves
                    .iter()
                    .filter(|(offset, ty)| *offset < start + 8 && offset + ty.bytes() > start);
                let is_sse =
                    within.all(|(_, ty)| ty.is_float() || ty.is_vector() && ty.bytes() > 4);
                let [short, long] = if is_sse { [F32, F64] } else { [I32, I64] };
                (start, if size - start <= 4 { short } else { long })
            };
            Transfer::Pieces((0..size).step_by(8).map(eightbyte).collect())
        }
    }
}
