//! RISC-V's LP64D, written apart from legato's own so that it can judge that.

use super::place::{Location, Passing, Piece, Placement};
use super::signature::Signature;
use super::types::{CType, Scalar};

/// The number of the first argument register of each kind, and of the one after the last.
const FIRST: u32 = 10;
const END: u32 = 18;

struct Registers {
    next_integer: u32,
    next_float: u32,
}

const ALL_FREE: Registers = Registers { next_integer: FIRST, next_float: FIRST };

fn is_float(ty: &CType) -> bool {
    matches!(ty, CType::Scalar(Scalar::Float(..=64)))
}

impl Registers {
    /// A register for each field of a value that has one float, two, or one and an integer.
    fn take_for_floats(&mut self, ty: &CType) -> Option<Passing> {
        let leaves = ty.leaves();
        let floats = leaves.iter().filter(|(_, leaf)| is_float(leaf)).count() as u32;
        let is_word = |leaf: &CType| leaf.integer().is_some() && leaf.size() <= 8;
        let integers = leaves.iter().filter(|(_, leaf)| is_word(leaf)).count() as u32;
        let is_eligible =
            floats > 0 && leaves.len() <= 2 && (floats + integers) as usize == leaves.len();
        if !is_eligible || self.next_float + floats > END || self.next_integer + integers > END {
            return None;
        }
        let mut pieces = Vec::new();
        for (offset, leaf) in leaves {
            let location = if is_float(leaf) {
                self.next_float += 1;
                Location::Boxed(self.next_float - 1)
            } else {
                self.next_integer += 1;
                Location::Integer(self.next_integer - 1)
            };
            pieces.push(Piece { offset, size: leaf.size(), location });
        }
        Some(Passing::Direct(pieces))
    }

    fn take_word(&mut self, placement: &mut Placement, align: u32) -> Location {
        if self.next_integer == END {
            return placement.stack_slot(8, align);
        }
        self.next_integer += 1;
        Location::Integer(self.next_integer - 1)
    }

    fn take(&mut self, ty: &CType, is_named: bool, placement: &mut Placement) -> Passing {
        if is_named && let Some(passing) = self.take_for_floats(ty) {
            return passing;
        }
        if ty.size() > 16 {
            return Passing::Indirect(self.take_word(placement, 8));
        }
        if ty.integer().is_some() && ty.size() <= 4 {
            return Passing::ExtendedWord(self.take_word(placement, 8));
        }
        if !is_named && ty.align() == 16 {
            self.next_integer = self.next_integer.next_multiple_of(2);
        }
        let mut piece = |offset| {
            let align = if offset == 0 { ty.align() } else { 8 };
            Piece { offset, size: 8, location: self.take_word(placement, align) }
        };
        Passing::Direct((0..ty.size()).step_by(8).map(&mut piece).collect())
    }
}

pub(super) fn place(signature: &Signature) -> Placement {
    let mut placement = Placement::new();
    let mut free = ALL_FREE;
    // A result travels as the first argument would, and the address of its place is that argument.
    placement.result =
        signature.result.as_ref().map(|ty| free.take(ty, true, &mut Placement::new()));
    if !matches!(placement.result, Some(Passing::Indirect(_))) {
        free = ALL_FREE;
    }
    for (index, param) in signature.params.iter().enumerate() {
        let passing = free.take(param, index < signature.named_params().len(), &mut placement);
        placement.params.push(passing);
    }
    placement
}
