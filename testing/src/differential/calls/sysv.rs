//! The System V convention of x86-64, written apart from legato's own so that it can judge that.

use super::place::{Location, Passing, Piece, Placement};
use super::signature::Signature;
use super::types::{CType, Scalar};

const RAX: u32 = 0;
/// rdi, rsi, rdx, rcx, r8 and r9.
const INTEGER_ARGUMENTS: [u32; 6] = [7, 6, 2, 1, 8, 9];
/// rax and rdx.
const INTEGER_RESULTS: [u32; 2] = [RAX, 2];
const VECTOR_ARGUMENTS: u32 = 8;

/// The class of eight bytes. Where two meet, the later in this list wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Padding,
    SseUp,
    Sse,
    Integer,
    X87,
}

/// The class of each eight bytes, or `None` for the class MEMORY.
fn classify(ty: &CType) -> Option<Vec<Class>> {
    if ty.size() > 16 {
        return None;
    }
    let mut classes = vec![Class::Padding; ty.size().div_ceil(8) as usize];
    for (offset, leaf) in ty.leaves() {
        let own = match *leaf {
            _ if offset % leaf.align() != 0 => return None,
            CType::Vector(Scalar::Float(64), 1) => return None,
            CType::Scalar(Scalar::X87) => [Class::X87, Class::Padding],
            CType::Vector(..) if leaf.size() < 8 => [Class::Integer; 2],
            CType::Vector(..) | CType::Scalar(Scalar::Float(_)) => [Class::Sse, Class::SseUp],
            _ => [Class::Integer; 2],
        };
        for word in 0..leaf.size().div_ceil(8) {
            let class = &mut classes[(offset / 8 + word) as usize];
            *class = own[word as usize].max(*class);
        }
    }
    Some(classes)
}

/// The registers that are still free.
#[derive(Clone, Copy)]
struct Registers {
    integers: &'static [u32],
    next_vector: u32,
}

impl Registers {
    /// Takes registers for all of the classes, or for none.
    fn take(&mut self, classes: &[Class]) -> Option<Vec<Piece>> {
        let mut rest = *self;
        let mut pieces = Vec::new();
        for (word, class) in (0..).zip(classes) {
            let location = match class {
                Class::Padding => continue,
                Class::Integer => Location::Integer(*rest.integers.split_off_first()?),
                Class::Sse if rest.next_vector < VECTOR_ARGUMENTS => {
                    rest.next_vector += 1;
                    Location::Vector(rest.next_vector - 1, 0)
                }
                Class::SseUp => Location::Vector(rest.next_vector - 1, 8),
                Class::Sse | Class::X87 => return None,
            };
            pieces.push(Piece { offset: 8 * word, size: 8, location });
        }
        *self = rest;
        Some(pieces)
    }
}

pub(super) fn place(signature: &Signature) -> Placement {
    let mut placement = Placement::new();
    let mut free = Registers { integers: &INTEGER_ARGUMENTS, next_vector: 0 };
    placement.result = signature.result.as_ref().map(|ty| match classify(ty) {
        Some(classes) if classes[0] == Class::X87 => Passing::whole(16, Location::X87),
        Some(classes) => {
            let mut results = Registers { integers: &INTEGER_RESULTS, next_vector: 0 };
            Passing::Direct(results.take(&classes).unwrap())
        }
        None => {
            placement.returned_address = Some(Location::Integer(RAX));
            Passing::Indirect(free.take(&[Class::Integer]).unwrap()[0].location)
        }
    });
    for ty in &signature.params {
        let pieces = classify(ty).and_then(|classes| free.take(&classes)).unwrap_or_else(|| {
            let location = placement.stack_slot(ty.size(), ty.align());
            vec![Piece { offset: 0, size: ty.size(), location }]
        });
        // The psABI does not ask for the extension, but gcc and clang make it and clang trusts it.
        let is_narrow = ty.integer().is_some() && ty.size() < 4;
        placement.params.push(if is_narrow {
            Passing::Extended(pieces[0].location)
        } else {
            Passing::Direct(pieces)
        });
    }
    placement.vector_count = signature.named.map(|_| (Location::Integer(RAX), free.next_vector));
    placement
}
