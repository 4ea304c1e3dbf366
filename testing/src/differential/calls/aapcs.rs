//! AAPCS64, written apart from legato's own so that it can judge that.

use super::place::{Location, Passing, Piece, Placement};
use super::signature::Signature;
use super::types::{CType, Scalar};

/// So many registers of each kind carry arguments.
const ARGUMENTS: u32 = 8;
const RESULT_ADDRESS: Location = Location::Integer(8);

/// The size and the number of the members, if each takes a vector register.
fn homogeneous(ty: &CType) -> Option<(u32, u32)> {
    let kind = |leaf: &CType| match leaf {
        CType::Scalar(Scalar::Float(_)) => Some((false, leaf.size())),
        CType::Vector(..) if leaf.size() >= 8 => Some((true, leaf.size())),
        _ => None,
    };
    let leaves = ty.leaves();
    let first = kind(leaves[0].1)?;
    let size = first.1;
    let count = leaves.len() as u32;
    let is_uniform = leaves.iter().all(|(_, leaf)| kind(leaf) == Some(first));
    let has_padding = size * count != ty.size();
    (is_uniform && count <= 4 && !has_padding && !ty.has_empty_array()).then_some((size, count))
}

#[derive(Default)]
struct Registers {
    next_integer: u32,
    next_vector: u32,
}

impl Registers {
    /// If the registers are too few, no later argument gets one of their kind.
    fn take(&mut self, ty: &CType) -> Option<Vec<Piece>> {
        if let Some((size, count)) = homogeneous(ty) {
            let location = |number| Location::Vector(number, 0);
            return take_in_a_row(&mut self.next_vector, count, size, location);
        }
        if ty.natural_align() == 16 {
            self.next_integer = self.next_integer.next_multiple_of(2);
        }
        take_in_a_row(&mut self.next_integer, ty.size().div_ceil(8), 8, Location::Integer)
    }
}

/// Takes `count` registers from number `next` on, for pieces of `size` bytes.
fn take_in_a_row(
    next: &mut u32,
    count: u32,
    size: u32,
    location: fn(u32) -> Location,
) -> Option<Vec<Piece>> {
    let first = *next;
    *next += count;
    if *next > ARGUMENTS {
        return None;
    }
    let piece = |index| Piece { offset: index * size, size, location: location(first + index) };
    Some((0..count).map(piece).collect())
}

fn is_indirect(ty: &CType) -> bool {
    ty.size() > 16 && homogeneous(ty).is_none()
}

fn place_result(ty: &CType) -> Passing {
    match *ty {
        _ if is_indirect(ty) => Passing::Indirect(RESULT_ADDRESS),
        // The standard has no such vectors. LLVM widens their lanes to fill 64 bits.
        CType::Vector(scalar, lanes) if ty.size() < 8 => {
            let size = scalar.size();
            let piece = |lane| Piece {
                offset: lane * size,
                size,
                location: Location::Vector(0, lane * 8 / lanes),
            };
            Passing::Direct((0..lanes).map(piece).collect())
        }
        _ => Passing::Direct(Registers::default().take(ty).unwrap()),
    }
}

pub(super) fn place(signature: &Signature) -> Placement {
    let mut placement = Placement::new();
    placement.result = signature.result.as_ref().map(place_result);
    let mut free = Registers::default();
    for param in &signature.params {
        let ty = if is_indirect(param) { &CType::Scalar(Scalar::Pointer) } else { param };
        let pieces = free.take(ty).unwrap_or_else(|| {
            let location = placement.stack_slot(ty.size(), ty.natural_align().min(16));
            vec![Piece { offset: 0, size: ty.size(), location }]
        });
        placement.params.push(if is_indirect(param) {
            Passing::Indirect(pieces[0].location)
        } else {
            Passing::Direct(pieces)
        });
    }
    placement
}
